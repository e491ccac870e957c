"""Transforms of a variable, as a score for each of its distinct values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from histnet_dask.stats.columns import Histogram, transposed
from histnet_dask.stats.ranks import doubled_ranks

#: One transform for all variables, or each one's.
Kinds = str | Sequence[str]
#: Whole numbers within such a range are looked up.
_MAX_TABLE = 2**17


def histogram_of(values: np.ndarray) -> Histogram:
    """Of the values that are not missing."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return distinct.astype(np.float64), counts


def peak_scores(ranks: np.ndarray, peaks: np.ndarray | int) -> np.ndarray:
    """Log-normal scores, from ranks among the `peaks` values above 0. A rank of 0 or less scores 0.

    The strengths of peaks are about log-normal, so these restore their proportions, and still depend on order alone.
    """
    return np.exp(ndtri(np.maximum(ranks, 0) / (peaks + 1)))


def scores(histogram: Histogram, kind: str) -> np.ndarray:
    """The score of each distinct value under the transform 'rank', 'peaks', 'normal', 'log' or 'none'."""
    values, counts = histogram
    if kind == "peaks":
        above = counts * (values > 0)
        return peak_scores((np.cumsum(above) - (above - 1) / 2) * (values > 0), above.sum())
    if kind == "none":
        return values
    if kind == "log":
        return np.log1p(values)
    below = (np.cumsum(counts) - counts / 2) / counts.sum()
    return ndtri(below) if kind == "normal" else below


def _own_scores(values: np.ndarray, kind: str) -> np.ndarray:
    if kind == "rank":
        return doubled_ranks(values) / 2
    distinct, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return scores((distinct.astype(np.float64), counts), kind)[which]


def tamed(values: np.ndarray) -> np.ndarray:
    """With wild values drawn in: none is further outside the range of the others than that range is wide.

    The range takes in 0, and all but 0.2% at each end of the values that are not 0.
    """
    sample = values[:: -(-len(values) // 2**15)].astype(np.float64)
    if not len(sample := sample[np.abs(sample) > 0]):
        return values
    low = min(float(np.quantile(sample, 0.002, method="higher")), 0)
    high = max(float(np.quantile(sample, 0.998, method="lower")), 0)
    return np.clip(values, max(2 * low - high, np.nanmin(values)), min(2 * high - low, np.nanmax(values)))


def standardised(sample: np.ndarray, kinds: Kinds = "rank") -> np.ndarray:
    """Each column's scores, with mean 0 and variance 1. A missing value, and a constant column, become 0."""
    result = np.zeros(sample.shape[::-1])
    each = [kinds] * len(result) if isinstance(kinds, str) else kinds
    for column, kind, out in zip(transposed(sample), each, result, strict=True):
        present = ~np.isnan(column) if np.isnan(column).any() else slice(None)
        if len(values := column[present]) and values.min() < values.max():
            own = _own_scores(values, kind)
            out[present] = (own - own.mean()) / own.std()
    return result.T


def sample_correlation(sample: np.ndarray, kinds: Kinds = "rank") -> np.ndarray:
    """The correlation of each two columns' scores, over the rows that have both; 0 where it is undefined."""
    scored = standardised(sample, kinds)
    gaps = np.isnan(sample)
    squares = (scored**2).T @ ~gaps if gaps.any() else np.array(float(len(sample)))
    cor = scored.T @ scored / np.maximum(np.sqrt(squares * squares.T), 1e-300)
    np.fill_diagonal(cor, 1)
    return np.clip(cor, -1, 1)


def correlation_given(sample: np.ndarray, kinds: Kinds, design: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """`sample_correlation` of what the columns of a design leave, and the share of each variance that that is."""
    if design is None:
        return sample_correlation(sample, kinds), np.ones(sample.shape[1])
    scored, gaps = standardised(sample, kinds), np.isnan(sample)
    left = scored - design @ np.linalg.lstsq(design.T @ design, design.T @ scored, rcond=1e-10)[0]
    left[gaps] = np.nan
    return sample_correlation(left, "none"), np.maximum(np.nanvar(left, axis=0), 1e-9)


@dataclass(frozen=True)
class Scale:
    """Gives a variable's scores, with mean 0 and variance 1. Values that its histogram lacks are interpolated."""

    kind: str
    values: np.ndarray
    scores: np.ndarray
    mean: float
    deviation: float

    @classmethod
    def of(cls, histogram: Histogram, kind: str) -> "Scale":
        (values, counts), scored = histogram, scores(histogram, kind)
        mean = float(np.average(scored, weights=counts))
        return cls(kind, values, scored, mean, float(np.sqrt(np.average((scored - mean) ** 2, weights=counts))) or 1.0)

    def __call__(self, column: np.ndarray) -> np.ndarray:
        if column.dtype.kind in "iu" and len(column) and column.min() >= 0 and (high := int(column.max())) < _MAX_TABLE:
            return self(np.arange(high + 1.0)).take(column)
        if self.kind in ("log", "none"):
            scored = scores((column.astype(np.float64), column), self.kind)
        else:
            scored = np.interp(column, self.values, self.scores)
        return np.asarray((scored - self.mean) / self.deviation)
