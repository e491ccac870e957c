"""Networks among histone marks, expression and proteins.

Names load on first use, so that the command line starts without any numerical library.
"""

from importlib import import_module
from typing import Any

from histnet_dask.errors import HistnetError
from histnet_dask.version import __version__

_HOMES = {
    "open_store": "store.reading",
    "query": "store.query",
    "read_table": "ingest.table",
    "import_table": "ingest.table",
    "spcn": "methods.spcn.network",
    "explain": "methods.spcn.evidence",
    "top_regions": "methods.spcn.evidence",
    "bayes": "methods.bayes.network",
    "bayes_settings": "methods.bayes.settings",
    "profiles": "methods.profiles.analysis",
    "plot": "render.figures",
    "figures": "render.figures",
    "export": "study.exporting",
    "report": "study.reporting",
    "count": "ingest.count.datasets",
    "read_series": "ingest.series",
    "import_series": "ingest.series",
    "units": "methods.units.analysis",
    "cluster": "compute.schedulers",
    "compare": "methods.spcn.compare",
}
__all__ = ["HistnetError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
