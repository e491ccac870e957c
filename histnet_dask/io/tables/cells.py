"""Any table as named columns of cells."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence

from histnet_dask.io.files import without_sheet
from histnet_dask.io.tables.annotated import AnnotatedMatrix, read_h5ad
from histnet_dask.io.tables.base import Cells, HeaderFinder, plain_header
from histnet_dask.io.tables.deeptools import Matrix
from histnet_dask.io.tables.delimited import Delimited
from histnet_dask.io.tables.excel import Workbook
from histnet_dask.io.tables.frames import PandasFrame, open_frame
from histnet_dask.io.tables.numbers import as_text
from histnet_dask.io.tables.parquet import ENDINGS, Parquet
from histnet_dask.io.tables.r_objects import read_r_table
from histnet_dask.io.tables.unknown import R_ENDINGS, refuse_other_kinds
from histnet_dask.options import InMemory, TableSource
from histnet_dask.provenance import state_when_read

FIRST_COLUMN = "column_1"


def open_cells(
    path: TableSource,
    decimal: str | None = None,
    ignore: Sequence[str] = (),
    find: HeaderFinder = plain_header,
    merged: bool = False,
) -> Cells:
    """The cells as the file has them, by the end of its name. Columns to `ignore` have no say in the decimal mark."""
    if isinstance(path, InMemory):
        return AnnotatedMatrix(path, path.data) if path.library == "anndata" else open_frame(path, decimal)
    file = without_sheet(path)[0]
    refuse_other_kinds(file)
    ending = file.suffix.lower()
    if ending in ENDINGS:
        return Parquet(path, decimal)
    if ending in (".xlsx", ".xlsm"):
        return Workbook(path, decimal, find, merged)
    if ending == ".npz":
        return Matrix(path)
    if ending == ".h5ad":
        return AnnotatedMatrix(path, read_h5ad(path))
    if ending in R_ENDINGS:
        return PandasFrame(path, read_r_table(path), decimal)
    return Delimited(path, decimal, ignore, find)


def _as_typed(cell: str) -> str:
    """An accent that stands apart from its letter, and a no-break space, look like the usual ones."""
    return unicodedata.normalize("NFC", cell).replace("\u00a0", " ").replace("\u202f", " ")


def read_text_columns(
    path: TableSource, unnamed: bool = False, merged: bool = False
) -> tuple[list[str], list[list[str]], list[int]]:
    """A small table as text: its named columns' names, their cells, and each row's place in the file.

    With `unnamed`, a first column that has no name, as R and pandas write ids, is kept as FIRST_COLUMN.
    With `merged`, every cell of a workbook's merged range has the range's value, as a sample sheet means it.
    """
    cells = open_cells(path, ".", merged=merged)
    columns: list[list[str]] = [[] for _ in cells.names]
    places: list[int] = []
    for batch, numbers in cells.batches():
        places += numbers.tolist()
        for column, part in zip(columns, batch, strict=True):
            column += [cell if cell.isascii() else _as_typed(cell) for cell in as_text(part).to_pylist()]
    names = list(cells.names)
    if unnamed and not names[0] and any(columns[0]):
        names[0] = FIRST_COLUMN
    named = [j for j, name in enumerate(names) if name]
    return [names[j] for j in named], [columns[j] for j in named], places


def content_digest(source: TableSource) -> str:
    """Equal for the same content: of a file that this step has read, or of a small table in memory."""
    if isinstance(source, InMemory):
        return hashlib.sha256(json.dumps(read_text_columns(source)).encode()).hexdigest()[:32]
    return state_when_read(without_sheet(source)[0]).digest
