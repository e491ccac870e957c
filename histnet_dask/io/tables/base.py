"""What every reader of tables gives: named columns of cells, some rows at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.header import Header, Row, find_header, tidy_name
from histnet_dask.options import TableSource

Columns = list[pa.Array]
#: Finds the header among a file's first rows.
HeaderFinder = Callable[[Sequence[Row], Path], Header]
#: The name that an index gets if it has none.
UNNAMED_INDEX = "row_id"
_BATCH_CELLS = 2**22


class Cells:
    """A reader defines `columns`, or `batches` if its rows' places are not simply 1, 2, 3 …"""

    #: What a message calls a place in the table: "line" or "row".
    unit = "row"

    def __init__(
        self, path: TableSource, names: list[str], decimal: str | None = None, header: Header | None = None
    ) -> None:
        self.path = path
        self.header = header or Header()
        if twice := [name for name, count in Counter(names).items() if name and count > 1]:
            place = self.where(self.header.line) if self.header.line else path
            raise HistnetError(f"{place}: several columns are named {listing(twice)}. Rename them.")
        if not names:
            raise HistnetError(f"{path} has no columns.")
        #: One for each column; empty where it has none.
        self.names = names
        #: The names of the columns whose headings were shortened, by heading.
        self.renamed: dict[str, str] = {}
        self.decimal = decimal
        #: What the last reading counted, such as the "comments" that it passed over below the header.
        self.met: Counter[str] = Counter()
        #: The column of ids, where that is known.
        self.id = self.header.id
        #: Columns that are known to describe rows, whatever they hold. Only the `labels` may turn out to be the ids.
        self.labels: set[str] = set()
        self.annotations = set(self.header.annotations)
        #: Columns that are known to be variables, whatever their names and numbers look like.
        self.variables: set[str] = set()
        #: Columns that are left out unless an option names them.
        self.spare: set[str] = set()
        #: Whether whole numbers may be counts of reads.
        self.may_be_counts = True
        #: A second file, which has its rows' coordinates.
        self.coordinates: Cells | None = None
        self.notes = [self.header.note] if self.header.note else []

    @property
    def tool(self) -> str:
        """The name of its layout, where that is known."""
        return ""

    def account(self) -> list[str]:
        """What was recognised and done, in words. It is complete once the rows have been read."""
        return self.notes

    def where(self, place: int) -> str:
        """A row's place, for a message."""
        return f"{self.path}, {self.unit} {place}"

    def head(self) -> Columns:
        """The first rows; no columns if there are none."""
        return next((columns for columns, _ in self.batches()), [])

    def first(self, names: Sequence[str], rows: int | None = None) -> Columns:
        """`head`, of these columns and at most so many rows."""
        head = self.head()
        return [head[self.names.index(name)][:rows] for name in names if head]

    def columns(self) -> Iterator[Columns]:
        raise NotImplementedError

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        """Some rows at a time, from the start: their columns, and their places in the table."""
        first = 1
        for columns in self.columns():
            rows = len(columns[0])
            yield columns, np.arange(first, first + rows)
            first += rows

    @property
    def files(self) -> list[Path]:
        """Those that its pieces read."""
        return []

    def pieces(self, whole_files: bool = False) -> Sequence["Cells"]:
        """Tables that have its rows between them, in order, and that any machine with its files can read.

        There are none if it must be read here, as what is in memory must. A piece of a file raises a HistnetError
        where the file cannot be cut so.
        """
        return []

    def settle(self, met: Iterator[Counter[str]], whole_files: bool) -> None:
        """Takes what each of its pieces `met`, as if it had been read itself."""
        self.met.clear()
        for _ in self.pieces(whole_files):
            self.met.update(next(met))

    def piece(self, **attributes: Any) -> Self:
        """A copy with other attributes, which counts for itself."""
        piece = copy(self)
        vars(piece).update({"met": Counter(), **attributes})
        return piece


class Derived(Cells):
    """A table made from another, row by row. Unless it defines `batches`, it has the same cells."""

    #: Whether it treats each row alike, whatever came before.
    is_by_rows = False

    def __init__(self, table: Cells, names: list[str]) -> None:
        self.table = table
        super().__init__(table.path, names, table.decimal, table.header)
        self.met = table.met
        self.renamed = table.renamed
        self.id = table.id
        self.labels = table.labels
        self.annotations = table.annotations
        self.variables = table.variables
        self.may_be_counts = table.may_be_counts
        self.notes = list(table.notes)

    @property
    def tool(self) -> str:
        return self.table.tool

    def where(self, place: int) -> str:
        return self.table.where(place)

    def batches(self) -> Iterator[tuple[Columns, np.ndarray]]:
        return self.table.batches()

    @property
    def files(self) -> list[Path]:
        return self.table.files

    def pieces(self, whole_files: bool = False) -> Sequence[Cells]:
        own = self.table.pieces(whole_files) if self.is_by_rows else []
        return [self.piece(table=piece, met=piece.met) for piece in own]

    def settle(self, met: Iterator[Counter[str]], whole_files: bool) -> None:
        self.table.settle(met, whole_files)


def plain_header(rows: Sequence[Row], path: Path) -> Header:
    return find_header(rows, str(path))


def batch_rows(width: int) -> int:
    return max(1024, _BATCH_CELLS // width)


def arrow_names(path: TableSource, schema: pa.Schema) -> list[str]:
    """Refuses columns whose cells are no single numbers or texts."""
    nested = [field.name for field in schema if pa.types.is_nested(field.type) or "binary" in str(field.type)]
    if nested:
        raise HistnetError(f"{path}: {listing(nested)} holds lists, records or bytes. Give the table without it.")
    unnamed = ("__index_level_0__", "__null_dask_index__")
    return [UNNAMED_INDEX if name in unnamed else tidy_name(name) for name in schema.names]


def plain_column(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """In one piece, and of a type that Arrow's functions all take."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return plain_column(column.dictionary).take(column.indices)
    if pa.types.is_string_view(column.type):
        return column.cast(pa.string())
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    return column
