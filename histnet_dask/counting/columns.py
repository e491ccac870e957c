"""A dataset's columns, from the sums that the tracks' parts have left."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from histnet_dask.counting.regions import Regions
from histnet_dask.counting.sums import RowSums, read_sums
from histnet_dask.filesystems import Place
from histnet_dask.stats.intervals import CHROM


@dataclass(frozen=True)
class Sums:
    """The replicates of one mark: reads add up, and signal is averaged."""

    #: Each part's file, with its first row and one past its last.
    parts: list[tuple[Place, int, int]]
    #: For signal, the number of replicates; 0 for counts.
    averaged: int = 0
    #: The chromosomes that a replicate was not aligned to. Regions on them are missing, not empty.
    unknown: tuple[int, ...] = ()

    def total(self, rows: np.ndarray) -> np.ndarray:
        """For rows in rising order."""
        start, stop = int(rows[0]), int(rows[-1]) + 1
        values = np.zeros(stop - start)
        for file, first, last in self.parts:
            if first < stop and start < last:
                found = read_sums(file, first, last, start, stop)
                values[found["row"] - start] += found["sum"]
        return values if len(values) == len(rows) else values[rows - start]

    def values(self, regions: Regions, rows: np.ndarray) -> np.ndarray:
        return self._scaled(self.total(rows), regions, rows)

    def nonzero(self, regions: Regions, rows: range) -> tuple[np.ndarray, np.ndarray]:
        """As `nonzero_values`, at the cost of the rows that have a sum. There must be no `unknown`."""
        sums = RowSums()
        for file, first, last in self.parts:
            if first < rows.stop and rows.start < last:
                found = read_sums(file, first, last, rows.start, rows.stop)
                sums.add_sorted(found["row"], found["sum"])
        filled, totals = sums.merged()
        values = self._scaled(totals, regions, filled)
        return filled[values != 0] - rows.start, values[values != 0]

    def _scaled(self, values: np.ndarray, regions: Regions, rows: np.ndarray) -> np.ndarray:
        if self.averaged:
            values = values / (self.averaged * regions.places.lengths(rows))
        elif regions.per_kb:
            values = 1000 * values / regions.places.lengths(rows)
        if self.unknown:
            values[np.isin(regions.places.bounds(rows)[0] // CHROM, self.unknown)] = np.nan
        return values


@dataclass(frozen=True)
class SiteMeans:
    """The replicates of methylation. A region has the mean of those that have a site in it."""

    #: For each, the sums of its values and the numbers of its sites.
    replicates: list[tuple[Sums, Sums]]

    def values(self, regions: Regions, rows: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return mean_of_present([sums.total(rows) / sites.total(rows) for sums, sites in self.replicates])


def mean_of_present(replicates: list[np.ndarray]) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.nansum(replicates, axis=0) / np.sum(~np.isnan(replicates), axis=0)


#: A column is sums, or a value for every region.
Column = Sums | SiteMeans | np.ndarray


def each_column(read: Callable[[int], Any], columns: Sequence[Column]) -> list[Any]:
    """Calls `read` with the place of each. Where their sums are on a server, many wait for it at once."""
    file = next((own.parts[0][0] for own in columns if isinstance(own, Sums) and own.parts), None)
    return file.together(read, range(len(columns))) if file else list(map(read, range(len(columns))))


def chunk_values(columns: list[Column], regions: Regions, rows: np.ndarray | range) -> np.ndarray:
    """rows × columns, with each column contiguous."""
    index = np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows
    values = np.empty((len(columns), len(index))).T

    def fill(j: int) -> None:
        column = columns[j]
        values[:, j] = column[index] if isinstance(column, np.ndarray) else column.values(regions, index)

    each_column(fill, columns)
    return values


def nonzero_values(column: Column, regions: Regions, rows: range) -> tuple[np.ndarray, np.ndarray]:
    """The places among `rows` where a column is not 0, and its values there."""
    if isinstance(column, Sums) and not column.unknown:
        return column.nonzero(regions, rows)
    values = chunk_values([column], regions, rows)[:, 0]
    places = np.flatnonzero(values != 0)
    return places, values[places]


def sparse_chunks(columns: list[Column], regions: Regions, rows: range, step: int) -> Iterator[csc_array]:
    """As `chunk_values`, `step` rows at a time, for columns that are mostly 0."""
    found = each_column(lambda j: nonzero_values(columns[j], regions, rows), columns)
    starts = np.arange(0, len(rows) + step, step, dtype=np.int32)
    cuts = np.array([np.searchsorted(places, starts) for places, _ in found])
    for k, start in enumerate(starts[:-1].tolist()):
        pieces = list(map(slice, cuts[:, k].tolist(), cuts[:, k + 1].tolist()))
        places = np.concatenate([own[0][piece] for own, piece in zip(found, pieces, strict=True)]) - start
        values = np.concatenate([own[1][piece] for own, piece in zip(found, pieces, strict=True)])
        bounds = np.append(0, np.cumsum(cuts[:, k + 1] - cuts[:, k]))
        shape = min(step, len(rows) - start), len(columns)
        yield csc_array((values, places.astype(np.int32), bounds.astype(np.int32)), shape=shape)
