import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from histnet_dask import HistnetError, compare, read_table, spcn
from histnet_dask.analyses.compare.consensus import consensus as agreed_on
from histnet_dask.analyses.compare.overlap import Chance, overlap_log10_p
from histnet_dask.simulate.marks import hidden_levels, smooth_noise
from histnet_dask.stats.tables import frame
from tests.helpers import dataset, simulated

NAMES = list("abcde")


def cell_type(truth, seed, rows=3000):
    return dataset(hidden_levels(NAMES, truth, np.random.default_rng(seed).standard_normal((rows, 5))), NAMES)


def test_two_lists_are_hypergeometric():
    for pool, k, shared in [
        (253, 30, 14),
        (253, 30, 30),
        (253, 200, 150),
        (10, 9, 8),
        (124_750, 5000, 4000),
        (9000, 4000, 1700),
    ]:
        expected = stats.hypergeom.logsf(shared - 1, pool, k, k) / np.log(10)
        assert Chance(pool, 2).log10_p(k, shared) == pytest.approx(expected, rel=1e-8, abs=1e-9)


def test_three_lists_against_every_draw():
    lists = [set(each) for each in itertools.combinations(range(7), 3)]
    sizes = np.array([len(lists[0] & b & c) for b in lists for c in lists])
    for shared in range(4):
        assert 10 ** Chance(7, 3).log10_p(3, shared) == pytest.approx(np.mean(sizes >= shared))


@pytest.mark.parametrize("lists", [3, 5])
@pytest.mark.parametrize(("k", "shared"), [(30, 10), (200, 30), (200, 110), (200, 190), (350, 290), (399, 398)])
def test_many_lists_against_inclusion_and_exclusion(lists, k, shared):
    pool = 400
    exact = sum(
        (-1) ** (j - shared) * math.comb(j - 1, shared - 1) * math.comb(pool, j) * math.comb(pool - j, k - j) ** lists
        for j in range(shared, k + 1)
    ) / Fraction(math.comb(pool, k) ** lists)
    expected = math.log10(exact.numerator) - math.log10(exact.denominator)
    assert Chance(pool, lists).log10_p(k, shared) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("pool", "lists"), [(1200, 2), (500_000, 2), (8911, 3), (200_000, 3), (2000, 8)])
def test_long_lists_are_close_to_the_exact_chance(pool, lists):
    for k in (1001, 1050, pool - 101):
        mean = pool * (k / pool) ** lists
        shared = np.unique(np.clip([*(mean + np.array([-30, -3, 0, 1, 2, 5, 30])), (mean + k) / 2, k - 1, k], 0, k))
        shared = shared.round().astype(int)
        exact = [Chance(pool, lists).log10_p(k, int(each)) for each in shared]
        found = overlap_log10_p(pool, lists, np.full(len(shared), k), shared)
        np.testing.assert_allclose(found, exact, rtol=5e-4, atol=0.04)


def test_a_pair_is_explained_by_the_one_variable_that_most_networks_name():
    named = [["x", "x", "", "x", ""], ["x", "y", "", "y", ""], ["y", "y", "", "z", ""], ["z", "x", "", "", "x"]]
    plain = {
        "a": np.full(5, "a"),
        "b": np.full(5, "b"),
        "pcor": np.ones(5),
        "pcor_corrected": np.ones(5),
        "cor": np.ones(5),
        "kept": np.ones(5, bool),
    }
    found = agreed_on({str(i): plain | {"explained_by": np.array(own, object)} for i, own in enumerate(named)}, 2)
    assert list(found["explained_by"]) == ["x", "", "", "", ""]
    assert list(found["explained_in"]) == [2, 2, 0, 1, 1]


