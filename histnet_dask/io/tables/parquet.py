"""Parquet files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import pairwise, takewhile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from histnet_dask.io.binary import bytes_at
from histnet_dask.io.files import reading
from histnet_dask.io.tables.base import Cells, Columns, arrow_names, batch_rows, plain_column
from histnet_dask.io.tables.header import tidy_name
from histnet_dask.io.tables.names import coordinate
from histnet_dask.io.truncation import incomplete
from histnet_dask.paths import is_url

ENDINGS = (".parquet", ".pq")
#: No compressor leaves such a run, so it is a part of the file that was never written.
_HOLE = bytes(8192)
#: What writers put in a page, or in a dictionary, unless told otherwise.
_PAGE_BYTES = 2**20
#: As it was read, unpacked, and decoded.
_PAGE_COPIES = 3
_LITTLE_BYTES = 2**27
#: A piece has the row groups that start within so many cells.
_PIECE_CELLS = 2**24


def _require_no_hole(path: Path, group: parquet.RowGroupMetaData) -> None:
    """Parquet seldom has checksums, and NULs in place of values that did not compress would read as zeros."""
    with path.open("rb") as file:
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.compression == "UNCOMPRESSED" or chunk.total_compressed_size < len(_HOLE):
                continue
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            content = np.frombuffer(bytes_at(file, start, chunk.total_compressed_size), np.uint8)
            # A hole covers at least one whole block of half its size, and most files have none that is empty.
            blocks = content[: len(content) - len(content) % (len(_HOLE) // 2)].reshape(-1, len(_HOLE) // 2)
            if not blocks[~blocks[:, :8].any(axis=1)].any(axis=1).all() and _HOLE in content.tobytes():
                raise incomplete(path, f"the column {chunk.path_in_schema!r} has a hole of NUL bytes")


def _is_leaner_by_columns(metadata: parquet.FileMetaData) -> bool:
    """Streaming holds several copies of a page of every column at once. In a wide file that can be more than the
    values of a whole row group."""
    if not metadata.num_row_groups:
        return False
    group = max(map(metadata.row_group, range(metadata.num_row_groups)), key=lambda group: group.num_rows)
    chunks = [group.column(j) for j in range(group.num_columns)]
    streaming = _PAGE_COPIES * sum(min(chunk.total_uncompressed_size, _PAGE_BYTES) for chunk in chunks)
    whole = sum(group.num_rows * (4 if chunk.physical_type in ("FLOAT", "INT32") else 8) for chunk in chunks)
    return bool(streaming > max(whole, _LITTLE_BYTES))


def _compact(column: pa.ChunkedArray) -> pa.Array:
    """A copy in the system's memory. Among the reader's freed buffers, Arrow's own allocator needs twice as much."""
    return pa.concat_arrays(column.chunks, memory_pool=pa.system_memory_pool())


@contextmanager
def _opened(path: Path) -> Iterator[parquet.ParquetFile]:
    """From S3 a column's chunk is fetched whole, since its pages would each be a request."""
    with reading(path), path.open("rb") if is_url(path) else nullcontext(path) as source:
        buffer = 0 if is_url(path) else 2**16
        with parquet.ParquetFile(source, buffer_size=buffer, pre_buffer=False, page_checksum_verification=True) as file:
            yield file


def _partition_keys(path: Path) -> dict[str, str | None]:
    """The columns that a partitioned table keeps in its folders' names, such as chrom=chr1."""
    folders = takewhile(lambda name: "=" in name[1:], reversed(path.absolute().parent.parts))
    pairs = [map(unquote, name.split("=", 1)) for name in folders]
    return {tidy_name(key): None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in reversed(pairs)}


def _named_index(schema: pa.Schema, rows: int) -> dict[str, range | None]:
    """pandas keeps an index as a column or, if it is evenly spaced, only as a range in the metadata."""
    found: dict[str, range | None] = {}
    for level in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(level, str):
            found |= {tidy_name(level): None} if level in schema.names and not level.startswith("__") else {}
        elif level["name"] is not None and level["name"] not in schema.names:
            # Arrow leaves the metadata as it was when it filters or splits a table.
            ids = range(level["start"], level["stop"], level["step"])
            found |= {tidy_name(str(level["name"])): ids} if len(ids) == rows else {}
    return found


