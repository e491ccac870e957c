"""Bayesian networks, from a store and into it."""

from collections.abc import Sequence
from typing import Any

import xarray as xr

from histnet_dask.methods.bayes.network import bayes
from histnet_dask.methods.bayes.settings import bayes_settings
from histnet_dask.store.datasets import open_source
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.writing import save_result
from histnet_dask.study.analyses import analyse


def run_bayes(path: StorePath, name: str, label: str, options: dict[str, Any]) -> xr.DataTree:
    """Fits data/NAME and saves bayes/LABEL."""
    return analyse("bayes", bayes, path, name, label, options)


def run_settings(path: StorePath, names: Sequence[str], label: str, options: dict[str, Any]) -> xr.DataTree:
    """Tries settings on these datasets, and saves settings/LABEL."""
    with Store.writing(path) as store, store.resumable("settings", check_name(label)) as resume:
        sources = {name: open_source(store, name, store.scratch(), resume) for name in names}
        found = bayes_settings(sources, **options)
        save_result(store, f"settings/{label}", found, [f"data/{name}" for name in sources])
    return found
