"""From an experiment, or a table of samples, to its effects and arrows."""

import xarray as xr

from histnet_dask.analyses.perturb import ANALYSIS
from histnet_dask.analyses.perturb.edges import edge_tables
from histnet_dask.analyses.perturb.options import PerturbOptions
from histnet_dask.analyses.perturb.regions import region_effects
from histnet_dask.analyses.perturb.samples import sample_effects
from histnet_dask.analyses.results import Data, analysis_function, as_experiment
from histnet_dask.errors import HistnetError
from histnet_dask.options import flag
from histnet_dask.stats.tables import result, table

_OF_SAMPLES, _OF_REGIONS = ("condition", "covariate", "replicate"), ("spike_in", "spike_reads")


@analysis_function(ANALYSIS)
def perturb(data: Data, options: PerturbOptions) -> xr.DataTree:
    """`effects` has what each condition does to each variable, and `edges` the arrows that its targets show.

    It takes an experiment of regions × marks, as a tree or a dict of datasets; or one table whose rows are samples.
    Refuses data with no control.
    """
    sources = as_experiment(data)
    of_regions = len(sources) > 1
    for name in _OF_SAMPLES if of_regions else _OF_REGIONS:
        if getattr(options, name):
            rows = "samples" if of_regions else "regions"
            raise HistnetError(f"{flag(name)} is for data whose rows are {rows}, and these are not. Leave it out.")
    effects = region_effects(sources, options) if of_regions else sample_effects(sources.popitem()[1], options)
    edges, further = edge_tables(effects, options.fdr)
    return result(
        effects.facts | {"variables": effects.variables},
        effects=table("row", **effects.table()),
        conditions=table("row", **effects.conditions()),
        edges=table("edge", **edges),
        next=table("row", **further),
    )
