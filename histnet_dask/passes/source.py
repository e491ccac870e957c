"""A dataset of regions × variables, as the chunks of rows that graphs map over."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.clusters.graph import run, task, tree_reduce
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.filesystems import Place
from histnet_dask.stats.blocks import Blocks
from histnet_dask.stats.columns import ColumnStats, chunk_stats, merge_stats
from histnet_dask.stats.hashing import label_keys
from histnet_dask.stats.sparse import Chunk, columns_at, is_mostly_empty, to_sparse

_CHUNK_BYTES = 2**25
_MAX_CHUNK_ROWS = 2**18


def chunk_rows(variables: int, itemsize: int, mostly_empty: bool = False) -> int:
    """Rows in a chunk of `signal`: a power of two, for at most 32 MiB, or 96 where it is seldom held in full."""
    fit = max(1, (3 if mostly_empty else 1) * _CHUNK_BYTES // (max(1, variables) * itemsize))
    return min(_MAX_CHUNK_ROWS, 1 << (fit.bit_length() - 1))


#: Gives the i-th chunk of an array.
Reader = Callable[[int], np.ndarray]


@dataclass(frozen=True)
class Stored:
    """What a store knows of a dataset, and its quick ways to read arrays and the keys of labels."""

    stats: ColumnStats
    #: Rows in a chunk.
    step: int
    arrays: Mapping[str, Reader]
    keys: Mapping[str, Reader]
    #: Gives a chunk of `signal` as a sparse matrix.
    sparse: Callable[[int], Chunk]
    #: The same for the replicates, where the dataset has any.
    replicates: Stored | None = None


@dataclass
class Source:
    """A dataset, with whatever its store has already worked out about it.

    A dataset that has been through a user's hands may have been cut or changed, so it comes with nothing.
    """

    dataset: xr.Dataset
    name: str = "The dataset"
    stored: Stored | None = None
    #: A folder that every worker can reach, for files that last one analysis.
    scratch: Place | None = None
    #: Another, for finished pieces of work, which outlasts a command that is stopped.
    resume: Place | None = None

    @classmethod
    def of(cls, data: Any, name: str = "The dataset") -> Source:
        """`data` as a Source: a Dataset or a node of a DataTree with `signal`, or that array itself."""
        if isinstance(data, Source):
            return data
        if isinstance(data, xr.DataTree):
            data = data.to_dataset()
        elif isinstance(data, xr.DataArray):
            data = data.to_dataset(name="signal")
        signal = data.get("signal") if isinstance(data, xr.Dataset) else None
        if signal is None or set(signal.dims) != {"region", "variable"} or "variable" not in signal.coords:
            raise HistnetError(
                f"{name} must be an xarray Dataset with signal(region, variable) and named variables, "
                "as read_table and open_store(path)['data/NAME'] give."
            )
        if signal.dtype.kind not in "biuf" or not signal.size:
            raise HistnetError(f"{name} holds no numbers in its signal.")
        names, counts = np.unique([str(each) for each in signal["variable"].values], return_counts=True)
        if (counts > 1).any():
            raise HistnetError(f"{name} has several variables named {listing(names[counts > 1])}. Rename them.")
        return cls(data, name)

    @cached_property
    def variables(self) -> list[str]:
        return [str(name) for name in self.dataset["variable"].values]

    @property
    def rows(self) -> int:
        return int(self.dataset.sizes["region"])

    @cached_property
    def labels(self) -> list[str]:
        """The columns that describe rows."""
        return [str(name) for name, column in self.dataset.variables.items() if column.dims == ("region",)]

    @property
    def id(self) -> str | None:
        name = self.dataset.attrs.get("id") or "id"
        return name if name in self.labels else None

    @property
    def position(self) -> str | None:
        """The column that places a row on its chromosome, where the dataset has coordinates."""
        if "chrom" not in self.labels:
            return None
        placed = (name for name in ("tss", "start", "end") if name in self.labels)
        return next((name for name in placed if self.dataset[name].dtype.kind in "iuf"), None)

    def index(self, variable: str) -> int:
        if variable not in self.variables:
            raise unknown("variable", variable, self.variables, self.name)
        return self.variables.index(variable)

    @cached_property
    def _signal(self) -> Any:
        """As a Dask array, in chunks. `count` and `import` need none, and are spared its import."""
        import dask.array as da

        data = self.dataset["signal"].transpose("region", "variable").data
        if data.dtype.kind == "b" or data.dtype == np.float16:
            data = data.astype(np.uint8 if data.dtype.kind == "b" else np.float32)
        rows = chunk_rows(data.shape[1], data.dtype.itemsize)
        if not isinstance(data, da.Array):
            return da.from_array(np.asarray(data), chunks=(rows, -1), name=False)
        return data.rechunk((min(rows, max(data.chunks[0])), -1))

    @cached_property
    def starts(self) -> list[int]:
        """The first row of each chunk, then the number of rows."""
        if self.stored:
            return [*range(0, self.rows, self.stored.step), self.rows]
        return [0, *np.cumsum(self._signal.chunks[0]).tolist()]

    def _read(self, reader: Callable[[int], Chunk]) -> list[Delayed]:
        return [task(reader, i) for i in range(len(self.starts) - 1)]

    def chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        """Tasks that give rows × variables, for all variables or for those at `columns`."""
        chunks = self._read(self.stored.arrays["signal"]) if self.stored else list(self._signal.to_delayed().ravel())
        return self._taken(chunks, columns)

    @cached_property
    def is_stored_sparse(self) -> bool:
        """Whether `sparse_chunks` is the quicker way to read the rows."""
        return self.stored is not None and is_mostly_empty(self.stored.stats.sample)

    @cached_property
    def continuous_tracks(self) -> frozenset[int]:
        """In a dataset that is stored sparse, the variables with too many values to be worth a histogram."""
        histograms = self.stored.stats.histograms if self.stored and self.is_stored_sparse else []
        return frozenset(j for j, histogram in enumerate(histograms) if histogram is None)

    def sparse_chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        """As `chunks`, as sparse matrices."""
        if self.stored:
            return self._taken(self._read(self.stored.sparse), columns)
        return [task(to_sparse, chunk) for chunk in self.chunks(columns)]

    def quickest_chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        """As `chunks`, for tasks that take either form."""
        return self.sparse_chunks(columns) if self.is_stored_sparse else self.chunks(columns)

    def _taken(self, chunks: list[Delayed], columns: np.ndarray | None) -> list[Delayed]:
        if columns is None or np.array_equal(columns, np.arange(len(self.variables))):
            return chunks
        return [task(columns_at, chunk, columns) for chunk in chunks]

    def aligned(self, parts: list[Delayed]) -> list[Delayed]:
        """Of tasks that give a value for each of the dataset's rows, chunk by chunk: the rows that `chunks` has."""
        return parts

    def row_numbers(self) -> list[Delayed]:
        """Tasks that give the number in the dataset of each row of `chunks`."""
        return self.aligned([task(np.arange, start, stop) for start, stop in pairwise(self.starts)])

    def known_block_keys(self, blocks: Blocks) -> list[Delayed] | None:
        """Tasks that give each row's block, where the rows came with those of this rule."""
        return None

    def column_at(self, name: str, rows: np.ndarray) -> np.ndarray:
        """A column that describes rows, at these row numbers in rising order."""
        return self._gathered(self.column(name), rows) if len(rows) else np.zeros(0, self.dataset[name].dtype)

    def keys_at(self, name: str, rows: np.ndarray) -> np.ndarray:
        """As `column_at`, the `label_keys`. There must be some rows."""
        return self._gathered(self.keys(name), rows)

    def signal_at(self, rows: np.ndarray) -> np.ndarray:
        """The stored values in these rows, from the sample if that has them all."""
        places = np.minimum(np.searchsorted(self.stats.sample_rows, rows), len(self.stats.sample_rows) - 1)
        if np.array_equal(self.stats.sample_rows[places], rows):
            return self.stats.sample[places]
        return self._gathered(self.chunks(), rows)

    def _gathered(self, chunks: list[Delayed], rows: np.ndarray) -> np.ndarray:
        bounds = np.searchsorted(rows, self.starts)
        parts = [
            task(np.take, chunk, rows[first:last] - start, 0)
            for chunk, start, first, last in zip(chunks, self.starts, bounds, bounds[1:], strict=False)
            if last > first
        ]
        return np.concatenate(run("Reading rows", parts))

    @property
    def rows_to_sample(self) -> int:
        """The number of rows that the sample is spread over."""
        return self.rows

    def column(self, name: str) -> list[Delayed]:
        """Tasks that give a column that describes rows, chunk by chunk."""
        if self.stored and name in self.stored.arrays:
            return self._read(self.stored.arrays[name])
        column = self.dataset.variables[name]
        if column.chunks:
            return list(column.data.rechunk((tuple(np.diff(self.starts).tolist()),)).to_delayed())
        return [task(column[start:stop].to_numpy) for start, stop in pairwise(self.starts)]

    def keys(self, name: str) -> list[Delayed]:
        """Tasks that give the `label_keys` of a column, chunk by chunk."""
        if self.stored and name in self.stored.keys:
            return self._read(self.stored.keys[name])
        return [task(label_keys, chunk, name == "chrom") for chunk in self.column(name)]

    @cached_property
    def stats(self) -> ColumnStats:
        """The column statistics of every variable, each on all the rows that have it."""
        return self.stored.stats if self.stored else self.stats_of(None, complete_only=False)

    def stats_of(self, columns: np.ndarray | None, complete_only: bool) -> ColumnStats:
        wanted = range(len(self.variables)) if columns is None else columns
        continuous = frozenset(k for k, j in enumerate(wanted) if j in self.continuous_tracks)
        parts = [
            task(chunk_stats, chunk, rows, self.rows_to_sample, complete_only, continuous)
            for chunk, rows in zip(self.quickest_chunks(columns), self.row_numbers(), strict=True)
        ]
        return run("Counting values", tree_reduce(merge_stats, parts))

    @cached_property
    def replicate_of(self) -> list[str]:
        """The variable that each replicate was pooled into."""
        if "replicate_signal" not in self.dataset or "replicate_of" not in self.dataset.coords:
            return []
        return [str(name) for name in np.atleast_1d(self.dataset["replicate_of"].values)]

    @cached_property
    def replicates(self) -> Source | None:
        """The replicates, as the variables of a dataset with the same rows."""
        if len(self.replicate_of) < 2:
            return None
        signal = self.dataset["replicate_signal"]
        own = signal.reset_coords(drop=True).rename(replicate="variable").to_dataset(name="signal")
        return Source(own, self.name, self.stored and self.stored.replicates, self.scratch)
