"""Rows of a stored table, from only the chunks that hold them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.stats.expressions import Expression
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.experiments import Cell, all_tracks, cells_named
from histnet_dask.store.layout import Store, StorePath, entry_of
from histnet_dask.store.opening import StoredDataset
from histnet_dask.store.reading import as_table, open_group

#: Sorting without a limit holds every matching row.
MAX_SORTED_CELLS = 100_000_000


def _is_replicates(path: str) -> bool:
    parts = path.strip("/").split("/")
    return parts[0] == "data" and parts[2:] == ["replicates"]


def _open(store: Store, path: str) -> xr.Dataset:
    parts = path.strip("/").split("/", 2)
    if len(parts) < 2:
        raise unknown("table", path, store.entries(), store.path)
    entry = entry_of(path)
    tables = store.attributes(entry).get("tables", [])
    if _is_replicates(path):
        dataset = open_group(CheckedEntry.of(store, entry), dask=False)
        if "replicate" not in dataset.dims:
            raise HistnetError(f"No variable of {entry} has several replicates.")
        return dataset
    if len(parts) == 2 and parts[0] != "data":
        raise HistnetError(f"{entry} has several tables. Give one of: {listing(f'{entry}/{t}' for t in tables)}.")
    if parts[0] == "data" and parts[2:] == ["tracks"]:
        return as_table(StoredDataset.named(store, parts[1]).tracks)
    if len(parts) == 3 and parts[2] not in tables:
        raise unknown("table", parts[2], tables, entry)
    return open_group(CheckedEntry.of(store, entry), parts[2] if len(parts) == 3 else None, dask=False)


class StoredTable:
    """Groups as columns along one dimension. A matrix gives one column for each of its own."""

    def __init__(self, dataset: xr.Dataset, of_replicates: bool) -> None:
        self.attrs = dataset.attrs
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
        return StoredTable(_open(store, own), _is_replicates(path))
    if part == "tracks":
        return StoredTable(as_table(all_tracks(store, cells)), False)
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
    table = StoredTable(datasets[0].assign_attrs(columns=stored[0].labels or ["signal"]), of_replicates)
    table.places = {column: place for column, place in table.places.items() if place[1] is None}
    table.shown = list(table.places)
    for cell, dataset in zip(cells, datasets, strict=True):
        table.add_matrices(dataset, f"_{cell.label}")
    return table


def query_batches(
    store: StorePath,
    path: str,
    where: str | None = None,
    columns: Sequence[str] | None = None,
    sort: str | None = None,
    limit: int | None = None,
) -> Iterator[pd.DataFrame]:
    """`query`, a chunk at a time. There is always a first batch, though it may be empty."""
    if limit is not None and limit < 0:
        raise HistnetError(f"--limit {limit} is not valid: it should be 0 or more.")
    table = _table(Store.open(store), path)
    known = list(table.places)
    wanted = list(dict.fromkeys([columns] if isinstance(columns, str) else columns or table.shown))
    for name in wanted:
        if name not in known:
            raise unknown("column", name, known, path)
    condition = Expression(where, known, path) if where else None
    falling = sort is not None and sort not in known and sort.startswith("-") and sort[1:] in known
    key = Expression(sort[falling:], known, path) if sort else None

    def batch(start: int, rows: int) -> tuple[pd.DataFrame, np.ndarray] | None:
        def read(name: str) -> np.ndarray:
            return table.read(name, start, rows)

        matches = np.broadcast_to(condition(read) if condition else True, rows)
        if matches.dtype.kind != "b":
            raise HistnetError(f"--where {where!r} is not true or false. Compare it with something: {where} > 0.")
        if rows and not matches.any():
            return None
        frame = pd.DataFrame({name: read(name)[matches] for name in wanted})
        return frame, np.broadcast_to(key(read) if key else 0, rows)[matches]

    # No rows at all: this checks the expressions, and gives the columns' types.
    empty = batch(0, 0)
    assert empty is not None
    starts = list(range(0, table.rows if limit != 0 else 0, table.step))
    if condition and (pinned := condition.pinned(table.attrs.get("sorted_by", ""))):
        bounds = zip(starts, table.attrs["bounds"], strict=False)
        starts = [start for start, (first, last) in bounds if any(first <= text <= last for text in pinned)]
    found = filter(None, (batch(start, min(table.step, table.rows - start)) for start in starts))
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
) -> pd.DataFrame:
    """The rows of the table at `path`, such as "spcn/cd4/edges", for which `where` holds.

    `sort` is a column or an expression, with a leading minus for falling order; missing values come last.
    """
    return Store.open(store).steadily(
        lambda: pd.concat(query_batches(store, path, where, columns, sort, limit), ignore_index=True), entry_of(path)
    )
