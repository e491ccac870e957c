"""Replicates, controls and conditions of an imported table."""

import numpy as np
import pandas as pd
import pytest

import histnet_dask as hn
from histnet_dask.io.tables import samples
from histnet_dask.io.tables.biological import split_replicate
from histnet_dask.io.tables.sheets import read_sheet
from tests.helpers import snapshot


@pytest.fixture
def reads():
    rng = np.random.default_rng(0)
    return lambda *names: pd.DataFrame({name: rng.poisson(40 * np.exp(rng.normal(0, 0.4, 300))) for name in names})


@pytest.mark.parametrize(
    ("name", "mark", "replicate"),
    [
        ("H3K4me3_rep1", "H3K4me3", "1"),
        ("H3K4me3_REP2", "H3K4me3", "2"),
        ("H2A.Z.R1", "H2A.Z", "1"),
        ("H3K27ac Replicate 12", "H3K27ac", "12"),
        ("rep2_CTCF", "CTCF", "2"),
        ("WT_rep1_H3K9me3", "WT_H3K9me3", "1"),
        ("Input-rep_3.bam", "Input", "3"),
        ("H3R2", "H3R2", ""),
        ("H4_R3_me2", "H4_R3_me2", ""),
        ("Prep1", "Prep1", ""),
        ("REP1", "REP1", ""),
    ],
)
def test_names(name, mark, replicate):
    assert split_replicate(name) == (mark, replicate)


def test_counts_are_summed_signal_is_averaged_and_both_are_kept(histnet, store, tmp_path, reads):
    table = reads("a_rep1", "b.R1", "a_REP2", "a_rep3", "b.R2", "c_rep1", "Input")
    table[["b.R1", "b.R2"]] /= 8
    table[["a_rep1", "a_REP2", "a_rep3"]] += 100
    table.to_csv(tmp_path / "x.tsv", sep="\t", index=False)
    said = histnet("import", store, "x", tmp_path / "x.tsv", "--control", "input", "--expression", "b").err
    assert "a (a_rep1, a_REP2, a_rep3)" in said
    pools = hn.query(store, "data/x")
    assert list(pools) == ["a", "b", "c", "Input"]
    assert pools["a"].tolist() == table.filter(like="a_").sum(axis=1).tolist()
    assert pools["b"].tolist() == table.filter(like="b.").mean(axis=1).tolist()
    singles = hn.query(store, "data/x/replicates")
    pd.testing.assert_frame_equal(singles, table[["a_rep1", "a_REP2", "a_rep3", "b.R1", "b.R2"]], check_dtype=False)
    data = hn.open_store(store)["data/x"]
    assert data["replicate_of"].values.tolist() == [*"aaabb"]
    assert (data.attrs["controls"], data.attrs["expression"]) == (["Input"], "b")
    assert list(hn.read_table(table, replicates="separate")["variable"].values) == list(table)


def test_a_sum_can_outgrow_its_replicates_type():
    data = hn.read_table(pd.DataFrame({"a_rep1": [200, 3, 9], "a_rep2": [250, 1, 4], "b": [1, 7, 2]}))
    assert data["signal"].sel(variable="a").values.tolist() == [450, 4, 13]


def test_a_sheet_gives_a_dataset_for_each_condition(histnet, store, tmp_path, reads, undrawn):
    table = reads("s1", "s2", "s3", "s4", "s5", "s6", "ctl", "stray")
    table.to_csv(tmp_path / "x.tsv", sep="\t", index=False)
    sheet = "column,mark,replicate,condition,role\ns1,a,1,wt,\ns2,a,2,wt,\ns3,b,1,wt,\n"
    (tmp_path / "s.csv").write_text(sheet + "s4,a,1,ko,\ns5,a,1,ko,\ns6,b,1,ko,\nctl,Input,,,control\n")
    (tmp_path / "study.toml").write_text(
        '[import]\ntable = "x.tsv"\nsamples = "s.csv"\n[qc]\n[compare]\nbootstraps = 0\n'
    )
    assert "stray" in histnet("run", tmp_path / "study.toml").err
    tree = hn.open_store(store)
    assert set(tree["data"].children) == {"x", "x-wt", "x-ko"}
    assert hn.query(store, "data/x-ko").to_dict("list") == {
        "a": (table["s4"] + table["s5"]).tolist(),
        "b": table["s6"].tolist(),
        "Input": table["ctl"].tolist(),
    }
    # The two columns of ko's replicate 1 are lanes.
    assert "replicate" not in tree["data/x-ko"].dims
    assert list(hn.query(store, "data/x-wt/replicates")) == ["s1", "s2"]
    both = hn.read_table(table, samples=tmp_path / "s.csv")
    assert set(hn.compare(both, bootstraps=0).attrs["networks"]) == {"wt", "ko"}


@pytest.mark.parametrize(
    ("change", "sheet", "message"),
    [
        (None, "a_rep1,a\na_rep9,a", "line 3.*a_rep9"),
        (None, "a_rep1,a\na_rep1,b", "listed twice"),
        (None, "a_rep1,a", "does not list all the columns of a"),
        (lambda t: t.assign(a_rep2=t["a_rep2"] / 3), "", "a_rep1 and a_rep2 .* different units"),
        (lambda t: t.assign(a_rep2=np.log2(t["a_rep2"] / 40)).add(0.5), "", "negative values"),
        (lambda t: t.assign(a_rep2=t["a_rep2"] * 1000).add(0.5), "", "spread"),
        (lambda t: t.assign(a=t["a_rep1"] + t["a_rep2"]), "", "--exclude a"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(store, tmp_path, reads, change, sheet, message):
    table = reads("a_rep1", "a_rep2", "b")
    hn.import_table(store, "x", table)
    before = snapshot(store)
    (tmp_path / "s.csv").write_text(f"column,mark\n{sheet}\n")
    with pytest.raises(hn.HistnetError, match=message):
        hn.import_table(
            store, "x", change(table) if change else table, force=True, samples=tmp_path / "s.csv" if sheet else None
        )
    assert snapshot(store) == before


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"a": "", "s": ""}, {"a_rep1": ["a"], "s": ["s"]}),
        ({"s": "1", "t": "Rep 1", "a": ""}, {"a_rep1": ["s", "t"], "a_rep2": ["a"]}),
        ({"s": "0", "t": "0", "a": ""}, {"a_rep0": ["s", "t"], "a_rep1": ["a"]}),
        ({"s": "1", "t": "1", "a_rep1": "2"}, {"a_rep1": ["s", "t"], "a_rep2": ["a_rep1"]}),
    ],
)
def test_replicates_are_numbered_as_count_does_and_none_is_lost(reads, labels, expected):
    table = reads(*labels)
    sheet = pd.DataFrame({"column": list(labels), "mark": "a", "replicate": list(labels.values())})
    found = hn.read_table(table, samples=sheet)["replicate_signal"].to_pandas().to_dict("list")
    assert found == {name: table[columns].sum(axis=1).tolist() for name, columns in expected.items()}


def test_the_sheet_is_read_once(store, reads, monkeypatch):
    calls = []
    monkeypatch.setattr(samples, "read_sheet", lambda *given: calls.append(given) or read_sheet(*given))
    hn.import_table(store, "x", reads("s", "t"), samples=pd.DataFrame({"column": ["s", "t"], "mark": "a"}))
    assert len(calls) == 1
