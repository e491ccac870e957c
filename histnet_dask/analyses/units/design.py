"""The samples that all layers share, and series as vectors whose dot products are dynamical correlations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from histnet_dask.errors import HistnetError

SPLINE_STEP = 0.5
_MAX_STEPS = 20_000

#: Each sample's time, NaN in a cohort, and its replicate or subject.
Labels = tuple[np.ndarray, np.ndarray]


def dynamical_weights(times: np.ndarray) -> np.ndarray:
    """A time's weight is half the gaps on either side of it over the span, shared among its replicates."""
    distinct, which, replicates = np.unique(times, return_inverse=True, return_counts=True)
    gaps = np.diff(distinct, prepend=distinct[0], append=distinct[-1])
    return ((gaps[:-1] + gaps[1:]) / (2 * (distinct[-1] - distinct[0]) * replicates))[which]


@dataclass(frozen=True)
class SeriesDesign:
    times: np.ndarray
    replicates: np.ndarray
    spline: bool = False
    #: samples × covariates, as numbers.
    covariates: np.ndarray | None = None
    #: Whether all samples weigh alike, whatever their times.
    even: bool = False

    @classmethod
    def shared_by(cls, layers: Sequence[Labels], spline: bool) -> "SeriesDesign":
        """Every sample of any layer; in a time series, within the times and replicates that all layers span."""
        if np.isnan(layers[0][0]).all():
            subjects = np.array(sorted({name for _, names in layers for name in names}), object)
            return cls(np.full(len(subjects), np.nan), subjects)
        first = max(times.min() for times, _ in layers)
        last = min(times.max() for times, _ in layers)
        common = set.intersection(*(set(names) for _, names in layers))
        every = {(t, name) for times, names in layers for t, name in zip(times.tolist(), names, strict=True)}
        kept = sorted((t, name) for t, name in every if first <= t <= last and name in common)
        if len({t for t, _ in kept}) < 2:
            raise HistnetError("The layers share fewer than 2 times. Check the sample sheet.")
        return cls(np.array([t for t, _ in kept]), np.array([name for _, name in kept], object), spline)

    @property
    def cohort(self) -> bool:
        return bool(np.isnan(self.times[0]))

    @property
    def replicated(self) -> bool:
        return not self.cohort and len(set(self.times.tolist())) < len(self.times)

    @cached_property
    def weights(self) -> np.ndarray:
        if self.cohort or self.even:
            return np.full(len(self.times), 1 / len(self.times))
        return dynamical_weights(self.times)

    @cached_property
    def at_time(self) -> np.ndarray:
        """samples × distinct times: 1 where the sample is of that time."""
        return (self.times[:, None] == np.unique(self.times)).astype(float)

    @cached_property
    def _baseline(self) -> np.ndarray:
        """samples × terms: a constant and the covariates, orthonormal under the weights."""
        terms = np.ones((len(self.times), 1))
        if self.covariates is not None:
            terms = np.column_stack([terms, self.covariates])
        roots = np.sqrt(self.weights)[:, None]
        return scipy.linalg.orth(terms * roots, 1e-9) / roots

    @property
    def spent(self) -> int:
        """The dimensions that the mean and the covariates take."""
        return int(self._baseline.shape[1])

    def subset(self, samples: np.ndarray) -> "SeriesDesign":
        covariates = None if self.covariates is None else self.covariates[samples]
        return replace(self, times=self.times[samples], replicates=self.replicates[samples], covariates=covariates)

    def halves(self) -> list[np.ndarray]:
        """Every other replicate of each time, or every other subject, and the rest. None where they are too few."""
        if self.cohort:
            groups = [np.arange(len(self.times))]
        else:
            groups = [np.flatnonzero(column) for column in self.at_time.T if column.sum() > 1]
            if len(groups) < 2:
                return []
        halves = [np.concatenate([group[start::2] for group in groups]) for start in (0, 1)]
        return halves if len(halves[1]) >= self.spent + 3 else []

    @property
    def steps(self) -> np.ndarray:
        """The times that splines are read at."""
        count = int(np.ceil((self.times[-1] - self.times[0]) / SPLINE_STEP - 1e-9)) + 1
        if count > _MAX_STEPS:
            raise HistnetError(f"Splines to every half hour would have {count:,} points. Use --interpolate linear.")
        return np.linspace(self.times[0], self.times[-1], count)

    def place(self, values: np.ndarray, labels: Labels) -> np.ndarray:
        """features × the design's samples. A cohort keeps its gaps, and a time series has them filled."""
        times, names = labels
        if self.cohort:
            placed = np.full((len(values), len(self.times)), np.nan)
            placed[:, np.searchsorted(self.replicates, names)] = values
            return placed
        if not self.spline:
            values = _from_replicates(values, labels)
        placed = np.empty((len(values), len(self.times)))
        for name in set(self.replicates):
            given = np.flatnonzero(names == name)
            given = given[np.argsort(times[given])]
            wanted = self.replicates == name
            placed[:, wanted] = _interpolated(values[:, given], times[given], self.times[wanted], self.spline)
        # A replicate with no value at all takes the mean of the others.
        if len(empty := np.flatnonzero(np.isnan(placed).any(axis=1))):
            distinct = np.unique(times)
            means = np.column_stack([nan_mean(values[empty][:, times == t]) for t in distinct])
            filled = _interpolated(means, distinct, self.times, False)
            placed[empty] = np.where(np.isnan(placed[empty]), filled, placed[empty])
        return placed

    def columns(self, labels: Labels) -> np.ndarray:
        """For each of the design's samples, its place among a layer's, or −1."""

        def keys(times: np.ndarray, names: np.ndarray) -> list[tuple[float, str]]:
            return list(zip(np.nan_to_num(times).tolist(), names, strict=True))

        place = {key: j for j, key in enumerate(keys(*labels))}
        return np.array([place.get(key, -1) for key in keys(self.times, self.replicates)])

    def measured(self, values: np.ndarray, labels: Labels) -> np.ndarray:
        """features × the design's samples: which have a value that was not filled in. Splines take all as measured."""
        if self.spline:
            return ~np.isnan(self.place(values, labels))
        columns = self.columns(labels)
        return ~np.isnan(values[:, columns]) & (columns >= 0)

    def centred(self, placed: np.ndarray) -> np.ndarray:
        """Each row less its mean and what the covariates explain of it, on the samples that it has."""
        if self.covariates is None:
            return placed - (nan_mean(placed) if self.cohort else placed @ self.weights)[:, None]
        baseline = self._baseline
        fitted = np.nan_to_num(placed) * self.weights @ baseline
        gappy = np.flatnonzero(np.isnan(placed).any(axis=1))
        for some in np.array_split(gappy, 1 + len(gappy) * baseline.size // 2**22):
            weighted = (~np.isnan(placed[some]) * self.weights)[:, None, :] * baseline.T
            inverse = np.linalg.pinv(weighted @ baseline, 1e-10, hermitian=True)
            fitted[some] = np.einsum("fij,fj->fi", inverse, fitted[some])
        return placed - fitted @ baseline.T

    def weighted(self, placed: np.ndarray) -> np.ndarray:
        """Centred and weighted, so that dot products are dynamical covariances. Gaps stay missing."""
        if self.spline:
            return (placed if self.covariates is None else self.centred(placed)) @ self._spline_map
        return self.centred(placed) * np.sqrt(self.weights)

    def vectors(self, placed: np.ndarray) -> np.ndarray:
        """Centred, weighted and of length 1."""
        return of_length_one(self.weighted(placed))

    @cached_property
    def _spline_map(self) -> np.ndarray:
        """Splines are linear in the samples, so the dense grid's dot products fit in as few dimensions as those."""
        identity = np.eye(len(self.times))
        courses = [self.replicates == name for name in sorted(set(self.replicates))]
        dense = np.hstack([_interpolated(identity[:, each], self.times[each], self.steps, True) for each in courses])
        weights = dynamical_weights(np.tile(self.steps, len(courses)))
        return np.linalg.qr(((dense - (dense @ weights)[:, None]) * np.sqrt(weights)).T)[1].T

    def responsiveness(self, placed: np.ndarray) -> np.ndarray:
        """The share of variance that lies between times; without replicates or times, the variance."""
        centred = self.centred(placed)
        if not self.replicated:
            return nan_mean((centred - nan_mean(centred)[:, None]) ** 2)
        within = self.detrended(centred) ** 2 @ self.weights / np.maximum(centred**2 @ self.weights, 1e-300)
        return np.round(1 - within, 12)

    def time_means(self, placed: np.ndarray) -> np.ndarray:
        """features × distinct times."""
        return placed @ (self.at_time / self.at_time.sum(axis=0))

    def detrended(self, placed: np.ndarray) -> np.ndarray:
        """Less each time's mean or, without replicates, less a straight line."""
        trend = self.at_time if self.replicated else np.column_stack([np.ones(len(self.times)), self.times])
        basis = np.linalg.qr(trend)[0]
        return placed - placed @ basis @ basis.T


def of_length_one(vectors: np.ndarray) -> np.ndarray:
    squares = np.einsum("...i,...i->...", vectors, vectors)
    if np.isnan(squares).any():
        squares = np.nansum(vectors**2, axis=-1)
    return vectors / np.maximum(np.sqrt(squares), 1e-300)[..., None]


def nan_mean(values: np.ndarray) -> np.ndarray:
    """Of each row's values; missing where it has none."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=1) / np.sum(~np.isnan(values), axis=1)


def _from_replicates(values: np.ndarray, labels: Labels) -> np.ndarray:
    """Each gap as the mean of the other replicates at its time, plus the usual departure of its own replicate."""
    gappy = np.flatnonzero(np.isnan(values).any(axis=1))
    if not len(gappy):
        return values

    def means(some: np.ndarray, groups: np.ndarray) -> np.ndarray:
        distinct, which = np.unique(groups, return_inverse=True)
        return np.column_stack([nan_mean(some[:, which == j]) for j in range(len(distinct))])[:, which]

    given = values[gappy]
    at_time = means(given, labels[0])
    filled = values.copy()
    filled[gappy] = np.where(np.isnan(given), at_time + np.nan_to_num(means(given - at_time, labels[1])), given)
    return filled


def _interpolated(values: np.ndarray, times: np.ndarray, at: np.ndarray, spline: bool) -> np.ndarray:
    """Each row at the times `at`, from the values that it has; level beyond its first and last."""
    out = np.full((len(values), len(at)), np.nan)
    gaps = np.isnan(values)
    patterns, which = (np.unique(gaps, axis=0, return_inverse=True)) if gaps.any() else (gaps[:1], np.zeros(len(gaps)))
    for i, gap in enumerate(patterns):
        known = times[~gap]
        if spline and len(known) > 2:
            weights = scipy.interpolate.CubicSpline(known, np.eye(len(known)))(np.clip(at, known[0], known[-1])).T
        else:
            weights = np.array([np.interp(at, known, one) for one in np.eye(len(known))])
        if len(known):
            out[which == i] = values[which == i][:, ~gap] @ weights
    return out
