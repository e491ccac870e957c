"""Partial correlation networks, from a store and into it."""

from collections.abc import Sequence
from typing import Any

import xarray as xr

from histnet_dask.compute.source import Source
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.methods.spcn.compare import compare
from histnet_dask.methods.spcn.evidence import explain, top_regions
from histnet_dask.methods.spcn.network import spcn
from histnet_dask.store.datasets import open_source
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.reading import open_entry
from histnet_dask.store.writing import save_result
from histnet_dask.study.analyses import analyse


def run_spcn(path: StorePath, name: str, label: str, options: dict[str, Any]) -> xr.DataTree:
    """Fits data/NAME and saves spcn/LABEL."""
    return analyse("spcn", spcn, path, name, label, options)


def _origin(store: Store, label: str) -> tuple[str, dict[str, Any]]:
    """The dataset that an spcn result was made from, and its options."""
    attrs = store.attributes(f"spcn/{label}")
    return next(iter(attrs["inputs"])).removeprefix("data/"), attrs["options"]


def run_compare(path: StorePath, names: Sequence[str], label: str, options: dict[str, Any]) -> xr.DataTree:
    """Compares datasets or spcn results, and saves compare/LABEL.

    A result stands for its dataset with its options, under those that are given here.
    """
    if twice := {name for name in names if names.count(name) > 1}:
        raise HistnetError(f"{listing(twice)} is named twice. To compare two settings, run `spcn --as` for each.")
    with Store.writing(path) as store:
        results, datasets = store.names("spcn"), store.names("data")
        sources: dict[str, Source] = {}
        members: dict[str, tuple[Source, dict[str, Any]]] = {}
        for name in names:
            if name not in results + datasets:
                raise unknown("dataset or spcn result", name, results + datasets, str(path))
            dataset, own = _origin(store, name) if name in results else (name, {})
            if name in datasets and dataset != name:
                raise HistnetError(
                    f"{name!r} names both a dataset and a result of data/{dataset}. "
                    f"Run `histnet spcn` on data/{name} under that name, or give the result another with --as."
                )
            # The file that a result once read may have moved, and it has no bearing on the network.
            own = own | {"antibodies": None}
            if dataset not in sources:
                sources[dataset] = open_source(store, dataset, store.scratch())
            members[name] = (
                sources[dataset],
                {k: v for k, v in own.items() if k not in options or k == "exclude"},
            )
        check_name(label)
        for shared in ("seed", "blocks"):
            if len(used := {own[shared] for _, own in members.values() if shared in own}) == 1:
                options = options | {shared: used.pop()}
        comparison = compare(members, **options)
        for name, (source, _) in members.items():
            comparison.attrs["networks"][name]["data"] = source.name
        inputs = [
            *(f"data/{name}" for name in sources),
            *(f"spcn/{name}" for name in names if name in results),
        ]
        save_result(store, f"compare/{label}", comparison, inputs)
    return comparison


def explain_pair(path: StorePath, label: str, a: str, b: str) -> xr.Dataset:
    return explain(open_entry(Store.open(path), f"spcn/{label}", dask=False), a, b)


def regions_of_pair(path: StorePath, label: str, a: str, b: str, top: int) -> xr.Dataset:
    """The regions behind a pair of spcn/LABEL. Refuses a result whose data has changed."""
    store = Store.open(path)
    dataset, options = _origin(store, label)
    if store.stale_inputs(f"spcn/{label}"):
        raise HistnetError(f"data/{dataset} has changed since spcn/{label} was made. Run `histnet spcn` again.")
    with store.workroom() as scratch:
        return top_regions(open_source(store, dataset, scratch), a, b, top=top, **options)
