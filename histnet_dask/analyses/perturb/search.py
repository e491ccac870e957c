"""Arrows in a discrete table: the networks that fit best, given what was perturbed (Cooper and Yoo 1999).

A target gets one more parent, which says whether it was perturbed. Its other parents then need not explain it in those
rows, and it is still a cause of its children there.
"""

import numpy as np

from histnet_dask.analyses.bayes.compelled import compelled
from histnet_dask.analyses.bayes.fitting import Fitter, Recipe
from histnet_dask.analyses.bayes.rules import Rules
from histnet_dask.analyses.bayes.sample import CodedRows, collapse, dealt

#: Each of so many splits of the rows gives a network for each half.
SPLITS = 10
_EFFORT, _MAX_PARENTS = 150, 8


def context(codes: np.ndarray, perturbed: np.ndarray, covariates: np.ndarray) -> tuple[CodedRows, Rules]:
    """From variables × rows of levels and of whether they were perturbed, and covariates × rows of levels."""
    p, targets = len(codes), np.flatnonzero(perturbed.any(axis=1))
    every = np.vstack([codes, perturbed[targets], covariates]).astype(np.uint8)
    required, forbidden = np.zeros((2, len(every), len(every)), bool)
    flags = p + np.arange(len(targets))
    required[flags, targets] = True
    forbidden[:, p:] = forbidden[flags] = True
    forbidden &= ~required & ~np.eye(len(every), dtype=bool)
    levels = np.maximum(every.max(axis=1).astype(np.int64) + 1, 2)
    return collapse(every, levels, None), Rules(required, forbidden, _MAX_PARENTS)


def searched(given: tuple[CodedRows, Rules], p: int, seed: int, splits: range) -> np.ndarray:
    """2 × p × p: how many of the searches have each edge in either direction, and that compel it."""
    (sample, rules), found = given, np.zeros((2, p, p))
    fitter = Fitter(sample, Recipe(rules, 1.0, "order", _EFFORT, 2, seed, 1 + (p <= 100)), 2)
    for split in splits:
        rng = np.random.default_rng([seed, split])
        for dag in fitter.fits(dealt(sample, 2, rng), rng):
            found += np.array([dag | dag.T, compelled(dag, rules)])[:, :p, :p]
    return found
