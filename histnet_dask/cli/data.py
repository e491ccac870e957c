"""Commands that put tables into a store and take them out."""

from pathlib import Path
from typing import Annotated, Any

import typer

from histnet_dask.cli.app import Force, NameArgument, Output, StoreArgument, command, tell
from histnet_dask.errors import printable
from histnet_dask.options.count import CountOptions
from histnet_dask.options.table import TableOptions


@command("import", TableOptions)
def import_(
    store: StoreArgument,
    name: NameArgument,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="TSV or CSV (gzipped too), Parquet, xlsx or npz.")],
    options: dict[str, Any],
    force: Force = False,
) -> None:
    """Put a table of regions × variables into a store."""
    from histnet_dask.ingest.table import import_table
    from histnet_dask.render import summaries

    tell(summaries.dataset(import_table(store, name, table, force=force, **options)))
    tell(f"Saved as data/{name} in {store}")


@command("count", CountOptions, placed=True)
def count(
    store: StoreArgument,
    sheet: Annotated[Path, typer.Argument(metavar="SHEET", help="Columns: file, mark, [cell_type, replicate, role].")],
    options: dict[str, Any],
    force: Force = False,
) -> None:
    """Count tracks of reads or signal in regions: a dataset for each cell type."""
    from histnet_dask.ingest.count.datasets import count_into
    from histnet_dask.render import summaries
    from histnet_dask.store.layout import Store

    for name in count_into(store, sheet, CountOptions.parse(options), force, update=False):
        tell(f"data/{name}: {summaries.counted(Store.open(store), name)}")
    tell(f"Saved in {store}")


@command("show")
def show(store: StoreArgument) -> None:
    """List a store's datasets and results, with sizes, options and state."""
    from histnet_dask.render.contents import contents
    from histnet_dask.store.layout import Store

    for entry in contents(Store.open(store)).to_dict("records"):
        details = [f"  {part}: {entry[part]}" for part in ("holds", "from", "options") if entry[part]]
        print(printable("\n".join([f"{entry['path']}  ({entry['size']}, {entry['state']})", *details])))


@command("query")
def query(
    store: StoreArgument,
    path: Annotated[str, typer.Argument(metavar="PATH", help="A table, such as spcn/cd4/edges or data/cd4.")],
    where: Annotated[str | None, typer.Option(metavar="EXPR", help="Such as 'kept and abs(pcor) > 0.2'.")] = None,
    columns: Annotated[str | None, typer.Option(metavar="A,B", help="Only these columns.")] = None,
    sort: Annotated[str | None, typer.Option(metavar="COL", help="A column or expression; -COL falls.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="At most this many rows.")] = None,
    output: Output = None,
) -> None:
    """Print rows of a table as TSV, or write them to a file."""
    import csv

    from histnet_dask.render.tables import write_table
    from histnet_dask.store.layout import Store
    from histnet_dask.store.query import query_batches

    names = [name.strip() for name in next(csv.reader([columns]))] if columns else None
    write_table(query_batches(store, path, where, names, sort, limit), output)
    if stale := Store.open(store).stale_inputs("/".join(path.strip("/").split("/")[:2])):
        tell(f"This result is stale: {', '.join(stale)} has changed since it was made.")
