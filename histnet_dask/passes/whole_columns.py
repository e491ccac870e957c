"""Work that needs whole columns, after one pass over the rows."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from histnet_dask.clusters.clients import current_client
from histnet_dask.clusters.graph import run, task
from histnet_dask.filesystems import Place
from histnet_dask.passes.scratch import is_shared, own_folder, write_shared
from histnet_dask.passes.source import Source
from histnet_dask.stats.columns import transposed

Value = TypeVar("Value")

#: Columns of more bytes than this in all wait in scratch files.
MAX_HELD_BYTES = 2**28
#: On threads, only as many columns are worked on at once as fit in this.
_WORKING_BYTES = 2**31


def _of_pieces(function: Callable[[np.ndarray], Value], pieces: list[np.ndarray]) -> Value:
    return function(np.concatenate(pieces))


def _write(values: np.ndarray, file: Place) -> tuple[int, np.dtype]:
    write_shared(file, [transposed(values).reshape(-1).data])
    return len(values), values.dtype


def _of_files(
    function: Callable[[np.ndarray], Value], folder: Place, rows: list[int], dtype: np.dtype, which: np.ndarray
) -> list[Value]:
    found = []
    for j in which.tolist():
        column = np.empty(sum(rows), dtype)
        for i, piece in enumerate(np.split(column, np.cumsum(rows)[:-1])):
            (folder / f"chunk-{i}").fill(j * piece.nbytes, piece.data)
        found.append(function(column))
    return found


def map_columns(
    label: str, function: Callable[[np.ndarray], Value], source: Source, columns: np.ndarray, bytes_a_value: int
) -> list[Value]:
    """The function's value for each of these columns. It needs about `bytes_a_value` for each row."""
    chunks = source.chunks(columns)
    if 8 * source.rows * len(columns) <= MAX_HELD_BYTES or not is_shared(source.scratch):
        pieces = [[task(np.take, chunk, j, 1) for chunk in chunks] for j in range(len(columns))]
        return list(run(label, [task(_of_pieces, function, own) for own in pieces]))
    with own_folder(source.scratch) as folder:
        written = run("Transposing", [task(_write, chunk, folder / f"chunk-{i}") for i, chunk in enumerate(chunks)])
        rows = [count for count, _ in written]
        at_once = len(columns) if current_client() else max(1, _WORKING_BYTES // (bytes_a_value * source.rows))
        lanes = np.array_split(np.arange(len(columns)), min(at_once, len(columns)))
        found = run(label, [task(_of_files, function, folder, rows, written[0][1], which) for which in lanes])
    return [value for lane in found for value in lane]
