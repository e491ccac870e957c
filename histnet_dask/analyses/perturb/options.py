"""Options of perturbations."""

from typing import Literal

from pydantic import Field

from histnet_dask.options import Cleaning, Names, Options, Table


class PerturbOptions(Cleaning):
    control: Names = Field(
        (), description="The condition that was left alone, if it has no name such as wt or DMSO. Repeat for more."
    )
    targets: Table | None = Field(None, description="A table of condition and target: what each condition perturbs.")
    fdr: float = Field(0.05, gt=0, le=1, description="No effect or arrow has a q-value above this.")
    condition: str | None = Field(
        None, description="Where rows are samples: the column that has their conditions, if it is not 'condition'."
    )
    covariate: Names = Field((), description="Where rows are samples: compare within this column, such as plate.")
    replicate: Names = Field(
        (), description="Where rows are samples: rows that are alike in this column, such as guide, are one replicate."
    )
    transform: Literal["auto", "log", "none"] = Field(
        "auto", description="'log' is for amounts, and 'none' for logs. 'auto' takes skewed values for amounts."
    )
    spike_in: str | None = Field(
        None, description="The chromosomes or ids of a spike-in, such as 'dm6_*', if their names do not say so."
    )
    spike_reads: Table | None = Field(
        None, description="A table of condition, mark, replicate and spike_in: each library's reads of a spike-in."
    )


class RespondersOptions(Options):
    top: int = Field(20, ge=1, le=1_000_000, description="How many regions.")
