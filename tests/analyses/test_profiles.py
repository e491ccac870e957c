import numpy as np
import pytest
from Bio import Cluster
from scipy.stats import fisher_exact

import histnet_dask as hn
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
def test_planted_groups_are_found(sample):
    data, active = two_kinds()
    result = hn.profiles(data, sample=sample)
    regions, marks = frame(result["regions"]).sort_values("row"), frame(result["marks"])
    assert list(regions["group"] == "H") == list(active)
    assert regions["clustered"].sum() == min(sample, 400)
    assert {frozenset(own["name"]) for _, own in marks.groupby("group")} == {frozenset("abc"), frozenset("def")}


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
