"""The rows of a Bayesian network: all of them for the tests of its arrows, and the complete ones for the search."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.analyses.bayes.options import MAX_LEVELS, FitOptions
from histnet_dask.analyses.preparing import digested, select
from histnet_dask.clusters.passes import compute
from histnet_dask.errors import HistnetError
from histnet_dask.options import TECHNICAL
from histnet_dask.passes.adjusting import Adjustment, adjusting
from histnet_dask.passes.cleaning import Cleaned
from histnet_dask.passes.covariates import candidates
from histnet_dask.passes.digesting import column_stats
from histnet_dask.passes.residuals import ResidualView
from histnet_dask.passes.selection import Usable, refuse_lost_rows, selecting_from
from histnet_dask.passes.source import KIND, Source
from histnet_dask.stats.tables import text

MAX_VARIABLES = 256
#: A variable with no more values than this is discrete by nature.
FEW_VALUES = 8


@dataclass(frozen=True)
class Rows:
    #: What the search takes. With covariates, or if most rows have gaps, these are residuals with the gaps filled.
    complete: Usable
    #: What the tests take.
    adjustment: Adjustment
    is_discrete: bool
    #: Nothing can be subtracted from a level, so the covariates of a discrete table are variables with no parents.
    roots: list[str]


def _mostly_discrete(usable: Usable) -> bool:
    few = [histogram is not None and len(histogram[0]) <= FEW_VALUES for histogram in usable.stats.histograms]
    return 2 * sum(few) > len(few)


def _with_roots(source: Source, roots: list[str]) -> Source:
    """With those that describe rows as further variables. The table is held in memory."""
    source = digested(source)
    added = [name for name in roots if name in source.labels]
    codes = [pd.factorize(source.dataset[name].values, sort=True, use_na_sentinel=False)[0] for name in added]
    signal = np.column_stack([source.dataset["signal"].transpose("region", "variable").values, *codes])
    about = {"variable": text([*source.variables, *added]), KIND: text([*source.kinds, *["levels"] * len(added)])}
    others = source.dataset.drop_dims("variable").drop_vars(added)
    dataset = xr.Dataset({"signal": (("region", "variable"), signal)}, {k: ("variable", v) for k, v in about.items()})
    return replace(source, dataset=others.merge(dataset), stored=None, known=None)


def _complete(cleaned: Cleaned, every: Usable) -> Usable:
    return compute(selecting_from(cleaned, every.expression, keeps_gaps=False))


def _discrete(source: Source, every: Usable, options: FitOptions) -> Rows:
    roots = [
        name for name in candidates(every.source, options) if name in options.covariate or TECHNICAL.fullmatch(name)
    ]
    if roots:
        plain = options.model_copy(update={"covariate": (), "shared": "keep"})
        every = select(_with_roots(source, roots), plain, MAX_VARIABLES)
        roots = [name for name in roots if name in every.names]
    for name in roots:
        if not (histogram := every.stats.histograms[every.names.index(name)]) or len(histogram[0]) > MAX_LEVELS:
            raise HistnetError(
                f"{source.name} is discrete, so its covariate {name} becomes a variable, which can have up to "
                f"{MAX_LEVELS} levels. Choose fewer with --where, or give --shared keep and no --covariate."
            )
    complete = refuse_lost_rows(_complete(every.cleaned, every)) if every.keeps_gaps else every
    complete = replace(complete, constant=[name for name in complete.constant if name in source.variables])
    return Rows(complete, Adjustment(complete, "rank", seeks_noise=False), True, roots)


def rows_of(source: Source, options: FitOptions) -> Rows:
    every = select(source, options, MAX_VARIABLES)
    if options.discretise == "none" or _mostly_discrete(every):
        return _discrete(source, every, options)
    adjustment, cleaned = compute(adjusting(every, options, "rank")), every.cleaned
    fills = np.isnan(every.stats.sample).any(axis=1).mean() > 0.5
    if adjustment.residuals and (adjustment.residuals.covariates or fills):
        view, digest = ResidualView(adjustment.residuals, bool(fills)), every.source.digest
        cleaned = replace(cleaned, source=view.with_digest(digest.of_fewer(compute(column_stats(view, digest.spread)))))
    complete = _complete(cleaned, every) if adjustment.residuals else every
    return Rows(complete, adjustment, False, [])
