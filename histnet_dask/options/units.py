"""Options of multi-omics series and their protein-coding units."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from histnet_dask.options.base import Analysis, Names, Options, Paths


class SeriesOptions(Options):
    links: Paths = Field((), description="A table that links two adjacent layers. Repeat for more.")
    samples: Path | None = Field(
        None, description="A sheet with the columns sample, time, replicate and, if needed, layer and subject."
    )
    genes: Path | None = Field(
        None, description="A table of the last layer's transcripts and their genes: each gene's form one unit."
    )
    annotation: Path | None = Field(
        None,
        description="GTF, GFF3, BED12, refGene or refFlat: links peaks by their places, and proteins by their genes.",
    )
    distance: int = Field(3000, ge=0, description="With --annotation, a peak is linked to the TSSs within this.")
    id_map: Paths = Field((), description="With --annotation, a table that gives proteins' ids their genes.")
    exclude: Names = Field((), description="Leave this column out of the layers that have it. Repeat for more.")
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, where the numbers leave it in doubt."
    )


class GeneSetOptions(Analysis):
    gene_sets: Paths = Field((), description="Gene sets, as a GMT file. Repeat for more.")
    id_map: Paths = Field((), description="A table whose rows give one gene's ids and symbol. Repeat for more.")


class UnitsOptions(GeneSetOptions):
    paper: ClassVar[dict[str, Any]] = {
        "normalise": "none",
        "test": "fisher",
        "interpolate": "spline",
        "dominant": "any",
        "permute": "tests",
    }

    normalise: Literal["auto", "none"] = Field(
        "auto", description="'auto' logs linear values and evens out depth, in layers of 500 features or more."
    )
    test: Literal["surrogate", "fisher"] = Field("surrogate", description="p-values from look-alikes, or Fisher's z.")
    alpha: float = Field(0.05, gt=0, le=0.25, description="A test is violated where p is at most this.")
    fisher_n: int | None = Field(
        None, ge=4, description="N of Fisher's z; by default the samples, or the interpolated times."
    )
    interpolate: Literal["linear", "spline"] = Field(
        "linear", description="'linear' fills only what is lacking; 'spline' goes to every half hour."
    )
    dominant: Literal["associated", "any"] = Field(
        "associated", description="Whether a dominant transcript must itself be associated with its protein."
    )
    permute: Literal["units", "tests"] = Field("units", description="What comparisons of rates take as independent.")
    max_unit: int = Field(500, ge=2, le=5000, description="Units with more features are left out, and named.")
    appris: Path | None = Field(None, description="APPRIS's table of principal isoforms.")
    complexes: Path | None = Field(None, description="CORUM's table of protein complexes.")
    tfs: Path | None = Field(None, description="A table of peaks and the transcription factors that bind them.")
