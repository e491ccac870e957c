from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal, rankdata
from scipy.stats.contingency import expected_freq

import histnet_dask as hn
from histnet_dask.analyses.bayes import scoring
from histnet_dask.analyses.bayes.compelled import compelled
from histnet_dask.analyses.bayes.rules import Rules, reachable
from histnet_dask.analyses.bayes.sample import CodedRows, all_rows, collapse, merge, thinned
from histnet_dask.analyses.bayes.summary import NO_ARROW, summary
from histnet_dask.analyses.bayes.support.contingency import Contingencies, tetrachoric
from histnet_dask.analyses.bayes.support.correlations import Correlations
from histnet_dask.analyses.bayes.support.sizes import subset
from histnet_dask.analyses.bayes.support.sparsest import score_gaussian
from histnet_dask.analyses.bayes.support.weighing import matrix, weigh
from histnet_dask.simulate import dags
from histnet_dask.simulate.marks import read_counts, smooth_noise
from histnet_dask.stats.tables import frame
from tests.helpers import dataset

UNTRIED = {"trials": 0, "null_trials": 0, "search": "greedy"}
TRIED = {"trials": 2, "null_trials": 0, "effort": 20}


def linear(edges, rows=8000, weight=0.8):
    """From "a>c b>c", parents first. A capital letter is hidden."""
    rng = np.random.default_rng(0)
    links = [edge.split(">") for edge in edges.split()]
    values = {name: rng.standard_normal(rows) for name in sorted({end for link in links for end in link})}
    for source, target in links:
        values[target] += weight * values[source] / values[source].std()
    return pd.DataFrame({name: own / own.std() for name, own in values.items() if name.islower()})


def edges_of(result):
    edges = frame(result["edges"])
    return edges.set_axis(edges["source"] + ">" + edges["target"])


def having(result, condition):
    return set(edges_of(result).query(condition).index)


def rank_moments(values, groups=20):
    ranks = np.column_stack([rankdata(values, axis=0) / len(values), np.ones(len(values))])
    return np.array([ranks[group::groups].T @ ranks[group::groups] for group in range(groups)])


def test_partial_correlations_and_their_bounds_match_a_plain_jackknife():
    values = linear("a>c b>c c>d d>e a>e", 600).to_numpy()
    reliability = np.array([0.9, np.nan, 0.8, 1, 0.95])
    sizes = Correlations(rank_moments(values), reliability, np.zeros(5), values, np.ones((5, 5))).given_subsets(
        0, 1, (2, 3, 4)
    )

    def plain(rows, fixed):
        cor = np.corrcoef(rankdata(values, axis=0)[rows].T)
        np.fill_diagonal(cor, np.nan_to_num(reliability, nan=1))
        precision = np.linalg.inv(2 * np.sin(np.pi / 6 * cor)[np.ix_([0, 1, *fixed], [0, 1, *fixed])])
        return -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])

    for number in range(8):
        fixed = subset((2, 3, 4), number)
        error = np.sqrt(19) * np.std([plain(np.arange(600) % 20 != group, fixed) for group in range(20)])
        assert sizes.value[number] == pytest.approx(plain(slice(None), fixed))
        assert sizes.high[number] - abs(sizes.value[number]) == pytest.approx(2.14 * error, rel=0.01)


def test_the_gaussian_score_is_the_log_of_the_residual_variance():
    covariance = np.cov(linear("a>c b>c c>d d>e a>e", 200).to_numpy().T)
    levels = np.ones(5, np.int64)
    scorer = scoring.new_scorer(levels, 0, 1, 1)._replace(covariance=np.vstack([covariance, np.zeros((5, 5))]))
    scorer.penalty[0] = 0.25 * scoring.UNIT
    rows = all_rows(CodedRows(np.zeros((5, 1), np.uint8), np.ones(1), levels))
    grown = np.zeros(5, np.int64)

    def plain(family):
        return np.log(np.linalg.inv(covariance[np.ix_(family, family)])[-1, -1]) - 0.25 * (len(family) - 1)

    assert score_gaussian(scorer, rows, np.array([0, 3, 2]), grown) / scoring.UNIT == pytest.approx(plain([0, 3, 2]))
    np.testing.assert_allclose(grown[[1, 4]] / scoring.UNIT, [plain([w, 0, 3, 2]) for w in (1, 4)], atol=1e-6)
    assert set(grown[[0, 2, 3]]) == {scoring.NEVER}


