"""From tracks to a dataset: replicates pooled into marks, each of one kind. Some tracks may be stored already."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.biological import replicate_names
from histnet_dask.io.tables.declared import one_kind, require_kind, track_row, tracks_table
from histnet_dask.io.tables.samples import ColumnSample
from histnet_dask.passes.digests import kb_of, length_columns
from histnet_dask.stats.kinds import COUNTS, FRACTION, SIGNAL, Tally, kind_of_pool
from histnet_dask.stats.replicates import different_units
from histnet_dask.store.growing import Earlier, Extent, smallest_type
from histnet_dask.store.outline import Batch, Outline

#: Every replicate's units are compared with those of the first few.
_ANCHORS = 4


@dataclass(frozen=True, eq=False)
class Values:
    """A column of the table that is read, or of a stored dataset. A stored one may have pooled several tracks."""

    place: int
    #: By its values alone.
    kind: str
    tally: Tally
    extent: Extent
    #: Some of its values, and whether they are whole numbers that may be added up.
    some: np.ndarray
    is_count: bool
    is_continuous: bool = False
    is_stored: bool = False
    is_per_kb: bool = False


#: A track, as the sheet or its name describes it, and where its values are.
Read = tuple[ColumnSample, Values]


@dataclass(frozen=True)
class _Sum:
    """One column of the dataset."""

    #: Each with the number of its tracks.
    terms: dict[Values, int]
    is_mean: bool
    per_kb: bool

    @classmethod
    def of(cls, tracks: Sequence[Read], is_summed: bool, per_kb: bool) -> "_Sum":
        terms = {values: sum(other is values for _, other in tracks) for _, values in tracks}
        return cls(terms, not is_summed and len(terms) > 1, per_kb)

    @property
    def extent(self) -> Extent:
        extents = [values.extent for values in self.terms]
        if self.is_mean or self.per_kb:
            return Extent(0, 0, whole=False, single=False)
        if len(extents) == 1:
            return extents[0]
        high = sum(own.high for own in extents)
        return Extent(0, high, all(own.whole for own in extents), high <= 2**24)

    def values(self, columns: Mapping[Values, np.ndarray], kb: np.ndarray | float) -> np.ndarray:
        """A pool is missing where any replicate is: the rest alone would be on another scale, or noisier."""
        if len(self.terms) == 1 and not self.per_kb:
            return columns[next(iter(self.terms))]
        total: Any = 0.0
        for values, tracks in self.terms.items():
            own = columns[values].astype(np.float64)
            total = total + (np.rint(own * kb) if values.is_per_kb else own * tracks if self.is_mean else own)
        return np.asarray(total / (sum(self.terms.values()) if self.is_mean else kb if self.per_kb else 1))


@dataclass(frozen=True)
class Pooling:
    """How one dataset is made from the table's batches."""

    outline: Outline
    #: For each variable and then each replicate.
    sums: list[_Sum]
    #: For each of those that is a stored column as it is, its place there.
    places: dict[int, int]

    def batches(self, table: Iterable[Batch], earlier: Earlier | None = None) -> Iterator[Batch]:
        """Of the columns and the labels that are not stored."""
        fresh, start = [own for j, own in enumerate(self.sums) if j not in self.places], 0
        needed = list({values: None for own in fresh for values in own.terms})
        stored = [values for values in needed if values.is_stored]
        as_read = not stored and all(len(own.terms) == 1 and not own.per_kb for own in fresh)
        for batch, labels in table:
            stop = start + len(batch)
            labels = {name: own for name, own in labels.items() if name in self.outline.labels}
            labels = {name: own for name, own in labels.items() if not (earlier and name in earlier.labels)}
            if as_read and [values.place for values in needed] == list(range(batch.shape[1])):
                yield batch.astype(self.outline.dtype, copy=False), labels
                continue
            columns = {values: batch[:, values.place] for values in needed if not values.is_stored}
            if earlier and stored:
                columns |= zip(
                    stored, earlier.values(np.array([own.place for own in stored]), start, stop).T, strict=True
                )
            kb: np.ndarray | float = 1.0
            if any(own.per_kb for own in fresh):
                names = _lengths(self.outline.labels)
                kb = kb_of(
                    *(earlier.label(n, start, stop) if earlier and n not in labels else labels[n] for n in names)
                )
            pooled = np.empty((len(fresh), len(batch)), self.outline.dtype)
            for row, own in zip(pooled, fresh, strict=True):
                row[:] = own.values(columns, kb)
            yield pooled.T, labels
            start = stop


def _lengths(labels: Mapping[str, np.dtype]) -> list[str]:
    return length_columns([name for name, dtype in labels.items() if dtype.kind in "iuf"])


def _labels(mark: str, tracks: Sequence[Read]) -> list[str]:
    """Each track's replicate: with several, a plain label for each."""
    given = [sample.replicate for sample, _ in tracks]
    names = replicate_names(mark, given)
    return [name.removeprefix(f"{mark}_rep") for name in names] if len(set(names)) > 1 else given


