"""The counting noise of a variable that is reads, perhaps over the lengths of their regions."""

from dataclasses import dataclass

import numpy as np

from histnet_dask.stats.columns import Histogram
from histnet_dask.stats.poisson import Mixture, Score, fit_mixtures
from histnet_dask.stats.scores import histogram_of, scores

#: Counts in regions of unequal length are fitted in this many classes of length.
_LENGTH_CLASSES = 8


@dataclass(frozen=True)
class CountingNoise:
    histogram: Histogram
    #: For each class of length: its share of the rows, what its reads were divided by, and their mixture.
    classes: list[tuple[float, float, Mixture]]

    @property
    def typical_divisor(self) -> float:
        return float(np.median([divisor for _, divisor, _ in self.classes]))

    def noise(self, score: Score) -> float:
        """The variance that counting gives this score of its values."""

        def within(share: float, divisor: float, mixture: Mixture) -> float:
            return share * mixture.noise(lambda reads: score(reads / divisor))

        return sum(within(*own) for own in self.classes)

    def reliability(self, kind: str) -> float:
        """The share of its variance under this transform that is not counting noise."""
        (values, counts), scored = self.histogram, scores(self.histogram, kind)
        noise = self.noise(lambda own: np.interp(own, values, scored))
        return float(np.clip(1 - noise / np.cov(scored, fweights=counts, ddof=0), 0, 1))


def fit_counted(
    histograms: dict[int, Histogram], sample: np.ndarray, powers: np.ndarray, kb: np.ndarray | None
) -> dict[int, CountingNoise]:
    """Of those that vary, by their columns in the sample. They are counts over `kb` to these `powers`."""
    parts: list[tuple[int, float, float, Histogram]] = []
    for j, histogram in histograms.items():
        if len(histogram[0]) < 2:
            continue
        if kb is None or not powers[j]:
            parts.append((j, 1.0, 1.0, histogram))
            continue
        present = np.flatnonzero(~np.isnan(sample[:, j]))
        divisors = kb ** powers[j]
        by_length = present[np.argsort(kb[present], kind="stable")]
        for rows in filter(len, np.array_split(by_length, _LENGTH_CLASSES)):
            counts = histogram_of(np.rint(sample[rows, j] * divisors[rows]))
            parts.append((j, len(rows) / len(present), float(np.exp(np.log(divisors[rows]).mean())), counts))
    found: dict[int, CountingNoise] = {}
    for (j, share, divisor, _), mixture in zip(parts, fit_mixtures([part[3] for part in parts]), strict=True):
        found.setdefault(j, CountingNoise(histograms[j], [])).classes.append((share, divisor, mixture))
    return found


def reliabilities(counted: dict[int, CountingNoise], variables: int, kind: str) -> np.ndarray:
    """NaN for the other variables."""
    return np.array([counted[j].reliability(kind) if j in counted else np.nan for j in range(variables)])
