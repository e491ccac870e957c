"""Layouts under their tools' options, tables of no known layout, and what must not become one."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pyBigWig
import pytest

from histnet_dask import HistnetError, count, import_table, read_series, read_table
from histnet_dask.counting.samples import read_samples
from histnet_dask.io.series.layers import read_layer
from histnet_dask.io.series.options import SeriesOptions
from histnet_dask.io.tables import r_objects

NAN = np.nan
#: Each has the samples A and B, and the proteins P1 and P2 of the genes G1 and G2. P2 was not found in A.
PROTEINS = {
    "Spectronaut": """PG.ProteinGroups|PG.Genes|PG.MolecularWeight|[1] A.raw.PG.NrOfPrecursorsIdentified|\
[1] A.raw.PG.Quantity|[2] B.htrms.PG.Quantity
        P1|G1|5e4|9|3|4
        P2|G2|7e4|0|Filtered|6""",
    "FragPipe": """Protein|Protein ID|Entry Name|Gene|Protein Length|Protein Probability|Combined Spectral Count|\
A Spectral Count|A Intensity|B Intensity|A MaxLFQ Intensity|B MaxLFQ Intensity
        sp/P1/X|P1|X|G1|459|1.0|7|2|30|40|3|4
        contam_sp/P9/T|P9|T|TRY|231|1.0|9|5|70|70|7|7
        sp/P2/Y|P2|Y|G2|962|0.9|1|0|0.0|60|0.0|6""",
    "FragPipe's TMT-Integrator": """Index|NumberPSM|Gene|MaxPepProb|ReferenceIntensity|A|B
        P1|12|G1|1.0|18.2|3|4
        P2|2|G2|0.99|15.1|NA|6""",
    "Proteome Discoverer": """Accession|Contaminant|Gene Symbol|Coverage [%]|# PSMs|Abundance Ratio: (b) / (a)|\
Abundance: F1: A|Abundances (Normalized): F1: A|Abundances (Normalized): F2: B|Abundances Count: F1: A
        P1|False|G1|40|12|1.3|30|3|4|5
        P9|True|TRY|80|90|1.0|70|7|7|9
        P2|False|G2|7|2|100|||6|""",
}
TRIED = [*PROTEINS, "Spectronaut long report", "bigWigAverageOverBed", "bedtools unionbedg", "bedtools multiinter"]
TRIED += ["modkit stats"]


@pytest.fixture
def write(tmp_path):
    def call(text, name="table.txt"):
        lines = [line.strip(" ").replace("|", "\t") for line in text.splitlines()]
        (tmp_path / name).write_text("\n".join(lines) + "\n", "utf-8")
        return tmp_path / name

    return call


def holds(data, **expected):
    found = dict(zip(data["variable"].values, data["signal"].values.T.tolist(), strict=True))
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("tool", PROTEINS)
def test_a_table_of_proteins(write, tool):
    layer = read_layer("protein", write(PROTEINS[tool]), SeriesOptions())
    assert [sample[-1] for sample in layer.samples] == ["A", "B"]
    np.testing.assert_equal(layer.values, [[3, 4], [NAN, 6]])
    assert (layer.features.ids, list(layer.features.find("G2"))) == (["P1", "P2"], [1])
    assert tool in layer.note


def test_another_of_a_tools_measures(write):
    path = write(PROTEINS["FragPipe"].replace("MaxLFQ Intensity", "Unique Intensity"))
    holds(read_table(path), A=[30, NAN], B=[40, 60])
    holds(read_table(path, values="* Unique Intensity"), A=[3, NAN], B=[4, 6])


def test_a_long_report_and_two_tools_in_one_table_are_refused(write, tmp_path):
    with pytest.raises(HistnetError, match="Run Pivot"):
        read_table(write("R.FileName|PG.ProteinGroups|PG.Quantity\nA|P1|3\nB|P1|4"))
    merged = write("Protein IDs|Majority protein IDs|LFQ intensity A|Accession|Abundance: F1: A\nP1|P1|3|P1|9")
    with pytest.raises(HistnetError, match=r"MaxQuant \(LFQ intensity A\) and Proteome Discoverer .*--values"):
        import_table(tmp_path / "s.zarr", "d", merged)
    assert not (tmp_path / "s.zarr").exists()
    holds(read_table(merged, values="LFQ intensity *"), A=[3])


def test_homer_under_its_options(write):
    peaks = """PeakID (cmd=annotatePeaks.pl p hg38 -nogene -cons)|Chr|Start|End|Strand|Peak Score|Avg PhastCons|\
