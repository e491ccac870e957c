"""Writing arrays, tables and results as Zarr v3. Every chunk is written, with a checksum.

The files are those that Zarr would write. `scripts/benchmark zarr_writing` shows what going through it would cost.
"""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import google_crc32c
import numpy as np
import pandas as pd
import xarray as xr
from numcodecs import Blosc, VLenUTF8

from histnet_dask.clusters.graph import run, task
from histnet_dask.filesystems import Place
from histnet_dask.store.fingerprints import fingerprint, fingerprints
from histnet_dask.store.layout import METADATA, Store, write_attributes

TABLE_CHUNK_ROWS = 2**16
_LEVEL = 5


def create_array(
    group: Place,
    name: str,
    dims: Sequence[str],
    shape: Sequence[int],
    dtype: np.dtype,
    rows: int,
    tile: int | None = None,
) -> None:
    """Declares an array in chunks of `rows` along its first dimension, for `write_chunk` to fill.

    A matrix with a `tile` is cut along its second too, and each chunk lies column by column. `tiles.py` fills it.
    """
    text = dtype.kind in "OUT"
    numbers = {"name": "bytes"} | ({"configuration": {"endian": "little"}} if dtype.itemsize > 1 else {})
    blosc = {"typesize": 1 if text else dtype.itemsize, "cname": "lz4", "clevel": _LEVEL, "blocksize": 0}
    chunks = [max(1, int(size)) for size in (min(rows, shape[0]), *([tile] if tile else shape[1:]))]
    document = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": list(map(int, shape)),
        "dimension_names": list(dims),
        "data_type": "string" if text else dtype.name,
        "fill_value": "" if text else dtype.type(0).item(),
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "codecs": [
            *([{"name": "transpose", "configuration": {"order": [1, 0]}}] if tile else []),
            {"name": "vlen-utf8", "configuration": {}} if text else numbers,
            {"name": "blosc", "configuration": blosc | {"shuffle": "noshuffle" if text else "bitshuffle"}},
            {"name": "crc32c"},
        ],
        "attributes": {},
        "storage_transformers": [],
    }
    ((group / name).make() / METADATA).write(json.dumps(document).encode())


def write_chunk(array: Place, i: int, values: np.ndarray | pd.Categorical, rows: int) -> str:
    """Writes the i-th chunk of an array from `create_array` in the calling thread, and returns a hash of it.

    Zarr would take seconds over a genome's worth of chromosome names, which here are repeated as bytes.
    """
    if isinstance(values, pd.Categorical):
        firsts = np.flatnonzero(np.diff(values.codes, prepend=-1))
        runs = [*zip(values[firsts], np.diff(firsts, append=len(values)), strict=True), ("", rows - len(values))]
        pieces = ((len(text := name.encode()).to_bytes(4, "little") + text) * times for name, times in runs)
        plain: Any
        plain, shuffle = b"".join([rows.to_bytes(4, "little"), *pieces]), Blosc.NOSHUFFLE
    elif values.dtype.kind in "OUT":
        plain, shuffle = (
            VLenUTF8().encode(np.concatenate([values.astype(object), np.full(rows - len(values), "", object)])),
            Blosc.NOSHUFFLE,
        )
    else:
        padding = [(0, rows - len(values))] + [(0, 0)] * (values.ndim - 1)
        plain, shuffle = (
            np.ascontiguousarray(np.pad(values, padding) if len(values) < rows else values),
            Blosc.BITSHUFFLE,
        )
    write_packed(array / f"c.{i}{'.0' * (values.ndim - 1)}", plain, shuffle)
    return hashlib.sha256(plain).hexdigest()


def write_packed(file: Place, plain: bytes | np.ndarray, shuffle: int) -> None:
    """Compressed, and with a checksum. Blosc notes the shuffle in the file, so it can differ from the array's."""
    packed = Blosc("lz4", _LEVEL, shuffle).encode(plain)
    file.write(packed, google_crc32c.value(packed).to_bytes(4, "little"))


def write_extra(file: Place, *arrays: np.ndarray) -> None:
    """Arrays that only make analyses quicker, in a file among an array's chunks. Zarr does not look at it."""
    with io.BytesIO() as content:
        for array in arrays:
            np.save(content, array, allow_pickle=False)
        write_packed(file, content.getvalue(), Blosc.NOSHUFFLE)


#: Each array's dimensions and values, by name. A matrix may be a Dask array.
Arrays = Mapping[str, tuple[tuple[str, ...], Any]]


def _write_columns(file: Place, block: np.ndarray, width: int) -> str:
    plain = np.zeros((width, len(block)), block.dtype)
    plain[: block.shape[1]] = block.T
    write_packed(file, plain, Blosc.BITSHUFFLE)
    return hashlib.sha256(plain.data).hexdigest()


def _write_by_columns(group: Place, name: str, dims: Sequence[str], values: Any) -> list[str]:
    """Tasks write a lazy matrix in chunks of whole columns, as wide as its first. Returns their hashes."""
    width = values.chunks[1][0]
    create_array(group, name, dims, values.shape, values.dtype, len(values), width)
    blocks = enumerate(values.rechunk((-1, width)).to_delayed(optimize_graph=False)[0])
    return list(run("Writing", [task(_write_columns, group / name / f"c.0.{j}", block, width) for j, block in blocks]))


