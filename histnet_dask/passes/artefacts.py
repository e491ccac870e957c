"""Rows that are artefacts: blacklisted, of organelles, in unmappable stretches, or few and dominating."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from histnet_dask.clusters.graph import constant, on_threads, task
from histnet_dask.clusters.passes import Pass, joint, known
from histnet_dask.passes.source import Source
from histnet_dask.stats.columns import ColumnStats, complete_rows
from histnet_dask.stats.hashing import plain_chromosome
from histnet_dask.stats.outliers import Outliers, dominating
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.scores import histogram_of
from histnet_dask.stats.sparse import Chunk, rows_at

_LABEL = "Finding artefacts"
#: ChrM and ChrC are organelles, unless the genome names its chromosomes by letters. These letters do not show that:
#: they are Roman numerals, sex chromosomes, or maize's B.
_LETTERS, _OTHER_LETTERS = ("m", "c"), set("ivxyzwub")
_ORGANELLES = ["MT", "Pt", "Pltd", "Mito", "mitochondria", "mitochondrion", "mitochondrion_genome", "MtDNA"]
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


def _flagged(values: np.ndarray, first_row: int) -> Runs:
    return Runs.of(np.isin(pd.Series(values).astype(str).str.lower(), ["1", "1.0", "true", "yes"]), first_row)


def _blacklisted(source: Source) -> Pass[Runs]:
    if "blacklisted" not in source.labels:
        return known(Runs.union([]))
    numeric = source.dataset["blacklisted"].dtype.kind in "biuf"
    chunks = zip(source.column("blacklisted"), source.starts, strict=False)
    parts = [
        task(Runs.of, task(np.greater, c, 0), start) if numeric else task(_flagged, c, start) for c, start in chunks
    ]
    return Pass(_LABEL, parts, Runs.union)


def _on_organelles(chromosomes: pd.Categorical, first_row: int) -> tuple[Runs, Runs, set[str]]:
    """The rows on chromosomes that are named as organelles, and on M and C; and the names that are single letters."""
    names = [str(name).lower().removeprefix("chr") for name in chromosomes.categories]
    organelles = {plain_chromosome(name).lower() for name in _ORGANELLES}

    def rows_on(wanted: Collection[str]) -> Runs:
        is_wanted = np.array([*(name in wanted for name in names), False])
        return Runs.of(is_wanted[chromosomes.codes], first_row) if is_wanted.any() else Runs.union([])

    return rows_on(organelles), rows_on(_LETTERS), {name for name in names if len(name) == 1 and name.isalpha()}


def _by_chromosome(found: list[tuple[Runs, Runs, set[str]]]) -> Runs:
    named, by_letter, letters = zip(*found, strict=True)
    is_lettered = len(set().union(*letters) - {*_LETTERS, *_OTHER_LETTERS}) > 1
    return Runs.union([*named, *(() if is_lettered else by_letter)])


def _organelle_genes(ids: np.ndarray, first_row: int) -> Runs:
    found = pd.Series(ids, dtype=str).str.fullmatch(_ORGANELLE_GENE, flags=re.IGNORECASE)
    return Runs.of(found.to_numpy(bool, na_value=False), first_row)


def _organelles(source: Source) -> Pass[Runs]:
    if "chrom" in source.labels:
        parts = [task(_on_organelles, *chunk) for chunk in zip(source.chromosomes(), source.starts, strict=False)]
        found = Pass(_LABEL, parts, _by_chromosome)
    else:
        names = [name for name in source.labels if source.dataset[name].dtype.kind in "OUT"]
        parts = [
            task(_organelle_genes, ids, start)
            for name in (names if source.rows <= _MAX_GENES else [])
            for ids, start in zip(source.column(name), source.starts, strict=False)
        ]
        found = Pass(_LABEL if parts else "", parts, Runs.union)
    return found.then(lambda runs: runs if runs.rows <= _MAX_SHARE * source.rows else Runs.union([]))


def placed_artefacts(source: Source) -> Pass[Artefacts]:
    """Those that a row's place shows."""
    return joint(_blacklisted(source), _organelles(source)).then(
        lambda found: Artefacts().with_reason("blacklisted", found[0]).with_reason("organelle", found[1])
    )


