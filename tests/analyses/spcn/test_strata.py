"""Some of the rows, and classes of them."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import histnet_dask as hn
from histnet_dask.analyses.results import as_source
from histnet_dask.analyses.spcn.summary import summary
from histnet_dask.clusters.passes import compute
from histnet_dask.io.annotation.segments import read_segments
from histnet_dask.passes.conditions import rows_failing
from histnet_dask.stats.tables import frame
from histnet_dask.store.layout import Store
from histnet_dask.store.reading import open_source
from histnet_dask.store.tiles import TiledMatrix
from tests.helpers import assert_same, chain, kept, run_spcn

ROWS = 4000


@pytest.fixture
def table():
    """Promoters have a – b and ten times the reads; enhancers have c – d. Both have b – c."""
    rng = np.random.default_rng(0)
    kind = rng.choice(["promoter", "enhancer"], ROWS // 10).repeat(10).astype(object)
    kind[:10] = "rare"
    z, promoter = rng.normal(size=(4, ROWS)), kind == "promoter"
    z[2] = 0.5 * z[1] + z[2]
    z[0] += 0.8 * z[1] * promoter
    z[3] += 0.8 * z[2] * ~promoter
    reads = {
        name: rng.poisson(np.where(promoter, 80, 8) * np.exp(0.7 * level))
        for name, level in zip("abcd", z, strict=True)
    }
    starts = np.arange(ROWS) * 100_000
    return pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 1000, "kind": kind} | reads)


def test_where_is_the_table_without_the_other_rows(table, store, small_chunks):
    where, chosen = "kind == 'promoter' and a > 10", table.query("kind == 'promoter' and a > 10")
    hn.import_table(store, "x", table)
    network = run_spcn(store, "x", "x", {"where": where, "bootstraps": 0})
    assert_same(network, hn.spcn(chosen, bootstraps=0))
    assert network.attrs["rows_unwanted"] == ROWS - len(chosen)
    assert (
        hn.profiles(table, where=where)["regions"]["row"].values.tolist()
        == chosen.index[hn.profiles(chosen)["regions"]["row"].values].tolist()
    )
    quick = {"trials": 1, "null_trials": 0, "search": "greedy"}
    pd.testing.assert_frame_equal(
        *(frame(r["best"]) for r in (hn.bayes(table, where=where, **quick), hn.bayes(chosen, **quick)))
    )


def test_a_small_part_of_a_long_table_has_its_own_sample_of_replicates(monkeypatch):
    monkeypatch.setattr("histnet_dask.stats.columns.SAMPLED_PAIRS", 500)
    rng = np.random.default_rng(1)
    level = rng.normal(size=(2, 40_000))
    columns = {
        f"{name}_rep{k}": z + rng.normal(0, 1, 40_000) for name, z in zip("ab", level, strict=True) for k in (1, 2)
    }
    table = pd.DataFrame(columns | {"part": np.where(rng.random(40_000) < 0.03, "few", "many")})
    checked = hn.qc(table, where="part == 'few'")
    assert checked.attrs["sampled"] > 1000
    assert checked["tracks"]["agreement"].values == pytest.approx(0.48, abs=0.06)


def test_classes_are_fitted_from_one_reading_and_compared(table, store, small_chunks, monkeypatch):
    hn.import_table(store, "x", table)
    reads, call = [], TiledMatrix.__call__
    monkeypatch.setattr(
        TiledMatrix, "__call__", lambda self, i, *more: reads.append((self.path, i)) or call(self, i, *more)
    )
    run_spcn(store, "x", "all", {"bootstraps": 0})
    plain = reads.count(("signal", 3))
    network = run_spcn(store, "x", "x", {"by": "kind", "bootstraps": 0})
    assert reads.count(("signal", 3)) == 2 * plain + 1

    classes = frame(network["strata"]).set_index("stratum")
    assert classes["rows"].to_dict() == table["kind"].value_counts().to_dict()
    assert classes["fitted"].to_dict() == {"enhancer": True, "promoter": True, "rare": False}
    own = frame(network["strata_edges"]).query("stratum == 'promoter'").drop(columns="stratum").reset_index(drop=True)
    alone = hn.spcn(table, where="kind == 'promoter'", bootstraps=0)
    pd.testing.assert_frame_equal(own, frame(alone["edges"]).drop(columns="complex"))
    assert kept(alone) == {("a", "b"), ("b", "c")}
    differing = frame(network["differences"]).query("differs")
    assert set(differing["a"] + differing["b"]) == {"ab", "cd"}


def test_a_bed_file_gives_the_same_classes_also_in_a_study(table, histnet, tmp_path, undrawn):
    table.assign(chrom="1", start=table["start"] + 300)[["chrom", "start", "end", "kind"]][::-1].to_csv(
        tmp_path / "states.bed", sep="\t", header=False, index=False
    )
    table.drop(columns="kind").to_csv(tmp_path / "x.tsv", sep="\t", index=False)
    (tmp_path / "s.toml").write_text('[import]\ntable = "x.tsv"\n[spcn]\nby = "states.bed"\nbootstraps = 0\n')
    assert "The classes differ in 2 edges" in histnet("run", tmp_path / "s.toml").err
    expected = frame(hn.spcn(table, by="kind", bootstraps=0)["differences"])
    pd.testing.assert_frame_equal(hn.query(tmp_path / "s.zarr", "spcn/x/differences"), expected)

    table.query("kind == 'promoter'")[["chrom", "start", "end"]].to_csv(
        tmp_path / "p.bed", sep="\t", header=False, index=False
    )
    said = histnet("spcn", tmp_path / "s.zarr", "x", "--by", tmp_path / "p.bed", "--as", "two", "--bootstraps", 0).err
    assert f"inside ({(table['kind'] == 'promoter').sum():,} rows" in said


def test_a_states_number_can_be_the_class(table):
    numbered = hn.read_table(table.assign(kind=(table["kind"] == "promoter") + 9), variable="kind")
    network = hn.spcn(numbered, by="kind", bootstraps=0)
    assert network["strata"]["stratum"].values.tolist() == ["9", "10"]
    assert "kind" not in network.attrs["variables"]


def test_a_class_in_a_few_blocks_or_with_few_rows_is_fitted_as_if_alone(table):
    kind = np.array(["rest"] * ROWS, object)
    kind[:200], kind[200:225], kind[225:300] = "None", "few", ""
    table = table.assign(kind=kind, start=table["start"] // 100, end=table["start"] // 100 + 1000)
    network = hn.spcn(table, by="kind", bootstraps=0)
    for name in ("None", "few"):
        own = frame(network["strata_edges"]).query("stratum == @name").drop(columns="stratum").reset_index(drop=True)
        alone = hn.spcn(table, where=f"kind == '{name}'", bootstraps=0)
        pd.testing.assert_frame_equal(own, frame(alone["edges"]).drop(columns="complex"))
    assert set(frame(network["differences"])[["first", "second"]].to_numpy().ravel()) == {"None", "rest"}
    assert "Of no class: 75 rows.\nToo few rows to compare: few." in summary(network)
    assert {"None", "few", "rest"} <= {text.get_text() for text in hn.plot(network, "classes").findobj(Text)}


def test_where_chooses_among_more_classes_than_the_limit(table, small_chunks):
    table["part"] = np.where(table.index < 3000, table.index // 1500 * 0.5 + 1, table.index)
    network = hn.spcn(hn.read_table(table, variable="part"), by="part", where="part < 2", bootstraps=0)
    assert frame(network["strata"]).set_index("stratum")["rows"].to_dict() == {"1": 1500, "1.5": 1500}


def test_differences_without_known_noise_say_so_and_have_a_figure(table):
    assert "less signal" not in summary(hn.spcn(table, by="kind", bootstraps=0))
    network = hn.spcn(table.assign(a=table["a"] * 0.37), by="kind", bootstraps=0)
    assert "Without the noise of a, a class can differ only for having less signal" in summary(network)
    assert "stronger in promoter" in [text.get_text() for text in hn.plot(network, "differences").findobj(Text)]


def test_a_class_is_fitted_without_tracks_that_have_a_peak_or_two_in_it(table):
    enhancers, promoters = (table.index[table["kind"] == kind] for kind in ("enhancer", "promoter"))
    rng = np.random.default_rng(0)
    for name in ("x", "y"):
        table[name] = 0.0
        table.loc[[*promoters[::30], enhancers[0]], name] = rng.uniform(5, 9, len(promoters[::30]) + 1)
    classes = frame(hn.spcn(table, by="kind", bootstraps=0)["strata"]).query("fitted").set_index("stratum")
    assert classes["note"].to_dict() == {"enhancer": "Constant or nearly empty: x, y.", "promoter": ""}


def test_a_record_with_no_name_is_of_no_class_wherever_it_stands(tmp_path):
    (tmp_path / "s.bed").write_text("chr1\t0\t50\t.\nchr1\t10\t20\tB\nchr1\t20\t30\nchr1\t30\t45\tA\nchr2\t0\t9\t\n")
    segments = read_segments(tmp_path / "s.bed")
    assert segments.names == ["A", "B"]
    assert (segments.ends - segments.starts).tolist() == [10, 15]


@pytest.mark.parametrize("where", ["chrom != 'X'", "chrom not in ['chrX', 'chrY']", "chrom == 1", "'1' == chrom"])
def test_where_knows_a_chromosome_with_or_without_chr(table, where):
    table.loc[:999, "chrom"] = "chrX"
    assert compute(rows_failing(as_source(table), where)).rows == 1000


@pytest.mark.parametrize(
    ("options", "bed", "message"),
    [
        ({"where": "a < 0"}, "", "No row"),
        ({"where": "start < 500000"}, "", "leaves 5 of the 4,000 rows"),
        ({"where": "a + 1"}, "", "not true or false"),
        ({"where": "knd == 'x'"}, "", "Did you mean 'kind'"),
        ({"by": "start"}, "", "over 100 classes"),
        ({"by": "chrom"}, "", "needs two classes"),
        ({}, "chr1\t0\t900\tE1\nchr1\t800\t950\tE2\n", "line 2: the class E2 overlaps E1"),
        ({}, "".join(f"chr1\t{i}\t{i + 1}\tpeak{i}\n" for i in range(500)), "over 100 classes"),
        ({}, "chr9\t0\t900\tE1\nchr9\t900\t950\tE2\n", "chromosomes are chr9, and the rows' are chr1"),
        ({}, "chrI\t0\t900\n", "chromosomes are chrI, and"),
        ({"by": "kind", "where": "kind != 'enhancer'"}, "", "The class rare has too few rows"),
        ({"by": "absent.narrowPeak"}, "", "does not exist"),
    ],
    ids=range(12),
)
def test_bad_choices_get_one_message(table, tmp_path, options, bed, message):
    (tmp_path / "s.bed").write_text(bed)
    with pytest.raises(hn.HistnetError, match=message):
        hn.spcn(table, bootstraps=0, **options or {"by": tmp_path / "s.bed"})


@pytest.fixture
def copies():
    """Six near-copies follow x in promoters only, and y everywhere. No single copy has enough of either for an edge."""
    rng = np.random.default_rng(0)
    promoter = rng.random(12_000) < 0.5
    track, x, y, other = rng.normal(size=(4, 12_000))
    levels = {f"c{k}": track + rng.normal(0, 0.1, 12_000) for k in range(6)}
    levels |= {"x": x + 0.4 * track * promoter, "y": y + 0.4 * track, "other": other}
    return pd.DataFrame(levels | {"kind": np.where(promoter, "promoter", "enhancer")})


def test_an_edge_of_a_group_can_differ_between_classes(copies, store, tmp_path):
    members = "c0;c1;c2;c3;c4;c5"
    hn.import_table(store, "x", copies)
    network = run_spcn(store, "x", "x", {"by": "kind", "bootstraps": 0})
    assert frame(network["differences"]).query("differs")[["a", "b"]].to_numpy().tolist() == [[members, "x"]]
    assert "{c0, c1, c2, c3 and 2 more} – x is " in summary(network)

    of_groups = frame(network["strata_group_edges"])
    assert of_groups.query("kept").groupby("stratum")["b"].agg(set).to_dict() == {
        "enhancer": {"y"},
        "promoter": {"x", "y"},
    }
    own = of_groups.query("stratum == 'promoter'").drop(columns="stratum").reset_index(drop=True)
    pd.testing.assert_frame_equal(own, frame(hn.spcn(copies, where="kind == 'promoter'", bootstraps=0)["group_edges"]))

    for figure in ("classes", "differences"):
        assert "pale band: edge of a group" in [text.get_text() for text in hn.plot(network, figure).findobj(Text)]
    hn.report(store, tmp_path / "r.html")
    assert f"{members} – x is stronger in promoter" in (tmp_path / "r.html").read_text()


def test_a_class_that_lacks_a_member_has_no_edges_of_its_group(copies):
    copies.loc[:99, ["kind", "c0"]] = "rare", 0.0
    network = hn.spcn(copies, by="kind", bootstraps=0)
    assert frame(network["strata"])["fitted"].all()
    assert network.attrs["grouped"] == [[f"c{k}" for k in range(6)]]
    assert set(frame(network["strata_group_edges"])["stratum"]) == {"enhancer", "promoter"}


def test_mostly_empty_tracks_are_dealt_without_their_zeros(store, small_chunks):
    """The tracks are dense in the small class, and the last chunks have none of its rows."""
    rng = np.random.default_rng(0)
    is_open = (rng.random(ROWS) < 0.2) & (np.arange(ROWS) < ROWS // 2)
    level = rng.normal(size=ROWS) + rng.normal(size=(4, ROWS)) + 3 * is_open
    table = pd.DataFrame(dict(zip("abcd", np.where(level > 2.2, np.exp(level), 0), strict=True)))
    table.loc[::97, "b"] = np.nan
    hn.import_table(store, "x", table.assign(open=0.5 * is_open))
    assert open_source(Store.open(store), "x").is_stored_sparse
    options = {"bootstraps": 0, "transform": "rank", "artefacts": "keep"}
    edges = frame(run_spcn(store, "x", "x", options | {"by": "open"})["strata_edges"])
    for value in (0, 0.5):
        expected = hn.spcn(table[0.5 * is_open == value], **options)["edges"]["pcor"].values
        assert edges.loc[edges["stratum"] == str(value), "pcor"].to_numpy() == pytest.approx(expected)
        chosen = run_spcn(store, "x", "x", options | {"where": f"open == {value}"})
        assert chosen["edges"]["pcor"].values == pytest.approx(expected)


def test_a_where_that_leaves_every_row_says_so(table):
    assert "(left out: 0 by --where)" in summary(hn.spcn(table, where="kind != 'promotr'", bootstraps=0))


def peak_chain(rng, rows, link=0.7):
    """Six tracks in a chain, with peaks in 5% of the rows."""
    levels = pd.DataFrame(chain(rng, rows, 6, link))
    return np.exp(levels).where(levels > levels.quantile(0.95), 0)


@pytest.mark.parametrize("through", ["by", "compare"])
def test_few_peaks_are_not_taken_for_a_difference(through):
    def differences(seed, rows, link):
        rng = np.random.default_rng(seed)
        parts = {"few": peak_chain(rng, rows, link), "many": peak_chain(rng, 15_000)}
        if through == "compare":
            return frame(hn.compare(parts, bootstraps=0)["differences"])
        table = pd.concat([own.assign(kind=name) for name, own in parts.items()], ignore_index=True)
        return frame(hn.spcn(table, by="kind", bootstraps=0)["differences"])

    # At a rate of 5%, over 4 of 40 is rare. The jackknife alone gives 7.
    assert sum(differences(seed, 800, 0.7)["differs"].any() for seed in range(40)) <= 4
    assert differences(0, 4000, 0.3)["differs"].sum() >= 3


def test_results_of_some_rows_are_compared_at_one_depth_and_keep_their_rows(table, store, histnet):
    hn.import_table(store, "x", table)
    for kind in ("promoter", "enhancer"):
        run_spcn(store, "x", kind, {"where": f"kind == '{kind}'", "bootstraps": 0})
    assert "Depth was allowed for" in histnet("compare", store, "promoter", "enhancer", "--as", "all").err
    for kind in ("promoter", "enhancer"):
        hn.import_table(store, f"only-{kind}", table.query("kind == @kind"))
    histnet("compare", store, "only-promoter", "only-enhancer", "--as", "apart", "--bootstraps", 0)
    chosen, apart = (hn.query(store, f"compare/{name}/differences", where="differs") for name in ("all", "apart"))
    assert set(chosen["a"] + chosen["b"]) == {"ab", "cd"}
    assert sorted(chosen["difference"]) == pytest.approx(sorted(apart["difference"]), abs=0.03)

    histnet("compare", store, "promoter", "enhancer", "--where", "start < 2e8", "--as", "early")
    rows = {name: own["rows"] for name, own in hn.open_store(store)["compare/early"].attrs["networks"].items()}
    assert rows == table.query("start < 2e8 and kind != 'rare'")["kind"].value_counts().to_dict()
