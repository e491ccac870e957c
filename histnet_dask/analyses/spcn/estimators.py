"""How a network is estimated from its moments. Pairs are in the order of np.triu_indices.

There are three estimators: `BySize`, the default; `ByErrorPath`, the paper's; and `few_rows.Shrunk`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Any, Self

import numpy as np
from dask.delayed import Delayed

from histnet_dask.analyses.spcn import significance, sparsify
from histnet_dask.analyses.spcn.correction import Corrected, Correction, corrected, of_units
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.significance import pairs_of
from histnet_dask.analyses.spcn.statuses import UNDECIDED
from histnet_dask.analyses.spcn.uncertainty import Moments, normal_interval, widened
from histnet_dask.clusters.graph import constant, task
from histnet_dask.stats.gaps import Coverage
from histnet_dask.stats.testing import benjamini_hochberg

#: Past this many variables, intervals are the jackknife's, and the error path ends at this many edges a variable.
MANY_VARIABLES, PATH_EDGES = 64, 4
#: The least size of an edge, unless it is given. Peaks are called track by track, which weakens their edges.
_FLOOR, _FLOOR_OF_PEAKS = 0.1, 0.05


@dataclass(frozen=True)
class Estimates:
    pcor: np.ndarray
    n_effective: np.ndarray
    corrected: Corrected
    #: Of the test of `pcor`.
    log10_p: np.ndarray
    #: The `jackknife` of `pcor`, for a network that is to be compared.
    jackknifed: np.ndarray | None = None


@dataclass(frozen=True, kw_only=True)
class Estimator(ABC):
    """Arrays have an entry for each variable."""

    options: NetworkOptions
    rows: int
    correction: Correction
    is_peaks: np.ndarray
    #: The correlation of adjacent rows that blocks miss.
    neighbours: np.ndarray
    #: The share by which correlations are shrunk.
    shrinkage: float = 0.0
    #: None without gaps.
    coverage: Coverage | None = None

    @property
    def pairs(self) -> int:
        return comb(len(self.is_peaks), 2)

    @cached_property
    def floor(self) -> Any:
        """The least size of an edge: one number, or each pair's."""
        if self.options.min_pcor is not None:
            return self.options.min_pcor
        if np.count_nonzero(self.is_peaks) < 2 or self.is_peaks.all():
            return _FLOOR_OF_PEAKS if self.is_peaks.all() else _FLOOR
        return np.where(pairs_of(np.outer(self.is_peaks, self.is_peaks)), _FLOOR_OF_PEAKS, _FLOOR)

    def _among(self, units: list[list[int]]) -> Self:
        return replace(
            self,
            is_peaks=np.array([self.is_peaks[members].all() for members in units]),
            neighbours=np.array([self.neighbours[members].max() for members in units]),
            coverage=self.coverage and self.coverage.among(units),
        )

    @cached_property
    def _widening(self) -> Any:
        return pairs_of(self.coverage.widening) if self.coverage else 1.0

    @property
    @abstractmethod
    def bootstraps(self) -> int | None:
        """How many resamples are behind the intervals; None for the jackknife."""

    @property
    @abstractmethod
    def path_length(self) -> int:
        """How many pairs a fold's error path takes."""

    @abstractmethod
    def estimates(self, moments: Moments, compared: bool) -> Delayed:
        """A task that gives the Estimates."""

    @abstractmethod
    def chosen(self, fold: sparsify.Fold, path: sparsify.ErrorPath, sizes: np.ndarray) -> np.ndarray:
        """The pairs that one fold's training rows make edges."""

    def log10_q(self, found: Estimates) -> np.ndarray:
        """Of the test that an edge must pass."""
        return benjamini_hochberg(found.log10_p)

    @property
    def votes_needed(self) -> int:
        return self.options.votes_needed

    @abstractmethod
    def is_large(self, found: Estimates) -> np.ndarray | bool:
        """Which pairs have what an edge needs beside its q-value and its votes."""

    @abstractmethod
    def for_units(self, cor: np.ndarray, units: list[list[int]]) -> "Estimator":
        """The estimator of the edges among units, each a group of variables or a single one."""

    def interval(self, moments: Moments, estimates: Delayed) -> Delayed:
        """A task that gives the lower and the upper ends, for the partial correlations as measured."""
        confidence = self.options.confidence
        if self.bootstraps is None:
            return task(normal_interval, estimates.pcor, estimates.n_effective, len(moments.cor), confidence)
        ends = moments.percentile_interval(self.bootstraps, confidence, self.options.seed)
        return task(widened, ends, estimates.pcor, constant(self._widening)) if self.coverage else ends

    def likeness(self, cor: np.ndarray) -> tuple[np.ndarray, float]:
        """The correlations by which groups are found, and what to add to Fisher's z of the least that one needs."""
        return cor, 0.0

    def may_be_edge(self, edges: dict[str, np.ndarray]) -> np.ndarray:
        return edges["kept"]


