"""From p-values to discoveries: q-values, and tests of groups."""

import numpy as np

from histnet_dask.stats.testing import benjamini_hochberg


def q_values(p: np.ndarray, families: np.ndarray | None = None) -> np.ndarray:
    """Benjamini and Hochberg's, within each family. Missing values stay missing."""
    if families is None:
        return 10 ** benjamini_hochberg(np.log10(np.maximum(p, 1e-300)))
    q = np.full(len(p), np.nan)
    for family in np.unique(families):
        q[families == family] = q_values(p[families == family])
    return q


def any_real(p: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` groups, Simes's p that none of its hypotheses is real. Missing where it has none."""
    groups = groups[~np.isnan(p)]
    p = p[~np.isnan(p)]
    order = np.lexsort((p, groups))
    sizes = np.bincount(groups, minlength=count)
    ranks = 1 + np.arange(len(p)) - (np.cumsum(sizes) - sizes)[groups[order]]
    combined = np.full(count, np.nan)
    np.fmin.at(combined, groups[order], p[order] * sizes[groups[order]] / ranks)
    return combined


def firsts(groups: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """In each group, the entry that is least by the keys in turn."""
    order = np.lexsort((*keys[::-1], groups))
    return order[np.unique(groups[order], return_index=True)[1]]
