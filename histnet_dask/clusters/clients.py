"""The Dask client in use.

Commands on threads never load `distributed`. So `starting.py` and `remote.py`, which need it, load on first use.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

_wanted: ContextVar[tuple[ExitStack, AbstractContextManager[Any]] | None] = ContextVar("cluster", default=None)
_is_set_aside: ContextVar[bool] = ContextVar("set aside", default=False)


@contextmanager
def on_demand(cluster: AbstractContextManager[Any]) -> Iterator[None]:
    """Enters `cluster` once a graph needs it, so that a mistake or a dry run never waits in a queue."""
    with ExitStack() as stack:
        stack.callback(_wanted.reset, _wanted.set((stack, cluster)))
        yield


@contextmanager
def without_client() -> Iterator[None]:
    """Graphs in this block run on this machine's threads, whatever cluster there is."""
    token = _is_set_aside.set(True)
    try:
        yield
    finally:
        _is_set_aside.reset(token)


def is_set_aside() -> bool:
    return _is_set_aside.get()


def current_client() -> Any:
    """The Dask client in use, or None."""
    if is_set_aside():
        return None
    if wanted := _wanted.get():
        _wanted.set(None)
        stack, cluster = wanted
        stack.enter_context(cluster)
    if "distributed" not in sys.modules:
        return None
    from distributed import default_client

    try:
        return default_client()
    except ValueError:
        return None
