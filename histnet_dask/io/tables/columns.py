"""What each column of a table holds, and so whether it describes rows or is a variable."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.tables.base import Cells
from histnet_dask.io.tables.names import ID_NAME, coordinate, coordinate_columns, is_annotation, qualified_statistic
from histnet_dask.io.tables.numbers import BLANKS, as_numbers, as_text
from histnet_dask.io.tables.options import TableOptions
from histnet_dask.io.tables.places import Spelt, places_in
from histnet_dask.stats.kinds import Tally
from histnet_dask.store.outline import RESERVED

_INDEX_NAME = re.compile(r"|unnamed: \d+|\.\.\.\d+|row_id|index|idx|row", re.IGNORECASE)
_ID_SAMPLE = 5000


@dataclass
class Column:
    """What a reading of the whole column has found."""

    index: int
    name: str
    numbers: int = 0
    texts: int = 0
    #: Texts that are a lone dot or dash: tools write them for zero or for missing, so they make no column a label.
    blanks: int = 0
    tally: Tally = field(default_factory=Tally)
    #: Every value is exact as a float32.
    single: bool = True
    #: Each value is one more than the last.
    counting: bool = True
    #: Written with leading zeros, which an id must keep.
    padded: bool = False
    #: Every cell is like chr1:10-20; some lie too far along to be anything but places; and some give a strand.
    spells_places: bool = True
    reaches_far: bool = False
    has_strands: bool = False
    first_text: tuple[int, str] | None = None
    first_infinite: int | None = None
    #: Its first numbers.
    head: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def see(self, cells: pa.Array, places: np.ndarray, decimal: str | None) -> None:
        values, texts = as_numbers(cells, decimal)
        self.texts += len(texts)
        if self.spells_places and len(cells):
            self._see_places(places_in(cells) if len(texts) == len(cells) else None)
        if len(texts):
            self.blanks += pc.sum(pc.is_in(as_text(cells), pa.array(BLANKS))).as_py()
        if len(texts) and self.first_text is None:
            text = as_text(cells[texts[0] : texts[0] + 1])[0].as_py()
            self.first_text = int(places[texts[0]]), text
        if values.dtype.kind == "f":
            if self.first_infinite is None and np.isinf(values).any():
                self.first_infinite = int(places[np.isinf(values).argmax()])
            values = values[~np.isnan(values)]
        if not len(values):
            return
        if self.counting:
            self.counting = bool((values[1:] == values[:-1] + 1).all()) and (
                not self.numbers or values[0] == self.high + 1
            )
        if len(self.head) < _ID_SAMPLE:
            self.head = np.concatenate([self.head, values[: _ID_SAMPLE - len(self.head)]])
            if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
                self.padded |= any(re.match(r"0\d", cell) for cell in as_text(cells[:100]).to_pylist())
        self.numbers += len(values)
        self.tally.see(values)
        if self.single and not (self.whole and max(-self.low, self.high) <= 2**24):
            with np.errstate(over="ignore"):
                self.single = bool((values.astype(np.float32) == values).all())

    def followed_by(self, other: "Column") -> "Column":
        """What one reading of its rows and then the other's would have found."""
        is_open = len(self.head) < _ID_SAMPLE
        goes_on = not (self.numbers and other.numbers) or other.low == self.high + 1
        return Column(
            self.index,
            self.name,
            self.numbers + other.numbers,
            self.texts + other.texts,
            self.blanks + other.blanks,
            self.tally.joined(other.tally),
            self.single and other.single,
            self.counting and other.counting and goes_on,
            self.padded or (is_open and other.padded),
            self.spells_places and other.spells_places,
            self.reaches_far or other.reaches_far,
            self.has_strands or other.has_strands,
            self.first_text or other.first_text,
            other.first_infinite if self.first_infinite is None else self.first_infinite,
            np.concatenate([self.head, other.head])[:_ID_SAMPLE] if is_open else self.head,
        )

    def _see_places(self, spelt: Spelt | None) -> None:
        self.spells_places = spelt is not None and spelt.are_ordered
        if spelt:
            self.reaches_far |= spelt.reach_far
            self.has_strands |= spelt.have_strands

    @property
    def low(self) -> float:
        return self.tally.low

    @property
    def high(self) -> float:
        return self.tally.high

    @property
    def whole(self) -> bool:
        return self.tally.whole

    @property
    def is_text(self) -> bool:
        return self.texts - self.blanks > self.numbers or self.texts > self.numbers == 0

    @property
    def is_continuous(self) -> bool:
        """Whether it has fractions, and most of its first numbers differ."""
        return not self.whole and 2 * len(np.unique(self.head)) > len(self.head)

    def is_row_index(self, rows: int) -> bool:
        return self.counting and self.numbers == rows > 2 and self.low in (0, 1)

    def is_index(self, rows: int) -> bool:
        """Whether it numbers the rows, though perhaps those of a table since sorted or filtered."""
        return self.is_row_index(rows) or (not self.texts and _INDEX_NAME.fullmatch(self.name) is not None)

    def is_distinct_integers(self, rows: int) -> bool:
        return self.whole and self.numbers == rows >= 200 and len(np.unique(self.head)) == len(self.head)

    def label_type(self, rows: int, placed: bool) -> np.dtype:
        """How a column that describes rows is stored. Coordinates (`placed`) stay numbers where ids would not."""
        if self.texts or not self.numbers or (self.padded and not placed):
            return np.dtype(object)
        if self.whole and self.numbers == rows and max(-self.low, self.high) < 2**53:
            return np.dtype(np.int64)
        return np.dtype(np.float64 if placed or not self.whole else object)


