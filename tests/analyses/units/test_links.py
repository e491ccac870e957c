"""Probabilities, statuses, half-lives, enhancers and parallel marks."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import solve_ivp
from scipy.optimize import approx_fprime

import histnet_dask as hn
from histnet_dask.analyses.units import half_lives, probabilities
from histnet_dask.analyses.units.drawings import scaled, unit_drawings
from histnet_dask.analyses.units.summary import summary
from histnet_dask.simulate.kinetics import COHORT, DAY, Sampling, made_and_decayed
from histnet_dask.stats.tables import frame
from scripts.benchmarks import units_links as real
from scripts.benchmarks.units_discovery import six_kinds

DENSE = Sampling(tuple(range(0, 25, 2)), 2)


def test_probabilities_are_calibrated_and_learn_from_traits():
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(8000, 2))
    is_real = rng.random(8000) < 1 / (1 + np.exp(1.5 - 1.5 * traits[:, 0]))
    z = rng.normal(is_real * rng.uniform(1.5, 4, 8000))
    given = stats.norm.sf(np.abs(z))[:, None], z < 0
    found, flat = (probabilities.chances(*given, own, np.arange(8000)) for own in (traits, traits[:, :0]))
    assert is_real[(found > 0.7) & (found < 0.9)].mean() == pytest.approx(0.8, abs=0.06)
    called = probabilities.false_share(found) <= 0.05
    assert 1 - is_real[called].mean() == pytest.approx(0.05, abs=0.015)
    assert called.sum() > 1.1 * (probabilities.false_share(flat) <= 0.05).sum()


@pytest.mark.parametrize("links", [40, 1000])
def test_unreal_links_alone_give_next_to_no_discovery(links):
    rng, runs = np.random.default_rng(1), 0
    for _ in range(60):
        z = rng.normal(size=links)
        found = probabilities.chances(stats.norm.sf(np.abs(z))[:, None], z < 0, rng.normal(size=(links, 5)), z)
        runs += (probabilities.false_share(found) <= 0.05).any()
    assert runs <= 3


def test_the_gradient():
    rng = np.random.default_rng(2)
    numbers, given = (
        rng.normal(size=8),
        (rng.exponential(size=(50, 4)), rng.integers(2, size=50), rng.normal(size=(50, 2))),
    )
    expected = approx_fprime(numbers, lambda own: probabilities._cost(own, *given)[0])
    np.testing.assert_allclose(probabilities._cost(numbers, *given)[1], expected, atol=1e-4)


def test_a_status_never_disagrees_with_the_links():
    result = hn.units(six_kinds(DAY, 800, 3, 2, 0.2)[0])
    units, links = frame(result["units"]).set_index("unit"), frame(result["links"])
    assert ((units["status"] == "cannot tell") <= (units["supported"] == 0)).all()
    into_last = links.query("kind == 'rna-protein'").set_index("unit")
    assert into_last["supported"][units["status"].isin(["follows", "passed on"])].all()
    assert not into_last["supported"][units["status"].isin(["changes without parent", "earlier link only"])].any()
    assert (units["status"] == "earlier link only").sum() > 10
    pd.testing.assert_series_equal(units["probability"], into_last["probability"])


def test_repression_has_its_own_rate_among_many_activating_links():
    rng, signs = np.random.default_rng(4), np.repeat([1, -1, 0], [400, 60, 140])
    mark = COHORT.courses(600, rng)
    layers = {"mark": COHORT.measured(mark, 0.1, rng), "rna": COHORT.measured(signs[:, None] * mark, 1, rng)}
    status = frame(hn.units(hn.read_series(layers))["units"]).set_index("unit")["status"][layers["rna"].index]
    assert (status[signs < 0] == "repressed").all()
    assert (status[signs >= 0] == "repressed").sum() <= 5


def test_a_half_life_from_the_equation_itself():
    times, x = np.array([0, 1, 3, 6, 12, 24.0]), np.array([1, 4, 9, 2, 1, 5.0])
    y = solve_ivp(
        lambda t, y: 30 * np.interp(t, times, x) - np.log(2) / 5 * y, (0, 24), [700], t_eval=times, rtol=1e-9
    ).y[0]
    np.testing.assert_allclose(half_lives.curve(times, x, y, 5), y, rtol=1e-5)
    y[2] = np.nan
    middle, low, high = half_lives.half_lives(times, x[None], y[None], y[None], [6])[:, 0]
    assert 3.5 < low < 5 < high < 7
    assert middle == pytest.approx(5, rel=0.1)
    assert half_lives.half_lives(times, *np.ones((3, 1, 6)), [6])[1:, 0].tolist() == [0, np.inf]


@pytest.fixture(scope="module")
def kinetic():
    layers, truth = made_and_decayed(DENSE, 600, np.random.default_rng(5), gaps=0.05)
    series = hn.read_series(layers)
    return layers, truth, series, hn.units(series)


def test_half_lives_cover_the_truth_from_amounts_and_from_their_logs(kinetic):
    layers, truth, _, result = kinetic
    of_logs = hn.units(hn.read_series({name: np.log2(own) for name, own in layers.items()}))
    assert "taken for log2 values" in summary(of_logs)
    for own in (result, of_logs):
        links = frame(own["links"]).set_index("unit").loc[truth.index]
        assert truth.between(links["half_life_low"], links["half_life_high"]).mean() >= 0.9
        assert (np.abs(np.log2(links["half_life"] / truth)) < 1).mean() > 0.75


@pytest.mark.parametrize(("layer", "is_logged"), [("rna", False), ("protein", False), ("rna", True)])
def test_a_pseudocount_does_not_flatten_the_courses_of_faint_genes(kinetic, layer, is_logged):
    layers, _, _, result = kinetic
    with_zero = layers[layer].copy()
    with_zero.iloc[0, 0] = 0
    faint = with_zero[1:].mean(axis=1).nsmallest(60).index
    with_zero = np.log2(with_zero + 1) if is_logged else with_zero
    before, after = (
        frame(own["links"]).set_index("unit")["half_life"][faint]
        for own in (result, hn.units(hn.read_series(layers | {layer: with_zero}), zeros="kept"))
    )
    assert np.abs(np.log2(after / before)).median() < 0.05


def half_lives_of(layers, **options):
    result = hn.units(hn.read_series(layers), **options)
    return frame(result["links"]).set_index("unit"), summary(result)


def with_value(table, value):
    return pd.concat([table, table[:1].set_axis(["unlinked"]).assign(**{table.columns[3]: value})])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda own: with_value(own, -1.0),
        lambda own: with_value(np.log2(own * 1e6), 999.0),
        lambda own: with_value(np.log2(own * 1e6).fillna(0), -0.1),
        lambda own: own.div(own.mean(axis=1), axis=0),
        lambda own: own.div(own.max(axis=1), axis=0),
    ],
    ids=[
        "a negative amount",
        "an outlier in logs",
        "a negative among zeros for gaps",
        "over the mean",
        "over the most",
    ],
)
def test_no_single_value_or_factor_decides_the_scale(kinetic, spoil):
    layers, _, _, result = kinetic
    clean = frame(result["links"]).set_index("unit")
    found = half_lives_of(layers | {"protein": spoil(layers["protein"])})[0]
    assert np.abs(np.log2(found["half_life"] / clean["half_life"])).median() < 0.05
    assert found["supported"].sum() == pytest.approx(clean["supported"].sum(), rel=0.05)


def test_logs_of_another_base_need_it_for_half_lives(kinetic):
    layers, _, _, result = kinetic
    layers = layers | {"protein": np.log10(layers["protein"] * 1e6)}
    found, said = half_lives_of(layers)
    assert found["half_life"].isna().all()
    assert "No half-lives are fitted to protein" in said
    found = half_lives_of(layers, log_base="protein=10")[0]
    np.testing.assert_allclose(found["half_life"], result["links"]["half_life"], rtol=1e-4)


def test_half_lives_cover_the_truth_under_drifting_loading_and_few_times_of_rna(kinetic):
    layers, truth, _, _ = kinetic
    loaded = layers | {"protein": layers["protein"] * np.repeat([1, 2], 13)}
    sparse = layers | {"rna": layers["rna"].iloc[:, [0, 1, 4, 5, 10, 11, 24, 25]]}
    for own in (loaded, sparse):
        links = half_lives_of(own)[0].loc[truth.index]
        assert truth.between(links["half_life_low"], links["half_life_high"]).mean() >= 0.85
    ends = hn.units(hn.read_series(layers | {"rna": layers["rna"].iloc[:, [0, 1, 24, 25]]}))
    assert ends["links"]["half_life"].isnull().all()
    assert "changes without parent" not in ends["units"]["status"].values


def test_an_order_that_few_times_cannot_prove_wrong_is_in_doubt():
    rng, design = np.random.default_rng(8), Sampling((0, 2, 6, 24), 3)
    rna = design.courses(1500, rng)
    layers = {"mark": design.measured(design.trailing(rna, 0.5), 0.03, rng), "rna": design.measured(rna, 0.03, rng)}
    result = hn.units(hn.read_series(layers))
    assert set(result["units"]["status"].values) == {"order in doubt", "cannot tell"}
    assert result["links"]["half_life"].isnull().all()


@pytest.mark.parametrize("is_logged", [False, True])
def test_pools_of_very_unequal_size(is_logged):
    rng = np.random.default_rng(9)
    pool = np.repeat(np.arange(60), np.geomspace(1, 60, 60).astype(int))
    states = rng.normal(0, 0.5, (2, 600, 60))
    states[1, :300] = states[0, :300]
    counts = rng.poisson(np.exp(states + rng.normal(-1.5, 0.7, (2, 600, 1)))[..., pool])
    values = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True)) if is_logged else counts
    ids, cells = pd.Index([f"g{i:03}" for i in range(600)], name="id"), [f"cell{i}x" for i in range(len(pool))]
    layers = {name: pd.DataFrame(own, ids, cells) for name, own in zip(("mark", "rna"), values, strict=True)}
    sheet = pd.DataFrame({"sample": cells, "donor": [f"d{number}x" for number in pool]})
    supported = hn.units(hn.read_series(layers, samples=sheet, pool="donor"))["links"]["supported"].values
    assert supported[:300].mean() > 0.6
    assert supported[300:].sum() < 0.08 * supported.sum()


def test_a_units_figure_has_its_fitted_curve(kinetic):
    layers, _, series, result = kinetic
    unit = frame(result["units"]).nlargest(1, "probability")["unit"].iloc[0]
    (drawing,) = unit_drawings(result, series, unit)[unit]
    means = np.nanmean(layers["protein"].loc[unit].to_numpy().reshape(-1, 2), axis=1)
    assert np.corrcoef(scaled(drawing.fitted[1]), means)[0, 1] > 0.95
    assert "its half-life is" in drawing.says


def test_layers_in_the_wrong_order():
    rng = np.random.default_rng(6)
    rna = DENSE.courses(500, rng)
    layers = {"mark": DENSE.measured(DENSE.trailing(rna, 1), 0.1, rng), "rna": DENSE.measured(rna, 0.1, rng)}
    wrong, right = hn.units(hn.read_series(layers)), hn.units(hn.read_series(dict(reversed(layers.items()))))
    assert set(wrong["units"]["status"].values) <= {"changes first", "cannot tell"}
    assert summary(wrong).startswith("The order of mark-rna looks reversed")
    assert wrong["links"]["half_life"].isnull().all()
    assert (right["units"]["status"] == "follows").mean() > 0.8


@pytest.fixture
def enhancers(tmp_path):
    """600 peaks, 10 kb apart, and a gene at every tenth. Each gene follows the peak 30 kb before it."""
    rng, design = np.random.default_rng(7), Sampling((), 40)
    peaks = design.courses(600, rng)
    atac = design.measured(peaks, 0.2, rng).set_axis(
        [f"chr1:{10_000 * i + 100}-{10_000 * i + 600}" for i in range(600)]
    )
    (genes := tmp_path / "genes.bed").write_text(
        "".join(
            f"chr1\t{(at := 100_000 * i + 50_000)}\t{at + 900}\tg{i}\t0\t+\t{at}\t{at + 900}\t0\t1\t900,\t0,\n"
            for i in range(60)
        )
    )
    return {"atac": atac.rename_axis("peak"), "rna": design.measured(peaks[2::10], 0.3, rng)}, genes


def test_distances_scores_and_wide_windows(enhancers, monkeypatch, tmp_path):
    layers, genes = enhancers
    monkeypatch.setattr("histnet_dask.analyses.units.experiment.MAX_PAIRS_OF_PEAKS", 10_000)
    series = hn.read_series(layers, annotation=genes, distance=1_000_000)
    result = hn.units(series, max_unit=100)
    links = frame(result["links"]).query("unit == 'g30'").set_index("x")
    assert len(links) == 200
    assert links["distance"][["chr1:3020100-3020600", "chr1:3050100-3050600"]].tolist() == [29_401, 100]
    assert list(links.query("supported").index) == ["chr1:3020100-3020600"]
    assert links["score"]["chr1:3020100-3020600"] > 3 * links["score"]["chr1:3080100-3080600"]
    assert not len(frame(result["tests"]))
    assert "too many features of atac" in summary(result)
    assert len(unit_drawings(result, series, "g30")["g30"][0].nodes) == 13
    hn.report(result, tmp_path / "r.html")
    given = frame(series["links"]).assign(distance=lambda own: -own["distance"] / 1000)
    again = hn.read_series(layers, links=given.rename(columns={"distance": "Distance (kb)"}))
    np.testing.assert_allclose(again["links"]["distance"], series["links"]["distance"])
    with pytest.raises(hn.HistnetError, match="'far' as a distance"):
        hn.read_series(layers, links=given.assign(distance="far"))
    monkeypatch.setattr("histnet_dask.io.series.coordinates.MAX_LINKS", 5000)
    with pytest.raises(hn.HistnetError, match="the limit is 5,000"):
        hn.read_series(layers, annotation=genes, distance=1_000_000)


def test_parallel_marks_are_each_a_kind_of_their_own(histnet, store, tmp_path):
    rng = np.random.default_rng(8)
    up, down = (DENSE.courses(500, rng) for _ in range(2))
    rna = np.where(np.arange(500)[:, None] < 300, DENSE.trailing(up, 1), -down)
    words = []
    for name, own in {"K27ac": up, "K27me3": down, "rna": rna}.items():
        table = DENSE.measured(own, 0.1, rng)
        (2**table if name == "K27me3" else table).iloc[:, :: 1 if name == "K27ac" else -1].to_csv(
            tmp_path / f"{name}.csv"
        )
        words += ["--layer", f"{name}={tmp_path / name}.csv"]
    assert "takes the first layers" in histnet("import-series", store, "s", *words, "--parallel", "rna", fails=True).err
    histnet("import-series", store, "s", *words, "--parallel", "K27ac", "--parallel", "K27me3")
    histnet("units", store, "s")
    assert list(hn.query(store, "units/s/support")["kind"]) == ["K27ac-rna", "K27me3-rna"]
    status = hn.query(store, "units/s/units").set_index("unit")["status"][table.index]
    assert (status[:300] == "follows").mean() > 0.8
    assert (status[300:] == "repressed").mean() > 0.8
    assert "K27ac changes before rna" in histnet("timing", store, "s").err
    histnet("export", store, "units/s", "--unit", "g1", "-o", tmp_path / "u.svg")
    assert "K27me3:g1" in (tmp_path / "u.svg").read_text()


def test_real_marks_kinetics_and_enhancers(shared):
    support = frame(hn.units(real.series("transdifferentiation-marks", "H3K27ac", "expression"))["support"]).iloc[0]
    assert support["supported"] >= 1200 > 100 * support["supported_shuffled"]
    rates = real.read("fly-embryo-series/authors_fits").set_index("unit")["degradation"]
    assert real.half_lives_of("fly-embryo-series").corr(rates, "spearman") < -0.75
    found = real.enhancers()
    assert found["score"] > found["distance"]


def test_a_negative_amount_makes_no_logs_and_few_times_hint_at_the_order(kinetic):
    layers, truth, _, _ = kinetic
    spoilt = layers["protein"].copy()
    spoilt.iloc[0, 0] = -0.01
    links = frame(hn.units(hn.read_series(layers | {"protein": spoilt}))["links"]).set_index("unit").loc[truth.index]
    assert truth.between(links["half_life_low"], links["half_life_high"]).mean() >= 0.85
    rng, design = np.random.default_rng(9), Sampling((0, 2, 6, 12, 24), 3, pace=5)
    rna = design.courses(600, rng)
    layers = {"protein": design.measured(design.trailing(rna, 2), 0.1, rng), "rna": design.measured(rna, 0.1, rng)}
    assert "order of protein-rna" in summary(hn.units(hn.read_series(layers)))
