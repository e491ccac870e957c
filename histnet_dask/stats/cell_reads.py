"""The reads of single cells, recovered from scaled or logged values. Those are features × cells."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csc_array

#: The ways in which tools scale counts, undone but for a factor of each cell.
_UNDOING: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "counts": np.asarray,
    "scaled counts": np.asarray,
    "log1p": np.expm1,
    "log2": lambda values: np.exp2(values) - 1,
}
#: Counts are those of cells if this share are 0, and the median of the others is at most the second number.
_ZEROS, _FEW_READS = 1 / 3, 3
#: So many cells show how all were scaled.
_PROBED = 200


def as_counts(values: np.ndarray, way: str) -> np.ndarray:
    """A cell's least value above 0 is one read."""
    if way == "counts":
        return np.nan_to_num(values)
    amounts = _UNDOING[way](np.nan_to_num(values))
    return np.asarray(amounts / amounts.min(axis=0, where=amounts > 0, initial=np.inf))


def way_of_counts(values: np.ndarray) -> str | None:
    """How these are the counts of cells; None if they are not."""
    for way in _UNDOING if np.nanmin(values) == 0 and np.mean(values == 0) >= _ZEROS else ():
        with np.errstate(over="ignore", invalid="ignore"):
            reads = (counts := as_counts(values, way))[counts > 0]
            few = reads[reads < 6]
            if (
                len(few)
                and np.median(reads) <= _FEW_READS + 0.5
                and np.mean(np.abs(few - few.round()) < 0.015 * few + 0.01) > 0.98
            ):
                return way
    return None


def with_reads(values: Any) -> Any:
    """Dense or sparse values as reads, if those can be recovered; and else as they are."""
    if isinstance(values, np.ndarray):
        way = way_of_counts(values[:, :_PROBED])
        return np.rint(as_counts(values, way)) if way and way != "counts" else values
    values = csc_array(values)
    if not (way := way_of_counts(values[:, :_PROBED].toarray())) or way == "counts":
        return values
    amounts, filled = _UNDOING[way](values.data), np.diff(values.indptr)
    ones = np.minimum.reduceat(np.where(amounts > 0, amounts, np.inf), values.indptr[:-1][filled > 0])
    return csc_array(
        (np.rint(amounts / np.repeat(ones, filled[filled > 0])), values.indices, values.indptr), values.shape
    )
