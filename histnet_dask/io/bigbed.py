"""bigBed, as the lines of the BED file that it was made from."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

from histnet_dask.io.bbi import FAULTS, Container
from histnet_dask.io.files import reading

ENDINGS = ("bb", "bigbed", "bignarrowpeak", "bigbroadpeak")
#: The chromosome's number, the start and the end; and then the other columns as text.
_RECORD = re.compile(rb"(.{12})([^\0]*)\0", re.DOTALL)


def bed_text(path: Path, characters: int) -> Iterator[str]:
    """Whole lines, about so many characters at a time."""
    container = Container(path, "bigBed")
    names = {number: name for name, number in container.numbers.items()}
    place = struct.Struct(f"{container.order}3I")
    lines = []
    held = 0
    with reading(path, *FAULTS), path.open("rb") as file:
        for offset, size in container.blocks(file)[["offset", "size"]].tolist():
            block = container.inflated(file, offset, size)
            for packed, rest in _RECORD.findall(block):
                chrom, start, end = place.unpack(packed)
                if not (end or rest):
                    raise ValueError("it has zeros in place of records")
                lines.append(f"{names[chrom]}\t{start}\t{end}\t{rest.decode(errors='replace')}\n")
            held += len(block)
            if held >= characters:
                yield "".join(lines)
                lines = []
                held = 0
    if lines:
        yield "".join(lines)
