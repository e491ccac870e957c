"""Several files as one table: one below the other, or side by side."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.base import UNNAMED_INDEX, Cells, Columns, batch_rows
from histnet_dask.io.tables.columns import options_for
from histnet_dask.io.tables.held import Held
from histnet_dask.io.tables.names import ID_NAME, coordinate_columns, names_of_files
from histnet_dask.io.tables.numbers import as_text, looks_numeric
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.paths import each_file, path_of

#: A stacked row's place is its file's number times this, plus its place in that file.
_FILE = 2**48
#: So many of the first rows of a folder's parts, in all, are looked at for repeats.
_COMPARED_ROWS = 2**16


def joined(parts: Sequence[Cells], options: TableOptions) -> Cells:
    """Files with the same columns and other rows are stacked. Any others must be of the same rows."""
    cell_types = dict.fromkeys(part.header.facts.get("cell_type") for part in parts)
    if len(cell_types) > 1 and None not in cell_types:
        raise HistnetError(
            f"These files of ChromHMM are of the cell types {listing(cell_types)}. Import one at a time, with a "
            f"pattern in quotes such as '{path_of(str(parts[0].path)).with_name(f'{next(iter(cell_types))}_*')}'."
        )
    if twice := [path for path, count in Counter(part.path for part in parts).items() if count > 1]:
        raise HistnetError(f"{twice[0]} is given twice.")
    same_columns = all(sorted(part.names) == sorted(parts[0].names) for part in parts)
    is_stacked = same_columns and not _share_rows(parts[0], parts[1])
    return Stacked(parts, parts[0].names) if is_stacked else SideBySide(parts, options)


def as_parts(parts: Sequence[Cells]) -> Cells:
    """The files of one folder of Parquet, which must have the same columns and other rows."""
    # pandas stores the numbers of a part's rows only where they are uneven, so some parts may lack them.
    index = next((part.first([UNNAMED_INDEX], 1) for part in parts if UNNAMED_INDEX in part.names), [])
    numbering = {UNNAMED_INDEX for cells in index if pa.types.is_integer(cells.type)}
    names = [name for name in parts[0].names if name not in numbering]
    for part in parts:
        if odd := sorted({*part.names} - numbering ^ {*names}):
            raise _no_parts(f"{part.path} and {parts[0].path.name} differ in the columns {listing(odd)}")
    keys, most = _key_columns(parts[0], names), max(_COMPARED_ROWS // len(parts), 100)
    firsts = each_file(lambda part: _first_keys(part, keys, most), parts, [part.path for part in parts])
    seen: dict[tuple[str, ...], Cells] = {}
    for part, rows in zip(parts, firsts, strict=True):
        if 2 * len(shared := seen.keys() & rows) > max(len(rows), 2):
            raise _no_parts(f"{part.path} repeats the {listing(keys)} of {seen[min(shared)].path}")
        seen |= dict.fromkeys(rows, part)
    return Stacked(parts, parts[0].names if all(numbering <= {*part.names} for part in parts) else names)


def _no_parts(cause: str) -> HistnetError:
    return HistnetError(
        f"{cause}, so they are no parts of one table. To join them side by side, name the files and not their folder."
    )


def _key_columns(table: Cells, names: Sequence[str]) -> list[str]:
    """Of these columns, those of its rows' places, or else that of their ids."""
    places = coordinate_columns(names)
    if {"chrom", "start"} <= places.keys():
        return [names[places["chrom"]], names[places["start"]]]
    if places.get("chrom") == 0 and "tss" in places:
        return [names[0], names[places["tss"]]]
    if table.id or ID_NAME.fullmatch(names[0]):
        return [table.id or names[0]]
    return [names[0] for cells in table.first(names[:1], 1) if not looks_numeric(as_text(cells)[0].as_py())]


def _first_keys(table: Cells, keys: Sequence[str], rows: int | None = None) -> list[tuple[str, ...]]:
    return list(zip(*(as_text(cells).to_pylist() for cells in table.first(keys, rows)), strict=True)) if keys else []


def _share_rows(one: Cells, other: Cells) -> bool:
    """Whether most of their first rows have the same places, or else the same ids."""
    keys = _key_columns(one, one.names)
    ours, theirs = (set(_first_keys(table, keys)) for table in (one, other))
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


class _Joined(Cells):
    def __init__(self, parts: Sequence[Cells], names: list[str], how: str) -> None:
        first = parts[0]
        super().__init__(path_of(f"{first.path} and {len(parts) - 1} more"), names)
        self._parts = parts
        self.header = first.header
        self.may_be_counts = all(part.may_be_counts for part in parts)
        self.notes = [f"{len(parts)} files, {how}"]

    @property
    def tool(self) -> str:
        return self._parts[0].tool

    def account(self) -> list[str]:
        return [*dict.fromkeys(line for part in self._parts for line in part.account()), *self.notes]


