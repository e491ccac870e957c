"""Exact ranks of continuous variables in bounded memory: a sample sort through scratch files.

1. Each slab sorts its own values, and cuts them at splitters taken from the survey's sample.
2. Each bucket between two splitters gathers its piece of every slab, and ranks them together.
3. Each slab gathers its ranks from the buckets, and puts them back in the order of its rows.

A slab with a long tie writes each value once, so a value that fills most of a column cannot swell its bucket.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import dask
import numpy as np

from histnet_dask.compute.graph import constant, run, task
from histnet_dask.compute.selection import Usable
from histnet_dask.errors import HistnetError
from histnet_dask.stats.ranks import doubled_ranks, sort_with_order
from histnet_dask.stats.survey import complete_rows, transposed

BUCKET_VALUES = 2**19
_LONG_TIE = 32
MOST_ROWS = 2**31 - 1


def _read(path: Path, offset: int, out: np.ndarray) -> np.ndarray:
    with open(path, "rb", buffering=0) as file:
        file.seek(offset)
        if file.readinto(out.data) != out.nbytes:
            raise HistnetError(f"The scratch file {path} is cut short. Check the disk, and run this again.")
    return out


def _sort_slab(
    values: np.ndarray, columns: np.ndarray, splitters: list[np.ndarray], folder: Path, slab: int
) -> np.ndarray:
    """Writes each column sorted or, if it has a long tie, its distinct values and then their counts.

    Returns, per column and splitter (with both ends), the values written and the rows that lie before it.
    """
    if not folder.is_dir():
        raise HistnetError(
            f"A worker cannot see {folder}. Keep the store on a file system that all workers share; "
            "for data in memory, set Dask's temporary-directory to one."
        )
    by_column = transposed(values[complete_rows(values)])
    cuts = np.zeros((len(columns), 2, len(splitters[0]) + 2), np.int32)
    with open(folder / f"slab-{slab}", "wb") as file:
        for j, ordered in enumerate(by_column[column] for column in columns):
            ordered.sort()
            cuts[j, :, 1:] = [*np.searchsorted(ordered, splitters[j]), len(ordered)]
            if (ordered[_LONG_TIE:] == ordered[:-_LONG_TIE]).any():
                starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
                cuts[j, 0] = np.searchsorted(starts, cuts[j, 1])
                file.write(ordered[starts[:-1]].data)
                file.write(np.diff(starts).astype(np.uint32).data)
            else:
                file.write(ordered.data)
    return cuts


@dataclass(frozen=True)
class SortedColumns:
    """Where the sort left everything. Arrays are indexed by slab and column."""

    folder: Path
    dtype: np.dtype
    #: Values written before each splitter.
    cuts: np.ndarray
    #: Whether counts follow the values.
    counted: np.ndarray
    #: Where a column starts in its slab's file, in bytes.
    offsets: np.ndarray
    #: Rows in all slabs before each splitter, by column.
    below: np.ndarray

    def _counts(self, slab: int, j: int, start: int, out: np.ndarray) -> np.ndarray:
        offset = int(self.offsets[slab, j]) + self.dtype.itemsize * int(self.cuts[slab, j, -1]) + 4 * start
        return _read(self.folder / f"slab-{slab}", offset, out)

    def rank_bucket(self, j: int, bucket: int) -> None:
        spans = self.cuts[:, j, bucket : bucket + 2]
        values, done = np.empty(np.diff(spans).sum(), self.dtype), 0
        counts = np.ones(len(values), np.uint32) if self.counted[:, j].any() else None
        for slab, (start, stop) in enumerate(spans.tolist()):
            piece = slice(done, done := done + stop - start)
            if stop > start:
                offset = int(self.offsets[slab, j]) + self.dtype.itemsize * start
                _read(self.folder / f"slab-{slab}", offset, values[piece])
                if counts is not None and self.counted[slab, j]:
                    self._counts(slab, j, start, counts[piece])
        ranks = doubled_ranks(values, counts)
        ranks += 2 * int(self.below[j, bucket])
        (self.folder / f"ranks-{j}-{bucket}").write_bytes(ranks.data)

    def doubled_ranks(self, slab: int, j: int, values: np.ndarray, out: np.ndarray) -> None:
        """Fills `out` with twice the ranks, among all rows, of `values`: the slab's j-th sorted column."""
        cuts, before = self.cuts[slab, j].tolist(), np.diff(self.cuts[:slab, j]).sum(axis=0)
        ranks = np.empty(cuts[-1], np.uint32)
        for bucket, (start, stop) in enumerate(pairwise(cuts)):
            if stop > start:
                _read(self.folder / f"ranks-{j}-{bucket}", 4 * int(before[bucket]), ranks[start:stop])
        if self.counted[slab, j]:
            ranks = np.repeat(ranks, self._counts(slab, j, 0, np.empty_like(ranks)))
        # Sorting again is cheaper than keeping the order on disk.
        out[sort_with_order(values)[0]] = ranks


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
        cuts, counted = both[:, :, 0].copy(), both[:, :, 0, -1] < both[:, :, 1, -1]
        sizes = cuts[:, :, -1].astype(np.int64) * (sample.dtype.itemsize + 4 * counted)
        below = both[:, :, 1].sum(axis=0, dtype=np.int64)
        columns = SortedColumns(folder, sample.dtype, cuts, counted, np.cumsum(sizes, axis=1) - sizes, below)
        shared = constant(columns)
        run(
            "Ranking",
            [task(SortedColumns.rank_bucket, shared, j, b) for j in range(len(which)) for b in range(buckets)],
        )
        yield columns
