"""The report's section on a comparison of networks."""

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.analyses.compare import figures
from histnet_dask.analyses.compare.summary import adjustments, caveat, refitted, unmatched
from histnet_dask.analyses.spcn import wording
from histnet_dask.analyses.spcn.findings import differences
from histnet_dask.analyses.spcn.section import MAX_EFFECTS, add_differences, largest_effect
from histnet_dask.drawing.section import MAX_EVIDENCE, Section, Shown, pairs
from histnet_dask.drawing.words import count, p_value, prose
from histnet_dask.stats.tables import column, frame

_EDGE = ("a", "b", "consensus", "pcor_corrected", "found_in", "conflict", "cor", "effect", "explained_by")
_MAX_NAMED_PAIRS = 4


def report_section(entry: Shown) -> Section:
    names = list(entry.attrs["networks"])
    every, tested = entry.table("consensus"), entry.table("differences")
    above_chance, differing = _overlap(entry, len(every)), _differing(tested)
    section = Section(entry, f"Comparison: {entry.name}", [*_shared(every, names), above_chance, *differing])
    section.headline = f"The consensus has {count(every['consensus'].sum(), 'edge')}. {differing[0]}"
    section.caveat = caveat(entry.attrs)
    section.warnings += [*refitted(entry.attrs), *unmatched(entry.attrs), *adjustments(entry.attrs)]
    for name, facts in entry.attrs["networks"].items():
        section.warnings += [f"{name}: {warning}" for warning in wording.warnings(facts)]

    edges = every.query("positive + negative > 0")
    having = edges["found_in"].str.split(";")
    edges = edges.assign(_networks=[";".join(dict.fromkeys([*own, *names])) for own in having])
    table = section.pairs("Edges of any network", "consensus", edges, _EDGE, _verdicts(edges), opened=True)
    network = figures.network_of(entry.tree)
    everywhere = sum(not stroke.dashed for stroke in network.edges["stroke"])
    caption = (
        f"The consensus network of {prose(names, 6)} has {count(len(network.edges), 'edge')}, and all of them share "
    )
    section.network("consensus", network, f"{caption}{everywhere:,}.", table)
    add_differences(section, tested, tested["first"] + ";" + tested["second"])
    _over_time(section)
    section.table("Rows left out as artefacts", "artefacts")
    section.figure(figures.overlap, above_chance)
    if len(entry.attrs["variables"]) <= MAX_EFFECTS:
        section.figure(figures.consensus_effects, largest_effect(every))
    return section


def _over_time(section: Section) -> None:
    entry = section.entry
    if not entry.has("course"):
        return
    said = ""
    if entry.has("trends"):
        changing = entry.table("trends").query("trend != ''")
        ways = (f"{e.a} – {e.b} {e.trend}{e.condition and ' in '}{e.condition}" for e in changing.itertuples())
        said = f"Over time, {prose(ways, 6)}." if len(changing) else "No edge is shown to change steadily over time."
        section.findings.insert(0, said)
        section.table("Trends over time", "trends")
    section.figure(figures.course, said)
    section.table("Edges at each time", "course")


def _verdicts(edges: pd.DataFrame) -> np.ndarray:
    kinds = {
        "The networks disagree on its sign: it is positive in {positive}, and negative in {negative}.": edges[
            "conflict"
        ],
        "This is a consensus edge.": edges["consensus"],
    }
    verdict = np.select(list(kinds.values()), list(kinds), "Too few networks have this edge for a consensus.")
    numbers = " It is an edge in {found_in}. Its mean partial correlation in all networks is {pcor_corrected}."
    return np.char.add(verdict, numbers)


def _shared(every: pd.DataFrame, names: list[str]) -> list[str]:
    every = every.sort_values("pcor_corrected", key=abs, ascending=False, kind="stable")
    in_all = every[every[["positive", "negative"]].max(axis=1) == len(names)]
    said = f"{prose(names)} have no edge in common."
    if len(in_all):
        shared = prose((f"{edge.a} – {edge.b} ({edge.pcor_corrected:+.2f})" for edge in in_all.itertuples()), 8)
        said = f"{prose(names)} share {count(len(in_all), 'edge')}, here with mean partial correlations: {shared}."
    findings = [f"{said} Their consensus has {count(every['consensus'].sum(), 'edge')}."]
    if len(conflicts := every.query("conflict")):
        findings.append(f"They disagree on the sign of {count(len(conflicts), 'edge')}, led by {pairs(conflicts)}.")
    return findings


def _overlap(entry: Shown, pair_count: int) -> str:
    typical = round(column(entry.tree, "edges", "kept").sum() / len(entry.attrs["networks"]))
    k = max(1, min(typical, pair_count // 2))
    shared = entry.table("overlap").query("k == @k").iloc[-1]
    verdict = "more alike" if shared["log10_p"] <= np.log10(0.05) else "not shown to be more alike"
    return (
        f"The networks are {verdict} than by chance: they share {shared['shared']} of their "
        f"{count(k, 'strongest pair')}, where chance gives {shared['expected'] * k:.1f} ({p_value(shared['log10_p'])})."
    )


def _differing(tested: pd.DataFrame) -> list[str]:
    """The pairs of networks that differ most, each with its largest difference."""
    differing = tested.query("differs")
    if not len(differing):
        return ["No edge is shown to differ between the networks that were tested."]
    by_pair = sorted(differing.groupby(["first", "second"]), key=lambda group: -len(group[1]))
    said = [differences(own) for _, own in by_pair[:_MAX_NAMED_PAIRS]]
    if further := by_pair[_MAX_NAMED_PAIRS:]:
        said.append(
            f"Fewer edges differ in {prose((f'{first} against {second}' for (first, second), _ in further), 6)}."
        )
    return said


def evidence_pairs(result: xr.DataTree) -> pd.DataFrame:
    """The edges of any network, and those that differ."""
    edges = frame(result["consensus"]).query("positive + negative > 0")[:MAX_EVIDENCE]
    return pd.concat([edges, frame(result["differences"]).query("differs")[:MAX_EVIDENCE]])
