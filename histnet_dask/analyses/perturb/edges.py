"""Each pair's verdict and its reason, and the perturbation that would settle most of the others."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from histnet_dask.analyses.perturb.effects import Effects, log10_weights, q_values
from histnet_dask.analyses.perturb.paths import Intervention, Relations, direct_effects
from histnet_dask.analyses.perturb.schema import SCHEMA
from histnet_dask.stats.tables import text
from histnet_dask.stats.testing import t_log10_p

DIRECT, PASSED_ON, NO_EFFECT, UNDECIDED = "direct", "passed on", "no effect", "undecided"
#: A direct effect nearly always shows as a relation in the control, so related pairs get this share of all the chance.
_OF_RELATED = 0.9
#: An effect is absent if its interval lies within so many times the least one.
_ABSENT = 2.5
#: The share of the searches of a discrete table that must agree.
_AGREEMENT = 0.8


@dataclass(frozen=True)
class Verdict:
    status: str
    reason: str
    condition: str = ""
    total: float = np.nan
    direct: float = np.nan
    q: float = np.nan


Verdicts = dict[tuple[int, int], Verdict]


@dataclass(frozen=True)
class _Words:
    names: list[str]
    over_regions: bool

    def doing(self, own: Intervention) -> str:
        verb = "Perturbing" if not own.is_held else "Losing" if own.total[own.source] < 0 else "Raising"
        return f"{verb} {self.names[own.source]}"

    def effect(self, own: Intervention, j: int) -> str:
        where = f" where {self.names[own.source]} was high" if self.over_regions else ""
        return f"{self.doing(own)} {'lowers' if own.total[j] < 0 else 'raises'} {self.names[j]}{where}"


def _tested(effects: Effects, relations: Relations, least: float, fdr: float, words: _Words) -> Verdicts:
    """Of each perturbed variable with each other. The condition that shows most speaks for a pair."""
    worked = [own for own in effects.experiments if own.worked]
    held = {own.source: own for own in sorted(worked, key=lambda own: abs(own.total[own.source])) if own.is_held}
    tests = [(own, j) for own in worked for j in np.flatnonzero(own.responds).tolist()]
    others = [{k: held[k] for k in held.keys() - {own.source}} for own in worked]
    direct = [each for both in zip(worked, others, strict=True) for each in direct_effects(*both, relations).values()]
    ratios = np.array([each.effect / each.error for each in direct])
    # A pair that did not respond was a test too.
    is_related = relations.related[[own.source for own in worked]]
    log10_p, tested = (
        np.zeros(is_related.shape),
        np.array([own.responds for own in worked], bool).reshape(is_related.shape),
    )
    log10_p[tested] = t_log10_p(ratios, np.array([own.freedom for own, _ in tests], float))
    q = q_values(log10_p - tested * log10_weights(is_related, _OF_RELATED))[tested]
    found: list[tuple[tuple[int, int], Verdict]] = []
    for (own, j), part, own_q in zip(tests, direct, q.tolist(), strict=True):
        # A target that is only partly lost still passes on what its fellow target does.
        fellows = [
            each for each in worked if each.condition == own.condition and abs(each.total[j]) > abs(own.total[j])
        ]
        if fellows and fellows[0].responds[j]:
            status, reason = UNDECIDED, f"{words.effect(own, j)}, perhaps through {words.names[fellows[0].source]}"
        elif own_q <= fdr and abs(part.effect) >= least:
            status, reason = DIRECT, words.effect(own, j)
        elif part.through < 0:
            status, reason = UNDECIDED, f"{words.effect(own, j)}, but among so many pairs that could be chance"
        elif abs(part.effect) < abs(own.total[j]) / 2:
            status, reason = PASSED_ON, f"{words.effect(own, j)}, but {words.names[part.through]} can pass that on"
        else:
            status, reason = UNDECIDED, f"{words.effect(own, j)}, perhaps through {words.names[part.through]}"
        found.append(((own.source, j), Verdict(status, reason, own.condition, own.total[j], part.effect, own_q)))
    for own in worked:
        for j in np.flatnonzero(~own.responds & np.isfinite(own.total)).tolist():
            is_absent = abs(own.total[j]) + 2 * own.error[j] < _ABSENT * least
            said = f"leaves {words.names[j]} alone" if is_absent else f"was not shown to move {words.names[j]}"
            if is_absent and j in own.unsure_levels:
                is_absent, said = False, f"leaves the pattern of {words.names[j]} alone, but its level may have changed"
            verdict = Verdict(
                NO_EFFECT if is_absent else UNDECIDED, f"{words.doing(own)} {said}", own.condition, own.total[j]
            )
            found += [((own.source, j), verdict)] * (j != own.source)
    order = [UNDECIDED, NO_EFFECT, PASSED_ON, DIRECT]
    return dict(
        sorted(found, key=lambda each: (np.isfinite(each[1].q), order.index(each[1].status), abs(each[1].total)))
    )


def _searched(effects: Effects, searched: np.ndarray) -> Verdicts:
    """Of a discrete table. Levels need have no order, so a variable 'changes', and the search tells what is direct."""
    (adjacent, compelled), names = searched >= _AGREEMENT, effects.variables
    found = {}
    for own in sorted((own for own in effects.experiments if own.worked), key=lambda own: own.responds.sum()):
        for j in np.flatnonzero(own.responds).tolist():
            said, pair = f"Perturbing {names[own.source]} changes {names[j]}", (own.source, j)
            if adjacent[pair] and not compelled[pair[::-1]]:
                found[pair] = Verdict(DIRECT, said, own.condition, own.total[j])
            elif searched[0][pair] < 1 - _AGREEMENT:
                found[pair] = Verdict(
                    PASSED_ON, f"{said}, but other variables can pass that on", own.condition, own.total[j]
                )
            else:
                found[pair] = Verdict(UNDECIDED, f"{said}, perhaps through others", own.condition, own.total[j])
    for u, v in np.argwhere(compelled).tolist():
        said = f"Given what was perturbed, {searched[1][u, v]:.0%} of the searches need {names[u]} to act on {names[v]}"
        if (u, v) not in found or found[u, v].status != DIRECT:
            found[u, v] = Verdict(DIRECT, f"{said}. That assumes no hidden cause of both")
    return found


def _related(effects: Effects) -> np.ndarray:
    if effects.searched is not None:
        return np.asarray(effects.searched[0] >= _AGREEMENT)
    assert effects.relations is not None
    return effects.relations.related


def _with_reverse(verdict: Verdict, reverse: Verdict | None) -> Verdict:
    """A reason ends with what the other experiment of the pair showed."""
    if verdict.status == DIRECT and verdict.condition and reverse and reverse.condition:
        loop = ", so they form a loop" if reverse.status == DIRECT else ""
        return replace(verdict, reason=f"{verdict.reason}; {reverse.reason[0].lower()}{reverse.reason[1:]}{loop}.")
    return replace(verdict, reason=f"{verdict.reason}.")


def edge_tables(effects: Effects, fdr: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """The columns of `edges` and of `next`."""
    names, found = effects.variables, Verdicts()
    if effects.searched is not None:
        found = _searched(effects, effects.searched)
    elif effects.relations is not None:
        words = _Words(names, effects.facts["shape"] == "regions")
        found = _tested(effects, effects.relations, effects.facts["least_effect"], fdr, words)
    arrows = {pair for pair, verdict in found.items() if verdict.status == DIRECT}
    perturbed = {own.source for own in effects.experiments if own.worked}
    open_ = [
        (u, v)
        for u, v in np.argwhere(_related(effects)).tolist()
        if u not in perturbed and not {(u, v), (v, u)} & arrows
    ]
    for u, v in open_:
        found[u, v] = Verdict(UNDECIDED, f"They are related in the control, and {names[u]} was not perturbed")
    said = {(u, v): _with_reverse(verdict, found.get((v, u))) for (u, v), verdict in found.items()}
    order = [DIRECT, PASSED_ON, UNDECIDED, NO_EFFECT]
    pairs = sorted(
        said, key=lambda pair: (order.index(said[pair].status), -round(np.nan_to_num(abs(said[pair].total)), 9), pair)
    )
    rows = [
        {"source": names[u], "target": names[v], "supported": (u, v) in arrows} | asdict(said[u, v]) for u, v in pairs
    ]
    types: dict[str, Any] = {"text": object, "bool": bool, "float": float}
    edges = {
        name: np.array([row[name] for row in rows], types[kind]) for name, (kind, _) in SCHEMA["edges"].columns.items()
    }
    partners = {u: [names[v] for own, v in open_ if own == u] for u in sorted({u for u, _ in open_})}
    best = sorted(partners, key=lambda u: -len(partners[u]))
    return edges, {
        "target": text(names[u] for u in best),
        "settles": np.array([len(partners[u]) for u in best], np.int64),
        "partners": text(";".join(partners[u]) for u in best),
    }
