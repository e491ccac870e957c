"""Jobs on a real SLURM: the private one of `scripts/one-node-slurm`, and never a site's own."""

import os
import signal
import subprocess
import time

import psutil
import pytest

from histnet_dask import cluster, open_store
from tests.helpers import STOPPABLE, assert_same, run_spcn, until

pytestmark = [
    pytest.mark.skipif("HISTNET_TEST_SLURM" not in os.environ, reason="it runs under scripts/one-node-slurm"),
]

#: The most that there can be. The trials alone can end before a worker retires.
ENDLESS = "--search", "greedy", "--trials", 10_000, "--folds", 20, "--null-trials", 10_000


@pytest.fixture
def jobs(tmp_path, study):
    """Starts a command on a cluster with these further settings."""

    def start(*words, settings=""):
        text = f'kind = "slurm"\nworkers = 2\nmemory = "2GB"\ninterface = "lo"\nfolder = "{tmp_path}/jobs"\n{settings}'
        (tmp_path / "slurm.toml").write_text(text)
        command = [*STOPPABLE, words[0], study, *words[1:], "--cluster", tmp_path / "slurm.toml"]
        return psutil.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True, cwd=tmp_path)

    yield start
    until(lambda: not queued(tmp_path), 90)


def queued(folder):
    listed = subprocess.check_output(["squeue", "--noheader", "--format=%i %Z"], text=True).splitlines()
    return [line.split()[0] for line in listed if line.endswith(str(folder))]


def workers(folder):
    every = psutil.process_iter(["cmdline"])
    return [p for p in every if f"{folder}/jobs" in (line := " ".join(p.info["cmdline"] or [])) and "tls://" in line]


def test_jobs_give_what_threads_give_and_leave_nothing(jobs, study, tmp_path, plain_ports):
    with jobs("spcn", "t") as command:
        until(lambda: list(study.glob(".work/scratch/probe-*-answer")))
        family = [command, *(each for nanny in workers(tmp_path) for each in (nanny, *nanny.children()))]
        ports = [c.laddr for each in family for c in each.net_connections() if c.status == psutil.CONN_LISTEN]
        assert len(ports) >= 3
        assert plain_ports(ports) == []
        assert {port.ip for port in ports} == {"127.0.0.1"}
        keys = list(tmp_path.glob("jobs/*/tls.key"))
        assert [key.stat().st_mode & 0o77 for key in keys] == [0]
        said = command.stderr.read()
        assert command.wait() == 0, said
    assert "Traceback" not in said
    assert_same(open_store(study)["spcn/t"], run_spcn(study, "t", "threads", {}))
    assert not list((tmp_path / "jobs").iterdir())


def test_a_killed_command_leaves_no_job_and_retired_workers_are_replaced(jobs, study, tmp_path):
    with jobs("bayes", "t", *ENDLESS) as command:
        until(lambda: list(study.glob(".resume/*/[!.]*")))
        assert len(queued(tmp_path)) == 2
        command.kill()
        assert "Traceback" not in command.stderr.read()
    assert open_store(study)["data/t"].sizes["region"] == 70_000
    until(lambda: not queued(tmp_path))

    # The kernels are compiled by now, which takes longer than these workers live.
    early = '[jobqueue]\nworker_extra_args = ["--lifetime", "15s", "--lifetime-stagger", "1s"]'
    with jobs("bayes", "t", *ENDLESS, settings=early) as command:
        first = set(until(lambda: len(found := queued(tmp_path)) == 2 and found))
        until(lambda: time.sleep(0.5) or ((now := set(queued(tmp_path))) and not now & first))
        done = len(list(study.glob(".resume/*/*")))
        until(lambda: len(list(study.glob(".resume/*/*"))) > done)
        assert command.poll() is None
        command.send_signal(signal.SIGINT)
        assert command.stderr.read().splitlines()[1].startswith("Stopped")
        assert command.wait() == 130
    killed, stopped = sorted((tmp_path / "jobs").iterdir())
    assert [(folder / "tls.key").exists() for folder in (killed, stopped)] == [True, False]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('queue = "nowhere"', "slurm refused the job: sbatch: error: invalid partition"),
        ('prologue = ["echo no python here >&2; exit 1"]', "One said: no python here"),
        ('directives = ["--hold"]\npatience = 0.02', "No worker started in 0.02 minutes"),
    ],
)
def test_jobs_that_cannot_start_are_explained(jobs, settings, message):
    with jobs("spcn", "t", settings=settings) as command:
        said = command.stderr.read()
    assert message in said
    assert "Traceback" not in said


def test_a_job_that_ends_before_it_joins_is_offered_again(tmp_path, monkeypatch):
    monkeypatch.setattr("histnet_dask.clusters.keeper._RETRY", 1)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slurm.toml").write_text(
        f'kind = "slurm"\nworkers = 2\nmemory = "1GB"\ninterface = "lo"\nfolder = "{tmp_path}/jobs"\n'
        'prologue = ["if mkdir bad-node; then exit 1; fi"]'
    )
    with cluster("slurm.toml") as client:
        client.wait_for_workers(2, timeout=120)
        assert len(list(tmp_path.glob("jobs/*/*.err"))) == 3
