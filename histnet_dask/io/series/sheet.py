"""A series' sample sheet: each sample's time, replicate and condition. Its further columns can serve as covariates."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.series.times import REPLICATE, Sample, SamplesByLayer, are_enough
from histnet_dask.io.tables.cells import FIRST_COLUMN, read_text_columns
from histnet_dask.io.tables.design import folded
from histnet_dask.io.tables.numbers import MISSING
from histnet_dask.io.tables.sheets import columns_by_role
from histnet_dask.io.tables.times import UNIT, read_time
from histnet_dask.options import InMemory, TableSource

_SPELLINGS = {
    "time": rf"time.*|{UNIT}",
    "replicate": r"rep(licate)?s?(_id)?",
    "layer": "layer|assay|omics?",
    "subject": "(subject|donor|patient|individual).*",
}
#: These may also hold a time, or tell a baseline from its course. They count where each level can stand alone.
_LIKE_CONDITION = re.compile(r"conditions|cond|treatments?|group|genotype", re.IGNORECASE)


@dataclass(frozen=True)
class SeriesSheet:
    samples: SamplesByLayer
    #: The columns that were given no role, each with its value for a layer and a sample.
    further: dict[str, dict[tuple[str, str], str]]
    notes: list[str]


def _read(path: TableSource, samples: set[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The columns by name, and each row's place for messages. A sheet with a column for each sample is turned."""
    names, columns, lines = read_text_columns(path, unnamed=True, merged=True)
    if not lines:
        raise HistnetError(f"{path} has a header and no rows.")
    if len(samples & set(names)) > max(1, *(len(samples & set(column)) for column in columns)):
        turned = {name: [column[i] for column in columns[1:]] for i, name in enumerate(columns[0])}
        return turned | {"sample": names[1:]}, [f"{path}, column {name}" for name in names[1:]]
    return dict(zip(names, columns, strict=True)), [f"{path}, line {line}" for line in lines]


def _roles(path: TableSource, table: dict[str, list[str]], samples: set[str], only: Sequence[str]) -> dict[str, str]:
    """Each role's column. That of the samples is known by its cells, whatever its name."""
    hits = {name: (len(samples & set(cells)), name.lower().startswith("sample")) for name, cells in table.items()}
    sample = max(hits, key=lambda name: hits[name])
    names = list(table)
    if not hits[sample][0]:
        found = columns_by_role(path, names, {"sample": rf"sample.*|column|name|{FIRST_COLUMN}"}, ["sample"])
        sample = names[found["sample"]]
    names.remove(sample)
    found = columns_by_role(path, names, {role: _SPELLINGS[role] for role in only})
    return {role: names[j] for role, j in found.items()} | {"sample": sample}


def sheet_by_sample(path: TableSource, samples: set[str]) -> pd.DataFrame:
    """Its other columns."""
    table = _read(path, samples)[0]
    column = _roles(path, table, samples, only=())["sample"]
    return pd.DataFrame({name: _one_spelling(cells) for name, cells in table.items() if name != column}, table[column])


def _one_spelling(cells: list[str]) -> list[str]:
    """Control and control are one level, spelt as it first is."""
    spelling: dict[str, str] = {}
    return [spelling.setdefault(folded(cell), cell) for cell in cells]


def _sample(where: str, row: dict[str, str], time_heading: str) -> Sample:
    label = row.get("replicate", "").removesuffix(".0")
    label = match[1] if (match := REPLICATE.fullmatch(label.lower())) else label
    label = "/".join(filter(None, (row.get("subject", "").removesuffix(".0"), label)))
    if row.get("time", "").lower() in MISSING:
        return Sample(np.nan, label or row["sample"])
    time, unit = read_time(where, row["time"], time_heading)
    return Sample(time, label, unit)


def time_columns(sheet: pd.DataFrame) -> list[str]:
    return [name for name in sheet if re.fullmatch(_SPELLINGS["time"], name, re.IGNORECASE)]


def _condition_columns(
    path: TableSource, table: dict[str, list[str]], samples: list[Sample], asked: Sequence[str]
) -> list[str]:
    spelling = {name.lower(): name for name in table}
    if list(asked) == ["none"]:
        return []
    for name in asked:
        if name.lower() not in spelling:
            raise unknown("column", name, table, str(path))
    if asked or "condition" in spelling:
        return [spelling[name.lower()] for name in asked or ["condition"]]

    def stand_alone(names: list[str]) -> bool:
        levels: dict[tuple[str, ...], list[Sample]] = {}
        for sample, *cells in zip(samples, *(table[name] for name in names), strict=True):
            levels.setdefault(tuple(cell.lower() for cell in cells), []).append(sample)
        return len(levels) > 1 and all(all(level) and are_enough(each) for level, each in levels.items())

    chosen: list[str] = []
    for name in filter(_LIKE_CONDITION.fullmatch, table):
        if stand_alone([name]) and stand_alone([*chosen, name]):
            chosen.append(name)
    return chosen


