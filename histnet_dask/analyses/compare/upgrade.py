"""Earlier comparisons, as today's summaries and figures expect them."""

import numpy as np
import xarray as xr

from histnet_dask.analyses.compare.options import CompareOptions
from histnet_dask.analyses.spcn.upgrade import upgraded_edges, upgraded_options
from histnet_dask.stats.tables import frame


def upgrade(result: xr.DataTree) -> xr.DataTree:
    if result.attrs.get("revision", 1) == 1:
        _from_before_noise(result)
    consensus = result["consensus"].to_dataset()
    edges = frame(result["edges"].to_dataset()[["a", "b", "pcor_corrected"]])
    means = frame(consensus[["a", "b"]]).join(edges.groupby(["a", "b"]).mean(), on=["a", "b"])["pcor_corrected"]
    result["consensus"] = xr.DataTree(consensus.assign(pcor_corrected=(consensus["pcor"].dims, means.to_numpy())))
    return result


def _from_before_noise(result: xr.DataTree) -> None:
    result["edges"] = xr.DataTree(upgraded_edges(result["edges"].to_dataset()))
    tested = result["differences"].to_dataset()
    result["differences"] = xr.DataTree(tested.assign(replicate_spread=xr.full_like(tested["z"], np.nan)))
    networks = {
        name: own | {"options": upgraded_options(own["options"])} for name, own in result.attrs["networks"].items()
    }
    options = upgraded_options(result.attrs["options"], CompareOptions)
    result.attrs = result.attrs | {"options": options, "networks": networks}
