"""Networks from fewer rows than the variables need, by shrinkage (Schäfer and Strimmer 2005), as GeneNet finds them."""

from dataclasses import dataclass, replace

import numpy as np
from dask.delayed import Delayed
from scipy.special import gammaincc, ndtri, stdtr

from histnet_dask.analyses.spcn import sparsify
from histnet_dask.analyses.spcn.correction import Corrected
from histnet_dask.analyses.spcn.estimators import PATH_EDGES, Estimates, Estimator
from histnet_dask.analyses.spcn.significance import pairs_of
from histnet_dask.analyses.spcn.uncertainty import Moments
from histnet_dask.clusters.graph import constant, task
from histnet_dask.stats.blocks import reach
from histnet_dask.stats.correlation import RIDGE, partial_correlation, shrunk
from histnet_dask.stats.scores import sample_correlation, standardised
from histnet_dask.stats.testing import benjamini_hochberg, fisher_z, normal_log10_p

#: Over the root of the number of pairs, two standard errors of a deviation that is taken from their median.
_MARGIN = 2.3
#: The second test is at this share of the false discovery rate.
_SECOND_LEVEL = 0.04
_MIN_SHRINKAGE, _MAX_SHRINKAGE = 0.05, 0.99
#: The least correlation of a group is raised by this many standard errors.
_GROUP_MARGIN = 3


def intensity(scored: np.ndarray) -> float:
    """The shrinkage with the least squared error, from standardised rows × variables."""
    rows = len(scored)
    cor = pairs_of(scored.T @ scored / rows)
    squares = pairs_of((scored**2).T @ scored**2 / rows)
    return float(np.clip((squares - cor**2).sum() / (rows - 1) / (cor @ cor), _MIN_SHRINKAGE, _MAX_SHRINKAGE))


def _null_deviation(z: np.ndarray, freedom: float) -> float:
    """Of Fisher's z where there is no edge, as in most pairs. Where many pairs are edges, the plain test's is less."""
    of_most = np.median(np.abs(z)) / ndtri(0.75) * (1 + _MARGIN / np.sqrt(len(z)))
    return float(min(of_most, 1 / np.sqrt(max(freedom, 1))))


def _between(matrix: np.ndarray, a: int, b: int, count: int) -> np.ndarray:
    """The variables that are most related to both."""
    between = np.abs(matrix[a] * matrix[b])
    between[[a, b]] = -1
    return np.argsort(-between.round(12), kind="stable")[: min(count, len(matrix) - 2)]


def _plain_log10_p(cor: np.ndarray, chosen: list[int], sign: float, rows: float) -> float:
    """Of the test that the first two have a partial correlation of this sign, given the others."""
    r = partial_correlation(cor[np.ix_(chosen, chosen)] + RIDGE * np.eye(len(chosen)))[0, 1]
    freedom = rows - len(chosen)
    t = r * sign * np.sqrt(freedom / max(1 - r**2, 1e-300))
    return float(np.log10(np.clip(2 * stdtr(freedom, -t), 1e-300, 1)))


def _given_neighbours(cor: np.ndarray, pcor: np.ndarray, a: int, b: int, rows: float) -> float:
    """log10 p of a pair, given what could most stand between them. A hub shows only in the plain correlations."""
    givens = _between(pcor, a, b, 2), _between(cor, a, b, 1)
    return max(_plain_log10_p(cor, [a, b, *given], np.sign(pcor[a, b]), rows) for given in givens)


def _skewed_log10_p(z: np.ndarray, skew: np.ndarray) -> np.ndarray:
    """Two-sided, of a standardised z. On the side of its long tail it is Pearson's type III, and else normal."""
    log10_p = normal_log10_p(z)
    long = np.flatnonzero(skew * np.sign(z) > 0.01)
    shape = 4 / skew[long] ** 2
    tail = gammaincc(shape, shape + np.abs(z[long]) * np.sqrt(shape))
    log10_p[long] = np.maximum(log10_p[long], np.log10(np.clip(2 * tail, 1e-300, 1)))
    return log10_p


def _shrunk_log10_p(scored: np.ndarray, signs: np.ndarray, shrinkage: float, rows: float, fdr: float) -> np.ndarray:
    """Each pair's p-value. Shrinkage leaves some of an indirect path in a pair, so it must pass a second test too.

    Both are of ranks, or one row in which two variables are high would make an edge. Mostly empty tracks have skewed
    ranks, and meet by chance more often than a normal tail allows.
    """
    ranked = standardised(scored)
    cor = ranked.T @ ranked / len(ranked)
    pcor = partial_correlation(shrunk(cor, shrinkage))
    z = fisher_z(pairs_of(pcor))
    skews = (ranked**3).mean(axis=0)
    skew = pairs_of(np.outer(skews, skews)) / np.sqrt(len(ranked))
    log10_p = _skewed_log10_p(z / _null_deviation(z, rows - len(cor) - 1), skew)
    log10_p[np.sign(z) != signs] = 0
    a, b = np.triu_indices(len(cor), 1)
    for pair in np.flatnonzero(benjamini_hochberg(log10_p) <= np.log10(fdr)):
        second = _given_neighbours(cor, pcor, a[pair], b[pair], rows)
        if second > np.log10(fdr * _SECOND_LEVEL):
            log10_p[pair] = max(log10_p[pair], second)
    return log10_p


@dataclass(frozen=True, kw_only=True)
class Shrunk(Estimator):
    """Its estimates are too near 0 by an unknown amount, so they have no intervals and need no least size."""

    #: Standardised rows × variables.
    scored: np.ndarray
    #: Variables × units: which are summed into each, where it estimates the edges of groups.
    sums: np.ndarray | None = None

    @property
    def bootstraps(self) -> int:
        return 0

    @property
    def path_length(self) -> int:
        return min(self.pairs, PATH_EDGES * len(self.is_peaks))

    def estimates(self, moments: Moments, compared: bool) -> Delayed:
        return task(Shrunk._estimates, constant(self), constant(moments.cor))

    def _estimates(self, cor: np.ndarray) -> Estimates:
        scored = self.scored
        if self.sums is not None:
            scored, covariance = standardised(scored @ self.sums, "none"), self.sums.T @ cor @ self.sums
            cor = covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
        pcor = pairs_of(partial_correlation(shrunk(cor, self.shrinkage)))
        rows = max(8, self.rows / reach(self.neighbours))
        log10_p = _shrunk_log10_p(scored, np.sign(pcor), self.shrinkage, rows, self.options.fdr)
        as_it_is = Corrected(pcor, pcor * np.nan, pcor * np.nan, log10_p)
        return Estimates(pcor, np.full(len(pcor), float(self.rows)), as_it_is, log10_p)

    def chosen(self, fold: sparsify.Fold, path: sparsify.ErrorPath, sizes: np.ndarray) -> np.ndarray:
        return fold.strongest(self.path_length)

    def is_large(self, found: Estimates) -> np.ndarray:
        return np.asarray(np.abs(found.pcor) >= (self.options.min_pcor or 0))

    def for_units(self, cor: np.ndarray, units: list[list[int]]) -> Estimator:
        """Each group gives way to its mean."""
        sums = np.zeros((len(cor), len(units)))
        for k, members in enumerate(units):
            sums[members, k] = 1
        return replace(self._among(units), sums=sums)

    def likeness(self, cor: np.ndarray) -> tuple[np.ndarray, float]:
        """Of ranks, since a single row can make two variables' scores alike."""
        return sample_correlation(self.scored), _GROUP_MARGIN / np.sqrt(self.rows - 3)
