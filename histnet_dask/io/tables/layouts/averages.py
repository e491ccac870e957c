"""The tables of UCSC's bigWigAverageOverBed and of bedtools unionbedg, which name few of their columns or none."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from histnet_dask.io.tables.header import Header, Row, filled, usual_width
from histnet_dask.io.tables.numbers import as_numbers

_AVERAGES = ["name", "size", "covered", "sum", "mean0", "mean", "min", "max"]


def averages_header(rows: Sequence[Row], path: Path) -> Header | None:
    """Known by its arithmetic, to the 6 digits that it prints. -minMax adds the last two columns."""
    width = len(filled(rows[0][1]))
    if width not in (6, 8):
        return None
    cells = zip(*(row[1:6] for _, row in rows if len(row) >= width), strict=True)
    size, covered, total, mean0, mean = (as_numbers(pa.array(column), None)[0] for column in cells)
    adds_up = np.allclose([mean0 * size, mean * covered], total, rtol=1e-3, atol=1e-5 * size)
    if not adds_up or not ((covered <= size) & (size > 0)).all():
        return None
    return Header(rows[0][0] - 1, _AVERAGES[:width], id="name")


def union_header(rows: Sequence[Row], path: Path) -> Header | None:
    """-header without -names leaves the values unnamed."""
    line, cells = rows[0]
    if filled(cells) != ["chrom", "start", "end"] or len(rows) < 2 or len(filled(rows[1][1])) < 5:
        return None
    numbered = [f"column_{j + 1}" for j in range(3, usual_width(rows[1:])[0])]
    return Header(line, [*cells[:3], *numbered], is_made_up=True)
