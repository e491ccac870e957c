"""The rows and variables that an analysis can use."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.clusters.graph import run, task
from histnet_dask.errors import HistnetError, listing
from histnet_dask.options import Cleaning
from histnet_dask.passes.cleaning import Cleaned, clean
from histnet_dask.passes.source import Source
from histnet_dask.passes.tracks import refuse_swaps
from histnet_dask.stats.blocks import neighbour_correlations
from histnet_dask.stats.columns import ColumnStats, complete_rows
from histnet_dask.stats.scores import are_peaks

_MIN_WANTED = 12


@dataclass(frozen=True)
class Usable:
    """Variables in the order of their names, so that nothing depends on the order of a table's columns."""

    cleaned: Cleaned
    names: list[str]
    #: A row is used if it has a value in each of these columns of the source. Sorted.
    required: np.ndarray
    #: Where each of `names` is within `required`.
    within: np.ndarray
    #: Of the used rows.
    stats: ColumnStats
    constant: list[str]
    expression: str | None
    #: The variables to score as peaks, where that was decided together with other data.
    given_peaks: frozenset[str] | None = None

    @property
    def source(self) -> Source:
        """The dataset without its artefacts. Passes over the rows must read this one."""
        return self.cleaned.source

    @property
    def rows(self) -> int:
        return self.stats.complete

    @property
    def has_gaps(self) -> bool:
        """Whether any row of the source is left out for a missing value."""
        return self.stats.complete < self.stats.rows

    @cached_property
    def neighbours(self) -> np.ndarray:
        return neighbour_correlations(self.stats.sample, self.stats.sample_rows)

    @cached_property
    def peaks(self) -> list[str]:
        """The mostly empty tracks. Counts of reads and expression are never among them."""
        stats, is_reads = self.stats, self.cleaned.reads.is_reads[self.required[self.within]]
        able = [
            j for j, name in enumerate(self.names) if stats.low[j] >= 0 and not is_reads[j] and name != self.expression
        ]
        if self.given_peaks is not None:
            return [self.names[j] for j in able if self.names[j] in self.given_peaks]
        return [self.names[j] for j in able if stats.low[j] == 0 and are_peaks(stats.histograms[j], stats.sample[:, j])]

    @cached_property
    def peak_counts(self) -> np.ndarray:
        """In about how many rows each of the `peaks` is above 0. NaN for the other variables."""
        counts = self.rows * (1 - self.empty_shares)
        for j, histogram in enumerate(self.stats.histograms):
            if histogram:
                counts[j] = histogram[1][histogram[0] > 0].sum()
        return np.where(np.isin(self.names, self.peaks), np.maximum(counts, 1), np.nan)

    @cached_property
    def empty_shares(self) -> np.ndarray:
        """About what share of each variable's values are 0."""
        return np.count_nonzero(self.stats.sample == 0, axis=0) / max(1, len(self.stats.sample))

    @property
    def is_compendium(self) -> bool:
        """Whether it has many mostly empty tracks. They share each edge out, and their peaks are called apart."""
        return bool(np.count_nonzero(self.empty_shares > 0.8) >= 50)

    def kinds(self, transform: str) -> list[str]:
        """Each variable's own transform: 'auto' is 'peaks' or 'rank'."""
        if transform != "auto":
            return [transform] * len(self.names)
        peaks = set(self.peaks)
        return ["peaks" if name in peaks else "rank" for name in self.names]

    def facts(self) -> dict[str, Any]:
        """What was used and left out, for a result's attributes."""
        return {
            "rows": self.rows,
            "rows_missing": self.source.stats.rows - self.rows,
            **self.cleaned.facts(),
            "variables": self.names,
            "constant": self.constant,
            "expression": self.expression,
        }

    def artefacts(self) -> xr.Dataset:
        """The table of the rows that were left out as artefacts."""
        return self.cleaned.artefacts.as_table(self.source)


def scored_alike(usables: list[Usable]) -> list[Usable]:
    """A track that is mostly empty in one dataset is scored as peaks in all, or the transform would be a difference."""
    peaks = frozenset(name for usable in usables for name in usable.peaks)
    return [replace(usable, given_peaks=peaks) for usable in usables]


def chosen_columns(source: Source, options: Cleaning) -> tuple[np.ndarray, str | None]:
    """The variables that are not excluded, and the name of expression. Refuses names that the dataset lacks."""
    left_out = {source.index(name) for name in options.exclude}
    if options.expression is not None:
        source.index(options.expression)
    columns = np.array([j for j in range(len(source.variables)) if j not in left_out], dtype=np.intp)
    return columns, options.expression or source.dataset.attrs.get("expression")


