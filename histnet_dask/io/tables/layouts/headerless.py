"""Names for the columns of a table that has no header."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.files import format_of
from histnet_dask.io.tables.header import Header, Row, usual_width
from histnet_dask.io.tables.names import CHROMOSOME
from histnet_dask.io.tables.numbers import as_numbers

_BED = ["name", "score", "strand", "thick_start", "thick_end", "item_rgb", "exons", "exon_sizes", "exon_starts"]
_PEAK = ["signal_value", "p_value", "q_value", "summit"]
_CHR = r"chr[\w.-]+"
#: Also where thousands are grouped, which is put right or refused later.
_POSITION = r"\d+|[1-9]\d{0,2}([.,]\d{3})+"
_COVERAGE = ["covered_bases", "length", "covered_share"]
_MIN_ROWS_TO_JUDGE = 20
#: These are told by their numbers alone, so --names can overrule them.
GUESSED = ("score", *_PEAK)
#: A peak's q follows from its p, though a broad peak's are both means over its bases.
_LEAST_CORRELATION = 0.99
#: Most summits lie at least so many bases into their peak, also where a caller gives very short ones.
_LEAST_SUMMIT = 3


class OnlyIntervalsError(HistnetError):
    """The file has no values. With this `header` it can still give another table its coordinates."""

    def __init__(self, message: str, header: Header | None = None) -> None:
        super().__init__(message)
        self.header = header or Header()


class _FirstCells:
    """A column's first cells."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells
        self.values, texts = as_numbers(pa.array(cells, pa.string()), None)
        has_numbers = not np.isnan(self.values).all()
        self.is_text = bool(len(texts)) and not has_numbers
        self.is_whole = has_numbers and not (self.values > np.floor(self.values)).any()

    def matches(self, pattern: str | re.Pattern[str]) -> bool:
        return all(re.fullmatch(pattern, cell) for cell in self.cells)


def _columns(rows: Sequence[Row]) -> list[_FirstCells]:
    """Without the empty ones that a spreadsheet leaves at the right."""
    width = usual_width(rows)[0]
    columns = list(zip(*(cells for _, cells in rows if len(cells) == width), strict=True))
    while not any(columns[-1]):
        columns.pop()
    return [_FirstCells(cells) for cells in columns]


def _numbered(known: list[str], width: int) -> list[str]:
    return known + [f"column_{j + 1}" for j in range(len(known), width)]


def may_be_header(rows: Sequence[Row]) -> bool:
    """Whether the first row's numbers could name the columns, as times or 0, 1, 2 do."""
    first = rows[0][1]
    columns = [column for column in _columns(rows[:50]) if not np.isnan(column.values[0])]
    steps = np.diff([column.values[0] for column in columns])
    if not len(steps) or (steps <= 0).any() or _interval_at(_columns(rows[:50])) is not None:
        return False
    is_word = not re.search(r"\d", first[0])
    is_even = len(steps) > 1 and bool((steps == steps[0]).all()) and len(columns) == len(first)
    over_fractions = all(column.values[0] % 1 == 0 and not column.is_whole for column in columns)
    return is_word or is_even or over_fractions


def numbered_header(rows: Sequence[Row], path: Path) -> Header:
    columns = _columns(rows)
    has_positions = len(columns) > 2 and columns[0].matches(_CHR) and columns[1].is_whole
    known = ["chrom", "position"] if has_positions else []
    return Header(rows[0][0] - 1, _numbered(known, len(columns)))


def _interval_at(columns: list[_FirstCells]) -> int | None:
    """The column of chromosomes, which is the first or follows the ids."""
    return next((j for j in range(min(2, len(columns) - 2)) if _is_interval(*columns[j : j + 3])), None)


