"""The first reading of a table, which learns what each column holds. Tasks read the pieces of a file at once."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from histnet_dask.clusters.clients import current_client, without_client
from histnet_dask.clusters.graph import ahead, constant, run, task, tree_reduce
from histnet_dask.clusters.sharing import workers_can_read
from histnet_dask.errors import HistnetError
from histnet_dask.io.tables.base import Cells, Columns
from histnet_dask.io.tables.columns import Column
from histnet_dask.io.tables.numbers import as_text
from histnet_dask.provenance import note_file


@dataclass(frozen=True)
class Scan:
    """Of a table, or of some adjacent pieces of it."""

    columns: list[Column]
    #: For each piece, its rows, and what else it met.
    lengths: list[int]
    met: list[Counter[str]]
    #: The last row's place and first cell.
    last: tuple[int, str] | None


class _PieceError(Exception):
    """A piece of a file could not be read. Only a reading from the file's start shows whether the file is at fault."""


def _see(cells: Cells, batches: Iterable[tuple[Columns, np.ndarray]], skip: Sequence[str]) -> Scan:
    columns = [Column(j, name) for j, name in enumerate(cells.names) if name not in skip]
    rows, last = 0, None
    for batch, places in batches:
        rows += len(places)
        for column in columns:
            column.see(batch[column.index], places, cells.decimal)
        if len(places):
            last = int(places[-1]), as_text(batch[0][-1:])[0].as_py()
    return Scan(columns, [rows], [cells.met], last)


def scan_piece(piece: Cells, skip: Sequence[str]) -> Scan:
    try:
        return _see(piece, piece.batches(), skip)
    except HistnetError as error:
        raise _PieceError(str(error)) from None


def merge_scans(scans: list[Scan], _: object) -> Scan:
    columns = [reduce(Column.followed_by, own) for own in zip(*(scan.columns for scan in scans), strict=True)]
    lengths, met = [own for scan in scans for own in scan.lengths], [own for scan in scans for own in scan.met]
    return Scan(columns, lengths, met, next((scan.last for scan in reversed(scans) if scan.last), None))


def _checked(cells: Cells, found: Scan) -> tuple[list[Column], int]:
    if not found.last:
        raise HistnetError(f"{cells.path} has a header and no rows.")
    if re.fullmatch(r"(grand )?(totals?|sum):?", found.last[1], re.IGNORECASE):
        raise HistnetError(f"{cells.where(found.last[0])} is a row of totals, not a region. Remove it.")
    return [column for column in found.columns if column.name or column.numbers or column.texts], sum(found.lengths)


def scan(cells: Cells, skip: Sequence[str] = ()) -> tuple[list[Column], int]:
    """Every column but those to `skip`, after one reading here, and the number of rows."""
    return _checked(cells, _see(cells, ahead(cells.batches()), skip))


class Spread:
    """A table's pieces over the workers, or over this machine's threads if the workers cannot read its files."""

    def __init__(self, cells: Cells, skip: Sequence[str], on_cluster: bool) -> None:
        self._whole_files = False
        pieces = len(cells.pieces())
        self._is_here = not (on_cluster and pieces and workers_can_read(cells.files))
        #: The rows of each piece; empty if the table was read in one go.
        self.lengths: list[int] = []
        cuts_files = pieces > len(cells.files)
        for self._whole_files in (False, True) if cuts_files else (True,):
            if (found := self._scan(cells, skip)) is not None:
                cells.settle(iter(found.met), self._whole_files)
                self.lengths = found.lengths
                self.columns, self.rows = _checked(cells, found)
                return
        self.columns, self.rows = scan(cells, skip)

    def _scan(self, cells: Cells, skip: Sequence[str]) -> Scan | None:
        pieces = self.pieces(cells)
        if len(pieces) < (2 if self._is_here or current_client() is None else 1):
            return None
        try:
            found: Scan = self.run(f"Reading {cells.path.name}", cells, scan_piece, pieces, merge_scans, list(skip))
        except _PieceError:
            return None
        return found

    def pieces(self, cells: Cells) -> Sequence[Cells]:
        return cells.pieces(self._whole_files)

    def run(
        self,
        label: str,
        cells: Cells,
        read: Callable[[Any, Any], Any],
        pieces: Sequence[Any],
        merge: Callable[..., Any],
        given: Any,
    ) -> Any:
        """Calls `read` with each piece, and `merge` with adjacent values. Both also take what is `given`."""
        with without_client() if self._is_here else nullcontext():
            shared = constant(given)
            parts = [task(partial(read, piece), shared) for piece in pieces]
            found = run(label, tree_reduce(merge, parts, 2, shared))
        for file in cells.files:
            note_file(file)
        return found
