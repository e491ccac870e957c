"""A stored dataset, opened for an analysis or to be added to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from histnet_dask.passes.digests import REPLICATES, Beside, Digest
from histnet_dask.stats.columns import ColumnStats, side_by_side
from histnet_dask.stats.hashing import row_keys
from histnet_dask.store import digests, format_1
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.layout import Store
from histnet_dask.store.tiles import TiledMatrix

#: A dataset's matrices, with the names of their columns.
MATRICES = {"signal": "variable", "replicate_signal": "replicate"}


def identifying(
    labels: Sequence[str], id: str | None, other_labels: Sequence[str], other_id: str | None
) -> tuple[list[str], list[str]]:
    """The labels of each of two tables by which their rows can be matched: places, or else ids, or else none."""
    shared = [name for name in ("chrom", "start", "end", "tss", "strand") if name in labels and name in other_labels]
    if "chrom" in shared and {"start", "tss"} & set(shared):
        return shared, shared
    return ([id], [other_id]) if id and other_id else ([], [])


@dataclass(frozen=True)
class StoredDataset:
    """Each part is read when it is first asked for. Its columns are its variables, and then its replicates."""

    entry: CheckedEntry
    attrs: dict[str, Any]

    @classmethod
    def of(cls, entry: CheckedEntry) -> Self:
        return cls(entry, entry.metadata("")["attributes"])

    @classmethod
    def named(cls, store: Store, name: str) -> Self:
        return cls.of(CheckedEntry.of(store, f"data/{name}"))

    @property
    def is_of_format_1(self) -> bool:
        return format_1.is_of_format_1(self.attrs)

    @cached_property
    def matrices(self) -> dict[str, TiledMatrix]:
        kind = format_1.WholeRows if self.is_of_format_1 else TiledMatrix
        return {name: kind.of(self.entry, name) for name in MATRICES if name in self.attrs["columns"]}

    @property
    def labels(self) -> list[str]:
        """The columns that describe rows."""
        return list(self.attrs["columns"][: self.attrs["columns"].index("signal")])

    @cached_property
    def variables(self) -> list[str]:
        return list(self.entry.array("variable"))

    @cached_property
    def replicates(self) -> dict[str, str]:
        """The variable that each is pooled into, by its name."""
        if "replicate_signal" not in self.matrices:
            return {}
        return dict(zip(self.entry.array("replicate"), self.entry.array("replicate_of"), strict=True))

    def columns_of(self, mark: str) -> dict[str, int]:
        """The places of a variable's replicates, by name."""
        places = enumerate(self.replicates.items(), len(self.variables))
        return {name: j for j, (name, pool) in places if pool == mark}

    @cached_property
    def tracks(self) -> pd.DataFrame:
        if self.is_of_format_1:
            return format_1.read_tracks(self.entry, self.attrs, self._stats["signal"][0])
        return self.entry.frame("tracks")

    @cached_property
    def kinds(self) -> dict[str, str]:
        """By variable."""
        return dict(zip(self.tracks["mark"], self.tracks["kind"], strict=True))

    @cached_property
    def rows_digest(self) -> tuple[np.ndarray, Beside, str]:
        return digests.read_rows(self.entry)

    @cached_property
    def _stats(self) -> dict[str, tuple[ColumnStats, list[str]]]:
        if self.is_of_format_1:
            return {name: (format_1.read_stats(matrix), []) for name, matrix in self.matrices.items()}
        found = {name: digests.read_stats(matrix, self.rows_digest[0]) for name, matrix in self.matrices.items()}
        return {name: (side_by_side(tiles), hashes) for name, (tiles, hashes) in found.items()}

    @cached_property
    def stats(self) -> ColumnStats:
        """Of all its columns."""
        return side_by_side([stats for stats, _ in self._stats.values()])

    def tiles_hash(self, matrix: str, t: int) -> str:
        return self._stats[matrix][1][t]

    @property
    def sample(self) -> np.ndarray:
        return self._stats["signal"][0].sample

    def row_keys(self, labels: Sequence[str]) -> np.ndarray:
        """The `row_keys` of all its rows, by these labels."""
        readers = {name: self.entry.reader(name) for name in labels}
        chunks = range(-(-self.attrs["rows"] // self.matrices["signal"].rows))
        return np.concatenate([row_keys({name: read(i) for name, read in readers.items()}) for i in chunks])

    def has_rows_of(self, other: Self) -> bool:
        """Whether the two have the same rows in the same order, as far as their places or ids can tell."""
        if self.attrs["rows"] != other.attrs["rows"]:
            return False
        if not (self.is_of_format_1 or other.is_of_format_1) and self.rows_digest[2] == other.rows_digest[2]:
            return True
        ours, theirs = identifying(self.labels, self.attrs.get("id"), other.labels, other.attrs.get("id"))
        return not ours or np.array_equal(self.row_keys(ours), other.row_keys(theirs))

    def digest(self) -> Digest | None:
        if self.is_of_format_1:
            return None
        of_replicates = {REPLICATES: self._stats["replicate_signal"][0].sample} if self.replicates else {}
        return Digest(self._stats["signal"][0], self.attrs["rows"], self.rows_digest[1] | of_replicates)
