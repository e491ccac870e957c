"""From a series or an experiment with times to the order of its changes."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.record import NotApplicable
from histnet_dask.analyses.results import Data, analysis_function, as_experiment
from histnet_dask.analyses.timing import ANALYSIS
from histnet_dask.analyses.timing.courses import (
    MAX_MARKS,
    Course,
    experiment_times,
    of_experiment,
    of_series,
    series_times,
)
from histnet_dask.analyses.timing.options import TimingOptions
from histnet_dask.clusters.graph import constant, run, task
from histnet_dask.errors import HistnetError
from histnet_dask.stats.leads import MIN_GENES, MIN_TIMES, Lead, gene_leads, lead_of, rises
from histnet_dask.stats.tables import result, stack, text

#: Of the table `genes`. The pairs share them equally.
MAX_GENE_ROWS = 200_000

Row = dict[str, Any]


def _row(lead: Lead, about: Row) -> Row:
    numbers = asdict(lead)
    first = ("", about["a"], about["b"])[numbers.pop("order")]
    return about | {name: numbers.pop(name) for name in ("lead", "low", "high")} | {"first": first} | numbers


def _pair(first: Course, second: Course, names: np.ndarray, about: Row, most: int) -> tuple[Row, list[Row], Row]:
    """Its row of `pairs`, those of `changes`, and the columns of `genes`: at the times and genes that both have."""
    times, *columns = np.intersect1d(first.times, second.times, return_indices=True)
    genes = np.flatnonzero(~np.isnan(first.values[:, 0] + second.values[:, 0]) & (len(times) >= MIN_TIMES))
    if len(genes) < MIN_GENES:
        none = {"gene": text([]), "change": text([]), "lead": np.zeros(0), "cor": np.zeros(0)}
        return _row(Lead(genes=len(genes)), about), [], about | none
    a, b = (own.values[np.ix_(genes, at)] for own, at in zip((first, second), columns, strict=True))
    a, b = (own - own.mean(axis=1, keepdims=True) for own in (a, b))
    whole = lead_of(a, b, times)
    sign = -1 if whole.cor < 0 else 1
    up = rises(a, b, sign)
    halves = {"rises": up, "falls": ~up}
    changes = [_row(lead_of(a[own], b[own], times), about | {"change": change}) for change, own in halves.items()]
    clear, leads, cor = (own[:most] for own in gene_leads(a, b, sign, times))
    each = {"gene": names[genes[clear]], "change": text(["falls", "rises"])[up[clear] * 1], "lead": leads, "cor": cor}
    return _row(whole, about), changes, about | each


@analysis_function(ANALYSIS)
def timing(data: Data, options: TimingOptions) -> xr.DataTree:
    """`pairs` has how long each mark or layer changes before each other, and `changes` and `genes` the same in parts.

    It takes a series, whose layers may be in any order, or an experiment with times. Refuses under 4 times.
    """
    is_series = isinstance(data, xr.DataTree) and "layers" in data.attrs
    courses = of_series(data, options) if is_series else of_experiment(as_experiment(data), options)
    pairs = [(name, *pair) for name, (own, _) in courses.by_condition.items() for pair in combinations(sorted(own), 2)]
    if not pairs:
        raise HistnetError("Timing takes two marks or layers that were measured at all the times, and this has one.")
    graph = []
    for condition, a, b in pairs:
        (own, names), about = courses.by_condition[condition], constant({"condition": condition, "a": a, "b": b})
        graph.append(task(_pair, own[a], own[b], names, about, MAX_GENE_ROWS // len(pairs)))
    rows, changes, genes = zip(*run("Timing", graph), strict=True)
    if not any(changes):
        raise HistnetError(
            f"Timing takes {MIN_GENES} genes or regions that change in two marks or layers, "
            f"at {MIN_TIMES} times that both have. This has {max(row['genes'] for row in rows)}."
        )
    facts = courses.facts | {"variables": sorted({name for pair in pairs for name in pair[1:]})}
    return result(
        facts | {"unit": "h" if facts["hours"] else "time units"},
        pairs=stack("pair", list(rows)),
        changes=stack("pair", [row for own in changes for row in own]),
        genes=stack("row", list(genes)),
    )


def implied_options(inputs: Inputs, names: Sequence[str]) -> dict[str, Any]:
    data = inputs.series_or_whole(names[0], ANALYSIS.takes)
    if isinstance(data, xr.DataTree):
        applies = (
            bool(series_times(data))
            and min(own.sizes["feature"] for own in map(data.children.get, data.attrs["layers"]) if own) >= MIN_GENES
        )
    else:
        times = experiment_times({name: source.dataset.attrs for name, source in data.items()})
        marks = set.intersection(
            *({*own.variables} - {*own.dataset.attrs.get("controls", ())} for own in data.values())
        )
        applies = any(len(own) >= MIN_TIMES for own in times.values()) and 1 < len(marks) <= MAX_MARKS
        applies &= min(own.rows for own in data.values()) >= MIN_GENES
    if not applies:
        raise NotApplicable
    return {}
