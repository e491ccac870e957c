"""Datasets of regions × variables in a store: writing them chunk by chunk, and opening them for analysis.

Beside `signal`, a dataset has a `digest` that saves analyses a pass: its column statistics, and its labels as integers.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse import issparse

from histnet_dask.errors import HistnetError
from histnet_dask.filesystems import Place
from histnet_dask.passes.source import Source, Stored, chunk_rows
from histnet_dask.stats.columns import ColumnStats, chunk_stats, merge_stats
from histnet_dask.stats.hashing import label_keys
from histnet_dask.stats.sparse import Chunk, in_best_form
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.fingerprints import fingerprint, fingerprints
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.nonzero import SparseReader, write_sparse_chunk
from histnet_dask.store.reading import open_group
from histnet_dask.store.writing import Arrays, create_array, write_arrays, write_chunk

DIGEST = "digest"
_REPLICATES_DIGEST = f"{DIGEST}/replicates"
#: No column that describes rows can have these names.
RESERVED = {"signal", "variable", "is_count", "replicate_signal", "replicate", "replicate_of", DIGEST}

#: Rows × (variables, then replicates), and the columns that describe those rows.
Batch = tuple[np.ndarray, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Outline:
    """What a dataset will hold, known before any of it is written."""

    rows: int
    variables: list[str]
    is_count: list[bool]
    dtype: np.dtype
    labels: dict[str, np.dtype]
    attrs: dict[str, Any]
    #: The variable that each replicate is pooled into, by the replicate's name. Only variables with several have any.
    replicates: dict[str, str] = field(default_factory=dict)
    #: Whether it is known to be mostly 0.
    mostly_empty: bool = False
    #: The columns of a batch whose values are known to be too many for a histogram.
    continuous: frozenset[int] = frozenset()

    def in_memory(self, batches: Iterable[Batch]) -> xr.Dataset:
        ((values, labels),) = _regroup(batches, self.rows)
        coords = {name: ("region", column) for name, column in labels.items()} | self.about_variables()
        signals = {name: (("region", dim), values[:, part]) for name, (dim, part) in self.signals().items()}
        return xr.Dataset(signals, coords, self.attrs)

    def signals(self) -> dict[str, tuple[str, slice]]:
        """Each matrix's second dimension, and its columns in a batch."""
        pools = len(self.variables)
        signals = {"signal": ("variable", slice(0, pools))}
        if self.replicates:
            signals["replicate_signal"] = "replicate", slice(pools, pools + len(self.replicates))
        return signals

    def about_variables(self) -> dict[str, Any]:
        names = np.array(self.variables, dtype=object)
        about = {"variable": ("variable", names), "is_count": ("variable", np.array(self.is_count))}
        if self.replicates:
            about["replicate"] = "replicate", np.array(list(self.replicates), dtype=object)
            about["replicate_of"] = "replicate", np.array(list(self.replicates.values()), dtype=object)
        return about


def smallest_type(low: float, high: float, whole: bool, single: bool) -> np.dtype:
    """The smallest type for values from low to high: integers if `whole`, float32 if that is exact (`single`)."""
    integers = (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32) if whole else ()
    for kind in integers:
        if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max:
            return np.dtype(kind)
    return np.dtype(np.float32 if single else np.float64)


def refuse_existing(path: StorePath, entry: str, force: bool) -> None:
    """Imported data is never replaced without being asked."""
    kind, name = entry.split("/", 1)
    check_name(name)
    if not Store.absent(path) and name in Store.open(path).names(kind) and not force:
        raise HistnetError(f"{path} already has {entry}. Choose another name, or replace it with --force.")


