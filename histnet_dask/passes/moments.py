"""The Gram matrix of the transformed values in each group of rows.

With few variables, each chunk multiplies its own rows, and the matrices are added up. With many, the matrices are far
larger than a chunk, so the rows are first dealt to their groups through scratch files, and each group makes one matrix.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from dask.delayed import Delayed
from scipy.sparse import csr_array, vstack

from histnet_dask.clusters.graph import constant, run, task, tree_reduce
from histnet_dask.filesystems import Place
from histnet_dask.passes.blocking import block_keys
from histnet_dask.passes.scratch import is_shared, own_folder, write_shared
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.transforms import Transform, chunks_for, transformed
from histnet_dask.stats.blocks import Blocks, deal
from histnet_dask.stats.columns import complete_rows, transposed
from histnet_dask.stats.sparse import Chunk, moments_by_group, rows_at

__all__ = ["Transform", "group_moments", "total_moments", "transformed"]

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


def _by_group(codes: Any, group: np.ndarray) -> tuple[Any, np.ndarray]:
    order = np.argsort(group, kind="stable")
    if not isinstance(codes, np.ndarray):
        return codes[order], group[order]
    rows = codes if codes.flags.c_contiguous else transposed(codes.T)
    return rows.take(order, axis=0), group[order]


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
    return np.flatnonzero(np.diff(group.astype(np.int16), prepend=-1))


def _chunk_moments(coded: tuple[Any, np.ndarray], transform: Transform, groups: int) -> dict[int, np.ndarray]:
    codes, group = coded
    if transform.layout.sparse:
        present = np.bincount(group, minlength=groups) > 0
        found = moments_by_group(codes, (np.cumsum(present) - 1)[group], int(present.sum()))
        # Copies, so that one group's matrix does not keep all the others in memory.
        return {int(label): own.copy() for label, own in zip(np.flatnonzero(present), found, strict=True)}
    if len(_changes(group)) > 2 * groups:
        codes, group = _by_group(codes, group)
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


def _added_up(chunks: list[Delayed], transform: Transform, out: np.ndarray) -> None:
    shared = constant(transform)
    parts = [task(_chunk_moments, coded, shared, len(out)) for coded in chunks]
    summed = run("Multiplying", tree_reduce(_add, parts, width=8 if out.shape[1] <= 200 else 2))
    while summed:
        group, total = summed.popitem()
        out[group] = _by_name(total, transform)


def _deal_rows(coded: tuple[Any, np.ndarray], groups: int, file: Place) -> tuple[np.ndarray, np.dtype]:
    """Writes the codes group after group. Returns each group's rows, values and bytes; and the type of the codes."""
    codes, group = _by_group(*coded)
    pieces: list[np.ndarray] = []
    sizes = []
    for start, stop in pairwise(np.searchsorted(group, np.arange(groups + 1)).tolist()):
        if isinstance(codes, np.ndarray):
            own = [codes[start:stop].reshape(-1)]
        else:
            bounds = codes.indptr[start : stop + 1].astype(np.int32)
            held = slice(bounds[0], bounds[-1])
            own = [codes.data[held], codes.indices[held].astype(np.int32), bounds - bounds[0]]
        pieces += own
        sizes.append([stop - start, len(own[0]), sum(array.nbytes for array in own)])
    write_shared(file, [piece.data for piece in pieces])
    return np.array(sizes), codes.dtype


def _dealt_codes(folder: Place, pieces: np.ndarray, dtype: np.dtype, transform: Transform) -> Iterator[Any]:
    """A group's codes, in batches. `pieces` has each chunk's rows, values and bytes, and where they start."""
    width = len(transform.order)
    batch = np.cumsum(pieces[:, 1]) // _GATHERED
    for number in np.unique(batch[pieces[:, 0] > 0]):
        gathered = []
        for chunk in np.flatnonzero((batch == number) & (pieces[:, 0] > 0)):
            rows, count, size, offset = pieces[chunk].tolist()
            piece = np.empty(size, np.uint8)
            (folder / f"chunk-{chunk}").fill(offset, piece.data)
            values, places = piece[: count * dtype.itemsize].view(dtype), piece[count * dtype.itemsize :].view(np.int32)
            if transform.layout.sparse:
                gathered.append(csr_array((values, places[:count], places[count:]), shape=(rows, width)))
            else:
                gathered.append(values.reshape(rows, width))
        yield vstack(gathered, format="csr") if transform.layout.sparse else np.concatenate(gathered)


def _multiply_group(folder: Place, group: int, pieces: np.ndarray, dtype: np.dtype, transform: Transform) -> None:
    total = np.zeros((len(transform.order) + 1,) * 2)
    for codes in _dealt_codes(folder, pieces, dtype, transform):
        _multiply(codes, transform, total)
    (folder / f"group-{group}").write(_by_name(total, transform).data)


def _by_dealing(chunks: list[Delayed], transform: Transform, scratch: Place | None, out: np.ndarray) -> None:
    with own_folder(scratch) as folder:
        dealing = [task(_deal_rows, coded, len(out), folder / f"chunk-{i}") for i, coded in enumerate(chunks)]
        written, dtypes = zip(*run("Dealing rows", dealing), strict=True)
        sizes = np.array(written)
        pieces = np.dstack([sizes, np.cumsum(sizes[:, :, 2], axis=1) - sizes[:, :, 2]])
        filled = np.flatnonzero(sizes[:, :, 0].any(axis=0)).tolist()
        shared = constant(transform)
        run("Multiplying", [task(_multiply_group, folder, g, pieces[:, g].copy(), dtypes[0], shared) for g in filled])
        for group in filled:
            (folder / f"group-{group}").fill(0, out[group].reshape(-1).data)


def group_moments(usable: Usable, transform: Transform, blocks: Blocks, groups: int, seed: int) -> np.ndarray:
    """groups × (p + 1) × (p + 1): in each group, the Gram matrix of the variables and a last column of ones."""
    source, shared = usable.source, constant(transform)
    keys = block_keys(source, blocks)
    chunks = chunks_for(usable, transform.layout) if transform.reads_values or usable.has_gaps else [None] * len(keys)
    coded = [task(_coded, *both, i, shared, groups, seed) for i, both in enumerate(zip(chunks, keys, strict=True))]
    moments = np.zeros((groups, len(usable.names) + 1, len(usable.names) + 1))
    most = MAX_ADDED_BYTES if blocks.shared or len(coded) == 1 else MAX_ADDED_BYTES // 8
    if moments.nbytes > most and is_shared(source.scratch):
        _by_dealing(coded, transform, source.scratch, moments)
    else:
        _added_up(coded, transform, moments)
    return moments


def total_moments(usable: Usable, kind: str) -> np.ndarray:
    """The moments of all the rows as one group, after the transform `kind`."""
    with transformed(usable, kind) as transform:
        return group_moments(usable, transform, Blocks("run", usable.source.rows), 1, 0)[0]