def _empty_runs(values: np.ndarray, first_row: int) -> Runs:
    # Each column rules out most of the rows that are left, so few values are looked at.
    rows = np.flatnonzero(values[:, 0] == 0)
    for j in range(1, min(4, values.shape[1])):
        rows = rows[values[rows, j] == 0]
    empty = np.zeros(len(values), bool)
    empty[rows] = ~rows_at(values, rows).any(axis=1)
    return Runs.of(empty, first_row)


def _chance_of_empty(stats: ColumnStats, is_reads: np.ndarray) -> float | None:
    """A generous chance that a mappable row is empty; None if the tracks have no background, as peaks have none."""
    filled = stats.sample != 0
    tracks = filled.sum(axis=1)
    if not 0 < np.mean(tracks == 0) <= _MAX_SHARE:
        return None
    histograms = (own or histogram_of(column) for own, column in zip(stats.histograms, stats.sample.T, strict=True))
    graded = np.array([len(values) > 32 for values, _ in histograms])
    has_background = is_reads | (graded & (filled[tracks > 0].mean(axis=0) >= 0.9))
    # Rows with one track are the next thing to empty ones, and more common.
    ones, twos = np.count_nonzero(tracks == 1) + 1, np.count_nonzero(tracks == 2) + 1
    chance = min(1.0, max(ones, ones**2 / (2 * twos)) / np.count_nonzero(tracks))
    if has_background.mean() < 0.5 or (is_reads.mean() < 0.5 and chance > 0.02):
        return None
    return chance


def unmappable_rows(source: Source, tracks: np.ndarray, is_reads: np.ndarray) -> Pass[Runs]:
    """Stretches that are empty in every one of these `tracks`, and too long or too many to be so by chance."""
    stats = source.stats
    # A variable that is never 0 and no count, such as GC content, is no track.
    tracks = tracks[is_reads[tracks] | (stats.zeros[tracks] > 0)]
    if len(tracks) < 2 or stats.zeros[tracks].min() == 0:
        return known(Runs.union([]))
    chance = _chance_of_empty(stats.select(tracks), is_reads[tracks])
    if chance is None:
        return known(Runs.union([]))

    def beyond_chance(found: list[Runs]) -> Runs:
        runs = Runs.union(found)
        rows_by_length = np.bincount(np.minimum(runs.lengths, 1000), runs.lengths)
        at_least = np.cumsum(rows_by_length[::-1])[::-1]
        for length in range(1, len(at_least)):
            # Neighbours are alike, so each further row of a run counts half.
            by_chance = source.rows * length * chance ** ((length + 1) / 2)
            if by_chance <= 0.1 * at_least[length]:
                return runs.where(runs.lengths >= length)
        return Runs.union([])

    parts = [task(_empty_runs, *chunk) for chunk in zip(source.chunks(tracks), source.starts, strict=False)]
    return Pass(_LABEL, parts, beyond_chance)


def _outlying(values: Chunk, rows: np.ndarray, first_row: int, rules: list[Outliers]) -> Runs:
    found = rows[np.any([rule.among(values, rows) for rule in rules], axis=0)] - first_row
    return Runs.union([Runs(found, found + 1)])


def dominating_rows(source: Source, columns: np.ndarray, sample: np.ndarray, rows: np.ndarray) -> list[Runs | Delayed]:
    """Chunk by chunk, the few rows without which these variables would have another network.

    They are judged in a `sample` of all the variables, which has these row numbers.
    """
    sample = sample.take(columns, axis=1)
    used = complete_rows(sample)
    rules = dominating(sample[used], rows[used], source.position is not None, on_threads)
    found: list[Runs | Delayed] = [Runs.union([])] * (len(source.starts) - 1)
    if rules:
        shared = constant(rules)
        chunks = zip(source.quickest_chunks(columns), source.row_numbers(), pairwise(source.starts), strict=True)
        for i, (values, numbers, span) in enumerate(chunks):
            if any(rule.where is None or rule.where.within(*span).rows for rule in rules):
                found[i] = task(_outlying, values, numbers, span[0], shared)
    return found
