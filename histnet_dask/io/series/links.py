"""Tables that link features, whose columns are known by the ids that they hold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise, permutations

import numpy as np
import pyarrow as pa

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.ids import plain_id
from histnet_dask.io.knowledge.genes import Genes
from histnet_dask.io.tables.cells import FIRST_COLUMN, read_text_columns
from histnet_dask.io.tables.columns import coordinate
from histnet_dask.io.tables.numbers import MISSING, as_numbers, ungrouped
from histnet_dask.options import TableSource
from histnet_dask.stats.hashing import plain_chromosome

_DISTANCE = re.compile(r"(tss[\W_]?)?dist(ance)?([\W_]?(to|from)?[\W_]?tss)?[\W_]*(?P<unit>bp|kb)?\W?", re.IGNORECASE)


class NoLinks(HistnetError):
    """A table links no two adjacent layers."""


def place_id(chrom: object, start: object, end: object) -> str:
    return f"{plain_chromosome(str(chrom))}:{str(start).removesuffix('.0')}-{str(end).removesuffix('.0')}"


@dataclass
class Features:
    """A layer's ids, and other names for them."""

    layer: str
    ids: Sequence[str]
    #: Each feature's further names, such as its coordinates.
    aliases: Sequence[Sequence[str]] = ()
    #: Whether an id may stand for several.
    repeated: bool = False

    @property
    def names(self) -> list[list[str]]:
        """Each feature's id and aliases."""
        return [[name, *more] for name, more in zip(self.ids, self.aliases or [()] * len(self.ids), strict=True)]

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for i, names in enumerate(self.names):
            for name in set(map(plain_id, names)):
                index.setdefault(name, []).append(i)
        return index if self.repeated else index | {name: [i] for i, name in enumerate(self.ids)}

    def find(self, cell: str) -> list[int]:
        """The features that a cell names. It may list several, between semicolons."""
        if found := self._index.get(cell):
            return found
        index, names = self._index, map(str.strip, cell.split(";"))
        return [i for name in names for i in index.get(plain_id(name), []) or index.get(plain_chromosome(name), [])]


def id_columns(path: TableSource, layers: Sequence[Features]) -> dict[str, list[str]]:
    """A table's columns, with chrom, start and end as one. A first line that holds ids is data, not a header."""
    names, columns, _ = read_text_columns(path, unnamed=True)
    if sum(any(layer.find(name) for layer in layers) for name in names) >= min(2, len(layers)):
        columns = [[name, *column] for name, column in zip(names, columns, strict=True)]
    table = dict(zip(names, columns, strict=True))
    placed = {role: table[name] for name in reversed(names) if (role := coordinate(name))}
    table = {name: column for name, column in table.items() if not coordinate(name)}
    if {"chrom", "start", "end"} <= placed.keys():
        table["chrom, start, end"] = list(map(place_id, placed["chrom"], placed["start"], placed["end"]))
    return table


@dataclass(frozen=True)
class Links:
    #: The earlier layer's place, and (its feature, the next layer's feature).
    layer: int
    pairs: set[tuple[int, int]]
    #: What was understood, in words.
    note: str
    #: In bases, where the table gives them.
    distances: Mapping[tuple[int, int], float] = field(default_factory=dict)


def _distances(path: TableSource, table: dict[str, list[str]]) -> list[float]:
    """Each row's, taken out of the table; none if it has no such column."""
    if not (named := next(filter(None, map(_DISTANCE.fullmatch, table)), None)):
        return []
    cells, scale = table.pop(named[0]), 1000 if (named["unit"] or "").lower() == "kb" else 1
    if scale == 1:
        cells = list(map(ungrouped, cells))
    numbers, texts = as_numbers(pa.array(cells, pa.string()), None)
    if len(wrong := [*texts, *np.flatnonzero(np.isinf(numbers))]):
        raise HistnetError(f"{path} has {cells[wrong[0]]!r} as a {named[0]}. Write a plain number there, or nothing.")
    return list(np.abs(numbers) * scale)


