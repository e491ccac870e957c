"""The report's section on a partial correlation network."""

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.analyses.spcn import figures, findings, wording
from histnet_dask.analyses.spcn.figures import MAX_NETWORKS
from histnet_dask.drawing.networks import DrawnNetwork
from histnet_dask.drawing.section import MAX_EVIDENCE, PageTable, Section, Shown, pairs
from histnet_dask.drawing.words import count, prose, rows_used, taken_out
from histnet_dask.stats.tables import frame

_SIZES = ("pcor_corrected", "corrected_low", "corrected_high", "pcor", "cor", "corrected_log10_q", "log10_q")
#: Where no noise was known.
_PLAIN_SIZES = ("pcor", "low", "high", "cor", "log10_q", "votes")
_NOTES = ("explained_by", "cor_given", "fragile_to", "fragile_below", "caution", "complex", "antibody")
_DIFFERENCE = ("a", "b", "first", "second", "pcor_first", "pcor_second", "difference", "replicate_spread", "log10_q")
#: Past this many variables, the page leaves out the effect matrix.
MAX_EFFECTS = 60


def report_section(entry: Shown) -> Section:
    facts, every = entry.attrs, entry.table("edges")
    section = Section(entry, f"Partial correlation network: {entry.name}", findings.associations(every, facts))
    if entry.has("predictors"):
        section.findings.insert(-1, findings.best_marks(entry.table("predictors"), facts["expression"]))
    section.findings += [*wording.groups(entry.tree), *wording.known_pairs(entry.tree)]
    section.warnings = [*wording.warnings(facts), *wording.cautions(every.query("kept"), facts)]
    section.caveat = (
        "An edge is a direct association among the variables that were measured. It is no proof of a cause."
    )
    section.text(f"{rows_used(facts)}. Blocks: {facts['blocks']}. {wording.noise_allowed_for(facts)}")
    section.findings += taken_out(facts)

    why = pd.Series(findings.verdicts(every, facts))
    edges = every.query("kept")
    sizes = _SIZES if findings.is_corrected(every) else _PLAIN_SIZES
    table = section.pairs("Edges", "edges", edges, ("a", "b", *sizes, *_NOTES), why, opened=True)
    section.pairs("All pairs", "edges", every, ("a", "b", "status", *sizes, *_NOTES[:2]), why)
    groups = _group_edges(section, "Edges of groups", "group_edges")
    network = figures.network_of(entry.tree)
    section.network("network", network, _caption(network, findings.strongest_edges(edges)), table, groups)
    if entry.has("strata"):
        _strata(section)
    section.table("Variables", "nodes")
    section.table("Best marks for expression", "predictors")
    section.table("Rows left out as artefacts", "artefacts")
    section.figure(figures.path, _gain(entry, len(edges)))
    if len(facts["variables"]) <= MAX_EFFECTS:
        section.figure(figures.effects, largest_effect(every))
    return section


def _group_edges(section: Section, title: str, name: str) -> PageTable | None:
    if not section.entry.has(name):
        return None
    broad = section.entry.table(name).query("kept").assign(_networks="")
    joined = "Taken as a whole, the two have a partial correlation of {pcor} ({q})."
    return section.pairs(title, name, broad, ("a", "b", "stratum", "pcor", "low", "high", "log10_q"), joined)


def _caption(network: DrawnNetwork, edges: pd.DataFrame) -> str:
    if not len(edges):
        of_groups = f" of its own, but groups have {len(network.group_edges):,}" if len(network.group_edges) else ""
        return f"None of the {len(network.names):,} variables has an edge{of_groups}."
    degrees = pd.concat([edges["a"], edges["b"]]).value_counts().sort_index()
    hubs = degrees.index[degrees == degrees.max()]
    said = (
        f"{count(len(edges), 'edge')} among {len(network.names):,} variables, of which {pairs(edges, most=1)} is the "
    )
    said += f"strongest. {prose(hubs, 4)} {'has' if len(hubs) == 1 else 'have'} the most edges ({degrees.max()})."
    through_groups = {name for end in "ab" for members in network.group_edges[end] for name in members}
    if alone := sorted(set(network.names) - set(degrees.index) - through_groups):
        said += f" {prose(alone, 4)} {'has' if len(alone) == 1 else 'have'} none."
    return said


def _gain(entry: Shown, edges: int) -> str:
    steps = entry.table("path")
    errors = steps["error"].to_numpy()
    if not edges or edges > steps["k"].max() or not errors[0] > errors.min():
        return ""
    share = (errors[0] - np.interp(edges, steps["k"], errors)) / (errors[0] - errors.min())
    return f"The {count(edges, 'strongest pair')} give {share:.0%} of the fall in error that is shown here."


def largest_effect(every: pd.DataFrame) -> str:
    pair = every.loc[every["effect"].abs().idxmax()]
    cause = f", above all through {pair.explained_by}" if pair.explained_by else ""
    return f"{pair.a} – {pair.b} changes most, from {pair.cor:+.2f} to {pair.pcor:+.2f}{cause}."


def _strata(section: Section) -> None:
    entry = section.entry
    section.findings.append(" ".join(wording.strata(entry.tree)))
    section.table("Classes of regions", "strata")
    edges = entry.table("strata_edges").query("kept").assign(_networks="")
    joined = "In {stratum}, their partial correlation is {pcor_corrected} ({q})."
    table = section.pairs("Edges in each class", "strata_edges", edges, ("a", "b", "stratum", *_SIZES), joined)
    groups = _group_edges(section, "Edges of groups in each class", "strata_group_edges")
    drawn = figures.class_networks(entry.tree, edges)
    for stratum, network in drawn.items():
        caption = _caption(network, findings.strongest_edges(edges.loc[network.edges.index]))
        section.network(f"network in {stratum}", network, f"In {stratum}: {caption}", table, groups)
    if len(drawn) < entry.table("strata")["fitted"].sum():
        section.text(f"The {len(drawn)} largest classes are drawn. The table has all.")
    if entry.has("differences"):
        add_differences(section, entry.table("differences"), "")


def add_differences(section: Section, tested: pd.DataFrame, networks: pd.Series | str) -> None:
    """A figure for each two networks that differ, and the table. `networks` are those whose data each row shows."""
    differing = tested.assign(_networks=networks).query("differs")
    why = findings.difference_verdicts(differing)
    table = section.pairs("Differences", "differences", differing, _DIFFERENCE, why, measure="difference")
    drawn = figures.difference_networks(differing, section.entry.attrs)
    for network in drawn[:MAX_NETWORKS]:
        shown = differing.loc[[*network.edges.index, *network.group_edges.index]]
        section.network(network.title, network, findings.differences(shown), table, table)
    if len(drawn) > MAX_NETWORKS:
        section.text(
            f"{MAX_NETWORKS} of the {len(drawn):,} pairs of networks that differ are drawn. The table has all."
        )


def evidence_pairs(result: xr.DataTree) -> pd.DataFrame:
    """The edges, then the strongest other pairs."""
    every = frame(result["edges"].to_dataset()[["a", "b", "kept"]])
    return every.sort_values("kept", ascending=False, kind="stable")[:MAX_EVIDENCE]
