"""Units, and the independencies that their DAGs imply. Features are numbered layer by layer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, product

import numpy as np

#: A peak of more units than this couples none of them.
MAX_SHARING = 200

Features = tuple[int, ...]


@dataclass(frozen=True)
class Unit:
    name: str
    #: Its features in each layer.
    layers: tuple[Features, ...]

    @property
    def features(self) -> Features:
        return sum(self.layers, ())


def with_ancestors(name: str, tops: Iterable[int], parents: Sequence[Features], depth: int) -> Unit:
    layers = [tuple(sorted(tops))]
    for _ in range(depth - 1):
        layers.append(tuple(sorted({u for v in layers[-1] for u in parents[v]})))
    return Unit(name, tuple(layers[::-1]))


@dataclass
class Tests:
    """x ⊥ y given sets[which]. Look-alikes come from neither of the test's two units, which may be the same."""

    #: Five numbers a test, flat: as tuples they would keep the garbage collector busy.
    cells: list[int] = field(default_factory=list)
    sets: dict[Features, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.cells) // 5

    def add(self, units: tuple[int, int], found: Iterable[tuple[int, int, Features]]) -> None:
        unit, other = units
        sets = self.sets
        for x, y, given in found:
            self.cells += unit, other, x, y, sets.setdefault(given, len(sets))

    @cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """(units, x, y, which), once all have been added."""
        table = np.array(self.cells, np.int64).reshape(-1, 5)
        return table[:, :2], table[:, 2], table[:, 3], table[:, 4]


def _within_layer(x: int, y: int, layer: int, parents: Sequence[Features]) -> Features:
    """In the second layer, shared parents block every path. Deeper, parents may have an ancestor in common."""
    if layer > 1:
        return tuple(sorted({*parents[x], *parents[y]}))
    return parents[x] if parents[x] == parents[y] else tuple(u for u in parents[x] if u in parents[y])


def _components(layers: Sequence[Features], parents: Sequence[Features]) -> dict[int, int]:
    """A label for each feature of these layers, the same where edges join them in any direction."""
    leader = {v: v for layer in layers for v in layer}

    def top(v: int) -> int:
        while leader[v] != v:
            leader[v] = leader[leader[v]]
            v = leader[v]
        return v

    for v in leader:
        for u in parents[v]:
            leader[top(u)] = top(v)
    return {v: top(v) for v in leader}


def _far_apart(unit: Unit, layer: int, parents: Sequence[Features]) -> Iterator[tuple[int, int, Features]]:
    """The features of a layer, against those two layers or more before it."""
    part = _components(unit.layers[:layer], parents)
    given: dict[tuple[int, int], Features] = {}
    for x, y in product(sum(unit.layers[: layer - 1], ()), unit.layers[layer]):
        if (key := (part[x], y)) not in given:
            given[key] = tuple(u for u in parents[y] if part[u] == part[x])
        yield x, y, given[key]


def independencies(
    unit: Unit, parents: Sequence[Features], is_wide: bool = False
) -> Iterator[tuple[int, int, Features]]:
    """(x, y, a set that d-separates them), for every pair with no edge. y is never in an earlier layer than x.

    If it `is_wide`, y is in neither of the first two layers.
    """
    for j, layer in list(enumerate(unit.layers))[2 * is_wide :]:
        for x, y in combinations(layer, 2):
            yield x, y, _within_layer(x, y, j, parents)
        for x, y in product(unit.layers[j - 1] if j else (), layer):
            if x not in parents[y]:
                yield x, y, parents[y]
        if j > 1:
            yield from _far_apart(unit, j, parents)


def around(unit: Unit, parents: Sequence[Features]) -> Iterator[tuple[int, int, Features]]:
    """Those of the independencies that a path around the last layer but one would break."""
    if len(unit.layers) > 2:
        yield from _far_apart(unit, len(unit.layers) - 1, parents)


def sharing(units: Sequence[Unit]) -> tuple[list[tuple[int, int]], list[int]]:
    """The pairs of units that share a feature of the first layer, and the features shared too widely to count."""
    holders: dict[int, list[int]] = {}
    for i, unit in enumerate(units):
        for peak in unit.layers[0]:
            holders.setdefault(peak, []).append(i)
    pairs = {pair for held in holders.values() if len(held) <= MAX_SHARING for pair in combinations(held, 2)}
    return sorted(pairs), [peak for peak, held in holders.items() if len(held) > MAX_SHARING]


def between_tops(
    one: Unit, other: Unit, parents: Sequence[Features], keys: np.ndarray
) -> Iterator[tuple[int, int, Features]]:
    """p ⊥ p′ given the parents of one: of that with fewer, which leaves more dimensions, or else the lesser key."""
    for pair in product(one.layers[-1], other.layers[-1]):
        yield min(pair), max(pair), parents[min(pair, key=lambda v: (len(parents[v]), keys[v]))]


def couplings(
    one: Unit, other: Unit, parents: Sequence[Features], keys: np.ndarray
) -> Iterator[tuple[int, int, Features]]:
    """s ⊥ s′ given their shared peaks, where neither unit has both; and, with a layer after those, p ⊥ p′."""
    mine = set(one.layers[1])
    theirs = set(other.layers[1])
    for pair in product(sorted(mine - theirs), sorted(theirs - mine)):
        yield min(pair), max(pair), _within_layer(*pair, 1, parents)
    if len(one.layers) > 2:
        yield from between_tops(one, other, parents, keys)
