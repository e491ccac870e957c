"""A table read by its layout's record."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from histnet_dask.errors import HistnetError
from histnet_dask.io.tables.base import Cells, Columns, Derived
from histnet_dask.io.tables.layouts.choosing import Choice, numeric_columns
from histnet_dask.io.tables.layouts.known import HEADERLESS, PLAIN, SUMMARISING
from histnet_dask.io.tables.layouts.record import Layout
from histnet_dask.io.tables.names import coordinate, coordinate_columns, spelt_like
from histnet_dask.io.tables.numbers import BLANKS, as_numbers, as_text, looks_numeric


class LaidOut(Derived):
    is_by_rows = True
    _is_piece = False

    def __init__(self, table: Cells, layout: Layout, choice: Choice) -> None:
        if layout.refusal:
            raise HistnetError(f"{table.path} seems to be a {layout.name}: {layout.refusal}.")
        self.layout = layout
        headings = table.names
        id_column = next((name for name in headings if _like(layout.id, name)), table.id)
        annotations = {name for name in headings if _like(layout.describing, name)} | table.annotations
        described = {"", id_column, *annotations, *table.labels, *filter(coordinate, headings)}
        others = [name for name in headings if name not in described and name not in table.spare]
        variables, strays = choice.among(others, table, layout)
        annotations.update(strays)
        described.update(strays)
        asked = {name.lower() for name in choice.wanted}
        kept = described | variables.keys() | {name for name in headings if name.lower() in asked}
        renamed = {old: new for old, new in variables.items() if old != new and new not in described}
        if id_column and (short := re.sub(r"[\W_]+cmd\W.*", "", id_column)) != id_column:
            renamed[id_column] = short

        super().__init__(table, [renamed.get(name, name) for name in headings if name in kept])
        self.renamed = renamed
        self.id = renamed.get(id_column or "", id_column)
        self.annotations = annotations - {id_column}
        if layout.values or layout.opening:
            self.variables = {renamed.get(name, name) for name in variables}
        self.may_be_counts = layout.may_be_counts
        self._kept = [j for j, name in enumerate(headings) if name in kept]
        self._variables = [j for j, name in enumerate(headings) if name in variables]
        self._blank = "0" if choice.no_value == "zero" else "nan"
        numeric = numeric_columns(table, list(variables)) if choice.no_value else []
        self._with_blanks = [headings.index(name) for name in numeric]
        self._flags = [j for j, name in enumerate(headings) if _like(layout.flags, name)]
        self._id = headings.index(id_column) if id_column else 0
        self._places = coordinate_columns(headings)
        if layout.values and (taken := _what_was_taken(renamed)):
            self.notes.append(f"took {taken}")
        if layout.base == 1 and "start" in self._places:
            self.notes.append("starts counted from 1, and now count from 0")

    @property
    def tool(self) -> str:
        return self.layout.name

    def account(self) -> list[str]:
        if not self.layout.name:
            return self.notes
        left_out, scattered = self.met["left out"], self.met["scattered"]
        rows = [f"left out {left_out:,} rows that are no features"] if left_out else []
        if scattered:
            rows.append(f"{scattered:,} rows have exons on several chromosomes, and are placed on the first")
        return ["; ".join([self.layout.name, *self.layout.treatment(), *self.notes, *rows])]

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        self.met["left out"] = self.met["scattered"] = self.met["rows"] = 0
        for columns, places in self.table.batches():
            if not len(places):
                continue
            self.met["rows"] += len(places)
            is_feature = ~self._not_features(columns)
            if not is_feature.all():
                self.met["left out"] += int((~is_feature).sum())
                columns = [column.filter(is_feature) for column in columns]
                places = places[is_feature]
            if len(places):
                self._place(columns, places)
                for j in self._with_blanks:
                    cells = as_text(columns[j])
                    columns[j] = pc.if_else(pc.is_in(cells, pa.array(BLANKS)), self._blank, cells)
                for j in self._variables:
                    columns[j] = self._mended(columns[j])
                yield [columns[j] for j in self._kept], places
        if not self._is_piece:
            self._require_announced_rows()

    def pieces(self, whole_files: bool = False) -> Sequence[Cells]:
        return [piece.piece(met=piece.met, _is_piece=True) for piece in super().pieces(whole_files)]

    def settle(self, met: Iterator[Counter[str]], whole_files: bool) -> None:
        super().settle(met, whole_files)
        summarising = {layout.name: layout for layout in SUMMARISING}
        self.layout = next((summarising[name] for name in self.met if name in summarising), self.layout)
        self._require_announced_rows()

    def _require_announced_rows(self) -> None:
        if self.header.rows not in (None, rows := self.met["rows"]):
            raise HistnetError(
                f"{self.path} has {rows:,} rows, and its first lines announce {self.header.rows:,}. If it is cut "
                "short, download or copy it again. If you changed its rows, correct the number there."
            )

    def _not_features(self, columns: Columns) -> np.ndarray:
        found = np.zeros(len(columns[0]), bool)
        for j in self._flags:
            found |= _matches(as_text(columns[j]), self.layout.flag)
        if self.layout.not_features and self.layout not in SUMMARISING:
            found |= _matches(columns[self._id], self.layout.not_features)
        text = _first_text(columns)
        for layout in SUMMARISING:
            rows = _matches(columns[self._id], layout.not_features)
            if text != self._id:
                # The ids may come after numbers. But so may a class, of which one is called ambiguous.
                rows |= _matches(columns[text], layout.not_features) & ~_matches(columns[text], "ambiguous")
            if rows.any() and self.layout in (PLAIN, HEADERLESS):
                self.layout = layout
                self.met[layout.name] = 1
            found |= rows
        return found

    def _place(self, columns: Columns, places: np.ndarray) -> None:
        """Makes regions 0-based, and those that list their exons span them."""
        separator = self.layout.exon_separator
        elsewhere = self._on_other_chromosomes(columns) if separator else None
        for role, j in self._places.items():
            if role in ("chrom", "strand") and separator:
                columns[j] = pc.list_element(pc.split_pattern(as_text(columns[j]), separator), 0)
            elif role in ("start", "end") and separator:
                which = np.fmin if role == "start" else np.fmax
                columns[j] = self._outermost(columns[j], which, elsewhere, places)
            if role == "start" and self.layout.base == 1:
                starts, texts = as_numbers(columns[j], self.decimal)
                if len(texts):
                    raise self._no_position(places[texts[0]], columns[j][texts[0]])
                # HOMER's windows can begin before their chromosome does.
                columns[j] = pa.array(np.maximum(starts, 1) - 1)

    def _on_other_chromosomes(self, columns: Columns) -> np.ndarray | None:
        """For each exon, whether it lies on another chromosome than its row's first. A gene can be on X and on Y."""
        if "chrom" not in self._places:
            return None
        lists = pc.split_pattern(as_text(columns[self._places["chrom"]]), self.layout.exon_separator)
        rows = pc.list_parent_indices(lists)
        elsewhere = pc.not_equal(lists.flatten(), pc.list_element(lists, 0).take(rows)).to_numpy(zero_copy_only=False)
        self.met["scattered"] += len(np.unique(rows.to_numpy()[elsewhere]))
        return elsewhere if elsewhere.any() else None

    def _outermost(self, cells: pa.Array, which: np.ufunc, skipped: np.ndarray | None, places: np.ndarray) -> pa.Array:
        lists = pc.split_pattern(as_text(cells), self.layout.exon_separator)
        positions, texts = as_numbers(lists.flatten(), self.decimal)
        if len(texts):
            row = pc.list_parent_indices(lists)[texts[0]].as_py()
            raise self._no_position(places[row], cells[row])
        if skipped is not None:
            if len(skipped) != len(positions):
                raise HistnetError(f"{self.path}: some rows list more chromosomes than exons, or fewer. Mend them.")
            positions = np.where(skipped, np.nan, positions)
        return pa.array(which.reduceat(positions, lists.offsets[:-1].to_numpy()))

    def _no_position(self, place: int, cell: pa.Scalar) -> HistnetError:
        return HistnetError(f"{self.where(place)}: {cell.as_py()!r} is no position. Write a whole number there.")

    def _mended(self, cells: pa.Array) -> pa.Array:
        """With the layout's own signs for missing and for zero put right. Text is left for `scan` to report."""
        layout = self.layout
        if layout.truth_values:
            words = pc.index_in(pc.ascii_lower(as_text(cells)), pa.array(["false", "true"]))
            return cells if words.null_count else words
        if layout.missing is None and not layout.empty_is_zero:
            return cells
        values, texts = as_numbers(cells, self.decimal)
        if len(texts):
            return cells
        if layout.empty_is_zero:
            return pa.array(np.where(np.isnan(values), 0, values))
        return pa.array(np.where(values == layout.missing, np.nan, values))


def _first_text(columns: Columns) -> int:
    """The first column that does not begin with a number."""
    firsts = (cells[0].as_py() for cells in columns)
    return next((j for j, cell in enumerate(firsts) if isinstance(cell, str) and not looks_numeric(cell)), 0)


def _like(pattern: str, name: str) -> bool:
    return bool(pattern and spelt_like(pattern, name))


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    if not pa.types.is_string(cells.type) and not pa.types.is_large_string(cells.type):
        return np.zeros(len(cells), bool)
    cells = cells.fill_null("")
    # One search of all the cells as one text is several times as fast, and mostly finds nothing.
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells.cast(pa.string())), "")
    if not pc.match_substring_regex(text, pattern)[0].as_py():
        return np.zeros(len(cells), bool)
    return pc.match_substring_regex(cells, rf"^\s*(?:{pattern})\s*$").to_numpy(zero_copy_only=False)


def _what_was_taken(renamed: dict[str, str]) -> str:
    """What the first heading has beside its sample's name, such as LFQ intensity."""
    sides = (max(old.rsplit(new, 1), key=len) for old, new in renamed.items() if new in old)
    return next(sides, "").strip(" ._:")
