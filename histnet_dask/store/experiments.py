"""An experiment: the datasets of its conditions and times, under one name.

Each condition and time is a dataset of its own, NAME-CONDITION-TIME, whose attributes name its experiment. So one can
be added, or analysed, without a change to the others.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.passes.strata import natural_order
from histnet_dask.store import format_1
from histnet_dask.store.layout import Store
from histnet_dask.store.opening import StoredDataset


@dataclass(frozen=True)
class Cell:
    """One dataset of an experiment."""

    name: str
    experiment: str
    condition: str = ""
    time: float | None = None

    @property
    def label(self) -> str:
        """Its name within the experiment."""
        return self.name.removeprefix(f"{self.experiment}-")

    def facts(self) -> dict[str, Any]:
        return {"experiment": self.experiment, "condition": self.condition, "time": self.time}


def _cell(name: str, attrs: dict[str, Any], asked: str = "") -> Cell:
    if condition := format_1.condition_in(asked, name, attrs):
        return Cell(name, asked, condition)
    return Cell(name, attrs.get("experiment", name), attrs.get("condition", ""), attrs.get("time"))


def _in_order(cells: Iterable[Cell]) -> list[Cell]:
    return sorted(cells, key=lambda cell: (natural_order(cell.condition), -np.inf if cell.time is None else cell.time))


def experiments(store: Store) -> dict[str, list[Cell]]:
    """Those that have conditions or times, by name."""
    every = _datasets(store)
    names = dict.fromkeys(attrs["experiment"] for attrs in every.values() if "experiment" in attrs)
    return {name: _in_order(_members(every, name)) for name in names}


def _datasets(store: Store) -> dict[str, dict[str, Any]]:
    return {name: store.attributes(f"data/{name}") for name in store.names("data")}


def _members(every: dict[str, dict[str, Any]], experiment: str) -> list[Cell]:
    return [cell for own in every.items() if (cell := _cell(*own, experiment)).experiment == experiment]


def cells_named(store: Store, name: str) -> list[Cell]:
    """What NAME stands for: an experiment's datasets, the times of one of its conditions, or one dataset."""
    every = _datasets(store)

    def spellings(cell: Cell) -> list[str]:
        # `count` names a dataset by its condition alone, unless the sheet has cell types.
        own = [cell.name, f"{cell.experiment}-{cell.label}"]
        return [*own, *(each.rpartition("-")[0] for each in own if cell.time is not None)]

    cells = (_cell(*own) for own in every.items())
    return _in_order(_members(every, name) or [cell for cell in cells if name in spellings(cell)])


def datasets_named(store: Store, name: str) -> list[str]:
    """As `cells_named`, but a dataset's own name stands for it alone."""
    return [name] if store.has(f"data/{name}") else [cell.name for cell in cells_named(store, name)]


def all_tracks(store: Store, cells: list[Cell]) -> pd.DataFrame:
    """One table of the tracks of these datasets."""
    tables = [StoredDataset.named(store, cell.name).tracks.assign(condition=cell.condition) for cell in cells]
    return pd.concat(tables, ignore_index=True)
