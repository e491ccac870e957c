"""Writing arrays, tables and results."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import pandas as pd
import xarray as xr
import zarr
from numcodecs import Blosc, VLenUTF8
from zarr.codecs import BloscCodec, Crc32cCodec

from histnet_dask.stats.hashing import label_keys
from histnet_dask.store.layout import Store
from histnet_dask.store.schema import validate

TABLE_CHUNK_ROWS = 2**16
_LEVEL = 5


def create_array(
    group: Path,
    name: str,
    dims: Sequence[str],
    shape: Sequence[int],
    dtype: np.dtype,
    rows: int,
    **attrs: Any,
) -> zarr.Array:
    """An array in chunks of `rows` along its first dimension. Every chunk is written, with a checksum."""
    text = dtype.kind in "OUT"
    blosc = BloscCodec(cname="lz4", clevel=_LEVEL, shuffle="noshuffle" if text else "bitshuffle")
    return zarr.create_array(
        group / name,
        shape=tuple(shape),
        dtype=str if text else dtype,
        chunks=tuple(max(1, size) for size in (min(rows, shape[0]), *shape[1:])),
        compressors=[blosc, Crc32cCodec()],
        dimension_names=list(dims),
        chunk_key_encoding={"name": "default", "separator": "."},
        config={"write_empty_chunks": True},
    )


def write_chunk(array: Path, i: int, values: np.ndarray | pd.Categorical, rows: int) -> str:
    """Writes the i-th chunk of an array from `create_array` in the calling thread, and returns a hash of it.

    Zarr would take seconds over a genome's worth of chromosome names, which here are repeated as bytes.
    """
    if isinstance(values, pd.Categorical):
        firsts = np.flatnonzero(np.diff(values.codes, prepend=-1))
        runs = [*zip(values[firsts], np.diff(firsts, append=len(values)), strict=True), ("", rows - len(values))]
        pieces = ((len(text := name.encode()).to_bytes(4, "little") + text) * times for name, times in runs)
        plain: Any
        plain, shuffle = rows.to_bytes(4, "little") + b"".join(pieces), Blosc.NOSHUFFLE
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
    packed = Blosc("lz4", _LEVEL, shuffle).encode(plain)
    (array / f"c.{i}{'.0' * (values.ndim - 1)}").write_bytes(packed + google_crc32c.value(packed).to_bytes(4, "little"))
    return hashlib.sha256(plain).hexdigest()


#: Each array's dimensions and values, by name.
Arrays = Mapping[str, tuple[tuple[str, ...], np.ndarray]]


def write_arrays(group: Path, arrays: Arrays, attrs: dict[str, Any]) -> None:
    """Writes a group that is in memory. Its attribute `columns` keeps the order, which Zarr does not."""
    attrs = attrs | {"columns": list(arrays)}
    if key := attrs.get("sorted_by"):
        # Each chunk's first and last value, so that a query for one need read no other chunk.
        values = arrays[key][1]
        starts = range(0, len(values), TABLE_CHUNK_ROWS)
        attrs["bounds"] = [[values[i], values[i : i + TABLE_CHUNK_ROWS][-1]] for i in starts]
    zarr.create_group(group, attributes=attrs)
    for name, (dims, values) in arrays.items():
        rows = max(1, min(TABLE_CHUNK_ROWS, len(values), 2**21 * len(values) // max(1, values.size)))
        create_array(group, name, dims, values.shape, values.dtype, rows)
        for i, start in enumerate(range(0, len(values) if values.size else 0, rows)):
            write_chunk(group / name, i, values[start : start + rows], rows)


def write_group(group: Path, dataset: xr.Dataset) -> None:
    labels = [str(name) for name in dataset.coords if name not in dataset.dims]
    arrays = {str(name): (tuple(map(str, own.dims)), own.values) for name, own in dataset.variables.items()}
    write_arrays(group, arrays, dataset.attrs | ({"coordinates": " ".join(labels)} if labels else {}))


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def save_series(store: Store, name: str, series: xr.DataTree) -> None:
    draft, content = store.draft(f"series/{name}"), hashlib.sha256()
    for part, node in series.children.items():
        layer = node.to_dataset()
        write_group(draft / part, layer[[*layer.coords, *layer.data_vars]])
        for column in layer.variables.values():
            content.update(label_keys(column.values).data if column.dtype.kind in "OT" else column.values.tobytes())
    record = {"tables": list(series.children), "fingerprint": fingerprint(content.hexdigest(), list(series.children))}
    store.publish(
        f"series/{name}", {str(key): value for key, value in series.attrs.items()} | record | {"written": now()}
    )


def save_result(store: Store, entry: str, result: xr.DataTree, inputs: Sequence[str]) -> None:
    """Writes a result whole, with the fingerprints of the entries that it was made from."""
    validate(entry.split("/")[0], result)
    draft = store.draft(entry)
    for name, table in result.children.items():
        write_group(draft / name, table.to_dataset())
    prints = {name: store.attributes(name)["fingerprint"] for name in inputs}
    record = {"inputs": prints, "fingerprint": fingerprint(prints, result.attrs["options"]), "written": now()}
    store.publish(
        entry, {str(key): value for key, value in result.attrs.items()} | record | {"tables": list(result.children)}
    )
