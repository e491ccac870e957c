"""Figures of clustered profiles."""

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from histnet_dask.drawing.canvas import (
    BLUE,
    DIVERGING,
    GREY,
    RED,
    Sheet,
    look,
    name_ticks,
    sheet,
    short,
    styled,
    text_width,
)
from histnet_dask.errors import one_line
from histnet_dask.stats.tables import column, frame

_MAX_BARS = 36
_MAX_NAMED_MARKS = 150
#: In inches: a line of text, and the room for the marks' dendrogram.
_LINE, _TREE = 0.145, 0.6


def _colours(clusters: pd.Series) -> list[str]:
    return [RED if name[0] in "HA" else BLUE for name in clusters]


def subclusters(result: xr.DataTree) -> pd.DataFrame:
    return frame(result["clusters"]).query("cluster.str.len() > 1")


def _dendrogram(axes: Axes, merges: pd.DataFrame) -> None:
    x = [float(j) for j in range(len(merges) + 1)]
    height = [0.0] * len(x)
    lines = []
    for left, right, distance in merges.itertuples(index=False):
        x.append((x[left] + x[right]) / 2)
        height.append(max(distance, height[left], height[right]))
        lines += [(x[left], height[left]), (x[left], height[-1]), (x[right], height[-1]), (x[right], height[right])]
        lines.append((np.nan, np.nan))
    axes.plot(*np.transpose(lines), "k-", linewidth=0.8)
    axes.set(xlim=(-0.5, len(merges) + 0.5), ylim=(0, None))
    axes.set_axis_off()


def _name_clusters(axes: Axes, parts: pd.DataFrame, line: float, gap: float) -> None:
    """Each name is as near its rows as the others allow, with a line to them.

    A name's height `line`, and the `gap` to it, are shares of the axes.
    """
    shares = (parts["regions"] / parts["regions"].sum()).to_numpy()
    middles = shares.cumsum() - shares / 2
    steps = line * np.arange(len(parts))
    places = np.clip(isotonic_regression(middles - steps).x, line / 2, 1 - line / 2 - steps[-1]) + steps
    across = axes.get_yaxis_transform()
    axes.hlines(shares.cumsum()[:-1], 0, 1, transform=across, color="black", linewidth=0.4)
    for name, middle, place in zip(parts["cluster"], middles, places, strict=True):
        axes.plot(
            [0, -gap], [middle, place], "k-", linewidth=0.5, transform=across, clip_on=False, scalex=False, scaley=False
        )
        axes.text(-1.1 * gap, place, name, transform=across, ha="right", va="center")


