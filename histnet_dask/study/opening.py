"""A whole store as a lazy tree."""

import xarray as xr

from histnet_dask.analyses.results import Result
from histnet_dask.store.experiments import all_tracks, experiments
from histnet_dask.store.layout import Store, StorePath, read_attributes
from histnet_dask.store.reading import as_table, open_entry


def open_store(path: StorePath) -> xr.DataTree:
    """Every whole dataset and result in a store, as a lazy tree: `open_store(path)["spcn/cd4/edges"]`.

    An experiment's node has its `tracks`, and a dataset for each condition and time.
    Chunks are read when their values are asked for. A lost or corrupt one is a HistnetError that names it.
    """
    store = Store.open(path)
    return store.steadily(lambda: _tree(store))


def _tree(store: Store) -> xr.DataTree:
    groups = {"/": xr.Dataset(attrs=read_attributes(store.root))}
    for entry in store.entries():
        tree = open_entry(store, entry)
        groups[entry] = tree.to_dataset()
        groups |= {f"{entry}/{name}": table.to_dataset(inherit=False) for name, table in tree.children.items()}
    for name, cells in experiments(store).items():
        # A dataset that has its experiment's name keeps its place.
        if f"data/{name}" not in groups:
            groups[f"data/{name}"] = groups[f"data/{cells[0].name}"] if len(cells) == 1 else xr.Dataset()
            groups |= {f"data/{name}/{cell.label}": groups[f"data/{cell.name}"] for cell in cells}
            groups[f"data/{name}/tracks"] = as_table(all_tracks(store, cells))
    return Result.from_dict(groups)