def _replicates(marks: Mapping[str, list[Read]]) -> dict[str, list[Read]]:
    """Those of the marks that have several, by name. Columns with one label, such as lanes, are one replicate.

    A replicate of one column goes by that column's name, unless a mark or another replicate could too.
    """
    found: dict[str, list[Read]] = {}
    for mark, tracks in marks.items():
        names = replicate_names(mark, [sample.replicate for sample, _ in tracks])
        if len(set(names)) > 1:
            for name, track in zip(names, tracks, strict=True):
                found.setdefault(name, []).append(track)
    taken = {*marks, *found}
    return {
        own[0][0].column if len(own) == 1 and own[0][0].column not in taken else name: own
        for name, own in found.items()
    }


def _kind(mark: str, tracks: Sequence[Read], source: str) -> str:
    """Refuses replicates in different units."""
    for (first, ours), (second, theirs) in (
        pair for k, own in enumerate(tracks[:_ANCHORS]) for pair in product([own], tracks[k + 1 :])
    ):
        is_open = not (ours.is_stored and theirs.is_stored) and not (ours.is_per_kb or theirs.is_per_kb)
        if how := is_open and different_units(ours.some, theirs.some):
            raise HistnetError(
                f"{source}: {first.column} and {second.column} are replicates of {mark} in different units: {how}. Put "
                "them on one scale, or leave one out with --exclude. If they are no replicates, add --replicates "
                "separate."
            )
    given = one_kind(mark, (sample.design.kind for sample, _ in tracks))
    for sample, values in tracks if given else ():
        if not values.is_per_kb:
            require_kind(f"{source}: {sample.column}", given, values.tally)
    return given or kind_of_pool([values.kind for _, values in tracks], all(values.is_count for _, values in tracks))


def pooling(
    tracks: Sequence[Read],
    rows: int,
    labels: dict[str, np.dtype],
    attrs: dict[str, Any],
    per_kb: bool,
    pools: Mapping[frozenset[str], Values],
) -> Pooling:
    """`pools` has each stored column by its tracks. With `per_kb`, new marks of counts are divided by length."""
    source = attrs["source"]
    marks: dict[str, list[Read]] = {}
    for track in tracks:
        marks.setdefault(track[0].mark, []).append(track)
    if taken := [mark for mark in marks if mark in labels]:
        raise HistnetError(
            f"{listing(taken)} names a column that describes the rows of {source}. Name the mark otherwise."
        )
    if len(expression := [mark for mark, own in marks.items() if own[0][0].role == "expression"]) > 1:
        raise HistnetError(f"{source}: {listing(expression)} are both expression. Give replicates one name.")
    kinds = {mark: _kind(mark, own, source) for mark, own in marks.items()}
    is_summed = {
        mark: kinds[mark] == COUNTS or (kinds[mark] not in (SIGNAL, FRACTION) and all(v.is_count for _, v in own))
        for mark, own in marks.items()
    }
    divided = [mark for mark, own in marks.items() if _is_divided(own, per_kb and kinds[mark] == COUNTS)]
    if per_kb:
        _require_lengths(labels, bool(divided), source)

    singles = _replicates(marks)
    sums, places = [], {}
    for j, own in enumerate([*marks.values(), *singles.values()]):
        mark = own[0][0].mark
        if stored := pools.get(frozenset(sample.column for sample, _ in own)):
            places[j] = stored.place
        sums.append(_Sum({stored: 1}, False, False) if stored else _Sum.of(own, is_summed[mark], mark in divided))
    table = tracks_table(
        track_row(sample.column, mark, label, own[0][0].role, sample.design, kinds[mark])
        for mark, own in marks.items()
        for (sample, _), label in zip(own, _labels(mark, own), strict=True)
    )
    columns = {mark: [sample.column for sample, _ in own] for mark, own in marks.items()}
    given = [mark for mark, own in marks.items() if any(sample.design.kind for sample, _ in own)]
    attrs = attrs | {
        "per_kb": bool(divided),
        "reads": divided,
        "pooled": {mark: own for mark, own in columns.items() if own != [mark]},
        "kinds_given": given,
    }
    is_count = [
        all(values.is_count for values in own.terms) and not own.is_mean and mark not in divided
        for mark, own in zip(marks, sums, strict=False)
    ]
    continuous = frozenset(j for j, own in enumerate(sums) if any(values.is_continuous for values in own.terms))
    replicates = {name: own[0][0].mark for name, own in singles.items()}
    guessed = frozenset(marks) - {*given, *divided}
    dtype = smallest_type(own.extent for own in sums)
    return Pooling(
        Outline(rows, table, is_count, dtype, labels, attrs, replicates, False, continuous, guessed), sums, places
    )


def _is_divided(tracks: Sequence[Read], if_new: bool) -> bool:
    return next((values.is_per_kb for _, values in tracks if values.is_stored), if_new)


def _require_lengths(labels: Mapping[str, np.dtype], has_counts: bool, source: str) -> None:
    """Refuses a --per-kb that cannot do its work, or has none."""
    if not _lengths(labels) or any(labels[name].kind == "f" for name in _lengths(labels)):
        raise HistnetError(f"--per-kb needs a column length, or start and end, on every row of {source}.")
    if not has_counts:
        raise HistnetError(f"--per-kb divides counts of reads, and {source} has none. Leave the option out.")
