"""Figures of the tests of units."""

from textwrap import fill

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from histnet_dask.drawing.canvas import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    bars,
    grid,
    legend_above,
    look,
    outline,
    sheet,
    short,
    styled,
)
from histnet_dask.stats.isoforms import APPRIS_LABELS
from histnet_dask.stats.tables import frame

_SHARES = np.linspace(0, 1, 21)
_CORRELATIONS = 2 * _SHARES - 1
_PROPERTIES = {"balanced": "balanced", "inverse_balanced": "inverse balanced"}


def _dots(axes: Axes, x: pd.Series, y: pd.Series) -> None:
    """A dot for each pair of counts, with an area that grows with how often it occurs."""
    seen = pd.DataFrame({"x": x, "y": y}).value_counts().reset_index()[:1500]
    axes.scatter(seen["x"], seen["y"], 3 + 150 * seen["count"] / seen["count"].max(), BLUE, alpha=0.6, linewidth=0)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))


def _named(table: pd.DataFrame, column: str) -> list[str]:
    """A column's words, each with its row's condition."""
    return [", ".join(filter(None, words)) for words in zip(table[column], table["condition"], strict=True)]


def _has_tests(result: xr.DataTree) -> bool:
    return bool((result["summary"]["consistent"] + result["summary"]["violated"]).sum())


@styled
def links(result: xr.DataTree) -> Figure | None:
    """The correlations of each kind of link. Dashes mark what a typical link needs for p ≤ 0.005."""
    if not len(kinds := frame(result["support"])):
        return None
    every = frame(result["links"]).groupby(["kind", "condition"])
    figure, panels = grid(len(kinds), 3, 3.4, 2.7)
    bins = np.linspace(-1, 1, 41)
    for row, name, axes in zip(kinds.itertuples(), _named(kinds, "kind"), panels, strict=True):
        found = every.get_group((row.kind, row.condition))
        outline(axes, found["r"], bins, fill=True, color="#cccccc", label="all")
        outline(axes, found["r"][found["supported"]], bins, fill=True, color=BLUE, label="supported")
        axes.axvline(row.needed_r, color="black", linestyle="--", linewidth=0.8)
        counts = f"{row.supported:,} of {row.links:,} supported; {row.supported_shuffled:,} shuffled"
        axes.set(title=f"{short(name, 36)}\n{counts}", xlabel="correlation", ylabel="links", xticks=bins[::10])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


@styled
def statuses(result: xr.DataTree) -> Figure | None:
    """The units of each status, beside units whose features were shuffled."""
    if not len(found := frame(result["statuses"])):
        return None
    figure, axes = sheet(4.8, 0.42 * len(found) + 1)
    bars(axes, _named(found, "status"), {"real": found["units"], "shuffled": found["shuffled"]}, (BLUE, GREY))
    for group in axes.containers:
        axes.bar_label(group, fmt="{:,.0f}", padding=2)
    axes.set_xlabel("units")
    axes.margins(x=0.15)
    return figure


@styled
def half_lives(result: xr.DataTree) -> Figure | None:
    """The links' half-lives. Each has an interval, which may be wide."""
    if not len(found := frame(result["links"]).dropna(subset="half_life")):
        return None
    figure, axes = sheet(4.8, 3)
    bins = np.geomspace(found["half_life"].min() / 1.5, 1.5 * found["half_life"].max(), 15)
    groups = dict(list(found["half_life"].groupby(np.array(_named(found, "kind")))))
    legend_above(axes, 2, [outline(axes, times, bins) for times in groups.values()], list(map(short, groups)))
    axes.set(xscale="log", xlabel="half-life (h)" if result.attrs["hours"] else "half-life", ylabel="links")
    axes.xaxis.set(major_locator=LogLocator(2), major_formatter="{x:g}", minor_locator=NullLocator())
    return figure


@styled
def differences(result: xr.DataTree) -> Figure | None:
    """Each link's correlation in two conditions. Those that differ are red."""
    if "differences" not in result.children or not len(found := frame(result["differences"])):
        return None
    pairs = list(found.groupby(["condition", "other"]))[:12]
    figure, panels = grid(len(pairs), 3, 3.2, 3)
    for ((one, other), rows), axes in zip(pairs, panels, strict=True):
        for some, colour in ((rows[~rows["differs"]], GREY), (rows[rows["differs"]], RED)):
            axes.scatter(some["r"], some["other_r"], 5, colour, alpha=0.5, linewidth=0, rasterized=len(some) > 500)
        axes.set(xlabel=f"r in {short(one)}", ylabel=f"r in {short(other)}", xlim=(-1.05, 1.05), ylim=(-1.05, 1.05))
        axes.set(xticks=_CORRELATIONS[::5], yticks=_CORRELATIONS[::5])
    return figure


