"""Running an analysis on a store's entries, and saving its result."""

from collections.abc import Collection, Sequence
from typing import Any

import xarray as xr

from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.record import Analysis
from histnet_dask.provenance import recording
from histnet_dask.store.experiments import datasets_named
from histnet_dask.store.fingerprints import fingerprint
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.writing import save_result


def joint_label(names: Sequence[str]) -> str:
    """The names joined by hyphens; where that is too long for a name, its start and a hash of the whole."""
    kinds = [name.partition("/")[0] for name in names if "/" in name]
    joined = "-".join([*kinds[:1], *(name.rpartition("/")[2] for name in names)])
    return joined if len(joined) <= 100 else f"{joined[:80]}-{fingerprint(joined)[:8]}"


def runs_for(
    analysis: Analysis, path: StorePath, names: Sequence[str], label: str | None
) -> list[tuple[Sequence[str], str]]:
    """The names and the label of each result that a command makes. An experiment gets one for each of its datasets."""
    takes_one = (
        analysis.takes[0] == "data"
        and not (analysis.min_together or analysis.of_experiments)
        and not Store.absent(path)
    )
    datasets = datasets_named(Store.open(path), names[0]) if takes_one else []
    if len(datasets) < 2:
        return [(datasets or names, label or joint_label(names))]
    return [([name], f"{label}-{name.removeprefix(f'{names[0]}-')}" if label else name) for name in datasets]


def analyse(
    analysis: Analysis,
    path: StorePath,
    names: Sequence[str],
    label: str,
    options: dict[str, Any],
    visible: Collection[str] | None = None,
) -> xr.DataTree:
    """Runs the analysis on the entries of these names, and saves its result under `label`."""
    check_name(label)
    with recording(), Store.writing(path) as store, store.resumable(analysis.name, label) as resume:
        inputs = Inputs(store, store.scratch(), resume, visible)
        if analysis.variant:
            analysis = analysis.for_names(names, store.entries() if visible is None else visible)
        result = _result(analysis, inputs, names, options)
        save_result(store, f"{analysis.name}/{label}", result, inputs.read)
    return result


def _result(analysis: Analysis, inputs: Inputs, names: Sequence[str], options: dict[str, Any]) -> xr.DataTree:
    if analysis.from_store:
        return analysis.from_store(inputs, names, options)
    if analysis.of_experiments:
        result: xr.DataTree = analysis.function(inputs.series_or_whole(names[0], analysis.takes), **options)
        result.attrs["experiments"] = inputs.experiments
        return result
    read = inputs.series if analysis.takes[0] == "series" else inputs.dataset
    data = {name: read(name) for name in names} if analysis.min_together else read(names[0])
    return analysis.function(data, **options)
