"""What a command's workers share: the package, the user's files, and a folder for values too big for a graph."""

import hashlib
import os
import pickle
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle

from histnet_dask.clusters.clients import current_client
from histnet_dask.errors import HistnetError, listing
from histnet_dask.filesystems import Place
from histnet_dask.paths import is_url
from histnet_dask.provenance import status_of
from histnet_dask.version import __version__

#: A larger value reaches workers through the scratch folder.
_LARGEST_IN_GRAPH = 2**18


def _ask_workers(client: Any, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
    """Each worker's answer or exception. One that dies or retires meanwhile is left out."""
    answers = client.run(function, *arguments, on_error="return")
    return {name: answer for name, answer in answers.items() if not isinstance(answer, OSError)}


def check_versions(client: Any) -> None:
    """Refuses a scheduler or a worker that lacks this version of histnet."""
    # A function of the standard library, since one of ours could not even be sent to such a worker.
    question = pkgutil.resolve_name, "histnet_dask.version:__version__"
    answers = {f"the worker {name}": answer for name, answer in _ask_workers(client, *question).items()}
    try:
        answers["the scheduler"] = client.run_on_scheduler(*question)
    except ImportError as error:
        answers["the scheduler"] = error
    wrong = [
        f"{who} has {answer}" if isinstance(answer, str) else f"{who} cannot import it"
        for who, answer in sorted(answers.items())
        if answer != __version__
    ]
    if wrong:
        raise HistnetError(
            f"This is histnet {__version__}, but {listing(wrong, 4)}. Install the same version wherever Dask runs."
        )


def _refuse(faults: dict[str, Any], remedy: str) -> None:
    if failed := sorted(name for name, fault in faults.items() if fault):
        others = f" (and {len(failed) - 1} more)" if len(failed) > 1 else ""
        raise HistnetError(f"The worker {failed[0]}{others} {str(faults[failed[0]]).rstrip('.')}. {remedy}")


def _try_folder(folder: Place, probe: str, store: str) -> str:
    try:
        if (folder / probe).read() is None:
            return f"cannot see the store {store}"
        (folder / f"{probe}-answer").write(b"")
    except (OSError, HistnetError) as error:
        return f"cannot use the store {store} ({error})"
    return ""


def _try_files(states: dict[Path, list[int]]) -> str:
    def is_same(path: Path) -> bool:
        return path.is_file() and (is_url(path) or os.access(path, os.R_OK)) and status_of(path)[:2] == states[path]

    try:
        lost = [path for path in states if not is_same(path)]
    except (OSError, HistnetError) as error:
        return f"cannot read the files ({error})"
    return f"cannot read {listing(lost, 3)}" if lost else ""


def _faults_with(paths: Sequence[Path]) -> dict[str, Any]:
    """By worker. Keys that open one object of a folder on S3 are taken to open the rest."""
    if (client := current_client()) is None:
        return {}
    tried = {path.parent if is_url(path) else path: path for path in paths}.values()
    return _ask_workers(client, _try_files, {path.absolute(): status_of(path)[:2] for path in tried})


def workers_can_read(paths: Sequence[Path]) -> bool:
    return not any(_faults_with(paths).values())


def check_files(paths: Sequence[Path]) -> None:
    """Refuses workers that do not have these files, under the same paths."""
    _refuse(_faults_with(paths), "Keep the files on a file system that all workers share, or on S3 with keys for each.")


@dataclass(frozen=True)
class _Shared:
    make_scratch: Callable[[], Place]
    store: str

    @cached_property
    def scratch(self) -> Place:
        """Refuses workers that cannot read and write it."""
        check_versions(client := current_client())
        folder = self.make_scratch()
        probe = f"probe-{os.urandom(8).hex()}"
        (folder / probe).write(b"")
        _refuse(
            _ask_workers(client, _try_folder, folder, probe, self.store),
            "Keep the store on a file system that all workers share under one path, or on S3 with keys for each.",
        )
        return folder


_shared: ContextVar[_Shared | None] = ContextVar("shared", default=None)


@contextmanager
def sharing(make_scratch: Callable[[], Place], store: str) -> Iterator[None]:
    """Graphs in this block work on `store`. On a cluster, the first checks that the workers can."""
    before = _shared.set(_Shared(make_scratch, store))
    try:
        yield
    finally:
        _shared.reset(before)


def shared_scratch() -> Place | None:
    """The folder that the workers have shown that they share; None without a cluster or a store."""
    return shared.scratch if (shared := _shared.get()) and current_client() else None


def shelved(value: Any) -> tuple[Place, str] | None:
    """Where workers can find a large value with `unshelved`; None if it belongs in the graph."""
    if (scratch := shared_scratch()) is None:
        return None
    if len(content := cloudpickle.dumps(value)) <= _LARGEST_IN_GRAPH:
        return None
    digest = hashlib.sha256(content).hexdigest()
    (scratch / digest).write(content)
    return scratch, digest


def unshelved(scratch: Place, digest: str) -> Any:
    content = (scratch / digest).read()
    # Loading runs code, and others may be able to write to the store. The digest came with the graph.
    if content is None or hashlib.sha256(content).hexdigest() != digest:
        raise HistnetError(f"The scratch file {scratch / digest} is lost or changed. Run this again.")
    return pickle.loads(content)
