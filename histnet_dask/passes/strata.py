"""Classes of regions. One pass deals a dataset's rows to them, and each class then reads only its own."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from histnet_dask.clusters.graph import constant, task
from histnet_dask.clusters.passes import Pass
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.filesystems import Place
from histnet_dask.passes.blocking import block_keys
from histnet_dask.passes.digesting import beside_sample, digest_of
from histnet_dask.passes.digests import Beside
from histnet_dask.passes.shuffle import Dealt, Scratch, all_dealt, as_arrays, as_rows, deal, rows_by_part
from histnet_dask.passes.source import Source
from histnet_dask.passes.views import View
from histnet_dask.stats.blocks import Blocks
from histnet_dask.stats.hashing import label_keys
from histnet_dask.stats.sparse import Chunk, rows_at, to_dense, to_sparse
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


def _tally(values: np.ndarray, column: str) -> Counter[str]:
    """The rows of each class. The first chunk refuses a column of ids at once."""
    codes, names = _labelled(values)
    _refuse_too_many(set(names), column)
    return Counter(dict(zip(names, _sizes(codes, len(names)).tolist(), strict=True)))


def _refuse_too_many(names: set[str], column: str) -> None:
    if len(names - set(NO_CLASS)) > MAX_CLASSES:
        raise too_many_classes(column, "--where can choose some of them.")


def _codes(values: np.ndarray, names: list[str]) -> np.ndarray:
    codes, own = _labelled(values)
    return np.append(pd.Index(names).get_indexer(own), -1)[codes]


def _sizes(codes: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(codes + 1, minlength=classes + 1)[1:]


def by_column(source: Source, column: str, used: Source) -> Pass[Classes]:
    """Of the rows that `used` has, by a column that describes rows or, such as a state's number, a variable."""
    if column in source.labels:
        chunks = used.aligned(source.column(column))
    elif column in source.variables:
        chunks = used.aligned(source.variable(column))
    else:
        raise unknown("column", column, [*source.labels, *source.variables], source.name)

    def classes(found: list[Counter[str]]) -> Classes:
        rows = sum(found, Counter[str]())
        _refuse_too_many(set(rows), column)
        names = sorted(set(rows) - set(NO_CLASS), key=natural_order)
        return Classes(names, [task(_codes, chunk, names) for chunk in chunks], {name: rows[name] for name in names})

    return Pass("Finding classes", [task(_tally, chunk, column) for chunk in chunks], classes)


