"""Several marks as parallel parents of one layer. They become one first layer, whose features know their mark."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.series.layers import Layer
from histnet_dask.io.series.links import Features
from histnet_dask.io.series.sheet import SeriesSheet

MARKS = "marks"


def parallel_marks(layers: Sequence[str], named: Sequence[str]) -> list[str]:
    """In the order of the layers; none for one or none."""
    for name in set(named) - set(layers):
        raise unknown("layer", name, layers, "The series")
    marks = list(layers[: len(set(named))])
    if set(marks) != set(named) or len(marks) == len(layers) or (marks and MARKS in map(str.lower, layers)):
        raise HistnetError(
            f"--parallel takes the first layers, before their child. They become the layer {MARKS}, so no other can "
            f"have that name. The layers are {listing(layers)}."
        )
    return marks if len(marks) > 1 else []


def as_one_layer(
    layers: dict[str, Layer], marks: list[str], sheet: SeriesSheet
) -> tuple[dict[str, Layer], SeriesSheet]:
    """It has the samples that all the marks have, under their names in the first. An id is MARK:ID."""
    by_label = [{str(sample): name for name, sample in sheet.samples[mark].items()} for mark in marks]
    labels = [label for label in by_label[0] if all(label in own for own in by_label)]
    parts = []
    for mark, own in zip(marks, by_label, strict=True):
        place = {name: j for j, name in enumerate(layers[mark].samples)}
        parts.append(layers[mark].values[:, [place[own[label]] for label in labels]])
    values = (
        sparse.vstack(list(map(sparse.csc_array, parts)), "csc")
        if any(map(sparse.issparse, parts))
        else np.vstack(parts)
    )
    ids, names = (
        [f"{mark}:{name}" for mark in marks for name in layers[mark].features.ids],
        [by_label[0][own] for own in labels],
    )
    lacking = sorted({label for own in by_label for label in own} - set(labels))
    notes = [
        *sheet.notes,
        *[f"Left out, as not all of {listing(marks)} have them: {listing(lacking, 6)}"] * bool(lacking),
    ]
    samples = {MARKS: {name: sheet.samples[marks[0]][name] for name in names}}
    samples |= {name: own for name, own in sheet.samples.items() if name not in marks}
    further = {
        column: {
            (MARKS if layer == marks[0] else layer, name): cell
            for (layer, name), cell in own.items()
            if layer not in marks[1:]
        }
        for column, own in sheet.further.items()
    }
    merged = replace(layers[marks[0]], features=Features(MARKS, ids), samples=names, values=values, places=None)
    return {MARKS: merged} | {name: own for name, own in layers.items() if name not in marks}, SeriesSheet(
        samples, further, notes
    )
