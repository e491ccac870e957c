"""Options of counting tracks in regions."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from histnet_dask.io.tracks.options import TrackOptions
from histnet_dask.options import File, KindOptions, Names, Table


class CountOptions(KindOptions, TrackOptions):
    paper: ClassVar[dict[str, Any]] = {"select": "representative"}

    regions: Names = Field(
        ("tss:2000",),
        min_length=1,
        description="tss:W, tss:UP,DOWN, body, bins:W or a file of regions. Repeat for several datasets from one pass.",
    )
    annotation: File | None = Field(None, description="Genes, as GTF, GFF3, BED12, bigBed, SAF, refGene or refFlat.")
    genes: Table | None = Field(
        None, description="A table of transcripts and their genes, where the annotation has none."
    )
    per: Literal["gene", "transcript"] = Field("gene", description="What each region is of.")
    select: Literal["all", "representative"] = Field(
        "all", description="'representative' keeps one of overlapping genes, and none under 2 kb."
    )
    min_dnase: float = Field(0, ge=0, description="Leave out regions with less than this of the mark named DNase.")
    chrom_sizes: File | None = Field(None, description="Chromosomes and their lengths, where no track has them.")
    chrom_aliases: Table | None = Field(
        None, description="A table with the names of one chromosome on each line, such as UCSC's chromAlias."
    )
    blacklist: File | None = Field(
        None, description="A BED file: reads that touch it are dropped, and signal in it is 0."
    )
    normalise: Literal["auto", "length", "none"] = Field(
        "auto", description="Counts per kb: 'auto' for gene bodies and BED regions of unequal length."
    )
    preset: Literal["default", "paper"] = Field("default", description="'paper' selects genes as Lasserre did.")