def places(chromosomes: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return label_keys(text(chromosomes), chromosomes=True) + positions.astype(np.uint64)


def _in_segments(segments: Segments, keys: np.ndarray, *sides: np.ndarray) -> np.ndarray:
    middle = np.mean(sides, axis=0)
    at = keys + np.nan_to_num(middle).astype(np.uint64)
    last = np.searchsorted(segments.starts, at, "right") - 1
    inside = (last >= 0) & (at < segments.ends[last])
    return np.where(np.isnan(middle), -1, np.where(inside, segments.classes[last], segments.elsewhere))


def by_segments(source: Source, segments: Segments) -> Pass[Classes]:
    """A region is of the class at its TSS or else at its middle."""
    if not source.position:
        raise HistnetError(f"--by with a BED file needs the regions' places, and {source.name} has no chrom and start.")
    has_both = source.position == "start" and "end" in source.labels and source.dataset["end"].dtype.kind in "iuf"
    sides = [source.column(name) for name in (["start", "end"] if has_both else [source.position])]
    shared = constant(segments)
    codes = [task(_in_segments, shared, *each) for each in zip(source.keys("chrom"), *sides, strict=True)]
    codes = source.aligned(codes)

    def classes(found: list[list[np.ndarray]]) -> Classes:
        sizes = np.sum(found[0], axis=0)
        if not np.delete(sizes, [segments.elsewhere] if segments.elsewhere >= 0 else []).any():
            point = "TSS" if source.position == "tss" else "middle"
            raise HistnetError(
                f"No row of {source.name} has its {point} in a region of the --by file. The file's chromosomes are "
                f"{listing(segments.chromosomes, 3)}, and the rows' are {listing(pd.unique(found[1][0]), 3)}. "
                "Both need the same assembly and the same names, with or without chr."
            )
        rows = {name: size for name, size in zip(segments.names, sizes.tolist(), strict=True) if size}
        return Classes(segments.names, codes, rows)

    sizes = [task(_sizes, chunk, len(segments.names)) for chunk in codes]
    return Pass("Finding classes", [sizes, source.chromosomes()[:1]], classes)


#: The arrays of a piece are its rows' numbers and blocks, what stands beside its sample, and then its values.
_NUMBERS, _BLOCKS, _BESIDE = 0, 1, 2


def _deal(
    folder: Place,
    chunk: int,
    first_row: int,
    sizes: list[int],
    codes: np.ndarray,
    numbers: np.ndarray,
    blocks: np.ndarray,
    beside: Beside,
    values: Chunk,
) -> Dealt:
    """`sizes` has each class's rows in all chunks."""
    by_row = values if isinstance(values, np.ndarray) else values.tocsr()

    def piece(rows: np.ndarray, size: int) -> list[np.ndarray]:
        sampled = beside_sample(beside, numbers[rows], first_row, size)
        return [numbers[rows], blocks[rows], *sampled.values(), *as_arrays(rows_at(by_row, rows))]

    return deal(folder, chunk, map(piece, rows_by_part(codes, len(sizes)), sizes))


def _array(dealt: Dealt, chunk: int, part: int, which: int) -> np.ndarray:
    return dealt.piece(chunk, part, which, which + 1)[0]


def _beside(dealt: Dealt, chunk: int, part: int, names: list[str]) -> Beside:
    return dict(zip(names, dealt.piece(chunk, part, _BESIDE, _BESIDE + len(names)), strict=True)) if names else {}


def _values(dealt: Dealt, chunk: int, part: int, first: int, width: int) -> Chunk:
    rows = as_rows(dealt.piece(chunk, part, first), width)
    return rows if isinstance(rows, np.ndarray) else rows.tocsc()


def _at(values: np.ndarray, rows: np.ndarray, first_row: int) -> np.ndarray:
    return values[rows - first_row]


class Stratum(View):
    """One class's rows, from where they were dealt."""

    def __init__(self, base: Source, name: str, rows: int, dealt: Delayed, part: int, blocks: Blocks) -> None:
        super().__init__(base)
        self.name = f"The class {name}"
        self._rows = rows
        self._dealt = dealt
        self._part = part
        self._blocks = blocks
        self._beside = list(base.digest.beside)

    def _pieces(self, read: Callable[..., Any], *arguments: Any) -> list[Delayed]:
        return [task(read, self._dealt, chunk, self._part, *arguments) for chunk in range(len(self.starts) - 1)]

    def quickest_chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        return self._taken(self._pieces(_values, _BESIDE + len(self._beside), len(self.variables)), columns)

    def chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        return [task(to_dense, chunk) for chunk in self.quickest_chunks(columns)]

    def sparse_chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        return [task(to_sparse, chunk) for chunk in self.quickest_chunks(columns)]

    def row_numbers(self) -> list[Delayed]:
        return self._pieces(_array, _NUMBERS)

    def known_block_keys(self, blocks: Blocks) -> list[Delayed] | None:
        return self._pieces(_array, _BLOCKS) if blocks == self._blocks else None

    def aligned(self, parts: list[Delayed]) -> list[Delayed]:
        return [task(_at, *each) for each in zip(parts, self.row_numbers(), self.starts, strict=False)]

    def digesting(self) -> Pass[Source]:
        return digest_of(self, self._rows, self._pieces(_beside, self._beside)).then(self.with_digest)


def dealing(source: Source, classes: Classes, blocks: Blocks, scratch: Scratch) -> Pass[dict[str, Stratum]]:
    """Each class as a dataset, for as long as `scratch` lasts. Their rows come with the keys of these blocks."""
    folder, sizes = scratch.folder(), [classes.rows.get(name, 0) for name in classes.names]
    beside = [{name: own[name] for name in source.digest.beside} for own in source.beside()]
    arrays = classes.codes, source.row_numbers(), block_keys(source, blocks), beside, source.quickest_chunks()
    parts = [task(_deal, folder, i, source.starts[i], sizes, *own) for i, own in enumerate(zip(*arrays, strict=True))]

    def strata(dealt: Dealt) -> dict[str, Stratum]:
        shared = constant(dealt)
        numbered = enumerate(zip(classes.names, sizes, strict=True))
        return {name: Stratum(source, name, size, shared, k, blocks) for k, (name, size) in numbered if size}

    return Pass("Dealing rows", all_dealt(parts), strata)