def read_links(path: TableSource, layers: Sequence[Features], linked: set[int]) -> list[Links]:
    """Takes the two columns, and the two adjacent layers, for which most rows name a feature of each."""
    table = id_columns(path, layers)
    distances = _distances(path, table)
    found = {}
    for name, cells in table.items():
        for j, layer in enumerate(layers):
            probe = cells[:: max(1, len(cells) // 2000)]
            if any(map(layer.find, probe)) or len(table) == 2:
                # With two columns every layer is tried, and most cells of a long table repeat.
                found[name, j] = list(map(cache(layer.find), cells))
    readings = []
    for j, (earlier, later) in enumerate(pairwise(layers)):
        for a, b in permutations(table, 2):
            if (a, j) in found and (b, j + 1) in found:
                rows = sum(bool(x and y) for x, y in zip(found[a, j], found[b, j + 1], strict=True))
                by_name = (a.lower() == earlier.layer.lower()) + (b.lower() == later.layer.lower())
                readings.append(((rows, by_name, j not in linked), j, a, b))
    readings.sort(key=lambda reading: reading[0], reverse=True)
    if not readings or not readings[0][0][0]:
        own = "; ".join(f"{name} ({listing(list(dict.fromkeys(cells))[:2])}, …)" for name, cells in table.items())
        theirs = "; ".join(f"{layer.layer} ({listing(layer.ids[:2])}, …)" for layer in layers)
        raise NoLinks(f"No row of {path} links two adjacent layers. It has {own}. The layers have {theirs}.")
    links: list[Links] = []
    column_of: dict[int, str] = {}
    for (rows, *_), j, a, b in readings:
        # A table with a column for each of several layers links them all.
        taken = column_of | {j: a, j + 1: b}
        if (
            10 * rows < readings[0][0][0]
            or taken == column_of
            or taken != taken | column_of
            or len(set(taken.values())) < len(taken)
        ):
            continue
        column_of = taken
        pairs = {(x, y) for xs, ys in zip(found[a, j], found[b, j + 1], strict=True) for x in xs for y in ys}
        note = f"{path.name}: {len(pairs):,} links from {layers[j].layer} ({a}) to {layers[j + 1].layer} ({b})"
        for name, side in ((a, j), (b, j + 1)):
            lost = [
                cell
                for cell, hit in zip(table[name], found[name, side], strict=True)
                if not hit and cell.lower() not in MISSING
            ]
            if lost:
                examples = listing(list(dict.fromkeys(lost))[:3])
                note += f"; {len(lost):,} rows name no feature of {layers[side].layer} ({examples})"
        # A table of several layers has the distances of its first two. Of a repeated link, the least counts.
        placed = zip(distances * (j == min(own[1] for own in readings)), found[a, j], found[b, j + 1], strict=False)
        falling = sorted((row for row in placed if row[0] >= 0), key=lambda row: -row[0])
        links.append(Links(j, pairs, note, {(x, y): bases for bases, xs, ys in falling for x in xs for y in ys}))
    return links


def equal_ids(earlier: Features, later: Features, layer: int) -> Links:
    """There may be none."""
    pairs = {(x, y) for y, names in enumerate(later.names) for name in names for x in earlier.find(name)}
    return Links(layer, pairs, f"{len(pairs):,} links from {earlier.layer} to {later.layer}, by equal ids")


def mapped_ids(earlier: Features, later: Features, layer: int, id_maps: Sequence[TableSource]) -> Links:
    """The features that the maps give one gene. There may be none."""
    genes = Genes(f"features of {later.layer}", later.names, ())
    used = [path.name for path in id_maps if genes.add_map(path, required=False)]
    pairs = {(x, y) for x, names in enumerate(earlier.names) for y in genes.find(names).tolist()}
    return Links(layer, pairs, f"{listing(used)}: {len(pairs):,} links from {earlier.layer} to {later.layer}")


def links_by_id(earlier: Features, later: Features, layer: int, id_maps: Sequence[TableSource]) -> Links:
    """By equal ids, or through the maps where those link more features."""
    ways = [equal_ids(earlier, later, layer), *([mapped_ids(earlier, later, layer, id_maps)] if id_maps else [])]
    best = max(ways, key=lambda links: len({y for _, y in links.pairs}))
    if not best.pairs:
        mapped = f", also through {listing(path.name for path in id_maps)}" if id_maps else ""
        raise HistnetError(
            f"No table links {earlier.layer} ({listing(earlier.ids[:3])}, …) to {later.layer} "
            f"({listing(later.ids[:3])}, …), and they have no id in common{mapped}. Give one with --links or --id-map. "
            "For peaks, --annotation genes.gtf links each to the genes near it."
        )
    return best


def read_partners(path: TableSource, features: Features, wanted: str) -> list[tuple[int, str]]:
    """(feature, partner) from a table of the two. The partners' column has `wanted` in its name, or is the other."""
    table = id_columns(path, [features])
    hits = {
        name: sum(map(bool, map(features.find, cells[:: max(1, len(cells) // 5000)]))) for name, cells in table.items()
    }
    own = max(hits, key=lambda name: hits[name], default="")
    others = [name for name in table if name != own]
    if not others or not hits[own]:
        shown = "; ".join(f"{name} ({listing(cells[:2])}, …)" for name, cells in table.items())
        raise HistnetError(
            f"{path} needs a column with ids of {features.layer} ({listing(features.ids[:3])}, …) and one of "
            f"{wanted}s. It has {shown}."
        )
    # Of several, the most complete, and never a description such as the biotype.
    others = [name for name in others if name != FIRST_COLUMN] or others
    other = max(others, key=lambda name: ("type" not in name.lower(), wanted in name.lower(), len(set(table[name]))))
    where = {cell: features.find(cell) for cell in set(table[own])}
    pairs = zip(table[own], table[other], strict=True)
    return [(i, partner) for cell, partner in pairs if partner.lower() not in MISSING for i in where[cell]]
