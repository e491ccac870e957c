"""bigWig, read as its records and never from its zoom levels, which are approximate."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pybigtools

from histnet_dask.errors import HistnetError
from histnet_dask.ingest.files import reading
from histnet_dask.ingest.tracks.base import Batch, Request
from histnet_dask.stats.hashing import plain_chromosome

_MAGIC = bytes.fromhex("26fc8f88")
#: oxbow is the quicker on a stretch this long, and pybigtools on many short ones.
_LONG = 1_000_000
_PART_BASES = 100_000_000


class BigWig:
    format, is_reads = "bigWig", False

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path, Exception), open(path, "rb") as file:
            start = file.read(4)
            if start not in (_MAGIC, _MAGIC[::-1]):
                raise HistnetError(f"{path} is not a bigWig file.")
            file.seek(-4, 2)
            if file.read() != start:
                raise HistnetError(f"{path} is cut short: it lacks its end-of-file mark. Copy or make it again.")
            file.seek(0)
            self.sizes: dict[str, int] | None = dict(pybigtools.open(file).chroms())

    def parts(self, spliced: bool) -> list[Any]:
        """Whole chromosomes, with the small ones together."""
        parts: dict[int, list[str]] = {}
        before = 0
        for name, size in (self.sizes or {}).items():
            parts.setdefault(before // _PART_BASES, []).append(name)
            before += size
        return list(parts.values())

    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        with reading(self.path, Exception), open(self.path, "rb") as file:
            # By its path it is read without calls back into Python, but pybigtools knows only these endings.
            handle = pybigtools.open(str(self.path) if self.path.suffix in (".bw", ".bigWig", ".bigwig") else file)
            for name in part:
                starts, ends = request.wanted.get(plain_chromosome(name), np.zeros((2, 0), np.int64))
                for table in self._records(
                    handle, name, starts.tolist(), np.minimum(ends, handle.chroms(name)).tolist()
                ):
                    tally["records"] += len(table[0])
                    yield Batch(
                        [name],
                        np.zeros(len(table[0]), np.int32),
                        *(a.astype(t) for a, t in zip(table, "qqd", strict=True)),
                    )

    def _records(self, handle: Any, name: str, starts: list[int], ends: list[int]) -> Iterator[Any]:
        """Each cut to its stretch, as pybigtools gives them, so that one which crosses two is not counted twice."""
        short: list[tuple[int, int, float]] = []
        for start, end in zip(starts, ends, strict=True):
            if end - start >= _LONG:
                from oxbow.oxbow import PyBigWigScanner

                scanner = PyBigWigScanner(str(self.path), fields=["start", "end", "value"], coords="01")
                for some in pa.RecordBatchReader.from_stream(
                    scanner.scan_query(f"{name}:[{start},{end})", batch_size=2**17)
                ):
                    low, high, values = (column.to_numpy() for column in some.columns)
                    yield np.maximum(low, start), np.minimum(high, end), values
            elif end > start:
                short += handle.records(name, start, end)
            if short and (len(short) > 2**17 or start == starts[-1]):
                yield np.fromiter(chain.from_iterable(short), float).reshape(-1, 3).T
                short = []
