"""What one pass learns about each variable. Statistics of adjacent chunks of rows merge exactly."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from histnet_dask.stats.hashing import mix
from histnet_dask.stats.sparse import Chunk, rows_at

#: A variable with more distinct values than this has no histogram, and is ranked by sorting.
MAX_DISTINCT = 2**16
#: The sample holds about this many pairs of adjacent rows.
SAMPLED_PAIRS = 8192

Histogram = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class ColumnStats:
    """Arrays have one entry per variable, and ignore missing values."""

    rows: int
    complete: int
    missing: np.ndarray
    #: How many values are 0, and how many are below.
    zeros: np.ndarray
    negatives: np.ndarray
    low: np.ndarray
    high: np.ndarray
    total: np.ndarray
    #: Sorted distinct values and how often each occurs. None past MAX_DISTINCT, or if known to be continuous.
    histograms: list[Histogram | None]
    #: The rows that are `sampled`, and their positions in the table.
    sample: np.ndarray
    sample_rows: np.ndarray

    @property
    def present(self) -> np.ndarray:
        """In how many rows each has a value. Here `complete` must be the rows that were counted."""
        return np.asarray(self.complete - self.missing)

    @property
    def positives(self) -> np.ndarray:
        return np.asarray(self.present - self.zeros - self.negatives)

    def select(self, columns: np.ndarray) -> "ColumnStats":
        """The column statistics of some variables. `complete` still counts the rows that had all of the former."""
        return replace(
            self,
            **{name: getattr(self, name)[columns] for name in BY_VARIABLE},
            histograms=[self.histograms[j] for j in columns],
            sample=self.sample if np.array_equal(columns, np.arange(len(self.low))) else self.sample[:, columns],
        )


#: The fields that have a number for each variable; and those of them that add up over rows.
BY_VARIABLE = ("missing", "zeros", "negatives", "total", "low", "high")
_SUMS = BY_VARIABLE[:4]


def sampled(positions: np.ndarray, spread: int) -> np.ndarray:
    """Which of these rows are in the sample, where there are `spread` rows to choose from.

    Pairs of adjacent rows are chosen by a hash, so no pattern in a table can keep its rows out.
    """
    every = spread // SAMPLED_PAIRS
    if every <= 2:
        return np.ones(len(positions), bool)
    return np.asarray(mix(positions >> 1) < np.uint64(2**65 // every))


def occurrences(values: np.ndarray, high: float) -> np.ndarray:
    """How often each whole number from 0 to `high` occurs. Bytes are counted two at a time, in half the time."""
    if high > 255 or len(values) < 2**16:
        return np.bincount(values.astype(np.intp))
    small = np.ascontiguousarray(values, np.uint8)
    pairs = np.bincount(small[: len(small) & ~1].view(np.uint16), minlength=256 * (int(high) + 1)).reshape(-1, 256)
    counts = pairs.sum(axis=1) + pairs.sum(axis=0)[: len(pairs)]
    counts[small[-1]] += len(small) & 1
    return np.asarray(counts)


def _histogram(values: np.ndarray, low: float, high: float) -> Histogram | None:
    if values.dtype.kind in "iu" and high - low < 4 * MAX_DISTINCT:
        low = 0 if 0 <= low <= high <= 255 else low
        counts = occurrences(values.astype(np.intp) - int(low) if low else values, high - low)
        seen = np.flatnonzero(counts)
        distinct, counts = seen + low, counts[seen]
    else:
        distinct, counts = np.unique(values, return_counts=True)
    return (distinct.astype(np.float64), counts) if len(distinct) <= MAX_DISTINCT else None


def complete_rows(values: Chunk) -> np.ndarray | slice:
    """An index of the rows with no missing value."""
    held = values if isinstance(values, np.ndarray) else values.data
    if values.dtype.kind != "f" or not (gaps := np.isnan(held)).any():
        return slice(None)
    if isinstance(values, np.ndarray):
        return np.flatnonzero(~gaps.any(axis=1))
    return np.delete(np.arange(values.shape[0]), values.indices[gaps])


def transposed(values: np.ndarray) -> np.ndarray:
    """A contiguous transpose. If that takes a copy, it is made in tiles that fit the cache: several times faster."""
    if values.flags.f_contiguous:
        return values.T
    out = np.empty(values.shape[::-1], values.dtype)
    for start in range(0, len(values), 1024):
        out[:, start : start + 1024] = values[start : start + 1024].T
    return out


def _sparse_summaries(chunk: csc_array, continuous: Container[int]) -> dict[str, Any]:
    """The fields BY_VARIABLE and the histograms, for all the columns at once."""
    rows, width = chunk.shape
    # Each column gets one 0, to stand for all of them.
    values = np.insert(chunk.data.astype(np.float64), chunk.indptr[:-1], 0)
    bounds = chunk.indptr + np.arange(width + 1)
    for start, stop in pairwise(bounds.tolist()):
        values[start:stop].sort()
    is_first = np.append(True, values[1:] != values[:-1])
    is_first[bounds[:-1]] = True
    firsts = np.flatnonzero(is_first)
    distinct = values[firsts]
    counts = np.diff(firsts, append=len(values))
    counts[distinct == 0] += rows - 1 - np.diff(chunk.indptr)

    held = (counts > 0) & ~np.isnan(distinct)
    distinct = distinct[held]
    counts = counts[held]
    ends = np.searchsorted(firsts[held], bounds)
    has_values = np.diff(ends) > 0
    starts = ends[:-1][has_values]
    missing, total = np.full(width, rows, np.int64), np.zeros(width)
    zeros, negatives = np.zeros((2, width), np.int64)
    low, high = np.full(width, np.inf), np.full(width, -np.inf)
    missing[has_values] -= np.add.reduceat(counts, starts)
    zeros[has_values] = np.add.reduceat(counts * (distinct == 0), starts)
    negatives[has_values] = np.add.reduceat(counts * (distinct < 0), starts)
    with np.errstate(invalid="ignore", over="ignore"):
        total[has_values] = np.add.reduceat(distinct * counts, starts)
    low[has_values] = distinct[starts]
    high[has_values] = distinct[ends[1:][has_values] - 1]
    histograms = [
        None if j in continuous or b - a > MAX_DISTINCT else (distinct[a:b].copy(), counts[a:b].copy())
        for j, (a, b) in enumerate(pairwise(ends.tolist()))
    ]
    return dict(zip(BY_VARIABLE, (missing, zeros, negatives, total, low, high), strict=True), histograms=histograms)


def _dense_summaries(values: np.ndarray, has_gaps: bool, continuous: Container[int]) -> dict[str, Any]:
    width = values.shape[1]
    (missing, zeros, negatives), total = np.zeros((3, width), np.int64), np.zeros(width)
    low, high = np.full(width, np.inf), np.full(width, -np.inf)
    histograms: list[Histogram | None] = []
    for j, column in enumerate(transposed(values)):
        present = column[~np.isnan(column)] if has_gaps else column
        missing[j] = len(column) - len(present)
        if len(present):
            low[j], high[j] = present.min(), present.max()
            with np.errstate(invalid="ignore", over="ignore"):
                total[j] = present.sum(dtype=np.float64)
        zeros[j] = np.count_nonzero(present == 0) if low[j] <= 0 else 0
        negatives[j] = np.count_nonzero(present < 0) if low[j] < 0 else 0
        if j in continuous:
            histograms.append(None)
        else:
            histograms.append(_histogram(present, low[j], high[j]) if len(present) else (total[:0], missing[:0]))
    return dict(zip(BY_VARIABLE, (missing, zeros, negatives, total, low, high), strict=True), histograms=histograms)


def chunk_stats(
    values: Chunk, positions: np.ndarray, spread: int, complete_only: bool = False, continuous: Container[int] = ()
) -> ColumnStats:
    """The column statistics of rows × variables that are at these positions. `spread` is as in `sampled`.

    Columns that are known to be `continuous` need get no histogram.
    """
    rows = values.shape[0]
    whole = complete_rows(values)
    complete = len(positions[whole])
    if complete_only:
        values = rows_at(values, whole)
        positions = positions[whole]
    taken = np.flatnonzero(sampled(positions, spread))
    if isinstance(values, np.ndarray):
        sample, summaries = values[taken], _dense_summaries(values, complete < len(values), continuous)
    else:
        sample, summaries = values[taken].toarray(order="C"), _sparse_summaries(values, continuous)
    return ColumnStats(rows, complete, **summaries, sample=np.ascontiguousarray(sample), sample_rows=positions[taken])


def _merged(parts: Sequence[Histogram]) -> Histogram:
    values = np.concatenate([values for values, _ in parts])
    order = np.argsort(values)
    values = values[order]
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
    return values[firsts], np.add.reduceat(np.concatenate([counts for _, counts in parts])[order], firsts)


def _merged_if_few(parts: Sequence[Histogram | None]) -> Histogram | None:
    known = [part for part in parts if part is not None]
    merged = _merged(known) if len(known) == len(parts) else None
    return merged if merged and len(merged[0]) <= MAX_DISTINCT else None


def merge_stats(parts: Sequence[ColumnStats]) -> ColumnStats:
    """The column statistics of chunks laid end to end."""
    with np.errstate(invalid="ignore", over="ignore"):
        sums = {name: np.sum([getattr(part, name) for part in parts], axis=0) for name in _SUMS}
    return ColumnStats(
        rows=sum(part.rows for part in parts),
        complete=sum(part.complete for part in parts),
        **sums,
        low=np.min([part.low for part in parts], axis=0),
        high=np.max([part.high for part in parts], axis=0),
        histograms=[_merged_if_few(each) for each in zip(*(p.histograms for p in parts), strict=True)],
        sample=np.concatenate([part.sample for part in parts]),
        sample_rows=np.concatenate([part.sample_rows for part in parts]),
    )


def side_by_side(parts: Sequence[ColumnStats]) -> ColumnStats:
    """The column statistics of several sets of variables on the same rows. `complete` is exact only without gaps."""
    numbers: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in BY_VARIABLE}
    return replace(
        parts[0],
        complete=min(part.complete for part in parts),
        **numbers,
        histograms=[histogram for part in parts for histogram in part.histograms],
        sample=np.hstack([part.sample for part in parts]),
    )


def _less(whole: Histogram | None, part: Histogram | None) -> Histogram | None:
    if whole is None or part is None:
        return None
    counts = whole[1].copy()
    counts[np.searchsorted(whole[0], part[0])] -= part[1]
    return whole[0][counts > 0], counts[counts > 0]


def stats_without(whole: ColumnStats, part: ColumnStats) -> ColumnStats:
    """The column statistics of a table less some of its rows. A variable with no histogram keeps its range."""
    histograms = [_less(*both) for both in zip(whole.histograms, part.histograms, strict=True)]
    low, high = whole.low.copy(), whole.high.copy()
    for j, histogram in enumerate(histograms):
        if histogram:
            low[j], high[j] = histogram[0].min(initial=np.inf), histogram[0].max(initial=-np.inf)
    staying = ~np.isin(whole.sample_rows, part.sample_rows)
    with np.errstate(invalid="ignore"):
        sums = {name: getattr(whole, name) - getattr(part, name) for name in _SUMS}
    return ColumnStats(
        rows=whole.rows - part.rows,
        complete=whole.complete - part.complete,
        **sums,
        low=low,
        high=high,
        histograms=histograms,
        sample=whole.sample[staying],
        sample_rows=whole.sample_rows[staying],
    )
