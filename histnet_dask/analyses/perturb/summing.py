"""The pass over a table of samples: the sums of each cell of the design, and some of the rows."""

import re
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from histnet_dask.analyses.perturb.options import PerturbOptions
from histnet_dask.clusters.graph import constant, run, task, tree_reduce
from histnet_dask.clusters.passes import compute
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.options import TECHNICAL
from histnet_dask.passes.cleaning import surveying
from histnet_dask.passes.covariates import column_chunks
from histnet_dask.passes.source import Source
from histnet_dask.passes.views import WithoutRows, by_chunk
from histnet_dask.stats.covariates import Curve, Term, term_of
from histnet_dask.stats.hashing import mix
from histnet_dask.stats.logs import SKEWED, is_signed

BLANK = ("", "NA", "nan")
MAX_VARIABLES, MAX_CELLS = 2000, 20_000
#: About so many rows, and at most so many values, are kept to show how the variables are related.
_SAMPLED_ROWS, _SAMPLED_VALUES = 100_000, 2**23
#: A variable with no more values than this is discrete. A quantity that is held fixed is rounded to so many.
_FEW_VALUES, _QUANTILES = 8, 64
_REPLICATE = re.compile(r"(bio|tech)?[\W_]?rep(licate)?[\W_]?(id|number|no)?", re.IGNORECASE)


@dataclass(frozen=True)
class Summed:
    variables: list[str]
    condition: str
    terms: dict[str, Term]
    is_discrete: bool
    #: For each column of the sums, its variable. The variables come first, and then the shares of their levels.
    variable_of: np.ndarray
    #: Of each cell: what tells it from the others, its rows, and 3 × cells × columns of counts, sums and squares.
    keys: pd.DataFrame
    rows: np.ndarray
    sums: np.ndarray
    sample: np.ndarray
    sample_keys: pd.DataFrame
    facts: dict[str, Any]


@dataclass(frozen=True)
class _Summing:
    #: What each variable's values are raised to, if need be, before their log is taken; NaN for no log.
    floors: np.ndarray
    centres: np.ndarray
    #: The variable and the level of each share.
    shares: list[tuple[int, float]]
    #: The columns that make a cell, each with the values that it is rounded to, if any.
    keys: dict[str, np.ndarray | None]
    condition: str
    #: One row in so many is kept.
    every: float


