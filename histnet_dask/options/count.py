"""Options of counting tracks in regions."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from histnet_dask.options.base import Names, Options


class CountOptions(Options):
    paper: ClassVar[dict[str, Any]] = {"select": "representative"}

    regions: Names = Field(
        ("tss:2000",),
        min_length=1,
        description="tss:W, tss:UP,DOWN, body, bins:W or a BED file. Repeat for several datasets from one pass.",
    )
    annotation: Path | None = Field(None, description="Genes, as GTF, GFF3, BED12, refGene or refFlat.")
    genes: Path | None = Field(
        None, description="A table of transcripts and their genes, where the annotation has none."
    )
    per: Literal["gene", "transcript"] = Field("gene", description="What each region is of.")
    select: Literal["all", "representative"] = Field(
        "all", description="'representative' keeps one of overlapping genes, and none under 2 kb."
    )
    min_dnase: float = Field(0, ge=0, description="Leave out regions with less than this of the mark named DNase.")
    chrom_sizes: Path | None = Field(None, description="Chromosomes and their lengths, where no track has them.")
    min_mapq: int = Field(0, ge=0, le=255, description="Drop alignments of lower mapping quality.")
    duplicates: Literal["keep", "drop"] = Field(
        "keep", description="'drop' drops marked alignments, and repeated reads of BED files."
    )
    extend: int = Field(0, ge=0, le=100_000, description="Extend single reads to this length, from their 5′ ends.")
    max_fragment: int = Field(2000, ge=1, description="A pair that spans more is counted as its first read.")
    blacklist: Path | None = Field(
        None, description="A BED file: reads that touch it are dropped, and signal in it is 0."
    )
    binned: bool = Field(False, description="bedGraph, wig and bigWig files hold counts per bin: use Yu's rule.")
    normalise: Literal["auto", "length", "none"] = Field(
        "auto", description="Counts per kb: 'auto' for gene bodies and BED regions of unequal length."
    )
    preset: Literal["default", "paper"] = Field("default", description="'paper' selects genes as Lasserre did.")
