"""Links, lags, noise, statuses and differences, against a known truth and on real studies."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

import histnet_dask as hn
from histnet_dask.analyses.units import lags
from histnet_dask.analyses.units.covariates import as_columns
from histnet_dask.analyses.units.discoveries import any_real
from histnet_dask.analyses.units.lookalikes import Tail
from histnet_dask.analyses.units.noise import Regressions
from histnet_dask.analyses.units.scaling import zeros_are_missing
from histnet_dask.analyses.units.summary import summary
from histnet_dask.simulate.kinetics import COHORT, DAY, UNEVEN, Sampling
from histnet_dask.stats.tables import frame
from scripts.benchmarks import units_discovery as simulated
from scripts.benchmarks import units_real as real


def layer(values, names):
    return pd.DataFrame(values, pd.Index([f"g{i}" for i in range(len(values))], name="id"), names)


def supported(result):
    return int(result["links"]["supported"].sum())


def test_the_lag_is_the_solution_of_its_equation():
    times, x = np.array([0, 1, 4, 12, 24.0]), np.array([1, 3, -2, 0, 5.0])
    solved = solve_ivp(
        lambda t, y: np.log(2) / 3 * (np.interp(t, times, x) - y), (0, 24), x[:1], t_eval=times, rtol=1e-9, atol=1e-9
    )
    np.testing.assert_allclose(lags.response(times, 3) @ x, solved.y[0], atol=1e-5)


def test_the_shift_is_the_partial_correlation_that_noise_leaves():
    share = 0.2
    with_x, with_y = np.sqrt(1 - share) * np.array([0.9, 0.7])
    correlations = np.array([[1, with_x, with_y], [with_x, 1, 0.9 * 0.7], [with_y, 0.9 * 0.7, 1]])
    precision = np.linalg.inv(correlations)
    expected = -precision[1, 2] / np.sqrt(precision[1, 1] * precision[2, 2])
    assert Regressions.of(correlations[None]).shift(np.array([[share]]))[0] == pytest.approx(expected)


def test_p_from_a_fitted_tail_is_uniform():
    rng = np.random.default_rng(0)
    falling = -np.sort(-rng.exponential(size=(20_000, 99)), axis=1)
    # An exponential forgets: these are the tests that beat all their look-alikes, one in a hundred.
    p = Tail.of(falling[:, :20], np.full(20_000, 99)).p(falling[:, 0] + rng.exponential(size=20_000))
    assert [np.mean(p <= limit) for limit in (1e-3, 1e-4)] == pytest.approx([0.1, 0.01], rel=0.25)


def test_simes():
    assert any_real(np.array([0.04, 0.5, 0.03, np.nan]), np.array([0, 1, 0, 2]), 3) == pytest.approx(
        [0.04, 0.5, np.nan], nan_ok=True
    )


def test_links_against_the_plain_version():
    rng = np.random.default_rng(0)
    rna = rng.normal(size=(80, 20))
    protein = rng.normal(size=(80, 20)) + 0.2 * rna
    names = [f"patient{i}" for i in range(20)]
    links = frame(hn.units(hn.read_series({"rna": layer(rna, names), "protein": layer(protein, names)}))["links"])
    links = links.set_index("unit").loc[[f"g{i}" for i in range(80)]]
    r = np.corrcoef(rna, protein)[:80, 80:]
    own = np.diag(r)
    p = ((np.sign(own) * (r - own) >= 0).mean(axis=0) + (np.sign(own) * (r.T - own) >= 0).mean(axis=0)) / 2
    np.testing.assert_allclose(links["r"], np.diag(r))
    np.testing.assert_allclose(links["p"][p > 1 / 80], np.minimum(2 * p[p > 1 / 80], 1))
    assert (links["p"][p == 1 / 80] < 2 / 80).all()


@pytest.mark.parametrize("half_life", [0, 2, 8])
def test_the_dominant_transcript_under_lag(half_life):
    result = hn.units(simulated.two_transcripts(DAY, half_life, 500, 1))
    called = frame(result["dominant"])["dominant"].str[-1]
    assert np.mean(called == "a") >= 0.65
    assert np.mean(called == "b") <= 0.03


def test_no_transcript_is_dominant_where_both_count_alike():
    result = hn.units(simulated.two_transcripts(DAY, 2, 400, 0, shares=(1, 1)))
    assert (result["dominant"]["dominant"] != "").mean() < 0.03


def test_tests_of_independence_allow_for_lag():
    rng = np.random.default_rng(0)
    peak = DAY.courses(500, rng)
    rna = [DAY.measured(DAY.trailing(peak, 3), 0.15, rng).add_suffix(name, axis=0) for name in "ab"]
    layers = {"atac": DAY.measured(peak, 0.07, rng), "rna": pd.concat(rna)}
    pairs = pd.DataFrame({"rna": layers["rna"].index, "atac": layers["rna"].index.str[:-1]})
    series = hn.read_series(layers, links=pairs, genes=pairs.rename(columns={"atac": "gene"}))
    shares = [(hn.units(series, lag=lag)["tests"]["verdict"] == "violated").mean() for lag in ("auto", "none")]
    assert shares[0] <= 0.075 < 0.4 < shares[1]


@pytest.mark.parametrize(("subjects", "noise"), [(30, 0), (30, 0.5), (108, 0.3)])
def test_noise_in_the_conditioning_set(subjects, noise):
    series = simulated.noisy_chains(Sampling((), subjects), 600, noise, 0, effect=4)
    result, plain = hn.units(series), hn.units(series, noise="none")
    (false, power), (plain_false, plain_power) = map(simulated.false_and_found, (result, plain))
    assert false <= 0.075
    assert plain_false > 0.1 or not noise
    assert power >= (0.5 if noise else 1) * plain_power > 0.3
    assert result.attrs["noise"]["rna"] == pytest.approx(noise**2 / (1 + noise**2), abs=0.05)
    if subjects > 100:
        siblings = frame(plain["tests"]).query("kind == 'rna-rna' and verdict == 'violated'")
        assert siblings["noise_needed"].max() <= 0.25


@pytest.mark.parametrize(
    ("design", "found"),
    [(COHORT, {"follows", "passed on", "path around"}), (DAY, {"follows", "changes without parent"})],
    ids=["cohort", "series"],
)
def test_false_discoveries(design, found):
    series, kinds = simulated.six_kinds(design, 1000, 0, noise=0.2)
    result = hn.units(series)
    counts = simulated.false_discoveries(result, kinds)
    assert all(counts[status][1] >= 50 for status in found)
    assert all(false <= stats.binom.ppf(0.99, every, 0.05) for false, every in counts.values())
    assert (result["support"]["supported_shuffled"] <= 5).all()
    assert list(result["support"]["real_share"].values) == pytest.approx([0.68, 0.58], abs=0.09)
    assert result["tests"]["p"].min() < 1e-6 or design.times


@pytest.mark.parametrize("test", ["surrogate", "fisher"])
def test_pure_noise_at_uneven_times_shows_nothing(test):
    rng = np.random.default_rng(0)
    rna = layer(rng.normal(size=(1200, 18)), UNEVEN.names())
    links = pd.DataFrame({"transcript": rna.index, "protein": rna.index[:400].repeat(3)})
    series = hn.read_series({"rna": rna, "protein": layer(rng.normal(size=(400, 18)), rna.columns)}, links=links)
    result = hn.units(series, test=test)
    assert 0.025 < (result["tests"]["verdict"] == "violated").mean() < 0.07
    assert set(result["units"]["status"].values) == {"cannot tell"}
    assert set(result["dominant"]["dominant"].values) == {""}
    assert (result["comparisons"]["q"] > 0.05).all()
    opening = summary(result).splitlines()[0]
    assert opening.startswith("These samples show no sign that protein follows its rna.")


def test_conditions_are_analysed_apart_and_compared(tmp_path):
    series, cut = simulated.two_conditions(Sampling((), 30), 300, 0)
    hn.import_series(
        tmp_path / "s.zarr", "s", {name: series[name]["value"].to_pandas() for name in series.attrs["layers"]}
    )
    result = hn.units(hn.open_store(tmp_path / "s.zarr")["series/s"])
    differ = set(frame(result["differences"]).query("differs")["unit"])
    assert len(differ & cut) > 0.9 * len(cut)
    assert len(differ - cut) <= 0.08 * len(differ)
    alone = {name: series[name]["value"].to_pandas().filter(like="treated") for name in series.attrs["layers"]}
    expected = hn.units(hn.read_series(alone, samples=pd.DataFrame({"sample": alone["rna"].columns})))
    np.testing.assert_allclose(frame(result["links"]).query("condition == 'treated'")["p"], expected["links"]["p"])
    assert (
        f"{len(differ)} of 300 links are shown to differ between ctrl and treated." in summary(result).splitlines()[2]
    )
    assert list(hn.figures(result)) == ["links", "statuses", "differences", "sizes"]


def test_covariates_are_taken_out():
    rng = np.random.default_rng(0)
    sheet = pd.DataFrame({"sample": COHORT.names(), "Sex": ["F", "M"] * 54, "age": rng.integers(30, 80, 108)})
    sheet["batch"] = np.arange(108) // 12
    terms = np.column_stack([sheet["Sex"] == "F", sheet["age"] / 20, pd.get_dummies(sheet["batch"])]).astype(float)
    effects = rng.normal(size=(120, terms.shape[1])) @ terms.T
    rna, protein = (effects + 0.5 * rng.normal(size=effects.shape) for _ in range(2))
    series = hn.read_series(
        {"rna": layer(rna, sheet["sample"]), "protein": layer(protein, sheet["sample"])}, samples=sheet
    )
    plain = hn.units(series)
    result = hn.units(series, covariate=["sex", "age", "batch"])
    assert supported(result) <= 2 < 60 < supported(plain)
    x, y = (values[0] - terms @ np.linalg.lstsq(terms, values[0])[0] for values in (rna, protein))
    assert float(result["links"]["r"][0]) == pytest.approx(np.corrcoef(x, y)[0, 1])
    assert "unused columns, for --covariate: Sex, age, batch" in summary(plain)
    assert "unused" not in summary(result)
    with pytest.raises(hn.HistnetError, match=r"no covariate 'agee'. Did you mean 'age'"):
        hn.units(series, covariate="agee")
    with pytest.raises(hn.HistnetError, match="'>89' among its numbers"):
        as_columns("age", np.array([">89", *map(str, range(50, 60))], object))


def test_what_zeros_mean():
    rng = np.random.default_rng(0)
    logs = rng.normal(25, 2, (500, 1)) + rng.normal(0, 0.5, (500, 12))
    lost = rng.random(logs.shape) < 0.1
    counts = rng.poisson(2 ** (logs - 23))
    intensities = 2**logs, np.rint(2**logs), logs, 2 ** (logs - logs.mean(axis=1, keepdims=True))
    assert all(zeros_are_missing(np.where(lost, 0, values)) for values in intensities)
    assert not any(map(zeros_are_missing, (counts, np.log2(1 + counts), 1e6 * counts / counts.sum(axis=0))))


def test_zeros_among_intensities_are_gaps_and_each_layer_has_its_own_normalisation():
    rng = np.random.default_rng(0)
    courses = DAY.courses(500, rng)
    rna, protein = DAY.measured(courses, 0.1, rng), 2 ** (10 + DAY.measured(courses, 0.2, rng))
    lost = rng.random(protein.shape) < 0.1
    zeros, gaps = (hn.read_series({"rna": rna, "protein": protein.mask(lost, value)}) for value in (0, np.nan))
    result = hn.units(zeros)
    pd.testing.assert_frame_equal(frame(result["links"]), frame(hn.units(gaps)["links"]))
    kept = hn.units(zeros, zeros="protein=kept", normalise=["none", "protein=log"])
    assert supported(kept) < supported(result) > 450
    assert [each["normalised"] for each in kept.attrs["layers"].values()] == ["as given", "logged"]
    with pytest.raises(hn.HistnetError, match="no layer 'prot'"):
        hn.units(zeros, normalise="prot=log")


def test_lung_tumours(shared):
    result = hn.units(real.lung("rna", "protein"))
    assert supported(result) >= 450
    assert summary(result).startswith("protein follows its rna in 5")
    assert supported(hn.units(real.lung_with_shuffled_proteins(0))) <= 5


def test_muscle_by_sex(shared):
    result = hn.units(real.muscle())
    assert {name: facts["samples"] for name, facts in result.attrs["conditions"].items()} == {"Female": 23, "Male": 24}
    assert (result["support"]["real_share_low"] > result["support"]["real_share_shuffled"]).all()
