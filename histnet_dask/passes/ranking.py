"""Exact ranks of continuous variables in bounded memory: a sample sort through scratch files. See `sort_plan`.

1. Each chunk deals the values of its buckets, and their sizes, to the shares.
2. Each share ranks its buckets, and deals the ranks back to the chunks. On threads, it writes them over the values.
3. Each chunk reads its piece of every share, and puts the ranks in the order of its rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
from dask.delayed import Delayed

from histnet_dask.clusters.clients import current_client
from histnet_dask.clusters.graph import constant, task, tree_reduce
from histnet_dask.clusters.passes import Pass
from histnet_dask.errors import HistnetError
from histnet_dask.filesystems import Local, Place
from histnet_dask.passes.shuffle import Dealt, Scratch, deal, merge_dealt
from histnet_dask.passes.sort_plan import MAX_BUCKETS, SortPlan, bounds_of, plan_sort
from histnet_dask.stats.ranks import doubled_ranks

MAX_ROWS = 2**31 - 1


@dataclass(frozen=True)
class EndToEnd:
    """A chunk's values of some variables, one variable after another. The j-th has those from bounds[j] on."""

    values: np.ndarray
    bounds: np.ndarray

    def __getitem__(self, j: int) -> np.ndarray:
        return self.values[self.bounds[j] : self.bounds[j + 1]]

    def joined(self, variables: range) -> np.ndarray:
        return self.values[self.bounds[variables.start] : self.bounds[variables.stop]]

    def take(self, which: np.ndarray) -> "EndToEnd":
        """For `which` in rising order."""
        if len(which) == len(self.bounds) - 1:
            return self
        return EndToEnd(np.concatenate([self[j] for j in which]), bounds_of(np.diff(self.bounds)[which]))


def _kernels() -> Any:
    """Only long columns repay the half second that numba takes to load."""
    return import_module("histnet_dask.stats.buckets")


def _deal(plan: SortPlan, folder: Place, columns: EndToEnd, chunk: int) -> tuple[np.ndarray, Dealt]:
    """Returns the sizes of the chunk's buckets too. A last piece keeps those, and the bucket of each value."""
    sizes = np.zeros(len(plan.written), np.int64) if plan.splitters else np.diff(columns.bounds).astype(np.int64)
    buckets = EndToEnd(np.empty(len(columns.values) if plan.splitters else 0, np.uint8), columns.bounds)

    def pieces() -> Iterator[list[np.ndarray]]:
        for variables, shares in plan.stripes():
            left = _dealt(plan, columns, variables, buckets, sizes) if plan.splitters else columns.joined(variables)
            for own in map(plan.buckets_in, shares):
                count = sizes[own] @ plan.written[own]
                yield [left[:count], sizes[own]]
                left = left[count:]
        yield [buckets.values, sizes]

    return sizes, deal(folder, chunk, pieces())


