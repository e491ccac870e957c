"""Matrix Market files, read a part at a time so that only the wanted rows are ever held."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy import sparse

from histnet_dask.errors import HistnetError
from histnet_dask.io.files import reading, unpacked

_TYPES = {"row": pa.int32(), "column": pa.int32(), "value": pa.float32()}


def _cut(file: Path, why: str) -> HistnetError:
    return HistnetError(f"{file} is cut short or damaged ({why}). Copy it again.")


def _parts(file: Path, shape: tuple[int, int]) -> Iterator[list[np.ndarray]]:
    """Of rows and columns, which count from 0, and values."""
    with reading(file), unpacked(file) as stream:
        kind = stream.readline().lower().split()
        if kind[:3] != [b"%%matrixmarket", b"matrix", b"coordinate"] or kind[4:] != [b"general"]:
            raise HistnetError(
                f"{file} does not begin as 10x's matrices do: %%MatrixMarket matrix coordinate … general."
            )
        sizes = next((line.split() for line in stream if line.strip() and not line.startswith(b"%")), [])
        if len(sizes) != 3 or not all(map(bytes.isdigit, sizes)):
            raise _cut(file, "it does not say its size")
        rows, columns, left = map(int, sizes)
        if (rows, columns) != shape:
            raise HistnetError(
                f"{file} has {rows:,} rows and {columns:,} columns, but the files beside it have {shape[0]:,} features "
                f"and {shape[1]:,} barcodes. Are the three of one sample?"
            )
        between = "\t" if b"\t" in stream.peek(64)[:64] else " "
        names = list(_TYPES)[: 2 if kind[3] == b"pattern" else 3]
        how = csv.ReadOptions(column_names=names, block_size=2**24), csv.ParseOptions(delimiter=between)
        try:
            for batch in csv.open_csv(stream, *how, csv.ConvertOptions(column_types=_TYPES, null_values=[])):
                row, column, *value = (own.to_numpy() for own in batch.columns)
                if min(row.min(), column.min()) < 1 or row.max() > rows or column.max() > columns:
                    raise _cut(file, "a value lies outside its size")
                left -= len(row)
                yield [row - 1, column - 1, *(value or [np.ones(len(row), np.float32)])]
        except pa.ArrowInvalid as error:
            raise _cut(file, str(error)) from None
    if left:
        raise _cut(file, f"it should have {int(sizes[2]):,} values, and has {int(sizes[2]) - left:,}")


def read_rows(file: Path, shape: tuple[int, int], rows: np.ndarray) -> sparse.csc_array:
    """These rows of a matrix that must have this shape."""
    place = np.full(shape[0], -1, np.int32)
    place[rows] = np.arange(len(rows))
    pieces = []
    for row, column, value in _parts(file, shape):
        kept = place[row] >= 0
        pieces.append(sparse.csc_array((value[kept], (place[row[kept]], column[kept])), (len(rows), shape[1])))
    ends = np.asarray(np.sum([piece.indptr for piece in pieces], axis=0, dtype=np.int64))
    ends = ends.astype(np.int32) if ends[-1] < 2**31 else ends
    values, indices, filled = np.empty(ends[-1], np.float32), np.empty(ends[-1], ends.dtype), ends[:-1].copy()
    while pieces:
        piece = pieces.pop()
        counts = np.diff(piece.indptr)
        places = np.arange(piece.nnz) + np.repeat(filled - piece.indptr[:-1], counts)
        values[places], indices[places] = piece.data, piece.indices
        filled += counts
    return sparse.csc_array((values, indices, ends), (len(rows), shape[1]))
