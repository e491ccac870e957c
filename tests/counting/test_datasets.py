import itertools
import shutil
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from histnet_dask import HistnetError, query
from histnet_dask.io.annotation.transcripts import read_annotation
from histnet_dask.io.tables.expression import read_quantities
from histnet_dask.io.tracks.bam import Bam
from histnet_dask.io.tracks.formats import FORMATS
from histnet_dask.stats.intervals import representatives

#: Gene, transcript, chromosome, strand and exons.
GENES = [
    ("B;1", "t1", "chr1", "+", [(1000, 1200), (4000, 4300)]),
    ("B;1", "t2", "chr1", "+", [(1100, 1300), (5000, 5200)]),
    ("A", "t3", "chr2", "-", [(26_000, 26_500), (29_500, 30_000)]),
    ("C", "t4", "chr1", "-", [(20_000, 20_400)]),
]


def annotation(lab, kind):
    lines = []
    for gene, name, chrom, strand, exons in GENES:
        start, end, escaped = exons[0][0], exons[-1][1], gene.replace(";", "%3B")
        starts, ends = ("".join(f"{exon[side]}," for exon in exons) for side in (0, 1))
        pred = [name, chrom, strand, start, end, start, end, len(exons), starts, ends]
        blocks = ",".join(str(b - a) for a, b in exons), ",".join(str(a - start) for a, _ in exons)

        def row(what, a, b, attributes, chrom=chrom, strand=strand):
            return [chrom, "x", what, a + 1, b, ".", strand, ".", attributes]

        lines += {
            "gtf": [row("exon", *exon, f'gene_id "{gene}"; transcript_id "{name}";') for exon in exons],
            "gff3": [
                row("gene", start, end, f"ID=gene:{escaped}"),
                row("mRNA", start, end, f"ID={name};Parent=gene:{escaped}"),
                *(row("exon", *exon, f"Parent={name}") for exon in exons),
            ],
            "bed": [[chrom, start, end, gene, 0, strand, start, end, 0, len(exons), *blocks]],
            "refFlat": [[gene, *pred]],
            "refGene": [[585, *pred, 0, gene, "cmpl", "cmpl", "0,"]],
        }[kind]
    return lab.text(f"genes.{kind}", "".join("\t".join(map(str, line)) + "\n" for line in lines))


def reads(lab, name="a.bam", starts=(900, 1000, 20_100)):
    return lab.bam(name, [(f"r{i}", 0, "chr1", at, "20M") for i, at in enumerate(starts)])


def rows(data, *names):
    return list(zip(*(data[name].values.tolist() for name in names), strict=True))


@pytest.mark.parametrize("kind", ["gtf", "gff3", "bed", "refFlat", "refGene"])
def test_every_format_gives_the_same_regions(lab, kind):
    reads(lab)
    found = lab.count("a.bam,m", annotation=annotation(lab, kind), regions=["tss:2000", "tss:300,100", "body"])
    assert rows(found["cells-tss2000"], "gene", "chrom", "start", "end", "strand", "tss") == [
        ("B;1", "chr1", 0, 3000, "+", 1000),
        ("A", "chr2", 27_999, 30_100, "-", 29_999),
        ("C", "chr1", 18_399, 22_399, "-", 20_399),
    ]
    assert rows(found["cells-tss300_100"], "start", "end") == [(700, 1100), (29_899, 30_100), (20_299, 20_699)]
    assert rows(found["cells-body"], "start", "end") == [(1000, 5200), (26_000, 30_000), (20_000, 20_400)]
    assert [list(data["signal"].values[:, 0]) for data in found.values()] == [
        [2, 0, 1],
        [2, 0, 0],
        [1000 / 4200, 0, 2.5],
    ]
    assert found["cells-tss2000"]["signal"].dtype == np.uint8


