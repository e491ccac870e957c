"""The report's sections on datasets, networks and profiles."""

import pandas as pd

from histnet_dask.errors import listing
from histnet_dask.render.figures import bayes, data, profiles, spcn
from histnet_dask.render.report.parts import MOST_ROWS, Entry, Section, pairs
from histnet_dask.render.summaries import count, p_value, rows_used, stable_edges

MOST_CHOOSABLE = 150
_EDGE = ("pcor", "low", "high", "cor", "explained_by", "cor_given", "votes", "log10_q", "added", "antibody")
_ARROW = ("consensus", "compelled", "adjacent", "pcor", "cor", "doubtful")


def chosen_edges(entry: Entry) -> pd.DataFrame:
    """The edges that the page has evidence for, as columns a and b."""
    if entry.kind == "bayes":
        return stable_edges(entry.tree).rename(columns={"source": "a", "target": "b"})[:MOST_CHOOSABLE]
    if entry.kind == "compare":
        return entry.table("consensus").query("positive + negative > 0")[:MOST_CHOOSABLE]
    every = entry.table("edges")
    return (every if len(every) <= MOST_CHOOSABLE else every.query("kept"))[:MOST_CHOOSABLE]


def dataset(entry: Entry) -> Section:
    section, attrs = Section(entry, f"Data: {entry.name}"), entry.attrs
    ranges, dropped = entry.table("ranges"), attrs.get("excluded")
    section.text(
        f"{count(attrs['rows'], 'region')} × {count(len(ranges), 'variable')}, from {attrs.get('source', 'a program')}."
        + f" Expression is {attrs.get('expression')}." * bool(attrs.get("expression"))
        + f" Left out on import: {listing(dropped or ())}." * bool(dropped)
        + f" The figures are of {entry.tree.attrs['sampled']:,} of them."
        * (entry.tree.attrs["sampled"] < attrs["rows"])
    )
    if "files" in entry.tree.children:
        files = entry.table("files")
        section.table(
            "Files: records read and dropped", "files", files, [c for c in files if files[c].astype(bool).any()]
        )
    section.table("Variables", "ranges")
    section.figure(data.distributions)
    section.figure(data.correlations)
    return section


def network(entry: Entry) -> Section:
    section, every = Section(entry, f"Partial correlation network: {entry.name}"), entry.table("edges")
    edges = every.query("kept")
    negative, marked = edges.query("pcor < 0"), edges.query("antibody != ''")
    section.findings.append(
        f"{len(edges):,} of the {count(len(every), 'pair')} of variables are directly associated, once all "
        f"the others are accounted for."
        + f" The strongest are {pairs(edges)}." * bool(len(edges))
        + f" {len(negative):,} are negative, led by {pairs(negative, most=2)}." * bool(len(negative))
        + f" Antibodies could explain {len(marked):,}." * bool(len(marked))
    )
    section.text(
        f"{rows_used(entry.attrs)}. Blocks: {entry.attrs['blocks']}. A missing edge says little: the method "
        f"favours precision."
    )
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
        f"{listing(names)} share {shared['shared']} of their {count(k, 'strongest pair')}, where chance gives "
        f"{shared['expected'] * k:.1f} ({p_value(shared['log10_p'])}). Their consensus has "
        f"{count(len(agreed), 'edge')}."
        + f" {count(len(largest), 'edge')} differ between some two of them, most of all {pairs(largest, most=2)}."
        * bool(len(largest))
    )
    numbers = ("pcor", "found_in", "conflict", "cor", "effect", "explained_by")
    section.choosable("consensus", chosen_edges(entry), ("a", "b"), numbers)
    tested = ("first", "second", "pcor_first", "pcor_second", "difference", "log10_q")
    section.choosable("differences", differing[: spcn.MOST_EDGES], ("a", "b"), tested)
    section.figure(spcn.consensus, "consensus")
    section.table(
        "Edges of any network",
        "consensus",
        every.query("positive + negative > 0"),
        ("a", "b", "consensus", *numbers),
        "consensus",
    )
    section.figure(spcn.differences, "differences")
    section.text("A difference between datasets can come from antibodies or depth, as well as from biology.")
    section.table("Differences", "differences", differing, ("a", "b", *tested), "differences")
    section.figure(spcn.overlap)
    section.figure(spcn.consensus_effects)
    return section


