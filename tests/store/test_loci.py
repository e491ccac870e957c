"""Queries by pattern and by locus, BED files, and the check of every chunk."""

import numpy as np
import pandas as pd
import pytest

import histnet_dask as hn
from histnet_dask.store.checked import CheckedEntry
from tests.helpers import write_marks

BINS = pd.DataFrame({"chrom": np.repeat(["chr1", "chr2", "chrX"], 1000), "start": np.tile(np.arange(1000) * 200, 3)})
BINS = BINS.assign(end=BINS["start"] + 200, A=np.arange(3000) % 97 / 4, B=np.arange(3000) % 13)


@pytest.fixture
def bins(store, small_chunks):
    hn.import_table(store, "x", BINS)
    return store


@pytest.mark.parametrize(
    ("region", "rows"),
    [("chr2:1,001-1,400", [1005, 1006]), ("2:1000-1001", [1004, 1005]), ("chrX:200", [2000]), ("X", range(2000, 3000))],
)
def test_a_region_counts_from_one_as_browsers_do(bins, region, rows):
    pd.testing.assert_frame_equal(
        hn.query(bins, "data/x", region=region), BINS.loc[rows].reset_index(drop=True), check_dtype=False
    )


def test_a_locus_is_read_from_its_own_chunks_also_once_a_track_is_added(bins, monkeypatch):
    hn.import_table(bins, "x", BINS[["chrom", "start", "end"]].assign(C=BINS["B"] + 1), add=True)
    read, asked = CheckedEntry.optional_chunks, []
    monkeypatch.setattr(CheckedEntry, "optional_chunks", lambda entry, keys: asked.extend(keys) or read(entry, keys))
    assert len(hn.query(bins, "data/x", region="chr2:1001-1400", where="C > 0")) == 2
    assert len({key for key in asked if key.startswith("start/")}) == 1 < len(list((bins / "data/x/start").glob("c.*")))
    (bins / "data/x/signal/digest.places").unlink()
    assert len(hn.query(bins, "data/x", region="chr2:1001-1400")) == 2


def test_rows_in_no_order_are_all_found(store, small_chunks):
    hn.import_table(store, "x", BINS.sample(frac=1, random_state=0))
    where = "chrom == 'chr1' and start > 5000 and end <= 90000"
    assert sorted(hn.query(store, "data/x", where=where)["start"]) == BINS.query(where)["start"].tolist()


@pytest.mark.parametrize(
    ("region", "message"),
    [("chr1:9-3", "is no region"), ("chr1:1M", "is no region"), ("chr7:1-9", "no chromosome 'chr7'")],
)
def test_regions_that_are_refused(bins, region, message):
    with pytest.raises(hn.HistnetError, match=message):
        hn.query(bins, "data/x", region=region)


def test_bed_and_bedgraph(bins, histnet, tmp_path):
    locus = "query", bins, "data/x", "--region", "chr2:1-400"
    histnet(*locus, "-o", tmp_path / "x.bed")
    assert (tmp_path / "x.bed").read_text() == "chr2\t0\t200\t.\t0\t.\nchr2\t200\t400\t.\t0\t.\n"
    assert "has one value" in histnet(*locus, "-o", tmp_path / "x.bedGraph", fails=True).err
    histnet(*locus, "--columns", "chrom,start,end,A", "-o", tmp_path / "x.bedGraph")
    assert (tmp_path / "x.bedGraph").read_text() == "chr2\t0\t200\t7.5\nchr2\t200\t400\t7.75\n"
    assert "needs the columns chrom" in histnet(*locus, "--columns", "A", "-o", tmp_path / "x.bed", fails=True).err