def _regroup(batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
    """The same rows in batches of exactly `rows`, but for the last."""
    held: list[Batch] = []
    count = 0

    def joined() -> Batch:
        labels = {name: np.concatenate([batch[1][name] for batch in held]) for name in held[0][1]}
        return np.concatenate([batch[0] for batch in held]), labels

    for values, labels in batches:
        start = 0
        while start < len(values):
            part = slice(start, min(len(values), start + rows - count))
            held.append((values[part], {name: column[part] for name, column in labels.items()}))
            count, start = count + part.stop - start, part.stop
            if count == rows:
                yield joined()
                held, count = [], 0
    if held:
        yield joined()


#: The column statistics of some chunks, and a hash of each.
Written = tuple[ColumnStats, list[str]]


def merge_written(parts: Sequence[Written]) -> Written:
    return merge_stats([stats for stats, _ in parts]), [each for _, hashes in parts for each in hashes]


@dataclass(frozen=True)
class Draft:
    """A dataset being written. Its chunks can be written by different tasks, in any order."""

    folder: Place
    name: str
    outline: Outline

    @property
    def step(self) -> int:
        outline = self.outline
        width = len(outline.variables) + len(outline.replicates)
        return min(outline.rows, chunk_rows(width, outline.dtype.itemsize, outline.mostly_empty))

    @property
    def _keyed(self) -> list[str]:
        return [label for label in self.outline.labels if label in ("chrom", self.outline.attrs.get("id"))]

    @classmethod
    def begin(cls, store: Store, name: str, outline: Outline) -> Draft:
        draft = cls(store.draft(f"data/{name}"), name, outline)
        folder, n = draft.folder, outline.rows
        for name, (dim, values) in outline.about_variables().items():
            create_array(folder, name, [dim], values.shape, values.dtype, len(values))
            write_chunk(folder / name, 0, values, len(values))
        for name, (dim, part) in outline.signals().items():
            create_array(folder, name, ["region", dim], [n, part.stop - part.start], outline.dtype, draft.step)
        for label, dtype in outline.labels.items():
            create_array(folder, label, ["region"], [n], dtype, draft.step)
        for label in draft._keyed:
            create_array(folder / DIGEST, f"key_{label}", ["region"], [n], np.dtype("u8"), draft.step)
        return draft

    def write(self, i: int, values: Chunk, labels: dict[str, Any]) -> Written:
        values = in_best_form(values.astype(self.outline.dtype, copy=False))
        signals = self.outline.signals()
        arrays = {name: values[:, part] if len(signals) > 1 else values for name, (_, part) in signals.items()} | labels
        arrays |= {f"{DIGEST}/key_{label}": label_keys(labels[label], label == "chrom") for label in self._keyed}
        hashes = [
            (write_sparse_chunk if issparse(array) else write_chunk)(self.folder / path, i, array, self.step)
            for path, array in arrays.items()
        ]
        rows = i * self.step + np.arange(values.shape[0])
        return chunk_stats(values, rows, self.outline.rows, continuous=self.outline.continuous), [fingerprint(hashes)]

    def finish(self, store: Store, written: Written, files: pd.DataFrame | None = None) -> None:
        outline, (stats, hashes) = self.outline, written
        if stats.rows != outline.rows:
            raise HistnetError(f"The input of {self.name} changed while it was being read. Import it again.")
        columns = np.arange(len(stats.low))
        _save_stats(self.folder / DIGEST, stats.select(columns[: len(outline.variables)]), self._keyed)
        if outline.replicates:
            _save_stats(self.folder / _REPLICATES_DIGEST, stats.select(columns[len(outline.variables) :]), [])
        files_hash = None
        if files is not None:
            arrays = {name: (("track",), files[name].to_numpy()) for name in files}
            files_hash = write_arrays(self.folder / "files", arrays, {})
        attrs = outline.attrs | {
            "rows": outline.rows,
            "columns": [*outline.labels, *outline.signals(), *outline.about_variables()],
            "tables": [] if files is None else ["files"],
            "coordinates": " ".join([*outline.labels, "is_count", *(["replicate_of"] if outline.replicates else [])]),
        }
        about = [values.tolist() for _, values in outline.about_variables().values()]
        store.publish(f"data/{self.name}", attrs | fingerprints(attrs, [hashes, about, str(outline.dtype)], files_hash))


def save_dataset(store: Store, name: str, outline: Outline, batches: Iterable[Batch]) -> None:
    """Writes data/NAME from its rows in order, holding one chunk at a time."""
    draft, parts = Draft.begin(store, name, outline), list[Written]()
    for i, batch in enumerate(_regroup(batches, draft.step)):
        parts.append(draft.write(i, *batch))
        parts = [merge_written(parts)] if len(parts) == 8 else parts
    draft.finish(store, merge_written(parts))


def _save_stats(group: Place, stats: ColumnStats, keyed: list[str]) -> None:
    known = [histogram for histogram in stats.histograms if histogram]
    digest: Arrays = {
        **{name: (("variable",), getattr(stats, name)) for name in ("missing", "low", "high", "total")},
        "distinct": (("variable",), np.array([len(h[0]) if h else -1 for h in stats.histograms])),
        "value": (("entry",), np.concatenate([np.zeros(0), *(values for values, _ in known)])),
        "count": (("entry",), np.concatenate([np.zeros(0, np.int64), *(counts for _, counts in known)])),
        "sample": (("sampled", "variable"), stats.sample),
        "sample_rows": (("sampled",), stats.sample_rows),
    }
    write_arrays(group, digest, {"complete_rows": stats.complete, "keys": [f"key_{label}" for label in keyed]})


def _read_stats(entry: CheckedEntry, digest: str, rows: int) -> ColumnStats:
    attrs = entry.metadata(digest)["attributes"]
    held = {part: entry.array(f"{digest}/{part}") for part in attrs["columns"]}
    ends = np.cumsum(np.maximum(held["distinct"], 0))
    histograms = [
        None if size < 0 else (held["value"][end - size : end], held["count"][end - size : end])
        for size, end in zip(held["distinct"], ends, strict=True)
    ]
    return ColumnStats(
        rows=rows,
        complete=attrs["complete_rows"],
        histograms=histograms,
        **{part: held[part] for part in ("missing", "low", "high", "total", "sample", "sample_rows")},
    )


def open_source(store: Store, name: str, scratch: Place | None = None, resume: Place | None = None) -> Source:
    """A stored dataset with its digest, ready for an analysis."""
    entry = CheckedEntry.of(store, f"data/{name}")
    dataset = open_group(entry, dask=False)
    rows = dataset.sizes["region"]
    arrays = {str(name): entry.reader(str(name)) for name, own in dataset.variables.items() if "region" in own.dims}
    keyed = entry.metadata(DIGEST)["attributes"]["keys"]
    keys = {name.removeprefix("key_"): entry.reader(f"{DIGEST}/{name}") for name in keyed}
    step, replicates = arrays["signal"].rows, None
    if "replicate" in dataset.dims:
        stats = _read_stats(entry, _REPLICATES_DIGEST, rows)
        singles = arrays["replicate_signal"]
        replicates = Stored(stats, step, {"signal": singles}, {}, SparseReader(singles))
    stored = Stored(_read_stats(entry, DIGEST, rows), step, arrays, keys, SparseReader(arrays["signal"]), replicates)
    return Source(dataset, f"data/{name}", stored, scratch, resume)
