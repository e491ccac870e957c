"""A table after its first reading: what each column is, and its rows a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from histnet_dask.clusters import progress
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.tables.base import Cells
from histnet_dask.io.tables.biological import split_names
from histnet_dask.io.tables.columns import assign_roles, coordinate, named
from histnet_dask.io.tables.declared import asked_kinds
from histnet_dask.io.tables.design import check_targets
from histnet_dask.io.tables.locating import located
from histnet_dask.io.tables.numbers import as_numbers, as_text
from histnet_dask.io.tables.opening import open_table
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.io.tables.replicates import Values
from histnet_dask.io.tables.samples import ColumnSample, ColumnSheet, from_names
from histnet_dask.io.tables.scanning import Spread
from histnet_dask.options import TableLike
from histnet_dask.stats.columns import MAX_DISTINCT
from histnet_dask.stats.hashing import row_keys
from histnet_dask.stats.kinds import kinds_of
from histnet_dask.store.growing import Extent, smallest_type
from histnet_dask.store.outline import Batch

#: The histogram of a column whose values all differ is twice its size, and is held until the import ends.
_MAX_HISTOGRAM_VALUES = 2**22
#: A table, or several to join.
TablesLike = TableLike | Sequence[TableLike]


def _for_columns(options: TableOptions, sheet: ColumnSheet, names: list[str]) -> TableOptions:
    """The options that give single columns their roles. Those that name a mark with replicates apply after pooling."""
    spelt = {name.lower() for name in names}
    marks = [*options.control, *sheet.columns]
    variables = [name for name in marks if name.lower() in spelt and name not in options.exclude]
    pooled = options.samples or any(label for _, label in split_names(names).values())
    expression = None if pooled and str(options.expression).lower() not in spelt else options.expression
    return options.model_copy(update={"expression": expression, "variable": (*options.variable, *variables)})


@dataclass(frozen=True)
class Conversion:
    """Of a table's cells to values and labels."""

    #: The variables' columns, and their type.
    variables: list[int]
    dtype: np.dtype
    #: Each label's column and type.
    labels: dict[str, tuple[int, np.dtype]]

    def batches(self, cells: Cells) -> Iterator[Batch]:
        for batch, places in cells.batches():
            values = np.empty((len(self.variables), len(places)), self.dtype)
            for row, j in zip(values, self.variables, strict=True):
                row[:] = as_numbers(batch[j], cells.decimal)[0]
            labels = {}
            for name, (j, dtype) in self.labels.items():
                if dtype.kind == "O":
                    labels[name] = as_text(batch[j]).to_numpy(zero_copy_only=False)
                else:
                    labels[name] = as_numbers(batch[j], cells.decimal)[0].astype(dtype)
            yield values.T, labels


