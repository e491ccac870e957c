"""A few lines about perturbations, for the terminal and the report; and their graph."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import xarray as xr

from histnet_dask.drawing.graph_files import Graph
from histnet_dask.drawing.words import aligned, count, left_out, prose
from histnet_dask.stats.tables import frame

_SHOWN = 12


def _aim(row: Any, variables: list[str]) -> str:
    if not set(row.target.split(";")) & set(variables):
        return ""
    return f"its target {row.target} {'moved' if row.target_moved else 'was not shown to move'}"


def outcomes(result: xr.DataTree) -> list[list[str]]:
    """For each condition, those that moved most first: its name, and what became of it."""
    effects = frame(result["effects"]).set_index(["condition", "variable"])["effect"]
    found = []
    for row in frame(result["conditions"]).sort_values("moved", ascending=False, kind="stable").itertuples():
        most = ""
        if row.moved_most and not (row.target_moved and row.moved_most == row.target):
            effect = effects[row.condition, row.moved_most]
            most = f"{row.moved_most} {'moved' if row.moved else 'differs'} most ({effect:+.2f})"
        aim = _aim(row, result.attrs["variables"])
        if row.target_moved and row.target in result.attrs["variables"]:
            aim += f" ({effects[row.condition, row.target]:+.2f})"
        found.append([row.condition, "; ".join(filter(None, [f"{row.moved:,} moved", aim, most]))])
    return found


def limits(result: xr.DataTree) -> list[str]:
    """What could not be allowed for."""
    facts, conditions = result.attrs, frame(result["conditions"])
    said = [f"{prose(own['condition'], 4)}: {note}" for note, own in conditions.groupby("note") if note]
    unmeasured = [line for line in said if line.endswith("no arrow starts there.")]
    if len(unmeasured) > 3:
        said = [line for line in said if line not in unmeasured]
        said.append(f"The targets of {len(unmeasured):,} conditions were not measured, so no arrow starts there.")
    if not conditions["target"].any():
        said.append(
            "No condition has a target, so there are no arrows. Name each one's with --targets, or in the sheet."
        )
    return said + (_of_regions(facts) if facts["shape"] == "regions" else _of_samples(facts))


def _of_regions(facts: Mapping[Any, Any]) -> list[str]:
    said = {
        "There are no spike-ins, so a loss everywhere, in the background too, cannot be seen.": not facts["spike_ins"],
        f"The spike-in could not be used for {prose(facts['not_spiked'], 6)}, since a library has none of it or the "
        "values are logs. Those effects are against the other regions.": facts["not_spiked"],
        f"The values of {prose(facts['logs'], 6)} were taken for log2 values. If they are amounts, add "
        "--transform log.": facts["logs"],
        "There are no replicates, so what libraries differ by could only be guessed from the other marks.": (
            not facts["replicated"]
        ),
        f"The control lacks two replicates that agree of {prose(facts['no_instrument'], 6)}, so noise could not be "
        "allowed for there, and they have no arrows.": facts["no_instrument"],
        f"Not every condition has {prose(facts['not_in_all'], 6)}, which is left out.": facts["not_in_all"],
    }
    return [sentence for sentence, holds in said.items() if holds]


def _of_samples(facts: Mapping[Any, Any]) -> list[str]:
    said = {
        "Each row counts as a replicate. If rows share a well or a guide, name that column with --replicate.": (
            not facts["options"]["replicate"] and not facts["between_samples"]
        ),
        "The rows of each condition are taken for the cells of one well, and two wells seem to differ by "
        f"{facts['between_samples']:.2f} standard deviations by chance. If you have several wells of each, name their "
        "column with --replicate.": facts["between_samples"],
        f"The values of {prose(facts['not_logged'], 6)} are often negative, so they were not logged, and their effects "
        "are differences.": facts["not_logged"],
        f"Left out for having one value in each condition: {prose(facts.get('settings', []), 6)}.": facts.get(
            "settings"
        ),
        f"Left out for having no {facts['condition']}: {count(facts['no_condition'], 'row')}.": facts["no_condition"],
    }
    return [sentence for sentence, holds in said.items() if holds]


def heading(result: xr.DataTree) -> str:
    facts = result.attrs
    within = f", within each {' and '.join(facts['covariates'])}" if facts.get("covariates") else ""
    return (
        f"{count(result['conditions'].sizes['row'], 'condition')} against {prose(facts['controls'], 4)}{within}, in "
        f"{count(facts['rows'], 'row')}{left_out(facts)} × {count(len(facts['variables']), 'variable')}. "
        f"An effect is the {facts['unit']}."
    )


def what_next(result: xr.DataTree) -> list[str]:
    return [
        f"Perturbing {row.target} next would settle {count(row.settles, 'edge')}: "
        f"with {prose(row.partners.split(';'), 5)}."
        for row in frame(result["next"])[:1].itertuples()
    ]


def arrows(result: xr.DataTree) -> pd.DataFrame:
    return frame(result["edges"]).query("supported")


def summary(result: xr.DataTree) -> str:
    each, supported = outcomes(result), arrows(result)
    rows = [[f"{edge.source} → {edge.target}", edge.reason] for edge in supported[:_SHOWN].itertuples()]
    lines = [heading(result), *aligned(each[:_SHOWN], len(each)), count(len(supported), "supported arrow")]
    return "\n".join([*lines, *aligned(rows, len(supported)), *what_next(result), *limits(result)])


def graph(result: xr.DataTree) -> Graph:
    edges = arrows(result).drop(columns=["supported", "status"]).assign(directed=True)
    return Graph(pd.DataFrame({"name": result.attrs["variables"]}), edges, True)
