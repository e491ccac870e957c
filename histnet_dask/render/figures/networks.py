"""Drawing networks. Each edge's artists have the gid edge-I, where I is its label in the table of edges."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from histnet_dask.render.figures.canvas import BLUE, DIVERGING, GREY, RED, short

MOST_LABELS = 150


def around(names: Sequence[str], edges: pd.DataFrame) -> list[str]:
    """The names in an order that keeps edges on a circle short, by exchanging pairs while that helps."""
    index = {name: i for i, name in enumerate(names)}
    a, b = (np.array([index[name] for name in edges[side]], int) for side in "ab")
    weights = np.zeros((len(names),) * 2)
    weights[a, b] = weights[b, a] = 1
    vectors = np.linalg.eigh(np.diag(weights.sum(axis=0)) - weights - 0.01 * (1 - np.eye(len(names))))[1]
    place = np.argsort(
        np.argsort(np.arctan2(vectors[:, 1], vectors[:, min(2, len(names) - 1)]).round(6), kind="stable")
    )

    def length() -> float:
        apart = np.abs(place[a] - place[b])
        return float(np.minimum(apart, len(names) - apart).sum())

    best, pairs = length(), np.column_stack(np.triu_indices(len(names), 1))
    for i, j in np.tile(pairs, (4, 1)) if len(names) <= 60 else ():
        place[[i, j]] = place[[j, i]]
        if (now := length()) < best:
            best = now
        else:
            place[[i, j]] = place[[j, i]]
    return [names[i] for i in np.argsort(place)]


def _link(axes: Axes, start: Any, end: Any, label: object, bend: float, **style: Any) -> None:
    shape: dict[str, Any] = {"connectionstyle": f"arc3,rad={bend:.3f}", "gid": f"edge-{label}"}
    style.setdefault("arrowstyle", "-")
    axes.add_patch(FancyArrowPatch(start, end, **shape | style))
    # A wide line that cannot be seen, for a pointer to hit.
    axes.add_patch(FancyArrowPatch(start, end, arrowstyle="-", linewidth=8, alpha=0.002, **shape))


def circle(axes: Axes, names: Sequence[str], edges: pd.DataFrame, values: Any, faint: Any = False) -> None:
    """Edges a–b, red where `values` is positive and blue where negative, as wide as it is large, dashed if `faint`."""
    angles = np.pi / 2 - 2 * np.pi * (np.arange(len(names)) + 0.5) / len(names)
    at = dict(zip(names, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
    rows = zip(edges.index, edges["a"], edges["b"], values, np.broadcast_to(faint, len(edges)), strict=True)
    for label, a, b, value, dashed in rows:
        turn = at[a][0] * at[b][1] - at[a][1] * at[b][0]
        style = {"color": RED if value > 0 else BLUE, "linewidth": 0.5 + 7 * min(abs(value), 0.8), "alpha": 0.85}
        bend = -np.sign(turn) * 0.17 * (1 + at[a] @ at[b])
        _link(axes, at[a], at[b], label, bend, linestyle=(0, (2, 1)) if dashed else "-", capstyle="butt", **style)
    axes.scatter(np.cos(angles), np.sin(angles), s=40 if len(names) < 60 else 6, color="#333333", zorder=3)
    for name, angle in zip(names, angles, strict=True) if len(names) <= MOST_LABELS else ():
        left = np.cos(angle) < -1e-9
        turned = {
            "rotation": np.degrees(angle) + 180 * left,
            "rotation_mode": "anchor",
            "ha": "right" if left else "left",
        }
        axes.text(
            1.06 * np.cos(angle),
            1.06 * np.sin(angle),
            short(name, 20),
            va="center",
            fontsize=min(10, 560 / len(names)),
            **turned,
        )
    reach = 1.12 + 0.052 * min(20, max(map(len, names)))
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    axes.set_axis_off()


def sign_legend(figure: Any, positive: str, negative: str, faint: str | None = None) -> None:
    handles = [
        Line2D([], [], color=RED, linewidth=3, label=positive),
        Line2D([], [], color=BLUE, linewidth=3, label=negative),
    ]
    handles += [Line2D([], [], color=GREY, linewidth=3, linestyle=(0, (2, 1)), label=faint)] if faint else []
    figure.legend(handles=handles, loc="outside lower center", ncols=3)


def layered_places(nodes: pd.DataFrame, edges: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """x from 0 to 1, and the layer. Each layer is sorted by where its nodes' neighbours are."""
    layers = [list(own["name"]) for _, own in nodes.groupby("layer")]
    near: dict[str, list[str]] = {name: [] for name in nodes["name"]}
    for a, b in zip(edges["source"], edges["target"], strict=True):
        near[a].append(b)
        near[b].append(a)
    x = {name: (i + 0.5) / len(layer) for layer in layers for i, name in enumerate(layer)}
    for layer in (layers + layers[::-1]) * 4:
        layer.sort(key=lambda name: np.mean([x[other] for other in near[name]]) if near[name] else 2)
        x |= {name: (i + 0.5) / len(layer) for i, name in enumerate(layer)}
    # Thin layers are set off to alternate sides, so that a chain's long arrows clear the nodes between.
    return {
        name: (x[name] + (-1) ** j * 0.22 / len(layer) ** 1.5, j) for j, layer in enumerate(layers) for name in layer
    }


