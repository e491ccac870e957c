"""A comparison of a store's datasets and results."""

from collections.abc import Sequence
from typing import Any

import xarray as xr

from histnet_dask.analyses.compare.comparison import compare
from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.record import NotApplicable
from histnet_dask.analyses.results import as_current, is_outdated
from histnet_dask.analyses.spcn import ANALYSIS as SPCN
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.passes.source import Source


def from_store(inputs: Inputs, names: Sequence[str], options: dict[str, Any]) -> xr.DataTree:
    """An experiment stands for its datasets, and an spcn result for its dataset with its options.

    Options that are given here win.
    """
    asked, names = names, _expanded(inputs, names)
    stale: dict[str, str] = {}
    if twice := {name for name in names if names.count(name) > 1}:
        raise HistnetError(f"{listing(twice)} is named twice. To compare two settings, run `spcn --as` for each.")
    sources: dict[str, Source] = {}
    members: dict[str, tuple[Source, dict[str, Any]]] = {}
    for name in names:
        dataset, stored, reason = _origin(inputs, name)
        stale |= {name: reason} if reason else {}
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
    comparison.attrs["stale"] = stale
    comparison.attrs["experiments"] = {
        name: inputs.experiment(name) for name in asked if len(asked) == 1 or name not in names
    }
    return comparison


def _expanded(inputs: Inputs, names: Sequence[str]) -> list[str]:
    if len(names) == 1:
        if len(datasets := inputs.experiment(names[0])) < 2:
            _origin(inputs, (datasets or names)[0])
            raise HistnetError(
                f"{names[0]} is one dataset, with no conditions or times to compare. Name another beside it, or give "
                "its sample sheet a column 'condition' or 'time'."
            )
        return datasets
    own = {*inputs.names("spcn"), *inputs.names("data")}
    return [each for name in names for each in ([name] if name in own else inputs.experiment(name) or [name])]


def _stays(key: str, value: Any, given: dict[str, Any]) -> bool:
    """Whether a result keeps this option. A preset replaces its defaults, and not what was chosen for it."""
    if key in given:
        return key in ("exclude", "where")
    in_preset = given.get("preset") == "paper" and key in NetworkOptions.paper_options()
    return not (in_preset and value == NetworkOptions.model_fields[key].default)


def _origin(inputs: Inputs, name: str) -> tuple[str, dict[str, Any], str]:
    """The dataset that a name stands for, the options that come with it, and why its stored network is stale."""
    results, datasets = inputs.names("spcn"), inputs.names("data")
    if name not in results + datasets:
        raise unknown("dataset or spcn result", name, results + datasets, inputs.store_path)
    if name not in results:
        return name, {}, ""
    attrs = as_current(inputs.tree(f"spcn/{name}")).attrs
    dataset = next(iter(attrs["inputs"])).removeprefix("data/")
    if name in datasets and dataset != name:
        raise HistnetError(
            f"{name!r} names both a dataset and a result of data/{dataset}. "
            f"Run `histnet spcn` on data/{name} under that name, or give the result another with --as."
        )
    has_changed = bool(inputs.changed_inputs(f"spcn/{name}"))
    if has_changed and name not in datasets:
        raise HistnetError(
            f"spcn/{name} is stale: data/{dataset} has changed since it was made, so its network cannot be compared. "
            f"Run `histnet spcn` again with --as {name}, or import the earlier data under a name of its own."
        )
    reason = "the method has changed" if is_outdated(SPCN, attrs) else ""
    # The file that a result once read may have moved, and it has no bearing on the network.
    options = {name: value for name, value in attrs["options"].items() if name in NetworkOptions.model_fields}
    return dataset, options | {"antibodies": None}, f"data/{dataset} has changed" if has_changed else reason


def implied_options(inputs: Inputs, names: Sequence[str]) -> dict[str, Any]:
    if len(set.intersection(*(set(inputs.dataset(name).variables) for name in names))) < 2:
        raise NotApplicable("The datasets have under 2 variables in common.")
    return {}
