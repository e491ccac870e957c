"""The graph for single cells and very large cohorts, which are never held whole.

Two passes over blocks of cells give each link's test on all of them. The second also sums the cells into pools, with
random signs. That keeps the correlations, so the tests of independence take the pools for their samples.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.analyses.units.cell_counts import CellFit, CellScale, PairsToSum, margins
from histnet_dask.analyses.units.conditions import Condition
from histnet_dask.analyses.units.design import SeriesDesign, nan_mean
from histnet_dask.analyses.units.experiment import Columns
from histnet_dask.analyses.units.layers import Samples, UsableLayer, prepare_layer
from histnet_dask.analyses.units.options import UnitsOptions, for_layer
from histnet_dask.analyses.units.scaling import Scaling
from histnet_dask.clusters.graph import batches, constant, kept, run, task, tree_reduce
from histnet_dask.passes.series import CELLS_A_CHUNK, MIN_CELLS, samples_of, variable, whole
from histnet_dask.stats.cell_reads import way_of_counts
from histnet_dask.stats.hashing import mix
from histnet_dask.stats.tables import text

#: A cohort of other values is held whole unless it has over so many samples, and so many values.
_HELD_SAMPLES, _HELD_VALUES = 2000, 2**25
#: There are as many pools as give about so many values, within these bounds.
_POOLED_VALUES, _POOLS = 2**23, (100, 1000)
_BLOCK_VALUES, _PANEL = 2**22, 128

Scales = dict[str, list[CellScale]]


def _shared_columns(condition: Condition) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The design's samples that every layer has, and their places in each."""
    places = {name: condition.design.columns(own.labels) for name, own in condition.samples.items()}
    shared = np.flatnonzero(np.min(list(places.values()), axis=0) >= 0)
    return shared, {name: own.columns[places[name][shared]] for name, own in condition.samples.items()}


