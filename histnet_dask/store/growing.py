"""What a dataset that is being written takes over from a stored one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import hstack, vstack

from histnet_dask.stats.sparse import Chunk, columns_at
from histnet_dask.store.checked import ChunkReader
from histnet_dask.store.opening import StoredDataset
from histnet_dask.store.tiles import TiledMatrix


@dataclass(frozen=True)
class Extent:
    """What decides the type of some columns."""

    low: float
    high: float
    #: Whether all values are present and whole; and whether all are exact as float32.
    whole: bool
    single: bool


def smallest_type(extents: Iterable[Extent]) -> np.dtype:
    """The smallest that holds every value exactly."""
    extents = list(extents)
    low, high = min(own.low for own in extents), max(own.high for own in extents)
    integers = (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32)
    for kind in integers if all(own.whole for own in extents) else ():
        if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max:
            return np.dtype(kind)
    return np.dtype(np.float32 if all(own.single for own in extents) else np.float64)


def extent_of(stored: StoredDataset, j: int) -> Extent:
    """Of a stored column. With no histogram to show its values, it needs the type that it has."""
    stats, dtype = stored.stats, stored.matrices["signal"].dtype
    low, high = float(stats.low[j]), float(stats.high[j])
    if histogram := stats.histograms[j]:
        values = histogram[0]
        with np.errstate(over="ignore"):
            single = bool((values.astype(np.float32) == values).all())
        return Extent(low, high, not stats.missing[j] and bool((values == np.rint(values)).all()), single)
    whole = dtype.kind in "iu"
    return Extent(low, high, whole, dtype == np.float32 or (whole and max(-low, high) <= 2**24))


def joined(parts: list[Chunk]) -> Chunk:
    """Side by side, all in one form."""
    if len(parts) == 1:
        return parts[0]
    return np.vstack([part.T for part in parts]).T if isinstance(parts[0], np.ndarray) else hstack(parts, format="csc")


@dataclass(frozen=True)
class Earlier:
    """Reads any rows of a stored dataset, whatever its chunks. It is small enough for a task."""

    matrices: list[TiledMatrix]
    labels: Mapping[str, ChunkReader]

    @classmethod
    def of(cls, stored: StoredDataset) -> "Earlier":
        return cls(list(stored.matrices.values()), {name: stored.entry.reader(name) for name in stored.labels})

    def _spans(self, start: int, stop: int) -> list[tuple[int, slice]]:
        step = self.matrices[0].rows
        return [(i, slice(max(0, start - i * step), stop - i * step)) for i in range(start // step, -(-stop // step))]

    def label(self, name: str, start: int, stop: int) -> np.ndarray:
        return np.concatenate([self.labels[name](i)[rows] for i, rows in self._spans(start, stop)])

    def values(self, columns: np.ndarray, start: int, stop: int, sparse: bool = False) -> Chunk:
        """Of these columns, counted through the variables and then the replicates."""
        parts, taken, first = [], [], 0
        for matrix in self.matrices:
            own = np.flatnonzero((columns >= first) & (columns < first + matrix.shape[1]))
            if len(own):
                read = matrix.sparse if sparse else matrix
                chunks = [read(i, columns[own] - first)[rows] for i, rows in self._spans(start, stop)]
                parts.append(vstack(chunks, format="csc") if sparse else np.concatenate(chunks))
                taken.append(own)
            first += matrix.shape[1]
        return columns_at(joined(parts), np.argsort(np.concatenate(taken)))


@dataclass(frozen=True)
class Base:
    stored: StoredDataset
    #: For each column of the new dataset that is one of the stored: its place there.
    places: dict[int, int]
    #: The columns that describe rows and are taken as they are.
    labels: list[str]
    #: Whether to keep its chunks while they will do. If not, the dataset gets those that a new one would.
    keeps_chunks: bool = True

    def label_types(self) -> dict[str, Any]:
        return {name: self.stored.entry.reader(name).dtype for name in self.labels}
