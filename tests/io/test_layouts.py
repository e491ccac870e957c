"""Other tools' tables. Each right value follows from the rules of the tool's format."""

import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest

from histnet_dask import HistnetError, count, read_series, read_table
from histnet_dask.io.series.layers import read_layer
from histnet_dask.io.series.options import SeriesOptions
from histnet_dask.io.tables.expression import read_quantities
from histnet_dask.io.tables.layouts.known import LAYOUTS
from histnet_dask.io.tables.names import sample_names
from tests.io.test_unfamiliar import TRIED as UNFAMILIAR

NAN = np.nan
TOTAL = "(9384553.0 Total, normalization factor = 1.07, effective total = 10000000)"


def tsv(text):
    return "".join(line.strip(" ").replace("|", "\t") + "\n" for line in text.strip("\n").splitlines())


def matrix_header(**changes):
    settings = {"bin size": [500, 500], "group_labels": ["up", "down"], "group_boundaries": [0, 1, 2]}
    return "@" + json.dumps(settings | {"sample_labels": ["A", "B.bw"], "sample_boundaries": [0, 2, 4]} | changes)


#: By layout: a file's name and text. Each has the variables A and B, two rows, and the first start at 100 if any.
FILES = {
    "featureCounts": """# Program:featureCounts v2.0.1
        Geneid|Chr|Start|End|Strand|Length|/x/A.mLb.clN.sorted.bam|B.target.markdup.sorted.bam
        g|1;1|151;101|160;120|+;+|30|3|4
        h|2|1|500|-|500|0|6""",
    "deepTools": """#'chr'|'start'|'end'|'A.bw'|'B.bigWig'
        1|100|160|3.0|4.0
        2|0|500|nan|6.0""",
    "deepTools through R": """X..chr.|X.start.|X.end.|X.A.bw.|X.B.bigWig.
        1|100|160|3|4
        2|0|500|NA|6""",
    "computeMatrix": f"""{matrix_header()}
        1|100,150|120,160|g|.|+|1.000000|5.000000|8.000000|nan
        2|0|500|h|.|-|nan|nan|6.000000|6.000000""",
    "GCT": """#1.3
        2|2|2|1
        id|symbol|gc|A|B
        batch|na|na|1|2
        g|G|0.41|3|4
        h|H|0.52|0|6""",
    "GEO series matrix": """!Series_title|"Marks, in ""stem"" cells"
        !Series_summary|"One; two"

        !Sample_title|"H3K4me3"|"input"
        !series_matrix_table_begin
        "ID_REF"|"A"|"B"
        "7157"|3|4
        "672"|0|6
        !series_matrix_table_end""",
    "HOMER": f"""PeakID (cmd=annotatePeaks.pl p.bed hg38 -d x/A/ -CpG)|Chr|Start|End|Strand|Peak Score|\
Focus Ratio/Region Size|Annotation|Distance to TSS|Entrez ID|Gene Name|CpG%|GC%|x/A/ Tag Count in given bp {TOTAL}|\
B.bedGraph bedGraph avg over given bp|CTCF Distance From Peak(sequence,strand,conservation)
        7|1|101|160|+|71|0.8|5' UTR (NM_1, exon 1 of 2)|-76|8911|G|0.02|0.4|3.00|4|
        3|2|-20|500|+|69|0.7|Intergenic|146|711|H|0.01|0.5|0.00|6|-12(CCGCG,+,0.00)""",
    "nf-core consensus counts": """gene|A.mLb.clN.sorted.bam|B.mRp.clN.sorted.bam
        g|3|4
        h|0|6""",
    "HTSeq": """||A.bam|x/B.bam
        g|G|3|4
        h|H|0|6
        __no_feature||900|800
        __alignment_not_unique||70|60""",
    "STAR": """gene|A|B
        N_unmapped|9|9
        N_noFeature|700|9
        g|3|4
        h|0|6""",
    "DiffBind": """Chr|Start|End|Conc|Conc_wt|Conc_ko|Fold|p-value|FDR|A|B|Called1|Called2
        12|1|101|160|7.1|7.9|5.2|2.7|1e-9|1e-6|3|4|2|0
        5|2|1|500|6.1|6.0|6.2|-0.2|0.5|0.9|0|6|1|2""",
    "DiffBind peakset": """CHR|START|END|A|B
        1|101|160|3|4
        2|1|500|0|6""",
    "ChIPseeker": """seqnames|start|end|width|strand|V5|A|B|annotation|geneChr|geneStart|geneEnd|geneLength|\
geneStrand|geneId|transcriptId|distanceToTSS
        1|101|160|60|*|71|3|4|Promoter (<=1kb)|1|90|900|811|1|7157|uc001.1|0
        2|1|500|500|*|12|0|6|Distal Intergenic|2|7000|9000|2001|2|672|uc002.1|8500""",
    "csaw": """seqnames|start|end|num.tests|num.up.logFC|num.down.logFC|PValue|FDR|direction|rep.test|rep.logFC|A|B
        1|101|160|4|4|0|0.001|0.01|up|2|1.5|3|4
        2|1|500|9|0|3|0.2|0.4|mixed|11|-0.3|0|6""",
    "DESeq2": """|baseMean|log2FoldChange|lfcSE|stat|pvalue|padj|A|B
        g|3.5|0.4|0.2|2|0.04|0.1|3|4
        h|3|-Inf|0.9|1.2|0.3|NA|0|6""",
    "edgeR": """gene|logFC|logCPM|F|PValue|FDR|A|B
        g|0.4|5.2|2|0.04|0.1|3|4
        h|1.1|4.9|1.2|0.3|0.5|0|6""",
    "limma": """gene|logFC|AveExpr|t|P.Value|adj.P.Val|B|A|b
        g|0.4|5.2|2|0.04|0.1|-2.5|3|4
        h|1.1|4.9|1.2|0.3|0.5|-4.1|0|6""",
    "GRanges": """seqnames|start|end|A|B
        1|101|160|3|4
        2|1|500|0|6""",
    "1-based regions": """chr|start|end|length|A|B
        1|101|160|60|3|4
        2|1|500|500|0|6""",
}


