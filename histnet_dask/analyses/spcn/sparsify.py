"""Sparseness through cross-validation, from the moments of the training and the test rows alone."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from histnet_dask.analyses.spcn.significance import by_strength, log10_p, pairs_of, sides_of
from histnet_dask.stats.correlation import (
    RIDGE,
    correlation,
    inverse,
    inverse_deviations,
    mean_and_covariance,
    partial_from_precision,
    shrunk,
)
from histnet_dask.stats.testing import benjamini_hochberg


@dataclass(frozen=True)
class Split:
    """One fold's rows, with variables standardised by its training rows."""

    train: np.ndarray
    #: Mean products of the test rows.
    test: np.ndarray
    train_rows: int
    test_rows: int


def split(moments: np.ndarray, number: int, folds: int, shrinkage: float = 0.0) -> Split:
    """Holds out every `folds`-th group, from the group `number`."""
    held = np.arange(len(moments)) % folds == number
    training, testing = np.tensordot((~held).astype(float), moments, 1), moments[number::folds].sum(axis=0)
    weight, (mean, test) = inverse_deviations(training), mean_and_covariance(testing)
    shift = mean - training[-1, :-1] / max(training[-1, -1], 1)
    test += np.outer(shift, shift)
    test *= np.outer(weight, weight)
    train = shrunk(correlation(training, RIDGE), shrinkage)
    return Split(train, test, round(training[-1, -1]), round(testing[-1, -1]))


@dataclass(frozen=True)
class Fold(Split):
    precision: np.ndarray
    pcor: np.ndarray
    #: The pairs of the path by falling |pcor|, and each pair's place on it as a matrix. The others come last.
    order: np.ndarray
    place: np.ndarray

    def strongest(self, count: int) -> np.ndarray:
        """Which pairs are the first so many of the path."""
        chosen = np.zeros(len(self.pcor), bool)
        chosen[self.order[:count]] = True
        return chosen


def fold(rows: Split, steps: int) -> Fold:
    """With a path of this many pairs."""
    precision = inverse(rows.train)
    precision = (precision + precision.T) / 2
    pcor = pairs_of(partial_from_precision(precision))
    strong = np.flatnonzero(np.abs(pcor) >= np.partition(np.abs(pcor), -steps)[-steps] - 1e-9)
    order = strong[by_strength(pcor[strong])][:steps]
    a, b = sides_of(order, len(precision))
    place = np.full(precision.shape, steps, np.int32)
    place[a, b] = place[b, a] = np.arange(steps)
    return Fold(rows.train, rows.test, rows.train_rows, rows.test_rows, precision, pcor, order, place)


def by_degree(adjacent: np.ndarray, variables: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of these variables that have equally many neighbours, each with its neighbours as a matrix."""
    degrees = adjacent[variables].sum(axis=1)
    for degree in np.unique(degrees):
        alike = variables[degrees == degree]
        for some in np.array_split(alike, min(len(alike), 1 + len(alike) * degree**2 // 2**16)):
            yield some, np.nonzero(adjacent[some])[1].reshape(len(some), degree)


def among(matrix: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """The matrix's block for each row of `sets`."""
    return matrix[sets[:, :, None], sets[:, None, :]]


def _inverse_factors(fold: Fold, neighbours: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each target, lower triangular W with W'W the precision of its neighbours alone.

    Row k is, up to scale, the residual of the k-th on those before it.
    """
    if neighbours.shape[1] == len(fold.train) - 1:
        # With every variable, the fold's own precision saves an inverse. Collinear rows can leave it too rough.
        backwards = np.column_stack([targets, neighbours[:, ::-1]])
        with suppress(np.linalg.LinAlgError):
            factors = np.linalg.cholesky(among(fold.precision, backwards))
            return np.ascontiguousarray(factors.mT[:, :0:-1, :0:-1])
    return np.tril(np.linalg.inv(np.linalg.cholesky(among(fold.train, neighbours))))


def error_steps(fold: Fold, variables: range) -> np.ndarray:
    """How the summed test error of these variables changes as each pair, in the fold's order, becomes an edge."""
    steps = np.zeros(len(fold.order))
    for targets, neighbours in by_degree(fold.place < len(steps), np.array(variables)):
        neighbours = np.take_along_axis(neighbours, fold.place[targets[:, None], neighbours].argsort(axis=1), axis=1)
        links = targets[:, None], neighbours
        factors = _inverse_factors(fold, neighbours, targets)
        # Row k holds the coefficients of the regression on the first k + 1 neighbours.
        slopes = np.cumsum(factors * (factors @ fold.train[links][..., None]), axis=1)
        errors = ((slopes @ among(fold.test, neighbours) - 2 * fold.test[links][:, None]) * slopes).sum(axis=2)
        np.add.at(steps, fold.place[links], np.diff(errors, prepend=0))
    return steps


@dataclass(frozen=True)
class ErrorPath:
    #: E(k), for k from 0 to the end of the path.
    errors: np.ndarray
    threshold: float
    k: int


def error_path(fold: Fold, steps: list[np.ndarray], tolerance: float) -> ErrorPath:
    """The test errors, and the fewest edges whose error is within `tolerance` of the least."""
    errors = (np.trace(fold.test) + np.concatenate([[0], np.cumsum(np.sum(steps, axis=0))])) / len(fold.train)
    threshold = errors.min() + tolerance * (errors.max() - errors.min())
    return ErrorPath(errors, float(threshold), int(np.argmax(errors <= threshold + 1e-13)))


def significant(fold: Fold, worth: np.ndarray, fdr: float) -> np.ndarray:
    """The pairs whose q-value passes. `worth` is the share of their degrees of freedom that related rows leave."""
    freedom = worth * (fold.train_rows - len(fold.train) - 1)
    return benjamini_hochberg(log10_p(fold.pcor, freedom)) <= np.log10(fdr)


def complete_expression(
    kept: np.ndarray, eligible: np.ndarray, touches: np.ndarray, pcor: np.ndarray, wanted: int
) -> np.ndarray:
    """The pairs to add so that expression, which the pairs in `touches` have, has `wanted` edges."""
    order = by_strength(pcor)
    spare = order[(touches & eligible & ~kept)[order]]
    added = np.zeros(len(kept), bool)
    added[spare[: max(0, wanted - np.count_nonzero(kept & touches))]] = True
    return added
