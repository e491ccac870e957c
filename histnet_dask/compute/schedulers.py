"""Choosing where graphs run: threads, worker processes of our own, or someone's scheduler."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from histnet_dask.errors import HistnetError
from histnet_dask.options.base import Placement

# Dask's web pages have no authentication, so a cluster of ours serves none.
_NO_PAGES: dict[str, list[str]] = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}


@contextmanager
def placed(placement: Placement) -> Iterator[None]:
    """Graphs run where `placement` says for the length of the block; by default on threads, with no port."""
    if placement.workers and placement.scheduler:
        raise HistnetError("--workers starts a cluster and --scheduler joins one: give only one of them.")
    if placement.workers:
        with _local_cluster(placement.workers):
            yield
    elif placement.scheduler:
        with _joined(placement.scheduler):
            yield
    else:
        yield


@contextmanager
def _local_cluster(workers: int) -> Iterator[None]:
    import dask
    from distributed import Client, LocalCluster

    with (
        dask.config.set(_NO_PAGES),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster),
    ):
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise HistnetError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that `dask scheduler` printed."
        ) from None
    with client:
        yield
