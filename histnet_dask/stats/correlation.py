"""Correlations from moments: Gram matrices whose last row and column belong to a column of ones.

Every function takes one matrix or a stack of them.
"""

import numpy as np

from histnet_dask.stats.sparse import is_mostly_empty

#: Added to the diagonal in a fold or a resample, where variables can be collinear though the data's are not.
RIDGE = 1e-11
_RARE = 5


def diagonal(matrices: np.ndarray) -> np.ndarray:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def mean_and_covariance(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means, and the covariance about them with divisor n."""
    averages = moments / np.maximum(moments[..., -1:, -1:], 1)
    mean = averages[..., -1, :-1]
    return mean, averages[..., :-1, :-1] - mean[..., :, None] * mean[..., None, :]


def inverse_deviations(moments: np.ndarray) -> np.ndarray:
    """1 / standard deviation, and 0 for a variable that is constant to within rounding."""
    squares = diagonal(moments)[..., :-1] / np.maximum(moments[..., -1, -1:], 1)
    variance = squares - (moments[..., -1, :-1] / np.maximum(moments[..., -1, -1:], 1)) ** 2
    return np.where(variance > 1e-11 * squares, 1 / np.sqrt(np.maximum(variance, 1e-300)), 0.0)


def correlation(moments: np.ndarray, ridge: float = 0.0) -> np.ndarray:
    """The correlation matrix. A constant variable correlates with nothing."""
    weight = inverse_deviations(moments)
    cor = mean_and_covariance(moments)[1] * weight[..., :, None] * weight[..., None, :]
    np.clip(cor, -1, 1, out=cor)
    each = np.arange(cor.shape[-1])
    cor[..., each, each] = 1 + ridge
    return cor


def shrunk(cor: np.ndarray, shrinkage: float) -> np.ndarray:
    """Every correlation moved this share of the way to 0."""
    return (1 - shrinkage) * cor + shrinkage * np.eye(cor.shape[-1]) if shrinkage else cor


def partial_from_precision(precision: np.ndarray) -> np.ndarray:
    """−K_ij / √(K_ii K_jj), with ones on the diagonal."""
    weight = 1 / np.sqrt(np.abs(diagonal(precision)))
    pcor = np.clip(-precision * weight[..., :, None] * weight[..., None, :], -1, 1)
    each = np.arange(pcor.shape[-1])
    pcor[..., each, each] = 1
    return pcor


def partial_correlation(cor: np.ndarray) -> np.ndarray:
    """Each pair's correlation given all the other variables."""
    return partial_from_precision(np.linalg.inv(cor))


def collinear(cor: np.ndarray) -> np.ndarray:
    """The variables that are, to within rounding, linear functions of others."""
    values, vectors = np.linalg.eigh(cor)
    return np.flatnonzero((vectors[:, values < 1e-10] ** 2).sum(axis=1) > 1e-7)


def _without_rare(sample: np.ndarray) -> np.ndarray:
    """The rows in which no rare track has a peak. Two such tracks that meet in one row would pass for copies."""
    filled = sample != 0
    kept = np.ones(len(sample), bool)
    counts = filled.sum(axis=0)
    while (rare := (counts > 0) & (counts < _RARE)).any():
        dropped = kept & filled[:, rare].any(axis=1)
        counts -= filled[dropped].sum(axis=0)
        kept &= ~dropped
    return sample[kept].astype(np.float64) if kept.any() else np.zeros((1, 0))


def may_be_collinear(sample: np.ndarray) -> bool:
    """Whether some columns of these rows are linear in others. Each row weighs the same, so outliers cannot fake it."""
    if is_mostly_empty(sample):
        centred = _without_rare(sample)
    else:
        sample = sample[:: max(1, len(sample) // (4 * sample.shape[1] + 1000))].astype(np.float64)
        centred = sample - np.median(np.ascontiguousarray(sample.T), axis=1)
    centred = centred[:, centred.any(axis=0)]
    typical = [np.median(np.abs(column[column != 0])) for column in np.ascontiguousarray(centred.T)]
    rows = np.column_stack([centred / typical, np.ones(len(centred))])
    rows /= np.abs(rows).max(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=0)
    return bool(np.linalg.eigvalsh(rows.T @ rows)[0] < 1e-10)
