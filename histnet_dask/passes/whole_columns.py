"""Work that needs whole columns, after one pass over the rows."""

from collections.abc import Callable
from itertools import chain
from typing import TypeVar

import numpy as np

from histnet_dask.clusters.clients import current_client
from histnet_dask.clusters.graph import task
from histnet_dask.clusters.passes import Pass, known
from histnet_dask.filesystems import Place
from histnet_dask.passes.shuffle import Dealt, Scratch, all_dealt, deal
from histnet_dask.passes.source import Source
from histnet_dask.stats.columns import transposed

Value = TypeVar("Value")

#: Columns of more bytes than this in all wait in scratch files.
MAX_HELD_BYTES = 2**28
#: On threads, only as many columns are worked on at once as fit in this.
_WORKING_BYTES = 2**31


def _of_pieces(function: Callable[[np.ndarray], Value], pieces: list[np.ndarray]) -> Value:
    return function(np.concatenate(pieces))


def _deal_columns(values: np.ndarray, folder: Place, chunk: int) -> Dealt:
    return deal(folder, chunk, ([column] for column in transposed(values)))


def _of_dealt(function: Callable[[np.ndarray], Value], dealt: Dealt, which: np.ndarray) -> list[Value]:
    return [function(dealt.gathered(j)) for j in which.tolist()]


def map_columns(
    label: str,
    function: Callable[[np.ndarray], Value],
    source: Source,
    columns: np.ndarray,
    bytes_a_value: int,
    scratch: Scratch,
) -> Pass[list[Value]]:
    """The function's value for each of these columns. It needs about `bytes_a_value` for each row."""
    if not len(columns):
        return known([])
    chunks = source.chunks(columns)
    if 8 * source.rows * len(columns) <= MAX_HELD_BYTES or not scratch.is_shared:
        pieces = [[task(np.take, chunk, j, 1) for chunk in chunks] for j in range(len(columns))]
        return Pass(label, [task(_of_pieces, function, own) for own in pieces])
    folder = scratch.folder()
    dealt = all_dealt([task(_deal_columns, chunk, folder, i) for i, chunk in enumerate(chunks)])
    at_once = len(columns) if current_client() else max(1, _WORKING_BYTES // (bytes_a_value * source.rows))
    lanes = np.array_split(np.arange(len(columns)), min(at_once, len(columns)))
    return Pass(label, [task(_of_dealt, function, dealt, which) for which in lanes], lambda found: list(chain(*found)))
