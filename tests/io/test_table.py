import gzip

import numpy as np
import pandas as pd
import pytest

from histnet_dask import HistnetError, import_table, read_table, spcn
from histnet_dask.store.layout import Store
from histnet_dask.store.reading import open_source
from tests.helpers import assert_same, simulated

CLEAN = "gene\tA\tB\ng1\t1.5\t1200\nNA\t-2.25\tNA\ng1\t0\t7\n"
VALUES = [[1.5, 1200], [-2.25, np.nan], [0, 7]]


@pytest.fixture
def read(tmp_path):
    def call(content, name="table.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return call


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ", "),
        CLEAN.replace("\t", "   "),
        CLEAN.replace("\t", ";").replace(".", ","),
        CLEAN.replace("\t", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace(".", ",").replace("1200", "1\u202f200"),
        CLEAN.replace("1200", "1,200").replace("-", "−"),
        CLEAN.replace("\n", "\t\n"),
        CLEAN.replace("\n", "\n\n\t\t\n"),
        CLEAN.replace("\tNA", "\t").replace("1200", "1.2e3"),
        "My study\nDate\t2020\n\n" + CLEAN,
        "sep=,\n" + CLEAN.replace("\t", ","),
        "My study,,\nBy,me,\n,,\n" + CLEAN.replace("\t", ","),
        "# made by a tool\n" + CLEAN + "# the end\n",
        "#" + CLEAN,
        "#'gene'\t'A'\t'B'" + CLEAN[8:],
        "gene,members,A,B\ng1,P1;P2,1.5,1200\nNA,P3;P4,-2.25,NA\ng1,P5;P6,0,7\n",
        "gene peptide A B\ng1 sp|P1|X 1,5 1200\nNA sp|P2|Y -2,25 NA\ng1 sp|P3|Z 0 7\n",
        'gene,A,B,"a note\nof two lines"\ng1,1.5,1200,x\nNA,-2.25,NA,y\ng1,0,7,z\n',
        CLEAN.removeprefix("gene\t"),
        CLEAN.removeprefix("gene"),
        '"A" "B"\n"g1" 1.5 1200\n"NA" -2.25 NA\n"g1" 0 7\n',
        'gene,note,A,B\ng1,"two\nlines, ""quoted""",1.5,1200\nNA,,-2.25,#N/A\ng1,5" UTR,0,7\n',
    ],
)
def test_tables_as_people_save_them(read, text):
    data = read(text)
    assert list(data["variable"].values) == ["A", "B"]
    np.testing.assert_array_equal(data["signal"], VALUES)
    assert list(data[data.attrs["id"]].values) == ["g1", "NA", "g1"]


def test_gzip_and_parquet(read, tmp_path):
    np.testing.assert_array_equal(read(gzip.compress(CLEAN.encode()), "t.tsv.gz")["signal"], VALUES)
    table = pd.DataFrame(VALUES, columns=["A", "B"], index=["x", "y", "x"]).assign(
        chrom=pd.Categorical(["1", "X", "1"])
    )
    table.to_parquet(tmp_path / "t.parquet")
    data = read_table(tmp_path / "t.parquet")
    np.testing.assert_array_equal(data["signal"], VALUES)
    assert (list(data[data.attrs["id"]].values), list(data["chrom"].values)) == (["x", "y", "x"], ["1", "X", "1"])


def test_a_wide_parquet_file_is_read_column_by_column(tmp_path, monkeypatch):
    monkeypatch.setattr("histnet_dask.io.tables.parquet._LITTLE_BYTES", 0)
    monkeypatch.setattr("histnet_dask.io.tables.parquet.batch_rows", lambda width: 7)
    monkeypatch.delattr("pyarrow.parquet.ParquetFile.iter_batches")
    table = pd.DataFrame(np.random.default_rng(0).random((50, 3)), [f"g{i}" for i in range(50)], ["A", "A.B", "C"])
    table.to_parquet(tmp_path / "t.parquet", row_group_size=20)
    data = read_table(tmp_path / "t.parquet")
    np.testing.assert_array_equal(data["signal"], table)
    assert list(data["row_id"].values) == list(table.index)


