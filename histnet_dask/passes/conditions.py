"""The rows for which a user's condition holds."""

from itertools import pairwise

import numpy as np

from histnet_dask.clusters.graph import constant, task
from histnet_dask.clusters.passes import Pass
from histnet_dask.errors import HistnetError
from histnet_dask.passes.source import Source
from histnet_dask.stats.expressions import Expression
from histnet_dask.stats.runs import Runs


def _plain(values: np.ndarray) -> np.ndarray:
    return values.astype(object) if values.dtype.kind in "TU" else values


def _failing(condition: Expression, columns: dict[str, np.ndarray], first_row: int, rows: int) -> Runs:
    return Runs.of(~np.broadcast_to(condition(lambda name: _plain(columns[name])), rows), first_row)


def rows_failing(source: Source, where: str) -> Pass[Runs]:
    """The condition can name variables and the columns that describe rows. Refuses one that no row meets."""
    condition = Expression(where, [*source.labels, *source.variables], source.name)
    used = set()

    def no_rows(name: str) -> np.ndarray:
        used.add(name)
        return _plain(np.zeros(0, source.dataset[name if name in source.labels else "signal"].dtype))

    if (kind := condition(no_rows).dtype.kind) != "b":
        example = "> 0" if kind in "iuf" else "== 'a name'"
        raise HistnetError(f"--where {where!r} is not true or false. Compare it with something: {where} {example}.")
    columns = {name: source.column(name) if name in source.labels else source.variable(name) for name in used}
    shared = constant(condition)
    parts = [
        task(_failing, shared, {name: own[i] for name, own in columns.items()}, start, stop - start)
        for i, (start, stop) in enumerate(pairwise(source.starts))
    ]

    def checked(found: list[Runs]) -> Runs:
        failing = Runs.union(found)
        if failing.rows == source.rows:
            raise HistnetError(f"No row of {source.name} meets --where {where!r}.")
        return failing

    return Pass("Choosing rows", parts, checked)