class Stacked(_Joined):
    """Streams one file after the other."""

    #: The number of its first file.
    _first = 0

    def __init__(self, parts: Sequence[Cells], names: list[str]) -> None:
        first = parts[0]
        super().__init__(parts, names, "one below the other")
        marks = {part.decimal for part in parts} - {None}
        if len(marks) > 1:
            raise HistnetError(f"Of {self.path}, some have decimal points and some decimal commas. Save them alike.")
        self.decimal = next(iter(marks), None)
        self.id = first.id
        self.labels = first.labels
        self.annotations = first.annotations
        self.variables = first.variables
        self.renamed = first.renamed

    def where(self, place: int) -> str:
        return self._parts[place // _FILE - self._first].where(place % _FILE)

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        for number, part in enumerate(self._parts, self._first):
            order = [j if name == part.names[j] else part.names.index(name) for j, name in enumerate(self.names)]
            for columns, places in part.batches():
                yield [columns[j] for j in order], number * _FILE + places
        self.met["comments"] = sum(part.met["comments"] for part in self._parts)

    @property
    def files(self) -> list[Path]:
        return [file for part in self._parts for file in part.files]

    def pieces(self, whole_files: bool = False) -> Sequence[Cells]:
        of_parts = [part.pieces(whole_files) for part in self._parts]
        if not all(of_parts):
            return []
        numbered = [(number, piece) for number, own in enumerate(of_parts) for piece in own]
        return [self.piece(_parts=[piece], _first=number, met=piece.met) for number, piece in numbered]

    def settle(self, met: Iterator[Counter[str]], whole_files: bool) -> None:
        self.met.clear()
        for part in self._parts:
            part.settle(met, whole_files)
            self.met.update(part.met)


def _keys(file: Held, roles: list[str]) -> pd.Index:
    """What tells each row: its cells in these columns, and how often those have come before."""
    if not roles:
        return pd.RangeIndex(file.rows)
    frame = pd.DataFrame({role: file.texts(str(file.roles.id) if role == "id" else role) for role in roles})
    return pd.MultiIndex.from_frame(frame.assign(repeat=frame.groupby(roles).cumcount()))


def _key_roles(files: list[Held]) -> list[str]:
    shared = set.intersection(*({*file.roles.labels} for file in files))
    if {"chrom", "start"} <= shared:
        return [role for role in ("chrom", "start", "end", "strand") if role in shared]
    return ["id"] if all(file.roles.id for file in files) else []


class SideBySide(_Joined):
    """In memory. Rows are matched by place, or else by id, or else by order. One that a file lacks is missing there."""

    def __init__(self, parts: Sequence[Cells], options: TableOptions) -> None:
        # Columns to exclude stay as text, since they are still to be excluded from the whole.
        options = options.model_copy(update={"exclude": (), "label": options.label + options.exclude})
        files = [Held(part, options_for(part, options)) for part in parts]
        roles = _key_roles(files)
        keys = [_keys(file, roles) for file in files]
        every = keys[0]
        for file, own in zip(files[1:], keys[1:], strict=True):
            _require_same_rows(files[0], keys[0], file, own, roles)
            every = every.append(own.difference(every, sort=False))
        rows = [own.get_indexer(every) for own in keys]

        labels: dict[str, pa.Array] = {}
        for file, own in zip(files, rows, strict=True):
            for stored, cells in file.labels.items():
                name = file.roles.labels[stored].name
                taken = cells.take(pa.array(own, mask=own < 0))
                labels[name] = labels[name].fill_null(taken) if name in labels else taken
        values = [
            pa.array(column[own], mask=own < 0)
            for file, own in zip(files, rows, strict=True)
            for column in file.variables.values()
        ]
        matched = listing(roles) if roles else "their order, as they have no ids or coordinates"
        super().__init__(parts, [*labels, *_variable_names(files)], f"side by side, with rows matched by {matched}")
        self.decimal = next(filter(None, (part.decimal for part in parts)), None)
        self._columns = [*labels.values(), *values]
        first = files[0].roles
        self.id = first.labels[first.id].name if first.id else None
        self.annotations = set(labels) - {self.id}
        self.variables = set(self.names) - set(labels)

    def columns(self) -> Iterator[Columns]:
        step = batch_rows(len(self.names))
        for start in range(0, len(self._columns[0]), step):
            yield [column[start : start + step] for column in self._columns]


def _require_same_rows(first: Held, ours: pd.Index, other: Held, theirs: pd.Index, roles: list[str]) -> None:
    both = f"{first.path} and {other.path}"
    if not roles and first.rows != other.rows:
        raise HistnetError(
            f"{both} have {first.rows:,} and {other.rows:,} rows, and no ids or coordinates to match them by. "
            "Give files that have those, such as the .gz of computeMatrix."
        )
    if roles == ["id"] and not ours.equals(theirs) and any(keys.get_level_values(-1).any() for keys in (ours, theirs)):
        raise HistnetError(f"{both} repeat some ids, so their rows cannot be matched. Give each row an id of its own.")
    if 2 * len(ours.intersection(theirs)) <= min(first.rows, other.rows):
        raise HistnetError(
            f"{both} have neither the same columns nor most of their rows in common, so they cannot be joined. "
            "Import them one by one."
        )


def _variable_names(files: list[Held]) -> list[str]:
    """A name that several files use gets each file's own after it, or in its place if that is all the file has."""
    uses = Counter(name for file in files for name in file.variables)
    one_each = all(len(file.variables) == 1 for file in files)
    made_up = all(name in ("forward", "reverse", "unstranded") or name.startswith("column_") for name in uses)
    if max(uses.values()) == 1 and not made_up:
        return list(uses)
    samples = names_of_files([path_of(str(file.path)) for file in files])
    if one_each:
        return samples
    pairs = zip(files, samples, strict=True)
    return [f"{name}_{sample}" if uses[name] > 1 else name for file, sample in pairs for name in file.variables]
