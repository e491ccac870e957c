"""The measure for amounts: rank partial correlations, corrected for noise, with a jackknife over groups of blocks."""

import numpy as np

from histnet_dask.analyses.bayes.support import sparsest
from histnet_dask.analyses.bayes.support.dependence import Dependence
from histnet_dask.analyses.bayes.support.sizes import Sizes, Variables, standard_errors
from histnet_dask.stats.correlation import correlation

#: The share of a variable's variance that may be noise which nobody measured: with and without a reliability.
_DOUBT_KNOWN = 0.1
_DOUBT_UNKNOWN = 0.2
#: A search takes no edge with a smaller partial correlation.
_LEAST_EDGE = 0.04
_STEP = 1e-4
_LEAST_VARIANCE = 1e-6
#: In a search, noise is at most this share of the variance of any sum of variables.
_MAX_NOISE = 0.9


def _normal_scale(rank_correlation: np.ndarray) -> np.ndarray:
    """The correlation of normal variables whose ranks have this one. Only on that scale does holding fixed give 0."""
    return 2 * np.sin(np.pi / 6 * rank_correlation)


class Correlations:
    pool_size = 7
    floor = 0.045
    masks = False

    def __init__(
        self,
        moments: np.ndarray,
        reliability: np.ndarray,
        error: np.ndarray,
        sample: np.ndarray,
        widening: np.ndarray,
        shares_noise: bool = False,
    ) -> None:
        """From each group's moments of ranks, each variable's reliability (or NaN) with its error, and some rows.

        Gaps make each pair's error larger than resampling shows, by its `widening`. If it `shares_noise`, the sample
        still has what was taken out of the moments.
        """
        self._widening, self.shares_noise = widening, shares_noise
        self._dependence = Dependence(sample, shares_noise)
        self._moments = moments[moments[:, -1, -1] > 0]
        self._errors = standard_errors(len(self._moments))
        unknown = np.isnan(reliability)
        self._noise = np.where(unknown, 0, 1 - _normal_scale(reliability))

        total = self._moments.sum(axis=0)
        versions = _normal_scale(correlation(np.concatenate([[total, total], total - self._moments])))
        # No more of a variable can be noise than the others leave unexplained.
        unexplained = 1 / np.diag(np.linalg.inv(_true_part(versions[0], 0 * self._noise)))
        self._doubt = np.minimum(np.where(unknown, _DOUBT_UNKNOWN, _DOUBT_KNOWN), 0.75 * unexplained)
        versions -= np.diag(self._noise)
        versions[1] -= np.diag(_STEP * error)
        #: Variables × variables × versions: all rows, all rows with a little more noise, and without each group.
        self._covariance = np.ascontiguousarray(versions.transpose(1, 2, 0))
        variances = np.diagonal(self._covariance).T
        self.alone = self._sizes(self._covariance, variances[:, None], variances[None], widening)

    def given_subsets(self, x: int, y: int, pool: Variables) -> Sizes:
        chosen = np.array([*pool, x, y])
        covariance = self._covariance[chosen[:, None], chosen]
        # Further versions, in each of which one variable of the pool has a little of its doubt for noise.
        noisier = np.repeat(covariance[:, :, :1], len(pool), axis=2)
        each = np.arange(len(pool))
        noisier[each, each, each] -= _STEP * self._doubt[chosen[:-2]]
        left = covariance_given_subsets(np.concatenate([covariance, noisier], axis=2), len(pool))
        return self._sizes(left[:, 0, 1], left[:, 0, 0], left[:, 1, 1], self._widening[x, y])

    def hidden_dependence(self, x: int, y: int, fixed: Variables) -> float:
        return self._dependence.size(x, y, fixed)

    def sparsest(self, seed: int) -> np.ndarray:
        rng = np.random.default_rng(seed)
        groups = len(self._moments)
        halves = [rng.permutation(groups) % 2 for _ in range(sparsest.RESAMPLES // 2)]
        weights = np.array([np.ones(groups), *(half == side for half in halves for side in (0, 1))])
        measured = _normal_scale(correlation(np.tensordot(weights, self._moments, 1)))
        covariances = np.array([_true_part(each, self._noise) for each in measured])
        margins = (self.alone.high - np.abs(self.alone.value))[np.triu_indices(len(self._noise), 1)]
        return sparsest.of_covariances(covariances, max(_LEAST_EDGE, 1.5 * float(np.median(margins))), rng)

    def _sizes(
        self, covariance: np.ndarray, variance_x: np.ndarray, variance_y: np.ndarray, widening: np.ndarray
    ) -> Sizes:
        measurable = np.minimum(variance_x, variance_y) > _LEAST_VARIANCE
        versions = covariance / np.sqrt(np.where(measurable, variance_x * variance_y, np.nan))
        value = versions[..., 0]
        size = np.abs(value)
        jackknife, noisier = np.split(versions[..., 2:], [len(self._moments)], axis=-1)
        sampling = widening * np.sqrt(len(self._moments) - 1) * jackknife.std(axis=-1)
        margin = self._errors * np.hypot(sampling, (value - versions[..., 1]) / _STEP)
        # Holding a noisy variable fixed removes too little. This much more would go if the doubts were noise.
        leak = np.maximum(0, size[..., None] - np.sign(value)[..., None] * noisier).sum(axis=-1) / _STEP
        # Where noise is all that is left of a variable, the relation could be of any size.
        return Sizes(np.clip(value, -1, 1), np.fmax(0, size - margin - leak), np.fmin(1, size + margin))


def _true_part(measured: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The covariance less the noise, as far as that leaves it positive definite."""
    variances, axes = np.linalg.eigh(measured)
    deviations = np.sqrt(np.maximum(variances, 1e-4))
    whitening = axes / deviations
    shares, turn = np.linalg.eigh(whitening.T * noise @ whitening)
    back = axes * deviations @ turn
    return back * (1 - np.minimum(shares, _MAX_NOISE)) @ back.T


def covariance_given_subsets(covariance: np.ndarray, first: int) -> np.ndarray:
    """The covariance of the last variables given each subset of the `first`: subsets × last × last × versions."""
    left = covariance[None]
    for _ in range(first):
        # Each subset so far goes on both without and with the next variable.
        variance = np.where(left[:, :1, :1] > _LEAST_VARIANCE, left[:, :1, :1], np.nan)
        free = left[:, 1:, 1:]
        left = np.concatenate([free, free - left[:, 1:, :1] * (left[:, :1, 1:] / variance)])
    return left
