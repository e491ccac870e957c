"""Direct effects from total ones, in a linear model that may have loops and hidden causes.

Perturbing A changes B by its direct effect, plus what each other variable that responds passes on. Where that variable
was perturbed too, its own experiment shows what it passes on (Hyttinen, Eberhardt and Hoyer 2012). Otherwise the
relations in the control must stand in.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from histnet_dask.stats.correlation import partial_correlation
from histnet_dask.stats.testing import fisher_z

#: Two variables are related in the control if their partial correlation is this large, and so many errors.
_RELATED, _ERRORS = 0.1, 3
#: What is passed on is known to within this share.
_DOUBT = 0.12
#: Noise may be this share of a variable's variance, or a quarter of what the others leave unexplained if that is less.
_NOISE = 0.15
#: Experiments whose matrix has a larger condition number cannot be told apart.
_MAX_CONDITION = 20
#: So many responders that were not perturbed are tried as paths, and as many other variables are held fixed.
_MAX_GIVEN = 12


@dataclass(frozen=True)
class Intervention:
    """One condition's effect through one target. Arrays are over the variables, in their standard deviations."""

    condition: str
    source: int
    total: np.ndarray
    error: np.ndarray
    freedom: float
    #: Which other variables surely responded. The condition's other targets have a `total` of NaN.
    responds: np.ndarray
    #: Whether the target's own level moved, by total[source]. A drug may only block what it does.
    is_held: bool
    #: Over regions: the marks whose level may have changed, whatever their pattern did.
    unsure_levels: frozenset[int] = frozenset()

    @property
    def worked(self) -> bool:
        return self.is_held or bool(self.responds.any())


@dataclass(frozen=True)
class Relations:
    """The correlations of the true levels in the control, and the rows that they are worth."""

    cor: np.ndarray
    rows: float
    #: Whether they are of measured levels instead, whose noise is unknown.
    is_noisy: bool = False

    @cached_property
    def related(self) -> np.ndarray:
        """Variables × variables: which have a partial correlation."""
        p = len(self.cor)
        if self.rows < p + 10:
            return np.zeros((p, p), bool)
        pcor = np.abs(partial_correlation(self.cor)) - np.eye(p)
        return np.asarray((pcor >= _RELATED) & (fisher_z(pcor) * np.sqrt(self.rows - p - 1) >= _ERRORS))

    def slopes(self, j: int, given: list[int], with_noise: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Of j on these variables, with their covariance. Noise in the first one, if asked, is taken out."""
        cor = self.cor[np.ix_(given, given)]
        if with_noise:
            cor[0, 0] -= min(_NOISE, 1 / np.linalg.inv(self.cor[np.ix_([*given, j], [*given, j])])[0, 0] / 4)
        inverse = np.linalg.inv(cor)
        slopes = inverse @ self.cor[given, j]
        return slopes, inverse * max(1 - slopes @ self.cor[given, j], 0) / max(self.rows - len(given) - 1, 1)


@dataclass(frozen=True)
class Direct:
    effect: float
    error: float
    #: The variable that passes on most; −1 if none does.
    through: int


def _held_back(
    own: Intervention, j: int, others: dict[int, Intervention]
) -> tuple[list[int], np.ndarray, np.ndarray, np.ndarray]:
    """The responders whose own experiments can undo their change, and how much each passes on to j.

    Also the changes that are then left, and their variances.
    """
    held = [k for k in others if k != j and own.responds[k] and np.isfinite(others[k].total[j])]
    held.sort(key=lambda k: -abs(own.total[k]))
    change, variance = np.nan_to_num(own.total), np.nan_to_num(own.error) ** 2
    while held:
        totals = np.nan_to_num([others[k].total for k in held])
        if np.linalg.cond(totals[:, held] / np.diag(totals[:, held])[:, None]) < _MAX_CONDITION:
            weights = np.linalg.solve(totals[:, held].T, change[held])
            variance = variance + weights**2 @ np.nan_to_num([others[k].error for k in held]) ** 2
            variance += variance[held] @ np.linalg.solve(totals[:, held], totals) ** 2
            return held, weights * totals[:, j], change - weights @ totals, variance
        held.pop()
    return [], np.zeros(0), change, variance


def direct_effect(own: Intervention, j: int, others: dict[int, Intervention], relations: Relations) -> Direct:
    """The least sure of the remainders that the ways of passing it on leave. `others` has those that are held."""
    held, passed, change, variance = _held_back(own, j, others)
    most = int(min(_MAX_GIVEN, relations.rows / 10))
    free = [k for k in np.flatnonzero(own.responds).tolist() if k != j and k not in held]
    free = sorted(free, key=lambda k: -abs(change[k] * relations.cor[j, k]))[:most]
    # What does not respond can still drive both j and what seems to pass it on.
    still = [k for k in np.flatnonzero(~own.responds).tolist() if k != own.source]
    still = sorted(still, key=lambda k: -abs(relations.cor[j, k]))[:most]
    # One that does not act on j may be its effect, and holding that fixed would shrink every slope.
    fixed = [own.source, *(k for k in held if others[k].responds[j]), *still]
    found = []
    paths = [[], *([k] for k in free), *([free] if len(free) > 1 else [])]
    for some, is_noisy in product(paths, {False, relations.is_noisy}):
        slopes, covariance = (np.zeros(0), np.zeros((0, 0)))
        if some:
            slopes, covariance = relations.slopes(j, [*some, *fixed], is_noisy and len(some) == 1)
            slopes, covariance = slopes[: len(some)], covariance[: len(some), : len(some)]
        parts = np.concatenate([passed, slopes * change[some]])
        unsure = variance[j] + slopes**2 @ variance[some] + change[some] @ covariance @ change[some]
        error = np.sqrt(unsure + _DOUBT**2 * parts @ parts)
        through = [*held, *some][int(np.abs(parts).argmax())] if len(parts) else -1
        found.append(Direct(float(own.total[j] - parts.sum()), float(max(error, 1e-12)), through))
    return min(found, key=lambda each: round(abs(each.effect) / each.error, 9))


def direct_effects(own: Intervention, others: dict[int, Intervention], relations: Relations) -> dict[int, Direct]:
    """On each responder. Two cannot both owe their change to the other, so noise does not explain such a pair away."""
    found = {j: direct_effect(own, j, others, relations) for j in np.flatnonzero(own.responds).tolist()}
    unsure = {j: each.through for j, each in found.items() if abs(each.effect) < 2 * each.error}
    mutual = [j for j, through in unsure.items() if through in unsure]
    return found | {
        j: direct_effect(own, j, others, replace(relations, is_noisy=False)) for j in mutual if unsure[unsure[j]] == j
    }
