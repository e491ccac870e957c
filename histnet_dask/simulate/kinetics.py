"""Genes whose layers follow one another as production and decay do, in time series and in cohorts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

#: Between two measured times, a course is simulated at this many steps.
_STEPS = 12


@dataclass(frozen=True)
class Sampling:
    """Times and replicates. With no times, a cohort of `replicates` subjects."""

    times: tuple[float, ...]
    replicates: int
    #: How long a smooth course takes to change.
    pace: float = 3.0
    #: The share of a course's variance that is one of three trends, which unrelated genes have in common.
    trends: float = 0.0

    @property
    def grid(self) -> np.ndarray:
        return np.interp(np.arange(_STEPS * (len(self.times) - 1) + 1) / _STEPS, range(len(self.times)), self.times)

    def names(self, condition: str = "") -> list[str]:
        if not self.times:
            return [f"{condition or 'subject'}_{i + 1}" for i in range(self.replicates)]
        start = f"{condition}_" if condition else ""
        return [f"{start}{time:g}h_rep{i + 1}" for time in self.times for i in range(self.replicates)]

    def _smooth(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if not self.times:
            return rng.standard_normal((count, self.replicates))
        centres = np.arange(self.times[0], self.times[-1] + self.pace, self.pace)
        bumps = np.exp(-((self.grid - centres[:, None]) ** 2) / (2 * self.pace**2))
        return rng.standard_normal((count, len(centres))) @ bumps

    def courses(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """True levels, of variance 1 on average: smooth on the fine grid, or independent between subjects."""
        values = self._smooth(count, rng)
        if self.trends:
            shared = self._smooth(3, np.random.default_rng(0))[rng.integers(3, size=count)]
            values = np.sqrt(1 - self.trends) * values + np.sqrt(self.trends) * shared
        return values / np.sqrt(self.at_samples(values).var(axis=1).mean())

    def trailing(self, parents: np.ndarray, half_lives: np.ndarray | float) -> np.ndarray:
        """What is made in proportion to the parent and decays with this half-life, from a steady state."""
        if not self.times:
            return parents.copy()
        children = parents.copy()
        for i, gap in enumerate(np.diff(self.grid), 1):
            left = 0.5 ** (gap / np.maximum(half_lives, 1e-9))
            children[:, i] = left * children[:, i - 1] + (1 - left) * (parents[:, i - 1] + parents[:, i]) / 2
        return np.where(np.reshape(half_lives, (-1, 1)) > 0, children, parents)

    def at_samples(self, courses: np.ndarray) -> np.ndarray:
        return np.repeat(courses[:, ::_STEPS], self.replicates, axis=1) if self.times else courses

    def measured(
        self, courses: np.ndarray, noise: np.ndarray | float, rng: np.random.Generator, condition: str = ""
    ) -> pd.DataFrame:
        """A layer on a log scale, with the ids g0, g1, …. `noise` is a deviation, for all features or for each."""
        values = self.at_samples(courses)
        values = 10 + values + np.reshape(noise, (-1, 1)) * rng.standard_normal(values.shape)
        return pd.DataFrame(values, pd.Index([f"g{i}" for i in range(len(values))], name="id"), self.names(condition))


DAY = Sampling((0, 1, 2, 4, 8, 12, 18, 24), 3)
UNEVEN = Sampling((0, 0.5, 1, 2, 6, 24), 3, pace=2)
COHORT = Sampling((), 108)


def made_and_decayed(
    design: Sampling, genes: int, rng: np.random.Generator, noise: float = 0.1, real: float = 1.0, gaps: float = 0.0
) -> tuple[dict[str, pd.DataFrame], pd.Series]:
    """Amounts of rna and protein that obey dP/dt = k (R − P) from any start, and the half-lives of the `real` share.

    The others are made from an RNA that was not measured.
    """
    amplitudes, half_lives = rng.uniform(0.2, 1, (genes, 1)), np.ptp(design.times) * 2 ** rng.uniform(-4, 1, genes)
    rna, other = (np.exp(amplitudes * design.courses(genes, rng)) for _ in range(2))
    is_real = rng.random(genes) < real
    protein = design.trailing(np.where(is_real[:, None], rna, other), half_lives)
    protein += protein[:, :1] * np.expm1(rng.normal(0, 0.5, (genes, 1))) * 0.5 ** (design.grid / half_lives[:, None])
    layers = {
        name: np.exp(design.measured(np.log(own) + rng.normal(0, 1.5, (genes, 1)), noise, rng))
        for name, own in (("rna", rna), ("protein", np.maximum(protein, 1e-3)))
    }
    layers["protein"] = layers["protein"].mask(rng.random(layers["protein"].shape) < gaps)
    return layers, pd.Series(np.where(is_real, half_lives, np.nan), layers["rna"].index)