def _spellings(cells: Cells, name: str) -> list[str]:
    name = cells.renamed.get(name, name)
    return [name] if name in cells.names else [each for each in cells.names if each.lower() == name.lower()]


def named(cells: Cells, name: str) -> str:
    """The name of a column that an option gives, perhaps in another letter case or by its whole heading."""
    matches = _spellings(cells, name)
    if len(matches) != 1:
        raise unknown("column", name, filter(None, cells.names), str(cells.path))
    return matches[0]


def options_for(cells: Cells, options: TableOptions) -> TableOptions:
    """For one of several tables: the options that give roles to the columns that it has."""

    def present(*names: str | None) -> tuple[str, ...]:
        return tuple(name for name in names if name and _spellings(cells, name))

    roles = {
        "id": next(iter(present(options.id)), None),
        "exclude": present(*options.exclude),
        "label": present(*options.label),
        "variable": present(*options.variable, options.expression),
    }
    return TableOptions.parse(roles)


def require_numbers(cells: Cells, column: Column) -> None:
    """Refuses text and infinities in a column of values."""
    if column.first_text:
        place, text = column.first_text
        others = f" and {column.texts - 1:,} more cells of text" if column.texts > 1 else ""
        if text in BLANKS:
            raise HistnetError(
                f"{cells.where(place)}: the numeric column {column.name!r} has {text!r}{others}. If that stands for "
                "no signal, add --no-value zero. If it stands for not measured, add --no-value missing."
            )
        comma = " If a comma is the decimal mark, add --decimal ," if re.fullmatch(r"-?\d+,\d+", text) else ""
        raise HistnetError(
            f"{cells.where(place)}: the numeric column {column.name!r} has {text!r}{others}. Write a number or NA "
            f"there or, if the column is no variable, leave it out with --exclude.{comma}"
        )
    if column.first_infinite is not None:
        raise HistnetError(
            f"{cells.where(column.first_infinite)}: the column {column.name!r} has an infinite value, as the log "
            "of zero gives. Write a finite number or NA there."
        )


@dataclass(frozen=True)
class Roles:
    variables: list[Column]
    #: By the name under which each is stored.
    labels: dict[str, Column]
    id: str | None
    #: The columns of numbers that describe rows because they are statistics or annotation.
    statistics: list[str]

    def account(self) -> list[str]:
        if not self.statistics:
            return []
        return [f"statistics and annotation are no variables, unless --variable says so: {listing(self.statistics)}"]


