"""How strongly two variables are related while others are held fixed, whichever way that is measured."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import ndtr, stdtrit

Variables = tuple[int, ...]

#: Bounds lie this many standard errors out, and more where there are few groups.
_ERRORS = 2.0
#: Fewer groups than this give no bounds.
MIN_GROUPS = 5


class Sizes(NamedTuple):
    """On the scale of a correlation. All three are missing where there are too few rows to measure one."""

    value: np.ndarray
    #: The least and the most that its absolute size can be, going by the resampled blocks.
    low: np.ndarray
    high: np.ndarray


class Measure(Protocol):
    #: The most variables whose subsets are all held fixed in turn.
    pool_size: int
    #: A pair is related once its size must be over this.
    floor: float
    #: Whether holding a variable fixed often hides a true relation, as where its level all but settles another's.
    masks: bool
    #: Whether the rows have noise in common, which leaves even unrelated variables a little dependent.
    shares_noise: bool
    #: Variables × variables, with nothing held fixed.
    alone: Sizes

    def given_subsets(self, x: int, y: int, pool: Variables) -> Sizes:
        """For each subset of the pool. Bit i of a subset's number says whether it has `pool[i]`."""

    def hidden_dependence(self, x: int, y: int, fixed: Variables) -> float:
        """The least dependence that the pair has, of any form, where `given_subsets` sees only some forms."""

    def sparsest(self, seed: int) -> np.ndarray:
        """Fits × variables × variables: the DAG that fits all rows best, and then that of each resample."""


def subset(pool: Variables, number: int) -> Variables:
    return tuple(v for i, v in enumerate(pool) if number >> i & 1)


def standard_errors(groups: int) -> float:
    """How many of a jackknife's standard errors the bounds lie from the value."""
    return float(stdtrit(groups - 1, ndtr(_ERRORS))) if groups >= MIN_GROUPS else np.nan
