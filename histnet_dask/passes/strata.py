"""Classes of regions. One pass deals a dataset's rows to them, and each class then reads only its own."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from dask.delayed import Delayed
from numcodecs import Blosc
from scipy.sparse import csc_array, csr_array, load_npz, save_npz

from histnet_dask.clusters.graph import constant, run, task
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.filesystems import Place
from histnet_dask.passes.blocking import block_keys
from histnet_dask.passes.scratch import own_folder
from histnet_dask.passes.source import Source
from histnet_dask.passes.views import View
from histnet_dask.stats.blocks import Blocks
from histnet_dask.stats.hashing import label_keys
from histnet_dask.stats.sparse import Chunk, column_of, rows_at, to_dense, to_sparse
from histnet_dask.stats.tables import text

MAX_CLASSES = 100
NO_CLASS = ["", ".", "NA", "nan"]


@dataclass(frozen=True)
class Classes:
    """Of the rows that an analysis reads."""

    names: list[str]
    #: Tasks that give each row's place in `names`, or −1, chunk by chunk.
    codes: list[Delayed]
    #: Of each class that has any.
    rows: dict[str, int]


@dataclass(frozen=True)
class Segments:
    """Stretches of the genome, apart and in order. A place is its chromosome's key plus its position."""

    names: list[str]
    starts: np.ndarray
    ends: np.ndarray
    classes: np.ndarray
    #: As the file spells them.
    chromosomes: list[str]
    #: The class of all other places, or −1.
    elsewhere: int = -1


def too_many_classes(what: str, remedy: str) -> HistnetError:
    return HistnetError(
        f"--by {what} has over {MAX_CLASSES} classes, which is the limit. It needs the names of classes, such as "
        f"promoter and enhancer: not ids or measurements. {remedy}"
    )


def natural_order(name: str) -> list[str]:
    """A key that puts E2 before E10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _labelled(values: np.ndarray) -> tuple[np.ndarray, list[str]]:
    codes, distinct = pd.factorize(values if values.dtype.kind in "biuf" else values.astype(object))
    names = [str(value) for value in distinct[: MAX_CLASSES + len(NO_CLASS) + 1]]
    return codes, [name.removesuffix(".0") for name in names] if values.dtype.kind == "f" else names


def _distinct(values: np.ndarray) -> list[str]:
    return _labelled(values)[1]


def _codes(values: np.ndarray, names: list[str]) -> np.ndarray:
    codes, own = _labelled(values)
    return np.append(pd.Index(names).get_indexer(own), -1)[codes]


def _sizes(codes: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(codes + 1, minlength=classes + 1)[1:]


def _counted(names: list[str], codes: list[Delayed]) -> Classes:
    sizes = np.sum(run("Finding classes", [task(_sizes, chunk, len(names)) for chunk in codes]), axis=0)
    return Classes(names, codes, {name: int(size) for name, size in zip(names, sizes, strict=True) if size})


def by_column(source: Source, column: str, used: Source) -> Classes:
    """Of the rows that `used` has, by a column that describes rows or, such as a state's number, a variable."""
    if column in source.labels:
        chunks = used.aligned(source.column(column))
    elif column in source.variables:
        chunks = used.aligned([task(column_of, chunk, source.index(column)) for chunk in source.quickest_chunks()])
    else:
        raise unknown("column", column, [*source.labels, *source.variables], source.name)
    # The first chunk refuses a column of ids at once.
    for some in (chunks[:1], chunks):
        found = set().union(*run("Finding classes", [task(_distinct, chunk) for chunk in some])) - set(NO_CLASS)
        if len(found) > MAX_CLASSES:
            raise too_many_classes(column, "--where can choose some of them.")
    names = sorted(found, key=natural_order)
    return _counted(names, [task(_codes, chunk, names) for chunk in chunks])