def test_sizes_of_tables_match_chi_square():
    rng = np.random.default_rng(0)
    collider = np.zeros((4, 4), bool)
    collider[[0, 1, 2], [2, 2, 3]] = True
    codes = dags.discrete_sample(collider, 60_000, rng).T
    sample = merge([collapse(codes, np.full(4, 3), np.arange(60_000) % 20)])
    sizes = Contingencies(sample, 0).given_subsets(0, 1, (2, 3))
    table = np.histogramdd(codes.T, 3)[0]
    given_both = [table[:, :, c, d] for c, d in product(range(3), repeat=2)]
    for number, strata in ((1, np.moveaxis(table.sum(axis=3), 2, 0)), (3, given_both)):
        expected = np.array([expected_freq(each) for each in strata])
        padded = ((strata - expected) ** 2 / (expected + 5)).sum()
        assert sizes.value[number] == pytest.approx(np.sqrt(padded / 60_000), rel=0.01)
    assert sizes.low[0] == 0 < sizes.high[0] < 0.02 < sizes.low[1]


def test_thinning_keeps_shares_and_does_not_depend_on_chunks():
    rng = np.random.default_rng(0)
    codes, groups = (rng.random((3, 40_000)) < [[0.5], [0.2], [0.1]]).astype(np.uint8), np.arange(40_000) % 7
    whole, chunked = (
        thinned(
            merge([collapse(codes[:, s], np.full(3, 2), groups[s]) for s in parts]), 10_000, np.random.default_rng(1)
        )
        for parts in ([slice(None)], [slice(999), slice(999, None)])
    )
    np.testing.assert_array_equal(whole.blocks, chunked.blocks)
    np.testing.assert_allclose(whole.codes @ whole.weights / 10_000, [0.5, 0.2, 0.1], atol=0.02)


@pytest.mark.parametrize(("cor", "h", "k"), [(0.6, 0, 0), (-0.4, 1, -0.5), (0.9, 1.8, 1.2)])
def test_tetrachoric(cor, h, k):
    below = multivariate_normal(cov=[[1, cor], [cor, 1]]).cdf([[[h, k], [h, 9]], [[9, k], [9, 9]]])
    table = np.diff(np.diff(below, axis=0, prepend=0), axis=1, prepend=0)
    assert tetrachoric(1e8 * table) == pytest.approx(cor, abs=0.002)


def test_a_collider_gives_heads_and_what_lies_below_it_is_caused():
    table = np.exp(linear("a>c b>c c>d x>y"))
    result = hn.bayes(table, **TRIED)
    edges = edges_of(result)
    assert having(result, "supported") == {"a>c", "b>c", "c>d"}
    assert having(result, "causal") == {"c>d"}
    assert having(result, "drawn and not supported") == {"x>y"}
    ranked = 2 * np.sin(np.pi / 6 * table[list("abc")].corr("spearman").to_numpy())
    precision = np.linalg.inv(ranked)
    given = precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    assert edges["reason"]["a>c"].endswith(f"{abs(ranked[0, 1]):.2f}) until c is held fixed (−{given:.2f}).")
    assert edges["reason"]["a>c"].startswith("a and b are unrelated (")
    assert "so c passes on the arrow from" in edges["reason"]["c>d"]
    assert edges["to_settle"]["x>y"].startswith("Perturb x or y")
    assert list(frame(result["nodes"])["layer"]) == [1, 1, 2, 3, 1, 1]
    assert "3 supported arrows" in summary(result)


@pytest.mark.parametrize(
    ("truth", "arrows", "causal"),
    [
        ("a>c b>c c>d a>e c>e", "a>c b>c c>d a>e c>e", "c>d c>e"),
        ("z>x z>y x>v y>v z>v", "x>v y>v z>v", ""),
        ("z>x z>y x>v y>v", "x>v y>v", "x>v y>v"),
        ("a>c b>c c>d d>e c>e", "a>c b>c c>d c>e", "c>d c>e"),
    ],
)
def test_heads_spread_by_the_rules_of_fci(truth, arrows, causal):
    result = hn.bayes(linear(truth, 12_000, weight=0.6), **UNTRIED)
    assert having(result, "supported") == set(arrows.split())
    assert having(result, "causal") == set(causal.split())
    assert all(edges_of(result).query("drawn")["reason"])


