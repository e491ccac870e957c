import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from histnet_dask import HistnetError, import_table, open_store, query, read_table, spcn
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.layout import Store
from tests.helpers import assert_same, run_spcn, snapshot, write_marks


@pytest.fixture
def table(tmp_path, store, small_chunks):
    path = write_marks(tmp_path / "t.tsv", 1000, region=["x", "y"] * 500)
    import_table(store, "t", path)
    return path


@pytest.fixture
def chunks_read(monkeypatch):
    keys, check = [], CheckedEntry.chunk
    monkeypatch.setattr(CheckedEntry, "chunk", lambda self, key: keys.append(key) or check(self, key))
    return keys


def test_plain_xarray_reads_it(store, table):
    result = run_spcn(store, "t", "t", {})
    data = xr.open_zarr(store, group="data/t", consolidated=False)
    np.testing.assert_array_equal(data["signal"], read_table(table)["signal"])
    assert data["signal"]["gene"].values[999] == "g999"
    edges = xr.open_zarr(store, group="spcn/t/edges", consolidated=False)
    assert list(edges["a"].values) == list(result["edges"]["a"].values)
    assert "spcn" in xr.open_datatree(store, engine="zarr", consolidated=False)


def test_stored_digest_gives_what_the_data_gives(store, table):
    result = run_spcn(store, "t", "t", {})
    assert_same(result, spcn(read_table(table)))
    assert_same(result, open_store(store)["spcn/t"])
    part = {"region": slice(100, 700)}
    assert_same(spcn(open_store(store)["data/t"].isel(part)), spcn(read_table(table).isel(part)))


def test_only_the_chunks_needed_are_read(store, table, chunks_read):
    tree = open_store(store)
    assert set(chunks_read) == {"variable/c.0", "variable_kind/c.0"}
    tree["data/t/signal"][300].to_numpy()
    assert set(chunks_read) == {"variable/c.0", "variable_kind/c.0", "signal/c.1.0"}
    chunks_read.clear()
    assert len(query(store, "data/t", where="gene == 'g600'", columns=["m001", "m002"])) == 1
    assert [key for key in chunks_read if key.startswith(("signal", "region"))] == ["signal/c.2.0"]
    chunks_read.clear()
    query(store, "data/t", columns=["gene"], limit=3)
    assert set(chunks_read) == {"variable/c.0", "variable_kind/c.0", "gene/c.0"}


@pytest.mark.parametrize(
    ("harm", "word"), [(Path.unlink, "missing"), (lambda p: p.write_bytes(p.read_bytes()[::-1]), "corrupt")]
)
def test_a_harmed_chunk_is_named(store, table, harm, word):
    harm(store / "data/t/signal/c.2.0")
    for read in (lambda: query(store, "data/t"), lambda: run_spcn(store, "t", "t", {}), open_store(store).compute):
        with pytest.raises(HistnetError, match=rf"signal/c\.2\.0 is {word}"):
            read()


def test_a_lost_column_is_named(store, table):
    shutil.rmtree(store / "data/t/gene")
    with pytest.raises(HistnetError, match="has lost gene"):
        open_store(store)


def test_zeros_are_written(tmp_path, store):
    (tmp_path / "z.csv").write_text("A,B\n0,0\n")
    assert import_table(store, "z", tmp_path / "z.csv")["signal"].values.tolist() == [[0, 0]]


def test_data_is_replaced_only_by_force_and_results_go_stale(store, table, tmp_path):
    run_spcn(store, "t", "t", {})
    other, before, opened = write_marks(tmp_path / "other.tsv", 1000, seed=1), snapshot(store), open_store(store)
    with pytest.raises(HistnetError, match="--force"):
        import_table(store, "t", other)
    assert snapshot(store) == before
    import_table(store, "t", table, force=True)
    assert Store.open(store).stale_inputs("spcn/t") == []
    import_table(store, "t", other, force=True)
    assert Store.open(store).stale_inputs("spcn/t") == ["data/t"]
    with pytest.raises(HistnetError, match="replaced after it was opened"):
        opened["data/t/signal"].to_numpy()


def test_a_failed_write_leaves_the_old_result(store, table, monkeypatch):
    run_spcn(store, "t", "t", {})
    before = snapshot(store)
    monkeypatch.setattr("histnet_dask.store.writing.fingerprint", lambda *parts: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_spcn(store, "t", "t", {"seed": 1})
    assert snapshot(store) == before


@pytest.mark.parametrize(("whole", "moved", "seed"), [(False, False, 0), (True, False, 1), (True, True, 1)])
def test_an_interrupted_replacement_is_finished_or_undone(store, table, whole, moved, seed):
    run_spcn(store, "t", "t", {})
    run_spcn(store, "t", "next", {"seed": 1})
    for side in ("new", "old"):
        (store / ".work" / side / "spcn").mkdir(parents=True)
    draft = (store / "spcn/next").rename(store / ".work/new/spcn/t")
    if not whole:
        (draft / "zarr.json").write_text('{"zarr_format": 3, "node_type": "group"}')
    if moved:
        (store / "spcn/t").rename(store / ".work/old/spcn/t")
    before = snapshot(store)
    assert open_store(store)["spcn/t"].attrs["seed"] == moved
    assert snapshot(store) == before
    with Store.writing(store):
        assert open_store(store)["spcn/t"].attrs["seed"] == seed
    assert {path.name for path in store.iterdir()} == {"zarr.json", "data", "spcn"}


def test_what_is_no_store_is_left_alone(tmp_path, store, table):
    before = snapshot(tmp_path)
    for path in (tmp_path, table, store / "data"):
        with pytest.raises(HistnetError, match="not a histnet store"):
            import_table(path, "t", table)
    with pytest.raises(HistnetError, match="no store at"):
        open_store(tmp_path / "nothing")
    for name in ("../x", "a/b", ".work", "zarr.json", ""):
        with pytest.raises(HistnetError, match="cannot name"):
            import_table(store, name, table)
    assert snapshot(tmp_path) == before


def test_a_newer_format_is_refused(store, table):
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"]["format_version"] = 99
    (store / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(HistnetError, match="format 99"):
        open_store(store)
