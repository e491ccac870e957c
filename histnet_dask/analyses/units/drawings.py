"""What is drawn of a unit, by the page and by `unit_figure`."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.analyses.units.half_lives import curve
from histnet_dask.analyses.units.members import Feature, parents_of
from histnet_dask.drawing.words import count
from histnet_dask.stats.tables import frame

#: A value is a letter from this one, for its feature's least, to 63 later, for its greatest. A space is missing.
LEAST_LETTER, LEVELS = ord("?"), 63
#: Of a cohort, the first so many samples are drawn. Of wide units, so many features of the first layer.
_MAX_SAMPLES, _MAX_PEAKS = 200, 12
_OF_KINETICS = ("probability", "unit", "kind", "x", "y", "half_life", "half_life_low", "half_life_high")


@dataclass
class UnitDrawing:
    """One unit in one condition. Nodes are known by their places in `nodes`."""

    condition: str
    #: Its conclusion.
    says: str = ""
    #: Layer by layer: the layer's number, the id, its letters, and its least and greatest values.
    nodes: list[list[Any]] = field(default_factory=list)
    #: Parent, child, r, q, whether it is supported, and its probability.
    links: list[list[Any]] = field(default_factory=list)
    #: The earlier node, the later, pcor and p. The least p comes first.
    violated: list[list[Any]] = field(default_factory=list)
    dominant: int | None = None
    #: What the best link into the last layer fits: the child, and a letter for each of its times.
    fitted: list[Any] | None = None


def _in_condition(series: xr.DataTree, condition: str) -> list[xr.Dataset]:
    layers = [series.children[name].to_dataset() for name in series.attrs["layers"]]
    layers = [layer.isel(sample=layer["condition"].values == condition) if condition else layer for layer in layers]
    if layers[-1].sizes["sample"] <= _MAX_SAMPLES or not np.isnan(layers[-1]["time"].values).all():
        return layers
    drawn = layers[-1]["replicate"].values[:_MAX_SAMPLES].astype(object)
    return [layer.isel(sample=pd.Index(layer["replicate"].values.astype(object)).isin(drawn)) for layer in layers]


def sample_times(series: xr.DataTree, condition: str) -> list[list[float]] | None:
    """Those of each layer's letters. A cohort has none, and its layers' letters are of the same subjects."""
    times = [layer["time"].values for layer in _in_condition(series, condition)]
    return None if np.isnan(times[0]).all() else [own.tolist() for own in times]


def _rounded(value: float) -> float | None:
    return float(f"{value:.7g}") if math.isfinite(value) else None


def _series(series: xr.DataTree, condition: str, wanted: Collection[str]) -> dict[Feature, list[Any]]:
    layers = _in_condition(series, condition)
    is_cohort = sample_times(series, condition) is None
    subjects = [
        pd.MultiIndex.from_arrays(
            [layer[name].values for name in ("replicate", "condition") if name in layer.variables]
        )
        for layer in layers
    ]
    found = {}
    for j, layer in enumerate(layers):
        rows = np.flatnonzero(pd.Index(layer["feature"].values, object).isin(wanted))
        values = layer["value"].values[rows].astype(float)
        if is_cohort:
            values = pd.DataFrame(values, columns=subjects[j]).reindex(columns=subjects[-1]).to_numpy()
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        places = (values - low[:, None]) / np.where(high > low, high - low, 1)[:, None]
        letters = np.nan_to_num(np.rint(LEVELS * places) + LEAST_LETTER, nan=ord(" ")).astype(np.uint8)
        for name, line, least, most in zip(layer["feature"].values[rows], letters, low, high, strict=True):
            found[j, name] = [j, name, line.tobytes().decode(), _rounded(least), _rounded(most)]
    return found


def _fitted(
    parent: list[Any], child: list[Any], times: list[list[float]], bases: list[float | None], half_life: float
) -> str:
    """The child's curve, from the two nodes as they are drawn."""
    steps, courses = np.unique(times[child[0]]), []
    for layer, _, letters, low, high in (parent, child):
        values = low + (high - low) * scaled(letters)
        values = base**values if (base := bases[layer]) else np.maximum(values, high / 100)
        at = np.array(times[layer])[~np.isnan(values)]
        distinct, which = np.unique(at, return_inverse=True)
        means = np.bincount(which, values[~np.isnan(values)]) / np.bincount(which)
        courses.append(np.interp(steps, distinct, means))
    fit = curve(steps, courses[0], courses[1], half_life)
    fit = np.log(np.maximum(fit, 1e-300)) / np.log(base) if base else fit
    places = np.clip((fit - child[3]) / max(child[4] - child[3], 1e-300), 0, 1)
    return bytes(np.rint(LEVELS * places + LEAST_LETTER).astype(np.uint8)).decode()


def scaled(letters: str) -> np.ndarray:
    """From 0 to 1."""
    codes = np.frombuffer(letters.encode(), np.uint8).astype(float)
    return np.where(codes < LEAST_LETTER, np.nan, (codes - LEAST_LETTER) / LEVELS)


