"""The report's section on units."""

import json

import pandas as pd

from histnet_dask.analyses.units import figures
from histnet_dask.analyses.units.drawings import sample_times, unit_drawings
from histnet_dask.analyses.units.findings import captions, findings
from histnet_dask.analyses.units.members import name_index
from histnet_dask.analyses.units.statuses import STATUSES
from histnet_dask.analyses.units.summary import by_condition, covariate_notes, omissions, preparation
from histnet_dask.drawing.section import Section, Shown, UnitFinder
from histnet_dask.drawing.words import command, prose
from histnet_dask.stats.tables import column

_UNITS = (
    "unit",
    "names",
    "condition",
    "status",
    "q",
    "probability",
    "r",
    "links",
    "supported",
    "features",
    "tests",
    "violated",
    "expected",
)
#: The rest of the section, in order: figures by name, and tables by name with their titles.
_DETAILS = (
    ("links", "Links"),
    "half_lives",
    "differences",
    ("differences", "Links compared between conditions"),
    ("summary", "Table 1: predicted independencies and their verdicts"),
    "violations",
    ("candidates", "Candidate missing links"),
    "sizes",
    "consistency",
    "nulls",
    ("gene_sets", "Table 2: consistent tests within gene sets"),
    ("enrichment", "Gene sets among the units of each status, and those with none or all consistent"),
    "dominant",
    ("dominant", "Dominant transcripts"),
    "appris",
    "factors",
    ("comparisons", "Comparisons with chance"),
    "coupling",
    ("coupled", "Tests between coupled units"),
    ("complexes", "Tests within complexes"),
    ("balance", "Table 3: balance"),
    "balance",
    "contraction",
    ("normality", "Normality"),
)
_LEAST_P_FIRST = {"links": "p", "gene_sets": "p", "coupled": "p", "enrichment": "log10_p"}


def report_section(entry: Shown) -> Section:
    section = Section(entry, f"Units: {entry.name}", findings(entry.tree))
    section.caveat = "A consistent test of a unit is one that these samples do not refute, which is weak evidence."
    conditions = by_condition(entry.tree)
    section.warnings = [f"{found.heading}{line.rstrip('.')}." for found in conditions for line in omissions(found)]
    section.text(
        "\n".join([*(line for found in conditions for line in preparation(found)), *covariate_notes(entry.attrs)]),
        plain=True,
    )

    shows = captions(entry.tree)
    section.figure(figures.links, shows["links"])
    section.table("What the links support, beside shuffled links", "support")
    section.figure(figures.statuses, shows.get("statuses", ""))
    section.table("Statuses", "statuses")
    ordered = _clearest_first(entry)
    if entry.data:
        section.blocks.append(_finder(entry, entry.data, ordered))
    section.table("Units", "units", ordered, _UNITS, keys=["unit", "names"])
    for part in _DETAILS:
        if isinstance(part, str):
            section.figure(getattr(figures, part), shows.get(part, ""))
        elif entry.has(name := part[0]):
            rows = entry.table(name)
            rows = rows.sort_values(_LEAST_P_FIRST[name], kind="stable") if name in _LEAST_P_FIRST else rows
            section.table(part[1], name, rows)
    return section


def _clearest_first(entry: Shown) -> pd.DataFrame:
    """Units by their status, their probability and their p, then by how far their violations exceed chance."""
    units = entry.table("units")
    keys = {
        "status": units["status"].map({status: i for i, status in enumerate(STATUSES)}),
        "doubt": -units["probability"].round(3),
        "p": units["p"],
        "excess": (units["expected"] - units["violated"]) / (1 + units["expected"]) ** 0.5,
    }
    return units.loc[pd.DataFrame(keys).sort_values(list(keys)).index]


def _finder(entry: Shown, series: Shown, ordered: pd.DataFrame) -> UnitFinder:
    drawings = unit_drawings(entry.tree, series.tree)
    names = list(dict.fromkeys(ordered["unit"]))
    held = [json.dumps(drawings[name], default=vars, separators=(",", ":")) for name in names]
    layers = list(series.attrs["layers"])
    examples = [f"{column(series.tree, layer, 'feature')[-1]} in {layer}" for layer in layers]
    symbols = "" if entry.attrs["options"].get("id_map") else " Other names of genes, such as symbols, need --id-map."
    facts = {
        "name": entry.name,
        "layers": layers,
        "hours": series.attrs["hours"],
        "times": {condition: sample_times(series.tree, condition) for condition in entry.attrs["conditions"]},
        "naming": f"It was not measured, or goes by another name. The ids are like {prose(examples)}.{symbols}",
        "command": command("export", entry.store, entry.path).strip(),
    }
    return UnitFinder(name_index(entry.tree, series.tree), pd.DataFrame({"unit": names, "drawing": held}), facts)
