"""Running an analysis on a store's datasets, and saving its result."""

from collections.abc import Callable, Sequence
from typing import Any

import xarray as xr

from histnet_dask.store.datasets import open_source
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.writing import fingerprint, save_result


def joint_label(names: Sequence[str]) -> str:
    """The names joined by hyphens; where that is too long for a name, its start and a hash of the whole."""
    joined = "-".join(names)
    return joined if len(joined) <= 100 else f"{joined[:80]}-{fingerprint(joined)[:8]}"


def analyse(
    kind: str, method: Callable[..., xr.DataTree], path: StorePath, name: str, label: str, options: dict[str, Any]
) -> xr.DataTree:
    """Runs `method` on data/NAME, and saves KIND/LABEL."""
    with Store.writing(path) as store, store.resumable(kind, check_name(label)) as resume:
        found = method(open_source(store, name, store.scratch(), resume), **options)
        save_result(store, f"{kind}/{label}", found, [f"data/{name}"])
    return found
