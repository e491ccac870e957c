"""The tests of units, from a store and into it."""

from typing import Any

import xarray as xr

from histnet_dask.methods.units.analysis import units
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.reading import open_entry
from histnet_dask.store.writing import save_result


def run_units(path: StorePath, name: str, label: str, options: dict[str, Any]) -> xr.DataTree:
    """Tests series/NAME and saves units/LABEL."""
    with Store.writing(path) as store:
        series = open_entry(store, f"series/{name}", dask=False)
        check_name(label)
        found = units(series, **options)
        save_result(store, f"units/{label}", found, [f"series/{name}"])
    return found
