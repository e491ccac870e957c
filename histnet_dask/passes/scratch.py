"""A folder for files that last one analysis."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import dask

from histnet_dask.clusters.clients import current_client
from histnet_dask.errors import HistnetError
from histnet_dask.filesystems import Local, Place, place_of


@contextmanager
def own_folder(scratch: Place | None) -> Iterator[Place]:
    """Its reads are many and small, so they go through S3 only where workers may share nothing else."""
    if scratch is None or not (isinstance(scratch, Local) or current_client()):
        scratch = place_of(dask.config.get("temporary-directory", None) or tempfile.gettempdir())
    folder = (scratch / f"histnet-{os.urandom(8).hex()}").make(private=True)
    try:
        yield folder
    finally:
        folder.remove()


def is_shared(scratch: Place | None) -> bool:
    """Whether every task is sure to see the folder that `own_folder` would make."""
    return scratch is not None or current_client() is None


def write_shared(file: Place, pieces: Iterable[bytes | memoryview]) -> None:
    """Writes a task's file in such a folder."""
    try:
        file.stream(pieces)
    except FileNotFoundError:
        raise HistnetError(
            f"A worker cannot see the folder of {file}. Keep the store on a file system that all workers share; "
            "for data in memory, set Dask's temporary-directory to one."
        ) from None