@pytest.fixture
def write(tmp_path):
    def call(text, name="table.txt"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(tsv(text).encode()) if name.endswith(".gz") else tsv(text).encode())
        return path

    return call


def values(data):
    return dict(zip(data["variable"].values, data["signal"].values.T.tolist(), strict=True))


def assert_values(data, **expected):
    assert list(values(data)) == list(expected)
    np.testing.assert_equal(values(data), expected)


@pytest.mark.parametrize("layout", FILES)
def test_a_layout_reads_as_its_plain_table(write, layout):
    data = read_table(write(FILES[layout]))
    assert {name.upper(): column for name, column in values(data).items()} == {"A": [3, 0], "B": [4, 6]}
    assert data.attrs["tool"] == layout
    assert data.attrs["notes"][0].startswith(layout)
    if "start" in data.coords:
        assert [data[name].values.tolist() for name in ("chrom", "start", "end")] == [["1", "2"], [100, 0], [160, 500]]


@pytest.mark.parametrize("layout", ["featureCounts", "computeMatrix", "GCT", "HOMER", "GEO series matrix"])
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_layout_that_a_spreadsheet_saved(write, tmp_path, layout, ending):
    rows = pd.DataFrame([dict(enumerate(line.split("\t"))) for line in tsv(FILES[layout]).splitlines()])
    rows = rows if layout == "computeMatrix" else rows.replace('^"|"$', "", regex=True)
    path = tmp_path / f"saved.{ending}"
    (rows.to_csv if ending == "csv" else rows.to_excel)(path, index=False, header=False)
    assert_values(read_table(path), A=[3, 0], B=[4, 6])


