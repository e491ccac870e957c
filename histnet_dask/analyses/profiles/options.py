"""Options of clustered profiles."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from histnet_dask.io.knowledge.options import GeneSetOptions
from histnet_dask.options import Cleaning


class ProfilesOptions(Cleaning, GeneSetOptions):
    paper: ClassVar[dict[str, Any]] = {"profile": "shape"}

    profile: Literal["ranks", "shape"] = Field(
        "ranks",
        description="Cluster each mark's ranks by k-means; or, as Yu did, each region's shape whatever its height.",
    )
    clusters: int = Field(12, ge=2, le=100, description="Subclusters to cut the regions into.")
    sample: int = Field(
        30_000, ge=100, le=200_000, description="Past this many regions, cluster a sample of this size."
    )
    fold: float = Field(1.5, ge=0, description="List the gene sets that are enriched more than this.")

    @property
    def keeps_gaps(self) -> bool:
        return self.profile == "ranks"
