"""How far a variable shifts from one well to the next, where each condition has the cells of one well.

Those cells are no replicates of the well, but the effects that are nothing show its shift. Two groups are therefore
fitted to all effects (Efron 2004): normal shifts, and real effects, which have a long tail. In a pathway every effect
may be real. But those spread along the relations among the cells, and a shift does not. So the same is fitted to what
the other variables' effects leave unexplained of each.
"""

import numpy as np
from scipy.special import softmax

from histnet_dask.analyses.perturb.effects import WithErrors
from histnet_dask.analyses.perturb.paths import Relations

#: In standard deviations of the rows. Where there are few effects to go by, the shift is about the usual one: its prior
#: is log-normal.
_SHIFTS, _USUAL = np.geomspace(0.005, 2, 40), 0.07
#: The prior is flat over these sizes of real effects, and these shares of the effects that are nothing.
_SIZES = np.array([0.5, 1, 2, 4, 8])
_SHARES = np.linspace(0.05, 0.95, 10)
_MAX_EFFECTS = 4000


def _remainders(effects: WithErrors, relations: Relations) -> tuple[np.ndarray, np.ndarray]:
    """On the scale of one variable's shift; and their variances from the sampling of cells."""
    p, sizes = len(relations.cor), np.nan_to_num(effects.effect)
    precision = np.linalg.inv(relations.cor) if relations.rows >= 2 * p else np.eye(p)
    pulls, lengths = sizes @ precision, np.linalg.norm(precision, axis=0)
    of_slopes = np.sum(pulls * sizes, axis=1, keepdims=True) / max(relations.rows - p, p)
    return pulls / lengths, (effects.error**2 + of_slopes) * np.diag(precision) / lengths**2


def _shift(sizes: np.ndarray, variances: np.ndarray) -> float:
    """The posterior's mean."""
    some = np.argsort(np.abs(sizes))[:: 1 + len(sizes) // _MAX_EFFECTS]
    squares, logs = sizes[some] ** 2, []
    for shift in _SHIFTS:
        null = variances[some] + shift**2
        nothing = np.exp(-squares / null / 2) / np.sqrt(2 * np.pi * null)
        scales = np.sqrt(null + _SIZES[:, None] ** 2)
        real = 1 / (np.pi * scales * (1 + squares / scales**2))
        logs.append(np.log(_SHARES[:, None, None] * nothing + (1 - _SHARES[:, None, None]) * real).sum(axis=2))
    prior = -(np.log(_SHIFTS / _USUAL) ** 2) / 2
    return float(softmax(np.array(logs) + prior[:, None, None]).sum(axis=(1, 2)) @ _SHIFTS)


def shift_of(effects: WithErrors, relations: Relations, is_target: np.ndarray) -> float:
    """Between two wells, in standard deviations. Real effects can only raise either fit, so it is the lesser."""
    known = (effects.error > 1e-6) & ~is_target
    both = (effects.effect, effects.error**2), _remainders(effects, relations)
    return min(_shift(sizes[known], variances[known]) for sizes, variances in both)
