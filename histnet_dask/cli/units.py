"""Commands for multi-omics series."""

from typing import Annotated, Any

import typer

from histnet_dask.cli.app import Force, Label, NameArgument, StoreArgument, command, tell
from histnet_dask.errors import HistnetError
from histnet_dask.options.units import SeriesOptions, UnitsOptions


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
    from histnet_dask.ingest.series import import_series
    from histnet_dask.render import summaries_units

    layers = {name: path for name, _, path in (each.partition("=") for each in layer)}
    if len(layers) < len(layer) or not all(layers.values()):
        raise HistnetError("Give each --layer as LAYER=TABLE, with a name of its own: --layer rna=rna.tsv.")
    tell(summaries_units.series(import_series(store, name, layers, force=force, **options)))
    tell(f"Saved as series/{name} in {store}")


@command("units", UnitsOptions, placed=True)
def units(store: StoreArgument, name: NameArgument, options: dict[str, Any], label: Label = None) -> None:
    """Test the independencies that each unit's DAG implies."""
    from histnet_dask.render import summaries, summaries_units
    from histnet_dask.study.units import run_units

    label = label or name
    tell(summaries_units.units(run_units(store, name, label, options)))
    tell(f"Saved as units/{label}. To list the violated tests:")
    tell(summaries.command("query", store, f"units/{label}/tests", "--where", 'verdict == "violated"'))
