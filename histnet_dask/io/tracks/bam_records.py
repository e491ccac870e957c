"""The few fields of a BAM's records that counting needs, as arrays.

Counting needs no base, quality or tag. Taking the rest straight from the inflated blocks costs half of what the
quickest general reader does.
"""

import gzip
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib

from histnet_dask.io.tracks.alignments import ON_REFERENCE, PAIRED, Alignments
from histnet_dask.jit.kernels import inner, kernel

BLOCK_START = bytes.fromhex("1f8b0804")
_WINDOW_BYTES = 2**23
_MAX_BLOCK_BYTES = 2**16
_MAX_RECORD_BYTES = 2**26
#: The part of a record before its name.
_FIXED_BYTES = 36
_LAST_OPERATION = 9
#: The fields of Alignments that are 32-bit integers.
_INTEGER_FIELDS = 10
_FNV_START = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)

#: The offset of a compressed block in the file, and an offset in what inflates from there on.
Point = tuple[int, int]


def read_header(path: Path) -> tuple[list[tuple[str, int]], Point]:
    """The references with their lengths, and where the records start. The header's text is passed over."""
    with path.open("rb") as packed, gzip.open(packed) as file:

        def number() -> int:
            return int(struct.unpack("<I", file.read(4))[0])

        if file.read(4) != b"BAM\1":
            raise ValueError("it has no BAM header")
        file.seek(number(), 1)
        references = []
        for _ in range(number()):
            name = file.read(number())[:-1].decode()
            references.append((name, number()))
        return references, (0, file.tell())


def indexed_offsets(index: Path) -> np.ndarray:
    """A BAI's linear index, as sorted virtual offsets: at most one record's for each 16,384 bases."""
    content = index.read_bytes()
    if not content.startswith(b"BAI\1"):
        raise ValueError("it is no BAI")
    words = memoryview(content).cast("i")
    found = []
    at = 2
    for _ in range(words[1]):
        bins = words[at]
        at += 1
        for _ in range(min(bins, len(words))):
            at += 2 + 4 * words[at + 1]
        found.append(np.frombuffer(content, "<i8", words[at], 4 * at + 4))
        at += 1 + 2 * words[at]
    offsets = np.sort(np.concatenate(found))
    return offsets[np.diff(offsets, prepend=0) > 0]


def _blocks(path: Path, start: Point, stop: Point) -> Iterator[bytes]:
    """The inflated blocks between two points. Each is checked against its CRC."""
    at, skip = start
    with path.open("rb", buffering=2**20) as file:
        file.seek(at)
        while (at, 0) < stop:
            packed = file.read(18)
            if not packed.startswith(BLOCK_START):
                raise ValueError(f"no block starts at byte {at:,}")
            packed += file.read(max(0, int.from_bytes(packed[16:], "little") - 17))
            block = isal_zlib.decompress(packed, 31, _MAX_BLOCK_BYTES)
            yield block[skip : stop[1] if at == stop[0] else None]
            at += len(packed)
            skip = max(0, skip - len(block))


@inner
def _u8(data: np.ndarray, at: int) -> Any:
    # An unsigned index spares the check for one that counts from the end.
    return np.int64(data[np.uint64(at)])


@inner
def _u16(data: np.ndarray, at: int) -> Any:
    return _u8(data, at) | _u8(data, at + 1) << 8


@inner
def _u32(data: np.ndarray, at: int) -> Any:
    return _u16(data, at) | _u16(data, at + 2) << 16


@kernel
def _scan(
    data: np.ndarray, references: int, out: np.ndarray, names: np.ndarray, operations: np.ndarray
) -> tuple[int, int]:
    """Fills a column of `out` for each whole record in `data`, in the order of Alignments' fields.

    Returns the number of records, or −1 if one is malformed, and the number of bytes that they take.
    """
    at = count = operation_count = 0
    while at + _FIXED_BYTES <= len(data) and at + 4 + _u32(data, at) <= len(data):
        following = at + 4 + _u32(data, at)
        cigar = at + _FIXED_BYTES + _u8(data, at + 12)
        bases = cigar + 4 * _u16(data, at + 16)
        chrom = np.int32(_u32(data, at + 4))
        if bases > following or chrom >= references:
            return -1, at

        start = end = _u32(data, at + 8)
        cigar_start = operation_count
        for place in range(cigar, bases, 4):
            operation = _u32(data, place)
            if operation & 15 > _LAST_OPERATION:
                return -1, at
            end += (operation >> 4) * (ON_REFERENCE >> (operation & 15) & 1)
            operations[operation_count] = operation
            operation_count += 1

        flag = _u16(data, at + 18)
        name = _FNV_START
        if flag & PAIRED:
            for place in range(at + _FIXED_BYTES, cigar - 1):
                name = (name ^ np.uint64(_u8(data, place))) * _FNV_PRIME
        names[count] = name

        out[0, count] = chrom
        out[1, count] = start
        out[2, count] = end
        out[3, count] = flag
        out[4, count] = _u8(data, at + 13)
        out[5, count] = _u32(data, at + 24)
        out[6, count] = _u32(data, at + 28)
        out[7, count] = _u32(data, at + 32)
        out[8, count] = cigar_start
        out[9, count] = operation_count
        at = following
        count += 1
    return count, at


def read_alignments(path: Path, start: Point, stop: Point, references: int) -> Iterator[Alignments]:
    """The records between two points, some at a time. Damage is a ValueError."""
    data = np.empty(_MAX_RECORD_BYTES + _WINDOW_BYTES + _MAX_BLOCK_BYTES, np.uint8)
    view = data.data
    blocks = _blocks(path, start, stop)
    # The bytes of a record that the last window cut through.
    held = 0
    more = True
    while more and held <= _MAX_RECORD_BYTES:
        size = held
        more = False
        for block in blocks:
            view[size : size + len(block)] = block
            size += len(block)
            if more := size - held >= _WINDOW_BYTES:
                break
        room = size // _FIXED_BYTES + 1
        out = np.empty((_INTEGER_FIELDS, room), np.int32)
        names = np.empty(room, np.uint64)
        operations = np.empty(size // 4, np.uint32)
        count, taken = _scan(data[:size], references, out, names, operations)
        if count < 0:
            raise ValueError("a record is malformed")
        held = size - taken
        data[:held] = data[taken:size]
        if count:
            yield Alignments(*[*out[:, :count], names[:count], operations])
    if held:
        raise ValueError(f"a record is cut short, or is over the limit of {_MAX_RECORD_BYTES:,} bytes")
