"""Partial correlations of the true levels, from the correlations of noisy measurements.

Noise only adds to each variable's variance. So the true levels have the covariance `cor` − diag(`noise`), where
`noise` is 1 − reliability. Functions take one matrix or a stack of them.
"""

import numpy as np

from histnet_dask.stats.correlation import diagonal, exceeds, inverse, less_on_diagonal, partial_from_precision

#: Taking noise out magnifies whatever else is wrong: sampling error, and what ranks do not fit. So at least this share
#: of the variance of any sum of variables is taken to be signal.
LEAST_SIGNAL = 0.1
#: For the same reason, no variable is corrected to within this share of being a function of the others.
LEAST_UNEXPLAINED = 0.04


def headroom(rows: float) -> float:
    """LEAST_SIGNAL, and more where so few rows could not tell that from none."""
    return float(min(np.hypot(LEAST_SIGNAL, 1.5 * np.sqrt(2 / rows)), 0.5))


def corrected_precision(cor: np.ndarray, noise: np.ndarray, least: float) -> np.ndarray:
    """The inverse of `cor` − diag(`noise`), in which every direction keeps `least` of its variance.

    A direction that keeps twice as much is exact. Below that, Huber's curve bends its share smoothly to `least`.
    """
    noisy = np.flatnonzero(noise)
    if not (noise > 0).any() or (least < 0.5 and exceeds(cor, noise / (1 - 2 * least))):
        return inverse(less_on_diagonal(cor, noise))
    precision = inverse(cor)
    root = np.sqrt(noise[noisy])
    loadings = precision[..., noisy] * root
    noise_shares, directions = np.linalg.eigh(loadings[..., noisy, :] * root[:, None])
    signal = np.maximum(1 - noise_shares, 0)
    bent = least + signal**2 / (4 * least)
    gains = np.where(signal < 2 * least, (1 / bent - 1) / np.maximum(noise_shares, 1e-9), 1 / np.maximum(signal, least))
    lifted = loadings @ directions * np.sqrt(np.maximum(gains, 0))[..., None, :]
    return precision + lifted @ np.swapaxes(lifted, -1, -2)


def _leverage(precision: np.ndarray) -> np.ndarray:
    """A with A[i, k]·A[j, k] the fall in the partial correlation of i and j for each unit of noise taken from k."""
    return precision / np.sqrt(diagonal(precision))[:, None]


def doubt_variances(precision: np.ndarray, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What errors of size `doubt` in each variable's noise add to the variance of the partial correlations.

    The first matrix is for their sizes. The second is for whether they are 0, which a pair's own noise cannot change.
    """
    pcor = partial_from_precision(precision)
    weighted = _leverage(precision) * np.sqrt(doubt)
    squares = weighted**2
    products = squares @ squares.T
    cubes = (squares * weighted) @ weighted.T
    own = np.diag(products)
    of_size = products + pcor * (cubes + cubes.T) + pcor**2 / 4 * (own[:, None] + own + 2 * products)
    np.fill_diagonal(squares, 0)
    return np.maximum(of_size, 0), squares @ squares.T


def noisiest_between(precision: np.ndarray, noise: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each pair (a, b) in the measured `precision`, the third variable whose noise adds most to it; or −1."""
    added = precision[a] * precision[b] * noise * -np.sign(precision[a, b])[:, None]
    added[np.arange(len(a)), a] = added[np.arange(len(a)), b] = 0
    return np.where(added.max(axis=1, initial=0) > 0, added.argmax(axis=1), -1)


def noise_to_explain(
    precision: np.ndarray, noise: np.ndarray, a: np.ndarray, b: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair in the corrected `precision`, the third variable that would bring it to 0 with the least further
    noise, and the reliability that it would then have. They are −1 and NaN where no variable could."""
    pairs = np.arange(len(a))
    with np.errstate(divide="ignore", invalid="ignore"):
        step = -precision[a, b][:, None] / (precision[a] * precision[b])
        further = np.where((step > 0) & np.isfinite(step), step / (1 + step * diagonal(precision)), np.inf)
    # Any pair vanishes as a variable's noise nears all that the others leave of it. That explains nothing.
    related = np.abs(partial_from_precision(precision)) >= 0.05
    further[(further * diagonal(precision) > 0.95) | ~related[a] | ~related[b]] = np.inf
    further[pairs, a] = further[pairs, b] = np.inf
    third = np.round(further, 12).argmin(axis=1)
    possible = np.isfinite(further[pairs, third])
    return np.where(possible, third, -1), np.where(possible, 1 - noise[third] - further[pairs, third], np.nan)
