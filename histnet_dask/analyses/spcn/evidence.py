"""The graphs behind one pair: what explains it away, and which regions make it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.analyses.results import Data, as_source
from histnet_dask.analyses.spcn.explain import given_each
from histnet_dask.analyses.spcn.fitting import checked_correlation, usable_part
from histnet_dask.analyses.spcn.options import NetworkOptions, SpcnOptions
from histnet_dask.analyses.spcn.significance import by_strength
from histnet_dask.clusters.graph import constant, run, task, tree_reduce
from histnet_dask.clusters.passes import compute
from histnet_dask.errors import HistnetError, unknown
from histnet_dask.passes.adjusting import adjusting
from histnet_dask.passes.moments import total_moments
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.shuffle import Scratch
from histnet_dask.passes.source import Source
from histnet_dask.passes.transforms import Transform
from histnet_dask.signatures import keyword_options
from histnet_dask.stats.columns import complete_rows
from histnet_dask.stats.correlation import inverse_deviations, mean_and_covariance
from histnet_dask.stats.scores import standardised
from histnet_dask.stats.tables import table, text

_TILE_ROWS = 4096
#: Taken off the score of a region that has neither mark, so that it comes after all those that have one.
_NEITHER = 1e6

Columns = dict[str, np.ndarray]


def _pair(names: list[str], a: str, b: str) -> list[int]:
    for name in (a, b):
        if name not in names:
            raise unknown("variable", name, names, "The network")
    if a == b:
        raise HistnetError(f"A pair needs two different variables, not {a} twice.")
    return [names.index(a), names.index(b)]


def explain(network: xr.DataTree, a: str, b: str) -> xr.Dataset:
    """Every other variable's impact on the correlation of a and b in a result of `spcn`, the greatest first.

    `cor_given` is the correlation given that variable alone, and `impact` is that less the plain correlation.
    """
    names, cor = list(network.attrs["variables"]), _correlations(network)
    return table("control", **_impacts(cor, names, *_pair(names, a, b)))


def _correlations(network: xr.DataTree) -> np.ndarray:
    index, edges = pd.Index(network.attrs["variables"]), network.children["edges"].to_dataset()
    first, second = (index.get_indexer(edges[side].values) for side in "ab")
    cor = np.eye(len(index))
    cor[first, second] = cor[second, first] = edges["cor"].values
    return cor


def _impacts(cor: np.ndarray, names: list[str], i: int, j: int) -> Columns:
    others = np.delete(np.arange(len(names)), [i, j])
    given = given_each(cor, i, np.array([j]))[0, others]
    order = by_strength(given - cor[i, j])
    impacts = {"given": text(names)[others], "cor": np.full(len(others), cor[i, j]), "cor_given": given}
    return {name: column[order] for name, column in (impacts | {"impact": given - cor[i, j]}).items()}


@keyword_options
def top_regions(data: Data, a: str, b: str, *, top: int = 20, options: SpcnOptions) -> xr.Dataset:
    """The `top` regions that contribute most to the partial correlation of a and b, in its direction.

    A region's `contribution` is the product of its two standardised residuals over the number of rows: over
    all regions they add up to `pcor`. `row` counts from 0. Regions in which both are 0 come last.
    Takes the network's options, as `spcn` does.
    """
    if top < 1:
        raise HistnetError(f"--top {top} is not valid: it should be 1 or more.")
    found = evidence(as_source(data), [(a, b)], top, options)
    return table("rank", **found.regions[0]).assign_attrs(a=a, b=b, pcor=float(found.pcors[0]))


@dataclass(frozen=True)
class Evidence:
    """For each pair: its partial correlation, its `explain` and its `top_regions`."""

    usable: Usable
    pairs: Sequence[tuple[str, str]]
    pcors: np.ndarray
    impacts: list[Columns]
    regions: list[Columns]
    #: The regions were sought in a sample of the rows.
    is_sampled: bool


def evidence(source: Source, named: Sequence[tuple[str, str]], top: int, options: NetworkOptions) -> Evidence:
    """Two passes over the rows serve every pair."""
    usable = usable_part(source, options)
    pairs = [_pair(usable.names, a, b) for a, b in named]
    adjustment = compute(adjusting(usable, options, options.transform))
    with Scratch(source.scratch) as scratch:
        transform = compute(adjustment.transforming(scratch))
        moments = compute(total_moments(usable, transform, scratch, adjustment.chunks()))
        adjustment.apply(moments[None])
        cor = checked_correlation(moments[None], usable, options.transform)
        weights, pcors = _residual_weights(cor, pairs)
        weights *= inverse_deviations(moments)[:, None]
        signs, ends = np.where(pcors < 0, -1, 1), usable.within[np.array(pairs)]
        model = constant((transform, mean_and_covariance(moments)[0], weights, signs, ends))
        stored = usable.source.chunks(usable.required)
        chunks = enumerate(zip(stored, adjustment.chunks() or stored, usable.source.row_numbers(), strict=True))
        parts = [task(_chunk_leaders, values, taken, i, rows, model, top) for i, (values, taken, rows) in chunks]
        best = run(
            "Finding regions",
            tree_reduce(lambda some: [_leaders(np.concatenate(own), top) for own in zip(*some, strict=True)], parts),
        )
    rows = np.unique(np.concatenate(best)[:, 1]).astype(np.int64)
    values = source.dataset["signal"].isel(region=rows).transpose("region", "variable").values
    values = values[:, [source.index(name) for name in usable.names]]
    impacts = [_impacts(cor, usable.names, *pair) for pair in pairs]
    return Evidence(usable, named, pcors, impacts, _regions(source, usable, pairs, best, rows, values), False)


def sampled_evidence(
    source: Source, named: Sequence[tuple[str, str]], top: int, options: NetworkOptions, fitted: xr.DataTree | None
) -> Evidence:
    """From the dataset's sample of rows, with the correlations of a network `fitted` to all of them."""
    usable = usable_part(source, options)
    pairs = [_pair(usable.names, a, b) for a, b in named]
    sample, sample_rows = usable.stats.sample, usable.stats.sample_rows
    scores = standardised(*compute(adjusting(usable, options, options.transform)).sample()).T
    if fitted is not None:
        cor = _correlations(fitted)
    else:
        cor = 0.999 * scores @ scores.T / len(sample)
        np.fill_diagonal(cor, 1)
    weights, pcors = _residual_weights(cor, pairs)
    best = []
    residuals = weights[:, :, 0] @ scores, weights[:, :, 1] @ scores
    for first, second, pcor, pair in zip(*residuals, pcors, pairs, strict=True):
        products = np.round(np.copysign(1, pcor) * first * second, 9) - _NEITHER * (sample[:, pair] == 0).all(axis=1)
        good = products >= np.partition(products, -top)[-top]
        best.append(_leaders(np.column_stack([products[good], sample_rows[good], first[good], second[good]]), top))
    rows = np.unique(np.concatenate(best)[:, 1]).astype(np.int64)
    regions = _regions(source, usable, pairs, best, rows, sample[np.searchsorted(sample_rows, rows)])
    return Evidence(usable, named, pcors, [_impacts(cor, usable.names, *pair) for pair in pairs], regions, True)


