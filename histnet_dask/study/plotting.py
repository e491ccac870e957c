"""Figures of datasets and results, as matplotlib figures."""

from collections.abc import Callable
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.analyses.preparing import digested
from histnet_dask.analyses.results import analysis_of, as_current, as_source
from histnet_dask.drawing.canvas import Look, looking
from histnet_dask.drawing.options import FigureOptions
from histnet_dask.errors import HistnetError, unknown
from histnet_dask.passes.description import describe
from histnet_dask.signatures import keyword_options
from histnet_dask.study.kinds import DATASETS

_MM_PER_INCH = 25.4
#: The figures that have a layout, of the analyses that give networks.
_NETWORKS = ("network", "consensus", "differences", "classes", "hierarchy")


def look_of(options: FigureOptions, places: dict[str, complex] | None = None) -> Look:
    width = options.width and options.width / _MM_PER_INCH
    return Look(width, options.font_size, options.layout or "structure", places or {})


def _drawable(result: Any) -> tuple[xr.DataTree, dict[str, Callable[..., Figure | None]]]:
    analysis = analysis_of(result)
    if analysis:
        tree = as_current(result.compute())
    else:
        tree = describe(digested(as_source(result, "What is plotted, unless it is a whole result,")))
    figures = (analysis or DATASETS).figures
    if figures is None:
        raise HistnetError("This result has no figures.")
    return tree, {draw.__name__: draw for draw in figures.load()}


@keyword_options
def figures(result: Any, *, options: FigureOptions) -> dict[str, Figure]:
    """Every figure that a dataset or a result has something for, by name."""
    tree, draws = _drawable(result)
    with looking(look_of(options)):
        return {name: figure for name, draw in draws.items() if (figure := draw(tree))}


@keyword_options
def plot(result: Any, figure: str | None = None, *, options: FigureOptions) -> Figure:
    """One figure of a dataset or a result, by default its main one. Its SVG and PDF files have editable text."""
    return draw_figure(result, figure, options)


def is_network(result: Any, figure: str | None) -> bool:
    analysis = analysis_of(result)
    return bool(analysis and analysis.network and figure in (None, *_NETWORKS))


def draw_figure(
    result: Any, figure: str | None, options: FigureOptions, places: dict[str, complex] | None = None
) -> Figure:
    """`places` are those of the nodes in the result's study."""
    tree, draws = _drawable(result)
    if figure and figure not in draws:
        raise unknown("figure", figure, draws, "This result")
    if options.layout and not is_network(result, figure):
        raise HistnetError("--layout is for figures of networks.")
    if options.layout == "layers":
        if "hierarchy" not in draws:
            raise HistnetError("--layout layers needs arrows, and so a Bayesian network. Use structure or circle.")
        figure = "hierarchy"
    with looking(look_of(options, places)):
        for name in [figure] if figure else draws:
            if drawn := draws[name](tree):
                return drawn
    raise HistnetError(f"This result has nothing for the figure {figure!r}.")
