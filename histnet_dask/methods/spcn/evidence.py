"""The graphs behind one pair: what explains it away, and which regions make it."""

from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.compute.graph import constant, run, task, tree_reduce
from histnet_dask.compute.moments import Transform, group_moments, transformed
from histnet_dask.compute.source import Source
from histnet_dask.errors import HistnetError, unknown
from histnet_dask.methods.spcn.explain import given_each
from histnet_dask.methods.spcn.network import checked_correlation, usable_part
from histnet_dask.methods.spcn.significance import by_strength
from histnet_dask.options.spcn import SpcnOptions
from histnet_dask.stats.blocks import Blocks
from histnet_dask.stats.correlation import inverse_deviations, mean_and_covariance
from histnet_dask.stats.survey import complete_rows
from histnet_dask.stats.tables import table, text

_TILE_ROWS = 4096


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
    names, edges = list(network.attrs["variables"]), network.children["edges"].to_dataset()
    i, j = _pair(names, a, b)
    index = {name: k for k, name in enumerate(names)}
    first, second = ([index[name] for name in edges[side].values] for side in "ab")
    cor = np.eye(len(names))
    cor[first, second] = cor[second, first] = edges["cor"].values
    others = np.delete(np.arange(len(names)), [i, j])
    given = given_each(cor, i, np.array([j]))[0, others]
    order = by_strength(given - cor[i, j])
    impacts = {"given": text(names)[others], "cor": np.full(len(others), cor[i, j]), "cor_given": given}
    return table("control", **{name: v[order] for name, v in (impacts | {"impact": given - cor[i, j]}).items()})


def top_regions(data: xr.Dataset | Source, a: str, b: str, *, top: int = 20, **options: Any) -> xr.Dataset:
    """The `top` regions that contribute most to the partial correlation of a and b, in its direction.

    A region's `contribution` is the product of its two standardised residuals over the number of rows: over
    all regions they add up to `pcor`. `row` counts from 0. Takes the network's options, as `spcn` does.
    """
    if top < 1:
        raise HistnetError(f"--top {top} is not valid: it should be 1 or more.")
    settings, source = SpcnOptions.parse(options), Source.of(data)
    usable = usable_part(source, settings)
    pair = _pair(usable.names, a, b)
    with transformed(usable, settings.transform) as transform:
        moments = group_moments(usable, transform, Blocks("run", source.rows), 1, 0)
        precision = np.linalg.inv(checked_correlation(moments, usable, settings.transform))
        # A residual on all the variables but the other of the pair, scaled to unit variance.
        residual_covariance = np.linalg.inv(precision[np.ix_(pair, pair)])
        deviations = np.sqrt(np.diag(residual_covariance))
        weights = inverse_deviations(moments[0])[:, None] * precision[:, pair] @ residual_covariance / deviations
        pcor = residual_covariance[0, 1] / deviations.prod()
        model = constant((transform, mean_and_covariance(moments[0])[0], weights, -1.0 if pcor < 0 else 1.0))
        slabs = enumerate(source.slabs(usable.required))
        parts = [task(_slab_leaders, values, i, source.starts[i], model, top) for i, values in slabs]
        best = run("Finding regions", tree_reduce(lambda some: _leaders(np.concatenate(some), top), parts))

    rows = best[:, 1].astype(np.int64)
    chosen = source.dataset[["signal", *source.labels]].isel(region=rows, variable=[source.index(a), source.index(b)])
    chosen = chosen.transpose("region", "variable").compute()
    found = {
        "row": rows,
        "value_a": chosen["signal"].values[:, 0],
        "value_b": chosen["signal"].values[:, 1],
        "residual_a": best[:, 2],
        "residual_b": best[:, 3],
        "contribution": best[:, 2] * best[:, 3] / usable.rows,
    }
    labels = {f"{name}_" if name in found else name: chosen[name].values for name in source.labels}
    return table("rank", **labels, **found).assign_attrs(a=a, b=b, pcor=float(pcor))


def _leaders(candidates: np.ndarray, top: int) -> np.ndarray:
    """The best of rows of (score, row, residual, residual), with ties going to the earlier row."""
    return candidates[np.lexsort((candidates[:, 1], -candidates[:, 0]))[:top]]


def _slab_leaders(
    values: np.ndarray,
    slab: int,
    first_row: int,
    model: tuple[Transform, np.ndarray, np.ndarray, float],
    top: int,
) -> np.ndarray:
    transform, mean, weights, sign = model
    used = complete_rows(values)
    codes, rows = transform.codes(values[used], slab), first_row + np.arange(len(values))[used]
    residuals = np.empty((len(rows), 2))
    for start in range(0, len(rows), _TILE_ROWS):
        tile = slice(start, start + _TILE_ROWS)
        residuals[tile] = (transform.values(codes[tile])[:, transform.order] - mean) @ weights
    scores = np.round(sign * residuals.prod(axis=1), 9)
    good = scores >= (np.partition(scores, -top)[-top] if len(scores) > top else -np.inf)
    return _leaders(np.column_stack([scores[good], rows[good], residuals[good]]), top)
