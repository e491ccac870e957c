"""Cells as samples: their barcodes across layers, and their pools."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pandas as pd
from scipy import sparse

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.files import user_table
from histnet_dask.io.series.layers import Layer
from histnet_dask.io.series.matrices import BARCODE
from histnet_dask.io.series.sheet import sheet_by_sample, time_columns
from histnet_dask.io.tables.cells import read_text_columns
from histnet_dask.io.tables.numbers import MISSING
from histnet_dask.options import TableSource
from histnet_dask.passes.series import MIN_CELLS
from histnet_dask.stats.cell_reads import with_reads
from histnet_dask.stats.sparse import to_dense

_SUFFIX = re.compile(r"[-_.](\d+)$")
_OF_LAYERS = re.compile("layer|assay|omics?", re.IGNORECASE)
#: A column of an AnnData's obs with more values is no group of cells.
_MAX_LEVELS = 500


def are_cells(layers: dict[str, Layer]) -> bool:
    has_many = any(layer.described is not None and len(layer.samples) >= MIN_CELLS for layer in layers.values())
    return has_many or any(BARCODE.search(cell) for layer in layers.values() for cell in layer.samples[:1])


def _respelt(cells: list[str], others: list[str]) -> list[str]:
    """In the others' spelling, where most then match and none did before. R writes -1 as .1, and some tools drop it."""
    for stem in (partial(_SUFFIX.sub, r"-\1"), partial(_SUFFIX.sub, "")) if set(cells).isdisjoint(others) else ():
        spelling, stems = {stem(cell): cell for cell in others}, list(map(stem, cells))
        are_distinct = len(spelling) == len(set(others)) and len(set(stems)) == len(cells)
        if are_distinct and 2 * len(spelling.keys() & stems) > min(len(cells), len(spelling)):
            return [spelling.get(own, cell) for own, cell in zip(stems, cells, strict=True)]
    return cells


def with_one_suffix(layers: dict[str, Layer], sheet: TableSource | None) -> dict[str, Layer]:
    """The layers' barcodes as the sheet spells them, or else as the layer with the longest ones does."""
    listed = (
        [own for own in read_text_columns(sheet, unnamed=True)[1] if own and BARCODE.search(own[0])] if sheet else []
    )
    others, found = (
        next(iter(listed), max((layer.samples for layer in layers.values()), key=lambda own: len(own[0]))),
        {},
    )
    for name, layer in layers.items():
        cells = _respelt(layer.samples, others)
        note = f"{name}: its barcodes were matched without their suffixes" * (cells != layer.samples)
        described = None if layer.described is None else layer.described.loc[layer.samples].set_axis(cells)
        found[name] = replace(
            layer, samples=cells, described=described, note="\n".join(filter(None, [layer.note, note]))
        )
    return found


def own_sheet(layers: dict[str, Layer], only_shared: bool) -> TableSource:
    """The samples, with what an AnnData's obs says of each."""
    cells = (set.intersection if only_shared else set.union)(*(set(layer.samples) for layer in layers.values()))
    sheet = pd.DataFrame(index=sorted(cells or {cell for layer in layers.values() for cell in layer.samples}))
    for described in (layer.described for layer in layers.values() if layer.described is not None):
        usable = {*described.select_dtypes("number"), *described.columns[described.nunique() <= _MAX_LEVELS]}
        names = [name for name in described if name in usable - {*sheet} and not _OF_LAYERS.fullmatch(str(name))]
        sheet = sheet.join(described[names].astype(str))
    return user_table(sheet.rename_axis("sample barcode").reset_index(), "the cells")


def _summed(layer: Layer, pools: pd.Series) -> Layer:
    """Counts are summed, also those of cells that were normalised. Other values are averaged."""
    layer = replace(layer, values=with_reads(layer.values))
    number, names = pd.factorize(pools.reindex(layer.samples), sort=True)
    listed = np.flatnonzero(number >= 0)
    member = sparse.csc_array((np.ones(len(listed)), (listed, number[listed])), (len(number), len(names)))
    values = layer.values.data if sparse.issparse(layer.values) else layer.values
    if np.nanmin(values, initial=0) >= 0 and not (np.nan_to_num(values) % 1).any() and not np.isnan(values).any():
        pooled, how = to_dense(layer.values @ member), "summed"
    elif sparse.issparse(layer.values):
        pooled, how = to_dense(layer.values @ member) / member.sum(axis=0), "averaged"
    else:
        pooled, how = pd.DataFrame(values[:, listed].T).groupby(number[listed]).mean().to_numpy().T, "averaged"
    note = f"{layer.features.layer}: {how} {len(listed):,} samples into {len(names):,} pools"
    note += f", and left out {len(number) - len(listed):,} that have none" * (len(listed) < len(number))
    return replace(
        layer, samples=list(names), values=pooled, described=None, note="\n".join(filter(None, [layer.note, note]))
    )


def pooled(
    layers: dict[str, Layer], path: TableSource, columns: Sequence[str], conditions: Sequence[str]
) -> tuple[dict[str, Layer], pd.DataFrame]:
    """The layers with pools for their samples, and a sheet of those. A layer of such pools already stays as it is.

    No pool mixes conditions or times.
    """
    sheet = sheet_by_sample(path, {sample for layer in layers.values() for sample in layer.samples})
    spelling = {name.lower(): name for name in sheet}
    for name in columns:
        if name.lower() not in spelling:
            raise unknown("column", name, sheet.columns, str(path))
    asked = [spelling[name.lower()] for name in columns]
    apart = [spelling[name.lower()] for name in conditions or ["condition"] if name.lower() in spelling]
    mixed = (name for name in [*apart, *time_columns(sheet)] if sheet.groupby(asked)[name].nunique().max() > 1)
    keys = sheet[list(dict.fromkeys([*asked, *mixed]))]
    sheet = sheet[~keys.map(lambda cell: cell.lower() in MISSING).any(axis=1)]
    pools = reduce(lambda first, other: first + "_" + other, (sheet[name] for name in keys))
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
