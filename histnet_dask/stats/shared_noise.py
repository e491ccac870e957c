"""Noise that different marks share, as covariances between their standardised scores."""

import numpy as np

from histnet_dask.stats.correlation import partial_from_precision

#: A batch must add this much to some pair's correlation, and so many errors of one. Ranks of deep and of shallow
#: tracks differ in shape, which can add a share of the correlation itself.
_LEAST_OF_BATCH, _ERRORS, _MISFIT = 0.02, 2.5, 0.1
#: An input's noise shows only among so many tracks. Up to the second number, it can make a partial correlation of 0.03.
MIN_RATIOS, MAX_RATIOS = 4, 40
#: It must be able to account for this share of the median partial correlation, which must be this large.
_ACCOUNTED, _LEAST_OF_INPUT = 0.7, 0.03


def across_batches(cor: np.ndarray, marks: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """The tracks' correlations, less what a batch adds to most of its pairs. One swapped track moves no median."""
    found, others = cor.copy(), marks[:, None] != marks
    for batch in set(batches) - {""}:
        inside = batches == batch
        within, between = (
            others & np.outer(inside, inside),
            others & np.outer(inside, ~inside & np.isin(marks, marks[inside])),
        )
        if len(set(marks[inside])) >= 3 and between.any():
            found[within] -= max(0, np.median(cor[within]) - np.median(cor[between]))
    return found


def true_correlations(
    cor: np.ndarray, pools: np.ndarray, batches: np.ndarray, reliability: np.ndarray, rows: int
) -> np.ndarray | None:
    """Marks × marks, from their tracks of different batches alone; NaN for two that have none.

    `cor`, `batches` and `reliability` are of the tracks, and `pools` has each track's share in each mark.
    None unless tracks of one batch have clearly more in common than that.
    """
    member, loadings = (pools > 0).astype(float), np.sqrt(np.outer(reliability, reliability))
    same = (batches[:, None] == batches) & (batches != "")
    weights = member.T @ (~same * loadings**2) @ member
    across = member.T @ (~same * loadings * cor) @ member / np.maximum(weights, 1e-300)
    pools = pools / np.sqrt(np.diag(pools.T @ cor @ pools))
    excess = pools.T @ (same * (cor - loadings * (member @ across @ member.T))) @ pools
    known = (weights > 0) & ~np.eye(len(weights), dtype=bool)
    least = max(_LEAST_OF_BATCH, _ERRORS / np.sqrt(rows)) + _MISFIT * np.abs(across)
    return np.where(known, across, np.nan) if (np.abs(excess) > least)[known].any() else None


def of_one_input(cor: np.ndarray, loadings: np.ndarray) -> np.ndarray | None:
    """What the noise of one input adds to ratios over it. `loadings` are 1 / the deviations of their logs, or 0.

    It adds the same to every pair of logs. Most pairs have no edge, so it is the amount that brings the median
    partial correlation nearest to 0. None unless one amount does that for most pairs at once.
    """
    ratios, precision = np.flatnonzero(loadings), np.linalg.inv(cor)
    pull = precision @ loadings
    # Beyond this, no variance would be left in one direction; or under half of some track's.
    most = min(0.9 / (loadings @ pull), 0.5 / loadings.max() ** 2)
    amounts = np.linspace(0, most, 201)
    lifts = (amounts / (1 - amounts * (loadings @ pull)))[:, None, None] * np.outer(pull[ratios], pull[ratios])
    a, b = np.triu_indices(len(ratios), 1)
    sizes = np.abs(partial_from_precision(precision[np.ix_(ratios, ratios)] + lifts)[:, a, b])
    medians = np.quantile(sizes, 0.5, axis=1, method="higher")
    if medians[0] < _LEAST_OF_INPUT or medians.min() > (1 - _ACCOUNTED) * medians[0]:
        return None
    return np.asarray(amounts[medians.round(12).argmin()] * np.outer(loadings, loadings))
