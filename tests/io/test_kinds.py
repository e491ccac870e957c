"""The table of tracks, and the kind that each track is given once."""

import numpy as np
import pandas as pd
import pytest

from histnet_dask import HistnetError, import_table, query, read_table, spcn
from histnet_dask.stats.kinds import Tally, kinds_of
from histnet_dask.stats.tables import frame
from tests.helpers import assert_same, chain

ROWS = 4000


def one_of_each(seed=0):
    """Columns whose names begin with their kind."""
    rng = np.random.default_rng(seed)
    level = rng.normal(size=ROWS)
    return pd.DataFrame(
        {
            "counts deep": rng.poisson(80 * np.exp(level)),
            "counts shallow": rng.poisson(0.4 * np.exp(level)),
            "signal ratio": np.exp(level + rng.normal(size=ROWS)),
            "signal log": level + rng.normal(size=ROWS),
            "peaks graded": np.where(level > 1.3, rng.lognormal(2, 1, ROWS), 0),
            "peaks rounded": np.where(level > 1.3, np.ceil(rng.lognormal(4, 1, ROWS)), 0),
            "levels on": (level > 0).astype(int),
            "levels three": np.digitize(level, [-0.5, 0.5]),
            "fraction share": rng.beta(2, 2, ROWS),
            "fraction percent": np.rint(100 * rng.beta(3, 1, ROWS)),
        }
    )


def kinds(dataset):
    return dict(zip(dataset["variable"].values, dataset["variable_kind"].values, strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_a_kind_comes_from_the_values_alone(seed):
    table = one_of_each(seed)
    expected = [name.split()[0] for name in table]
    names = ["H3K27ac_GC", "methylation", "CpG", "reads", "counts", "fraction", "input", "percent", "peaks", "level"]
    assert list(kinds(read_table(table)).values()) == expected
    assert list(kinds(read_table(table.set_axis(names, axis=1))).values()) == expected


def test_a_tally_does_not_depend_on_batches_or_their_order():
    for name, column in one_of_each().items():
        tally = Tally()
        for batch in np.array_split(np.sort(column.to_numpy())[::-1], 7):
            tally.see(batch)
        assert kinds_of([tally]) == name.split()[:1]


def test_import_prints_and_stores_the_tracks(histnet, store, tmp_path):
    one_of_each().to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "s.csv").write_text(
        "column,mark,replicate,batch,kind\ncounts deep,K4,1,May,\ncounts shallow,K4,2,June,\nsignal ratio,K9,,,peaks\n"
    )
    done = histnet(
        "import", store, "t", tmp_path / "t.csv", "--samples", tmp_path / "s.csv", "--kind", "levels on=counts"
    )
    tracks = query(store, "data/t/tracks").set_index("track")
    assert list(tracks) == ["mark", "replicate", "batch", "condition", "time", "target", "role", "kind"]
    assert list(tracks.loc["counts shallow", ["mark", "replicate", "batch", "kind"]]) == ["K4", "2", "June", "counts"]
    assert list(tracks.loc[["signal ratio", "levels on", "levels three"], "kind"]) == ["peaks", "counts", "levels"]
    assert all(kind in done.err for kind in set(tracks["kind"]))


def test_a_kind_is_given_by_name_by_pattern_or_as_a_dict():
    table = one_of_each()
    for kind in (["counts*=signal"], {"counts deep": "signal", "Counts Shallow": "Signal"}):
        found = kinds(read_table(table, kind=kind))
        assert [found["counts deep"], found["counts shallow"], found["peaks graded"]] == ["signal", "signal", "peaks"]


def test_an_analysis_is_told_the_kind(store):
    rng = np.random.default_rng(0)
    reads = pd.DataFrame({name: rng.poisson(np.exp(level)) for name, level in chain(rng, ROWS, 4).items()})
    as_counts = spcn(import_table(store, "c", reads), bootstraps=0)
    as_signal = spcn(import_table(store, "s", reads, kind={"*": "signal"}), bootstraps=0)
    assert (frame(as_counts["nodes"])["reliability"] < 0.8).all()
    assert not (frame(as_signal["nodes"])["reliability"] < 1).any()
    assert_same(as_signal, spcn(read_table(reads, kind={"*": "signal"}), bootstraps=0))


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("counts deep=reads", "one of counts, signal, peaks, levels"),
        ("counts", "write TRACK=KIND"),
        ("count deep=signal", "no track 'count deep'.*counts deep"),
        ("signal log=counts", "signal log is given the kind counts, but it has negative values"),
        ("signal ratio=counts", "no whole numbers"),
        ("counts deep=fraction", "over 100%"),
    ],
)
def test_a_wrong_kind_is_refused_and_makes_no_store(store, kind, said):
    with pytest.raises(HistnetError, match=said):
        import_table(store, "t", one_of_each(), kind=[kind])
    assert not store.exists()
