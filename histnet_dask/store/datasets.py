"""Writing a dataset of regions × variables chunk by chunk. Tiles that a stored one has already are shared with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.errors import HistnetError
from histnet_dask.filesystems import Place
from histnet_dask.passes.digests import Beside, merge_beside
from histnet_dask.passes.source import chunk_rows
from histnet_dask.stats.columns import ColumnStats, chunk_stats, merge_stats, side_by_side, transposed
from histnet_dask.stats.sparse import Chunk, columns_at, in_best_form, to_dense, to_sparse
from histnet_dask.store import digests, format_1
from histnet_dask.store.fingerprints import fingerprint, fingerprints
from histnet_dask.store.growing import Base, Earlier, joined
from histnet_dask.store.layout import Store, StorePath, check_name
from histnet_dask.store.outline import Outline
from histnet_dask.store.places import PLACES, Reach, reaches, write_places
from histnet_dask.store.tiles import columns_between, tile_width, write_tile
from histnet_dask.store.writing import create_array, write_arrays, write_chunk

#: A matrix, and the number of a column of its tiles.
Tile = tuple[str, int]


def refuse_existing(path: StorePath, entry: str, force: bool, remedy: str = "") -> None:
    """Imported data is never replaced without being asked."""
    kind, name = entry.split("/", 1)
    check_name(name)
    if not Store.absent(path) and name in Store.open(path).names(kind) and not force:
        raise HistnetError(f"{path} already has {entry}. Choose another name, {remedy}or replace it with --force.")


@dataclass(frozen=True)
class Written:
    """Of some adjacent chunks of rows."""

    #: Of the columns that were written.
    stats: ColumnStats
    beside: Beside
    #: For each chunk, a hash of each of its tiles and then of its labels.
    hashes: list[list[str]]
    reaches: list[Reach]


def merge_written(parts: Sequence[Written]) -> Written:
    stats, beside = merge_stats([part.stats for part in parts]), merge_beside([part.beside for part in parts])
    hashes = [own for part in parts for own in part.hashes]
    return Written(stats, beside, hashes, [own for part in parts for own in part.reaches])


@dataclass(frozen=True)
class Writer:
    """Writes a draft's chunks of rows. Different tasks can do so, in any order."""

    folder: Place
    rows: int
    dtype: np.dtype
    id: str | None
    step: int
    width: int
    #: The columns of each tile that is to be written, and the labels that are.
    tiles: dict[Tile, range]
    labels: list[str]
    continuous: frozenset[int]
    is_sparse: bool
    #: Where columns that a stored dataset has are read from, and their places there.
    earlier: Earlier | None
    places: dict[int, int]

    @cached_property
    def columns(self) -> list[int]:
        """Those that it writes."""
        return [j for own in self.tiles.values() for j in own]

    def _with_earlier(self, values: Chunk, start: int, stop: int) -> Chunk:
        old = np.array([j in self.places for j in self.columns])
        if self.earlier is None or not old.any():
            return values
        places = np.array([self.places[j] for j in self.columns if j in self.places])
        stored = self.earlier.values(places, start, stop, self.is_sparse).astype(self.dtype, copy=False)
        parts = [to_sparse(values) if self.is_sparse else to_dense(values)] if values.shape[1] else []
        return columns_at(joined([*parts, stored]), np.argsort(np.argsort(old, kind="stable")))

    def write(self, i: int, values: Chunk, labels: dict[str, Any]) -> Written:
        """From the i-th chunk of the columns, and of the labels, that no stored dataset gives."""
        start, stop = i * self.step, i * self.step + values.shape[0]
        values = in_best_form(self._with_earlier(values.astype(self.dtype, copy=False), start, stop))
        if isinstance(values, np.ndarray):
            values = transposed(values).T
        hashes, first = [], 0
        for (matrix, t), own in self.tiles.items():
            tile = columns_between(values, first, first := first + len(own))
            hashes.append(write_tile(self.folder / matrix, i, t, tile, (self.step, self.width)))
        continuous = frozenset(k for k, j in enumerate(self.columns) if j in self.continuous)
        stats = chunk_stats(values, np.arange(start, stop), self.rows, continuous=continuous)
        if self.earlier:
            labels = {
                name: self.earlier.label(name, start, stop) for name in self.labels if name not in labels
            } | labels
        labels = {name: labels[name] for name in self.labels}
        of_labels = [write_chunk(self.folder / name, i, column, self.step) for name, column in labels.items()]
        beside = digests.write_coded(self.folder, i, labels, self.id, stats.sample_rows - start)
        return Written(stats, beside, [[*hashes, fingerprint(of_labels)]], reaches(i, labels))


