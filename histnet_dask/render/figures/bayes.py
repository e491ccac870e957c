"""Figures of Bayesian networks and their settings."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from histnet_dask.render.figures.canvas import BLUE, COLOURS, GREY, RED, bars, name_ticks, sheet, short, styled
from histnet_dask.render.figures.networks import join_layers, layered
from histnet_dask.render.summaries import stable_edges
from histnet_dask.stats.tables import frame


@styled
def network(result: xr.DataTree) -> Figure:
    """The edges found in every trial. Colour is correlation: an edge's own, and a node's with expression."""
    nodes, edges = frame(result["nodes"]), stable_edges(result)
    widest, letters = nodes["layer"].value_counts().max(), min(20, nodes["name"].str.len().max())
    figure, axes = sheet(max(8, widest * (0.5 + 0.085 * letters) + 1.5), max(3, 0.85 * nodes["layer"].max() + 1))
    scale, places, boxes = layered(axes, nodes, edges)
    figure.colorbar(scale, ax=axes, label="Pearson correlation", shrink=0.5, aspect=30)
    kinds: dict[str, Any] = {"compelled arrow": ("-", ">"), "direction unresolved": ("-", ""), "doubtful": (":", "")}
    handles = [
        Line2D([], [], color=GREY, linestyle=line, marker=end, label=label) for label, (line, end) in kinds.items()
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    join_layers(axes, edges, scale, places, boxes)
    return figure


def _curve(axes: Axes, points: pd.DataFrame, label: str | None = None) -> None:
    spread = {"xerr": points["coverage_sd"].fillna(0), "yerr": points["accuracy_sd"].fillna(0)}
    axes.errorbar(
        points["coverage"], points["accuracy"], **spread, marker="o", markersize=3, elinewidth=0.6, label=label
    )
    axes.set(xlabel="coverage", ylabel="accuracy")


@styled
def stability(result: xr.DataTree) -> Figure | None:
    """Accuracy against coverage for each N; and the arrows that N fits agree on, beside shuffled copies."""
    if not result.attrs["options"]["trials"]:
        return None
    real, shuffled = (own for _, own in frame(result["stability"]).groupby("data"))
    figure, (left, right) = sheet(8.4, 3.4, 1, 2)
    _curve(left, real)
    chosen = real[real["n"] == result.attrs["n"]]
    left.plot(chosen["coverage"], chosen["accuracy"], "o", color=RED, zorder=5, label=f"N = {result.attrs['n']}")
    left.legend(loc="lower left", title="" if result.attrs["area"] is not None else "No edge is compelled")
    for label, own, colour in (("the data", real, BLUE), ("shuffled", shuffled, GREY)):
        right.errorbar(
            own["n"],
            own["arrows"],
            own["arrows_sd"].fillna(0),
            color=colour,
            linestyle="-",
            marker="o",
            markersize=3,
            label=label,
        )
    right.set(xlabel="N", ylabel="arrows compelled in N fits or more")
    right.legend()
    return figure


@styled
def cuts(result: xr.DataTree) -> Figure:
    """The share of rows at each level, from the lowest, with the value at which each starts."""
    variables = list(frame(result["cuts"]).groupby("name", sort=False))[:80]
    figure, axes = sheet(7, 0.24 * len(variables) + 0.7)
    for i, (_, own) in enumerate(variables):
        shares = own["rows"] / own["rows"].sum()
        colours = [("#deebf7", "#9ecae1", "#4292c6")[level % 3] for level in own["level"]]
        axes.barh(i, shares, left=shares.cumsum() - shares, color=colours, edgecolor="white")
        for end, share, low in zip(shares.cumsum(), shares, own["low"], strict=True):
            if share > 0.1 and not np.isnan(low):
                axes.text(end - share + 0.005, i, f"{low:.3g}", va="center", fontsize=7.5)
    name_ticks(axes.yaxis, [name for name, _ in variables])
    axes.set(xlim=(0, 1), ylim=(len(variables) - 0.5, -0.5), xlabel="share of rows")
    return figure


@styled
def overlaps(result: xr.DataTree) -> Figure | None:
    """The most common combinations of the binary variables."""
    if "overlaps" not in result.children:
        return None
    common = frame(result["overlaps"]).query("on != ''")[:20]
    figure, axes = sheet(7.5, 0.24 * len(common) + 0.8)
    bars(axes, [name.replace(";", " + ") for name in common["on"]], {"rows": common["rows"]})
    axes.set_xlabel("rows with these and no others")
    return figure


@styled
def chains(result: xr.DataTree) -> Figure | None:
    """The longest chain of arrows within each class of marks, beside networks with the same degrees."""
    if not len(found := frame(result["chains"])):
        return None
    figure, axes = sheet(5, 0.5 * len(found) + 1.2)
    labels = [f"{row.kind} (p = {row.p:.2g})" for row in found.itertuples()]
    bars(axes, labels, {"seen": found["length"], "by chance": found["expected"]}, (BLUE, GREY))
    axes.set_xlabel("arrows in the longest chain")
    return figure


@styled
def settings(result: xr.DataTree) -> Figure:
    """Accuracy against coverage for each dataset and number of levels; and the edges that change without a variable."""
    curves, left_out = frame(result["curves"]).query("without == ''"), frame(result["summary"]).query("without != ''")
    figure, panels = sheet(
        5 + 4 * bool(len(left_out)), max(3.8, 0.2 * len(left_out) + 1), 1, 1 + bool(len(left_out)), squeeze=False
    )
    for (name, levels), own in list(curves.groupby(["dataset", "levels"], sort=False))[: 3 * len(COLOURS)]:
        _curve(panels[0], own, f"{levels} levels of {short(name)}")
    panels[0].legend(loc="lower left")
    if len(left_out):
        changed = frame(result["changes"])["without"].value_counts()
        bars(panels[1], list(left_out["without"]), {"changes": [changed.get(name, 0) for name in left_out["without"]]})
        panels[1].set_xlabel("edges that change without it")
    return figure
