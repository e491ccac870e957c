"""A dataset of regions × variables, as the chunks of rows that graphs map over."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.clusters.graph import task
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.filesystems import Place
from histnet_dask.passes import digests
from histnet_dask.passes.digests import Digest
from histnet_dask.stats.blocks import Blocks
from histnet_dask.stats.columns import ColumnStats
from histnet_dask.stats.hashing import label_keys
from histnet_dask.stats.sparse import column_of, columns_at, to_sparse

_CHUNK_BYTES = 2**25
_MAX_CHUNK_ROWS = 2**18
#: The coordinate that says of each variable whether it is counts, signal, peaks, levels or a fraction.
KIND = "variable_kind"


def chunk_rows(variables: int, itemsize: int, mostly_empty: bool = False) -> int:
    """Rows in a chunk of `signal`: a power of two, for at most 32 MiB, or 96 where it is seldom held in full."""
    fit = max(1, (3 if mostly_empty else 1) * _CHUNK_BYTES // (max(1, variables) * itemsize))
    return min(_MAX_CHUNK_ROWS, 1 << (fit.bit_length() - 1))


def with_own_dimensions(stored: xr.Dataset) -> xr.Dataset:
    """A dataset as xarray reads it from a store, with each dimension under the name of its labels again."""
    names = {f"{name}_": name for name in ("region", "variable", "replicate") if name in stored.coords}
    if not names.keys() & stored.sizes.keys():
        return stored
    # swap_dims would read the labels.
    variables = {name: variable.to_base_variable() for name, variable in stored.variables.items()}
    for variable in variables.values():
        variable.dims = tuple(names.get(str(dim), dim) for dim in variable.dims)
    labels = xr.Coordinates({name: own for name, own in variables.items() if name in stored.coords}, indexes={})
    return xr.Dataset({name: own for name, own in variables.items() if name not in labels}, labels, stored.attrs)


#: Gives the i-th chunk of an array.
Reader = Callable[[int], Any]


@dataclass(frozen=True)
class Stored:
    """A store's quick ways to read a dataset."""

    #: Rows in a chunk.
    step: int
    arrays: Mapping[str, Reader]
    #: Give a chunk of `signal`, for all variables or for those at some columns: as it is, and as a sparse matrix.
    dense: Callable[[int, np.ndarray | None], Any]
    sparse: Callable[[int, np.ndarray | None], Any]
    is_sparse: bool
    #: Give the `label_keys` of the ids, and the chromosomes as a Categorical, where the store has them so.
    id_keys: Reader | None = None
    chromosomes: Reader | None = None


