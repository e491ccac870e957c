"""A few lines about a comparison, for the terminal; and its graph."""

from typing import Any

import xarray as xr

from histnet_dask.drawing.graph_files import Graph
from histnet_dask.drawing.words import aligned, count, p_value, prose, rows_used
from histnet_dask.errors import listing
from histnet_dask.stats.tables import frame

_SHOWN = 10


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
        depth = f"Depth was allowed for, by thinning to the shallower dataset{but}."
    if allowed["one_experiment"]:
        return depth
    without = [name for name in facts["networks"] if name not in allowed["replicates"]]
    if not allowed["replicates"]:
        return f"{depth} There are no replicates, so a difference may be one between two experiments, and not biology."
    but = f" There are none of {prose(without, 6)}." if without else ""
    return f"{depth} A difference had to exceed what replicates differ by.{but}"


def summary(result: xr.DataTree) -> str:
    facts, pairs = result.attrs, frame(result["consensus"])
    edges = frame(result["edges"].to_dataset()[["network", "kept"]])
    overlap, tested = frame(result["overlap"]), frame(result["differences"])
    sizes = edges.groupby("network")["kept"].sum()
    lines = [f"{count(len(facts['networks']), 'network')}, compared on {count(len(facts['variables']), 'variable')}"]
    each = [
        [name, count(sizes[name], "edge"), own["options"]["transform"], rows_used(own)]
        for name, own in facts["networks"].items()
    ]
    lines += [*aligned(each), f"Blocks: {next(iter(facts['networks'].values()))['blocks']}"]

    k = max(1, min(round(sizes.mean()), len(pairs) // 2))
    at_k = overlap[overlap["k"] == k]
    curves = [
        [
            row.networks.replace(";", ", "),
            f"{row.shared} shared",
            f"{row.expected * k:.1f} by chance",
            p_value(row.log10_p),
        ]
        for row in at_k[::-1][:_SHOWN].itertuples()
    ]
    lines += [f"Of the {count(k, 'strongest pair')} in each", *aligned(curves, len(at_k))]

    agreed, conflicts = pairs[pairs["consensus"]], pairs[pairs["conflict"]]
    signs = {1: "positive", -1: "negative", 0: "both signs"}
    shown = [
        [f"{e.a} – {e.b}", signs[e.sign], e.found_in.replace(";", ", ")] for e in agreed[: 2 * _SHOWN].itertuples()
    ]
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
    return "\n".join(
        [*lines, f"Differences: {len(differing):,}", *aligned(shown, len(differing)), allowed_for(facts)]
    ).rstrip()


def graph(result: xr.DataTree) -> Graph:
    return Graph.undirected(result.attrs["variables"], frame(result["consensus"]).query("consensus"))