t/A/ Tag Count in given bp (9.0 Total)|CTCF Best Motif log-odds Score|t/B/ Tag Count in given bp (8.0 Total)
        p|1|101|160|+|7|0.2|3|8.1|4"""
    genes = """Transcript/RepeatID (cmd=analyzeRepeats.pl rna hg38 -raw)|chr|start|end|strand|Length|Copies|\
Annotation/Divergence|t/A/ (900.0 total)|t/B/ (800.0 total)
        NM_1|1|101|160|+|59.0|1|G|3.000|4.000"""
    for text in (peaks, genes):
        holds(data := read_table(write(text)), A=[3], B=[4])
        assert data["start"].values.tolist() == [100]


def test_feature_counts_under_its_options(write):
    data = read_table(
        write("""Geneid|Chr|Start|End|Strand|Length|level|A.bam|B.bam
        g|X;Y;X|901;11;701|950;60;750|+;+;+|150|2|3|4""")
    )
    holds(data, A=[3], B=[4])
    assert [data[name].item() for name in ("chrom", "start", "end")] == ["X", 700, 950]
    assert "1 rows have exons on several chromosomes" in data.attrs["notes"][0]
    junctions = write("PrimaryGene|Site1_chr|Site1_location|Site2_location|A.bam|B.bam\ng|chr1|100|900|3|4")
    holds(read_table(junctions), **{"A.bam": [3], "B.bam": [4]})


@pytest.mark.parametrize("lengths", ["[10, 10]|upstream:[10, 10]|bin size:[10, 10]", "10|upstream:10|bin size:10"])
def test_samples_of_one_label_are_not_averaged(write, lengths):
    with pytest.raises(HistnetError, match=r"several samples labelled x.*--samplesLabel"):
        read_table(write(f"#genes:1\n#downstream:{lengths}\ngenes:1|x|x|x|x\n1|1|9|9"))
    holds(read_table(write(f"#genes:1\n#downstream:{lengths}\ngenes:1|x|x|y|y\n1|3|9|9")), x=[2], y=[9])


def test_averages_over_a_bed_file(write):
    first = write("g|200|100|600|3|6\nh|500|0|0|0|0", "A.tab")
    second = write("h|500|500|3000|6|6|1|9\ng|200|160|800|4|5|0|7", "B.tab")
    holds(read_table([first, second]), A=[3, 0], B=[4, 6])
    holds(read_table(first, values="mean"), mean=[6, 0])


@pytest.mark.skipif(not shutil.which("bedtools"), reason="needs bedtools")
def test_what_bedtools_writes(write, tmp_path):
    write("chr1|0|100|a|0|+\nchr1|200|300|b|0|-", "a.bed")
    write("chr1|10|40|1.5\nchr1|40|90|2.5", "x.bg")
    write("chr1|20|40|7", "y.bg")
    write("chr1|150|160|g|5|+", "g.bed")

    def made(line, **options):
        subprocess.run(f"bedtools {line} > out.txt", shell=True, check=True, cwd=tmp_path)
        return read_table(tmp_path / "out.txt", **options)

    holds(made("unionbedg -header -i x.bg y.bg", names="x,y"), x=[1.5, 1.5, 2.5], y=[0, 7, 0])
    holds(made("unionbedg -filler N/A -i y.bg x.bg", names="y,x"), y=[NAN, 7, NAN], x=[1.5, 1.5, 2.5])
    holds(made("multiinter -header -names x y -i x.bg y.bg"), x=[1, 1, 1], y=[0, 1, 0])
    assert made("multiinter -i x.bg y.bg").sizes["variable"] == 2
    twice = "coverage -a a.bed -b x.bg | bedtools coverage -a - -b y.bg"
    holds(made(twice, names="x,y"), x=[2, 0], y=[1, 0])
    holds(made(f"{twice} | bedtools closest -d -a - -b g.bed", names="x,y"), x=[2, 0], y=[1, 0])
    with pytest.raises(HistnetError, match="--no-value zero"):
        made("map -a a.bed -b x.bg -c 4 -o mean")
    holds(made("map -a a.bed -b x.bg -c 4 -o mean", no_value="zero", names="x"), x=[2, 0])
    with pytest.raises(HistnetError, match="several rows for each region"):
        made("coverage -d -a a.bed -b x.bg")


def test_a_family_of_values_is_taken_and_the_rest_is_named(write):
    path = write("gene|hydropathy|Area a|Area b|Area c|mRNA\ng|0.3|1.5|2|3|9\nh|0.7|4|5|6|8")
    data = read_table(path)
    assert data["variable"].values.tolist() == ["Area a", "Area b", "Area c", "mRNA"]
    assert "hydropathy" in data.attrs["notes"][0]
    assert read_table(path, values="*").sizes["variable"] == 5
    assert read_table(path, variable="hydropathy").sizes["variable"] == 5
    with pytest.raises(HistnetError, match=r"matches no column.*Area a"):
        read_table(path, values="Height *")


def test_two_measures_of_the_same_tracks_need_a_pattern(write):
    path = write("gene|K4_mean|K4_max|K9_mean|K9_max\ng|1.5|7|2|8\nh|4|9|5|6")
    with pytest.raises(HistnetError, match=r"'\*_mean' \(K4_mean.*'\*_max' .*--values '\*_mean'"):
        read_table(path)
    holds(read_table(path, values="*_mean"), K4=[1.5, 4], K9=[2, 5])
    holds(read_table(path, values="K4*"), K4_mean=[1.5, 4], K4_max=[7, 9])
    holds(read_table(path, exclude=["K4_max", "K9_max"]), K4_mean=[1.5, 4], K9_mean=[2, 5])


def test_a_layer_leaves_out_what_describes_its_features():
    samples = [f"{time}h_rep{k}" for time in (0, 2, 6) for k in (1, 2)]
    rna = pd.DataFrame(np.random.default_rng(0).random((5, 6)), pd.Index([*"abcde"], name="gene"), samples)
    described = rna.assign(**{"Protein Length": 300, "MW [kDa]": 33.5, "hydropathy": 0.1})
    series = read_series({"rna": rna, "protein": described})
    assert series["protein"]["sample"].values.tolist() == samples
    assert series.attrs["unlisted"]["protein"] == ["hydropathy"]
    with pytest.raises(HistnetError, match="--samples"):
        read_series({"rna": rna, "protein": rna.assign(untreated=1.0)})
    both = pd.concat([rna.add_prefix("Area "), 2 * rna.add_prefix("iBAQ ")], axis=1)
    with pytest.raises(HistnetError, match=r"--values 'protein=Area \*'"):
        read_series({"rna": rna, "protein": both})
    chosen = read_series({"rna": rna, "protein": both}, values="protein=iBAQ *")
    np.testing.assert_allclose(chosen["protein"]["value"], 2 * rna)


@pytest.mark.parametrize(("meaning", "value"), [("zero", 0), ("missing", NAN)])
def test_a_mark_for_no_value_means_what_the_user_says(write, meaning, value):
    data = read_table(write("gene|note|A|B\ng|-|3|n.d.\nh|x|-|6\ni|y|1|2"), no_value=meaning)
    holds(data, A=[3, value, 1], B=[value, 6, 2])
    assert data["note"].values.tolist() == ["-", "x", "y"]


def test_whole_row_names_from_r_are_ids():
    frame = pd.DataFrame({"a": [1.5, 2], "b": [3, 4]})
    assert read_table(r_objects._frame(frame.set_axis([7157, 672])))["row_id"].values.tolist() == [7157, 672]
    assert "row_id" not in read_table(r_objects._frame(frame.set_axis([1, 2]))).coords


def test_ids_match_however_accents_and_spaces_were_typed():
    def layer(*ids):
        return pd.DataFrame(np.eye(2, 4), pd.Index(ids, name="id"), ["0h_r1", "0h_r2", "2h_r1", "2h_r2"])

    links = pd.DataFrame({"rna": ["ge\u0300ne", "a\u00a0b"], "protein": ["p", "q"]})
    series = read_series({"rna": layer("g\u00e8ne", "a b"), "protein": layer("p", "q")}, links=[links])
    assert series["links"]["target"].values.tolist() == ["p", "q"]


def test_patterns_on_both_strands_are_no_methylation(write, tmp_path):
    write("chr1|100|101|-,-,C|8|.|100|101|255,0,0|8|100.00|8|0|0|0|0|0|0", "hemi.bed")
    with pytest.raises(HistnetError, match="pileup-hemi"):
        count(tmp_path / "s.zarr", write("file|mark\nhemi.bed|mC"), regions=str(write("chr1|0|1000", "r.bed")))


def test_nf_core_turns_spaces_into_underscores(write, tmp_path):
    (tmp_path / "T_cell_REP1.mLb.clN.sorted.bam").touch()
    [sample] = read_samples(write("sample|fastq_1|replicate\nT cell|a.fastq.gz|1")).samples
    assert sample.file.name == "T_cell_REP1.mLb.clN.sorted.bam"


ENCODE = """File accession|Output type|File assembly|Experiment accession|Assay|Biosample term name|\
Biosample treatments|Experiment target|Biological replicate(s)|Technical replicate(s)
    F1|fold change over control|GRCh38|E1|Histone ChIP-seq|K562||H3K4me3-human|1|1_1
    F2|fold change over control|GRCh38|E1|Histone ChIP-seq|K562||H3K4me3-human|2|2_1
    F3|fold change over control|GRCh38|E1|Histone ChIP-seq|K562||H3K4me3-human|1, 2|1_1, 2_1
    F4|signal p-value|GRCh38|E1|Histone ChIP-seq|K562||H3K4me3-human|1|1_1
    F5|read-depth normalized signal|GRCh38|E2|DNase-seq|K562|||1|1_1
    F6|signal|GRCh38|E3|Control ChIP-seq|K562|||1|1_1
    F7|reads||E4|Histone ChIP-seq|K562||H3K9me3-human|1|1_1"""


def test_encodes_metadata_is_a_sheet(write, tmp_path):
    sheet = write(ENCODE, "metadata.tsv")
    with pytest.raises(HistnetError, match="ENCODE's table of files, but none"):
        read_samples(sheet)
    for k in range(1, 7):
        with pyBigWig.open(str(tmp_path / f"F{k}.bigWig"), "w") as file:
            file.addHeader([("chr1", 100)])
    read = read_samples(sheet)
    assert [(s.file.stem, s.dataset, s.mark, s.role) for s in read.samples] == [
        ("F1", "K562", "H3K4me3", ""),
        ("F2", "K562", "H3K4me3", ""),
        ("F5", "K562", "DNase-seq", ""),
        ("F6", "K562", "Input", "control"),
    ]
    assert "no alignments or signal lie beside it for E4" in read.note
    treated = read_samples(write(ENCODE.replace("K562||H3K4me3-human|2", "K562|IFN|H3K4me3-human|2")))
    assert {sample.dataset for sample in treated.samples} == {"K562-untreated", "K562-IFN"}
    with pytest.raises(HistnetError, match="GRCh38, hg19"):
        read_samples(write(ENCODE.replace("GRCh38|E2", "hg19|E2")))
    with pytest.raises(HistnetError, match="same reads, from several analyses of E1"):
        read_samples(write(ENCODE.replace("signal p-value", "fold change over control")))


def test_a_sheet_and_links_as_spreadsheets_save_them():
    samples = ["a", "b", "c", "d"]
    layer = pd.DataFrame(np.eye(3, 4), pd.Index([*"xyz"], name="id"), samples)
    mice = ["souris\u00a0\u00e9", "m", "souris e\u0301", "m"]
    sheet = pd.DataFrame({"sample": samples, "time": [0, 0, 2, 2], "replicate": mice})
    links = pd.DataFrame({"rna": [*"xyz"], "protein": [*"xyz"], "distance": ["1.200", "-35,000", "1\u00a0500"]})
    series = read_series({"rna": layer, "protein": layer}, samples=sheet, links=[links])
    assert series["rna"]["replicate"].values.tolist() == ["souris \u00e9", "m"] * 2
    assert series["links"]["distance"].values.tolist() == [1200, 35000, 1500]


def encode_samples(write, *experiments):
    """Each experiment is its assay, target, treatment, and its modification's method, category and target."""
    header = "File accession|Output type|Experiment accession|Biosample term name|Assay|Experiment target"
    modified = "|".join(f"Biosample genetic modifications {part}" for part in ("methods", "categories", "targets"))
    rows = [f"F{k}|alignments|E{k}|K562|{own}" + "|" * (5 - own.count("|")) for k, own in enumerate(experiments)]
    for k in range(len(rows)):
        write("", f"F{k}.bam")
    sheet = read_samples(write("\n".join([f"{header}|Biosample treatments|{modified}", *rows])))
    return [(s.design.condition, s.mark, s.role) for s in sorted(sheet.samples, key=lambda s: s.file)], sheet.note