@styled
def violations(result: xr.DataTree) -> Figure | None:
    """The share of each kind of test that is violated, beside chance."""
    if not _has_tests(result):
        return None
    kinds = frame(result["summary"])
    figure, axes = sheet(4.8, 0.3 * len(kinds) + 1.2)
    bars(
        axes,
        _named(kinds, "kind"),
        {"violated": 100 * kinds["violated"] / (kinds["violated"] + kinds["consistent"])},
        [RED],
    )
    chance = axes.axvline(100 * result.attrs["options"]["alpha"], color="black", linestyle="--")
    axes.legend([chance], ["by chance"], loc="lower right", bbox_to_anchor=(1, 1))
    axes.set_xlabel("% of testable tests violated")
    return figure


@styled
def sizes(result: xr.DataTree) -> Figure:
    """The sizes of the units, in all and in each layer."""
    units = frame(result["units"])
    layers = units["sizes"].str.split(";", expand=True).astype(int)
    counts = [("the unit", units["features"]), *zip(result.attrs["layers"], layers.T.to_numpy(), strict=True)]
    figure, panels = grid(len(counts), 2, 2.4, 2.1)
    for (name, own), axes in zip(counts, panels, strict=True):
        axes.stairs(*np.histogram(own, np.arange(own.min() - 1, own.max() + 3) - 0.5), fill=True)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel=f"features in {short(name, 16)}", ylabel="units")
    return figure


@styled
def consistency(result: xr.DataTree) -> Figure | None:
    """The tests that are not violated in each unit and at each feature (node): their share, and their number."""
    if not _has_tests(result):
        return None
    figure, axes = grid(4, 2, 3.6, 2.6)
    for noun, shares, numbers in zip(("units", "nodes"), axes[:2], axes[2:], strict=True):
        table = frame(result[noun])
        for end, label in (("", "all tests"), ("_between", "between layers")):
            tested = table[f"consistent{end}"] + table[f"violated{end}"]
            outline(shares, table[f"consistent{end}"] / tested, _SHARES, label=label)
        shares.set(xlabel="share consistent", ylabel=noun)
        legend_above(shares)
        _dots(numbers, table["consistent"] + table["violated"], table["consistent"])
        numbers.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
        numbers.set(xlabel=f"testable tests of a {noun[:-1]}", ylabel="consistent")
    return figure


@styled
def nulls(result: xr.DataTree) -> Figure | None:
    """The share of tests with a small partial correlation, by kind and at each feature. It is shown beside the same
    with random features in place of the later one (y), and also of those that are held fixed (the set)."""
    if not _has_tests(result):
        return None
    kinds, nodes = frame(result["summary"]), frame(result["nodes"])
    models = {"real": "below", "random y": "below_null_y", "random y and set": "below_null_both"}
    figure, (left, right) = grid(2, 2, 4.5, max(3, 0.45 * len(kinds) + 1))
    bars(left, _named(kinds, "kind"), {label: kinds[column] for label, column in models.items()}, (BLUE, ORANGE, GREY))
    for column, colour in zip(models.values(), (BLUE, ORANGE, GREY), strict=True):
        outline(right, nodes[column], _SHARES, color=colour)
    left.set_xlabel("share under the threshold")
    right.set(xlabel="share of a node's tests under it", ylabel="nodes")
    return figure


@styled
def dominant(result: xr.DataTree) -> Figure | None:
    """The best correlation of a transcript with its protein, and how many of the other transcripts one explains."""
    if not len(found := frame(result["dominant"])):
        return None
    figure, (left, middle, right) = grid(3, 3, 3.1, 2.7)
    outline(left, found["best_r"], _CORRELATIONS, fill=True)
    left.set(xlabel="best correlation", ylabel="units", xticks=_CORRELATIONS[::5])
    for column, label, colour in (("explained", "real", BLUE), ("explained_random", "random protein", GREY)):
        outline(middle, found[column] / (found["transcripts"] - 1), _SHARES, label=label, color=colour)
    middle.set(xlabel="share of the others explained", ylabel="units")
    legend_above(middle)
    _dots(right, found["transcripts"], found["explained"])
    right.set(xlabel="transcripts in the unit", ylabel="others explained")
    return figure


@styled
def appris(result: xr.DataTree) -> Figure | None:
    """The APPRIS labels of the dominant transcripts."""
    labels = frame(result["dominant"]).query("dominant != ''")["appris"]
    if not result.attrs["options"]["appris"] or not len(labels):
        return None
    counts = labels.value_counts().reindex([*APPRIS_LABELS, ""]).dropna()
    figure, axes = sheet(4.8, 0.25 * len(counts) + 0.8)
    bars(axes, [label or "not listed" for label in counts.index], {"units": counts})
    axes.set_xlabel("dominant transcripts")
    return figure


