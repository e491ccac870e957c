"""BAM and CRAM. A fragment is counted once: a proper pair by its whole span, and any other by its first read."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from histnet_dask.errors import HistnetError
from histnet_dask.ingest.files import reading
from histnet_dask.ingest.tracks.base import Batch, Request, extended
from histnet_dask.stats.hashing import mix
from histnet_dask.stats.intervals import CHROM, spans

PAIRED, PROPER, UNMAPPED, MATE_UNMAPPED, REVERSE, SECOND = 0x1, 0x2, 0x4, 0x8, 0x10, 0x80
_DROPPED = {"unmapped": UNMAPPED, "secondary": 0x100, "supplementary": 0x800, "failed QC": 0x200}
_MATE_REVERSE, _DUPLICATE = 0x20, 0x400
_FIELDS = ["rname", "pos", "end", "flag", "mapq", "pnext", "tlen"]
_BATCH = 2**16
_PART_BYTES = 2**23
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
#: htslib's bits for every field up to TLEN. With no bases asked for, it needs no reference, and seeks none.
_CRAM_FIELDS = b"required_fields=0x1ff"


def _ends(path: Path, size: int) -> tuple[bytes, bytes]:
    with reading(path), open(path, "rb") as file:
        start = file.read(4)
        file.seek(max(0, path.stat().st_size - size))
        return start, file.read()


def _cut_short(path: Path) -> HistnetError:
    return HistnetError(f"{path} is cut short: it lacks its end-of-file mark. Copy or make it again.")


def _indexed_offsets(index: Path) -> np.ndarray:
    """A BAI's linear index, sorted. oxbow takes half a second over a human one, for it parses every bin too."""
    content = index.read_bytes()
    words, at, found = memoryview(content).cast("i"), 2, []
    for _ in range(words[1] if content.startswith(b"BAI\1") else 0):
        bins, at = words[at], at + 1
        for _ in range(min(bins, len(words))):
            at += 2 + 4 * words[at + 1]
        found.append(np.frombuffer(content, "<i8", words[at], 4 * at + 4))
        at += 1 + 2 * words[at]
    offsets = np.sort(np.concatenate(found))
    return offsets[offsets > 0]


