"""The tables of UCSC's bigWigAverageOverBed and of bedtools unionbedg, which name few of their columns or none."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from histnet_dask.errors import HistnetError
from histnet_dask.io.tables.header import Header, Row, filled, usual_width
from histnet_dask.io.tables.numbers import as_numbers

_AVERAGES = ["size", "covered", "sum", "mean0", "mean"]


def _adds_up(columns: Sequence[Sequence[str]]) -> bool:
    """To the 6 digits that it prints."""
    size, covered, total, mean0, mean = (as_numbers(pa.array(column), None)[0] for column in columns)
    is_covered = bool(((covered <= size) & (size > 0)).all())
    return is_covered and np.allclose([mean0 * size, mean * covered], total, rtol=1e-3, atol=1e-5 * size)


def averages_header(rows: Sequence[Row], path: Path) -> Header | None:
    """Known by its arithmetic. -minMax adds two columns, and paste adds other outputs, with or without their names."""
    width, own = len(filled(rows[0][1])), len(_AVERAGES)
    columns = list(zip(*(row[:width] for _, row in rows if len(row) >= width), strict=True))
    if width <= own or not _adds_up(columns[1 : 1 + own]):
        return None
    starts = [j for j in range(1, width - own + 1) if _adds_up(columns[j : j + own])]
    names = ["name"]
    for number, (start, end) in enumerate(pairwise([*starts, width]), 1):
        has_extremes, has_name = divmod(end - start - own, 2)
        if has_extremes not in (0, 1) or (has_name and end == width):
            return None
        if has_name and columns[end - 1] != columns[0]:
            raise HistnetError(
                f"{path} has outputs of bigWigAverageOverBed side by side, but columns 1 and {end} name different "
                "regions. List the outputs themselves, and their rows are matched by name."
            )
        suffix = f"_{number}" if len(starts) > 1 else ""
        names += [name + suffix for name in [*_AVERAGES, *["min", "max"] * has_extremes, *["name"] * has_name]]
    return Header(rows[0][0] - 1, names, id="name")


def union_header(rows: Sequence[Row], path: Path) -> Header | None:
    """-header without -names leaves the values unnamed."""
    line, cells = rows[0]
    if filled(cells) != ["chrom", "start", "end"] or len(rows) < 2 or len(filled(rows[1][1])) < 5:
        return None
    numbered = [f"column_{j + 1}" for j in range(3, usual_width(rows[1:])[0])]
    return Header(line, [*cells[:3], *numbered], is_made_up=True)