def _is_interval(chrom: _FirstCells, start: _FirstCells, end: _FirstCells) -> bool:
    are_whole = start.is_whole and end.is_whole
    if chrom.matches(_CHR) and start.matches(_POSITION) and end.matches(_POSITION):
        return not (are_whole and (end.values < start.values).any())
    if not are_whole or (end.values <= start.values).any():
        return False
    rows = len(chrom.cells)
    repeats = 2 * len(set(chrom.cells)) <= rows
    if chrom.is_text:
        return repeats or chrom.matches(CHROMOSOME)
    # Chromosomes 1, 2, 3 could be counts. But counts repeat in the next column too, and starts do not.
    return repeats and 2 * len(set(start.cells)) > rows and bool(CHROMOSOME.fullmatch(chrom.cells[0]))


def intervals_header(rows: Sequence[Row], path: Path) -> Header | None:
    columns = _columns(rows)
    first = _interval_at(columns)
    if first is None:
        return None
    start, end, *others = columns[first + 1 :]
    extras, unclear = ([], []) if first else _bed_columns(start.values, end.values, others, path.name)
    ids = ["id"] if first else []
    names = _numbered([*ids, "chrom", "start", "end", *extras], len(columns))
    added = _added_by_bedtools(columns, first, first + 3 + len(extras))
    names = [added.get(j, name) for j, name in enumerate(names)]
    _refuse_repeats(columns[: first + 3 + len(extras)], path)
    id_column = "name" if "name" in names and len(set(others[0].cells)) > 1 else "id" if first else None
    annotations = [name for name in names if name in (*_BED, *_PEAK, *added.values()) and name != id_column]
    note = "column_5 was taken as a variable: if it is BED's score, --exclude it" if extras == ["name"] else ""
    header = Header(rows[0][0] - 1, names, id=id_column, annotations=annotations, note=note)
    if unclear:
        header = replace(header, doubt=_doubt(unclear, names[3 + len(extras) :]))
    if len(extras) == len(others) or (len(others) == 1 and format_of(path) in ("bedgraph", "bdg", "bg")):
        raise OnlyIntervalsError(
            f"{path} seems to be a BED file of regions, reads, peaks or signal, with no columns beyond its own. "
            "Give it to histnet count, as --regions or in the sample sheet.",
            header,
        )
    return header


def _doubt(unclear: list[str], free: list[str]) -> str:
    return (
        f"{listing(free[: len(unclear)])} could be a peak's own {listing(unclear)}, or values that were added to it. "
        "Name the columns of values with --names, which counts from the last column."
    )


def _added_by_bedtools(columns: list[_FirstCells], first: int, free: int) -> dict[int, str]:
    """Names for those columns, from number `free` on, that are no values of a track."""
    start, end = columns[first + 1].values, columns[first + 2].values
    found: dict[int, str] = {}
    # coverage follows its count with these three, each time that it is run.
    for j in range(free + 1, len(columns) - 2):
        if (columns[j + 1].values == end - start).all() and (columns[j].values <= end - start).all():
            found |= {j + k: f"{name}_{j + 1}" if found else name for k, name in enumerate(_COVERAGE)}
    # multiinter begins with the number and the list of the files that cover a region.
    covering = [column.values for column in columns[5:]]
    if len(covering) > 1 and np.isin(covering, (0, 1)).all() and (np.sum(covering, axis=0) == columns[3].values).all():
        found |= {3: "num", 4: "list"}
    # intersect and closest add the columns of another file, and then perhaps the overlap or the distance.
    chroms = np.array(columns[first].cells)
    for j in range(free, len(columns) - 2):
        other, begins, ends, *rest = columns[j:]
        is_met = np.array(other.cells) == chroms
        if other.is_text and is_met.any() and (is_met | (begins.values == -1)).all() and ends.is_whole:
            own = len(rest) if j > free else len(_bed_columns(begins.values, ends.values, rest, "")[0])
            found |= {k: f"other_{k - j + 1}" for k in range(j, j + 3 + own)}
            overlap = np.minimum(end, ends.values) - np.maximum(start, begins.values)
            last = np.abs(columns[-1].values)
            if any((last == np.maximum(each, 0))[is_met].all() for each in (overlap, 1 - overlap)):
                found[len(columns) - 1] = "overlap_or_distance"
            break
    return found


