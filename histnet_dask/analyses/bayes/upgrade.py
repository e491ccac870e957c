"""Results from before arrows were tested on the uncut values. They show the paper's arrows, as they did then."""

import numpy as np
import xarray as xr

from histnet_dask.analyses.bayes.drawn import first_of_each_pair
from histnet_dask.stats.tables import table


def upgrade(result: xr.DataTree) -> xr.DataTree:
    if result.attrs.get("revision", 1) > 1:
        return result
    edges = {str(name): column.values for name, column in result["edges"].data_vars.items()}
    stable = edges["consensus"] | edges["undirected"]
    untested = {
        **dict.fromkeys(("supported", "causal", "assumed", "hidden_cause", "joined"), np.zeros_like(stable)),
        **dict.fromkeys(("reason", "to_settle"), np.full(len(stable), "", object)),
        "resampled": np.full(len(stable), np.nan),
        "drawn": first_of_each_pair(edges["source"], edges["target"], stable),
    }
    result["edges"] = xr.DataTree(table("edge", **edges | untested))
    options = result.attrs["options"] | {"arrows": "consensus"}
    result.attrs = result.attrs | {"options": options, "tested_on": None, "noise_known": []}
    return result