def test_a_frame_has_its_files_layout(write):
    frame = pd.read_csv(write(FILES["HOMER"]), sep="\t")
    data = read_table(frame)
    assert_values(data, A=[3, 0], B=[4, 6])
    assert (data.attrs["id"], data["start"].values[0]) == ("PeakID", 100)
    # As R's read.delim spells the names.
    assert_values(
        read_table(frame.rename(columns=lambda name: re.sub(r"\W", ".", name)).iloc[:, :-2]), **{"x.A": [3, 0]}
    )


def test_options_reach_a_layouts_columns(write):
    data = read_table(write(FILES["featureCounts"]), expression="/x/A.mLb.clN.sorted.bam")
    assert data.attrs["expression"] == "A"
    sheet = pd.DataFrame({"column": ["/x/A.mLb.clN.sorted.bam", "B"], "mark": ["x", "y"]})
    assert_values(read_table(write(FILES["featureCounts"]), samples=sheet), x=[3, 0], y=[4, 6])
    assert_values(read_table(write(FILES["HOMER"]), variable="GC%", exclude="B"), **{"GC%": [0.4, 0.5], "A": [3, 0]})
    assert_values(read_table(write(FILES["GEO series matrix"]), names="x,y"), x=[3, 0], y=[4, 6])


def test_a_width_says_that_starts_are_0_based_already(write):
    data = read_table(write("seqnames|start|end|width|A\n1|100|160|60|3\n2|5|500|495|0"))
    assert data["start"].values.tolist() == [100, 5]


@pytest.mark.parametrize(
    ("headings", "names"),
    [
        (["a/K4_REP1.mLb.clN.sorted.bam", "a/K4_REP2.mLb.clN.sorted.bam"], ["K4_REP1", "K4_REP2"]),
        (["wt.R1Aligned.sortedByCoord.out.bam", "gene_name"], ["wt.R1", "gene_name"]),
        (["K4/aligned.bam", "K27/aligned.bam"], ["K4", "K27"]),
        (["K4.bam", "K4.dedup.bam"], ["K4", "K4.dedup"]),
        (["wt/K4.bam", "ko/K4.bam", "ko/K9.bam"], ["wt_K4", "ko_K4", "ko_K9"]),
        ([r"D:\MS\t0.5h.raw", "/data/t2h.d/", "H2A.Z", "K4/K27"], ["t0.5h", "t2h", "H2A.Z", "K4/K27"]),
    ],
)
def test_samples_are_named_by_their_files(headings, names):
    assert sample_names(headings) == names


def test_compute_matrix(write):
    data = read_table(write(FILES["computeMatrix"], "matrix.gz"))
    assert (list(data["group"].values), list(data["strand"].values)) == (["up", "down"], ["+", "-"])
    assert not data["is_count"].any()
    tab = "#up:1|down:1\n#downstream:500|upstream:500\nup:1|down:1|A|A|A|B\n1|2|6|4\nnan|0|0|6"
    assert_values(read_table(write(tab)), A=[3, 0], B=[4, 6])
    ended = matrix_header(**{"nan after end": True}) + "\n1|1|9|g|.|+|3|nan|4|nan\n2|0|500|h|.|-|nan|2|6|6"
    assert_values(read_table(write(ended)), A=[3, 1], B=[4, 6])


def test_matrices_are_joined_by_place_and_not_by_order(write):
    def one(sample, *rows):
        header = matrix_header(
            sample_labels=[sample], sample_boundaries=[0, 2], group_labels=["genes"], group_boundaries=[0, len(rows)]
        )
        return write("\n".join([header, *(f"1|{at}|{at + 9}|g{at}|.|+|{v}|{v}" for at, v in rows)]), f"{sample}.gz")

    files = [one("A", (10, 1), (20, 2), (30, 3)), one("B", (40, 8), (30, 7), (10, 5))]
    for given in (files, files[0].with_name("*.gz")):
        data = read_table(given)
        assert_values(data, A=[1, 2, 3, NAN], B=[5, NAN, 7, 8])
        assert (data["start"].values.tolist(), list(data["name"].values[-2:])) == ([10, 20, 30, 40], ["g30", "g40"])
    with pytest.raises(HistnetError, match="cannot be joined"):
        read_table([files[0], one("C", (70, 1), (80, 1))])


