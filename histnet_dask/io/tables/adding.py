"""Adding a table's columns to a stored dataset or experiment. The result is what importing them together would give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.tables.biological import split_names
from histnet_dask.io.tables.declared import design_attributes
from histnet_dask.io.tables.design import Design, folded, with_cell
from histnet_dask.io.tables.matching import matched
from histnet_dask.io.tables.replicates import Read, Values, pooling
from histnet_dask.io.tables.samples import ColumnSample, ColumnSheet, from_names, joins
from histnet_dask.io.tables.scanned import ScannedTable
from histnet_dask.provenance import inherit
from histnet_dask.stats.kinds import COUNTS, Tally
from histnet_dask.stats.sparse import is_mostly_empty
from histnet_dask.store.datasets import Draft
from histnet_dask.store.experiments import Cell, cells_named
from histnet_dask.store.filling import write_all
from histnet_dask.store.fingerprints import without_writing
from histnet_dask.store.growing import Base, extent_of
from histnet_dask.store.layout import Store, check_name
from histnet_dask.store.opening import StoredDataset


def existing_cells(store: Store, name: str, sheet: ColumnSheet) -> list[Cell]:
    """The datasets that NAME stands for. Refuses a name that the store does not have."""
    cells = cells_named(store, name)
    if not cells:
        raise HistnetError(f"{unknown('dataset', name, store.names('data'), store.path)} To make one, leave out --add.")
    itself = [cell for cell in cells if cell.name == name]
    return itself if itself and not sheet.cells else cells


def shared_tracks(table: ScannedTable, samples: Sequence[ColumnSample], design: Design) -> dict[str, Any]:
    """Those that the sheet gives no condition or no time, which will join conditions and times that are added."""
    reach = {sample.column: table.sheet.reach(sample.column, table.cells.renamed)[0] for sample in samples}
    wide = {column: own for column, own in reach.items() if own != (design.condition or None, design.time)}
    return {column: list(own) for column, own in wide.items() if None in own}


def _design(cell: Cell, stored: StoredDataset) -> Design:
    own = Design("", cell.condition, cell.time, bool(stored.attrs.get("hours")), stored.tracks["target"].iloc[0])
    return with_cell(own, leads=False)


def _new_cells(
    name: str, cells: list[Cell], stored: dict[str, StoredDataset], sheet: ColumnSheet
) -> dict[Cell, Design]:
    """The sheet's conditions and times that the experiment lacks."""
    units = {bool(stored[cell.name].attrs.get("hours")) for cell in cells if cell.time}
    if len(units | {design.in_hours for design in sheet.cells.values() if design.time}) > 1:
        raise HistnetError(f"The times of data/{name} and those of the sheet must all have units, or all have none.")
    conditions, found = {cell.condition for cell in cells}, {}
    for label, design in sheet.cells.items():
        if any(joins((design.condition or None, design.time), (cell.condition, cell.time)) for cell in cells):
            continue
        if not design.condition and len(conditions) > 1:
            raise HistnetError(f"The sheet gives the new time {label} no condition, and data/{name} has several.")
        design = with_cell(replace(design, condition=design.condition or cells[0].condition), leads=False)
        cell = Cell(check_name(f"{name}-{label}"), cells[0].experiment, design.condition, design.time)
        if other := next((own for own in stored if folded(own) == folded(cell.name)), None):
            raise HistnetError(
                f"The sheet's {design.condition!r} would be named like data/{other}. Spell the two alike."
            )
        found[cell] = design
    return found


def _stored_tracks(stored: StoredDataset, names: Sequence[str]) -> tuple[list[Read], dict[frozenset[str], Values]]:
    """These of its tracks, and each stored column by the tracks that it holds."""
    table, stats = stored.tracks, stored.stats
    is_count = stored.entry.array("is_count")
    divided = stored.attrs.get("reads", []) if stored.attrs.get("per_kb") else []
    given = {*stored.attrs.get("kinds_given", ()), *stored.attrs.get("marks", ())}
    tracks, pools = [], {}
    for j, mark in enumerate(stored.variables):
        rows = table[table["mark"] == mark]
        kind, singles = rows["kind"].iloc[0], list(stored.columns_of(mark).values())

        def values(place: int, j: int = j, kind: str = kind, is_per_kb: bool = mark in divided) -> Values:
            some, whole = stats.sample[:, place].astype(float), bool(is_count[j] or kind == COUNTS)
            return Values(
                place, kind, Tally.of(stats, place), extent_of(stored, place), some, whole, False, True, is_per_kb
            )

        pools[frozenset(rows["track"])] = pool = values(j)
        by_label = dict(zip(rows["replicate"].unique(), map(values, singles), strict=False))
        for label, own in by_label.items():
            pools[frozenset(rows["track"][rows["replicate"] == label])] = own
        for row in rows[rows["track"].isin(names)].itertuples():
            # Tracks that are stored as one must stay one replicate.
            label = row.replicate or ("1" if len(rows) > 1 and not singles else "")
            sample = ColumnSample(
                row.track, mark, label, Design(row.batch, kind=kind if mark in given else ""), row.role
            )
            tracks.append((sample, by_label.get(row.replicate, pool)))
    return tracks, pools


