"""The report's sections on series and their units."""

from collections import defaultdict
from typing import Any

import numpy as np

from histnet_dask.render import summaries_units
from histnet_dask.render.figures import units as figures
from histnet_dask.render.report.parts import Entry, Section
from histnet_dask.render.summaries import count

#: The search holds units, those with most violations first, until they have this many values.
MOST_VALUES = 1_000_000
_MOST_TESTS = 8


def series(entry: Entry) -> Section:
    section = Section(entry, f"Series: {entry.name}")
    section.text(summaries_units.series(entry.tree), plain=True)
    return section


def units(entry: Entry, values: int = MOST_VALUES) -> Section:
    section, facts, kinds = (
        Section(entry, f"Units: {entry.name}"),
        entry.attrs,
        entry.table("summary").set_index("kind"),
    )
    every, edges, stars = kinds.loc["all"], entry.table("candidates"), entry.table("dominant")
    found, random = ((stars[name] == stars["transcripts"] - 1).sum() for name in ("explained", "explained_random"))
    section.findings.append(
        f"The DAGs of {count(facts['units'], 'unit')} predict {every['tests']:,.0f} independencies. "
        f"{every['violated']:,.0f} are violated, where chance gives {every['expected']:,.0f}, and "
        f"{every['untestable']:,.0f} cannot be tested."
        + f" {count(len(edges), 'violation')} suggest a missing edge, "
        + f"{(edges['q'] <= 0.05).sum():,} of them with q ≤ 0.05." * bool(len(edges))
        + f" One {list(facts['layers'])[-2]} feature explains all the others in {found:,} units, "
        + f"against {random:,} by chance." * bool(len(stars))
    )
    notes = [f"{name}: {summaries_units.layer_notes(own)}" for name, own in facts["layers"].items()]
    section.text("\n".join(notes + facts["notes"]), plain=True)
    section.text("A consistent test is one that these samples do not refute, which is weak evidence for it.")
    section.table("Table 1: predicted independencies and their verdicts", "summary")
    section.figure(figures.violations)
    if entry.beside and not entry.stale:
        section.data = _browser(entry, entry.beside, values)
        section.blocks.append({"type": "browser", "held": len(section.data["units"]), "count": facts["units"]})
    section.table("Units", "units", entry.table("units").sort_values("violated", ascending=False, kind="stable"))
    section.table("Candidate missing edges", "candidates")
    for draw in (figures.sizes, figures.nulls):
        section.figure(draw)
    if "gene_sets" in entry.tree.children:
        section.table(
            "Table 2: consistent tests within gene sets",
            "gene_sets",
            entry.table("gene_sets").sort_values("p", kind="stable"),
        )
        section.table(
            "Gene sets among units with none or all consistent",
            "enrichment",
            entry.table("enrichment").sort_values("log10_p", kind="stable"),
        )
    section.figure(figures.dominant)
    section.table("Dominant transcripts", "dominant")
    section.figure(figures.factors)
    section.table("Comparisons with chance", "comparisons")
    section.figure(figures.coupling)
    section.table("Tests between coupled units", "coupled", entry.table("coupled").sort_values("p", kind="stable"))
    section.table("Tests within complexes", "complexes")
    section.table("Table 3: balance", "balance")
    section.figure(figures.balance)
    section.table("Normality", "normality")
    return section


def _browser(entry: Entry, source: Entry, budget: int) -> dict[str, Any]:
    """Each unit's nodes, edges, series and strongest violations. A series is scaled to 0–63, a letter a sample."""
    layers, lines, samples = list(entry.attrs["layers"]), dict[tuple[int, str], str](), []
    for j, name in enumerate(layers):
        layer = source.tree.children[name].to_dataset()
        values = layer["value"].values
        low, high = np.fmin.reduce(values, axis=1, keepdims=True), np.fmax.reduce(values, axis=1, keepdims=True)
        letters = np.nan_to_num(np.rint(63 * (values - low) / np.where(high > low, high - low, 1)) + 63, nan=32).astype(
            np.uint8
        )
        lines |= {
            (j, feature): row.tobytes().decode() for feature, row in zip(layer["feature"].values, letters, strict=True)
        }
        times = layer["time"].values
        samples.append(
            {"times": None if np.isnan(times).all() else times.tolist(), "replicates": list(layer["replicate"].values)}
        )
    parents, members, violated = defaultdict(list), defaultdict(list), defaultdict(list)
    for name, start, end in source.table("links")[["layer", "source", "target"]].values:
        parents[layers.index(name) + 1, end].append((layers.index(name), start))
    for unit, name, feature in entry.table("nodes")[["unit", "layer", "feature"]].values:
        members[unit].append((layers.index(name), feature))
    kinds = {f"{a}-{b}": (i, j) for i, a in enumerate(layers) for j, b in enumerate(layers)}
    worst = (
        entry.table("tests")
        .query("verdict == 'violated'")
        .sort_values("p", kind="stable")
        .groupby("unit")
        .head(_MOST_TESTS)
    )
    for test in worst.itertuples():
        violated[test.unit].append(
            ((kinds[test.kind][0], test.x), (kinds[test.kind][1], test.y), round(test.pcor, 2), float(f"{test.p:.2g}"))
        )
    stars, held = entry.table("dominant").set_index("unit")["dominant"], []
    for unit in entry.table("units").sort_values("violated", ascending=False, kind="stable").itertuples():
        own = {node: i for i, node in enumerate(members[unit.unit])}
        if (budget := budget - sum(len(lines[node]) + 4 for node in own)) < 0:
            break
        nodes = [[*node, lines[node], [own[parent] for parent in parents[node] if parent in own]] for node in own]
        tests = [[own[x], own[y], *numbers] for x, y, *numbers in violated[unit.unit]]
        held.append(
            [
                unit.unit,
                unit.names,
                nodes,
                tests,
                [unit.tests, unit.violated, unit.untestable],
                stars.get(unit.unit, ""),
            ]
        )
    return {"layers": layers, "samples": samples, "units": held}
