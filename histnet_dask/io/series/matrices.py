"""Layers of single cells: 10x's folders and HDF5 files, and AnnData. They stay sparse."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.files import extra, on_disk, open_text, reading, without_sheet
from histnet_dask.io.series.matrix_market import read_rows
from histnet_dask.io.tables.annotated import has_coordinates, read_h5ad
from histnet_dask.io.tables.names import coordinate
from histnet_dask.options import TableSource

BARCODE = re.compile(r"[ACGT]{12}")
#: A file with several types of feature gives a layer the one that the layer's name suggests.
_TYPES = {
    "Peaks": "atac|peak|access|chromatin",
    "Gene Expression": "rna|gex|gene|expr",
    "Antibody Capture": "prot|adt|antibod",
}
#: An AnnData whose obs are no barcodes, and twice as many as up to so many var, may have features for its obs.
_FEW_VAR = 1000
_OF_CELLS = re.compile("cell|leiden|louvain|donor|patient|subject", re.IGNORECASE)


@dataclass(frozen=True)
class CellMatrix:
    #: Features × cells.
    values: Any
    #: With the column id, and perhaps symbol, type, chrom, start and end.
    features: pd.DataFrame
    #: Its index has the cells' names.
    cells: pd.DataFrame


def _member(folder: Path, *names: str) -> Path | None:
    """GEO puts a sample's name before each."""
    found = sorted({file for name in names for ending in ("", ".gz") for file in folder.glob(f"*{name}{ending}")})
    found = [file for file in found if not file.name.startswith(".")]
    if len({file.name.removesuffix(".gz") for file in found}) > 1:
        raise HistnetError(
            f"{folder} has {listing(file.name for file in found)}. Give each matrix a folder of its own."
        )
    return found[0] if found else None


def files_of_10x(folder: Path) -> list[Path]:
    """Its matrix, features and barcodes; none if it is no such folder."""
    if not folder.is_dir() or not (matrix := _member(folder, "matrix.mtx")):
        return []
    features, cells = _member(folder, "features.tsv", "genes.tsv", "peaks.bed"), _member(folder, "barcodes.tsv")
    if not (features and cells):
        raise HistnetError(
            f"{folder} has {matrix.name}, but no {'barcodes' if features else 'features'}.tsv beside it."
        )
    return [matrix, features, cells]


def _lines(file: Path) -> pd.DataFrame:
    with reading(file), open_text(file) as stream:
        try:
            return pd.read_table(stream, header=None, dtype=str, keep_default_na=False, quoting=3).map(str.strip)
        except (ValueError, TypeError) as error:
            raise HistnetError(f"{file} cannot be read as 10x writes it ({str(error).strip()}).") from None


def _of_folder(layer: str, matrix: Path, features_file: Path, cells_file: Path) -> CellMatrix:
    features, cells = _lines(features_file), _lines(cells_file)[0]
    if ".bed" in features_file.name and features.shape[1] > 2:
        features = pd.DataFrame({"id": features[0] + ":" + features[1] + "-" + features[2]})
    else:
        features = features.rename(columns=dict(enumerate(["id", "symbol", "type", "chrom", "start", "end"])))
    rows = _of_one_type(layer, matrix.parent, features)
    values = read_rows(matrix, (len(features), len(cells)), rows)
    return CellMatrix(values, features.iloc[rows], pd.DataFrame(index=cells))


def _of_hdf5(file: Path) -> CellMatrix:
    with reading(file), on_disk(file) as copy, extra("h5py", "h5ad", file).File(copy) as held:
        if "matrix/features" not in held:
            raise HistnetError(f"{file} is HDF5, but no matrix of Cell Ranger 3 or later. Give its folder instead.")
        matrix, named = held["matrix"], {"id": "id", "symbol": "name", "type": "feature_type"}
        values = sparse.csc_array(tuple(matrix[name][:] for name in ("data", "indices", "indptr")), matrix["shape"][:])
        features = pd.DataFrame({role: matrix["features"][name].asstr()[:] for role, name in named.items()})
        if "interval" in matrix["features"]:
            intervals = pd.Series(matrix["features/interval"].asstr()[:])
            features[["chrom", "start", "end"]] = intervals.str.extract(r"(.+):(\d+)-(\d+)").fillna("")
        return CellMatrix(values.astype(np.float32), features, pd.DataFrame(index=matrix["barcodes"].asstr()[:]))


def _of_anndata(data: Any) -> CellMatrix | None:
    obs, var = pd.DataFrame(data.obs), pd.DataFrame(data.var)
    is_tall = 2 * len(var) <= min(len(obs), 2 * _FEW_VAR) and not BARCODE.search(str(obs.index[0]))
    is_tall &= not any(_OF_CELLS.search(str(name)) for name in (obs.index[0], *obs.columns))
    if data.X is None or is_tall or has_coordinates(obs):
        return None
    roles = {name: coordinate(str(name)) for name in var} | {"gene_ids": "symbol", "feature_types": "type"}
    features = pd.DataFrame(
        {"id": var.index, **{role: var[name].values for name, role in roles.items() if role and name in var}}
    )
    values = data.X.to_memory() if hasattr(data.X, "to_memory") else data.X
    return CellMatrix(sparse.csc_array(values.T) if sparse.issparse(values) else values.T, features.astype(str), obs)


def _of_one_type(layer: str, source: TableSource, features: pd.DataFrame) -> np.ndarray:
    """The rows that are meant."""
    types = features.get("type", pd.Series()).unique()
    if len(types) < 2:
        return np.arange(len(features))
    if len(meant := [own for own in types if re.search(_TYPES.get(own, re.escape(own.lower())), layer.lower())]) != 1:
        raise HistnetError(
            f"{source} has several types of feature ({listing(types)}), and the name {layer} does not say which is "
            "meant. Name the layer atac, rna or protein."
        )
    return np.flatnonzero(features["type"] == meant[0])


def read_matrix(layer: str, source: TableSource) -> CellMatrix | None:
    """None for any other source, and for an AnnData that is to be read as a table."""
    if not isinstance(source, Path):
        found = _of_anndata(source.data) if hasattr(source.data, "obs") else None
    elif files := files_of_10x(source.parent if ".mtx" in source.suffixes else source):
        return _of_folder(layer, *files)
    elif without_sheet(source)[0].suffix.lower() == ".h5ad" and without_sheet(source)[0].is_file():
        found = _of_anndata(read_h5ad(source))
    else:
        found = _of_hdf5(source) if source.suffix.lower() == ".h5" and source.is_file() else None
    if not found or len(rows := _of_one_type(layer, source, found.features)) == len(found.features):
        return found
    return CellMatrix(found.values[rows], found.features.iloc[rows], found.cells)
