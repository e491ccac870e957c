"""Cells as samples: their barcodes across layers, and their pools."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.files import user_table
from histnet_dask.io.series.layers import Layer, dense
from histnet_dask.io.series.matrices import BARCODE
from histnet_dask.io.series.sheet import sheet_by_sample
from histnet_dask.io.tables.numbers import MISSING
from histnet_dask.options import TableSource
from histnet_dask.passes.series import MIN_CELLS

_SUFFIX = re.compile(r"[-_.]\d+$")
#: A column of an AnnData's obs with more values is no group of cells.
_MAX_LEVELS = 500


def are_cells(layers: dict[str, Layer]) -> bool:
    many = [layer for layer in layers.values() if len(layer.samples) >= MIN_CELLS]
    return any(layer.described is not None or BARCODE.search(layer.samples[0]) for layer in many)


def with_one_suffix(layers: dict[str, Layer]) -> dict[str, Layer]:
    """Tools add or drop the -1 of a barcode. The layers take one spelling, unless the suffix tells cells apart."""
    stems = {name: [_SUFFIX.sub("", cell) for cell in layer.samples] for name, layer in layers.items()}
    shared = set.intersection(*(set(layer.samples) for layer in layers.values()))
    if shared or any(len(set(own)) < len(own) for own in stems.values()):
        return layers
    spelling: dict[str, str] = {}
    for name in sorted(layers, key=lambda name: len(layers[name].samples[0])):
        spelling |= zip(stems[name], layers[name].samples, strict=True)
    found = {}
    for name, layer in layers.items():
        cells = [spelling[stem] for stem in stems[name]]
        note = f"{name}: its barcodes were matched without their suffixes" * (cells != layer.samples)
        described = None if layer.described is None else layer.described.loc[layer.samples].set_axis(cells)
        found[name] = replace(
            layer, samples=cells, described=described, note="\n".join(filter(None, [layer.note, note]))
        )
    return found


def own_sheet(layers: dict[str, Layer]) -> TableSource:
    """Every sample, with the groups that an AnnData's obs puts it in."""
    sheet = pd.DataFrame(index=sorted({cell for layer in layers.values() for cell in layer.samples}))
    for described in (layer.described for layer in layers.values() if layer.described is not None):
        groups = [name for name in described if described[name].nunique() <= _MAX_LEVELS and name not in sheet]
        sheet = sheet.join(described[groups].astype(str))
    return user_table(
        sheet.rename(columns={"layer": "layer_"}).rename_axis("sample barcode").reset_index(), "the cells"
    )


def _summed(layer: Layer, pools: pd.Series) -> Layer:
    """Counts are summed, and other values averaged."""
    number, names = pd.factorize(pools.reindex(layer.samples), sort=True)
    listed = np.flatnonzero(number >= 0)
    member = sparse.csc_array((np.ones(len(listed)), (listed, number[listed])), (len(number), len(names)))
    values = layer.values.data if sparse.issparse(layer.values) else layer.values
    if np.nanmin(values, initial=0) >= 0 and not (np.nan_to_num(values) % 1).any() and not np.isnan(values).any():
        pooled, how = dense(layer.values @ member), "summed"
    elif sparse.issparse(layer.values):
        pooled, how = dense(layer.values @ member) / member.sum(axis=0), "averaged"
    else:
        pooled, how = pd.DataFrame(values[:, listed].T).groupby(number[listed]).mean().to_numpy().T, "averaged"
    note = f"{layer.features.layer}: {how} {len(listed):,} samples into {len(names):,} pools"
    note += f", and left out {len(number) - len(listed):,} that have none" * (len(listed) < len(number))
    return replace(
        layer, samples=list(names), values=pooled, described=None, note="\n".join(filter(None, [layer.note, note]))
    )


def pooled(
    layers: dict[str, Layer], path: TableSource, columns: Sequence[str]
) -> tuple[dict[str, Layer], pd.DataFrame]:
    """The layers with pools for their samples, and a sheet of those. A layer of such pools already stays as it is."""
    sheet = sheet_by_sample(path, {sample for layer in layers.values() for sample in layer.samples})
    spelling = {name.lower(): name for name in sheet}
    for name in columns:
        if name.lower() not in spelling:
            raise unknown("column", name, sheet.columns, str(path))
    keys = sheet[[spelling[name.lower()] for name in columns]]
    sheet = sheet[~keys.map(lambda cell: cell.lower() in MISSING).any(axis=1)]
    pools = (
        sheet[keys.columns[0]].str.cat(sheet[keys.columns[1:]], sep="_") if len(columns) > 1 else sheet[keys.columns[0]]
    )
    if len(twice := (each := pools.groupby(level=0).nunique()).index[each > 1]):
        raise HistnetError(f"{path} puts {listing(twice, 3)} in two pools. List each sample once.")
    of_pools = sheet.groupby(pools.to_numpy())
    constant = [name for name in sheet if (of_pools[name].nunique() == 1).all()]
    pools, found = pools.groupby(level=0).first(), {}
    for name, layer in layers.items():
        is_listed = pools.index.isin(layer.samples).any()
        if not is_listed and not pools.isin(layer.samples).any():
            raise HistnetError(
                f"{path} lists no sample of {name} ({listing(layer.samples, 3)}), and its pools "
                f"({listing(pools.unique(), 3)}) are none of those either."
            )
        found[name] = _summed(layer, pools) if is_listed else layer
    return found, of_pools[constant].first().rename_axis("sample pool").reset_index()
