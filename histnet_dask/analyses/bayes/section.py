"""The report's section on a Bayesian network."""

from typing import Any

import pandas as pd
import xarray as xr

from histnet_dask.analyses.bayes import drawn, figures
from histnet_dask.analyses.bayes.drawn import shows_best, shows_consensus, strongest_first
from histnet_dask.analyses.bayes.summary import NO_ARROW, PAPERS_CAVEAT, allowed_for, stable_against_supported
from histnet_dask.analyses.bayes.support.reasons import DOUBTS
from histnet_dask.drawing.section import MAX_EVIDENCE, Section, Shown, pairs
from histnet_dask.drawing.words import count, prose, rows_used

_ENDS = ("source", "target")
_STABLE = ("reading", "compelled", "adjacent", "pcor", "doubtful", "in_spcn")
_SUPPORTED = ("reading", "pcor", "resampled", "in_spcn", "reason", "to_settle")
_UNSUPPORTED = (*_ENDS, "pcor", "compelled", "reason")
_CAVEAT = (
    "A supported arrow is a hypothesis to test by perturbation: feedback, or paths that cancel, can still mislead."
)
#: For each reading of an edge: the sign between its ends, and what it says.
_READINGS = {
    drawn.CAUSE: ("→", "The data supports that {source} causes {target}."),
    drawn.CAUSE_OR_HIDDEN: (
        "→",
        "{source} causes {target}, or something unmeasured drives both. It is not the reverse.",
    ),
    drawn.ASSUMED: ("→", "This arrow follows from your rules, and not from the data."),
    drawn.HIDDEN: ("↔", "Neither causes the other: something unmeasured drives both."),
    drawn.COMPELLED: ("→", "The networks that fit best all have this direction. That is no proof of a cause."),
    drawn.UNDIRECTED: ("–", "The two are directly related, but the data does not show which acts on which."),
}
_ONLY_HERE = "The Bayesian network joins the two, but does not show which acts on which."
_MEANINGS = {
    "reading": "What the edge says",
    "in_spcn": "The partial correlation network of the same data has this edge too",
    "status_in_spcn": "What that network says of the pair",
    "pcor": "Partial correlation before allowing for noise, as pcor is in a partial correlation network",
    "pearson": "Pearson correlation of the values as given, which `query` calls cor",
}
#: A hierarchy of more nodes cannot be read.
_MAX_IN_HIERARCHY = 40
#: The strongest arrows have their reasons under the figure. The table has all.
_MAX_REASONS = 5


def report_section(entry: Shown) -> Section:
    section, facts = Section(entry, f"Bayesian network: {entry.name}"), entry.attrs
    nodes, edges = figures.nodes_and_edges(entry.tree)
    by_consensus = shows_consensus(entry.tree)
    section.findings.append(_recurring(entry, edges) if by_consensus else _supported(edges))
    if edges["directed"].any():
        section.caveat = PAPERS_CAVEAT if by_consensus else _CAVEAT
    if facts["at_parent_cap"] and facts["options"]["max_parents"] < len(nodes) - 1:
        capped = f"At the cap of --max-parents {facts['options']['max_parents']}: {prose(facts['at_parent_cap'])}."
        section.warnings.append(f"{capped} The best network may lack edges into these.")
    proven = ", which is proven best" if facts["proven"] else ""
    section.findings += allowed_for(facts)
    section.text(
        f"{rows_used(facts)}. Blocks: {facts['blocks']}. The best network scores {facts['score']:,.2f}{proven}. "
        f"{_against_the_null(entry)} {stable_against_supported(entry.tree)}"
    )
    _edges(section, edges, len(nodes))
    if edges["directed"].any() and len(nodes) <= _MAX_IN_HIERARCHY:
        deepest = nodes["name"][nodes["layer"] == nodes["layer"].max()]
        section.figure(
            figures.hierarchy, f"The arrows span {nodes['layer'].max()} layers, down to {prose(deepest, 4)}."
        )
    section.table("The best network on all rows", "best")
    section.table("Nodes", "nodes")
    if shows := _stability(entry):
        section.figure(figures.stability, shows)
    _levels(section)
    chains = entry.table("chains").nlargest(1, "length").itertuples()
    section.figure(
        figures.chains, "".join(f"The longest is {c.chain.replace(';', ' → ')} (p = {c.p:.2g})." for c in chains)
    )
    section.table("Chains", "chains")
    if "enzymes" in entry.tree.children:
        enzymes = entry.table("enzymes").groupby(["name", "role"])["enzyme"].agg(", ".join)
        section.table("Writers and erasers", "enzymes", enzymes.unstack(fill_value="").iloc[:, ::-1].reset_index())
    section.table("Rows left out as artefacts", "artefacts")
    return section