@dataclass(frozen=True, kw_only=True)
class _Inverse(Estimator):
    """Takes the inverse of the correlations, which needs more rows than variables."""

    #: Whether rows can be worth less than their number.
    related_rows: bool

    @property
    def bootstraps(self) -> int | None:
        asked = self.options.bootstraps
        return 1000 if asked is None and len(self.is_peaks) <= MANY_VARIABLES else asked

    def estimates(self, moments: Moments, compared: bool) -> Delayed:
        p, cor = len(moments.cor), constant(moments.cor)
        as_measured = replace(self.correction, noise=np.zeros(p))
        pcor = task(Correction.pcor, constant(as_measured), cor)
        jackknifed = moments.jackknife(as_measured, pcor) if compared else None
        variance = of_corrected = None
        if self.related_rows and jackknifed is None:
            variance = moments.jackknife_variance(as_measured, pcor)
        if self.correction.noise.any():
            centre = task(Correction.pcor, constant(self.correction), cor)
            of_corrected = moments.jackknife_variance(self.correction, centre)
        return task(_Inverse._estimates, constant(self), cor, pcor, variance, of_corrected, jackknifed, moments.groups)

    def _estimates(
        self,
        cor: np.ndarray,
        pcor: np.ndarray,
        variance: np.ndarray | None,
        of_corrected: np.ndarray | None,
        jackknifed: np.ndarray | None,
        groups: int,
    ) -> Estimates:
        p, sizes = len(cor), np.full(self.pairs, float(self.rows))
        if self.coverage:
            sizes = np.maximum(sizes * pairs_of(self.coverage.worth), p + 2)
            jackknifed = None if jackknifed is None else jackknifed * self._widening
        if self.related_rows and jackknifed is not None:
            variance = np.maximum(significance.jackknife_variance(jackknifed), 1e-300)
        elif variance is not None:
            variance = variance * self._widening**2
        if variance is not None:
            sizes = significance.effective_size(variance, sizes, self.neighbours, p)
        of_corrected = None if of_corrected is None else of_corrected * self._widening**2
        confidence, resampled = self.options.confidence, groups if self.related_rows else None
        without_noise = corrected(cor, self.correction, of_corrected, sizes - p - 1, confidence, resampled)
        return Estimates(pcor, sizes, without_noise, significance.log10_p(pcor, sizes - p - 1), jackknifed)

    def for_units(self, cor: np.ndarray, units: list[list[int]]) -> Estimator:
        """Units have no error path, so their edges go by size."""
        own = self._among(units)
        return BySize(
            options=self.options,
            rows=self.rows,
            correction=of_units(self.correction, cor, units),
            is_peaks=own.is_peaks,
            neighbours=own.neighbours,
            coverage=own.coverage,
            related_rows=self.related_rows,
        )


@dataclass(frozen=True, kw_only=True)
class BySize(_Inverse):
    """An edge is large enough, and surely not 0, once noise is taken out."""

    @property
    def path_length(self) -> int:
        p = len(self.is_peaks)
        return self.pairs if p <= MANY_VARIABLES else min(self.pairs, PATH_EDGES * p)

    def chosen(self, fold: sparsify.Fold, path: sparsify.ErrorPath, sizes: np.ndarray) -> np.ndarray:
        without_noise = self.correction.pcor(fold.train) if self.correction.noise.any() else fold.pcor
        return np.asarray(np.abs(without_noise) >= self.floor)

    def log10_q(self, found: Estimates) -> np.ndarray:
        """A pair that shows nothing as measured would be an edge by the correction alone."""
        is_turned = found.pcor * found.corrected.pcor < 0
        return benjamini_hochberg(np.where(is_turned, 0, np.maximum(found.log10_p, found.corrected.log10_p)))

    @property
    def votes_needed(self) -> int:
        return self.options.votes or 0

    def is_large(self, found: Estimates) -> np.ndarray:
        return np.asarray(np.abs(found.corrected.pcor) >= self.floor)

    def may_be_edge(self, edges: dict[str, np.ndarray]) -> np.ndarray:
        return np.asarray(edges["kept"] | ((edges["status"] == UNDECIDED) & (np.abs(edges["pcor"]) >= self.floor)))


@dataclass(frozen=True, kw_only=True)
class ByErrorPath(_Inverse):
    """Lasserre's rule: the fewest edges that predict held-out rows nearly as well as any number does."""

    @property
    def path_length(self) -> int:
        return self.pairs

    def chosen(self, fold: sparsify.Fold, path: sparsify.ErrorPath, sizes: np.ndarray) -> np.ndarray:
        p = len(fold.train)
        significant = sparsify.significant(fold, (sizes - p - 1) / (self.rows - p - 1), self.options.fdr)
        return np.asarray(fold.strongest(path.k) & significant)

    def is_large(self, found: Estimates) -> bool:
        return True
