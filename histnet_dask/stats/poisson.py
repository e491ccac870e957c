"""Read counts as a mixture of Poissons: whether a variable can be counts, and how much of it is counting noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import pdtr, pdtrc

from histnet_dask.stats.columns import Histogram

#: A mixture is fitted up to the first of these that the counts stay under. Past the last, noise is nearly normal.
_TOPS = (32, 256, 2048)
_EM_STEPS = 300
#: A class of counts comes only from rates near it, so classes are multiplied this many at a time, with those rates.
_BAND = 64
Score = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class _Grid:
    """Classes of counts and rates, both even in the square root, where Poisson noise has the deviation ½."""

    #: The least count of each class. The last class has no end.
    starts: np.ndarray
    rates: np.ndarray
    #: rates × classes
    chances: np.ndarray

    @property
    def centres(self) -> np.ndarray:
        return np.append((self.starts[:-1] + self.starts[1:] - 1) / 2, self.starts[-1])

    @cached_property
    def bands(self) -> list[tuple[slice, slice, np.ndarray]]:
        """Runs of classes, each with the rates that can give them, and the chances of those."""
        bands = []
        for start in range(0, len(self.starts), _BAND):
            classes = slice(start, start + _BAND)
            able = np.flatnonzero(self.chances[:, classes].any(axis=1))
            rates = slice(able[0], able[-1] + 1)
            bands.append((classes, rates, self.chances[rates, classes].copy()))
        return bands

    def shares(self, histogram: Histogram) -> np.ndarray:
        values, counts = histogram
        classes = np.searchsorted(self.starts, values, "right") - 1
        return np.bincount(classes, counts, len(self.starts)) / counts.sum()


@cache
def _grid(top: int) -> _Grid:
    starts = np.unique(np.ceil(np.arange(0, np.sqrt(2 * top), 0.15) ** 2))
    roots = np.concatenate([[0, 0.03, 0.06], np.arange(0.1, 1, 0.1), np.arange(1, np.sqrt(2 * top) + 3, 0.2)])
    below = pdtr(starts[1:] - 1, roots[:, None] ** 2)
    return _Grid(starts, roots**2, np.maximum(np.diff(below, prepend=0, append=1), 0).round(30))


@dataclass(frozen=True)
class Mixture:
    histogram: Histogram
    grid: _Grid
    #: The share of rows at each rate.
    weights: np.ndarray

    def noise(self, score: Score) -> float:
        """The mean variance of the score among rows of one rate."""
        grid, (values, counts) = self.grid, self.histogram
        scored = score(grid.centres)
        variances = grid.chances @ scored**2 - (grid.chances @ scored) ** 2
        within = self.weights * (1 - grid.chances[:, -1]) @ variances
        large = values >= grid.starts[-1]
        deviation = np.sqrt(values[large])
        slopes = (score(values[large] + deviation) - score(values[large] - deviation)) / 2
        return float(within + counts[large] @ slopes**2 / counts.sum())

    @property
    def fits(self) -> bool:
        """False for values that stop at a ceiling, or lie closer together than counting would leave them."""
        values, counts = self.histogram
        rows = counts.sum()
        misfit = np.abs(np.cumsum(self.weights @ self.grid.chances - self.grid.shares(self.histogram))).max()
        expected_above = rows * self.weights @ pdtrc(values[-1], self.grid.rates)
        has_ceiling = values[-1] < self.grid.starts[-1] and expected_above > 8 + 1e-4 * rows
        return bool(misfit < 0.03 + 1.5 / np.sqrt(rows) and not has_ceiling)


def _likeliest(grid: _Grid, shares: np.ndarray) -> np.ndarray:
    """Variables × rates, from variables × classes."""
    weights = np.ones((len(shares), len(grid.rates)))
    for step in range(_EM_STEPS):
        gain = np.zeros(weights.shape)
        for classes, rates, chances in grid.bands:
            gain[:, rates] += (shares[:, classes] / (weights[:, rates] @ chances)) @ chances.T
        # Steps of nearly twice the length still converge, and in half the time.
        weights *= gain if step < 5 else np.maximum(gain, 1e-30) ** 1.9
        weights = np.maximum(weights / weights.sum(axis=1, keepdims=True), 1e-30)
    return weights


def fit_mixtures(histograms: Sequence[Histogram]) -> list[Mixture]:
    """The likeliest mixture for each histogram of counts, by EM on a grid of rates."""
    tops = [next((top for top in _TOPS if values[-1] < top), _TOPS[-1]) for values, _ in histograms]
    fitted: dict[int, Mixture] = {}
    for top in set(tops):
        grid = _grid(top)
        members = [i for i, own in enumerate(tops) if own == top]
        shares = np.array([grid.shares(histograms[i]) for i in members])
        weights = np.vstack([_likeliest(grid, some) for some in np.array_split(shares, 1 + len(shares) // 128)])
        fitted |= {i: Mixture(histograms[i], grid, own) for i, own in zip(members, weights, strict=True)}
    return [fitted[i] for i in range(len(histograms))]
