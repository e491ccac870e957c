"""The overlap of the strongest pairs of several networks, and its chance."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import gammaln, log_ndtr

from histnet_dask.stats.testing import LN10

#: Terms this far below the greatest, in natural logarithms, cannot change a sum of float64.
_NEGLIGIBLE = 45.0
#: The exact chance costs time in proportion to k. Longer lists get the saddlepoint's, unless they leave out few pairs.
MAX_EXACT, _FEW_LEFT = 1000, 100


def shared_counts(orders: list[np.ndarray]) -> np.ndarray:
    """For k = 1, 2, …, the number of pairs that are among the first k of every order."""
    latest = np.max([np.argsort(order) for order in orders], axis=0)
    return np.cumsum(np.bincount(latest, minlength=len(latest)))


def _log_sum(terms: np.ndarray, axis: int) -> np.ndarray:
    top = np.nan_to_num(terms.max(axis=axis, keepdims=True), neginf=0.0)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(terms - top).sum(axis=axis)) + top.squeeze(axis)


def _tilt(pool: int, lists: int, k: Any, shared: Any) -> tuple[Any, Any]:
    """Outside the shared pairs each list takes a pair with one chance t, given that not all of them do.

    Gives t, and the number of pairs that would leave the unshared ones, were those that all lists take struck out.
    """
    low, high = 0.0 * k, 0.0 * k + 1
    for _ in range(50):
        t = (low + high) / 2
        rest = (pool - shared) / (1 - t**lists)
        too_low = rest * (t - t**lists) < k - shared
        low, high = low + (t - low) * too_low, t + (high - t) * too_low
    return t, rest


def saddlepoint_log10_p(pool: int, lists: int, k: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """As `Chance.log10_p`, by Skovgaard's (1987) approximation for a count given other counts."""
    log_p = np.zeros(len(k))
    same = shared == k
    log_p[same] = (lists - 1) * (gammaln(k[same] + 1.0) + gammaln(pool - k[same] + 1.0) - gammaln(pool + 1.0))
    inside = ~same & (shared > np.maximum(0, pool - lists * (pool - k)))
    t, rest = _tilt(pool, lists, k[inside], shared[inside])
    taken, common, rest = k[inside] / pool, shared[inside] / pool, rest / pool

    log_ratio = common * np.log(common) + (1 - common) * np.log(rest)
    log_ratio += lists * ((taken - common) * np.log(t) - taken * np.log(taken))
    log_ratio += lists * (1 - taken) * (np.log1p(-t) - np.log1p(-taken))
    tilt = np.log(common / rest) - lists * np.log(t)
    root = np.sign(tilt) * np.sqrt(np.maximum(2 * pool * log_ratio, 0))

    # The determinant of the covariance of a pair's being in each list and in all, over that of the lists by chance.
    variance, apart = taken * (1 - taken), rest * t * (1 - t)
    together = (lists * variance - (lists - 1) * apart) * common * (1 - common) - lists * (common * (1 - taken)) ** 2
    log_determinant = (lists - 1) * np.log(apart / variance) + np.log(np.maximum(together / variance, 1e-300))
    with np.errstate(divide="ignore", invalid="ignore"):
        log_step = np.maximum(-tilt, 0) + np.log(-np.expm1(-np.abs(tilt)))
        shift = (log_step + (np.log(pool) + log_determinant) / 2 - np.log(np.abs(root))) / root
    # At the mean the shift is 0 over 0, and half a pair's worth.
    at_mean = -0.5 / np.sqrt(pool * np.maximum(together / (lists * variance - (lists - 1) * apart), 1e-300))
    log_p[inside] = log_ndtr(-root - np.where(np.abs(root) > 0.02, shift, at_mean))
    return log_p / LN10


class Chance:
    """Lists of k, drawn at random from `pool` pairs. What j + 1 lists share is hypergeometric given what j do."""

    def __init__(self, pool: int, lists: int) -> None:
        self.pool, self.lists = pool, lists
        # Indexed from −pool − 1: a negative count has an infinite factorial, and so no chance.
        self._log_factorial = np.concatenate([gammaln(np.arange(pool + 1) + 1.0), np.full(pool + 1, np.inf)])

    def _log_pmf(self, after: np.ndarray, before: np.ndarray, k: int) -> np.ndarray:
        f, n = self._log_factorial, self.pool
        ways = f[before] + f[n - before] + (f[k] + f[n - k] - f[n]) - (f[after] + f[k - after])
        return ways - f[before - after] - f[n - before - k + after]

    def _log_terms(self, k: int, grids: list[np.ndarray]) -> list[np.ndarray]:
        """For each size in each stage's grid, the log chance of passing through it and ending in the last grid."""
        stages = [np.array([k]), *grids]
        moves = [self._log_pmf(b[None, :], a[:, None], k) for a, b in pairwise(stages)]
        forward, backward = [moves[0][0]], [np.zeros(len(grids[-1]))]
        for move in moves[1:]:
            forward.append(_log_sum(forward[-1][:, None] + move, 0))
        for move in moves[:0:-1]:
            backward.insert(0, _log_sum(move + backward[0], 1))
        return [there + on for there, on in zip(forward, backward, strict=True)]

    def _likeliest(self, k: int, shared: int) -> np.ndarray:
        """About the sizes, after each list but the first, on the likeliest way to sharing at least `shared`."""
        n, stages = self.pool, np.arange(2, self.lists + 1)
        if shared <= n * (k / n) ** self.lists:
            return n * (k / n) ** stages
        t, rest = _tilt(n, self.lists, k, shared)
        return shared + rest * (t**stages - t**self.lists)

    def log10_p(self, k: int, shared: int) -> float:
        """log10 of the chance that all the lists have at least `shared` pairs in common.

        The terms fall away on each side of the likeliest sizes. Windows around those widen until the
        terms at their edges are negligible, so a large pool costs far less than its square.
        """
        least = np.maximum(self.pool - np.arange(2, self.lists + 1) * (self.pool - k), shared)
        if shared <= max(0, self.pool - self.lists * (self.pool - k)):
            return 0.0
        centres = np.clip(self._likeliest(k, shared).round().astype(int), least, k)
        reach = np.full(len(centres), 16)
        while True:
            grids = [
                np.arange(max(lo, c - r), min(k, c + r) + 1) for lo, c, r in zip(least, centres, reach, strict=True)
            ]
            terms = self._log_terms(k, grids)
            total = float(_log_sum(terms[-1], 0))
            cut = [
                (grid[0] > lo and term[0] >= total - _NEGLIGIBLE) or (grid[-1] < k and term[-1] >= total - _NEGLIGIBLE)
                for grid, term, lo in zip(grids, terms, least, strict=True)
            ]
            if not any(cut):
                return min(0.0, total / LN10)
            reach[cut] *= 2


def is_exact(pool: int, k: np.ndarray) -> np.ndarray:
    return (k <= MAX_EXACT) | (pool - k <= _FEW_LEFT)


def overlap_log10_p(pool: int, lists: int, k: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """For lists of each length k that share these many pairs."""
    exact = is_exact(pool, k)
    found = np.empty(len(k))
    found[~exact] = saddlepoint_log10_p(pool, lists, k[~exact], shared[~exact])
    if exact.any():
        found[exact] = list(map(Chance(pool, lists).log10_p, k[exact].tolist(), shared[exact].tolist()))
    return found