def test_tables_with_no_ids_are_joined_only_if_equally_long(write):
    first = write("A|B\n1|5\n7|2", "a.tsv")
    assert_values(read_table([first, write("C\n4\n9", "c.tsv")]), A=[1, 7], B=[5, 2], C=[4, 9])
    with pytest.raises(HistnetError, match="2 and 3 rows"):
        read_table([first, write("C\n4\n9\n2", "c.tsv")])


def test_chromhmm(write, tmp_path, histnet, store):
    write("K562|chr1\nA|B\n0|1\n1|2\n2|0", "in/K562_chr1_binary.txt")
    write("K562|chr2\nB|A\n1|1\n0|1", "in/K562_chr2_binary.txt.gz")
    data = read_table(tmp_path / "in")
    assert_values(data, A=[0, 1, NAN, 1, 1], B=[1, NAN, 0, 1, 0])
    assert list(data["chrom"].values) == ["chr1"] * 3 + ["chr2"] * 2
    assert (data["start"].values.tolist(), data["end"].values[-1]) == ([0, 200, 400, 0, 200], 400)
    said = histnet("import", store, "t", *sorted((tmp_path / "in").iterdir()), "--bin-size", 50).err
    assert "ChromHMM binary" in said
    assert histnet("query", store, "data/t", "--columns", "end").out.split()[1:] == ["50", "100", "150", "50", "100"]

    write("H1|chr1\nA|B\n0|1", "in/H1_chr1_binary.txt")
    with pytest.raises(HistnetError, match="cell types H1, K562"):
        read_table(tmp_path / "in")
    assert_values(read_table(write("H1|chr1\nA|B\n0|2\n0|1", "H1_chr1_signal.txt")), A=[0, 0], B=[2, 1])
    with pytest.raises(HistnetError, match=r"bad_binary\.txt, line 4 has '7'"):
        read_table([write("H1|chr1\nA|B\n0|2", "good.txt"), write("H1|chr2\nA|B\n0|2\n7|1", "bad_binary.txt")])


def test_a_study_imports_a_pattern_and_sees_a_new_file(write, histnet, undrawn):
    def marks(chrom):
        rows = np.random.default_rng(chrom).integers(0, 2, (300, 3))
        write("\n".join([f"K562|chr{chrom}", "A|B|C", *("|".join(map(str, row)) for row in rows)]), f"in/{chrom}.txt")

    marks(1)
    study = write('[import]\ntable = "in/*.txt"\nname = "bins"\n[spcn]\nbootstraps = 0', "study.toml")
    assert "300 rows" in histnet("run", study).err
    marks(2)
    assert "600 rows" in histnet("run", study).err
    with pytest.raises(HistnetError, match="none of ChromHMM's"):
        read_table(study.parent)


@pytest.mark.parametrize(
    ("columns", "more"),
    [
        ("", ""),
        ("|p1", "|p2"),
        ("|p1|7.5", "|p2|1.25"),
        ("|.|0|+", "|.|0|-"),
        ("|p1|71|.|5.2|9.1|7.3", "|p2|12|.|2.5|3.3|1.2"),
        ("|p1|71|.|5.2|9.1|7.3|31", "|p2|12|.|2.5|3.3|1.2|240"),
        ("|p1|71|.|5|-1|-1|-1", "|p2|12|.|2|-1|-1|-1"),
        ("|p1|0|+|110|150|255,0,0", "|p2|0|-|0|500|0,0,255"),
        ("|p1|0|+|110|150|0|2|20,10,|0,50,", "|p2|0|-|0|0|0|1|500,|0,"),
    ],
)
def test_multicov_appends_its_counts_to_any_bed(write, columns, more):
    path = write(f"chr1|100|160{columns}|3|4\nchr2|0|500{more}|0|6")
    data = read_table(path)
    assert list(values(data).values()) == [[3, 0], [4, 6]]
    assert data["start"].values.tolist() == [100, 0]
    assert_values(read_table(path, names=["A", "B"]), A=[3, 0], B=[4, 6])


