"""The shuffle through scratch files: each chunk deals its pieces to parts, and each part then reads only its own.

A chunk writes one file, with its pieces in the order of the parts. A piece is a few arrays.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import dask
import numpy as np
from dask.delayed import Delayed
from scipy.sparse import csr_array

from histnet_dask.clusters.clients import current_client
from histnet_dask.clusters.graph import on_threads, task, tree_reduce
from histnet_dask.errors import HistnetError
from histnet_dask.filesystems import Local, Place, place_of


class Scratch:
    """Gives folders for shuffles, and removes them when its block ends."""

    def __init__(self, shared: Place | None) -> None:
        self._shared = shared
        self._folders: list[Place] = []

    @property
    def is_shared(self) -> bool:
        """Whether every task is sure to see its folders."""
        return self._shared is not None or current_client() is None

    def folder(self) -> Place:
        """Its reads are many and small, so they go through S3 only where workers may share nothing else."""
        parent = self._shared
        if parent is None or not (isinstance(parent, Local) or current_client()):
            parent = place_of(dask.config.get("temporary-directory", None) or tempfile.gettempdir())
        self._folders.append((parent / f"histnet-{os.urandom(8).hex()}").make(private=True))
        return self._folders[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for folder in self._folders:
            if isinstance(folder, Local):
                # Freeing gigabytes of cached pages takes one core half a second.
                on_threads(Local.remove, [folder / name for name in folder.children()])
            folder.remove()


@dataclass(frozen=True)
class Dealt:
    """Where the pieces of some chunks lie."""

    folder: Place
    #: chunks × parts × arrays: their bytes.
    sizes: np.ndarray
    #: For each array of a piece, the type of one of its rows.
    types: tuple[np.dtype, ...]

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.cumsum(self.sizes.reshape(len(self.sizes), -1), axis=1).reshape(self.sizes.shape) - self.sizes

    def lengths(self, which: int = 0) -> np.ndarray:
        """chunks × parts: the rows of one array of each piece."""
        return self.sizes[:, :, which] // self.types[which].itemsize

    def fill(self, chunk: int, part: int, out: np.ndarray, first: int = 0) -> None:
        """Reads a piece into `out`, from its array `first` on."""
        _file(self.folder, chunk).fill(int(self._offsets[chunk, part, first]), _bytes(out))

    def piece(self, chunk: int, part: int, first: int = 0, stop: int | None = None) -> list[np.ndarray]:
        """Some of a piece's arrays, in one read."""
        sizes = self.sizes[chunk, part, first:stop]
        self.fill(chunk, part, held := np.empty(sizes.sum(), np.uint8), first)
        arrays = zip(np.split(held, np.cumsum(sizes[:-1])), self.types[first:stop], strict=True)
        return [np.require(own.view(row.base), requirements="A").reshape(-1, *row.shape) for own, row in arrays]

    def gathered(self, part: int, which: int = 0) -> np.ndarray:
        """One array of all a part's pieces, end to end."""
        lengths = self.lengths(which)[:, part]
        whole = np.empty(lengths.sum(), self.types[which])
        for chunk, own in enumerate(np.split(whole, np.cumsum(lengths[:-1]))):
            self.fill(chunk, part, own, which)
        return whole

    def overwrite(self, chunk: int, part: int, values: np.ndarray) -> None:
        """Puts an answer in the place of a piece, which costs much less than new pages do. Only on a file system."""
        file = _file(self.folder, chunk)
        assert isinstance(file, Local)
        file.overwrite(int(self._offsets[chunk, part, 0]), _bytes(values))


def _file(folder: Place, chunk: int) -> Place:
    return folder / f"chunk-{chunk}"


def _bytes(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def deal(folder: Place, chunk: int, pieces: Iterable[Sequence[np.ndarray]]) -> Dealt:
    """Writes a chunk's piece for each part. They may be made as they are needed."""
    sizes: list[list[int]] = []
    types: list[np.dtype] = []

    def contents() -> Iterator[memoryview]:
        for piece in pieces:
            sizes.append([array.nbytes for array in piece])
            types[:] = types or (np.dtype((array.dtype, array.shape[1:])) for array in piece)
            yield from (_bytes(np.ascontiguousarray(array)) for array in piece)

    try:
        _file(folder, chunk).stream(contents())
    except FileNotFoundError:
        raise HistnetError(
            f"A worker cannot see the folder {folder}. Keep the store on a file system that all workers share; "
            "for data in memory, set Dask's temporary-directory to one."
        ) from None
    return Dealt(folder, np.array([sizes], np.int64), tuple(types))


def merge_dealt(parts: Sequence[Dealt]) -> Dealt:
    """Of adjacent chunks, in their order."""
    return Dealt(parts[0].folder, np.concatenate([part.sizes for part in parts]), parts[0].types)


def all_dealt(chunks: Sequence[Delayed]) -> Delayed:
    """A task that gives the Dealt of all chunks, once the tasks that `deal` them have run."""
    return task(merge_dealt, [tree_reduce(merge_dealt, chunks, 64)])


def rows_by_part(parts: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows of each of `count` parts, from each row's part. Rows of part −1 are in none."""
    order = np.argsort(parts.astype(np.int16, copy=False), kind="stable")
    return np.split(order, np.searchsorted(parts[order], np.arange(count)))[1:]


def as_arrays(rows: np.ndarray | csr_array) -> list[np.ndarray]:
    """Rows × variables as one array, or as three if they are sparse."""
    if isinstance(rows, np.ndarray):
        return [rows]
    return [rows.data, rows.indices.astype(np.int32, copy=False), rows.indptr.astype(np.int32, copy=False)]


def as_rows(arrays: Sequence[np.ndarray], width: int) -> np.ndarray | csr_array:
    """The reverse of `as_arrays`."""
    return arrays[0] if len(arrays) == 1 else csr_array(tuple(arrays), shape=(len(arrays[2]) - 1, width))
