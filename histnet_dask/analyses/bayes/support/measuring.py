"""The graph that takes a dataset to the support for its arrows. No option of the levels or the search enters it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.delayed import Delayed

from histnet_dask.analyses.bayes.options import FitOptions
from histnet_dask.analyses.bayes.preparing import Discretised, cut_all, encode
from histnet_dask.analyses.bayes.rows import FEW_VALUES
from histnet_dask.analyses.bayes.sample import merge
from histnet_dask.analyses.bayes.support.contingency import Contingencies
from histnet_dask.analyses.bayes.support.correlations import Correlations
from histnet_dask.analyses.bayes.support.weighing import weigh
from histnet_dask.analyses.preparing import group_moments
from histnet_dask.clusters.graph import constant, task
from histnet_dask.passes.adjusting import BATCHES, INPUT, coverage_of
from histnet_dask.passes.blocking import block_keys
from histnet_dask.passes.noise import Noise, noise_of
from histnet_dask.stats.blocks import deal
from histnet_dask.stats.correlation import correlation

GROUPS = 32


@dataclass(frozen=True)
class Measured:
    #: The rank correlations of all rows.
    ranked: np.ndarray
    #: A task that gives the Support.
    support: Delayed
    facts: dict[str, Any]


def measure_uncut(prepared: Discretised, options: FitOptions) -> Measured:
    """By tables of counts where most variables are discrete, and otherwise by ranks."""
    adjustment, discrete = prepared.rows.adjustment, prepared.rows.is_discrete
    usable = adjustment.usable
    moments = group_moments(adjustment, prepared.blocks, GROUPS, options.seed)
    adjusted = adjustment.apply(moments)
    ranked = correlation(moments.sum(axis=0))
    noise = Noise.unknown(len(ranked)) if discrete else noise_of(usable, "rank", ranked, adjusted.left)
    reliability = np.where(noise.all_noise, np.nan, noise.reliability)
    if discrete:
        measure = task(Contingencies, _grouped_levels(prepared, options), options.seed)
    else:
        coverage, sample = coverage_of(usable, ranked), constant(adjustment.sample()[0])
        widening = coverage.widening if coverage else np.ones(ranked.shape)
        shares_noise = bool({BATCHES, INPUT} & adjusted.shares.keys())
        measure = task(
            Correlations, constant(moments), reliability, noise.doubt, sample, constant(widening), shares_noise
        )
    facts = {
        **adjusted.facts(),
        "tested_on": "counts of levels" if discrete else "ranks",
        "noise_known": [name for name, own in zip(usable.names, reliability, strict=True) if np.isfinite(own)],
    }
    return Measured(ranked, task(weigh, measure, constant(prepared.recipe.rules), options.seed), facts)


def _grouped_levels(prepared: Discretised, options: FitOptions) -> Delayed:
    """The rows with their groups for blocks. The odd amount among discrete variables is cut at FEW_VALUES quantiles."""
    usable = prepared.usable
    how = FitOptions.parse({"discretise": "none" if options.discretise == "none" else "quantile", "levels": FEW_VALUES})
    levels = constant(cut_all(prepared.rows, how, None))
    groups = [task(deal, keys, GROUPS, options.seed) for keys in block_keys(usable.source, prepared.blocks)]
    chunks = zip(usable.source.chunks(usable.required), groups, strict=True)
    return task(merge, [task(encode, chunk, group, usable.within, levels, {}) for chunk, group in chunks])
