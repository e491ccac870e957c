"""Text formats whose columns are known by their places: BED and its kin, GTF, GFF3, wig."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from histnet_dask.errors import HistnetError
from histnet_dask.io import bigbed
from histnet_dask.io.files import format_of, open_text, reading
from histnet_dask.io.tables.numbers import as_numbers, looks_numeric

BATCH_CHARACTERS = 2**23
_HEAD_CHARACTERS = 2**16
_SKIPPED = r"^(#|(track|browser)([ \t]|$)|[\s,;]*$)"
_MAX_POSITION = 2**38
#: From here on, a GTF's quotes belong to its attributes.
_ATTRIBUTES_COLUMN = 8


def matching(cells: pa.Array, pattern: str) -> np.ndarray:
    """Whether each cell has a match of a regular expression."""
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def text_of(path: Path, characters: int = BATCH_CHARACTERS) -> Iterator[str]:
    """Whole lines, about so many characters at a time."""
    if format_of(path) in bigbed.ENDINGS:
        yield from bigbed.bed_text(path, characters)
        return
    with reading(path), open_text(path) as file:
        while text := file.read(characters) + file.readline():
            yield text


def lines_of(path: Path, characters: int = BATCH_CHARACTERS) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """Batches of lines and their numbers, without comments, track lines and a GFF3's sequences."""
    first = 1
    is_gff = False
    for text in text_of(path, characters):
        lines = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").flatten()
        kept = np.flatnonzero(~matching(lines, _SKIPPED))
        if len(kept):
            is_gff |= lines[kept[0]].as_py().count("\t") == _ATTRIBUTES_COLUMN
        sequences = pc.index(pc.starts_with(lines, ">"), True).as_py() if is_gff else -1
        if sequences >= 0:
            kept = kept[kept < sequences]
        if len(kept):
            yield pc.ascii_trim(lines if len(kept) == len(lines) else lines.take(kept), " "), first + kept
        first += len(lines)
        if sequences >= 0:
            return


