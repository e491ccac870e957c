"""A table of regions × variables as a dataset, or as an experiment with a dataset for each condition and time.

The file is read twice, a batch at a time: once to learn what every column holds, and once to keep it.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import xarray as xr

from histnet_dask.errors import HistnetError
from histnet_dask.io.tables.adding import add_table, existing_cells, shared_tracks
from histnet_dask.io.tables.declared import design_attributes
from histnet_dask.io.tables.design import Design
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.io.tables.replicates import Pooling, pooling
from histnet_dask.io.tables.samples import ColumnSheet
from histnet_dask.io.tables.scanned import ScannedTable, TablesLike
from histnet_dask.io.tables.storing import write_datasets
from histnet_dask.provenance import recording
from histnet_dask.signatures import keyword_options
from histnet_dask.store.datasets import Draft, refuse_existing
from histnet_dask.store.experiments import experiments
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.reading import open_entry

#: Raise it whenever the same file and options give another dataset. Studies then import again.
REVISION = 6


def _poolings(table: ScannedTable, experiment: str) -> dict[str, Pooling]:
    """By the end of each dataset's name, which is '' where there are no conditions or times."""
    samples, unlisted = table.samples()
    found = {}
    for cell in table.sheet.cells or [""]:
        own = [sample for sample in samples if sample.design.cell in (cell, "")]
        design = next((sample.design for sample in own if sample.design.cell), Design())
        own = [replace(sample, design=sample.design.joining(design)) for sample in own]
        attrs = table.attrs | design_attributes(experiment, design) | {"unlisted": unlisted}
        attrs |= {"missing": table.missing(own), "shared": shared_tracks(table, own, design)}
        tracks = [(sample, table.values[sample.column]) for sample in own]
        found[cell] = pooling(tracks, table.rows, table.labels, attrs, table.options.per_kb, {})
    return found


def dataset_names(name: str, cells: Iterable[str]) -> list[str]:
    """Of the datasets that importing as `name` makes."""
    return [check_name(f"{name}-{cell}" if cell else name) for cell in cells] or [check_name(name)]


def _one_or_tree(datasets: dict[str, xr.Dataset]) -> xr.Dataset | xr.DataTree:
    return datasets[""] if "" in datasets else xr.DataTree.from_dict(datasets)


@keyword_options
def read_table(path: TablesLike, options: TableOptions) -> Any:
    """A table in memory: an xarray Dataset of `signal(region, variable)` with its rows' ids and coordinates.

    `path` is a file, or a pandas or Dask DataFrame, an Arrow frame or an AnnData; or a list of them to join.
    Replicates are pooled, and kept in `replicate_signal`. Where `samples` gives conditions or times, the result is a
    DataTree with a dataset for each.
    Refuses infinities, text among numbers, duplicate column names and replicates in different units.
    """
    table = ScannedTable(path, options, ColumnSheet(options.samples))
    poolings = _poolings(table, "").items()
    return _one_or_tree({cell: own.outline.in_memory(own.batches(table.batches())) for cell, own in poolings})


@keyword_options
def import_table(
    store: StorePath, name: str, path: TablesLike, *, force: bool = False, add: bool = False, options: TableOptions
) -> Any:
    """Streams a table of any length into `data/NAME` of a store, and returns it lazily, as `read_table` would.

    Conditions and times go to `data/NAME-CONDITION-TIME`. `force` replaces what is there. With `add`, the table's
    columns join those that NAME has, on the same rows; the result then has the datasets that changed.
    """
    names = import_into(store, name, path, options, force, add)
    opened = Store.open(store)
    datasets = {own: open_entry(opened, f"data/{own}").to_dataset() for own in names}
    return _one_or_tree(
        {"" if [own] == names == [name] else own.removeprefix(f"{name}-"): datasets[own] for own in names}
    )


def import_into(
    path: StorePath, name: str, tables: TablesLike, options: TableOptions, force: bool, add: bool
) -> list[str]:
    """`import_table`, giving only the datasets' names. They appear all together or not at all."""
    if force and add:
        raise HistnetError("--add keeps what is there, and --force replaces it. Give one of them.")

    def refuse() -> None:
        if add:
            existing_cells(Store.open(path), name, sheet)
        for each in [] if add else dataset_names(name, sheet.cells):
            refuse_existing(path, f"data/{each}", force, "add to it with --add, ")
        if not (add or force or sheet.cells or Store.absent(path)) and name in experiments(Store.open(path)):
            raise HistnetError(
                f"{path} already has the experiment {name}. Choose another name, or add to it with --add."
            )

    with recording():
        sheet = ColumnSheet(options.samples)
        refuse()
        table = ScannedTable(tables, options, sheet, on_cluster=True)
        poolings = {} if add else _poolings(table, name)
        with Store.writing(path, create=True) as store:
            refuse()
            entries = add_table(store, name, table) if add else {}
            named = zip(dataset_names(name, poolings), poolings.values(), strict=False)
            drafts = [Draft.begin(store, own_name, own.outline) for own_name, own in named]
            targets = [(own, draft.writer) for own, draft in zip(poolings.values(), drafts, strict=True)]
            for draft, written in zip(drafts, write_datasets(table, targets), strict=True):
                entries[draft.name] = draft.finish(written)
            store.publish({f"data/{own_name}": attrs for own_name, attrs in entries.items()})
    return list(entries)
