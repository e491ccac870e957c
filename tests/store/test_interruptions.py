"""Every state in which a kill can leave a store."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from histnet_dask import import_table, open_store, query, read_table
from histnet_dask.store.layout import Store
from histnet_dask.store.writing import write_chunk
from tests.helpers import run_spcn, write_marks

_CHANGES = {"os.rename", "os.link", "os.remove", "os.rmdir", "os.mkdir"}
_watchers = []
sys.addaudithook(lambda event, arguments: _watchers and event in _CHANGES and _watchers[0]())


def states_during(action, store, folder):
    """A copy of the store before each change that `action` makes to its files."""
    states, last = [], None

    def copy():
        nonlocal last
        _watchers.clear()
        # Within a draft or a discarded folder, one step is like another.
        now = {path for path in store.rglob("*") if len(path.relative_to(store).parts) < 6 and path.name[0] != "."}
        if now != last:
            states.append(shutil.copytree(store, folder / f"state-{len(states)}"))
        last = now
        _watchers.append(copy)

    _watchers.append(copy)
    try:
        action()
    finally:
        _watchers.clear()
    return states


def test_data_is_old_or_new_whenever_its_replacement_is_killed(store, tmp_path):
    tables = [write_marks(tmp_path / f"{seed}.tsv", 50, seed=seed) for seed in (0, 1)]
    import_table(store, "t", tables[0])
    values, seen = [read_table(table)["signal"].values.tolist() for table in tables], []
    for state in states_during(lambda: import_table(store, "t", tables[1], force=True), store, tmp_path):
        seen.append(values.index(open_store(state)["data/t/signal"].values.tolist()))
        with Store.writing(state):
            assert values.index(open_store(state)["data/t/signal"].values.tolist()) >= seen[-1]
        assert {path.name for path in state.iterdir()} == {"zarr.json", "data"}
    assert seen == sorted(seen)
    assert min(seen.count(0), seen.count(1)) > 5


def test_an_experiment_grows_in_all_its_conditions_or_none_whenever_it_is_killed(store, tmp_path):
    table = pd.read_table(write_marks(tmp_path / "t.tsv", 50)).set_index("gene")
    (tmp_path / "first.csv").write_text("column,mark,condition\nm000,a,wt\nm001,b,wt\nm002,a,ko\nm003,b,ko\n")
    (tmp_path / "more.csv").write_text("column,mark,condition\nm004,c,wt\nm005,c,ko\n")
    import_table(store, "t", table.iloc[:, :4], samples=tmp_path / "first.csv")

    def add(path):
        import_table(path, "t", table.iloc[:, 4:], samples=tmp_path / "more.csv", add=True)

    def content(path):
        return query(path, "data/t").to_csv()

    old = content(store)
    states = states_during(lambda: add(store), store, tmp_path)
    seen = [[old, content(store)].index(content(state)) for state in states]
    assert seen == sorted(seen)
    assert min(seen.count(0), seen.count(1)) > 5
    last_old, first_new = states[seen.count(0) - 1 :][:2]
    add(last_old)
    with Store.writing(first_new):
        assert content(first_new) == content(last_old) == content(store)


def test_a_result_is_old_or_new_whenever_its_replacement_is_killed(store, tmp_path):
    def files(path):
        """The result's, byte for byte, wherever a reader finds it."""
        opened = Store.open(path)
        assert opened.entries() == ["data/t", "spcn/t"]
        folder = opened.folder("spcn/t")
        return {name: (folder / name).read() for name in folder.sizes()}

    import_table(store, "t", write_marks(tmp_path / "t.tsv", 300))
    run_spcn(store, "t", "t", {"bootstraps": 10})
    old = files(store)
    states = states_during(lambda: run_spcn(store, "t", "t", {"bootstraps": 10, "seed": 1}), store, tmp_path)
    results = [old, files(store)]
    seeds = [results.index(files(state)) for state in states]
    for seed in (0, 1):
        assert open_store(states[seeds.index(seed)])["spcn/t"].compute().attrs["seed"] == seed
    assert seeds == sorted(seeds)
    assert min(seeds.count(0), seeds.count(1)) > 5


def test_a_first_import_that_is_killed_can_be_run_again(store, tmp_path):
    store.mkdir()
    table = write_marks(tmp_path / "t.tsv", 50)
    for state in states_during(lambda: import_table(store, "t", table), store, tmp_path):
        np.testing.assert_array_equal(
            import_table(state, "t", table, force=True)["signal"], read_table(table)["signal"]
        )


def test_a_worker_of_a_killed_command_cannot_write_into_the_next_ones_draft(store):
    with Store.writing(store, create=True) as first:
        late = (first.draft("data/t") / "signal").make()
    with Store.writing(store) as second:
        (second.draft("data/t") / "signal").make()
        with pytest.raises(FileNotFoundError):
            write_chunk(late, 0, np.zeros(4), 4)
