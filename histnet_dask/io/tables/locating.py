"""Coordinates for a table that has none: from its ids, or from a second file."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.base import Cells, Columns, Derived
from histnet_dask.io.tables.columns import Column, Roles
from histnet_dask.io.tables.names import ID_NAME, coordinate, coordinate_columns, is_annotation
from histnet_dask.io.tables.numbers import as_numbers, as_text
from histnet_dask.io.tables.places import places_in
from histnet_dask.stats.kinds import Tally

#: From a batch and the number of rows before it, its rows' coordinates by name.
Finder = Callable[[Columns, int], dict[str, pa.Array]]


def has_coordinates(table: Cells) -> bool:
    return {"chrom", "start"} <= coordinate_columns(table.names).keys()


def has_only_coordinates(table: Cells) -> bool:
    """Whether it has them, and beside them nothing but ids, text and annotation."""
    if not has_coordinates(table) or not (head := table.head()):
        return False
    return all(
        coordinate(name)
        or name in (table.id, *table.annotations)
        or ID_NAME.fullmatch(name)
        or is_annotation(name)
        or 2 * len(as_numbers(cells, table.decimal)[1]) > len(cells)
        for name, cells in zip(table.names, head, strict=True)
    )


def located(table: Cells, roles: Roles, rows: int) -> tuple[Cells, Roles]:
    """With coordinates from the table's second file if it has one, or else from its ids if they are all places."""
    taken = {*roles.labels, *(column.name.lower() for column in roles.variables)}
    ids = roles.labels[roles.id] if roles.id else None
    if table.coordinates:
        if "start" in taken or "end" in taken:
            raise HistnetError(
                f"{table.path} has coordinates of its own. Leave out {table.coordinates.path}, or --exclude those."
            )
        find, names, note = _from_file(table, table.coordinates, ids, rows)
    elif ids and ids.spells_places and ids.reaches_far and taken.isdisjoint({"start", "end"}):
        find = _from_ids(ids.index)
        names = ["chrom", "start", "end", *(["strand"] if ids.has_strands else [])]
        note = "coordinates are from the ids, with their starts as written"
    else:
        return table, roles
    names = [name for name in names if name not in taken]
    added = {
        name: Column(j, name, texts=rows)
        if name in ("chrom", "strand")
        else Column(j, name, rows, tally=Tally(low=0, high=0))
        for j, name in enumerate(names, len(table.names))
    }
    return _Located(table, names, find, note), replace(roles, labels=roles.labels | added)


class _Located(Derived):
    """The table's columns, and then these coordinates."""

    def __init__(self, table: Cells, added: list[str], find: Finder, note: str) -> None:
        # An excluded column may have the name of a new one.
        super().__init__(table, [*("" if name in added else name for name in table.names), *added])
        self.is_by_rows = not table.coordinates
        self._added = added
        self._find = find
        self._note = note

    def account(self) -> list[str]:
        return [*self.table.account(), self._note]

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        done = 0
        for columns, places in self.table.batches():
            if len(places):
                found = self._find(columns, done)
                yield [*columns, *(found[name] for name in self._added)], places
                done += len(places)


def _from_ids(index: int) -> Finder:
    def find(columns: Columns, _: int) -> dict[str, pa.Array]:
        found = places_in(columns[index])
        assert found
        return {
            "chrom": found.chrom,
            "start": pa.array(found.start),
            "end": pa.array(found.end),
            "strand": found.strand,
        }

    return find


def _from_file(table: Cells, file: Cells, ids: Column | None, rows: int) -> tuple[Finder, list[str], str]:
    coordinates, others = _read_coordinates(file)
    listed = len(coordinates["chrom"])
    order = _rows_by_id(table, file, ids, others, rows) if ids else None
    if order is None and listed != rows:
        raise HistnetError(
            f"{table.path} has {rows:,} rows and {file.path} has {listed:,}, and they share no ids to match them by. "
            "Give both the same ids, or the same rows in the same order."
        )
    how = "their order, as they share no ids" if order is None else "id"
    if order is not None:
        coordinates = {name: cells.take(order) for name, cells in coordinates.items()}

    def find(columns: Columns, done: int) -> dict[str, pa.Array]:
        return {name: cells[done : done + len(columns[0])] for name, cells in coordinates.items()}

    return find, list(coordinates), f"coordinates are from {file.path.name}, with rows matched by {how}"


def _read_coordinates(file: Cells) -> tuple[dict[str, pa.Array], list[pa.Array]]:
    """Its coordinates by name, and as text its columns that could be ids."""
    at = {name: j for name, j in coordinate_columns(file.names).items() if name in ("chrom", "start", "end", "strand")}
    if not {"chrom", "start", "end"} <= at.keys():
        raise HistnetError(
            f"{file.path} gives no coordinates. Give a BED file, or a table with the columns chrom, start and end. "
            f"Its columns were read as: {listing(file.names)}."
        )
    parts: list[list[pa.Array]] = [[] for _ in file.names]
    for columns, places in file.batches():
        for j, cells in enumerate(columns):
            if j in (at["start"], at["end"]):
                values = as_numbers(cells, file.decimal)[0]
                wrong = ~np.isfinite(values) | (values < 0) | (values != np.rint(values))
                parts[j].append(pa.array(np.where(wrong, 0, values).astype(np.int64)))
            else:
                parts[j].append(as_text(cells))
                wrong = (parts[j][-1].to_numpy(zero_copy_only=False) == "") if j == at["chrom"] else np.zeros(0, bool)
            if wrong.any():
                i = int(wrong.argmax())
                raise HistnetError(
                    f"{file.where(places[i])}: {as_text(cells)[i].as_py()!r} is no {file.names[j]}. Give each row its "
                    "chromosome, and whole numbers for its start and end."
                )
    if not parts[0]:
        raise HistnetError(f"{file.path} has a header and no rows.")
    whole = [pa.concat_arrays(own) for own in parts]
    others = [
        cells for name, cells in zip(file.names, whole, strict=True) if not coordinate(name) and not is_annotation(name)
    ]
    return {name: whole[j] for name, j in at.items()}, others


def _rows_by_id(table: Cells, file: Cells, ids: Column, others: list[pa.Array], rows: int) -> np.ndarray | None:
    """For each of the table's rows, the file's row. None if no column of the file has any of its ids."""
    ours = pd.Index(pa.concat_arrays([as_text(columns[ids.index]) for columns, _ in table.batches()]).to_pandas())
    candidates = [pd.Index(cells.to_pandas()) for cells in others]
    theirs = max(candidates, key=lambda own: ours.isin(own).sum(), default=pd.Index([]))
    lacking = ours[~ours.isin(theirs)]
    # Numbers that only count the rows may start from 0 in one file and from 1 in the other.
    if len(lacking) == rows or (len(lacking) and ids.is_row_index(rows)):
        return None
    if len(lacking):
        raise HistnetError(
            f"{file.path} lacks {len(lacking):,} of the {rows:,} ids of {table.path}: {listing(lacking[:4])}. "
            "Give coordinates for every row."
        )
    if ours.equals(theirs):
        return np.arange(rows)
    used = np.flatnonzero(theirs.isin(ours))
    if len(twice := theirs[used][theirs[used].duplicated()]):
        raise HistnetError(
            f"{file.path} has several rows for {listing(twice.unique(), 4)}, so they cannot be matched with those "
            f"of {table.path}. Give each id one row."
        )
    return np.asarray(used[theirs[used].get_indexer(ours)])
