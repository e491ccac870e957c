"""Chunks of mostly empty tracks, as sparse matrices of rows × variables. A missing value is held, as NaN."""

from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csc_array, csr_array, issparse

#: A chunk, in either form.
Chunk: TypeAlias = np.ndarray | csc_array

#: With more values than this that are not 0, the dense form is the quicker.
MAX_FILLED = 0.2
#: A row with over one value in this many variables is multiplied by BLAS.
_CROWDED = 13
_TILE = 2**20


def is_mostly_empty(values: np.ndarray) -> bool:
    """Whole numbers never count as such: they are small, and quick to rank, as they are."""
    return bool(values.dtype.kind == "f" and values.size and np.count_nonzero(values != 0) <= MAX_FILLED * values.size)


def to_sparse(values: Chunk) -> csc_array:
    if not isinstance(values, np.ndarray):
        return values
    by_column = values.flags.f_contiguous
    lines = values.T if by_column else np.ascontiguousarray(values)
    places = np.flatnonzero(lines.reshape(-1) != 0)
    bounds = np.searchsorted(places, lines.shape[1] * np.arange(len(lines) + 1)).astype(np.int32)
    parts = lines.reshape(-1)[places], (places % lines.shape[1]).astype(np.int32), bounds
    return csc_array(parts, shape=values.shape) if by_column else csr_array(parts, shape=values.shape).tocsc()


def to_dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if issparse(values) else values)


def in_best_form(values: Chunk) -> Chunk:
    """Sparse if it is mostly empty, and otherwise dense, whichever it was."""
    if isinstance(values, np.ndarray):
        return to_sparse(values) if is_mostly_empty(values) else values
    is_empty = values.dtype.kind == "f" and values.nnz <= MAX_FILLED * values.shape[0] * values.shape[1]
    return values if is_empty else values.toarray()


def _by_column(values: np.ndarray) -> bool:
    """Whether it lies in memory as a store gives it. `take` would first copy all of it."""
    return bool(values.strides[0] < values.strides[-1])


def columns_at(values: Chunk, columns: np.ndarray) -> Chunk:
    if not isinstance(values, np.ndarray):
        return values[:, columns]
    return values.T[columns].T if _by_column(values) else values.take(columns, axis=1)


def column_of(values: Chunk, j: int) -> np.ndarray:
    return to_dense(columns_at(values, np.array([j])))[:, 0]


def rows_at(values: Chunk, rows: np.ndarray | slice) -> Chunk:
    """With no copy if they are all the rows."""
    if isinstance(rows, slice):
        return values if rows == slice(None) else values[rows]
    if not isinstance(values, np.ndarray):
        return values[rows]
    return values.T.take(rows, axis=1).T if _by_column(values) else values.take(rows, axis=0)


def with_values(chunk: csc_array, values: np.ndarray) -> csc_array:
    """Other values in the same places."""
    return csc_array((values, chunk.indices, chunk.indptr), shape=chunk.shape)


def moments_by_group(rows: csr_array, group: np.ndarray, groups: int) -> np.ndarray:
    """groups × (p + 1) × (p + 1): the Gram matrix of each group's rows and a last column of ones."""
    p = rows.shape[1]
    filled = np.diff(rows.indptr)
    group = group.astype(np.int32)
    moments = np.zeros((groups, p + 1, p + 1))
    moments[:, -1, -1] = np.bincount(group, minlength=groups)

    crowded = filled > max(4, p // _CROWDED)
    light = np.flatnonzero(~crowded & (filled > 0))
    if len(light):
        # Each group gets columns of its own, so that one product serves them all.
        few = rows[light]
        places = few.indices + np.repeat(group[light] * p, filled[light])
        apart = csr_array((few.data, places, few.indptr), shape=(len(light), groups * p))
        moments[:, :-1, :-1] = (few.T.tocsr() @ apart).toarray().reshape(p, groups, p).swapaxes(0, 1)
        moments[:, -1, :-1] = np.bincount(places, few.data, groups * p).reshape(groups, p)

    heavy = np.flatnonzero(crowded)
    heavy = heavy[np.argsort(group[heavy], kind="stable")]
    step = max(512, _TILE // p)
    for start in range(0, len(heavy), step):
        some = heavy[start : start + step]
        labels, firsts = np.unique(group[some], return_index=True)
        for label, tile in zip(labels, np.split(rows[some].toarray(), firsts[1:]), strict=True):
            moments[label, :-1, :-1] += np.dot(tile.T, tile)
            moments[label, -1, :-1] += tile.sum(axis=0)
    return moments