def _chunk_shape(outline: Outline, base: Base | None) -> tuple[int, int]:
    """The rows and the columns of a tile. A dataset that grows keeps its own until it is about twice as wide."""
    width, itemsize = len(outline.is_count) + len(outline.replicates), outline.dtype.itemsize
    step = min(outline.rows, chunk_rows(width, itemsize, outline.mostly_empty))
    if base and base.keeps_chunks and not base.stored.is_of_format_1:
        stored = base.stored.matrices["signal"]
        if stored.dtype == outline.dtype and stored.rows <= 2 * step and stored.width * 64 >= width:
            return stored.rows, stored.width
    return step, tile_width(width, step, itemsize)


def _same_tiles(base: Base, tiles: dict[Tile, range]) -> dict[Tile, Tile]:
    """For each tile that has just the columns of a stored one, that one."""
    stored, first = dict[tuple[int, ...], Tile](), 0
    for name, matrix in base.stored.matrices.items():
        stored |= {tuple(first + j for j in matrix.columns_of(t)): (name, t) for t in matrix.tiles}
        first += matrix.shape[1]
    held = {tile: tuple(base.places.get(j, -1) for j in own) for tile, own in tiles.items()}
    return {tile: stored[places] for tile, places in held.items() if places in stored}


@dataclass(frozen=True)
class Draft:
    """A dataset being written."""

    name: str
    outline: Outline
    writer: Writer
    base: Base | None
    #: Every tile's columns; and for those that are shared with the stored dataset, its tile.
    tiles: dict[Tile, range]
    shared: dict[Tile, Tile]

    @classmethod
    def begin(cls, store: Store, name: str, outline: Outline, base: Base | None = None) -> Draft:
        folder, (step, width) = store.draft(f"data/{name}"), _chunk_shape(outline, base)
        tiles: dict[Tile, range] = {}
        for matrix, (dim, own) in outline.signals().items():
            dims = [_dimension(outline, "region"), _dimension(outline, dim)]
            create_array(folder, matrix, dims, [outline.rows, len(own)], outline.dtype, step, width)
            tiles |= {(matrix, t): own[first : first + width] for t, first in enumerate(range(0, len(own), width))}
        for label, dtype in outline.labels.items():
            create_array(folder, label, [_dimension(outline, "region")], [outline.rows], dtype, step)
        shared, labels, continuous = dict[Tile, Tile](), list(outline.labels), outline.continuous
        id = outline.attrs.get("id") or "id"
        if base:
            stored, signal = base.stored, base.stored.matrices["signal"]
            if store.is_damaged(entry := f"data/{stored.entry.home.name}"):
                raise HistnetError(
                    f"{entry} has lost some of its files, so nothing can be added to it. Restore the store from a "
                    "copy, or make it again with --force."
                )
            continuous |= {j for j, place in base.places.items() if stored.stats.histograms[place] is None}
            if not stored.is_of_format_1 and signal.rows == step:
                shared = _same_tiles(base, tiles) if (signal.width, signal.dtype) == (width, outline.dtype) else {}
                same_labels = labels == base.labels == stored.labels and id == (stored.attrs.get("id") or "id")
                labels = [] if same_labels else labels
                _share(folder, base, shared, same_labels)
        writer = Writer(
            folder,
            outline.rows,
            outline.dtype,
            id,
            step,
            width,
            {tile: own for tile, own in tiles.items() if tile not in shared},
            labels,
            continuous,
            outline.mostly_empty,
            Earlier.of(base.stored) if base else None,
            base.places if base else {},
        )
        return cls(name, outline, writer, base, tiles, shared)

    def finish(self, written: Written, tracks: pd.DataFrame | None = None, **tables: pd.DataFrame) -> dict[str, Any]:
        """Writes all but its attributes, and returns those for `Store.publish`. `tracks` replaces the outline's."""
        outline = self.outline if tracks is None else replace(self.outline, tracks=tracks)
        if written.stats.rows != outline.rows:
            raise HistnetError(f"The input of {self.name} changed while it was being read. Import it again.")
        if outline.guessed:
            stats = self._of_variables(written)
            outline = outline.settled(stats.high, stats.sample)
        folder, about = self.writer.folder, outline.about_variables()
        for name, (dim, values) in about.items():
            create_array(folder, name, [_dimension(outline, dim)], values.shape, values.dtype, len(values))
            write_chunk(folder / name, 0, values, len(values))
        tables = {"tracks": outline.tracks, **tables}
        of_tables = [
            write_arrays(folder / name, {column: (("row",), rows[column].to_numpy()) for column in rows}, {})
            for name, rows in tables.items()
        ]
        attrs = outline.attrs | outline.roles() | (format_1.handed_down(self.base.stored.attrs) if self.base else {})
        if "files" in tables:
            attrs["formats"] = dict(
                tables["files"].groupby("mark")["format"].agg(lambda own: ", ".join(sorted({*own})))
            )
        attrs |= {
            "rows": outline.rows,
            "columns": [*outline.labels, *outline.signals(), *about],
            "tables": list(tables),
            "coordinates": " ".join([*outline.labels, *about]),
        }
        design = outline.tracks.drop(columns="track").astype(str).to_numpy().tolist()
        held = [self._digests(written), [values.tolist() for _, values in about.values()], design, str(outline.dtype)]
        return attrs | fingerprints(attrs, held, of_tables)

    def _of_variables(self, written: Written) -> ColumnStats:
        """The column statistics of all variables, written or shared."""
        columns, stats = self.writer.columns, written.stats
        if self.base and self.shared:
            kept = [j for tile in self.shared for j in self.tiles[tile]]
            earlier = self.base.stored.stats.select(np.array([self.base.places[j] for j in kept]))
            columns, stats = [*columns, *kept], side_by_side([stats, earlier])
        return stats.select(np.argsort(columns)[: len(self.outline.is_count)])

    def _digests(self, written: Written) -> list[str]:
        """Writes them. Returns a hash of each column of tiles, and one of the labels."""
        writer, first = self.writer, 0
        *of_tiles, of_labels = map(fingerprint, zip(*written.hashes, strict=True))
        hashes = dict(zip(writer.tiles, of_tiles, strict=True))
        for (matrix, t), own in writer.tiles.items():
            stats = written.stats.select(np.arange(first, first := first + len(own)))
            digests.write_stats(writer.folder / matrix, t, stats, hashes[matrix, t])
        if self.base:
            hashes |= {tile: self.base.stored.tiles_hash(*stored) for tile, stored in self.shared.items()}
        if self.base and self.outline.labels and not writer.labels:
            of_labels = self.base.stored.rows_digest[2]
        else:
            digests.write_rows(writer.folder, written.stats.sample_rows, written.beside, of_labels)
            write_places(writer.folder, written.reaches)
        return [*map(hashes.__getitem__, self.tiles), of_labels]


def _dimension(outline: Outline, name: str) -> str:
    """Its name in the store. An array with the name of its dimension would be an index, which every table inherits."""
    return name if name == "region" and name not in outline.labels else f"{name}_"


def _share(folder: Place, base: Base, tiles: dict[Tile, Tile], labels: bool) -> None:
    """Gives a draft the stored files of these tiles, and perhaps those of the labels."""
    stored = base.stored
    paths = {digests.ROWS: digests.ROWS} if labels else {}
    targets = {(matrix, str(t)): tile for tile, (matrix, t) in tiles.items()}
    for path in stored.entry.folder.sizes():
        array, _, file = path.rpartition("/")
        stem, _, last = file.rpartition(".")
        if tile := targets.get((array, last)):
            paths[f"{tile[0]}/{stem}.{tile[1]}"] = path
        elif labels and (path == PLACES or (array in stored.labels and last.isdigit())):
            paths[path] = path
    folder.share(paths, stored.entry.folder)
