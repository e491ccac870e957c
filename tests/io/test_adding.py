"""`import --add` gives what importing the columns together would, and touches little."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from histnet_dask import HistnetError, import_table, open_store, query, spcn
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.layout import Store
from tests.helpers import assert_same, chain, run_spcn, snapshot


def marks(names, rows=900):
    """Counts in regions of several lengths. Columns whose names begin alike measure one mark."""
    rng, letters = np.random.default_rng(0), sorted({name[0] for name in names})
    levels = dict(zip(letters, chain(rng, rows, len(letters)).values(), strict=True))
    table = pd.DataFrame({name: rng.poisson(8 * np.exp(levels[name[0]])) for name in names})
    start = np.arange(rows) * 5000
    end = start + 1000 + np.arange(rows) % 7 * 300
    return table.assign(gene=[f"g{i}" for i in range(rows)], chrom="chr1", start=start, end=end)


def part(table, *names):
    return table[["gene", "chrom", "start", "end", *names]]


def assert_alike(store, grown, whole):
    tree = open_store(store)
    xr.testing.assert_equal(tree[f"data/{grown}"].to_dataset(), tree[f"data/{whole}"].to_dataset())
    pd.testing.assert_frame_equal(query(store, f"data/{grown}/tracks"), query(store, f"data/{whole}/tracks"))
    assert_same(*(run_spcn(store, name, name, {"bootstraps": 0}) for name in (grown, whole)))


def sheet(tmp_path, text):
    path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
    path.write_text(text.replace(" ", "\n"))
    return path


@pytest.mark.parametrize("per_kb", [False, True])
@pytest.mark.parametrize(
    "steps",
    [
        "a,b c d,e",
        "a_rep1,a_rep2,b c,d_rep1,d_rep2",
        "a_rep1,b,c a_rep2 d a_rep3",
        "a_rep1,a_rep2,b_rep1,b_rep2,c a_rep3,d",
    ],
)
def test_a_table_built_in_steps_is_the_table(store, small_chunks, steps, per_kb):
    steps = [step.split(",") for step in steps.split()]
    table = marks([name for step in steps for name in step])
    import_table(store, "whole", table, per_kb=per_kb)
    for i, step in enumerate(steps):
        import_table(store, "grown", part(table, *step), add=i > 0, per_kb=per_kb and not i)
    assert_alike(store, "grown", "whole")


@pytest.mark.parametrize("added", [lambda own: own * 1000, lambda own: own / 3 - 5, lambda own: own.where(own != 3)])
def test_a_column_of_a_wider_type_keeps_its_values(store, added):
    table = marks(list("abcd"))
    table["d"] = added(table["d"])
    import_table(store, "whole", table)
    import_table(store, "grown", part(table, *"abc"))
    import_table(store, "grown", part(table, "d"), add=True)
    np.testing.assert_array_equal(query(store, "data/grown")["d"], table["d"])
    assert_alike(store, "grown", "whole")


@pytest.mark.parametrize("by", [["gene"], ["chrom", "start", "end"]])
def test_rows_in_another_order_are_matched(store, small_chunks, by):
    table = marks(list("abcd"))
    import_table(store, "whole", table)
    import_table(store, "grown", part(table, *"abc"))
    import_table(store, "grown", table[[*by, "d"]].sample(frac=1, random_state=0, ignore_index=True), add=True)
    assert_alike(store, "grown", "whole")


def test_an_experiment_gains_a_mark_a_time_and_a_condition(store, tmp_path):
    rows = {
        "a0": "a,wt,0h,",
        "b0": "b,wt,0h,",
        "a1": "a,wt,90min,",
        "b1": "b,wt,90min,",
        "IgG": "IgG,,,control",
        "c0": "c,wt,0h,",
        "c1": "c,wt,90min,",
        "a2": "a,wt,1d,",
        "b2": "b,wt,1d,",
        "a3": "a,Kdm6a-/-,0h,",
        "b3": "b,Kdm6a-/-,0h,",
    }
    table, columns = marks(list(rows)), list(rows)

    def load(name, some, **more):
        text = " ".join(["column,mark,condition,time,role", *(f"{column},{rows[column]}" for column in some)])
        return import_table(store, name, part(table, *some), samples=sheet(tmp_path, text), **more)

    cells = list(load("whole", columns).children)
    load("grown", columns[:5])
    assert len(load("grown", columns[5:7], add=True).children) == 2
    before = snapshot(store / "data")
    load("grown", columns[7:9], add=True)
    load("grown", columns[9:], add=True)
    assert before.items() <= snapshot(store / "data").items()
    assert len(cells) == 4
    for cell in cells:
        both = [query(store, f"data/{name}-{cell}").sort_index(axis=1) for name in ("grown", "whole")]
        pd.testing.assert_frame_equal(*both)
        assert "IgG" in both[0]
    tracks = [query(store, f"data/{name}/tracks").fillna(-1) for name in ("grown", "whole")]
    assert sorted(map(tuple, tracks[0].values)) == sorted(map(tuple, tracks[1].values))


def test_the_results_of_a_dataset_that_grew_are_stale(histnet, store, tmp_path):
    table = marks(list("abcd"))
    part(table, *"abc").to_csv(tmp_path / "t.csv", index=False)
    part(table, "d").to_csv(tmp_path / "more.csv", index=False)
    histnet("import", store, "t", tmp_path / "t.csv")
    histnet("spcn", store, "t", "--bootstraps", 0)
    histnet("import", store, "t", tmp_path / "more.csv", "--add")
    assert "stale" in histnet("show", store).out
    assert list(spcn(open_store(store)["data/t"], bootstraps=0)["nodes"]["name"].values) == list("abcd")


def test_a_track_or_a_locus_is_in_few_tiles(store, monkeypatch):
    monkeypatch.setattr("histnet_dask.passes.source._MAX_CHUNK_ROWS", 2**14)
    values = np.random.default_rng(0).random((2**16, 65), np.float32)
    table = pd.DataFrame(values).add_prefix("m").assign(gene=[f"g{i:05}" for i in range(len(values))])

    def tiles():
        return {path.stat().st_ino: path.stat().st_size for path in (store / "data/t").rglob("c.*")}

    import_table(store, "t", table.drop(columns="m64"))
    before = tiles()
    import_table(store, "t", table[["gene", "m64"]], add=True)
    assert 0 < sum(size for file, size in tiles().items() if file not in before) < sum(before.values()) / 10

    read, original = [], CheckedEntry.optional_chunks
    monkeypatch.setattr(CheckedEntry, "optional_chunks", lambda self, keys: read.extend(keys) or original(self, keys))
    every = len(list((store / "data/t/signal").glob("c.*")))
    np.testing.assert_array_equal(query(store, "data/t", columns=["m7"])["m7"], values[:, 7])
    assert 0 < sum(name.startswith("signal/c.") for name in read) <= every / 16
    read.clear()
    np.testing.assert_array_equal(query(store, "data/t", where="gene == 'g40000'").iloc[0, 1:], values[40000])
    assert 0 < sum(name.startswith("signal/c.") for name in read) <= every / 4


@pytest.mark.parametrize(
    ("change", "options", "said"),
    [
        (lambda own: own[:-1], {}, "has 899 rows, and data/t has 900"),
        (
            lambda own: own[["gene", "d"]].replace("g5", "x"),
            {},
            "lacks 1 of the rows of data/t, by gene: the first is g5",
        ),
        (lambda own: own.assign(gene=own["gene"].to_numpy()[::-1]), {}, "has at other coordinates"),
        (lambda own: own.rename(columns={"d": "a"}), {}, "already has a\\."),
        (lambda own: own.rename(columns={"d": "A"}), {}, "already has A\\."),
        (lambda own: own.assign(d=np.inf), {}, "infinite"),
        (lambda own: own.assign(d=-own["d"]), {"kind": {"d": "counts"}}, "negative"),
        (lambda own: own, {"force": True}, "Give one of them"),
    ],
)
def test_a_refusal_leaves_the_store_as_it_was(store, change, options, said):
    table = marks(list("abcd"))
    import_table(store, "t", part(table, *"abc"))
    before = snapshot(store)
    with pytest.raises(HistnetError, match=said):
        import_table(store, "t", change(part(table, "d")), add=True, **options)
    assert snapshot(store) == before


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("column,mark,time d,d,3", "must all have units, or all have none"),
        ("column,mark,time,target d,d,0h,H3K9me3", "H3K9me3"),
    ],
)
def test_a_sheet_that_does_not_fit_the_experiment_is_refused(store, tmp_path, text, said):
    table = marks(list("abcd"))
    import_table(store, "t", part(table, *"abc"), samples=sheet(tmp_path, "column,mark,time a,a,0h b,b,0h c,a,1h"))
    before = snapshot(store)
    with pytest.raises(HistnetError, match=said):
        import_table(store, "t", part(table, "d"), add=True, samples=sheet(tmp_path, text))
    assert snapshot(store) == before


def test_adding_needs_something_to_add_to(store):
    import_table(store, "marks", marks(list("abc")))
    with pytest.raises(HistnetError, match=r"no dataset 'mark'.*leave out --add"):
        import_table(store, "mark", marks(list("de")), add=True)
    assert Store.open(store).entries() == ["data/marks"]


def test_a_damaged_dataset_does_not_grow_into_one_that_seems_whole(store):
    table = marks(list("abcd"), 70_000)
    import_table(store, "t", part(table, *"abc"))
    (store / "data/t/signal/c.0.0").unlink()
    with pytest.raises(HistnetError, match="data/t has lost some of its files"):
        import_table(store, "t", part(table, "d"), add=True)


def test_a_replicate_beside_a_bare_mark_needs_a_sheet(store, tmp_path):
    table = marks(["a", "b", "c", "a_rep2"])
    import_table(store, "t", part(table, *"abc"))
    with pytest.raises(HistnetError, match="a_rep2 is named as a replicate of it"):
        import_table(store, "t", part(table, "a_rep2"), add=True)
    import_table(
        store, "t", part(table, "a_rep2"), add=True, samples=sheet(tmp_path, "column,mark,replicate a_rep2,a,2")
    )
    np.testing.assert_array_equal(query(store, "data/t")["a"], table["a"] + table["a_rep2"])
    np.testing.assert_array_equal(query(store, "data/t/replicates").iloc[:, -2:], table[["a", "a_rep2"]])


def test_an_experiment_keeps_its_name_and_its_comparison_notices_a_new_condition(histnet, store, tmp_path):
    table = marks(["a1", "b1", "a2", "b2", "a3", "b3"])
    groups = sheet(tmp_path, "column,group a1,WT_CTCF b1,WT_H3K4me3 a2,KO_CTCF b2,KO_H3K4me3")
    assert set(import_table(store, "x", table, samples=groups).children) == {"WT", "KO"}
    with pytest.raises(HistnetError, match="already has the experiment x"):
        import_table(store, "x", table)
    histnet("spcn", store, "x", "--bootstraps", 0)
    assert "one of: x-KO, x-WT" in histnet("explain", store, "x", "CTCF", "H3K4me3", fails=True).err
    with pytest.raises(HistnetError, match="holds several datasets"):
        spcn(open_store(store)["data/x"])
    histnet("bayes", store, "x", "--trials", 0, "--null-trials", 0, "--search", "greedy")
    histnet("compare", store, "bayes/x")
    histnet("compare", store, "x")
    assert "stale" not in histnet("show", store).out
    rescue = sheet(tmp_path, "column,mark,condition a3,CTCF,rescue b3,H3K4me3,rescue")
    import_table(store, "x", part(table, "a3", "b3"), samples=rescue, add=True)
    assert "stale: x has gained data/x-rescue" in histnet("show", store).out
