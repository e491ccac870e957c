"""Starting a cluster, or joining someone's."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from uuid import uuid4

from distributed import Client, Nanny, Security, SpecCluster, WorkerPlugin, performance_report
from distributed.system import MEMORY_LIMIT
from threadpoolctl import threadpool_limits

from histnet_dask.clusters import internals, progress
from histnet_dask.clusters.jobs import batch_cluster
from histnet_dask.clusters.options import ClusterOptions
from histnet_dask.clusters.processes import log_threshold, require_main_guard, sheltered
from histnet_dask.clusters.sharing import check_versions
from histnet_dask.errors import HistnetError

log = logging.getLogger(__name__)


@contextmanager
def started(options: ClusterOptions, port: int | None = None) -> Iterator[Client]:
    log.info("Starting a %s cluster: %d workers of %d threads", options.kind, options.workers, options.cores)
    began = time.monotonic()
    start = _local_cluster if options.kind == "local" else batch_cluster
    with start(options, port) as cluster, ExitStack() as stack:
        with sheltered():
            client = stack.enter_context(Client(cluster))
        log.info("The cluster at %s is ready after %.1f s", cluster.scheduler_address, time.monotonic() - began)
        if port:
            print(
                f"Dask's dashboard is at http://127.0.0.1:{cluster.scheduler.http_server.port}/status",
                file=sys.stderr,
                flush=True,
            )
        yield client


@contextmanager
def _local_cluster(options: ClusterOptions, port: int | None) -> Iterator[SpecCluster]:
    """Dask's LocalCluster cannot be given a scheduler without HTTP."""
    require_main_guard()
    security = Security.temporary()
    on_loopback = {"host": "127.0.0.1", "protocol": "tls://", "security": security, "dashboard": False}
    worker: dict[str, Any] = {
        "worker_class": internals.Worker,
        "nthreads": options.cores,
        "memory_limit": options.memory or MEMORY_LIMIT // options.workers,
        "silence_logs": log_threshold(),
    }
    nanny = {"cls": Nanny, "options": on_loopback | worker}
    scheduler, pages = internals.scheduler_of(port)
    with ExitStack() as stack:
        try:
            with sheltered():
                cluster = SpecCluster(
                    scheduler={"cls": scheduler, "options": on_loopback | pages | {"port": 0}},
                    workers=dict.fromkeys(range(options.workers), nanny),
                    worker=nanny,
                    security=security,
                    silence_logs=log_threshold(),
                )
                stack.enter_context(cluster)
        except (RuntimeError, OSError) as error:
            raise HistnetError(
                f"The local workers did not start ({error.__cause__ or error}). Start fewer, or give them more memory."
            ) from None
        yield cluster


@contextmanager
def joined(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise HistnetError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that `dask scheduler` printed."
        ) from None
    with client:
        if not client.nthreads():
            progress.say(f"Waiting for a worker to join {address}")
            client.wait_for_workers(1)
        check_versions(client)
        log.info("Joined %s, which has %d workers", address, len(client.nthreads()))
        client.register_plugin(_SerialBlas(), name=(name := f"histnet-{uuid4().hex}"))
        try:
            yield client
        finally:
            with suppress(OSError):
                client.unregister_worker_plugin(name)


class _SerialBlas(WorkerPlugin):
    """A worker that was started by hand may give BLAS several threads, which changes the last bits of sums."""

    def setup(self, worker: Any) -> None:
        # SciPy has a BLAS of its own, which must be loaded to be limited.
        import_module("scipy.linalg")
        self._limits = threadpool_limits(1, "blas")

    def teardown(self, worker: Any) -> None:
        self._limits.restore_original_limits()


def reported(page: Path | None) -> AbstractContextManager[Any]:
    return performance_report(str(page)) if page else nullcontext()
