"""How sure each partial correlation is. Pairs are in the order of np.triu_indices."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from histnet_dask.stats.correlation import RIDGE, correlation, partial_correlation
from histnet_dask.stats.testing import fisher_z, normal_log10_p

#: Gives the pairs' partial correlations from a correlation matrix, or from a stack of them.
Estimate = Callable[[np.ndarray], np.ndarray]


@lru_cache(2)
def _upper(p: int) -> np.ndarray:
    return np.flatnonzero(np.triu(np.ones((p, p), bool), 1))


def pairs_of(matrices: np.ndarray) -> np.ndarray:
    """The upper triangle of each matrix, as a vector."""
    return matrices.reshape(*matrices.shape[:-2], -1).take(_upper(matrices.shape[-1]), axis=-1)


def sides_of(pairs: np.ndarray, p: int) -> tuple[np.ndarray, np.ndarray]:
    """The two variables of each of these pairs."""
    return np.divmod(_upper(p)[pairs], p)


def by_strength(pcor: np.ndarray) -> np.ndarray:
    """The pairs by falling |pcor|. Those equal to within rounding keep the order of their names."""
    return np.argsort(-np.round(np.abs(pcor), 12), kind="stable")


def resampled(moments: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each pair's partial correlation, once for each row of `weights` on the groups."""
    summed = (weights @ moments.reshape(len(moments), -1)).reshape(-1, *moments.shape[1:])
    return pairs_of(partial_correlation(correlation(summed, RIDGE)))


def jackknife_variance(replicates: np.ndarray) -> np.ndarray:
    return (len(replicates) - 1) * replicates.var(axis=0)


def _jackknife(moments: np.ndarray, groups: range, estimate: Estimate, centre: np.ndarray) -> Iterator[np.ndarray]:
    total, centre = moments.sum(axis=0), fisher_z(centre)
    for some in np.array_split(groups, min(len(groups), 1 + len(groups) * total.size // 2**19)):
        yield fisher_z(estimate(correlation(total - moments[some[0] : some[-1] + 1], RIDGE))) - centre


def jackknife(moments: np.ndarray, groups: range, estimate: Estimate, centre: np.ndarray) -> np.ndarray:
    """groups × pairs: the change in Fisher's z with each of these groups left out. All the groups gave `centre`."""
    return np.concatenate(list(_jackknife(moments, groups, estimate, centre)))


def jackknife_sums(moments: np.ndarray, groups: range, estimate: Estimate, centre: np.ndarray) -> np.ndarray:
    """The sums of the `jackknife` and of its squares, for which it is never held whole."""
    sums = np.zeros((2, len(centre)))
    for changes in _jackknife(moments, groups, estimate, centre):
        sums[0] += changes.sum(axis=0)
        sums[1] += np.einsum("gi,gi->i", changes, changes)
    return sums


def variance_from_sums(parts: list[np.ndarray], groups: int) -> np.ndarray:
    """The jackknife's variance, from the `jackknife_sums` of all the groups."""
    changes, squares = sum(parts[1:], parts[0]) / groups
    return np.maximum((groups - 1) * (squares - changes**2), 1e-300)


def effective_size(variance: np.ndarray, rows: np.ndarray, neighbours: np.ndarray, p: int) -> np.ndarray:
    """Per pair, the number of independent rows that would leave its Fisher's z with this variance.

    It is never more than Bartlett's size for variables whose adjacent rows correlate by `neighbours`: for zeros,
    the number of rows. `p` variables are in the model.
    """
    both = pairs_of(np.outer(neighbours, neighbours))
    return np.minimum(1 / variance + p + 1, np.maximum(rows * (1 - both) / (1 + both), p + 2))


def log10_p(pcor: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Fisher's test, where `freedom` is n − p − 1."""
    return normal_log10_p(fisher_z(pcor) * np.sqrt(freedom))


def bootstrap_weights(groups: int, resamples: int, seed: int) -> np.ndarray:
    """resamples × groups: how often each group is drawn."""
    draws = np.random.default_rng([seed, 1]).multinomial(groups, np.full(groups, 1 / groups), resamples)
    return draws.astype(np.float64)


def tails(values: np.ndarray, keep: int) -> np.ndarray:
    """The `keep` least and `keep` greatest of each column, sorted: all that a percentile interval needs."""
    ordered = np.sort(values, axis=0)
    return ordered if len(ordered) <= 2 * keep else np.concatenate([ordered[:keep], ordered[-keep:]])


def strongest_first(columns: dict[str, np.ndarray], strength: str) -> dict[str, np.ndarray]:
    order = by_strength(columns[strength])
    return {name: values[order] for name, values in columns.items()}
