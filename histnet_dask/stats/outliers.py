"""The few rows that dominate a network, judged in a sample of the rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from histnet_dask.stats.columns import Histogram, transposed
from histnet_dask.stats.correlation import partial_correlation
from histnet_dask.stats.ranks import doubled_ranks
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.scores import histogram_of, scores
from histnet_dask.stats.sparse import Chunk, to_dense

#: More rows than this are no accident, and stay.
MAX_SHARE = 0.03
#: They go only if that moves a partial correlation this far. Outliers that lie together are suspect already.
MIN_EFFECT, MIN_EFFECT_OF_BLOCKS = 0.1, 0.04
_MIN_ROWS, _MIN_ROWS_PER_VARIABLE = 500, 30
#: A block is a stretch in which most of this many sampled rows are outliers.
_WINDOW, _MAX_BLOCKS = 15, 12
#: The sample is worked on in parts of about this many values, which fit the cache.
_PART = 2**19

#: `map`, or the same on several cores.
Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def _parts(lines: np.ndarray) -> list[np.ndarray]:
    return np.array_split(lines, min(len(lines), 1 + lines.size // _PART))


def _centred(doubled: np.ndarray, rows: int) -> np.ndarray:
    """Doubled ranks as ranks from −½ to ½."""
    ranks = doubled - (rows + 1.0)
    ranks /= 2 * rows
    return ranks


@dataclass(frozen=True)
class _Cloud:
    """Rows of centred ranks. Taking a few rows out of its sums is far cheaper than summing the rest again."""

    #: Rows × variables, doubled and not yet centred.
    doubled: np.ndarray
    products: np.ndarray
    spread: Spread

    @classmethod
    def of(cls, doubled: np.ndarray, spread: Spread) -> Self:
        def products(parts: list[np.ndarray]) -> np.ndarray:
            centred = (_centred(part, len(doubled)) for part in parts)
            return sum((np.dot(ranks.T, ranks) for ranks in centred), np.zeros(1))

        parts = _parts(doubled)
        return cls(
            doubled, np.sum(list(spread(products, filter(None, (parts[k::4] for k in range(4))))), axis=0), spread
        )

    def distances(self, metric: "_Metric") -> np.ndarray:
        rows = len(self.doubled)
        found = self.spread(lambda part: metric.distances(_centred(part, rows)), _parts(self.doubled))
        return np.concatenate(list(found))

    def without(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance of the rows that this mask leaves."""
        few, left = _centred(self.doubled[rows], len(rows)), np.count_nonzero(~rows)
        mean = -few.sum(axis=0) / left
        return mean, (self.products - few.T @ few) / left - np.outer(mean, mean) + 1e-9 * np.eye(len(mean))

    def dominated_by(self, rows: np.ndarray, gone: np.ndarray, effect: float) -> bool:
        """Whether the network is another without these rows too, though every variable keeps most of its variance."""
        if not 0 < rows.mean() <= MAX_SHARE:
            return False
        every, rest = self.without(gone)[1], self.without(gone | rows)[1]
        moved = np.abs(partial_correlation(every) - partial_correlation(rest)).max()
        return bool(moved >= effect and (np.diag(rest) > np.diag(every) / 2).all())


@dataclass(frozen=True)
class _Metric:
    mean: np.ndarray
    whitening: np.ndarray

    def distances(self, ranks: np.ndarray) -> np.ndarray:
        """Squared Mahalanobis distances."""
        white = ranks @ self.whitening
        white -= self.mean @ self.whitening
        return np.round(np.einsum("ij,ij->i", white, white), 6)


def _fit(cloud: _Cloud, robust: bool) -> tuple[_Metric, np.ndarray]:
    """With every row's distance. A robust fit leaves the farthest rows out, so that they cannot hide each other."""
    far = np.zeros(len(cloud.doubled), bool)
    # Among many variables a few alike rows still stand out at once.
    for _ in range(1 if not robust else 3 if len(cloud.products) <= 100 else 2):
        mean, covariance = cloud.without(far)
        metric = _Metric(mean, np.linalg.inv(np.linalg.cholesky(covariance)).T)
        distances = cloud.distances(metric)
        far = distances > np.quantile(distances, 1 - MAX_SHARE)
    return metric, distances