def _with_conditions(samples: list[Sample], columns: dict[str, list[str]], places: list[str]) -> list[Sample]:
    columns = {name: _one_spelling(cells) for name, cells in columns.items() if any(cells)}
    found = []
    for i, sample in enumerate(samples):
        for name, cells in columns.items():
            if not cells[i]:
                raise HistnetError(f"{places[i]} has no {name}. Fill it in, or remove the sample from the sheet.")
        found.append(replace(sample, condition="_".join(cells[i] for cells in columns.values())))
    return found


def _rows_by_layer(
    rows: list[dict[str, str]], samples: list[Sample], places: list[str], columns: dict[str, list[str]]
) -> dict[str, dict[str, int]]:
    """For each layer, the row of each of its samples."""
    spelling = {layer.lower(): layer for layer in columns}
    found: dict[str, dict[str, int]] = {layer: {} for layer in columns}
    known = {layer: set(names) for layer, names in columns.items()}
    for i, row in enumerate(rows):
        name = row["sample"]
        if not name:
            raise HistnetError(f"{places[i]} has no sample.")
        if row.get("layer") and row["layer"].lower() not in spelling:
            continue
        for layer in [spelling[row["layer"].lower()]] if row.get("layer") else columns:
            if name in found[layer] and str(samples[found[layer][name]]) != str(samples[i]):
                raise HistnetError(f"{places[i]}: {name} is listed twice, differently. Add a column 'layer'.")
            if name in known[layer]:
                found[layer][name] = i
            elif row.get("layer"):
                raise unknown("sample", name, columns[layer], f"{places[i]}: the layer {layer}")
    return found


def _require_distinct(path: TableSource, layer: str, samples: list[Sample]) -> None:
    if len({sample.unit is None for sample in samples if sample.time}) > 1:
        raise HistnetError(f"{path} gives some times of {layer} a unit and others none. Give each its unit.")
    if twice := [label for label, count in Counter(map(str, samples)).items() if count > 1]:
        raise HistnetError(
            f"{path} gives several samples of {layer} the label {listing(twice, 4)}. Number the replicates, or name "
            "the column that tells conditions apart with --condition. --pool joins them into one."
        )


def read_sample_sheet(
    path: TableSource, columns: dict[str, list[str]], conditions: Sequence[str], by_name: bool
) -> SeriesSheet:
    """`columns` are each layer's samples, and `conditions` the sheet's columns that --condition names.

    Samples that are matched `by_name`, as cells are, have times and subjects only as covariates.
    """
    known = {name for names in columns.values() for name in names}
    table, places = _read(path, known)
    roles = _roles(path, table, known, ["layer"] if by_name else list(_SPELLINGS))
    rows = [{role: table[name][i] for role, name in roles.items()} for i in range(len(places))]
    samples = [_sample(where, row, roles.get("time", "")) for where, row in zip(places, rows, strict=True)]
    chosen = _condition_columns(path, table, samples, conditions)
    samples = _with_conditions(samples, {name: table[name] for name in chosen}, places)

    listed = _rows_by_layer(rows, samples, places, columns)
    layers = {layer: {name: samples[i] for name, i in found.items()} for layer, found in listed.items()}
    for layer, found in layers.items():
        if not found:
            raise HistnetError(
                f"{path} lists no sample of {layer}. It has {listing(table[roles['sample']], 6)}, "
                f"and {layer} has {listing(columns[layer], 6)}."
            )
        _require_distinct(path, layer, list(found.values()))
    further = {
        name: {
            (layer, sample): "" if cells[i].lower() in MISSING else cells[i]
            for layer, found in listed.items()
            for sample, i in found.items()
        }
        for name, cells in zip(table, map(_one_spelling, table.values()), strict=True)
        if name not in (*roles.values(), *chosen, FIRST_COLUMN) and any(cells)
    }
    notes = [f"{path.name}: conditions are from {listing(chosen)}"] if chosen else []
    if further:
        sheet = "The samples" if isinstance(path, InMemory) else path.name
        notes.append(f"{sheet}: unused columns: {listing(further, 30)} (for --condition, or units --covariate)")
    return SeriesSheet(layers, further, notes)