def test_a_hidden_cause_is_marked_and_is_no_arrow(tmp_path):
    result = hn.bayes(linear("a>b H>b H>c d>c c>e", 12_000), **TRIED)
    assert having(result, "hidden_cause") == {"b>c", "c>b"}
    assert (having(result, "supported"), having(result, "causal")) == ({"a>b", "d>c", "c>e"}, {"c>e"})
    assert len(having(result, "drawn")) == 4
    assert "1 pair with a hidden cause" in summary(result)
    hn.export(result, tmp_path / "n.dot")
    assert (tmp_path / "n.dot").read_text().count("dir=both") == 1


@pytest.mark.parametrize("shape", [(1, 8), (3, 3)])
@pytest.mark.parametrize("kind", ["amounts", "counts", "levels"])
def test_no_direction_is_a_result(shape, kind):
    rng = np.random.default_rng(1)
    joined = dags.lattice(*shape)
    logs = dags.undirected_logs(joined, rng.standard_normal((6000, len(joined))), rng)
    values = {"amounts": logs, "counts": read_counts(logs, rng, 6), "levels": dags.undirected_levels(joined, 6000, rng)}
    result = hn.bayes(dataset(values[kind]), **TRIED)
    true = {f"m{u:03}>m{v:03}" for u, v in np.argwhere(joined | joined.T)}
    # Where nothing was cut, a stable edge stays as a line.
    assert true <= having(result, "joined") if kind == "levels" else true == having(result, "joined")
    assert not having(result, "supported or hidden_cause")
    assert all(edges_of(result).query("consensus")["reason"])
    assert NO_ARROW in summary(result)
    assert " -> " not in summary(result)
    assert not frame(result["nodes"])["in_degree"].any()


def test_the_paper_shows_its_own_arrows():
    rng = np.random.default_rng(1)
    ring = dataset(dags.undirected_logs(dags.lattice(1, 6), rng.standard_normal((6000, 6)), rng))
    result = hn.bayes(ring, preset="paper", trials=2, null_trials=0)
    stable = having(result, "consensus")
    assert stable <= having(result, "drawn")
    assert frame(result["nodes"])["in_degree"].sum() == len(stable) == summary(result).count(" -> ") > 0


def test_an_edge_that_the_cutting_made_is_gone_and_one_that_ranks_miss_stays():
    table = linear("a>b b>c x>y", 30_000, weight=1.4)
    table["u"] = table["x"] ** 2 + 0.3 * np.random.default_rng(1).standard_normal(30_000)
    result = hn.bayes(table, **TRIED)
    assert "a>c" in having(result, "undirected")
    assert {frozenset(edge.split(">")) for edge in having(result, "drawn")} >= set(map(frozenset, ["ab", "bc", "ux"]))
    assert not {"a>c", "c>a"} & having(result, "joined or drawn")
    assert edges_of(result)["reason"]["a>c"].startswith("Cutting into levels made this edge. With b held fixed")
    assert "Knowing a → b would also direct b → c" in edges_of(result)["to_settle"]["a>b"]


def test_noise_is_allowed_for():
    """A shallow hub leaves its children related. With a parent each, they would look like colliders."""
    logs = linear("h>a h>b p>a q>b", 20_000, weight=1.2)
    counts = pd.DataFrame(read_counts(logs.to_numpy(), np.random.default_rng(0), np.array([30, 30, 2, 30, 30])))
    result = hn.bayes(counts.set_axis(logs.columns, axis=1), **UNTRIED)
    assert "h" in result.attrs["noise_known"]
    assert having(result, "drawn") == having(result, "supported") == {"h>a", "h>b", "p>a", "q>b"}


def test_calls_of_amounts_make_no_edge_of_their_own():
    result = hn.bayes((linear("h>a h>b p>a q>b", 20_000, weight=1.2) > 0.3).astype(int), **UNTRIED)
    assert result.attrs["tested_on"] == "counts of levels"
    assert having(result, "supported") == {"h>a", "h>b", "p>a", "q>b"}


