"""Rows that are artefacts: blacklisted, of organelles, in unmappable stretches, or few and dominating."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.clusters.graph import constant, on_threads, run, task
from histnet_dask.passes.reads import histogram
from histnet_dask.passes.source import Source
from histnet_dask.stats.columns import complete_rows
from histnet_dask.stats.hashing import label_keys
from histnet_dask.stats.outliers import Outliers, dominating
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.sparse import Chunk
from histnet_dask.stats.tables import table, text

_ORGANELLES = ["M", "C", "Pt", "Pltd", "Mito", "mitochondria", "mitochondrion", "mitochondrion_genome", "MtDNA"]
_ORGANELLES += ["dmel_mitochondrion_genome", "chloroplast", "plastid", "Cp"]
#: RefSeq's organelles of human, mouse, rat, zebrafish, fly, worm, yeast and Arabidopsis.
_ORGANELLES += ["NC_012920.1", "NC_005089.1", "NC_001665.2", "NC_002333.2", "NC_024511.2", "NC_001328.1"]
_ORGANELLES += ["NC_001224.1", "NC_037304.1", "NC_000932.1"]
#: Their genes, for tables with no chromosomes: Arabidopsis's ids, and animals' symbols.
_ORGANELLE_GENE = r"AT[CM]G\d{5}(?:\.\d+)?|MT[-:](?:ND\d|CO\d|CO[I]+|ATP|CYT?-?B|RNR|T[A-Z]|TRNA)[\w:-]*"
_MAX_GENES = 1_000_000
#: If more of a table than this is organelle or empty, that is what the table is about.
_MAX_SHARE = 0.5


@dataclass(frozen=True)
class Artefacts:
    #: By reason. A row is under the first that applies.
    runs: dict[str, Runs] = field(default_factory=dict)

    @property
    def counts(self) -> dict[str, int]:
        return {reason: runs.rows for reason, runs in self.runs.items()}

    @property
    def union(self) -> Runs:
        return Runs.union(list(self.runs.values()))

    def with_reason(self, reason: str, runs: Runs) -> "Artefacts":
        if self.runs and runs.rows:
            runs = runs.less(self.union)
        return Artefacts(self.runs | {reason: runs}) if runs.rows else self

    def outside(self, others: Runs) -> "Artefacts":
        rest = {reason: runs.less(others) for reason, runs in self.runs.items()}
        return Artefacts({reason: runs for reason, runs in rest.items() if runs.rows})

    def as_table(self, source: Source) -> xr.Dataset:
        """A row for each run of adjacent artefacts, which ends where its chromosome does."""
        parts = [(reason, _cut_at_chromosomes(source, runs)) for reason, runs in self.runs.items()]
        first = np.concatenate([np.zeros(0, np.int64), *(runs.starts for _, runs in parts)])
        rows = np.concatenate([np.zeros(0, np.int64), *(runs.lengths for _, runs in parts)])
        reasons = text(reason for reason, runs in parts for _ in runs.starts)
        order = np.argsort(first)
        first, rows = first[order], rows[order]
        place = source.position
        return table(
            "run",
            reason=reasons[order],
            row=first,
            rows=rows,
            id=_texts(source, source.id, first),
            chrom=_chromosomes(source, first),
            start=_numbers(source, "start" if "start" in source.labels else place, first),
            end=_numbers(source, "end" if "end" in source.labels else place, first + rows - 1),
        )


def _texts(source: Source, name: str | None, rows: np.ndarray) -> np.ndarray:
    return text(map(str, source.column_at(str(name), rows)) if name in source.labels else [""] * len(rows))


def _chromosomes(source: Source, rows: np.ndarray) -> np.ndarray:
    """Text is slow to read, so a name is looked up only where the chromosome changes."""
    if "chrom" not in source.labels or not len(rows):
        return _texts(source, "chrom", rows)
    firsts, _ = _changes(source.keys_at("chrom", rows), 0)
    return np.repeat(_texts(source, "chrom", rows[firsts]), np.diff(firsts, append=len(rows)))


def _numbers(source: Source, name: str | None, rows: np.ndarray) -> np.ndarray:
    if name is None or source.dataset[name].dtype.kind not in "iuf":
        return np.full(len(rows), np.nan)
    return source.column_at(name, rows).astype(np.float64)


def _cut_at_chromosomes(source: Source, runs: Runs) -> Runs:
    """Genes are listed one by one, since each has its own id."""
    if source.id and runs.rows <= _MAX_GENES // 10:
        rows = runs.row_numbers()
        return Runs(rows, rows + 1)
    if "chrom" not in source.labels:
        return runs
    parts = [task(_changes, keys, start) for keys, start in zip(source.keys("chrom"), source.starts, strict=False)]
    rows, keys = (np.concatenate(each) for each in zip(*run("Listing artefacts", parts), strict=True))
    cuts = rows[1:][keys[1:] != keys[:-1]]
    cuts = cuts[runs.holds(cuts) & runs.holds(cuts - 1)]
    return Runs(np.sort(np.append(runs.starts, cuts)), np.sort(np.append(runs.stops, cuts)))


def _changes(keys: np.ndarray, first_row: int) -> tuple[np.ndarray, np.ndarray]:
    rows = np.append(0, np.flatnonzero(keys[1:] != keys[:-1]) + 1)
    return first_row + rows, keys[rows]


def _flagged(values: np.ndarray, first_row: int) -> Runs:
    return Runs.of(np.isin(pd.Series(values).astype(str).str.lower(), ["1", "1.0", "true", "yes"]), first_row)


def _blacklisted(source: Source) -> Runs:
    if "blacklisted" not in source.labels:
        return Runs.union([])
    numeric = source.dataset["blacklisted"].dtype.kind in "biuf"
    chunks = zip(source.column("blacklisted"), source.starts, strict=False)
    parts = [
        task(Runs.of, task(np.greater, c, 0), start) if numeric else task(_flagged, c, start) for c, start in chunks
    ]
    return Runs.union(run("Finding artefacts", parts))


def _on_chromosomes(keys: np.ndarray, first_row: int, wanted: np.ndarray) -> Runs:
    rows, own = _changes(keys, first_row)
    return Runs(rows, np.append(rows[1:], first_row + len(keys))).where(np.isin(own, wanted))


def _organelle_genes(ids: np.ndarray, first_row: int) -> Runs:
    found = pd.Series(ids, dtype=str).str.fullmatch(_ORGANELLE_GENE, flags=re.IGNORECASE)
    return Runs.of(found.to_numpy(bool, na_value=False), first_row)


def _organelles(source: Source) -> Runs:
    if "chrom" in source.labels:
        spellings = [spell(name) for name in _ORGANELLES for spell in (str, str.lower, str.upper, str.capitalize)]
        wanted = label_keys(text(spellings), chromosomes=True)
        chunks = zip(source.keys("chrom"), source.starts, strict=False)
        parts = [task(_on_chromosomes, keys, start, wanted) for keys, start in chunks]
    else:
        names = [name for name in source.labels if source.dataset[name].dtype.kind in "OUT"]
        parts = [
            task(_organelle_genes, ids, start)
            for name in (names if source.rows <= _MAX_GENES else [])
            for ids, start in zip(source.column(name), source.starts, strict=False)
        ]
    runs = Runs.union(run("Finding artefacts", parts))
    return runs if runs.rows <= _MAX_SHARE * source.rows else Runs.union([])


def _empty_runs(values: np.ndarray, first_row: int) -> Runs:
    # Each column rules out most of the rows that are left, so few values are looked at.
    rows = np.flatnonzero(values[:, 0] == 0)
    for j in range(1, min(4, values.shape[1])):
        rows = rows[values[rows, j] == 0]
    empty = np.zeros(len(values), bool)
    empty[rows] = ~values.take(rows, axis=0).any(axis=1)
    return Runs.of(empty, first_row)


def _chance_of_empty(sample: np.ndarray, is_reads: np.ndarray, graded: np.ndarray) -> float | None:
    """A generous chance that a mappable row is empty; None if the tracks have no background, as peaks have none."""
    filled = sample != 0
    tracks = filled.sum(axis=1)
    if not 0 < np.mean(tracks == 0) <= _MAX_SHARE:
        return None
    has_background = is_reads | (graded & (filled[tracks > 0].mean(axis=0) >= 0.9))
    # Rows with one track are the next thing to empty ones, and more common.
    ones, twos = np.count_nonzero(tracks == 1) + 1, np.count_nonzero(tracks == 2) + 1
    chance = min(1.0, max(ones, ones**2 / (2 * twos)) / np.count_nonzero(tracks))
    if has_background.mean() < 0.5 or (is_reads.mean() < 0.5 and chance > 0.02):
        return None
    return chance


def _unmappable(source: Source, tracks: np.ndarray, is_reads: np.ndarray) -> Runs:
    """Stretches that are empty in every track, and too long or too many to be so by chance."""
    # A variable that is never 0 and no count, such as GC content, is no track.
    histograms = {j: histogram(source, j) for j in tracks if is_reads[j] or source.stats.low[j] <= 0}
    tracks = np.array([j for j in histograms if is_reads[j] or 0 in histograms[j][0]], np.intp)
    graded = np.array([len(histograms[j][0]) > 32 for j in tracks], bool)
    chance = _chance_of_empty(source.stats.sample[:, tracks], is_reads[tracks], graded) if len(tracks) > 1 else None
    if chance is None:
        return Runs.union([])
    parts = [task(_empty_runs, *chunk) for chunk in zip(source.chunks(tracks), source.starts, strict=False)]
    runs = Runs.union(run("Finding artefacts", parts))
    rows_by_length = np.bincount(np.minimum(runs.lengths, 1000), runs.lengths)
    at_least = np.cumsum(rows_by_length[::-1])[::-1]
    for length in range(1, len(at_least)):
        # Neighbours are alike, so each further row of a run counts half.
        by_chance = source.rows * length * chance ** ((length + 1) / 2)
        if by_chance <= 0.1 * at_least[length]:
            return runs.where(runs.lengths >= length)
    return Runs.union([])


def known_artefacts(source: Source, tracks: np.ndarray, is_reads: np.ndarray) -> Artefacts:
    """Those that a row's place or its emptiness shows. `tracks` are the columns that an unmappable row leaves 0."""
    found = Artefacts().with_reason("blacklisted", _blacklisted(source))
    found = found.with_reason("organelle", _organelles(source))
    return found.with_reason("unmappable", _unmappable(source, tracks, is_reads))


def _outlying(values: Chunk, rows: np.ndarray, rules: list[Outliers]) -> Runs:
    found = rows[np.any([rule.among(values, rows) for rule in rules], axis=0)]
    return Runs.union([Runs(found, found + 1)])


def dominating_rows(source: Source, columns: np.ndarray) -> Runs:
    """The few rows without which these variables would have another network."""
    sample = source.stats.sample.take(columns, axis=1)
    used = complete_rows(sample)
    rules = dominating(sample[used], source.stats.sample_rows[used], source.position is not None, on_threads)
    if not rules:
        return Runs.union([])
    shared = constant(rules)
    chunks = zip(source.quickest_chunks(columns), source.row_numbers(), pairwise(source.starts), strict=True)
    parts = [
        task(_outlying, values, rows, shared)
        for values, rows, span in chunks
        if any(rule.where is None or rule.where.within(*span).rows for rule in rules)
    ]
    return Runs.union(run("Finding artefacts", parts))
