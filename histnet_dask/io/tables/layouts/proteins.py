"""The layouts of proteomics tools."""

from dataclasses import replace

from histnet_dask.io.tables.layouts.record import Layout

MAXQUANT = Layout(
    name="MaxQuant",
    sign="`Protein IDs` and `Majority protein IDs`",
    columns=("protein ids", "majority protein ids"),
    id="majority protein ids",
    describing="gene names",
    values=(
        "lfq.intensity.(.+)",
        r"reporter.intensity.corrected.(\d+\D.*)",
        "reporter.intensity.corrected.(.+)",
        "ratio.h.l.normalized.(.+)",
        "ratio.m.l.normalized.(.+)",
        "intensity.(.+)",
        "ibaq.(?!peptides)(.+)",
    ),
    not_features="(REV|CON)_.*",
    flags="reverse|decoy|(potential )?contaminant|only identified by site",
    missing=0,
    may_be_counts=False,
    is_proteins=True,
    remark="decoys, contaminants and groups only identified by site are left out",
)
DIANN_REPORT = Layout(
    name="DIA-NN main report",
    sign="`Run` and `Precursor.Id`",
    columns=("run", "precursor id"),
    refusal="it has a row for each precursor in each run. Give report.pg_matrix.tsv, which --matrices writes",
)
DIANN_PROTEINS = Layout(
    name="DIA-NN protein groups",
    sign="`Protein.Group` and `Genes`",
    columns=(r"protein\.group", "genes"),
    id="protein group",
    describing="protein (ids|names)|genes|first protein description|n (proteotypic )?sequences",
    named_by_files=True,
    missing=0,
    may_be_counts=False,
    is_proteins=True,
)
DIANN_PRECURSORS = replace(
    DIANN_PROTEINS,
    name="DIA-NN precursors",
    sign="`Protein.Group` and `Precursor.Id`",
    columns=(r"protein\.group", "precursor id"),
    id="precursor id",
    describing=f"{DIANN_PROTEINS.describing}|protein group|proteotypic|(stripped|modified) sequence|precursor charge",
)
DIANN_GENES = replace(
    DIANN_PROTEINS,
    name="DIA-NN genes",
    sign="`Genes`, and `N.Sequences` or runs such as `data/x.raw`",
    columns=("(?-i:Genes)", r"n sequences|.*[/\\].+\.(raw|d)|.+\.(dia|mzml|wiff)"),
    id="genes",
    describing="n (proteotypic )?sequences",
)
SPECTRONAUT_REPORT = Layout(
    name="Spectronaut long report",
    sign="`R.FileName` and `PG.ProteinGroups`",
    columns=("r (file name|condition)", "pg protein (groups|accessions)"),
    refusal="it has a row for each protein in each run. Export a Run Pivot report with PG.Quantity",
)
SPECTRONAUT = Layout(
    name="Spectronaut",
    sign="`PG.ProteinGroups` or `PG.Genes`, and runs such as `[1] x.raw.PG.Quantity`",
    columns=("pg (protein (groups|accessions)|genes)", r".+\.pg\.(ms[12])?quantity"),
    id="pg protein (groups|accessions)",
    describing=r"pg\.\w+",
    values=tuple(rf"(?:\[\d+\]\s*|X\.\d+\.\.)?(.+)\.pg\.{level}quantity" for level in ("", "ms2", "ms1")),
    named_by_files=True,
    missing=0,
    may_be_counts=False,
    is_proteins=True,
    remark="Filtered is missing",
)
#: FragPipe's other measures stand apart from `Intensity` as they do from the sample, which tells WT_total from them.
_NO_OTHER_MEASURE = "(?!{})".format(
    "|".join(rf"(?:.*{gap})?(?:unique|total|razor){gap}(?:max lfq{gap})?intensity" for gap in (r"[\s.]", "_"))
)
FRAGPIPE = Layout(
    name="FragPipe",
    sign="`Protein ID`, `Entry Name` and `Protein Probability`",
    columns=("protein id", "entry name", "protein probability"),
    id="protein id",
    describing="gene( names)?",
    values=(
        rf"{_NO_OTHER_MEASURE}(.+?)[\s._]max lfq intensity",
        r"(.+?)[\s._]max lfq razor intensity",
        rf"{_NO_OTHER_MEASURE}(.+?)[\s._]intensity",
        r"(.+?)[\s._]razor intensity",
    ),
    flags="protein",
    flag="(contam|rev)_.*",
    missing=0,
    may_be_counts=False,
    is_proteins=True,
    remark="decoys and contaminants are left out",
)
TMT_INTEGRATOR = Layout(
    name="FragPipe's TMT-Integrator",
    sign="`Index`, `MaxPepProb` and `ReferenceIntensity`",
    columns=("index", "max pep prob", "reference intensity"),
    id="index",
    describing="number psm|max pep prob|reference intensity|gene|protein( id)?|spectrum number|(?-i:RefD?Int_).*",
    may_be_counts=False,
    is_proteins=True,
)
PROTEOME_DISCOVERER = Layout(
    name="Proteome Discoverer",
    sign="`Accession`, and abundances such as `Abundance: F1: Sample`",
    columns=("accession", r"abundances? (normalized|scaled)? f\d+(\D.*)?|abundances grouped.+"),
    id="accession",
    describing="gene symbol",
    values=(
        r"abundances normalized (f\d+.*)",
        r"abundance (f\d+.*)",
        r"abundances scaled (f\d+.*)",
        r"abundances grouped (?!(?:cv|standard error)(?:\W*[%:]|\.{3}|\s| (?:in )?percent)|count[\W_])([^\W_].*)",
    ),
    flags="contaminant",
    flag="(?i:true)",
    missing=0,
    may_be_counts=False,
    is_proteins=True,
    remark="contaminants are left out",
)

#: In the order in which they are tried.
LAYOUTS = (
    MAXQUANT,
    DIANN_REPORT,
    SPECTRONAUT_REPORT,
    SPECTRONAUT,
    DIANN_PRECURSORS,
    DIANN_PROTEINS,
    DIANN_GENES,
    FRAGPIPE,
    TMT_INTEGRATOR,
    PROTEOME_DISCOVERER,
)