def test_gff3_exons_with_several_parents_and_far_copies(lab):
    lines = [
        "gene 1 90 ID=g;Name=G",
        "mRNA 1 90 ID=a;Parent=g",
        "mRNA 11 90 ID=b;Parent=g",
        "exon 81 90 Parent=a,b",
        "exon 1 5 Parent=a",
    ]
    text = "".join("1\tx\t{}\t{}\t{}\t.\t+\t.\t{}\n".format(*line.split()) for line in lines)
    found = read_annotation(lab.text("a.gff3", f"##gff-version 3\n{text}##FASTA\n>1\nACGT\n"))
    assert found.transcripts[["transcript", "gene", "symbol", "start", "coding"]].values.tolist() == [
        ["a", "g", "G", 0, True],
        ["b", "g", "G", 10, True],
    ]
    assert sorted(found.exons[["row", "start"]].values.tolist()) == [[0, 0], [0, 80], [1, 80]]
    copies = read_annotation(lab.text("a.bed", "1 0 9 g 0 +\n1 5000000 5000009 g 0 +\n1 20 30 g 0 +\n")).loci("gene")[0]
    assert copies[["start", "end"]].values.tolist() == [[0, 30], [5_000_000, 5_000_009]]


def test_every_real_annotation_and_quantification_is_read(shared):
    folder = shared / "formats"
    first = {
        "ensembl_human.gtf.gz": "ENSG00000223972",
        "gencode_human.gtf.gz": "ENSG00000223972.5",
        "gencode.gff3": "ENSG00000223972.5",
        "gtf/ensembl_grch37.head.gtf.gz": "ENSG00000223972",
    }
    for name, gene in first.items():
        genes = read_annotation(folder / name).loci("gene")[0]
        assert genes.loc[0, ["gene", "symbol", "start", "strand"]].tolist() == [gene, "DDX11L1", 11_868, 1]
    assert read_annotation(folder / "refflat-mini.txt").loci("gene")[0].loc[1, ["gene", "end"]].tolist() == [
        "WASH7P",
        29_370,
    ]
    seven = read_annotation(folder / "Homo_sapiens.GRCh38.86.chromosome.7.gff3.gz")
    assert (len(seven.exons), seven.loci("gene")[0].set_index("symbol").loc["EGFR", "gene"]) == (
        56_882,
        "ENSG00000146648",
    )
    assert read_annotation(folder / "salmon_small/example.gtf.gz").transcripts["gene"][0] == "XLOC_000001"
    values = {
        "rsem.genes.results.gz": ("AT1G01010", 5.48),
        "ctab/sample01/t_data.ctab": ("TCONS_00000010", 670.555),
        "salmon_full/ERR188021/quant.sf.gz": ("ENST00000456328.2", 0.199672),
        "stringtie/B16.stringtie.head.gtf.gz": ("NM_001177658", 7.961097),
        "kallisto.abundance.tsv": ("NR_001526", 0),
        "salmon.quant.sf": ("NR_001526", 0),
    }
    for name, expected in values.items():
        assert next(iter(read_quantities(folder / name).values.items())) == expected


def test_arabidopsis_with_its_expression(shared, lab):
    folder = shared / "tracks/arabidopsis-5kb"
    sheet = "".join(f"{bam},{bam.stem},\n" for bam in sorted(folder.glob("*.bam")))
    data = lab.count(
        f"file,mark,role\n{sheet}{folder}/gene_expression.txt.gz,mRNA,expression",
        annotation=folder / "TAIR_partial.gtf.gz",
    )
    assert (data["signal"][0] > 0).all()
    assert data["signal"][0, -1] == pytest.approx(np.mean([1.37309, 1.53297, 1.44646]))


def test_cell_types_replicates_and_controls(lab, histnet):
    reads(lab), reads(lab, "b.bam", [1000]), lab.bam("c.bam", [("r", 0, "1", 1000, "20M")], {"1": 50_000})
    sheet = lab.text(
        "s.csv",
        "File;Cell Type;Mark;Replicate;Role\na.bam;x;m;1;\nb.bam;x;m;2;\nb.bam;x;Input;;Control\nc.bam;y;m;;mark\n",
    )
    assert "Input (control)" in histnet("count", lab.store, sheet, "--annotation", annotation(lab, "gtf")).err
    assert query(lab.store, "data/x", columns=["m", "Input"]).values.tolist() == [[3, 1], [0, 0], [1, 0]]
    np.testing.assert_array_equal(query(lab.store, "data/y")["m"], [1, np.nan, 0])
    assert list(query(lab.store, "data/x/files")["records"]) == [3, 1, 1]
    assert "3 rows × 2 variables" in histnet("show", lab.store).out