def test_encodes_modifications_are_conditions_and_its_assays_are_kept_apart(write):
    found, _ = encode_samples(
        write,
        "Histone ChIP-seq|H3K27ac-human",
        "Histone ChIP-seq|H3K27ac-human||CRISPR|deletion|/targets/EP300-human/",
        "TF ChIP-seq|CTCF-human",
        "shRNA RNA-seq|CTCF-human||RNAi|interference|/targets/CTCF-human/",
        "shRNA RNA-seq|Non-specific target control-human",
        "eCLIP|CTCF-human",
        "Control eCLIP|CTCF-human",
        "Control ChIP-seq",
        "TF ChIP-seq|MYC-human",
        "CUT&RUN|MYC-human",
    )
    assert found == [
        ("untreated", "H3K27ac", ""),
        ("CRISPR deletion EP300", "H3K27ac", ""),
        ("untreated", "CTCF", ""),
        ("RNAi interference CTCF", "shRNA RNA-seq", ""),
        ("Non-specific target control", "shRNA RNA-seq", ""),
        ("untreated", "CTCF eCLIP", ""),
        ("untreated", "CTCF Control eCLIP", "control"),
        ("untreated", "Input", "control"),
        ("untreated", "MYC TF ChIP-seq", ""),
        ("untreated", "MYC CUT&RUN", ""),
    ]


