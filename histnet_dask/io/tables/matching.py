"""The rows of a table that is added to a dataset, brought into the dataset's order."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.scanned import ScannedTable
from histnet_dask.store.growing import Earlier
from histnet_dask.store.opening import StoredDataset, identifying
from histnet_dask.store.outline import Batch, regrouped

Batches = Callable[[], Iterator[Batch]]


def _refuse_other_ids(
    table: ScannedTable, stored: StoredDataset, name: str, matched_by: list[str], order: np.ndarray | slice
) -> None:
    """Rows that match by their coordinates can have ids of another kind, but not those of other rows."""
    id = table.roles.id
    if not id or id in matched_by or id != stored.attrs.get("id") or table.roles.labels[id].is_index(table.rows):
        return
    ours, theirs = table.row_keys([id])[order], stored.row_keys([id])
    if moved := np.count_nonzero(np.isin(ours[ours != theirs], theirs)):
        raise HistnetError(
            f"In {moved:,} rows of {table.cells.path}, the {id} is one that data/{name} has at other coordinates. "
            f"Mend the table or, to go by the coordinates alone, add --exclude {id}."
        )


def matched(table: ScannedTable, stored: StoredDataset, name: str) -> tuple[Batches, str]:
    """What gives the table's rows in the order of data/NAME, and how they were matched. Refuses other rows."""
    source, rows = table.cells.path, stored.attrs["rows"]
    remedy = "--add needs the same rows. Import this table under a name of its own, or join the two first."
    if table.rows != rows:
        raise HistnetError(f"{source} has {table.rows:,} rows, and data/{name} has {rows:,}. {remedy}")
    ours, theirs = identifying(list(table.labels), table.roles.id, stored.labels, stored.attrs.get("id"))
    if not ours:
        if table.roles.id and "chrom" in stored.labels and not table.roles.labels[table.roles.id].is_index(rows):
            raise HistnetError(
                f"The rows of {source} have the ids {table.roles.id}, and those of data/{name} have only coordinates. "
                f"Give the table coordinates too or, to match the rows by their order, add --exclude {table.roles.id}."
            )
        return table.batches, "their order"
    wanted = stored.row_keys(theirs)
    keys = table.row_keys(ours)
    if np.array_equal(keys, wanted):
        _refuse_other_ids(table, stored, name, ours, slice(None))
        return table.batches, listing(ours)
    if len(lacking := np.flatnonzero(~np.isin(wanted, keys))):
        row, earlier = int(lacking[0]), Earlier.of(stored)
        example = " ".join(str(earlier.label(label, row, row + 1)[0]) for label in theirs)
        raise HistnetError(
            f"{source} lacks {len(lacking):,} of the rows of data/{name}, by {listing(ours)}: the first is {example}. "
            f"{remedy}"
        )
    if not (index := pd.Index(keys)).is_unique or not pd.Index(wanted).is_unique:
        raise HistnetError(
            f"{source} has the rows of data/{name} in another order, and some have the same {listing(ours)}, so they "
            "cannot be matched. Put them in the dataset's order."
        )
    order = index.get_indexer(wanted)
    _refuse_other_ids(table, stored, name, ours, order)

    def reordered() -> Iterator[Batch]:
        ((values, labels),) = regrouped(table.batches(), rows)
        yield values[order], {label: own[order] for label, own in labels.items()}

    return reordered, f"{listing(ours)}, in another order"
