"""The rows and variables that an analysis can use."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from histnet_dask.clusters.graph import task
from histnet_dask.clusters.passes import Pass, joint, known
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.options import Cleaning
from histnet_dask.passes.cleaning import Cleaned, Screened, Surveyed, cleaning, screening
from histnet_dask.passes.digesting import column_stats
from histnet_dask.passes.digests import Digest
from histnet_dask.passes.source import Source
from histnet_dask.passes.tracks import refuse_swaps
from histnet_dask.stats.blocks import neighbour_correlations
from histnet_dask.stats.columns import ColumnStats, complete_rows

_MIN_WANTED = 12


@dataclass(frozen=True)
class Usable:
    """Variables in the order of their names, so that nothing depends on the order of a table's columns."""

    cleaned: Cleaned
    names: list[str]
    #: The columns of the source that are read, sorted. Unless it `keeps_gaps`, a row needs a value in each.
    required: np.ndarray
    #: Where each of `names` is within `required`.
    within: np.ndarray
    #: Of the used rows.
    stats: ColumnStats
    constant: list[str]
    #: The variables that have too few values to be related to the others.
    scarce: list[str]
    expression: str | None

    @property
    def source(self) -> Source:
        """The dataset without its artefacts. Passes over the rows must read this one."""
        return self.cleaned.source

    @property
    def rows(self) -> int:
        return self.stats.complete

    @property
    def loses_rows(self) -> bool:
        """Whether any row of the source is left out for a missing value."""
        return self.stats.complete < self.stats.rows

    @property
    def keeps_gaps(self) -> bool:
        """Whether the used rows have missing values."""
        return bool(self.stats.missing.any())

    @property
    def rows_of_a_pair(self) -> int:
        """About how many rows have both of two typical variables."""
        return round(np.median(self.stats.present) ** 2 / max(self.rows, 1))

    @property
    def kinds(self) -> np.ndarray:
        return np.asarray(self.source.kinds[self.required[self.within]])

    @cached_property
    def neighbours(self) -> np.ndarray:
        return neighbour_correlations(self.stats.sample, self.stats.sample_rows)

    def beside(self, name: str) -> np.ndarray | None:
        """What the digest has beside the sample of the used rows."""
        return self.source.digest.at(name, self.stats.sample_rows)

    @cached_property
    def is_peaks(self) -> np.ndarray:
        """For each of `names`, whether it is a mostly empty track of peaks. Expression never is."""
        return np.asarray(self.cleaned.is_peaks[self.required[self.within]] & (np.array(self.names) != self.expression))

    @property
    def peaks(self) -> list[str]:
        return [name for name, is_peaks in zip(self.names, self.is_peaks, strict=True) if is_peaks]

    @property
    def peak_counts(self) -> np.ndarray:
        """In how many rows each of the `peaks` is above 0. NaN for the other variables."""
        return np.where(self.is_peaks, np.maximum(self.stats.positives, 1), np.nan)

    def scorings(self, transform: str) -> list[str]:
        """Each variable's own transform: 'auto' is 'peaks' or 'rank'."""
        if transform != "auto":
            return [transform] * len(self.names)
        return ["peaks" if is_peaks else "rank" for is_peaks in self.is_peaks]

    def facts(self) -> dict[str, Any]:
        """What was used and left out, for a result's attributes."""
        return {
            "rows": self.rows,
            "rows_missing": self.source.stats.rows - self.rows,
            "gaps": int(self.stats.missing.sum()),
            **self.cleaned.facts(),
            "variables": self.names,
            "constant": self.constant,
            "scarce": self.scarce,
            "expression": self.expression,
        }


def scored_alike(usables: list[Usable]) -> list[Usable]:
    """A track that is peaks in one dataset is scored so in all that can be, or the transform would be a difference."""
    peaks = list({name for usable in usables for name in usable.peaks})

    def scored(usable: Usable) -> Usable:
        cleaned = usable.cleaned
        able = (cleaned.source.stats.low >= 0) & ~cleaned.reads.is_reads
        return replace(usable, cleaned=replace(cleaned, is_peaks=able & np.isin(cleaned.source.variables, peaks)))

    return list(map(scored, usables)) if peaks else usables


def chosen_columns(source: Source, options: Cleaning) -> tuple[np.ndarray, str | None]:
    """The variables that are not excluded, and the name of expression. Refuses names that the dataset lacks."""
    left_out = {source.index(name) for name in (*options.exclude, *options.held(source.variables))}
    for name in getattr(options, "covariate", ()):
        if name not in source.labels and name not in source.variables:
            raise unknown("covariate", name, [*source.labels, *source.variables], source.name)
    if options.expression is not None:
        source.index(options.expression)
    columns = np.array([j for j in range(len(source.variables)) if j not in left_out], dtype=np.intp)
    return columns, options.expression or source.dataset.attrs.get("expression")


def check_width(source: Source, options: Cleaning, most: int) -> None:
    if (variables := len(chosen_columns(source, options)[0])) > most:
        raise HistnetError(
            f"{source.name} has {variables:,} variables, and the limit is {most:,}. "
            "Rows must be regions and columns marks: transpose the table, or leave some out with --exclude."
        )


def screening_for_network(surveyed: Surveyed) -> Pass[Screened]:
    """Refuses infinities."""
    source = surveyed.source
    columns, expression = chosen_columns(source, surveyed.options)
    infinite = columns[(source.stats.low[columns] == -np.inf) | (source.stats.high[columns] == np.inf)]
    if len(infinite):
        names = listing(source.variables[j] for j in infinite)
        raise HistnetError(f"{source.name} has infinite values in {names}. Make them finite or missing.")
    return screening(surveyed, columns, expression)