def test_a_large_table_keeps_no_histograms_of_continuous_columns_and_gives_the_same_network(store, monkeypatch):
    values = simulated(counts=False)[0]
    table = pd.DataFrame(values, columns=list("ABCDEF")).assign(F=np.round(values[:, 5]))
    monkeypatch.setattr("histnet_dask.io.tables.scanned._MAX_HISTOGRAM_VALUES", 0)
    import_table(store, "t", table)
    source = open_source(Store.open(store), "t")
    assert [histogram is None for histogram in source.stats.histograms] == [True] * 5 + [False]
    assert_same(spcn(source, bootstraps=0), spcn(table, bootstraps=0))


def test_what_describes_rows(read):
    data = read(
        "n,Entrez,Chr,Start,End,Strand,Length,a/b c,Id2,H3K4me3\n"
        "1,7157,1,10,20,+,10,x,5,0.5\n2,672,2,30,45,-,15,y,0,1\n3,672,X,50,60,+,10,12,3,2\n"
    )
    assert list(data["variable"].values) == ["Id2", "H3K4me3"]
    assert list(data["is_count"].values) == [True, False]
    assert list(data.attrs["labels"]) == ["n", "Entrez", "chrom", "start", "end", "strand", "length", "a_b_c"]
    assert data.attrs["id"] == "Entrez"
    assert list(data["start"].values) == [10, 30, 50]


def test_a_first_column_of_distinct_integers_is_an_id(read):
    rows = "".join(f"{1000 + 7 * i},{i % 5},{i % 7}\n" for i in range(300))
    assert read("hgnc,A,B\n" + rows).attrs["id"] == "hgnc"
    assert read("hgnc,A,B\n" + rows, variable="hgnc").sizes["variable"] == 3


def test_options_set_roles(read):
    data = read(
        "code,slot,junk,A,B\n007,4,oops,1,2\n010,9,3,3,5\n", id="code", label="SLOT", exclude="junk", expression="b"
    )
    assert list(data["code"].values) == ["007", "010"]
    assert (list(data["variable"].values), data.attrs["expression"]) == (["A", "B"], "B")


@pytest.mark.parametrize(
    ("cell", "dtype"),
    [
        ("255", "u1"),
        ("-1", "i1"),
        ("256", "u2"),
        ("70000", "u4"),
        ("0.5", "f4"),
        ("NA", "f4"),
        ("0.1", "f8"),
        ("5000000001", "f8"),
    ],
)
def test_the_smallest_exact_type(read, cell, dtype):
    signal = read(f"A,B\n3,1\n0,{cell}\n")["signal"]
    assert signal.dtype == dtype
    np.testing.assert_equal(float(signal[1, 1]), float(cell.replace("NA", "nan")))