def _edges(section: Section, edges: pd.DataFrame, variables: int) -> None:
    """On the page, `cor` is always that of a partial correlation network, so Pearson's goes by another name."""
    entry = section.entry
    edges = edges.rename(columns={"cor": "pearson"}).sort_values("directed", ascending=False, kind="stable")
    arrows = edges["directed"].sum()
    caption = f"{count(len(edges), 'edge')} among {variables:,} variables, with {count(arrows, 'arrow')}."
    if (beside := _partial_correlations(entry)) and len(edges):
        theirs = beside.table("edges")
        theirs.index = pd.Index(map(frozenset, theirs[["a", "b"]].values))
        kept, own = theirs.query("kept"), pd.Index(map(frozenset, edges[list(_ENDS)].values))
        edges["in_spcn"] = own.isin(kept.index)
        edges["status_in_spcn"] = theirs["status"].reindex(own, fill_value="").to_numpy()
        shared = edges["in_spcn"].sum()
        caption += (
            f" The partial correlation network {beside.name} has {shared} of them, and {len(kept) - shared} more."
        )
    edges["_link"] = [_READINGS[reading][0] for reading in edges["reading"]]
    why = [_verdict(edge, shows_consensus(entry.tree)) for edge in edges.itertuples()]
    if not shows_consensus(entry.tree):
        # That column is a doubt about the levels, and these verdicts rest on the uncut values.
        edges = edges.drop(columns="doubtful")
    columns = (*_ENDS, *(_STABLE if shows_consensus(entry.tree) else _SUPPORTED))
    name = "best" if shows_best(entry.tree) else "edges"
    table = section.pairs("Edges", name, edges, columns, why, meanings=_MEANINGS, measure="pcor", opened=True)
    section.network("network", figures.network_of(entry.tree), caption, table)
    if not shows_consensus(entry.tree):
        for arrow in strongest_first(edges.query("supported"))[:_MAX_REASONS].itertuples():
            section.text(f"{arrow.source} → {arrow.target}: {arrow.reason}")
        stable = entry.table("edges").query("consensus and not supported and not assumed")
        stable = stable.rename(columns={"cor": "pearson"}).assign(_link="→")
        doubt = "This arrow recurs when the values are cut into levels, but the uncut values do not support it."
        section.pairs("Stable arrows that are not supported", "edges", stable, _UNSUPPORTED, doubt, meanings=_MEANINGS)


def _verdict(edge: Any, by_consensus: bool) -> str:
    if by_consensus and edge.doubtful:
        return "This edge is doubtful: cutting the values into levels may have made it."
    if not by_consensus and edge.reading == drawn.UNDIRECTED and edge.reason.endswith(DOUBTS):
        return "This edge is doubtful. {reason}"
    if getattr(edge, "status_in_spcn", "") and not edge.in_spcn:
        own = _ONLY_HERE if edge.reading == drawn.UNDIRECTED else _READINGS[edge.reading][1]
        return f"{own} The partial correlation network has no such edge: there the pair is {{status_in_spcn}}."
    return _READINGS[edge.reading][1]


def _stability(entry: Shown) -> str:
    if not entry.attrs["options"]["trials"]:
        return ""
    point = entry.table("stability").iloc[entry.attrs["n"] - 1]
    if not point["arrows"]:
        return ""
    return f"At N = {entry.attrs['n']}, accuracy is {point['accuracy']:.2f} and coverage {point['coverage']:.2f}."


