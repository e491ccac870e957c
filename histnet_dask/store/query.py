"""Rows of a stored table, from only the chunks that hold them."""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.stats.expressions import Expression, both
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.experiments import Cell, all_tracks, cells_named
from histnet_dask.store.layout import Store, StorePath, entry_of
from histnet_dask.store.opening import StoredDataset
from histnet_dask.store.places import PLACES, POSITIONS, Locus, chunks_with
from histnet_dask.store.reading import as_table, open_group

#: Sorting without a limit holds every matching row.
MAX_SORTED_CELLS = 100_000_000
_TEXT = np.dtype(object)


def _is_replicates(path: str) -> bool:
    parts = path.strip("/").split("/")
    return parts[0] == "data" and parts[2:] == ["replicates"]


def _open(store: Store, path: str) -> tuple[xr.Dataset, CheckedEntry]:
    parts = path.strip("/").split("/", 2)
    if len(parts) < 2:
        raise unknown("table", path, store.entries(), store.path)
    entry = entry_of(path)
    opened = CheckedEntry.of(store, entry, is_deferred=True)
    tables = opened.metadata("")["attributes"].get("tables", [])
    if _is_replicates(path):
        dataset = open_group(opened, dask=False)
        if "replicate" not in dataset.dims:
            raise HistnetError(f"No variable of {entry} has several replicates.")
        return dataset, opened
    if len(parts) == 2 and parts[0] != "data":
        raise HistnetError(f"{entry} has several tables. Give one of: {listing(f'{entry}/{t}' for t in tables)}.")
    if parts[0] == "data" and parts[2:] == ["tracks"]:
        return as_table(StoredDataset.of(opened).tracks), opened
    if len(parts) == 3 and parts[2] not in tables:
        raise unknown("table", parts[2], tables, entry)
    return open_group(opened, parts[2] if len(parts) == 3 else None, dask=False), opened


