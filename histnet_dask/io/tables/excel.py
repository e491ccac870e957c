"""Excel workbooks, which are held whole."""

import warnings
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.files import ZIP_FAULTS, reading, without_sheet
from histnet_dask.io.tables.base import Cells, Columns, HeaderFinder, plain_header
from histnet_dask.io.tables.header import Row, is_comment

#: Merged cells: their lines, and their places within a row.
Range = tuple[range, range]


class Workbook(Cells):
    """The one sheet that holds a table, or the one named as in book.xlsx#Sheet2.

    With `merged`, the merged ranges below the header have their value in every cell. A merged title stays one cell.
    """

    def __init__(self, path: Path, decimal: str | None, find: HeaderFinder, merged: bool) -> None:
        rows, ranges = _table_rows(*without_sheet(path), merged)
        header = find(rows[:1000], path) if rows else plain_header(rows, path)
        # A workbook holds numbers as such, whatever mark Excel shows them with.
        super().__init__(path, header.names, "." if decimal else None, header)
        below = [(place, cells) for place, cells in rows if place > header.line]
        if header.closing:
            below = [(place, cells) for place, cells in below if cells[0] != header.closing]
        self._rows = [(place, cells) for place, cells in below if not is_comment(cells[0])]
        self.met["comments"] = len(below) - len(self._rows)
        _fill(dict(self._rows), ranges)

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        if self._rows:
            places, cells = zip(*self._rows, strict=True)
            columns = list(zip(*cells, strict=True))[: len(self.names)]
            yield [pa.array(column, pa.string()) for column in columns], np.array(places)


def _fill(rows: dict[int, list[str]], ranges: list[Range]) -> None:
    for lines, columns in ranges:
        if lines[0] in rows and (value := rows[lines[0]][columns[0]]):
            for line in filter(lines.__contains__, rows):
                rows[line][columns.start : columns.stop] = [value] * len(columns)


def _table_rows(file: Path, wanted: str, merged: bool) -> tuple[list[Row], list[Range]]:
    # It takes a sixth of a second to load, and most tables are no workbooks.
    import openpyxl

    # openpyxl warns of styles and other parts that hold no values.
    with reading(file, *ZIP_FAULTS), warnings.catch_warnings(action="ignore"), file.open("rb") as handle:
        try:
            book = openpyxl.load_workbook(handle, read_only=True, data_only=True)
            sheets = {sheet.title: _rows(sheet) for sheet in book.worksheets if sheet.title == wanted or not wanted}
            if wanted and not sheets:
                raise unknown("sheet", wanted, book.sheetnames, str(file))
            title = _the_table(file, {title: rows for title, (rows, _) in sheets.items()})
            rows, used = sheets[title]
            return rows, _merged_ranges(book[title], used) if merged else []
        except (KeyError, SyntaxError, ValueError) as error:
            raise HistnetError(f"{file} is damaged, or not an Excel workbook ({error}).") from None


def _the_table(file: Path, sheets: dict[str, list[Row]]) -> str:
    tables = [name for name, rows in sheets.items() if _is_table(rows)]
    if len(tables) > 1:
        raise HistnetError(f"{file} has tables on the sheets {listing(tables)}. Name one: '{file}#{tables[0]}'.")
    return tables[0] if tables else max(sheets, key=lambda name: len(sheets[name]))


def _merged_ranges(sheet: Any, used: list[int]) -> list[Range]:
    """openpyxl gives them only if it loads every sheet whole, and a sample sheet may lie beside a large table."""
    from openpyxl.utils import range_boundaries
    from openpyxl.xml.functions import iterparse

    with sheet._get_source() as source:
        bounds = [range_boundaries(tag.get("ref")) for _, tag in iterparse(source) if tag.tag.endswith("}mergeCell")]
    return [
        (range(top, bottom + 1), range(used.index(left - 1), bisect_left(used, right)))
        for left, top, right, bottom in bounds
        if top and left and left - 1 in used
    ]


def _is_table(rows: list[Row]) -> bool:
    """Whether several rows have several cells. Notes have one."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    return sum(count > 1 for count in filled) > 1


def _rows(sheet: Any) -> tuple[list[Row], list[int]]:
    """Without empty rows and columns; and the places of the columns that are left."""
    sheet.reset_dimensions()
    cells = [["" if v is None else str(v).strip() for v in row] for row in sheet.iter_rows(values_only=True)]
    used = sorted({j for row in cells for j, cell in enumerate(row) if cell})
    return [(i, [row[j] if j < len(row) else "" for j in used]) for i, row in enumerate(cells, 1) if any(row)], used