@dataclass(frozen=True)
class Records:
    """Some lines of a file, each cut into its cells. Columns count from 0, and messages count them from 1."""

    path: Path
    cells: pa.Array
    lines: np.ndarray
    #: The columns' names in lower case, where the file has them.
    header: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, which: slice | np.ndarray) -> "Records":
        """By a slice, a mask or positions."""
        if isinstance(which, slice):
            return replace(self, cells=self.cells[which], lines=self.lines[which])
        positions = np.flatnonzero(which) if which.dtype == bool else which
        return replace(self, cells=self.cells.take(positions), lines=self.lines[positions])

    @property
    def first(self) -> list[str]:
        """The first record's cells, less any empty ones at its end."""
        cells = [cell.strip(' "') for cell in self.cells[0].as_py()]
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        return cells

    @property
    def widths(self) -> np.ndarray:
        """Each record's number of cells."""
        return pc.list_value_length(self.cells).to_numpy()

    def refuse(self, wrong: np.ndarray, cause: str) -> None:
        """Refuses the first record that is `wrong`, if any."""
        if wrong.any():
            i = int(wrong.argmax())
            shown = " ".join(self.cells[i].as_py())[:80]
            raise HistnetError(f"{self.path}, line {self.lines[i]} ({shown}) {cause}.")

    def text(self, column: int) -> pa.Array:
        self.refuse(self.widths <= column, f"has no column {column + 1}")
        return pc.ascii_trim(pc.list_element(self.cells, column), ' "' if column < _ATTRIBUTES_COLUMN else " ")

    def strings(self, column: int) -> np.ndarray:
        return self.text(column).to_numpy(zero_copy_only=False)

    def are_numbers(self, *columns: int) -> bool:
        """Whether the first record has a number in each."""
        first = self.first
        return all(column < len(first) and looks_numeric(first[column]) for column in columns)

    def numbers(self, column: int) -> np.ndarray:
        """NaN where a value is missing."""
        values, texts = as_numbers(self.text(column), None)
        wrong = np.isinf(values)
        wrong[texts] = True
        self.refuse(wrong, f"has no finite number in column {column + 1}")
        return values

    def integers(self, column: int) -> np.ndarray:
        text = self.text(column)
        # Plain digits, as nearly every file has them, need none of the checks below.
        if pc.all(pc.ascii_is_decimal(text)).as_py() and pc.max(pc.binary_length(text)).as_py() < 12:
            return np.array(text.cast(pa.int64()))
        values = self.numbers(column)
        wrong = ~(np.abs(values) < _MAX_POSITION) | (values != np.rint(values))
        if pc.any(pc.match_substring(text, ".")).as_py():
            # 9.000 is nine thousand as some spreadsheets write it.
            wrong |= matching(text, r"\.\d{3}$")
        self.refuse(wrong, f"has no position in column {column + 1}")
        return values.astype(np.int64)

    def interval(self, start: int, end: int, base: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """0-based and half-open, from columns whose start counts from `base`."""
        starts = self.integers(start) - base
        ends = self.integers(end)
        self.refuse((starts < 0) | (ends < starts), "starts before its chromosome, or ends before it starts")
        return starts, ends

    def exon_lists(self, one: int, other: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Two columns of lists of integers, flattened, after the record that each entry is of."""
        lists = []
        for column in (one, other):
            text = pc.ascii_trim(self.text(column), ',"')
            self.refuse(~matching(text, r"^\d{1,11}(,\d{1,11})*$"), "has no list of exons")
            lists.append(pc.split_pattern(text, ","))
        sizes, other_sizes = (pc.list_value_length(each).to_numpy() for each in lists)
        self.refuse(sizes != other_sizes, "has lists of exons that differ in length")
        entries, other_entries = (pc.cast(each.flatten(), pa.int64()).to_numpy() for each in lists)
        return np.repeat(np.arange(len(self)), sizes), entries, other_entries

    def strands(self, column: int) -> np.ndarray:
        """1, −1, or 0 for none."""
        text = self.text(column)
        forward = pc.is_in(text, pa.array(["+", "1"])).to_numpy(zero_copy_only=False)
        reverse = pc.is_in(text, pa.array(["-", "-1", "−"])).to_numpy(zero_copy_only=False)
        return forward.astype(np.int8) - reverse


@dataclass(frozen=True)
class _Cutting:
    separator: str
    #: The titles and the header above the first record.
    skipped_lines: int
    #: Columns, such as a row index, that a header puts before the chromosome.
    skipped_columns: int
    header: tuple[str, ...]


def _layout(head: list[str]) -> _Cutting:
    separator = "\t" if "\t" in head[-1] else [*re.findall("[ ;,]", head[-1]), " "][0]
    rows = [[cell.strip(' "') for cell in line.split(None if separator == " " else separator)] for line in head]
    least = min(3, sum(map(bool, rows[-1])))
    is_record = [sum(map(bool, cells)) >= least and any(map(looks_numeric, cells)) for cells in rows]
    start = is_record.index(True) if any(is_record) else 0
    header = tuple(name.lower() for name in rows[start - 1]) if start else ()
    chrom = next((j for j, name in enumerate(header) if re.fullmatch(r"chr|chrom(osome)?|seqnames?", name)), None)
    if chrom is None or chrom + 1 == len(header) or not header[chrom + 1].endswith("start") or is_saf_header(header):
        return _Cutting(separator, start, 0, header)
    # R writes no name for its column of row names.
    unnamed = 1 if len(header) == len(rows[start]) - 1 else 0
    return _Cutting(separator, start, chrom + unnamed, header[chrom:])


def is_saf_header(header: tuple[str, ...]) -> bool:
    """featureCounts' regions, or HOMER's peaks: each has its id before its chromosome."""
    return header[1:4] == ("chr", "start", "end") and re.match(r"(gene|peak)[ _]?id", header[0]) is not None


def records_of(path: Path, characters: int = BATCH_CHARACTERS) -> Iterator[Records]:
    """Batches of records, cut at tabs or else at spaces, semicolons or commas. Titles and a header are passed over."""
    layout = None
    for lines, numbers in lines_of(path, characters):
        if layout is None:
            layout = _layout(lines[:10].to_pylist())
            lines = lines[layout.skipped_lines :]
            numbers = numbers[layout.skipped_lines :]
        by_spaces = layout.separator == " "
        cells = pc.ascii_split_whitespace(lines) if by_spaces else pc.split_pattern(lines, layout.separator)
        if layout.skipped_columns:
            cells = pc.list_slice(cells, layout.skipped_columns)
        yield Records(path, cells, numbers, layout.header)
    if layout is None:
        raise HistnetError(f"{path} has no records.")


def head_of(path: Path) -> Records:
    return next(records_of(path, _HEAD_CHARACTERS))


def read_chrom_sizes(path: Path) -> dict[str, int]:
    """From a chrom.sizes or a .fai file."""
    sizes: dict[str, int] = {}
    for records in records_of(path):
        sizes.update(zip(records.strings(0), records.integers(1).tolist(), strict=True))
    return sizes
