"""Comparisons from before noise was allowed for, as today's summaries and figures expect them."""

import numpy as np
import xarray as xr

from histnet_dask.analyses.compare.options import CompareOptions
from histnet_dask.analyses.spcn.upgrade import upgraded_edges, upgraded_options


def upgrade(result: xr.DataTree) -> xr.DataTree:
    if result.attrs.get("revision", 1) > 1:
        return result
    result["edges"] = xr.DataTree(upgraded_edges(result["edges"].to_dataset()))
    tested = result["differences"].to_dataset()
    result["differences"] = xr.DataTree(tested.assign(replicate_spread=xr.full_like(tested["z"], np.nan)))
    networks = {
        name: own | {"options": upgraded_options(own["options"])} for name, own in result.attrs["networks"].items()
    }
    options = upgraded_options(result.attrs["options"], CompareOptions)
    result.attrs = result.attrs | {"options": options, "networks": networks}
    return result
