"""The report's sections on Bayesian networks and their settings."""

import pandas as pd

from histnet_dask.render.figures import bayes
from histnet_dask.render.report.parts import MOST_CHOOSABLE, MOST_ROWS, Entry, Section, pairs
from histnet_dask.render.summaries import count, rows_used, stable_edges

_ENDS = ("source", "target")
_ARROW = ("consensus", "compelled", "adjacent", "pcor", "cor", "doubtful")


def network(entry: Entry) -> Section:
    section, facts, edges = Section(entry, f"Bayesian network: {entry.name}"), entry.attrs, stable_edges(entry.tree)
    section.findings.append(_recurring(entry, edges))
    if edges["consensus"].any():
        section.caveat = "An arrow is a causal hypothesis only if no cause is hidden and there is no feedback."
    section.text(
        f"{rows_used(facts)}. Blocks: {facts['blocks']}. The best network scores "
        f"{facts['score']:,.2f}{', which is proven best' * facts['proven']}. {_against_the_null(entry)}"
    )
    columns = list(_ARROW)
    if entry.beside:
        kept = {frozenset(pair) for pair in entry.beside.table("edges").query("kept")[["a", "b"]].values}
        edges = edges.assign(in_spcn=[frozenset(pair) in kept for pair in edges[list(_ENDS)].values])
        columns.append("in_spcn")
    section.choosable("edges", edges[:MOST_CHOOSABLE], _ENDS, columns)
    section.figure(bayes.network, "edges")
    section.table("Stable edges", "edges", edges, (*_ENDS, *columns), "edges")
    section.table("The best network on all rows", "best")
    section.table("Nodes", "nodes")
    if entry.beside and len(edges):
        section.text(
            f"The partial correlation network {entry.beside.name} has {edges['in_spcn'].sum()} of the "
            f"{count(len(edges), 'stable edge')}, and {len(kept) - edges['in_spcn'].sum()} more."
        )
        section.figure(bayes.agreement, "", entry.beside.tree)
    for draw in (bayes.stability, bayes.cuts):
        section.figure(draw)
    section.table("Cuts", "cuts")
    section.table("Probability tables", "probabilities", _probabilities(entry.table("probabilities")))
    for draw in (bayes.overlaps, bayes.chains):
        section.figure(draw)
    section.table("Chains", "chains")
    if "enzymes" in entry.tree.children:
        enzymes = entry.table("enzymes").groupby(["name", "role"])["enzyme"].agg(", ".join)
        section.table("Writers and erasers", "enzymes", enzymes.unstack(fill_value="").iloc[:, ::-1].reset_index())
    return section


def _recurring(entry: Entry, edges: pd.DataFrame) -> str:
    trials, arrows = entry.attrs["options"]["trials"], edges.query("consensus")
    if not trials:
        return f"The best network has {count(len(entry.table('best')), 'edge')}. No trial tested their stability."
    if not len(edges):
        return "No edge recurs in every trial."
    said = [
        f"{count(len(arrows), 'arrow')} and {count(len(edges) - len(arrows), 'undirected edge')} recur in "
        + (f"all {trials:,} trials." if trials > 1 else "the fits of the one trial.")
    ]
    if len(arrows):
        said.append(f"The arrows are led by {pairs(arrows.sort_values('pcor', key=abs, ascending=False), _ENDS, '→')}.")
    if doubtful := edges["doubtful"].sum():
        said.append(f"{count(doubtful, 'edge')} may come from cutting values into levels.")
    return " ".join(said)


def _against_the_null(entry: Entry) -> str:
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
    # Each variable's most common combinations come first, so that a table cut short still has them all.
    wide = wide.reset_index().sort_values("rows", ascending=False, kind="stable")
    wide = wide.iloc[wide.groupby("name").cumcount().argsort(kind="stable")].reset_index(drop=True)
    return pd.concat([wide[:MOST_ROWS].sort_values(["name", "given"]), wide[MOST_ROWS:]])


def settings(entry: Entry) -> Section:
    section, rows = Section(entry, f"Settings: {entry.name}"), entry.table("summary")
    for best in rows.query("without == ''").dropna().nlargest(1, "area").itertuples():
        section.findings.append(
            f"Arrows are most stable in {best.dataset} with {best.levels} levels (area {best.area:.2f})."
        )
    section.figure(bayes.settings)
    section.table("Settings", "summary")
    section.table("Changes without a variable", "changes")
    return section
