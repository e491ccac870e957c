"""The Gram matrix of the transformed values in each group of rows.

With few variables, each chunk multiplies its own rows, and the matrices are added up. With many, the matrices are far
larger than a chunk, so the rows are first dealt to their groups through scratch files, and each group makes one matrix.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from dask.delayed import Delayed
from scipy.sparse import vstack

from histnet_dask.clusters.graph import constant, task, tree_reduce
from histnet_dask.clusters.passes import Pass
from histnet_dask.filesystems import Place
from histnet_dask.passes import shuffle
from histnet_dask.passes.blocking import block_keys
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.shuffle import Dealt, Scratch, all_dealt, as_arrays, as_rows, rows_by_part
from histnet_dask.passes.transforms import Transform, chunks_for
from histnet_dask.stats.blocks import Blocks, deal
from histnet_dask.stats.columns import complete_rows, transposed
from histnet_dask.stats.sparse import Chunk, moments_by_group, rows_at

#: Values are transformed and multiplied this many at a time, so that they stay in the cache.
_TILE = 2**16
#: Rows are dealt if the groups' matrices have more bytes than this, or an eighth of it if every chunk fills them all.
MAX_ADDED_BYTES = 96 * 2**20
#: A group gathers about this many of its values before it multiplies them.
_GATHERED = 2**22


def _coded(values: Chunk, keys: np.ndarray, chunk: int, transform: Transform, groups: int, seed: int) -> Any:
    """The codes of a chunk's complete rows, and the group of each."""
    used = slice(None) if values is None else complete_rows(values)
    return transform.codes(rows_at(values, used), chunk), deal(keys[used], groups, seed)


def _by_row(codes: Any) -> Any:
    """In the form whose rows are quick to take."""
    return transposed(codes.T) if isinstance(codes, np.ndarray) and not codes.flags.c_contiguous else codes