def test_other_tables_with_no_header(write):
    scored = write("1|100|160|p1|71|3|4\n1|200|500|p2|12|0|6")
    assert "if it is BED's score" in read_table(scored).attrs["notes"][0]
    assert_values(read_table(scored, names="A,B"), A=[3, 0], B=[4, 6])
    assert_values(read_table(write("1|100|160|3|30|60|0.5\n1|200|500|0|0|300|0")), column_4=[3, 0])
    assert read_table(write("22|23|58\n21|31|43\n18|31|34")).sizes["variable"] == 3
    assert read_table(write("1|0|50\n1|0|43\n1|0|34\n1|2|60")).sizes["variable"] == 3
    ensembl = read_table(write("1|10|20|5\n1|30|40|0\n1|50|60|2\nKI270728.1|0|90|1"))
    assert (ensembl["chrom"].values[-1], ensembl.sizes["variable"]) == ("KI270728.1", 1)
    genes = write("g1|3|\ng2|0|6\ng3|5|2")
    assert_values(read_table(genes), column_2=[3, 0, 5], column_3=[NAN, 6, 2])
    assert read_table(genes, names="gene,A,B").attrs["id"] == "gene"
    with pytest.raises(HistnetError, match="gives 4 names"):
        read_table(genes, names="a,b,c,d")


@pytest.mark.parametrize("first", ["time|0|6|24", "0|1|2|3"])
def test_a_header_of_numbers_is_never_taken_as_a_row(write, first):
    path = write(f"{first}\n{'g1' if first[0] == 't' else 7}|3|1|4\n{'g2' if first[0] == 't' else 2}|0|6|2")
    with pytest.raises(HistnetError, match="could be data, or a header"):
        read_table(path)
    assert read_table(path, names="A,B,C").sizes["region"] == 3


def test_statistics_and_annotation_are_no_marks(write):
    text = """chrom|start|distanceToTSS|state|A|B|FDR|log2FoldChange|KO_vs_WT.padj|A_logFC|CpG_percent
        1|100|-500|7|3|4|0.01|1.5|0.2|0.3|61
        1|900|1200|15|0|6|0.9|-0.4|0.7|1.1|48"""
    data = read_table(write(text))
    assert list(values(data)) == ["A", "B", "CpG_percent"]
    assert (data.attrs["id"], data["state"].values.tolist()) == (None, [7, 15])
    assert "distanceToTSS, state, FDR" in data.attrs["notes"][0]
    assert "state" in values(read_table(write(text), variable="state"))


@pytest.mark.parametrize("names", ["A_log2FC|B_log2FC|TPM", "A.pval|B.pval|STAT1", "FC_1|FC_2|A_score"])
def test_signal_that_is_named_like_a_statistic_stays(write, names):
    assert list(values(read_table(write(f"gene|{names}\ng|3.5|4.5|1\nh|0.5|6|9")))) == names.split("|")


@pytest.mark.parametrize(
    "text",
    [
        "A|gene|B\n3|g|4\n0|h|6\n900|__no_feature|800",
        "|gene|A|B\n0|g|3|4\n1|h|0|6\n2|N_unmapped|9|9",
        "gene|A|B\n7157|3|4\n672|0|6\nno_feature|900|800\nambiguous|5|5",
        "entrez|class|A|B\n7157|ambiguous|3|4\n672|sure|0|6",
        "Rows|2|\ngene|A|B\ng|3|4\nh|0|6",
        "Batch|1\nA|B|bin\n3|4|7\n0|6|9",
        "#'chr'|'start'|'end'|'A.bw'|'B.bw'|\n1|100|160|3|4|\n2|0|500|nan|6|",
        "#1.2\n2|2\nB|Description|Name|A\n4|17|g|3\n6|25|h|0",
    ],
)
def test_tables_that_people_have_rearranged(write, text):
    assert values(read_table(write(text))) == {"A": [3, 0], "B": [4, 6]}


