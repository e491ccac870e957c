"""What is known about genes: gene sets, id maps, APPRIS and CORUM. Ids match without versions or letter case."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.files import open_text, reading
from histnet_dask.io.ids import none_match, plain_id
from histnet_dask.io.tables.cells import FIRST_COLUMN, read_text_columns
from histnet_dask.io.tables.columns import coordinate
from histnet_dask.io.tables.numbers import MISSING
from histnet_dask.options import InMemory, TableSource
from histnet_dask.stats.enrichment import GeneSet
from histnet_dask.stats.isoforms import APPRIS_LABELS


def _key(name: object) -> str:
    return plain_id(str(name).strip().upper())


class Genes:
    """Finds things, such as units or rows, by any of their names and by the synonyms that id maps give those."""

    def __init__(self, what: str, names: Sequence[Iterable[object]], id_maps: Sequence[TableSource] | None) -> None:
        """`id_maps` is None where the command takes none."""
        self._remedy = "" if id_maps is None else " --id-map can join two kinds."
        self.what, self.count, self.notes = what, len(names), list[str]()
        self._index: dict[str, set[int]] = {}
        for i, own in enumerate(names):
            for key in map(_key, own):
                if key.lower() not in MISSING:
                    self._index.setdefault(key, set()).add(i)
        self._own, self._examples = set(self._index), list(self._index)[:3]
        for path in id_maps or ():
            self.add_map(path)

    def add_map(self, path: TableSource, required: bool = True) -> bool:
        """Whether any of its rows names a thing. If it is `required`, a map that names none is refused."""
        names, columns, _ = read_text_columns(path, unnamed=True)
        if names[0] == FIRST_COLUMN and columns[0][0] in ("0", "1"):
            # Row numbers would pass for Entrez ids.
            del names[0], columns[0]
        # A column with few values, such as the biotype, names no gene.
        columns = [
            c for name, c in zip(names, columns, strict=True) if not coordinate(name) and 20 * len(set(c)) > len(c)
        ]
        added: dict[str, set[int]] = {}
        for row in zip(*columns, strict=True):
            keys = [_key(cell) for cell in row if cell.lower() not in MISSING]
            if known := [self._index[key] for key in keys if key in self._index]:
                for key in keys:
                    added.setdefault(key, set()).update(*known)
        if added or required:
            self._report(path, set().union(*added.values()), chain.from_iterable(zip(*columns, strict=True)))
        # A name that already finds something keeps its meaning.
        self._index = added | self._index
        return bool(added)

    def synonyms(self, most: int) -> list[str]:
        """For each thing, the shortest of the names that the id maps gave it, joined by semicolons."""
        names: list[list[str]] = [[] for _ in range(self.count)]
        for key in sorted(self._index.keys() - self._own, key=lambda key: (key.isdigit(), len(key), key)):
            for i in self._index[key]:
                names[i].append(key)
        return [";".join(own[:most]) for own in names]

    def find(self, names: Iterable[str]) -> np.ndarray:
        return np.array(sorted(set().union(*(self._index.get(_key(name), ()) for name in names))), np.int64)

    def _report(self, path: TableSource, found: set[int], examples: Iterable[str]) -> None:
        if not found:
            error = none_match(str(path), examples, f"the {self.what}", self._examples)
            raise HistnetError(f"{error}{self._remedy}")
        self.notes.append(f"{path.name}: matches {len(found):,} of {self.count:,} {self.what}")

    def groups(self, path: TableSource, listed: list[tuple[str, str, list[str]]]) -> list[GeneSet]:
        groups = [GeneSet(name, description, self.find(members)) for name, description, members in listed]
        examples = (member for _, _, members in listed for member in members)
        self._report(path, {i for group in groups for i in group.members.tolist()}, examples)
        return groups


def read_gene_sets(paths: Sequence[Path], genes: Genes) -> list[GeneSet]:
    """GMT: a line for each set, with its name, a description and its genes, between tabs."""
    sets = []
    for path in paths:
        with reading(path), open_text(path, ragged=True) as file:
            lines = [
                [cell.strip().strip('"') for cell in line.split("\t")] for line in file if not line.startswith("#")
            ]
        listed = [(cells[0], cells[1], cells[2:]) for cells in lines if any(cells[2:])]
        if not listed:
            raise HistnetError(
                f"{path} is not a GMT file: each line needs a name, a description and genes, between tabs."
            )
        sets += genes.groups(path, listed)
    return sets


def listed_complexes(path: TableSource) -> list[tuple[str, str, list[str]]]:
    """From CORUM, whose subunits are UniProt ids, Entrez ids and gene names; or from a row for each subunit."""
    names, columns, _ = read_text_columns(path)
    subunits = [
        c
        for n, c in zip(names, columns, strict=True)
        if re.search(r"(?i)subunits?.(uniprot|entrez|gene.name\)?$)|^subunits?$", n)
    ]
    title = next((c for n, c in zip(names, columns, strict=True) if re.fullmatch(r"(?i)complex.?(name)?", n)), None)
    if not subunits or title is None:
        raise HistnetError(
            f"{path} needs CORUM's columns, or the columns complex and subunits. It has {listing(names)}."
        )
    rows = [(name, re.findall(r"[^;,|\s]+", ";".join(cells))) for name, *cells in zip(title, *subunits, strict=True)]
    if any(len(members) > len(subunits) for _, members in rows):
        return [(name, "", members) for name, members in rows]
    by_name: dict[str, list[str]] = {}
    current = ""
    for name, members in rows:
        # A spreadsheet's merged cell has its text in the first row alone.
        current = name or current
        by_name.setdefault(current, []).extend(members)
    return [(name, "", members) for name, members in by_name.items()]


def read_complexes(path: TableSource, genes: Genes) -> list[GeneSet]:
    return genes.groups(path, listed_complexes(path))


def _appris_rows(path: TableSource) -> Iterator[list[str]]:
    """APPRIS's layouts differ in their columns, and some have no header. So a row is just its words."""
    if isinstance(path, InMemory):
        names, columns, _ = read_text_columns(path)
        yield names
        yield from map(list, zip(*columns, strict=True))
        return
    with reading(path), open_text(path) as file:
        for line in file:
            yield re.split(r'[\s,;"]+', line)


def read_appris(path: TableSource, transcripts: Sequence[str]) -> tuple[np.ndarray, str]:
    """Each transcript's place in APPRIS_LABELS, or −1, and how many matched. Takes any of APPRIS's layouts."""
    index = {_key(name): i for i, name in enumerate(transcripts)}
    ranks = np.full(len(transcripts), -1)
    examples: list[str] = []
    for row in _appris_rows(path):
        cells = [_key(cell) for cell in row]
        label = next((cell for cell in cells if cell in APPRIS_LABELS), None)
        if label is None:
            continue
        examples = examples or [cell for cell in reversed(cells) if cell and cell != label]
        rank = APPRIS_LABELS.index(label)
        for i in (index[cell] for cell in cells if cell in index):
            if ranks[i] < 0 or rank < ranks[i]:
                ranks[i] = rank
    if not examples:
        raise HistnetError(f"{path} has no APPRIS label such as PRINCIPAL:1.")
    if (ranks < 0).all():
        raise none_match(str(path), examples, "the transcripts", transcripts)
    return ranks, f"{path.name}: matches {(ranks >= 0).sum():,} of {len(ranks):,} transcripts"
