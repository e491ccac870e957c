"""The support of each pair, set against what the trials on the levels agreed on."""

from dataclasses import dataclass

import numpy as np

from histnet_dask.analyses.bayes.sample import CodedRows
from histnet_dask.analyses.bayes.stability import Consensus
from histnet_dask.analyses.bayes.support.dependence import chi_square
from histnet_dask.analyses.bayes.support.reasons import Reasons
from histnet_dask.analyses.bayes.support.weighing import Support, matrix

#: Levels that are this strongly related, with nothing held fixed, do not owe that to the cutting.
_RELATED_LEVELS = 0.15
#: The score links variables that leave their commonest level in fewer rows than this, whether or not they are related.
_MIN_VARYING_ROWS = 5


@dataclass(frozen=True)
class Verdicts:
    """Variables × variables for each of these columns of `edges`."""

    supported: np.ndarray
    causal: np.ndarray
    assumed: np.ndarray
    hidden_cause: np.ndarray
    joined: np.ndarray
    resampled: np.ndarray
    reason: np.ndarray
    to_settle: np.ndarray

    @property
    def arrows(self) -> np.ndarray:
        return self.supported | self.assumed

    @property
    def lines(self) -> np.ndarray:
        return self.joined & ~self.arrows & ~self.arrows.T


def verdicts(support: Support, agreed: Consensus, sample: CodedRows, names: list[str], was_cut: bool) -> Verdicts:
    """A stable edge stays, as a line at least, unless the uncut values show that the cutting made it."""
    p = len(names)
    reasons = Reasons(support, names)
    supported, causal, assumed, hidden = (
        matrix(pairs, p) for pairs in (support.arrows, support.causal, support.assumed, support.hidden)
    )
    joined = support.joined | assumed | assumed.T
    reason = np.full((p, p), "", object)
    stable = agreed.arrows | agreed.arrows.T | agreed.undirected
    varying = [sample.weights.sum() - np.bincount(codes, sample.weights).max() for codes in sample.codes]
    for u, v in np.argwhere(np.triu(stable & ~joined)).tolist():
        weakest = support.separator.weakest(u, v)
        if varying[rarer := min(u, v, key=varying.__getitem__)] < _MIN_VARYING_ROWS:
            reason[u, v] = reason[v, u] = f"{names[rarer]} varies in too few rows to show any relation."
        elif not (was_cut and support.separator.negligible(weakest)):
            joined[u, v] = joined[v, u] = True
        elif not weakest.fixed and _association(sample, u, v) > _RELATED_LEVELS:
            joined[u, v] = joined[v, u] = True
            reason[u, v] = reason[v, u] = reasons.of_levels_alone(u, v)
        else:
            reason[u, v] = reason[v, u] = reasons.of_no_edge(u, v, weakest)

    forbidden = support.rules.forbidden
    banned = joined & forbidden & forbidden.T & ~hidden
    joined &= ~banned
    reason[banned] = "They are related, but you forbid both directions."
    # Also where only the levels join them, a rule against one direction leaves the other.
    only_way = joined & ~support.joined & forbidden.T & ~assumed
    for u, v in np.argwhere(only_way).tolist():
        assumed[u, v] = True
        reason[u, v] = f"Assumed. You forbid {names[v]} → {names[u]}."
    for u, v in np.argwhere(joined & (reason == "")).tolist():
        reason[u, v] = reasons.of_edge(u, v)

    found = Verdicts(supported, causal, assumed, hidden, joined, support.resampled, reason, np.full((p, p), "", object))
    for u, v in np.argwhere(found.lines & ~hidden).tolist():
        found.to_settle[u, v] = reasons.to_settle(u, v)
    return found


def _association(sample: CodedRows, u: int, v: int) -> float:
    """The root of Pearson's χ² per row, less what chance gives."""
    shape = sample.levels[[u, v]]
    cells = np.ravel_multi_index(tuple(sample.codes[[u, v]]), shape)
    counts = np.bincount(cells, sample.weights, shape.prod()).reshape(shape)
    return float(np.sqrt(max(0, chi_square(counts) - (shape - 1).prod()) / counts.sum()))
