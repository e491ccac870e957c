"""The lags that tests allow for: dy/dt = k (x − y) on the values' own scale, from a steady state."""

import numpy as np
from scipy.special import fdtrc, fdtri

from histnet_dask.analyses.units.design import SeriesDesign, of_length_one

MIN_TIMES = 4
_TRIED = 7
_FINE = 21


def half_lives(times: np.ndarray, count: int = _TRIED) -> np.ndarray:
    """0, and then from half the shortest gap between the times to twice their span. Just 0 for few times."""
    distinct = np.unique(times[~np.isnan(times)])
    if len(distinct) < MIN_TIMES:
        return np.zeros(1)
    return np.append(0, np.geomspace(np.diff(distinct).min() / 2, 2 * np.ptp(distinct), count))


def can_show(design: SeriesDesign) -> bool:
    """Whether there are enough times for a lag, and the covariates have left any change over them."""
    return len(half_lives(design.times)) > 1 and bool(np.abs(design.centred(design.at_time.T)).max() > 1e-9)


def response(times: np.ndarray, half_life: float) -> np.ndarray:
    """The matrix that takes x at these increasing times to y."""
    matrix = np.eye(len(times))
    if not half_life:
        return matrix
    for i, gap in enumerate(np.diff(times) * np.log(2) / half_life):
        left = np.exp(-gap)
        mean_left = -np.expm1(-gap) / gap
        matrix[i + 1] = left * matrix[i]
        matrix[i + 1, i] += mean_left - left
        matrix[i + 1, i + 1] += 1 - mean_left
    return matrix


def _courses(design: SeriesDesign) -> list[np.ndarray]:
    """The samples of each replicate, in the order of time."""
    return [np.flatnonzero(design.replicates == name) for name in sorted(set(design.replicates))]


def has_course(design: SeriesDesign, placed: np.ndarray) -> np.ndarray:
    """Which rows differ between times by more than their replicates do, at 10%. Without enough replicates, all."""
    times = design.at_time.shape[1]
    freedom = len(design.times) - times
    if freedom < MIN_TIMES:
        return np.ones(len(placed), bool)
    centred = design.centred(placed)
    within = np.sum(design.detrended(centred) ** 2, axis=1)
    between = centred.var(axis=1) * len(design.times) - within
    return between / (times - 1) >= fdtri(times - 1, freedom, 0.9) * within / freedom


def persistence(design: SeriesDesign, placed: np.ndarray) -> float:
    """How far a replicate's departure from the mean lasts to its next time: 0 for separate cultures, up to 1."""
    earlier = np.concatenate([course[:-1] for course in _courses(design)])
    later = np.concatenate([course[1:] for course in _courses(design)])
    if not design.replicated or not len(earlier):
        return 0.0
    departures = design.detrended(design.centred(placed))
    alike = np.sum(of_length_one(departures[:, earlier]) * of_length_one(departures[:, later]), axis=1)
    return float(np.clip(np.median(alike), 0, 1))


def lagging(design: SeriesDesign, half_life: float, lasting: float) -> np.ndarray:
    """The matrix that takes a row of samples to its lagged row: the mean course, and what lasts of each replicate's."""
    identity = np.eye(len(design.times))
    means = design.time_means(identity)
    within = np.zeros_like(identity)
    for course in _courses(design):
        within[np.ix_(course, course)] = response(design.times[course], half_life).T
    shared = means @ response(np.unique(design.times), half_life).T @ design.at_time.T
    return shared + lasting * (identity - means @ design.at_time.T) @ within


def turning(design: SeriesDesign, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """From rows of samples: 1 where the path of (x, y) turns as it does when y trails x, and −1 where y leads."""
    x, y = (design.time_means(design.centred(each)) for each in (x, y))
    return np.sign(np.round(np.sum(x[:, :-1] * y[:, 1:] - x[:, 1:] * y[:, :-1], axis=1), 12))


def no_lag_p(design: SeriesDesign, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """That y does not trail x at all, from rows of samples. The times' means are the observations."""
    times = np.unique(design.times)
    tried = half_lives(times, _FINE)
    # Each takes a row of samples to its lagged means, centred and weighted by the number of replicates.
    maps = []
    for half_life in tried:
        means = design.time_means(design.centred(lagging(design, half_life, 0)))
        means -= np.average(means, axis=1, weights=design.at_time.sum(axis=0))[:, None]
        maps.append(means * np.sqrt(design.at_time.sum(axis=0)))
    target = of_length_one(y @ maps[0])
    misfit = np.column_stack([1 - np.sum(of_length_one(x @ each) * target, axis=1) ** 2 for each in maps])
    misfit = np.maximum(misfit, 1e-12)

    freedom = len(times) - 3
    return np.asarray(fdtrc(1, freedom, freedom * (misfit[:, 0] / misfit.min(axis=1) - 1)))
