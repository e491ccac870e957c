import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.interpolate import CubicSpline

from histnet_dask.analyses.units.correlating import Gaps, balanced, condition, inverse_balanced
from histnet_dask.analyses.units.design import SeriesDesign, dynamical_weights
from histnet_dask.analyses.units.lookalikes import strata
from histnet_dask.analyses.units.normality import lilliefors, normality
from histnet_dask.analyses.units.options import UnitsOptions
from histnet_dask.analyses.units.permuting import Permuter
from histnet_dask.analyses.units.scaling import Scaling
from histnet_dask.analyses.units.structure import Unit, couplings, independencies, with_ancestors
from histnet_dask.stats.enrichment import enrichment

TIMES, REPLICATES = np.repeat([0, 0.5, 1, 2, 6, 24], 3), np.array(list("123") * 6, object)
DESIGN = SeriesDesign(TIMES, REPLICATES)


def normalised(values):
    scaling = Scaling.chosen("layer", values, UnitsOptions())
    return scaling.apply(values)[0], scaling.words


@given(st.lists(st.integers(1, 4), min_size=2, max_size=5), st.integers(0, 999))
def test_every_pair_is_tested_once_and_d_separated(sizes, seed):
    rng, starts = np.random.default_rng(seed), np.cumsum([0, *sizes, 0])
    parents = [()] * sizes[0]
    for j in range(1, len(sizes)):
        for _ in range(sizes[j]):
            parents.append(tuple(sorted({int(u) for u in rng.integers(starts[j - 1], starts[j], 2)})))
    graph = nx.DiGraph((u, v) for v, own in enumerate(parents) for u in own)
    tops = range(starts[-3], starts[-1])
    unit = with_ancestors("u", tops, parents, len(sizes))
    tests = list(independencies(unit, parents))
    apart = [pair for pair in itertools.combinations(unit.features, 2) if not graph.has_edge(*pair)]
    assert sorted(test[:2] for test in tests) == apart
    one, other = (with_ancestors("u", [top], parents, len(sizes)) for top in (tops[0], tops[-1]))
    tests += couplings(one, other, parents, np.arange(len(parents))) if len(tops) > 1 else []
    assert all(nx.is_d_separator(graph, x, y, set(given)) for x, y, given in tests)


def test_a_peak_and_the_protein_are_given_the_transcripts_that_it_reaches():
    parents = [(), (), (), (0, 1), (1,), (2,), (3, 4, 5)]
    tests = {(x, y): given for x, y, given in independencies(with_ancestors("p", [6], parents, 3), parents)}
    assert [tests[pair] for pair in ((0, 6), (2, 6), (3, 4), (3, 5), (2, 3), (0, 1))] == [
        (3, 4),
        (5,),
        (1,),
        (),
        (0, 1),
        (),
    ]


@pytest.mark.parametrize("dag", ["dag1", "dag2", "dag3"])
def test_against_dagitty(shared, dag):
    arcs, valid = (
        pd.read_csv(shared / f"oracles/dagitty/{dag}_{part}.tsv", sep="\t").fillna("") for part in ("arcs", "all_pairs")
    )
    names = sorted({*arcs["from"], *arcs["to"]}, key=lambda name: ("asp".index(name[0]), name))
    parents = [tuple(sorted(map(names.index, arcs["from"][arcs["to"] == name]))) for name in names]
    layers = tuple(tuple(v for v, name in enumerate(names) if name[0] == layer) for layer in "asp")
    found = {
        (frozenset((names[x], names[y])), frozenset(names[v] for v in given))
        for x, y, given in independencies(Unit("p", layers), parents)
    }
    valid = {(frozenset((t.x, t.y)), frozenset(filter(None, t.given.split(",")))) for t in valid.itertuples()}
    assert found <= valid
    assert {pair for pair, _ in found} == {pair for pair, _ in valid}


def test_against_longitudinal(shared):
    data, weights, cor, pcor = (
        pd.read_csv(shared / f"oracles/longitudinal_tcell34/{name}", sep="\t")
        for name in ("data.tsv.gz", "dyn_weights.tsv", "dyn_cor.tsv", "dyn_pcor.tsv")
    )
    design = SeriesDesign(data["time"].to_numpy(float), data["replicate"].to_numpy())
    np.testing.assert_allclose(design.weights, weights["weight"], atol=1e-15)
    series, (a, b) = design.vectors(data.values[:, 2:].T), np.triu_indices(58, 1)
    members = np.array([[*np.delete(range(58), pair), *pair] for pair in zip(a, b, strict=True)])
    fit = condition(series[members])
    np.testing.assert_allclose(fit.r, cor.iloc[:, 1:].values[a, b], atol=1e-12)
    np.testing.assert_allclose(fit.pcor, pcor.iloc[:, 1:].values[a, b], atol=1e-11)