def write_arrays(group: Place, arrays: Arrays, attrs: dict[str, Any]) -> str:
    """Writes a group, and returns a hash of it. Its attribute `columns` keeps the order, which Zarr does not."""
    attrs = attrs | {"columns": list(arrays)}
    if key := attrs.get("sorted_by"):
        # Each chunk's first and last value, so that a query for one need read no other chunk.
        values = arrays[key][1]
        starts = range(0, len(values), TABLE_CHUNK_ROWS)
        attrs["bounds"] = [[values[i], values[i : i + TABLE_CHUNK_ROWS][-1]] for i in starts]
    write_attributes(group, attrs)

    def write(name: str) -> list[object]:
        dims, values = arrays[name]
        if isinstance(values, np.ndarray):
            rows = max(1, min(TABLE_CHUNK_ROWS, len(values), 2**21 * len(values) // max(1, values.size)))
            create_array(group, name, dims, values.shape, values.dtype, rows)
            starts = enumerate(range(0, len(values) if values.size else 0, rows))
            hashes = [write_chunk(group / name, i, values[start : start + rows], rows) for i, start in starts]
        else:
            hashes = _write_by_columns(group, name, dims, values)
        return [*hashes, [dims, values.shape, values.dtype.kind]]

    are_held = all(isinstance(values, np.ndarray) for _, values in arrays.values())
    return fingerprint([attrs, *chain(*(group.together(write, arrays) if are_held else map(write, arrays)))])


def _ends(values: np.ndarray) -> list[Any]:
    return [values[0], values[-1]]


def _write_lazy_table(group: Place, table: xr.Dataset) -> str:
    """As `write_arrays`, for columns that are Dask arrays. Tasks write them, so they never come to this process."""
    ((dim, length),) = table.sizes.items()
    rows = min(TABLE_CHUNK_ROWS, length)
    columns = {str(name): column.data.rechunk(rows) for name, column in table.variables.items()}
    # Unoptimised, columns that come from one task still share it.
    chunks = {name: column.to_delayed(optimize_graph=False) for name, column in columns.items()}
    for name, column in columns.items():
        create_array(group, name, [str(dim)], column.shape, column.dtype, rows)
    graph = [[task(write_chunk, group / name, i, c, rows) for i, c in enumerate(own)] for name, own in chunks.items()]
    key = table.attrs.get("sorted_by")
    *written, bounds = run("Writing", [*graph, [task(_ends, chunk) for chunk in chunks[key]] if key else []])
    attrs = table.attrs | {"columns": list(columns)} | ({"bounds": bounds} if key else {})
    write_attributes(group, attrs)
    hashes: list[object] = [attrs]
    for column, own in zip(columns.values(), written, strict=True):
        hashes += [*own, [(dim,), column.shape, column.dtype.kind]]
    return fingerprint(hashes)


def write_group(group: Place, dataset: xr.Dataset) -> str:
    if len(dataset.dims) == 1 and dataset.variables and all(own.chunks for own in dataset.variables.values()):
        return _write_lazy_table(group, dataset)
    labels = [str(name) for name in dataset.coords if name not in dataset.dims]
    arrays = {
        str(name): (tuple(map(str, own.dims)), own.data if own.chunks and own.ndim == 2 else own.values)
        for name, own in dataset.variables.items()
    }
    return write_arrays(group, arrays, dataset.attrs | ({"coordinates": " ".join(labels)} if labels else {}))


def _save_tree(store: Store, entry: str, attrs: dict[Any, Any], tables: Mapping[str, xr.Dataset]) -> None:
    draft = store.draft(entry)
    held = [name for name, table in tables.items() if not any(own.chunks for own in table.variables.values())]
    written = dict(zip(held, draft.together(lambda name: write_group(draft / name, tables[name]), held), strict=True))
    hashes = [written.get(name) or write_group(draft / name, table) for name, table in tables.items()]
    attrs = attrs | {"tables": list(tables)}
    shapes = {
        name: list(max(table.variables.values(), key=np.ndim).shape)
        for name, table in tables.items()
        if table.variables
    }
    store.publish({entry: attrs | fingerprints(attrs, hashes) | {"shapes": shapes}})


def save_series(store: Store, name: str, series: xr.DataTree) -> None:
    layers = {part: node.to_dataset() for part, node in series.children.items()}
    labels_first = {part: layer[[*layer.coords, *layer.data_vars]] for part, layer in layers.items()}
    _save_tree(store, f"series/{name}", series.attrs, labels_first)


def save_result(store: Store, entry: str, result: xr.DataTree, inputs: dict[str, str]) -> None:
    """Writes a result whole, with the fingerprints of the entries that it was made from."""
    tables = {name: node.to_dataset() for name, node in result.children.items()}
    _save_tree(store, entry, result.attrs | {"inputs": inputs}, tables)
