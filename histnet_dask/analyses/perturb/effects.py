"""What both shapes of data come to: each condition's effects, and the experiments on single variables."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from histnet_dask.analyses.perturb.design import Aim, targeted
from histnet_dask.analyses.perturb.paths import Intervention, Relations
from histnet_dask.stats.tables import text
from histnet_dask.stats.testing import benjamini_hochberg, t_log10_p

#: What the other conditions say of a variance is worth this many degrees of freedom (Smyth 2004).
PRIOR_FREEDOM = 10


@dataclass(frozen=True)
class WithErrors:
    """Conditions × variables. They are NaN where nothing can be said."""

    effect: np.ndarray
    error: np.ndarray
    freedom: np.ndarray

    @property
    def log10_p(self) -> np.ndarray:
        ratio = self.effect / np.maximum(self.error, 1e-12)
        return t_log10_p(ratio.ravel(), self.freedom.ravel()).reshape(ratio.shape)

    @property
    def margin(self) -> np.ndarray:
        return np.asarray(stdtrit(self.freedom, 0.975) * self.error)

    def widened(self, error: np.ndarray, freedom: float) -> "WithErrors":
        """With one more source of error, by Satterthwaite's rule."""
        total = np.hypot(self.error, error)
        share = (error / np.maximum(total, 1e-300)) ** 2
        return WithErrors(self.effect, total, 1 / ((1 - share) ** 2 / self.freedom + share**2 / freedom))


def q_values(log10_p: np.ndarray) -> np.ndarray:
    return np.asarray(10 ** benjamini_hochberg(log10_p.ravel()).reshape(log10_p.shape))


def log10_weights(is_foretold: np.ndarray, chance: float = 0.5) -> np.ndarray:
    """Tests such as that of a target's own change get this share of all the chance (Genovese et al. 2006)."""
    share = np.count_nonzero(is_foretold) / max(is_foretold.size, 1)
    if not 0 < share < chance:
        return np.zeros(is_foretold.shape)
    return np.log10(np.where(is_foretold, chance / share, (1 - chance) / (1 - share)))


@dataclass(frozen=True)
class Effects:
    """Arrays are conditions × variables."""

    variables: list[str]
    aims: dict[str, Aim]
    replicates: list[int]
    levels: WithErrors
    #: Effects on one scale for all variables.
    sizes: np.ndarray
    q: np.ndarray
    moved: np.ndarray
    facts: dict[str, Any]
    #: By condition.
    notes: dict[str, str] = field(default_factory=dict)
    reshaped: np.ndarray | None = None
    along: np.ndarray | None = None
    experiments: list[Intervention] = field(default_factory=list)
    relations: Relations | None = None
    #: Of a discrete table: the share of the searches that had each edge, and that compelled it.
    searched: np.ndarray | None = None

    def table(self) -> dict[str, np.ndarray]:
        effect = self.levels.effect
        columns = {
            "condition": np.repeat(text(self.aims), len(self.variables)),
            "variable": np.tile(text(self.variables), len(self.aims)),
            "effect": effect,
            "low": effect - self.levels.margin,
            "high": effect + self.levels.margin,
            "q": self.q,
            "moved": self.moved,
            "is_target": targeted(self.aims, len(self.variables)),
            "reshaped": effect * np.nan if self.reshaped is None else self.reshaped,
            "along": np.full(effect.shape, "", object) if self.along is None else self.along,
        }
        return {name: column.ravel() for name, column in columns.items()}

    def conditions(self) -> dict[str, Any]:
        moved, sizes = self.moved, np.nan_to_num(np.abs(self.sizes), nan=-1)
        among = np.where(moved.any(axis=1, keepdims=True), moved, sizes >= 0)
        most = np.where(among.any(axis=1), np.where(among, sizes, -1).round(12).argmax(axis=1), -1)
        hit = [
            bool(aim.measured) and own[aim.measured].all() for own, aim in zip(moved, self.aims.values(), strict=True)
        ]
        return {
            "condition": text(self.aims),
            "replicates": np.array(self.replicates, np.int64),
            "target": text(";".join(aim.names) for aim in self.aims.values()),
            "target_moved": np.array(hit, bool),
            "moved": moved.sum(axis=1),
            "moved_most": text([*self.variables, ""])[most],
            "note": text(self._note(c, name, hit[c]) for c, name in enumerate(self.aims)),
        }

    def _note(self, c: int, condition: str, hit: bool) -> str:
        aim = self.aims[condition]
        if condition in self.notes:
            return self.notes[condition]
        if unmeasured := [name for name in aim.names if name not in self.variables]:
            return f"Its target {', '.join(unmeasured)} was not measured, so no arrow starts there."
        if not aim.measured or hit:
            return ""
        if np.isnan(self.q[c, aim.measured]).any():
            return "Whether its target moved could not be tested, for lack of values or of replicates."
        if np.delete(self.moved[c], aim.measured).any():
            return "Its target was not shown to move, but others did, as when a drug inhibits what its target does."
        return (
            "Nothing was shown to move, so the perturbation may have failed. It counts as no evidence against an edge."
        )
