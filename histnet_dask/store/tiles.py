"""A dataset's matrices, in tiles: chunks of many rows and a few tracks. A track or a locus is in few of them.

A tile that is mostly 0 is a Zarr chunk like any other. Beside it, a file nonzero.ROW.COLUMN has only its other values,
which analyses read in its place. Zarr does not look at that file, and a tile that lacks one is read in full.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numcodecs import Blosc
from scipy.sparse import csc_array

from histnet_dask.filesystems import Place
from histnet_dask.stats.columns import transposed
from histnet_dask.stats.sparse import Chunk, columns_at, in_best_form, to_sparse
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.writing import write_packed

#: A matrix is about this many tiles wide. More would make more files, on which clusters have quotas.
_TILES = 16
#: A smaller tile costs as much to read as one of this many bytes.
_MIN_TILE_BYTES = 2**16


def tile_width(columns: int, rows: int, itemsize: int) -> int:
    """For tiles of this many rows."""
    return max(-(-columns // _TILES), min(_TILES, _MIN_TILE_BYTES // (rows * itemsize)))


def write_tile(array: Place, i: int, t: int, values: Chunk, shape: tuple[int, int]) -> str:
    """Writes the t-th tile of the i-th chunk of rows, which is padded to this shape. Returns a hash of it."""
    values = in_best_form(values)
    plain: Any
    if isinstance(values, np.ndarray):
        padding = [(0, whole - own) for whole, own in zip(shape, values.shape, strict=True)]
        plain = transposed(values if values.shape == shape else np.pad(values, padding))
        write_packed(array / f"c.{i}.{t}", plain, Blosc.BITSHUFFLE)
        return hashlib.sha256(plain).hexdigest()
    dense = np.zeros(shape[::-1], values.dtype)
    dense[np.repeat(np.arange(values.shape[1]), np.diff(values.indptr)), values.indices] = values.data
    # Shuffled, the bits of a few values would be strewn over all the zeros.
    write_packed(array / f"c.{i}.{t}", dense, Blosc.NOSHUFFLE)
    # Each column's end, the steps from one value's row to the next, and the values.
    places = np.concatenate([values.indptr, np.diff(values.indices, prepend=0)]).astype("<i4")
    plain = places.tobytes() + values.data.astype(values.dtype.newbyteorder("<")).tobytes()
    write_packed(array / f"nonzero.{i}.{t}", plain, Blosc.NOSHUFFLE)
    return hashlib.sha256(plain).hexdigest()


def columns_between(values: Chunk, start: int, stop: int) -> Chunk:
    """With no copy."""
    if isinstance(values, np.ndarray):
        return values[:, start:stop]
    bounds = values.indptr[start : stop + 1]
    held = slice(bounds[0], bounds[-1])
    return csc_array((values.data[held], values.indices[held], bounds - bounds[0]), (values.shape[0], len(bounds) - 1))


@dataclass(frozen=True)
class TiledMatrix:
    """Reads a chunk of rows in the calling thread, from the tiles that have the columns that are asked for."""

    entry: CheckedEntry
    path: str
    dtype: np.dtype
    shape: tuple[int, int]
    #: The rows and the columns of a tile.
    rows: int
    width: int

    @classmethod
    def of(cls, entry: CheckedEntry, path: str) -> Self:
        about = entry.metadata(path)
        rows, width = about["chunk_grid"]["configuration"]["chunk_shape"]
        return cls(entry, path, np.dtype(about["data_type"]), tuple(about["shape"]), rows, width)

    @property
    def tiles(self) -> range:
        return range(-(-self.shape[1] // self.width))

    def columns_of(self, t: int) -> range:
        return range(t * self.width, min((t + 1) * self.width, self.shape[1]))

    def _wanted(self, columns: np.ndarray | None) -> tuple[list[int], np.ndarray | None]:
        """The tiles to read, and the columns' places among theirs; None if those are the first, in their order."""
        if columns is None:
            return list(self.tiles), None
        tiles, which = np.unique(columns // self.width, return_inverse=True)
        places = which * self.width + columns % self.width
        return tiles.tolist(), None if np.array_equal(places, np.arange(len(places))) else places

    def _length(self, i: int) -> int:
        return min(self.rows, self.shape[0] - i * self.rows)

    def _tiles(self, i: int, tiles: Sequence[int]) -> np.ndarray:
        """rows × their columns, with the padding."""
        held = np.empty((len(tiles), self.width, self.rows), self.dtype.newbyteorder("<"))
        for packed, own in zip(self.entry.packed([f"{self.path}/c.{i}.{t}" for t in tiles]), held, strict=True):
            Blosc().decode(packed, own)
        return held.reshape(-1, self.rows).T

    def __call__(self, i: int, columns: np.ndarray | None = None) -> np.ndarray:
        tiles, places = self._wanted(columns)
        values = self._tiles(i, tiles)[: self._length(i)]
        if places is not None:
            return np.asarray(columns_at(values, places))
        values = values[:, : self.shape[1] if columns is None else len(columns)]
        return values if values.flags.c_contiguous else np.asfortranarray(values)

    def _nonzero(self, i: int, t: int) -> str:
        return f"{self.path}/nonzero.{i}.{t}"

    def sparse(self, i: int, columns: np.ndarray | None = None) -> csc_array:
        tiles, places = self._wanted(columns)
        parts = []
        for t, packed in zip(tiles, self.entry.optional_chunks([self._nonzero(i, t) for t in tiles]), strict=True):
            if packed is None:
                own = to_sparse(self(i, np.array(self.columns_of(t))))
                parts.append((own.data, own.indices, np.diff(own.indptr)))
                continue
            plain = Blosc().decode(memoryview(packed)[:-4])
            bounds = np.frombuffer(plain, "<i4", len(self.columns_of(t)) + 1)
            steps = np.frombuffer(plain, "<i4", bounds[-1], bounds.nbytes)
            values = np.frombuffer(plain, self.dtype.newbyteorder("<"), bounds[-1], bounds.nbytes + steps.nbytes)
            parts.append((values, np.cumsum(steps, dtype=np.int32), np.diff(bounds)))
        values, rows, sizes = map(np.concatenate, zip(*parts, strict=True))
        found = csc_array(
            (values, rows, np.append(0, np.cumsum(sizes)).astype(np.int32)), (self._length(i), len(sizes))
        )
        if places is not None:
            return found[:, places]
        return found if columns is None or len(columns) == len(sizes) else columns_between(found, 0, len(columns))