def test_the_kernel_gives_all_the_authors_numbers(shared):
    atac, rna = (
        pd.read_csv(shared / f"series/th1/{name}.tsv.gz", sep="\t", index_col=0) for name in ("atac", "rna_gene")
    )
    golden, both = (
        pd.read_csv(shared / "series/th1/golden_gene_gene_given_peak.tsv.gz", sep="\t"),
        pd.concat([atac, rna]),
    )
    members = np.column_stack([both.index.get_indexer(golden[name]) for name in ("peak", "gene1", "gene2")])
    fit = condition(DESIGN.vectors(both.to_numpy())[members], matrix=True)
    assert len(golden) == 8629
    np.testing.assert_allclose(fit.pcor, golden["partial_r"], atol=1e-9, rtol=0)
    np.testing.assert_array_equal(balanced(fit.correlations), golden["balanced"])


def test_what_is_untestable():
    series = np.random.default_rng(0).normal(size=(9, 6))
    series[5], series[6], series[7] = series[0] - 2 * series[1], series[0], -series[3]
    series[8, :2] = np.nan
    series = SeriesDesign(np.full(6, np.nan), np.arange(6)).vectors(series)

    def pcor(*members):
        gaps = Gaps(np.ones((1, 6), bool), np.ones(6)) if 8 in members else None
        return condition(series[np.array([members])], gaps).pcor[0]

    assert np.isnan([pcor(0, 1, 2, 3, 4), pcor(0, 1, 5, 4), pcor(0, 6, 4), pcor(0, 3, 8)]).all()
    assert pcor(0, 1, 5, 6, 3, 4) == pytest.approx(pcor(0, 1, 3, 4))
    assert pcor(0, 3, 7) == pytest.approx(-1)
    assert pcor(3, 8) == pytest.approx(np.corrcoef(series[[3, 8], 2:])[0, 1])


@given(st.integers(2, 6), st.integers(0, 9999), st.sampled_from([0, 0.4]))
def test_balance_against_every_cycle(size, seed, zeros):
    rng = np.random.default_rng(seed)
    camps = rng.choice([-1, 1], size)
    signs = np.triu(
        np.outer(camps, camps) * rng.choice([1, -1], (size, size), p=[0.9, 0.1]) * (rng.random((size, size)) >= zeros),
        1,
    )

    def by_cycles(weights):
        cycles = nx.simple_cycles(nx.from_numpy_array(weights - np.diag(np.diag(weights))))
        return all(weights[cycle, np.roll(cycle, 1)].prod() > 0 for cycle in cycles)

    assert balanced((signs + signs.T)[None])[0] == by_cycles(signs + signs.T)
    cor = np.corrcoef(rng.normal(size=(size, 12)) + rng.normal(size=12))
    assert inverse_balanced(cor[None])[0] == by_cycles(-np.linalg.inv(cor))


def test_only_what_is_lacking_is_filled():
    protein = np.tile([0.0, 2, 6, 120], 2), np.array(list("11112222"), object)
    design = SeriesDesign.shared_by([(TIMES, REPLICATES), protein], False)
    assert (sorted(set(design.times)), set(design.replicates)) == ([0, 0.5, 1, 2, 6, 24], {"1", "2"})
    values = np.array([[0, 4, 4, 118, 2, np.nan, 6, 120], [np.nan] * 4 + [0, 4, 4, 4]])
    placed = design.place(values, protein)
    # The gap takes the other replicate's 4, and its own replicate's usual departure from the mean, 1.
    np.testing.assert_allclose(placed[0].reshape(6, 2).T, [[0, 1, 2, 4, 4, 22], [2, 2.75, 3.5, 5, 6, 24]])
    np.testing.assert_allclose(placed[1, ::2], placed[1, 1::2])


def test_splines_are_those_of_the_dense_grid():
    values, steps = np.random.default_rng(0).normal(size=(3, 18)), np.arange(49) / 2
    dense = np.hstack([CubicSpline(TIMES[::3], values[:, r::3], axis=1)(steps) for r in range(3)])
    covariance = np.cov(dense, aweights=dynamical_weights(np.tile(steps, 3)))
    series = SeriesDesign(TIMES, REPLICATES, spline=True).vectors(values)
    np.testing.assert_allclose(
        series @ series.T, covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2)), atol=1e-12
    )