@styled
def factors(result: xr.DataTree) -> Figure | None:
    """Dominant transcripts, APPRIS and transcription factors, each beside its comparison."""
    if not len(rows := frame(result["comparisons"]).query("topic in ['dominant', 'appris', 'tfs']")):
        return None
    letters = max(14, int(13 * (look().room(4.8) - 1.8)))
    titles = [
        fill(f"{name} (p = {p:.2g})", letters) for name, p in zip(_named(rows, "measure"), rows["p"], strict=True)
    ]
    height = sum(0.9 + 0.16 * title.count("\n") for title in titles)
    figure, panels = sheet(4.8, height, len(rows), squeeze=False)
    for row, title, axes in zip(rows.itertuples(), titles, panels, strict=True):
        axes.barh([0, 1], [row.expected, row.observed], color=(GREY, BLUE))
        axes.set_yticks([0, 1], [row.against, "seen"])
        axes.set_title(title, loc="left", weight="normal")
    return figure


@styled
def coupling(result: xr.DataTree) -> Figure | None:
    """Partial correlations between units that share a peak; and correlations within complexes, beside random pairs."""
    coupled = frame(result["coupled"])
    bound = frame(result["complexes"]) if "complexes" in result.children else coupled[:0]
    panels = {}
    if len(coupled):
        panels["partial correlation"] = dict(list(coupled.groupby("kind")["pcor"]))
    for column, what in (("r", "proteins"), ("transcript_r", "transcripts")) if len(bound) else ():
        real = bound["complex"] != ""
        panels[f"correlation of {what}"] = {"subunits": bound[column][real], "random pairs": bound[column][~real]}
    if not panels:
        return None
    figure, every = grid(len(panels), 3, 3.3, 2.7)
    for (measure, groups), axes in zip(panels.items(), every, strict=True):
        lines = [outline(axes, values, _CORRELATIONS) for values in groups.values()]
        legend_above(axes, 2, lines, list(groups))
        axes.set(xlabel=measure, ylabel="pairs", xticks=_CORRELATIONS[::5])
    return figure


def _testable(result: xr.DataTree) -> pd.DataFrame:
    return frame(result.children["tests"].to_dataset()[["r", "pcor", "given", *_PROPERTIES]]).dropna(subset="pcor")


@styled
def balance(result: xr.DataTree) -> Figure | None:
    """Above, the tests' partial correlations by balance. Below, how well a small one predicts balance, with each
    curve's area: recall is the share of balanced tests that it finds, and precision the share found that are."""
    if not _has_tests(result):
        return None
    tests = _testable(result)
    areas = frame(result["balance"]).groupby(["property", "condition"]).first()
    curves = frame(result["curves"])
    figure, axes = grid(4, 2, 3.8, 2.8)
    for (name, words), panel in zip(_PROPERTIES.items(), axes, strict=False):
        for holds, label, colour in ((True, words, BLUE), (False, f"not {words}", ORANGE)):
            outline(panel, tests["pcor"][tests[name] == holds], np.linspace(-1, 1, 41), label=label, color=colour)
        panel.set(xlabel="partial correlation", ylabel="tests", xticks=_CORRELATIONS[::5])
        for condition, curve in curves[curves["property"] == name].groupby("condition"):
            area = areas.loc[name, condition]
            label = f"{words} in {short(condition, 10)}" if condition else words
            axes[2].plot(curve["false_rate"], curve["recall"], label=f"{label}, {area['roc_area']:.2f}")
            axes[3].plot(curve["recall"], curve["precision"], label=f"{label}, {area['pr_area']:.2f}")
    axes[2].plot([0, 1], [0, 1], color=GREY, linestyle=":")
    axes[2].set(xlabel="false positive rate", ylabel="recall")
    axes[3].set(xlabel="recall", ylabel="precision", ylim=(0, 1.02))
    for panel in axes:
        legend_above(panel)
    return figure


@styled
def contraction(result: xr.DataTree) -> Figure | None:
    """Correlations before and after conditioning, by balance. In the left and right wedges they shrink."""
    if not len(tests := _testable(result).query("given != ''")):
        return None
    groups = {
        f"{'' if holds else 'not '}{words}": tests[tests[name] == holds]
        for name, words in _PROPERTIES.items()
        for holds in (True, False)
    }
    counts = [np.histogram2d(own["pcor"], own["r"], 40, [(-1, 1)] * 2)[0] for own in groups.values()]
    (figure, panels), scale = grid(4, 2, 2.4, 2.1, sharey=True), LogNorm(1, max(10, np.max(counts)))
    for title, own, axes in zip(groups, counts, panels, strict=True):
        image = axes.imshow(own, "viridis_r", scale, extent=(-1, 1, -1, 1), origin="lower", interpolation="none")
        axes.plot([-1, 1, np.nan, -1, 1], [-1, 1, np.nan, 1, -1], color=GREY, linewidth=0.6)
        axes.set(title=title, xlabel="correlation", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    panels[0].set_ylabel("partial correlation")
    figure.colorbar(image, ax=list(panels), label="tests", shrink=0.7, format="%d")
    return figure


FIGURES = [
    links,
    statuses,
    half_lives,
    differences,
    violations,
    sizes,
    consistency,
    nulls,
    dominant,
    appris,
    factors,
    coupling,
    balance,
    contraction,
]
