"""Rows with gaps, by maximum likelihood: the EM algorithm (Dempster, Laird and Rubin 1977) for normal scores."""

from dataclasses import dataclass

import numpy as np

_TOLERANCE, _MAX_STEPS = 1e-5, 300
#: The steps end after about so many operations. Only many variables with many gaps get there.
_MAX_WORK = 6e10
_BATCH_VALUES = 2**20


def fill(residuals: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Puts in each gap what the rest of its row predicts. Gives the summed covariance of what that leaves unknown."""
    p, gaps = len(precision), np.isnan(residuals)
    residuals[gaps] = 0
    counts, unknown = gaps.sum(axis=1), np.zeros(p * p)
    for count in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, min(len(alike), 1 + len(alike) * max(count**2, p) // _BATCH_VALUES)):
            columns = np.nonzero(gaps[rows])[1].reshape(len(rows), count)
            cells = columns[:, :, None] * p + columns[:, None, :]
            covariances = np.linalg.inv(precision.take(cells))
            pull = np.take_along_axis(residuals[rows] @ precision, columns, axis=1)
            residuals[rows[:, None], columns] = -np.einsum("rij,rj->ri", covariances, pull)
            unknown += np.bincount(cells.ravel(), covariances.ravel(), p * p)
    return unknown.reshape(p, p)


@dataclass(frozen=True)
class Regression:
    """Of all variables on the columns of a design."""

    slopes: np.ndarray
    #: Of the residuals, by which gaps are filled; and the covariance that filling leaves out, as a mean over rows.
    precision: np.ndarray
    unknown: np.ndarray


def regression(scores: np.ndarray, design: np.ndarray, borrows: bool) -> Regression:
    """Unless a gap `borrows` from the rest of its row, which takes more rows than variables, it gets the mean."""
    (rows, p), solver = scores.shape, np.linalg.pinv(design.T @ design, 1e-10, hermitian=True)
    slopes, covariance = solver @ (design.T @ np.nan_to_num(scores)), np.eye(p)
    gaps = np.isnan(scores).sum(axis=1)
    if not gaps.any():
        return Regression(slopes, covariance, np.zeros((p, p)))
    work = 3 * (gaps.astype(float) ** 3).sum() + 4 * rows * p * (p + design.shape[1])
    for _ in range(int(np.clip(_MAX_WORK / work, 3, _MAX_STEPS))):
        residuals, precision = scores - design @ slopes, np.linalg.inv(covariance)
        found = Regression(slopes, precision, fill(residuals, precision) / rows)
        step = solver @ (design.T @ residuals)
        # One imaginary row of unrelated values keeps the covariance invertible.
        updated = (residuals.T @ residuals + rows * found.unknown + np.eye(p)) / (rows + 1)
        updated = updated if borrows else np.diag(np.diag(updated))
        if max(np.abs(updated - covariance).max(), np.abs(step).max()) < _TOLERANCE:
            break
        slopes, covariance = slopes + step, updated
    return found


def together(sample: np.ndarray) -> np.ndarray:
    """Variables × variables: the rows that have both."""
    present = (~np.isnan(sample)).astype(np.float32)
    return np.asarray(present.T @ present, np.float64)


@dataclass(frozen=True)
class Coverage:
    """What gaps cost each pair, as variables × variables."""

    #: The share of the rows that its partial correlation is worth.
    worth: np.ndarray
    #: Filled gaps do not vary, so resampling shows too little of its error, by this factor.
    widening: np.ndarray

    @classmethod
    def of(cls, sample: np.ndarray, rows: int, pcor: np.ndarray) -> "Coverage":
        """The gaps of all `rows` were filled by a fit to this sample of them."""
        both = np.maximum(together(sample), 1) / len(sample)
        # A neighbour that is often missing is held fixed less surely.
        through_others = (pcor**2 - np.eye(len(pcor))) @ (1 / np.diag(both) - 1)
        from_sample = (1 - both) ** 2 / both * (rows / len(sample) - 1)
        worth = 1 / (1 / both + through_others[:, None] + through_others + from_sample)
        return cls(worth, 1 / np.sqrt(worth * both))

    def among(self, units: list[list[int]]) -> "Coverage":
        """A group has its worst member's."""
        members, starts = np.concatenate(units), np.cumsum([0, *map(len, units[:-1])])

        def worst(matrix: np.ndarray, by: np.ufunc) -> np.ndarray:
            return by.reduceat(by.reduceat(matrix[np.ix_(members, members)], starts, axis=0), starts, axis=1)

        return Coverage(worst(self.worth, np.minimum), worst(self.widening, np.maximum))
