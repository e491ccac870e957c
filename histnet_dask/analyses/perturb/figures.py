"""Figures of perturbations."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.analyses.perturb.summary import arrows
from histnet_dask.drawing.canvas import DIVERGING, INK, name_ticks, sheet, short, styled, text_width
from histnet_dask.drawing.network_figure import network_figure
from histnet_dask.drawing.networks import DrawnNetwork, Stroke
from histnet_dask.drawing.words import count, prose
from histnet_dask.stats.tables import frame

#: Of more conditions or variables, the targets and those that moved most are drawn.
_MAX_SIDE = 80
_ARROW, _LOOP = Stroke(INK, head="solid"), Stroke(INK, head="solid", both=True)


def _most_moved(rows: pd.DataFrame, side: str) -> list[str]:
    sizes = rows["effect"].abs().where(rows["moved"], rows["effect"].abs() / 100).groupby(rows[side], sort=False).sum()
    if side == "variable":
        sizes[rows.loc[rows["is_target"], side].unique()] += sizes.max() + 1
    return [name for name in sizes.index if name in sizes.nlargest(_MAX_SIDE).index]


def effects_caption(rows: pd.DataFrame) -> str:
    said = f"Of {count(len(rows), 'effect')}, {rows['moved'].sum():,} show a change."
    sizes = {side: rows[side].nunique() for side in ("condition", "variable")}
    cut = [f"{_MAX_SIDE} of the {count(size, side)}" for side, size in sizes.items() if size > _MAX_SIDE]
    return said + f" The figure has {prose(cut)}: targets, and what moved most. The table has all." * bool(cut)


@styled
def effects(result: xr.DataTree) -> Figure:
    """Each condition's effect on each variable. A dot marks what moved, and a frame the condition's target."""
    rows = frame(result["effects"])
    conditions, variables = _most_moved(rows, "condition"), _most_moved(rows, "variable")
    cells = rows.set_index(["condition", "variable"]).loc[pd.MultiIndex.from_product([conditions, variables])]
    shape = len(conditions), len(variables)
    effect, moved, aimed = (cells[name].to_numpy().reshape(shape) for name in ("effect", "moved", "is_target"))
    margins = [max(text_width(short(name)) for name in names) for names in (conditions, variables)]
    side = 0.3 if max(shape) <= 16 else 0.15
    figure, axes = sheet(margins[0] + side * shape[1] + 1.4, max(margins[1] + side * shape[0] + 0.4, 1.9))
    limit = max(np.quantile(np.abs(np.nan_to_num(effect)), 0.995), 1e-9)
    image = axes.imshow(effect, cmap=DIVERGING, vmin=-limit, vmax=limit, interpolation="none")
    down, across = np.nonzero(moved)
    axes.scatter(across, down, s=10, c=np.where(np.abs(effect[moved]) > 0.6 * limit, "white", INK), linewidths=0)
    for y, x in np.argwhere(aimed):
        ink = "white" if abs(effect[y, x]) > 0.6 * limit else INK
        axes.fill(x + np.array([-1, 1, 1, -1]) * 0.42, y + np.array([-1, -1, 1, 1]) * 0.42, fill=False, edgecolor=ink)
    name_ticks(axes.xaxis, variables, rotation=90)
    name_ticks(axes.yaxis, conditions)
    figure.colorbar(image, label=result.attrs["unit"].partition(" where")[0], shrink=min(1, 1.6 / (side * shape[0])))
    return figure


def network_of(result: xr.DataTree) -> DrawnNetwork:
    """A loop is one line with two heads."""
    edges = arrows(result).rename(columns={"source": "a", "target": "b"})
    pairs = set(zip(edges["a"], edges["b"], strict=True))
    strokes = [_LOOP if (b, a) in pairs else _ARROW for a, b in zip(edges["a"], edges["b"], strict=True)]
    lines = edges[["a", "b"]].assign(size=edges["direct"].abs().fillna(0.2).clip(upper=0.6), stroke=strokes)
    key = {
        words: stroke
        for words, stroke in {"acts on": _ARROW, "each acts on the other": _LOOP}.items()
        if stroke in strokes
    }
    return DrawnNetwork(result.attrs["variables"], lines, key, "direct effect")


@styled
def network(result: xr.DataTree) -> Figure | None:
    """The arrows that the perturbations support."""
    return network_figure(network_of(result)) if len(arrows(result)) else None


FIGURES = [effects, network]
