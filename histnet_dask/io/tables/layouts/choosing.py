"""Which of a table's columns are its values, and their names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.base import Cells
from histnet_dask.io.tables.layouts.families import as_regex, families, outside_the_family, strays
from histnet_dask.io.tables.layouts.record import Layout
from histnet_dask.io.tables.names import ID_NAME, sample_names, spelt_like
from histnet_dask.io.tables.numbers import BLANKS, as_numbers, as_text


def numeric_columns(table: Cells, headings: Sequence[str]) -> list[str]:
    """Those whose first cells are mostly numbers or blanks."""

    def is_numeric(cells: pa.Array) -> bool:
        texts = as_text(cells.take(as_numbers(cells, table.decimal)[1]))
        return 2 * len(texts.filter(pc.invert(pc.is_in(texts, pa.array(BLANKS))))) <= len(cells)

    head = dict(zip(table.names, table.head(), strict=False))
    return [name for name in headings if name in head and is_numeric(head[name][:200])]


def _matching(pattern: str, headings: Sequence[str]) -> list[str]:
    return [name for name in headings if spelt_like(pattern, name)]


@dataclass(frozen=True)
class Choice:
    """What the user has said of a table's columns."""

    #: Those that an option names. They are kept even where the layout would leave them out.
    wanted: Collection[str]
    #: That of --values.
    pattern: str | None = None
    no_value: str | None = None
    #: False where a sheet says which columns are samples.
    by_family: bool = False
    #: What --values takes before this table's pattern.
    prefix: str = ""

    def among(self, headings: list[str], table: Cells, layout: Layout) -> tuple[dict[str, str], list[str]]:
        """The headings that may be variables, with the name of each; and the numbers that only describe rows."""
        asked = as_regex(self.pattern) if self.pattern else ""
        if asked and not _matching(asked, headings):
            raise HistnetError(f"--values {self.pattern!r} matches no column of {table.path}: {listing(headings, 12)}.")
        if layout.values:
            pattern = asked or next((each for each in layout.values if _matching(each, headings)), "")
            if not pattern:
                raise HistnetError(
                    f"{table.path} seems to be of {layout.name}, but has no column of values by sample. Name them "
                    f"with a pattern, as in --values '{self.prefix}Area *'. It has: {listing(headings, 12)}."
                )
            return _named(_matching(pattern, headings), pattern, layout), []
        others = self._describing(headings, table, layout, asked)
        return _named([name for name in headings if name not in others], layout.heading or asked, layout), others

    def _describing(self, headings: list[str], table: Cells, layout: Layout, asked: str) -> list[str]:
        is_open = self.by_family and not layout.opening and not table.header.is_made_up
        if not (asked or layout.heading or (is_open and families(headings))):
            return []
        named = {name.lower() for name in self.wanted}
        free = [name for name in headings if name.lower() not in named and not ID_NAME.fullmatch(name)]
        numeric = numeric_columns(table, free)
        if asked:
            return [name for name in numeric if not spelt_like(asked, name)]
        if layout.heading:
            return strays(numeric, _matching(layout.heading, headings))
        return outside_the_family(numeric, str(table.path), self.prefix)


def _named(headings: list[str], pattern: str, layout: Layout) -> dict[str, str]:
    found = [spelt_like(pattern, name) if pattern else None for name in headings]
    names = [match[1] if match and match.groups() else name for name, match in zip(headings, found, strict=True)]
    if layout.named_by_files:
        names = sample_names(names, folders=bool(layout.heading))
    return dict(zip(headings, names if len(set(names)) == len(names) else headings, strict=True))
