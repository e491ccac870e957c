"""The graphs that say how far partial correlations would vary: the jackknife and the bootstrap of the groups."""

from dataclasses import dataclass

import numpy as np
from dask.delayed import Delayed
from scipy.special import ndtri

from histnet_dask.analyses.spcn import significance
from histnet_dask.analyses.spcn.correction import Correction
from histnet_dask.clusters.graph import batches, task, tree_reduce
from histnet_dask.stats.testing import fisher_z

#: Tasks are cut to about this many arithmetic operations: a tenth of a second or more.
TASK_WORK = 4e9


@dataclass(frozen=True)
class Moments:
    """Those of the groups that have rows, as graphs take them."""

    task: Delayed
    groups: int
    #: The correlation matrix of all the rows.
    cor: np.ndarray

    def _batches(self) -> list[range]:
        return list(batches(self.groups, max(self.groups // 8 + 1, int(TASK_WORK / (20 * len(self.cor) ** 3)))))

    def jackknife(self, estimate: Correction, centre: Delayed) -> Delayed:
        parts = [task(significance.jackknife, self.task, some, estimate.pcor, centre) for some in self._batches()]
        return task(np.concatenate, parts)

    def jackknife_variance(self, estimate: Correction, centre: Delayed) -> Delayed:
        parts = [task(significance.jackknife_sums, self.task, some, estimate.pcor, centre) for some in self._batches()]
        return task(significance.variance_from_sums, parts, self.groups)

    def percentile_interval(self, resamples: int, confidence: float, seed: int) -> Delayed:
        """A task that gives the interval of each pair, holding only the tails of the resamples."""
        p = len(self.cor)
        if not resamples:
            return task(np.full, (2, p * (p - 1) // 2), np.nan)
        weights = significance.bootstrap_weights(self.groups, resamples, seed)
        keep = max(1, int((resamples + 1) * (1 - confidence) / 2 + 1e-9))
        step = int(np.clip(2**21 // p**2, 4, 500))
        parts = [task(significance.resampled, self.task, weights[some]) for some in batches(len(weights), step)]
        tails = tree_reduce(lambda some: significance.tails(np.concatenate(some), keep), parts, width=4)
        return task(lambda values: np.sort(values, axis=0)[[keep - 1, -keep]], tails)


def normal_interval(pcor: np.ndarray, sizes: np.ndarray, p: int, confidence: float) -> np.ndarray:
    margin = ndtri((1 + confidence) / 2) / np.sqrt(sizes - p - 1)
    return np.tanh([fisher_z(pcor) - margin, fisher_z(pcor) + margin])


def widened(ends: np.ndarray, pcor: np.ndarray, factor: np.ndarray) -> np.ndarray:
    return np.asarray(np.tanh(fisher_z(pcor) + factor * (fisher_z(ends) - fisher_z(pcor))))