@pytest.mark.parametrize("kind", ["amounts", "levels"])
def test_no_option_of_the_levels_changes_an_arrow(kind):
    rng = np.random.default_rng(3)
    dag = dags.random_dag(8, 10, rng)
    data = dataset(
        dags.continuous_sample(dag, 5000, rng) if kind == "amounts" else dags.discrete_sample(dag, 9000, rng, 4)
    )
    found = [
        having(hn.bayes(data, **UNTRIED | options), "supported")
        for options in ({}, {"levels": 2}, {"levels": 4, "discretise": "quantile"}, {"preset": "paper"})
    ]
    assert all(each == found[0] for each in found)
    assert set() < found[0] <= {f"m{u:03}>m{v:03}" for u, v in np.argwhere(dag)}


def test_rules_give_assumed_arrows():
    chain = linear("a>b b>c")
    result = hn.bayes(chain, require="a,b", **UNTRIED)
    assert (having(result, "assumed"), having(result, "supported")) == ({"a>b", "b>c"}, set())
    assert edges_of(result)["reason"]["a>b"] == "Assumed. You require it."
    assert "2 arrows assumed from your rules" in summary(result)
    assert having(hn.bayes(chain, forbid="*,c", **UNTRIED), "assumed") == {"c>b", "b>a"}
    assert len(having(hn.bayes(chain, forbid=["b,c", "c,b"], **UNTRIED), "drawn")) == 1

    collider = linear("a>c b>c")
    agreeing = hn.bayes(collider, require="a,c", **UNTRIED)
    assert (having(agreeing, "assumed"), having(agreeing, "supported")) == (set(), {"a>c", "b>c"})
    against = hn.bayes(collider, require="c,a", **UNTRIED)
    assert (having(against, "assumed"), having(against, "supported")) == ({"c>a"}, {"b>c"})
    assert "The data speaks for the reverse" in edges_of(against)["reason"]["c>a"]


def test_chains_use_only_the_drawn_arrows():
    names = {"a": "H3K9ac", "b": "x", "c": "H3K27ac", "d": "H4K5ac"}
    assert list(hn.bayes(linear("a>c b>c c>d").rename(columns=names), **UNTRIED)["chains"]["length"]) == [2]
    assert list(hn.bayes(linear("a>c c>d").rename(columns=names), **UNTRIED)["chains"]["length"]) == [0]


@pytest.mark.parametrize(("rows", "blocks"), [(12, "rows"), (2000, "run:1000")])
@pytest.mark.parametrize("discrete", [False, True])
def test_too_few_rows_or_blocks_support_nothing(rows, blocks, discrete):
    table = linear("a>c b>c", rows)
    result = hn.bayes((table > 0).astype(int) if discrete else table, blocks=blocks, folds=2, **UNTRIED)
    assert not having(result, "supported")


def test_collinear_variables_do_no_harm():
    table = linear("a>c b>c x>y")
    table["sum"] = table["x"] + table["y"]
    assert {"a>c", "b>c"} <= having(hn.bayes(table, **UNTRIED), "supported")


def test_arrows_are_right_on_saturating_smooth_networks_with_hidden_causes():
    right = drawn = found = wanted = 0
    for seed in range(900, 906):
        rng = np.random.default_rng(seed)
        dag = dags.with_hidden_causes(dags.random_dag(12, 16, rng), 2, rng)
        logs = dags.hidden_logs(dag, smooth_noise(12_000, 14, 0.7, rng), rng, saturating=True)
        edges = frame(hn.bayes(dataset(logs[:, :12]), **UNTRIED)["edges"]).query("supported")
        u, v = (edges[end].str[1:].astype(int) for end in ("source", "target"))
        colliding = dags.into_unshielded_colliders(dag[:12, :12])
        right += (~reachable(dag)[v, u]).sum()
        drawn += len(edges)
        found += colliding[u, v].sum()
        wanted += colliding.sum()
    assert right >= 0.95 * drawn
    assert found >= 0.6 * wanted


