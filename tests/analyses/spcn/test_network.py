import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from histnet_dask import HistnetError, explain, read_table, spcn, top_regions
from histnet_dask.analyses.spcn.summary import summary
from histnet_dask.simulate.marks import hidden_levels, read_counts, smooth_noise
from histnet_dask.stats.blocks import deal
from histnet_dask.stats.tables import frame
from tests.helpers import assert_same, dataset, kept, simulated


def residual(x, j, given):
    design = np.column_stack([np.ones(len(x)), x[:, given]])
    return x[:, j] - design @ np.linalg.lstsq(design, x[:, j])[0]


def plain_pcor(x):
    pairs = list(itertools.combinations(range(x.shape[1]), 2))
    rest = [[k for k in range(x.shape[1]) if k not in pair] for pair in pairs]
    return np.array(
        [np.corrcoef(*(residual(x, j, s) for j in pair))[0, 1] for pair, s in zip(pairs, rest, strict=True)]
    )


def plain_q(pcor, freedom):
    return stats.false_discovery_control(2 * stats.norm.sf(np.abs(np.arctanh(pcor)) * np.sqrt(freedom)))


def plain_network(x, group, shared):
    """The method row by row, with a regression for every variable at every k."""
    n, p = x.shape
    pairs, pcor = list(itertools.combinations(range(p), 2)), plain_pcor(x)
    groups, group = np.unique(group, return_inverse=True)
    size = np.full(len(pairs), float(n))
    if shared:
        without = np.arctanh([plain_pcor(x[group != g]) for g in range(len(groups))])
        size = np.minimum(n, p + 1 + 1 / ((len(groups) - 1) * without.var(axis=0)))
    votes, paths = np.zeros(len(pairs), int), []
    for fold in range(10):
        train, test = x[group % 10 != fold], x[group % 10 == fold]
        train, test = ((part - train.mean(axis=0)) / train.std(axis=0) for part in (train, test))
        own, errors = plain_pcor(train), []
        order = np.argsort(-np.abs(own))
        for k in range(len(pairs) + 1):
            near = [[sum(pairs[e]) - j for e in order[:k] if j in pairs[e]] for j in range(p)]
            fits = [test[:, s] @ np.linalg.lstsq(train[:, s], train[:, j])[0] for j, s in enumerate(near)]
            errors.append(np.mean((test - np.transpose(fits)) ** 2))
        k = next(k for k, e in enumerate(errors) if e <= min(errors) + 0.1 * (max(errors) - min(errors)))
        q = plain_q(own, (size - p - 1) / (n - p - 1) * (len(train) - p - 1))
        votes[[e for e in order[:k] if q[e] <= 0.05]] += 1
        paths.append(errors)
    return pcor, size, plain_q(pcor, size - p - 1), votes, np.mean(paths, axis=0)


def by_name(result):
    return frame(result["edges"]).sort_values(["a", "b"], ignore_index=True)


