"""A network as it is to be drawn. The page draws it itself, and `network_figure` draws it for files."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from histnet_dask.drawing import layout
from histnet_dask.drawing.canvas import BLUE, GREY, RED, look, looking

#: The strongest of more edges are drawn.
MAX_EDGES = 6000
#: So many of the strongest, or one for each node, are never pale.
_MAX_PLAIN_EDGES = 100
#: Of modules, in turn.
TINTS = ("#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#F0E442", "#66a61e", "#0072B2", "#D55E00", "#7e57c2", "#a6761d")


@dataclass(frozen=True)
class Stroke:
    colour: str = GREY
    dashed: bool = False
    #: "", "solid" or "open".
    head: str = ""
    #: It has that head at both ends.
    both: bool = False


SIGNS = {"positive": Stroke(RED), "negative": Stroke(BLUE)}


def sign_colours(values: pd.Series) -> list[str]:
    return [GREY if np.isnan(value) else RED if value > 0 else BLUE for value in values]


def _no_edges() -> pd.DataFrame:
    return pd.DataFrame(columns=["a", "b", "size", "stroke"])


@dataclass(frozen=True)
class DrawnNetwork:
    names: list[str]
    #: The columns a, b, size (from 0 to 1) and stroke. Its index is that of the table that the edges come from.
    edges: pd.DataFrame
    key: dict[str, Stroke]
    #: What `size` is; empty if widths measure nothing.
    measure: str = "partial correlation"
    title: str = ""
    modules: Mapping[str, object] = field(default_factory=dict)
    #: Variables that are near-copies of each other.
    groups: Sequence[tuple[str, ...]] = ()
    #: As `edges`, but a and b are tuples of names.
    group_edges: pd.DataFrame = field(default_factory=_no_edges)
    #: Further edges of groups. A member's own edge stands for each, so only a search shows them.
    implied_group_edges: pd.DataFrame = field(default_factory=_no_edges)

    @cached_property
    def drawn(self) -> pd.DataFrame:
        """The edges that are drawn, the weakest first, so that the strong ones lie on top."""
        return self.edges.sort_values("size", ascending=False, kind="stable")[:MAX_EDGES][::-1]

    @cached_property
    def ties(self) -> pd.DataFrame:
        """All that should hold two nodes together in a layout."""
        within = [(a, b, 1.0) for group in self.groups for a, b in pairwise((*group, group[0]))]
        between = [(edge.a[0], edge.b[0], edge.size) for edge in self.group_edges.itertuples()]
        rows = [*self.drawn[["a", "b", "size"]].itertuples(index=False), *within, *between]
        return pd.DataFrame(rows, columns=["a", "b", "size"]).astype({"size": float})

    @cached_property
    def tints(self) -> dict[object, str]:
        """A colour for each module, the largest first."""
        sizes = (
            pd.Series(self.modules, dtype=object)
            .value_counts()
            .sort_index()
            .sort_values(ascending=False, kind="stable")
        )
        return {module: TINTS[i % len(TINTS)] for i, module in enumerate(sizes.index)}

    @property
    def module_key(self) -> dict[str, str]:
        """Words and their tints. Where tints recur, none stands for one module."""
        if len(self.tints) > len(TINTS):
            return {f"{len(self.tints)} modules, tinted in turn": TINTS[0]}
        return {f"module {module}": tint for module, tint in self.tints.items()}

    def module_numbers(self) -> dict[str, list[str]]:
        """What stands in the middle of each module, with its members."""
        return {str(module): [name for name, own in self.modules.items() if own == module] for module in self.tints}

    @property
    def natural_width(self) -> float:
        """In inches."""
        return float(np.clip(1.7 + 1.15 * len(self.names) ** 0.5, 4.6, 16))

    @property
    def key_sizes(self) -> list[float]:
        """Round sizes, for the key to widths."""
        if not (len(self.edges) and self.measure):
            return []
        largest = self.edges["size"].max()
        return [0.02, 0.05, 0.1] if largest < 0.12 else [0.1, 0.2, 0.3] if largest < 0.4 else [0.1, 0.3, 0.6]

    def opacities(self, sizes: pd.Series) -> np.ndarray:
        """Of edges of these sizes. In a crowded network the weak ones are pale, so that they do not hide the rest."""
        plain = max(_MAX_PLAIN_EDGES, len(self.names))
        if len(self.drawn) <= plain:
            return np.full(len(sizes), 0.85)
        return np.asarray(0.85 * np.clip(sizes / max(1e-9, self.drawn["size"].iloc[-plain]), 0.4, 1) ** 2)

    def places(self) -> np.ndarray:
        """Of the nodes, in the layout that is asked for."""
        at = look().places
        if not set(self.names) <= set(at):
            at = arranged([self], look().layout)
        return np.array([at[name] for name in self.names])

    def free_sides(self, at: np.ndarray) -> np.ndarray:
        """nodes × 8: the sides of each node, as eighths of a turn from its right, with the best for its name first."""
        index = pd.Index(self.names)
        a, b = (index.get_indexer(self.drawn[side]) for side in "ab")
        sides = np.exp(2j * np.pi * np.arange(8) / 8)
        outwards = np.exp(1j * np.angle(at - at.mean()))
        cost = -0.15 * (outwards[:, None] * sides.conj()).real + 0.05 * (np.arange(8) % 2)
        for near, far in ((a, b), (b, a)):
            towards = (np.exp(1j * np.angle(at[far] - at[near]))[:, None] * sides.conj()).real
            np.add.at(cost, near, np.maximum(0, towards + 0.2) ** 2)
        return np.argsort(cost.round(6), axis=1, kind="stable")

    def weights(self) -> np.ndarray:
        """Of the nodes. Where not all names fit, the heaviest nodes get theirs."""
        ends = pd.concat([self.drawn.groupby(side)["size"].sum() for side in "ab"])
        return ends.groupby(level=0).sum().reindex(self.names, fill_value=0).to_numpy(float)


def edges_of(rows: pd.DataFrame, values: pd.Series, dashed: pd.Series | bool = False) -> pd.DataFrame:
    """The pairs a – b of `rows` as a network's edges: red or blue by the sign of `values`, and as wide as they are."""
    dashes = np.broadcast_to(dashed, len(rows)).tolist()
    strokes = [Stroke(*each) for each in zip(sign_colours(values), dashes, strict=True)]
    return rows[["a", "b"]].assign(size=values.abs().fillna(0.1), stroke=strokes)


def within_study(places: layout.Places) -> AbstractContextManager[None]:
    """Networks that are drawn within it have their nodes in these places."""
    return looking(replace(look(), places=places))


def arranged(networks: Sequence[DrawnNetwork], how: str = "structure") -> layout.Places:
    """One place for each node of all these networks."""
    names = sorted({name for network in networks for name in network.names})
    ties = pd.concat([network.ties for network in networks])
    modules = max((network.modules for network in networks), key=len)
    return (layout.on_circle if how == "circle" else layout.by_structure)(names, ties, modules)