def assign_roles(cells: Cells, columns: list[Column], rows: int, options: TableOptions) -> Roles:
    """Text, ids, coordinates and statistics describe rows, and the rest are variables. Options have the last word."""
    chosen_id = named(cells, options.id) if options.id else None
    expression = named(cells, options.expression) if options.expression else None
    as_labels = {chosen_id, *(named(cells, name) for name in options.label)} - {None}
    as_variables = {expression, *(named(cells, name) for name in options.variable)} - {None}
    present = {column.name for column in columns}
    if clash := (as_labels & as_variables) | ((as_labels | as_variables) - present):
        raise HistnetError(f"{listing(clash)} is given two roles. A column is a variable, a label or excluded.")

    as_variables |= (cells.variables & {column.name for column in columns if not column.is_text}) - as_labels
    known = {*as_labels, *cells.labels, cells.id}
    numeric = [
        column
        for column in columns
        if column.name in as_variables or not (column.name in known or _describes_rows(column, columns, rows))
    ]
    statistics = [name for name in _statistics(numeric, cells.annotations) if name not in as_variables]
    variables = [column for column in numeric if column.name not in statistics]
    taken = {column.index for column in variables}
    descriptive = [column for column in columns if column.index not in taken]

    for column in variables:
        require_numbers(cells, column)
    for column in descriptive:
        is_list = column.is_text or (column.first_text and ";" in column.first_text[1])
        is_position = coordinate(column.name) in ("start", "end", "tss")
        if is_position and not is_list and column.name not in as_labels | cells.annotations:
            require_numbers(cells, column)
        if not column.name and column is not columns[0]:
            raise HistnetError(f"{cells.path}: column {column.index + 1} has values and no name. Name it.")
    if not variables:
        raise _no_variables(cells, columns, statistics)

    labels = _stored_names(descriptive, variables)
    asked = [name for name, column in labels.items() if column.name == chosen_id]
    declared = [name for name, column in labels.items() if column.name == cells.id]
    numbers_as_labels = [column.name for column in descriptive if column.name in as_labels and not column.texts]
    likely = _likely_ids(labels, rows, {*statistics, *cells.annotations, *numbers_as_labels})
    return Roles(variables, labels, next(iter(asked + declared + likely), None), statistics)


def _describes_rows(column: Column, columns: list[Column], rows: int) -> bool:
    """Whether it is text, a coordinate, or whole numbers that are ids."""
    if not column.name or column.is_text or coordinate(column.name) or column.is_row_index(rows):
        return True
    if column.whole and ID_NAME.fullmatch(column.name):
        return True
    if column is not columns[0] or not column.is_distinct_integers(rows):
        return False
    return not any(other.is_distinct_integers(rows) for other in columns[1:])


def _statistics(numeric: list[Column], known: set[str]) -> list[str]:
    """The names of those that hold a test's result or annotation.

    A mark's signal can be a fold change or a −log p too. So KO_padj must lie between 0 and 1, and H3K4me3_log2FC is
    a variable if such columns are what the table is about.
    """
    others = [column for column in numeric if column.name not in known]
    found = {column.name for column in others if is_annotation(column.name) and len(numeric) > 1}
    qualified = {column.name: qualified_statistic(column.name) for column in others if column.name not in found}
    plain = {name for name, statistic in qualified.items() if not statistic}
    changes = {name: statistic[1] for name, statistic in qualified.items() if statistic and statistic[0] != "p"}
    for column in others:
        statistic = qualified.get(column.name)
        if statistic and statistic[0] == "p" and 0 <= column.low <= column.high <= 1:
            found.add(column.name)
    found |= {name for name, of in changes.items() if of in plain or len(changes) < len(plain)}
    return [column.name for column in numeric if column.name in found | known]


def _no_variables(cells: Cells, columns: list[Column], statistics: list[str]) -> HistnetError:
    if not statistics:
        return HistnetError(
            f"{cells.path} has no column of numbers to take as a variable. Its columns were read as: "
            f"{listing(repr(column.name) for column in columns)}. Give a table with a column for each mark."
        )
    tool = f" ({cells.tool})" if cells.tool else ""
    return HistnetError(
        f"{cells.path} seems to hold only statistics and annotation{tool}: {listing(statistics)}. Give a table with "
        "each sample's counts or signal, or take some of these with --variable."
    )


def _likely_ids(labels: dict[str, Column], rows: int, never: set[str]) -> list[str]:
    """The best first: one that is named like an id, and no mere index."""
    found = [
        name
        for name, column in labels.items()
        if not coordinate(column.name) and column.name not in never and not is_annotation(column.name)
    ]
    return sorted(found, key=lambda name: (labels[name].is_index(rows), not ID_NAME.fullmatch(labels[name].name)))


def _stored_names(labels: list[Column], variables: list[Column]) -> dict[str, Column]:
    """Names that are safe as folders, and distinct even where letter case is not."""
    taken = RESERVED | {column.name.lower() for column in variables}
    roles = {j: role for role, j in coordinate_columns([column.name for column in labels]).items()}
    stored = {}
    for j, column in enumerate(labels):
        own = re.sub(r"\W+", "_", column.name).strip("_")[:60] or "row_id"
        name = roles[j] if j in roles and roles[j] not in taken else own
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        stored[name] = column
    return stored