@pytest.mark.parametrize("name", ["calls.tsv", "K562_chr1_binary.txt"])
@pytest.mark.parametrize(
    "text",
    [
        "My marks\nK562|chr1\nA|B\n1.0|2.0\nNA|0.0",
        "K562|chr1\nMy marks\n|\nA|B\n1|2\n2|0",
        "K562|chr1\n# Source: me\nExported today\nA|B\n1|2\n2|0",
        "K562|chr1\nA|B|Remarks\n1|2|\n2|0|checked",
    ],
)
def test_chromhmm_as_pandas_or_a_person_saves_it(write, text, name):
    data = read_table(write(text, name))
    assert_values(data, A=[1, NAN], B=[NAN, 0])
    assert (data["chrom"].values.tolist(), data["start"].values.tolist()) == (["chr1"] * 2, [0, 200])


@pytest.mark.parametrize("text", ["K562|chr1\ngene|A|B\ng|1|2\nh|2|0", "Replicate|1\nCounts\nstart|A|B\n5|1|2\n9|2|0"])
def test_small_counts_under_a_title_are_not_chromhmm(write, text):
    assert_values(read_table(write(text)), A=[1, 2], B=[2, 0])


@pytest.mark.parametrize(
    "text",
    [
        "# Source: me\ng|3\nh|5\n__no_feature|9",
        "# Source: me\ng 3\nh 5\n__no_feature 9",
        "N_noFeature|7|700|9\nN_ambiguous|6|1|2\ng|4|1|3\nh|5|0|5",
    ],
)
def test_gene_counts_with_a_line_more_or_less(write, text):
    data = read_table(write(text))
    assert data["signal"].values.tolist() == [[3], [5]]
    assert data.attrs["tool"] in ("HTSeq", "STAR")
    assert data["variable"].item() in ("column_2", "reverse")


@pytest.mark.parametrize("header", ["", "chrom|start|end|column_4\n"])
def test_points_that_group_the_thousands_of_positions(write, header):
    path = write(f"{header}chr1|950|10.000|3\nchr1|60.000|61.500|4")
    with pytest.raises(HistnetError, match=r"positions such as 60\.000"):
        read_table(path)
    assert read_table(path, decimal=",")["end"].values.tolist() == [10_000, 61_500]