def test_bins_in_many_chunks_are_plain_zarr(lab, small_chunks):
    reads(lab, starts=[0, 195, 49_990])
    lab.count("a.bam,m", regions="bins:200")
    data = xr.open_zarr(lab.store, group="data/cells", consolidated=False).compute()
    assert (data.sizes["region"], np.flatnonzero(data["signal"]).tolist()) == (401, [0, 1, 249])
    assert rows(data.isel(region=[249, 250, 400]), "chrom", "start", "end") == [
        ("chr1", 49_800, 50_000),
        ("chr2", 0, 200),
        ("chr2", 30_000, 30_100),
    ]


def test_rna_reads_count_in_exons_over_spliced_length(lab):
    pair = [("p", 99, "chr1", 1010, "20M", 30, 4010, 3020), ("p", 147, "chr1", 4010, "20M", 30, 1010, -3020)]
    single = [
        ("joined", 0, "chr1", 1190, "10M2800N10M"),
        ("intron", 0, "chr1", 2000, "20M"),
        ("over", 0, "chr1", 19_000, "10M3000N10M"),
    ]
    lab.bam("rna.bam", [*pair, *single, ("mate", 147, "chr2", 26_000, "20M", 30, 100, -25_920)])
    reads(lab)
    for regions in (
        "tss:500",
        str(lab.text("r.bed", "chr1 0 30000 B;1\nchr1 0 30000 A\nchr1 0 30000 C\n".replace(" ", "\t"))),
    ):
        data = lab.count(
            "file,mark,role\na.bam,m,\nrna.bam,mRNA,expression", annotation=annotation(lab, "gtf"), regions=regions
        )
        assert (list(data["signal"].values[:, 1]), data.attrs["expression"]) == ([2.5, 1, 0], "mRNA")


@pytest.mark.parametrize(
    "table",
    [
        "gene,tpm\nA,5\nB;1,3\nother,9\n",
        "gene\tliver\tcells\nA\t0\t5\nB;1\t0\t3\n",
        "rep1\trep2\nA\t4\t6\nB;1\t3\t3\n",
        "Name\tLength\tEffectiveLength\tTPM\tNumReads\nt1\t9\t9\t1\t70\nt2\t9\t9\t2\t70\nt3\t9\t9\t5\t70\n",
        "target_id\tlength\teff_length\test_counts\ttpm\nt1|x|y\t9\t9\t70\t3\nt3|x|y\t9\t9\t70\t5\n",
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\tx.bam\nA\tchr2;chr2\t1;9\t5;20\t-;-\t2000\t10\nB;1\tchr1\t1\t9\t+\t1000\t3\n",
    ],
)
def test_expression_tables_are_joined_by_id(lab, table):
    reads(lab), lab.text("e.txt", table)
    data = lab.count("file,mark,role\na.bam,m,\ne.txt,mRNA,expression", annotation=annotation(lab, "gtf"))
    np.testing.assert_array_equal(data["signal"][:, 1], [3, 5, np.nan])