def test_a_hub_is_tested_on_a_bounded_number_of_sets():
    hub = linear(" ".join(["a>h", "b>h", *(f"h>n{i}" for i in range(22))]), 4000)
    measure = Correlations(
        rank_moments(hub.to_numpy()), np.full(25, np.nan), np.zeros(25), hub.to_numpy(), np.ones((25, 25))
    )
    pools, given_subsets = [], measure.given_subsets
    measure.given_subsets = lambda x, y, pool: pools.append(pool) or given_subsets(x, y, pool)
    nothing = np.zeros((25, 25), bool)
    support = weigh(measure, Rules(nothing, nothing, 8), 0)
    assert max(map(len, pools)) == measure.pool_size
    assert len(pools) < 3 * 24 * 23 / 2
    assert set(support.arrows) == {(0, 2), (1, 2), *((2, v) for v in range(3, 25))}
    assert matrix(support.causal, 25).sum() == 22


def test_alarm(shared):
    folder = shared / "oracles/bnlearn_alarm"
    text = pd.read_csv(folder / "data.tsv.gz", sep="\t", dtype=str, keep_default_na=False)
    arcs = pd.read_csv(folder / "true_arcs.tsv", sep="\t")
    true = matrix(zip(*(text.columns.get_indexer(arcs[end]) for end in ("from", "to")), strict=True), 37)
    edges = frame(hn.bayes(text.apply(lambda column: pd.factorize(column)[0]), **UNTRIED)["edges"]).query("supported")
    pair = tuple(text.columns.get_indexer(edges[end]) for end in ("source", "target"))
    assert true[pair].mean() >= 0.95
    assert compelled(true)[pair].sum() >= 0.6 * compelled(true).sum()


def test_the_stable_arrows_of_a_human_table_are_not_supported(shared):
    result = hn.bayes(hn.read_table(shared / "tables/human-K562.tsv.gz"), **TRIED)
    stable = edges_of(result).query("consensus")
    assert len(stable) > 5
    assert all(stable["reason"])
    assert NO_ARROW in summary(result)
    assert "H3K4me2>H3K4me3" in having(result, "joined")


def test_tracks_that_meet_in_one_row_get_no_line():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 2)), columns=["a", "b"]).assign(x=0.0, y=0.0)
    table.loc[77, "x"] = 3.5
    table.loc[[77, 78, 900], "y"] = 2.5
    result = hn.bayes(table, search="greedy", trials=2, null_trials=0, artefacts="keep")
    assert not frame(result["edges"])["drawn"].any()
    assert "x varies in too few rows to show any relation." in set(frame(result["edges"])["reason"])


def test_a_dependent_pair_with_no_correlation_makes_no_collider():
    rng = np.random.default_rng(0)
    x, other, noise = rng.standard_normal((3, 4000))
    for y, expected in ((other, {"x>z", "y>z"}), (other * np.abs(x), set())):
        table = pd.DataFrame({"x": x, "y": y, "z": x + y + noise})
        assert having(hn.bayes(table, **UNTRIED), "supported") == expected


def test_independent_causes_direct_edges_that_are_not_firm():
    rng = np.random.default_rng(0)
    causes = rng.uniform(size=(8000, 3))
    # Sensors that are nearly sums of each other, so that holding some fixed leaves nothing of the rest.
    sensors = causes @ rng.uniform(0.5, 3, (3, 6)) + 0.1 * rng.standard_normal((8000, 6))
    edges = edges_of(hn.bayes(pd.DataFrame(np.hstack([causes, sensors]), columns=[*"abc", *"stuvwx"]), **UNTRIED))
    witnessed = edges.query("supported and reason.str.contains('independent of')")
    assert len(witnessed) >= 3
    assert set(witnessed["source"]) <= set("abc")
    assert not edges.query("supported")["target"].isin(list("abc")).any()


def test_the_light_tunnel(shared):
    table = pd.read_table(shared / "known/light-tunnel/measurements.tsv.gz").query("experiment == 'reference'")
    truth = pd.read_table(shared / "known/light-tunnel/truth.tsv.gz")
    arrows = having(hn.bayes(table.drop(columns="experiment"), **UNTRIED), "supported")
    assert len(arrows) >= 16
    assert arrows <= set(truth["source"] + ">" + truth["target"])
