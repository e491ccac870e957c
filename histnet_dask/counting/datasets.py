"""Counting a sheet's tracks into a store."""

import xarray as xr

from histnet_dask.counting.counted import count_tracks
from histnet_dask.counting.jobs import plan_jobs
from histnet_dask.counting.options import CountOptions
from histnet_dask.counting.plan import make_plan
from histnet_dask.counting.selecting import selected_rows
from histnet_dask.counting.writing import changes, files_table, write_datasets
from histnet_dask.io.files import user_table
from histnet_dask.options import TableLike, TableSource
from histnet_dask.provenance import inherit, recording
from histnet_dask.signatures import keyword_options
from histnet_dask.store.layout import Store, StorePath
from histnet_dask.store.opening import StoredDataset
from histnet_dask.store.reading import open_entry

#: Raise it whenever the same files and options give another dataset. Studies then write their datasets again, from
#: the counts that they have. If the counts themselves change, raise `signatures.TALLY_REVISION` too.
REVISION = 5


@keyword_options
def count(
    store: StorePath, sheet: TableLike, *, force: bool = False, update: bool = False, options: CountOptions
) -> dict[str, xr.DataTree]:
    """Counts a sheet's tracks into a store, and returns the datasets, lazily, by name.

    A dataset that has the same regions gains the marks that it lacks. One whose regions or files differ is refused,
    unless `force` counts it afresh, or `update` makes it match the sheet by counting only what has changed.
    """
    names = count_into(store, user_table(sheet, "sheet"), options, force, update)
    return {name: open_entry(Store.open(store), f"data/{name}") for name in names}


def count_into(path: StorePath, sheet: TableSource, options: CountOptions, force: bool, update: bool) -> list[str]:
    """`count`, giving only the datasets' names."""
    with recording():
        plan = make_plan(sheet, options, lambda: [] if force or update else _stored_marks(path))
        # A refusal need not wait for another writer.
        if not Store.absent(path):
            opened = Store.open(path)
            opened.steadily(lambda: plan_jobs(plan, opened, force, update))
        with Store.writing(path, create=True) as store:
            jobs = plan_jobs(plan, store, force, update)
            with store.resumable("count", jobs[0].name) as folder:
                tracks = dict.fromkeys(row for job in jobs for rows in job.to_count.values() for row in rows)
                counted = count_tracks(plan, list(tracks), folder)
                # Every refusal comes before the first dataset is written.
                files = [files_table(counted, job) for job in jobs]
                rows = selected_rows(counted, jobs)
                for job in jobs:
                    if job.adds:
                        inherit(map(store.file_spelt, job.old.get("files_read", ())))
                datasets = zip(jobs, rows, files, strict=True)
                write_datasets(counted, [each for each in datasets if changes(plan, each[0])], store)
    return [job.name for job in jobs]


def _stored_marks(path: StorePath) -> list[str]:
    if Store.absent(path):
        return []
    store = Store.open(path)
    return store.steadily(
        lambda: [mark for name in store.names("data") for mark in StoredDataset.named(store, name).variables]
    )
