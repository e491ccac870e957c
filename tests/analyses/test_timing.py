import numpy as np
import pandas as pd
import pytest

import histnet_dask as hn
from histnet_dask.analyses.direction import direction_table
from histnet_dask.analyses.timing.summary import summary
from histnet_dask.drawing.section import Shown
from histnet_dask.errors import HistnetError
from histnet_dask.simulate.perturbations import time_course
from histnet_dask.stats.tables import frame, result, table

TIMES = np.array([0, 2, 4, 6, 9, 12, 16, 20.0])
LAGS = {"a": 1.5, "b": 0.0, "c": 1.5}


def tables(lags=LAGS, times=TIMES, seed=0, genes=2000, **how):
    ids = pd.Index([f"g{i:04}" for i in range(genes)], name="gene")
    layers = time_course(lags, times, genes, np.random.default_rng(seed), **how)
    return {name: pd.DataFrame(own, ids, [f"{time:g}h" for time in times]) for name, own in layers.items()}


def pairs(layers):
    return frame(hn.timing(hn.read_series(layers))["pairs"]).set_index(["a", "b"])


def as_experiment(layers):
    wide = pd.concat([own.add_prefix(f"{name}_") for name, own in layers.items()], axis=1)
    return wide, pd.DataFrame([(name, *name.split("_")) for name in wide], columns=["column", "mark", "time"])


def test_leads_in_hours_whatever_the_order_of_the_layers():
    layers = tables()
    found = pairs(layers)
    assert list(found["first"]) == ["b", "", "b"]
    assert found["lead"].tolist() == pytest.approx([-1.5, 0, 1.5], abs=0.45)
    assert pd.Series([-1.5, 0, 1.5], found.index).between(found["low"], found["high"]).all()
    pd.testing.assert_frame_equal(pairs(dict(reversed(layers.items()))), found)


def test_a_repressive_mark_amounts_and_gaps():
    layers, rng = tables(), np.random.default_rng(1)
    layers["a"] = 12 - layers["a"]
    layers["b"] = 2 ** layers["b"] * rng.uniform(0.5, 2, len(TIMES))
    layers["c"] = layers["c"].mask(rng.random(layers["c"].shape) < 0.05)
    found = pairs(layers)
    assert list(found["first"]) == ["b", "", "b"]
    assert list(found["cor"] > 0) == [False, False, True]


def test_one_negative_amount_changes_no_lead():
    amounts = {name: 2**own for name, own in tables().items()}
    clean = pairs(amounts)
    amounts["b"].iloc[0, 0] = -0.01
    pd.testing.assert_frame_equal(pairs(amounts), clean, atol=0.1)


def test_a_lead_of_a_whole_step_at_uneven_times():
    rng, times = np.random.default_rng(3), np.array([0, 1, 2, 4, 8, 12, 24.0])
    onsets, sizes = rng.normal(4, 1, (2000, 1)), rng.normal(0, 1, (2000, 1))
    layers = {
        name: own * 0 + rng.normal(6, 1.5, (2000, 1)) + sizes / (1 + np.exp(onsets + lag - times))
        for (name, own), lag in zip(tables({"a": 0, "b": 0}, times).items(), (0, 4), strict=True)
    }
    found = pairs({name: own + rng.normal(0, 0.15, own.shape) for name, own in layers.items()}).iloc[0]
    assert found["first"] == "a"
    assert 0 < found["low"] < 4 < found["high"]


def test_no_lag_gives_next_to_no_order():
    designs = [TIMES, np.array([0, 1, 2, 4, 8, 24.0]), np.array([0, 1, 2, 3.0])]
    found = pd.concat(pairs(tables(dict.fromkeys("abcde", 0), designs[seed % 3], seed, 800)) for seed in range(12))
    assert (found["first"] != "").mean() <= 0.05


def test_unrelated_layers_have_no_lead():
    layers = tables()
    layers["c"][:] = layers["c"].to_numpy()[::-1]
    assert pairs(layers)["lead"].isna().tolist() == [False, True, True]


def test_rises_falls_and_genes_apart():
    rng = np.random.default_rng(2)
    sign, onset = np.repeat([1, -1], 500)[:, None], rng.uniform(6, 14, (1000, 1))
    layers = tables({"a": 0, "b": 0}, genes=1000)
    for name, lag in (("a", 0), ("b", 1.5 * sign)):
        layers[name][:] = (
            rng.normal(6, 1, (1000, 1)) + sign * np.tanh((TIMES - onset - lag) / 3) + rng.normal(0, 0.05, (1000, 8))
        )
    found = hn.timing(hn.read_series(layers))
    assert frame(found["changes"]).set_index("change")["first"].to_dict() == {"rises": "a", "falls": "b"}
    assert "opposite orders in a – b" in summary(found)
    genes = frame(found["genes"])
    assert ((genes["gene"] < "g0500") == (genes["change"] == "rises")).all()
    assert np.sign(genes.groupby("change")["lead"].median()).tolist() == [-1, 1]


