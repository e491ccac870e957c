"""The matrices of deepTools' computeMatrix, in which a sample has a column for each bin of a region."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.base import Cells, Columns, Derived
from histnet_dask.io.tables.header import Header, Row, filled, tidy_name
from histnet_dask.io.tables.numbers import as_numbers

_BED = ["chrom", "start", "end", "name", "score", "strand"]
Sizes = list[tuple[str, int]]


def header(rows: Sequence[Row], path: Path) -> Header | None:
    is_json = rows[0][1][0].startswith("@{")
    is_tab = len(rows) > 3 and rows[1][1][0].startswith("#downstream:")
    if not is_json and not is_tab:
        return None
    try:
        return _json_header(rows, path) if is_json else _tab_header(rows, path)
    except HistnetError:
        raise
    except (ValueError, KeyError, TypeError, IndexError):
        raise HistnetError(
            f"{path} begins like a matrix of computeMatrix, but does not name its samples and groups as deepTools 3 "
            "does. Give the file that its -o writes, unchanged."
        ) from None


def _json_header(rows: Sequence[Row], path: Path) -> Header:
    line, cells = rows[0]
    settings = json.loads(" ".join(filled(cells))[1:])
    samples = list(zip(settings["sample_labels"], np.diff(settings["sample_boundaries"]).tolist(), strict=True))
    groups = list(zip(settings["group_labels"], np.diff(settings["group_boundaries"]).tolist(), strict=True))
    return _header(path, line, _BED, samples, groups, bool(settings.get("nan after end")))


def _tab_header(rows: Sequence[Row], path: Path) -> Header:
    """The third line has each group as NAME:ROWS, and then a sample's name over each of its bins."""
    listed = [cell.removeprefix("#").rpartition(":") for cell in filled(rows[0][1])]
    groups = [(name, int(size)) for name, _, size in listed]
    line, cells = rows[2]
    if filled(cells)[0] != rows[0][1][0].removeprefix("#"):
        raise ValueError
    labels = filled(cells)[len(groups) :]
    samples = [(name, len(list(bins))) for name, bins in groupby(labels)]
    # Neighbouring samples may have one label. The second line tells how many bins each has.
    sizes = _bins_by_sample(filled(rows[1][1]))
    if len(sizes) == 1 and len(labels) % sizes[0] == 0:
        sizes *= len(labels) // sizes[0]
    if sum(sizes) == len(labels) and len(sizes) > len(samples):
        samples = [(labels[end - 1], size) for end, size in zip(np.cumsum(sizes), sizes, strict=True)]
    return _header(path, line, [], samples, groups, ends_early=False)


def _bins_by_sample(cells: list[str]) -> list[int]:
    """From cells such as `upstream:[500, 500]`. Older versions give one number for all samples."""
    settings = {name.lstrip("#"): np.atleast_1d(json.loads(text)) for name, text in (cell.split(":") for cell in cells)}
    size = settings.pop("bin size", None)
    return [] if size is None else [int(bins) for bins in sum(settings.values()) // size if bins]


def _header(path: Path, line: int, described: list[str], samples: Sizes, groups: Sizes, ends_early: bool) -> Header:
    if twice := [name for name, count in Counter(name for name, _ in samples).items() if count > 1]:
        raise HistnetError(
            f"{path} has several samples labelled {listing(twice)}. Give each its own label, with computeMatrix "
            "--samplesLabel or computeMatrixOperations relabel."
        )
    bins = [f"bin {j + 1}" for j in range(sum(size for _, size in samples))]
    facts = {"samples": samples, "groups": groups, "ends_early": ends_early}
    return Header(line, described + bins, rows=sum(size for _, size in groups), facts=facts)


class BinMeans(Derived):
    """A column for each sample, and one of the regions' groups if there are several."""

    def __init__(self, table: Cells) -> None:
        facts = table.header.facts
        self._bins = np.array([size for _, size in facts["samples"]])
        self._described = len(table.names) - int(self._bins.sum())
        self._groups = pa.array([name for name, _ in facts["groups"]])
        self._group_ends = np.cumsum([size for _, size in facts["groups"]])
        self._ends_early = facts["ends_early"] and len(set(self._bins)) == 1
        group = ["group"] if len(self._groups) > 1 else []
        samples = [tidy_name(name) for name, _ in facts["samples"]]
        super().__init__(table, table.names[: self._described] + group + samples)

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        done = 0
        for columns, places in self.table.batches():
            described = columns[: self._described]
            if len(self._groups) > 1:
                groups = np.searchsorted(self._group_ends[:-1], done + np.arange(len(places)), side="right")
                described.append(self._groups.take(groups))
            done += len(places)
            yield described + [pa.array(row) for row in self._means(columns[self._described :], places)], places

    def _means(self, bins: Columns, places: np.ndarray) -> np.ndarray:
        """Samples × regions."""
        cells = pa.concat_arrays(bins)
        values, texts = as_numbers(cells, self.decimal)
        if len(texts):
            place = self.where(places[texts[0] % len(places)])
            raise HistnetError(f"{place}: a bin has {cells[texts[0]].as_py()!r}. Write a number or nan there.")
        values = values.reshape(len(bins), len(places))
        sums = np.add.reduceat(np.where(np.isnan(values), 0, values), np.cumsum(self._bins) - self._bins)
        if not self._ends_early:
            return sums / self._bins[:, None]
        # With --nanAfterEnd, the bins that no sample has a value for lie beyond the region.
        inside = (~np.isnan(values)).reshape(len(self._bins), -1, len(places)).any(axis=0)
        return sums / np.maximum(inside.sum(axis=0), 1)
