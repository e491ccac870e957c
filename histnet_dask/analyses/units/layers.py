"""One layer in one condition, made ready: its usable features, scaled and placed at the design's samples."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from histnet_dask.analyses.units.design import Labels, SeriesDesign, nan_mean
from histnet_dask.analyses.units.lookalikes import MIN_FEATURES
from histnet_dask.analyses.units.options import UnitsOptions, for_layer
from histnet_dask.analyses.units.scaling import Scaling, zeros_are_missing
from histnet_dask.errors import HistnetError
from histnet_dask.stats.hashing import mix
from histnet_dask.stats.logs import are_counts
from histnet_dask.stats.tables import text


@dataclass(frozen=True)
class Samples:
    """A layer's samples of one condition."""

    #: Their places in the layer, in the order of time and replicate.
    columns: np.ndarray
    labels: Labels


@dataclass(frozen=True)
class UsableLayer:
    """A layer's usable features, in the order of their ids."""

    name: str
    ids: np.ndarray
    #: Where each was in the layer as given.
    rows: np.ndarray
    placed: np.ndarray
    measured: np.ndarray
    abundance: np.ndarray
    #: A seeded hash of its values. Random choices go by these, so that no name and no order of rows matters.
    keys: np.ndarray
    #: What evening out depth took from each of the design's samples.
    depths: np.ndarray
    #: Each feature's mark, in a layer of parallel ones; and else the layer's name.
    marks: np.ndarray
    #: Marks × samples: the part of `depths` that may be biology, and that kinetics keeps.
    trends: np.ndarray
    #: Marks × samples: what was added before logs were taken, on the scale that keeps `trends`.
    pseudocounts: np.ndarray
    #: Whether each feature's values are logs.
    is_log: np.ndarray
    facts: dict[str, Any]


def _varying(placed: np.ndarray, design: SeriesDesign) -> np.ndarray:
    """The rows that are not constant, nor a function of the covariates."""
    left = placed if design.covariates is None else design.centred(placed)
    spread = np.fmax.reduce(left, axis=1) - np.fmin.reduce(left, axis=1)
    return spread > 1e-12 * np.fmax.reduce(np.abs(placed), axis=1)


def _trend(depths: np.ndarray, design: SeriesDesign) -> np.ndarray:
    """A parabola over the order of the times. In values that are no raw counts, such a shift of all is likely real."""
    if design.cohort:
        return np.zeros(len(depths))
    terms = np.vander(np.unique(design.times, return_inverse=True)[1].astype(float), 3)
    return np.asarray(terms @ np.linalg.lstsq(terms, depths)[0])


def prepare_layer(
    name: str,
    ids: np.ndarray,
    marks: np.ndarray | None,
    values: np.ndarray,
    samples: Samples,
    design: SeriesDesign,
    options: UnitsOptions,
) -> UsableLayer:
    """Each of several parallel `marks` is prepared on its own."""
    if marks is None:
        return _prepared(name, ids, values, samples, design, options)
    places = {mark: np.flatnonzero(marks == mark) for mark in sorted(set(marks))}
    parts = [_prepared(mark, ids[own], values[own], samples, design, options) for mark, own in places.items()]
    parts = [replace(part, rows=own[part.rows]) for part, own in zip(parts, places.values(), strict=True)]
    arrays = ("ids", "rows", "placed", "measured", "abundance", "keys", "marks", "trends", "pseudocounts", "is_log")
    joined: dict[str, Any] = {field: np.concatenate([getattr(part, field) for part in parts]) for field in arrays}
    facts = {fact: sum(part.facts[fact] for part in parts) for fact in ("features", "mostly_missing", "constant")}
    if any(part.facts["taken_for_logs"] and not part.facts["log_base"] for part in parts):
        facts |= {"taken_for_logs": True, "log_base": None}
    facts["normalised"] = " or ".join(dict.fromkeys(part.facts["normalised"] for part in parts))
    return replace(parts[0], name=name, facts=parts[0].facts | facts, **joined)


def _prepared(
    name: str, ids: np.ndarray, values: np.ndarray, samples: Samples, design: SeriesDesign, options: UnitsOptions
) -> UsableLayer:
    """Drops the features that are mostly missing or constant, and normalises the rest. `values` has all conditions."""
    values = np.asarray(values, np.float64)
    if np.isinf(values).any():
        raise HistnetError(f"The layer {name} has infinite values. Make them finite or missing.")
    zeros = for_layer(options.zeros, name)
    zeros_missing = 0
    if zeros == "missing" or (zeros == "auto" and zeros_are_missing(values)):
        zeros_missing = int((values[:, samples.columns] == 0).sum())
        values = np.where(values == 0, np.nan, values)

    given = values[:, samples.columns]
    gappy = 2 * np.isnan(given).sum(axis=1) > given.shape[1]
    rows = np.flatnonzero(~gappy)[_varying(design.place(given[~gappy], samples.labels), design)]
    ids = text(map(str, ids))
    rows = rows[np.argsort(ids[rows])]
    if not len(rows):
        raise HistnetError(f"Every feature of the layer {name} is constant or mostly missing.")
    if options.test == "surrogate" and len(rows) < MIN_FEATURES:
        raise HistnetError(
            f"The layer {name} has {len(rows)} usable features, and look-alikes need {MIN_FEATURES}. "
            "Import the whole layer, or use --test fisher."
        )
    given = given[rows]
    changing = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    scaling = Scaling.chosen(name, values[changing], options)
    scaled, depths = scaling.apply(given)
    placed = design.place(scaled, samples.labels)
    depths = np.nan_to_num(design.place(depths[None], samples.labels)[0])
    trends = _trend(depths, design)[None] * (for_layer(options.normalise, name) == "auto" and not are_counts(given))

    keys = np.zeros(len(rows), np.uint64)
    for column in given.T:
        keys = mix(keys ^ np.nan_to_num(column + 0.0, nan=np.inf).view(np.uint64), options.seed)
    inside = int((design.columns(samples.labels) >= 0).sum())
    facts = {
        "features": len(rows),
        "mostly_missing": int(gappy.sum()),
        "constant": int((~gappy).sum()) - len(rows),
        "normalised": scaling.words,
        "taken_for_logs": scaling.base is not None,
        "log_base": scaling.base if scaling.base and not np.isnan(scaling.base) else None,
        "zeros_missing": zeros_missing,
        "samples_filled": 0 if design.cohort else len(design.times) - inside,
        "samples_outside": len(samples.columns) - inside,
    }
    return UsableLayer(
        name=name,
        ids=ids[rows],
        rows=rows,
        placed=placed,
        measured=design.measured(given, samples.labels),
        abundance=nan_mean(given),
        keys=keys,
        depths=depths,
        trends=trends,
        pseudocounts=scaling.pseudocount * np.exp2(trends - depths) if scaling.pseudocount else np.zeros_like(trends),
        marks=text([name]).repeat(len(rows)),
        is_log=np.full(len(rows), scaling.gives_logs),
        facts=facts,
    )