@pytest.mark.parametrize(("width", "lag"), [(0.3, 1), (0.3, 4), (3, 2), (3, 6)])
def test_the_size_of_a_lead_whether_genes_jump_or_drift(width, lag):
    rng, times = np.random.default_rng(3), np.arange(0, 24, 2.0)
    onsets, sizes = rng.uniform(2, 16, (2000, 1)), rng.normal(0, 1, (2000, 1))
    layers = tables({"a": 0, "b": 0}, times)
    for name, own in (("a", 0), ("b", lag)):
        course = sizes * np.tanh((times - onsets - own) / width / 2)
        layers[name][:] = rng.normal(0, 9, (2000, 1)) + course + rng.normal(0, 0.1, course.shape)
    assert pairs(layers)["lead"].iloc[0] == pytest.approx(lag, rel=0.25)


def test_an_experiment_is_timed_as_its_series_is(histnet, store, small_chunks, monkeypatch, tmp_path):
    layers = tables()
    wide, sheet = as_experiment(layers)
    hn.import_table(store, "x", wide, samples=sheet)
    assert "b changes before a" in histnet("timing", store, "x").err
    pd.testing.assert_frame_equal(
        hn.query(store, "timing/x/pairs").set_index(["a", "b"])[["lead", "p"]],
        pairs(layers)[["lead", "p"]],
        check_index_type=False,
    )
    monkeypatch.setattr("histnet_dask.analyses.timing.courses.MAX_REGIONS", 700)
    histnet("timing", store, "x")
    found = hn.query(store, "timing/x/pairs")
    assert (list(found["first"]), set(found["genes"])) == (["b", "", "b"], {700})
    assert hn.query(store, "timing/x/genes")["gene"].isin(wide.index).all()
    for figure in ("timeline", "changes"):
        histnet("export", store, "timing/x", "--figure", figure, "-o", tmp_path / "t.svg")
    assert "b before a" in (tmp_path / "t.svg").read_text()


def test_run_times_each_condition(histnet, undrawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = {
        "x": as_experiment(tables({"a": 0, "b": 2}, genes=600)),
        "y": as_experiment(tables({"a": 2, "b": 0}, genes=600)),
    }
    pd.concat([wide.add_prefix(name) for name, (wide, _) in parts.items()], axis=1).to_csv("t.tsv", sep="\t")
    sheets = [sheet.assign(condition=name, column=name + sheet["column"]) for name, (_, sheet) in parts.items()]
    pd.concat(sheets).to_csv("sheet.tsv", sep="\t", index=False)
    (tmp_path / "s.toml").write_text("[import]\ntable = 't.tsv'\nsamples = 'sheet.tsv'\n[timing]\n")
    said = histnet("run", "s.toml").err
    assert "a changes before b in x" in said
    assert "b changes before a in y" in said


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: hn.read_series(tables(times=TIMES[:3])), "4 times or more .* has 3"),
        (lambda: hn.read_table((own := as_experiment(tables(times=TIMES[:3])))[0], samples=own[1]), "experiment has 3"),
        (lambda: hn.read_series(tables(genes=20)), "50 genes .* has 20"),
        (lambda: tables()["a"], "no times"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(HistnetError, match=message):
        hn.timing(data())


def test_real_marks_that_follow_rna(shared):
    names = "H3K27ac", "H3K36me3", "H3K4me3", "expression"
    found = pairs({name: shared / f"known/transdifferentiation-marks/{name}.tsv.gz" for name in names})
    assert list(found.xs("expression", level="b")["first"] == "expression") == [False, True, True]


def shown(kind, name, rows, columns):
    tree = result({}, **{name: table("row", **pd.DataFrame(rows, columns=columns))})
    return Shown("", f"{kind}/x", {"variables": list("ABCDEF")}, tree, {})


def test_the_picture_of_direction_weighs_its_evidence():
    rows = [
        (*pair, status == "direct", status, "Said.")
        for pair, status in {"AB": "direct", "BC": "direct", "DE": "no effect"}.items()
    ]
    entries = [
        shown("perturb", "edges", rows, ["source", "target", "supported", "status", "reason"]),
        shown(
            "timing",
            "pairs",
            [("", "A", "B", "A"), ("", "B", "C", "C"), ("", "E", "F", "F"), ("", "A", "F", "A")],
            ["condition", "a", "b", "first"],
        ),
        shown("bayes", "edges", [("D", "E", True), ("C", "D", True)], ["source", "target", "supported"]),
        shown("spcn", "edges", [("E", "F", True)], ["a", "b", "kept"]),
    ]
    found = direction_table(entries)
    assert dict(zip(found["source"] + found["target"], found["reading"], strict=True)) == {
        "AB": "perturbation, and other evidence agrees",
        "BC": "conflict",
        "DE": "conflict",
        "CD": "observation",
        "FE": "only earlier, which is no cause",
    }