def _dealt(plan: SortPlan, columns: EndToEnd, variables: range, buckets: EndToEnd, sizes: np.ndarray) -> np.ndarray:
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
    values: Dealt
    #: For each bucket, its values in all chunks.
    sizes: np.ndarray
    #: Where the shares deal their ranks; None if those take the place of the values.
    ranks_folder: Place | None
    ranks: Dealt | None = None

    @cached_property
    def below(self) -> np.ndarray:
        """For each bucket, how many of its variable's values lie below its own."""
        before, variables = bounds_of(self.sizes), self.plan.variables
        return np.asarray(before[:-1] - np.repeat(before[variables[:-1]], np.diff(variables)))

    @cached_property
    def _pieces(self) -> np.ndarray:
        """chunks × shares: the values in each piece."""
        return self.values.lengths()[:, :-1]

    def rank_share(self, share: int) -> Dealt | None:
        plan, own = self.plan, self.plan.buckets_in(share)
        ends = bounds_of(self._pieces[:, share])
        sizes = np.empty((len(self._pieces), own.stop - own.start), np.int64)
        # Each piece's sizes land where the next piece is about to go.
        held = np.empty(ends[-1] * plan.dtype.itemsize + sizes[0].nbytes, np.uint8)
        for chunk in range(len(sizes)):
            start, stop = ends[chunk : chunk + 2] * plan.dtype.itemsize
            self.values.fill(chunk, share, held[start : stop + sizes[0].nbytes])
            sizes[chunk] = held[stop : stop + sizes[0].nbytes].view(np.int64)
        values = held[: -sizes[0].nbytes].view(plan.dtype)

        sizes *= plan.written[own]
        starts = np.cumsum(sizes).reshape(sizes.shape) - sizes
        # A bucket's ranks take the place of its values, where they are as wide.
        ranks = values.view(np.uint32) if values.itemsize == 4 else np.empty(len(values), np.uint32)
        rank = _kernels().rank_runs if plan.splitters else _rank_runs
        for k in np.flatnonzero(sizes.any(axis=0)):
            rank(values, starts[:, k].copy(), sizes[:, k].copy(), int(self.below[own][k]), ranks)
        by_chunk = np.split(ranks, ends[1:-1])
        if self.ranks_folder:
            return deal(self.ranks_folder, share, ([own] for own in by_chunk))
        for chunk, own_ranks in enumerate(by_chunk):
            self.values.overwrite(chunk, share, own_ranks)
        return None

    def doubled_ranks(self, chunk: int) -> np.ndarray:
        """Twice the rank of each value of a chunk's EndToEnd, among those of its variable in all chunks."""
        plan, ends = self.plan, bounds_of(self._pieces[chunk])

        def read(shares: range) -> np.ndarray:
            """With spare places after the ranks."""
            within = ends[shares.start : shares.stop + 1] - ends[shares.start]
            ranks = np.empty(within[-1] + MAX_BUCKETS, np.uint32)
            for share, start, stop in zip(shares, within, within[1:], strict=False):
                if self.ranks:
                    self.ranks.fill(share, chunk, ranks[start:stop])
                else:
                    self.values.fill(chunk, share, ranks[start:stop])
            return ranks

        if not plan.splitters:
            return read(range(len(ends) - 1))[:-MAX_BUCKETS]
        sizes, buckets = self._buckets(chunk)
        in_order = EndToEnd(np.empty(len(buckets.values), np.uint32), buckets.bounds)
        for variables, shares in plan.stripes():
            self._fetch(read(shares), variables, buckets, sizes, in_order)
        return in_order.values

    def _buckets(self, chunk: int) -> tuple[np.ndarray, EndToEnd]:
        """The size of each bucket in this chunk, and the bucket of each value."""
        self.values.fill(chunk, -1, sizes := np.empty(len(self.sizes), np.int64), first=1)
        bounds = bounds_of(sizes)[self.plan.variables]
        self.values.fill(chunk, -1, buckets := np.empty(bounds[-1], np.uint8))
        return sizes, EndToEnd(buckets, bounds)

    def _fetch(self, ranks: np.ndarray, variables: range, buckets: EndToEnd, sizes: np.ndarray, out: EndToEnd) -> None:
        """The reverse of `_dealt`."""
        plan, spare, done = self.plan, len(ranks) - MAX_BUCKETS, 0
        for j in variables:
            own = plan.buckets_of(j)
            ranks[spare : spare + own.stop - own.start] = 2 * self.below[own] + self.sizes[own] + 1
            _kernels().fetch_ranks(ranks, buckets[j], *plan.cursors(sizes[own], j, done, spare), out[j])
            done += int(sizes[own] @ plan.written[own])


def _merge(parts: list[tuple[np.ndarray, Dealt]]) -> tuple[np.ndarray, Dealt]:
    return np.sum([sizes for sizes, _ in parts], axis=0), merge_dealt([dealt for _, dealt in parts])


def _unranked(plan: SortPlan, dealt: tuple[np.ndarray, Dealt], ranks_folder: Place | None) -> SortedColumns:
    return SortedColumns(plan, dealt[1], dealt[0], ranks_folder)


def refuse_too_long(rows: int) -> None:
    if rows > MAX_ROWS:
        raise HistnetError(f"Continuous values can be ranked in {MAX_ROWS:,} rows at most. Use --transform log.")


def sorted_columns(
    chunks: list[Delayed], samples: Sequence[np.ndarray], expected: np.ndarray, scratch: Scratch
) -> Pass[SortedColumns]:
    """Ranks the EndToEnd that these tasks give.

    Each variable has a sample of its values, and about `expected` in all. Both decide only how the work is divided.
    """
    plan, folder = plan_sort(samples, expected, len(chunks)), scratch.folder()
    shared = constant(plan)
    # On a cluster, a task may have to run twice.
    in_place = plan.dtype.itemsize >= 4 and current_client() is None and isinstance(folder, Local)
    dealt = tree_reduce(_merge, [task(_deal, shared, folder, columns, i) for i, columns in enumerate(chunks)])
    unranked = task(_unranked, shared, dealt, None if in_place else scratch.folder())
    shares = [task(SortedColumns.rank_share, unranked, share) for share in range(len(plan.shares) - 1)]
    return Pass(
        "Ranking",
        [unranked, shares],
        lambda found: replace(found[0], ranks=None if in_place else merge_dealt(found[1])),
    )