def layered(axes: Axes, nodes: pd.DataFrame, edges: pd.DataFrame) -> Any:
    """Nodes coloured by their correlation with expression, and edges by theirs. Returns the scale of colours."""
    at, scale = layered_places(nodes, edges), mpl.cm.ScalarMappable(mpl.colors.Normalize(-1, 1), DIVERGING)
    boxes = {}
    for name, cor in zip(nodes["name"], nodes["cor_expression"], strict=True):
        box = {
            "boxstyle": "round,pad=0.3",
            "facecolor": "white" if np.isnan(cor) else scale.to_rgba(cor),
            "edgecolor": "#555555",
        }
        text = axes.text(
            *at[name],
            short(name, 20),
            ha="center",
            va="center",
            bbox=box,
            zorder=4,
            color="white" if abs(cor) > 0.6 else "black",
        )
        boxes[name] = text
    axes.set(xlim=(0, 1), ylim=(max(layer for _, layer in at.values()) + 0.5, -0.7))
    axes.set_axis_off()
    return scale, at, boxes


def join_layers(
    axes: Axes, edges: pd.DataFrame, scale: Any, at: dict[str, tuple[float, float]], boxes: dict[str, Any]
) -> None:
    """Call it once the figure is laid out, so that arrows stop at the boxes."""
    spots = {name: axes.transData.transform(place) for name, place in at.items()}
    for label, edge in edges.iterrows():
        a, b = edge["source"], edge["target"]
        # Pale colours would hide the weak edges, so the scale starts a third of the way out.
        colour = scale.to_rgba(np.sign(edge["cor"]) * (0.35 + 0.65 * abs(edge["cor"])))
        style = {
            "arrowstyle": "-|>" if edge["consensus"] else "-",
            "mutation_scale": 13,
            "color": colour,
            "linewidth": 1.5,
        }
        ends = {"patchA": boxes[a].get_bbox_patch(), "patchB": boxes[b].get_bbox_patch()}
        others = np.array([spot for name, spot in spots.items() if name not in (a, b)]).reshape(-1, 2)
        bend = _clearest_bend(spots[a], spots[b], others, axes.figure.dpi)
        _link(axes, at[a], at[b], label, bend, linestyle=":" if edge["doubtful"] else "-", zorder=2, **style, **ends)


def _clearest_bend(start: np.ndarray, end: np.ndarray, others: np.ndarray, dpi: float) -> float:
    """The least bend that passes behind the fewest other nodes."""
    t, across = np.linspace(0, 1, 40)[:, None], (end - start)[::-1] * [1, -1]

    def hidden(bend: float) -> int:
        curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * ((start + end) / 2 + bend * across) + t**2 * end
        return int((np.abs(curve[:, None] - others) < [0.45 * dpi, 0.15 * dpi]).all(axis=2).sum())

    return min((0, 0.08, -0.08, 0.16, -0.16, 0.25, -0.25, 0.35, -0.35), key=hidden)
