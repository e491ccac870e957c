"""Exact ranks of continuous variables in bounded memory: a sample sort through scratch files. See `sort_plan`.

1. Each chunk writes one file, with a piece for each share: the values of its buckets, and their sizes.
2. Each share reads its piece of every chunk, ranks its buckets, and writes one file with a piece for each chunk.
   On threads, it writes the ranks over the values.
3. Each chunk reads its piece of every share, and puts the ranks in the order of its rows.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from dask.delayed import Delayed

from histnet_dask.clusters.clients import current_client
from histnet_dask.clusters.graph import constant, on_threads, run, task, tree_reduce
from histnet_dask.errors import HistnetError
from histnet_dask.filesystems import Local, Place
from histnet_dask.passes.scratch import own_folder, write_shared
from histnet_dask.passes.sort_plan import MAX_BUCKETS, SortPlan, bounds_of, plan_sort
from histnet_dask.stats.ranks import doubled_ranks

MAX_ROWS = 2**31 - 1


@dataclass(frozen=True)
class Columns:
    """A chunk's values of some variables, one variable after another. The j-th has those from bounds[j] on."""

    values: np.ndarray
    bounds: np.ndarray

    def __getitem__(self, j: int) -> np.ndarray:
        return self.values[self.bounds[j] : self.bounds[j + 1]]

    def joined(self, variables: range) -> np.ndarray:
        return self.values[self.bounds[variables.start] : self.bounds[variables.stop]]

    def take(self, which: np.ndarray) -> "Columns":
        """For `which` in rising order."""
        if len(which) == len(self.bounds) - 1:
            return self
        return Columns(np.concatenate([self[j] for j in which]), bounds_of(np.diff(self.bounds)[which]))


def _kernels() -> Any:
    """Only long columns repay the half second that numba takes to load."""
    return import_module("histnet_dask.stats.buckets")


def _deal(plan: SortPlan, folder: Place, columns: Columns, chunk: int) -> tuple[np.ndarray, np.ndarray]:
    """Writes the chunk's files. Returns the sizes of its buckets and, as one row, the values in each share."""
    sizes = np.zeros(len(plan.written), np.int64) if plan.splitters else np.diff(columns.bounds).astype(np.int64)
    buckets = Columns(np.empty(len(columns.values) if plan.splitters else 0, np.uint8), columns.bounds)

    def pieces() -> Iterator[memoryview]:
        for variables, shares in plan.stripes():
            left = _dealt(plan, columns, variables, buckets, sizes) if plan.splitters else columns.joined(variables)
            for own in map(plan.buckets_in, shares):
                count = sizes[own] @ plan.written[own]
                yield left[:count].data
                yield sizes[own].data
                left = left[count:]

    write_shared(folder / f"chunk-{chunk}", pieces())
    if plan.splitters:
        write_shared(folder / f"buckets-{chunk}", [sizes.data, buckets.values.data])
    return sizes, np.diff(bounds_of(sizes * plan.written)[plan.shares])[None].astype(np.int32)


def _dealt(plan: SortPlan, columns: Columns, variables: range, buckets: Columns, sizes: np.ndarray) -> np.ndarray:
    """These variables' written values, bucket by bucket. It fills in their `buckets` and `sizes`."""
    spare, done = len(columns.joined(variables)), 0
    dealt = np.empty(spare + MAX_BUCKETS, plan.dtype)
    for j in variables:
        own = plan.buckets_of(j)
        _kernels().find_buckets(columns[j], plan.splitters[j], buckets[j], sizes[own])
        _kernels().deal_values(columns[j], buckets[j], *plan.cursors(sizes[own], j, done, spare), dealt)
        done += int(sizes[own] @ plan.written[own])
    return dealt


def _rank_runs(values: np.ndarray, starts: np.ndarray, sizes: np.ndarray, below: int, ranks: np.ndarray) -> None:
    """`buckets.rank_runs`, without numba."""
    runs = [slice(*ends) for ends in zip(starts.tolist(), (starts + sizes).tolist(), strict=True)]
    found = doubled_ranks(np.concatenate([values[own] for own in runs]))
    for own, part in zip(runs, np.split(found, np.cumsum(sizes[:-1])), strict=True):
        np.add(part, 2 * below, out=ranks[own])


