"""Networks of earlier revisions, as today's summaries and figures expect them."""

from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.analyses.spcn.options import NetworkOptions, SpcnOptions
from histnet_dask.analyses.spcn.statuses import EDGE, UNDECIDED
from histnet_dask.stats.tables import table


def upgraded_edges(edges: xr.Dataset) -> xr.Dataset:
    own = {str(name): column.values for name, column in edges.data_vars.items()}
    pairs = len(own["kept"])
    return table(
        "pair",
        **own,
        status=np.where(own["kept"], EDGE, UNDECIDED),
        pcor_corrected=own["pcor"],
        corrected_low=own["low"],
        corrected_high=own["high"],
        fragile_to=np.full(pairs, "", object),
        fragile_below=np.full(pairs, np.nan),
    )


def upgraded_options(options: dict[str, object], model: type[NetworkOptions] = SpcnOptions) -> dict[str, object]:
    """What was the only way then is the paper's preset now."""
    return model.parse({"preset": "paper"}).as_json() | options


def as_fitted(options: dict[str, Any]) -> dict[str, Any]:
    """A result's options. One of 0.3.0 lacks these, and took nothing out."""
    return {"covariate": (), "shared": "keep", "gaps": "drop"} | options


def with_cautions(edges: xr.Dataset) -> xr.Dataset:
    """Before revision 4, edges had none, and the q-value that they passed was not stored."""
    return edges.assign(corrected_log10_q=edges["log10_q"], caution=xr.full_like(edges["fragile_to"], "", object))


def upgrade(result: xr.DataTree) -> xr.DataTree:
    if result.attrs.get("revision", 1) == 1:
        edges = upgraded_edges(result["edges"].to_dataset())
        result["edges"] = xr.DataTree(edges.assign(complex=edges["fragile_to"]))
        result.attrs = result.attrs | {"options": upgraded_options(result.attrs["options"])}
    for name in {"edges", "strata_edges"} & result.children.keys():
        result[name] = xr.DataTree(with_cautions(result[name].to_dataset()))
    return result
