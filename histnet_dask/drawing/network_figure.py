"""Networks as matplotlib figures. Lengths are in inches, for text of the usual size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from histnet_dask.drawing import layout
from histnet_dask.drawing.canvas import GREY, INK, columns_that_fit, look, paper, short, text_width
from histnet_dask.drawing.networks import DrawnNetwork, Stroke

_LINE = 0.19
_NAME_HEIGHT = 0.135


def network_figure(*networks: DrawnNetwork) -> Figure:
    """A panel for each of some networks of the same nodes, with one key."""
    first = networks[0]
    natural = first.natural_width
    columns = columns_that_fit(min(len(networks), 2 if natural < 7 else 1), natural)
    width = look().room(natural * columns)
    panel = width / columns
    margin = min(0.13 * panel, 0.6) + 1j * (0.25 + _LINE * bool(first.title))
    span = panel - 2 * margin.real
    panel_height = span * layout.HEIGHT + margin.imag + 0.25
    top_of_key = panel_height * -(-len(networks) // columns)
    thinning = float(np.clip(span / len(first.names) ** 0.5 / 0.9, 0.3, 1))
    key = key_of(networks, width)
    figure, axes = paper(width, top_of_key + height_of_key(key))

    places = first.places()
    unnamed = 0
    for i, network in enumerate(networks):
        corner = panel * (i % columns) + 1j * panel_height * (i // columns)
        at = corner + margin + span * places
        _draw(axes, network, at, thinning)
        unnamed += _name(axes, network, at, (corner, corner + panel + 1j * panel_height), thinning)
        if network.title:
            axes.text(corner.real + panel / 2, corner.imag + 0.05, network.title, ha="center", va="top", weight="bold")
    draw_key(axes, key, 1j * top_of_key, thinning)
    if unnamed:
        axes.text(0.1, axes.get_ylim()[0] - 0.05, f"{unnamed // len(networks):,} names do not fit", color=GREY)
    return figure


def _xy(points: Sequence[complex] | np.ndarray) -> np.ndarray:
    return np.stack([np.real(points), np.imag(points)], axis=-1)


def line_points(size: float, thinning: float) -> float:
    return (0.5 + 7 * min(size, 0.8)) * thinning


def draw_lines(
    axes: Axes,
    lines: list[tuple[complex, complex, float, Stroke]],
    gap: float,
    alpha: Any = 0.85,
    centre: complex | None = None,
) -> None:
    """Each from a start to an end, so many points wide. Arrowheads stop `gap` short. Lines bend towards a `centre`."""
    shafts = []
    heads = []
    along = np.linspace(0, 1, 2 if centre is None else 16)
    for start, end, points, stroke in lines:
        ends = [start, end]
        middle = (start + end) / 2
        if centre is not None:
            middle += (centre - middle) * min(0.6, 0.7 * abs(end - start) / abs(start - centre))
        length = 0.085 + 1.5 * points / 72
        for tip in (1, 0)[: bool(stroke.head) + stroke.both]:
            way = np.exp(1j * np.angle(ends[tip] - middle))
            point = ends[tip] - gap * way
            ends[tip] = point - length * way
            heads.append(([point, ends[tip] + 0.45j * length * way, ends[tip] - 0.45j * length * way], stroke))
        shafts.append((1 - along) ** 2 * ends[0] + 2 * along * (1 - along) * middle + along**2 * ends[1])
    if lines:
        axes.add_collection(
            LineCollection(
                list(_xy(np.array(shafts))),
                colors=[stroke.colour for *_, stroke in lines],
                linewidths=[points * look().scale for *_, points, _ in lines],
                linestyles=[(0, (2.2, 1.3)) if stroke.dashed else "-" for *_, stroke in lines],
                alpha=alpha,
            )
        )
    if heads:
        fills = ["white" if stroke.head == "open" else stroke.colour for _, stroke in heads]
        outlines = [stroke.colour for _, stroke in heads]
        shapes = [_xy(corners) for corners, _ in heads]
        axes.add_collection(PolyCollection(shapes, facecolors=fills, edgecolors=outlines, zorder=2.5))


def _discs(axes: Axes, at: np.ndarray, points: float, colours: Any, **style: Any) -> None:
    axes.scatter(at.real, at.imag, s=(points * look().scale) ** 2, c=colours, linewidths=0, **style)


def _draw(axes: Axes, network: DrawnNetwork, at: np.ndarray, thinning: float) -> None:
    place = dict(zip(network.names, at, strict=True))
    if network.modules:
        tints = [network.tints[module] for module in network.modules.values()]
        _discs(axes, np.array([place[name] for name in network.modules]), 26 * thinning, tints, alpha=0.3, zorder=0)
    for group in network.groups:
        members = np.array([place[name] for name in group])
        ring = _xy(members[np.argsort(np.angle(members - members.mean()))])
        style: dict[str, Any] = {"linewidth": 15 * thinning * look().scale, "joinstyle": "round", "zorder": 0.5}
        axes.fill(*ring.T, color="#d5d5d5", linestyle="-", **style)

    def middle(names: tuple[str, ...]) -> complex:
        return complex(np.mean([place[name] for name in names]))

    for number, names in network.module_numbers().items():
        mid = middle(tuple(names))
        ring_style = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": INK, "linewidth": 0.6}
        axes.text(mid.real, mid.imag, number, ha="center", va="center", weight="bold", bbox=ring_style, zorder=5)
    broad = network.group_edges.itertuples()
    bands = [(middle(e.a), middle(e.b), 2 + line_points(e.size, thinning), e.stroke) for e in broad]
    draw_lines(axes, bands, 0, 0.3 * network.opacities(network.group_edges["size"]))
    edges = [(place[e.a], place[e.b], line_points(e.size, thinning), e.stroke) for e in network.drawn.itertuples()]
    centre = complex(at.mean()) if look().layout == "circle" else None
    draw_lines(axes, edges, 0.06 * thinning, network.opacities(network.drawn["size"]), centre)
    _discs(axes, at, 7 * thinning, INK, zorder=3)


def _name(axes: Axes, network: DrawnNetwork, at: np.ndarray, frame: tuple[complex, complex], thinning: float) -> int:
    """Puts each name on the freest side of its node where it covers no other. Returns how many found none."""
    sides = network.free_sides(at)
    numbers = [at[np.isin(network.names, names)].mean() for names in network.module_numbers().values()]
    centres = np.append(at, numbers)
    halves = np.array([0.04 * thinning] * len(at) + [0.6 * _NAME_HEIGHT] * len(numbers)) * (1 + 1j)
    for node in np.argsort(-network.weights(), kind="stable"):
        name = short(network.names[node], 24)
        half = (text_width(name) + 0.03 + 1j * _NAME_HEIGHT) / 2
        ways = np.exp(2j * np.pi * sides[node] / 8).round(9)
        tried = (
            at[node] + 0.075 * thinning * ways + half.real * np.sign(ways.real) + 1j * half.imag * np.sign(ways.imag)
        )
        tried = np.clip(tried.real, frame[0].real + half.real, frame[1].real - half.real) + 1j * tried.imag
        between = tried[:, None] - centres
        covered = (np.abs(between.real) < (half + halves).real) & (np.abs(between.imag) < (half + halves).imag)
        if len(free := tried[~covered.any(axis=1)]):
            backing = {"boxstyle": "round,pad=0.08", "color": "white", "alpha": 0.75, "linewidth": 0}
            axes.text(free[0].real, free[0].imag, name, ha="center", va="center_baseline", bbox=backing, zorder=4)
            centres = np.append(centres, free[0])
            halves = np.append(halves, half)
    return 2 * len(at) + len(numbers) - len(centres)


#: A stroke with its size, a module's colour, or nothing.
_Symbol = tuple[Stroke, float | None] | str | None
#: Where it starts, its words and its symbol.
_KeyEntry = tuple[complex, str, _Symbol]


def key_of(networks: Sequence[DrawnNetwork], width: float) -> list[_KeyEntry]:
    first = networks[0]
    sizes = max((network.key_sizes for network in networks), key=sum)
    strokes: dict[str, _Symbol] = {words: (stroke, None) for words, stroke in first.key.items()}
    widths: dict[str, _Symbol] = {f"{first.measure}:": None} if sizes else {}
    widths |= {f"{size:g}": (Stroke(), size) for size in sizes}
    patches: dict[str, _Symbol] = dict(first.module_key)
    if first.groups:
        patches["group of near-copies"] = "#555555"
    if any(len(network.group_edges) for network in networks):
        patches["pale band: edge of a group"] = None
    entries = []
    at = -1j * _LINE
    for line in filter(None, (strokes, widths, patches)):
        at = 0.1 + 1j * (at.imag + _LINE)
        for words, symbol in line.items():
            needed = text_width(words) + (0.42 if isinstance(symbol, tuple) else 0.2 if symbol else 0)
            if at.real > 0.1 and at.real + needed > width:
                at = 0.1 + 1j * (at.imag + _LINE)
            entries.append((at, words, symbol))
            at += needed + 0.15
    return entries


def height_of_key(entries: list[_KeyEntry]) -> float:
    """With a line to spare."""
    return entries[-1][0].imag + 2 * _LINE if entries else _LINE


def draw_key(axes: Axes, entries: list[_KeyEntry], corner: complex, thinning: float) -> None:
    for start, words, symbol in entries:
        at = corner + start + 0.5j * _LINE
        if isinstance(symbol, tuple):
            stroke, size = symbol
            draw_lines(axes, [(at, at + 0.36, line_points(size, thinning) if size else 1.8, stroke)], 0)
            at += 0.42
        elif symbol:
            _discs(axes, np.array([at + 0.07]), 10, symbol, alpha=0.3)
            at += 0.2
        axes.text(at.real, at.imag, words, va="center_baseline")