def _heat(result: xr.DataTree, measure: str, label: str, **scale: Any) -> Figure:
    """A panel for each order of the regions."""
    marks = [short(name, 20) for name in frame(result["marks"])["name"]]
    orders = list(frame(result["heat"]).groupby("order"))[: 2 if len(marks) <= 30 else 1]
    left, parts = 0.65, subclusters(result)
    width = look().room(len(orders) * (left + max(1.6, _LINE * min(len(marks), _MAX_NAMED_MARKS))) + 0.1)
    if (width - 0.1) / len(orders) - left < 0.85 * _LINE * len(marks):
        orders = orders[:1]
    panel = (width - 0.1) / len(orders) - left
    named = marks if panel >= 0.85 * _LINE * len(marks) else []
    foot = 0.7 + max(map(text_width, named), default=0)
    body = max(4.6, _LINE * len(parts))
    height = foot + body + _TREE + 0.25
    figure = Sheet(width, height)
    inches = np.array([width, height] * 2)
    for i, (order, cells) in enumerate(orders):
        start = left + i * (left + panel)
        top = figure.add_axes(tuple([start, foot + body + 0.02, panel, _TREE] / inches), title=f"by {order}")
        _dendrogram(top, frame(result["mark_tree"]))
        axes = figure.add_axes(tuple([start, foot, panel, body] / inches), xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
        values = cells[measure].to_numpy().reshape(-1, len(marks))
        extent = (-0.5, len(marks) - 0.5, 1, 0)
        image = axes.imshow(values, aspect="auto", extent=extent, interpolation="none", **scale)
        for j, name in enumerate(named):
            axes.text(j, 1.01, name, rotation=90, ha="center", va="top")
        if order == "expression":
            axes.set_yticks([0.02, 0.98], ["lowest", "highest"])
        else:
            _name_clusters(axes, parts, _LINE / body, 0.18 / panel)
    bar = figure.add_axes(tuple([left, 0.42, min(2.2, width - left - 0.3), 0.09] / inches))
    figure.colorbar(image, bar, orientation="horizontal", label=label)
    return figure


@styled
def shapes(result: xr.DataTree) -> Figure:
    """The profiles as they were clustered: by default, each mark's ranks. With --profile shape each is relative to its
    region's other marks, so a mark that is absent can look high where the others are absent too."""
    by_ranks = result.attrs["options"].get("profile") == "ranks"
    label = "standardised rank" if by_ranks else "relative to the region's marks"
    limit = max(1e-9, np.quantile(np.abs(column(result, "heat", "value")), 0.98))
    return _heat(result, "value", label, cmap=DIVERGING, vmin=-limit, vmax=limit)


@styled
def heat(result: xr.DataTree) -> Figure | None:
    """Each row is a band of regions. White is no signal, and the darkest colour is the most that the mark has."""
    if "level" not in result["heat"]:
        return shapes(result)
    return _heat(result, "level", "signal, from none to most", cmap="Purples", vmin=0, vmax=1)


@styled
def expression(result: xr.DataTree) -> Figure | None:
    """Each bar is a cluster's mean expression. A star marks one that differs from the other regions at p < 0.001."""
    if not result.attrs["expression"]:
        return None
    parts = frame(result["clusters"])
    figure, axes = sheet(4.6, 0.19 * len(parts) + 0.9)
    drawn = axes.barh(range(len(parts)), parts["expression"], color=_colours(parts["cluster"]))
    axes.bar_label(drawn, ["*" if p < -3 else "" for p in parts["log10_p"]], padding=2)
    axes.axvline(parts["overall"][0], color=GREY, linestyle="--", label="all regions")
    name_ticks(axes.yaxis, list(parts["cluster"]))
    axes.set(xlabel=f"mean log2 {short(result.attrs['expression'])}", ylim=(len(parts) - 0.4, -0.6))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1))
    return figure


def enriched(result: xr.DataTree) -> pd.DataFrame:
    """The gene sets with q ≤ 0.05, by cluster and the least q first. `title` is the wordier of a set's two names."""
    found = frame(result["enrichment"])
    found = found[found["log10_q"] <= np.log10(0.05)].sort_values("log10_q", kind="stable")
    order = list(frame(result["clusters"])["cluster"])
    words = found["description"].str.contains(" ") | found["description"].str.fullmatch("[A-Za-z-]{5,}")
    wordier = words & ~found["set"].str.contains(" ")
    found = found.assign(title=found["description"].where(wordier, found["set"]))
    return found.sort_values("cluster", key=lambda names: names.map(order.index), kind="stable")


@styled
def enrichment(result: xr.DataTree) -> Figure | None:
    """The gene sets most enriched in each cluster, of those with q ≤ 0.05, and how many times over."""
    if "enrichment" not in result.children or not len(found := enriched(result)):
        return None
    best = found.groupby("cluster").head(min(6, max(1, _MAX_BARS // found["cluster"].nunique())))
    letters = int(7.5 * look().room(4.8))
    titles = [
        fill(f"{row.cluster}: {one_line(row.title)}", letters, max_lines=2, placeholder="…")
        for row in best.itertuples()
    ]
    figure, axes = sheet(4.8, (0.32 if any("\n" in title for title in titles) else 0.21) * len(best) + 0.8)
    drawn = axes.barh(range(len(best)), -best["log10_q"], color=_colours(best["cluster"]))
    axes.bar_label(drawn, [f"×{fold:.1f}" for fold in best["fold"]], padding=3)
    axes.set_yticks(range(len(best)), titles, parse_math=False)
    for last in np.cumsum(best.groupby("cluster", sort=False).size())[:-1]:
        axes.axhline(last - 0.5, color=GREY, linewidth=0.4)
    axes.set(xlabel="−log10 q", ylim=(len(best) - 0.4, -0.6))
    axes.margins(x=0.2)
    return figure


FIGURES = [heat, shapes, expression, enrichment]