def test_streaming_learns_from_every_batch(tmp_path, store, monkeypatch, small_chunks):
    monkeypatch.setattr("histnet_dask.io.tables.delimited._BATCH_CHARACTERS", 500)
    table = pd.DataFrame({"name": ["12"] * 1100 + ["x\ny"] * 1900, "A": np.arange(3000) % 7.0, "B": 3})
    table.loc[2990, "A"] = 0.1
    table.to_csv(tmp_path / "t.csv", index=False)
    data = import_table(store, "t", tmp_path / "t.csv")
    np.testing.assert_array_equal(data["signal"], table[["A", "B"]])
    assert list(data["name"].values) == list(table["name"])
    with open(tmp_path / "t.csv", "a") as file:
        file.write("z,high,1\n")
    with pytest.raises(HistnetError, match="line 4902: the numeric column 'A' has 'high'"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("-2.25", "n.d."), "line 3: the numeric column 'A' has 'n.d.'"),
        (CLEAN.replace("-2.25", "-Inf"), "line 3: the column 'A' has an infinite"),
        (CLEAN.replace("\tB", "\tA"), "several columns are named A"),
        (CLEAN + "\ng4\t1\n", "line 6 has 2 cells"),
        ('"gene\nid"' + CLEAN[4:].replace("-2.25", "x"), "line 4: the numeric column"),
        (CLEAN + '"g4\t1\t2\n', "line 5: a cell opens"),
        (CLEAN + "Total\t1\t2\n", "line 5 is a row of totals"),
        ("gene\t\tB\n" + CLEAN.partition("\n")[2], "no header"),
        ("gene\tA\tB\n", "no rows"),
        ("", "no rows"),
        ("gene\tname\ng1\tx\n", "no column of numbers"),
        ("chrom\tstart\tA\n1\t5\t1\n1\t?\t2\n1\t9\t2\n", "'start' has '?'"),
        ("gene\tA\ng1\t1,200\ng2\t7\n", "--decimal"),
        (bytes(range(256)), "not text"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(HistnetError) as refusal:
        read(content)
    assert message in str(refusal.value)
    assert "table.txt" in str(refusal.value)


def test_a_cut_gzip_is_refused(read):
    whole = gzip.compress(("A,B\n" + "".join(f"{i * i},{i % 7}\n" for i in range(9000))).encode())
    with pytest.raises(HistnetError, match="cut short"):
        read(whole[:-2000], "t.csv.gz")


def test_the_decimal_option_settles_a_doubt(read):
    assert [read("gene\tA\ng1\t1,200\n", decimal=mark)["signal"].item() for mark in ",."] == [1.2, 1200]


def test_a_shuffled_index_is_not_the_id(read):
    assert read(",gene,A\n7,g1,1\n2,g1,0\n5,g2,4\n").attrs["id"] == "gene"


def test_lists_do_not_set_the_decimal_mark(read):
    text = "gene\tA\tpeaks\ng1\t4.700\t3,4\ng2\t1.250\t7,12\n"
    assert read(text, exclude="peaks")["signal"].values.tolist() == [[4.7], [1.25]]
    with pytest.raises(HistnetError, match="--decimal"):
        read(text)


def test_qualified_coordinates(read):
    data = read(
        "Chromosome/scaffold name,peak_start,Transcription start site (TSS),gene_entrez,H3K4me3_tss\n1,5,7,3,9\n"
    )
    assert list(data.attrs["labels"]) == ["chrom", "start", "tss", "gene_entrez"]


def test_dots_for_values_are_refused(read):
    with pytest.raises(HistnetError, match=r"'B' has '\.'"):
        read("A,B\n1,.\n2,.\n5,3\n")


def test_a_short_header_over_a_last_column_that_ends_empty(read):
    assert list(read("A\tB\ng\t1\t2\n" + "g\t3\t\n" * 60)["variable"].values) == ["A", "B"]


def test_workbooks(tmp_path):
    import openpyxl

    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Notes alone"])
    sheet = book.create_sheet("marks")
    for row in (
        ["Title"],
        [],
        [None, "gene", "A", "B"],
        [None, "g1", 1.5, "1200"],
        [None, "NA", -2.25],
        [],
        [None, "g1", 0, 7],
    ):
        sheet.append(row)
    book.save(path)
    np.testing.assert_array_equal(read_table(path)["signal"], VALUES)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(HistnetError, match=r"t\.xlsx#marks"):
        read_table(path)
    np.testing.assert_array_equal(read_table(f"{path}#marks")["signal"], VALUES)


def test_other_tools_tables(read, tmp_path):
    counts = (
        "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t/x/A.bam\tB.bam\n"
        "g\t1;1\t51;11\t60;20\t+;+\t20\t3\t4\nh\t2\t1\t500\t-\t500\t5\t6\n"
    )
    np.savez(tmp_path / "t.npz", matrix=[[3, 4], [5, 6]], labels=["A.bam", "B.bw"])
    tables = read(counts), read("#'chr'\t'start'\t'end'\t'A.bam'\t'B.bam'\n1\t10\t60\t3.0\t4.0\n2\t0\t500\t5.0\t6.0\n")
    for data in (*tables, read_table(tmp_path / "t.npz")):
        assert (list(data["variable"].values), data["signal"].values.tolist()) == (["A", "B"], [[3, 4], [5, 6]])
    for data in tables:
        assert [data[name].values.tolist() for name in ("chrom", "start", "end")] == [["1", "2"], [10, 0], [60, 500]]
    assert read(counts, per_kb=True)["signal"].values.tolist() == [[150, 200], [10, 12]]
