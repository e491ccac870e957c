"""Every kind of entry in a store. Results are checked against this, and docs/reference.md is written from it."""

from typing import Any

from histnet_dask.store.schema.bayes import BAYES, SETTINGS
from histnet_dask.store.schema.data import DATA
from histnet_dask.store.schema.declare import TYPES, Kind
from histnet_dask.store.schema.profiles import PROFILES
from histnet_dask.store.schema.spcn import COMPARE, SPCN
from histnet_dask.store.schema.units import SERIES, UNITS

KINDS: dict[str, Kind] = {
    "data": DATA,
    "series": SERIES,
    "spcn": SPCN,
    "compare": COMPARE,
    "bayes": BAYES,
    "settings": SETTINGS,
    "profiles": PROFILES,
    "units": UNITS,
}


def validate(kind: str, result: Any) -> None:
    """Raises ValueError unless a result's tables and columns are exactly those declared."""
    declared = KINDS[kind].tables
    needed = {name for name, table in declared.items() if not table.optional}
    if not needed <= set(result.children) <= set(declared):
        raise ValueError(f"{kind} has the tables {list(result.children)}, not {list(declared)}")
    for name, table in result.children.items():
        columns = declared[name].columns
        if set(table.variables) != set(columns):
            raise ValueError(f"{kind}/{name} has the columns {list(table.variables)}, not {list(columns)}")
        for column, (expected, _) in columns.items():
            if table[column].dtype.kind not in TYPES[expected]:
                raise ValueError(f"{kind}/{name}/{column} is {table[column].dtype}, not {expected}")


def kind_of(result: Any) -> str | None:
    """The kind of result that has these tables."""
    for kind, declared in KINDS.items():
        if declared.result and all(
            table.optional or name in result.children for name, table in declared.tables.items()
        ):
            return kind
    return None
