import numpy as np
import pandas as pd
import pytest
from Bio import Cluster
from scipy.cluster.vq import kmeans2, vq
from scipy.stats import fisher_exact, zscore

import histnet_dask as hn
from histnet_dask.analyses.profiles.bisecting import bisected
from histnet_dask.analyses.profiles.clustering import centroid_linkage
from histnet_dask.stats.tables import frame
from tests.helpers import dataset


@pytest.mark.parametrize("marks", [7, 200])
@pytest.mark.parametrize("seed", range(5))
def test_the_tree_is_cluster_3s(seed, marks):
    rows = np.random.default_rng(seed).standard_normal((120, marks))
    ours, theirs = centroid_linkage(rows), Cluster.treecluster(rows, method="c", dist="u")[:]
    np.testing.assert_allclose(ours.distances, [node.distance for node in theirs], atol=1e-10)
    pairs = [sorted(i if i >= 0 else len(rows) - i - 1 for i in (node.left, node.right)) for node in theirs]
    assert np.sort(ours.merges).tolist() == pairs


def two_kinds():
    """The first 240 genes carry the first three marks and are expressed. The other 160 carry the other three."""
    active = np.arange(400) < 240
    means = np.where(active[:, None] == np.array([1, 1, 1, 0, 0, 0, 1], bool), 80, 5)
    data = dataset(np.random.default_rng(0).poisson(means), [*"abcdef", "mRNA"], gene=[f"g{i}" for i in range(400)])
    return data.assign_attrs(id="gene", expression="mRNA"), active


@pytest.mark.parametrize("sample", [100, 1000])
@pytest.mark.parametrize("profile", ["ranks", "shape"])
def test_planted_groups_are_found(sample, profile):
    data, active = two_kinds()
    result = hn.profiles(data, sample=sample, profile=profile)
    regions, marks = frame(result["regions"]).sort_values("row"), frame(result["marks"])
    assert list(regions["group"] == "H") == list(active)
    assert regions["clustered"].sum() == min(sample, 400)
    assert {frozenset(own["name"]) for _, own in marks.groupby("group")} == {frozenset("abc"), frozenset("def")}


def test_gaps_an_unrelated_track_and_a_negative_amount_change_no_group():
    (data, active), rng = two_kinds(), np.random.default_rng(1)
    table = data["signal"].to_pandas().astype(float)
    clean = frame(hn.profiles(table, expression="mRNA")["clusters"]).set_index("cluster")["expression"]
    table[list("abcdef")] = table[list("abcdef")].mask(rng.random((400, 6)) < 0.08)
    table.loc[table.index[-1], "mRNA"] = -0.01
    noise = rng.poisson(20, 400)
    noise[active] += round(noise[~active].mean() - noise[active].mean())
    result = hn.profiles(table.assign(other=noise), expression="mRNA")
    regions, marks = frame(result["regions"]), frame(result["marks"]).set_index("name")["group"]
    assert len(regions) >= 398
    assert ((regions["group"] == "H") == active[regions["row"]]).all()
    assert marks[list("abcdef")].tolist() in ([1, 1, 1, 2, 2, 2], [2, 2, 2, 1, 1, 1])
    found = frame(result["clusters"]).set_index("cluster")["expression"]
    assert found[["H", "L"]].tolist() == pytest.approx(clean[["H", "L"]].tolist(), abs=0.05)


def test_enrichment_is_fishers(tmp_path):
    (tmp_path / "s.gmt").write_text("set\tabout\t" + "\t".join(f"g{i}" for i in range(230, 280)) + "\n")
    found = frame(hn.profiles(two_kinds()[0], gene_sets=tmp_path / "s.gmt")["enrichment"])
    expected = fisher_exact([[40, 120], [10, 230]], alternative="greater").pvalue
    assert found.loc[found["cluster"] == "L", "log10_p"].item() == pytest.approx(np.log10(expected))


def test_k562_parts_repression_from_activity(shared):
    result = hn.profiles(hn.read_table(shared / "tables/human-K562.tsv.gz", expression="mRNA_count"))
    group = frame(result["marks"]).set_index("name")["group"]
    assert group["H3K27me3"] != group["H3K4me3"] == group["H3K27ac"] == group["H3K9ac"]
    levels = frame(result["regions"]).groupby("group")["expression"].mean()
    assert levels["H"] > levels["L"] + 1


def test_height_parts_active_from_silent_genes_unless_the_paper_is_followed():
    rng, active = np.random.default_rng(0), np.arange(2000) < 800
    # Both kinds of gene have each of two shapes.
    shapes = np.where(rng.random((2000, 1)) < 0.5, [2, 2, 1, 1, 1], [1, 1, 2, 2, 1])
    data = dataset(rng.poisson(shapes * np.where(active[:, None], 100, 10)), [*"abcd", "mRNA"])

    def right(**options):
        regions = frame(hn.profiles(data, expression="mRNA", **options)["regions"])
        return np.mean((regions["group"] == "H") == active[regions["row"]])

    assert right() > 0.99
    assert right(preset="paper") < 0.7


def test_each_split_is_a_fixed_point_of_k_means():
    rows = np.random.default_rng(1).standard_normal((500, 4)) * [3, 2, 1, 1]
    labels, others, sides = bisected(rows, 5, rows)
    halves = sides[labels]
    centres = np.array([rows[halves == side].mean(axis=0) for side in (0, 1)])
    assert list(vq(rows, centres)[0]) == list(halves)
    assert list(others) == list(labels)
    assert len(set(labels)) == 5
    assert len(set(bisected(np.repeat(rows[:3], 10, axis=0), 12, rows[:0])[0])) == 3


@pytest.mark.parametrize(("name", "expression"), [("mouse-esc", "ESC_RPKM"), ("human-K562", "mRNA_count")])
def test_the_groups_explain_expression_as_k_means_does(shared, name, expression):
    table = pd.read_table(shared / f"tables/{name}.tsv.gz").drop(columns="EB_RPKM", errors="ignore").dropna()
    data = hn.read_table(table.reset_index(drop=True), expression=expression)
    result, ranks = hn.profiles(data), data["signal"].to_pandas().rank()
    levels = ranks.pop(expression).to_numpy()
    plain = np.corrcoef(kmeans2(zscore(ranks.to_numpy()), 2, minit="++", seed=0)[1], levels)[0, 1] ** 2
    regions, group = frame(result["regions"]), frame(result["marks"]).set_index("name")["group"]
    assert np.corrcoef(regions["group"] == "H", levels[regions["row"]])[0, 1] ** 2 > 0.9 * plain
    assert group["H3K27me3"] != group["H3K4me3"]
