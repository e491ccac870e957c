"""Tasks that read a series."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.clusters.graph import constant, task

#: So many samples of a cohort may be single cells. Their layers are stored in chunks of the second number.
MIN_CELLS, CELLS_A_CHUNK = 200, 256
#: Of a series.
MAX_LINKS = 5_000_000


def variable(series: xr.DataTree, group: str, name: str) -> xr.Variable:
    """It is not read yet. Values are features × samples."""
    array = series.children[group].to_dataset().variables[name]
    return array.transpose("feature", "sample") if array.ndim > 1 else array


def whole(series: xr.DataTree, group: str, name: str) -> Delayed:
    """It gives None if the group has no such column."""
    if name not in series.children[group].to_dataset().variables:
        return constant(None)
    array = variable(series, group, name)
    return task(np.asarray, array.data) if array.chunks else task(array.to_numpy)


def _as_slice(columns: np.ndarray) -> slice | np.ndarray:
    """Where they are one run, which is quicker to read and needs no copy."""
    return slice(columns[0], columns[-1] + 1) if (np.diff(columns) == 1).all() else columns


def _taken(values: xr.Variable, columns: np.ndarray) -> xr.Variable:
    return values[:, _as_slice(columns)]


def samples_of(values: xr.Variable, blocks: Iterable[np.ndarray]) -> list[Delayed]:
    """For each block of columns: features × those samples, and no more of the layer.

    The task that takes one reads it, with `np.asarray`, so that blocks never pile up in memory.
    """
    if values.chunks:
        return [task(np.asarray, values.data[:, _as_slice(columns)]) for columns in blocks]
    layer = constant(values)
    return [task(_taken, layer, columns) for columns in blocks]