def test_nf_core_boolean(write):
    text = """chr|start|end|interval_id|num_peaks|num_samples|A.bool|B.bool|A.fc|B.fc|A.start|B.start
        1|100|160|Interval_1|3|2|TRUE|TRUE|4.1;3.3|2|100;140|110
        2|0|500|Interval_2|1|1|FALSE|TRUE|NA|5.5|NA|0"""
    assert_values(read_table(write(text)), A=[1, 0], B=[1, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILES["GCT"].rpartition("\n")[0], "has 1 rows, and its first lines announce 2"),
        (FILES["GCT"].replace("2|2|2|1", "2|3|2|1"), "announces 3 samples"),
        (FILES["computeMatrix"].rpartition("\n")[0], "announce 2"),
        (FILES["computeMatrix"].replace("8.000000", "x"), "line 2: a bin has 'x'"),
        (FILES["computeMatrix"].replace("sample_labels", "labels"), "does not name its samples"),
        (FILES["GEO series matrix"].rpartition("\n")[0], "lacks its last line"),
        (re.sub(r' +"\d.*\n', "", FILES["GEO series matrix"]), "supplementary files"),
        (FILES["featureCounts"].replace("151;", "x;"), "line 3: 'x;101' is no position"),
        (re.sub(r"\|(A\|B|3\|4|0\|6)", "", FILES["DiffBind"]), r"only statistics and annotation \(DiffBind\)"),
        ("chr1|100|160|p1|71|.|5.2|9.1|7.3|31\nchr2|0|500|p2|12|.|2.5|3.3|1.2|240", "seems to be a BED file"),
        ("Run|Protein.Group|Genes|Precursor.Id|PG.MaxLFQ\nr|P1|G|AAK2|5", "pg_matrix"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(HistnetError, match=message):
        read_table(write(text))


def star(forward, reverse):
    summary = "N_unmapped|9|9|9\nN_multimapping|8|8|8\nN_noFeature|7|9000|9\nN_ambiguous|6|1|2\n"
    return summary + f"g|{forward + reverse}|{forward}|{reverse}\nh|0|0|0"


@pytest.mark.parametrize(("forward", "reverse", "reads"), [(2, 98, 98), (95, 5, 95), (52, 48, 100)])
def test_star_counts_the_strand_that_was_read(write, forward, reverse, reads):
    path = write(star(forward, reverse))
    assert read_quantities(path).values.to_dict() == {"g": reads, "h": 0}
    assert read_quantities(path, "forward").values["g"] == forward


def test_counts_of_each_sample_make_a_table_or_a_layer(write, tmp_path):
    for time, reads in ((0, 98), (2, 50)):
        write(star(1, reads), f"star/t{time}h_ReadsPerGene.out.tab")
        write(f"g|{reads}\nh|0\n__no_feature|999\n__ambiguous|5", f"htseq/t{time}h.htseq.txt")
    for folder in ("star", "htseq"):
        assert_values(read_table(tmp_path / folder / "*"), t0h=[98, 0], t2h=[50, 0])
        layer = read_layer("rna", tmp_path / folder, SeriesOptions())
        assert (layer.samples, layer.values.tolist()) == (["t0h", "t2h"], [[98, 50], [0, 0]])
    with pytest.raises(HistnetError, match="nothing names the samples"):
        read_layer("rna", write("g1|3|1\ng2|0|6"), SeriesOptions())


def test_raw_counts_as_expression_are_per_kb_of_exons(write, tmp_path, store):
    exons = [("g", 1001, 1400), ("g", 1301, 1500), ("g", 3001, 3500), ("h", 9001, 9250)]
    gtf = "\n".join(f'1|x|exon|{a}|{b}|.|+|.|gene_id "{g}"; transcript_id "{g}{a}";' for g, a, b in exons)
    sheet = pd.DataFrame({"file": [write("g|30\nh|30\n__no_feature|9")], "mark": "mRNA", "role": "expression"})
    data = count(store, sheet, annotation=write(gtf, "a.gtf"))["sheet"]
    assert data["signal"].values.ravel().tolist() == [30, 120]


QUANTIFICATIONS = {
    "salmon": "Name|Length|EffectiveLength|TPM|NumReads\nt|900|750|4.5|70",
    "kallisto": "target_id|length|eff_length|est_counts|tpm\nt|900|750|70|4.5",
    "RSEM isoforms": "transcript_id|gene_id|length|expected_count|TPM|FPKM|IsoPct\nt|g|900|70|4.5|3|100",
    "RSEM genes": "gene_id|transcript_id(s)|length|expected_count|TPM|FPKM\nt|a,b|900|70|4.5|3",
    "StringTie transcripts": "t_id|chr|strand|start|end|t_name|length|gene_id|cov|FPKM\n1|1|+|5|904|t|900|g|7|4.5",
    "StringTie genes": "Gene ID|Gene Name|Reference|Strand|Start|End|Coverage|FPKM|TPM\nt|G|1|+|5|904|7|3|4.5",
    "GDC's STAR counts": """# gene-model: GENCODE v36
        gene_id|gene_name|unstranded|stranded_first|stranded_second|tpm_unstranded|fpkm_unstranded
        N_unmapped||9|9|9||
        t|G|70|35|35|4.5|3""",
}


@pytest.mark.parametrize("tool", QUANTIFICATIONS)
def test_quantifications(write, tool):
    found = read_quantities(write(QUANTIFICATIONS[tool]))
    assert (found.values.to_dict(), found.needs_lengths) == ({"t": 4.5}, False)
    assert tool in found.what


@pytest.mark.parametrize(
    "flag", ["Reverse", "Decoy", "Potential contaminant", "Contaminant", "Only.identified.by.site"]
)
def test_maxquant_flags(write, flag):
    text = f"""Protein IDs|Majority protein IDs|Gene names|Score|Intensity|Intensity a|LFQ intensity a|LFQ intensity b|{flag}
        P1;P2;P9|P1;P2|G1;G2|7|9|9|0|5|
        P3|P3|G3|7|9|9|1|1|+
        CON__P4|CON__P4||7|9|9|1|1|
        REV__P5|REV__P5||7|9|9|1|1|"""  # noqa: E501
    layer = read_layer("protein", write(text), SeriesOptions())
    assert (layer.features.names, layer.samples) == ([["P1", "P2", "G1", "G2"]], ["a", "b"])
    np.testing.assert_equal(layer.values, [[NAN, 5]])
    assert "took LFQ intensity; left out 3 rows" in layer.note


DIANN = {
    "DIA-NN protein groups": ("Protein.Group|Genes|N.Sequences|N.Proteotypic.Sequences", "P1;P2|G1;G2|9|2"),
    "DIA-NN precursors": ("Protein.Group|Genes|Proteotypic|Precursor.Charge|Precursor.Id", "P1|G2|1|2|AAK2"),
    "DIA-NN genes": ("Genes", "G1;G2"),
}


@pytest.mark.parametrize("layout", DIANN)
def test_diann(write, layout):
    header, row = DIANN[layout]
    protein = write(f"{header}|D:\\MS\\0h.raw|/data/2h.d|6h.mzML\n{row}|5000.5|0|7000", "matrix.tsv")
    series = read_series({"rna": write("gene|0h|2h|6h\nG2|1|5|2"), "protein": protein})
    np.testing.assert_equal(series["protein"]["value"].values, [[5000.5, NAN, 7000]])
    assert list(series["links"]["source"].values) == ["G2"]
    assert layout in series.attrs["notes"][0]


def test_a_group_is_found_by_any_accession_and_a_sample_by_its_heading(write):
    rna = write("gene|0h|2h\ng|1|5\nh|3|2", "rna.tsv")
    protein = write("Protein.Group|Genes|x/a.raw|x/b.raw\nP1;P2|X|4|6\nP3|Y|7|1", "protein.tsv")
    sheet = write("sample|time\n0h|0\n2h|2\nx/a.raw|0\nx/b.raw|2", "samples.tsv")
    series = read_series({"rna": rna, "protein": protein}, links=write("gene|protein\ng|P2\nh|P3"), samples=sheet)
    assert list(series["links"]["target"].values) == ["P1;P2", "P3"]


def test_a_1_based_layer_is_linked_by_the_places_that_its_file_has(write):
    peaks = write("seqnames|start|end|0h|2h\nchr1|101|160|1|5", "peaks.tsv")
    links = write("seqnames|start|end|gene\nchr1|101|160|g")
    series = read_series({"atac": peaks, "rna": write("gene|0h|2h\ng|1|5", "rna.tsv")}, links=links)
    assert list(series["links"]["source"].values) == ["chr1:101-160"]


def test_every_layout_is_tried():
    alone = {"ChromHMM signal", "ChromHMM binary", "nf-core consensus peaks", "MaxQuant", "DIA-NN main report"}
    alone |= {"BED with values", "a table with no header", *UNFAMILIAR}
    assert sorted(layout.name for layout in LAYOUTS) == sorted({*FILES, *QUANTIFICATIONS, *DIANN, *alone})
