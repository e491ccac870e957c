"""Commands that print a table from a store, or write it to a file."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.record import Inspection
from histnet_dask.io.outputs import output_format, write_table
from histnet_dask.store.layout import Store
from histnet_dask.store.query import entries_matching, query_batches
from histnet_dask.study.kinds import staleness
from histnet_dask.study.outputs import check_output


def _opened(path: str, output: Path | None) -> Store:
    store = Store.open(path)
    if output:
        check_output(output, store)
    return store


def write_query(
    path: str,
    table: str,
    where: str | None,
    columns: Sequence[str] | None,
    sort: str | None,
    limit: int | None,
    region: str | None,
    output: Path | None,
) -> str:
    """Returns a warning if the table is stale."""
    store = _opened(path, output)
    entries = entries_matching(store, table)
    entry = entries[0] if len(entries) == 1 else None
    is_bed = output is not None and output_format(output) == "bed"

    def begun() -> Iterator[pd.DataFrame]:
        batches = query_batches(store, table, where, columns, sort, limit, region, is_bed)
        return chain([next(batches)], batches)

    def warning() -> str:
        stale = {own: why for own in entries if not own.startswith("data/") and (why := staleness(store, own))}
        return "\n".join(f"{'This result' if entry else own} is stale: {why}." for own, why in stale.items())

    with ThreadPoolExecutor(1) as meanwhile:
        said = meanwhile.submit(store.steadily, warning, entry)
        if output:
            store.steadily(lambda: write_table(begun(), output), entry)
        else:
            # Rows that were printed cannot be taken back, so only the first batch is read again.
            write_table(store.steadily(begun, entry), None)
        return said.result()


def inspect_result(
    inspection: Inspection,
    path: str,
    entry: str,
    arguments: dict[str, str],
    options: dict[str, Any],
    output: Path | None,
) -> str:
    """Returns the inspection's remark."""
    store = _opened(path, output)

    def inspect() -> Any:
        with store.workroom() if inspection.reads_rows else nullcontext() as scratch:
            return inspection.function(
                Inputs(store, scratch), entry, **arguments, **dict(inspection.options.parse(options))
            )

    table, remark = store.steadily(inspect)
    write_table([table], output)
    return str(remark)
