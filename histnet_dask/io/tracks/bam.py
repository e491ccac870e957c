"""BAM. With an index, several tasks read one file."""

import math
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib

from histnet_dask.errors import HistnetError
from histnet_dask.io.binary import bytes_at, cut_short, file_ends
from histnet_dask.io.files import reading
from histnet_dask.io.tracks.alignments import Fragments
from histnet_dask.io.tracks.bam_records import BLOCK_START, Point, indexed_offsets, read_alignments, read_header
from histnet_dask.io.tracks.base import Batch, Format, Request, Track

_PART_BYTES = 2**23
#: The bases for which an index has one offset.
_INDEX_WINDOW = 2**14
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_FAULTS: tuple[Any, ...] = ValueError, struct.error, zlib.error, isal_zlib.error


class Bam(Track):
    def __init__(self, path: Path, format: Format) -> None:
        super().__init__(path, format)
        start, end = file_ends(path, len(_BGZF_END))
        if not start.startswith(BLOCK_START):
            raise HistnetError(f"{path} is not a BAM file.")
        if end != _BGZF_END:
            raise cut_short(path)
        with reading(path, *_FAULTS):
            references, self._first = read_header(path)
        self._last = (path.stat().st_size, 0)
        self._chromosomes = [name for name, _ in references]
        self.sizes = dict(references)

    def parts(self, request: Request, most: int) -> list[Any]:
        """Each is four points: its records lie between the middle two, and their mates between the outer two.

        A file without an index that fits it is one part.
        """
        indexes = self.path.with_name(f"{self.path.name}.bai"), self.path.with_suffix(".bai")
        index = next((file for file in indexes if file.is_file()), None)
        size = self._last[0]
        if index is None or request.spliced or size <= 2 * _PART_BYTES:
            return [None]
        try:
            offsets = indexed_offsets(index)
        except (OSError, ValueError, IndexError, TypeError):
            return [None]

        def point(i: int) -> Point:
            if i <= 0:
                return self._first
            return self._last if i >= len(offsets) else divmod(int(offsets[i]), 2**16)

        part_numbers = (offsets >> 16) // max(_PART_BYTES, size // most)
        cuts = np.flatnonzero(np.diff(part_numbers)) + 1
        margin = 2 + math.ceil(request.options.max_fragment / _INDEX_WINDOW)
        bounds = pairwise([0, *cuts.tolist(), len(offsets)])
        parts = [[point(i) for i in (start - margin, start, stop, stop + margin)] for start, stop in bounds]
        with self.path.open("rb") as file:
            found = {bytes_at(file, at, 4) for at in sorted({at for part in parts for at, _ in part} - {size})}
        return parts if found == {BLOCK_START} else [None]

    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        before, start, stop, after = part or (self._first, self._first, self._last, self._last)
        references = len(self._chromosomes)
        fragments = Fragments(self._chromosomes, request, tally)
        with reading(self.path, *_FAULTS):
            yield from map(fragments.of, read_alignments(self.path, start, stop, references))
            if part and fragments.lacks_mates():
                for margin in ((before, start), (stop, after)):
                    for alignments in read_alignments(self.path, *margin, references):
                        fragments.note_first_mates(alignments)
        yield from fragments.orphans()
