"""Choosing where graphs run: threads, a cluster of our own, or someone's scheduler."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from histnet_dask.clusters.options import ClusterOptions
from histnet_dask.errors import HistnetError, unknown
from histnet_dask.options import Placement, flag
from histnet_dask.paths import is_url
from histnet_dask.toml_files import read_toml


def placed(placement: Placement) -> AbstractContextManager[Any]:
    """Graphs run where `placement` says for the length of the block; by default on threads, with no port."""
    places = {name: value for name, value in placement if value and name in ("workers", "scheduler", "cluster")}
    if len(places) > 1:
        raise HistnetError(f"{' and '.join(map(flag, places))} each say where to run: give only one of them.")
    port, page = placement.dashboard, placement.performance_report
    if port and placement.scheduler:
        raise HistnetError("A running scheduler has a dashboard of its own, or none. Leave --dashboard out.")
    if (port or page) and not find_spec("bokeh"):
        raise HistnetError("Dask draws with bokeh. Install histnet with its extra: pip install 'histnet-dask[watch]'")
    if page and (page.suffix.lower() != ".html" or not page.parent.is_dir()):
        raise HistnetError(
            f"Cannot write the performance report to {page}. Give an .html file in a folder that exists."
        )
    if placement.cluster or placement.scheduler:
        return _client_of(placement.scheduler or read_cluster(placement.cluster), port, page)  # type: ignore[arg-type]
    # Threads cannot be watched, so one worker with as many stands in.
    local = {"workers": placement.workers} if placement.workers else {"workers": 1, "cores": os.cpu_count()}
    return (
        _client_of(ClusterOptions.parse({"kind": "local", **local}), port, page)
        if places or port or page
        else nullcontext()
    )


def cluster(path: str | os.PathLike[str]) -> AbstractContextManager[Any]:
    """The cluster that a TOML file describes, for a `with` block. It gives a Dask client, which analyses then use.

    A script that starts a local cluster must do its work under `if __name__ == "__main__":`.
    """
    return _client_of(read_cluster(Path(os.path.expanduser(path))))


def read_cluster(path: Path) -> ClusterOptions:
    if is_url(path):
        raise HistnetError(f"{path}: a cluster's file must be in a folder. Copy it to one.")
    try:
        settings = read_toml(path)
    except OSError as error:
        raise HistnetError(f"The cluster's file {path} cannot be read: {error.strerror}.") from None
    for key in settings.keys() - ClusterOptions.model_fields.keys():
        raise unknown("key", key, ClusterOptions.model_fields, f"{path}: a cluster")
    if isinstance(kind := settings.get("kind"), str):
        settings["kind"] = kind.lower()
    try:
        return ClusterOptions.parse(settings)
    except HistnetError as error:
        raise HistnetError(f"{path}: {error}") from None


@contextmanager
def _client_of(where: ClusterOptions | str, port: int | None = None, page: Path | None = None) -> Iterator[Any]:
    """A client of a new cluster, or of the scheduler at an address."""
    from histnet_dask.clusters import starting

    with (
        starting.joined(where) if isinstance(where, str) else starting.started(where, port) as client,
        starting.reported(page),
    ):
        yield client
