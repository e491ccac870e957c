"""A comparison of arrows, for the terminal, the report and graph files."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.drawing.canvas import BLUE, GREY, RED, name_ticks, sheet, short, styled
from histnet_dask.drawing.graph_files import Graph
from histnet_dask.drawing.methods import Facts, MethodUse, Sentences
from histnet_dask.drawing.section import Section, Shown, pairs
from histnet_dask.drawing.words import aligned, count, prose
from histnet_dask.stats.tables import frame

_SHOWN = 10
_MAX_DRAWN = 60
_ENDS = ("source", "target")
#: For each list of networks: its words, its marker and its colour.
_STATES = {
    "found_in": ("in", ">", BLUE),
    "reversed_in": ("reversed in", "<", RED),
    "undirected_in": ("undirected in", "_", GREY),
    "absent_in": ("no edge in", ".", GREY),
}


def _kind(facts: Facts) -> str:
    return "stable" if facts["arrows"] == "consensus" else "supported"


def _where(arrow: pd.Series) -> str:
    return "; ".join(f"{words} {prose(arrow[c].split(';'))}" for c, (words, _, _) in _STATES.items() if arrow[c])


def _finding(result: xr.DataTree) -> str:
    arrows = frame(result["arrows"])
    names = prose(result.attrs["members"])
    if not len(arrows):
        return f"No arrow is {_kind(result.attrs)} in any of {names}, so none recurs and none conflicts."
    return (
        f"{names} have {_kind(result.attrs)} arrows on {count(len(arrows), 'pair')}: "
        f"{arrows['recurs'].sum()} recurring, and {arrows['conflict'].sum()} in conflict."
    )


def summary(result: xr.DataTree) -> str:
    arrows = frame(result["arrows"])
    lines = [_finding(result)]
    for heading, some in (
        ("Recurring", arrows.query("recurs")),
        ("In conflict", arrows.query("conflict")),
        ("In too few networks to recur", arrows.query("not recurs and not conflict")),
    ):
        rows = [[f"{arrow['source']} -> {arrow['target']}", _where(arrow)] for _, arrow in some[:_SHOWN].iterrows()]
        lines += [heading, *aligned(rows, len(some))] if rows else []
    return "\n".join(lines)


@styled
def arrows(result: xr.DataTree) -> Figure:
    """What each network says of each arrow. A gap is a network that lacks one of the variables."""
    rows = frame(result["arrows"])[:_MAX_DRAWN]
    members = result.attrs["members"]
    figure, axes = sheet(0.5 * len(members) + 4.6, 0.25 * len(rows) + 1.6)
    for column, (words, marker, colour) in _STATES.items():
        cells = [(members.index(name), i) for i, own in enumerate(rows[column]) for name in own.split(";") if own]
        if cells:
            label = words.removesuffix("in").strip() or "this arrow"
            axes.scatter(*zip(*cells, strict=True), s=70, marker=marker, color=colour, label=label)
    name_ticks(axes.xaxis, members, rotation=45, ha="right", rotation_mode="anchor")
    name_ticks(axes.yaxis, [f"{short(a, 20)} → {short(b, 20)}" for a, b in rows[list(_ENDS)].values], 50)
    axes.set(xlim=(-0.5, len(members) - 0.5), ylim=(max(1, len(rows)) - 0.5, -0.5))
    if len(rows):
        figure.legend(loc="outside right upper")
    else:
        axes.text(0.5, 0.5, "No network has an arrow", ha="center", transform=axes.transAxes)
    return figure


FIGURES = [arrows]


def report_section(entry: Shown) -> Section:
    section = Section(entry, f"Comparison of arrows: {entry.name}")
    rows = entry.table("arrows")
    said = [_finding(entry.tree)]
    for words, some in (("Recurring", rows.query("recurs")), ("In conflict", rows.query("conflict"))):
        said += [f"{words}: {pairs(some, _ENDS, '→')}."] if len(some) else []
    section.findings.append(" ".join(said))
    section.text("An edge with no direction in one network does not speak against its arrow in another.")
    section.figure(arrows, _finding(entry.tree))
    section.table("Arrows of any network", "arrows", keys=list(_ENDS))
    section.table("Each network's reasons", "members")
    return section


def sentences(facts: Facts, options: Facts) -> Sentences:
    return {
        "the {} arrows of {} were compared: one recurred if {} networks or more had it, and none had its reverse.": [
            _kind(facts),
            prose(facts["members"]),
            options["agree"],
        ]
    }


def uses(entry: Shown) -> Iterator[MethodUse]:
    yield MethodUse(sentences, entry.name, entry.attrs, entry.attrs["options"])


def graph(result: xr.DataTree) -> Graph:
    """The arrows that recur, and a line for each conflict."""
    edges = frame(result["arrows"]).query("recurs or conflict")
    return Graph(pd.DataFrame({"name": result.attrs["variables"]}), edges.assign(directed=edges["recurs"]), True)
