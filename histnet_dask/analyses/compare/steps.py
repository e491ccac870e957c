"""A comparison of a store's datasets and results."""

from collections.abc import Sequence
from typing import Any

import xarray as xr

from histnet_dask.analyses.compare.comparison import compare
from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.record import NotApplicable
from histnet_dask.analyses.results import as_current
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.passes.source import Source


def from_store(inputs: Inputs, names: Sequence[str], options: dict[str, Any]) -> xr.DataTree:
    """An spcn result stands for its dataset with its options, under those that are given here."""
    if twice := {name for name in names if names.count(name) > 1}:
        raise HistnetError(f"{listing(twice)} is named twice. To compare two settings, run `spcn --as` for each.")
    sources: dict[str, Source] = {}
    members: dict[str, tuple[Source, dict[str, Any]]] = {}
    for name in names:
        dataset, stored = _origin(inputs, name)
        if dataset not in sources:
            sources[dataset] = inputs.dataset(dataset)
        inherited = {key: value for key, value in stored.items() if _stays(key, value, options)}
        members[name] = sources[dataset], inherited
    for shared in ("seed", "blocks"):
        used = {inherited[shared] for _, inherited in members.values() if shared in inherited}
        if len(used) == 1:
            options = options | {shared: used.pop()}
    comparison = compare(members, **options)
    for name, (source, _) in members.items():
        comparison.attrs["networks"][name]["data"] = source.name
    return comparison


def _stays(key: str, value: Any, given: dict[str, Any]) -> bool:
    """Whether a result keeps this option. A preset replaces its defaults, and not what was chosen for it."""
    if key in given:
        return key in ("exclude", "where")
    in_preset = given.get("preset") == "paper" and key in NetworkOptions.paper_options()
    return not (in_preset and value == NetworkOptions.model_fields[key].default)


def _origin(inputs: Inputs, name: str) -> tuple[str, dict[str, Any]]:
    """The dataset that a name stands for, and the options that come with it."""
    results, datasets = inputs.names("spcn"), inputs.names("data")
    if name not in results + datasets:
        raise unknown("dataset or spcn result", name, results + datasets, inputs.store_path)
    if name not in results:
        return name, {}
    attrs = as_current(inputs.tree(f"spcn/{name}")).attrs
    dataset = next(iter(attrs["inputs"])).removeprefix("data/")
    if name in datasets and dataset != name:
        raise HistnetError(
            f"{name!r} names both a dataset and a result of data/{dataset}. "
            f"Run `histnet spcn` on data/{name} under that name, or give the result another with --as."
        )
    # The file that a result once read may have moved, and it has no bearing on the network.
    options = {name: value for name, value in attrs["options"].items() if name in NetworkOptions.model_fields}
    return dataset, options | {"antibodies": None}


def implied_options(inputs: Inputs, names: Sequence[str]) -> dict[str, Any]:
    if len(set.intersection(*(set(inputs.dataset(name).variables) for name in names))) < 2:
        raise NotApplicable("The datasets have under 2 variables in common.")
    return {}
