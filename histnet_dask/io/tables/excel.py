"""Excel workbooks, which are held whole."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.files import ZIP_FAULTS, reading, without_sheet
from histnet_dask.io.tables.base import Cells, Columns, HeaderFinder, plain_header
from histnet_dask.io.tables.header import Row, is_comment


class Workbook(Cells):
    """The one sheet that holds a table, or the one named as in book.xlsx#Sheet2."""

    def __init__(self, path: Path, decimal: str | None, find: HeaderFinder) -> None:
        rows = _table_rows(*without_sheet(path))
        header = find(rows[:1000], path) if rows else plain_header(rows, path)
        # A workbook holds numbers as such, whatever mark Excel shows them with.
        super().__init__(path, header.names, "." if decimal else None, header)
        below = [(place, cells) for place, cells in rows if place > header.line]
        if header.closing:
            below = [(place, cells) for place, cells in below if cells[0] != header.closing]
        self._rows = [(place, cells) for place, cells in below if not is_comment(cells[0])]
        self.comments = len(below) - len(self._rows)

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        if self._rows:
            places, cells = zip(*self._rows, strict=True)
            columns = list(zip(*cells, strict=True))[: len(self.names)]
            yield [pa.array(column, pa.string()) for column in columns], np.array(places)


def _table_rows(file: Path, wanted: str) -> list[Row]:
    # It takes a sixth of a second to load, and most tables are no workbooks.
    import openpyxl

    # openpyxl warns of styles and other parts that hold no values.
    with reading(file, *ZIP_FAULTS), warnings.catch_warnings(action="ignore"), open(file, "rb") as handle:
        try:
            book = openpyxl.load_workbook(handle, read_only=True, data_only=True)
            sheets = {sheet.title: _rows(sheet) for sheet in book.worksheets if sheet.title == wanted or not wanted}
        except (KeyError, SyntaxError, ValueError) as error:
            raise HistnetError(f"{file} is damaged, or not an Excel workbook ({error}).") from None
    if wanted and not sheets:
        raise unknown("sheet", wanted, book.sheetnames, str(file))
    tables = [name for name, rows in sheets.items() if _is_table(rows)]
    if len(tables) > 1:
        raise HistnetError(f"{file} has tables on the sheets {listing(tables)}. Name one: '{file}#{tables[0]}'.")
    return sheets[tables[0]] if tables else max(sheets.values(), key=len)


def _is_table(rows: list[Row]) -> bool:
    """Whether several rows have several cells. Notes have one."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    return sum(count > 1 for count in filled) > 1


def _rows(sheet: Any) -> list[Row]:
    """Without empty rows and columns."""
    sheet.reset_dimensions()
    cells = [["" if v is None else str(v).strip() for v in row] for row in sheet.iter_rows(values_only=True)]
    used = sorted({j for row in cells for j, cell in enumerate(row) if cell})
    return [(i, [row[j] if j < len(row) else "" for j in used]) for i, row in enumerate(cells, 1) if any(row)]