@pytest.mark.parametrize(
    ("transform", "counts", "run"), [("rank", True, 1), ("rank", False, 9), ("log", True, 9), ("none", False, 1)]
)
def test_agrees_with_the_plain_version(transform, counts, run, small_chunks):
    values, _ = simulated(700, 5, 5, seed=run, counts=counts)
    x = {"rank": stats.rankdata(values, axis=0), "log": np.log1p(values), "none": values}[transform]
    pcor, size, q, votes, path = plain_network(x, deal(np.arange(700) // run, 200, 3), run > 1)
    result = spcn(dataset(values), transform=transform, blocks=f"run:{run}", seed=3, preset="paper")
    edges = by_name(result)
    np.testing.assert_allclose(edges["pcor"], pcor, atol=1e-12)
    np.testing.assert_allclose(edges["cor"], np.corrcoef(x.T)[np.triu_indices(5, 1)], atol=1e-12)
    np.testing.assert_allclose(edges["n_effective"], size, rtol=1e-8)
    np.testing.assert_allclose(10 ** edges["log10_q"], q, rtol=1e-6)
    np.testing.assert_allclose(result["path"]["error"], path, atol=1e-10)
    assert list(edges["votes"]) == list(votes)
    assert list(edges["kept"]) == list((votes >= 7) & (q <= 0.05))
    assert 0 < edges["kept"].sum() < len(edges)


@pytest.mark.parametrize("data", ["continuous", "ties"])
@pytest.mark.parametrize(("method", "transform"), [("pearson", "none"), ("spearman", "rank")])
def test_agrees_with_ppcor(shared, data, method, transform):
    expected = pd.read_csv(shared / f"oracles/ppcor/{data}_{method}.tsv", sep="\t").sort_values(["a", "b"])
    edges = by_name(spcn(read_table(shared / f"oracles/ppcor/{data}_data.tsv"), transform=transform))
    np.testing.assert_allclose(edges["pcor"], expected["estimate"], atol=1e-10, rtol=0)
    np.testing.assert_allclose(edges["log10_p"], np.log10(expected["fisher_p"]), atol=1e-10, rtol=0)
    np.testing.assert_allclose(edges["log10_q"], np.log10(expected["fisher_p_bh"]), atol=1e-10, rtol=0)


def test_mouse_and_yeast(shared):
    mouse = spcn(read_table(shared / "tables/mouse-esc.tsv.gz", exclude="EB_RPKM"), preset="paper")
    assert 29 <= len(kept(mouse)) <= 33
    top = frame(mouse["edges"])[:2].round(2)
    assert top[["a", "b", "pcor"]].values.tolist() == [["H3K4me2", "H3K4me3", 0.6], ["H3K4me1", "H3K4me2", 0.51]]
    yeast = spcn(read_table(shared / "tables/yeast-nucleosomes.tsv.gz", exclude="slot"), preset="paper")
    assert 44 <= len(kept(yeast)) <= 48
    assert yeast.attrs["blocks"] == "rows with the same gene"


def test_finds_a_known_network():
    values, truth = simulated(8000, 12, 14)
    assert kept(spcn(dataset(values))) == set(truth)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("smooth", "placed"), [(0, False), (10, False), (10, True), (4, False)])
def test_noise_gives_no_edge(seed, smooth, placed):
    rng = np.random.default_rng(seed)
    levels = np.hstack([smooth_noise(20_000, smooth, 0.98, rng), rng.standard_normal((20_000, 10 - smooth))])
    labels = {"chrom": np.full(20_000, "1"), "start": np.arange(20_000) * 5000} if placed else {}
    data = dataset(read_counts(levels, rng), **labels)
    assert not kept(spcn(data, bootstraps=0))
    assert bool(kept(spcn(data, bootstraps=0, blocks="rows", preset="paper"))) == bool(smooth)


@pytest.mark.parametrize("counts", [True, False])
def test_chunks_and_column_order_change_nothing(counts, request):
    values = simulated(2000, counts=counts)[0].astype(float)
    values[::17, 2] = values[300:600, 4] = np.nan
    data = dataset(values, id=np.arange(2000) % 400)
    whole = spcn(data)
    request.getfixturevalue("small_chunks")
    assert_same(whole, spcn(data.isel(variable=[3, 0, 5, 1, 4, 2]).chunk(region=97, variable=2)))
    assert not frame(whole["edges"])["low"].equals(frame(spcn(data, seed=1)["edges"])["low"])


def test_missing_rows_and_constant_columns_are_left_out():
    values = simulated()[0].astype(float)
    gappy = np.column_stack([values, np.where(np.arange(1500) % 3, np.nan, 7), np.arange(1500) == 5])
    gappy[:100, 1] = np.nan
    result = spcn(dataset(gappy), gaps="drop")
    assert (result.attrs["rows"], result.attrs["rows_missing"]) == (1400, 100)
    assert result.attrs["constant"] == ["m006", "m007"]
    np.testing.assert_allclose(by_name(result)["pcor"], plain_pcor(stats.rankdata(values[100:], axis=0)), atol=1e-12)


def test_a_mark_seen_in_one_region_breaks_no_fold():
    values = np.column_stack([simulated()[0], np.arange(1500) == 5, np.isin(np.arange(1500), [5, 900])])
    result = spcn(dataset(values), blocks="run:10")
    assert np.isfinite(frame(result["edges"]).drop(columns="fragile_below").select_dtypes("number")).all(axis=None)
    assert np.isfinite(result["path"]["error"]).all()


def test_expression_gets_its_next_strongest_significant_pairs():
    names = ["a", "b", "c", "d", "e", "f", "x"]
    truth = {("a", "b"): 0.7, ("c", "d"): 0.7, ("a", "x"): 0.1, ("c", "x"): -0.08, ("e", "x"): 0.05}
    data = dataset(hidden_levels(names, truth, np.random.default_rng(1).standard_normal((20_000, 7))), names)
    assert kept(spcn(data, transform="none", preset="paper")) == {("a", "b"), ("c", "d")}
    edges = frame(spcn(data, transform="none", expression="x", preset="paper")["edges"])
    assert list(edges[edges["added"]]["a"]) == ["a", "c", "e"]
    assert edges["kept"].sum() == 5
    assert (
        frame(spcn(data.assign_attrs(expression="x"), expression_edges=1, preset="paper")["edges"])["added"].sum() == 1
    )


def test_explaining_away_finds_the_middle_of_a_chain():
    names = ["me1", "me2", "me3", "other"]
    noise = np.random.default_rng(0).standard_normal((3000, 4))
    x = hidden_levels(names, {("me1", "me2"): 0.6, ("me2", "me3"): 0.6}, noise)
    result = spcn(dataset(x, names), transform="none")
    edge = by_name(result).set_index(["a", "b"]).loc["me1", "me3"]
    assert edge["explained_by"] == "me2"
    assert edge["effect"] == pytest.approx(edge["pcor"] - edge["cor"])
    impacts = frame(explain(result, "me3", "me1"))
    assert list(impacts["given"]) == ["me2", "other"]
    expected = [np.corrcoef(residual(x, 0, [z]), residual(x, 2, [z]))[0, 1] for z in (1, 3)]
    np.testing.assert_allclose(impacts["cor_given"], expected, atol=1e-12)
    assert edge["cor_given"] == pytest.approx(expected[0])


def test_two_variables_have_nothing_to_explain_them():
    edge = frame(spcn(dataset(simulated(variables=2, edges=1)[0]))["edges"]).iloc[0]
    assert (edge["explained_by"], edge["kept"]) == ("", True)
    assert edge["pcor"] == pytest.approx(edge["cor"])


def test_antibodies_mark_positive_pairs(tmp_path):
    names = ["A", "B", "C", "D"]
    truth = {("A", "B"): 0.4, ("B", "C"): -0.4, ("C", "D"): 0.4}
    data = dataset(hidden_levels(names, truth, np.random.default_rng(0).standard_normal((500, 4))), names)
    path = tmp_path / "antibodies.csv"
    path.write_text('Cross-reacts with,Target\n"a; C",b\nH4ac,C\nH4ac,D\n')
    edges = by_name(spcn(data, antibodies=path)).set_index(["a", "b"])["antibody"]
    assert edges[edges != ""].to_dict() == {("A", "B"): "anti-B binds A", ("C", "D"): "both bind H4ac"}
    path.write_text("target,binds\nX,Y\n")
    with pytest.raises(HistnetError, match="No target"):
        spcn(data, antibodies=path)


def test_intervals_are_percentiles_of_resampled_groups():
    from histnet_dask.analyses.spcn.significance import bootstrap_weights

    x = simulated(400, 4, 3, counts=False)[0]
    groups, group = np.unique(deal(np.arange(400) // 5, 200, 0), return_inverse=True)
    draws = bootstrap_weights(len(groups), 599, 0).astype(int)
    resampled = np.sort([plain_pcor(np.repeat(x, times[group], axis=0)) for times in draws], axis=0)
    edges = by_name(spcn(dataset(x), transform="none", blocks="run:5", bootstraps=599, confidence=0.9))
    np.testing.assert_allclose(edges[["low", "high"]].T, resampled[[29, -30]], atol=1e-9)


@pytest.mark.parametrize("counts", [True, False])
def test_top_regions_are_the_largest_products_of_residuals(counts, small_chunks):
    values = simulated(900, counts=counts)[0].astype(float)
    values[:40, 5] = np.nan
    x = stats.rankdata(values[40:], axis=0)
    products = np.prod([stats.zscore(residual(x, j, [0, 2, 4, 5])) for j in (3, 1)], axis=0) / 860
    order = np.argsort(-products * np.sign(products.sum()))[:7]
    data = dataset(values, id=[f"g{i}" for i in range(900)]).isel(variable=[4, 3, 2, 1, 0, 5])
    found = top_regions(data, "m003", "m001", top=7, gaps="drop")
    assert list(found["id"].values) == [f"g{i + 40}" for i in order]
    np.testing.assert_allclose(found["contribution"], products[order], atol=1e-12)
    np.testing.assert_array_equal(found["value_a"], values[order + 40, 3])
    assert found.attrs["pcor"] == pytest.approx(products.sum())


def with_column(column):
    values = simulated(counts=False)[0]
    return dataset(np.column_stack([values, column(values)]))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (dataset(simulated(40, 50, 5)[0]), {"preset": "paper"}, "too few rows: 50 variables"),
        (dataset(simulated(14, 5, 5)[0]), {}, "need 15 complete rows"),
        (with_column(lambda v: v[:, 1]), {}, "duplicate columns: m001 = m006"),
        (with_column(lambda v: np.log(v[:, 1])), {}, "collinear variables: m001, m006"),
        (with_column(lambda v: v[:, 1] - 2 * v[:, 3]), {"transform": "none"}, "collinear variables: m001, m003, m006"),
        (with_column(lambda v: np.where(v[:, 0] > 3, -np.inf, 1)), {}, "infinite values in m006"),
        (
            with_column(lambda v: np.where(v[:, 0] > 0.5, np.nan, v[:, 1])),
            {"gaps": "drop"},
            r"missing values. They are in m006",
        ),
        (with_column(lambda v: v[:, 0] * np.nan), {"gaps": "drop"}, r"m006 \(1,500\)"),
        (with_column(lambda v: -v[:, 0] * v[:, 1]), {"transform": "log"}, "negative ones in m006"),
        (dataset(np.ones((50, 3))), {}, "constant: m000, m001, m002"),
        (dataset(np.eye(3), ["a", "a", "b"]), {}, "several variables named a"),
        (dataset(np.zeros((5, 1300))), {"preset": "paper"}, "limit is 1,200"),
        (dataset(np.zeros((5, 2001))), {}, "limit is 2,000"),
        (dataset(simulated()[0]), {"exclude": "m03"}, "Did you mean 'm003'"),
        (dataset(simulated()[0]), {"blocks": "run:500"}, "smaller --blocks"),
        (dataset(simulated()[0]), {"votes": 11}, "more than the 10 folds"),
        (dataset(simulated()[0]), {"tolerence": 1}, "Did you mean 'tolerance'"),
        (np.eye(3), {}, "must be an xarray Dataset"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(HistnetError, match=message):
        spcn(data, **options)


def test_short_smooth_noise_gives_no_edge():
    noise = [smooth_noise(3000, 10, 0.99, np.random.default_rng(seed)) for seed in range(12)]
    assert sum(bool(kept(spcn(dataset(values), bootstraps=0))) for values in noise) <= 1


def test_a_sum_of_columns_is_collinear_but_a_shared_outlier_is_not():
    with pytest.raises(HistnetError, match="collinear variables: m001, m003, m006"):
        spcn(with_column(lambda v: v[:, 1] + v[:, 3]))
    values = simulated(counts=False)[0]
    values[0, :2] = 1e12
    assert kept(spcn(dataset(values)))


def test_the_regions_behind_an_edge_have_its_marks():
    rng, rows = np.random.default_rng(0), 20_000
    sites = (rng.random(rows) < 0.03) * rng.lognormal(size=rows)
    values = sites[:, None] * rng.lognormal(0, 0.4, (rows, 3))
    values[np.flatnonzero(sites == 0)[::900], 2] = rng.uniform(10, 30, len(np.flatnonzero(sites == 0)[::900]))
    found = frame(top_regions(dataset(values), "m000", "m001"))
    assert (found[["value_a", "value_b"]] > 0).all(axis=None)


def test_an_edge_against_its_plain_correlation_is_named():
    shared, *noise = np.random.default_rng(0).normal(size=(4, 5000))
    a, b = shared + 0.6 * noise[0], shared + 0.6 * noise[1]
    with_effect, without = (np.column_stack([a, b, third + 0.6 * noise[2]]) for third in (a + b, a))
    assert "opposite to that of the plain correlation: m000 – m001 (-" in summary(spcn(dataset(with_effect)))
    assert "opposite" not in summary(spcn(dataset(without)))