def _as_words(values: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(values if values.dtype.kind in "biuf" else values.astype(object))
    words = [str(own).removesuffix(".0") if values.dtype.kind == "f" else str(own).strip() for own in distinct]
    return np.array([*words, ""], object)[codes]


def _rounded(values: np.ndarray, to: np.ndarray | None) -> np.ndarray:
    if to is None:
        return values if values.dtype.kind in "iuf" else _as_words(values)
    return np.where(np.isnan(values), np.nan, to[np.searchsorted((to[1:] + to[:-1]) / 2, values)])


def _by_cell(keys: pd.DataFrame, values: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    cell = keys.groupby(list(keys), dropna=False).ngroup().to_numpy()
    firsts = np.unique(cell, return_index=True)[1]
    if len(firsts) > MAX_CELLS:
        raise HistnetError(
            f"The rows fall into over {MAX_CELLS:,} combinations of {listing(keys)}, which is the limit. Each of those "
            "must be a column that many rows share."
        )
    member = csr_array((np.ones(len(cell)), (cell, np.arange(len(cell)))), (len(firsts), len(cell)))
    return keys.iloc[firsts].reset_index(drop=True), member @ values


def _chunk(values: np.ndarray, rows: np.ndarray, plan: _Summing, *columns: np.ndarray) -> list[Any]:
    both = zip(plan.keys.items(), columns, strict=True)
    keys = pd.DataFrame(
        {name: _as_words(own) if name == plan.condition else _rounded(own, to) for (name, to), own in both}
    )
    scaled, logged = values.astype(np.float64), ~np.isnan(plan.floors)
    scaled[:, logged] = np.log2(np.maximum(scaled[:, logged], plan.floors[logged]))
    shares = [np.where(np.isnan(values[:, j]), np.nan, values[:, j] == level) for j, level in plan.shares]
    centred = np.column_stack([scaled - plan.centres, *shares])
    present, centred = ~np.isnan(centred), np.nan_to_num(centred)
    kept = mix(rows) <= np.uint64(min(2**64 / plan.every, 2**64 - 2**12))
    cells, sums = _by_cell(keys, np.column_stack([present, centred, centred**2, np.ones(len(rows))]))
    return [cells, sums, keys[kept], scaled[kept]]


def _merged(parts: list[list[Any]]) -> list[Any]:
    cells, sums, keys, values = zip(*parts, strict=True)
    return [
        *_by_cell(pd.concat(cells), np.concatenate(sums)),
        pd.concat(keys, ignore_index=True),
        np.concatenate(values),
    ]


def _floor(sample: np.ndarray, least: float) -> float:
    """Half of the least value above 0. Negative values show that as many above 0 are mere noise, so it skips those."""
    if least > 0:
        return 0.0
    positive = sample[sample > 0]
    return (
        float(np.quantile(positive, min(np.count_nonzero(sample < 0) / len(positive), 1))) / 2 if len(positive) else 1
    )


def _floors(source: Source, columns: np.ndarray, transform: str) -> np.ndarray:
    stats = source.stats.select(columns)
    sample = stats.sample.astype(np.float64)
    signed = np.array(list(map(is_signed, sample.T)))
    if transform == "log" and signed.any():
        raise HistnetError(
            f"--transform log is for amounts, and {source.name} has many negative values in "
            f"{listing(np.array(source.variables)[columns[signed]])}."
        )
    are_amounts = pd.DataFrame(sample).skew().where(~signed, 0).median() > SKEWED
    if transform == "none" or (transform == "auto" and not are_amounts):
        return np.full(len(columns), np.nan)
    return np.where(signed, np.nan, list(map(_floor, sample.T, stats.low)))


def _quantiles(source: Source, name: str) -> np.ndarray | None:
    """Of a covariate that is a quantity."""
    if name not in source.variables:
        return None
    term = term_of(name, source.stats.sample[:, source.index(name)])
    return (
        np.unique(np.quantile(term.values, np.linspace(0, 1, _QUANTILES), method="nearest"))
        if isinstance(term, Curve)
        else None
    )


def _without_settings(found: Summed) -> Summed:
    """A column such as a dose is one value in each condition. It was set, and not measured."""
    values = pd.DataFrame(found.sample).groupby(found.sample_keys[found.condition].to_numpy())
    kept = ((values.nunique() > 1).any() | (values.count() < 2).all()).to_numpy()
    if not kept.any():
        return found
    names, columns = np.array(found.variables, object), kept[found.variable_of]
    return replace(
        found,
        variables=list(names[kept]),
        variable_of=(np.cumsum(kept) - 1)[found.variable_of[columns]],
        sums=found.sums[..., columns],
        sample=found.sample[:, kept],
        facts=found.facts | {"settings": list(names[~kept])},
    )


def summed(source: Source, condition: str, options: PerturbOptions) -> Summed:
    """No row is an artefact, since a perturbation is meant to stand out. A plate is held fixed unasked."""
    every = [*source.labels, *source.variables]
    for name in {*options.covariate, *options.replicate, *options.exclude} - set(every):
        raise unknown("column", name, every, source.name)
    technical = [
        name for name in every if TECHNICAL.fullmatch(name) and name not in (*options.exclude, *options.replicate)
    ]
    covariates = [name for name in dict.fromkeys((*options.covariate, *technical)) if name != condition]
    if condition in options.covariate:
        raise HistnetError(f"{condition} is the condition, so it cannot be a covariate too.")
    design = list(dict.fromkeys([condition, *covariates, *options.replicate]))
    surveyed = compute(surveying(source, options.model_copy(update={"artefacts": "keep"})))
    source, stats = surveyed.source, surveyed.source.stats
    names = sorted(name for name in {*source.variables} - {*design, *options.exclude} if not _REPLICATE.fullmatch(name))
    variables = [name for name in names if stats.low[source.index(name)] < stats.high[source.index(name)]]
    if not 0 < len(variables) <= MAX_VARIABLES:
        raise HistnetError(
            f"perturb takes 1 to {MAX_VARIABLES:,} variables that vary, and {source.name} has {len(variables):,}."
        )
    columns = np.array([source.index(name) for name in variables])
    levels = [own[0] if (own := stats.histograms[j]) and len(own[0]) <= _FEW_VALUES else None for j in columns]
    is_discrete = all(own is not None for own in levels) and stats.rows > 4 * _FEW_VALUES
    floors = _floors(source, columns, "none" if is_discrete else options.transform)
    shares = [
        (j, level) for j, own in enumerate(levels) if is_discrete and own is not None and len(own) > 2 for level in own
    ]
    centres = (stats.total / np.maximum(stats.rows - stats.missing, 1))[columns] * np.isnan(floors)
    keys = {name: _quantiles(source, name) if name in covariates else None for name in design}
    used = WithoutRows(source, by_chunk(surveyed.unwanted, source))
    every_row = max(1, (source.rows - surveyed.unwanted.rows) / min(_SAMPLED_ROWS, _SAMPLED_VALUES / len(variables)))
    plan = constant(_Summing(floors, centres, shares, keys, condition, every_row))
    chunks = zip(used.chunks(columns), used.row_numbers(), *(column_chunks(used, name) for name in design), strict=True)
    parts = [task(_chunk, values, rows, plan, *own) for values, rows, *own in chunks]
    cells, sums, sample_keys, sample = run("Summing conditions", tree_reduce(_merged, parts))
    terms: dict[str, Term] = {name: term_of(name, cells[name].to_numpy()) for name in covariates}
    as_given = np.isnan(floors)
    unit = "mean level" if is_discrete else "difference of the values" if as_given.all() else "log2 fold change"
    facts = {"unit": unit, "discrete": is_discrete, "constant": sorted(set(names) - set(variables))}
    facts["not_logged"] = [] if as_given.all() else list(compress(variables, as_given))
    found = Summed(
        variables,
        condition,
        terms,
        is_discrete,
        np.array([*range(len(variables)), *(j for j, _ in shares)]),
        cells,
        sums[:, -1],
        np.array(np.split(sums[:, :-1], 3, axis=1)),
        sample,
        sample_keys,
        facts | {"rows_unwanted": surveyed.unwanted.rows},
    )
    return _without_settings(found)