class _Mates:
    """Finds the second mates whose first is not in the file, as after a filter on mapping quality.

    Both mates of a proper pair give the same span and the same strand of the first mate, so they cancel.
    """

    def __init__(self) -> None:
        self._left: list[np.ndarray] = []
        #: The places of the part's first and last reads.
        self.reach: list[int] = []

    @staticmethod
    def _unmatched(rows: np.ndarray) -> np.ndarray:
        """Of rows of (start, 2 × length + strand, the mate's place, +1 for a second mate, else −1), the net."""
        _, example, which = np.unique(
            mix(rows[:, 0]) + rows[:, 1].view(np.uint64), return_index=True, return_inverse=True
        )
        net = np.bincount(which, rows[:, 3]).astype(np.int64)
        return np.column_stack([rows[example[net != 0], :3], net[net != 0]])

    def add(self, *columns: np.ndarray) -> None:
        self._left.append(self._unmatched(np.column_stack(columns)))

    def orphans(self, names: list[str], whole_file: bool, tally: Counter[str]) -> Iterator[Batch]:
        """One whose mate would lie in another part of the file is taken to have it."""
        if self._left:
            starts, shapes, mates, net = self._unmatched(np.concatenate(self._left)).T
            times = np.maximum(net, 0) * (whole_file | ((mates > self.reach[0]) & (mates < self.reach[-1])))
            tally["second mate"] -= int(times.sum())
            starts, lengths = np.repeat(starts, times), np.repeat(shapes // 2, times)
            yield Batch(names, starts // CHROM, starts % CHROM, starts % CHROM + lengths)


class Bam:
    format, is_reads = "BAM", True

    def __init__(self, path: Path) -> None:
        self.path, (start, end) = path, _ends(path, len(_BGZF_END))
        if start != _BGZF_END[:4]:
            raise HistnetError(f"{path} is not a BAM file.")
        if end != _BGZF_END:
            raise _cut_short(path)
        with reading(path, ValueError):
            self.sizes: dict[str, int] | None = dict(self._scanner(["flag"]).chrom_sizes())

    def _scanner(self, fields: list[str]) -> Any:
        from oxbow.oxbow import PyBamScanner

        return PyBamScanner(str(self.path), fields=fields, coords="01")

    def _points(self) -> list[int]:
        """Starts of records about _PART_BYTES apart, as virtual offsets; none without an index that fits the file."""
        index = next(filter(Path.is_file, (Path(f"{self.path}.bai"), self.path.with_suffix(".bai"))), None)
        try:
            every = _indexed_offsets(index) if index else np.zeros(0, np.int64)
        except (OSError, ValueError, IndexError, TypeError):
            return []
        points = every[np.unique((every >> 16) // _PART_BYTES, return_index=True)[1]].tolist()
        with open(self.path, "rb") as file:
            blocks = [os.pread(file.fileno(), 4, point >> 16) for point in points]
        return points if all(block == _BGZF_END[:4] for block in blocks) else []

    def parts(self, spliced: bool) -> list[Any]:
        size = self.path.stat().st_size
        points = self._points() if size > 2 * _PART_BYTES and not spliced else []
        return list(pairwise([*points, size << 16])) or [None]

    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        mates, names = _Mates(), []
        with reading(self.path, ValueError):
            scanner = self._scanner(_FIELDS + ["qname", "cigar"] * request.spliced)
            stream = (
                scanner.scan_virtual_ranges([tuple(part)], batch_size=_BATCH)
                if part
                else scanner.scan(batch_size=_BATCH)
            )
            for records in pa.RecordBatchReader.from_stream(stream):
                chrom = records["rname"]
                columns = {name: records[name] for name in records.schema.names} | {"rname": chrom.indices}
                yield _fragments(names := chrom.dictionary.to_pylist(), columns, request, tally, mates)
        yield from mates.orphans(names, part is None, tally)


class Cram:
    format, is_reads = "CRAM", True

    def __init__(self, path: Path) -> None:
        self.path, (start, end) = path, _ends(path, 38)
        if start != b"CRAM":
            raise HistnetError(f"{path} is not a CRAM file.")
        if b"EOF" not in end:
            raise _cut_short(path)
        with reading(path, ValueError), self._open() as file:
            self.sizes: dict[str, int] | None = dict(zip(file.references, file.lengths, strict=True))

    def _open(self) -> Any:
        import pysam

        pysam.set_verbosity(0)
        return pysam.AlignmentFile(str(self.path.absolute()), "rc", format_options=[_CRAM_FIELDS])  # type: ignore[list-item,unused-ignore]

    def parts(self, spliced: bool) -> list[Any]:
        return [None]

    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        with reading(self.path, ValueError), self._open() as file:
            records, mates = file.fetch(until_eof=True), _Mates()
            while some := list(islice(records, _BATCH)):
                numbers = [
                    (r.reference_id, r.reference_start, r.reference_end or 0, r.flag, r.mapq, r.pnext, r.tlen)
                    for r in some
                ]
                columns = dict(zip(_FIELDS, map(pa.array, np.array(numbers).T), strict=True))
                if request.spliced:
                    columns |= {
                        "qname": pa.array([r.qname for r in some]),
                        "cigar": pa.array([r.cigarstring or "" for r in some]),
                    }
                yield _fragments(list(file.references), columns, request, tally, mates)
            yield from mates.orphans(list(file.references), True, tally)


def _fragments(
    names: list[str], columns: dict[str, pa.Array], request: Request, tally: Counter[str], mates: _Mates
) -> Batch:
    def numbers(name: str, absent: int) -> np.ndarray:
        column = columns[name]
        return (pc.fill_null(column, absent) if column.null_count else column).to_numpy()

    options, chrom, flag = request.options, numbers("rname", -1), numbers("flag", UNMAPPED)
    reasons = {reason: flag & bit != 0 for reason, bit in _DROPPED.items()}
    reasons["unmapped"] |= chrom < 0
    if options.duplicates == "drop":
        reasons["duplicate"] = flag & _DUPLICATE != 0
    if options.min_mapq:
        reasons["low mapping quality"] = numbers("mapq", 255) < options.min_mapq
    kept = np.ones(len(flag), bool)
    tally["records"] += len(flag)
    for reason, dropped in reasons.items():
        tally[reason] += int(np.count_nonzero(kept & dropped))
        kept &= ~dropped
    which = slice(None) if kept.all() else np.flatnonzero(kept)
    chrom, flag, (at, ends) = (
        chrom[which],
        flag[which],
        (numbers(name, 0)[which].astype(np.int64) for name in ("pos", "end")),
    )
    ends = np.maximum(ends, at + 1)
    if request.spliced:
        qnames, cigars = (pc.fill_null(columns[name].filter(kept), "") for name in ("qname", "cigar"))
        return _pieces(Batch(names, chrom, at, ends), flag, qnames, cigars, tally["records"])
    starts, ends = extended(at, ends, flag & REVERSE != 0, options.extend)
    mates.reach += [int(chrom[i]) * CHROM + int(at[i]) for i in (0, -1) if len(at)]
    if not (flag & PAIRED).any():
        return Batch(names, chrom, starts, ends)
    length, other = np.abs(numbers("tlen", 0)[which]).astype(np.int64), numbers("pnext", 2**31 - 1)[which]
    whole = (
        (flag & (PAIRED | PROPER | MATE_UNMAPPED) == PAIRED | PROPER) & (length > 0) & (length <= options.max_fragment)
    )
    starts, ends = np.where(whole, np.minimum(at, other), starts), np.where(whole, np.minimum(at, other) + length, ends)
    second, places = flag & (PAIRED | SECOND | MATE_UNMAPPED) == PAIRED | SECOND, chrom.astype(np.int64) * CHROM
    shape = 2 * length + (flag & np.where(second, _MATE_REVERSE, REVERSE) != 0)
    mates.add(*(column[whole] for column in (places + starts, shape, places + other, 2 * second - 1)))
    tally["second mate"] += int(second.sum())
    return Batch(names, chrom, starts, ends).take(np.flatnonzero(~second))


def _pieces(reads: Batch, flag: np.ndarray, names: pa.Array, cigars: pa.Array, seen: int) -> Batch:
    """Reads cut at their introns. Mates have the key of their name, and a single read has one of its own."""
    keys = (seen - np.arange(len(flag))).astype(np.uint64)
    if (paired := flag & PAIRED != 0).any():
        keys[paired] = pd.util.hash_array(names.filter(paired).to_numpy(zero_copy_only=False), categorize=False)
    coded = pc.dictionary_encode(cigars)
    shapes = [_exons_of(cigar) for cigar in coded.dictionary.to_pylist()]
    sizes, which = np.array([len(shape) for shape in shapes], np.int64), coded.indices.to_numpy()
    place, read = spans((np.cumsum(sizes) - sizes)[which], np.cumsum(sizes)[which])
    offsets = np.array([piece for shape in shapes for piece in shape], np.int64).reshape(-1, 2)[place]
    starts = reads.starts[read]
    return Batch(reads.names, reads.chrom[read], starts + offsets[:, 0], starts + offsets[:, 1], fragments=keys[read])


def _exons_of(cigar: str) -> list[tuple[int, int]]:
    pieces, start, end = [], 0, 0
    for length, operation in re.findall(r"(\d+)([MDN=X])", cigar):
        if operation == "N":
            pieces.append((start, end))
            start = end + int(length)
        end += int(length)
    return [*pieces, (start, max(end, start + 1))]