def test_a_pattern_reads_across_results(histnet, store, tmp_path):
    for seed, name in enumerate("ab"):
        histnet("import", store, name, write_marks(tmp_path / f"{name}.tsv", 300, seed))
        histnet("spcn", store, name)
    each = pd.concat([hn.query(store, f"spcn/{name}/edges").assign(entry=f"spcn/{name}") for name in "ab"])
    found = hn.query(store, "spcn/*/edges", columns=["entry", "pcor"], sort="-pcor", limit=7)
    assert found.to_numpy().tolist() == each.nlargest(7, "pcor")[["entry", "pcor"]].to_numpy().tolist()
    assert set(hn.query(store, "*/*/edges", where="entry == 'spcn/b'")["entry"]) == {"spcn/b"}
    assert histnet("query", store, "data/*").out.count("\ndata/b\t") == 300
    assert "Nothing in" in histnet("query", store, "bayes/*/edges", fails=True).err
    assert "has no coordinates" in histnet("query", store, "spcn/a/edges", "--region", "chr1", fails=True).err


def test_run_makes_again_what_is_known_to_be_corrupt(histnet, tmp_path, monkeypatch, unreported):
    monkeypatch.chdir(tmp_path)
    write_marks(tmp_path / "t.tsv", 200)
    (tmp_path / "s.toml").write_text("[import]\ntable = 't.tsv'\n[qc]\n")
    histnet("run", "s.toml")
    assert "Every chunk is whole" in histnet("show", "s.zarr", "--verify").err
    whole = (chunk := tmp_path / "s.zarr/data/t/signal/c.0.0").read_bytes()
    for finding in (["show", "s.zarr", "--verify"], ["query", "s.zarr", "data/t"]):
        chunk.write_bytes(whole[::-1])
        assert "data/t/signal/c.0.0" in histnet(*finding, fails=True).err
        assert "== data/t" in histnet("run", "s.toml").err
        assert chunk.read_bytes() == whole
    chunk.write_bytes(whole[::-1])
    histnet("show", "s.zarr", "--verify", fails=True)
    chunk.write_bytes(whole)
    assert "damaged" not in histnet("show", "s.zarr").out


