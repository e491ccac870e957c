"""bigWig, read as its records and never from its zoom levels, which are approximate.

Libraries inflate a block anew for each region in it, with the GIL held. Here each block is inflated once.
"""

import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from histnet_dask.io.bbi import FAULTS, Container
from histnet_dask.io.files import reading
from histnet_dask.io.tracks.base import Batch, Format, Request, Stretches, Track
from histnet_dask.stats.hashing import plain_chromosome
from histnet_dask.stats.intervals import CHROM, spans

_PART_BASES = 400_000_000
_BLOCKS_AT_ONCE = 256
_SECTION_HEADER = "5IBxH"
_BED_GRAPH, _VARIABLE_STEP, _FIXED_STEP = 1, 2, 3
_WORDS_PER_RECORD = {_BED_GRAPH: 3, _VARIABLE_STEP: 2, _FIXED_STEP: 1}


class BigWig(Track):
    def __init__(self, path: Path, format: Format) -> None:
        super().__init__(path, format)
        self._container = Container(path, "bigWig")
        self.sizes = self._container.sizes
        with reading(path, *FAULTS), path.open("rb") as file:
            self._container.check_for_holes(file, self._container.blocks(file))

    def sample(self) -> Batch | None:
        with reading(self.path, *FAULTS), self.path.open("rb") as file:
            blocks = self._container.blocks(file)
            return self._records(file, "", blocks[:1]) if len(blocks) else None

    def parts(self, request: Request, most: int) -> list[Any]:
        """Whole chromosomes, with the small ones together."""
        sizes = self._container.sizes
        part_bases = max(_PART_BASES, sum(sizes.values()) // most)
        parts: dict[int, list[str]] = {}
        before = 0
        for name, size in sizes.items():
            parts.setdefault(before // part_bases, []).append(name)
            before += size
        return list(parts.values())

    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        """Each record is cut to the stretches that hold regions."""
        with reading(self.path, *FAULTS), self.path.open("rb") as file:
            blocks = self._container.blocks(file)
            for name in part or self._container.sizes:
                stretches = request.wanted.get(plain_chromosome(self.renamed.get(name, name)))
                if stretches is None or not len(stretches[0]):
                    continue
                needed = _touching(blocks, self._container.numbers[name], stretches)
                for first in range(0, len(needed), _BLOCKS_AT_ONCE):
                    batch = _within(self._records(file, name, needed[first : first + _BLOCKS_AT_ONCE]), stretches)
                    tally["records"] += len(batch)
                    yield batch

    def _records(self, file: BinaryIO, name: str, blocks: np.ndarray) -> Batch:
        """Sorted by their starts."""
        sections = [
            self._section(self._container.inflated(file, offset, size))
            for offset, size in blocks[["offset", "size"]].tolist()
        ]
        starts, ends, values = (np.concatenate(column) for column in zip(*sections, strict=True))
        if not ends.all():
            raise ValueError("it has zeros in place of records")
        batch = Batch.of(name, starts, ends, values)
        return batch.take(np.argsort(starts, kind="stable")) if (starts[1:] < starts[:-1]).any() else batch

    def _section(self, block: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        order = self._container.order
        _, start, _, step, span, kind, count = struct.unpack_from(order + _SECTION_HEADER, block)
        width = _WORDS_PER_RECORD[kind]
        words = np.frombuffer(block, f"{order}u4", count * width, struct.calcsize(_SECTION_HEADER))
        words = words.reshape(count, width)
        starts = start + step * np.arange(count) if kind == _FIXED_STEP else words[:, 0]
        ends = words[:, 1] if kind == _BED_GRAPH else starts + span
        return starts, ends, words[:, -1].view(f"{order}f4")


def _touching(blocks: np.ndarray, chrom: int, stretches: Stretches) -> np.ndarray:
    low, high = stretches
    blocks = blocks[(blocks["first_chrom"] <= chrom) & (blocks["last_chrom"] >= chrom)]
    starts = np.where(blocks["first_chrom"] < chrom, 0, blocks["start"].astype(np.int64))
    ends = np.where(blocks["last_chrom"] > chrom, CHROM, blocks["end"].astype(np.int64))
    return blocks[np.searchsorted(high, starts, side="right") < np.searchsorted(low, ends)]


def _within(records: Batch, stretches: Stretches) -> Batch:
    low, high = stretches
    # Some writers let records overlap.
    first = np.searchsorted(np.maximum.accumulate(records.ends), low, side="right")
    last = np.searchsorted(records.starts, high)
    record, stretch = spans(first, np.maximum(first, last))
    found = records.take(record).cut(low[stretch], high[stretch])
    assert found.values is not None
    return Batch(found.names, found.chrom, found.starts, found.ends, found.values.astype(float))
