"""Commands that put tables into a store and take them out."""

import csv
from pathlib import Path
from typing import Annotated, Any

import typer

from histnet_dask.cli.app import Force, NameArgument, Output, StoreArgument, command, tell
from histnet_dask.counting.options import CountOptions
from histnet_dask.errors import HistnetError, listing, printable
from histnet_dask.io.series.options import SeriesOptions
from histnet_dask.io.tables.options import TableOptions


@command("import", TableOptions, placed=True)
def import_(
    store: StoreArgument,
    name: NameArgument,
    tables: Annotated[
        list[Path], typer.Argument(metavar="TABLE...", help="Text, Parquet, xlsx, h5ad or R's. Several are joined.")
    ],
    options: dict[str, Any],
    force: Force = False,
    add: Annotated[
        bool, typer.Option("--add", help="Add its columns to those that NAME has, on the same rows.")
    ] = False,
) -> None:
    """Put a table of regions × variables into a store."""
    from histnet_dask.io.tables.importing import import_into
    from histnet_dask.store.layout import Store
    from histnet_dask.study import data_summaries

    names = import_into(store, name, tables, TableOptions.parse(options), force, add)
    tell(data_summaries.imported(Store.open(store), name, names))
    tell(f"Saved as {', '.join(f'data/{each}' for each in names)} in {store}")


@command("count", CountOptions, placed=True)
def count(
    store: StoreArgument,
    sheet: Annotated[
        Path, typer.Argument(metavar="SHEET", help="Columns: file, mark, [cell_type, condition, time, …].")
    ],
    options: dict[str, Any],
    force: Force = False,
) -> None:
    """Count tracks of reads or signal in regions: a dataset for each cell type, condition and time."""
    from histnet_dask.counting.datasets import count_into
    from histnet_dask.store.layout import Store
    from histnet_dask.study import data_summaries

    names = count_into(store, sheet, CountOptions.parse(options), force, update=False)
    for name in names:
        tell(f"data/{name}: {data_summaries.counted(Store.open(store), name)}")
    for line in data_summaries.of_experiments(Store.open(store), names):
        tell(line)
    tell(f"Saved in {store}")


@command("import-series", SeriesOptions)
def import_series(
    store: StoreArgument,
    name: NameArgument,
    layer: Annotated[
        list[str], typer.Option(metavar="LAYER=TABLE", help="Features × samples. Repeat in causal order.")
    ],
    options: dict[str, Any],
    force: Force = False,
) -> None:
    """Put layers of omics, and the links between them, into a store."""
    from histnet_dask.io.series.importing import import_series
    from histnet_dask.study import data_summaries

    layers = {name: path for name, _, path in (each.partition("=") for each in layer)}
    if len(layers) < len(layer) or not all(layers.values()):
        raise HistnetError("Give each --layer as LAYER=TABLE, with a name of its own: --layer rna=rna.tsv.")
    tell(data_summaries.series(import_series(store, name, layers, force=force, **options)))
    tell(f"Saved as series/{name} in {store}")


@command("show")
def show(
    store: StoreArgument,
    verify: Annotated[
        bool, typer.Option("--verify", help="Read every chunk, and fail if one is corrupt or lost.")
    ] = False,
) -> None:
    """List a store's datasets and results, with sizes, options and state."""
    from histnet_dask.store.layout import Store
    from histnet_dask.study.contents import contents, corrupt_chunks

    corrupt = corrupt_chunks(Store.open(store)) if verify else []
    entries = contents(Store.open(store))
    for entry in entries.to_dict("records"):
        details = [f"  {part}: {entry[part]}" for part in ("holds", "from", "options") if entry[part]]
        print(printable("\n".join([f"{entry['path']}  ({entry['size']}, {entry['state']})", *details])))
    if verify and (damaged := corrupt or list(entries["path"][entries["state"] == "damaged"])):
        raise HistnetError(
            f"These are damaged: {listing(damaged, 8)}. Restore them from a copy, or make their entries again, as "
            "`histnet run` will."
        )
    if verify:
        tell("Every chunk is whole.")


@command("query")
def query(
    store: StoreArgument,
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="A table, such as spcn/cd4/edges, data/cd4 or 'spcn/*/edges'.")
    ],
    where: Annotated[str | None, typer.Option(metavar="EXPR", help="Such as 'kept and abs(pcor) > 0.2'.")] = None,
    region: Annotated[str | None, typer.Option(metavar="LOCUS", help="Such as chr1:1,000,000-2,000,000.")] = None,
    columns: Annotated[str | None, typer.Option(metavar="A,B", help="Only these columns.")] = None,
    sort: Annotated[str | None, typer.Option(metavar="COL", help="A column or expression; -COL falls.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="At most this many rows.")] = None,
    output: Output = None,
) -> None:
    """Print rows of a table as TSV, or write them to a file."""
    from histnet_dask.study.inspecting import write_query

    names = [name.strip() for name in next(csv.reader([columns]))] if columns else None
    if warning := write_query(store, path, where, names, sort, limit, region, output):
        tell(warning)