def test_a_folder_of_parquet_parts(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    (folder / "_SUCCESS").touch()
    for k in range(12):
        BINS[250 * k : 250 * (k + 1)].to_parquet(folder / f"part.{k}.parquet", index=False)
    np.testing.assert_array_equal(hn.read_table(folder)["signal"], BINS[["A", "B"]])
    BINS.drop(columns="B").to_parquet(folder / "part.12.parquet")
    with pytest.raises(hn.HistnetError, match=r"part.12.parquet and part.0.parquet differ in the columns B"):
        hn.read_table(folder)
    with pytest.raises(hn.HistnetError, match=r"gs://b/t.tsv cannot be read"):
        hn.read_table("gs://b/t.tsv")


def test_a_partitioned_folder_keeps_its_keys(store, tmp_path):
    BINS.assign(batch=7).to_parquet(folder := tmp_path / "hive", partition_cols=["batch", "chrom"], index=False)
    for name, given in (("folder", folder), ("pattern", folder / "*/*/*.parquet")):
        assert hn.import_table(store, name, given)["variable"].values.tolist() == ["A", "B"]
        found = hn.query(store, f"data/{name}")
        pd.testing.assert_frame_equal(found, BINS.assign(batch=7), check_dtype=False, check_like=True)


def test_parts_at_any_depth_and_with_any_index(tmp_path):
    rows = {"a.parquet": BINS[:9], "b.pq": BINS.loc[[9, 10, 20]], "c.parquet/0.parquet": BINS[30:40]}
    for name, part in (rows | {"_temporary/0.parquet": BINS[:9]}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        part.to_parquet(tmp_path / name)
    np.testing.assert_array_equal(hn.read_table(tmp_path)["signal"], pd.concat(rows.values())[["A", "B"]])


@pytest.mark.parametrize("columns", [["chrom", "start", "A"], ["gene", "A"]])
def test_samples_in_a_folder_are_not_stacked(tmp_path, columns):
    rows = BINS.assign(gene=[f"g{i}" for i in BINS.index])[columns]
    for name, part in {"ko_1": rows[:1000], "ko_2": rows[1000:], "wt_1": rows[:1000][::-1]}.items():
        part.to_parquet(tmp_path / f"{name}.parquet", index=False)
    with pytest.raises(hn.HistnetError, match=rf"wt_1.parquet repeats the {columns[0]}.*ko_1.parquet.*name the files"):
        hn.read_table(tmp_path)


def test_ids_in_a_named_index(store, tmp_path, monkeypatch):
    monkeypatch.setattr("histnet_dask.io.tables.parquet._PIECE_CELLS", 1000)
    (folder := tmp_path / "parts").mkdir()
    rows = BINS[["A", "B"]].set_axis(pd.RangeIndex(1001, 7001, 2, name="number_7"))
    rows[:2000].to_parquet(folder / "0.parquet", row_group_size=500)
    rows[2000:].to_parquet(folder / "1.parquet", index=True)
    data = hn.import_table(store, "x", folder)
    assert (data.attrs["id"], data["number_7"].values.tolist()) == ("number_7", rows.index.tolist())


@pytest.fixture
def unlike(store):
    """Datasets with other coordinates, ids, strands and types."""
    genes = {"gene": [71, 72], "chrom": "1", "tss": [150, 900], "strand": [1, -1], "A": [3, 4]}
    peaks = {"note": "x y", "peak": ["p", "q"], "chrom": ["chr1", "chr2"], "start": 100, "end": 200, "strand": "*"}
    hn.import_table(store, "genes", pd.DataFrame(genes))
    hn.import_table(store, "peaks", pd.DataFrame(peaks | {"gene": ["G", "H"], "A": [0.5, 6]}), id="peak")
    return store


def test_a_pattern_finds_a_locus_in_each_datasets_own_coordinates(unlike):
    assert hn.query(unlike, "data/*", region="chr1:140-160")["A"].tolist() == [3, 0.5]
    assert hn.query(unlike, "data/*", region="chr2")["A"].tolist() == [6]
    with pytest.raises(hn.HistnetError, match="no chromosome 'chr9'"):
        hn.query(unlike, "data/*", region="chr9")


def test_a_pattern_as_bed_and_as_parquet(unlike, histnet, tmp_path):
    histnet("query", unlike, "data/*", "-o", tmp_path / "x.bed")
    lines = ["1 150 151 71 0 +", "1 900 901 72 0 -", "chr1 100 200 p 0 .", "chr2 100 200 q 0 ."]
    assert (tmp_path / "x.bed").read_text().splitlines() == [line.replace(" ", "\t") for line in lines]
    histnet("query", unlike, "data/peaks", "--columns", "chrom,start,end,note", "--sort=-A", "-o", tmp_path / "x.bed")
    assert (tmp_path / "x.bed").read_text().startswith("chr2\t100\t200\tx_y\t")
    histnet("query", unlike, "data/*", "-o", tmp_path / "x.parquet")
    found = pd.read_parquet(tmp_path / "x.parquet")
    assert (found["A"].tolist(), found["gene"].tolist()) == ([3, 4, 0.5, 6], ["71", "72", "G", "H"])
    assert found["start"].astype(object).tolist() == [pd.NA, pd.NA, 100, 100]


@pytest.mark.parametrize("places", [{}, {"chrom": "chr1", "start": ["1;5", "2;7"], "end": ["3;6", "4;9"]}])
def test_a_dataset_with_no_places_is_not_passed_over(unlike, histnet, tmp_path, places):
    hn.import_table(unlike, "x", pd.DataFrame({"gene": ["g", "h"], **places, "A": [1, 5]}))
    assert "data/x has no coordinates" in histnet("query", unlike, "data/*", "--region", "chr1", fails=True).err
    assert "rows of data/x have none" in histnet("query", unlike, "data/*", "-o", tmp_path / "x.bed", fails=True).err
    assert not (tmp_path / "x.bed").exists()
