"""Text tables as people save them, in batches of cells that know their line numbers."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from histnet_dask.errors import HistnetError
from histnet_dask.io.files import compression, lines_between, open_text, reading
from histnet_dask.io.tables.base import Cells, Columns, HeaderFinder
from histnet_dask.io.tables.header import Row, is_comment, usual_width
from histnet_dask.io.tables.names import coordinate
from histnet_dask.io.tables.numbers import decimal_mark, looks_numeric
from histnet_dask.io.truncation import incomplete

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_BLANK = ' \t;,|"\n\u00a0\x1a'
#: How a line begins that may be no row.
_UNUSUAL_STARTS = _BLANK + "#!"
_UNUSUAL_LINE = re.compile(f"\n[{re.escape(_UNUSUAL_STARTS)}]")
_WORD = re.compile(r'"(?:[^"]|"")*"|\S+')
_HEAD_LINES = 1000
_HEAD_CELLS = 50_000
_BATCH_CHARACTERS = 2**23
_LONGEST_CELL_LINES = 100
#: A piece has the lines that start in so many bytes of the file.
_PIECE_BYTES = 2**24
#: A place in a piece is the piece's number times this, plus its line in the piece.
_PIECE = 2**32


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = "\t".join(_WORD.findall(line))
        separator = "\t"
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _even_lines(lines: list[str], separator: str) -> int:
    """How many lines it cuts into the usual number of cells. A header that is one short, as R writes it, counts."""
    rows = [(0, _split(line.replace("\n", " "), separator)) for line in lines]
    width, count = usual_width(rows)
    widths = [len(cells) for _, cells in rows]
    above = widths[: widths.index(width)]
    has_short_header = width > 2 and above[-1:] == [width - 1]
    return count + has_short_header if width > 1 else 0


def _choose_separator(lines: list[str]) -> str:
    """A tab, which no cell holds, or else the separator that cuts the most lines evenly.

    csv.Sniffer and CleverCSV take the bars of GENCODE's ids, and the commas of lists of exons, for separators.
    """
    if 2 * _even_lines(lines, "\t") >= len(lines):
        return "\t"
    return max(_SEPARATORS, key=lambda separator: _even_lines(lines, separator))


def _is_prose(lines: list[str]) -> bool:
    words = "".join(lines).split()
    return 2 * _even_lines(lines, " ") < len(lines) and 4 * sum(map(looks_numeric, words)) < len(words)


class Delimited(Cells):
    """A table in a text file, separated by tabs, semicolons, commas, bars or spaces."""

    unit = "line"
    #: The number of the piece that it reads, if not the whole file.
    _piece: int | None = None
    _step = _PIECE_BYTES

    def __init__(self, path: Path, decimal: str | None, ignore: Sequence[str], find: HeaderFinder) -> None:
        self._file = path
        rows = self._first_rows()
        header = find(rows, path)
        super().__init__(path, header.names, decimal, header)
        width = len(self.names)
        body = [cells[:width] for line, cells in rows if line > header.line and len(cells) >= width]
        body = [cells for cells in body if not is_comment(cells[0])]
        self._head = list(zip(*body[: 1 + _HEAD_CELLS // width], strict=True))
        ignored = {name.lower() for name in ignore}
        heard = [cells for name, cells in zip(self.names, self._head, strict=False) if name.lower() not in ignored]
        self.decimal = decimal or decimal_mark(heard, self.separator, str(path))
        if not decimal and self.decimal != ",":
            self._refuse_points_in_positions()

    def _refuse_points_in_positions(self) -> None:
        """10.500 is no position, unless its point groups thousands."""
        for name, cells in zip(self.names, self._head, strict=False):
            pointed = [cell for cell in cells if "." in cell] if coordinate(name) in ("start", "end") else []
            if pointed and all(re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", cell) for cell in pointed):
                raise HistnetError(
                    f"{self.path}: the column {name!r} has positions such as {pointed[0]}. If points group "
                    "thousands, add --decimal , and if they are decimal points, --decimal ."
                )

    def _first_rows(self) -> list[Row]:
        """Without the empty ones. Sets the `separator`."""
        with reading(self._file), open_text(self._file) as file:
            head = list(islice(file, _HEAD_LINES))
            while head and is_comment(head[-1]) and (more := list(islice(file, _HEAD_LINES))):
                head += more
            plain = [line for line in head if line.strip(_BLANK) and not is_comment(line)]
            if not plain:
                raise HistnetError(f"{self._file} has no rows.")
            try:
                self.separator = _choose_separator(plain[:100])
                if self.separator == " " and _is_prose(plain[:100]):
                    raise HistnetError(f"{self._file} seems to be text, but no table. Give a TSV or CSV with a header.")
                whole = zip(*self._whole_rows(head, 1, file), strict=True)
                return [(line, _split(text, self.separator)) for line, text in whole if text.strip(_BLANK)]
            except csv.Error as error:
                raise HistnetError(f"{self._file} is not a table ({error}).") from None

    def head(self) -> Columns:
        return [pa.array(cells, pa.string()) for cells in self._head]

    def _whole_rows(self, lines: list[str], first: int, rest: Iterator[str]) -> tuple[list[int], list[str]]:
        """Line numbers and rows: a quoted cell may run over several lines, into the `rest` of the file."""
        start = r"\s" if self.separator == " " else re.escape(self.separator)
        open_quote = re.compile(rf'(?:^|{start}) *"(?:[^"]|"")*\Z')
        numbers = []
        rows = []
        number = first
        source = iter(lines)
        for line in source:
            spanned = 1
            while line.count('"') % 2 and not is_comment(line) and open_quote.search(line):
                more = next(source, None) or next(rest, None)
                if more is None or spanned > _LONGEST_CELL_LINES:
                    raise HistnetError(f'{self._file}, line {number}: a cell opens with " and never closes.')
                line += more
                spanned += 1
            numbers.append(number)
            rows.append(line)
            number += spanned
        return numbers, rows

    @property
    def files(self) -> list[Path]:
        return [self._file]

    def pieces(self, whole_files: bool = False) -> Sequence[Cells]:
        with reading(self._file):
            is_one = whole_files or self.header.closing or compression(self._file)
            count = 1 if is_one else -(-self._file.stat().st_size // _PIECE_BYTES)
        numbers = range(count) if count > 1 else [None]
        return [self.piece(_file=self._file.absolute(), _head=[], _piece=k, _step=_PIECE_BYTES) for k in numbers]

    def where(self, place: int) -> str:
        pieces, line = divmod(place, _PIECE)
        for k in range(pieces if self._piece is None else 0):
            line += len(lines_between(self._file, k * _PIECE_BYTES, (k + 1) * _PIECE_BYTES).splitlines())
        return super().where(line)

    def _open(self) -> TextIO:
        if self._piece is None:
            return open_text(self._file)
        content = lines_between(self._file, self._piece * self._step, (self._piece + 1) * self._step)
        return io.TextIOWrapper(io.BytesIO(content), "utf-8" if self._piece else "utf-8-sig")

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        """Columns of strings, and the line of each row. Empty lines and comments are passed over."""
        self.met["comments"] = 0
        self._is_closed = not self.header.closing
        skipped = 0 if self._piece else self.header.line
        first = (self._piece or 0) * _PIECE + skipped + 1
        with reading(self._file), self._open() as file:
            if len(above := list(islice(file, skipped))) < skipped:
                raise incomplete(self._file, "it ends above its header")
            # The header's last cell may be quoted, and run over more lines.
            first += "".join(self._whole_rows(above, 1, file)[1]).count("\n") - "".join(above).count("\n")
            while text := file.read(_BATCH_CHARACTERS) + file.readline():
                count = text.count("\n") + (not text.endswith("\n"))
                if self._is_plain(text) and (columns := self._parse(text, count)):
                    yield columns, np.arange(first, first + count)
                    first += count
                    continue
                lines = io.StringIO(text).readlines()
                numbers = list(range(first, first + count))
                if '"' in text:
                    numbers, lines = self._whole_rows(lines, first, file)
                first = numbers[-1] + lines[-1].count("\n")
                kept = [i for i, line in enumerate(lines) if line[0] not in _UNUSUAL_STARTS or self._is_row(line)]
                if kept:
                    places = np.array(numbers)[kept]
                    yield self._parse_lines([lines[i] for i in kept], places), places
        if not self._is_closed:
            raise incomplete(self._file, f"it lacks its last line, {self.header.closing}")

    def _is_plain(self, text: str) -> bool:
        """Whether each line is plainly a row, so that none need be looked at."""
        if self.separator == " " or '"' in text or text[0] in _UNUSUAL_STARTS:
            return False
        return _UNUSUAL_LINE.search(text) is None

    def _is_row(self, line: str) -> bool:
        """Takes note of a comment, and of the line that closes the table."""
        if self.header.closing and line.lstrip('" ').startswith(self.header.closing):
            self._is_closed = True
            return False
        if is_comment(line):
            self.met["comments"] += 1
            return False
        return bool(line.strip(_BLANK))

    def _parse(self, text: str, rows: int) -> Columns | None:
        """None unless the text is so many rows, each with a cell for every column."""
        names = [str(j) for j in range(len(self.names))]
        # In Arrow's own memory: a thread of Arrow's that lets go of Python's bytes as Python exits aborts the process.
        content = pa.scalar(text, pa.large_string()).as_buffer()
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(content),
                arrow_csv.ReadOptions(column_names=names, block_size=len(content) + 1),
                arrow_csv.ParseOptions(delimiter=self.separator.replace(" ", "\t"), newlines_in_values=True),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        return [column.combine_chunks() for column in table.columns] if len(table) == rows else None

    def _parse_lines(self, lines: list[str], numbers: np.ndarray) -> Columns:
        tabbed = ["\t".join(_WORD.findall(line)) + "\n" for line in lines] if self.separator == " " else lines
        return self._parse("".join(tabbed), len(lines)) or self._parse_slowly(lines, numbers)

    def _parse_slowly(self, lines: list[str], numbers: np.ndarray) -> Columns:
        """Allows for spaces before quotes and stray separators at a row's end, or finds the row at fault."""
        rows = []
        width = len(self.names)
        named = max(j for j, name in enumerate(self.names) if name) + 1
        for number, line in zip(numbers, lines, strict=True):
            try:
                cells = _split(line, self.separator)
            except csv.Error as error:
                raise HistnetError(f"{self.path}, line {number} cannot be read ({error}).") from None
            if len(cells) < named or any(cells[width:]):
                others = "the others have" if self.header.is_made_up else f"the header on line {self.header.line} has"
                raise HistnetError(
                    f"{self.path}, line {number} has {len(cells)} cells between "
                    f"{_SEPARATORS[self.separator]}, and {others} {width}. "
                    "Mend the line, or start it with # to skip it."
                )
            rows.append((cells + [""] * width)[:width])
        return [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