def _refuse_repeats(described: list[_FirstCells], path: Path) -> None:
    regions = list(zip(*(column.cells for column in described), strict=True))
    if len(regions) >= _MIN_ROWS_TO_JUDGE and 2 * len(set(regions)) < len(regions):
        raise HistnetError(
            f"{path} has several rows for each region, as bedtools writes with coverage -d, coverage -hist or "
            "intersect -wa -wb. Give a table with one row for each, as multicov, map or coverage -counts writes it."
        )


def _bed_columns(
    start: np.ndarray, end: np.ndarray, others: list[_FirstCells], file: str
) -> tuple[list[str], list[str]]:
    """The names of those columns after the first three that are BED's or a peak file's; and those that may follow."""
    if len(others) < 3 or not others[2].matches("[-+.*]"):
        if not others or not others[0].is_text:
            return [], []
        counts_follow = len(others) > 2 and all(column.is_whole for column in others[2:])
        return _BED[:2] if counts_follow and not others[1].is_whole else _BED[:1], []
    own, rest = _BED[:3], others[3:]
    if len(rest) >= 2 and all(_within(column.values, start, end) or column.matches("0") for column in rest[:2]):
        if len(rest) >= 6 and any("," in cell for cell in rest[4].cells):
            own, rest = _BED, rest[6:]
        elif not all(column.matches("0") for column in rest[:2]):
            has_colour = len(rest) >= 3 and rest[2].matches(r"0|\.|\d+,\d+,\d+")
            return _BED[:6] if has_colour else _BED[:5], []
    named = re.search("(narrow|broad|gapped)peak", file.lower())
    kind = named[1] if named else ""
    sure, possible = _peak_columns(rest[:4] if own == _BED[:3] else rest[:3], end - start, others[2], kind)
    return own + _PEAK[:sure], _PEAK[sure:possible]


def _within(values: np.ndarray, start: np.ndarray, end: np.ndarray) -> bool:
    return bool(((start <= values) & (values <= end)).all())


def _is_count(column: _FirstCells) -> bool:
    return column.is_whole and bool((column.values >= 0).all())


def _peak_columns(rest: list[_FirstCells], lengths: np.ndarray, strand: _FirstCells, kind: str) -> tuple[int, int]:
    """How many of these are surely a peak's signal, p, q and summit, and how many may be.

    `kind` is narrow, broad or gapped, where the file's name says so.
    """
    if len(rest) < 3 or all(map(_is_count, rest[:3])):
        return 0, 0
    p, q, *after = (column.values for column in rest[1:])
    # Peak callers give no strand, and write -1 for what they did not work out.
    is_unstranded = strand.matches("[.*]")
    is_ordered = is_unstranded and bool((q <= p).all())
    follows = is_ordered and np.ptp(p) > 0 < np.ptp(q) and np.corrcoef(p, q)[0, 1] > _LEAST_CORRELATION
    is_peak = bool(kind) or follows or any((column.values == -1).all() for column in rest)
    has_count = bool(after) and _is_count(rest[3])
    is_inside = has_count and kind != "broad" and bool((after[0] <= lengths).all())
    is_central = is_inside and 0.3 < np.median(after[0] / lengths) < 0.7
    if after and ((after[0] == -1).all() or kind == "narrow" or (is_central and (is_peak or is_unstranded))):
        return 4, 4
    if not is_peak:
        return 0, 3 if is_ordered or (is_unstranded and has_count) else 0
    # slop moves a peak's start, and leaves the offset of its summit as it was.
    return 3, 4 if is_inside and np.median(after[0]) >= _LEAST_SUMMIT else 3
