"""An AnnData as cells. Either of its axes may be the regions."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.files import extra, on_disk, reading, without_sheet
from histnet_dask.io.tables.base import Cells, Columns, batch_rows
from histnet_dask.io.tables.frames import PandasFrame
from histnet_dask.io.tables.header import tidy_name
from histnet_dask.io.tables.names import coordinate
from histnet_dask.io.tables.places import places_in
from histnet_dask.options import TableSource

#: Without coordinates, an axis is the regions if it is this many times as long as the other.
_MIN_RATIO = 2


def has_coordinates(axis: pd.DataFrame) -> bool:
    if {"chrom", "start"} <= {coordinate(str(name)) for name in axis.columns}:
        return True
    spelt = places_in(pa.array([str(name) for name in axis.index[:100]], pa.string()))
    return spelt is not None and spelt.reach_far


def _regions_axis(source: TableSource, obs: pd.DataFrame, var: pd.DataFrame) -> str:
    if has_coordinates(obs) != has_coordinates(var):
        return "obs" if has_coordinates(obs) else "var"
    if len(obs) >= _MIN_RATIO * len(var):
        return "obs"
    if len(var) >= _MIN_RATIO * len(obs):
        return "var"
    raise HistnetError(
        f"{source} has {len(obs):,} obs and {len(var):,} var, and nothing tells which are the regions. "
        "Give adata.to_df() if obs are, or adata.to_df().T if var are."
    )


def read_h5ad(path: Path) -> Any:
    """The file in memory. Its X is the layer named as in peaks.h5ad#counts, if any."""
    file, layer = without_sheet(path)
    # anndata warns of names that repeat, and of files that an older version wrote.
    with reading(file), warnings.catch_warnings(action="ignore"):
        anndata = extra("anndata", "h5ad", file)
        try:
            with on_disk(file) as copy:
                data = anndata.read_h5ad(copy)
        except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
            raise HistnetError(f"{file} is damaged, or is HDF5 but no AnnData ({error}).") from None
        layers = [name for name in data.layers if name]
        if layer and layer not in layers:
            raise unknown("layer", layer, layers, str(file))
        if not layer and data.X is None and layers:
            raise HistnetError(f"{file} has no X. Name one of its layers ({listing(layers)}): '{file}#{layers[0]}'.")
        return anndata.AnnData(data.layers[layer], data.obs, data.var) if layer else data


class AnnotatedMatrix(Cells):
    """X holds the variables. The names of the regions' axis are the ids, and its columns describe rows."""

    def __init__(self, source: TableSource, data: Any) -> None:
        if data.X is None:
            raise HistnetError(f"{source} has no X. Set it to one of its layers ({listing(data.layers) or 'none'}).")
        obs = pd.DataFrame(data.obs)
        var = pd.DataFrame(data.var)
        self.axis = _regions_axis(source, obs, var)
        regions, variables = (obs, var) if self.axis == "obs" else (var, obs)
        self._matrix = data.X.to_memory() if hasattr(data.X, "to_memory") else data.X
        if sparse.issparse(self._matrix):
            self._matrix = self._matrix.tocsr() if self.axis == "obs" else self._matrix.tocsc()
        self._described = PandasFrame(source, regions, None)
        super().__init__(source, self._described.names + [tidy_name(str(name)) for name in variables.index])
        self.labels = set(self._described.names)
        self.id = self._described.id or self.names[0]
        self.notes = [f"an AnnData whose {self.axis} are the rows"]

    def columns(self) -> Iterator[Columns]:
        step = batch_rows(len(self.names))
        start = 0
        for described in self._described.columns():
            for offset in range(0, len(described[0]), step):
                labels = [column[offset : offset + step] for column in described]
                rows = slice(start, start + len(labels[0]))
                block = self._matrix[rows].T if self.axis == "obs" else self._matrix[:, rows]
                values = block.toarray() if sparse.issparse(block) else np.asarray(block)
                yield labels + [pa.array(column) for column in values]
                start = rows.stop
