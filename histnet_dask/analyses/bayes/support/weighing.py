"""From a measure of the uncut values to edges, arrows and hidden causes."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from histnet_dask.analyses.bayes.compelled import compelled
from histnet_dask.analyses.bayes.rules import Rules
from histnet_dask.analyses.bayes.support.orienting import Ground, Marks, Pair, hidden_causes
from histnet_dask.analyses.bayes.support.separation import Separator, Triple
from histnet_dask.analyses.bayes.support.sizes import Measure

#: The share of resamples that must agree with an edge or an arrow.
AGREEMENT = 0.8


@dataclass(frozen=True)
class Support:
    """In a matrix, [u, v] is u → v."""

    separator: Separator
    rules: Rules
    #: The pair stays related whatever is held fixed. Only such an edge can be part of a collider.
    firm: np.ndarray
    #: That, or the sparsest DAGs need the edge and no test shows it to be negligible.
    joined: np.ndarray
    triples: list[Triple]
    #: The share of resamples that give this direction.
    resampled: np.ndarray
    #: Heads that the data supports, and tails.
    arrows: dict[Pair, Ground]
    causal: dict[Pair, Ground]
    #: Heads that follow only with the user's rules.
    assumed: dict[Pair, Ground]
    hidden: dict[Pair, Triple]


def weigh(measure: Measure, rules: Rules, seed: int) -> Support:
    """An arrow needs tests that show it, and the sparsest DAGs of all rows and of most resamples must compel it.

    One that has witnesses needs only that they do not compel its reverse.
    """
    dags = measure.sparsest(seed)
    separator = Separator(measure, dags[0])
    firm, joined = _edges(separator, dags)
    triples = [
        separator.triple(x, z, y)
        for z, near in enumerate(firm)
        for x, y in combinations(np.flatnonzero(near).tolist(), 2)
        if not joined[x, y]
    ]
    hidden = {pair: each for pair, each in hidden_causes(triples).items() if not _required(rules, *pair)}
    votes = _votes(dags, hidden.values())
    resampled = votes[1:].mean(axis=0)
    permitted = ~rules.forbidden & ~rules.required.T & ~matrix(hidden, len(firm))
    open_ = firm & permitted

    marks = Marks(triples, open_ & votes[0] & (resampled >= AGREEMENT))
    marks.heads |= {pair: Ground("collider", each) for pair, each in hidden.items()}
    marks.from_colliders()
    marks.spread()
    marks.heads |= _witnessed(separator, joined & permitted & (resampled.T < AGREEMENT), marks)
    marks.spread()
    arrows = {pair: ground for pair, ground in marks.heads.items() if pair[::-1] not in marks.heads}
    causal = {pair: ground for pair, ground in marks.tails.items() if pair in arrows}
    assumed = _assumed(marks, triples, open_, rules.required | (joined & rules.forbidden.T & ~rules.forbidden), rules)
    return Support(separator, rules, firm, joined, triples, resampled, arrows, causal, assumed, hidden)


def matrix(pairs: Iterable[Pair], p: int) -> np.ndarray:
    chosen = np.zeros((p, p), bool)
    for pair in pairs:
        chosen[pair] = True
    return chosen


def _required(rules: Rules, u: int, v: int) -> bool:
    return bool(rules.required[u, v] or rules.required[v, u])


def _edges(separator: Separator, dags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    adjacent = dags | dags.transpose(0, 2, 1)
    recurs = adjacent[1:].mean(axis=0) >= AGREEMENT
    firm, joined = np.zeros((2, *recurs.shape), bool)
    for x, y in np.argwhere(np.triu(adjacent[0])).tolist():
        weakest = separator.weakest(x, y)
        firm[x, y] = separator.related(weakest)
        joined[x, y] = firm[x, y] or (recurs[x, y] and not separator.apart(x, y))
    return firm | firm.T, joined | joined.T


def _witnessed(separator: Separator, open_: np.ndarray, marks: Marks) -> dict[Pair, Ground]:
    """Heads on edges that have none yet, where only one end has a witness. The edges need not be firm."""
    found = {}
    for u, v in np.argwhere(open_).tolist():
        has_head = (u, v) in marks.heads or (v, u) in marks.heads
        if not has_head and (triple := separator.witness(u, v)) and not separator.witness(v, u):
            found[u, v] = Ground("witness", triple)
    return found


def _votes(dags: np.ndarray, hidden: Iterable[Triple]) -> np.ndarray:
    """For each DAG, the directions that it gives."""
    forced = np.array([compelled(dag) for dag in dags])
    votes = forced.copy()
    unopposed = (dags | dags.transpose(0, 2, 1)) & ~forced.transpose(0, 2, 1)
    # No DAG can have x ↔ z ← y, so none need compel that arrow, or those out of z. Not opposing them is enough.
    for _, z, y, *_ in hidden:
        votes[:, y, z] = unopposed[:, y, z]
        votes[:, z] = unopposed[:, z]
    return votes


def _assumed(
    shown: Marks, triples: list[Triple], open_: np.ndarray, given: np.ndarray, rules: Rules
) -> dict[Pair, Ground]:
    """The heads that the rules give, and those that spread from them and not from the data's alone."""

    def spread(assumptions: list[Pair]) -> dict[Pair, Ground]:
        marks = Marks(triples, open_)
        marks.heads = dict.fromkeys(assumptions, Ground("assumption")) | shown.heads
        marks.tails = {pair: Ground("assumption") for pair in assumptions if rules.required[pair]} | shown.tails
        marks.spread()
        return marks.heads

    assumptions = [(u, v) for u, v in np.argwhere(given).tolist() if (u, v) not in shown.heads]
    if not assumptions:
        return {}
    anyway = spread([]).keys() - assumptions
    return {pair: ground for pair, ground in spread(assumptions).items() if pair not in anyway}
