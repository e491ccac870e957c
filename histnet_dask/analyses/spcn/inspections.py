"""The commands that look into one pair of a stored network."""

import pandas as pd

from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.results import as_current
from histnet_dask.analyses.spcn.evidence import explain, top_regions
from histnet_dask.analyses.spcn.upgrade import as_fitted
from histnet_dask.errors import HistnetError
from histnet_dask.stats.tables import frame


def explain_pair(inputs: Inputs, entry: str, a: str, b: str) -> tuple[pd.DataFrame, str]:
    return frame(explain(inputs.tree(entry), a, b)), ""


def regions_of_pair(inputs: Inputs, entry: str, a: str, b: str, top: int) -> tuple[pd.DataFrame, str]:
    """Refuses a result whose data has changed."""
    attrs = as_current(inputs.tree(entry)).attrs
    dataset = next(iter(attrs["inputs"]))
    if inputs.changed_inputs(entry):
        raise HistnetError(f"{dataset} has changed since {entry} was made. Run `histnet spcn` again.")
    found = top_regions(inputs.dataset(dataset.removeprefix("data/")), a, b, top=top, **as_fitted(attrs["options"]))
    total = float(found["contribution"].sum())
    return frame(found), f"These regions contribute {total:+.4f} of {found.attrs['pcor']:+.4f}."
