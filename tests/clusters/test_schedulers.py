"""Commands as real processes: on threads, on their own workers and on a separate scheduler."""

import subprocess
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
import xarray as xr
from distributed import Client, get_task_stream

from histnet_dask import HistnetError, open_store, read_table, spcn
from histnet_dask.clusters.graph import constant, run, task
from histnet_dask.simulate.study import write_study
from histnet_dask.store.layout import Store
from tests.helpers import HISTNET, ROOT, assert_same, hiding, snapshot, write_marks


def listeners(*words):
    """Runs a command, and returns every address on which it or its children were seen to listen."""
    seen = set()
    with psutil.Popen([*HISTNET, *map(str, words)], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                for each in [process, *process.children(recursive=True)]:
                    seen |= {c.laddr for c in each.net_connections() if c.status == psutil.CONN_LISTEN}
            time.sleep(0.05)
        said = process.stderr.read()
        assert process.returncode == 0, said
        assert "Traceback" not in said
    return seen


def test_every_mode_gives_one_result_and_opens_only_its_ports(study, remote):
    remote.worker()
    assert listeners("spcn", study, "t") == set()
    for label, where in {"own": ("--workers", 2), "file": ("--cluster", ROOT / "configs/clusters/local.toml")}.items():
        ports = listeners("spcn", study, "t", "--as", label, *where)
        # Those of the scheduler, and of each worker and its nanny.
        assert [port.ip for port in ports] == ["127.0.0.1"] * 5
    assert listeners("spcn", study, "t", "--as", "joined", "--scheduler", remote.address) == set()
    tree = open_store(study)
    for label in ("own", "file", "joined"):
        assert_same(tree["spcn/t"], tree[f"spcn/{label}"])


def test_count_bayes_and_units_are_the_same_in_every_mode(tmp_path, remote, histnet, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("histnet_dask.clusters.sharing._LARGEST_IN_GRAPH", 1000)
    write_study(tmp_path, 300, 40, 0)
    remote.worker()
    (tmp_path / "few.toml").write_text(
        '[count]\nsheet = "samples.tsv"\nannotation = "genes.gtf"\n'
        '[bayes]\ndata = "stem"\ntrials = 4\nnull_trials = 2\n'
        '[series]\nname = "s"\nlayers = { rna = "rna.tsv", protein = "protein.tsv" }\n'
        'links = ["transcript_protein.tsv"]\n[units]\n'
    )
    monkeypatch.setattr("histnet_dask.study.running.report", lambda *arguments, **named: "")
    for name, where in {"threads": (), "own": ("--workers", 2), "joined": ("--scheduler", remote.address)}.items():
        histnet("run", "few.toml", "--store", name, *where)
    threads = open_store("threads")
    for other in map(open_store, ("own", "joined")):
        xr.testing.assert_equal(threads["data"], other["data"])
        for entry in ("bayes/stem", "units/s"):
            assert_same(threads[entry], other[entry])


def test_python_uses_the_current_client(study, remote):
    remote.worker()
    with Client(remote.address), get_task_stream() as stream:
        found = spcn(open_store(study)["data/t"])
    assert any("chunk_moments" in str(each["key"]) for each in stream.data)
    assert_same(found, spcn(open_store(study)["data/t"]))


def test_a_large_constant_travels_through_the_store_and_is_checked(study, remote):
    remote.worker()
    values = np.random.default_rng(0).random(2_000_000)
    with Client(remote.address), Store.writing(study):
        # Dask warns of a graph over 10 MB, and warnings are errors here.
        graph = task(np.sum, constant(values))
        assert run("Adding", graph) == values.sum()
        graph = task(np.sum, constant(values[1:]))
        for file in (study / ".work/scratch").iterdir():
            file.write_bytes(b"changed")
        with pytest.raises(HistnetError, match="lost or changed"):
            run("Adding", graph)


@pytest.mark.parametrize(
    ("version", "message"), [("__version__ = '0.0.9'", "has 0.0.9"), ("raise ModuleNotFoundError", "cannot import it")]
)
def test_a_worker_without_this_version_is_reported(study, remote, histnet, tmp_path, version, message):
    (package := tmp_path / "other/histnet_dask").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "version.py").write_text(version)
    remote.worker(PYTHONPATH=str(package.parent))
    before = snapshot(study)
    said = histnet("spcn", study, "t", "--scheduler", remote.address, fails=True).err
    assert "the worker tcp://127.0.0.1:" in said
    assert message in said
    assert snapshot(study) == before


def test_a_worker_that_cannot_see_the_store_or_the_tracks_is_reported(study, remote, histnet, tmp_path):
    (tracks := tmp_path / "tracks").mkdir()
    (tracks / "a.bed").write_text("chr1\t1\t2\n")
    (tracks / "sheet.csv").write_text("file,mark\na.bed,a\n")
    remote.worker(*hiding(study, tracks))
    before, joined = snapshot(study), ("--scheduler", remote.address)
    assert f"cannot see the store {study}" in histnet("spcn", study, "t", *joined, fails=True).err
    assert snapshot(study) == before
    words = "count", tmp_path / "seen.zarr", tracks / "sheet.csv", "--regions", "bins:10"
    assert f"cannot read {tracks / 'a.bed'}" in histnet(*words, *joined, fails=True).err


def test_a_table_is_read_by_workers_that_see_it_and_else_here(remote, histnet, store, tmp_path, monkeypatch):
    monkeypatch.setattr("histnet_dask.io.tables.delimited._PIECE_BYTES", 5000)
    for folder in ("seen", "hidden"):
        (tmp_path / folder).mkdir()
        write_marks(tmp_path / folder / "t.tsv")
    remote.worker(*hiding(tmp_path / "hidden"))
    monkeypatch.chdir(tmp_path / "seen")
    for name, table, where in (("seen", "t.tsv", "the cluster"), ("hidden", "../hidden/t.tsv", "threads")):
        said = histnet("import", store, name, table, "--scheduler", remote.address, "-v").err
        assert f"Storing t.tsv: started on {where}" in said
        np.testing.assert_array_equal(open_store(store)[f"data/{name}"]["signal"], read_table(table)["signal"])
