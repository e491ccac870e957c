"""Which layout a table has."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.base import Cells
from histnet_dask.io.tables.header import Header, NoHeaderError, Row, find_header
from histnet_dask.io.tables.layouts.headerless import may_be_header
from histnet_dask.io.tables.layouts.known import CLOSED, LAYOUTS, PLAIN
from histnet_dask.io.tables.layouts.record import Layout
from histnet_dask.io.tables.names import coordinate_columns, spelt_like
from histnet_dask.io.tables.numbers import as_numbers, as_text


def header_of(rows: Sequence[Row], path: Path, names_given: bool) -> Header:
    """The header, with the name of the layout that it tells, if any. `names_given` settles that there is none."""
    for layout in LAYOUTS:
        if layout.opening and (header := layout.opening(rows, path)):
            return replace(header, layout=layout.name)
    try:
        return find_header(rows, str(path))
    except NoHeaderError as error:
        data = error.rows
    for layout in LAYOUTS:
        if layout.headerless and (header := layout.headerless(data, path)):
            if not header.id and not names_given and may_be_header(data):
                raise HistnetError(
                    f"{path}, line {data[0][0]} could be data, or a header of numbers. If it is the header, name its "
                    "first column id. If the table has no header, name the columns with --names."
                )
            if header.doubt and not names_given:
                raise HistnetError(f"{path}: {header.doubt}")
            return replace(header, layout=layout.name, is_made_up=True)
    raise AssertionError("The last layout takes any table with no header.")


def layout_of(table: Cells, pattern: str | None = None) -> Layout:
    """By its first lines, or else by its columns. A column of lengths has the last word on what starts count from.

    The `pattern` of --values settles between layouts.
    """
    layout = next((each for each in LAYOUTS if each.name == table.header.layout), None) or _by_columns(table, pattern)
    if layout.base is not None and not layout.exon_separator and _lists_exons(table):
        layout = replace(layout, exon_separator=",")
    base = _base_by_lengths(table) if layout.lengths_tell_base and not layout.exon_separator else None
    if base is None or base == (layout.base or 0):
        return layout
    return replace(layout, base=base) if layout.name else CLOSED


def _by_columns(table: Cells, pattern: str | None) -> Layout:
    """R's tools add their columns to one another's tables, so a table can have several of their layouts."""
    found = [
        layout
        for layout in LAYOUTS
        if layout.columns and all(any(spelt_like(each, name) for name in table.names) for each in layout.columns)
    ]
    if not found:
        return PLAIN
    first = found[0]
    if not pattern:
        _refuse_rivals(table, found)
    if first.values or first.refusal:
        return first
    layouts = [first, *(layout for layout in found[1:] if not layout.id and not layout.refusal)]
    # That columns are named by files, or that a table comes from R, is not worth saying of a tool's own.
    tools = [layout for layout in layouts if layout is first or layout.describing]
    return replace(
        first,
        name=" and ".join(layout.name for layout in tools),
        base=next((layout.base for layout in layouts if layout.base is not None), None),
        describing="|".join(layout.describing for layout in layouts if layout.describing),
        named_by_files=any(layout.named_by_files for layout in layouts),
    )


def _refuse_rivals(table: Cells, found: list[Layout]) -> None:
    """Two tools' tables may have been merged."""
    taken: dict[tuple[str, ...], str] = {}
    for layout in found:
        matches = (tuple(name for name in table.names if spelt_like(each, name)) for each in layout.values)
        if columns := next(filter(None, matches), ()):
            taken.setdefault(columns, layout.name)
    if len(taken) > 1:
        both = " and ".join(f"{name} ({listing(columns, 2)})" for columns, name in taken.items())
        raise HistnetError(f"{table.path} has the values of {both}. Choose some with a pattern, as --values takes it.")


def _lists_exons(table: Cells) -> bool:
    """As deepTools does under --metagene. A comma before four digits groups no thousands."""
    j = coordinate_columns(table.names).get("start")
    if j is None or not (head := table.head()):
        return False
    return bool(pc.any(pc.match_substring_regex(as_text(head[j]), r"^[\d,]+,\d{4,}$")).as_py())


def _base_by_lengths(table: Cells) -> int | None:
    columns = coordinate_columns(table.names)
    if not {"start", "end", "length"} <= columns.keys() or not (head := table.head()):
        return None
    start, end, length = (as_numbers(head[columns[role]], table.decimal)[0] for role in ("start", "end", "length"))
    excess = np.asarray(length, float) - end + start
    return next((base for base in (0, 1) if (excess == base).all() and (start >= base).all()), None)