def _levels(section: Section) -> None:
    entry = section.entry
    cuts = entry.table("cuts")
    shares = cuts["rows"] / cuts.groupby("name")["rows"].transform("sum")
    uneven = f"{cuts['name'][shares.idxmax()]} is the most uneven, with {shares.max():.0%} of its rows at one level."
    section.figure(figures.cuts, uneven)
    section.table("Cuts", "cuts")
    section.table("Probability tables", "probabilities", _probabilities(entry.table("probabilities")))
    if entry.has("overlaps"):
        common = entry.table("overlaps").query("on != ''")[:1].itertuples()
        shows = "".join(
            f"Most often, it is {prose(each.on.split(';'), 6)} alone ({count(each.rows, 'row')})." for each in common
        )
        section.figure(figures.overlaps, shows)


def _supported(edges: pd.DataFrame) -> str:
    if not len(edges):
        return "No two variables are directly related, so there is no arrow."
    arrows = strongest_first(edges.query("supported"))
    said = [f"{NO_ARROW} The network has {count(len(edges), 'edge')}."]
    if len(arrows):
        said = [f"The data supports a direction for {len(arrows)} of {count(len(edges), 'edge')}"]
        said[0] += f"{', led by' if len(arrows) > 3 else ':'} {pairs(arrows, _ENDS, '→')}."
        said.append(f"Each holds in at least {arrows['resampled'].min():.0%} of random halves of the regions.")
        causal = arrows.query("causal")
        if len(causal):
            said.append(f"A hidden common cause alone cannot explain {pairs(causal, _ENDS, '→', len(causal))}.")
        else:
            said.append("A hidden common cause could explain any of them.")
    if len(hidden := edges.query("hidden_cause")):
        said.append(f"A hidden cause joins {count(len(hidden), 'pair')}: {pairs(hidden, _ENDS, '↔')}.")
    if assumed := edges["assumed"].sum():
        said.append(f"Your rules add {count(assumed, 'assumed arrow')}.")
    return " ".join(said)


def _recurring(entry: Shown, edges: pd.DataFrame) -> str:
    trials, arrows = entry.attrs["options"]["trials"], edges.query("directed")
    if not trials:
        return f"The best network has {count(len(entry.table('best')), 'edge')}. No trial tested their stability."
    if not len(edges):
        return "No edge recurs in every trial."
    said = [
        f"{count(len(arrows), 'arrow')} and {count(len(edges) - len(arrows), 'undirected edge')} recur in "
        + (f"all {trials:,} trials." if trials > 1 else "the fits of the one trial.")
    ]
    if len(arrows):
        said.append(f"The arrows are led by {pairs(strongest_first(arrows), _ENDS, '→')}.")
    if doubtful := edges["doubtful"].sum():
        said.append(f"{count(doubtful, 'edge')} may come from cutting values into levels.")
    return " ".join(said)


def _against_the_null(entry: Shown) -> str:
    if (p := entry.attrs["null_p"]) is None:
        return ""
    arrows = entry.table("stability").set_index(["data", "n"])["arrows"].xs(entry.attrs["n"], level="n")
    copies = entry.attrs["options"]["null_trials"]
    least = f", the least possible with {count(copies, 'shuffle')}" * (p * (copies + 1) < 1.5)
    return (
        f"A trial agrees on {arrows['real']:.1f} arrows, and a shuffled copy on {arrows['shuffled']:.1f} "
        f"(p = {p:.2g}{least})."
    )


def _probabilities(tables: pd.DataFrame) -> pd.DataFrame:
    """One row for each combination of a variable's parents."""
    keys, tables = ["name", "parents", "given"], tables.assign(level="P(" + tables["level"].astype(str) + ")")
    wide = tables.pivot_table("probability", keys, "level", sort=False)
    wide["rows"] = tables.groupby(keys)["rows"].sum()
    return wide.reset_index().sort_values(["name", "given"])


def _partial_correlations(entry: Shown) -> Shown | None:
    """An spcn result of the same data."""
    networks = (other for other in entry.others.values() if other.kind == "spcn" and not other.stale)
    return next((other for other in networks if other.inputs and other.inputs == entry.inputs), None)


def evidence_pairs(result: xr.DataTree) -> pd.DataFrame:
    return figures.nodes_and_edges(result)[1].rename(columns={"source": "a", "target": "b"})[:MAX_EVIDENCE]
