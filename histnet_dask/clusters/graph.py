"""Building and running Dask graphs."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import copy_context
from functools import lru_cache, partial
from typing import Any
from uuid import uuid4

import dask
from dask import threaded
from dask.callbacks import Callback
from dask.delayed import Delayed
from dask.system import CPU_COUNT
from threadpoolctl import ThreadpoolController

from histnet_dask.clusters import progress
from histnet_dask.clusters.clients import current_client, is_set_aside
from histnet_dask.clusters.sharing import shared_scratch, shelved, unshelved

log = logging.getLogger(__name__)


def task(function: Callable[..., Any], *args: Any) -> Delayed:
    """A call as a node of a graph. Dask's dashboard shows it by its module and its name, as in ranking.deal."""
    return dask.delayed(function, pure=False, traverse=False)(*args, dask_key_name=f"{_name(function)}-{uuid4().hex}")


def _name(function: Any) -> str:
    if isinstance(function, partial):
        return _name(function.func)
    if isinstance(function, _Sealed):
        return f"given.{type(function.value).__name__.lstrip('_')}"
    named = function if hasattr(function, "__name__") else type(function)
    module = (getattr(named, "__module__", None) or "numpy").rpartition(".")[2]
    return f"{module.lstrip('_')}.{named.__name__.strip('_<>')}"


def constant(value: Any) -> Delayed:
    """A value that many tasks take: it is in the graph once at most, and Dask does not search it for tasks."""
    return task(unshelved, *where) if (where := shelved(value)) else task(_Sealed(value))


class _Sealed:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


def tree_reduce(merge: Callable[..., Any], parts: Sequence[Delayed], width: int = 8, *given: Any) -> Delayed:
    """The parts merged `width` at a time, in their order. `merge` takes a list of them, and what is `given`."""
    while len(parts) > 1:
        parts = [task(merge, list(parts[i : i + width]), *given) for i in range(0, len(parts), width)]
    return parts[0]


def batches(count: int, size: int) -> Iterator[range]:
    """0 to count − 1, in ranges of `size`."""
    size = max(1, size)
    return (range(start, min(start + size, count)) for start in range(0, count, size))


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can bring a new one."""
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Dask owns the parallelism: BLAS threads under its threads would only compete."""
    with _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"):
        yield


def on_threads(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """`map` on this machine's cores, cluster or not: for brief work on what is already here."""
    with serial_blas(), ThreadPoolExecutor(dask.config.get("num_workers", None) or CPU_COUNT) as pool:
        return list(pool.map(function, items))


def ahead(items: Iterable[Any]) -> Iterator[Any]:
    """The same items. Another thread makes each while the one before it is used."""
    following = partial(copy_context().run, partial(next, iter(items), None))
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(following)
        while (item := coming.result()) is not None:
            coming = pool.submit(following)
            yield item


def kept(node: Delayed, label: str = "Preparing") -> Delayed:
    """A task whose value stays where it is computed, for several later graphs to take."""
    if current_client() is None:
        return constant(run(label, node))
    shared_scratch()
    return dask.persist(node)[0]  # type: ignore[no-any-return,unused-ignore]


def run(label: str, graph: Any) -> Any:
    """The value of a task, or of a list of tasks, from the current client or else from threads."""
    client = current_client()
    log.info("%s: started on %s", label, "threads" if client is None else "the cluster")
    began = time.monotonic()
    try:
        value = _run_on_threads(label, graph) if client is None else _run_on_cluster(label, graph, client)
    except BaseException as error:
        log.info("%s: ended by %s after %.2f s", label, type(error).__name__, time.monotonic() - began)
        raise
    log.info("%s: done in %.2f s", label, time.monotonic() - began)
    return value


def _run_on_threads(label: str, graph: Any) -> Any:
    with serial_blas(), progress.bar(label) as update:

        def finished(key: Any, result: Any, tasks: Any, state: Any, worker: Any) -> None:
            done = len(state["finished"])
            update(done, done + sum(len(state[part]) for part in ("ready", "waiting", "running")))

        with Callback(posttask=finished) if progress.is_drawn() else nullcontext():
            chosen = None if is_set_aside() else dask.config.get("scheduler", None)
            return dask.compute(graph, scheduler=chosen or threaded.get)[0]


def _run_on_cluster(label: str, graph: Any, client: Any) -> Any:
    from histnet_dask.clusters import remote

    shared_scratch()
    return remote.run(label, graph, client)
