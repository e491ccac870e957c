"""ChromHMM's input files: one for each cell type and chromosome, with a row for each bin and no coordinates."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa

from histnet_dask.errors import HistnetError
from histnet_dask.io.tables.base import Cells, Columns, Derived
from histnet_dask.io.tables.header import Header, Row, filled, is_comment, tidy_name
from histnet_dask.io.tables.names import CHROMOSOME, coordinate
from histnet_dask.io.tables.numbers import as_numbers, looks_numeric

#: So many titles and comments may stand above the two lines of the header, or between them.
_MAX_TITLES = 5
_SAMPLED_ROWS = 20
_CHR = re.compile(r"chr[\dA-Z]\S*")
_CALLS = (0, 1, 2)


def _header(rows: Sequence[Row], is_named_so: bool) -> Header | None:
    """A file whose name does not say that it is ChromHMM's must name a chromosome, and begin with calls."""
    rows = [row for row in rows if not is_comment(row[1][0])]
    for i, (line, cells) in enumerate(rows[1 : _MAX_TITLES + 2], 1):
        place = _place([filled(above) for _, above in rows[:i]], is_named_so)
        names = [tidy_name(cell) for cell in filled(cells)]
        body = [row for _, row in rows[i + 1 : i + 1 + _SAMPLED_ROWS]]
        if not (place and body and _could_name(names, filled(body[-1]))):
            continue
        columns = dict(zip(names, zip_longest(*body, fillvalue=""), strict=False))
        read = {name: as_numbers(pa.array(column, pa.string()), None) for name, column in columns.items()}
        remarks = [name for name, (values, texts) in read.items() if len(texts) and np.isnan(values).all()]
        # With coordinates or ids of its own, it is a plain table under a title.
        if any(map(coordinate, names)) or (names[0] in remarks and not is_named_so):
            return None
        if is_named_so or all(_are_calls(values).all() for values, _ in read.values()):
            facts = {"cell_type": place[0], "chrom": place[1]}
            return Header(line, names, annotations=remarks, note=f"cell type {place[0]}", facts=facts)
    return None


def _could_name(names: list[str], row: list[str]) -> bool:
    """Whether these could be the marks over that row, and are no title and no chromosome."""
    if any(looks_numeric(name) or _CHR.fullmatch(name) for name in names):
        return False
    return len(names) >= len(row) and any(map(looks_numeric, row))


def _place(above: list[list[str]], is_named_so: bool) -> list[str] | None:
    """Of the lines above the marks, that of the cell type and the chromosome. Only a `chr` is sure at a distance."""
    if len(above[-1]) == 2 and CHROMOSOME.fullmatch(above[-1][1]):
        return above[-1]
    pairs = [cells for cells in above if len(cells) == 2]
    found = [cells for cells in pairs if _CHR.fullmatch(cells[1])] or (pairs if is_named_so else [])
    return found[-1] if found else None


def _are_calls(values: np.ndarray) -> np.ndarray:
    return np.isin(values, _CALLS) | np.isnan(values)


def signal_header(rows: Sequence[Row], path: Path) -> Header | None:
    """Only its name tells a file of counts, whose first bins are mostly 0 too."""
    return _header(rows, is_named_so=True) if re.search(r"_(control)?signal\.txt", path.name) else None


def binary_header(rows: Sequence[Row], path: Path) -> Header | None:
    return _header(rows, is_named_so="_binary.txt" in path.name)


class BinCoordinates(Derived):
    """Gives each row its chromosome, start and end."""

    def __init__(self, table: Cells) -> None:
        super().__init__(table, ["chrom", "start", "end", *table.names])

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        size = self.header.facts["bin_size"]
        done = 0
        for columns, places in self.table.batches():
            starts = (done + np.arange(len(places))) * size
            done += len(places)
            chrom = pa.repeat(self.header.facts["chrom"], len(places))
            yield [chrom, pa.array(starts), pa.array(starts + size), *self._values(columns, places)], places

    def _values(self, columns: Columns, places: np.ndarray) -> Columns:
        return columns


class BinaryBins(BinCoordinates):
    def _values(self, columns: Columns, places: np.ndarray) -> Columns:
        calls = []
        for name, cells in zip(self.table.names, columns, strict=True):
            if name in self.annotations:
                calls.append(cells)
                continue
            values, texts = as_numbers(cells, None)
            wrong = ~_are_calls(values)
            wrong[texts] = True
            if wrong.any():
                raise HistnetError(
                    f"{self.where(places[wrong.argmax()])} has {cells[wrong.argmax()].as_py()!r}, and ChromHMM's "
                    "binarised files have 0, 1 or 2. If these are counts, end the file's name in _signal.txt."
                )
            calls.append(pa.array(values))
        return calls
