"""Commands as real processes: on threads, on their own workers and on a separate scheduler."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import numpy as np
import pandas as pd
import psutil
import pytest

from histnet_dask import import_table, open_store
from tests.helpers import HISTNET, assert_same, simulated


@pytest.fixture
def study(store, tmp_path, monkeypatch):
    """Counts beside a column with too many values for a histogram, in several slabs."""
    monkeypatch.setattr("histnet_dask.compute.source._MOST_SLAB_ROWS", 2**14)
    table = pd.DataFrame(simulated(70_000)[0]).add_prefix("m")
    table["m0"] += np.random.default_rng(0).random(70_000)
    table.to_parquet(tmp_path / "t.parquet")
    import_table(store, "t", tmp_path / "t.parquet")
    return store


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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def scheduler(tmp_path):
    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        for words in (
            ["scheduler", "--port", address.split(":")[-1]],
            ["worker", address, "--no-nanny", "--nthreads", "2"],
        ):
            process = stack.enter_context(
                subprocess.Popen([*dask, *words, *local], stderr=subprocess.DEVNULL, cwd=tmp_path)
            )
            stack.callback(process.kill)
        yield address


def test_every_mode_gives_one_result_and_opens_only_its_ports(study, scheduler):
    assert listeners("spcn", study, "t") == set()
    assert {address.ip for address in listeners("spcn", study, "t", "--as", "own", "--workers", 2)} == {"127.0.0.1"}
    assert listeners("spcn", study, "t", "--as", "joined", "--scheduler", scheduler) == set()
    tree = open_store(study)
    assert_same(tree["spcn/t"], tree["spcn/own"])
    assert_same(tree["spcn/t"], tree["spcn/joined"])


def test_python_uses_the_current_client(study, scheduler):
    from distributed import Client, get_task_stream

    from histnet_dask import spcn

    with Client(scheduler), get_task_stream() as stream:
        remote = spcn(open_store(study)["data/t"])
    assert any("slab_moments" in str(each["key"]) for each in stream.data)
    assert_same(remote, spcn(open_store(study)["data/t"]))
