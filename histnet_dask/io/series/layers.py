"""One layer of a series: features × samples, from a table, MaxQuant, or a quantification of each sample."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.series.links import Features, place_id
from histnet_dask.io.series.matrices import CellMatrix, files_of_10x, read_matrix
from histnet_dask.io.series.options import SeriesOptions
from histnet_dask.io.series.protein_groups import with_members
from histnet_dask.io.tables.cells import read_text_columns
from histnet_dask.io.tables.columns import options_for
from histnet_dask.io.tables.expression import read_quantities
from histnet_dask.io.tables.held import Held
from histnet_dask.io.tables.layouts.proteins import MAXQUANT
from histnet_dask.io.tables.names import names_of_files
from histnet_dask.io.tables.numbers import MISSING
from histnet_dask.io.tables.opening import files_of, open_one
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.io.tables.places import places_in
from histnet_dask.options import TableSource
from histnet_dask.stats.sparse import to_dense

_QUANTIFICATIONS = ("quant.sf", "*.sf", "*abundance.tsv", "*.isoforms.results", "*.genes.results", "*t_data.ctab")
_COUNTS = ("*ReadsPerGene.out.tab", "*htseq*.txt", "*.counts")
_GENES = ("genes", "gene_names", "gene", "gene_symbol", "pg_genes")

#: Each feature's chrom, start and end.
Places = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Layer:
    features: Features
    samples: list[str]
    #: Features × samples: an array, or a sparse one.
    values: Any
    places: Places | None = None
    note: str = ""
    #: What a matrix of cells says of each of them, by its name.
    described: pd.DataFrame | None = None
    #: Of the features that have places.
    strands: np.ndarray | None = None

    def of_samples(self, columns: Sequence[int]) -> "Layer":
        if list(columns) == list(range(len(self.samples))):
            return self
        return replace(self, samples=[self.samples[j] for j in columns], values=self.values[:, columns])


def layer_files(path: Path) -> list[Path]:
    """The files that a layer's path stands for: itself, those that a pattern matches, or a folder's quantifications."""
    files = files_of_10x(path) or files_of(path, [f"**/{name}" for name in (*_QUANTIFICATIONS, *_COUNTS)])
    if not files:
        raise HistnetError(
            f"{path} has no quantification, such as quant.sf or abundance.tsv. A pattern can name others."
        )
    return files


def read_layer(name: str, path: TableSource, options: SeriesOptions) -> Layer:
    """Features are known by their ids or else by their coordinates."""
    if matrix := read_matrix(name, path):
        layer = _of_cells(name, matrix)
    elif isinstance(path, Path) and (files := layer_files(path)) != [path]:
        layer = _quantified(name, files)
    else:
        layer = _table(name, path, options)
    return layer.of_samples([j for j, sample in enumerate(layer.samples) if sample not in options.exclude])


def _of_cells(name: str, matrix: CellMatrix) -> Layer:
    """A gene is known by its id and by its symbol. 10x gives no place to a few, such as mitochondrial ones."""
    features, cells, places = matrix.features, [str(cell) for cell in matrix.cells.index], None
    if twice := [cell for cell, count in Counter(cells).items() if count > 1]:
        raise HistnetError(
            f"The layer {name} has several cells named {listing(twice, 3)}. Give each a name of its own."
        )
    if {"chrom", "start", "end"} <= set(features):
        start, end = (
            pd.to_numeric(features[role], errors="coerce").fillna(0).to_numpy(np.int64) for role in ("start", "end")
        )
        places = features["chrom"].to_numpy(object), start, end
    layer = _with_places(name, features["id"].tolist(), cells, matrix.values, places)
    strands = features["strand"].to_numpy(object) if "strand" in features else None
    if "symbol" in features:
        layer.features.aliases = [
            [*own[1:], symbol] for own, symbol in zip(layer.features.names, features["symbol"], strict=True)
        ]
    return replace(layer, described=matrix.cells.set_axis(cells), strands=strands)


def _table(name: str, path: TableSource, options: SeriesOptions) -> Layer:
    patterns = {layer: pattern for layer, _, pattern in (each.rpartition("=") for each in options.values)}
    shared = {"exclude": options.exclude, "decimal": options.decimal, "no_value": options.no_value}
    given = TableOptions.parse(shared | {"values": patterns.get(name, patterns.get(""))})
    listed = _listed(options)
    table = open_one(path, given, listed, f"{name}=")
    if table.header.is_made_up:
        raise HistnetError(
            f"{path} has no header, so nothing names the samples of {name}. Add one or, if each sample has a file, "
            "give a pattern in quotes that matches them all."
        )
    held = Held(table, options_for(table, given))
    places = _places(held)
    # Ids and links spell a place as the file does.
    spelt = places and (places[0], places[1] + (table.layout.base or 0), places[2])
    if held.roles.id:
        ids = held.texts(held.roles.id)
    elif spelt:
        ids = [f"{chrom}:{start}-{end}" for chrom, start, end in zip(*spelt, strict=True)]
    else:
        raise HistnetError(f"{path} needs a column of ids, or chrom, start and end, to name the features of {name}.")
    samples = _as_listed(list(held.variables), table.renamed, listed)
    layer = _with_places(name, ids, samples, np.column_stack(list(held.variables.values())), places)
    features = layer.features
    if spelt and table.layout.base:
        features.aliases = [[*own, place] for own, place in zip(features.aliases, map(place_id, *spelt), strict=True)]
    genes = [label for label in held.labels if table.layout.is_proteins and label.lower() in _GENES]
    features = with_members(features, held.texts(genes[0]) if genes else [], by_leader=table.tool == MAXQUANT.name)
    statistics = [f"{listing(held.roles.statistics)} describe rows"] if held.roles.statistics else []
    note = "; ".join(table.account() + statistics)
    strands = np.array(held.texts("strand"), object) if "strand" in held.labels else None
    return replace(layer, features=features, strands=strands, note=note and f"{path.name}: {note}")


def _places(held: Held) -> Places | None:
    if not {"chrom", "start", "end"} <= held.labels.keys():
        return None
    start, end = held.numbers("start"), held.numbers("end")
    if np.isnan(start + end).any():
        return None
    return np.array(held.texts("chrom"), object), start.astype(np.int64), end.astype(np.int64)


def _listed(options: SeriesOptions) -> set[str]:
    """Every cell of the sheet."""
    if not options.samples:
        return set()
    names, columns, _ = read_text_columns(options.samples, unnamed=True)
    return set(names).union(*columns)


def _as_listed(samples: list[str], renamed: dict[str, str], listed: set[str]) -> list[str]:
    """A sample whose heading was shortened keeps it if that is what the sheet has."""
    headings = {short: heading for heading, short in renamed.items() if heading in listed and short not in listed}
    return [headings.get(sample, sample) for sample in samples]


def _with_places(name: str, ids: list[str], samples: list[str], values: np.ndarray, places: Places | None) -> Layer:
    """Ids such as chr1:10-20 give their places."""
    if not places and (spelt := places_in(pa.array(ids, pa.string()))):
        places = spelt.chrom.to_numpy(zero_copy_only=False), spelt.start, spelt.end
    aliases = [[place] for place in map(place_id, *places)] if places else []
    return Layer(Features(name, ids, aliases), samples, values, places)


def turned(layer: Layer) -> Layer:
    """From a table whose rows are samples."""
    name = layer.features.layer
    if twice := [each for each, count in Counter(layer.features.ids).items() if count > 1]:
        raise HistnetError(
            f"The layer {name} has its samples in rows, and several rows for {listing(map(repr, twice), 5)}. "
            "Give each sample a name of its own in the first column."
        )
    upright = _with_places(name, layer.samples, list(layer.features.ids), layer.values.T, None)
    return replace(upright, note=f"{name}: its rows were taken as samples")


def with_distinct_ids(layer: Layer) -> Layer:
    """Rows that share an id become ID#1, ID#2 and so on, the highest first. Copies and rows with no id go."""
    features = layer.features
    rows: dict[str, list[int]] = {}
    for i, name in enumerate(features.ids):
        rows.setdefault(name, []).append(i)
    repeated = [name for name, found in rows.items() if len(found) > 1 or not name]
    if not repeated:
        return layer
    names = features.names
    nameless = sum(len(rows.pop(name)) for name in repeated if name.lower() in MISSING)
    repeated = [name for name in repeated if name in rows]
    for name in repeated:
        distinct = {to_dense(layer.values[[i]]).astype(float).tobytes(): i for i in rows[name]}
        rows[name] = [distinct[key] for key in sorted(distinct, key=lambda key: (-np.nansum(np.frombuffer(key)), key))]
        for number, i in enumerate(rows[name] if len(distinct) > 1 else (), 1):
            names[i].insert(0, f"{name}#{number}")
    kept = sorted(i for found in rows.values() for i in found)
    notes = [layer.note]
    if repeated:
        notes.append(f"{features.layer}: repeated ids ({listing(repeated, 3)}); rows that differ are ID#1, ID#2, …")
    if nameless:
        notes.append(f"{features.layer}: left out {nameless:,} rows with no id")
    return Layer(
        Features(features.layer, [names[i][0] for i in kept], [names[i][1:] for i in kept]),
        layer.samples,
        layer.values[kept],
        layer.places and (layer.places[0][kept], layer.places[1][kept], layer.places[2][kept]),
        "\n".join(filter(None, notes)),
        layer.described,
        None if layer.strands is None else layer.strands[kept],
    )


def _quantified(name: str, files: list[Path]) -> Layer:
    samples = names_of_files(files)
    read = [read_quantities(file) for file in files]
    table = pd.concat([each.values.groupby(level=0, sort=False).sum(min_count=1) for each in read], axis=1)
    note = f"{name}: took {listing(dict.fromkeys(each.what for each in read), 3)} from {len(files)} files"
    return Layer(Features(name, list(table.index)), samples, table.to_numpy(float), note=note)
