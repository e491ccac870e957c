"""Results as xarray: a table is columns along one dimension, and a result is a tree of tables."""

from collections import ChainMap
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


class Tables(xr.DataTree):
    """A tree in which no node inherits its parent's coordinates: a dataset's variables are no part of its tables."""

    __slots__ = ()

    @property
    def _coord_variables(self) -> ChainMap[Any, Any]:
        return ChainMap(self._node_coord_variables)

    @property
    def _indexes(self) -> ChainMap[Any, Any]:
        return ChainMap(self._node_indexes)

    @property
    def _dims(self) -> ChainMap[Any, Any]:
        return ChainMap(self._node_dims)


def table(dimension: str, /, **columns: Any) -> xr.Dataset:
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    arrays = {name: array.astype(object) if array.dtype.kind in "UT" else array for name, array in arrays.items()}
    # Without fastpath, xarray would copy every string while it looks for dates.
    return xr.Dataset({name: xr.Variable(dimension, array, fastpath=True) for name, array in arrays.items()})


def text(values: Any) -> np.ndarray:
    """Strings as a column, also where there are none."""
    return np.array(list(values), dtype=object)


def stack(dimension: str, parts: list[dict[str, Any]]) -> xr.Dataset:
    """One table from several with the same columns. A single value stands for a whole column."""
    spread = [np.broadcast_arrays(*map(np.atleast_1d, part.values())) for part in parts]
    columns = [np.concatenate(column) for column in zip(*spread, strict=True)]
    return table(dimension, **dict(zip(parts[0], columns, strict=True)))


def result(attrs: dict[str, Any], /, **tables: xr.Dataset) -> xr.DataTree:
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **tables})


def column(tree: xr.DataTree, name: str, heading: str) -> np.ndarray:
    """One column of a result's table, without reading the others."""
    return tree.children[name].to_dataset()[heading].values


def frame(table: Any) -> pd.DataFrame:
    """A table of a result as a DataFrame."""
    columns = {name: column.values for name, column in table.data_vars.items()}
    # pandas takes NumPy's own strings one by one.
    return pd.DataFrame({name: own.astype(object) if own.dtype.kind == "T" else own for name, own in columns.items()})
