"""The layouts that are known. The manual's table of them is written from these records."""

from dataclasses import replace

from histnet_dask.io.tables.layouts import (
    averages,
    chromhmm,
    compute_matrix,
    gene_counts,
    headerless,
    matrices,
    modkit,
    proteins,
)
from histnet_dask.io.tables.layouts.record import Layout

PLAIN = Layout(name="", sign="")
FEATURE_COUNTS = Layout(
    name="featureCounts",
    sign="`Geneid`, `Chr`, `Start`, `End`, `Strand` and `Length`. nf-core's consensus counts are such",
    columns=("geneid", "chr", "start", "end", "strand", "length"),
    base=1,
    exon_separator=";",
    id="geneid",
    named_by_files=True,
    gene_counts=True,
)
DEEPTOOLS = Layout(
    name="deepTools",
    sign="The header `#'chr'` of multiBamSummary and multiBigwigSummary, or their `.npz`",
    opening=matrices.deeptools_header,
    columns=("#'chr'",),
    base=0,
    named_by_files=True,
    empty_is_zero=True,
)
DEEPTOOLS_FROM_R = replace(
    DEEPTOOLS,
    name="deepTools through R",
    sign="`X..chr.`, as `read.delim` spells deepTools' header",
    opening=None,
    columns=(r"X\.\.chr\.",),
    heading=r"X\.(.+)\.",
)
COMPUTE_MATRIX = Layout(
    name="computeMatrix",
    sign="A first line `@{…}`, or the three header lines of `--outFileNameMatrix`",
    opening=compute_matrix.header,
    base=0,
    exon_separator=",",
    id="name",
    describing="score|group",
    named_by_files=True,
    may_be_counts=False,
    reshape=compute_matrix.BinMeans,
    remark="a sample is the mean of its bins, with nan as 0",
)
CHROMHMM_SIGNAL = Layout(
    name="ChromHMM signal",
    sign="A first line of cell type and chromosome, and a name that ends in `_signal.txt`",
    opening=chromhmm.signal_header,
    base=0,
    reshape=chromhmm.BinCoordinates,
    remark="rows are bins of --bin-size, from the chromosome's start",
)
CHROMHMM_BINARY = replace(
    CHROMHMM_SIGNAL,
    name="ChromHMM binary",
    sign="A first line of cell type and chromosome, over marks and their 0, 1 or 2",
    opening=chromhmm.binary_header,
    missing=2,
    reshape=chromhmm.BinaryBins,
)
GCT = Layout(
    name="GCT",
    sign="A first line `#1.2` or `#1.3`",
    opening=matrices.gct_header,
    remark="annotation of rows describes them, and that of samples is passed over",
)
GEO = Layout(
    name="GEO series matrix",
    sign="`!series_matrix_table_begin`",
    opening=matrices.geo_header,
    id="id ref",
    remark="samples keep their accessions, which --names can replace",
)
HTSEQ = Layout(
    name="HTSeq",
    sign="Rows such as `__no_feature`, also in a merged table",
    opening=gene_counts.htseq_header,
    not_features="(X?__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)",
    gene_counts=True,
    remark="its summary rows are no genes",
)
STAR = Layout(
    name="STAR",
    sign="Rows such as `N_unmapped`, also in a merged table",
    headerless=gene_counts.star_header,
    not_features=gene_counts.STAR_SUMMARY,
    gene_counts=True,
    reshape=gene_counts.Stranded,
    remark="its summary rows are no genes; a strand with 80% of the reads is taken alone",
)
_HOMER_COMMAND = r".*\bcmd.(annotatePeaks|analyzeRepeats).*"
HOMER = Layout(
    name="HOMER",
    sign="`PeakID (cmd=…)`, or `Peak Score` and `Focus Ratio/Region Size` or `Distance to TSS`",
    columns=(rf"{_HOMER_COMMAND}|peak score", rf"{_HOMER_COMMAND}|distance to tss|focus ratio region size"),
    base=1,
    lengths_tell_base=False,
    id="(peak id|transcript repeat id)( cmd.*)?",
    describing=(
        "peak score|focus ratio region size|not used|(detailed )?annotation( divergence)?|nearest .*|entrez id"
        r"|gene (name|alias|description|type)|copies|cpg|gc|.*distance (from|to nearest) peak.*|.*\bvs\b.*"
        "|.*best motif.*"
    ),
    heading=r"(.+?)/?[\s.]+(?:(?:tag.count|fpkm|tpm|reads)(?:\W.*)?|(?:bedgraph|wig).avg.*|\W[\d.e+]+.total.*)",
    named_by_files=True,
    remark="tag counts are the variables",
)
DIFFBIND = Layout(
    name="DiffBind",
    sign="`Conc`, `Fold` and `FDR`",
    columns=("conc", "fold", "fdr"),
    base=1,
    describing=r"conc([\W_].*)?|called\d*",
    remark="samples' counts, which `bCounts=TRUE` adds, are the variables",
)
DIFFBIND_PEAKSET = Layout(
    name="DiffBind peakset",
    sign="`CHR`, `START` and `END`, in capitals",
    columns=("(?-i:CHR)", "(?-i:START)", "(?-i:END)"),
    base=1,
)
CHIPSEEKER = Layout(
    name="ChIPseeker",
    sign="`distanceToTSS`, and `geneChr` or `geneStrand`",
    columns=("distance to tss", "gene (chr|strand)"),
    base=1,
    describing=(
        r"annotation|gene (chr|start|end|length|strand|id|name)|transcript id|ensembl|entrez id|symbol|flank .*"
        r"|V\d+"
    ),
    remark="its annotation, and a peak file's own columns (V4, V5 …), describe rows",
)
CSAW = Layout(
    name="csaw",
    sign="`num.tests`, `nWindows` or `rep.logFC`",
    columns=("(combined )?(num tests|n windows|rep log fc)",),
    base=1,
    describing=(
        r"(combined|best)\..*|num tests|num (up|down) log fc|n windows|log fc (up|down)|direction|rep (test|log fc)"
        "|best (pos|start|log fc)|log cpm|overlap|left|right"
    ),
    remark="its tests describe rows",
)
DESEQ2 = Layout(
    name="DESeq2",
    sign="`baseMean` and `log2FoldChange`",
    columns=("base mean", "log2 fold change"),
    describing="base mean|stat|weight",
    remark="its tests describe rows",
)
EDGER = Layout(
    name="edgeR",
    sign="`logFC`, `logCPM` and `PValue`",
    columns=("log fc", "log cpm", "p value"),
    describing="log cpm|unshrunk log fc|(?-i:F|LR)",
    remark="its tests describe rows",
)
LIMMA = Layout(
    name="limma",
    sign="`AveExpr` and `P.Value`",
    columns=("ave expr", "p value"),
    describing="ave expr|ci [lr]|(?-i:t|B|F)",
    remark="its tests describe rows",
)
GRANGES = Layout(
    name="GRanges",
    sign="`seqnames`, `start` and `end`",
    columns=("seqnames", "start", "end"),
    base=1,
)
CLOSED = Layout(
    name="1-based regions",
    sign="A `width` or `length` that is end − start + 1",
    base=1,
)
NF_CORE_BOOLEAN = Layout(
    name="nf-core consensus peaks",
    sign="`interval_id`, `num_peaks` and `SAMPLE.bool`, with or without HOMER's annotation",
    columns=("interval id", "num peaks", r".+\.bool"),
    base=0,
    id="interval id",
    describing=f"{HOMER.describing}|distance to tss",
    values=(r"(.+)\.bool",),
    named_by_files=True,
    truth_values=True,
    may_be_counts=False,
    remark="a variable is 1 where its sample has a peak",
)