def _named_alike(stored: StoredDataset) -> list[str]:
    """The tracks whose marks came from their names. A new column can show one of them to be a replicate."""
    if "marks" in stored.attrs or stored.attrs.get("options", {}).get("replicates", "separate") == "separate":
        return []
    split = split_names(list(stored.tracks["track"]))
    rows = stored.tracks[["track", "mark"]].itertuples(index=False)
    return [track for track, mark in rows if mark.lower() in (track.lower(), split[track][0].lower())]


def _refuse_taken(name: str, stored: StoredDataset, old: list[ColumnSample], new: list[ColumnSample]) -> None:
    counted = stored.attrs.get("marks", ())
    tracks = {folded(own) for sample in old for own in (sample.column, sample.mark)} | set(map(folded, stored.labels))
    marks = {folded(sample.mark): sample.mark for sample in old}
    taken = [sample.column for sample in new if folded(sample.column) in tracks]
    taken += [s.mark for s in new if s.mark in counted or marks.get(folded(s.mark), s.mark) != s.mark]
    if taken:
        raise HistnetError(
            f"data/{name} already has {listing(dict.fromkeys(taken))}. Give the new columns other names, or leave them "
            "out with --exclude. To replace a column, import the whole dataset again with --force."
        )


def _refuse_beside_pool(name: str, stored: Sequence[str], columns: Sequence[str]) -> None:
    """A stored track that has its mark's bare name could be a first replicate, or the pool of those that come now."""
    bare = {track.lower(): track for track, (_, label) in split_names(stored).items() if not label}
    for column, (mark, label) in split_names(columns).items():
        if label and mark.lower() in bare:
            raise HistnetError(
                f"data/{name} has {bare[mark.lower()]}, and {column} is named as a replicate of it. If it is a further "
                "one, give its mark and replicate with --samples. To keep it apart, add --replicates separate."
            )


def _together(name: str, table: ScannedTable, old: list[Read], new: list[ColumnSample], design: Design) -> list[Read]:
    """A mark's new tracks take its role, and all take the dataset's target."""
    targets = {design.target, *(s.design.target for s in new if s.design.cell)} - {""}
    if len(targets) > 1:
        raise HistnetError(f"data/{name} has the target {design.target}, and the sheet gives it another.")
    design = replace(design, target=next(iter(targets), ""))
    tracks = [*old, *((sample, table.values[sample.column]) for sample in new)]
    roles: dict[str, str] = {}
    for sample, _ in tracks:
        if sample.role != "mark" and roles.setdefault(sample.mark, sample.role) != sample.role:
            raise HistnetError(f"{sample.mark} is {roles[sample.mark]} in data/{name}, and so cannot be {sample.role}.")
    return [
        (replace(s, role=roles.get(s.mark, "mark"), design=s.design.joining(design)), values) for s, values in tracks
    ]


def _attributes(table: ScannedTable, stored: StoredDataset, new: list[ColumnSample], how: str) -> dict[str, Any]:
    old = without_writing(stored.attrs)
    note = f"{table.cells.path.name} added {listing((sample.column for sample in new), 40)}, with rows matched by {how}"
    attrs = table.attrs | old
    return attrs | {
        "source": ", ".join(dict.fromkeys([*attrs["source"].split(", "), table.cells.path.name])),
        "id": old.get("id") or table.roles.id,
        "notes": list(dict.fromkeys([*old.get("notes", ()), note, *table.attrs["notes"]])),
        "labels": {label: label for label in stored.labels} | table.attrs["labels"] | old.get("labels", {}),
        "missing": old.get("missing", {}) | table.missing(new),
    }


