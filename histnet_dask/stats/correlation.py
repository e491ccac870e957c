"""Correlations from moments: Gram matrices whose last row and column belong to a column of ones.

Every function takes one matrix or a stack of them.
"""

from contextlib import suppress

import numpy as np

from histnet_dask.stats.sparse import is_mostly_empty

#: Added to the diagonal in a fold or a resample, where variables can be collinear though the data's are not.
RIDGE = 1e-11
_RARE = 5
#: So many rows give a variable's centre and scale well enough.
_FOR_MEDIANS = 500
#: A larger matrix is inverted by halves, unless some variable's variance is this many times what the others leave.
_WHOLE, _MAX_INFLATION = 128, 1e4


def diagonal(matrices: np.ndarray) -> np.ndarray:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def mean_and_covariance(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means, and the covariance about them with divisor n."""
    rows = np.maximum(moments[..., -1:, -1:], 1)
    mean = moments[..., -1, :-1] / rows[..., 0]
    covariance = moments[..., :-1, :-1] / rows
    for band in _bands(covariance):
        covariance[..., band, :] -= mean[..., band, None] * mean[..., None, :]
    return mean, covariance


def _bands(matrices: np.ndarray) -> list[slice]:
    """Rows that fit the cache together."""
    step = max(1, 2**16 // matrices.shape[-1])
    return [slice(first, first + step) for first in range(0, matrices.shape[-1], step)]


def inverse_deviations(moments: np.ndarray) -> np.ndarray:
    """1 / standard deviation, and 0 for a variable that is constant to within rounding."""
    squares = diagonal(moments)[..., :-1] / np.maximum(moments[..., -1, -1:], 1)
    variance = squares - (moments[..., -1, :-1] / np.maximum(moments[..., -1, -1:], 1)) ** 2
    return np.where(variance > 1e-11 * squares, 1 / np.sqrt(np.maximum(variance, 1e-300)), 0.0)


def correlation(moments: np.ndarray, ridge: float = 0.0) -> np.ndarray:
    """The correlation matrix. A constant variable correlates with nothing."""
    weight = inverse_deviations(moments)
    cor = mean_and_covariance(moments)[1]
    cor *= weight[..., :, None]
    cor *= weight[..., None, :]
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
    pcor = precision * -weight[..., :, None]
    pcor *= weight[..., None, :]
    np.clip(pcor, -1, 1, out=pcor)
    each = np.arange(pcor.shape[-1])
    pcor[..., each, each] = 1
    return pcor


def _invert_by_halves(matrices: np.ndarray, out: np.ndarray) -> np.ndarray:
    """By Schur's complement."""
    if matrices.shape[-1] <= _WHOLE:
        out[:] = np.linalg.inv(matrices)
        return out
    a, b = slice(matrices.shape[-1] // 2), slice(matrices.shape[-1] // 2, None)
    slopes = _invert_by_halves(matrices[..., a, a], out[..., a, a]) @ matrices[..., a, b]
    rest = _invert_by_halves(matrices[..., b, b] - matrices[..., b, a] @ slopes, out[..., b, b])
    across = slopes @ rest
    out[..., a, a] += across @ slopes.mT
    np.negative(across, out=out[..., a, b])
    np.negative(across.mT, out=out[..., b, a])
    return out


def inverse(cor: np.ndarray) -> np.ndarray:
    """Of a positive definite matrix. Halves take half the time, but lose digits where variables are collinear."""
    if cor.shape[-1] > _WHOLE:
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            found = _invert_by_halves(cor, np.empty_like(cor))
            inflation = diagonal(found) * diagonal(cor)
            if ((inflation > 0.5) & (inflation < _MAX_INFLATION)).all():
                return found
    return np.linalg.inv(cor)


def partial_correlation(cor: np.ndarray) -> np.ndarray:
    """Each pair's correlation given all the other variables."""
    return partial_from_precision(inverse(cor))


def exceeds(matrices: np.ndarray, amounts: np.ndarray | float) -> bool:
    """Whether they stay positive definite with these amounts taken from their diagonal."""
    try:
        np.linalg.cholesky(less_on_diagonal(matrices, amounts))
    except np.linalg.LinAlgError:
        return False
    return True


def less_on_diagonal(matrices: np.ndarray, amounts: np.ndarray | float) -> np.ndarray:
    less, each = matrices.astype(np.float64), np.arange(matrices.shape[-1])
    less[..., each, each] -= amounts
    return less


def collinear(cor: np.ndarray) -> np.ndarray:
    """The variables that are, to within rounding, linear functions of others."""
    if exceeds(cor, 1e-10):
        return np.zeros(0, np.intp)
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
    # Each variable is a row here, and the last is of ones.
    if is_mostly_empty(sample):
        values, step = _without_rare(sample).T, 1
    else:
        values = sample[:: max(1, len(sample) // (4 * sample.shape[1] + 1000))].T
        step = max(1, values.shape[1] // _FOR_MEDIANS)
        values = values - np.median(values[:, ::step].astype(np.float64), axis=1, keepdims=True)
    varying = np.flatnonzero(values.any(axis=1))
    scaled = np.ones((len(varying) + 1, values.shape[1]))
    scaled[:-1] = values[varying]
    for own in scaled[:-1]:
        filled = own[own != 0]
        own /= np.median(np.abs(filled[::step]))
    scaled /= np.maximum(scaled.max(axis=0), -scaled.min(axis=0))
    products = scaled @ scaled.T
    sizes = np.sqrt(np.diag(products))
    return not exceeds(products / np.outer(sizes, sizes), 1e-10)
