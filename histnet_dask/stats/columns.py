"""What one pass learns about each variable. Statistics of adjacent chunks of rows merge exactly."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array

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
    low: np.ndarray
    high: np.ndarray
    total: np.ndarray
    #: Sorted distinct values and how often each occurs. None past MAX_DISTINCT, or if known to be continuous.
    histograms: list[Histogram | None]
    #: Evenly spaced pairs of adjacent rows, and their positions in the table.
    sample: np.ndarray
    sample_rows: np.ndarray

    def select(self, columns: np.ndarray) -> "ColumnStats":
        """The column statistics of some variables. `complete` still counts the rows that had all of the former."""
        return replace(
            self,
            missing=self.missing[columns],
            low=self.low[columns],
            high=self.high[columns],
            total=self.total[columns],
            histograms=[self.histograms[j] for j in columns],
            sample=self.sample if np.array_equal(columns, np.arange(len(self.low))) else self.sample[:, columns],
        )


def _histogram(values: np.ndarray, low: float, high: float) -> Histogram | None:
    if values.dtype.kind in "iu" and high - low < 4 * MAX_DISTINCT:
        counts = np.bincount(values.astype(np.intp) - int(low) if low else values.astype(np.intp))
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
    """A contiguous transpose, copied in tiles that fit the cache: several times faster than in one go."""
    if values.flags.f_contiguous:
        return values.T.copy()
    out = np.empty(values.shape[::-1], values.dtype)
    for start in range(0, len(values), 1024):
        out[:, start : start + 1024] = values[start : start + 1024].T
    return out


def _sparse_summaries(
    chunk: csc_array, continuous: Container[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, list[Histogram | None]]:
    """`missing`, `low`, `high`, `total` and `histograms`, for all the columns at once."""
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
    low, high = np.full(width, np.inf), np.full(width, -np.inf)
    missing[has_values] -= np.add.reduceat(counts, starts)
    with np.errstate(invalid="ignore", over="ignore"):
        total[has_values] = np.add.reduceat(distinct * counts, starts)
    low[has_values] = distinct[starts]
    high[has_values] = distinct[ends[1:][has_values] - 1]
    histograms = [
        None if j in continuous or b - a > MAX_DISTINCT else (distinct[a:b].copy(), counts[a:b].copy())
        for j, (a, b) in enumerate(pairwise(ends.tolist()))
    ]
    return missing, low, high, total, histograms


def chunk_stats(
    values: Chunk, positions: np.ndarray, table_rows: int, complete_only: bool = False, continuous: Container[int] = ()
) -> ColumnStats:
    """The column statistics of rows × variables that are at these positions of a table of `table_rows`.

    Columns that are known to be `continuous` need get no histogram.
    """
    rows, width = values.shape
    whole = complete_rows(values)
    complete = len(positions[whole])
    if complete_only:
        values = rows_at(values, whole)
        positions = positions[whole]
    sampled = positions % max(1, table_rows // SAMPLED_PAIRS) < 2
    if not isinstance(values, np.ndarray):
        sample = values[np.flatnonzero(sampled)].toarray(order="C")
        return ColumnStats(rows, complete, *_sparse_summaries(values, continuous), sample, positions[sampled])
    missing, total = np.zeros(width, np.int64), np.zeros(width)
    low, high = np.full(width, np.inf), np.full(width, -np.inf)
    histograms: list[Histogram | None] = []
    for j, column in enumerate(transposed(values)):
        present = column if complete == len(column) else column[~np.isnan(column)]
        missing[j] = len(column) - len(present)
        if len(present):
            low[j], high[j] = present.min(), present.max()
            with np.errstate(invalid="ignore", over="ignore"):
                total[j] = present.sum(dtype=np.float64)
        if j in continuous:
            histograms.append(None)
        else:
            histograms.append(_histogram(present, low[j], high[j]) if len(present) else (total[:0], missing[:0]))
    return ColumnStats(rows, complete, missing, low, high, total, histograms, values[sampled], positions[sampled])


def _merge_histograms(parts: Sequence[Histogram | None]) -> Histogram | None:
    known = [part for part in parts if part is not None]
    if len(known) < len(parts):
        return None
    values = np.concatenate([values for values, _ in known])
    order = np.argsort(values)
    values = values[order]
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
    if len(firsts) > MAX_DISTINCT:
        return None
    return values[firsts], np.add.reduceat(np.concatenate([counts for _, counts in known])[order], firsts)


def merge_stats(parts: Sequence[ColumnStats]) -> ColumnStats:
    """The column statistics of chunks laid end to end."""
    with np.errstate(invalid="ignore", over="ignore"):
        total = np.sum([part.total for part in parts], axis=0)
    return ColumnStats(
        rows=sum(part.rows for part in parts),
        complete=sum(part.complete for part in parts),
        missing=np.sum([part.missing for part in parts], axis=0),
        low=np.min([part.low for part in parts], axis=0),
        high=np.max([part.high for part in parts], axis=0),
        total=total,
        histograms=[_merge_histograms(each) for each in zip(*(p.histograms for p in parts), strict=True)],
        sample=np.concatenate([part.sample for part in parts]),
        sample_rows=np.concatenate([part.sample_rows for part in parts]),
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
    sampled = ~np.isin(whole.sample_rows, part.sample_rows)
    with np.errstate(invalid="ignore"):
        total = whole.total - part.total
    return ColumnStats(
        rows=whole.rows - part.rows,
        complete=whole.complete - part.complete,
        missing=whole.missing - part.missing,
        low=low,
        high=high,
        total=total,
        histograms=histograms,
        sample=whole.sample[sampled],
        sample_rows=whole.sample_rows[sampled],
    )
