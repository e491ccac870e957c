"""What all tracks share, covariates, gaps, and what an edge may rest on."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

import histnet_dask as hn
from histnet_dask.analyses.results import analysis_of
from histnet_dask.errors import HistnetError
from histnet_dask.simulate.marks import hidden_levels, random_truth, read_counts, smooth_noise
from histnet_dask.stats.correlation import partial_correlation
from histnet_dask.stats.gaps import regression
from histnet_dask.stats.tables import frame

NAMES = list("ABCDEF")
TRUTH = {("A", "B"): 0.5, ("B", "C"): 0.45, ("D", "E"): -0.55}


def levels(rng, rows=8000):
    return hidden_levels(NAMES, TRUTH, rng.standard_normal((rows, 6)))


def placed(values, names=NAMES):
    rows = np.arange(len(values))
    starts = rows % 400 * 100_000
    places = {"chrom": [f"chr{1 + i // 400}" for i in rows], "start": starts, "end": starts + 2000}
    return pd.DataFrame(places | dict(zip(names, values.T, strict=True)))


def kept(result):
    return set(frame(result["edges"]).query("kept")[["a", "b"]].itertuples(index=False, name=None))


def said(result):
    return analysis_of(result).summary(result)


def with_copies(rng):
    return placed(rng.poisson(10 * np.exp(0.6 * levels(rng)) * np.repeat(rng.integers(1, 7, 40), 200)[:, None]))


def with_batches(rng, depths=(10, 10), spread=0.6):
    true = levels(rng)
    each = [rng.poisson(depth * np.exp(0.6 * true + spread * rng.normal(size=(8000, 1)))) for depth in depths]
    return pd.DataFrame(np.hstack(each), columns=[f"{name}_rep{i}" for i in "12" for name in NAMES])


def with_ratios(rng):
    counts = rng.poisson(30 * np.exp(0.6 * levels(rng)))
    return pd.DataFrame(np.log2((counts + 1) / (3 * rng.poisson(10, (8000, 1)) + 1)), columns=NAMES)


def with_plates(rng, name="plate", rows=3000):
    plate = rng.integers(12, size=rows)
    shifts = np.linspace(-1.5, 1.5, 12)[rng.permutation(12), None] * [1, 0, 0, 1, 0, 1]
    return pd.DataFrame(levels(rng, rows) + shifts[plate], columns=NAMES).assign(**{name: [f"P{i}" for i in plate]})


@pytest.mark.parametrize(
    ("make", "cause", "words"),
    [
        (with_copies, "copy number", "copy number"),
        (with_batches, "batches", "across batches"),
        (lambda rng: with_batches(rng, depths=(30, 5)), "batches", "across batches"),
        (with_ratios, "input", "one input"),
        (lambda rng: 2 ** with_ratios(rng).add_suffix("_fc"), "input", "one input"),
        (with_plates, "plate", "hold plate fixed"),
        (lambda rng: with_plates(rng).assign(plate=lambda t: t["plate"].str[1:].astype(int)), "plate", "plate fixed"),
    ],
)
def test_what_all_tracks_share_is_taken_out_and_reported(make, cause, words):
    table = make(np.random.default_rng(1))
    result, checked = hn.spcn(table), hn.qc(table)
    assert {(a[0], b[0]) for a, b in kept(result)} == set(TRUTH)
    assert len(kept(hn.spcn(table, shared="keep", trust_labels=True))) > len(TRUTH)
    assert list(result.attrs["shared"]) == list(checked.attrs["shared"]) == [cause]
    assert words in said(result)
    assert words in said(checked)


def test_broad_marks_are_no_copy_number():
    rng = np.random.default_rng(2)
    noise = rng.standard_normal((8000, 6))
    noise[:, :5] = smooth_noise(8000, 5, 0.97, rng)
    result = hn.spcn(placed(read_counts(hidden_levels(NAMES, TRUTH, noise), rng)))
    assert not result.attrs["shared"]
    assert kept(result) >= set(TRUTH)


def test_copy_number_is_found_in_logs_and_beside_an_input():
    rng = np.random.default_rng(11)
    copies = np.repeat(rng.integers(1, 7, 40), 200)[:, None]
    counts = rng.poisson(10 * np.column_stack([np.exp(0.6 * levels(rng)), np.ones(8000)]) * copies)
    for table in (placed(np.log2(1 + counts[:, :6])), placed(counts, [*NAMES, "Input"])):
        result = hn.spcn(table)
        assert list(result.attrs["shared"]) == ["copy number"]
        assert {pair for pair in kept(result) if "Input" not in pair} == set(TRUTH)


def test_domains_that_the_input_lacks_are_no_copy_number():
    rng = np.random.default_rng(12)
    domains = np.repeat(rng.normal(size=(160, 1)), 50, axis=0) + 0.5 * rng.normal(size=(8000, 4))
    result = hn.spcn(placed(rng.poisson(30 * np.exp(0.5 * domains)), NAMES[:4]).assign(Input=rng.poisson(30, 8000)))
    assert (result.attrs["shared"], len(kept(result))) == ({}, 6)


def test_two_marks_that_are_in_one_batch_alone_get_no_edge_from_it():
    table = with_batches(np.random.default_rng(13)).drop(columns=["C_rep2", "F_rep2"])
    assert {(a[0], b[0]) for a, b in kept(hn.spcn(table))} == set(TRUTH)


def test_an_input_is_found_beside_another_track_and_a_deep_library():
    rng = np.random.default_rng(14)
    table = with_ratios(rng)
    assert kept(hn.spcn(table.assign(G=rng.normal(size=8000), B=table["B"] + 8))) == set(TRUTH)


def test_arrows_are_found_in_ratios_over_one_input():
    rng = np.random.default_rng(15)
    true = rng.normal(size=(10_000, 6))
    true[:, 2] = 0.6 * true[:, :3].sum(axis=1)
    ratios = (rng.poisson(40 * np.exp(0.5 * true)) + 1) / (5 * rng.poisson(8, (10_000, 1)) + 5)
    edges = frame(hn.bayes(pd.DataFrame(np.log2(ratios), columns=NAMES), trials=0, null_trials=0)["edges"])
    assert edges.query("supported")[["source", "target"]].to_numpy().tolist() in (
        [list("AC"), list("BC")],
        [list("BC"), list("AC")],
    )


def test_replicates_of_unequal_depth_share_nothing():
    rng = np.random.default_rng(3)
    true = levels(rng)
    each = np.hstack([read_counts(true, rng, depth) for depth in (40, 1)])
    assert not hn.spcn(pd.DataFrame(each, columns=[f"{n}_rep{i}" for i in "12" for n in NAMES])).attrs["shared"]


def test_the_sheet_says_which_replicates_share_a_batch():
    table = with_batches(np.random.default_rng(4))
    batch = [name[-1] for name in table]
    replicate = [own if name[0] in "ABC" else "12".replace(own, "") for name, own in zip(table, batch, strict=True)]
    table.columns = [f"s{i}" for i in range(12)]
    sheet = pd.DataFrame({"column": table.columns, "mark": NAMES * 2, "replicate": replicate, "batch": batch})
    assert kept(hn.spcn(hn.read_table(table, samples=sheet))) == set(TRUTH)


def test_a_swap_still_shows_among_batches():
    table = with_batches(np.random.default_rng(4), spread=0.3).rename(columns={"A_rep1": "F_rep2", "F_rep2": "A_rep1"})
    with pytest.raises(HistnetError, match="do not belong together"):
        hn.spcn(table)


def test_a_covariate_gives_the_partial_correlations_of_residuals(small_chunks):
    table = with_plates(np.random.default_rng(5), "line")
    assert "--covariate line" in said(hn.spcn(table))
    ranks = table[NAMES].rank()
    expected = partial_correlation((ranks - ranks.groupby(table["line"]).transform("mean")).corr().to_numpy())
    result = hn.spcn(table, covariate="line")
    edges = frame(result["edges"]).sort_values(["a", "b"])
    np.testing.assert_allclose(edges["pcor"], expected[np.triu_indices(6, 1)], atol=1e-6)
    assert (edges["n_effective"] == 3000 - 11).all()
    assert "--covariate" not in said(result)
    assert hn.top_regions(table, "A", "B", top=3000, covariate="line")["contribution"].sum() == pytest.approx(
        expected[0, 1], abs=1e-6
    )


def test_a_quantity_whose_effect_rises_and_falls():
    rng = np.random.default_rng(6)
    gc = rng.uniform(0.3, 0.7, (8000, 1))
    table = pd.DataFrame(read_counts(0.7 * levels(rng) - 50 * (gc - 0.5) ** 2, rng), columns=NAMES).assign(gc=gc)
    result = hn.spcn(table, covariate="gc")
    assert kept(result) == set(TRUTH)
    assert result.attrs["variables"] == NAMES
    assert len(kept(hn.spcn(table))) > 3


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda t: [f"w{i}" for i in range(len(t))], "3,000 different values in 3,000 rows"),
        (lambda t: np.exp(t["C"]), "leaves nothing of C"),
    ],
)
def test_covariates_that_leave_nothing_are_refused(column, message):
    table = with_plates(np.random.default_rng(7)).assign(z=column)
    with pytest.raises(HistnetError, match=message):
        hn.spcn(table, covariate="z")
    with pytest.raises(HistnetError, match="Did you mean 'plate'"):
        hn.spcn(table, covariate="plates")


def test_compare_and_classes_hold_a_covariate_fixed():
    rng = np.random.default_rng(8)
    tables = {"x": with_plates(rng, "line"), "y": pd.DataFrame(levels(rng, 3000), columns=NAMES).assign(line="P1")}
    assert hn.compare(tables)["differences"]["differs"].any()
    assert not hn.compare(tables, covariate="line")["differences"]["differs"].any()
    both = pd.concat([own.assign(set=name) for name, own in tables.items()], ignore_index=True)
    assert not hn.spcn(both, by="set", covariate="line")["differences"]["differs"].any()


def test_copy_number_is_no_difference_between_cell_lines():
    rng = np.random.default_rng(9)
    normal = placed(rng.poisson(20 * np.exp(0.6 * levels(rng))))
    assert not hn.compare({"cancer": with_copies(rng), "normal": normal})["differences"]["differs"].any()


def test_a_batch_that_equals_the_condition_is_named():
    rng = np.random.default_rng(10)
    table = pd.DataFrame(np.hstack([levels(rng, 500), levels(rng, 500)])).add_prefix("s")
    sides = np.repeat(["wt", "ko"], 6)
    sheet = pd.DataFrame({"column": table.columns, "mark": NAMES * 2, "condition": sides, "batch": sides + "-day"})
    assert "can come from the batch alone" in said(hn.compare(hn.read_table(table, samples=sheet)))
    assert "batch" not in said(hn.compare(hn.read_table(table, samples=sheet.assign(batch="one"))))


def lines(result):
    return {tuple(sorted(pair)) for pair in frame(result["edges"]).query("joined")[["source", "target"]].values}


def test_bayes_holds_a_covariate_fixed_in_amounts_and_in_levels():
    quick = {"trials": 3, "null_trials": 0}
    table = with_plates(np.random.default_rng(11), "line")
    assert lines(hn.bayes(table, **quick)) > set(TRUTH)
    result = hn.bayes(table, covariate="line", **quick)
    assert lines(result) == {tuple(sorted(pair)) for pair in frame(result["best"])[["source", "target"]].values}
    assert lines(result) == set(TRUTH)
    table[NAMES] = (table[NAMES] > 0).astype(int)
    result = hn.bayes(table.drop(columns=["B", "C", "E"]), covariate="line", **quick)
    assert lines(result) == {(name, "line") for name in "ADF"}
    assert "line" not in result["best"]["target"].values


def test_em_reaches_the_greatest_likelihood():
    rng = np.random.default_rng(12)
    values = levels(rng, 2000)[:, :3]
    values[(values[:, 0] > 0.3), 1] = values[rng.random(2000) < 0.2, 2] = np.nan

    def covariance(numbers):
        root = np.zeros((3, 3))
        root[np.tril_indices(3)] = numbers[3:]
        return root @ root.T

    def loss(numbers):
        present, total = ~np.isnan(values), 0
        for own in np.unique(present, axis=0):
            rows = values[(present == own).all(axis=1)][:, own]
            total -= multivariate_normal.logpdf(rows, numbers[:3][own], covariance(numbers)[np.ix_(own, own)]).sum()
        return total / 2000

    best, fit = minimize(loss, [0, 0, 0, 1, 0, 1, 0, 0, 1]).x, regression(values, np.ones((2000, 1)), borrows=True)
    np.testing.assert_allclose(np.linalg.inv(fit.precision), covariance(best), atol=3e-3)
    np.testing.assert_allclose(fit.slopes[0], best[:3], atol=3e-3)


def test_gaps_cost_only_the_pairs_that_they_touch(small_chunks):
    rng = np.random.default_rng(13)
    table = pd.DataFrame(read_counts(levels(rng, 4000), rng), columns=NAMES)
    whole = frame(hn.spcn(table)["edges"]).set_index(["a", "b"])
    result = hn.spcn(
        table.assign(F=table["F"].mask(rng.random(4000) < 0.8), G=np.where(np.arange(4000) < 9, table["A"], np.nan))
    )
    edges = frame(result["edges"]).set_index(["a", "b"]).loc[whole.index]
    touched = edges.index.get_level_values("b") == "F"
    assert (result.attrs["rows"], result.attrs["scarce"], kept(result)) == (4000, ["G"], set(TRUTH))
    assert (edges["n_effective"][~touched] > 3700).all()
    assert (edges["n_effective"][touched] < 850).all()
    np.testing.assert_allclose(edges["pcor"][~touched], whole["pcor"][~touched], atol=0.01)
    assert ((edges["high"] - edges["low"]) / (whole["high"] - whole["low"]))[touched].between(1.7, 2.9).all()


def test_intervals_cover_with_gaps_that_depend_on_other_marks():
    covered = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        names, truth = random_truth(8, 10, rng)
        values = hidden_levels(names, truth, rng.standard_normal((1500, 8)))
        values[values[:, 0] < 0, 1] = values[:, 2:][rng.random((1500, 6)) < 0.2] = np.nan
        edges = frame(hn.spcn(pd.DataFrame(values, columns=names), transform="none")["edges"])
        covered += [e.low <= truth.get((e.a, e.b), 0) <= e.high for e in edges.itertuples()]
    assert 0.88 < np.mean(covered) < 0.99


def test_gaps_in_a_table_that_is_longer_than_its_sample():
    rng = np.random.default_rng(14)
    table = pd.DataFrame(np.exp(levels(rng, 90_000)), columns=NAMES)
    whole, gappy = (frame(hn.spcn(own)["edges"]) for own in (table, table.mask(rng.random(table.shape) < 0.1)))
    np.testing.assert_allclose(*(own.sort_values(["a", "b"])["pcor"] for own in (whole, gappy)), atol=0.012)


def test_bayes_and_compare_take_rows_with_gaps():
    rng = np.random.default_rng(15)
    x, y = (pd.DataFrame(read_counts(levels(rng, 4000), rng, depth), columns=NAMES) for depth in (30, 6))
    x, y = (own.mask(rng.random(own.shape) < 0.2) for own in (x, y))
    result = hn.bayes(x, trials=3, null_trials=0)
    assert lines(result) == set(TRUTH)
    assert result.attrs["rows"] == 4000
    assert not hn.compare({"x": x, "y": y})["differences"]["differs"].any()


def test_a_pair_that_never_meets_is_named():
    table = pd.DataFrame(levels(np.random.default_rng(16), 1000), columns=NAMES)
    table.loc[:499, "A"] = table.loc[500:, "D"] = np.nan
    with pytest.raises(HistnetError, match=r"measured together, in 1,000 rows: A and D \(0\)"):
        hn.spcn(table)


def test_edges_within_a_lab_are_marked_and_make_no_module():
    rng = np.random.default_rng(17)
    names = [f"m{j:02}" for j in range(24)]
    truth = {(names[j], names[j + 1]): 0.4 for j in range(23) if j % 4 < 3}
    values = hidden_levels(names, truth, rng.standard_normal((6000, 24)))
    values[:, ::4] += 1.2 * rng.standard_normal((6000, 1))
    sheet = pd.DataFrame({"column": names, "mark": names, "lab": [f"lab{j % 4}" for j in range(24)]})
    result = hn.spcn(hn.read_table(pd.DataFrame(values, columns=names), samples=sheet), shared="keep")
    edges = frame(result["edges"]).query("kept and pcor > 0")
    assert set(edges.query("caution == ''")[["a", "b"]].itertuples(index=False, name=None)) == set(truth)
    assert (edges["caution"] == "one batch").sum() == 15
    assert "the batch lab0" in said(result)
    assert (
        [[1] * 6, range(1, 7)]
        == frame(result["nodes"]).groupby(np.arange(24) // 4)["module"].agg(["nunique", "first"]).values.T
    ).all()


def test_edges_of_rare_tracks_and_of_common_effects_are_marked():
    rng = np.random.default_rng(18)
    a, b = np.exp(levels(rng, 20_000)[:, :2]).T
    table = pd.DataFrame({"A": a, "B": b, "sum": a + b + rng.random(20_000)})
    peaks = (rng.random(20_000) < 0.01) * rng.lognormal(size=20_000)
    table = table.assign(peaks=peaks, rare=peaks * (rng.random(20_000) < 0.3) * rng.lognormal(0, 0.2, 20_000))
    cautions = frame(hn.spcn(table)["edges"]).query("caution != ''").set_index(["a", "b"])["caution"]
    assert cautions.to_dict() == {("A", "B"): "opposite sign", ("peaks", "rare"): "few regions"}


def test_shallow_counts_keep_most_edges():
    found = np.zeros(2)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        names, truth = random_truth(12, 18, rng)
        true = hidden_levels(names, truth, rng.standard_normal((8000, 12)))
        counts = rng.poisson(np.exp(rng.uniform(np.log(0.3), np.log(3), 12) + 0.8 * true - 0.32))
        edges = frame(result := hn.spcn(pd.DataFrame(counts, columns=names), bootstraps=0)["edges"])
        chosen = kept({"edges": result})
        found += len(chosen & set(truth)), len(chosen - set(truth))
        decided = (edges["pcor_corrected"].abs() >= 0.1) & (edges["corrected_log10_q"] <= np.log10(0.05))
        assert edges["kept"].equals(decided)
    assert found[0] >= 0.75 * 72
    assert found[1] <= 2


def test_nearly_collinear_whole_numbers_are_left_as_measured():
    rng = np.random.default_rng(19)
    colours = rng.uniform(0, 1, (8000, 3))
    sensors = np.rint(colours @ rng.uniform(50, 150, (3, 4)) * rng.normal(1, 0.04, (8000, 4)))
    table = pd.DataFrame(np.hstack([colours, sensors])).add_prefix("v")
    edges = frame(hn.spcn(hn.read_table(table, kind={f"v{j}": "counts" for j in range(3, 7)}))["edges"])
    np.testing.assert_allclose(edges["pcor_corrected"], edges["pcor"], atol=0.02)


def with_gc_bias(rng, slopes):
    true, gc = levels(rng), rng.normal(size=(8000, 1))
    each = np.hstack([rng.poisson(20 * np.exp(0.6 * true + slope * gc)) for slope in slopes])
    return pd.DataFrame(each, columns=[f"{name}_rep{i}" for i in "12" for name in NAMES]).assign(gc=gc)


@pytest.mark.parametrize(
    ("slopes", "how"),
    [((0.1, 1), "covariate"), ((-0.3, 0.9), "covariate"), ((0, 0.6), "exclude"), ((-0.3, 0.3), "exclude")],
)
def test_batches_that_differ_in_their_bias(slopes, how):
    result = hn.spcn(with_gc_bias(np.random.default_rng(20), slopes), **{how: "gc"})
    assert kept(result) == set(TRUTH)


def test_a_marks_only_track_joins_its_batch():
    table = with_batches(np.random.default_rng(21)).drop(columns="F_rep2").rename(columns={"F_rep1": "F"})
    assert kept(hn.spcn(table)) == set(TRUTH)


def test_a_complex_is_no_input_and_an_input_is_no_difference():
    rng = np.random.default_rng(22)
    assert (
        len(kept(hn.spcn(pd.DataFrame(rng.normal(size=(5000, 4)) + rng.normal(size=(5000, 1))).add_prefix("s")))) == 6
    )
    for seed in range(4):
        rng = np.random.default_rng(seed)
        both = {
            name: pd.DataFrame(levels(rng, 1500) + 0.4 * rng.normal(size=(1500, 1)), columns=NAMES) for name in "xy"
        }
        assert len({bool(own["shared"]) for own in hn.compare(both).attrs["networks"].values()}) == 1


def test_copy_number_beside_another_variable_and_a_broad_cause_without_it():
    rng = np.random.default_rng(23)
    assert kept(hn.spcn(with_copies(rng).assign(other=rng.lognormal(size=8000)))) == set(TRUTH)
    broad = np.repeat(rng.normal(size=267), 30)[:8000, None]
    result = hn.spcn(placed(rng.poisson(30 * np.exp(0.5 * np.hstack([broad, broad / 4 + rng.normal(size=(8000, 5))])))))
    assert not result.attrs["shared"]


@pytest.mark.parametrize("name", ["flowcell", "SeqBatch", "seq_run", "Plate1"])
def test_numbered_plates_under_other_names_and_rows_without_one(name):
    table = with_plates(np.random.default_rng(24), name)
    table[name] = table[name].str[1:].astype(float).mask(np.arange(3000) % 5 == 0)
    result = hn.spcn(table)
    assert (kept(result), result.attrs["unlabelled"]) == (set(TRUTH), 600)


def test_bayes_without_a_complete_row():
    rng = np.random.default_rng(25)
    table = pd.DataFrame(levels(rng, 3000), columns=NAMES).mask(np.arange(3000)[:, None] % 6 == np.arange(6))
    assert lines(hn.bayes(table, trials=3, null_trials=0)) == set(TRUTH)
