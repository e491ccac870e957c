"""The tables of differences between networks, and of each edge's course over time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.analyses.compare.consensus import Edges
from histnet_dask.analyses.compare.contrasts import Contrasts, Standing
from histnet_dask.analyses.compare.options import CompareOptions
from histnet_dask.analyses.compare.replicates import replicate_networks, replicated_marks
from histnet_dask.analyses.compare.schema import SCHEMA
from histnet_dask.analyses.spcn.differences import Side, difference, judged, side_of, trend
from histnet_dask.analyses.spcn.fitting import Network
from histnet_dask.analyses.spcn.schema import AS_IN_EDGES
from histnet_dask.analyses.spcn.significance import strongest_first
from histnet_dask.clusters.graph import on_threads
from histnet_dask.stats.tables import stack

#: A line through fewer times says no more than their difference.
MIN_TIMES = 3


def sides_of(fits: Mapping[str, Network], options: CompareOptions) -> dict[str, Side]:
    def side(network: Network) -> Side:
        replicates = replicate_networks(network) if options.noise == "correct" else None
        return replace(side_of(network), replicates=replicates)

    return {name: side(network) for name, network in fits.items()}


def tested_differences(
    fits: Mapping[str, Network],
    sides: Mapping[str, Side],
    datasets: Mapping[str, str],
    common: set[str],
    plan: Contrasts,
    options: CompareOptions,
) -> tuple[xr.Dataset, dict[str, Any]]:
    """The table, and what could be allowed for. `datasets` has a hash of each network's data."""
    rows = {name: (datasets[name], network.facts["options"]["where"]) for name, network in fits.items()}

    def tested(names: tuple[str, str]) -> dict[str, Any]:
        first, second = names
        same_rows, replicated = rows[first] == rows[second], datasets[first] != datasets[second]
        found = judged(difference(sides[first], sides[second], common, same_rows, replicated), len(plan.pairs), options)
        columns = {"first": first, "second": second, **strongest_first(found, "z")}
        return {name: columns[name] for name in SCHEMA["differences"].columns}

    counted = (
        {name for name, depth in zip(own.variables, own.depths, strict=True) if depth > 0} for own in sides.values()
    )
    replicated = {name: replicated_marks(fits[name]) for name, own in sides.items() if own.replicates is not None}
    allowed = {
        "one_experiment": len(set(datasets.values())) == 1,
        "same_rows": len(set(rows.values())) == 1,
        "depth": sorted(set.intersection(*counted)) if options.noise == "correct" else [],
        "replicates": list(replicated),
        "replicated_marks": replicated,
    }
    return stack("pair", on_threads(tested, plan.pairs)), allowed


def course_tables(
    edges: Mapping[str, Edges],
    sides: Mapping[str, Side],
    cells: Mapping[str, Standing],
    common: set[str],
    plan: Contrasts,
    options: CompareOptions,
) -> dict[str, xr.Dataset]:
    """`course` and `trends`, of the pairs that are an edge at any time; none without times."""
    if not plan.courses:
        return {}
    one_experiment = len({cells[names[0]].experiment for names in plan.courses}) == 1

    def condition(name: str) -> str:
        return "-".join(filter(None, ("" if one_experiment else cells[name].experiment, cells[name].condition)))

    followed = np.any([edges[name]["kept"] for names in plan.courses for name in names], axis=0)
    steps = [
        {"condition": condition(name), "time": float(cells[name].time or 0), "network": name}
        | {column: edges[name][AS_IN_EDGES[column]][followed] for column in ("a", "b", "pcor", "low", "high", "kept")}
        for names in plan.courses
        for name in names
    ]
    long = [names for names in plan.courses if len(names) >= MIN_TIMES]
    lines = []
    for names in long:
        found = judged(trend([sides[name] for name in names], common), len(long), options)
        start, end = found["pcor_first"], found["pcor_last"]
        grows = found["difference"] * (start + end) > 0
        way = np.where(found["differs"], np.where(grows, "strengthens", "weakens"), "").astype(object)
        own = found | {"change": found["difference"], "trend": way}
        own = {name: own[name][followed | found["differs"]] for name in list(SCHEMA["trends"].columns)[1:]}
        lines.append({"condition": condition(names[0]), **strongest_first(own, "z")})
    return {"course": stack("step", steps)} | ({"trends": stack("pair", lines)} if lines else {})