class ScannedTable:
    def __init__(self, path: TablesLike, options: TableOptions, sheet: ColumnSheet, on_cluster: bool = False) -> None:
        self.options = options
        self.sheet = sheet
        self._keys: dict[tuple[str, ...], np.ndarray] = {}
        cells = open_table(path, options)
        options = _for_columns(options, sheet, [*cells.names, *cells.renamed])
        for name in filter(None, (options.id, options.expression, *options.label, *options.variable)):
            named(cells, name)
        excluded = [named(cells, name) for name in options.exclude]
        self.spread = Spread(cells, excluded, on_cluster)
        columns, self.rows = self.spread.columns, self.spread.rows
        self.cells, self.roles = cells, roles = located(
            cells, assign_roles(cells, columns, self.rows, options), self.rows
        )
        self.values = self._values()
        self.labels = {
            name: column.label_type(self.rows, placed=coordinate(column.name) in ("start", "end", "tss", "length"))
            for name, column in roles.labels.items()
        }
        self.labels |= {name: np.dtype(object) for name in ("chrom", "strand") if name in self.labels}
        self.attrs: dict[str, Any] = {
            "source": cells.path.name,
            "options": self.options.as_json(),
            "id": roles.id,
            "excluded": excluded,
            "labels": {name: column.name for name, column in roles.labels.items()},
            "decimal": cells.decimal or ".",
            "tool": cells.tool,
            "notes": cells.account() + roles.account(),
            "comment_lines": cells.met["comments"],
        }

    def _values(self) -> dict[str, Values]:
        columns, may_be_counts = self.roles.variables, self.cells.may_be_counts
        kinds = kinds_of([column.tally for column in columns], may_be_counts)
        continuous = [column.is_continuous for column in columns]
        are_many = sum(continuous) * min(self.rows, MAX_DISTINCT) > _MAX_HISTOGRAM_VALUES
        return {
            column.name: Values(
                j,
                kinds[j],
                column.tally,
                Extent(column.low, column.high, column.whole and column.numbers == self.rows, column.single),
                column.head,
                is_count=may_be_counts and column.whole and column.low >= 0,
                is_continuous=are_many and continuous[j],
            )
            for j, column in enumerate(columns)
        }

    def missing(self, samples: Sequence[ColumnSample]) -> dict[str, int]:
        """Of those of these columns that have gaps."""
        gaps = {column.name: self.rows - column.numbers for column in self.roles.variables}
        return {sample.column: gaps[sample.column] for sample in samples if gaps.get(sample.column)}

    def samples(
        self, marks: Sequence[str] = (), named_alike: Sequence[str] = ()
    ) -> tuple[list[ColumnSample], list[str]]:
        """What each column is, once for each of the sheet's conditions that it is in; and the columns left out.

        A dataset that is added to has these `marks`, and these tracks whose names may show them to be replicates.
        """
        options, source, columns = self.options, self.cells.path.name, list(self.values)
        listed = self.sheet.samples(columns, self.attrs["excluded"], source, self.cells.renamed)
        rest = [column for column in columns if column not in {sample.column for sample in listed}]
        others, unlisted_marks = [ColumnSample(column, column) for column in rest], set(rest)
        if options.replicates == "pool":
            others = from_names([*named_alike, *rest], source)[len(named_alike) :]
            unlisted_marks = {mark for mark, _ in split_names(rest).values()}
        if taken := unlisted_marks & {sample.mark for sample in listed}:
            raise HistnetError(
                f"{options.samples} does not list all the columns of {listing(taken)}. Add them, or exclude them."
            )
        samples = self._with_kinds(self._with_roles([*listed, *others]))
        unlisted = []
        if self.sheet.cells:
            # A column that nothing speaks of could be of any condition.
            unlisted = [
                s.column for s in samples[len(listed) :] if s.role == "mark" and s.column not in options.variable
            ]
        samples = sorted((s for s in samples if s.column not in unlisted), key=lambda s: self.values[s.column].place)
        known = [*marks, *(sample.mark for sample in samples)]
        return [replace(s, design=check_targets(s.design, known, self.sheet.target_places)) for s in samples], unlisted

    def _with_roles(self, samples: list[ColumnSample]) -> list[ColumnSample]:
        """An option can name a mark, or any of its columns."""
        roles: dict[str, str] = {}
        asked = [*((name, "control") for name in self.options.control), (self.options.expression, "expression")]
        for name, role in asked:
            if name is None:
                continue
            name = self.cells.renamed.get(name, name)
            marks = {s.mark for s in samples if name in (s.mark, s.column)}
            marks = marks or {s.mark for s in samples if name.lower() in (s.mark.lower(), s.column.lower())}
            if len(marks) != 1:
                raise unknown("variable", name, list(dict.fromkeys(s.mark for s in samples)), self.cells.path.name)
            if roles.setdefault(marks.pop(), role) != role:
                raise HistnetError(f"{name} is given two roles. A variable is a mark, a control or expression.")
        return [replace(sample, role=roles.get(sample.mark, sample.role)) for sample in samples]

    def _with_kinds(self, samples: list[ColumnSample]) -> list[ColumnSample]:
        """--kind overrules the sheet."""
        headings = {name: heading for heading, name in self.cells.renamed.items()}
        spellings = {k: [s.column, s.mark, headings.get(s.column, s.column)] for k, s in enumerate(samples)}
        asked = asked_kinds(self.options.kind, spellings, self.cells.path.name)
        pools = {(samples[k].mark, samples[k].design.cell) for k in asked}
        return [
            replace(s, design=replace(s.design, kind=asked.get(k, ""))) if (s.mark, s.design.cell) in pools else s
            for k, s in enumerate(samples)
        ]

    def row_keys(self, columns: Sequence[str]) -> np.ndarray:
        """By these labels. They take a reading of the file, and each dataset of an experiment asks for them."""
        if (wanted := tuple(columns)) not in self._keys:
            keys = [row_keys({name: labels[name] for name in wanted}) for _, labels in self.batches()]
            self._keys[wanted] = np.concatenate(keys)
        return self._keys[wanted]

    @property
    def conversion(self) -> Conversion:
        labels = {name: (self.roles.labels[name].index, dtype) for name, dtype in self.labels.items()}
        dtype = smallest_type(values.extent for values in self.values.values())
        return Conversion([column.index for column in self.roles.variables], dtype, labels)

    def batches(self) -> Iterator[Batch]:
        done = 0
        with progress.bar(f"Reading {self.cells.path.name}") as update:
            for values, labels in self.conversion.batches(self.cells):
                yield values, labels
                update(done := done + len(values), self.rows)
