"""Networks from fewer rows than the variables need, by shrinkage (Schäfer and Strimmer 2005), as GeneNet finds them."""

import numpy as np
from scipy.special import gammaincc, ndtri, stdtr

from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.resampling import Model
from histnet_dask.analyses.spcn.significance import pairs_of
from histnet_dask.stats.blocks import reach
from histnet_dask.stats.correlation import RIDGE, partial_correlation, shrunk
from histnet_dask.stats.scores import standardised
from histnet_dask.stats.testing import benjamini_hochberg, fisher_z, normal_log10_p

#: Over the root of the number of pairs, two standard errors of a deviation that is taken from their median.
_MARGIN = 2.3
#: The second test is at this share of the false discovery rate.
_SECOND_LEVEL = 0.04
_MIN_SHRINKAGE, _MAX_SHRINKAGE = 0.05, 0.99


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


def shrunk_log10_p(scored: np.ndarray, cor: np.ndarray, model: Model, options: NetworkOptions) -> np.ndarray:
    """Each pair's p-value. Shrinkage leaves some of an indirect path in a pair, so it must pass a second test too.

    Both are of ranks, or one row in which two variables are high would make an edge. Mostly empty tracks have skewed
    ranks, and meet by chance more often than a normal tail allows.
    """
    shrinkage, fdr = model.shrinkage, options.fdr
    rows = max(8, model.rows / reach(model.neighbours))
    signs = np.sign(pairs_of(partial_correlation(shrunk(cor, shrinkage))))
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
