"""Whether a pair stays related whatever is held fixed, and what a common neighbour does to a pair that does not."""

from typing import NamedTuple

import numpy as np

from histnet_dask.analyses.bayes.rules import reachable
from histnet_dask.analyses.bayes.support.sizes import Measure, Sizes, Variables, subset

#: A pair is unrelated if its size can be under _NONE, and must be under _SMALL.
_NONE = 0.02
_SMALL = 0.12
#: A neighbour decides a triple if the pair's size must be this many times as large one way, and the floor more.
_CONTRAST = 1.5
#: A pair is plainly unrelated if its size can be 0, and must be under this.
_TINY = 0.05
#: A pair is not linked through a third variable if its size must be under this share of what that path would give.
_SHARE_OF_PATH = 0.35


class Finding(NamedTuple):
    """A pair's size with some variables held fixed."""

    fixed: Variables
    value: float
    low: float
    high: float


class Triple(NamedTuple):
    """x – z – y, where x and y are not joined."""

    x: int
    z: int
    y: int
    #: True or False where that is shown, and None where it is not.
    collider: bool | None
    #: The pair with the same variables held fixed: without z, and with it.
    without: Finding
    within: Finding
    #: For a collider: the pair is plainly unrelated under most sets. Two paths that cancel by chance rarely give that.
    plain: bool


def _least(values: np.ndarray) -> int:
    """The place of the least. Of equals it is the first, whatever the rounding."""
    return int(np.argmin(np.where(np.isnan(values), np.inf, values.round(9))))


def _finding(sets: list[Variables], sizes: Sizes, place: int) -> Finding:
    return Finding(sets[place], *(float(each[place]) for each in sizes))


def _simplest(sets: list[Variables], sizes: Sizes, among: np.ndarray) -> int:
    """Of the sets that make a point, the one that is easiest to read: the shortest, and then the nearest to 0."""
    return _least(np.where(among, [len(each) for each in sets] + np.abs(sizes.value), np.nan))