def _quantification(name: str, id: str, sign: str, value: str, base: int | None = None) -> Layout:
    return Layout(
        name=name,
        sign=f"`{id}` and `{sign}`",
        columns=(id, sign, value),
        base=base,
        id=id,
        values=(value,),
        may_be_counts=False,
        remark=f"{value} is taken",
    )


QUANTIFICATIONS = (
    _quantification("salmon", "Name", "NumReads", "TPM"),
    _quantification("kallisto", "target_id", "est_counts", "tpm"),
    _quantification("RSEM isoforms", "transcript_id", "expected_count", "TPM"),
    _quantification("RSEM genes", "gene_id", "expected_count", "TPM"),
    _quantification("StringTie transcripts", "t_name", "cov", "FPKM", base=1),
    _quantification("StringTie genes", "Gene ID", "Coverage", "TPM", base=1),
    _quantification("GDC's STAR counts", "gene_id", "stranded_first", "tpm_unstranded"),
)
AVERAGES = Layout(
    name="bigWigAverageOverBed",
    sign="A name, then size, covered, sum, mean0 and mean that agree with each other; or several such, pasted",
    columns=("size", "covered", "sum", "mean0"),
    headerless=averages.averages_header,
    id="name",
    values=(r"mean0(?:_\d+)?",),
    may_be_counts=False,
    remark="mean0 is taken, in which bases with no value are 0",
)
MODKIT_STATS = Layout(
    name="modkit stats",
    sign="`count_valid_m` and `percent_m`, or those of another modification",
    columns=("count_valid_.+", "percent_.+"),
    base=0,
    describing="name",
    values=("percent_.+",),
    may_be_counts=False,
    reshape=modkit.Called,
    remark="percentages are taken, and are missing where there was no valid call",
)
UNION = Layout(
    name="bedtools unionbedg",
    sign="A header of `chrom`, `start` and `end` alone, over further columns",
    opening=averages.union_header,
    base=0,
    remark="--names names its columns",
)
MULTIINTER = Layout(
    name="bedtools multiinter",
    sign="`chrom`, `num` and `list`",
    columns=("chrom", "num", "list"),
    base=0,
    describing="num|list",
    named_by_files=True,
    may_be_counts=False,
)
NF_CORE_COUNTS = Layout(
    name="nf-core consensus counts",
    sign="Columns named like `x.mLb.clN.sorted.bam`, without featureCounts' own",
    columns=(r".+\.m(Lb|Rp)\.clN.*",),
    named_by_files=True,
)
INTERVALS = Layout(
    name="BED with values",
    sign="No header, and chromosome, start and end, as bedtools multicov, map and coverage write",
    headerless=headerless.intervals_header,
    base=0,
    remark="the columns of BED or of a peak file describe rows; --names names the others",
)
HEADERLESS = Layout(
    name="a table with no header",
    sign="Numbers in the first row, wherever the other rows have them",
    headerless=headerless.numbered_header,
    remark="--names names its columns",
)

#: In the order in which they are tried.
LAYOUTS = (
    FEATURE_COUNTS,
    DEEPTOOLS,
    DEEPTOOLS_FROM_R,
    COMPUTE_MATRIX,
    CHROMHMM_SIGNAL,
    CHROMHMM_BINARY,
    GCT,
    GEO,
    NF_CORE_BOOLEAN,
    MODKIT_STATS,
    HOMER,
    *QUANTIFICATIONS,
    HTSEQ,
    STAR,
    *proteins.LAYOUTS,
    DIFFBIND,
    DIFFBIND_PEAKSET,
    CHIPSEEKER,
    CSAW,
    DESEQ2,
    EDGER,
    LIMMA,
    GRANGES,
    CLOSED,
    NF_CORE_COUNTS,
    AVERAGES,
    UNION,
    MULTIINTER,
    INTERVALS,
    HEADERLESS,
)
#: Their summary rows are looked for in every table, since a merged one has nothing else to tell it by.
SUMMARISING = (HTSEQ, STAR)