def test_marks_are_added_without_recounting(lab, monkeypatch, small_chunks):
    reads(lab), reads(lab, "b.bam", [300] * 400), lab.text("c.bg", "chr2\t0\t100\t1\n")
    lab.count("a.bam,a", regions="bins:200")
    read, opened = Bam.read, []
    monkeypatch.setattr(Bam, "read", lambda self, *rest: opened.append(self.path.name) or read(self, *rest))
    lab.count("a.bam,a\nb.bam,b", regions="bins:200", force=False)
    added = lab.count(
        "c.bg,c", regions="bins:200", force=False, chrom_sizes=lab.text("sizes", "chr1\t50000\nchr2\t30100\n")
    )
    assert opened == ["b.bam"]
    for sheet, regions in (("b.bam,a", "bins:200"), ("b.bam,d", "bins:400")):
        with pytest.raises(HistnetError, match="--force"):
            lab.count(sheet, regions=regions, force=False)
    afresh = lab.count("a.bam,a\nb.bam,b\nc.bg,c", regions="bins:200")
    xr.testing.assert_equal(added, afresh)
    assert added.attrs["values"] == afresh.attrs["values"]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 12), st.integers(0, 9)), min_size=1, max_size=8))
def test_representatives_against_every_subset(genes):
    starts, lengths, weights = np.array(genes).T

    def worth(some):
        apart = all(
            starts[a] + lengths[a] <= starts[b] or starts[b] + lengths[b] <= starts[a]
            for a, b in itertools.combinations(some, 2)
        )
        return apart, len(some), weights[list(some)].sum()

    subsets = (some for size in range(1, 9) for some in itertools.combinations(range(len(genes)), size))
    assert worth(representatives(starts, starts + lengths, weights)) == max(map(worth, subsets))


def test_lasserres_selection(lab):
    genes = lab.text(
        "g.bed", "1 1000 4000 quiet 0 +\n1 5500 9000 busy 0 +\n1 20000 21999 short 0 +\n1 30000 33000 closed 0 +\n"
    )
    reads(lab, starts=[1000, 5500, 5600, 20_000, 30_000]), reads(lab, "d.bam", [1000, 5500])
    options = {"annotation": genes, "regions": "tss:500", "preset": "paper"}
    assert list(lab.count("a.bam,m\nd.bam,DNaseI", **options)["gene"].values) == ["busy", "closed"]
    lab.count("a.bam,m\nd.bam,DNaseI", min_dnase=1, **options)
    added = lab.count("a.bam,again", min_dnase=1, force=False, **options)
    assert rows(added, "gene", "signal") == [("busy", [2, 1, 2])]


@pytest.mark.parametrize(
    ("sheet", "options", "message"),
    [
        ("a.bam,m", {"annotation": "flat.bed"}, r"flat\.bed gives no strand"),
        ("a.bam,m", {"annotation": "far.bed"}, r"different assemblies: .*far\.bed"),
        ("a.bam,m", {"annotation": None}, "give --annotation"),
        ("a.bam,m", {"regions": "tss"}, "is not tss:2000"),
        ("a.bam,m\na.bam,m", {}, "listed twice"),
        ("a.bam,m\nc.bg,m", {}, "cannot be merged"),
        ("a.bam,m\nc.bg,M", {}, "letter case"),
        ("a.bam,m\nc.bg,m.", {}, "Spell them alike"),
        ("file,mark,role\na.bam,m,input", {}, "the role 'input'"),
        ("file,name\na.bam,m", {}, "needs a column 'mark'"),
        ("file,mark,role\ne.csv,m,expression", {}, "several columns"),
        ("file,mark,role,column\ne.csv,m,expression,liver", {}, r"No id of .*e\.csv \(g1"),
        ("file,mark,role\na.bam,m,expression", {"regions": "bins:100"}, "not to bins"),
    ],
)
def test_refusals_come_before_any_counting(lab, sheet, options, message):
    reads(lab), lab.text("flat.bed", "chr1 1 9\n"), lab.text("far.bed", "chr1 60000 60009 g 0 +\n")
    lab.text("c.bg", "chr1 1 9 1\n"), lab.text("e.csv", "id,liver,lung\ng1,1,2\n")
    options = {"annotation": annotation(lab, "gtf").name} | options
    with pytest.raises(HistnetError, match=message):
        lab.count(sheet, **options | {"annotation": options["annotation"] and lab.folder / options["annotation"]})
    assert not lab.store.exists()


