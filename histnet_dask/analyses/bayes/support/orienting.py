"""FCI's rules (Zhang 2008), applied only through triples that were shown to be colliders, or shown to be none.

A head at v on the edge u – v says that v does not cause u. A tail at u says that u causes v.
"""

from collections import defaultdict
from typing import Literal, NamedTuple

import numpy as np

from histnet_dask.analyses.bayes.support.separation import Triple

Pair = tuple[int, int]


class Ground(NamedTuple):
    """Why an edge has its head or its tail."""

    rule: Literal["collider", "witness", "passing on", "loop", "diamond", "path", "assumption"]
    triple: Triple | None = None
    #: The variable that a loop or a path goes through.
    through: int = -1


def both_ways(triples: list[Triple], collider: bool | None) -> list[Triple]:
    """The triples with this verdict, each from either end, and the clearest first."""
    chosen = [each for each in triples if each.collider is collider]
    chosen.sort(key=lambda each: (len(each.without.fixed), -round(abs(each.within.low - each.without.low), 9)))
    return [turned for each in chosen for turned in (each, each._replace(x=each.y, y=each.x))]


def hidden_causes(triples: list[Triple]) -> dict[Pair, Triple]:
    """Edges that plainly have a head at each end, in both orders, with the collider at the second."""
    colliders = both_ways(triples, True)
    heads = {(each.x, each.z) for each in colliders}
    denied = {(each.y, each.z) for each in both_ways(triples, False) if (each.x, each.z) in heads}
    plain = {(each.x, each.z): each for each in reversed(colliders) if each.plain and (each.x, each.z) not in denied}
    return {(u, v): triple for (u, v), triple in plain.items() if (v, u) in plain}


class Marks:
    """[u, v] of `heads` is a head at v, and of `tails` a tail at u. Only `allowed` edges get either from a rule."""

    def __init__(self, triples: list[Triple], allowed: np.ndarray) -> None:
        self.heads: dict[Pair, Ground] = {}
        self.tails: dict[Pair, Ground] = {}
        self._allowed = allowed
        self._colliders = both_ways(triples, True)
        self._passing = both_ways(triples, False)
        self._shown_heads = {(each.x, each.z) for each in self._colliders}
        self._onward: dict[Pair, list[int]] = defaultdict(list)
        for each in self._passing:
            self._onward[each.x, each.z].append(each.y)

    def from_colliders(self) -> None:
        for each in self._colliders:
            if self._allowed[each.x, each.z]:
                self.heads.setdefault((each.x, each.z), Ground("collider", each))

    def spread(self) -> None:
        while True:
            before = len(self.heads) + len(self.tails)
            self._pass_on()
            self._avoid_loops()
            self._close_diamonds()
            self._follow_paths()
            if len(self.heads) + len(self.tails) == before:
                return

    def _free(self, u: int, v: int) -> bool:
        """Whether a rule may point the edge at v."""
        return bool(self._allowed[u, v]) and (v, u) not in self.heads and (v, u) not in self._shown_heads

    def _pass_on(self) -> None:
        """Rule 1: an arrow comes into z, which is no collider, so z causes the next."""
        for each in self._passing:
            if (each.x, each.z) in self.heads and self._free(each.z, each.y):
                self.heads.setdefault((each.z, each.y), Ground("passing on", each))
                self.tails.setdefault((each.z, each.y), Ground("passing on", each))

    def _avoid_loops(self) -> None:
        """Rules 2 and 8: two arrows lead from u to v. If one is causal, v does not cause u; if both are, u causes v."""
        for u, middle in list(self.heads):
            for v in np.flatnonzero(self._allowed[u]).tolist():
                causal = [step in self.tails for step in ((u, middle), (middle, v))]
                if (middle, v) in self.heads and any(causal) and self._free(u, v):
                    self.heads.setdefault((u, v), Ground("loop", through=middle))
                    if all(causal):
                        self.tails.setdefault((u, v), Ground("path", through=middle))

    def _close_diamonds(self) -> None:
        """Rule 3: x and y collide at v and not at z. So z causes one of them, and v cannot cause z."""
        targets: dict[int, set[int]] = defaultdict(set)
        for u, v in self.heads:
            targets[u].add(v)
        for each in self._passing:
            for v in sorted(targets[each.x] & targets[each.y]):
                if self._free(each.z, v):
                    self.heads.setdefault((each.z, v), Ground("diamond", each))

    def _follow_paths(self) -> None:
        """Rule 9: a head at u would be passed on, round to v. So u causes v either way."""
        for u, v in [pair for pair in self.heads if pair not in self.tails and self._free(*pair)]:
            for first in self._onward[v, u]:
                if self._leads_to((u, first), v):
                    self.tails.setdefault((u, v), Ground("path", through=first))

    def _leads_to(self, start: Pair, goal: int) -> bool:
        todo = [start]
        seen = {start}
        while todo:
            before, here = todo.pop()
            if (here, before) in self.heads or (here, before) in self._shown_heads:
                continue
            if here == goal:
                return True
            further = {(here, onward) for onward in self._onward[before, here]} - seen
            seen |= further
            todo += further
        return False