def _probes(columns: np.ndarray) -> list[np.ndarray]:
    return [own[: MIN_CELLS // 4] for own in np.array_split(columns, 4)]


def _scales(layer: str, marks: np.ndarray | None, options: UnitsOptions, *probes: np.ndarray) -> list[CellScale]:
    values = np.hstack(probes)
    values = values[:, values.any(axis=0)] if values.any() else values
    marks = text([layer]).repeat(len(values)) if marks is None else marks
    found = []
    for first, last in pairwise([*np.sort(np.unique(marks, return_index=True)[1]), len(marks)]):
        own, choice = np.asarray(values[first:last]), for_layer(options.normalise, marks[first])
        scale = CellScale(marks[first], slice(first, last), way_of_counts(own) if choice == "auto" else None)
        if not scale.way:
            scaling = Scaling.chosen(scale.mark, own, options)
            centres = np.nan_to_num(nan_mean(scaling.apply(own)[0]))[:, None].astype(np.float32)
            scale = replace(scale, scaling=scaling, centres=centres)
        found.append(scale)
    return found


def scales_of(series: xr.DataTree, condition: Condition, options: UnitsOptions) -> Scales | None:
    """From some of the cells. None for samples that are to be held whole."""
    if not condition.design.cohort or len((columns := _shared_columns(condition))[0]) < MIN_CELLS:
        return None
    values, how = {name: variable(series, name, "value") for name in columns[1]}, constant(options)
    graph = {
        name: task(_scales, name, whole(series, name, "mark"), how, *samples_of(values[name], _probes(own)))
        for name, own in columns[1].items()
    }
    scales: Scales = run("Looking at some samples", graph)
    cells = len(columns[0])
    is_large = cells > _HELD_SAMPLES and cells * sum(len(own) for own in values.values()) > _HELD_VALUES
    are_cells = series.attrs.get("cells") or any(scale.way for own in scales.values() for scale in own)
    return scales if is_large or are_cells else None


def _added(parts: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [sum(own[1:], own[0]) for own in zip(*parts, strict=True)]


@dataclass(frozen=True)
class _Fitted:
    fits: list[list[CellFit]]
    #: For each two adjacent layers: the pairs, and their rows among the series' links.
    pairs: list[tuple[PairsToSum, np.ndarray]]
    cells_a_pool: int
    seed: int


def _pairs(
    layer: str, links: Columns, earlier: np.ndarray, later: np.ndarray, seed: int
) -> tuple[PairsToSum, np.ndarray]:
    own, rng = np.flatnonzero(links["layer"] == layer), np.random.default_rng(seed)
    ends, panels = [], []
    for ids, named in ((text(earlier), links["source"][own]), (text(later), links["target"][own])):
        number, linked = pd.factorize(named, sort=True)
        rows = pd.Index(ids).get_indexer(linked)
        ends.append(np.array([rows[number], rng.permutation(rows)[number]]))
        panels.append(rng.permutation(rows)[:_PANEL])
    return PairsToSum(ends[0], ends[1], (panels[0], panels[1])), own


def _block(fitted: _Fitted, first: int, covariates: np.ndarray, *blocks: np.ndarray) -> list[Any]:
    """The sums of each kind of link, the number of its first pool, and each layer's features × pools."""
    residuals = [
        np.concatenate([fit.residuals(block, covariates) for fit in own])
        for own, block in zip(fitted.fits, map(np.asarray, blocks), strict=True)
    ]
    sums = [pairs.sums(*both) for (pairs, _), both in zip(fitted.pairs, pairwise(residuals), strict=True)]
    cells = np.arange(first, first + len(covariates))
    pools = cells // fitted.cells_a_pool
    signs = np.where(mix(cells.astype(np.uint64), fitted.seed) & np.uint64(1), 1, -1) / np.sqrt(fitted.cells_a_pool)
    member = ((pools[:, None] == np.unique(pools)) * signs[:, None]).astype(np.float32)
    return [sums, pools[0], [own @ member for own in residuals]]


def _merged(parts: list[list[Any]]) -> list[Any]:
    sums, firsts, pooled = zip(*parts, strict=True)
    width = firsts[-1] - firsts[0] + pooled[-1][0].shape[1]
    found = [np.zeros((len(own), width), np.float32) for own in pooled[0]]
    for first, layers in zip(firsts, pooled, strict=True):
        for total, own in zip(found, layers, strict=True):
            total[:, first - firsts[0] :][:, : own.shape[1]] += own
    return [[_added(list(own)) for own in zip(*sums, strict=True)], firsts[0], found]


def _link_tests(fitted: _Fitted, summed: list[Any], cells: int) -> np.ndarray:
    found = np.empty((2, 3, 3, sum(len(own) for _, own in fitted.pairs)))
    for (pairs, own), sums in zip(fitted.pairs, summed[0], strict=True):
        found[..., own] = pairs.tests(sums, cells)
    return found


def _pooled_layer(
    fitted: _Fitted, summed: list[Any], j: int, name: str, ids: np.ndarray, marks: np.ndarray | None, given: Any
) -> UsableLayer:
    """Each feature lies about its own level, by which its look-alikes are chosen."""
    (design, options, cells), fits = given, fitted.fits[j]
    means = np.concatenate([fit.means for fit in fits])
    levels = np.concatenate([np.log2(np.maximum(fit.means, 1e-9)) if fit.scale.way else fit.means for fit in fits])
    samples = Samples(np.arange(len(design.times)), (design.times, design.replicates))
    as_given = options.model_copy(update={"normalise": ("none",), "zeros": ("kept",), "log_base": ("2",)})
    layer = prepare_layer(name, ids, marks, summed[2][j] + levels[:, None], samples, design, as_given)
    is_log = np.concatenate(
        [np.full(len(fit.means), not fit.scale.scaling or fit.scale.scaling.gives_logs) for fit in fits]
    )
    words = " or ".join(dict.fromkeys(fit.scale.words for fit in fits))
    facts = {"normalised": words, "cells": cells, "no_reads": max(fit.empty for fit in fits)}
    return replace(layer, abundance=means[layer.rows], is_log=is_log[layer.rows], facts=layer.facts | facts)


def pooled(
    series: xr.DataTree, condition: Condition, scales: Scales, links: Delayed, options: UnitsOptions
) -> tuple[list[Delayed], Delayed, Delayed]:
    """Tasks that give each layer with pools for its samples, the design of those, and the tests of the links."""
    shared, columns = _shared_columns(condition)
    cells, covariates = len(shared), condition.design.covariates
    covariates = np.zeros((cells, 0)) if covariates is None else covariates[shared]
    values = {name: variable(series, name, "value") for name in scales}
    features = sum(len(own) for own in values.values())
    spans = list(batches(cells, CELLS_A_CHUNK * int(np.clip(_BLOCK_VALUES // features // CELLS_A_CHUNK, 1, 8))))

    def blocks(name: str) -> list[Delayed]:
        return samples_of(values[name], (columns[name][span] for span in spans))

    def fit(scale: CellScale, layer: list[Delayed]) -> Delayed:
        how = constant(scale)
        parts = [task(margins, how, block, covariates[span]) for block, span in zip(layer, spans, strict=True)]
        return task(CellFit.of, how, tree_reduce(_added, parts), cells)

    ids = {name: whole(series, name, "feature") for name in scales}
    fits = [list(map(partial(fit, layer=blocks(name)), own)) for name, own in scales.items()]
    pairs = [
        task(_pairs, earlier, links, ids[earlier], ids[later], options.seed) for earlier, later in pairwise(scales)
    ]
    cells_a_pool = -(-cells // int(np.clip(_POOLED_VALUES // features, *_POOLS)))
    fitted = kept(task(_Fitted, fits, pairs, cells_a_pool, options.seed), "Fitting the cells")
    by_block = zip(spans, *map(blocks, scales), strict=True)
    summed = tree_reduce(
        _merged, [task(_block, fitted, span.start, covariates[span], *own) for span, *own in by_block], 2
    )
    pools = -(-cells // cells_a_pool)
    design = SeriesDesign(np.full(pools, np.nan), text(f"{pool:04}" for pool in range(pools)))
    given = constant((design, options, cells))
    layers = [
        task(_pooled_layer, fitted, summed, j, name, ids[name], whole(series, name, "mark"), given)
        for j, name in enumerate(scales)
    ]
    return layers, constant(design), task(_link_tests, fitted, summed, cells)
