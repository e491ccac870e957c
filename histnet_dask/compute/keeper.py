"""Keeping a batch cluster's jobs in the queue, and noticing when no worker will ever come."""

import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from histnet_dask.compute import progress
from histnet_dask.errors import HistnetError
from histnet_dask.options.cluster import ClusterOptions

#: A job that was refused, as by a limit on waiting jobs, is offered again after this many seconds.
_RETRY = 60


def tracked(job_class: Any) -> Any:
    """A kind of job that notes a refusal. dask-jobqueue's own leave a cluster that cannot be closed."""

    class Tracked(job_class):
        refusal, refused_at, joined = "", 0.0, False

        async def start(self) -> None:
            from distributed import Status

            try:
                await super().start()
            except (RuntimeError, ValueError, OSError) as error:
                self.refusal, self.refused_at = str(error).rpartition("stderr:")[2].strip(), time.monotonic()
                self.status = Status.running

        async def close(self) -> None:
            from distributed import Status

            await super().close()
            self.status = Status.closed

    return Tracked


class Keeper:
    def __init__(self, cluster: Any, options: ClusterOptions, logs: Path) -> None:
        self._cluster, self._options, self._logs = cluster, options, logs
        self._staffed = self._asked = time.monotonic()
        self._fault: HistnetError | None = None

    def _round(self) -> bool:
        """Submits the jobs that are lacking, and tells whether there is a worker. Raises if none will come."""
        cluster, now = self._cluster, time.monotonic()
        names = {worker.name for worker in list(cluster.scheduler.workers.values())}
        jobs = dict(cluster.workers)
        for name, job in jobs.items():
            job.joined |= name in names
            if job.refusal and now - job.refused_at > _RETRY:
                cluster.loop.add_callback(cluster.workers.pop, name, None)
        cluster.loop.add_callback(cluster.scale, self._options.workers)
        if names:
            self._staffed = now
        elif now - self._staffed > 60 * self._options.patience:
            raise HistnetError(
                f"No worker started in {self._options.patience:g} minutes. Raise patience, or see {self._logs}."
            )
        elif len(jobs) == self._options.workers and not any(job.joined for job in jobs.values()):
            self._check_hope(list(jobs.values()), now)
        return bool(names)

    def _check_hope(self, jobs: list[Any], now: float) -> None:
        if all(job.refusal for job in jobs):
            raise HistnetError(f"{self._options.kind} refused the job: {jobs[0].refusal}")
        # The longer the wait, the less often the controller is troubled.
        if self._options.kind != "slurm" or now - self._asked < min(60, 2 + (now - self._staffed) / 5):
            return
        self._asked = now
        listed = subprocess.run(["squeue", "--me", "--all", "-h", "-o", "%i"], capture_output=True, text=True)
        if not listed.returncode and not {job.job_id for job in jobs} & set(listed.stdout.split()):
            logs = (file.read_text(errors="replace").strip() for file in sorted(self._logs.glob("*.err"))[::-1])
            last = next(filter(None, logs), "nothing").splitlines()[-1]
            raise HistnetError(f"Every job ended before its worker joined. One said: {last}\nSee {self._logs}.")

    def _keep(self, done: threading.Event) -> None:
        try:
            while not done.wait(1):
                self._round()
        except HistnetError as fault:
            self._fault = fault
            self._cluster.close()

    @contextmanager
    def staffed(self) -> Iterator[None]:
        """Waits for a first worker, and replaces those that retire or die until the block ends."""
        progress.say(f"Waiting for {self._options.kind} to start a worker. The jobs' logs are in {self._logs}")
        while not self._round():
            time.sleep(0.2)
        done = threading.Event()
        (thread := threading.Thread(target=self._keep, args=(done,), daemon=True)).start()
        try:
            yield
        except Exception:
            if self._fault:
                raise self._fault from None
            raise
        finally:
            done.set()
            thread.join()
