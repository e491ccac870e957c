"""A few lines about a Bayesian network, for the terminal."""

from typing import Any

import pandas as pd
import xarray as xr

from histnet_dask.analyses.bayes.drawn import (
    ASSUMED,
    CAUSE,
    CAUSE_OR_HIDDEN,
    HIDDEN,
    UNDIRECTED,
    drawn_edges,
    shows_consensus,
    strongest_first,
)
from histnet_dask.drawing.words import aligned, count, not_held, rows_used, taken_out
from histnet_dask.errors import listing
from histnet_dask.stats.tables import frame

_SHOWN = 10
NO_ARROW = "No supported arrow was found. The edges may have directions that these tests cannot show."
PAPERS_CAVEAT = "An arrow is a causal hypothesis only if no cause is hidden and there is no feedback."


def summary(result: xr.DataTree) -> str:
    edges = _stable(result) if shows_consensus(result) else _supported(result)
    return "\n".join([rows_used(result.attrs), *allowed_for(result.attrs), *_best(result), *_trials(result), *edges])


def allowed_for(facts: dict[Any, Any]) -> list[str]:
    said = [*taken_out(facts), *not_held(facts)]
    if facts.get("gaps") and facts["complete_rows"] < facts["rows"]:
        said.append(f"Arrows were tested on all rows. The searches took the {facts['complete_rows']:,} complete ones.")
    if roots := facts.get("roots"):
        said.append(f"The table is discrete, so {listing(roots)} is held fixed as a variable with no parents.")
    return said


def stable_against_supported(result: xr.DataTree) -> str:
    """What became of the paper's arrows; empty if there are none, or they were not tested."""
    stable = frame(result["edges"]).query("consensus")
    if not len(stable) or not result.attrs["tested_on"]:
        return ""
    made = (~stable["joined"]).sum()
    gone = f", and {made} {'is' if made == 1 else 'are'} no edge at all" if made else ""
    return f"Of {count(len(stable), 'stable arrow')}, the uncut values support {stable['supported'].sum()}{gone}."


def _best(result: xr.DataTree) -> list[str]:
    facts = result.attrs
    options = facts["options"]
    best = frame(result["best"])
    if facts["proven"]:
        gap = facts["score"] - facts["search_score"]
        sure = "proven; the search " + (f"was {gap:,.2f} short" if gap > 0.005 else "found it too")
    elif facts["searches"] > 1:
        sure = f"reached by {facts['searches_at_best']} of {facts['searches']} searches"
    else:
        sure = "one climb"
    lines = [
        f"Best network on all rows: {count(len(best), 'edge')}, {best['compelled'].sum()} compelled; "
        f"{'BDeu' if options['score'] == 'bdeu' else 'BIC'} {facts['score']:,.2f} ({sure})"
    ]
    if facts["at_parent_cap"] and options["max_parents"] < len(facts["variables"]) - 1:
        lines.append(f"At the cap of --max-parents {options['max_parents']}: {listing(facts['at_parent_cap'])}")
    return lines


def _trials(result: xr.DataTree) -> list[str]:
    facts = result.attrs
    options = facts["options"]
    if not options["trials"]:
        return []
    lines = [f"{count(options['trials'], 'trial')} × {options['folds']} folds. Blocks: {facts['blocks']}"]
    point = frame(result["stability"]).iloc[facts["n"] - 1]
    if facts["area"] is None:
        lines.append(f"No fit has a compelled edge. N = {facts['n']}")
    elif not point["arrows"]:
        lines.append(f"No arrow is compelled in most fits of any trial. N = {facts['n']}")
    else:
        lines.append(
            f"N = {facts['n']}: accuracy {point['accuracy']:.2f}, coverage {point['coverage']:.2f}; "
            f"area {facts['area']:.2f}"
        )
    if facts["null_p"] is not None:
        null = frame(result["null"])["arrows"].mean()
        lines.append(
            f"A trial agrees on {point['arrows']:.1f} arrows, and a shuffled copy on {null:.1f} "
            f"(p = {facts['null_p']:.2g})"
        )
    return lines + [said for said in [stable_against_supported(result)] if said]


def _listed(heading: str, edges: pd.DataFrame, link: str, remarks: pd.Series | str = "") -> list[str]:
    strongest = strongest_first(edges.assign(remark=remarks))[:_SHOWN]
    rows = [[f"{e.source} {link} {e.target}", f"pcor {e.pcor:+.2f}", e.remark] for e in strongest.itertuples()]
    return [heading, *aligned(rows, len(edges))]


def _supported(result: xr.DataTree) -> list[str]:
    edges = drawn_edges(result)
    arrows, assumed, hidden, undirected = (
        edges[edges["reading"].isin(readings)]
        for readings in ([CAUSE, CAUSE_OR_HIDDEN], [ASSUMED], [HIDDEN], [UNDIRECTED])
    )
    lines = [NO_ARROW]
    if len(arrows):
        lines = _listed(count(len(arrows), "supported arrow"), arrows, "->", arrows["reading"])
    if len(assumed):
        lines += _listed(f"{count(len(assumed), 'arrow')} assumed from your rules", assumed, "->")
    if len(hidden):
        lines += _listed(f"{count(len(hidden), 'pair')} with a hidden cause", hidden, "<->")
    return lines + _listed(count(len(undirected), "undirected edge"), undirected, "–")


def _stable(result: xr.DataTree) -> list[str]:
    options = result.attrs["options"]
    if not options["trials"]:
        return []
    edges = drawn_edges(result)
    lines = []
    for noun, link, directed in (("arrow", "->", True), ("undirected edge", "–", False)):
        found = edges[edges["directed"] == directed]
        doubt = f", {found['doubtful'].sum()} doubtful" if found["doubtful"].any() else ""
        remarks = found["doubtful"].map({True: "doubtful", False: ""})
        lines += _listed(f"{count(len(found), noun)} in every trial{doubt}", found, link, remarks)
    if options["require"] or options["forbid"]:
        rules = [*options["require"], *(f"not {edge}" for edge in options["forbid"])]
        lines.append(f"Some of these follow from your rules: {listing(rules)}")
    if edges["directed"].any():
        lines.append(PAPERS_CAVEAT)
    return lines
