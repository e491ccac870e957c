"""What fewer reads would make of counts and their correlations, in expectation, so that nothing is drawn at random."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from histnet_dask.stats.columns import Histogram
from histnet_dask.stats.counted import CountingNoise
from histnet_dask.stats.scores import scores, standardised

#: A binomial distribution is taken at so many steps either side of its mean, each half a deviation or more.
_STEPS = np.arange(-12, 13)


def expected_scores(histogram: Histogram, fraction: float, kind: str) -> tuple[np.ndarray, float]:
    """Each count's mean score once every read is kept with this chance; and the mean variance about those."""
    values, counts = histogram
    reads = values[:, None]
    kept = np.rint(reads * fraction) + _STEPS * np.maximum(np.ceil(np.sqrt(reads * fraction * (1 - fraction)) / 2), 1)
    is_possible, kept = (kept >= 0) & (kept <= reads), np.clip(kept, 0, reads)
    logs = kept * np.log(fraction / (1 - fraction)) - gammaln(kept + 1) - gammaln(reads - kept + 1)
    chances = np.exp(logs - logs.max(axis=1, keepdims=True)) * is_possible
    chances /= chances.sum(axis=1, keepdims=True)
    distinct, which = np.unique(kept.ravel(), return_inverse=True)
    scored = scores((distinct, np.bincount(which, (chances * counts[:, None]).ravel())), kind)[which].reshape(
        kept.shape
    )
    means = (chances * scored).sum(axis=1)
    return means, float(counts @ (chances * (scored - means[:, None]) ** 2).sum(axis=1) / counts.sum())


@dataclass(frozen=True)
class _Thinned:
    #: Each distinct count's mean score, where the scores of the thinned counts have mean 0 and variance 1.
    means: np.ndarray
    #: The share of that variance that is not counting noise.
    reliability: float


@dataclass(frozen=True)
class Thinnable:
    """A sample of rows, of which some variables are counts."""

    sample: np.ndarray
    kinds: Sequence[str]
    counted: dict[int, CountingNoise]
    #: The share of each variable's variance that taking out covariates has left.
    left: np.ndarray
    _known: dict[tuple[int, float], _Thinned] = field(default_factory=dict)

    @cached_property
    def _reads(self) -> dict[int, tuple[Histogram, np.ndarray]]:
        """Each variable's reads, as a region of typical length would have them; and each row's place among those."""
        found = {}
        for j, own in self.counted.items():
            values, counts = own.histogram
            reads, which = np.unique(np.rint(values * own.typical_divisor), return_inverse=True)
            if len(reads) > 1:
                # A gap sorts last, and gets the place after the last.
                places = np.append(which, len(reads)).astype(np.min_scalar_type(len(reads)))
                places = places[np.searchsorted(values, self.sample[:, j])]
                found[j] = (reads, np.bincount(which, counts)), places
        return found

    def _thinned(self, j: int, fraction: float) -> _Thinned:
        if (j, fraction) not in self._known:
            reads, counts = histogram = self._reads[j][0]
            whole, values = (scores(histogram, self.kinds[j]), 0.0), reads / self.counted[j].typical_divisor
            means, lost = whole if fraction == 1 else expected_scores(histogram, fraction, self.kinds[j])
            means = means - counts @ means / counts.sum()
            variance = lost + counts @ means**2 / counts.sum()
            noise = lost + self.counted[j].noise(lambda own: np.interp(own, values, means))
            scaled = (means / np.sqrt(variance)).astype(np.float32)
            self._known[j, fraction] = _Thinned(scaled, max(1 - noise / variance, 1e-3))
        return self._known[j, fraction]

    def _column(self, j: int, fraction: float) -> np.ndarray:
        return np.append(self._thinned(j, fraction).means, np.float32(0))[self._reads[j][1]]

    @cached_property
    def _scored(self) -> np.ndarray:
        """Variables × rows."""
        scored = np.empty(self.sample.shape[::-1], np.float32)
        for j, kind in enumerate(self.kinds):
            scored[j] = self._column(j, 1) if j in self._reads else standardised(self.sample[:, [j]], kind)[:, 0]
        return scored

    def thinned(self, cor: np.ndarray, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What these fractions of their reads would make of `cor`, and what they multiply each reliability by.

        `cor` is of all the rows. The sample gives only how far each correlation departs from merely shrinking.
        """
        which = [j for j in np.flatnonzero(fractions < 1).tolist() if j in self._reads]
        rows, (shrinking, reliable) = len(self.sample), np.ones((2, len(cor)))
        before = self._scored[which]
        after = np.array([self._column(j, fractions[j]) for j in which]).reshape(before.shape)
        shrinking[which] = np.einsum("jr,jr->j", after, before) / np.einsum("jr,jr->j", before, before)
        left = 1 - shrinking**2 * (1 - self.left)
        for j in which:
            now, then = self._thinned(j, 1).reliability, self._thinned(j, fractions[j]).reliability
            reliable[j] = max(1 - (1 - then) / left[j], 1e-3) / max(1 - (1 - now) / self.left[j], 1e-3)
        departures = after - shrinking[which, None].astype(np.float32) * before
        kept = shrinking * np.sqrt(self.left)
        found, crossed = np.outer(kept, kept) * cor, departures @ self._scored.T / rows * shrinking
        found[which] += crossed
        found[:, which] += crossed.T
        found[np.ix_(which, which)] += departures @ departures.T / rows
        found /= np.sqrt(np.outer(left, left))
        np.fill_diagonal(found, 1)
        return found, reliable
