"""All use of the parts of distributed and dask-jobqueue that their documentation does not promise."""

import logging
import shlex
import time
from collections.abc import Callable
from typing import Any

import dask
import distributed
from distributed.diagnostics.progressbar import ProgressBar

from histnet_dask.clusters import slurm

log = logging.getLogger(__name__)


class _WithoutHTTP:
    """Even with no dashboard, Dask's servers each open a port for plain HTTP, and no setting closes it."""

    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass


class Scheduler(_WithoutHTTP, distributed.Scheduler):
    pass


def scheduler_of(port: int | None) -> tuple[type, dict[str, Any]]:
    """Its class and its options: with no HTTP at all, or with the dashboard at this port of loopback."""
    if port is None:
        return Scheduler, {"dashboard": False, "dashboard_address": None}
    return distributed.Scheduler, {"dashboard": True, "dashboard_address": f"127.0.0.1:{port}"}


class Worker(_WithoutHTTP, distributed.Worker):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        # Near its limit a worker would pause for good, since it holds little that it could spill to disk.
        with dask.config.set({"distributed.worker.memory.pause": False}):
            super().__init__(*arguments, **options)
        if not options.get("silence_logs"):
            histnet_log = logging.getLogger("histnet_dask")
            histnet_log.handlers = logging.getLogger("distributed").handlers
            histnet_log.setLevel(logging.DEBUG)


def follow(client: Any, graph: Any, update: Callable[[float, float], None]) -> None:
    """Calls `update` with (done, total) for a graph that the client has begun, until it ends or fails."""

    class Follower(ProgressBar):
        def _draw_bar(self, remaining: int, all: int, **_: Any) -> None:
            update(all - remaining, all)

    client.sync(Follower(distributed.futures_of(graph)).listen)


def running_tasks(cluster: Any) -> dict[Any, tuple[str, dict[Any, float]]]:
    """In the cluster's own thread: by each worker's name, its address and the seconds that its tasks have run."""
    return {
        worker.name: (worker.address, {task.key: seconds for task, seconds in worker.executing.items()})
        for worker in cluster.scheduler.workers.values()
    }


def tracked(job_class: Any) -> Any:
    """A kind of job that notes a refusal, and which of a site's SLURM clusters took it.

    When one of dask-jobqueue's own is refused, it leaves a cluster that cannot be closed.
    """

    class Tracked(job_class):
        refusal = ""
        failed_at: float | None = None
        joined = False
        slurm_cluster: str | None = None

        def _job_id_from_submit_output(self, output: str) -> Any:
            submitted = slurm.submitted(output) if job_class.config_name == "slurm" else None
            if submitted is None:
                return super()._job_id_from_submit_output(output)
            job_id, self.slurm_cluster = submitted
            self.cancel_command: str = shlex.join(shlex.split(self.cancel_command) + slurm.on(self.slurm_cluster))
            return job_id

        async def start(self) -> None:
            try:
                await super().start()
            except (RuntimeError, ValueError, OSError) as error:
                self.refusal = str(error).rpartition("stderr:")[2].strip()
                self.failed_at = time.monotonic()
                self.status = distributed.Status.running
                log.info("The job of %s was refused: %s", self.name, self.refusal)
            else:
                log.info("Submitted job %s for %s", self.job_id, self.name)

        async def close(self) -> None:
            if self.job_id:
                log.info("Cancelling: %s %s", self.cancel_command, self.job_id)
            await super().close()
            self.status = distributed.Status.closed

    return Tracked
