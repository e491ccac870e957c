"""What fewer reads would make of counts and their correlations, in expectation, so that nothing is drawn at random."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from histnet_dask.stats.columns import Histogram
from histnet_dask.stats.poisson import Mixture, fit_mixtures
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
    #: For each variable, what makes reads of its values; NaN if it is no counts.
    factors: np.ndarray
    _known: dict[tuple[int, float], _Thinned] = field(default_factory=dict)

    @cached_property
    def _counts(self) -> dict[int, tuple[np.ndarray, Mixture]]:
        """For the variables that are counts and vary: each row's place among the distinct counts, and their mixture."""
        found = {}
        for j in np.flatnonzero(np.isfinite(self.factors)).tolist():
            reads = np.rint(self.sample[:, j] * self.factors[j], dtype=np.float64)
            values, which, counts = np.unique(reads, return_inverse=True, return_counts=True)
            if len(values) > 1:
                found[j] = which.astype(np.int32), (values, counts)
        mixtures = fit_mixtures([histogram for _, histogram in found.values()])
        return {j: (which, mixture) for (j, (which, _)), mixture in zip(found.items(), mixtures, strict=True)}

    def _thinned(self, j: int, fraction: float) -> _Thinned:
        if (j, fraction) not in self._known:
            mixture = self._counts[j][1]
            values, counts = histogram = mixture.histogram
            whole = scores(histogram, self.kinds[j]), 0.0
            means, lost = whole if fraction == 1 else expected_scores(histogram, fraction, self.kinds[j])
            means = means - counts @ means / counts.sum()
            variance = lost + counts @ means**2 / counts.sum()
            noise = lost + mixture.noise(lambda reads: np.interp(reads, values, means))
            self._known[j, fraction] = _Thinned(means / np.sqrt(variance), max(1 - noise / variance, 1e-3))
        return self._known[j, fraction]

    def _column(self, j: int, fraction: float) -> np.ndarray:
        return self._thinned(j, fraction).means[self._counts[j][0]]

    @cached_property
    def _scored(self) -> tuple[np.ndarray, np.ndarray]:
        """Variables × rows, and their correlations."""
        scored = standardised(self.sample, self.kinds).T.astype(np.float32)
        for j in self._counts:
            scored[j] = self._column(j, 1)
        return scored, scored @ scored.T / len(self.sample)

    def thinned(self, cor: np.ndarray, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What these fractions of their reads would make of `cor`, and what they multiply each reliability by.

        `cor` is of all the rows. The sample gives only how far each correlation departs from merely shrinking.
        """
        (before, in_sample), rows = self._scored, len(self.sample)
        after, (shrinking, reliable) = before.copy(), np.ones((2, len(cor)))
        for j in self._counts.keys() & set(np.flatnonzero(fractions < 1).tolist()):
            after[j] = self._column(j, fractions[j])
            shrinking[j] = after[j] @ before[j] / rows
            reliable[j] = self._thinned(j, fractions[j]).reliability / self._thinned(j, 1).reliability
        found = after @ after.T / rows + np.outer(shrinking, shrinking) * (cor - in_sample)
        np.fill_diagonal(found, 1)
        return found, reliable
