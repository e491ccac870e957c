"""Effects where rows are samples: a linear model with moderated variances, from each cell's sums.

A cell is the rows that are alike in their condition, their covariates and their replicate.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from histnet_dask.analyses.perturb.effects import PRIOR_FREEDOM, WithErrors

#: So many conditions have a median.
_MIN_FOR_MEDIAN = 10
#: A condition is wild if its variance is surely this many times the median one's.
_WILD = 4


@dataclass(frozen=True)
class DesignCells:
    #: Each one's condition, where 0 is the control; and cells × the terms of the covariates.
    conditions: np.ndarray
    covariates: np.ndarray
    #: Cells × variables: its independent values, their mean, and their sum of squares about it.
    sizes: np.ndarray
    means: np.ndarray
    squares: np.ndarray


def _variances(squares: np.ndarray, freedom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each variable's pooled variance, and that in a typical condition, since strong perturbations vary more.

    A wild condition is not pooled, so that its outlier hides no effect of the others.
    """
    known = freedom >= 0.9
    median = np.median(squares[known] / chdtri(freedom[known], 0.5)[:, None], axis=0) if known.any() else 0
    is_tame = (median < 1e-12) | (squares <= _WILD * median * chdtri(np.maximum(freedom, 1), 0.001)[:, None])
    pooled = (squares * is_tame).sum(axis=0) / (freedom @ is_tame)
    return pooled, np.maximum(median, pooled / 4) if np.count_nonzero(known) >= _MIN_FOR_MEDIAN else pooled


def linear_effects(cells: DesignCells) -> tuple[WithErrors, np.ndarray]:
    """Each condition less the control, and each variable's pooled variance.

    A condition that no chain of shared plates links to the control has no effect that can be known.
    """
    count, p = cells.conditions.max() + 1, cells.sizes.shape[1]
    member = (cells.conditions[:, None] == np.arange(count)).astype(float)
    design = np.column_stack([member[:, 1:], np.ones(len(member)), cells.covariates])
    found, pooled = np.full((3, count - 1, p), np.nan), np.full(p, np.nan)
    patterns, which = np.unique(cells.sizes, axis=1, return_inverse=True)
    for number, sizes in enumerate(patterns.T):
        own = which.ravel() == number
        gram = design.T * sizes @ design
        inverse = np.linalg.pinv(gram, 1e-10, hermitian=True)
        solver = inverse @ design.T * sizes
        means = np.nan_to_num(cells.means[:, own])
        slopes = solver @ means
        squares = member.T @ (cells.squares[:, own] + sizes[:, None] * (means - design @ slopes) ** 2)
        freedom = np.maximum(member.T @ (sizes - np.einsum("ut,tu->u", design, solver)), 0)
        known = np.where(np.abs(np.diag(inverse @ gram)[: count - 1] - 1) < 1e-6, 1, np.nan)[:, None]
        found[0][:, own] = slopes[: count - 1] * known
        if freedom.sum() < 0.5:
            continue
        pooled[own], typical = _variances(squares, freedom)
        prior = min(PRIOR_FREEDOM, freedom.sum())
        variances = (squares + prior * typical) / (freedom + prior)[:, None]
        weights = solver[: count - 1] ** 2 / np.maximum(sizes, 1) @ member
        variance = np.maximum(weights @ variances, 1e-300)
        # Satterthwaite's, but the conditions share their prior, so there are no more than all have.
        moderated = variance**2 / np.maximum(weights**2 @ (variances**2 / (freedom + prior)[:, None]), 1e-300)
        found[1][:, own], found[2][:, own] = np.sqrt(variance) * known, np.clip(moderated, 1, max(freedom.sum(), 1))
    return WithErrors(*found), pooled
