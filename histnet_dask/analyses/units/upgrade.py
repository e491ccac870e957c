"""Results of earlier releases. Those of 0.2.0 have no links, statuses or conditions."""

from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.analyses.units.schema import SCHEMA
from histnet_dask.stats.tables import table

_BLANKS = {"text": ("", object), "float": (np.nan, float), "int": (0, np.int64), "bool": (False, bool)}


def upgrade(result: xr.DataTree) -> xr.DataTree:
    """The new tables are empty, and the new columns blank."""
    for name, declared in SCHEMA.items():
        if name not in result.children and declared.optional:
            continue
        stored = result.children[name].to_dataset() if name in result.children else xr.Dataset()
        if declared.columns.keys() <= set(stored.variables):
            continue
        dimension, rows = next(iter(stored.sizes.items()), ("row", 0))
        columns = {
            column: stored[column].values if column in stored else np.full(rows, *_BLANKS[kind])
            for column, (kind, _) in declared.columns.items()
        }
        result[name] = table(str(dimension), **columns)
    if result.attrs.get("revision", 1) > 1:
        return result
    layers = {name: facts | {"zeros_missing": 0} for name, facts in result.attrs["layers"].items()}
    facts: dict[Any, Any] = result.attrs | {"layers": layers, "noise": {}, "lags": False, "dominant_shuffled": 0}
    facts["coupled"] = len(result["coupled"]["p"])
    options = {"covariate": [], "fdr": 0.05} | facts["options"]
    result.attrs = facts | {"options": options, "covariates": [], "conditions": {"": facts}}
    return result