def test_signal_as_expression_is_its_mean_over_the_exons(lab):
    reads(lab), lab.text("rna.bg", "chr1\t1000\t1100\t8\nchr1\t2000\t3000\t99\nchr1\t20000\t20400\t3\n")
    data = lab.count("file,mark,role\na.bam,m,\nrna.bg,mRNA,expression", annotation=annotation(lab, "gtf"))
    assert data["signal"].values[:, 1].tolist() == [1, 0, 3]


def test_columns_that_are_not_replicates_are_never_averaged(lab):
    for header in ("E003,E004", "day1,day2"):
        with pytest.raises(HistnetError, match="several columns"):
            read_quantities(lab.text("e.csv", f"gene,{header}\nA,1,3\n"))
    assert read_quantities(lab.text("e.csv", "gene,leaf1,leaf2\nA,1,3\n")).values.to_dict() == {"A": 2}


def test_one_selection_of_genes_is_not_mixed_with_another(lab):
    reads(lab)
    options = {"annotation": annotation(lab, "gtf"), "select": "representative", "force": False}
    lab.count("file,mark,cell_type\na.bam,m,old", **options)
    with pytest.raises(HistnetError, match="one set of genes for the whole sheet"):
        lab.count("file,mark,cell_type\na.bam,m,old\na.bam,m,new", **options)


def test_peaks_saved_as_bed_are_signal_though_the_first_has_none(lab):
    lab.text("peaks.bed", "chr1\t0\t10\t.\t0\t.\t0\t-1\t-1\t5\nchr1\t100\t150\t.\t0\t.\t4\t-1\t-1\t5\n")
    assert lab.values("peaks.bed", "chr1 0 100\nchr1 100 200\n") == [0, 2]


def test_a_selection_that_was_stopped_between_two_datasets_goes_on(lab):
    reads(lab)
    sheet, options = "file,mark,cell_type\na.bam,m,one\na.bam,m,two", {"annotation": annotation(lab, "gtf")}
    whole = lab.count(sheet, preset="paper", **options)
    shutil.rmtree(lab.store / "data/two")
    for name, data in lab.count(sheet, preset="paper", force=False, **options).items():
        xr.testing.assert_equal(data, whole[name])


def test_a_condition_makes_datasets_as_a_cell_type_does(lab):
    reads(lab), reads(lab, "b.bam", [1000])
    for header, cells, names in (("condition", "", ["WT", "KO"]), ("condition,cell_type", ",x", ["x-WT", "x-KO"])):
        found = lab.count(f"file,mark,{header}\na.bam,m,WT{cells}\nb.bam,m,KO{cells}", regions="bins:50000")
        assert {name: data["signal"][0].item() for name, data in found.items()} == dict(zip(names, [3, 1], strict=True))
    with pytest.raises(HistnetError, match="line 3 has no condition"):
        lab.count("file,mark,condition\na.bam,m,WT\nb.bam,m,", regions="bins:50000")


def test_a_new_revision_of_a_format_recounts_its_files_alone(lab, monkeypatch):
    reads(lab), lab.text("c.bg", "chr1\t0\t100\t1\n")
    before = lab.count("a.bam,a\nc.bg,c", regions="bins:200").attrs["marks"]
    monkeypatch.setitem(FORMATS, "bedGraph", replace(FORMATS["bedGraph"], revision=99))
    after = lab.count("a.bam,a\nc.bg,c", regions="bins:200").attrs["marks"]
    assert [mark for mark in before if before[mark] != after[mark]] == ["c"]


def test_adding_a_mark_recounts_those_of_an_earlier_revision_in_place(lab, monkeypatch):
    reads(lab), lab.text("c.bg", "chr1\t0\t100\t1\n")
    before = lab.count("c.bg,c\na.bam,a", regions="bins:200").attrs["marks"]
    monkeypatch.setitem(FORMATS, "bedGraph", replace(FORMATS["bedGraph"], revision=99))
    after = lab.count("a.bam,new\nc.bg,c", regions="bins:200", force=False).attrs["marks"]
    assert [(mark, before.get(mark) == after[mark]) for mark in after] == [("c", False), ("a", True), ("new", False)]
