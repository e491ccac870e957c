from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from histnet_dask.cli import run
from tests.helpers import SHARED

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
    """Small tables fill many slabs, and take the paths of large ones."""
    monkeypatch.setattr("histnet_dask.compute.source._MOST_SLAB_ROWS", 256)
    monkeypatch.setattr("histnet_dask.compute.ranking.BUCKET_VALUES", 200)
    monkeypatch.setattr("histnet_dask.stats.survey.MOST_DISTINCT", 100)
