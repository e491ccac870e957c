"""Transforms of the variables, as tasks apply them: a chunk's rows become codes, and a tile of codes becomes values.

Codes are small, and can be held for a whole chunk. Values are float64, and about centred and of unit range.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.delayed import Delayed
from scipy.sparse import csr_array

from histnet_dask.clusters.graph import constant, task
from histnet_dask.clusters.passes import Pass, known
from histnet_dask.errors import HistnetError, listing
from histnet_dask.passes.ranking import EndToEnd, SortedColumns, refuse_too_long, sorted_columns
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.shuffle import Scratch
from histnet_dask.stats.columns import MAX_DISTINCT, ColumnStats, Histogram, complete_rows, transposed
from histnet_dask.stats.ranks import doubled_ranks, doubled_ranks_of_counts
from histnet_dask.stats.scores import peak_scores, scores
from histnet_dask.stats.sparse import Chunk, columns_at, is_mostly_empty, rows_at, to_sparse, with_values

#: Searching a histogram beats sorting if it has so few values, or if the table has.
_FEW_DISTINCT = 64
SMALL_TABLE = 2**22


@dataclass(frozen=True)
class ChunkLayout:
    """How the variables lie in a chunk of the required columns. Codes and values keep that order."""

    within: np.ndarray
    sparse: bool

    def taken(self, values: Chunk) -> Any:
        """Without the columns that are required, but constant."""
        values = to_sparse(values) if self.sparse else values
        return values if values.shape[1] == len(self.within) else columns_at(values, np.sort(self.within))

    def columns(self, values: Chunk) -> EndToEnd:
        """Of `taken` values: all of them or, of sparse ones, those that are not 0."""
        if isinstance(values, np.ndarray):
            return EndToEnd(transposed(values).reshape(-1), len(values) * np.arange(values.shape[1] + 1))
        return EndToEnd(values.data, values.indptr)


@dataclass(frozen=True)
class Transform(ABC):
    layout: ChunkLayout

    @abstractmethod
    def codes(self, values: Chunk, chunk: int) -> Any:
        """Rows × variables, from the complete rows of a chunk of the required columns."""

    @abstractmethod
    def values(self, codes: Any) -> np.ndarray:
        """Transformed rows × variables. They are in the order of the names after indexing by `order`."""

    @property
    def reads_values(self) -> bool:
        """If not, `codes` needs only the chunk's number."""
        return True

    @property
    def order(self) -> np.ndarray:
        return np.argsort(np.argsort(self.layout.within))


@dataclass(frozen=True)
class _Lookup(Transform):
    """The scores of whole numbers, from one table."""

    table: np.ndarray
    #: What to add to each variable's codes to find their places in the table.
    offsets: np.ndarray

    def codes(self, values: Chunk, chunk: int) -> Any:
        return self.layout.taken(values)

    def values(self, codes: np.ndarray) -> np.ndarray:
        index = codes.T.astype(np.intp, order="C")
        index += self.offsets[:, None]
        return self.table.take(index, mode="clip").T


