"""Whether two amounts depend on each other in any way. A correlation near 0 does not show that they do not."""

from functools import cached_property

import numpy as np
from scipy.special import chdtri

from histnet_dask.analyses.bayes.support.sizes import Variables
from histnet_dask.stats.columns import complete_rows
from histnet_dask.stats.scores import standardised

_QUANTILES = 6
_CHANCE = 0.001
#: Neighbouring rows are alike, which raises χ². So many rotations of one variable against the other show by how much.
_ROTATIONS = 8


def chi_square(counts: np.ndarray) -> float:
    """Pearson's, of a table of two variables' levels."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum())


def _of_quantiles(first: np.ndarray, second: np.ndarray) -> float:
    return chi_square(np.bincount(first * _QUANTILES + second, minlength=_QUANTILES**2).reshape(_QUANTILES, -1))


class Dependence:
    def __init__(self, sample: np.ndarray, shares_noise: bool = False) -> None:
        """From rows in their order. Noise that they share makes every two correlate, so correlations are ignored."""
        self._sample, self._shares_noise = sample, shares_noise

    @cached_property
    def _scores(self) -> np.ndarray:
        return standardised(self._sample, "normal")

    def size(self, x: int, y: int, fixed: Variables) -> float:
        """The least that their dependence can be, on the scale of a correlation, by χ² on a table of quantiles.

        With variables `fixed`, it is that of the residuals of their normal scores.
        """
        scores = self._scores[:, [x, y, *fixed]][complete_rows(self._sample[:, [x, y, *fixed]])]
        both, given = scores[:, :2], scores[:, 2:]
        if not len(both):
            return 1.0
        if fixed:
            both = both - given @ np.linalg.lstsq(given.T @ given, given.T @ both)[0]
        if self._shares_noise:
            both[:, 1] -= both[:, 0] * (both[:, 0] @ both[:, 1]) / max(both[:, 0] @ both[:, 0], 1e-300)
        cuts = np.quantile(both, np.arange(1, _QUANTILES) / _QUANTILES, axis=0)
        first, second = (np.searchsorted(cuts[:, k], both[:, k]) for k in (0, 1))
        freedom = max(1, (len(np.unique(first)) - 1) * (len(np.unique(second)) - 1))
        turns = np.arange(1, _ROTATIONS + 1) * len(first) // (_ROTATIONS + 1)
        inflation = max(1.0, np.mean([_of_quantiles(first, np.roll(second, by)) for by in turns]) / freedom)
        excess = _of_quantiles(first, second) - inflation * chdtri(freedom, _CHANCE)
        return float(np.sqrt(max(0, excess) / len(first)))
