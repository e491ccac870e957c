"""Exact ranks of continuous variables in bounded memory: a sample sort through scratch files.

1. Each slab sorts its own values, and cuts them at splitters taken from the survey's sample.
2. Each bucket between two splitters gathers its piece of every slab, and ranks them together.
3. Each slab gathers its ranks from the buckets, and puts them back in the order of its rows.

A slab writes each distinct value once, so a value that fills most of a column cannot swell its bucket.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dask
import numpy as np

from histnet_dask.compute.graph import constant, run, task
from histnet_dask.compute.selection import Usable
from histnet_dask.errors import HistnetError
from histnet_dask.stats.ranks import doubled_ranks, sort_with_order
from histnet_dask.stats.survey import complete_rows, transposed

BUCKET_VALUES = 2**20
MOST_ROWS = 2**31 - 1


def _read(path: Path, dtype: np.dtype | type, count: int, offset: int) -> np.ndarray:
    values = np.empty(count, dtype)
    with open(path, "rb", buffering=0) as file:
        file.seek(offset)
        if file.readinto(values.data) != values.nbytes:
            raise HistnetError(f"The scratch file {path} is cut short. Check the disk, and run this again.")
    return values


def _sort_slab(
    values: np.ndarray, columns: np.ndarray, splitters: list[np.ndarray], folder: Path, slab: int
) -> np.ndarray:
    """Writes, per column: the order, the distinct values and, if any is tied, their counts.

    Returns, per column and splitter (with both ends), the distinct values and the rows that lie before it.
    """
    if not folder.is_dir():
        raise HistnetError(
            f"A worker cannot see {folder}. Keep the store on a file system that all workers share; "
            "for data in memory, set Dask's temporary-directory to one."
        )
    values = values[complete_rows(values)]
    cuts = np.zeros((len(columns), 2, len(splitters[0]) + 2), np.int32)
    with open(folder / f"slab-{slab}", "wb") as file:
        for j, column in enumerate(transposed(values)[columns] if len(values) else []):
            order, ordered = sort_with_order(column)
            starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
            tied = len(starts) <= len(ordered)
            distinct = ordered[starts[:-1]] if tied else ordered
            file.write(order.astype(np.uint32).data)
            file.write(distinct.data)
            if tied:
                file.write(np.diff(starts).astype(np.uint32).data)
            cuts[j, 0, 1:] = [*np.searchsorted(distinct, splitters[j]), len(distinct)]
            cuts[j, 1] = starts[cuts[j, 0]]
    return cuts


@dataclass(frozen=True)
class SortedColumns:
    """Where the sort left everything. Arrays are indexed by slab and column."""

    folder: Path
    dtype: np.dtype
    #: Distinct values before each splitter.
    cuts: np.ndarray
    rows: np.ndarray
    #: Where a column's order starts in its slab's file, in bytes.
    offsets: np.ndarray
    #: Rows in all slabs before each splitter, by column.
    below: np.ndarray

    def _counts(self, slab: int, j: int, start: int, stop: int) -> np.ndarray | None:
        rows, distinct = int(self.rows[slab]), int(self.cuts[slab, j, -1])
        if distinct == rows:
            return None
        offset = int(self.offsets[slab, j]) + 4 * rows + self.dtype.itemsize * distinct + 4 * start
        return _read(self.folder / f"slab-{slab}", np.uint32, stop - start, offset)

    def rank_bucket(self, j: int, bucket: int) -> None:
        values, counts = [], []
        for slab, (start, stop) in enumerate(self.cuts[:, j, bucket : bucket + 2].tolist()):
            if stop > start:
                offset = int(self.offsets[slab, j] + 4 * self.rows[slab]) + self.dtype.itemsize * start
                values.append(_read(self.folder / f"slab-{slab}", self.dtype, stop - start, offset))
                tied = self._counts(slab, j, start, stop)
                counts.append(np.ones(stop - start, np.uint32) if tied is None else tied)
        if values:
            ranks = doubled_ranks(np.concatenate(values), np.concatenate(counts))
            ranks += 2 * self.below[j, bucket]
            (self.folder / f"ranks-{j}-{bucket}").write_bytes(ranks.astype(np.uint32).data)

    def doubled_ranks(self, slab: int, j: int) -> np.ndarray:
        """Twice the ranks, among all rows, of the slab's complete rows in the j-th sorted column."""
        rows, sizes = int(self.rows[slab]), np.diff(self.cuts[: slab + 1, j])
        ranks = np.empty(rows, np.uint32)
        if rows:
            before = sizes[:-1].sum(axis=0)
            pieces = [
                _read(self.folder / f"ranks-{j}-{bucket}", np.uint32, size, 4 * int(before[bucket]))
                for bucket, size in enumerate(sizes[-1].tolist())
                if size
            ]
            ordered, tied = np.concatenate(pieces), self._counts(slab, j, 0, int(self.cuts[slab, j, -1]))
            order = _read(self.folder / f"slab-{slab}", np.uint32, rows, int(self.offsets[slab, j]))
            ranks[order.astype(np.intp)] = ordered if tied is None else np.repeat(ordered, tied)
        return ranks


@contextmanager
def sorted_columns(usable: Usable, which: np.ndarray) -> Iterator[SortedColumns]:
    """Ranks the variables at `which` of `usable.names`. The ranks can be read until the block ends."""
    if usable.rows > MOST_ROWS:
        raise HistnetError(f"Continuous values can be ranked in {MOST_ROWS:,} rows at most. Use --transform log.")
    source, sample = usable.source, usable.survey.sample
    buckets = min(-(-usable.rows // BUCKET_VALUES), max(1, len(sample)))
    places = np.arange(1, buckets) * len(sample) // buckets
    splitters = constant([np.sort(sample[:, j])[places] for j in which])
    parent = source.scratch or dask.config.get("temporary-directory", None)
    with tempfile.TemporaryDirectory(prefix="histnet-", dir=parent, ignore_cleanup_errors=True) as name:
        folder = Path(name).absolute()
        slabs = [
            task(_sort_slab, slab, usable.within[which], splitters, folder, i)
            for i, slab in enumerate(source.slabs(usable.required))
        ]
        both = np.array(run("Sorting", slabs))
        cuts, rows = both[:, :, 0].copy(), both[:, 0, 1, -1].astype(np.int64)
        distinct = cuts[:, :, -1].astype(np.int64)
        sizes = 4 * rows[:, None] + distinct * (sample.dtype.itemsize + 4 * (distinct < rows[:, None]))
        below = both[:, :, 1].sum(axis=0, dtype=np.int64)
        columns = SortedColumns(folder, sample.dtype, cuts, rows, np.cumsum(sizes, axis=1) - sizes, below)
        shared = constant(columns)
        run(
            "Ranking",
            [task(SortedColumns.rank_bucket, shared, j, b) for j in range(len(which)) for b in range(buckets)],
        )
        yield columns