@dataclass(frozen=True)
class _Scaled(Transform):
    logged: bool
    centre: np.ndarray
    scale: np.ndarray

    def codes(self, values: Chunk, chunk: int) -> Any:
        taken = self.layout.taken(values)
        if not self.layout.sparse:
            return taken
        filled = np.diff(taken.indptr)
        scaled = self._scaled(taken.data, np.repeat(self.centre, filled), np.repeat(self.scale, filled))
        return with_values(taken, scaled).tocsr()

    def values(self, codes: Any) -> np.ndarray:
        return np.asarray(codes.toarray()) if self.layout.sparse else self._scaled(codes, self.centre, self.scale)

    def _scaled(self, codes: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
        values = codes.astype(np.float64)
        if self.logged:
            np.log1p(values, out=values)
        values -= centre
        values /= scale
        return values


@dataclass(frozen=True)
class _Ranker:
    """Gives twice the ranks of a chunk's EndToEnd among those of all chunks."""

    #: For some variables, the distinct values and their doubled ranks.
    known: dict[int, Histogram]
    others: np.ndarray
    #: Where the others were sorted; None if one chunk has all the rows.
    by_sorting: SortedColumns | None

    @property
    def sorted_all(self) -> SortedColumns | None:
        return None if self.known else self.by_sorting

    def __call__(self, columns: EndToEnd, chunk: int) -> np.ndarray:
        if self.sorted_all:
            return self.sorted_all.doubled_ranks(chunk)
        ranks = EndToEnd(np.empty(len(columns.values), np.uint32), columns.bounds)
        for j, (distinct, doubled) in self.known.items():
            ranks[j][:] = doubled[np.searchsorted(distinct, columns[j])]
        if self.by_sorting:
            bounds = np.cumsum([0, *np.diff(columns.bounds)[self.others]])
            found = EndToEnd(self.by_sorting.doubled_ranks(chunk), bounds)
        for k, j in enumerate(self.others):
            ranks[j][:] = found[k] if self.by_sorting else doubled_ranks(columns[j])
        return ranks.values


@dataclass(frozen=True)
class _Ranked(Transform):
    """Arrays have an entry for each variable."""

    ranker: _Ranker
    rows: int
    is_peaks: np.ndarray
    #: How many of its values are 0, and how many are above 0.
    zeros: np.ndarray
    positives: np.ndarray


@dataclass(frozen=True)
class _DenseRanks(_Ranked):
    @property
    def reads_values(self) -> bool:
        return not self.ranker.sorted_all

    def codes(self, values: Chunk, chunk: int) -> np.ndarray:
        if self.ranker.sorted_all:
            return self.ranker.sorted_all.doubled_ranks(chunk).reshape(len(self.is_peaks), -1).T
        taken = self.layout.taken(values)
        return self.ranker(self.layout.columns(taken), chunk).reshape(taken.shape[::-1]).T

    def values(self, codes: np.ndarray) -> np.ndarray:
        values = codes - (self.rows + 1.0)
        values *= 0.5 / self.rows
        if len(peaks := np.flatnonzero(self.is_peaks)):
            values[:, peaks] = peak_scores(codes[:, peaks] / 2 - self.zeros[peaks], self.positives[peaks])
        return values


@dataclass(frozen=True)
class _SparseRanks(_Ranked):
    """The codes are the values already, counted from the value of 0 so that they stay sparse."""

    def codes(self, values: Chunk, chunk: int) -> csr_array:
        taken = self.layout.taken(values)
        filled = np.diff(taken.indptr)
        ranks = self.ranker(self.layout.columns(taken), chunk) / 2
        positives = np.repeat(self.positives, filled)
        if self.is_peaks.all():
            return with_values(taken, peak_scores(ranks, positives)).tocsr()
        zeros = np.repeat(self.zeros, filled)
        rank_of_zero = self.rows - positives - (zeros - 1) / 2
        scored = (ranks + zeros * (taken.data > 0) - rank_of_zero) / self.rows
        peaks = np.repeat(self.is_peaks, filled)
        scored[peaks] = peak_scores(ranks[peaks], positives[peaks])
        return with_values(taken, scored).tocsr()

    def values(self, codes: csr_array) -> np.ndarray:
        return np.asarray(codes.toarray())


def chunks_for(usable: Usable, layout: ChunkLayout) -> list[Delayed]:
    """Tasks that give the chunks of the required columns, in the form that suits the transform."""
    return (usable.source.sparse_chunks if layout.sparse else usable.source.chunks)(usable.required)


def transforming(usable: Usable, kind: str, scratch: Scratch) -> Pass[Transform]:
    """The transform 'auto', 'rank', 'log' or 'none' of these variables, good for as long as `scratch` is."""
    as_stored = np.argsort(usable.within)
    stats = usable.stats.select(as_stored)
    layout = ChunkLayout(usable.within, is_mostly_empty(stats.sample))
    if kind in ("log", "none"):
        return known(_scaled(usable, layout, stats, kind == "log"))
    scorings = np.array(usable.scorings(kind))[as_stored]
    if not layout.sparse and (lookup := _lookup(layout, stats, scorings)):
        return known(lookup)
    refuse_too_long(usable.rows)
    ranked = _SparseRanks if layout.sparse else _DenseRanks
    return _ranker(usable, layout, stats, scratch).then(
        lambda ranker: ranked(layout, ranker, usable.rows, scorings == "peaks", stats.zeros, stats.positives)
    )


def refuse_negative(usable: Usable) -> None:
    if (negative := usable.stats.low < 0).any():
        raise HistnetError(
            f"--transform log is for values of 0 or more, and {usable.source.name} has negative ones in "
            f"{listing(np.array(usable.names)[negative])}. If they are logs already, use --transform none."
        )


def _scaled(usable: Usable, layout: ChunkLayout, stats: ColumnStats, logged: bool) -> Transform:
    low, high, mean = stats.low, stats.high, stats.total / stats.present
    if logged:
        refuse_negative(usable)
        low, high, mean = np.log1p(low), np.log1p(high), np.log1p(mean)
    centre = np.clip(mean, low, high)
    if layout.sparse:
        centre[(low <= 0) & (high >= 0)] = 0
    return _Scaled(layout, logged, centre, np.where(high > low, high - low, 1))


def _lookup(layout: ChunkLayout, stats: ColumnStats, scorings: np.ndarray) -> Transform | None:
    """None unless all values are whole numbers within a small range."""
    spans = stats.high - stats.low + 1
    if spans.sum() > 32 * MAX_DISTINCT or np.abs(stats.low).max() >= 2**52:
        return None
    if not all(own and (own[0] == np.floor(own[0])).all() for own in stats.histograms):
        return None
    starts = (np.cumsum(spans) - spans - stats.low).astype(np.intp)
    table = np.zeros(int(spans.sum()))
    for start, own, scoring in zip(starts, filter(None, stats.histograms), scorings, strict=True):
        table[start + own[0].astype(np.intp)] = scores(own, scoring) - (0.5 if scoring == "rank" else 0)
    return _Lookup(layout, table, starts)


def _used_columns(usable: Usable, layout: ChunkLayout, which: np.ndarray) -> list[Delayed]:
    """Tasks that give the complete rows of some variables."""
    shared = constant(layout)
    return [task(_columns, chunk, shared, which, usable.loses_rows) for chunk in chunks_for(usable, layout)]


def _columns(values: Chunk, layout: ChunkLayout, which: np.ndarray, has_gaps: bool) -> EndToEnd:
    return layout.columns(layout.taken(rows_at(values, complete_rows(values)) if has_gaps else values)).take(which)


def _ranker(usable: Usable, layout: ChunkLayout, stats: ColumnStats, scratch: Scratch) -> Pass[_Ranker]:
    one_chunk = len(usable.source.starts) == 2
    small = usable.rows * len(usable.names) <= SMALL_TABLE and not one_chunk
    most = MAX_DISTINCT if small or not scratch.is_shared else _FEW_DISTINCT
    tallied = {}
    for j, histogram in enumerate(stats.histograms):
        if histogram and len(histogram[0]) <= most:
            distinct, counts = histogram
            ranked = counts * (distinct != 0) if layout.sparse else counts
            tallied[j] = distinct, doubled_ranks_of_counts(ranked).astype(np.uint32)
    others = np.array([j for j in range(len(usable.names)) if j not in tallied], np.intp)
    if one_chunk or not len(others):
        return known(_Ranker(tallied, others, None))
    samples = [stats.sample[:, j] for j in others]
    if layout.sparse:
        samples = [column[column != 0] for column in samples]
    expected = usable.rows - stats.zeros[others] * layout.sparse
    by_sorting = sorted_columns(_used_columns(usable, layout, others), samples, expected, scratch)
    return by_sorting.then(lambda found: _Ranker(tallied, others, found))