class Separator:
    """Tests of pairs, holding fixed each subset of either one's neighbours in a DAG."""

    def __init__(self, measure: Measure, dag: np.ndarray) -> None:
        self._measure = measure
        self._dag = dag
        self._ancestor = reachable(dag)
        self._strength = np.nan_to_num(np.abs(measure.alone.value)).round(9)

    def related(self, found: Finding) -> bool:
        return found.low > self._measure.floor

    def negligible(self, found: Finding) -> bool:
        return not self.related(found) and found.high < _SMALL

    def weakest(self, x: int, y: int) -> Finding:
        """The finding that comes nearest to no relation."""
        sets, sizes = self._sizes(x, y)
        negligible = (sizes.low <= self._measure.floor) & (sizes.high < _SMALL)
        place = _simplest(sets, sizes, negligible) if negligible.any() else _least(sizes.low + 1e-3 * sizes.high)
        return _finding(sets, sizes, place)

    def apart(self, x: int, y: int) -> bool:
        """Whether the pair is negligible under most sets, or given all of either one's neighbours.

        Where a DAG needs the edge, one set among hundreds is too little: two paths can cancel.
        """
        sets, sizes = self._sizes(x, y)
        negligible = (sizes.low <= self._measure.floor) & (sizes.high < _SMALL)
        whole = [sets.index(pool) for pool in self._pools(x, y, ())]
        return bool(negligible.mean() >= 0.5 or negligible[whole].any())

    def triple(self, x: int, z: int, y: int) -> Triple:
        """The conservative rule: z is a collider, or none, only where some set shows that and no set speaks against."""
        every, sizes = self._sizes(x, y, (z,))
        has_z = np.array([z in each for each in every])
        # Subsets come in the order of their numbers, so those with z are in the same order as those without.
        sets = [each for each in every if z not in each]
        without = Sizes(*(each[~has_z] for each in sizes))
        within = Sizes(*(each[has_z] for each in sizes))

        joins = self._contrasts(without, within)
        parts = self._contrasts(within, without)
        collider: bool | None = None
        place = _least(np.fmin(without.high, within.high))
        if joins.any() and not self._ever_apart(within, without):
            place = _simplest(sets, without, joins)
            collider = self._are_independent(x, y, sets[place]) or None
        elif parts.any() and not self._ever_apart(without, within):
            collider = False
            place = _simplest(sets, within, parts)

        clear = within.low > _TINY
        zero = clear & (without.high < _TINY) & (2 * np.abs(without.value) <= without.high)
        plain = bool(collider and zero.any() and 2 * zero.sum() >= clear.sum())
        return Triple(x, z, y, collider, _finding(sets, without, place), _finding(sets, within, place), plain)

    def witness(self, x: int, z: int) -> Triple | None:
        """A variable y that is related to z and independent of x. If z were a cause of x, it would link the two.

        Nothing is held fixed, so no noise can make or hide this. Two paths can cancel by chance, and so it takes a
        second witness that is unrelated to the first.
        """
        alone = self._measure.alone
        unrelated = self._unrelated(alone)
        through = alone.low[x, z] * alone.low[z]
        found = np.flatnonzero(unrelated[x] & (alone.high[x] < _SHARE_OF_PATH * through)).tolist()
        found = [y for y in found if unrelated[y, found].any() and self._are_independent(x, y, ())]
        found = [y for y in found if unrelated[y, found].any()]
        if not found:
            return None
        y = found[_least(alone.high[x, found] / through[found])]
        apart, related = (Finding((), *(float(each[end, y]) for each in alone)) for end in (x, z))
        return Triple(x, z, y, True, apart, related, False)

    def _unrelated(self, sizes: Sizes) -> np.ndarray:
        return (sizes.low <= min(_NONE, self._measure.floor)) & (sizes.high < _SMALL)

    def _are_independent(self, x: int, y: int, fixed: Variables) -> bool:
        """Of a pair whose size is near 0. Noise and curved responses leave residuals a little dependent anyway."""
        return self._measure.hidden_dependence(x, y, fixed) <= (_SMALL if fixed or self._measure.shares_noise else 0)

    def _contrasts(self, weak: Sizes, strong: Sizes) -> np.ndarray:
        """For each set: the pair is unrelated on one side, and clearly related on the other."""
        return self._unrelated(weak) & (strong.low > _CONTRAST * np.abs(weak.value) + self._measure.floor)

    def _ever_apart(self, side: Sizes, other: Sizes) -> bool:
        """Whether some set may leave the pair unrelated on the side on which it should be related."""
        apart = side.low <= self._measure.floor / 3
        if self._measure.masks:
            apart &= (other.low > self._measure.floor) & (other.value > side.value)
        return bool(apart.any())

    def _sizes(self, x: int, y: int, middle: Variables = ()) -> tuple[list[Variables], Sizes]:
        pools = self._pools(x, y, middle)
        sets = [subset(pool, number) for pool in pools for number in range(2 ** len(pool))]
        value, low, high = np.concatenate([self._measure.given_subsets(x, y, pool) for pool in pools], axis=1)
        # Holding a common effect fixed weakens a true relation too. There, the doubt about noise would hide true edges.
        # It stays for the sets with a middle variable, since those are what can speak against a collider.
        effects = set(np.flatnonzero(self._ancestor[x] & self._ancestor[y]).tolist())
        doubted = [effects.isdisjoint(each) or not set(middle).isdisjoint(each) for each in sets]
        sampling_alone = np.where(doubted, 0, 2 * np.abs(value) - high)
        return sets, Sizes(value, np.maximum(low, sampling_alone), high)

    def _pools(self, x: int, y: int, middle: Variables) -> list[Variables]:
        """Of too many neighbours, parents come first, and then those that are most related to both."""
        relevance = self._strength[x] * self._strength[y]
        pools = set()
        for end in (x, y):
            parent = self._dag[:, end]
            near = np.flatnonzero(parent | self._dag[end])
            near = near[np.lexsort((-relevance[near], ~parent[near]))]
            others = [v for v in near.tolist() if v not in (x, y, *middle)]
            pools.add(tuple(sorted([*middle, *others][: self._measure.pool_size])))
        return [pool for pool in sorted(pools) if not any(set(pool) < set(other) for other in pools)]
