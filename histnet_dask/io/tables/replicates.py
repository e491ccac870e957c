"""From a table's columns to datasets: replicates pooled into marks, and a dataset for each condition."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.tables.biological import replicate_names, split_names
from histnet_dask.io.tables.design import check_targets
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.io.tables.samples import ColumnSample, ColumnSheet, from_names
from histnet_dask.passes.reads import kb_of, length_columns
from histnet_dask.stats.poisson import are_large_counts, like_counts, may_be_summed
from histnet_dask.stats.replicates import different_units
from histnet_dask.stats.scores import histogram_of
from histnet_dask.store.datasets import Batch, Outline, smallest_type


@dataclass(frozen=True)
class Seen:
    """What a first reading has found of a column."""

    #: Its first values.
    head: np.ndarray
    high: float


@dataclass(frozen=True)
class Pooling:
    """How one dataset is made from the table's batches."""

    outline: Outline
    #: For each variable and then each replicate: the table's columns that it adds up, and what to divide that by.
    sums: list[tuple[list[int], int]]
    #: Which of those are counts to divide by length.
    per_kb: list[int]

    def batches(self, table: Iterable[Batch]) -> Iterator[Batch]:
        for values, labels in table:
            unchanged = self.sums == [([j], 1) for j in range(values.shape[1])] and not self.per_kb
            yield values if unchanged else self._pooled(values, labels), labels

    def _pooled(self, values: np.ndarray, labels: dict[str, np.ndarray]) -> np.ndarray:
        """A pool is missing where any replicate is: the rest alone would be on another scale, or noisier."""
        pooled = np.empty((len(values), len(self.sums)), self.outline.dtype)
        for j, (columns, divisor) in enumerate(self.sums):
            total = values[:, columns].sum(axis=1, dtype=pooled.dtype)
            pooled[:, j] = total if divisor == 1 else total / divisor
        if self.per_kb:
            pooled[:, self.per_kb] /= kb_of(*(labels[name] for name in _lengths(self.outline)))[:, None]
        return pooled


def _lengths(outline: Outline) -> list[str]:
    return length_columns([name for name, dtype in outline.labels.items() if dtype.kind in "iuf"])


def poolings(
    table: Outline, seen: Mapping[str, Seen], options: TableOptions, sheet: ColumnSheet, renamed: Mapping[str, str]
) -> dict[str, Pooling]:
    """Each condition's dataset; with no conditions, the one dataset under ''.

    A column whose heading was shortened, as `renamed` says, can be named either way.
    """
    source = table.attrs["source"]
    excluded = table.attrs["excluded"]
    listed = sheet.samples(table.variables, excluded, source, renamed)
    rest = [column for column in table.variables if column not in {sample.column for sample in listed}]
    others = from_names(rest, source) if options.replicates == "pool" else [ColumnSample(c, c) for c in rest]
    unlisted_marks = {mark for mark, _ in split_names(rest).values()} if options.replicates == "pool" else set(rest)
    if taken := unlisted_marks & {sample.mark for sample in listed}:
        raise HistnetError(
            f"{options.samples} does not list all the columns of {listing(taken)}. Add them, or exclude them."
        )
    samples = _with_roles([*listed, *others], options, source, renamed)
    marks = [sample.mark for sample in samples]
    samples = [replace(s, design=check_targets(s.design, marks, sheet.target_places)) for s in samples]
    conditions = list(sheet.cells)
    unlisted = []
    if conditions:
        # A column that nothing speaks of could be of any condition.
        unlisted = [s.column for s in samples[len(listed) :] if s.role == "mark" and s.column not in options.variable]
    samples.sort(key=lambda sample: table.variables.index(sample.column))
    table = replace(table, attrs=table.attrs | {"unlisted": unlisted})
    return {
        condition: _pooling(
            table, [s for s in samples if s.design.cell in (condition, "") and s.column not in unlisted], seen, options
        )
        for condition in conditions or [""]
    }


def _with_roles(
    samples: list[ColumnSample], options: TableOptions, source: str, renamed: Mapping[str, str]
) -> list[ColumnSample]:
    """An option can name a mark, or any of its columns."""
    roles: dict[str, str] = {}
    for name, role in [*((name, "control") for name in options.control), (options.expression, "expression")]:
        if name is None:
            continue
        name = renamed.get(name, name)
        marks = {s.mark for s in samples if name in (s.mark, s.column)}
        marks = marks or {s.mark for s in samples if name.lower() in (s.mark.lower(), s.column.lower())}
        if len(marks) != 1:
            raise unknown("variable", name, list(dict.fromkeys(s.mark for s in samples)), source)
        if roles.setdefault(marks.pop(), role) != role:
            raise HistnetError(f"{name} is given two roles. A variable is a mark, a control or expression.")
    return [replace(sample, role=roles.get(sample.mark, sample.role)) for sample in samples]


