"""The terms in which schemas are declared."""

from dataclasses import dataclass, field

#: NumPy's kinds for each type of column.
TYPES = {"text": "OUT", "float": "f", "int": "iu", "bool": "b", "number": "iuf"}


@dataclass(frozen=True)
class Table:
    """A group of arrays. `columns` gives each one's type and meaning; `optional` tables may be absent."""

    meaning: str
    columns: dict[str, tuple[str, str]]
    optional: bool = False


@dataclass(frozen=True)
class Kind:
    """A kind of entry: what a message calls it, and its tables. The table "" is the entry's own group."""

    noun: str
    tables: dict[str, Table] = field(default_factory=dict)
    result: bool = True
