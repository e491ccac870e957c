"""A table of regions × variables as a dataset.

The file is read twice, a batch at a time: once to learn what every column holds, and once to keep it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.clusters import progress
from histnet_dask.io.tables.biological import split_names
from histnet_dask.io.tables.columns import assign_roles, coordinate, named, scan
from histnet_dask.io.tables.locating import located
from histnet_dask.io.tables.numbers import as_numbers, as_text
from histnet_dask.io.tables.opening import open_table
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.io.tables.replicates import Pooling, Seen, poolings
from histnet_dask.io.tables.samples import ColumnSheet
from histnet_dask.options import TableLike
from histnet_dask.provenance import recording
from histnet_dask.signatures import keyword_options
from histnet_dask.stats.columns import MAX_DISTINCT
from histnet_dask.store.datasets import Batch, Outline, refuse_existing, save_dataset, smallest_type
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.reading import open_entry

#: Raise it whenever the same file and options give another dataset. Studies then import again.
REVISION = 3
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


def _without_histograms(pooling: Pooling, continuous: set[int]) -> Pooling:
    """The histogram of a column whose values all differ is twice its size, and is held until the import ends."""
    places = frozenset(j for j, (columns, _) in enumerate(pooling.sums) if continuous.intersection(columns))
    return replace(pooling, outline=replace(pooling.outline, continuous=places))


class _ScannedTable:
    def __init__(self, path: TablesLike, options: TableOptions, sheet: ColumnSheet) -> None:
        self._options = options
        self._sheet = sheet
        cells = open_table(path, options)
        options = _for_columns(options, sheet, [*cells.names, *cells.renamed])
        for name in filter(None, (options.id, options.expression, *options.label, *options.variable)):
            named(cells, name)
        excluded = [named(cells, name) for name in options.exclude]
        columns, rows = scan(cells, excluded)
        cells, roles = located(cells, assign_roles(cells, columns, rows, options), rows)
        self.cells, self.roles = cells, roles
        variables = roles.variables
        dtype = smallest_type(
            min(column.low for column in variables),
            max(column.high for column in variables),
            whole=all(column.whole and column.numbers == rows for column in variables),
            single=all(column.single for column in variables),
        )
        labels = {
            name: column.label_type(rows, placed=coordinate(column.name) in ("start", "end", "tss", "length"))
            for name, column in roles.labels.items()
        }
        labels |= {name: np.dtype(object) for name in ("chrom", "strand") if name in labels}
        attrs = {
            "source": cells.path.name,
            "id": roles.id,
            "excluded": excluded,
            "labels": {name: column.name for name, column in roles.labels.items()},
            "missing": {column.name: rows - column.numbers for column in variables if column.numbers < rows},
            "decimal": cells.decimal or ".",
            "tool": cells.tool,
            "notes": cells.account() + roles.account(),
            "comment_lines": cells.comments,
        }
        counts = [cells.may_be_counts and column.whole and column.low >= 0 for column in variables]
        self.outline = Outline(rows, [column.name for column in variables], counts, dtype, labels, attrs)

    def datasets(self) -> dict[str, Pooling]:
        """By condition, which is '' where there are none."""
        seen = {column.name: Seen(column.head, column.high) for column in self.roles.variables}
        outline = replace(self.outline, attrs=self.outline.attrs | {"options": self._options.as_json()})
        datasets = poolings(outline, seen, self._options, self._sheet, self.cells.renamed)
        continuous = {j for j, column in enumerate(self.roles.variables) if column.is_continuous}
        if len(continuous) * min(outline.rows, MAX_DISTINCT) <= _MAX_HISTOGRAM_VALUES:
            return datasets
        return {key: _without_histograms(own, continuous) for key, own in datasets.items()}

    def batches(self) -> Iterator[Batch]:
        outline = self.outline
        decimal = self.cells.decimal
        done = 0
        with progress.bar(f"Reading {self.cells.path.name}") as update:
            for batch, places in self.cells.batches():
                values = np.empty((len(outline.variables), len(places)), outline.dtype)
                for j, column in enumerate(self.roles.variables):
                    values[j] = as_numbers(batch[column.index], decimal)[0]
                labels = {}
                for name, dtype in outline.labels.items():
                    cells = batch[self.roles.labels[name].index]
                    if dtype.kind == "O":
                        labels[name] = as_text(cells).to_numpy(zero_copy_only=False)
                    else:
                        labels[name] = as_numbers(cells, decimal)[0].astype(dtype)
                yield np.ascontiguousarray(values.T), labels
                update(done := done + len(places), outline.rows)


def dataset_names(name: str, conditions: Iterable[str]) -> list[str]:
    """Of the datasets that importing as `name` makes."""
    return [check_name(f"{name}-{condition}" if condition else name) for condition in conditions] or [check_name(name)]


def _one_or_tree(datasets: dict[str, xr.Dataset]) -> xr.Dataset | xr.DataTree:
    return datasets[""] if "" in datasets else xr.DataTree.from_dict(datasets)


@keyword_options
def read_table(path: TablesLike, options: TableOptions) -> Any:
    """A table in memory: an xarray Dataset of `signal(region, variable)` with its rows' ids and coordinates.

    `path` is a file, or a pandas or Dask DataFrame, an Arrow frame or an AnnData; or a list of them to join.
    Replicates are pooled, and kept in `replicate_signal`. Where `samples` gives conditions, the result is a DataTree
    with a dataset for each.
    Refuses infinities, text among numbers, duplicate column names and replicates in different units.
    """
    table = _ScannedTable(path, options, ColumnSheet(options.samples))
    datasets = table.datasets()
    return _one_or_tree({key: own.outline.in_memory(own.batches(table.batches())) for key, own in datasets.items()})


@keyword_options
def import_table(store: StorePath, name: str, path: TablesLike, *, force: bool = False, options: TableOptions) -> Any:
    """Streams a table of any length into `data/NAME` of a store, and returns it lazily, as `read_table` would.

    Conditions go to `data/NAME-CONDITION`. `force` replaces what is there.
    """

    def refuse(names: list[str]) -> None:
        for each in names:
            refuse_existing(store, f"data/{each}", force)

    with recording():
        sheet = ColumnSheet(options.samples)
        refuse(dataset_names(name, sheet.cells))
        table = _ScannedTable(path, options, sheet)
        datasets = table.datasets()
        names = dict(zip(datasets, dataset_names(name, datasets), strict=True))
        with Store.writing(store, create=True) as target:
            refuse(list(names.values()))
            for key, own in datasets.items():
                save_dataset(target, names[key], own.outline, own.batches(table.batches()))
            return _one_or_tree({key: open_entry(target, f"data/{names[key]}").to_dataset() for key in datasets})