def _replicates(marks: Mapping[str, list[ColumnSample]]) -> dict[str, list[ColumnSample]]:
    """Those of the marks that have several, by name. Columns with one label, such as lanes, are one replicate.

    A replicate of one column goes by that column's name, unless a mark or another replicate could too.
    """
    found: dict[str, list[ColumnSample]] = {}
    for mark, samples in marks.items():
        names = replicate_names(mark, [sample.replicate for sample in samples])
        if len(set(names)) > 1:
            for name, sample in zip(names, samples, strict=True):
                found.setdefault(name, []).append(sample)
    taken = {*marks, *found}
    return {own[0].column if len(own) == 1 and own[0].column not in taken else name: own for name, own in found.items()}


def _refuse_different_units(mark: str, columns: list[str], seen: Mapping[str, Seen], source: str) -> None:
    for first, second in combinations(columns, 2):
        if how := different_units(seen[first].head, seen[second].head):
            raise HistnetError(
                f"{source}: {first} and {second} are replicates of {mark} in different units: {how}. Put them on one "
                "scale, or leave one out with --exclude. If they are no replicates, add --replicates separate."
            )


def _pooling(table: Outline, samples: list[ColumnSample], seen: Mapping[str, Seen], options: TableOptions) -> Pooling:
    source, place = table.attrs["source"], {column: j for j, column in enumerate(table.variables)}
    marks: dict[str, list[ColumnSample]] = {}
    for sample in samples:
        marks.setdefault(sample.mark, []).append(sample)
    if taken := [mark for mark in marks if mark in table.labels and mark not in place]:
        raise HistnetError(
            f"{listing(taken)} names a column that describes the rows of {source}. Name the mark otherwise."
        )
    expression = [mark for mark, own in marks.items() if own[0].role == "expression"]
    if len(expression) > 1:
        raise HistnetError(f"{source}: {listing(expression)} are both expression. Give replicates one name.")

    columns = {mark: [sample.column for sample in own] for mark, own in marks.items()}
    whole = {mark: all(table.is_count[place[column]] for column in own) for mark, own in columns.items()}
    summed = {}
    for mark, own in columns.items():
        _refuse_different_units(mark, own, seen, source)
        summed[mark] = len(own) == 1 or (
            whole[mark] and any(may_be_summed(mark, histogram_of(seen[c].head)) for c in own)
        )
    singles = _replicates(marks)
    replicates = {name: own[0].mark for name, own in singles.items()}
    parts = [*columns.items(), *((own[0].mark, [sample.column for sample in own]) for own in singles.values())]

    counts = _counts(table, {mark: own for mark, own in columns.items() if whole[mark]}, seen) if options.per_kb else []
    dtype = table.dtype
    if counts or not all(summed.values()):
        dtype = np.dtype(np.float64)
    elif sums := [sum(seen[column].high for column in own) for own in columns.values() if len(own) > 1]:
        dtype = np.result_type(dtype, smallest_type(0, max(sums), whole=True, single=False))
    missing = table.attrs["missing"]
    attrs = table.attrs | {
        "expression": next(iter(expression), None),
        "controls": [mark for mark, own in marks.items() if own[0].role == "control"],
        "missing": {column: missing[column] for own in columns.values() for column in own if column in missing},
        "per_kb": bool(counts),
        "reads": counts,
        "pooled": {mark: own for mark, own in columns.items() if own != [mark]},
    }
    is_count = [whole[mark] and summed[mark] and mark not in counts for mark in marks]
    return Pooling(
        Outline(table.rows, list(marks), is_count, dtype, table.labels, attrs, replicates),
        [([place[column] for column in own], 1 if summed[mark] else len(own)) for mark, own in parts],
        [j for j, (mark, _) in enumerate(parts) if mark in counts],
    )


def _counts(table: Outline, whole: dict[str, list[str]], seen: Mapping[str, Seen]) -> list[str]:
    """The marks that --per-kb divides, of those whose columns have whole numbers. Refuses to do nothing."""
    source = table.attrs["source"]
    if not _lengths(table) or any(table.labels[name].kind == "f" for name in _lengths(table)):
        raise HistnetError(f"--per-kb needs a column length, or start and end, on every row of {source}.")
    histograms = [histogram_of(seen[own[0]].head) for own in whole.values()]
    judged = zip(whole, histograms, like_counts(list(whole), histograms), strict=True)
    counts = [mark for mark, histogram, alike in judged if alike or are_large_counts(mark, histogram)]
    if not counts:
        raise HistnetError(f"--per-kb divides counts of reads, and {source} has none. Leave the option out.")
    return counts
