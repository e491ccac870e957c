"""The fixed fields of a BAM's records, as arrays.

Counting needs no name, base or tag. Taking the rest straight from the inflated blocks costs a third of what the
quickest general reader does, and holds the GIL for little of that.
"""

import gzip
import struct
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from isal import isal_zlib

from histnet_dask.stats.intervals import spans

BLOCK_START = bytes.fromhex("1f8b0804")
_HEAD = np.dtype(
    [
        *[("size", "<u4"), ("rname", "<i4"), ("pos", "<i4"), ("name_size", "u1"), ("mapq", "u1"), ("bin", "<u2")],
        *[("operations", "<u2"), ("flag", "<u2"), ("bases", "<u4"), ("rnext", "<i4"), ("pnext", "<i4")],
        ("tlen", "<i4"),
    ]
)
#: By a CIGAR operation's number: whether it moves along the reference, as M, D, N, = and X do.
_ON_REFERENCE = np.isin(np.arange(16), [0, 2, 3, 7, 8])
_WINDOW_BYTES = 2**24

#: The offset of a compressed block in the file, and an offset in what inflates from there on.
Point = tuple[int, int]


def read_header(path: Path) -> tuple[list[tuple[str, int]], Point]:
    """The references with their lengths, and where the records start."""
    with gzip.open(path) as file:

        def number() -> int:
            return int(struct.unpack("<I", file.read(4))[0])

        if file.read(4) != b"BAM\1":
            raise ValueError("it has no BAM header")
        file.seek(number(), 1)
        references = [(file.read(number())[:-1].decode(), number()) for _ in range(number())]
        return references, (0, file.tell())


def indexed_offsets(index: Path) -> np.ndarray:
    """A BAI's linear index, as sorted virtual offsets: at most one record's for each 16,384 bases."""
    content = index.read_bytes()
    words, at, found = memoryview(content).cast("i"), 2, []
    for _ in range(words[1] if content.startswith(b"BAI\1") else 0):
        bins, at = words[at], at + 1
        for _ in range(min(bins, len(words))):
            at += 2 + 4 * words[at + 1]
        found.append(np.frombuffer(content, "<i8", words[at], 4 * at + 4))
        at += 1 + 2 * words[at]
    offsets = np.sort(np.concatenate(found))
    return offsets[np.diff(offsets, prepend=0) > 0]


def _windows(path: Path, start: Point, stop: Point) -> Iterator[list[bytes]]:
    """The inflated blocks between two points, some at a time. Each is checked against its CRC."""
    (at, skip), blocks, held = start, [], 0
    with open(path, "rb", buffering=2**20) as file:
        file.seek(at)
        while (at, 0) < stop:
            packed = file.read(18)
            if not packed.startswith(BLOCK_START):
                raise ValueError(f"no block starts at byte {at:,}")
            packed += file.read(max(0, int.from_bytes(packed[16:], "little") - 17))
            block = isal_zlib.decompress(packed, 31, 2**16)
            blocks.append(block[skip : stop[1] if at == stop[0] else None])
            at, skip, held = at + len(packed), max(0, skip - len(block)), held + len(block)
            if held > _WINDOW_BYTES:
                yield blocks
                blocks, held = [], 0
    yield blocks


def _at_every_byte(data: bytes, dtype: np.dtype | str) -> np.ndarray:
    return np.ndarray(len(data) - np.dtype(dtype).itemsize + 1, dtype, data, strides=(1,))


def _record_starts(data: bytes, edges: np.ndarray) -> np.ndarray:
    """Where each whole record starts, and where the last ends. `edges` are the bounds of the blocks in `data`.

    Each record gives the place of the next. htslib starts every block with one, so all blocks are walked in step.
    Where those walks do not join up, as in Picard's files, the records are followed one by one.
    """
    sizes, steps, ends = _at_every_byte(data, "<u4"), [edges[:-1]], edges[1:]
    while (steps[-1] < ends).any():
        steps.append(np.minimum(steps[-1] + sizes[steps[-1]] + 4, ends))
    walks = np.array(steps).T
    starts = np.append(walks[walks < ends[:, None]], edges[-1])
    if np.array_equal(starts[:-1] + sizes[starts[:-1]] + 4, starts[1:]):
        return starts
    found, at, end, size_at = [], 0, int(edges[-1]), struct.Struct("<I").unpack_from
    while at <= end:
        found.append(at)
        at += size_at(data, at)[0] + 4
    return np.array(found)


def read_fields(path: Path, start: Point, stop: Point, references: int) -> Iterator[dict[str, np.ndarray]]:
    """rname, pos, end, flag, mapq, pnext and tlen of the records between two points. Damage is a ValueError."""
    rest = b""
    for blocks in _windows(path, start, stop):
        edges = np.cumsum([0, len(rest), *map(len, blocks)])
        data = b"".join([rest, *blocks, bytes(_HEAD.itemsize)])
        blocks.clear()
        bounds = _record_starts(data, edges)
        rest = data[bounds[-1] : edges[-1]]
        for first, last in pairwise([*range(0, len(bounds) - 1, 2**16), len(bounds) - 1]):
            yield _fields(data, bounds[first:last], references)
    if rest:
        raise ValueError("a record is cut short")


def _fields(data: bytes, starts: np.ndarray, references: int) -> dict[str, np.ndarray]:
    heads = _at_every_byte(data, f"V{_HEAD.itemsize}")[starts].view(_HEAD)
    fields = {name: heads[name].copy() for name in ("rname", "pos", "flag", "mapq", "pnext", "tlen")}
    counts, cigars = heads["operations"].astype(np.int64), starts + _HEAD.itemsize + heads["name_size"]
    if (cigars + 4 * counts > starts + 4 + heads["size"]).any() or fields["rname"].max() >= references:
        raise ValueError("a record is malformed")

    def reach(places: np.ndarray) -> np.ndarray:
        operations = _at_every_byte(data, "<u4")[places]
        return (operations >> 4) * _ON_REFERENCE[operations & 15]

    # Most reads have one operation.
    ends, more = fields["pos"] + reach(cigars) * (counts > 0), np.flatnonzero(counts > 1)
    nth, which = spans(np.ones(len(more), np.int64), counts[more])
    ends[more] += np.bincount(which, reach(cigars[more][which] + 4 * nth), len(more)).astype(np.int64)
    return fields | {"end": ends}
