import urllib.request

import pytest

import histnet_dask as hn
from histnet_dask.clusters.graph import constant, run, task
from histnet_dask.clusters.jobs import job_arguments
from histnet_dask.clusters.options import ClusterOptions
from histnet_dask.clusters.schedulers import placed
from histnet_dask.options import Placement
from histnet_dask.stats.runs import Runs
from tests.helpers import free_port


def test_tasks_say_what_they_do():
    assert [node.key.split("-")[0] for node in (task(Runs.union, []), constant({}))] == ["runs.union", "given.dict"]


def test_the_dashboard_is_on_loopback_and_the_report_has_the_tasks(tmp_path):
    with placed(
        Placement.parse({"dashboard": (port := free_port()), "performance_report": tmp_path / "p.html"})
    ) as client:
        run("Joining", task(Runs.union, []))
        assert client.cluster.scheduler.http_server.address == "127.0.0.1"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/status"
        ) as page:
            assert b"Dask" in page.read()
    assert "runs.union" in (tmp_path / "p.html").read_text()
    with pytest.raises(hn.HistnetError, match="dashboard of its own"):
        placed(Placement.parse({"dashboard": port, "scheduler": "tcp://127.0.0.1:1"}))


def test_an_sge_job_asks_for_its_cores_and_memory_unless_its_directives_do(tmp_path):
    job = {"kind": "sge", "workers": 1, "cores": 4, "memory": "16GiB"}
    asked = job_arguments(ClusterOptions.parse(job), tmp_path)
    assert (asked["job_extra_directives"], asked["resource_spec"]) == (["-pe smp 4"], "mem_free=4096M")
    own = ["-pe threads 4", "-l h_vmem=6G"]
    asked = job_arguments(ClusterOptions.parse(job | {"directives": own}), tmp_path)
    assert (asked["job_extra_directives"], asked.get("resource_spec")) == (own, None)