def _residual_weights(cor: np.ndarray, pairs: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """pairs × variables × 2, and the partial correlations.

    The weights take standardised values to a residual on all the variables but the other of the pair, of variance 1.
    """
    precision = np.linalg.inv(cor)
    weights, pcors = [], []
    for pair in pairs:
        covariance = np.linalg.inv(precision[np.ix_(pair, pair)])
        deviations = np.sqrt(np.diag(covariance))
        weights.append(precision[:, pair] @ covariance / deviations)
        pcors.append(covariance[0, 1] / deviations.prod())
    return np.array(weights), np.array(pcors)


def _regions(
    source: Source, usable: Usable, pairs: list[list[int]], best: list[np.ndarray], rows: np.ndarray, values: np.ndarray
) -> list[Columns]:
    """`values` are those of `rows`, which are all that `best` has."""
    described = source.dataset[source.labels].isel(region=rows).compute() if source.labels else {}
    labels = {name: described[name].values for name in source.labels}
    regions = []
    for (a, b), own in zip(pairs, best, strict=True):
        at = np.searchsorted(rows, own[:, 1])
        found = {"row": rows[at], "value_a": values[at, a], "value_b": values[at, b]}
        found |= {"residual_a": own[:, 2], "residual_b": own[:, 3], "contribution": own[:, 2] * own[:, 3] / usable.rows}
        regions.append({f"{name}_" if name in found else name: column[at] for name, column in labels.items()} | found)
    return regions


def _leaders(candidates: np.ndarray, top: int) -> np.ndarray:
    """The best of rows of (score, row, residual, residual), with ties going to the earlier row."""
    return candidates[np.lexsort((candidates[:, 1], -candidates[:, 0]))[:top]]


def _chunk_leaders(
    values: np.ndarray,
    taken: np.ndarray,
    chunk: int,
    rows: np.ndarray,
    model: tuple[Transform, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    top: int,
) -> list[np.ndarray]:
    """The transform has `taken` in place of the stored `values`, where the rows are adjusted."""
    transform, mean, weights, signs, ends = model
    used = complete_rows(taken)
    codes, rows = transform.codes(taken[used], chunk), rows[used]
    is_absent = ~(np.abs(values) > 0)[used].T
    best, floors = [np.zeros((0, 4))] * len(signs), np.full(len(signs), -np.inf)
    for start in range(0, len(rows), _TILE_ROWS):
        tile = slice(start, start + _TILE_ROWS)
        centred = (transform.values(codes[tile])[:, transform.order] - mean).T
        first, second = weights[:, :, 0] @ centred, weights[:, :, 1] @ centred
        scores = np.round(signs[:, None] * first * second, 9) - _NEITHER * is_absent[ends, tile].all(axis=1)
        for i in np.flatnonzero(scores.max(axis=1) > floors):
            good = scores[i] > floors[i]
            found = np.column_stack([scores[i, good], rows[tile][good], first[i, good], second[i, good]])
            best[i] = _leaders(np.concatenate([best[i], found]), top)
            floors[i] = best[i][-1, 0] if len(best[i]) == top else -np.inf
    return best