def test_depth_is_evened_out_on_either_scale():
    rng = np.random.default_rng(0)
    logs = rng.uniform(3, 12, (600, 1)) + rng.normal(0, 0.2, (600, 8)) + np.arange(8) / 3
    even, how = normalised(logs)
    assert (np.ptp(even.mean(axis=0)) < 0.05, how) == (True, "depth evened out")
    np.testing.assert_allclose(normalised(2**logs)[0], even)
    np.testing.assert_array_equal(normalised(logs[:499])[0], logs[:499])


@pytest.mark.parametrize(("features", "count"), [(50, 1), (250, 2), (1700, 16), (2400, 24), (9000, 24)])
def test_strata(features, count):
    responsiveness, level, keys = np.random.default_rng(0).random((3, features))
    parts = strata(responsiveness, level, keys)
    assert (len(parts), min(map(len, parts)) >= min(100, features)) == (count, True)
    assert count == 1 or responsiveness[parts[0]].max() < responsiveness[parts[-1]].min()


def test_normality():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(3000, 18))
    assert lilliefors(noise[:1])[0] == pytest.approx(stats.kstest(stats.zscore(noise[0], ddof=1), "norm").statistic)
    found = normality(noise + 30 * (TIMES == 24), DESIGN)
    assert (found["rejected"] > 0.99, 0.003 < found["rejected_detrended"] < 0.02) == (True, True)


def test_random_gene_sets_are_significant_by_chance_only():
    rng = np.random.default_rng(0)
    tests = rng.integers(1, 200, 1000)
    hits = rng.binomial(tests, rng.beta(2, 2, 1000))
    sets = [rng.choice(1000, size, replace=False) for size in rng.integers(5, 80, 400)] + [
        np.argsort(hits / tests)[:20]
    ]
    p = Permuter(rng).rates_p(
        hits, tests, np.array([len(s) for s in sets]), np.array([hits[s].sum() / tests[s].sum() for s in sets])
    )
    assert 0.02 < np.mean(p[:-1] <= 0.05) < 0.08
    assert p[-1] < 0.001


def test_other_permutations_against_exact_tests():
    rng = np.random.default_rng(0)
    exact = stats.binomtest(60, 100).pvalue
    assert Permuter(rng).paired_p(np.repeat([3, -3, 0], [60, 40, 9])) == pytest.approx(exact, abs=0.025)
    assert Permuter(rng).picks_p(60, np.full(100, 0.5)) == pytest.approx(exact, abs=0.025)
    values = np.concatenate([[1.0, 0]] * 60 + [[0, 1]] * 40)
    found = Permuter(rng).within_units(np.arange(200) // 2, np.tile([1.0, 0], 100), values)
    assert found == pytest.approx((0.6, 0.5, exact), abs=0.025)
    # Ten units with a hundred tests each are ten observations, not a thousand.
    values, group = np.repeat(np.arange(10.0), 100), np.repeat(np.isin(range(10), [2, 4, 6, 8, 9]), 100)
    assert (
        Permuter(rng).between_units(values, values, group)
        > 0.1
        > Permuter(rng).between_units(np.arange(1000), values, group)
    )


def test_enrichment_is_fishers_test():
    rng = np.random.default_rng(0)
    group, background = rng.random((2, 500)) < [[0.3], [0.9]]
    sets = [np.flatnonzero(rng.random(500) < 0.05 + bias * group) for bias in (0, 0.02, 0.4)] + [
        np.flatnonzero(~background)
    ]
    found, expected = enrichment(sets, group, background), []
    for i in found["index"]:
        inside = np.isin(np.arange(500), sets[i])
        expected.append(
            stats.fisher_exact(pd.crosstab(inside[background], group[background]), alternative="greater").pvalue
        )
    assert len(expected) == 3
    np.testing.assert_allclose(10 ** found["log10_p"], expected, rtol=1e-9)
    np.testing.assert_allclose(10 ** found["log10_q"], stats.false_discovery_control(expected), rtol=1e-9)


def test_depth_is_evened_out_among_mostly_silent_genes():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.repeat([0.05, 500], [2000, 1000])[:, None] * np.tile([1, 2, 4], 3))
    assert np.ptp(normalised(counts.astype(float))[0][2000:].mean(axis=0)) < 0.05