class StoredTable:
    """Groups as columns along one dimension. A matrix gives one column for each of its own."""

    def __init__(self, dataset: xr.Dataset, entries: list[CheckedEntry], of_replicates: bool) -> None:
        self.attrs = dataset.attrs
        #: Those that it is read from, which are to be confirmed after each reading.
        self.entries = entries
        arrays = {str(name): dataset.variables[name] for name in dataset.attrs["columns"]}
        widest = max(arrays.values(), key=lambda array: array.ndim)
        self.rows = widest.shape[0]
        self.step = widest.encoding.get("chunks", [max(1, self.rows)])[0]
        #: Each column's array and, in a matrix, its place.
        self.places: dict[str, tuple[xr.Variable, int | None]] = {
            name: (array, None) for name, array in arrays.items() if array.dims == widest.dims[:1]
        }
        #: What a query gives unless it names columns. A dataset has its variables or its replicates, not both.
        self.shown = list(self.places)
        self._hidden = "signal" if of_replicates else "replicate_signal"
        self._start, self._held = -1, dict[tuple[int, int], np.ndarray]()
        self.add_matrices(dataset)

    def add_matrices(self, dataset: xr.Dataset, suffix: str = "") -> None:
        for name in dataset.attrs["columns"]:
            if (array := dataset.variables[name]).ndim == 2:
                heads = [f"{head}{suffix}" for head in dataset.variables[array.dims[1]].values]
                self.places |= {head: (array, j) for j, head in enumerate(heads)}
                self.shown += heads if name != self._hidden else []

    def fetch(self, columns: Sequence[str], start: int, rows: int) -> None:
        """Reads the chunks of these columns together, each once."""
        tiles = {}
        for name in columns:
            array, j = self.places[name]
            tiles[id(array), 0 if j is None else j // array.encoding["chunks"][1]] = name
        if start != self._start:
            self._start, self._held = start, {}
        for entry in self.entries[:1] if rows else ():
            entry.folder.together(lambda name: self.read(name, start, rows), tiles.values())

    @property
    def types(self) -> dict[str, np.dtype]:
        """Of each column, as it is read."""
        stored = {name: array.dtype for name, (array, _) in self.places.items()}
        return {name: _TEXT if dtype.kind in "OTU" else dtype for name, dtype in stored.items()}

    @cached_property
    def reaches(self) -> list[np.ndarray] | None:
        """Where each chunk of a dataset lies, if that was noted."""
        return self.entries[0].optional_extra(PLACES) if "rows" in self.attrs and self.entries else None

    def naming(self, columns: Sequence[str]) -> str:
        """Of these columns, that of its ids, or else the first of other text. Empty if it has neither."""
        texts = [name for name, dtype in self.types.items() if dtype == _TEXT and name not in ("chrom", "strand")]
        return next(
            (name for name in (self.attrs.get("id") or "id", *texts) if name in columns and name in self.places), ""
        )

    def starts(self, condition: Expression | None) -> list[int]:
        """Of the chunks that can have a row for which the condition holds."""
        starts = list(range(0, self.rows, self.step))
        if condition and (pinned := condition.pinned(self.attrs.get("sorted_by", ""))):
            bounds = zip(starts, self.attrs["bounds"], strict=False)
            return [start for start, (first, last) in bounds if any(first <= text <= last for text in pinned)]
        if condition and (chroms := condition.pinned("chrom")) and self.reaches:
            chunks = chunks_with(self.reaches, chroms, *condition.span(POSITIONS))
            return [start for i, start in enumerate(starts) if i in chunks]
        return starts

    def read(self, column: str, start: int, rows: int) -> np.ndarray:
        """A column's values from `start`. A chunk is read once for all the columns in it."""
        array, j = self.places[column]
        if start != self._start:
            self._start, self._held = start, {}
        width = 1 if j is None else array.encoding["chunks"][1]
        first = (j or 0) // width * width
        if not rows:
            values = np.empty(0, array.dtype)
        else:
            if (key := (id(array), first)) not in self._held:
                own = array[start : start + rows]
                self._held[key] = (own if j is None else own[:, first : first + width]).values
            values = self._held[key] if j is None else self._held[key][:, j - first]
        return values.astype(object) if values.dtype.kind in "TU" else values


def _table(store: Store, path: str) -> StoredTable:
    kind, name, part = [*path.strip("/").split("/", 2), "", ""][:3]
    cells = cells_named(store, name) if kind == "data" and not store.has(f"data/{name}") else []
    if len(cells) < 2:
        own = "/".join(filter(None, (kind, cells[0].name, part))) if cells else path
        dataset, entry = _open(store, own)
        return StoredTable(dataset, [entry], _is_replicates(path))
    if part == "tracks":
        return StoredTable(as_table(all_tracks(store, cells)), [], False)
    if part not in ("", "replicates"):
        tables = (f"data/{cell.name}/{part}" for cell in cells)
        raise HistnetError(
            f"Each dataset of the experiment {name} has its own {part!r}. Give one of: {listing(tables)}."
        )
    return _side_by_side(store, name, cells, part == "replicates")


def _side_by_side(store: Store, name: str, cells: list[Cell], of_replicates: bool) -> StoredTable:
    """An experiment's columns, each with its condition and time after its name."""
    stored = [StoredDataset.named(store, cell.name) for cell in cells]
    if not all(stored[0].has_rows_of(other) for other in stored[1:]):
        names = listing(f"data/{cell.name}" for cell in cells)
        raise HistnetError(f"The datasets of the experiment {name} have different rows. Give one of: {names}.")
    datasets = [open_group(own.entry, dask=False) for own in stored]
    table = StoredTable(
        datasets[0].assign_attrs(columns=stored[0].labels or ["signal"]), [stored[0].entry], of_replicates
    )
    table.places = {column: place for column, place in table.places.items() if place[1] is None}
    table.shown = list(table.places)
    for cell, dataset in zip(cells, datasets, strict=True):
        table.add_matrices(dataset, f"_{cell.label}")
    return table


def _is_pattern(path: str) -> bool:
    return re.search(r"[*?]", entry_of(path)) is not None


def entries_matching(store: Store, path: str) -> list[str]:
    """Those that a table's path names. It can have * or ? in the place of a name."""
    entry = entry_of(path)
    if not _is_pattern(path):
        return [entry]
    if not (found := fnmatch.filter(store.as_of_now().entries(), entry)):
        raise HistnetError(f"Nothing in {store.path} matches {entry}. It has: {listing(store.entries(), 20)}.")
    return found


def _tables(store: Store, path: str) -> dict[str, StoredTable]:
    """By entry, for a pattern: those that have such a table. Any other path has one, under no name."""
    if not _is_pattern(path):
        return {"": _table(store, path)}
    entries, part = entries_matching(store, path), "/".join(path.strip("/").split("/")[2:])
    having = [entry for entry in entries if part in store.attributes(entry).get("tables", ())] or entries
    tables = store.root.together(lambda entry: _table(store, f"{entry}/{part}".rstrip("/")), having)
    return dict(zip(having, tables, strict=True))


def _shared_types(tables: dict[str, StoredTable]) -> dict[str, np.dtype]:
    """For each column, one that holds the values of every table that has it."""
    found = {} if "" in tables else {"entry": _TEXT}
    for table in tables.values():
        found |= {name: np.result_type(dtype, found.get(name, dtype)) for name, dtype in table.types.items()}
    return found


def _as_text(values: np.ndarray) -> np.ndarray:
    return values if values.dtype == _TEXT else np.where(pd.isna(values), "", values.astype(str)).astype(object)


def _with_gaps(dtype: np.dtype) -> Any:
    """The type of a column that only some tables have. Whole numbers stay whole."""
    return pd.array(np.empty(0, dtype)).dtype if dtype.kind in "biu" else dtype


def query_batches(
    store: Store,
    path: str,
    where: str | None = None,
    columns: Sequence[str] | None = None,
    sort: str | None = None,
    limit: int | None = None,
    region: str | None = None,
    with_id: bool = False,
) -> Iterator[pd.DataFrame]:
    """`query`, a chunk at a time. There is always a first batch, though it may be empty. All have the same types.

    `with_id` puts what names each row in the column `id`, whichever column holds that in its own table.
    """
    if limit is not None and limit < 0:
        raise HistnetError(f"--limit {limit} is not valid: it should be 0 or more.")
    locus = None if region is None else Locus.of(region)
    tables = _tables(store, path)
    types = _shared_types(tables)
    known = list(types)
    shown = [*["entry"] * ("" not in tables), *(name for table in tables.values() for name in table.shown)]
    wanted = list(dict.fromkeys([columns] if isinstance(columns, str) else columns or shown))
    for name in wanted:
        if name not in known:
            raise unknown("column", name, known, path)

    def condition_in(entry: str) -> Expression | None:
        """Each table has a locus in its own coordinates."""
        asked = locus.condition(tables[entry].types, entry or path) if locus else None
        asked = both(asked, where, known) if asked and where else asked or where
        return Expression(asked, known, path) if asked else None

    conditions = {entry: condition_in(entry) for entry in tables}
    if locus and len(noted := [own.reaches for own in tables.values() if own.reaches]) == len(tables):
        locus.require_chromosome(noted, path)
    partial = [name for name in wanted if name != "entry" and any(name not in own.places for own in tables.values())]
    gapped = {name: _with_gaps(types[name]) for name in partial if types[name] != _TEXT}
    falling = sort is not None and sort not in known and sort.startswith("-") and sort[1:] in known
    key = Expression(sort[falling:], known, path) if sort else None

    def batch(entry: str, start: int, rows: int) -> tuple[pd.DataFrame, np.ndarray] | None:
        table, condition = tables[entry], conditions[entry]

        def read(name: str) -> np.ndarray:
            if name in table.places:
                values = table.read(name, start, rows)
                return _as_text(values) if types[name] == _TEXT else values.astype(types[name], copy=False)
            if types[name] == _TEXT:
                return np.full(rows, entry if name == "entry" else "", object)
            return np.full(rows, np.nan)

        try:
            matches = np.broadcast_to(condition(read) if condition else True, rows)
            if matches.dtype.kind != "b":
                raise HistnetError(f"--where {where!r} is not true or false. Compare it with something: {where} > 0.")
            if rows and not matches.any():
                return None
            table.fetch([name for name in wanted if name in table.places], start, rows)
            frame = pd.DataFrame({name: read(name)[matches] for name in wanted})
            frame = frame.astype(gapped) if gapped else frame
            if with_id:
                frame["id"] = _as_text(table.read(own, start, rows))[matches] if (own := table.naming(wanted)) else ""
            return frame, np.broadcast_to(key(read) if key else 0, rows)[matches]
        finally:
            for opened in table.entries:
                opened.confirm()

    # No rows at all: this checks the expressions, and gives the columns' types.
    empty = batch(next(iter(tables)), 0, 0)
    assert empty is not None
    starts = [(entry, start) for entry, own in tables.items() for start in own.starts(conditions[entry])]
    spans = (
        (entry, start, min(tables[entry].step, tables[entry].rows - start)) for entry, start in starts if limit != 0
    )
    found = filter(None, (batch(*span) for span in spans))
    if key:
        yield _sorted(empty, found, falling, limit)
        return
    given = 0
    for frame, _ in found:
        yield frame if limit is None else frame[: limit - given]
        given += len(frame)
        if limit is not None and given >= limit:
            break
    if not given:
        yield empty[0]


def _sorted(
    empty: tuple[pd.DataFrame, np.ndarray],
    found: Iterator[tuple[pd.DataFrame, np.ndarray]],
    falling: bool,
    limit: int | None,
) -> pd.DataFrame:
    def best(parts: list[tuple[pd.DataFrame, np.ndarray]]) -> tuple[pd.DataFrame, np.ndarray]:
        keys = np.concatenate([keys for _, keys in parts])
        order = pd.Series(keys).sort_values(ascending=not falling, kind="stable").index[:limit]
        return pd.concat([frame for frame, _ in parts]).iloc[order], keys[order]

    held = []
    for part in found:
        held.append(part)
        if limit is not None and sum(len(keys) for _, keys in held) > 2 * limit:
            held = [best(held)]
        if sum(frame.size for frame, _ in held) > MAX_SORTED_CELLS:
            raise HistnetError(
                f"Sorting holds its rows in memory, up to {MAX_SORTED_CELLS:,} values. "
                "Ask for less with --limit, --where or --columns."
            )
    return best(held or [empty])[0]


def query(
    store: StorePath,
    path: str,
    *,
    where: str | None = None,
    columns: Sequence[str] | None = None,
    sort: str | None = None,
    limit: int | None = None,
    region: str | None = None,
) -> pd.DataFrame:
    """The rows of the table at `path`, such as "spcn/cd4/edges", for which `where` holds.

    `sort` is a column or an expression, with a leading minus for falling order; missing values come last.
    A pattern such as "spcn/*/edges" reads several results, and adds the column `entry`. `region` is a locus such as
    "chr1:1,000,000-2,000,000".
    """
    opened = Store.open(store)
    return opened.steadily(
        lambda: pd.concat(query_batches(opened, path, where, columns, sort, limit, region), ignore_index=True),
        None if _is_pattern(path) else entry_of(path),
    )
