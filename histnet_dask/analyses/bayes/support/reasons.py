"""Why each pair is an arrow, a line or nothing, in a sentence or two."""

from collections import defaultdict

from histnet_dask.analyses.bayes.support.orienting import Ground, Pair, both_ways
from histnet_dask.analyses.bayes.support.separation import Finding, Triple
from histnet_dask.analyses.bayes.support.weighing import AGREEMENT, Support
from histnet_dask.drawing.words import prose

_UNRELATED = 0.05

#: How the reason ends, for an edge that may itself be none.
DOUBTS = ("The sparsest network of the uncut values does without this edge.", "but noise or chance could explain that.")


def _size(found: Finding) -> str:
    return f"{round(found.value, 2) + 0.0:.2f}".replace("-", "−")


class Reasons:
    """A pair (u, v) stands for u → v."""

    def __init__(self, support: Support, names: list[str]) -> None:
        self._support = support
        self._names = names
        #: By verdict, the triples that start with each pair.
        self._triples: dict[tuple[bool | None, Pair], list[Triple]] = defaultdict(list)
        for verdict in (True, False, None):
            for each in both_ways(support.triples, verdict):
                self._triples[verdict, (each.x, each.z)].append(each)

    def of_edge(self, u: int, v: int) -> str:
        """For a pair that is joined."""
        support = self._support
        if (u, v) in support.hidden:
            ends = (self._contrast(support.hidden[pair]) for pair in ((u, v), (v, u)))
            return "Neither causes the other. {}. {}.".format(*ends)
        if (u, v) in support.arrows:
            return self._of_arrow(u, v)
        if (u, v) in support.assumed:
            against = self._triples[True, (v, u)]
            conflict = f" The data speaks for the reverse. {self._contrast(against[0])}." if against else ""
            return f"Assumed. {self._ground(support.assumed[u, v], u, v)}.{conflict}"
        if (v, u) in support.arrows:
            return f"The data supports the reverse. {self._of_arrow(v, u)}"
        if (v, u) in support.assumed:
            return "Your rules give the reverse."
        return self._of_line(u, v)

    def of_no_edge(self, u: int, v: int, weakest: Finding) -> str:
        """For a stable edge that the uncut values do without."""
        pair = self._pair(u, v, weakest)
        if abs(weakest.value) < _UNRELATED:
            return f"Cutting into levels made this edge. {pair} are unrelated ({_size(weakest)})."
        return f"Cutting into levels, or noise, may have made this edge. {pair} are barely related ({_size(weakest)})."

    def of_levels_alone(self, u: int, v: int) -> str:
        ends = f"{self._names[u]} and {self._names[v]}"
        return f"The levels of {ends} are related, but not their ranks: one may rise and then fall with the other."

    def to_settle(self, u: int, v: int) -> str:
        """For a line. It is the same in both orders."""
        u, v = sorted((u, v))
        names = self._names
        steps = [f"Perturb {names[u]} or {names[v]}, or measure something that acts on only one of them."]
        if not self._support.firm[u, v]:
            return f"More rows, deeper reads or replicates would show whether the edge is there. {steps[0]}"
        if undecided := self._triples[None, (u, v)] + self._triples[None, (v, u)]:
            x, z, y = (names[each] for each in undecided[0][:3])
            steps.append(f"More rows or less noise might show whether {x} and {y} both point at {z}.")
        directed = {*self._support.arrows, *self._support.assumed, *self._support.hidden}
        for tail, head in ((u, v), (v, u)):
            beyond = [each.y for each in self._triples[False, (tail, head)]]
            onward = [w for w in beyond if (head, w) not in directed and (w, head) not in directed]
            if onward:
                targets = prose((names[w] for w in sorted(onward)), most=3)
                steps.append(f"Knowing {names[tail]} → {names[head]} would also direct {names[head]} → {targets}.")
        return " ".join(steps)

    def _of_arrow(self, u: int, v: int) -> str:
        head = self._support.arrows[u, v]
        tail = self._support.causal.get((u, v), head)
        return " ".join(f"{self._ground(each, u, v)}." for each in dict.fromkeys((head, tail)))

    def _of_line(self, u: int, v: int) -> str:
        support = self._support
        if not support.firm[u, v]:
            weakest = support.separator.weakest(u, v)
            if support.separator.related(weakest):
                return DOUBTS[0]
            return f"{self._pair(u, v, weakest)} are related ({_size(weakest)}), {DOUBTS[1]}"
        if colliders := self._triples[True, (u, v)]:
            return f"{self._contrast(colliders[0])}, but {self._objection(u, v)}."
        for back in self._triples[False, (v, u)]:
            if (back.y, u) in support.arrows:
                return (
                    f"{self._names[u]} would pass on the arrow from {self._names[back.y]}, but {self._objection(u, v)}."
                )
        if undecided := self._triples[None, (u, v)]:
            x, z, y, _, without, within, _ = undecided[0]
            return (
                f"{self._pair(x, y, without)} are at {_size(without)}, and at {_size(within)} once "
                f"{self._names[z]} is held fixed. The tests leave open whether both point at it."
            )
        if passing := self._triples[False, (u, v)]:
            return f"{self._contrast(passing[0])}, so they do not both point at it."
        return (
            f"All that is firmly joined to {self._names[v]} is joined to {self._names[u]} too, so no collider can show "
            "this direction."
        )

    def _objection(self, u: int, v: int) -> str:
        if self._triples[True, (v, u)]:
            return "other tests point the edge the other way"
        if (share := self._support.resampled[u, v]) < AGREEMENT:
            return f"only {share:.0%} of the resamples give this direction"
        return "the sparsest network of all rows does not need this direction"

    def _ground(self, ground: Ground, u: int, v: int) -> str:
        names = self._names
        if ground.rule == "assumption":
            required = self._support.rules.required[u, v]
            return "You require it" if required else f"You forbid {names[v]} → {names[u]}"
        if ground.triple is None:
            if ground.rule == "loop":
                return f"{names[u]} → {names[ground.through]} → {names[v]}, so the reverse would close a loop"
            return f"Either way {names[u]} causes {names[v]}: directly, or through {names[ground.through]}"
        if ground.rule == "witness":
            y, apart, related = names[ground.triple.y], _size(ground.triple.without), _size(ground.triple.within)
            return (
                f"{y} is related to {names[v]} ({related}) but independent of {names[u]} ({apart}), and so is another "
                f"variable. So {names[v]} does not cause {names[u]}"
            )
        said = self._contrast(ground.triple)
        if ground.rule == "passing on":
            return f"{said}, so {names[u]} passes on the arrow from {names[ground.triple.x]}"
        if ground.rule == "diamond":
            return f"{said}. So {names[u]} causes one of them, and both point at {names[v]}"
        return said

    def _contrast(self, triple: Triple) -> str:
        """A and B are unrelated (0.01) until C is held fixed (−0.31)"""
        x, z, y, collider, without, within, _ = triple
        before = "unrelated" if collider else "related"
        too = " too" if without.fixed else ""
        return (
            f"{self._pair(x, y, without)} are {before} ({_size(without)}) until {self._names[z]} is held fixed{too} "
            f"({_size(within)})"
        )

    def _pair(self, x: int, y: int, found: Finding) -> str:
        ends = f"{self._names[x]} and {self._names[y]}"
        return f"With {prose(self._names[v] for v in found.fixed)} held fixed, {ends}" if found.fixed else ends