def selecting(screened: Screened) -> Pass[Usable]:
    """Also leaves out constant variables and, if the options say so, rows with a missing value.

    Refuses swapped replicates, under 2 variables, and the loss of over half the rows to missing values.
    """
    options = screened.surveyed.options
    required = _varying(screened.digest, screened.columns)

    def usable(found: list[Any]) -> Usable:
        cleaned, complete = found
        source = cleaned.source
        if cleaned.replicated and not options.trust_labels:
            refuse_swaps(cleaned.tracks, source.name)
        if options.where and source.stats.rows < _MIN_WANTED:
            raise HistnetError(
                f"--where {options.where!r} leaves {source.stats.rows} of the {source.rows:,} rows of "
                f"{source.name}: too few for any analysis."
            )
        return refuse_lost_rows(_usable(cleaned, screened.expression, required, complete))

    complete = _on_complete_rows(screened.view(screened.dominating), screened.digest, required, options.keeps_gaps)
    return joint(cleaning(screened), complete).then(usable)


def selecting_from(cleaned: Cleaned, expression: str | None, keeps_gaps: bool) -> Pass[Usable]:
    """As `selecting`, from rows that are clean already, and however many are lost."""
    source = cleaned.source
    required = _varying(source.digest, cleaned.columns)
    complete = _on_complete_rows(source, source.digest, required, keeps_gaps)
    return complete.then(partial(_usable, cleaned, expression, required))


def _varying(digest: Digest, columns: np.ndarray) -> np.ndarray:
    return np.asarray(columns[digest.stats.low[columns] != digest.stats.high[columns]])


def _on_complete_rows(source: Source, digest: Digest, columns: np.ndarray, keeps_gaps: bool) -> Pass[Any]:
    """The column statistics of the rows that have all these variables; None if all rows are used."""
    loses_rows = not keeps_gaps and digest.stats.missing[columns].any()
    return column_stats(source, digest.spread, columns, complete_only=True) if loses_rows else known(None)


def _lost_rows(source: Source, required: np.ndarray, left: int) -> HistnetError:
    missing = source.stats.missing[required]
    worst = np.argsort(-missing, kind="stable")[: np.count_nonzero(missing)]
    gaps = [f"{source.variables[required[j]]} ({missing[j]:,})" for j in worst]
    return HistnetError(
        f"{source.name} would lose {source.stats.rows - left:,} of its {source.stats.rows:,} rows to "
        f"missing values. They are in {listing(gaps)}. Leave the worst out with --exclude."
    )


def refuse_lost_rows(usable: Usable) -> Usable:
    if 2 * usable.rows < usable.source.stats.rows:
        raise _lost_rows(usable.source, usable.required, usable.rows)
    return usable


def _usable(cleaned: Cleaned, expression: str | None, required: np.ndarray, complete: ColumnStats | None) -> Usable:
    source = cleaned.source
    names, every = np.array(source.variables, dtype=object), source.stats.select(required)
    stats = complete or replace(every, complete=every.rows)
    if stats.complete < min(_MIN_WANTED, every.rows / 2):
        raise _lost_rows(source, required, stats.complete)
    varying = (stats.low < stats.high) & (stats.zeros < stats.present)
    sampled = np.count_nonzero(~np.isnan(stats.sample), axis=0)
    is_scarce = (sampled < min(len(stats.sample) / 2, 2 * len(required) + _MIN_WANTED)) & ~(stats.low == stats.high)
    scarce = sorted(names[required[is_scarce]])
    required, stats, varying = required[~is_scarce], stats.select(np.flatnonzero(~is_scarce)), varying[~is_scarce]
    within = np.array(sorted(np.flatnonzero(varying), key=lambda j: names[required[j]]), dtype=np.intp)
    used = list(names[required[within]])
    constant = sorted(set(names[cleaned.columns]) - {*used, *scarce})
    if len(used) < 2:
        flat = f" These are constant: {listing(constant)}." if constant else ""
        flat += f" These are nearly always missing: {listing(scarce)}." if scarce else ""
        raise HistnetError(f"A network needs 2 variables that vary, and {source.name} has {len(used)}.{flat}")
    expression = expression if expression in used else None
    return Usable(cleaned, used, required, within, stats.select(within), constant, scarce, expression)


def _equal_pairs(values: np.ndarray, pairs: list[tuple[int, int]], keeps_gaps: bool) -> list[bool]:
    values = values if keeps_gaps else values[complete_rows(values)]
    return [np.array_equal(values[:, a], values[:, b], equal_nan=True) for a, b in pairs]


def without_duplicates(usable: Usable) -> Pass[Usable]:
    """Refuses two equal columns. The rows are read only if the sample cannot tell."""
    stats, suspects = usable.stats, []
    alike: dict[tuple[float, bytes], list[int]] = {}
    for j in range(len(usable.names)):
        earlier = alike.setdefault((stats.total[j], stats.sample[:, j].tobytes()), [])
        suspects += [(i, j) for i in earlier]
        earlier.append(j)

    def checked(found: list[list[bool]]) -> Usable:
        equal = zip(suspects, np.all(found, axis=0), strict=True)
        if twins := [f"{usable.names[i]} = {usable.names[j]}" for (i, j), same in equal if same]:
            raise HistnetError(
                f"{usable.source.name} has duplicate columns: {listing(twins)}. Leave one of each out with --exclude."
            )
        return usable

    if not suspects or usable.source.digest.is_whole:
        return known(checked([[True] * len(suspects)]))
    pairs = [(int(usable.within[i]), int(usable.within[j])) for i, j in suspects]
    chunks = [task(_equal_pairs, chunk, pairs, usable.keeps_gaps) for chunk in usable.source.chunks(usable.required)]
    return Pass("Comparing columns", chunks, checked)