class Parquet(Cells):
    """A named index and the keys of a partition describe rows."""

    #: Whether it has been read to its end, and had no hole.
    _is_checked = False
    _is_piece = False

    def __init__(self, path: Path, decimal: str | None) -> None:
        self._file = path
        with _opened(path) as file:
            stored = arrow_names(path, file.schema_arrow)
            index = _named_index(file.schema_arrow, file.metadata.num_rows)
            keys = {key: value for key, value in _partition_keys(path).items() if key not in stored}
            #: The columns that the file does not hold, which come first.
            self._implied = {name: ids for name, ids in index.items() if ids is not None} | keys
            super().__init__(path, [*self._implied, *stored], decimal)
            self.labels, self.annotations = set(index), set(keys)
            self.id = next(iter(index)) if len(index) == 1 and not any(map(coordinate, index)) else None
            #: The row groups that it reads, and the number of rows before each of the file's.
            self._groups = range(file.num_row_groups)
            self._before = np.cumsum([0, *(file.metadata.row_group(i).num_rows for i in self._groups)])

    @property
    def files(self) -> list[Path]:
        return [self._file]

    def pieces(self, whole_files: bool = False) -> Sequence[Cells]:
        numbers = self._before[:-1] * len(self.names) // _PIECE_CELLS
        cuts = [] if whole_files else (np.flatnonzero(np.diff(numbers)) + 1).tolist()
        bounds = pairwise([0, *cuts, len(self._groups)])
        return [self.piece(_file=self._file.absolute(), _groups=range(*own), _is_piece=bool(cuts)) for own in bounds]

    def settle(self, met: Iterator[Counter[str]], whole_files: bool) -> None:
        super().settle(met, whole_files)
        self._is_checked = True

    def _implied_column(self, name: str, rows: np.ndarray) -> pa.Array:
        if isinstance(own := self._implied[name], range):
            return pa.array(own.start + own.step * rows)
        return pa.repeat(pa.scalar(own, pa.string()), len(rows))

    def first(self, names: Sequence[str], rows: int | None = None) -> Columns:
        if not self._before[-1]:
            return []
        with _opened(self._file) as file:
            fields = dict(zip(self.names[len(self._implied) :], file.schema_arrow.names, strict=True))
            wanted = [fields[name] for name in names if name in fields]
            groups = np.flatnonzero(np.diff(self._before)).tolist()
            batch = next(file.iter_batches(rows or batch_rows(len(self.names)), groups, wanted, use_threads=False))
        numbers = np.arange(len(batch))
        return [plain_column(batch[fields[n]]) if n in fields else self._implied_column(n, numbers) for n in names]

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        for columns, own in super().batches():
            places = own + self._before[self._groups.start]
            yield [*(self._implied_column(name, places - 1) for name in self._implied), *columns], places

    def columns(self) -> Iterator[Columns]:
        step = batch_rows(len(self.names))
        with _opened(self._file) as file:
            groups = [i for i in self._groups if file.metadata.row_group(i).num_rows]
            if not _is_leaner_by_columns(file.metadata):
                unchecked = [] if self._is_checked else groups[::-1]
                done = self._before[self._groups.start]
                threads = not (self._is_piece or is_url(self._file))
                for batch in file.iter_batches(step, groups, use_threads=threads) if groups else ():
                    done += len(batch)
                    while unchecked and self._before[unchecked[-1]] < done:
                        _require_no_hole(self._file, file.metadata.row_group(unchecked.pop()))
                    yield [plain_column(column) for column in batch.columns]
                return
            names = file.schema_arrow.names
            for i in groups:
                if not self._is_checked:
                    _require_no_hole(self._file, file.metadata.row_group(i))
                group = [_compact(file.read_row_group(i, [name], use_threads=False)[name]) for name in names]
                for start in range(0, len(group[0]), step):
                    yield [plain_column(column[start : start + step]) for column in group]
                del group