@dataclass
class Source:
    """A dataset, with whatever its store has already worked out about it.

    A dataset that a user has cut or changed comes with nothing.
    """

    dataset: xr.Dataset
    name: str = "The dataset"
    stored: Stored | None = None
    #: A folder that every worker can reach, for files that last one analysis.
    scratch: Place | None = None
    #: Another, for finished pieces of work, which outlasts a command that is stopped.
    resume: Place | None = None
    #: None until a pass has made it.
    known: Digest | None = None

    @classmethod
    def of(cls, data: Any, name: str = "The dataset") -> Source:
        """`data` as a Source: a Dataset or a node of a DataTree with `signal`, or that array itself."""
        if isinstance(data, Source):
            return data
        if isinstance(data, xr.DataTree):
            if "signal" not in data and (cells := [key for key, node in data.children.items() if "signal" in node]):
                raise HistnetError(f"{name} holds several datasets. Give one of them, as in tree[{cells[0]!r}].")
            data = data.to_dataset()
        elif isinstance(data, xr.DataArray):
            data = data.to_dataset(name="signal")
        if isinstance(data, xr.Dataset):
            data = with_own_dimensions(data)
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

    def with_digest(self, digest: Digest) -> Self:
        digested = copy(self)
        digested.known = digest
        return digested

    @property
    def digest(self) -> Digest:
        assert self.known is not None, "the dataset has not been digested"
        return self.known

    @property
    def stats(self) -> ColumnStats:
        """The column statistics of every variable, each on all the rows that have it."""
        return self.digest.stats

    @cached_property
    def variables(self) -> list[str]:
        return [str(name) for name in self.dataset["variable"].values]

    @property
    def kinds(self) -> np.ndarray:
        """Each variable's; empty where no reader has settled it."""
        if KIND not in self.dataset.coords:
            return np.full(len(self.variables), "", object)
        return np.broadcast_to(self.dataset[KIND].values, len(self.variables)).astype(object)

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
        return digests.position_column({name: self.dataset[name].dtype for name in self.labels})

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

    def _read(self, reader: Callable[..., Any], *arguments: Any) -> list[Delayed]:
        return [task(reader, i, *arguments) for i in range(len(self.starts) - 1)]

    def chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        """Tasks that give rows × variables, for all variables or for those at `columns`."""
        if self.stored:
            return self._read(self.stored.dense, columns)
        return self._taken(list(self._signal.to_delayed().ravel()), columns)

    @property
    def is_stored_sparse(self) -> bool:
        """Whether `sparse_chunks` is the quicker way to read the rows."""
        return self.stored is not None and self.stored.is_sparse

    @property
    def continuous_tracks(self) -> frozenset[int]:
        """In a dataset that is stored sparse, the variables with too many values to be worth a histogram."""
        histograms = self.stats.histograms if self.known and self.is_stored_sparse else []
        return frozenset(j for j, histogram in enumerate(histograms) if histogram is None)

    def sparse_chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        """As `chunks`, as sparse matrices."""
        if self.stored:
            return self._read(self.stored.sparse, columns)
        return [task(to_sparse, chunk) for chunk in self.chunks(columns)]

    def quickest_chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        """As `chunks`, for tasks that take either form."""
        return self.sparse_chunks(columns) if self.is_stored_sparse else self.chunks(columns)

    def variable(self, name: str) -> list[Delayed]:
        """Tasks that give one variable, chunk by chunk."""
        return [task(column_of, chunk, 0) for chunk in self.quickest_chunks(np.array([self.index(name)]))]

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

    def column(self, name: str) -> list[Delayed]:
        """Tasks that give an array along all the dataset's rows, such as a column of ids, chunk by chunk."""
        if self.stored and name in self.stored.arrays:
            return self._read(self.stored.arrays[name])
        column = self.dataset.variables[name].transpose("region", ...)
        if column.chunks:
            chunks = tuple(np.diff(self.starts).tolist()), *column.shape[1:]
            return list(column.data.rechunk(chunks).to_delayed().ravel())
        return [task(column[start:stop].to_numpy) for start, stop in pairwise(self.starts)]

    def chromosomes(self) -> list[Delayed]:
        """As `column("chrom")`, as Categoricals."""
        if self.stored and self.stored.chromosomes:
            return self._read(self.stored.chromosomes)
        return [task(pd.Categorical, chunk) for chunk in self.column("chrom")]

    def keys(self, name: str) -> list[Delayed]:
        """Tasks that give the `label_keys` of a column, chunk by chunk."""
        if name == "chrom":
            return [task(label_keys, chunk, True) for chunk in self.chromosomes()]
        if self.stored and self.stored.id_keys and name == self.id:
            return self._read(self.stored.id_keys)
        return [task(label_keys, chunk) for chunk in self.column(name)]

    def lengths(self) -> list[Delayed]:
        """Tasks that give the regions' lengths in kb, chunk by chunk; none if the dataset does not have them."""
        names = digests.length_columns([name for name in self.labels if self.dataset[name].dtype.kind in "iuf"])
        return [task(digests.kb_of, *parts) for parts in zip(*map(self.column, names), strict=True)]

    @cached_property
    def replicate_of(self) -> list[str]:
        """The variable that each replicate was pooled into."""
        if "replicate_signal" not in self.dataset or "replicate_of" not in self.dataset.coords:
            return []
        names = [str(name) for name in np.atleast_1d(self.dataset["replicate_of"].values)]
        return names if len(names) > 1 else []

    def replicates(self) -> list[Delayed]:
        """Tasks that give all the dataset's rows × replicates, chunk by chunk; none if it has none."""
        if not self.replicate_of:
            return []
        return self.column("replicate_signal")

    def beside(self) -> list[dict[str, Delayed]]:
        """For each chunk of all the dataset's rows, tasks that give what a digest has beside its sample."""
        every = {digests.KB: self.lengths(), digests.REPLICATES: self.replicates()}
        if self.position:
            every |= {digests.CHROM: self.keys("chrom"), digests.POSITION: self.column(self.position)}
        if self.id:
            every[digests.ID] = self.keys(self.id)
        return [{name: own[i] for name, own in every.items() if own} for i in range(len(self.starts) - 1)]
