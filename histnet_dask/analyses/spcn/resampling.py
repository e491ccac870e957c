"""The graph of all that is resampled from a network's groups: effective sizes, intervals and folds."""

from dataclasses import dataclass, replace
from math import comb

import numpy as np
from dask.delayed import Delayed
from scipy.special import ndtri

from histnet_dask.analyses.spcn import significance, sparsify
from histnet_dask.analyses.spcn.correction import Corrected, Correction, corrected
from histnet_dask.analyses.spcn.explain import explain_away
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.prediction import errors_from_all
from histnet_dask.analyses.spcn.statuses import is_strong
from histnet_dask.clusters.graph import batches, constant, run, task, tree_reduce
from histnet_dask.stats.correlation import shrunk
from histnet_dask.stats.testing import fisher_z

#: Tasks are cut to about this many arithmetic operations: a tenth of a second or more.
_TASK_WORK = 4e9
#: Past this many variables, intervals are the jackknife's, and the error path ends at this many edges a variable.
MANY_VARIABLES, _PATH_EDGES = 64, 4


@dataclass(frozen=True)
class Model:
    """How a network is estimated from its moments."""

    rows: int
    correction: Correction
    #: With too few rows, the share by which correlations are shrunk; else 0.
    shrinkage: float
    #: The least size of an edge.
    floor: float
    #: Whether rows can be worth less than their number; and the correlation of adjacent rows that blocks miss.
    related_rows: bool
    neighbours: np.ndarray


@dataclass(frozen=True)
class Vote:
    path: sparsify.ErrorPath
    chosen: np.ndarray
    #: From `errors_from_all`.
    errors: np.ndarray


@dataclass(frozen=True)
class Resampled:
    """Arrays are over the pairs, in the order of np.triu_indices."""

    pcor: np.ndarray
    n_effective: np.ndarray
    corrected: Corrected
    votes: list[Vote]
    #: The lower and the upper ends, for the partial correlations as measured.
    interval: np.ndarray
    #: From `explain_away`.
    explained: list[tuple[np.ndarray, np.ndarray]]


def bootstraps(options: NetworkOptions, variables: int) -> int | None:
    """How many resamples are behind the intervals; None for the jackknife."""
    return 1000 if options.bootstraps is None and variables <= MANY_VARIABLES else options.bootstraps


def estimates(
    model: Model, moments: Delayed, groups: int, plain: np.ndarray, confidence: float
) -> tuple[Delayed, Delayed, Delayed]:
    """Tasks for the partial correlations, their effective sizes, and the `Corrected` ones."""
    p = len(plain)
    cor, correction = constant(shrunk(plain, model.shrinkage)), constant(model.correction)

    def variance(estimate: Correction, centre: Delayed) -> Delayed:
        some_groups = batches(groups, max(groups // 8, int(_TASK_WORK / (20 * p**3))))
        parts = [task(significance.jackknife_sums, moments, some, estimate.pcor, centre) for some in some_groups]
        return task(significance.variance_from_sums, parts, groups)

    as_measured = replace(model.correction, noise=np.zeros(p))
    pcor = task(Correction.pcor, constant(as_measured), cor)
    sizes = task(np.full, comb(len(model.neighbours), 2), float(model.rows))
    if model.related_rows and not model.shrinkage:
        sizes = task(significance.effective_size, variance(as_measured, pcor), model.rows, model.neighbours, p)
    freedom = task(np.subtract, sizes, 3 if model.shrinkage else p + 1)
    of_corrected = None
    if model.correction.noise.any():
        of_corrected = variance(model.correction, task(Correction.pcor, correction, cor))
    return pcor, sizes, task(corrected, cor, correction, of_corrected, freedom, confidence)


def resample(model: Model, filled: np.ndarray, plain: np.ndarray, options: NetworkOptions) -> Resampled:
    """From the moments of the groups that have rows, and their correlation matrix."""
    p, moments, cor = len(plain), constant(filled), constant(plain)
    pcor, sizes, without_noise = estimates(model, moments, len(filled), plain, options.confidence)
    votes = [_vote(model, moments, number, sizes, options) for number in range(options.folds)]
    resamples = 0 if model.shrinkage else bootstraps(options, p)
    if resamples is None:
        interval = task(_normal_interval, pcor, sizes, p, options.confidence)
    else:
        interval = _percentile_interval(moments, len(filled), p, resamples, options)
    explained = [task(explain_away, cor, some) for some in batches(p - 1, int(_TASK_WORK / (30 * p**2)))]
    return Resampled(*run("Cross-validating", [pcor, sizes, without_noise, votes, interval, explained]))


def _vote(model: Model, moments: Delayed, number: int, sizes: Delayed, options: NetworkOptions) -> Delayed:
    p = len(model.neighbours)
    pairs = p * (p - 1) // 2
    whole_path = options.tolerance is not None or (p <= MANY_VARIABLES and not model.shrinkage)
    rows = task(sparsify.split, moments, number, options.folds, model.shrinkage)
    fold = task(sparsify.fold, rows, pairs if whole_path else min(pairs, _PATH_EDGES * p))
    step = max(16, int(_TASK_WORK / (3 * p**3))) if whole_path else p
    steps = [task(sparsify.error_steps, fold, some) for some in batches(p, step)]
    return task(_choose, fold, steps, sizes, constant(model), constant(options))


def _choose(
    fold: sparsify.Fold, steps: list[np.ndarray], sizes: np.ndarray, model: Model, options: NetworkOptions
) -> Vote:
    """The pairs that one fold's training rows make edges."""
    p = len(fold.train)
    tolerance = NetworkOptions.paper["tolerance"] if options.tolerance is None else options.tolerance
    path = sparsify.error_path(fold, steps, tolerance)
    chosen = np.zeros(len(fold.pcor), bool)
    if model.shrinkage:
        chosen[fold.order] = True
        return Vote(path, chosen, errors_from_all(fold))
    if options.tolerance is None:
        chosen = is_strong(
            fold.pcor, model.correction.pcor(fold.train) if model.correction.noise.any() else fold.pcor, model.floor
        )
    else:
        chosen[fold.order[: path.k]] = True
    worth = (sizes - p - 1) / (model.rows - p - 1)
    return Vote(path, chosen & sparsify.significant(fold, worth, options.fdr), errors_from_all(fold))


def _normal_interval(pcor: np.ndarray, sizes: np.ndarray, p: int, confidence: float) -> np.ndarray:
    margin = ndtri((1 + confidence) / 2) / np.sqrt(sizes - p - 1)
    return np.tanh([fisher_z(pcor) - margin, fisher_z(pcor) + margin])


def _percentile_interval(moments: Delayed, groups: int, p: int, resamples: int, options: NetworkOptions) -> Delayed:
    """A task that gives the interval of each pair, holding only the tails of the resamples."""
    if not resamples:
        return task(np.full, (2, p * (p - 1) // 2), np.nan)
    weights = significance.bootstrap_weights(groups, resamples, options.seed)
    keep = max(1, int((resamples + 1) * (1 - options.confidence) / 2 + 1e-9))
    step = int(np.clip(2**21 // p**2, 4, 500))
    parts = [task(significance.resampled, moments, weights[some]) for some in batches(len(weights), step)]
    tails = tree_reduce(lambda some: significance.tails(np.concatenate(some), keep), parts, width=4)
    return task(lambda values: np.sort(values, axis=0)[[keep - 1, -keep]], tails)
