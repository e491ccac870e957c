"""A dataset seen without some of its rows, or with its counts divided by length. Rows keep their numbers."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from dask.delayed import Delayed

from histnet_dask.clusters.graph import task
from histnet_dask.passes.reads import divided
from histnet_dask.passes.source import Source
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.sparse import Chunk, to_sparse


class View(Source):
    """It has no digest until it is given one."""

    def __init__(self, base: Source) -> None:
        super().__init__(base.dataset, base.name, base.stored, base.scratch, base.resume)
        self.base = base
        self.starts = base.starts

    def aligned(self, parts: list[Delayed]) -> list[Delayed]:
        return self.base.aligned(parts)

    @property
    def continuous_tracks(self) -> frozenset[int]:
        return self.base.continuous_tracks


def _without(values: Chunk, runs: Runs) -> Chunk:
    if not runs.rows:
        return values
    if not isinstance(values, np.ndarray):
        return values[np.delete(np.arange(values.shape[0]), runs.row_numbers())]
    if len(runs.starts) > len(values) // 64:
        return np.delete(values, runs.row_numbers(), axis=0)
    return np.concatenate(
        [values[start:stop] for start, stop in zip([0, *runs.stops], [*runs.starts, None], strict=True)]
    )


#: For each chunk, some of its rows counted from its first; or a task that gives them.
ByChunk = Sequence[Runs | Delayed]


def by_chunk(runs: Runs, source: Source) -> list[Runs]:
    return [runs.within(start, stop) for start, stop in pairwise(source.starts)]


def has_rows(runs: Runs | Delayed) -> bool:
    """Or may have."""
    return isinstance(runs, Delayed) or runs.rows > 0


class WithoutRows(View):
    """`base` must have all the dataset's rows."""

    def __init__(self, base: Source, runs: ByChunk) -> None:
        super().__init__(base)
        self._runs = runs

    def aligned(self, parts: list[Delayed]) -> list[Delayed]:
        both = zip(parts, self._runs, strict=True)
        return [task(_without, part, runs) if has_rows(runs) else part for part, runs in both]

    def chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        return self.aligned(self.base.chunks(columns))

    def sparse_chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        return self.aligned(self.base.sparse_chunks(columns))


class PerLength(View):
    """Each variable is divided by its regions' lengths in kb, to its own power."""

    def __init__(self, base: Source, powers: np.ndarray) -> None:
        super().__init__(base)
        self._powers = powers

    @property
    def is_stored_sparse(self) -> bool:
        return False

    def chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        both = zip(self.base.chunks(), self.aligned(self.lengths()), strict=True)
        return self._taken([task(divided, chunk, kb, self._powers) for chunk, kb in both], columns)

    def sparse_chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        return [task(to_sparse, chunk) for chunk in self.chunks(columns)]
