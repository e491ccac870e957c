"""The report's section on timing, and its account of the method."""

from collections.abc import Iterator

from histnet_dask.analyses.direction import add_direction
from histnet_dask.analyses.timing import figures, summary
from histnet_dask.drawing.methods import Facts, MethodUse, Sentences
from histnet_dask.drawing.section import Section, Shown
from histnet_dask.drawing.words import prose


def report_section(entry: Shown) -> Section:
    section, pairs = Section(entry, f"Timing: {entry.name}"), entry.table("pairs")
    shown = summary.ordered(pairs)
    leading = prose(
        f"{row.first} changes before {row.later}{summary.within(row)} {summary.by_how_long(row, entry.attrs['unit'])}"
        for row in shown[:3].itertuples()
    )
    section.findings += [f"{summary.tally(pairs, entry.attrs)} {leading}{'.' * bool(leading)}".strip()]
    section.warnings = summary.opposed(entry.tree)
    section.caveat = summary.CAVEAT * bool(leading)
    section.text(" ".join(summary.undecided(pairs)))
    section.figure(figures.timeline, summary.tally(pairs, entry.attrs))
    section.table("Pairs", "pairs", pairs.sort_values("p", kind="stable"), keys=["a", "b"])
    changes = entry.table("changes")
    section.figure(figures.changes, f"An order is shown in {(changes['first'] != '').sum()} of these {len(changes)}.")
    section.table("Rises and falls", "changes", keys=["a", "b"], opened=False)
    section.table("Genes", "genes", keys=["gene"], opened=False)
    add_direction(section)
    return section


def _sentences(facts: Facts, options: Facts) -> Sentences:
    return {
        "to time changes, each sample's log values were freed of a smooth function of the genes' mean level.": [],
        "the lead of one course over another was taken from the signed area of their adjacent steps (Baryshnikov and "
        "Schlafly 2016), summed over genes.": [],
        "an order needed a 95% interval clear of 0, with the greater of the errors over genes and over times.": [],
    }


def uses(entry: Shown) -> Iterator[MethodUse]:
    yield MethodUse(_sentences, entry.name, entry.attrs, entry.attrs["options"])