def test_a_tag_is_no_condition_and_a_degron_is(write):
    def inserted(gene):
        return f"CRISPR|insertion|/targets/{gene}-human/"

    tagged = [f"TF ChIP-seq|{gene}-human||{inserted(gene)}" for gene in ("ATF1", "RAD21")]
    found, note = encode_samples(write, *tagged, f"Control ChIP-seq|||{inserted('ATF1')}", "Control ChIP-seq")
    assert found == [("", "ATF1", ""), ("", "RAD21", ""), *[("", "Input", "control")] * 2]
    assert "several experiments are taken as replicates of Input" in note
    found, _ = encode_samples(write, *tagged, f"Histone ChIP-seq|H3K27ac-human|auxin|{inserted('RAD21')}")
    assert [own[0] for own in found] == ["untreated", "CRISPR insertion RAD21", "CRISPR insertion RAD21 auxin"]


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ("K4_R132:1 K4_R172:1", "R132:1 R172:1"),
        ("K4_R17:1 K4_R26:1", "R17:1 R26:1"),
        ("K4_R1881: K4_DMSO:", "R1881: DMSO:"),
        ("K4_R1:1 K4_R1:2 K4_R2:1 K4_R2:2", "R1:1 R1:2 R2:1 R2:2"),
        ("WT_K4_R1: WT_K4_R2: KO_K4_R1:", "WT: WT: KO:"),
        ("WT_REP1:1 WT_REP2:1 KO_REP3:1", "WT:1 WT:2 KO:3"),
    ],
)
def test_an_ending_of_an_nf_core_sample_is_not_always_its_replicate(write, samples, expected):
    rows = [f"{own.replace(':', '|')}|K4|a.fq|{write('', f'{k}.bam')}" for k, own in enumerate(samples.split())]
    sheet = read_samples(write("\n".join(["sample|replicate|antibody|fastq_1|file", *rows])))
    assert [f"{s.design.condition}:{s.replicate}" for s in sheet.samples] == expected.split()


