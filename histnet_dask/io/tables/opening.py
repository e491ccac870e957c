"""One table from what a user gave: a frame, a file in any known layout, or several files."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from histnet_dask.errors import HistnetError
from histnet_dask.io.files import refuse_url, user_table, without_sheet
from histnet_dask.io.tables.base import Cells, Derived
from histnet_dask.io.tables.cells import open_cells
from histnet_dask.io.tables.header import Header, Row
from histnet_dask.io.tables.joining import as_parts, joined
from histnet_dask.io.tables.layouts.applying import LaidOut
from histnet_dask.io.tables.layouts.choosing import Choice
from histnet_dask.io.tables.layouts.headerless import GUESSED, OnlyIntervalsError
from histnet_dask.io.tables.layouts.recognising import header_of, layout_of
from histnet_dask.io.tables.locating import has_coordinates, has_only_coordinates
from histnet_dask.io.tables.names import coordinate
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.io.tables.parquet import ENDINGS
from histnet_dask.options import TableSource
from histnet_dask.passes.strata import natural_order
from histnet_dask.paths import each_file, is_url
from histnet_dask.provenance import search


def files_of(path: Path, in_folders: Sequence[str]) -> list[Path]:
    """Itself, the files that it matches as a pattern, or a folder's that match the first of `in_folders` with any."""
    if path.is_dir():
        found = (sorted([*search(path, name), *search(path, f"{name}.gz")]) for name in in_folders)
        return next(filter(None, found), [])
    if without_sheet(path)[0].exists() or not re.search(r"[*?[]", str(path)):
        return [path]
    folder = next(parent for parent in path.parents if parent.is_dir())
    return search(folder, str(path.relative_to(folder)))


def _parquet_parts(folder: Path) -> list[Path]:
    """At any depth. Writers keep what is no part under names that start with an underscore, as Spark's _temporary."""
    found = {file.relative_to(folder): file for file in search(folder, "**/*.p*q*") if file.suffix in ENDINGS}
    names = [name for name in found if not any(own.startswith("_") and "=" not in own for own in name.parts)]
    files = [found[name] for name in sorted(names, key=lambda name: natural_order(str(name)))]
    return [file for file in files if is_url(file) or not file.is_dir()]


def table_files(path: Path) -> list[Path]:
    """The files that a table's path stands for. A folder stands for its Parquet parts, or ChromHMM's files."""
    files = files_of(path, ("*_binary.txt", "*_signal.txt"))
    if not files and path.is_dir():
        files = _parquet_parts(path)
    if not files and path.is_dir():
        raise HistnetError(
            f"{path} is a folder, with no Parquet parts and none of ChromHMM's binarised files. Give a file, or a "
            f"pattern in quotes such as '{path / '*.tsv'}'."
        )
    if not files:
        refuse_url(path)
        raise HistnetError(f"{path} does not exist, and no file matches it as a pattern.")
    return files


def open_table(given: object, options: TableOptions) -> Cells:
    """`given` is a table or a list of them. Several are joined."""
    sources: list[TableSource] = []
    for each in given if isinstance(given, list | tuple) and given else [given]:
        source = user_table(each)
        own: Sequence[TableSource] = table_files(source) if isinstance(source, Path) else [source]
        sources += own
    is_folder = isinstance(source, Path) and source.is_dir() and sources == own
    if is_folder and len(sources) > 1 and str(sources[0]).endswith(ENDINGS):
        files = each_file(partial(open_cells, decimal=options.decimal), sources, sources)
        table: Cells = _laid_out(as_parts(files), options)
        coordinates = _open_coordinates(options.coordinates, options) if options.coordinates else None
    else:
        parts, coordinates = _parts(sources, options)
        table = parts[0] if len(parts) == 1 else joined(parts, options)
    names = [name.strip() for each in options.names for name in each.split(",")]
    table = _Renamed(table, names) if names else table
    table.coordinates = coordinates
    return table


def _parts(sources: list[TableSource], options: TableOptions) -> tuple[Sequence[Cells], Cells | None]:
    """The tables of values, and the one that only gives them coordinates, if any."""
    if options.coordinates:
        return [open_one(source, options) for source in sources], _open_coordinates(options.coordinates, options)
    parts: list[Cells] = []
    for source in sources:
        try:
            parts.append(open_one(source, options))
        except OnlyIntervalsError:
            if not parts or any(map(has_coordinates, parts)):
                raise
            parts.append(_open_coordinates(source, options))
    placed = list(filter(has_coordinates, parts))
    if len(parts) > 1 and len(placed) == 1 and has_only_coordinates(placed[0]):
        return [part for part in parts if part is not placed[0]], placed[0]
    return parts, None


def _open_coordinates(source: TableSource, options: TableOptions) -> Cells:
    def find(rows: Sequence[Row], path: Path) -> Header:
        try:
            return header_of(rows, path, names_given=True)
        except OnlyIntervalsError as error:
            return error.header

    table = open_cells(source, options.decimal, find=find)
    return LaidOut(table, layout_of(table), Choice(table.names))


def open_one(source: TableSource, options: TableOptions, listed: Collection[str] = (), prefix: str = "") -> LaidOut:
    """A file or a frame, read by its layout if that is known.

    A sheet may have `listed` its samples. `prefix` is what --values takes before this table's pattern.
    """
    find = partial(header_of, names_given=bool(options.names))
    return _laid_out(
        open_cells(source, options.decimal, options.exclude + options.label, find), options, listed, prefix
    )


def _laid_out(table: Cells, options: TableOptions, listed: Collection[str] = (), prefix: str = "") -> LaidOut:
    table.header = replace(table.header, facts={**table.header.facts, "bin_size": options.bin_size})
    layout = layout_of(table, options.values)
    wanted = [*options.variable, *options.label, *options.exclude, *filter(None, (options.id, options.expression))]
    has_sheet = bool(options.samples) or len(set(listed) & set(table.names[1:])) > 1
    choice = Choice([*wanted, *options.control], options.values, options.no_value, not has_sheet, prefix)
    return LaidOut(layout.reshape(table) if layout.reshape else table, layout, choice)


class _Renamed(Derived):
    """The `names` are those of all the columns, or of the last ones."""

    is_by_rows = True

    def __init__(self, table: Cells, names: Sequence[str]) -> None:
        described = {table.id, *table.annotations, *filter(coordinate, table.names)}
        overruled = table.header.is_made_up and len(names) > len({*table.names} - described)
        guessed = {*GUESSED} if overruled else set()
        is_whole = len(names) == len(table.names)
        places = [j for j, name in enumerate(table.names) if name not in described - guessed or is_whole]
        if len(names) > len(places) or not all(names):
            raise HistnetError(
                f"--names gives {len(names)} names for {table.path}. Give one for each of its {len(table.names)} "
                f"columns, or for its last ones, of which up to {len(places)} hold values."
            )
        given = dict(zip(places[-len(names) :], names, strict=True))
        super().__init__(table, [given.get(j, name) for j, name in enumerate(table.names)])
        new = dict(zip(table.names, self.names, strict=True))
        self.id = new[table.id] if table.id else None
        self.annotations = {new[name] for name in table.annotations if name not in guessed or new[name] == name}
        self.variables = {new[name] for name in table.variables}
        if table.header.is_made_up and len(places) > 1:
            # Numbers that the user left unnamed are BED's score or the like.
            self.annotations |= {table.names[j] for j in places if j not in given and j}

    def account(self) -> list[str]:
        """Without the advice on columns that had no names."""
        return [re.sub(r"; (--names names|column_5 was)[^;]*", "", line) for line in self.table.account()]
