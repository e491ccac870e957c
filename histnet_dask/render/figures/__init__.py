"""Figures of datasets and results, as matplotlib figures."""

from collections.abc import Callable
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.compute.description import describe
from histnet_dask.compute.source import Source
from histnet_dask.errors import HistnetError, unknown
from histnet_dask.render.figures import bayes, data, profiles, spcn, units
from histnet_dask.store.schema import kind_of

#: By kind of entry. The first is its main figure.
FIGURES: dict[str, list[Callable[..., Figure | None]]] = {
    "data": [data.correlations, data.distributions],
    "spcn": [spcn.network, spcn.path, spcn.effects],
    "compare": [spcn.consensus, spcn.differences, spcn.overlap, spcn.consensus_effects],
    "bayes": [bayes.network, bayes.stability, bayes.cuts, bayes.overlaps, bayes.chains],
    "settings": [bayes.settings],
    "profiles": [profiles.heat, profiles.expression, profiles.enrichment],
    "units": [
        units.violations,
        units.sizes,
        units.consistency,
        units.nulls,
        units.dominant,
        units.appris,
        units.factors,
        units.coupling,
        units.balance,
        units.contraction,
    ],
}


def _drawable(result: Any) -> tuple[xr.DataTree, dict[str, Callable[..., Figure | None]]]:
    kind = kind_of(result) if isinstance(result, xr.DataTree) else None
    tree = result.compute() if kind else describe(Source.of(result, "What is plotted, unless it is a whole result,"))
    return tree, {draw.__name__: draw for draw in FIGURES[kind or "data"]}


def figures(result: Any) -> dict[str, Figure]:
    """Every figure that a dataset or a result has something for, by name."""
    tree, draws = _drawable(result)
    return {name: figure for name, draw in draws.items() if (figure := draw(tree))}


def plot(result: Any, figure: str | None = None) -> Figure:
    """One figure of a dataset or a result, by default its main one. Its SVG and PDF files have editable text."""
    tree, draws = _drawable(result)
    if figure and figure not in draws:
        raise unknown("figure", figure, draws, "This result")
    if drawn := draws[figure or next(iter(draws))](tree):
        return drawn
    raise HistnetError(f"This result has nothing for the figure {figure!r}.")
