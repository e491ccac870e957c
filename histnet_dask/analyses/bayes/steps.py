"""A Bayesian network in a study that did not ask for one."""

from collections.abc import Sequence
from typing import Any

from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.preparing import digested
from histnet_dask.analyses.record import NotApplicable

#: Past this, a Bayesian network takes hours.
_MAX_VARIABLES = 64


def implied_options(inputs: Inputs, names: Sequence[str]) -> dict[str, Any]:
    """Constant variables, which `bayes` refuses, are left out."""
    source = inputs.dataset(names[0])
    if len(source.variables) > _MAX_VARIABLES:
        raise NotApplicable(f"With over {_MAX_VARIABLES} variables it is slow, so it runs only when asked for.")
    stats = digested(source).stats
    constant = stats.low == stats.high
    return {"exclude": [name for name, flat in zip(source.variables, constant, strict=True) if flat]}
