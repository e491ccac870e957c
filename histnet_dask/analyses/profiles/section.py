"""The report's section on clustered profiles."""

import numpy as np
import pandas as pd

from histnet_dask.analyses.profiles import figures
from histnet_dask.drawing.section import Section, Shown
from histnet_dask.drawing.words import count, left_out, p_value, prose

#: A cluster is rich or poor in a mark whose level is this far from that of all regions.
_MARKED = 0.12
#: It lacks one that is above 0 in less than this share of its regions.
_RARE = 0.15


def report_section(entry: Shown) -> Section:
    facts = entry.attrs
    section = Section(entry, f"Profiles: {entry.name}", [*_extremes(entry), _groups(entry)])
    section.caveat = "Clusters divide a continuum, so a region near a border could as well be in the next."
    sampled = f" A sample of {facts['clustered']:,} was clustered, and the rest were assigned."
    section.text(
        f"{facts['kept']:,} of {facts['rows']:,} regions{left_out(facts)} "
        + ("have 3 non-zero marks or more." if facts.get("least_marks", 3) else "were kept.")
        + (sampled if facts["clustered"] < facts["kept"] else "")
        + "".join(f" {note}." for note in facts["notes"])
    )
    parts = figures.subclusters(entry.tree)
    largest = parts.loc[parts["regions"].idxmax()]
    shows = f"{facts['kept']:,} regions in {len(parts)} clusters, of which {largest.cluster} is the largest."
    section.figure(figures.heat if entry.has("cluster_marks") else figures.shapes, shows)
    if parts["expression"].notna().any():
        low, high = (parts.loc[i] for i in (parts["expression"].idxmin(), parts["expression"].idxmax()))
        ranging = f"from {low.expression:.1f} in {low.cluster} to {high.expression:.1f} in {high.cluster}"
        section.figure(figures.expression, f"Mean log2 {facts['expression']} ranges {ranging}.")
    section.table("Clusters", "clusters", _clusters(entry), meanings={"marks": "What sets it apart"}, opened=True)
    if "enrichment" in entry.tree.children:
        _gene_sets(section)
    meanings = {"symbol": "Its gene's symbol"}
    section.table("Regions", "regions", _regions(entry), keys=["cluster", "group", "id", "symbol"], meanings=meanings)
    section.table("Rows left out as artefacts", "artefacts")
    return section


def _marks_of(entry: Shown, cluster: str) -> str:
    """What sets a cluster apart, as a clause. Results of 0.2.0 do not have it."""
    if not entry.has("cluster_marks"):
        return ""
    own = entry.table("cluster_marks").set_index("name").query("cluster == @cluster")
    excess = (own["level"] - own["overall"]).sort_values(ascending=False, kind="stable")
    lacking = own["present"][excess.index] < _RARE
    kinds = {
        "is rich in": excess.index[excess >= _MARKED],
        "is poor in": excess.index[(excess <= -_MARKED) & ~lacking][::-1],
        "mostly lacks": excess.index[lacking & (excess < 0)][::-1],
    }
    if not len(kinds["is rich in"]) and excess.iloc[0] > 0:
        kinds = {"has somewhat more": excess.index[excess >= excess.iloc[0] / 2]} | kinds
    said = [f"{verb} {prose(names, 5)}" for verb, names in kinds.items() if len(names)]
    return ", and ".join(said) or "has a little less of every mark than the rest"


def _extremes(entry: Shown) -> list[str]:
    parts = figures.subclusters(entry.tree)
    known = parts.dropna(subset="expression")
    if not len(known):
        largest = parts.loc[parts["regions"].idxmax()]
        marks = _marks_of(entry, largest.cluster)
        return [
            f"The largest cluster is {largest.cluster}, with {largest.regions:,} regions." + (marks and f" It {marks}.")
        ]
    said = []
    for word, row in (("most", known["expression"].idxmax()), ("least", known["expression"].idxmin())):
        part = known.loc[row]
        marks = _marks_of(entry, part.cluster)
        said.append(
            f"Cluster {part.cluster} has the {word} expression: a mean log2 of {part.expression:.1f} in its "
            f"{count(part.regions, 'region')}, against {part.overall:.1f} in all ({p_value(part.log10_p)})."
            + (marks and f" It {marks}.")
        )
    return said


def _groups(entry: Shown) -> str:
    marks = entry.table("marks").groupby("group")["name"].agg(lambda names: prose(names, 10))
    groups = entry.table("clusters").query("cluster.str.len() == 1")
    sizes = prose(f"group {each.cluster} ({each.regions:,})" for each in groups.itertuples())
    return f"The regions fall into {sizes}. The marks fall into two sets: {marks[1]}, apart from {marks[2]}."


def _clusters(entry: Shown) -> pd.DataFrame:
    clusters = entry.table("clusters")
    return clusters.assign(marks=[_marks_of(entry, name) for name in clusters["cluster"]])


def _gene_sets(section: Section) -> None:
    found = figures.enriched(section.entry.tree)
    said = "No gene set is enriched in any cluster at q ≤ 0.05."
    for best in found.nsmallest(1, "log10_q").itertuples():
        said = (
            f"The clusters are enriched in {count(found['set'].nunique(), 'gene set')} at q ≤ 0.05, led by "
            f"“{best.title}” in {best.cluster} ({best.fold:.1f} times over; {p_value(best.log10_q, 'q')})."
        )
    section.findings.append(said)
    section.figure(figures.enrichment, said)
    section.table("Gene sets with q ≤ 0.05", "enrichment", found.drop(columns="title"))


def _regions(entry: Shown) -> pd.DataFrame:
    """With what the dataset says of each."""
    regions = entry.table("regions")
    source = entry.data.source if entry.data else None
    if source:
        labels = [name for name in source.labels if name != source.id and name not in regions]
        regions = regions.assign(**{name: np.asarray(source.dataset[name].values)[regions["row"]] for name in labels})
    first = [name for name in ("id", "symbol", "cluster", "group", "expression") if name in regions]
    return regions[[*first, *regions.columns.drop(first)]]
