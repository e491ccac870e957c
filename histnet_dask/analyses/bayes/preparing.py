"""The graphs that take a dataset to its discretised sample, and that run trials on it."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from dask.delayed import Delayed

from histnet_dask.analyses.bayes import fitting
from histnet_dask.analyses.bayes.discretise import Levels, cut
from histnet_dask.analyses.bayes.fitting import Recipe
from histnet_dask.analyses.bayes.options import MAX_LEVELS, FitOptions
from histnet_dask.analyses.bayes.rows import Rows, rows_of
from histnet_dask.analyses.bayes.rules import read_rules
from histnet_dask.analyses.bayes.sample import CodedRows, collapse, merge
from histnet_dask.analyses.bayes.scoring import MAX_CELLS
from histnet_dask.analyses.bayes.tissues import PerGene, Tissues, across_tissues
from histnet_dask.analyses.preparing import blocks_of
from histnet_dask.clusters.graph import batches, constant, task
from histnet_dask.clusters.passes import compute
from histnet_dask.errors import HistnetError, listing
from histnet_dask.passes.blocking import block_keys
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.shuffle import Scratch
from histnet_dask.passes.source import Source
from histnet_dask.passes.whole_columns import map_columns
from histnet_dask.stats.blocks import Blocks
from histnet_dask.stats.columns import complete_rows, transposed

MAX_ROWS = 999_999_999
#: Every trial holds the distinct rows, at a byte a value.
MAX_DISTINCT_VALUES = 2_000_000_000
#: k-means holds one continuous column, at about this many bytes a value.
_BYTES_A_VALUE = 70
MAX_CONTINUOUS_ROWS = 200_000_000


@dataclass(frozen=True)
class Discretised:
    rows: Rows
    blocks: Blocks
    levels: list[Levels]
    per_gene: PerGene | None
    recipe: Recipe
    #: A task that gives the CodedRows.
    sample: Delayed
    #: At least the number of its distinct rows.
    distinct: int

    @property
    def usable(self) -> Usable:
        return self.rows.complete

    @property
    def was_cut(self) -> bool:
        return any(each.method != "as given" for each in self.levels)

    def facts(self) -> dict[str, Any]:
        own = {"blocks": str(self.blocks), "complete_rows": self.usable.rows, "roots": self.rows.roots}
        return self.rows.adjustment.usable.facts() | own

    def trials(self, kind: int, count: int, without: int | None = None) -> list[Delayed]:
        """Tasks that each give a list of trials, of a tenth of a second or more."""
        sample, recipe = self.sample, self.recipe
        if without is not None:
            sample = task(CodedRows.without, sample, without)
            recipe = replace(recipe, rules=recipe.rules.without(without))
        size = 1 if self.distinct > 100_000 else 10 if recipe.search == "greedy" else 2
        shared, resume = constant(recipe), self.usable.source.resume
        return [task(fitting.trials, sample, shared, kind, numbers, resume) for numbers in batches(count, size)]


def prepare(source: Source, options: FitOptions, tissues: Tissues | None = None) -> Discretised:
    """Cuts every variable into levels. Refuses, before any search, what no network can be fitted to."""
    per_gene = across_tissues(source, tissues, options) if tissues else None
    # A gene that has no level across tissues is no gap to fill.
    rows = (
        rows_of(per_gene.source, options.model_copy(update={"gaps": "drop"})) if per_gene else rows_of(source, options)
    )
    usable = rows.complete
    source = usable.source
    names = usable.names
    if usable.constant:
        raise _one_level(source.name, usable.constant)
    if not options.folds <= usable.rows <= MAX_ROWS:
        raise HistnetError(
            f"{source.name} has {usable.rows:,} complete rows, and {options.folds} folds take from "
            f"{options.folds} to {MAX_ROWS:,}."
        )
    rules = read_rules(names, options.require, options.forbid, options.max_parents)
    rules.forbidden[:, np.isin(names, rows.roots)] = True
    np.fill_diagonal(rules.forbidden, False)
    levels = cut_all(rows, options, per_gene)
    counts = np.array([len(each.low) for each in levels])
    for v, name in enumerate(names):
        if math.prod(counts[[*np.flatnonzero(rules.required[:, v]), v]].tolist()) > MAX_CELLS:
            raise HistnetError(f"The required parents of {name} make a table of over {MAX_CELLS:,} cells.")
    distinct = min(usable.rows, math.prod(counts.tolist()))
    if distinct * len(names) > MAX_DISTINCT_VALUES:
        raise HistnetError(
            f"{source.name} may have {distinct:,} distinct rows of {len(names)} variables, and the limit is "
            f"{MAX_DISTINCT_VALUES:,} values. Use fewer variables or wider bins."
        )

    (blocks,) = blocks_of([usable], options.blocks)
    chunks, shared = source.chunks(usable.required), constant(levels)
    keys = block_keys(source, blocks) if blocks.shared else [None] * len(chunks)
    given: list[dict[int, Delayed]] = [{} for _ in chunks]
    if per_gene:
        own_codes, j = constant(per_gene.codes), names.index(str(usable.expression))
        given = [{j: task(np.take, own_codes, numbers)} for numbers in source.row_numbers()]
    parts = [
        task(encode, chunk, key, usable.within, shared, codes)
        for chunk, key, codes in zip(chunks, keys, given, strict=True)
    ]
    sample = task(_checked, task(merge, parts), names, source.name, options.folds)
    prior = options.prior if options.score == "bdeu" else 0.0
    recipe = Recipe(rules, prior, options.search, options.effort, options.folds, options.seed, 1 + (len(names) <= 100))
    return Discretised(rows, blocks, levels, per_gene, recipe, sample, distinct)


def _one_level(dataset: str, names: list[str]) -> HistnetError:
    return HistnetError(
        f"{dataset} has only one level of {listing(names)} in its complete rows, and a "
        "network needs two. Leave it out with --exclude."
    )


def cut_all(rows: Rows, options: FitOptions, per_gene: PerGene | None) -> list[Levels]:
    """Each variable's levels, from all the rows that have it."""
    usable = rows.complete
    source, how = usable.source, (options.discretise, options.levels, options.outliers == "tame")
    histograms = {name: source.stats.histograms[source.index(name)] for name in usable.names}
    levels: dict[str, Levels] = {}
    if per_gene:
        unknown, sizes = np.full(options.levels, np.nan), np.bincount(per_gene.table["level"], minlength=options.levels)
        levels[str(usable.expression)] = Levels(unknown, unknown, sizes, "per gene, across tissues")
        del histograms[str(usable.expression)]
    if options.discretise == "none":
        many = [
            f"{n} ({len(h[0]) if h else 'over 65,536'})"
            for n, h in histograms.items()
            if not h or len(h[0]) > MAX_LEVELS
        ]
        if many:
            raise HistnetError(
                f"With --discretise none each value is a level, up to {MAX_LEVELS}, and {source.name} has more in "
                f"{listing(many)}. Leave an id out with --exclude, or use --discretise kmeans."
            )
    levels |= {name: cut(h[0], h[1], *how) for name, h in histograms.items() if h}
    levels |= {name: cut(h[0], h[1], "none", 0, False) for name, h in histograms.items() if h and name in rows.roots}
    continuous = [name for name in histograms if name not in levels]
    if continuous and source.rows > MAX_CONTINUOUS_ROWS:
        raise HistnetError(f"Continuous values can be cut in up to {MAX_CONTINUOUS_ROWS:,} rows. Round them first.")
    columns, cutting = np.array([source.index(name) for name in continuous]), partial(_cut_column, *how)
    with Scratch(source.scratch) as scratch:
        found = compute(map_columns("Discretising", cutting, source, columns, _BYTES_A_VALUE, scratch))
    levels |= dict(zip(continuous, found, strict=True))
    return [levels[name] for name in usable.names]


def _cut_column(method: str, k: int, tame: bool, column: np.ndarray) -> Levels:
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return cut(values.astype(np.float64, copy=False), counts, method, k, tame)


def encode(
    values: np.ndarray, keys: np.ndarray | None, within: np.ndarray, levels: list[Levels], given: dict[int, np.ndarray]
) -> CodedRows:
    used = complete_rows(values)
    columns = transposed(values[used])
    codes = np.array(
        [given[j][used] if j in given else each.codes(columns[within[j]]) for j, each in enumerate(levels)]
    )
    return collapse(codes, np.array([len(each.low) for each in levels]), None if keys is None else keys[used])


def _checked(sample: CodedRows, names: list[str], dataset: str, folds: int) -> CodedRows:
    if flat := [name for name, column in zip(names, sample.codes, strict=True) if column.min() == column.max()]:
        raise _one_level(dataset, flat)
    if sample.blocks is not None and (blocks := sample.blocks[0].max() + 1) < folds:
        raise HistnetError(f"{dataset} has {blocks} blocks for {folds} folds. Give smaller --blocks, such as run:10.")
    return sample