def places(chromosomes: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return label_keys(text(chromosomes), chromosomes=True) + positions.astype(np.uint64)


def _in_segments(segments: Segments, keys: np.ndarray, *sides: np.ndarray) -> np.ndarray:
    middle = np.mean(sides, axis=0)
    at = keys + np.nan_to_num(middle).astype(np.uint64)
    last = np.searchsorted(segments.starts, at, "right") - 1
    inside = (last >= 0) & (at < segments.ends[last])
    return np.where(np.isnan(middle), -1, np.where(inside, segments.classes[last], segments.elsewhere))


def by_segments(source: Source, segments: Segments) -> Classes:
    """A region is of the class at its TSS or else at its middle."""
    if not source.position:
        raise HistnetError(f"--by with a BED file needs the regions' places, and {source.name} has no chrom and start.")
    has_both = source.position == "start" and "end" in source.labels and source.dataset["end"].dtype.kind in "iuf"
    sides = [source.column(name) for name in (["start", "end"] if has_both else [source.position])]
    shared = constant(segments)
    codes = [task(_in_segments, shared, *each) for each in zip(source.keys("chrom"), *sides, strict=True)]
    classes = _counted(segments.names, source.aligned(codes))
    if not any(name in classes.rows for k, name in enumerate(segments.names) if k != segments.elsewhere):
        point = "TSS" if source.position == "tss" else "middle"
        own = dict.fromkeys(map(str, source.column_at("chrom", source.stats.sample_rows)))
        raise HistnetError(
            f"No row of {source.name} has its {point} in a region of the --by file. The file's chromosomes are "
            f"{listing(segments.chromosomes, 3)}, and the rows' are {listing(own, 3)}. Both need the same assembly and "
            "the same names, with or without chr."
        )
    return classes


def _packed(values: np.ndarray | csr_array) -> bytes:
    with io.BytesIO() as file:
        if isinstance(values, np.ndarray):
            np.save(file, values)
        else:
            save_npz(file, values, compressed=False)
        return bytes(Blosc("lz4", 3, Blosc.NOSHUFFLE).encode(file.getbuffer()))


def _deal(codes: np.ndarray, classes: int, file: Place, *arrays: Chunk) -> np.ndarray:
    """Writes each class's rows of the arrays. Returns the packed bytes, as classes × arrays."""
    order = np.argsort(codes.astype(np.int8), kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(classes + 1))
    by_row = [array if isinstance(array, np.ndarray) else array.tocsr() for array in arrays]
    pieces = [[_packed(rows_at(array, order[first:last])) for array in by_row] for first, last in pairwise(bounds)]
    file.write(*(piece for own in pieces for piece in own))
    return np.array([[len(piece) for piece in own] for own in pieces])


def _piece(file: Place, offset: int, size: int, is_sparse: bool) -> Chunk:
    packed = bytearray(size)
    file.fill(offset, memoryview(packed))
    content = io.BytesIO(Blosc().decode(packed))
    return csc_array(load_npz(content)) if is_sparse else np.asarray(np.load(content))


def _at(values: np.ndarray, rows: np.ndarray, first_row: int) -> np.ndarray:
    return values[rows - first_row]


class Stratum(View):
    """One class's rows, from where they were dealt."""

    def __init__(
        self, base: Source, files: list[Place], offsets: np.ndarray, sizes: np.ndarray, rows: int, blocks: Blocks
    ) -> None:
        super().__init__(base)
        self._files = files
        self._offsets = offsets
        self._sizes = sizes
        self._rows = rows
        self._blocks = blocks

    def _pieces(self, which: int) -> list[Delayed]:
        spans = zip(self._files, self._offsets[:, which].tolist(), self._sizes[:, which].tolist(), strict=True)
        return [task(_piece, *span, which == 0 and self.is_stored_sparse) for span in spans]

    def chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        return [task(to_dense, chunk) for chunk in self._taken(self._pieces(0), columns)]

    def sparse_chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        return [task(to_sparse, chunk) for chunk in self._taken(self._pieces(0), columns)]

    @cached_property
    def is_stored_sparse(self) -> bool:
        return self.base.is_stored_sparse

    def row_numbers(self) -> list[Delayed]:
        return self._pieces(1)

    def known_block_keys(self, blocks: Blocks) -> list[Delayed] | None:
        return self._pieces(2) if blocks == self._blocks else None

    def aligned(self, parts: list[Delayed]) -> list[Delayed]:
        return [task(_at, *each) for each in zip(parts, self.row_numbers(), self.starts, strict=False)]

    @property
    def rows_to_sample(self) -> int:
        return self._rows


@contextmanager
def dealt(source: Source, classes: Classes, blocks: Blocks) -> Iterator[dict[str, Stratum]]:
    """Each class as a dataset, until the block ends. Their rows come with the keys of these blocks."""
    with own_folder(source.scratch) as folder:
        files = [folder / f"chunk-{i}" for i in range(len(classes.codes))]
        arrays = zip(source.quickest_chunks(), source.row_numbers(), block_keys(source, blocks), strict=True)
        parts = [
            task(_deal, codes, len(classes.names), file, *own)
            for codes, file, own in zip(classes.codes, files, arrays, strict=True)
        ]
        sizes = np.array(run("Dealing rows", parts))
        offsets = np.cumsum(sizes.reshape(len(files), -1), axis=1).reshape(sizes.shape) - sizes
        yield {
            name: Stratum(source, files, offsets[:, k], sizes[:, k], classes.rows[name], blocks)
            for k, name in enumerate(classes.names)
            if name in classes.rows
        }
