"""The tables of tests. They can have millions of rows, so tasks name them a chunk at a time, where they are."""

from operator import getitem

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.analyses.units.experiment import Columns
from histnet_dask.analyses.units.links import rows
from histnet_dask.analyses.units.schema import SCHEMA
from histnet_dask.analyses.units.tables import Outcome, named_tests
from histnet_dask.clusters.graph import batches, task
from histnet_dask.stats.tables import text
from histnet_dask.store.writing import TABLE_CHUNK_ROWS

_TYPES = {"text": object, "float": np.float64, "bool": bool}


def _by_unit(outcomes: dict[str, Outcome]) -> np.ndarray:
    """The order of all conditions' tests, laid end to end, by their units' names."""
    names = np.unique(np.concatenate([each.experiment.names for each in outcomes.values()]))
    places = [np.searchsorted(names, each.experiment.names)[each.tests["unit"]] for each in outcomes.values()]
    return np.argsort(np.concatenate(places), kind="stable")


def _chunk(outcomes: dict[str, Outcome], table: str, order: np.ndarray | None, some: range) -> Columns:
    wanted = np.array(some) if order is None else order[some.start : some.stop]
    columns = {name: np.empty(len(some), _TYPES[kind]) for name, (kind, _) in SCHEMA[table].columns.items()}
    first = 0
    for condition, outcome in outcomes.items():
        tests = getattr(outcome, table)
        count = len(tests["unit"])
        own = np.flatnonzero((wanted >= first) & (wanted < first + count))
        found = named_tests(outcome.experiment, rows(tests, wanted[own] - first))
        for name, values in (found | {"condition": text([condition])}).items():
            columns[name][own] = values
        first += count
    return columns


def lazy_tests(outcomes: Delayed, table: str, count: int) -> xr.Dataset:
    """The table `tests` or `coupled`, of `count` rows, from a task that gives each condition's Outcome."""
    order = task(_by_unit, outcomes) if table == "tests" else None
    chunks = {some: task(_chunk, outcomes, table, order, some) for some in batches(count, TABLE_CHUNK_ROWS)}
    tests = xr.Dataset(attrs={} if order is None else {"sorted_by": "unit"})
    for name, (kind, _) in SCHEMA[table].columns.items():
        pieces = [
            da.from_delayed(task(getitem, chunk, name), (len(some),), _TYPES[kind]) for some, chunk in chunks.items()
        ]
        tests[name] = xr.Variable("test", da.concatenate(pieces) if pieces else np.zeros(0, _TYPES[kind]))
    return tests