def test_a_residue_is_no_replicate_in_a_table(write):
    holds(read_table(write("gene|K4_R132|K4_R172\ng|3|4")), K4_R132=[3], K4_R172=[4])


def test_nf_cores_peaks_with_homers_annotation(write):
    data = read_table(
        write("""chr|start|end|interval_id|num_peaks|A.bool|B.bool|A.fc|A.start|Peak Score|Distance to TSS|Gene Name
        1|100|160|Interval_1|1|TRUE|FALSE|4.1|100|0|-76|G""")
    )
    holds(data, A=[1], B=[0])
    assert [data[name].item() for name in ("start", "Distance_to_TSS", "Gene_Name")] == [100, -76, "G"]


def peaks_with(write, columns, name="table.txt", slop=0, **changes):
    """A narrowPeak's first so many columns, as MACS fills them, and then those that are new in `changes`."""
    rng = np.random.default_rng(0)
    start, length, p = np.arange(1, 41) * 10_000, rng.integers(300, 900, 40), rng.uniform(5, 50, 40)
    own = {"chrom": "chr1", "start": start - slop, "end": start + length + slop, "name": start.astype(str) + "p"}
    own |= {"score": (10 * p).astype(int), "strand": ".", "signal": p**0.5, "p": p, "q": p - np.log10(p) - 2}
    frame = pd.DataFrame(own | {"summit": length // 2}).iloc[:, :columns].assign(**changes)
    return write(frame.to_csv(sep="|", header=False, index=False), name)


MEANS, MORE_MEANS = np.random.default_rng(1).uniform(0, 50, (2, 40)).round(3).tolist()
COUNTS = list(range(20, 60))


@pytest.mark.parametrize(
    ("columns", "changes", "added"),
    [
        (9, {}, [MEANS, MORE_MEANS]),
        (9, {"q": -1}, [MEANS]),
        (9, {}, [[0, 1] * 20, MEANS]),
        (10, {}, [MEANS, COUNTS]),
        (10, {"summit": -1, "slop": 500}, [MEANS]),
        (6, {"strand": "+"}, [MEANS, MORE_MEANS, MEANS[::-1], COUNTS]),
        (6, {}, [MEANS, MORE_MEANS, MEANS[::-1], MORE_MEANS[::-1]]),
    ],
)
def test_a_peaks_own_statistics_are_told_from_what_bedtools_added(write, columns, changes, added):
    data = read_table(peaks_with(write, columns, **changes, **{f"added_{j}": own for j, own in enumerate(added)}))
    assert data["signal"].values.T.tolist() == added


def test_columns_that_may_be_a_peaks_own_need_names(write):
    widened = peaks_with(write, 10, slop=500, A=COUNTS)
    with pytest.raises(HistnetError, match=r"column_10 could be a peak's own summit.*--names"):
        read_table(widened)
    holds(read_table(widened, names="A"), A=COUNTS)
    holds(read_table(peaks_with(write, 10, "x.narrowPeak.txt", 500, A=COUNTS)), column_11=COUNTS)
    holds(read_table(peaks_with(write, 9, "x.broadPeak.txt", A=COUNTS)), column_10=COUNTS)
    added = {"A": MEANS, "B": MORE_MEANS, "C": MEANS[::-1], "D": COUNTS}
    with pytest.raises(HistnetError, match=r"column_7, column_8, column_9 could be.*--names"):
        read_table(mapped := peaks_with(write, 6, **added))
    holds(read_table(mapped, names="A,B,C,D"), **added)


@pytest.mark.parametrize("names", ["A,B,C", "chrom,start,end,name,A,B,C"])
def test_names_overrule_a_guess_at_the_score(write, names):
    added = {"A": MEANS, "B": COUNTS, "C": COUNTS[::-1]}
    holds(read_table(peaks_with(write, 4, **added), names=names), **added)


@pytest.mark.parametrize(
    ("headings", "samples"),
    [
        (
            "Protein ID|Entry Name|Protein Probability|WT_total Unique Intensity|WT_total Intensity|B Intensity",
            ["WT_total", "B"],
        ),
        (
            "Protein.ID|Entry.Name|Protein.Probability|B.Total.Intensity|WT_total.Intensity|B.Intensity",
            ["WT_total", "B"],
        ),
        (
            "Protein ID|Entry Name|Protein Probability|A Razor Intensity|A MaxLFQ Razor Intensity|"
            "B MaxLFQ Razor Intensity",
            ["A", "B"],
        ),
        (
            "Accession|Abundances (Grouped) CV [%]: CVB3|Abundances (Grouped) Count: CVB3|"
            "Abundances Grouped CV in Percent CVB3|Abundances (Grouped): CVB3|Abundances (Grouped): CV-1",
            ["CVB3", "CV-1"],
        ),
        (
            "Majority protein IDs|Protein IDs|Intensity L|Intensity M a|Ratio M/L normalized a|Ratio M/L normalized b",
            ["a", "b"],
        ),
    ],
)
def test_samples_of_proteins_that_are_named_like_measures(write, headings, samples):
    holds(read_table(write(f"{headings}\nP1|7|1|9|3|4")), **{samples[0]: [3], samples[1]: [4]})


@pytest.mark.parametrize(
    "text",
    [
        "X.Chr|X.start.|X.log10.pvalue.|X..Peptides|A|B\nchr1|100|9.1|7|3|4",
        "gene|baseMean|log2FoldChange|svalue|weight|weighted_pvalue|A|B\ng|3.5|0.4|0.01|1.2|0.3|3|4",
    ],
)
def test_statistics_as_r_spells_them(write, text):
    holds(read_table(write(text)), A=[3], B=[4])


def test_deeptools_lists_exons_under_metagene(write):
    header = "#'chr'|'start'|'end'|'A.bam'\n"
    data = read_table(write(f"{header}1|100,300|150,400|3.0\n1|10000,11000|10200,11300|4.0\n1|50|90|5.0"))
    assert [data[name].values.tolist() for name in ("start", "end")] == [[100, 10000, 50], [400, 11300, 90]]
    assert read_table(write(f"{header}1|12,345|1,234,567|3.5"))["end"].item() == 1_234_567


@pytest.mark.parametrize("names", ["MAX_a|MAX_b|MAX_c|MYC_a", "a_MAX|b_MAX|c_MAX|a_MYC", "MAX_sum|a_sum|b_sum|c_sum"])
def test_the_factor_max_is_no_statistic(write, names):
    assert read_table(write(f"gene|{names}\ng|1|2|3|4"))["variable"].values.tolist() == names.split("|")


def test_modkits_statistics_of_regions(write):
    data = read_table(
        write("""#chrom|start|end|name|strand|count_h|count_valid_h|percent_h|count_m|count_valid_m|percent_m
        chr1|100|160|a|.|0|20|0|15|20|75
        chr1|200|500|b|.|0|0|0|0|0|0""")
    )
    holds(data, percent_h=[0, NAN], percent_m=[75, NAN])


@pytest.mark.parametrize(("g", "h"), [("", ""), ("|g", "|h"), ("|1|9|g", "|0|0|h")])
def test_pasted_averages(write, g, h):
    text = f"g|200|100|600|3|6{g}|200|160|800|4|5\nh|500|0|0|0|0{h}|500|500|3000|6|6"
    holds(read_table(write(text)), mean0_1=[3, 0], mean0_2=[4, 6])
    holds(read_table(write(text), names="A,B"), A=[3, 0], B=[4, 6])
    if g:
        with pytest.raises(HistnetError, match="name different regions"):
            read_table(write(text.replace("|g", "|x")))


def test_homers_annotation_alone_has_no_variable(write):
    with pytest.raises(HistnetError, match=r"only statistics and annotation \(HOMER\)"):
        read_table(write("PeakID|Chr|Start|End|Peak Score|Distance to TSS\np|1|101|160|7|-76"))