def select(source: Source, options: Cleaning, most: int) -> Usable:
    """Leaves out artefacts, constant variables and rows with a missing value, and divides counts by length.

    Refuses infinities, duplicate columns, swapped replicates, under 2 or over `most` variables, and a loss of over half
    the rows to missing values.
    """
    columns, expression = chosen_columns(source, options)
    if len(columns) > most:
        raise HistnetError(
            f"{source.name} has {len(columns):,} variables, and the limit is {most:,}. "
            "Rows must be regions and columns marks: transpose the table, or leave some out with --exclude."
        )
    names, everywhere = np.array(source.variables, dtype=object), source.stats
    infinite = columns[(everywhere.low[columns] == -np.inf) | (everywhere.high[columns] == np.inf)]
    if len(infinite):
        raise HistnetError(
            f"{source.name} has infinite values in {listing(names[infinite])}. Make them finite or missing."
        )

    cleaned = clean(source, columns, expression, options)
    if cleaned.has_replicates and not options.trust_labels:
        refuse_swaps(cleaned.tracks, source.name)
    if options.where and cleaned.source.stats.rows < _MIN_WANTED:
        raise HistnetError(
            f"--where {options.where!r} leaves {cleaned.source.stats.rows} of the {source.rows:,} rows of "
            f"{source.name}: too few for any analysis."
        )
    return usable_of(cleaned, expression)


def usable_of(cleaned: Cleaned, expression: str | None) -> Usable:
    """The variables that vary, on the rows that have them all."""
    source, columns = cleaned.source, cleaned.columns
    names, everywhere = np.array(source.variables, dtype=object), source.stats
    required = columns[everywhere.low[columns] != everywhere.high[columns]]
    stats = _on_complete_rows(source, required)
    varying = sorted(np.flatnonzero(stats.low < stats.high), key=lambda j: names[required[j]])
    within = np.array(varying, dtype=np.intp)
    used = list(names[required[within]])
    constant = sorted(set(names[columns]) - set(used))
    if len(used) < 2:
        flat = f" These are constant: {listing(constant)}." if constant else ""
        raise HistnetError(f"A network needs 2 variables that vary, and {source.name} has {len(used)}.{flat}")

    usable = Usable(
        cleaned,
        used,
        required,
        within,
        stats.select(within),
        constant,
        expression if expression in used else None,
    )
    _refuse_duplicates(usable)
    return usable


def _on_complete_rows(source: Source, columns: np.ndarray) -> ColumnStats:
    stats = source.stats.select(columns)
    if not stats.missing.any():
        return replace(stats, complete=stats.rows)
    complete = source.stats_of(columns, complete_only=True)
    if 2 * complete.complete < stats.rows:
        worst = np.argsort(-stats.missing, kind="stable")[: np.count_nonzero(stats.missing)]
        gaps = [f"{source.variables[columns[j]]} ({stats.missing[j]:,})" for j in worst]
        raise HistnetError(
            f"{source.name} would lose {stats.rows - complete.complete:,} of its {stats.rows:,} rows to "
            f"missing values. They are in {listing(gaps)}. Leave the worst out with --exclude."
        )
    return complete


def _equal_pairs(values: np.ndarray, pairs: list[tuple[int, int]]) -> list[bool]:
    values = values[complete_rows(values)]
    return [np.array_equal(values[:, a], values[:, b]) for a, b in pairs]


def _refuse_duplicates(usable: Usable) -> None:
    stats, suspects = usable.stats, []
    alike: dict[tuple[float, bytes], list[int]] = {}
    for j in range(len(usable.names)):
        earlier = alike.setdefault((stats.total[j], stats.sample[:, j].tobytes()), [])
        suspects += [(i, j) for i in earlier]
        earlier.append(j)
    if not suspects:
        return
    pairs = [(int(usable.within[i]), int(usable.within[j])) for i, j in suspects]
    chunks = [task(_equal_pairs, chunk, pairs) for chunk in usable.source.chunks(usable.required)]
    equal = np.all(run("Comparing columns", chunks), axis=0)
    twins = [f"{usable.names[i]} = {usable.names[j]}" for (i, j), same in zip(suspects, equal, strict=True) if same]
    if twins:
        raise HistnetError(
            f"{usable.source.name} has duplicate columns: {listing(twins)}. Leave one of each out with --exclude."
        )
