"""R's .rds and .RData files, which are held whole."""

import lzma
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.files import extra, reading, without_sheet

_SAVE = "In R, save a matrix with column names or a data frame, such as assay(x), counts(x) or as.data.frame(x)."
#: What rdata raises for a file that it cannot parse, and for an object that it cannot convert.
_FAULTS = (AssertionError, NotImplementedError, ValueError, TypeError, KeyError, IndexError, RecursionError)


def read_r_table(path: Path) -> pd.DataFrame:
    """The file's one matrix or data frame, or the one named as in saved.RData#counts."""
    file, wanted = without_sheet(path)
    rdata = extra("rdata", "r", file)
    # rdata warns of every class that it takes as its plain kind, such as a tibble.
    with reading(file, lzma.LZMAError), warnings.catch_warnings(action="ignore"):
        try:
            parsed = rdata.parser.parse_data(file.read_bytes())
        except _FAULTS:
            raise HistnetError(f"{file} is damaged, or has objects that only R can read. {_SAVE}") from None
        tables = {name: table for name, each in _objects(rdata, parsed) if (table := _frame(each)) is not None}
    if not tables:
        raise HistnetError(f"{file} has no matrix with column names, and no data frame. {_SAVE}")
    if wanted and wanted not in tables:
        raise unknown("matrix or data frame", wanted, tables, str(file))
    if not wanted and len(tables) > 1:
        raise HistnetError(f"{file} has the tables {listing(tables)}. Name one: '{file}#{next(iter(tables))}'.")
    return tables[wanted] if wanted else next(iter(tables.values()))


def _objects(rdata: Any, parsed: Any) -> Iterator[tuple[str, Any]]:
    """Each saved object and each part of a list, by name. They are converted one by one, as functions cannot be."""
    convert = rdata.conversion.SimpleConverter(default_encoding=parsed.extra.encoding or "utf-8").convert
    kinds = rdata.parser.RObjectType
    saved = {"": parsed.object} if parsed.object.info.type != kinds.LIST else {}
    node = parsed.object
    while node.info.type == kinds.LIST:
        saved[convert(node.tag)] = node.value[0]
        node = node.value[1]
    for name, node in saved.items():
        try:
            value = convert(node)
        except _FAULTS:
            continue
        if isinstance(value, pd.DataFrame) and len(value.columns) < len(node.value):
            # rdata keeps the last of the columns that share a name.
            names = convert(node.attributes)["names"]
            value = value[list(names)]
        if isinstance(value, Mapping):
            yield from ((f"{name}${part}" if name else str(part), each) for part, each in value.items())
        else:
            yield name, value


def _frame(value: Any) -> pd.DataFrame | None:
    if isinstance(value, pd.DataFrame):
        # Only 1 to n are R's own row names. Other whole numbers are ids, such as Entrez's.
        is_named = value.index.dtype.kind == "i" and not np.array_equal(value.index, np.arange(1, len(value) + 1))
        return value.set_axis(value.index.astype(str)) if is_named else value
    if isinstance(value, xr.DataArray) and value.ndim == 2 and value.dims[1] in value.coords:
        return pd.DataFrame(value.to_pandas()).rename_axis(columns=None, index=None)
    if isinstance(value, SimpleNamespace) and list(getattr(value, "class", ())) == ["dgCMatrix"]:
        rows, columns = value.Dimnames.values() if isinstance(value.Dimnames, Mapping) else value.Dimnames
        matrix = sparse.csc_array((np.ma.filled(value.x, np.nan), value.i, value.p), tuple(value.Dim))
        return None if columns is None else pd.DataFrame(matrix.toarray(), rows, columns)
    return None