def test_consensus_overlap_and_differences():
    core = {("a", "b"): 0.45, ("b", "c"): -0.4}
    members = {
        "x": cell_type(core | {("d", "e"): 0.3}, 1),
        "y": cell_type(core | {("d", "e"): -0.3, ("a", "e"): 0.3}, 2),
        "z": cell_type(core | {("d", "e"): 0.3}, 3),
    }
    result = compare(members)
    pairs = frame(result["consensus"]).set_index(["a", "b"])
    assert pairs[pairs["consensus"]]["sign"].to_dict() == {("a", "b"): 1, ("b", "c"): -1, ("d", "e"): 1}
    assert list(pairs[pairs["conflict"]].index) == [("d", "e")]
    assert pairs.loc[("a", "e"), "found_in"] == "y"
    assert tuple(pairs.loc[("a", "c"), ["explained_by", "explained_in"]]) == ("b", 3)

    alone = {name: frame(spcn(data)["edges"]) for name, data in members.items()}
    effects = [edges.set_index(["a", "b"]).loc[("a", "c"), "effect"] for edges in alone.values()]
    assert pairs.loc[("a", "c"), "effect"] == pytest.approx(np.mean(effects))
    overlap = frame(result["overlap"])
    assert list(overlap["networks"].unique()) == ["x;y", "x;z", "y;z", "x;y;z"]
    for row in overlap.itertuples():
        tops = [set(alone[name]["a"][: row.k] + alone[name]["b"][: row.k]) for name in row.networks.split(";")]
        assert row.shared == len(set.intersection(*tops))
        assert row.expected == pytest.approx((row.k / 10) ** (len(tops) - 1))

    differing = frame(result["differences"]).query("differs")
    assert set(differing["first"] + differing["second"] + differing["a"] + differing["b"]) == {
        "xyde",
        "xyae",
        "yzde",
        "yzae",
    }


def test_differences_are_calibrated_on_shared_regions_in_any_order():
    z = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        shared, order = smooth_noise(6000, 8, 0.8, rng), rng.permutation(6000)
        x, y = (0.95 * shared + 0.31 * smooth_noise(6000, 8, 0.8, rng) for _ in "xy")
        start = np.arange(6000) * 40_000
        members = {
            "x": dataset(x, chrom=np.full(6000, "chr1"), start=start),
            "y": dataset(y[order], chrom=np.full(6000, "1"), start=start[order]),
        }
        z += list(compare(members, bootstraps=0)["differences"]["z"].values)
    # A test that took the datasets for independent would give 0.4, and one that took rows for so, 2.
    assert 0.88 < np.std(z) < 1.12


def test_datasets_are_fitted_on_common_variables_and_one_dataset_on_its_own():
    data = dataset(simulated(edges=10)[0])
    fewer = data.isel(variable=slice(5))

    def gap(result):
        return np.abs(result["differences"]["difference"]).max()

    assert gap(compare({"all": data, "fewer": fewer})) < 1e-12
    assert not compare({"all": data, "fewer": fewer})["differences"]["differs"].any()
    assert gap(compare({"all": data, "fewer": fewer}, variables="own")) > 0.01
    controlled = compare({"with": data, "without": (data, {"exclude": "m005"})})
    assert gap(controlled) > 0.01
    assert len(controlled["consensus"]["a"]) == 10


def test_refusals():
    data = dataset(simulated()[0])
    with pytest.raises(HistnetError, match="from 2"):
        compare({"x": data})
    with pytest.raises(HistnetError, match="2 variables in common"):
        compare({"x": data, "y": cell_type({}, 0)})
    with pytest.raises(HistnetError, match="no variable 'q'"):
        compare({"x": data, "y": data}, exclude="q")


def test_human_consensus(shared):
    tables = {name: read_table(shared / f"tables/human-{name}.tsv.gz") for name in ("H1", "GM12878", "K562")}
    pairs = frame(compare(tables)["consensus"]).set_index(["a", "b"])
    assert tuple(pairs.loc[("H3K27ac", "H3K27me3"), ["consensus", "sign"]]) == (True, -1)


def test_regions_are_paired_by_id_where_adjacent_rows_correlate():
    rng = np.random.default_rng(0)
    x, ids = smooth_noise(5000, 5, 0.5, rng), np.arange(5000)
    y, some = x + 0.1 * rng.standard_normal(x.shape), rng.permutation(5000)[:4990]

    def errors(second):
        found = frame(compare({"x": dataset(x, id=ids), "y": second}, bootstraps=0)["differences"])
        return np.median(found["difference"] / found["z"])

    assert errors(dataset(y[some], id=ids[some])) == pytest.approx(errors(dataset(y, id=ids)), rel=0.2)


def test_a_variable_constant_in_one_dataset_is_named():
    values = simulated()[0]
    result = compare({"x": dataset(values), "y": dataset(values * [1, 1, 0, 1, 1, 1])})
    assert [facts["constant"] for facts in result.attrs["networks"].values()] == [[], ["m002"]]
