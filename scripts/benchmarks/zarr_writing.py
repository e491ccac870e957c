"""histnet's writing of chunks, beside Zarr's and xarray's own functions making the same arrays."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec, TransposeCodec

from histnet_dask.filesystems import Local
from histnet_dask.stats.sparse import to_sparse
from histnet_dask.store.tiles import columns_between, write_tile
from histnet_dask.store.writing import create_array, write_chunk, write_group
from scripts.benchmarks.harness import timed

ROWS, STEP = 2**21, 2**18


def codecs(is_text: bool) -> list[Any]:
    return [BloscCodec(cname="lz4", clevel=5, shuffle="noshuffle" if is_text else "bitshuffle"), Crc32cCodec()]


def matrix(folder: Path, chunk: np.ndarray, width: int, is_sparse: bool) -> tuple[Callable[[], Any], ...]:
    shape, held = (ROWS, chunk.shape[1]), to_sparse(chunk) if is_sparse else np.asfortranarray(chunk)

    def ours() -> None:
        create_array(Local(folder), "a", ["region", "variable"], shape, chunk.dtype, STEP, width)
        for i in range(ROWS // STEP):
            for t, first in enumerate(range(0, shape[1], width)):
                write_tile(Local(folder / "a"), i, t, columns_between(held, first, first + width), (STEP, width))

    def theirs() -> None:
        array = zarr.create_array(
            folder / "a",
            shape=shape,
            chunks=(STEP, width),
            dtype=chunk.dtype,
            filters=[TransposeCodec(order=(1, 0))],
            compressors=codecs(False),
            config={"write_empty_chunks": True},
        )
        for start in range(0, ROWS, STEP):
            array[start : start + STEP] = held.toarray() if is_sparse else held

    return ours, theirs


def chromosomes(folder: Path) -> tuple[Callable[[], Any], ...]:
    names = pd.Categorical.from_codes(np.arange(STEP) // 100_000, ["chr1", "chr2", "chr3"])

    def ours() -> None:
        create_array(Local(folder), "a", ["region"], [ROWS], np.dtype(object), STEP)
        for i in range(ROWS // STEP):
            write_chunk(Local(folder / "a"), i, names, STEP)

    def theirs() -> None:
        array = zarr.create_array(folder / "a", shape=(ROWS,), chunks=(STEP,), dtype=str, compressors=codecs(True))
        for start in range(0, ROWS, STEP):
            array[start : start + STEP] = np.asarray(names)

    return ours, theirs


def result(folder: Path) -> tuple[Callable[[], Any], ...]:
    """Seven small tables of twelve columns, as `spcn` writes."""
    table = xr.Dataset({f"c{j}": ("pair", np.random.default_rng(j).random(276)) for j in range(12)})
    tree = xr.DataTree.from_dict({f"t{i}": table for i in range(7)})
    encoding = {f"/{name}": {column: {"compressors": codecs(False)} for column in table} for name in tree.children}

    def ours() -> None:
        for name in tree.children:
            write_group(Local(folder / "a" / name), table)

    return ours, lambda: tree.to_zarr(folder / "a", consolidated=False, encoding=encoding)


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    peaks = np.where(rng.random((STEP, 128)) < 0.01, rng.lognormal(size=(STEP, 128)), 0).astype(np.float32)
    cases = {
        "2M × 24 counts": matrix(folder, rng.poisson(3, (STEP, 24)).astype(np.uint16), 2, False),
        "2M × 128 tracks of peaks": matrix(folder, peaks, 8, True),
        "2M chromosome names": chromosomes(folder),
        "a small result": result(folder),
    }
    for name, writers in cases.items():
        seconds = []
        for write in writers * 5:
            seconds.append(timed(write)[0])
            shutil.rmtree(folder / "a")
        ours, theirs = np.median(np.reshape(seconds, (-1, 2)), axis=0)
        print(
            f"{name}: {ours:.3f} s, with the hashes of its chunks; Zarr or xarray {theirs:.3f} s ({theirs / ours:.1f}×)"
        )
