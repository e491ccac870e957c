"""The measure for data that is discrete by nature: tables of counts, with a jackknife over groups of blocks.

A size is the root of Pearson's χ² per row, summed over the levels of what is held fixed. For two binary variables
that is their correlation. Only products between different groups enter χ², so that chance adds nothing to it,
however sparse the table is and however alike the rows of a block are.
"""

import math
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from histnet_dask.analyses.bayes.sample import CodedRows, thinned
from histnet_dask.analyses.bayes.support import sparsest
from histnet_dask.analyses.bayes.support.correlations import covariance_given_subsets
from histnet_dask.analyses.bayes.support.sizes import MIN_GROUPS, Sizes, Variables, standard_errors, subset

#: A table with fewer rows a cell would hide any relation.
_ROWS_A_CELL = 10
_MAX_CELLS = 4096
#: Added to each expected count, so that a few rows in a rare cell cannot pass for a relation.
_PAD = 5
#: Rows beyond these would change no size by a tenth of the floor, and would only give a search edges that are under it.
_MAX_ROWS = 1_000_000
_MAX_SEARCHED_ROWS = 100_000
#: A tetrachoric partial correlation under this shows no relation.
_LATENT = 0.08
#: What calls leave of a relation that runs through them is under this share of it.
_SHRUNK = 0.75


class Contingencies:
    pool_size = 4
    floor = 0.015
    masks = True
    shares_noise = False

    def __init__(self, sample: CodedRows, seed: int) -> None:
        """From a sample whose blocks are the groups."""
        sample = thinned(sample, _MAX_ROWS, np.random.default_rng(seed))
        assert sample.blocks is not None
        self._sample = sample
        group, row, weights = sample.blocks
        self._group = group.astype(np.intp)
        self._groups = int(group.max()) + 1
        self._codes = sample.codes[:, row]
        self._weights = weights.astype(np.float64)
        self._levels = sample.levels.tolist()
        self._max_cells = min(_MAX_CELLS, weights.sum() / _ROWS_A_CELL)
        self._errors = standard_errors(self._groups)
        self._known: dict[tuple[int, int, Variables], tuple[float, float, float]] = {}
        self._latent = np.eye(len(self._levels))
        alone = np.zeros((3, len(self._levels), len(self._levels)))
        for x, y in combinations(range(len(self._levels)), 2):
            table = self._counts((x, y))
            self._known[x, y, ()] = alone[:, x, y] = alone[:, y, x] = self._size(table)
            self._latent[x, y] = self._latent[y, x] = tetrachoric(table.sum(axis=2))
        self.alone = Sizes(*alone)

    def given_subsets(self, x: int, y: int, pool: Variables) -> Sizes:
        """The pool must be sorted."""
        x, y = sorted((x, y))
        sets = [subset(pool, number) for number in range(2 ** len(pool))]
        # The largest first: a table is quicker to sum from one with a variable more than to count from the rows.
        tables: dict[Variables, np.ndarray] = {}
        for fixed in reversed(sets):
            too_sparse = fixed and math.prod(self._levels[v] for v in (x, y, *fixed)) > self._max_cells
            if too_sparse or (x, y, fixed) in self._known:
                continue
            larger = next((each for each in reversed(tables) if set(fixed) < set(each)), None)
            if larger is None:
                tables[fixed] = self._counts((x, y, *fixed))
            else:
                tables[fixed] = tables[larger].sum(axis=tuple(2 + i for i, v in enumerate(larger) if v not in fixed))
            self._known[x, y, fixed] = self._size(tables[fixed])
        value, low, high = np.array([self._known.get((x, y, fixed), (np.nan,) * 3) for fixed in sets]).T
        left_over = (value < _SHRUNK * value[0]) & self._unrelated_as_amounts(x, y, pool)
        return Sizes(value, low * ~left_over, high)

    def hidden_dependence(self, x: int, y: int, fixed: Variables) -> float:
        return 0.0

    def sparsest(self, seed: int) -> np.ndarray:
        return sparsest.of_levels(thinned(self._sample, _MAX_SEARCHED_ROWS, np.random.default_rng(seed)), seed)

    def _unrelated_as_amounts(self, x: int, y: int, pool: Variables) -> np.ndarray:
        """For each subset: the pair would be unrelated if these were calls, such as peaks, of hidden amounts.

        Holding a call fixed leaves part of its amount free, and so part of every relation that runs through it.
        """
        chosen = np.array([*pool, x, y])
        left = covariance_given_subsets(self._latent[chosen[:, None], chosen, None], len(pool))[..., 0]
        variances = left[:, 0, 0] * left[:, 1, 1]
        pcor = np.abs(left[:, 0, 1]) / np.sqrt(np.where(variances > 0, variances, np.nan))
        return pcor < min(_LATENT, pcor[0] / 2)

    def _counts(self, variables: Variables) -> np.ndarray:
        """An axis for each variable's levels, and a last one for the groups."""
        shape = [*(self._levels[v] for v in variables), self._groups]
        cell = np.zeros(len(self._group), np.int32)
        for v in variables:
            cell *= self._levels[v]
            cell += self._codes[v]
        return np.bincount(cell * self._groups + self._group, self._weights, math.prod(shape)).reshape(shape)

    def _size(self, table: np.ndarray) -> tuple[float, float, float]:
        groups = self._groups
        if groups < MIN_GROUPS:
            return 0.0, 0.0, 1.0
        counts = table.reshape(*table.shape[:2], -1, groups)
        total = counts.sum(axis=3, keepdims=True)
        rows = np.maximum(total.sum(axis=(0, 1), keepdims=True), 1)
        share_x = total.sum(axis=1, keepdims=True) / rows
        share_y = total.sum(axis=0, keepdims=True) / rows
        excess = counts - share_x * counts.sum(axis=0, keepdims=True)
        excess -= share_y * excess.sum(axis=1, keepdims=True)
        excess /= np.sqrt((rows * share_x * share_y + _PAD) * rows.sum())
        excess = excess.reshape(-1, groups)

        products = excess.T @ excess * (groups / (groups - 1))
        np.fill_diagonal(products, 0)
        with_others = products.sum(axis=0)
        square = with_others.sum()
        # The jackknife's variance is too noisy to go by alone where there is no relation.
        jackknife = 4 * (with_others @ with_others - square**2 / groups)
        by_chance = 2 * (np.vdot(products, products) - square**2 / (groups * (groups - 1)))
        margin = self._errors * math.sqrt(max(0, jackknife, by_chance))
        square = max(0.0, square)
        return math.sqrt(square), math.sqrt(max(0, square - margin)), math.sqrt(square + margin)


def tetrachoric(table: np.ndarray) -> float:
    """The correlation of two normal variables that give this 2 × 2 table when cut. NaN for any other shape."""
    if table.shape != (2, 2):
        return np.nan
    shares = (table + 0.5) / (table + 0.5).sum()
    first, second = shares[0].sum(), shares[:, 0].sum()
    h, k = ndtri([first, second])
    # The share of a corner grows with the correlation at the rate of the density there (Plackett 1954).
    angles = np.linspace(-np.pi / 2, np.pi / 2, 401)
    middles = (angles[1:] + angles[:-1]) / 2
    rates = np.exp(-(h * h + k * k - 2 * h * k * np.sin(middles)) / (2 * np.cos(middles) ** 2)) / (2 * np.pi)
    grown = np.concatenate([[0], np.cumsum(rates * np.diff(angles))])
    return float(np.sin(np.interp(shares[0, 0] - first * second, grown - grown[len(angles) // 2], angles)))
