"""The report's sections on partial correlation networks and their comparison."""

import pandas as pd

from histnet_dask.render.figures import spcn
from histnet_dask.render.figures.networks import MOST_EDGES
from histnet_dask.render.report.parts import MOST_CHOOSABLE, Entry, Section, pairs
from histnet_dask.render.summaries import count, p_value, rows_used, stable_edges
from histnet_dask.render.words import prose

_EDGE = ("pcor", "low", "high", "cor", "explained_by", "cor_given", "votes", "log10_q", "added", "antibody")


def chosen_edges(entry: Entry) -> pd.DataFrame:
    """The edges that the page has evidence for, as columns a and b."""
    if entry.kind == "bayes":
        return stable_edges(entry.tree).rename(columns={"source": "a", "target": "b"})[:MOST_CHOOSABLE]
    if entry.kind == "compare":
        return entry.table("consensus").query("positive + negative > 0")[:MOST_CHOOSABLE]
    every = entry.table("edges")
    return (every if len(every) <= MOST_CHOOSABLE else every.query("kept"))[:MOST_CHOOSABLE]


def _associations(edges: pd.DataFrame, tested: int, expression: str | None) -> str:
    if not len(edges):
        return f"No pair of variables, of {tested:,}, is directly associated once all the others are accounted for."
    said = [
        f"Once all the other variables are accounted for, {len(edges):,} of {count(tested, 'pair')} stay associated, "
        f"led by {pairs(edges)}."
    ]
    if len(negative := edges.query("pcor < 0")):
        said.append(f"The association is negative in {len(negative):,}, led by {pairs(negative, most=2)}.")
    own = edges[(edges["a"] == expression) | (edges["b"] == expression)]
    partners = own["a"].where(own["a"] != expression, own["b"])
    ways = {"rises": partners[own["pcor"] > 0], "falls": partners[own["pcor"] < 0]}
    if len(own):
        moves = ", and ".join(f"{verb} with {prose(names, 6)}" for verb, names in ways.items() if len(names))
        said.append(f"{expression} {moves}.")
    if marked := (edges["antibody"] != "").sum():
        said.append(f"Cross-reacting antibodies could explain {count(marked, 'edge')}.")
    return " ".join(said)


def network(entry: Entry) -> Section:
    section, every = Section(entry, f"Partial correlation network: {entry.name}"), entry.table("edges")
    edges = every.query("kept")
    section.findings.append(_associations(edges, len(every), entry.attrs["expression"]))
    section.caveat = "A missing edge says little: partial correlation networks give up weak edges for precision."
    section.text(f"{rows_used(entry.attrs)}. Blocks: {entry.attrs['blocks']}.")
    section.choosable("edges", chosen_edges(entry), ("a", "b"), _EDGE)
    section.figure(spcn.network, "edges")
    section.table("Edges", "edges", edges, ("a", "b", *_EDGE), "edges")
    section.table("All pairs", "edges", every, ("a", "b", "kept", "effect", *_EDGE[:-2]), "edges")
    section.figure(spcn.path)
    section.figure(spcn.effects)
    return section


def comparison(entry: Entry) -> Section:
    section, names = Section(entry, f"Comparison: {entry.name}"), list(entry.attrs["networks"])
    every, differing, edges = (
        entry.table("consensus"),
        entry.table("differences").query("differs"),
        entry.table("edges"),
    )
    agreed, k = every.query("consensus"), max(1, min(round(edges["kept"].sum() / len(names)), len(every) // 2))
    shared = entry.table("overlap").query("k == @k").iloc[-1]
    largest = differing.sort_values("difference", key=abs, ascending=False).drop_duplicates(["a", "b"])
    section.findings.append(
        f"{prose(names)} share {shared['shared']} of their {count(k, 'strongest pair')}, where chance gives "
        f"{shared['expected'] * k:.1f} ({p_value(shared['log10_p'])}). Their consensus has "
        f"{count(len(agreed), 'edge')}."
        + f" They differ in the strength of {count(len(largest), 'edge')}, most of all {pairs(largest, most=2)}."
        * bool(len(largest))
    )
    section.caveat = "A difference between datasets can come from antibodies or depth, as well as from biology."
    numbers = ("pcor", "found_in", "conflict", "cor", "effect", "explained_by")
    section.choosable("consensus", chosen_edges(entry), ("a", "b"), numbers)
    tested = ("first", "second", "pcor_first", "pcor_second", "difference", "log10_q")
    section.choosable("differences", differing[:MOST_EDGES], ("a", "b"), tested)
    section.figure(spcn.consensus, "consensus")
    section.table(
        "Edges of any network",
        "consensus",
        every.query("positive + negative > 0"),
        ("a", "b", "consensus", *numbers),
        "consensus",
    )
    section.figure(spcn.differences, "differences")
    section.table("Differences", "differences", differing, ("a", "b", *tested), "differences")
    section.figure(spcn.overlap)
    section.figure(spcn.consensus_effects)
    return section