def _says(unit: Any, dominant: str, best: str) -> str:
    said = [f"Also known as {unit.names.replace(';', ', ')}."] if unit.names else []
    if unit.status:
        said.append(f"Status: {unit.meaning}" + ("." if np.isnan(unit.q) else f" (q = {unit.q:.2g})."))
        said.append(f"Supported links: {unit.supported} of {unit.links}.")
    if unit.tests:
        chance = f"chance gives {unit.expected:.1f}"
        untestable = f", and {unit.untestable} untestable" if unit.untestable else ""
        said.append(f"It has {count(unit.tests, 'test')}, {unit.violated} violated{untestable}; {chance}.")
    if dominant or best:
        said.append(
            f"{dominant} is dominant." if dominant else f"None is shown to be dominant, though {best} fits best."
        )
    return " ".join(said)


def unit_drawings(result: xr.DataTree, series: xr.DataTree, only: str | None = None) -> dict[str, list[UnitDrawing]]:
    """Each unit's, or those of one."""
    layers = list(series.attrs["layers"])
    ends = {f"{a}-{b}": (i, j) for i, a in enumerate(layers) for j, b in enumerate(layers)}
    ends |= {f"{mark}-{layers[1]}": (0, 1) for mark in series.attrs.get("parallel", ())}
    parents = parents_of(series)
    drawings = defaultdict(list)

    def rows(table: str, condition: str, *columns: str) -> Iterator[Any]:
        stored = result[table].to_dataset()
        taken = stored["condition"].values == condition
        if only is not None:
            taken &= stored["unit"].values == only
        if table == "tests":
            taken &= stored["verdict"].values == "violated"
        return zip(*(stored[name].values[taken].tolist() for name in columns), strict=True)

    units = frame(result["units"])
    for condition in result.attrs["conditions"]:
        members: dict[str, dict[Feature, int]] = defaultdict(dict)
        nodes = sorted(
            (layers.index(layer), name, unit)
            for unit, layer, name in rows("nodes", condition, "unit", "layer", "feature")
        )
        facts, times = result.attrs["conditions"][condition], sample_times(series, condition)
        bases = [facts["layers"][name].get("log_base") for name in layers]
        if facts.get("wide"):
            every = pd.DataFrame(rows("links", condition, "unit", "x", "supported", "score", "probability", "kind"))
            every = (
                every[every[5].map(ends).str[0] == 0].sort_values([2, 3, 4], ascending=False).drop_duplicates([0, 1])
            )
            chosen = set(map(tuple, every.groupby(0).head(_MAX_PEAKS)[[0, 1]].to_numpy()))
            nodes = [(layer, name, unit) for layer, name, unit in nodes if layer or (unit, name) in chosen]
        kinetic: dict[str, Any] = {
            unit: (ends[kind][0], x, y, *half_life)
            for _, unit, kind, x, y, *half_life in sorted(rows("links", condition, *_OF_KINETICS))
            if ends[kind][1] == len(layers) - 1 and half_life[0] > 0
        }
        for layer, name, unit in nodes:
            members[unit][layer, name] = len(members[unit])
        values = _series(series, condition, [name for _, name, _ in nodes])
        tested = {
            (ends[kind][0], x, y): [_rounded(r), _rounded(q), supported, _rounded(probability)]
            for kind, x, y, r, q, supported, probability in rows(
                "links", condition, "kind", "x", "y", "r", "q", "supported", "probability"
            )
        }
        violated = defaultdict(list)
        for p, unit, kind, x, y, pcor in sorted(rows("tests", condition, "p", "unit", "kind", "x", "y", "pcor")):
            if (ends[kind][0], x) in members[unit]:
                pair = sorted([members[unit][ends[kind][0], x], members[unit][ends[kind][1], y]])
                violated[unit].append([*pair, _rounded(pcor), _rounded(p)])
        dominant = dict(rows("dominant", condition, "unit", "dominant"))
        best = dict(rows("dominant", condition, "unit", "best_correlated"))
        for unit in units[(units["condition"] == condition) & units["unit"].isin(list(members))].itertuples():
            own, star = members[unit.unit], dominant.get(unit.unit, "")
            links = [
                [own[parent], own[node], *tested.get((*parent, node[1]), [None, None, False, None])]
                for node in own
                for parent in parents.get(node, ())
                if parent in own
            ]
            drawn = [values[node] for node in own]
            starred = own.get((len(layers) - 2, star))
            says = _says(unit, star, best.get(unit.unit, ""))
            drawing = UnitDrawing(condition, says, drawn, links, violated[unit.unit], starred)
            if len(drawn) < unit.features:
                drawing.says += f" Of its {unit.features} features, the {len(drawn)} likeliest are drawn."
            if times and (link := kinetic.get(unit.unit)) and link[:2] in own:
                parent, child, (half_life, low, high) = link[:2], (link[0] + 1, link[2]), link[3:]
                drawing.fitted = [own[child], _fitted(values[parent], values[child], times, bases, half_life)]
                limits = f"{low:.3g} to {high:.3g}" if np.isfinite(high) else f"{low:.3g} or more"
                size = f"{half_life:.3g}{' h' * series.attrs['hours']}"
                drawing.says += f" If it is made from {parent[1]}, its half-life is {size} ({limits})."
            drawings[unit.unit].append(drawing)
    return drawings
