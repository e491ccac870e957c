"""A child that is made in proportion to its parent, and decays: dy/dt = a x − k y, on the linear scale.

The start is free, a is 0 or more, and errors are relative. The times' means are the observations, so that a misfit that
replicates share counts. The parent is taken to be linear between times.
"""

from collections.abc import Iterator

import numpy as np

from histnet_dask.analyses.units.lags import response

_TRIED = 48
#: An interval is open at an end of the grid that is at least this likely, against the best.
_OPEN = 0.15


def _made(times: np.ndarray, half_life: float) -> tuple[np.ndarray, np.ndarray]:
    """What is left of the start at each time, and the matrix that takes x to what has been made since."""
    left, matrix = 0.5 ** ((times - times[0]) / half_life), response(times, half_life)
    matrix[:, 0] -= left
    return left, matrix.T


def _fits(
    times: np.ndarray, x: np.ndarray, y: np.ndarray, sizes: np.ndarray, tried: np.ndarray
) -> Iterator[np.ndarray]:
    """For each half-life, the best curves. `x` and `y` are links × times, and `y` may have gaps."""
    weights, y = np.where(np.isnan(y), 0, sizes**-2.0), np.nan_to_num(y)
    for half_life in tried:
        left, matrix = _made(times, half_life)
        made, of_start = x @ matrix, weights * left / np.maximum(weights @ left**2, 1e-300)[:, None]
        start, overlap = np.einsum("lt,lt->l", of_start, y), np.einsum("lt,lt->l", of_start, made)
        made -= overlap[:, None] * left
        weighted = weights * made
        rate = np.einsum("lt,lt->l", weighted, y) / np.maximum(np.einsum("lt,lt->l", weighted, made), 1e-300)
        yield start[:, None] * left + np.maximum(rate, 0)[:, None] * made


def curve(times: np.ndarray, x: np.ndarray, y: np.ndarray, half_life: float) -> np.ndarray:
    """The child's fitted course, for one link."""
    return np.asarray(next(_fits(times, x[None], y[None], y[None], np.array([half_life])))[0])


def half_lives(
    times: np.ndarray, x: np.ndarray, y: np.ndarray, sizes: np.ndarray, times_of_x: np.ndarray
) -> np.ndarray:
    """3 × links: the posterior's geometric mean and its 95% interval, under a prior that is flat in the log.

    The errors of `y` are taken to be in proportion to `sizes`. Each x was measured at `times_of_x` times, and `y` can
    be worth no more than those.
    """
    tried = np.geomspace(np.diff(times).min() / 8, 10 * np.ptp(times), _TRIED)
    errors = ((fit - y) / sizes for fit in _fits(times, x, y, sizes, tried))
    misfit = np.column_stack([np.nansum(own**2, axis=1) for own in errors]) + 1e-12
    freedom = np.minimum(np.count_nonzero(~np.isnan(y), axis=1), times_of_x)[:, None] - 2
    likely = (misfit / misfit.min(axis=1, keepdims=True)) ** (-(freedom - 1) / 2)
    posterior = likely / likely.sum(axis=1, keepdims=True)
    below, half_step = np.cumsum(posterior, axis=1), np.sqrt(tried[1] / tried[0])
    low = np.where(likely[:, 0] > _OPEN, 0, tried[np.argmax(below > 0.025, axis=1)] / half_step)
    high = np.where(likely[:, -1] > _OPEN, np.inf, tried[np.argmax(below > 0.975, axis=1)] * half_step)
    return np.where(freedom[:, 0] > 1, [np.exp(posterior @ np.log(tried)), low, high], np.nan)
