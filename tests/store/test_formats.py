"""A store of each released format must open, whole, for good.

Each archive was written by the release in its name, from simulated data. format-1.tar.xz is of 0.1.0, and has an entry
of every kind. Never write one anew.
"""

import hashlib
import json
import tarfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec, TransposeCodec

from histnet_dask import import_table, open_store, query, report
from histnet_dask.filesystems import Local
from histnet_dask.stats.tables import frame
from histnet_dask.store.layout import Store
from histnet_dask.store.writing import create_array
from tests.helpers import run_spcn

ARCHIVES = {"format-1": "fbfac5415be5ad9a", "format-1-0.3.0": "852e3353c4161903", "format-2-0.4.0": "75fe94119d2ea2d6"}


def unpacked(name, folder):
    path = Path(__file__).with_name(f"{name}.tar.xz")
    assert hashlib.sha256(path.read_bytes()).hexdigest().startswith(ARCHIVES[name])
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")
    return folder / f"{name}.zarr"


@pytest.fixture
def released(tmp_path):
    return unpacked("format-1", tmp_path)


@pytest.fixture(params=list(ARCHIVES)[1:])
def later(request, tmp_path):
    """It has an imported experiment x with replicates, counted peaks, and results of both."""
    return unpacked(request.param, tmp_path)


@pytest.mark.parametrize("name", ARCHIVES)
def test_every_value_is_read(name, tmp_path):
    store = unpacked(name, tmp_path)
    arrays = {path: own for path, own in zarr.open_group(store).members(None) if isinstance(own, zarr.Array)}
    tree = open_store(store)
    for path, array in arrays.items():
        if "/digest/" not in path:
            np.testing.assert_array_equal(tree[path].values.tolist(), array[...].tolist(), path)


def test_format_1_has_entries_of_every_kind(released, histnet):
    tree = open_store(released)
    assert set(tree.children) == {"data", "series", "spcn", "compare", "bayes", "settings", "profiles", "units"}
    shown = histnet("show", released).out
    assert shown.count("complete)") + shown.count("the method has changed") == len(Store.open(released).entries()) == 11
    assert len(query(released, "spcn/stem/edges", where="kept")) == tree["spcn/stem/edges/kept"].sum() > 0


def test_format_1_can_be_analysed_and_reported(released, tmp_path, undrawn):
    before = open_store(released)["spcn/stem"]
    again = run_spcn(released, "stem", "again", {"preset": "paper"})
    for name, table in before.children.items():
        expected = frame(table)
        pd.testing.assert_frame_equal(
            frame(again[name])[list(expected)], expected, check_dtype=False, rtol=1e-10, atol=1e-10
        )
    assert "activation" in Path(report(released, tmp_path / "page.html")).read_text()


def test_a_released_store_is_analysed_grown_and_reported(later, histnet, tmp_path, undrawn):
    for name in ("x-wt", "peaks"):
        before = query(later, f"spcn/{name}/edges")
        again = run_spcn(later, name, f"{name} again", {"bootstraps": 10})
        np.testing.assert_allclose(again["edges"]["pcor"], before["pcor"], atol=1e-9)
    assert set(query(later, "data/peaks/tracks")["kind"]) == {"peaks"}
    assert set(query(later, "data/x/tracks")[["condition", "kind"]].itertuples(index=False)) == {
        ("wt", "counts"),
        ("ko", "counts"),
    }
    histnet("compare", later, "x", "--control", "wt", "--bootstraps", 0)

    rng = np.random.default_rng(0)
    for path, rows in (("data/x-ko", ["gene"]), ("data/peaks", ["chrom", "start", "end"])):
        before = query(later, path)
        more = before[rows].assign(new=rng.poisson(5, len(before)))
        import_table(later, path.removeprefix("data/"), more, add=True)
        pd.testing.assert_frame_equal(query(later, path), before.assign(new=more["new"]), check_dtype=False)
    assert list(query(later, "data/x-ko/replicates")) == ["gene", "a1ko", "a2ko"]
    assert set(query(later, "data/x/tracks").query("mark == 'b'")["condition"]) == {"wt", "ko"}
    assert "Comparison: x-wt-x-ko" in Path(report(later, tmp_path / "page.html")).read_text("utf-8")


def test_plain_xarray_opens_a_new_store_and_no_table_inherits(demo):
    (store,) = demo.glob("*.zarr")
    plain, ours = xr.open_datatree(store, engine="zarr", consolidated=False), open_store(store)
    tables = [node.path for node in plain.subtree if node.level == 3]
    assert any(path.endswith("/files") for path in tables)
    for path in (path for path in tables if not path.startswith("/series")):
        for tree in (plain, ours):
            assert len(tree[path].to_dataset().to_dataframe()) == len(query(store, path)), path


def test_no_table_of_format_1_inherits(later):
    assert len(open_store(later)["data/peaks/files"].to_dataset().to_dataframe()) == 3


def test_a_released_bayesian_network_keeps_its_stable_arrows(released, histnet, tmp_path):
    (entry,) = [each for each in Store.open(released).entries() if each.startswith("bayes/")]
    stable = query(released, f"{entry}/edges", where="consensus or undirected")
    for ending in ("graphml", "svg", "bif"):
        histnet("export", released, entry, "-o", tmp_path / f"n.{ending}")
    edges = nx.read_graphml(tmp_path / "n.graphml").edges(data="directed")
    assert {frozenset(edge[:2]) for edge in edges} == set(map(frozenset, stable[["source", "target"]].values)) != set()
    assert sum(directed for *_, directed in edges) == stable["consensus"].sum()


@pytest.mark.parametrize("tile", [None, 2])
@pytest.mark.parametrize("dtype", ["O", "?", "u1", "i2", "i8", "u8", "f4", "f8"])
def test_an_array_is_declared_as_zarr_declares_it(tmp_path, dtype, tile):
    create_array(Local(tmp_path), "ours", ["a", "b"], [10, 3], np.dtype(dtype), 4, tile)
    blosc = BloscCodec(cname="lz4", clevel=5, shuffle="noshuffle" if dtype == "O" else "bitshuffle")
    zarr.create_array(
        tmp_path / "theirs",
        shape=(10, 3),
        chunks=(4, tile or 3),
        filters=[TransposeCodec(order=(1, 0))] if tile else None,
        dtype=str if dtype == "O" else dtype,
        compressors=[blosc, Crc32cCodec()],
        dimension_names=["a", "b"],
        chunk_key_encoding={"name": "default", "separator": "."},
    )
    ours, theirs = (json.loads((tmp_path / name / "zarr.json").read_text()) for name in ("ours", "theirs"))
    assert ours == theirs
