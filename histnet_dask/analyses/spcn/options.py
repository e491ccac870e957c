"""Options of partial correlation networks."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from histnet_dask.options import ColumnOrFile, Options, Selection, Table


class NetworkOptions(Selection):
    """Of fitting one network, and of telling two apart."""

    paper: ClassVar[dict[str, Any]] = {
        "transform": "rank",
        "noise": "ignore",
        "tolerance": 0.1,
        "expression_edges": 4,
        "bootstraps": 1000,
        "min_difference": 0.0,
        "contrasts": "apart",
    }

    transform: Literal["auto", "rank", "log", "none"] = Field(
        "auto",
        description="Applied to each variable first. 'auto' is ranks, but keeps the strengths of mostly empty tracks' "
        "peaks. 'log' is log(1 + x).",
    )
    noise: Literal["correct", "ignore"] = Field(
        "correct", description="Whether to allow for the noise that replicates and counts show."
    )
    min_pcor: float | None = Field(
        None,
        ge=0,
        lt=1,
        description="The least corrected partial correlation of an edge: by default 0.1, or 0.05 between two tracks of "
        "peaks.",
    )
    folds: int = Field(10, ge=2, le=20, description="Folds of the cross-validation.")
    votes: int | None = Field(
        None, ge=1, description="Folds that must choose an edge. By default none, or with --tolerance 70%, rounded up."
    )
    tolerance: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Choose edges by the paper's rule, which gives up this share of the range of test errors.",
    )
    fdr: float = Field(0.05, gt=0, le=1, description="No edge has a q-value above this.")
    expression_edges: int = Field(
        0, ge=0, description="Expression gets its strongest pairs until it has this many edges."
    )
    bootstraps: int | None = Field(
        None,
        ge=0,
        le=100_000,
        description="Resamples behind an interval; 0 for none. By default 1,000, or past 64 variables the jackknife.",
    )
    confidence: float = Field(0.95, gt=0, lt=1, description="Coverage of the intervals.")
    min_difference: float = Field(0.05, ge=0, lt=2, description="The least change of partial correlation that counts.")
    contrasts: Literal["together", "apart"] = Field(
        "together", description="Whether --fdr holds for the differences of all networks together, or for each two."
    )
    antibodies: Table | None = Field(
        None, description="A table of cross-reactions: an antibody's target, then what else it binds."
    )

    @property
    def votes_needed(self) -> int:
        return self.votes or -(-7 * self.folds // 10)

    @model_validator(mode="after")
    def _votes_within_folds(self) -> Self:
        if self.votes_needed > self.folds:
            raise ValueError(f"--votes {self.votes} is more than the {self.folds} folds")
        return self


class SpcnOptions(NetworkOptions):
    by: ColumnOrFile | None = Field(
        None, description="Also fit and compare classes of regions: a column's name, or a BED file of classes."
    )
    complexes: Table | None = Field(None, description="CORUM, or a table of complex and subunits, to mark known pairs.")


class RegionsOptions(Options):
    top: int = Field(20, ge=1, description="How many regions.")
