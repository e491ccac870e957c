import numpy as np
import pandas as pd
import pytest

import histnet_dask as hn
from histnet_dask.stats.columns import sampled
from histnet_dask.stats.tables import frame
from tests.helpers import chain, dataset, snapshot

ROWS = 3000


def replicated(seed=0, cor=0.5, scale=1.0, depths=(20, 20)):
    rng = np.random.default_rng(seed)
    levels = chain(rng, ROWS, 4, cor)
    reads = {
        f"{name}_rep{k}": rng.poisson(d * np.exp(z)) for name, z in levels.items() for k, d in enumerate(depths, 1)
    }
    return pd.DataFrame(reads) * scale


def tracks(table, **options):
    return frame(hn.qc(hn.read_table(table, **options))["tracks"]).set_index("track")


def failing(table):
    return set(tracks(table).query("verdict == 'fail'").index)


def test_each_track_gets_its_numbers_and_replicates_lie_side_by_side():
    table = replicated(depths=(30, 3))
    table["Input"] = np.random.default_rng(1).poisson(5 + table["m0_rep1"] / 10)
    found = tracks(table, control="Input")
    assert found["depth"].to_dict() == pytest.approx(table.mean().to_dict())
    assert found["zeros"].to_dict() == pytest.approx((table == 0).mean().to_dict())
    spearman = table.corr("spearman")
    assert found.loc["m2_rep1", "agreement"] == pytest.approx(spearman.loc["m2_rep1", "m2_rep2"])
    assert found.loc["m1_rep1", "like_input"] == pytest.approx(spearman.loc["m1_rep1", "Input"])
    assert found.loc["m1_rep1", "reliability"] > 0.9 > 0.8 > found.loc["m1_rep2", "reliability"]
    assert set(found["verdict"].drop("Input")) <= {"pass", "warn"}
    marks = found["mark"].drop("Input").tolist()
    assert marks[::2] == marks[1::2]


@pytest.mark.parametrize("scale", [1, 0.37])
@pytest.mark.parametrize("cor", [0, 0.8])
def test_swapped_and_mislabelled_replicates_are_named(cor, scale):
    table = replicated(cor=cor, scale=scale)
    swapped = table.rename(columns={"m0_rep2": "m1_rep2", "m1_rep2": "m0_rep2"})
    assert failing(swapped) >= {"m0_rep2", "m1_rep2"}
    assert not any(name.startswith(("m2", "m3")) for name in failing(swapped))
    mislabelled = table.assign(m1_rep2=replicated(cor=cor, scale=scale, depths=(20, 20, 20))["m0_rep3"])
    assert "looks like m0, not m1" in tracks(mislabelled).loc["m1_rep2", "reason"]


@pytest.mark.parametrize(
    "design", [{"cor": 0.97}, {"cor": 0.9, "depths": (100, 1)}, {"cor": 0.9, "depths": (100, 2), "scale": 0.37}]
)
def test_alike_marks_and_shallow_replicates_are_no_swap(design):
    for seed in range(3):
        table = replicated(seed, **design)
        assert not failing(table / (table.mean() if "scale" in design else 1))


def test_every_analysis_stops_at_a_swap_and_leaves_the_store_alone(histnet, store):
    swapped = replicated().rename(columns={"m0_rep2": "m3_rep2", "m3_rep2": "m0_rep2"})
    hn.import_table(store, "x", swapped)
    hn.import_table(store, "y", replicated())
    before = snapshot(store)
    for words in (
        ["spcn", "x"],
        ["spcn", "x", "--preset", "paper"],
        ["bayes", "x"],
        ["profiles", "x"],
        ["compare", "y", "x"],
    ):
        said = " ".join(histnet(words[0], store, *words[1:], fails=True).err.split())
        assert "m0_rep2 looks like m3, not m0" in said
        assert "--exclude m0 --exclude m3" in said
    assert snapshot(store) == before
    assert "fail" in histnet("qc", store, "x").err
    histnet("spcn", store, "x", "--exclude", "m0", "--exclude", "m3", "--bootstraps", 0)
    histnet("spcn", store, "x", "--trust-labels", "--bootstraps", 0)


