"""A few lines about a comparison, for the terminal; and its graph."""

from typing import Any

import xarray as xr

from histnet_dask.drawing.graph_files import Graph
from histnet_dask.drawing.words import aligned, count, not_held, p_value, prose, rows_used, taken_out
from histnet_dask.errors import listing
from histnet_dask.stats.tables import frame

_SHOWN, _MAX_NAMED = 10, 3
_NO_LEVELS = "Levels are not compared: a mark that falls by one factor everywhere keeps its edges."


def allowed_for(facts: dict[Any, Any]) -> str:
    """Which other causes of a difference could be ruled out."""
    if facts["options"]["noise"] == "ignore":
        return "Neither depth nor replicates were allowed for, so a difference can come from either."
    allowed = facts["allowed_for"]
    if allowed["same_rows"]:
        return ""
    other_units = [name for name in facts["variables"] if name not in allowed["depth"]]
    if not allowed["depth"]:
        depth = "Depth could not be allowed for, as the values are no raw counts."
    else:
        but = f", but not in {prose(other_units, 6)}, for want of raw counts" if other_units else ""
        depth = f"Depth was allowed for{but}."
    if allowed["one_experiment"]:
        return depth
    in_doubt = "may be one between two experiments, and not biology"
    if not allowed["replicates"]:
        return f"{depth} There are no replicates, so a difference {in_doubt}."
    marks = allowed.get("replicated_marks", dict.fromkeys(allowed["replicates"], facts["variables"]))
    having = [name for name in facts["variables"] if any(name in own for own in marks.values())]
    lacking = [name for name in facts["variables"] if name not in having]
    said = [
        depth,
        f"A difference had to exceed what replicates differ by, in {prose(having, 8) if lacking else 'every mark'}.",
    ]
    if lacking:
        said.append(f"There are no replicates of {prose(lacking, 8)}, so a difference in their edges {in_doubt}.")
    gaps = {name: [mark for mark in having if mark not in marks.get(name, ())] for name in facts["networks"]}
    if partly := [f"{name} ({'any mark' if own == having else listing(own, 4)})" for name, own in gaps.items() if own]:
        said.append(f"There are no replicates in {prose(partly, 6)}, taken to vary as the others do.")
    return " ".join(said)


def caveat(facts: dict[Any, Any]) -> str:
    return f"{allowed_for(facts)} {_NO_LEVELS}".lstrip()


def refitted(facts: dict[Any, Any]) -> list[str]:
    """Of the stored results that lent their options, and whose own networks are not the ones compared."""
    return [
        f"spcn/{name} is stale, as {reason}. Its network was fitted again here, with its options."
        for name, reason in facts.get("stale", {}).items()
    ]


def unmatched(facts: dict[Any, Any]) -> list[str]:
    if not (names := facts.get("unmatched")):
        return []
    other = "the control" if facts["controls"] else "another condition"
    return [f"Not tested against {other}, for want of one at the same time: {listing(names)}."]


def adjustments(facts: dict[Any, Any]) -> list[str]:
    """What was taken out of each network, and the batches that could not be."""
    said = [f"{name}: {sentence}" for name, own in facts["networks"].items() for sentence in taken_out(own)]
    if apart := [" and ".join(pair) for pair in facts.get("no_batch_in_common", ())]:
        said.append(f"No batch has tracks of both {listing(apart, 4)}, so a difference can come from the batch alone.")
    return said


def trends(result: xr.DataTree) -> list[str]:
    """Of the edges that change steadily over time."""
    if "trends" not in result.children:
        return []
    every = frame(result["trends"])
    changing = every[every["trend"] != ""].sort_values("z", key=abs, ascending=False, kind="stable")
    shown = [
        [
            f"{e.a} – {e.b}",
            f"{e.trend}{e.condition and ' in '}{e.condition}",
            f"{e.pcor_first:+.2f} to {e.pcor_last:+.2f}",
            p_value(e.log10_q, "q"),
        ]
        for e in changing[:_SHOWN].itertuples()
    ]
    return [f"Trends over time: {len(changing):,}", *aligned(shown, len(changing))]


def _named(networks: str, facts: dict[Any, Any]) -> str:
    """From names that are joined by ';'."""
    names = networks.split(";")
    if len(names) <= _MAX_NAMED:
        return ", ".join(names)
    lacking = [name for name in facts["networks"] if name not in names]
    if len(lacking) >= len(names):
        return listing(names, _MAX_NAMED)
    return f"all but {listing(lacking, _MAX_NAMED)}" if lacking else f"all {len(names)}"


def summary(result: xr.DataTree) -> str:
    facts, pairs = result.attrs, frame(result["consensus"])
    edges = frame(result["edges"].to_dataset()[["network", "kept"]])
    overlap, tested = frame(result["overlap"]), frame(result["differences"])
    sizes = edges.groupby("network")["kept"].sum()
    lines = refitted(facts)
    lines.append(
        f"{count(len(facts['networks']), 'network')}, compared on {count(len(facts['variables']), 'variable')}"
    )
    each = [
        [name, count(sizes[name], "edge"), own["options"]["transform"], rows_used(own)]
        for name, own in facts["networks"].items()
    ]
    lines += [*aligned(each), f"Blocks: {next(iter(facts['networks'].values()))['blocks']}"]

    k = max(1, min(round(sizes.mean()), len(pairs) // 2))
    at_k = overlap[overlap["k"] == k]
    curves = [
        [
            _named(row.networks, facts),
            f"{row.shared} shared",
            f"{row.expected * k:.1f} by chance",
            p_value(row.log10_p),
        ]
        for row in at_k[::-1][:_SHOWN].itertuples()
    ]
    lines += [f"Of the {count(k, 'strongest pair')} in each", *aligned(curves, len(at_k))]

    agreed, conflicts = pairs[pairs["consensus"]], pairs[pairs["conflict"]]
    signs = {1: "positive", -1: "negative", 0: "both signs"}
    shown = [[f"{e.a} – {e.b}", signs[e.sign], _named(e.found_in, facts)] for e in agreed[: 2 * _SHOWN].itertuples()]
    lines += [f"Consensus: {count(len(agreed), 'edge')}", *aligned(shown, len(agreed))]
    if len(conflicts):
        lines.append(f"With conflicting signs: {listing(conflicts['a'] + ' – ' + conflicts['b'])}")

    differing = tested[tested["differs"]].sort_values("z", key=abs, ascending=False, kind="stable")
    shown = [
        [
            f"{e.a} – {e.b}",
            f"{e.pcor_first:+.2f} in {e.first}",
            f"{e.pcor_second:+.2f} in {e.second}",
            p_value(e.log10_q, "q"),
        ]
        for e in differing[:_SHOWN].itertuples()
    ]
    unheld = dict.fromkeys(sentence for own in facts["networks"].values() for sentence in not_held(own))
    lines += [*trends(result), f"Differences: {len(differing):,}", *aligned(shown, len(differing))]
    return "\n".join([*lines, *unmatched(facts), *adjustments(facts), *unheld, caveat(facts)])


def graph(result: xr.DataTree) -> Graph:
    return Graph.undirected(result.attrs["variables"], frame(result["consensus"]).query("consensus"))
