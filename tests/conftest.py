import fcntl
import os
import subprocess
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from histnet_dask.cli import run
from histnet_dask.store.layout import Store
from histnet_dask.study import reporting
from histnet_dask.study.page.seal import sealed
from tests.helpers import HISTNET, SHARED

settings.register_profile(
    "quick", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real data in ../shared/data is absent")
    return SHARED


@dataclass
class Done:
    code: int
    out: str
    err: str


@pytest.fixture
def histnet(capsys):
    """Runs the command in this process, and checks its exit code."""

    def call(*words, fails=False):
        with pytest.raises(SystemExit) as stop:
            run([str(word) for word in words])
        done = Done(stop.value.code, *capsys.readouterr())
        assert bool(done.code) == fails, done.err
        return done

    return call


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.zarr"


@pytest.fixture
def small_chunks(monkeypatch):
    """Small tables fill many chunks, and take the paths of large ones."""
    monkeypatch.setattr("histnet_dask.passes.source._MAX_CHUNK_ROWS", 256)
    monkeypatch.setattr("histnet_dask.passes.sort_plan.BUCKET_VALUES", 20)
    monkeypatch.setattr("histnet_dask.passes.sort_plan.SHARE_BYTES", (6000, 6000))
    monkeypatch.setattr("histnet_dask.passes.transforms.SMALL_TABLE", 2000)
    monkeypatch.setattr("histnet_dask.stats.columns.MAX_DISTINCT", 100)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder of one real run of the demo, with what it said in said.txt. Tests share it, and only read it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "demo"
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "said.txt").exists():
            done = subprocess.run([*HISTNET, "demo", folder], capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr
            (folder / "said.txt").write_text(done.stderr, "utf-8")
    return folder


@pytest.fixture
def undrawn(monkeypatch):
    """Reports leave out their figures, which take most of their time."""
    monkeypatch.setattr("histnet_dask.drawing.section.Section.figure", lambda *args: None)


@pytest.fixture
def unreported(monkeypatch):
    """A study's report only lists the entries. It goes out of date just as the real one does."""

    def report(store, path, notice):
        opened = Store.open(store)
        path.write_bytes(sealed(str(opened.entries()), reporting._signature(opened, notice)))
        return path

    monkeypatch.setattr("histnet_dask.study.running.report", report)
