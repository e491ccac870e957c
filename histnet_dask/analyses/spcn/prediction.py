"""How well variables predict each other in held-out rows, from the moments of the folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from histnet_dask.analyses.spcn.sparsify import Fold, Split, among, by_degree
from histnet_dask.stats.tables import text

MAX_SIZE = 3
#: Past this many marks, sets are sought among those that do best alone or beside the best one.
_MAX_CANDIDATES = 40


def _test_errors(fold: Split, targets: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of each target, regressed on its row of `others`."""
    slopes = np.linalg.solve(among(fold.train, others), fold.train[targets[:, None], others][..., None])[..., 0]
    weights = np.column_stack([-slopes, np.ones(len(targets))])
    return np.einsum("ti,tij,tj->t", weights, among(fold.test, np.column_stack([others, targets])), weights)


def errors_from_all(fold: Fold) -> np.ndarray:
    """Each variable's test error when all the others predict it."""
    residuals = fold.precision / np.diag(fold.precision)
    return (residuals * (fold.test @ residuals)).sum(axis=0)


def _explained(cor: np.ndarray, target: int, sets: np.ndarray) -> np.ndarray:
    own = cor[sets, target]
    slopes = np.linalg.solve(among(cor, sets), own[..., None])[..., 0]
    return np.round((slopes * own).sum(axis=1), 12)


def best_set(cor: np.ndarray, target: int, marks: np.ndarray, size: int) -> tuple[int, ...]:
    """The `size` marks that together explain most of the target."""
    if len(marks) > _MAX_CANDIDATES and size > 1:
        alone = marks[np.argsort(-_explained(cor, target, marks[:, None]), kind="stable")]
        with_best = _explained(cor, target, np.column_stack([np.full(len(alone) - 1, alone[0]), alone[1:]]))
        beside = alone[1:][np.argsort(-with_best, kind="stable")]
        marks = np.union1d(alone[: _MAX_CANDIDATES // 2], beside[: _MAX_CANDIDATES // 2])
    sets = np.array(list(combinations(marks, size)))
    return tuple(sets[_explained(cor, target, sets).argmax()])


def best_sets(cor: np.ndarray, target: int, marks: np.ndarray) -> list[tuple[int, ...]]:
    return [best_set(cor, target, marks, size) for size in range(1, min(MAX_SIZE, len(marks)) + 1)]


@dataclass(frozen=True)
class HeldOut:
    """The errors in one fold's test rows."""

    rows: int
    #: Of each variable, predicted by the training rows' mean and by its neighbours.
    from_mean: np.ndarray
    from_neighbours: np.ndarray
    #: The best marks of the training rows, so that the R² owes nothing to luck; and the target's error from each set.
    sets: list[tuple[int, ...]]
    from_sets: np.ndarray


def held_out(fold: Split, adjacent: np.ndarray, target: int, marks: np.ndarray) -> HeldOut:
    from_neighbours = np.zeros(len(adjacent))
    for targets, neighbours in by_degree(adjacent, np.arange(len(adjacent))):
        from_neighbours[targets] = _test_errors(fold, targets, neighbours)
    sets = best_sets(fold.train, target, marks)
    from_sets = np.array([_test_errors(fold, np.array([target]), np.array([own]))[0] for own in sets])
    return HeldOut(fold.test_rows, np.diag(fold.test).copy(), from_neighbours, sets, from_sets)


def _r2(folds: Sequence[HeldOut], errors: Sequence[np.ndarray], targets: slice | int) -> np.ndarray:
    rows = [fold.rows for fold in folds]
    variances = np.average([fold.from_mean[targets] for fold in folds], 0, rows)
    return 1 - np.tensordot(rows, errors, 1) / sum(rows) / np.maximum(variances, 1e-300)


def held_out_r2(folds: Sequence[HeldOut], from_all: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Of each variable from all the others, given each fold's `errors_from_all`, and from its neighbours."""
    from_neighbours = [fold.from_neighbours for fold in folds]
    return {"r2": _r2(folds, from_all, slice(None)), "r2_neighbours": _r2(folds, from_neighbours, slice(None))}


def predictors(
    folds: Sequence[HeldOut], cor: np.ndarray, names: np.ndarray, target: int, marks: np.ndarray
) -> dict[str, np.ndarray]:
    """The columns of the table of that name."""
    best = best_sets(cor, target, marks)
    return {
        "size": np.arange(1, len(best) + 1),
        "marks": text(";".join(names[list(own)]) for own in best),
        "r2": _r2(folds, [fold.from_sets for fold in folds], target),
        "folds": np.array([sum(own in fold.sets for fold in folds) for own in best], np.int64),
    }