@dataclass(frozen=True)
class SortedColumns:
    """Where the sort left everything."""

    plan: SortPlan
    folder: Place
    #: The folder, if ranks may take the place of values in its files. On a cluster, a task may have to run twice.
    in_place: Local | None
    #: chunks × shares: the values in each piece.
    pieces: np.ndarray
    #: For each bucket, its values in all chunks, and how many of its variable's lie below them.
    sizes: np.ndarray
    below: np.ndarray

    def rank_share(self, share: int) -> None:
        plan, own = self.plan, self.plan.buckets_in(share)
        offsets = 8 * own.start + plan.dtype.itemsize * self.pieces[:, :share].sum(axis=1, dtype=np.int64)
        ends = bounds_of(self.pieces[:, share])
        sizes = np.empty((len(offsets), own.stop - own.start), np.int64)
        # Each piece's sizes land where the next piece is about to go.
        held = np.empty(ends[-1] * plan.dtype.itemsize + sizes[0].nbytes, np.uint8)
        for chunk, offset in enumerate(offsets.tolist()):
            start, stop = ends[chunk : chunk + 2] * plan.dtype.itemsize
            (self.folder / f"chunk-{chunk}").fill(offset, held[start : stop + sizes[0].nbytes].data)
            sizes[chunk] = held[stop : stop + sizes[0].nbytes].view(np.int64)
        values = held[: -sizes[0].nbytes].view(plan.dtype)

        sizes *= plan.written[own]
        starts = np.cumsum(sizes).reshape(sizes.shape) - sizes
        # A bucket's ranks take the place of its values, where they are as wide.
        ranks = values.view(np.uint32) if values.itemsize == 4 else np.empty(len(values), np.uint32)
        rank = _kernels().rank_runs if plan.splitters else _rank_runs
        for k in np.flatnonzero(sizes.any(axis=0)):
            rank(values, starts[:, k].copy(), sizes[:, k].copy(), int(self.below[own][k]), ranks)
        if self.in_place:
            for chunk, offset in enumerate(offsets.tolist()):
                (self.in_place / f"chunk-{chunk}").overwrite(offset, ranks[ends[chunk] : ends[chunk + 1]].data)
        else:
            (self.folder / f"ranks-{share}").write(ranks.data)

    def doubled_ranks(self, chunk: int) -> np.ndarray:
        """Twice the rank of each value of a chunk's Columns, among those of its variable in all chunks."""
        plan, ends = self.plan, bounds_of(self.pieces[chunk])
        if self.in_place:
            offsets = 8 * plan.shares[:-1] + plan.dtype.itemsize * ends[:-1]
        else:
            offsets = 4 * self.pieces[:chunk].sum(axis=0, dtype=np.int64)

        def read(shares: range) -> np.ndarray:
            """With spare places after the ranks."""
            within = ends[shares.start : shares.stop + 1] - ends[shares.start]
            ranks = np.empty(within[-1] + MAX_BUCKETS, np.uint32)
            for share, start, stop in zip(shares, within, within[1:], strict=False):
                file = self.folder / (f"chunk-{chunk}" if self.in_place else f"ranks-{share}")
                file.fill(int(offsets[share]), ranks[start:stop].data)
            return ranks

        if not plan.splitters:
            return read(range(len(offsets)))[:-MAX_BUCKETS]
        sizes, buckets = self._buckets(chunk)
        in_order = Columns(np.empty(len(buckets.values), np.uint32), buckets.bounds)
        for variables, shares in plan.stripes():
            self._fetch(read(shares), variables, buckets, sizes, in_order)
        return in_order.values

    def _buckets(self, chunk: int) -> tuple[np.ndarray, Columns]:
        """The size of each bucket in this chunk, and the bucket of each value."""
        file = self.folder / f"buckets-{chunk}"
        file.fill(0, (sizes := np.empty(len(self.sizes), np.int64)).data)
        bounds = bounds_of(sizes)[self.plan.variables]
        file.fill(sizes.nbytes, (buckets := np.empty(bounds[-1], np.uint8)).data)
        return sizes, Columns(buckets, bounds)

    def _fetch(self, ranks: np.ndarray, variables: range, buckets: Columns, sizes: np.ndarray, out: Columns) -> None:
        """The reverse of `_dealt`."""
        plan, spare, done = self.plan, len(ranks) - MAX_BUCKETS, 0
        for j in variables:
            own = plan.buckets_of(j)
            ranks[spare : spare + own.stop - own.start] = 2 * self.below[own] + self.sizes[own] + 1
            _kernels().fetch_ranks(ranks, buckets[j], *plan.cursors(sizes[own], j, done, spare), out[j])
            done += int(sizes[own] @ plan.written[own])

    @property
    def counts(self) -> np.ndarray:
        """The number of each variable's values."""
        return np.add.reduceat(self.sizes, self.plan.variables[:-1])


def _merge(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    return np.sum([sizes for sizes, _ in parts], axis=0), np.concatenate([pieces for _, pieces in parts])


def _remove(folder: Local, chunks: range) -> None:
    for chunk in chunks:
        (folder / f"chunk-{chunk}").remove()


def refuse_too_long(rows: int) -> None:
    if rows > MAX_ROWS:
        raise HistnetError(f"Continuous values can be ranked in {MAX_ROWS:,} rows at most. Use --transform log.")


@contextmanager
def sorted_columns(
    chunks: list[Delayed], samples: Sequence[np.ndarray], expected: np.ndarray, scratch: Place | None
) -> Iterator[SortedColumns]:
    """Ranks the Columns that these tasks give. The ranks can be read until the block ends.

    Each variable has a sample of its values, and about `expected` in all. Both decide only how the work is divided.
    """
    plan = plan_sort(samples, expected, len(chunks))
    with own_folder(scratch) as folder:
        shared = constant(plan)
        dealt = [task(_deal, shared, folder, columns, i) for i, columns in enumerate(chunks)]
        sizes, pieces = run("Sorting", tree_reduce(_merge, dealt))
        before = bounds_of(sizes)
        below = before[:-1] - np.repeat(before[plan.variables[:-1]], np.diff(plan.variables))
        may_overwrite = plan.dtype.itemsize >= 4 and current_client() is None
        in_place = folder if may_overwrite and isinstance(folder, Local) else None
        columns = SortedColumns(plan, folder, in_place, pieces, sizes, below)
        shared = constant(columns)
        run("Ranking", [task(SortedColumns.rank_share, shared, share) for share in range(pieces.shape[1])])
        yield columns
        if in_place:
            # Freeing gigabytes of cached pages takes a core half a second.
            on_threads(lambda first: _remove(in_place, range(first, len(chunks), 8)), range(8))
