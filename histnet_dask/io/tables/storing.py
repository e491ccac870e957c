"""The second reading of a table, which writes its datasets. Tasks read the pieces of a file at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from histnet_dask.clusters.graph import ahead
from histnet_dask.errors import changed_while_read
from histnet_dask.io.tables.base import Cells
from histnet_dask.io.tables.replicates import Pooling
from histnet_dask.io.tables.scanned import Conversion, ScannedTable
from histnet_dask.store.datasets import Writer, Written, merge_written
from histnet_dask.store.filling import Filling
from histnet_dask.store.outline import Batch

#: One reading writes so many datasets. It holds up to a chunk of each.
_DATASETS = 8
Target = tuple[Pooling, Writer]


@dataclass(frozen=True)
class _Storing:
    conversion: Conversion
    targets: Sequence[Target]

    def fill(self, cells: Cells, batches: Iterable[Batch], start: int, stop: int) -> list[Filling]:
        fillings = [Filling(start, start) for _ in self.targets]
        for batch in batches:
            if fillings[0].stop + len(batch[0]) > stop:
                raise changed_while_read(cells.path)
            for filling, (pooling, writer) in zip(fillings, self.targets, strict=True):
                filling.add(writer, *pooling.batches([batch]))
        if fillings[0].stop < stop:
            raise changed_while_read(cells.path)
        return fillings


def write_piece(piece: tuple[Cells, tuple[int, int]], storing: _Storing) -> list[Filling]:
    cells, rows = piece
    return storing.fill(cells, storing.conversion.batches(cells), *rows)


def write_between(parts: list[list[Filling]], storing: _Storing) -> list[Filling]:
    return [Filling.joining(writer, own) for (_, writer), *own in zip(storing.targets, *parts, strict=True)]


def write_datasets(table: ScannedTable, targets: Sequence[Target]) -> list[Written]:
    spread, cells = table.spread, table.cells
    pieces = spread.pieces(cells) if spread.lengths else []
    fillings = []
    for first in range(0, len(targets), _DATASETS):
        storing = _Storing(table.conversion, targets[first : first + _DATASETS])
        if pieces:
            placed = list(zip(pieces, pairwise([0, *accumulate(spread.lengths)]), strict=True))
            fillings += spread.run(f"Storing {cells.path.name}", cells, write_piece, placed, write_between, storing)
        else:
            fillings += storing.fill(cells, ahead(table.batches()), 0, table.rows)
    return [merge_written(filling.written) for filling in fillings]
