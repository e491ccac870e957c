"""Figures of the tests of units."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.render.figures.canvas import BLUE, GREY, ORANGE, RED, bars, sheet, styled
from histnet_dask.stats.tables import frame

_SHARES = np.linspace(0, 1, 21)


@styled
def violations(result: xr.DataTree) -> Figure:
    """The share of each kind of test that is violated, beside chance."""
    kinds = frame(result["summary"])
    figure, axes = sheet(6, 0.3 * len(kinds) + 1.2)
    bars(
        axes,
        list(kinds["kind"]),
        {"violated": 100 * kinds["violated"] / (kinds["violated"] + kinds["consistent"])},
        [RED],
    )
    chance = axes.axvline(100 * result.attrs["options"]["alpha"], color="black", linestyle="--")
    axes.legend([chance], ["by chance"], loc="lower right", bbox_to_anchor=(1, 1))
    axes.set_xlabel("% of testable tests violated")
    return figure


@styled
def sizes(result: xr.DataTree) -> Figure:
    """The sizes of the units, and the share of the tests that are consistent in each unit and at each node."""
    units, nodes = frame(result["units"]), frame(result["nodes"])
    figure, axes = sheet(9.6, 2.9, 1, 3)
    axes[0].hist(
        units["features"], np.arange(units["features"].min(), units["features"].max() + 2) - 0.5, histtype="stepfilled"
    )
    axes[0].set(xlabel="features in the unit", ylabel="units")
    for panel, table, noun in ((axes[1], units, "units"), (axes[2], nodes, "nodes")):
        for end, label in (("", "all tests"), ("_between", "between layers")):
            shares = table[f"consistent{end}"] / (table[f"consistent{end}"] + table[f"violated{end}"])
            panel.stairs(*np.histogram(shares.dropna(), _SHARES), label=label, linewidth=1.5)
        panel.set(xlabel="share consistent", ylabel=noun)
    axes[1].legend(loc="upper left")
    return figure


@styled
def nulls(result: xr.DataTree) -> Figure:
    """The share of tests under the paper's threshold, beside both null models: by kind, and at each node."""
    kinds, nodes = frame(result["summary"]), frame(result["nodes"])
    models = {"real": "below", "random y": "below_null_y", "random y and set": "below_null_both"}
    figure, (left, right) = sheet(9.2, max(3, 0.45 * len(kinds) + 1), 1, 2)
    bars(left, list(kinds["kind"]), {label: kinds[column] for label, column in models.items()}, (BLUE, ORANGE, GREY))
    for column, colour in zip(models.values(), (BLUE, ORANGE, GREY), strict=True):
        right.stairs(*np.histogram(nodes[column].dropna(), _SHARES), color=colour, linewidth=1.5)
    left.set_xlabel("share under the threshold")
    right.set(xlabel="share of a node's tests under it", ylabel="nodes")
    return figure


@styled
def dominant(result: xr.DataTree) -> Figure | None:
    """The best correlation of a transcript with its protein, and the share of the others that one explains."""
    if not len(found := frame(result["dominant"])):
        return None
    figure, (left, right) = sheet(8, 2.9, 1, 2)
    left.stairs(*np.histogram(found["best_r"].dropna(), 2 * _SHARES - 1), fill=True)
    left.set(xlabel="best correlation", ylabel="units")
    for column, label, colour in (("explained", "real", BLUE), ("explained_random", "random protein", GREY)):
        right.stairs(
            *np.histogram(found[column] / (found["transcripts"] - 1), _SHARES), label=label, color=colour, linewidth=1.5
        )
    right.set(xlabel="share of the others explained", ylabel="units")
    right.legend(loc="upper center")
    return figure


@styled
def factors(result: xr.DataTree) -> Figure | None:
    """Dominant transcripts, APPRIS and transcription factors, each beside its comparison."""
    if not len(rows := frame(result["comparisons"]).query("topic in ['dominant', 'appris', 'tfs']")):
        return None
    figure, panels = sheet(8, 0.85 * len(rows), len(rows), squeeze=False)
    for row, axes in zip(rows.itertuples(), panels, strict=True):
        axes.barh([0, 1], [row.expected, row.observed], color=(GREY, BLUE))
        axes.set_yticks([0, 1], [row.against, "seen"])
        axes.set_title(f"{row.measure} (p = {row.p:.2g})", loc="left", fontsize=9)
    return figure


@styled
def coupling(result: xr.DataTree) -> Figure | None:
    """Partial correlations between units that share a peak; and correlations within complexes, beside random pairs."""
    coupled, bound = frame(result["coupled"]), frame(result["complexes"]) if "complexes" in result.children else None
    if not len(coupled) and bound is None:
        return None
    figure, axes = sheet(4.6 if bound is None else 10, 2.9, 1, 1 if bound is None else 3, squeeze=False)
    lines = {
        kind: axes[0].stairs(*np.histogram(own["pcor"].dropna(), 2 * _SHARES - 1), linewidth=1.5)
        for kind, own in coupled.groupby("kind")
    }
    axes[0].legend(lines.values(), lines.keys(), loc="upper left")
    axes[0].set(xlabel="partial correlation", ylabel="tests")
    for panel, column, what in zip(axes[1:], ("r", "transcript_r"), ("proteins", "transcripts"), strict=False):
        assert bound is not None
        for label, which, colour in (
            ("subunits", bound["complex"] != "", BLUE),
            ("random", bound["complex"] == "", GREY),
        ):
            panel.stairs(
                *np.histogram(bound[column][which].dropna(), 2 * _SHARES - 1), label=label, color=colour, linewidth=1.5
            )
        panel.set(xlabel=f"correlation of {what}", ylabel="pairs")
        panel.legend(loc="upper left")
    return figure


@styled
def balance(result: xr.DataTree) -> Figure:
    """Partial correlations by balance, and how a small one predicts balance as the threshold varies."""
    tests, areas = (
        frame(result.children["tests"].to_dataset()[["pcor", "balanced"]]),
        frame(result["balance"]).groupby("property").first(),
    )
    figure, axes = sheet(10, 3.1, 1, 3)
    for holds, label, colour in ((True, "balanced", BLUE), (False, "unbalanced", ORANGE)):
        axes[0].stairs(
            *np.histogram(tests["pcor"][tests["balanced"] == holds].dropna(), np.linspace(-1, 1, 41)),
            label=label,
            color=colour,
            linewidth=1.5,
        )
    for name, own in frame(result["curves"]).groupby("property"):
        axes[1].plot(own["false_rate"], own["recall"], label=f"{name.replace('_', ' ')}, {areas['roc_area'][name]:.2f}")
        axes[2].plot(own["recall"], own["precision"], label=f"{name.replace('_', ' ')}, {areas['pr_area'][name]:.2f}")
    axes[1].plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for panel, (x, y) in zip(
        axes,
        (("partial correlation", "tests"), ("false positive rate", "recall"), ("recall", "precision")),
        strict=True,
    ):
        panel.set(xlabel=x, ylabel=y)
        panel.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure
