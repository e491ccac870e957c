"""Near-copies, modules, known complexes, many variables and few rows."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom, norm, pearson3
from sklearn.metrics import average_precision_score

import histnet_dask as hn
from histnet_dask.analyses.spcn.few_rows import _skewed_log10_p
from histnet_dask.analyses.spcn.figures import network_of
from histnet_dask.analyses.spcn.summary import summary
from histnet_dask.simulate.marks import hidden_levels
from histnet_dask.stats.tables import frame
from tests.helpers import assert_same, chain, dataset, kept, simulated


def group_edges(network):
    return set(frame(network["group_edges"]).query("kept")[["a", "b"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize(("link", "noise"), [(0.35, 0.2), (0.8, 0.15), (0.55, 0.5)])
def test_six_near_copies_give_one_group_edge(link, noise, counts):
    rng = np.random.default_rng(0)
    track, x = chain(rng, 8000, 2, link).values()
    levels = {f"c{k}": track + rng.normal(0, noise * rng.uniform(0.8, 1.2), 8000) for k in range(6)}
    table = pd.DataFrame(levels | {"x": x} | chain(rng, 8000, 3, 0.5))
    if counts:
        table = table.apply(lambda level: rng.poisson(20 * np.exp(level)))
    network = hn.spcn(table, bootstraps=0)
    members = "c0;c1;c2;c3;c4;c5"
    assert group_edges(network) == {(members, "x")}
    edge = frame(network["group_edges"]).iloc[0]
    assert edge["low"] < edge["pcor"] < edge["high"]
    assert edge["pcor"] == pytest.approx(link / np.sqrt(1 + noise**2 / 6), abs=0.04)
    assert set(frame(network["nodes"])["group"]) == {members, ""}
    assert "{c0, c1, c2, c3 and 2 more} – x" in summary(network)


def test_an_ordinary_network_has_no_group():
    assert not hn.spcn(dataset(simulated(3000, 12, 14)[0]), bootstraps=0).attrs["grouped"]


def test_stretches_of_a_strong_chain_are_no_groups():
    assert not hn.spcn(pd.DataFrame(chain(np.random.default_rng(0), 3000, 10, 0.9)), bootstraps=0).attrs["grouped"]


def test_a_group_is_shown_and_exported_whatever_its_members_names(tmp_path):
    rng = np.random.default_rng(0)
    track, x = chain(rng, 3000, 2, -0.25).values()
    names = [f"c;{k}" for k in range(6)]
    network = hn.spcn(pd.DataFrame({name: track + rng.normal(0, 0.1, 3000) for name in names} | {"x": x}), bootstraps=0)
    assert "{c;0, c;1, c;2, c;3 and 2 more} – x (-0.2" in summary(network)
    assert network_of(network).group_edges[["a", "b"]].to_numpy().tolist() == [[tuple(names), ("x",)]]
    hn.export(network, tmp_path / "n.graphml")
    assert nx.read_graphml(tmp_path / "n.graphml").nodes["c;0"]["group"] == ";".join(names)


@pytest.mark.parametrize(
    "text",
    ["complex,subunits\nPRC2,EZH2 SUZ12\nother,REST\n", "complex,subunit\nPRC2,EZH2\n,SUZ12\nother,REST\n"],
    ids=["spaces", "a row for each subunit"],
)
def test_two_tracks_of_one_protein_are_no_known_pair(text, tmp_path):
    (tmp_path / "known.csv").write_text(text)
    names = ["EZH2_Broad", "EZH2_Snyder", "SUZ12_Broad", "REST"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=names)
    network = hn.spcn(table, bootstraps=0, complexes=tmp_path / "known.csv")
    marked = frame(network["edges"]).query("complex != ''")
    assert set(marked["a"] + " " + marked["b"]) == {"EZH2_Broad SUZ12_Broad", "EZH2_Snyder SUZ12_Broad"}
    assert frame(network["enrichment"])[["pairs", "known_pairs"]].to_numpy().tolist() == [[5, 2]]
    with pytest.raises(hn.HistnetError, match=r"Use one kind of id in both\.$"):
        hn.spcn(table.set_axis(list("abcd"), axis=1), complexes=tmp_path / "known.csv")


def test_modules_are_the_parts_of_the_network_and_complexes_are_marked():
    rng = np.random.default_rng(1)
    hubs = rng.normal(size=(4, 4000))
    table = pd.DataFrame({f"G{part}N{k}": hubs[part] + rng.normal(0, 1, 4000) for part in range(4) for k in range(5)})
    table["alone"] = rng.normal(size=4000)
    known = pd.DataFrame({"complex": ["first", "mixed"], "subunits": ["G0N0;g0n1;G0N2;ABSENT", "G1N0;G2N0"]})
    network = hn.spcn(table.rename(columns={"G0N0": "eGFP-G0N0"}), bootstraps=0, complexes=known)
    nodes = frame(network["nodes"])
    parts = nodes["name"].str.extract(r"G(\d)N")[0]
    assert nodes.groupby(parts)["module"].agg(set).map(len).tolist() == [1] * 4
    assert sorted(set(nodes["module"])) == [0, 1, 2, 3, 4]
    edges = frame(network["edges"])
    assert edges["complex"].value_counts().to_dict() == {"": 206, "first": 3, "mixed": 1}
    (found,) = frame(network["enrichment"]).itertuples()
    assert (found.pairs, found.known_pairs, found.known_edges, found.edges) == (10, 4, 3, 3)
    assert found.fold == pytest.approx(3 / (3 * 4 / 10))
    listed = edges[edges[["a", "b"]].isin(["eGFP-G0N0", "G0N1", "G0N2", "G1N0", "G2N0"]).all(axis=1)]
    expected = average_precision_score(listed["complex"] != "", listed["pcor_corrected"])
    assert found.average_precision == pytest.approx(expected)
    assert 10**found.log10_p == pytest.approx(hypergeom.sf(2, 10, 4, 3))


def test_many_variables_get_the_start_of_the_same_path_and_like_intervals(monkeypatch):
    data = dataset(simulated(3000, 12, 14, counts=False)[0])
    whole = hn.spcn(data, blocks="run:5")
    monkeypatch.setattr("histnet_dask.analyses.spcn.estimators.MANY_VARIABLES", 10)
    quick = hn.spcn(data, blocks="run:5")
    assert kept(quick) == kept(whole)
    np.testing.assert_allclose(quick["path"]["error"], whole["path"]["error"][:49], atol=1e-10)
    np.testing.assert_allclose(quick["edges"]["low"], whole["edges"]["low"], atol=0.012)


def chains(rng, rows, variables):
    """Chains of five, with strong edges."""
    names = [f"m{j:03}" for j in range(variables)]
    truth = {(names[j], names[j + 1]): 0.48 for j in range(variables - 1) if j % 5 < 4}
    return dataset(np.exp(hidden_levels(names, truth, rng.standard_normal((rows, variables))))), set(truth)


def test_few_rows_give_edges_at_the_false_discovery_rate():
    found = true = planted = 0
    for seed in range(4):
        data, truth = chains(np.random.default_rng(seed), 60, 100)
        network = hn.spcn(data)
        found, true, planted = found + len(kept(network)), true + len(kept(network) & truth), planted + len(truth)
    assert true >= 0.93 * found
    assert true >= 0.5 * planted
    assert "shown to be small" not in set(network["edges"]["status"].values)
    assert "correlations were shrunk" in summary(network)
    assert_same(network, hn.spcn(data.isel(variable=slice(None, None, -1))))
    with pytest.raises(hn.HistnetError, match="too few rows"):
        hn.spcn(data, preset="paper")


@pytest.mark.parametrize(("rows", "variables", "least"), [(60, 60, 24), (25, 5, 2)])
def test_few_rows_find_edges_under_a_shared_factor_and_among_few_variables(rows, variables, least):
    rng = np.random.default_rng(0)
    levels = np.vstack([list(chain(rng, rows, 5, 0.8).values()) for _ in range(variables // 5)]).T
    names = [f"m{j:03}" for j in range(variables)]
    found = kept(hn.spcn(pd.DataFrame(levels + rng.normal(size=(rows, 1)), columns=names)))
    truth = {(names[j], names[j + 1]) for j in range(variables - 1) if j % 5 < 4}
    assert len(found & truth) >= max(least, 0.9 * len(found))


def test_few_rows_do_not_join_the_partners_of_a_hub():
    true = false = 0
    for seed in range(6):
        levels = np.random.default_rng(seed).normal(size=(150, 16, 6))
        levels[..., 1:] = 0.6 * levels[..., :1] + 0.8 * levels[..., 1:]
        found = kept(hn.spcn(pd.DataFrame(levels.reshape(150, -1), columns=[f"{j:02}" for j in range(96)])))
        spokes = sum(int(a) == int(b) // 6 * 6 for a, b in found)
        true, false = true + spokes, false + len(found) - spokes
    assert true > 450
    assert false <= 2


def test_few_rows_of_noise_give_no_edge():
    shapes = [(15, 8), (20, 60), (25, 20), (40, 120), (100, 70)]
    sizes = [
        len(kept(hn.spcn(dataset(np.random.default_rng(i).normal(size=shape))))) for i, shape in enumerate(shapes * 2)
    ]
    assert np.count_nonzero(sizes) <= 1


@pytest.mark.parametrize("graded", [True, False])
def test_few_rows_of_unrelated_peaks_give_no_edge_or_group(graded):
    rng = np.random.default_rng(1)
    peaks = (rng.random((60, 60)) < 0.15) * (rng.exponential(5, (60, 60)) if graded else 1)
    network = hn.spcn(pd.DataFrame(peaks, columns=[f"m{j}" for j in range(60)]))
    assert not kept(network)
    assert not network.attrs["grouped"]


def test_skewed_p_values_are_pearsons_type_three():
    z, skew = np.array([3.0, -4.0, -3.0]), np.array([0.8, -1.5, 0.8])
    expected = [pearson3.sf(3, 0.8), pearson3.cdf(-4, -1.5), norm.sf(3)]
    np.testing.assert_allclose(10 ** _skewed_log10_p(z, skew) / 2, expected)


def test_a_track_with_15_peaks_gets_no_false_edge():
    rng = np.random.default_rng(2)
    table = pd.DataFrame({name: rng.exponential(5, 20_000) * (rng.random(20_000) < 0.03) for name in "abcd"})
    table["rare"] = 0.0
    table.loc[rng.choice(20_000, 15), "rare"] = rng.uniform(10, 50, 15)
    assert not kept(hn.spcn(table, bootstraps=0))


@pytest.mark.parametrize("counts", [False, True])
def test_what_follows_one_member_of_a_group_is_not_joined(counts):
    """The mean of a and b would not account for v and the copies, which follow b alone."""
    rng = np.random.default_rng(0)
    a, b = chain(rng, 10_000, 2, 0.8).values()
    v, track = b + rng.normal(size=(2, 10_000))
    table = pd.DataFrame({"a": a, "b": b, "v": v} | {f"c{k}": track + rng.normal(0, 0.3, 10_000) for k in range(3)})
    network = hn.spcn(table.apply(lambda own: rng.poisson(30 * np.exp(own / 2))) if counts else table, bootstraps=0)
    assert group_edges(network) == {("a;b", "c0;c1;c2"), ("a;b", "v")}
    assert abs(frame(network["group_edges"])["pcor"].iloc[-1]) < 0.04


def test_a_groups_edge_is_that_of_its_mean_given_all_else():
    rng = np.random.default_rng(0)
    track, x, y = chain(rng, 2000, 3, 0.5).values()
    table = pd.DataFrame({f"c{k}": track + rng.normal(0, 0.2 + k / 20, 2000) for k in range(3)} | {"x": x, "y": y})
    copies = (table / table.std())[["c0", "c1", "c2"]].to_numpy()
    mean = copies.mean(axis=1)
    within = copies - np.outer(mean, np.polyfit(mean, copies, 1)[0])
    held = np.column_stack([within[:, :2], y, np.ones(2000)])
    residuals = [own - held @ np.linalg.lstsq(held, own)[0] for own in (mean, x)]
    found = frame(hn.spcn(table, transform="none", artefacts="keep", bootstraps=0)["group_edges"]).iloc[0]
    assert (found["b"], found["pcor"]) == ("x", pytest.approx(np.corrcoef(residuals)[0, 1]))


def test_a_graph_file_can_have_each_group_as_one_node(tmp_path):
    rng = np.random.default_rng(0)
    track, x, y = chain(rng, 3000, 3, 0.4).values()
    table = pd.DataFrame({f"c{k}": track + rng.normal(0, 0.1, 3000) for k in range(3)} | {"x": x, "y": y})
    network = hn.spcn(table, bootstraps=0)
    hn.export(network, tmp_path / "n.graphml", groups=True)
    graph = nx.read_graphml(tmp_path / "n.graphml")
    assert dict(graph.nodes("members")) == {"c0;c1;c2": 3, "x": 1, "y": 1}
    assert set(graph.edges) == {("c0;c1;c2", "x"), ("x", "y")}
    with pytest.raises(hn.HistnetError, match="--groups is for graph files"):
        hn.export(network, tmp_path / "n.svg", groups=True)


def test_few_rows_keep_to_a_given_least_size_and_say_what_they_cannot_do():
    data, _ = chains(np.random.default_rng(0), 60, 50)
    edges = frame(hn.spcn(data)["edges"]).query("kept")
    least = edges["pcor"].abs().median()
    assert kept(hn.spcn(data, min_pcor=least)) == {(e.a, e.b) for e in edges.itertuples() if abs(e.pcor) >= least}
    with pytest.raises(hn.HistnetError, match="`spcn` can shrink its estimate, but"):
        hn.top_regions(data, "m000", "m001")


@pytest.mark.parametrize("scale", [2, 100])
def test_peaks_in_whole_numbers_are_still_peaks_and_sparse_reads_are_not(scale):
    rng = np.random.default_rng(0)
    levels = pd.DataFrame(chain(rng, 20_000, 3, 0.7))
    peaks = np.exp(0.8 * levels).where(levels > 1.5, 0)
    table = (scale * peaks).round().assign(reads=rng.poisson(0.2 + scale * peaks.iloc[:, 0]))
    table["percent"] = rng.integers(5, 101, 20_000) * (rng.random(20_000) < 0.3)
    facts = hn.spcn(table, bootstraps=0).attrs
    assert facts["peaks"] == sorted(levels)
    assert [name for name, basis in facts["noise_from"].items() if basis] == ["reads"]
