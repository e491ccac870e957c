"""CRAM and SAM, through htslib."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pysam
from isal import isal_zlib

from histnet_dask.errors import HistnetError
from histnet_dask.io.binary import bytes_at, cut_short, file_ends
from histnet_dask.io.files import on_disk, open_text, reading
from histnet_dask.io.tracks.alignments import Alignments, Fragments
from histnet_dask.io.tracks.base import Batch, Format, Request, Track

_BATCH = 2**16
#: htslib's bits for every field up to TLEN, and so for no bases.
_CRAM_FIELDS = b"required_fields=0x1ff"
_CRAM_END_BYTES = 38
_CRAM_DEFINITION_BYTES = 26


def _alignments(records: list[pysam.AlignedSegment], spliced: bool) -> Alignments:
    numbers = [
        (
            record.reference_id,
            record.reference_start,
            record.reference_end or 0,
            record.flag,
            record.mapping_quality,
            record.next_reference_id,
            record.next_reference_start,
            record.template_length,
        )
        for record in records
    ]
    names = pd.util.hash_array(np.array([record.query_name for record in records], object), categorize=False)
    cigars = [record.cigartuples or [] for record in records] if spliced else []
    operations = np.array([16 * length + kind for cigar in cigars for kind, length in cigar], np.uint32)
    counts = np.array([len(cigar) for cigar in cigars]) if spliced else np.zeros(len(records), np.int64)
    stops = np.cumsum(counts)
    return Alignments(*[*np.array(numbers).T, stops - counts, stops, names, operations])


def _batches(records: Iterator[pysam.AlignedSegment], spliced: bool) -> Iterator[Alignments]:
    while some := list(islice(records, _BATCH)):
        yield _alignments(some, spliced)


def _fragments(
    records: Iterator[pysam.AlignedSegment], chromosomes: list[str], request: Request, tally: Counter[str]
) -> Iterator[Batch]:
    fragments = Fragments(chromosomes, request, tally)
    yield from map(fragments.of, _batches(records, request.spliced))
    yield from fragments.orphans()


class Sam(Track):
    """Of the header, only the chromosomes are read, as of a BAM's."""

    def __init__(self, path: Path, format: Format) -> None:
        super().__init__(path, format)
        with reading(path, ValueError, KeyError), open_text(path, ragged=True) as file:
            header = takewhile(lambda line: line.startswith("@"), file)
            tags = [dict(re.findall(r"\t(SN|LN):(\S+)", line)) for line in header if line.startswith("@SQ")]
            self._references = {each["SN"]: int(each["LN"]) for each in tags}
        if not self._references:
            raise HistnetError(f"{path} has no @SQ lines, which name its chromosomes. Write it with samtools view -h.")
        self.sizes = self._references

    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        return _fragments(self._records(), list(self._references), request, tally)

    def _records(self) -> Iterator[pysam.AlignedSegment]:
        pysam.set_verbosity(0)
        header = pysam.AlignmentHeader.from_references(list(self._references), list(self._references.values()))
        with reading(self.path), open_text(self.path, ragged=True) as file:
            for number, line in enumerate(file, 1):
                if line.startswith("@") or not line.strip():
                    continue
                try:
                    yield pysam.AlignedSegment.fromstring("\t".join(line.rstrip().split("\t", 11)[:11]), header)
                except ValueError:
                    raise HistnetError(
                        f"{self.path}, line {number} is no SAM record: the file is damaged or cut short."
                    ) from None


@contextmanager
def _blank_reference(sizes: dict[str, int]) -> Iterator[str]:
    """An indexed FASTA with one unknown base for each chromosome.

    For a slice of several chromosomes, htslib loads their sequences although no bases are asked for. Given these, it
    looks no further, on disk or on the network.
    """
    with tempfile.TemporaryDirectory() as folder:
        fasta = Path(folder, "blank.fa")
        fasta.write_text(">blank\nN\n")
        Path(f"{fasta}.fai").write_text("".join(f"{name}\t1\t7\t1\t2\n" for name in sizes), encoding="utf-8")
        yield str(fasta)


class Cram(Track):
    def __init__(self, path: Path, format: Format) -> None:
        super().__init__(path, format)
        start, end = file_ends(path, _CRAM_END_BYTES)
        if not start.startswith(b"CRAM"):
            raise HistnetError(f"{path} is not a CRAM file.")
        if b"EOF" not in end:
            raise cut_short(path)
        self._has_checksums = start[4] >= 3
        # The header is in the first container, which begins with its length.
        header = int.from_bytes(start[_CRAM_DEFINITION_BYTES:][:4], "little") + 2**16
        with reading(path, ValueError), on_disk(path, header) as copy, self._open(copy) as file:
            self._references = dict(zip(file.references, file.lengths, strict=True))
        self.sizes = self._references

    def _open(self, copy: Path, reference: str | None = None) -> Any:
        pysam.set_verbosity(0)
        settings: Any = [_CRAM_FIELDS]
        return pysam.AlignmentFile(str(copy), "rc", reference_filename=reference, format_options=settings)

    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        with reading(self.path, ValueError, IndexError), on_disk(self.path) as copy:
            if self._has_checksums:
                _check_blocks(copy)
            with _blank_reference(self._references) as reference, self._open(copy, reference) as file:
                yield from _fragments(file.fetch(until_eof=True), list(self._references), request, tally)


def _varint(file: BinaryIO, most_bytes: int = 4) -> int:
    """CRAM's ITF-8, or LTF-8 with 8 for `most_bytes`: the first byte's leading ones count the bytes that follow."""
    first = file.read(1)[0]
    following = min(8 - (first ^ 0xFF).bit_length(), most_bytes)
    number = int.from_bytes(bytes([first & 0xFF >> following]) + file.read(following))
    # ITF-8 uses only the low half of a fifth byte.
    return number >> 8 << 4 | number & 15 if following == most_bytes == 4 else number


def _check_sum(file: BinaryIO, start: int) -> None:
    """Of the bytes from `start` to here, against the CRC that follows."""
    content = bytes_at(file, start, file.tell() - start)
    if isal_zlib.crc32(content) != int.from_bytes(file.read(4), "little"):
        raise ValueError(f"the block at byte {start:,} fails its checksum")


def _check_blocks(path: Path) -> None:
    """htslib checks only the blocks that it decodes, and most of a CRAM is bases and qualities."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(_CRAM_DEFINITION_BYTES)
        while (container := file.tell()) < size:
            length = int.from_bytes(file.read(4), "little")
            # The reference, start, span and records; then the record counter and the bases.
            for most_bytes in (4, 4, 4, 4, 8, 8):
                _varint(file, most_bytes)
            blocks = _varint(file)
            for _landmark in range(_varint(file)):
                _varint(file)
            _check_sum(file, container)
            end = file.tell() + length
            for _ in range(blocks):
                if (block := file.tell()) >= end:
                    break
                file.seek(2, 1)
                _content_id, packed_size, _size = (_varint(file) for _ in range(3))
                file.seek(min(packed_size, length), 1)
                _check_sum(file, block)
            file.seek(end)