def bayesian_network(entry: Entry) -> Section:
    section, facts, edges = Section(entry, f"Bayesian network: {entry.name}"), entry.attrs, stable_edges(entry.tree)
    arrows = edges.query("consensus").sort_values("pcor", key=abs, ascending=False)
    ends, columns = ("source", "target"), list(_ARROW)
    if facts["options"]["trials"]:
        section.findings.append(
            f"{count(len(arrows), 'arrow')} and {count(len(edges) - len(arrows), 'undirected edge')} recur in "
            f"every trial."
            + f" The strongest arrows are {pairs(arrows, ends, '→')}." * bool(len(arrows))
            + " Each is a causal hypothesis only if no cause is hidden and there is no feedback." * bool(len(arrows))
            + f" {edges['doubtful'].sum()} of the edges may come from cutting values into levels."
            * bool(edges["doubtful"].any())
        )
    else:
        section.findings.append(
            f"The best network has {count(len(entry.table('best')), 'edge')}. No trial tested their stability."
        )
    null = f" Against shuffled copies, p = {facts['null_p']:.2g}." if facts["null_p"] is not None else ""
    section.text(
        f"{rows_used(facts)}. Blocks: {facts['blocks']}. The best network scores "
        f"{facts['score']:,.2f}{', which is proven best' * facts['proven']}.{null}"
    )
    if entry.beside:
        kept = {frozenset(pair) for pair in entry.beside.table("edges").query("kept")[["a", "b"]].values}
        edges = edges.assign(in_spcn=[frozenset(pair) in kept for pair in edges[list(ends)].values])
        columns.append("in_spcn")
        section.text(
            f"{edges['in_spcn'].sum():.0f} of its {count(len(edges), 'stable edge')} are among the "
            f"{len(kept)} of the partial correlation network {entry.beside.name}."
        )
    section.choosable("edges", edges[:MOST_CHOOSABLE], ends, columns)
    section.figure(bayes.network, "edges")
    section.table("Stable edges", "edges", edges, (*ends, *columns), "edges")
    section.table("The best network on all rows", "best")
    section.table("Nodes", "nodes")
    for draw in (bayes.stability, bayes.cuts):
        section.figure(draw)
    section.table("Cuts", "cuts")
    tables = entry.table("probabilities").assign(level=lambda t: "P(" + t["level"].astype(str) + ")")
    wide = tables.pivot_table("probability", ["name", "parents", "given"], "level", sort=False)
    wide["rows"] = tables.groupby(["name", "parents", "given"])["rows"].sum()
    # Each variable's most common combinations come first, so that a table cut short still has them all.
    wide = wide.reset_index().sort_values("rows", ascending=False, kind="stable")
    wide = wide.iloc[wide.groupby("name").cumcount().argsort(kind="stable")].reset_index(drop=True)
    section.table(
        "Probability tables",
        "probabilities",
        pd.concat([wide[:MOST_ROWS].sort_values(["name", "given"]), wide[MOST_ROWS:]]),
    )
    for draw in (bayes.overlaps, bayes.chains):
        section.figure(draw)
    section.table("Chains", "chains")
    section.table("Writers and erasers", "enzymes")
    return section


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


def clusters(entry: Entry) -> Section:
    section, facts = Section(entry, f"Profiles: {entry.name}"), entry.attrs
    marks, groups = (
        entry.table("marks").groupby("group")["name"].agg(listing),
        entry.table("clusters").query("cluster.str.len() == 1"),
    )
    sizes = " and ".join(
        f"{g.regions:,} ({g.cluster}" + f", mean log2 expression {g.expression:.1f}" * bool(facts["expression"]) + ")"
        for g in groups.itertuples()
    )
    section.findings.append(
        f"The marks fall into two groups: {marks[1]}; and {marks[2]}. The regions form groups of {sizes}."
    )
    sampled = f" A sample of {facts['clustered']:,} was clustered, and the rest were assigned." * (
        facts["clustered"] < facts["kept"]
    )
    section.text(
        f"{facts['kept']:,} of {facts['rows']:,} regions have 3 non-zero marks or more.{sampled} "
        f"{' '.join(facts['notes'])}"
    )
    for draw in (profiles.heat, profiles.expression):
        section.figure(draw)
    section.table("Clusters", "clusters")
    section.figure(profiles.enrichment)
    if "enrichment" in entry.tree.children:
        section.table(
            "Enriched gene sets", "enrichment", entry.table("enrichment").sort_values("log10_q", kind="stable")
        )
    section.table("Regions", "regions")
    return section
