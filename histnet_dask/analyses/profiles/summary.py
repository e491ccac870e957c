"""A few lines about clustered profiles, for the terminal."""

import xarray as xr

from histnet_dask.drawing.words import aligned, count, p_value, rows_used
from histnet_dask.errors import listing
from histnet_dask.stats.tables import frame


def summary(result: xr.DataTree) -> str:
    facts, marks = result.attrs, frame(result["marks"]).groupby("group")["name"].agg(listing)
    lines = [rows_used(facts), *facts["notes"]]
    if facts.get("least_marks", 3):
        lines.insert(1, f"{facts['kept']:,} of them have 3 non-zero marks or more")
    if facts["clustered"] < facts["kept"]:
        lines.append(
            f"Clustered a seeded sample of {facts['clustered']:,}, and assigned the rest to the nearest subcluster"
        )
    lines += [f"Marks, branch {group}: {names}" for group, names in marks.items()]
    rows = [
        [
            g.cluster,
            count(g.regions, "region"),
            f"mean log2 expression {g.expression:.2f}, {p_value(g.log10_p)}" * bool(facts["expression"]),
        ]
        for g in frame(result["clusters"]).query("cluster.str.len() == 1").itertuples()
    ]
    lines += aligned(rows)
    if "enrichment" in result.children:
        found = frame(result["enrichment"])
        lines.append(
            f"{count(found['set'][10 ** found['log10_q'] <= 0.05].nunique(), 'gene set')} enriched in some "
            f"cluster, with q ≤ 0.05"
        )
    return "\n".join(lines)