def _grown(
    store: Store, cell: Cell, design: Design, table: ScannedTable, stored: StoredDataset, kept: Sequence[str]
) -> dict[str, Any] | None:
    """Writes the draft of one dataset, from these stored tracks and the table's. None if the table has none for it."""
    old, pools = _stored_tracks(stored, kept)
    alike = [track for track in _named_alike(stored) if track in kept]
    marks = [
        mark for own in cells_named(store, cell.experiment) for mark in StoredDataset.named(store, own.name).variables
    ]
    samples, unlisted = table.samples(marks, alike)
    own_cell = cell.condition, cell.time
    joining = {}
    for sample in samples:
        is_listed_here = (sample.design.condition, sample.design.time) == own_cell
        if is_listed_here or any(joins(own, own_cell) for own in table.sheet.reach(sample.column, table.cells.renamed)):
            # A row that joins several conditions says nothing of this one's target.
            fits = joins((sample.design.condition or None, sample.design.time), own_cell)
            if fits or sample.column not in joining:
                joining[sample.column] = sample if fits else replace(sample, design=sample.design.joining(Design()))
    if not (new := list(joining.values())):
        return None
    _refuse_taken(cell.name, stored, [sample for sample, _ in old], new)
    if table.options.replicates == "pool":
        unsheeted = [sample.column for sample in new if sample.column not in table.sheet.columns]
        _refuse_beside_pool(cell.name, alike, unsheeted)
        again = {sample.column: sample for sample in from_names([*alike, *unsheeted], table.cells.path.name)}
        old = [
            (replace(s, mark=again[s.column].mark, replicate=again[s.column].replicate), values)
            if s.column == s.mark and s.column in alike
            else (s, values)
            for s, values in old
        ]
    tracks = _together(cell.name, table, old, new, design)
    batches, how = matched(table, stored, cell.name)
    base = Base(stored, {}, stored.labels)
    attrs = _attributes(table, stored, new, how) | design_attributes(cell.experiment, design)
    attrs["unlisted"] = unlisted
    shared = {track: own for track, own in attrs.get("shared", {}).items() if track in kept}
    attrs["shared"] = shared | shared_tracks(table, new, design)
    held = {folded(name) for name in (*stored.labels, *(sample.mark for sample, _ in tracks))}
    labels = base.label_types() | {name: dtype for name, dtype in table.labels.items() if folded(name) not in held}
    attrs["labels"] = {name: attrs["labels"][name] for name in labels}
    per_kb = table.options.per_kb or bool(stored.attrs.get("options", {}).get("per_kb") and stored.attrs.get("reads"))
    pooled = pooling(tracks, table.rows, labels, attrs, per_kb, pools)
    stored_type = stored.matrices["signal"].dtype
    dtype = stored_type if np.can_cast(pooled.outline.dtype, stored_type) else pooled.outline.dtype
    outline = replace(pooled.outline, dtype=dtype, mostly_empty=dtype.kind == "f" and is_mostly_empty(stored.sample))
    draft = Draft.begin(store, cell.name, outline, replace(base, places=pooled.places))
    written = write_all(draft.writer, replace(pooled, outline=outline).batches(batches(), draft.writer.earlier))
    tables = {"files": stored.entry.frame("files")} if "files" in stored.attrs["tables"] else {}
    if tables and len(kept) < len(stored.tracks):
        raise HistnetError(f"data/{cell.experiment} was counted, so add the new condition {cell.label} with `count`.")
    inherit(map(store.file_spelt, stored.attrs.get("files_read", ())))
    return draft.finish(written, **tables)


def add_table(store: Store, name: str, table: ScannedTable) -> dict[str, dict[str, Any]]:
    """Writes a draft of each dataset that gains a track, or is new. Returns their attributes, by name."""
    cells = existing_cells(store, name, table.sheet)
    stored = {cell.name: StoredDataset.named(store, cell.name) for cell in cells}
    found = {}
    for cell in cells:
        own = stored[cell.name]
        found[cell.name] = _grown(store, cell, _design(cell, own), table, own, list(own.tracks["track"]))
    for cell, design in _new_cells(name, cells, stored, table.sheet).items():
        if store.has(f"data/{cell.name}"):
            raise HistnetError(f"{store.path} already has data/{cell.name}, which is no part of {name}.")

        def joining(sibling: StoredDataset, cell: Cell = cell) -> list[str]:
            shared = sibling.attrs.get("shared", {}).items()
            return [track for track, reach in shared if joins(tuple(reach), (cell.condition, cell.time))]

        sibling = max(stored.values(), key=lambda own: len(joining(own)))
        found[cell.name] = _grown(store, cell, design, table, sibling, joining(sibling))
    return {own: attrs for own, attrs in found.items() if attrs}
