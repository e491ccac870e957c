"""Opening an entry lazily."""

import hashlib
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr
from dask.local import get_sync

from histnet_dask.errors import HistnetError, listing
from histnet_dask.filesystems import Place
from histnet_dask.passes.source import KIND, Source, Stored, with_own_dimensions
from histnet_dask.stats.sparse import is_mostly_empty
from histnet_dask.stats.tables import Tables, table, text
from histnet_dask.store.adapter import ZarrEntry
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.digests import Coded
from histnet_dask.store.layout import DATA_KINDS, METADATA, Store
from histnet_dask.store.opening import StoredDataset

#: The lazy datasets that users were given, by the name of their signal's Dask array.
_handed_out: dict[str, tuple[CheckedEntry, str]] = {}


def _identity(dataset: xr.Dataset) -> str:
    """Any change to a Dask array gives it another name. One that is persisted keeps that, but has fewer tasks."""
    arrays = {
        str(name): [own.dims, (own.data.name, len(own.data.dask)) if own.chunks else own.values.tolist()]
        for name, own in dataset.variables.items()
    }
    return hashlib.sha256(repr([sorted(arrays.items()), dataset.attrs]).encode()).hexdigest()


def as_stored(source: Source) -> Source:
    """With its store's digest and quick readers, if it is a stored dataset that no one has cut or changed."""
    signal = source.dataset["signal"]
    if source.known or not signal.chunks or signal.data.name not in _handed_out:
        return source
    entry, identity = _handed_out[signal.data.name]
    return stored_source(StoredDataset.of(entry), source.name) if _identity(source.dataset) == identity else source


def open_group(entry: CheckedEntry, group: str | None = None, dask: bool = True) -> xr.Dataset:
    """An entry, or a group within it, with no chunk read but the names and kinds of variables."""
    place = entry.folder / (group or "")
    options: dict[str, Any] = {"consolidated": False, "zarr_format": 3, "create_default_indexes": False}
    try:
        dataset = xr.open_zarr(
            ZarrEntry(entry), group=group, chunks={} if dask else None, decode_times=False, **options
        )
    except (ValueError, KeyError, FileNotFoundError) as error:
        raise HistnetError(f"{place} is damaged ({error}). Restore the store from a copy.") from None
    columns = dataset.attrs.get("columns", [])
    if lost := [name for name in columns if name not in dataset.variables]:
        raise HistnetError(f"{place} has lost {listing(lost)}. Restore the store from a copy.")
    order = [*columns, *(name for name in dataset.variables if name not in columns)]
    labels = xr.Coordinates({name: dataset.variables[name] for name in order if name in dataset.coords}, indexes={})
    dataset = xr.Dataset({n: dataset.variables[n] for n in order if n not in labels}, labels, dataset.attrs)
    dataset = with_own_dimensions(dataset)
    names = list((set(dataset.sizes) - {"region"} | {KIND, "replicate_of"}) & set(dataset.coords))
    read = entry.folder.together(lambda name: dataset.variables[name].compute(scheduler=get_sync), names)
    for name, held in zip(names, read, strict=True):
        dataset = dataset.assign_coords({name: (held.dims, held.values.astype(object))})
    return dataset


def as_table(rows: pd.DataFrame) -> xr.Dataset:
    """A table that is made when it is opened, in the form of a stored one."""
    return table("row", **{name: rows[name].to_numpy() for name in rows}).assign_attrs(columns=list(rows))


def _open_dataset(stored: StoredDataset, dask: bool) -> xr.Dataset:
    dataset = open_group(stored.entry, dask=dask)
    if stored.is_of_format_1:
        return dataset.assign_coords({KIND: ("variable", text(map(stored.kinds.get, stored.variables)))})
    return dataset


def _is_held(attrs: dict[str, Any], path: str) -> bool:
    first, _, last = path.rpartition("/")
    columns = attrs.get("columns", ["signal"])
    by_row = {*columns[: columns.index("signal")], "signal", "replicate_signal"}
    return last == METADATA or (first not in by_row and last in ("c.0", "c.0.0"))


def open_entry(store: Store, name: str, dask: bool = True, whole: bool = False) -> xr.DataTree:
    """A dataset or a result, KIND/NAME, as the analysis or the reader gave it.

    One that is wanted `whole` is fetched at once, but for a dataset's rows and the later chunks of a series.
    """
    entry, kind = CheckedEntry.of(store, name), name.split("/")[0]
    if whole:
        entry = entry.fetched(partial(_is_held, entry.metadata("")["attributes"]) if kind in DATA_KINDS else bool)
    stored = StoredDataset.of(entry) if kind == "data" else None
    root = _open_dataset(stored, dask) if stored else open_group(entry, dask=dask)
    if stored and dask:
        _handed_out[root["signal"].data.name] = entry, _identity(root)
    if kind not in DATA_KINDS:
        # Results from before 0.3.0 do not say what made them.
        root.attrs.setdefault("analysis", kind)
    tables = {table: open_group(entry, table, dask) for table in root.attrs.get("tables", [])}
    if stored and stored.is_of_format_1:
        tables["tracks"] = as_table(stored.tracks)
    return Tables.from_dict({"/": root, **tables})


def open_source(store: Store, name: str, scratch: Place | None = None, resume: Place | None = None) -> Source:
    """A stored dataset with its digest, ready for an analysis."""
    return stored_source(StoredDataset.named(store, name), f"data/{name}", scratch, resume)


def stored_source(
    opened: StoredDataset, name: str, scratch: Place | None = None, resume: Place | None = None
) -> Source:
    parts = [
        partial(_open_dataset, opened, dask=False),
        opened.digest,
        lambda: list(map(opened.entry.reader, opened.labels)),
    ]
    dataset, digest, readers = opened.entry.folder.together(lambda part: part(), parts)
    source = Source(dataset, name, None, scratch, resume, digest)
    entry, signal, is_coded = opened.entry, opened.matrices["signal"], not opened.is_of_format_1
    source.stored = Stored(
        signal.rows,
        {**dict(zip(opened.labels, readers, strict=True)), **opened.matrices},
        signal,
        signal.sparse,
        is_mostly_empty(opened.sample),
        Coded(entry, source.id) if is_coded and source.id else None,
        Coded(entry, "chrom") if is_coded else None,
    )
    return source
