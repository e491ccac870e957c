"""One layer of a series: features × samples."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from histnet_dask.compute.source import Source
from histnet_dask.errors import HistnetError, listing
from histnet_dask.ingest.cells import open_cells
from histnet_dask.ingest.links import Features, place_id
from histnet_dask.ingest.table import read_table
from histnet_dask.options.units import SeriesOptions


@dataclass(frozen=True)
class Layer:
    features: Features
    samples: list[str]
    values: np.ndarray
    #: Each feature's chrom, start and end, where it has them.
    places: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None


def read_layer(name: str, path: Path, options: SeriesOptions) -> Layer:
    """Features are known by their ids or else by their coordinates, and must all differ."""
    header = open_cells(path, options.decimal, options.exclude).names
    data = read_table(path, exclude=[column for column in options.exclude if column in header], decimal=options.decimal)
    source = Source(data)
    placed = {"chrom", "start", "end"} <= set(source.labels)
    places = (data["chrom"].values, data["start"].values, data["end"].values) if placed else None
    if source.id:
        ids = [str(each) for each in data[source.id].values]
    elif places:
        ids = [f"{chrom}:{start}-{end}" for chrom, start, end in zip(*places, strict=True)]
    else:
        raise HistnetError(f"{path} needs a column of ids, or chrom, start and end, to name the features of {name}.")
    if twice := [each for each, count in Counter(ids).items() if count > 1]:
        raise HistnetError(
            f"{path} has several rows for {listing(map(repr, twice), 5)}. Each feature of a layer needs an id of its "
            "own: merge or rename them."
        )
    aliases = [[place] for place in map(place_id, *places)] if places else []
    return Layer(Features(name, ids, aliases), source.variables, data["signal"].values.astype(np.float64), places)
