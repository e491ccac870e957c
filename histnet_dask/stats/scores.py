"""Transforms of a variable, as a score for each of its distinct values."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from histnet_dask.stats.columns import Histogram, transposed
from histnet_dask.stats.ranks import doubled_ranks

#: A track is mostly empty if this share of its values are 0. Its peaks must have more strengths than levels would.
_MIN_ZEROS = 0.5
_MAX_LEVELS, _MAX_WHOLE_LEVELS = 10, 100

#: One transform for all variables, or each one's.
Kinds = str | Sequence[str]


def histogram_of(values: np.ndarray) -> Histogram:
    """Of the values that are not missing."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return distinct.astype(np.float64), counts


def _is_graded_above_zeros(histogram: Histogram) -> bool:
    values, counts = histogram
    return bool(len(values) > _MAX_LEVELS and values[0] == 0 and counts[0] >= _MIN_ZEROS * counts.sum())


def are_rounded_peaks(histogram: Histogram) -> bool:
    """Whether whole numbers are the strengths of called peaks.

    Mostly empty counts have stray reads, which make 1 by far the commonest value above 0. Levels stop at a ceiling.
    """
    if not _is_graded_above_zeros(histogram):
        return False
    values, counts = histogram
    has_strays = counts[values == 1].sum() > counts[(values >= 2) & (values <= 5)].sum() / 2
    has_ceiling = values[-1] == _MAX_WHOLE_LEVELS or counts[-1] > 2 + counts[1:].sum() / 200
    return bool(not has_strays and (values[-1] > _MAX_WHOLE_LEVELS or not has_ceiling))


def are_peaks(histogram: Histogram | None, sample: np.ndarray) -> bool:
    """Whether a variable is mostly 0, and graded above that. Ranks would reduce it to on or off."""
    if histogram is None:
        # It has many values, even if the sample meets few of them.
        return bool(np.count_nonzero(sample == 0) >= _MIN_ZEROS * len(sample))
    if not _is_graded_above_zeros(histogram):
        return False
    values = histogram[0]
    return bool(values[-1] > _MAX_WHOLE_LEVELS or (values != np.floor(values)).any() or are_rounded_peaks(histogram))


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
