"""Finding a table's header among its first rows, below any titles and comments."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from histnet_dask.errors import HistnetError
from histnet_dask.io.tables.names import ID_NAME
from histnet_dask.io.tables.numbers import MISSING, looks_numeric

#: A line's number, from 1, and its cells.
Row = tuple[int, list[str]]

_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[?!])")


def is_comment(line: str) -> bool:
    return line.startswith("#") and not _SPREADSHEET_ERROR.match(line)


def tidy_name(cell: str) -> str:
    """A header cell without deepTools' quotes, stray spaces and line breaks."""
    name = " ".join(unicodedata.normalize("NFC", cell).split())
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] and name[0] in "'\"" else name


def filled(cells: list[str]) -> list[str]:
    """A row without the empty cells that spreadsheets pad it with. Its first stays."""
    return cells[: max((j for j, cell in enumerate(cells) if cell), default=0) + 1]


@dataclass(frozen=True)
class Header:
    """What a file's first lines say. Only a known layout's say more than the names."""

    #: The last line above the rows.
    line: int = 0
    #: One for each cell of a row; empty for an unnamed column.
    names: list[str] = field(default_factory=list)
    #: The file has no header, and these names are ours.
    is_made_up: bool = False
    #: The name of the layout that the lines tell.
    layout: str = ""
    id: str | None = None
    #: Columns that describe rows.
    annotations: Sequence[str] = ()
    #: How many rows the file announces.
    rows: int | None = None
    #: How the line after the last row begins.
    closing: str = ""
    #: For the user.
    note: str = ""
    #: Why the table cannot be read without --names.
    doubt: str = ""
    #: For the layout's `reshape`.
    facts: Mapping[str, Any] = field(default_factory=dict)


class NoHeaderError(HistnetError):
    """The table begins with its data, which are the `rows`."""

    def __init__(self, message: str, rows: Sequence[Row] = ()) -> None:
        super().__init__(message)
        self.rows = rows


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The most common number of cells in a row (the later on a tie), and how many rows have it."""
    return Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0]


def _has_number(cells: Sequence[str]) -> bool:
    return any(map(looks_numeric, cells))


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or cell.lower() in MISSING or cell.lower().lstrip("+-") == "inf"


def _is_data(cells: list[str], below: Sequence[Row]) -> bool:
    """Whether a row has numbers wherever the rows below do. Names may be numbers, under a plain first name."""
    if ID_NAME.fullmatch(cells[0]):
        return False
    alike = [row for _, row in below[:20] if len(row) == len(cells)]
    over_numbers = [
        cells[j]
        for j, column in enumerate(zip(*alike, strict=True))
        if 2 * sum(map(looks_numeric, column)) > len(column)
    ]
    return any(over_numbers) and all(map(_is_value, over_numbers))


class _Shape:
    """What most of a table's rows are like, and so what its header must be like."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.width = usual_width(rows)[0]
        self.body = [cells for _, cells in rows if len(cells) == self.width]
        # Spreadsheets leave empty columns at the sides, and titles in them. So the last rows say which are in use.
        last_rows = (self.body[1:] or self.body)[-50:]
        self.used = [j for j in range(self.width) if any(cells[j] for cells in last_rows)]

    def names_in(self, cells: list[str], below: Sequence[Row]) -> list[str] | None:
        """The row as a name for each column, if it names all that are in use but perhaps the first."""
        names = [tidy_name(cell) for cell in cells]
        while len(names) > self.width and not names[-1]:
            names.pop()
        next_row = below[0][1] if below else []
        if len(names) == self.width - 1 and len(next_row) == self.width:
            rows_end_in_separator = not any(row[-1] for row in self.body)
            if rows_end_in_separator:
                names.append("")
            elif _has_number(next_row):
                # R writes no name over its row names.
                names.insert(0, "")
        if len(names) == self.width and any(names) and all(names[j] for j in self.used[1:]):
            return names
        return None


def _commented_header(above: Row, rows: Sequence[Row], shape: _Shape, over_data: bool) -> Header | None:
    """The header that the line `above` the rows is, if it starts with # and yet is no comment."""
    line, cells = above
    first = cells[0]
    if not is_comment(first):
        return None
    if not over_data:
        # Over a row that could be the header itself, it takes #name with no space, and a table of text alone.
        has_numbers = any(map(_has_number, shape.body[1:20]))
        if has_numbers or not re.match(r"#[^# ]", first):
            return None
    cells = [first.lstrip("# "), *cells[1:]]
    if len(cells) > shape.width and not cells[0]:
        del cells[0]
    # Words in one cell, or "Source: x", would pass for the header of a table of two columns.
    if cells[0].endswith(":") or (len(filled(cells)) == 1 and len(shape.used) > 1):
        return None
    names = shape.names_in(cells, rows)
    return Header(line, names) if names else None


def _no_header(plain: Sequence[Row], data: int, where: str, width: int) -> HistnetError:
    """The error for a table whose row number `data` holds data, and has no header above it."""
    # Rows with empty cells were passed over as titles.
    while data and _is_data(plain[data - 1][1], plain[data:]):
        data -= 1
    message = f"{where} has no header that names each of its {width} columns: line {plain[data][0]} holds data already."
    if any(sum(map(bool, title)) > 1 for _, title in plain[:data]):
        gaps = " If columns are lined up with spaces, an empty cell is lost: separate them with tabs or commas."
        is_wider = any(len(title) > width for _, title in plain[:data])
        return HistnetError(f"{message} Name every column on the line above it.{gaps * is_wider}")
    return NoHeaderError(message, plain[data:])


def find_header(rows: Sequence[Row], where: str) -> Header:
    """The first row that names every column, but perhaps the first. Refuses a table with none."""
    plain = [(line, cells) for line, cells in rows if not is_comment(cells[0])]
    if not plain:
        raise HistnetError(f"{where} has no rows.")
    shape = _Shape(plain)
    for i, (line, cells) in enumerate(plain):
        below = plain[i + 1 :]
        names = shape.names_in(cells, below)
        if names is None:
            continue
        is_data = _is_data(cells, below) if len(plain) > 1 else _has_number(cells)
        above = [row for row in rows if row[0] < line]
        if above and (header := _commented_header(above[-1], plain[i:], shape, is_data)):
            return header
        if is_data:
            raise _no_header(plain, i, where, shape.width)
        return Header(line, names)
    raise HistnetError(f"{where} seems to be no table: no line names each of its {shape.width} columns. Add a header.")
