"""A few lines about a network, for the terminal; and its graph."""

from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from histnet_dask.analyses.spcn import wording
from histnet_dask.analyses.spcn.schema import AS_IN_EDGES
from histnet_dask.drawing.graph_files import Graph
from histnet_dask.drawing.words import aligned, count, rows_used, taken_out
from histnet_dask.errors import HistnetError, listing
from histnet_dask.stats.tables import frame

_SHOWN = 10


def _edge(edge: Any) -> list[str]:
    change = abs(edge.pcor_corrected - edge.pcor)
    low, high = (edge.corrected_low, edge.corrected_high) if change > 1e-9 else (edge.low, edge.high)
    return [
        f"{edge.a} – {edge.b}",
        f"{edge.pcor_corrected:+.2f}",
        f"[{low:+.2f}, {high:+.2f}]" if pd.notna(low) else "",
        f"{edge.pcor:+.2f} before allowing for noise" if change >= 0.005 else "",
    ]


def summary(result: xr.DataTree) -> str:
    facts, every = result.attrs, result["edges"].to_dataset()
    pairs, edges = frame(every[["status"]]), frame(every.isel(dict.fromkeys(every.dims, every["kept"].values)))
    lines = [rows_used(facts), f"Blocks: {facts['blocks']}, in {facts['groups']} bundles"]
    lines.append(
        f"{count(len(edges), 'edge')} among {count(len(pairs), 'pair')}, {(edges['pcor_corrected'] < 0).sum()} negative"
    )
    edges = edges.sort_values("pcor_corrected", key=abs, ascending=False, kind="stable")
    lines += aligned([_edge(edge) for edge in edges[:_SHOWN].itertuples()], len(edges))
    lines += [wording.other_pairs(pairs), wording.noise_allowed_for(facts), *taken_out(facts), *wording.warnings(facts)]
    lines += wording.cautions(edges, facts)
    if "predictors" in result.children:
        lines.append(wording.best_marks(frame(result["predictors"]), facts["expression"]))
    lines += [*wording.groups(result), *wording.known_pairs(result), *wording.strata(result)]
    notes = {
        "Added by the expression rule": edges["added"],
        "Antibodies could explain": edges["antibody"] != "",
    }
    for note, which in notes.items():
        if which.any():
            lines.append(f"{note}: {listing(edges['a'][which] + ' – ' + edges['b'][which])}")
    return "\n".join(filter(None, lines))


def graph(result: xr.DataTree) -> Graph:
    plain = Graph.undirected(result.attrs["variables"], frame(result["edges"]).query("kept"))
    return replace(plain, nodes=frame(result["nodes"])) if "nodes" in result.children else plain


def graph_of_groups(result: xr.DataTree) -> Graph:
    """Every edge has the columns of `group_edges`."""
    if "group_edges" not in result.children:
        raise HistnetError("This network was made before groups were looked for. Run `histnet spcn` again.")
    nodes = frame(result["nodes"])
    singles = nodes["name"][nodes["group"] == ""]
    edges = frame(result["edges"]).query("kept")
    edges = edges[edges["a"].isin(singles) & edges["b"].isin(singles)]
    edges = pd.DataFrame({name: edges[column] for name, column in AS_IN_EDGES.items()})
    edges = pd.concat([frame(result["group_edges"]).query("kept"), edges])
    units = nodes.groupby(nodes["group"].where(nodes["group"] != "", nodes["name"]).rename("name"))["module"]
    return replace(Graph.undirected([], edges), nodes=units.agg(members="size", module="first").reset_index())
