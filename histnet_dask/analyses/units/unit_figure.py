"""One unit as a figure, with a row for each feature, so that no line passes through a node. Lengths are in inches."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from histnet_dask.analyses.units.drawings import UnitDrawing, sample_times, scaled, unit_drawings
from histnet_dask.analyses.units.members import name_index
from histnet_dask.drawing.canvas import BLUE, INK, ORANGE, RED, look, paper, short, styled, text_width
from histnet_dask.drawing.words import prose, shown
from histnet_dask.errors import HistnetError, unknown

_ROW, _HEADING, _LANE, _TITLE = 0.62, 0.3, 0.065, 0.25
_MAX_LANES = 30
_PALE = "#aaaaaa"
_FITTED: dict[str, Any] = {"color": ORANGE, "linestyle": "-", "linewidth": 1.6}
_VIOLATED: dict[str, Any] = {"color": RED, "linestyle": (0, (4, 1.6)), "linewidth": 1}


def _unit_named(name: str, result: xr.DataTree, series: xr.DataTree) -> str:
    index = name_index(result, series)
    found = index[index["name"] == name]
    found = found if len(found) else index[index["name"].str.lower() == name.lower()]
    units = list(dict.fromkeys(unit for own in found["units"] for unit in own.split("\n") if unit))
    if name in units or len(units) == 1:
        return name if name in units else units[0]
    if units:
        raise HistnetError(f"{name} belongs to several units: {prose(units)}. Give one of them.")
    if len(found):
        raise HistnetError(f"{name} is in the layer {found['layer'].iloc[0]}, but in no unit: {found['why'].iloc[0]}.")
    raise unknown("unit", name, index["name"][index["layer"] == ""], "This result")


@styled
def unit_figure(result: xr.DataTree, series: xr.DataTree, name: str) -> Figure:
    """The unit that has this name or this feature, once for each condition."""
    unit = _unit_named(name, result, series)
    drawings = unit_drawings(result, series, unit)[unit]
    layers = list(series.attrs["layers"])
    heights = [_TITLE + _HEADING * len(layers) + _ROW * len(drawing.nodes) for drawing in drawings]
    figure, axes = paper(4.8, sum(heights) + 0.3)
    for drawing, top in zip(drawings, np.cumsum([0, *heights]), strict=False):
        title = short(unit, 30) + (f" in {short(drawing.condition, 20)}" if drawing.condition else "")
        if len(drawing.violated) > _MAX_LANES:
            title += f": {_MAX_LANES} of {len(drawing.violated)} violations"
        axes.text(0.05, top + 0.17, title, weight="bold")
        _draw(axes, drawing, layers, sample_times(series, drawing.condition), top + _TITLE, series.attrs["hours"])
    keys: dict[str, dict[str, Any]] = {
        "supported": {"color": INK, "linewidth": 1.5},
        "other link": {"color": _PALE},
        "violated test": _VIOLATED,
    }
    keys |= {"fitted": _FITTED} if any(drawing.fitted for drawing in drawings) else {}
    left = 0.05
    for words, style in keys.items():
        axes.plot([left, left + 0.22], [sum(heights) + 0.15] * 2, **style)
        axes.text(left + 0.26, sum(heights) + 0.15, words, va="center")
        left += 0.38 + text_width(words)
    return figure


def _lanes(violated: list[list[Any]]) -> list[int]:
    """One for each violation, the shortest innermost, that no other has along the same rows."""
    lanes: dict[int, int] = {}
    for i in sorted(range(len(violated)), key=lambda i: violated[i][1] - violated[i][0]):
        used = {
            lane for j, lane in lanes.items() if violated[j][0] <= violated[i][1] and violated[i][0] <= violated[j][1]
        }
        lanes[i] = min(set(range(len(violated))) - used)
    return [lanes[i] for i in range(len(violated))]


def _draw(
    axes: Axes, unit: UnitDrawing, layers: list[str], times: list[list[float]] | None, top: float, hours: bool
) -> None:
    violated = unit.violated[:_MAX_LANES]
    lanes = _lanes(violated)
    width = look().room(4.8)
    lane = min(_LANE, 0.2 * width / (1 + max(lanes, default=0)))
    left = 0.12 + (0.15 + lane * max(lanes) if lanes else 0)
    layer_of = np.array([node[0] for node in unit.nodes])
    x = left + 0.2 * width * layer_of / (len(layers) - 1)
    y = top + _HEADING * (layer_of + 1) + _ROW * (np.arange(len(x)) + 0.6)
    start, end = x.max() + 0.16, width - 0.55

    for i, (u, v, *_) in enumerate(violated):
        # Lines that meet at a node fan out, so that each can be followed.
        turns = []
        for node in (u, v):
            meeting = [j for j, test in enumerate(violated) if node in test[:2]]
            meeting.sort(key=lambda j: 1000 - lanes[j] if violated[j][0] == node else lanes[j])
            turns.append(y[node] + (meeting.index(i) - (len(meeting) - 1) / 2) * min(0.06, 0.5 / len(meeting)))
        out = left - 0.2 - lane * lanes[i]
        axes.plot([x[u], x[u] - 0.14, out, out, x[v] - 0.14, x[v]], [y[u], *np.repeat(turns, 2), y[v]], **_VIOLATED)
    share = np.linspace(0, 1, 30)
    for u, v, _, _, supported, _ in sorted(unit.links, key=lambda link: link[4]):
        colour = INK if supported else _PALE
        across = x[u] + (x[v] - 0.1 - x[u]) * (share + np.sin(2 * np.pi * share) / 8)
        down = y[u] + (y[v] - y[u]) * share**2 * (3 - 2 * share)
        axes.plot(across, down, color=colour, linewidth=1.5 if supported else 0.8, linestyle="-")
        axes.fill(x[v] - np.array([0.05, 0.13, 0.13]), y[v] + np.array([0, 0.035, -0.035]), color=colour, linewidth=0)
    fills = ["#F0C000" if i == unit.dominant else "white" for i in range(len(x))]
    axes.scatter(x, y, 50 * look().scale ** 2, fills, edgecolors=INK, zorder=4)

    by_last = pd.Series(scaled(unit.nodes[-1][2])).rank(method="first", pct=True).to_numpy()
    for i, (layer, name, letters, low, high) in enumerate(unit.nodes):
        steps, step_of = np.unique(times[layer] if times else [], return_inverse=True)
        along = start + 0.08 + (end - start - 0.16) * (step_of / max(1, len(steps) - 1) if times else by_last)
        points = pd.Series(y[i] + 0.17 - 0.34 * scaled(letters), along)
        axes.fill([start, end, end, start], y[i] + np.repeat([-0.2, 0.2], 2), color="#f4f6f8", linewidth=0, zorder=0)
        axes.scatter(points.index, points, 7 * look().scale ** 2, BLUE, alpha=0.7, linewidths=0)
        axes.text(
            start, y[i] - 0.24, short(name, int(12 * (width - start))) + (" (dominant)" if i == unit.dominant else "")
        )
        axes.text(end + 0.04, y[i] - 0.1, shown(high))
        axes.text(end + 0.04, y[i] + 0.2, shown(low))
        if times:
            axes.plot(points.groupby(level=0).mean().dropna(), color=INK, linewidth=1, linestyle="-")
        if unit.fitted and unit.fitted[0] == i:
            axes.plot(np.unique(along), y[i] + 0.17 - 0.34 * scaled(unit.fitted[1]), **_FITTED)
        if i and layer == layer_of[i - 1]:
            continue
        axis = ("hours" if hours else "time") if times else f"samples by {short(layers[-1], 12)}"
        axes.text(start, y[i] - 0.54, f"{short(layers[layer], 20)}; {axis} →", weight="bold")
        for k in range(len(steps)) if 0.3 * len(steps) <= end - start else {0, len(steps) - 1}:
            axes.text(along[list(step_of).index(k)], y[i] - 0.39, f"{steps[k]:.3g}", ha="center", color="#555555")
