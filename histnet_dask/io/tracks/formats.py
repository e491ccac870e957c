"""The formats of tracks, one record each. The manual's table is written from them."""

from pathlib import Path

from histnet_dask.io.tracks import methylation, peaks, reads, signal
from histnet_dask.io.tracks.base import Format, Track
from histnet_dask.io.tracks.bigwig import BigWig
from histnet_dask.io.tracks.htslib import Cram, Sam


def _bam(path: Path, format: Format) -> Track:
    """Only BAM needs numba, which is slow to load."""
    from histnet_dask.io.tracks.bam import Bam

    return Bam(path, format)


_FILTERED = "unmapped, secondary, supplementary and QC-failed alignments were dropped."
_SUMMITS = "a peak with several summits was taken once, with its highest value."

#: Where a file's ending does not say, it is of the first format that its records fit.
_RECORDS = (
    Format(
        name="BAM",
        endings=("bam",),
        reader=_bam,
        holds="reads",
        takes="Fragments",
        methods=(_FILTERED,),
        revision=2,
    ),
    Format(
        name="CRAM",
        endings=("cram",),
        reader=Cram,
        holds="reads",
        takes="Fragments",
        methods=(_FILTERED,),
        revision=2,
    ),
    Format(
        name="SAM",
        endings=("sam",),
        reader=Sam,
        holds="reads",
        counts_from=1,
        takes="Fragments",
        methods=(_FILTERED,),
    ),
    Format(
        name="bigWig",
        endings=("bw", "bigwig"),
        reader=BigWig,
        holds="signal",
        takes="The records, never the zoom levels",
        is_general=True,
        by_stretches=True,
    ),
    Format(
        name="bedGraph",
        endings=("bedgraph", "bg", "bdg"),
        reader=signal.BedGraph,
        holds="signal",
        takes="Column 4",
        is_general=True,
    ),
    Format(
        name="wig",
        endings=("wig",),
        reader=signal.Wig,
        holds="signal",
        counts_from=1,
        takes="fixedStep, variableStep and bedGraph sections, in any mix",
        is_general=True,
        revision=2,
    ),
    Format(
        name="MACS",
        fits=peaks.is_macs_table,
        told_by="The header of `_peaks.xls`",
        reader=peaks.MacsTable,
        holds="signal",
        counts_from=1,
        takes="`fold_enrichment`, of a peak's highest summit",
        methods=(_SUMMITS,),
    ),
    Format(
        name="SEACR",
        fits=peaks.is_seacr,
        told_by="A place such as `chr1:100-200` in column 6",
        reader=peaks.Seacr,
        holds="signal",
        takes="The total signal ÷ the peak's length",
    ),
    Format(
        name="bedMethyl",
        endings=("bedmethyl",),
        fits=methylation.is_bed_methyl,
        told_by="single sites, with coverage and a percentage in columns 10 and 11",
        reader=methylation.BedMethyl,
        holds="methylation",
        takes="The percentage of each covered site. Of modkit's several modifications, 5mC",
    ),
    Format(
        name="Bismark",
        fits=methylation.is_bismark_coverage,
        told_by="Single sites, with a percentage and the two counts that give it",
        refines="bedGraph",
        reader=methylation.BismarkCoverage,
        holds="methylation",
        counts_from=1,
        takes="The percentage of each covered site. Also with `--zero_based`, and MethylDackel's bedGraph",
    ),
    Format(
        name="cytosine report",
        fits=methylation.is_cytosine_report,
        told_by="Bismark's position, strand, two counts and context",
        reader=methylation.CytosineReport,
        holds="methylation",
        counts_from=1,
        takes="The percentage of each covered CpG",
    ),
    Format(
        name="gappedPeak",
        endings=("gappedpeak",),
        fits=peaks.is_gapped_peak,
        told_by="BED12 and 3 numbers",
        reader=peaks.GappedPeaks,
        holds="signal",
        takes="signalValue, over the blocks. Over the whole peak in MACS's files, whose 1-base blocks are padding",
    ),
    Format(
        name="narrowPeak",
        endings=("narrowpeak", "bignarrowpeak"),
        fits=peaks.is_narrow_peak,
        told_by="BED6 and 4 numbers",
        reader=peaks.NarrowPeaks,
        holds="signal",
        takes="signalValue, of a peak's highest summit",
        methods=(_SUMMITS,),
        revision=2,
    ),
    Format(
        name="broadPeak",
        endings=("broadpeak", "bigbroadpeak"),
        fits=peaks.is_broad_peak,
        told_by="BED6 and 3 numbers",
        reader=peaks.BroadPeaks,
        holds="signal",
        takes="signalValue",
    ),
    Format(
        name="fragments",
        fits=reads.has_barcodes,
        told_by="10x's cell barcode and number of reads in columns 4 and 5",
        refines="BED",
        reader=reads.CellFragments,
        holds="reads",
        takes="One fragment a line. Those of different cells are no duplicates",
    ),
    Format(
        name="BEDPE",
        endings=("bedpe",),
        fits=reads.is_bedpe,
        told_by="Two mates in columns 1 to 6",
        reader=reads.BedPairs,
        holds="reads",
        takes="One fragment a line",
    ),
    Format(
        name="BED",
        endings=("tagalign",),
        told_by="`.bed`, if it looks like reads",
        reader=reads.BedReads,
        holds="reads",
        takes="One read a line",
    ),
)
FORMATS = {format.name: format for format in _RECORDS}
