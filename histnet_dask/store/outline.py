"""What a dataset of regions × variables will hold, known before any of it is written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.passes.source import KIND
from histnet_dask.stats.columns import sampled
from histnet_dask.stats.kinds import on_shared_scale
from histnet_dask.stats.tables import text

#: No column that describes rows can have these names.
RESERVED = {"signal", "variable", "is_count", KIND, "replicate_signal", "replicate", "replicate_of", "tracks"}
#: Rows × (variables, then replicates), and the columns that describe those rows.
Batch = tuple[np.ndarray, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Outline:
    rows: int
    #: Its table of tracks. The variables are their marks, in this order.
    tracks: pd.DataFrame
    is_count: list[bool]
    dtype: np.dtype
    labels: dict[str, np.dtype]
    attrs: dict[str, Any]
    #: The variable that each replicate is pooled into, by the replicate's name. Only variables with several have any.
    replicates: dict[str, str] = field(default_factory=dict)
    #: Whether it is known to be mostly 0.
    mostly_empty: bool = False
    #: The columns whose values are known to be too many for a histogram.
    continuous: frozenset[int] = frozenset()
    #: The variables whose kind is from their values alone.
    guessed: frozenset[str] = frozenset()

    @property
    def variables(self) -> list[str]:
        return list(self.tracks["mark"].unique())

    def settled(self, highs: np.ndarray, sample: np.ndarray) -> "Outline":
        """With the kinds that can be told only from the variables together: from their greatest values and a sample."""
        marks = self.tracks.drop_duplicates("mark")
        kinds = on_shared_scale(list(marks["kind"]), marks["mark"].isin(self.guessed).to_numpy(), highs, sample)
        by_mark = dict(zip(marks["mark"], kinds, strict=True))
        return replace(self, tracks=self.tracks.assign(kind=text(map(by_mark.get, self.tracks["mark"]))))

    def roles(self) -> dict[str, Any]:
        """The attributes that tell analyses of its tracks' roles, batches and target."""
        marks = self.tracks.groupby("role")["mark"].unique()
        expression, controls = next(iter(marks.get("expression", ())), None), list(marks.get("control", ()))
        target = max(self.tracks["target"])
        return {"expression": expression, "controls": controls, "batches": self._batches(), "target": target}

    def _batches(self) -> dict[str, list[str]]:
        """The batch and the label of each replicate, and of each variable that has none but has a batch."""
        found: dict[str, list[str]] = {}
        for mark, own in (
            self.tracks.groupby("mark", sort=False) if self.replicates or any(self.tracks["batch"]) else ()
        ):
            own = own[~own["replicate"].duplicated() | (own["replicate"] == "")]
            if names := [name for name, pool in self.replicates.items() if pool == mark]:
                found |= dict(zip(names, own[["batch", "replicate"]].to_numpy().tolist(), strict=False))
            elif own["batch"].iloc[0]:
                found[mark] = [own["batch"].iloc[0], ""]
        return found

    def in_memory(self, batches: Iterable[Batch]) -> xr.Dataset:
        ((values, labels),) = regrouped(batches, self.rows)
        pools = values[:, : len(self.is_count)]
        settled = self.settled(np.fmax.reduce(pools), pools[sampled(np.arange(self.rows), self.rows)])
        coords = {name: ("region", column) for name, column in labels.items()} | settled.about_variables()
        signals = {
            name: (("region", dim), values[:, own.start : own.stop]) for name, (dim, own) in self.signals().items()
        }
        return xr.Dataset(signals, coords, self.attrs | self.roles())

    def signals(self) -> dict[str, tuple[str, range]]:
        """Each matrix's second dimension, and its columns in a batch."""
        pools = len(self.is_count)
        signals = {"signal": ("variable", range(pools))}
        if self.replicates:
            signals["replicate_signal"] = "replicate", range(pools, pools + len(self.replicates))
        return signals

    def about_variables(self) -> dict[str, Any]:
        about = {
            "variable": ("variable", text(self.variables)),
            "is_count": ("variable", np.array(self.is_count, bool)),
            KIND: ("variable", text(self.tracks.drop_duplicates("mark")["kind"])),
        }
        if self.replicates:
            about["replicate"] = "replicate", text(self.replicates)
            about["replicate_of"] = "replicate", text(self.replicates.values())
        return about


def regrouped(batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
    """The same rows in batches of exactly `rows`, but for the last."""
    held: list[Batch] = []
    count = 0

    def joined() -> Batch:
        labels = {name: np.concatenate([batch[1][name] for batch in held]) for name in held[0][1]}
        return np.concatenate([batch[0] for batch in held]), labels

    for values, labels in batches:
        start = 0
        while start < len(values):
            part = slice(start, min(len(values), start + rows - count))
            held.append((values[part], {name: column[part] for name, column in labels.items()}))
            count, start = count + part.stop - start, part.stop
            if count == rows:
                yield joined()
                held, count = [], 0
    if held:
        yield joined()
