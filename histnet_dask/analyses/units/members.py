"""Every name that a reader may look for in a series: the units that it belongs to, or why there is none."""

from collections import defaultdict

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.stats.tables import frame

#: A layer's number, and an id in it.
Feature = tuple[int, str]
#: A layer of more is not read for the flaws of its features.
_MAX_SAMPLES = 1000
_OTHERWISE = "lies only on paths with a feature that is too flat or has too many gaps, or in units that are too large"


def parents_of(series: xr.DataTree) -> dict[Feature, list[Feature]]:
    number = {name: j for j, name in enumerate(series.attrs["layers"])}
    parents = defaultdict(list)
    for layer, source, target in frame(series["links"])[["layer", "source", "target"]].to_numpy().tolist():
        parents[number[layer] + 1, target].append((number[layer], source))
    return parents


def name_index(result: xr.DataTree, series: xr.DataTree) -> pd.DataFrame:
    """The columns name, layer, units (joined by line feeds) and why. The names of units come first."""
    layers = list(series.attrs["layers"])
    units: dict[Feature, dict[str, None]] = defaultdict(dict)
    for unit, layer, feature in frame(result["nodes"].to_dataset()[["unit", "layer", "feature"]]).to_numpy().tolist():
        units[layers.index(layer), feature][unit] = None
    named = frame(result["units"]).drop_duplicates("unit")
    rows = [
        (name, "", unit, "")
        for unit, others in named[["unit", "names"]].to_numpy().tolist()
        for name in filter(None, [unit, *others.split(";")])
    ]
    rows += [(feature, layers[j], "\n".join(own), "") for (j, feature), own in units.items()]
    too_large = {name for facts in result.attrs["conditions"].values() for name in facts["too_large"]}
    last = series.children[layers[-1]].to_dataset()
    unit_of = dict(zip(last["feature"].values, last["unit"].values, strict=True))
    known = set(named["unit"])
    for (j, feature), why in _reasons(series, set(units)).items():
        unit = unit_of[feature] if j == len(layers) - 1 else feature
        if j == len(layers) - 1 and unit in too_large:
            why = f"its unit has over {result.attrs['options']['max_unit']} features, which is the limit of --max-unit"
        rows += [
            (name, layers[j], "", why)
            for name in dict.fromkeys([feature, unit])
            if name == feature or name not in known
        ]
    return pd.DataFrame(rows, columns=["name", "layer", "units", "why"])


def _flaws(layer: xr.Dataset) -> list[str]:
    if layer.sizes["sample"] > _MAX_SAMPLES:
        return [""] * layer.sizes["feature"]
    values = layer["value"].values
    gappy = 2 * np.isnan(values).sum(axis=1) > values.shape[1]
    flat = np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)
    return list(np.select([gappy, flat], ["is missing in most samples", "is the same in every sample"], "").tolist())


def _reasons(series: xr.DataTree, in_units: set[Feature]) -> dict[Feature, str]:
    """For each other feature. A unit needs a path of usable features from the first layer to the last."""
    layers = list(series.attrs["layers"])
    parents = parents_of(series)
    child = {parent: feature for feature, own in parents.items() for parent in own}
    #: What is wrong with a feature or above it, as a clause whose subject is the feature.
    flaws: dict[Feature, str] = {}
    outside = []
    for j, name in enumerate(layers):
        layer = series.children[name].to_dataset()
        for feature_id, flaw in zip(layer["feature"].values.tolist(), _flaws(layer), strict=True):
            if (feature := (j, feature_id)) in in_units:
                continue
            outside.append(feature)
            above = parents.get(feature, [])
            if flaw:
                flaws[feature] = flaw
            elif j and not above:
                flaws[feature] = f"has no link from any feature of {layers[j - 1]}"
            elif above and all(parent in flaws for parent in above):
                flaws[feature] = f"comes from {above[0][1]}, which {flaws[above[0]]}"
    for feature in reversed(outside):
        if feature in flaws:
            continue
        if feature[0] < len(layers) - 1 and feature not in child:
            flaws[feature] = f"has no link to any feature of {layers[feature[0] + 1]}"
        elif child.get(feature) in flaws:
            flaws[feature] = f"leads to {child[feature][1]}, which {flaws[child[feature]]}"
        else:
            flaws[feature] = _OTHERWISE
    return {feature: f"it {flaws[feature]}" for feature in outside}
