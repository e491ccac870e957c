"""The graph of all that is resampled from a network's groups: effective sizes, intervals and folds."""

from dataclasses import dataclass

import numpy as np
from dask.delayed import Delayed

from histnet_dask.analyses.spcn import sparsify
from histnet_dask.analyses.spcn.estimators import Estimates, Estimator
from histnet_dask.analyses.spcn.explain import explain_away
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.prediction import errors_from_all
from histnet_dask.analyses.spcn.uncertainty import TASK_WORK, Moments
from histnet_dask.clusters.graph import batches, constant, task
from histnet_dask.clusters.passes import Pass


@dataclass(frozen=True)
class Vote:
    path: sparsify.ErrorPath
    chosen: np.ndarray
    #: From `errors_from_all`.
    errors: np.ndarray


@dataclass(frozen=True)
class Resampled:
    """Arrays are over the pairs, in the order of np.triu_indices."""

    estimates: Estimates
    votes: list[Vote]
    #: The lower and the upper ends, for the partial correlations as measured.
    interval: np.ndarray
    #: From `explain_away`.
    explained: list[tuple[np.ndarray, np.ndarray]]


def resampling(estimator: Estimator, moments: Moments, compared: bool) -> Pass[Resampled]:
    p, cor = len(moments.cor), constant(moments.cor)
    estimates = estimator.estimates(moments, compared)
    shared, sizes = constant(estimator), estimates.n_effective
    votes = [_vote(estimator, shared, moments, number, sizes) for number in range(estimator.options.folds)]
    explained = [task(explain_away, cor, some) for some in batches(p - 1, int(TASK_WORK / (30 * p**2)))]
    graph = [estimates, votes, estimator.interval(moments, estimates), explained]
    return Pass("Cross-validating", graph, lambda found: Resampled(*found))


def _vote(estimator: Estimator, shared: Delayed, moments: Moments, number: int, sizes: Delayed) -> Delayed:
    p, length = len(moments.cor), estimator.path_length
    rows = task(sparsify.split, moments.task, number, estimator.options.folds, estimator.shrinkage)
    fold = task(sparsify.fold, rows, length)
    step = max(16, int(TASK_WORK / (3 * p**3))) if length == estimator.pairs else p
    return task(_choose, shared, fold, [task(sparsify.error_steps, fold, some) for some in batches(p, step)], sizes)


def _choose(estimator: Estimator, fold: sparsify.Fold, steps: list[np.ndarray], sizes: np.ndarray) -> Vote:
    tolerance = estimator.options.tolerance
    path = sparsify.error_path(fold, steps, NetworkOptions.paper["tolerance"] if tolerance is None else tolerance)
    return Vote(path, estimator.chosen(fold, path, sizes), errors_from_all(fold))