def test_failed_tracks_get_their_reasons():
    rng = np.random.default_rng(2)
    bias, table = rng.normal(0, 0.7, ROWS), replicated()
    table["m3_rep2"] = rng.poisson(20, ROWS)
    table["Input"], table["failed"] = rng.poisson(30 * np.exp(bias), (2, ROWS))
    table["thin"] = rng.poisson(0.3 * np.exp(rng.normal(size=ROWS)))
    table["flat"] = 1
    found = tracks(table, control="Input")
    expected = {
        "m3_rep2": ("fail", "all noise"),
        "m3_rep1": ("warn", "m3_rep2 fails"),
        "failed": ("warn", "pull-down may have failed"),
        "thin": ("warn", "shallow"),
        "flat": ("warn", "one value"),
    }
    assert set(found.query("verdict != 'pass'").index) == set(expected)
    for name, (verdict, words) in expected.items():
        assert found.loc[name, "verdict"] == verdict
        assert words in found.loc[name, "reason"]


def test_real_replicates_pass_and_a_swap_among_them_is_found(shared):
    table = pd.read_csv(shared / "tables/er-replicates.tsv.gz", sep="\t")
    table.columns = [*table.columns[:3], *(f"{name[:-1]}_rep{name[-1]}" for name in table.columns[3:])]
    assert set(tracks(table)["verdict"]) == {"pass"}
    assert failing(table.rename(columns={"BT474_rep2": "ZR75_rep2", "ZR75_rep2": "BT474_rep2"})) >= {
        "BT474_rep2",
        "ZR75_rep2",
    }


def test_a_run_always_checks_and_its_report_leads_with_that(histnet, tmp_path, undrawn):
    replicated().to_csv(tmp_path / "x.tsv", sep="\t", index=False)
    (tmp_path / "study.toml").write_text('[import]\ntable = "x.tsv"\n[spcn]\nbootstraps = 0\n')
    histnet("run", tmp_path / "study.toml")
    page = (tmp_path / "study.html").read_text()
    assert 0 < page.index("8 tracks, and all pass") < page.index("m0 – m1")


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [1]},
        {"a_rep1": [0, 0, 0], "a_rep2": [0, 0, 0], "b": [1.5, np.nan, 2]},
        {"a_rep1": [1, 5, 9, 2] * 20, "a_rep2": [9, 5, 1, 8] * 20, "b_rep1": [3] * 80, "b_rep2": [0, 4] * 40},
        {"a_rep1": [1, np.nan] * 50, "a_rep2": [np.nan, 7] * 50, "b": np.arange(100) % 9},
    ],
    ids=range(4),
)
def test_it_has_a_verdict_for_whatever_can_be_imported(columns):
    assert set(tracks(pd.DataFrame(columns)).index) == set(columns)


def test_a_track_whose_peaks_the_sample_misses_is_not_called_constant():
    values = np.random.default_rng(0).random((300_000, 4))
    values[:, 2:] = 0
    values[np.flatnonzero(~sampled(np.arange(len(values)), len(values)))[::9000][:25], 2] = np.arange(1, 26)
    reasons = frame(hn.qc(dataset(values))["tracks"]).set_index("track")["reason"]
    assert "only 25 regions" in reasons["m002"]
    assert "one value" in reasons["m003"]


def test_a_target_that_is_gone_gets_a_warning_and_another_mark_fails():
    table = replicated()
    for column in ("m0_rep1", "m0_rep2", "m1_rep1", "m1_rep2"):
        table[column] = np.random.default_rng(list(column.encode())).poisson(20, ROWS)
    sheet = pd.DataFrame({"column": table.columns, "mark": table.columns.str[:2], "condition": "ko", "target": "m0"})
    found = frame(hn.qc(hn.read_table(table, samples=sheet)["ko"])["tracks"]).groupby("mark")["verdict"].agg(set)
    assert (found["m0"], found["m1"]) == ({"warn"}, {"fail"})


@pytest.mark.parametrize("cor", [0.0, 0.5])
def test_a_swap_is_not_reported_as_a_batch(cor):
    swapped = replicated(cor=cor).rename(columns={"m0_rep2": "m3_rep2", "m3_rep2": "m0_rep2"})
    assert "batches" not in hn.qc(swapped).attrs.get("shared", {})
