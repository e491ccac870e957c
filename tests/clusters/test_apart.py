"""Machines that share nothing but a network and an S3 server. Each is a network namespace that the test makes."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from tests.counting.conftest import Lab
from tests.helpers import HISTNET, hiding, simulated, until

HUB = "192.0.2.1"
SETTINGS = {
    "AWS_ENDPOINT_URL": f"http://{HUB}:9000",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_DEFAULT_REGION": "us-east-1",
    "NO_PROXY": HUB,
    "no_proxy": HUB,
}
STUDY = """
[import]
table = "s3://lab/in/parts"
[count]
sheet = "s3://lab/in/cells.csv"
regions = "bins:100"
[spcn]
bootstraps = 0
[bayes]
data = "parts"
"""
COPY = """
import s3fs, sys
s3 = s3fs.S3FileSystem()
s3.makedirs("lab", exist_ok=True)
getattr(s3, sys.argv[1])(*sys.argv[2:], recursive=True)
"""


class Machines:
    """Machine 1 has a bridge, to which the others are wired. None has a route to anywhere else."""

    def __init__(self, stack, count):
        self.stack, self.names = stack, {k: f"histnet-{os.getpid()}-{k}" for k in range(1, count + 1)}
        for k, name in self.names.items():
            if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
                pytest.skip("this machine makes no network namespaces")
            stack.callback(subprocess.run, ["ip", "netns", "delete", name])
            if k == 1:
                self.ip(1, "link add eth0 type bridge")
            else:
                self.ip(k, f"link add eth0 type veth peer name to{k} netns {self.names[1]}")
                self.ip(1, f"link set to{k} master eth0 up")
            for words in (f"address add 192.0.2.{k}/24 dev eth0", "link set eth0 up", "link set lo up"):
                self.ip(k, words)

    def ip(self, k, words):
        subprocess.run(["ip", "-n", self.names[k], *words.split()], check=True)

    def start(self, k, *words, **how):
        settings = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | SETTINGS
        command = ["ip", "netns", "exec", self.names[k], *map(str, words)]
        process = self.stack.enter_context(subprocess.Popen(command, env=settings, text=True, **how))
        self.stack.callback(process.kill)
        return process

    def serve(self, k, log, ready, *words):
        with open(log, "w") as file:
            process = self.start(k, *words, stdout=file, stderr=file, cwd="/")
        return process, lambda: ready in log.read_text()


def write_inputs(folder):
    (folder / "parts").mkdir(parents=True)
    table = pd.DataFrame(simulated(6000, 5, 4)[0]).add_prefix("m")
    for k in range(6):
        table[1000 * k : 1000 * (k + 1)].to_parquet(folder / f"parts/{k}.parquet", index=False)
    lab = Lab(folder)
    for k, mark in enumerate("abc"):
        starts = np.repeat(np.arange(500) * 100, table[f"m{k}"][:500].astype(int))
        starts += np.random.default_rng(k).integers(0, 60, len(starts))
        lab.bam(f"{mark}.bam", [(f"r{i}", 0, "chr1", at, "30M") for i, at in enumerate(starts)], {"chr1": 50_000})
    lab.text("cells.csv", "file,mark\na.bam,a\nb.bam,b\nc.bam,c\n")


def chunks(store):
    files = (file for file in store.rglob("*") if file.is_file() and file.name != "zarr.json")
    return {str(file.relative_to(store)): file.read_bytes() for file in files}


def test_a_study_on_workers_that_share_only_s3_outlives_one_and_gives_the_bytes_of_threads(tmp_path):
    write_inputs(tmp_path / "in")
    (tmp_path / "study.toml").write_text(STUDY)
    dask, address = [sys.executable, "-m", "dask"], f"tcp://{HUB}:8786"
    with ExitStack() as stack:
        machines = Machines(stack, 5)
        s3 = [sys.executable, "-m", "moto.server", "--host", HUB, "--port", 9000]
        servers = [machines.serve(1, tmp_path / "s3.log", "Running on", *s3)]
        scheduler = [*hiding(tmp_path), *dask, "scheduler", "--host", HUB, "--no-dashboard"]
        servers.append(machines.serve(1, tmp_path / "scheduler.log", "Scheduler at", *scheduler))
        worker = [*hiding(tmp_path), *dask, "worker", address, "--no-nanny", "--nthreads", 1, "--no-dashboard"]
        servers += [machines.serve(k, tmp_path / f"{k}.log", "Registered to", *worker) for k in (2, 3, 4)]
        until(lambda: all(is_ready() for _, is_ready in servers))

        def copy(*words):
            assert machines.start(5, sys.executable, "-c", COPY, *words).wait() == 0

        copy("put", tmp_path / "in", "lab/in")
        run = [*HISTNET, "run", tmp_path / "study.toml", "-o", tmp_path / "r.html", "--force", "-v", "--store"]
        study = machines.start(5, *run, "s3://lab/far.zarr", "--scheduler", address, stderr=subprocess.PIPE)
        said = ""
        for line in study.stderr:
            said += line
            if "Storing" in line and "started" in line:
                servers[-1][0].kill()
        assert study.wait() == 0, said
        assert servers[-1][0].poll() is not None
        assert "Reading 0.parquet and 5 more: started on the cluster" in said
        assert "started on threads" not in said
        assert machines.start(5, *run, tmp_path / "near.zarr", stderr=subprocess.DEVNULL).wait() == 0
        copy("get", "lab/far.zarr", tmp_path / "far.zarr")
    far, near = chunks(tmp_path / "far.zarr"), chunks(tmp_path / "near.zarr")
    assert {name.rpartition("/")[0] for name in near} >= {"data/cells/signal", "bayes/parts/edges/source"}
    assert far.keys() == near.keys()
    assert [name for name in near if far[name] != near[name]] == []