@dataclass(frozen=True)
class Outliers:
    """A rule for any row: its ranks lie over `cut` from the others'."""

    columns: np.ndarray
    #: Of the sample, by which any value gets its rank.
    histograms: list[Histogram]
    metric: _Metric
    cut: float
    #: The rows of the table that it applies to; None for all.
    where: Runs | None

    def among(self, values: Chunk, rows: np.ndarray) -> np.ndarray:
        """A mask on these rows × variables, which have these numbers in the table."""
        found = np.zeros(len(rows), bool)
        candidates = np.arange(len(rows)) if self.where is None else np.flatnonzero(self.where.holds(rows))
        known = [(own[0], scores(own, "rank") - 0.5) for own in self.histograms] if len(candidates) else []
        for start in range(0, len(candidates), step := 2**21 // len(self.columns)):
            some = candidates[start : start + step]
            columns = transposed(to_dense(values[some]))[self.columns]
            ranks = np.array([np.interp(column, *own) for column, own in zip(columns, known, strict=True)])
            found[some] = self.metric.distances(ranks.T) > self.cut
        return found


def _blocks(far: np.ndarray, rows: np.ndarray) -> Runs:
    """The stretches of the table in which most sampled rows are far out; none if there are many, as true peaks are."""
    window = np.ones(_WINDOW)
    crowded = np.convolve(far, window, "same") > 0.7 * _WINDOW
    blocks = Runs.of(np.convolve(crowded, window, "same") > 0)
    return Runs(rows[blocks.starts], rows[blocks.stops - 1] + 1).where(
        slice(None if len(blocks.starts) <= _MAX_BLOCKS else 0)
    )


def _is_graded(ranks: np.ndarray) -> bool:
    """Among peaks and levels, which have few values or one that fills the column, the rare rows are the signal."""
    ties = np.bincount(ranks)
    return bool(np.count_nonzero(ties) > 10 and ties.max() < 0.3 * len(ranks))


def dominating(sample: np.ndarray, rows: np.ndarray, along_genome: bool, spread: Spread) -> list[Outliers]:
    """The rules for rows that dominate: in a few blocks, or anywhere and far outside the rest.

    The sample has no missing value, and these row numbers.
    """
    n, p = sample.shape
    if n < max(_MIN_ROWS, _MIN_ROWS_PER_VARIABLE * p) or p < 2:
        return []
    columns = transposed(sample)
    doubled = np.concatenate(list(spread(lambda some: [doubled_ranks(column) for column in some], _parts(columns))))
    graded = np.flatnonzero([_is_graded(own) for own in doubled])
    cloud = _Cloud.of(doubled.T, spread)
    rules, gone, fitted = [], np.zeros(n, bool), None

    def rule(which: np.ndarray, metric: _Metric, cut: float, where: Runs | None) -> Outliers:
        return Outliers(which, [histogram_of(columns[j]) for j in which], metric, cut, where)

    if along_genome:
        metric, distances = fitted = _fit(cloud, robust=len(graded) == p)
        cut = max(float(np.quantile(distances, 1 - MAX_SHARE)), 2.0 * p)
        where = _blocks(distances > cut, rows)
        found = (distances > cut) & where.holds(rows)
        # Taking out the farthest rows of a small table moves its estimates by chance too.
        if cloud.dominated_by(found, gone, max(MIN_EFFECT_OF_BLOCKS, 2 / np.sqrt(n))):
            rules.append(rule(np.arange(p), metric, cut, where))
            gone = found
    if len(graded) > 1:
        if len(graded) < p:
            cloud, fitted = _Cloud(doubled[graded].T, cloud.products[np.ix_(graded, graded)], spread), None
        metric, distances = fitted or _fit(cloud, robust=True)
        # Real tables have long tails of their own, so the cut is well beyond where nine rows in ten end.
        cut = max(3 * float(np.quantile(distances, 0.9)), 40.0)
        if cloud.dominated_by((distances > cut) & ~gone, gone, max(MIN_EFFECT, 4 / np.sqrt(n))):
            rules.append(rule(graded, metric, cut, None))
    return rules
