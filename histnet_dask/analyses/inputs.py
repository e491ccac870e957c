"""An analysis's only way into a store, so that whatever it reads there is noted."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from histnet_dask.filesystems import Place
from histnet_dask.passes.source import Source
from histnet_dask.store.experiments import Cell, cells_named
from histnet_dask.store.fingerprints import values_fingerprint, without_origin
from histnet_dask.store.layout import Store
from histnet_dask.store.reading import open_entry, open_source


@dataclass
class Inputs:
    _store: Store
    _scratch: Place | None = None
    _resume: Place | None = None
    #: A study's step sees only the entries that the study makes, whatever else the store has.
    _visible: Collection[str] | None = None
    #: The fingerprint of each entry that was read, in the order of reading.
    read: dict[str, str] = field(default_factory=dict)
    #: The datasets of each experiment that was read whole.
    experiments: dict[str, list[str]] = field(default_factory=dict)
    _cells: dict[str, Cell] = field(default_factory=dict)

    @property
    def store_path(self) -> str:
        return self._store.path

    def names(self, kind: str) -> list[str]:
        names = self._store.names(kind)
        return [name for name in names if self._visible is None or f"{kind}/{name}" in self._visible]

    def experiment(self, name: str) -> list[str]:
        """The datasets of an experiment, or of one of its conditions. They then know where they stand in it."""
        visible = self.names("data")
        cells = {cell.name: cell for cell in cells_named(self._store, name) if cell.name in visible}
        self._cells |= cells
        return list(cells)

    def whole(self, name: str) -> dict[str, Source]:
        """An experiment's datasets by their names within it; or the one dataset of this name."""
        if len(datasets := self.experiment(name)) < 2:
            return {"": self.dataset(datasets[0] if datasets else name)}
        self.experiments[name] = datasets
        return {self._cells[own].label: self.dataset(own) for own in datasets}

    def series_or_whole(self, name: str, kinds: Collection[str]) -> xr.DataTree | dict[str, Source]:
        """A series, if that is among the `kinds` and no experiment has the name too."""
        is_series = "series" in kinds and name in self.names("series") and len(self.experiment(name)) < 2
        return self.series(name) if is_series else self.whole(name)

    def attributes(self, entry: str) -> dict[str, Any]:
        attrs = self._store.attributes(entry)
        self.read[entry] = attrs["fingerprint"]
        return attrs

    def changed_inputs(self, entry: str) -> list[str]:
        """The entries that have changed since this result was made from them."""
        self.attributes(entry)
        return self._store.stale_inputs(entry)

    def tree(self, entry: str) -> xr.DataTree:
        """An entry whole, with the record of how it was made."""
        self.attributes(entry)
        return open_entry(self._store, entry, dask=False)

    def dataset(self, name: str) -> Source:
        """A dataset's values and roles. Its files' names and options are out of reach, so they can change freely."""
        self._note_values(f"data/{name}")
        source = open_source(self._store, name, self._scratch, self._resume)
        attrs = source.dataset.attrs
        design = self._cells[name].facts() if name in self._cells else {"experiment": attrs.get("experiment", "")}
        source.dataset.attrs = without_origin(attrs) | design
        return source

    def series(self, name: str) -> xr.DataTree:
        """A series' values and links, likewise."""
        self._note_values(f"series/{name}")
        tree = open_entry(self._store, f"series/{name}", dask=False)
        tree.attrs = without_origin(tree.attrs)
        return tree

    def _note_values(self, entry: str) -> None:
        self.read.setdefault(entry, values_fingerprint(self._store.attributes(entry)))
