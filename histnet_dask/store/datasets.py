"""Datasets of regions × variables in a store: writing them slab by slab, and opening them for analysis.

Beside `signal`, a dataset has a `digest` that saves analyses a pass: its survey, and its labels as integers.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.compute.source import Source, Stored, slab_rows
from histnet_dask.errors import HistnetError
from histnet_dask.stats.hashing import label_keys
from histnet_dask.stats.survey import Survey, merge_surveys, survey_slab
from histnet_dask.store.checked import CheckedEntry, Slabs
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.reading import DIGEST, open_group
from histnet_dask.store.writing import create_array, fingerprint, now, write_group

#: Rows × variables, and the columns that describe those rows.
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

    def in_memory(self, batches: Iterable[Batch]) -> xr.Dataset:
        ((values, labels),) = _regroup(batches, self.rows)
        coords = {name: ("region", column) for name, column in labels.items()} | self._about_variables()
        return xr.Dataset({"signal": (("region", "variable"), values)}, coords, self.attrs)

    def _about_variables(self) -> dict[str, Any]:
        names = np.array(self.variables, dtype=object)
        return {"variable": ("variable", names), "is_count": ("variable", np.array(self.is_count))}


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


def save_dataset(store: Store, name: str, outline: Outline, batches: Iterable[Batch]) -> None:
    """Writes data/NAME from its rows in order, holding one slab at a time."""
    draft, n, width = store.draft(f"data/{name}"), outline.rows, len(outline.variables)
    step = slab_rows(width, outline.dtype.itemsize)
    about = xr.Dataset(coords=outline._about_variables())
    for part, array in about.variables.items():
        create_array(draft, str(part), ["variable"], [width], array.dtype, width)[:] = array.values
    signal = create_array(draft, "signal", ["region", "variable"], [n, width], outline.dtype, step)
    arrays = {label: create_array(draft, label, ["region"], [n], t, step) for label, t in outline.labels.items()}
    keyed = [label for label in outline.labels if label in ("chrom", outline.attrs.get("id"))]
    keys = {
        label: create_array(draft / DIGEST, f"key_{label}", ["region"], [n], np.dtype("u8"), step) for label in keyed
    }

    content, surveys, start = hashlib.sha256(), [], 0
    for values, labels in _regroup(batches, step):
        rows = slice(start, start + len(values))
        if rows.stop > n:
            break
        signal[rows] = values
        content.update(np.ascontiguousarray(values).data)
        for label, column in labels.items():
            arrays[label][rows] = column
            coded = label_keys(column, label == "chrom") if label in keys or column.dtype.kind == "O" else column
            content.update(np.ascontiguousarray(coded).data)
            if label in keys:
                keys[label][rows] = coded
        surveys.append(survey_slab(values, start, n))
        surveys, start = [merge_surveys(surveys)] if len(surveys) == 8 else surveys, rows.stop
    if start != n or rows.stop != n:
        raise HistnetError(f"The input of {name} changed while it was being read. Import it again.")
    _save_survey(draft / DIGEST, merge_surveys(surveys), keyed)

    columns = [*outline.labels, "signal", *map(str, about.variables)]
    roles = [outline.attrs.get("id"), outline.attrs.get("expression")]
    record = {
        "rows": n,
        "columns": columns,
        "coordinates": " ".join([*outline.labels, "is_count"]),
        "fingerprint": fingerprint(content.hexdigest(), outline.variables, str(outline.dtype), columns, roles),
        "written": now(),
    }
    store.publish(f"data/{name}", outline.attrs | record)


def _save_survey(group: Path, survey: Survey, keyed: list[str]) -> None:
    known = [histogram for histogram in survey.histograms if histogram]
    digest = {
        **{name: ("variable", getattr(survey, name)) for name in ("missing", "low", "high", "total")},
        "distinct": ("variable", np.array([len(h[0]) if h else -1 for h in survey.histograms])),
        "value": ("entry", np.concatenate([np.zeros(0), *(values for values, _ in known)])),
        "count": ("entry", np.concatenate([np.zeros(0, np.int64), *(counts for _, counts in known)])),
        "sample": (("sampled", "variable"), survey.sample),
        "sample_rows": ("sampled", survey.sample_rows),
    }
    write_group(
        group, xr.Dataset(digest, attrs={"complete_rows": survey.complete, "keys": [f"key_{label}" for label in keyed]})
    )


def open_source(store: Store, name: str, scratch: Path | None = None) -> Source:
    """A stored dataset with its digest, ready for an analysis."""
    entry = CheckedEntry(store.folder(f"data/{name}"))
    dataset, digest = open_group(entry, dask=False), open_group(entry, DIGEST, dask=False)

    def slabs(path: str, array: xr.Variable) -> Slabs:
        return Slabs(entry, path, array.dtype, array.shape, array.encoding["chunks"][0])

    held = {part: digest.variables[part].values for part in digest.attrs["columns"]}
    ends = np.cumsum(np.maximum(held["distinct"], 0))
    histograms = [
        None if size < 0 else (held["value"][end - size : end], held["count"][end - size : end])
        for size, end in zip(held["distinct"], ends, strict=True)
    ]
    survey = Survey(
        rows=dataset.sizes["region"],
        complete=digest.attrs["complete_rows"],
        histograms=histograms,
        **{part: held[part] for part in ("missing", "low", "high", "total", "sample", "sample_rows")},
    )
    numeric = {str(n): slabs(str(n), a) for n, a in dataset.variables.items() if a.dtype.kind in "iuf"}
    keys = {n.removeprefix("key_"): slabs(f"{DIGEST}/{n}", digest.variables[n]) for n in digest.attrs["keys"]}
    return Source(dataset, f"data/{name}", Stored(survey, numeric["signal"].rows, numeric, keys), scratch)