def _multiply(codes: Any, transform: Transform, total: np.ndarray) -> None:
    """Adds these rows' moments to `total`, but for its last column."""
    rows, width = codes.shape
    if transform.layout.sparse:
        total += moments_by_group(codes, np.zeros(rows, np.int32), 1)[0]
        return
    total[-1, -1] += rows
    step = max(512, 2 * width, _TILE // width)
    ones = np.ones(min(rows, step))
    for first in range(0, rows, step):
        tile = transform.values(codes[first : first + step])
        # Unlike @, dot lets other threads run even where the result is small.
        total[:-1, :-1] += np.dot(tile.T, tile)
        total[-1, :-1] += np.dot(ones[: len(tile)], tile)


def _changes(group: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(True, group[1:] != group[:-1])[: len(group)])


def _chunk_moments(coded: tuple[Any, np.ndarray], transform: Transform, groups: int) -> dict[int, np.ndarray]:
    codes, group = coded
    if transform.layout.sparse:
        present = np.bincount(group, minlength=groups) > 0
        found = moments_by_group(codes, (np.cumsum(present) - 1)[group], int(present.sum()))
        # Copies, so that one group's matrix does not keep all the others in memory.
        return {int(label): own.copy() for label, own in zip(np.flatnonzero(present), found, strict=True)}
    if len(_changes(group)) > 2 * groups:
        order = np.argsort(group, kind="stable")
        codes, group = rows_at(_by_row(codes), order), group[order]
    moments: dict[int, np.ndarray] = {}
    for start, stop in pairwise([*_changes(group).tolist(), len(group)]):
        if (label := int(group[start])) not in moments:
            moments[label] = np.zeros((codes.shape[1] + 1,) * 2)
        _multiply(codes[start:stop], transform, moments[label])
    return moments


def _add(parts: list[dict[int, np.ndarray]]) -> dict[int, np.ndarray]:
    total: dict[int, np.ndarray] = {}
    for part in parts:
        for group, moments in part.items():
            total[group] = total[group] + moments if group in total else moments
    return total


def _by_name(moments: np.ndarray, transform: Transform) -> np.ndarray:
    order = np.append(transform.order, len(moments) - 1)
    ordered = moments.take(order, axis=0).take(order, axis=1)
    ordered[:, -1] = ordered[-1]
    return ordered


def _added_up(chunks: list[Delayed], transform: Transform, shape: tuple[int, int, int]) -> Pass[np.ndarray]:
    def stacked(summed: dict[int, np.ndarray]) -> np.ndarray:
        moments = np.zeros(shape)
        while summed:
            group, total = summed.popitem()
            moments[group] = _by_name(total, transform)
        return moments

    shared = constant(transform)
    parts = [task(_chunk_moments, coded, shared, shape[0]) for coded in chunks]
    return Pass("Multiplying", tree_reduce(_add, parts, width=8 if shape[1] <= 200 else 2), stacked)


def _deal_rows(coded: tuple[Any, np.ndarray], groups: int, folder: Place, chunk: int) -> Dealt:
    codes = _by_row(coded[0])
    return shuffle.deal(folder, chunk, (as_arrays(rows_at(codes, rows)) for rows in rows_by_part(coded[1], groups)))


def _dealt_codes(dealt: Dealt, group: int, transform: Transform) -> Iterator[Any]:
    """A group's codes, in batches."""
    batch = np.cumsum(dealt.sizes[:, group, 0] // dealt.types[0].base.itemsize) // _GATHERED
    for number in np.unique(batch):
        chunks = np.flatnonzero(batch == number).tolist()
        gathered = [as_rows(dealt.piece(chunk, group), len(transform.order)) for chunk in chunks]
        yield vstack(gathered, format="csr") if transform.layout.sparse else np.concatenate(gathered)


def _multiply_group(dealt: Dealt, group: int, transform: Transform) -> Place:
    """The matrix goes to a file, so that no task or scheduler holds those of all the groups."""
    total = np.zeros((len(transform.order) + 1,) * 2)
    for codes in _dealt_codes(dealt, group, transform):
        _multiply(codes, transform, total)
    (file := dealt.folder / f"group-{group}").write(_by_name(total, transform).data)
    return file


def _by_dealing(
    chunks: list[Delayed], transform: Transform, folder: Place, shape: tuple[int, int, int]
) -> Pass[np.ndarray]:
    def stacked(files: list[Place]) -> np.ndarray:
        moments = np.empty(shape)
        for file, own in zip(files, moments, strict=True):
            file.fill(0, own.reshape(-1).data)
        return moments

    dealt = all_dealt([task(_deal_rows, coded, shape[0], folder, i) for i, coded in enumerate(chunks)])
    shared = constant(transform)
    return Pass("Multiplying", [task(_multiply_group, dealt, group, shared) for group in range(shape[0])], stacked)


def group_moments(
    usable: Usable,
    transform: Transform,
    blocks: Blocks,
    groups: int,
    seed: int,
    scratch: Scratch,
    chunks: Sequence[Delayed | None] | None = None,
) -> Pass[np.ndarray]:
    """groups × (p + 1) × (p + 1): in each group, the Gram matrix of the variables and a last column of ones.

    The transform takes these `chunks`, or else the dataset's own.
    """
    shared, keys = constant(transform), block_keys(usable.source, blocks)
    if chunks is None:
        reads = transform.reads_values or usable.loses_rows
        chunks = chunks_for(usable, transform.layout) if reads else [None] * len(keys)
    coded = [task(_coded, *both, i, shared, groups, seed) for i, both in enumerate(zip(chunks, keys, strict=True))]
    shape = groups, len(usable.names) + 1, len(usable.names) + 1
    most = MAX_ADDED_BYTES if blocks.shared or len(coded) == 1 else MAX_ADDED_BYTES // 8
    if 8 * np.prod(shape) > most and scratch.is_shared:
        return _by_dealing(coded, transform, scratch.folder(), shape)
    return _added_up(coded, transform, shape)


def total_moments(
    usable: Usable, transform: Transform, scratch: Scratch, chunks: list[Delayed] | None = None
) -> Pass[np.ndarray]:
    """The moments of all the rows as one group."""
    every = Blocks("run", usable.source.rows)
    return group_moments(usable, transform, every, 1, 0, scratch, chunks).then(lambda own: own[0])
