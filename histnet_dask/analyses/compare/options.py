"""Options of comparing networks."""

from typing import Literal

from pydantic import Field

from histnet_dask.analyses.spcn.options import NetworkOptions


class CompareOptions(NetworkOptions):
    variables: Literal["auto", "common", "own"] = Field(
        "auto",
        description="Fit each network on the common variables or on its own. "
        "'auto' is own for results of one dataset, and common otherwise.",
    )
    agree: int = Field(2, ge=1, description="Networks that must have an edge, with one sign, for the consensus.")
    control: str | None = Field(
        None, description="Test each condition against this one, at the same time, and not against all the others."
    )
