"""p-values from look-alikes: features of the same layer, as responsive and as abundant, from other units.

A test's score is on the scale of a squared correlation. A look-alike that cannot stand in scores −1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from histnet_dask.analyses.units.correlating import VANISHING
from histnet_dask.stats.intervals import spans

#: Every test gets the first few. One whose p is then at most _CLOSE, or twice alpha, gets them all.
FIRST_LOOKALIKES = 159
MAX_LOOKALIKES = 999
_CLOSE = 0.02
MIN_FEATURES = 39
_MIN_LOOKALIKES = 19
_SMALLEST_STRATUM = 100
#: The tail is fitted to this many of the greatest scores, and to no more than a fifth of all.
_TAIL = 40
#: Scores are made this many at a time, which fits the cache.
_BATCH = 2**17


def strata(responsiveness: np.ndarray, level: np.ndarray, keys: np.ndarray) -> list[np.ndarray]:
    """8 quantiles of responsiveness × 3 of level, or fewer so that each has 100. Each is in the order of its keys."""
    levels = int(np.clip(len(keys) // (8 * _SMALLEST_STRATUM), 1, 3))
    quantiles = int(np.clip(len(keys) // (levels * _SMALLEST_STRATUM), 1, 8))

    def split(some: np.ndarray, by: np.ndarray, parts: int) -> list[np.ndarray]:
        return np.array_split(some[np.lexsort((keys[some], by[some].astype(np.float32)))], parts)

    parts = [split(band, level, levels) for band in split(np.arange(len(keys)), responsiveness, quantiles)]
    return [part[np.argsort(keys[part], kind="stable")] for band in parts for part in band]


@dataclass(frozen=True)
class Effort:
    #: Whether small p-values are found again from more look-alikes.
    refined: bool
    #: Whether the correlation that each test needs is wanted. Otherwise it may be missing.
    limits: bool


@dataclass(frozen=True)
class Null:
    """Arrays over tests."""

    #: Its look-alikes, and those that score at least as much as the test.
    size: np.ndarray
    beyond: np.ndarray
    #: tests × their greatest scores, in no order.
    largest: np.ndarray

    def of(self, tests: np.ndarray) -> "Null":
        return Null(self.size[tests], self.beyond[tests], self.largest[tests])


@dataclass(frozen=True)
class Swap:
    """One feature of each test, and how a look-alike scores in its place."""

    replaced: np.ndarray
    #: Takes look-alikes, and gives the function from some tests to tests × look-alikes.
    scorer: Callable[[np.ndarray], Callable[[np.ndarray], np.ndarray]]
    #: The values that it holds at once for each score.
    width: int = 1


@dataclass(frozen=True)
class Lookalikes:
    members: list[np.ndarray]
    #: Each feature's stratum.
    stratum: np.ndarray
    #: Of each feature of each unit, sorted: unit × strata + stratum, and its place in that stratum.
    held: np.ndarray
    held_places: np.ndarray

    @classmethod
    def of(cls, members: list[np.ndarray], nodes: np.ndarray, count: int) -> "Lookalikes":
        """`nodes` are the units' features, as unit × `count` + feature."""
        unit, feature = np.divmod(nodes, count)
        stratum, place = np.zeros((2, count), np.int64)
        for i, features in enumerate(members):
            stratum[features] = i
            place[features] = np.arange(len(features))
        drawn = place[feature] < MAX_LOOKALIKES
        held = (unit * len(members) + stratum[feature])[drawn]
        order = np.argsort(held, kind="stable")
        return cls(members, stratum, held[order], place[feature][drawn][order])

    def _in_units(self, units: np.ndarray, strata: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """(test, place in its stratum) of the features that are in one of a test's two units."""
        keys = (units * len(self.members) + strata[:, None]).ravel()
        entries, which = spans(np.searchsorted(self.held, keys), np.searchsorted(self.held, keys, side="right"))
        places = self.held_places[entries]
        return which[places < most] // 2, places[places < most]

    def null(
        self, side: Swap, tests: np.ndarray, units: np.ndarray, observed: np.ndarray, most: int, keep: int, tails: bool
    ) -> Null:
        """These tests against up to `most` look-alikes each. A lagged feature's look-alikes get its lag.

        The `keep` greatest scores are noted for the tests that beat them all or, with `tails`, for every test.
        """
        count = len(tests)
        null = Null(np.zeros(count, np.int64), np.zeros(count, np.int64), np.full((count, keep), -1, np.float32))
        least = np.maximum(observed[tests] - 1e-12, 0)
        lag, feature = np.divmod(side.replaced[tests], len(self.stratum))
        groups = lag * len(self.members) + self.stratum[feature]
        order = np.argsort(groups, kind="stable")
        found, firsts = np.unique(groups[order], return_index=True)
        barred_rows, barred_places = self._in_units(units[tests[order]], self.stratum[feature[order]], most)
        barred_from = np.searchsorted(barred_rows, np.arange(count + 1))
        for group, (first, last) in zip(found.tolist(), pairwise([*firsts.tolist(), count]), strict=True):
            group_lag, stratum = divmod(group, len(self.members))
            pool = self.members[stratum][:most] + group_lag * len(self.stratum)
            score = side.scorer(pool)
            step = max(8, _BATCH // (len(pool) * side.width))
            for start in range(first, last, step):
                some = order[start : min(start + step, last)]
                scores = score(tests[some])
                barred = slice(barred_from[start], barred_from[start + len(some)])
                scores[barred_rows[barred] - start, barred_places[barred]] = -1
                null.size[some] = len(pool) - _row_counts(scores < 0)
                null.beyond[some] = _row_counts(scores >= least[some, None])
                wanted = slice(None) if tails else null.beyond[some] == 0
                largest = scores[wanted].astype(np.float32)
                largest.partition(max(0, len(pool) - keep), axis=1)
                null.largest[some[wanted], : min(keep, len(pool))] = largest[:, -keep:]
        return null

    def test(
        self, sides: Sequence[Swap], units: np.ndarray, observed: np.ndarray, alpha: float, effort: Effort
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each test's p, the mean over the sides, and the |correlation| above which that is at most alpha.

        `units` is tests × 2. Both are missing where the score is, or where there are too few look-alikes.
        """
        p, limit = np.full((2, len(observed)), np.nan)
        tests = np.flatnonzero(~np.isnan(observed))
        for most in (FIRST_LOOKALIKES, MAX_LOOKALIKES) if effort.refined else (FIRST_LOOKALIKES,):
            keep = max(int(len(sides) * alpha * (most + 1)), min(_TAIL, most // 5)) + 1
            nulls = [self.null(side, tests, units, observed, most, keep, effort.limits) for side in sides]
            enough = np.all([null.size >= _MIN_LOOKALIKES for null in nulls], axis=0)
            p[tests] = limit[tests] = np.nan
            tests = tests[enough]
            nulls = [null.of(enough) for null in nulls]
            p[tests] = p_values(nulls, observed[tests])
            if effort.limits:
                limit[tests] = threshold(nulls, alpha)
            tests = tests[p[tests] <= max(_CLOSE, 2 * alpha)]
        return p, limit


def _row_counts(flags: np.ndarray) -> np.ndarray:
    """As flags.sum(axis=1), in a fifth of the time."""
    return np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.int32)


def squared_pcor(pool: np.ndarray, vectors: np.ndarray, level: np.ndarray | None) -> np.ndarray:
    """tests × look-alikes. `pool` is samples × look-alikes; `vectors` are S's basis and the residual that stays."""
    if level is None and vectors.shape[1] == 1:
        return np.square(vectors[:, 0] @ pool)
    left: np.ndarray | float = 1.0
    if level is not None:
        left = length_left(pool, level)
        pool = np.nan_to_num(pool)
    for j in range(vectors.shape[1] - 1):
        along = np.dot(vectors[:, j], pool)
        left = np.subtract(left, np.square(along, out=along), out=along)
    squares = np.dot(vectors[:, -1], pool)
    np.square(squares, out=squares)
    if np.min(left) < 100 * VANISHING**2:
        unfit = left < 100 * VANISHING**2
        return np.where(unfit, -1, squares / np.where(unfit, 1, left))
    return np.divide(squares, left, out=squares)


def length_left(pool: np.ndarray, level: np.ndarray) -> np.ndarray:
    """tests × look-alikes: the squared length on a test's samples, or 0 for one that lacks over a quarter of them."""
    used = (level > 0).astype(float)
    # A look-alike's few gaps count as its mean. In a large cohort hardly any would have none.
    filled = np.nan_to_num(pool)
    left = used @ filled**2 - (level @ filled) ** 2
    gaps = np.isnan(pool)
    return np.where(4 * (used @ gaps) > used.sum(axis=1, keepdims=True), 0, left) if gaps.any() else left


def _stretched(scores: np.ndarray) -> np.ndarray:
    """−log(1 − r²), whose tail is exponential."""
    return -np.log1p(-np.clip(scores.astype(float), 0, 1 - 1e-15))


@dataclass(frozen=True)
class Tail:
    """An exponential tail beyond the greatest null value, fitted to the next greatest."""

    #: The chance of beating every null value.
    floor: np.ndarray
    top: np.ndarray
    #: How many values it is fitted to, and the sum of their excesses.
    count: np.ndarray
    excess: np.ndarray

    @classmethod
    def of(cls, falling: np.ndarray, size: np.ndarray) -> "Tail":
        """From rows of the greatest of `size` null values, the greatest first."""
        count = np.clip(size // 5, 1, min(_TAIL, falling.shape[1] - 1))
        base = falling[np.arange(len(falling)), count]
        excess = np.maximum(falling - base[:, None], 0).sum(axis=1)
        return cls(1 / (1 + size), falling[:, 0], count, excess)

    def p(self, values: np.ndarray) -> np.ndarray:
        """Averaged over the doubt about the tail's scale, so that it is uniform although the scale is estimated."""
        # Null values that all tie say nothing of the tail.
        beyond = np.maximum(values - self.top, 0) / np.where(self.excess > 0, self.excess, np.inf)
        return self.floor * (1 + beyond) ** -self.count.astype(float)


def _tails(nulls: Sequence[Null]) -> list[Tail]:
    return [Tail.of(_stretched(np.sort(null.largest, axis=1)[:, ::-1]), null.size) for null in nulls]


def p_values(nulls: Sequence[Null], observed: np.ndarray) -> np.ndarray:
    """The mean over the nulls of the test's rank among its look-alikes; from their tails where it beats them all."""
    p = np.mean([(1 + null.beyond) / (1 + null.size) for null in nulls], axis=0)
    unbeaten = np.flatnonzero(np.all([null.beyond == 0 for null in nulls], axis=0))
    tails = _tails([null.of(unbeaten) for null in nulls])
    p[unbeaten] = np.mean([tail.p(_stretched(observed[unbeaten])) for tail in tails], axis=0)
    return p


def threshold(nulls: Sequence[Null], alpha: float) -> np.ndarray:
    """The |correlation| above which `p_values` is at most alpha, for one null or two."""
    shares = [1 / (len(nulls) * (1 + null.size)) for null in nulls]
    floor = np.sum(shares, axis=0)
    # A value's last bit says which null it is from, so that one plain sort merges them.
    marked = [null.largest.view(np.int32) & ~1 | side for side, null in enumerate(nulls)]
    most = int(len(nulls) * alpha * (1 + max(null.size.max(initial=0) for null in nulls))) + 1
    merged = np.sort(np.hstack(marked), axis=1)[:, ::-1][:, :most]
    seconds = np.cumsum(merged & 1, axis=1, dtype=np.int16)
    firsts = np.arange(1, merged.shape[1] + 1) - seconds
    p = floor[:, None] + shares[0][:, None] * firsts + shares[-1][:, None] * seconds
    square = merged[np.arange(len(merged)), (p > alpha + 1e-12).argmax(axis=1)].view(np.float32).astype(float)

    if len(far := np.flatnonzero(floor > alpha + 1e-12)):
        tails = _tails([null.of(far) for null in nulls])
        low = _stretched(square[far])
        high = np.full(len(far), 35.0)
        for _ in range(30):
            middle = (low + high) / 2
            passes = np.mean([tail.p(middle) for tail in tails], axis=0) <= alpha
            low = np.where(passes, low, middle)
            high = np.where(passes, middle, high)
        square[far] = -np.expm1(-high)
    return np.sqrt(np.clip(square, 0, 1))
