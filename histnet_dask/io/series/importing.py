"""Layers of omics on shared samples, and the links between them, as a series."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.clusters.graph import batches, constant, task
from histnet_dask.errors import HistnetError, unknown
from histnet_dask.io.annotation.transcripts import Annotation, read_annotation
from histnet_dask.io.files import user_table
from histnet_dask.io.ids import plain_id
from histnet_dask.io.series.coordinates import distances_of, gene_links, peak_links, starts_of
from histnet_dask.io.series.layers import Layer, read_layer, with_distinct_ids
from histnet_dask.io.series.links import Links, NoLinks, equal_ids, links_by_id, read_links, read_partners
from histnet_dask.io.series.options import SeriesOptions
from histnet_dask.io.series.orientation import samples_as_columns
from histnet_dask.io.series.parallel import MARKS, as_one_layer, parallel_marks
from histnet_dask.io.series.pooling import are_cells, own_sheet, pooled, with_one_suffix
from histnet_dask.io.series.samples import read_samples
from histnet_dask.io.series.sheet import SeriesSheet, time_columns
from histnet_dask.io.series.times import Sample
from histnet_dask.options import TableLike
from histnet_dask.passes.series import CELLS_A_CHUNK, MIN_CELLS
from histnet_dask.provenance import recording
from histnet_dask.signatures import keyword_options
from histnet_dask.stats.sparse import to_dense
from histnet_dask.stats.tables import result, stack, table, text
from histnet_dask.store.datasets import refuse_existing
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.writing import save_series

#: Raise it whenever the same files and options give another series. Studies then import again.
REVISION = 4
#: A layer of more values is never held whole as a dense array.
_HELD_VALUES = 2**22

Paths = Mapping[str, TableLike]


@keyword_options
def read_series(layers: Paths, options: SeriesOptions) -> xr.DataTree:
    """Tables of features × samples, by layer name in causal order, as a tree with each layer and their `links`.

    Refuses samples that cannot be matched, and layers with no link.
    """
    if not isinstance(layers, Mapping) or not all(isinstance(name, str) for name in layers):
        raise HistnetError("The layers must be a dict of tables by name, such as {'rna': …, 'protein': …}.")
    if len(layers) < 2 or len({name.lower() for name in layers} - {"links", "covariates"}) < len(layers):
        raise HistnetError(
            "A series needs two layers or more, with different names, and none named 'links' or 'covariates'."
        )
    for layer in {each.rpartition("=")[0] for each in options.values} - {"", *layers}:
        raise unknown("layer", layer, list(layers), "--values")
    sources = {check_name(name): user_table(source, name) for name, source in layers.items()}
    read = samples_as_columns({name: read_layer(name, source, options) for name, source in sources.items()}, options)
    read = {name: with_distinct_ids(layer) for name, layer in read.items()}
    marks = parallel_marks(list(read), options.parallel)
    of_cells = {"cells": True} if are_cells(read) and not options.pool else {}
    read, sheet = _with_samples(read, options)
    annotation = read_annotation(options.annotation, options.genes) if options.annotation else None
    notes = [layer.note for layer in read.values() if layer.note]
    links, of_links = _links(read, marks, annotation, options)
    of_features = text(marks).repeat([len(read[mark].features.ids) for mark in marks])
    if marks:
        read, sheet = as_one_layer(read, marks, sheet)
    names, samples = list(read), sheet.samples
    groups = {name: _group(layer, samples[name]) for name, layer in read.items()}
    units, of_units = _units(read[names[-1]], annotation, options)
    groups[names[-1]] = groups[names[-1]].assign_coords(unit=("feature", units))
    if marks:
        groups[MARKS] = groups[MARKS].assign_coords(mark=("feature", of_features))
    facts = {
        "layers": names,
        "source": ", ".join(source.name for source in sources.values()),
        "options": options.as_json(),
        "hours": any(sample.unit for own in samples.values() for sample in own.values()),
        "unlisted": {name: [s for s in layer.samples if s not in samples[name]] for name, layer in read.items()},
        "notes": [*sheet.notes, *notes, *of_links, *of_units],
    }
    if sheet.further:
        groups["covariates"] = _covariates(sheet)
    return result(facts | of_cells | ({"parallel": marks} if marks else {}), **groups, links=links)


def _with_samples(layers: dict[str, Layer], options: SeriesOptions) -> tuple[dict[str, Layer], SeriesSheet]:
    path, conditions, by_name = options.samples, options.condition, are_cells(layers)
    if by_name:
        layers = with_one_suffix(layers, path)
    if not path and (by_name or options.pool):
        if options.pool and all(layer.described is None or layer.described.empty for layer in layers.values()):
            raise HistnetError(f"--pool {options.pool[0]} names a column of the sample sheet. Give one with --samples.")
        path = own_sheet(layers, only_shared=not options.pool)
    if path and options.pool:
        layers, pools = pooled(layers, path, options.pool, conditions)
        path, by_name = user_table(pools, "the pools"), not time_columns(pools)
    return layers, read_samples({name: layer.samples for name, layer in layers.items()}, path, conditions, by_name)


def _links(
    layers: dict[str, Layer], marks: list[str], annotation: Annotation | None, options: SeriesOptions
) -> tuple[xr.Dataset, list[str]]:
    """The table, and notes. Each of several parallel marks is linked as if it were the only one."""
    later, parts, notes = list(layers.values())[len(marks) or 1 :], [], []
    for k, first in enumerate(marks or list(layers)[:1]):
        chain = [layers[first], *later]
        found = _link(chain, annotation, options, strict=not marks)
        notes += [each.note for each in found]
        for j, (parents, children) in enumerate(pairwise(chain[:2] if k else chain)):
            own = [each for each in found if each.layer == j]
            pairs = sorted(set().union(*(each.pairs for each in own)))
            # The first table that gives a link's distance has the say.
            given = {pair: bases for each in reversed(own) for pair, bases in each.distances.items()}
            rows = np.array(pairs)
            distances = pd.Series(map(given.get, pairs) if given else np.nan, range(len(pairs)), float).to_numpy()
            if (
                not j
                and parents.places
                and not given
                and (annotation or children.places)
                and not _are_alike(parents, children)
            ):
                distances = distances_of(parents, starts_of(children, annotation), rows)
            prefix = f"{first}:" if marks and not j else ""
            parts.append(
                {
                    "layer": MARKS if prefix else parents.features.layer,
                    "source": (prefix + text(parents.features.ids))[rows[:, 0]],
                    "target": text(children.features.ids)[rows[:, 1]],
                    "distance": distances,
                }
            )
    links = stack("link", parts)
    return links if links["distance"].notnull().any() else links.drop_vars("distance"), list(dict.fromkeys(notes))


def _are_alike(parents: Layer, children: Layer) -> bool:
    """Whether both are measured in the same regions, as two marks may be."""
    return bool(children.places) and bool(equal_ids(parents.features, children.features, 0).pairs)


def _covariates(sheet: SeriesSheet) -> xr.Dataset:
    rows = [(*key, name, value) for name, values in sheet.further.items() for key, value in values.items()]
    layer, sample, covariate, value = map(text, zip(*rows, strict=True))
    return table("row", layer=layer, sample=sample, covariate=covariate, value=value)


def _link(layers: list[Layer], annotation: Annotation | None, options: SeriesOptions, strict: bool) -> list[Links]:
    """Unless it is `strict`, a table may link none of these layers: it is then of another mark."""
    features, links = [layer.features for layer in layers], list[Links]()
    for path in options.links:
        with suppress(*[] if strict else [NoLinks]):
            links += read_links(path, features, {each.layer for each in links})
    for j in sorted(set(range(len(layers) - 1)) - {each.layer for each in links}):
        if (
            j == 0
            and layers[0].places
            and (annotation or (layers[1].places and not options.id_map and not _are_alike(*layers[:2])))
        ):
            links.append(peak_links(annotation, layers[0], layers[1], options.distance))
        elif annotation and j == len(layers) - 2:
            links.append(gene_links(annotation, features[j], features[j + 1], j, options))
        else:
            links.append(links_by_id(features[j], features[j + 1], j, options.id_map))
    return links


def _block(values: Any, columns: list[int]) -> np.ndarray:
    return to_dense(values[:, columns]).astype(np.result_type(values.dtype, np.float32), copy=False)


def _in_blocks(values: Any, columns: list[int]) -> da.Array:
    """A lazy array, which is dense only a block of samples at a time."""
    held, kind = constant(values), np.result_type(values.dtype, np.float32)
    spans = [columns[span.start : span.stop] for span in batches(len(columns), CELLS_A_CHUNK)]
    return da.concatenate(
        [da.from_delayed(task(_block, held, own), (values.shape[0], len(own)), kind) for own in spans], axis=1
    )


def _group(layer: Layer, samples: dict[str, Sample]) -> xr.Dataset:
    columns = [j for j, name in enumerate(layer.samples) if name in samples]
    is_large = len(columns) >= MIN_CELLS and len(layer.features.ids) * len(columns) > _HELD_VALUES
    if is_large:
        # In the order in which they are analysed, so that a block of cells is one chunk of each layer.
        columns.sort(key=lambda j: (samples[layer.samples[j]].condition, samples[layer.samples[j]].replicate))
    listed = [layer.samples[j] for j in columns]
    coords = {
        "feature": text(layer.features.ids),
        "sample": text(listed),
        "time": ("sample", np.array([samples[name].time for name in listed])),
        "replicate": ("sample", text(samples[name].replicate for name in listed)),
    }
    if any(sample.condition for sample in samples.values()):
        coords["condition"] = "sample", text(samples[name].condition for name in listed)
    values = _in_blocks(layer.values, columns) if is_large else to_dense(layer.values[:, columns]).astype(float)
    return xr.Dataset({"value": (("feature", "sample"), values)}, coords)


def _units(last: Layer, annotation: Annotation | None, options: SeriesOptions) -> tuple[np.ndarray, list[str]]:
    """Each feature of the last layer is a unit of its own, unless it has a gene."""
    units = text(last.features.ids)
    source = options.annotation or options.genes
    if annotation:
        pairs = zip(annotation.transcripts["transcript"], annotation.transcripts["gene"], strict=True)
        genes = {i: gene for transcript, gene in pairs for i in last.features.find(transcript) if gene != transcript}
    else:
        genes = dict(read_partners(source, last.features, "gene")) if source else {}
    if not (source and genes):
        return units, []
    units[list(genes)] = [plain_id(gene) for gene in genes.values()]
    return units, [f"{source.name}: {len(genes):,} of {len(units):,} features of {last.features.layer} have a gene"]


@keyword_options
def import_series(
    store: StorePath, name: str, layers: Paths, *, force: bool = False, options: SeriesOptions
) -> xr.DataTree:
    """Saves `read_series` as `series/NAME` of a store, and returns it. `force` replaces a series of that name."""
    refuse_existing(store, f"series/{name}", force)
    with recording():
        series = read_series(layers, **dict(options))
        with Store.writing(store, create=True) as target:
            refuse_existing(store, f"series/{name}", force)
            save_series(target, name, series)
    return series
