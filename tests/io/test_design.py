"""Conditions, times, targets, kinds and replicates in the sheet of an imported table."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import histnet_dask as hn
from histnet_dask.io.series.sheet import read_sample_sheet
from histnet_dask.io.tables.design import Design, safe_name
from histnet_dask.io.tables.samples import ColumnSheet, from_names
from histnet_dask.store.layout import check_name

COLUMNS = list("stuvwxyz")


@pytest.fixture
def sheet(tmp_path):
    """From the header after `column`, and rows between bars. The rows are of the columns s, t, u and so on."""

    def write(header, rows):
        lines = [f"{column},{row}" for column, row in zip(COLUMNS, rows.split("|"), strict=False)]
        (tmp_path / "s.csv").write_text("\n".join([f"column,{header}", *lines, ""]), "utf-8")
        return tmp_path / "s.csv"

    return write


def samples(path):
    return ColumnSheet(path).samples(COLUMNS, [], "t.tsv", {})


def members(path):
    found = dict.fromkeys(ColumnSheet(path).cells, "")
    for sample in samples(path):
        found[sample.design.cell] = found.get(sample.design.cell, "") + sample.column
    return found


def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.poisson(40 * np.exp(rng.normal(0, 0.4, 300))) for name in COLUMNS})


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("wt", "wt"),
        ("1 µM", "1 µM"),
        ("traité (2)", "traité (2)"),
        ("Kdm6a-/-", "Kdm6a-_-"),
        ("Kdm6a+/-", "Kdm6a+_-"),
        ("Kdm6a⁺/⁺", "Kdm6a+_+"),
        ("DMSO 0.1%", "DMSO_0.1pct"),
        ("10 ng/ml", "10_ng_ml"),
        ("-dox", "minus_dox"),
        ("../up", "up"),
    ],
)
def test_names_are_readable(text, name):
    assert check_name(safe_name(text)) == name


def test_any_text_gets_a_name_of_its_own():
    assert len({check_name(safe_name(text)) for text in ("?", "??", "a/" * 90, "a/" * 91, "zarr.json/x")}) == 5


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("mark,condition", "a,+dox|a,Kdm6a-/-|a,knock\u00a0out", {"+dox": "s", "Kdm6a-_-": "t", "knock out": "u"}),
        ("mark,time", "a,0|a,30 min|a,0.5h|a,day 3|a,D3|a,72 h", {"0h": "s", "30min": "tu", "72h": "vwx"}),
        ("mark,Time (min)", "a,20|a,120|a,2h|a,-60", {"20min": "s", "2h": "tu", "minus1h": "v"}),
        ("mark,time\uff08h\uff09", "a,0.5|a,\uff12", {"30min": "s", "2h": "t"}),
        ("mark,timepoint", "a,T1|a,2|b,NA", {"t1": "su", "t2": "tu"}),
        (
            "mark,condition,time",
            "a,ctrl,|a,ko,2h|a,ko,6h|b,ko,|i,,",
            {"ctrl": "sw", "ko-2h": "tvw", "ko-6h": "uvw"},
        ),
        ("mark,condition,time", "a,,0|a,wt,6h|a,ko,6h", {"wt-0h": "s", "ko-0h": "s", "wt-6h": "t", "ko-6h": "u"}),
        ("mark,cell_type,condition", "a,K,wt|a,K,ko", {"wt": "s", "ko": "t"}),
        ("mark,cell_type,condition", "a,K,wt|a,K,ko|a,H,wt|i,K,", {"K-wt": "sv", "K-ko": "tv", "H-wt": "u"}),
        ("mark,tissue,treatment", "a,K,|a,K,E2|a,H,E2|i,,", {"K": "sv", "K-E2": "tv", "H-E2": "uv"}),
        ("mark,condition,treatment", "a,wt,E2|a,ko,E2|i,wt,", {"wt": "su", "ko": "t"}),
        ("mark,condition,treatment", "a,wt,E2|a,wt,T|i,wt,", {"wt-E2": "su", "wt-T": "tu"}),
        ("target,condition", "a,wt|b,wt|a,ko", {"wt": "st", "ko": "u"}),
        ("mark,target", "a,a|b,b", {"": "st"}),
    ],
)
def test_each_column_finds_its_datasets(sheet, header, rows, expected):
    assert list(members(sheet(header, rows)).items()) == list(expected.items())


def test_a_shared_control_takes_its_datasets_design_and_keeps_its_batch(sheet):
    rows = 'K27,wt,6h,,,1|K27,ko,6h,,Counts,1|K9,ko,6h,"k9, k27",,2|Input,,,,SIGNAL,May'
    path = sheet("antibody,condition,time,target,kind,batch", rows)
    assert ColumnSheet(path).cells["ko-6h"] == Design("", "ko", 6, True, "K27;K9", "", "ko-6h")
    assert [sample.design for sample in samples(path)][1:] == [
        Design("1", "ko", 6, True, "K27;K9", "counts", "ko-6h"),
        Design("2", "ko", 6, True, "K27;K9", "", "ko-6h"),
        Design("May", "wt", 6, True, "", "signal", "wt-6h"),
        Design("May", "ko", 6, True, "K27;K9", "signal", "ko-6h"),
    ]


def test_each_time_is_stored_with_its_own_values(sheet, store):
    hn.import_table(store, "x", table(), samples=sheet("mark,condition,time", "a,-/-,1d|a,-/-,24h|a,-/-,2h"))
    assert hn.query(store, "data/x-minus_minus-24h")["a"].tolist() == (table()["s"] + table()["t"]).tolist()
    assert hn.query(store, "data/x-minus_minus-2h")["a"].tolist() == table()["u"].tolist()


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("mark,time", "a,2h|a,6", "line 3: the time '6' has no unit"),
        ("mark,time", "a,2h|a,late", "line 3: the time 'late' is not a number"),
        ("mark,kind", "a,counts|b,reads", "line 3: the kind 'reads' is none of counts"),
        ("mark,condition", "a,x/y|a,X:y", "line 3.*line 2.*would both be named"),
        ("mark,condition", "a,wt|a,WT", "line 3.*line 2.*letter case"),
        ("mark,condition,time", "a,wt-6h,|a,wt,6h", "would both be named wt-6h"),
        ("mark,condition,time", "a,wt,|a,ko,|b,,0h", "line 4 has a time and no condition"),
        ("mark,condition,target", "H3K27me3,ko,|b,ko,H3K27me", "line 3.*Did you mean 'H3K27me3'"),
        ("mark,condition,target", "a,ko,b|b,ko,a", "line 3.*same condition.*line 2"),
        ("mark,condition,target", "a,ko,|b,,a", "line 3 has a target, and no condition"),
        ("mark,condition", "a,wt|a,|a,ko|a,", "line 3 has no condition.*merged"),
        ("mark,condition", "a,wt|b,|a,ko|b,", "line 5 has no condition.*merged"),
        ("mark,time", "a,0h|b,|a,6h|b,", "line 5 has no time.*merged"),
        ("mark,replicate", "a,1|a,|a,2|a,", "line 5 has no replicate.*merged"),
        ("mark,batch", "a,1|b,|c,2|d,", "line 5 has no batch.*merged"),
        ("mark,replicate", "a,1|a,2|a,pooled", "line 4: u seems to hold the reads of s, t"),
        ("mark,replicate", 'a,1|a,"1,2"|a,3', "line 3: t seems to hold the reads of s,"),
        ("mark,replicate", "a,rep1|a,rep1_pr1|a,rep1_pr2", "line 2: s seems to hold the reads of t, u"),
        ("mark,lane", "a,1|a,2|a,1|a,2", "line 4.*column 'replicate'"),
    ],
)
def test_bad_sheets_get_one_message(sheet, store, header, rows, message):
    with pytest.raises(hn.HistnetError, match=message):
        hn.import_table(store, "x", table(), samples=sheet(header, rows))
    assert not store.exists()


@pytest.mark.parametrize(
    ("header", "rows", "labels"),
    [
        ("replicate", "1a|1b|2a", "1 1 2"),
        ("replicate", "1_1|1_2|2_1", "1 1 2"),
        ("replicate", "REP1_T1|REP1_T2|REP2_T1", "1 1 2"),
        ("replicate", "rep1_L001|rep1_L002|rep2", "1 1 2"),
        ("replicate", "rep1_pr1|rep1_pr2|rep2_pr1", "1 1 2"),
        ("replicate", "tech1|tech2", "1 1"),
        ("replicate", "mouse_lane1|mouse_lane2|rat", "mouse mouse rat"),
        ("replicate", "1a|2a|B", "1a 2a B"),
        ("replicate", "2021_03|2021_04|1M|1F", "2021_03 2021_04 1M 1F"),
        ("replicate", '"1,2"|3', "1,2 3"),
        ("Biological replicate,replicate", "1,1|1,2|2,3", "1 1 2"),
        ("bio_rep,tech_rep", "1,1|1,2|2,1", "1 1 2"),
        ("technical_replicate", "1|2", "1 1"),
        ("run", "SRR100|SRR101", " "),
        ("lane", "1|1", " "),
    ],
)
def test_the_parts_of_a_replicate_get_one_label(sheet, header, rows, labels):
    path = sheet(f"mark,{header}", "|".join(f"a,{row}" for row in rows.split("|")))
    assert [sample.replicate for sample in samples(path)] == labels.split(" ")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a_rep1_L001 a_rep1_L002 a_rep2_L001", "a/1 a/1 a/2"),
        ("a_REP1_T1 a_REP1_T2 a_REP2_T1", "a/1 a/1 a/2"),
        ("a_rep1a a_rep1b a_rep2", "a/1 a/1 a/2"),
        ("a_rep1a a_rep1b x_2b", "a/1 a/1 x_2b/"),
        ("a_rep1_pr1 a_rep1_pr2 b", "a/1 a/1 b/"),
        ("a_tech1 a_tech2 b_tech1", "a/1 a/1 b_tech1/"),
        ("a_1a a_1b a_2a a_2b", "a/1 a/1 a/2 a/2"),
        ("a_1_1 a_1_2 a_2_1 a_2_2", "a/1 a/1 a/2 a/2"),
        ("HIF_1a HIF_1b HP1a HP1b a_L1 a_L2", "HIF_1a/ HIF_1b/ HP1a/ HP1b/ a_L1/ a_L2/"),
        ("a_rep1_T0 a_rep2_T0 a_rep1_T1 a_rep2_T1", "a_T0/1 a_T0/2 a_T1/1 a_T1/2"),
    ],
)
def test_columns_are_parts_by_their_names(names, expected):
    assert [f"{s.mark}/{s.replicate}" for s in from_names(names.split(), "t")] == expected.split()


@pytest.mark.parametrize("names", ["a_pooled a_rep1 a_rep2", "a_rep1 a_rep1_pr1 a_rep1_pr2"])
def test_a_pooled_column_beside_its_parts_is_refused(names):
    with pytest.raises(hn.HistnetError, match=f"--exclude {names.split()[0]}"):
        from_names(names.split(), "t")


def test_lanes_add_up_within_their_replicate():
    lanes = table()[["s", "t", "u"]].set_axis(["a_rep1_L001", "a_rep1_L002", "a_rep2_L001"], axis=1)
    found = hn.read_table(lanes)["replicate_signal"].values
    assert found.T.tolist() == [(table()["s"] + table()["t"]).tolist(), table()["u"].tolist()]


def workbook(path, text, *merged):
    """The text starts in B2, below a merged title."""
    book = openpyxl.Workbook()
    book.active.append([None, "Our samples"])
    for row in pd.read_csv(io.StringIO(text), header=None, dtype=str, keep_default_na=False).to_numpy():
        book.active.append([None, *(cell or None for cell in row)])
    for cells in ("B1:D1", *merged):
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_merged_cells_have_their_ranges_value(tmp_path):
    text = "column,mark,condition\ns,a,wt\nt,b,\nu,,ko\nv,a,\nw,i,"
    path = workbook(tmp_path / "s.xlsx", text, "D3:D4", "D5:D6", "C4:C5")
    assert members(path) == {"wt": "stw", "ko": "uvw"}
    assert [sample.mark for sample in samples(path)] == [*"abbaii"]


def test_a_series_sheet_has_merged_cells_too_and_a_table_of_values_has_not(tmp_path):
    path = workbook(tmp_path / "s.xlsx", "sample,time,replicate\ns,0h,1\nt,,2\nu,6h,1\nv,,2", "C3:C4", "C5:C6")
    found = read_sample_sheet(path, {"rna": [*"stuv"]}, [], False).samples["rna"]
    assert [sample.time for sample in found.values()] == [0, 0, 6, 6]
    values = hn.read_table(workbook(tmp_path / "t.xlsx", "gene,a,b\ng,1,2\nh,,3", "C3:C4"))["signal"].values
    np.testing.assert_array_equal(values, [[1, 2], [np.nan, 3]])
