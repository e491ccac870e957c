"""Which mark, replicate and condition each of a table's columns is: from its name, or from a sheet."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.tables import biological, design
from histnet_dask.io.tables.biological import biological_labels, is_pseudo, pooled_mark, split_names
from histnet_dask.io.tables.design import MERGED, Design, Line
from histnet_dask.io.tables.sheets import read_sheet
from histnet_dask.options import TableSource

#: The columns that can make up a condition, in the order in which they are joined.
_CONDITIONS = {
    "cell_type": "cells?|cell_?types?",
    "cell_line": "cell_?lines?",
    "tissue": "tissues",
    "group": "groups",
    "condition": "conditions",
    "treatment": "treatments",
}
_COLUMNS = {"column": "sample|sample_?(id|name)|col|column_name", "role": "roles"}
_ROLES = {"": "mark", "mark": "mark", "control": "control", "input": "control", "expression": "expression"}

#: A row's cells in the columns of its condition, and then its time. None where it is blank, and so goes with any.
Key = tuple[str | float | None, ...]
#: A row's condition and time, likewise.
Reach = tuple[str | None, float | None]


@dataclass(frozen=True)
class ColumnSample:
    column: str
    mark: str
    replicate: str = ""
    #: A column with no `cell` belongs to every dataset.
    design: Design = field(default_factory=Design)
    role: str = "mark"


def from_names(columns: Sequence[str], table: str) -> list[ColumnSample]:
    """Names are taken apart only if that gives some mark several columns."""
    samples = [ColumnSample(column, *split) for column, split in split_names(columns).items()]
    spellings: dict[str, str] = {}
    for sample in samples:
        if sample.replicate:
            spellings.setdefault(sample.mark.lower(), sample.mark)
    sizes = Counter(sample.mark.lower() for sample in samples if sample.replicate)
    if max(sizes.values(), default=0) < 2:
        return [ColumnSample(column, column) for column in columns]
    halved = {(s.mark.lower(), s.replicate) for s in samples if s.replicate and is_pseudo(s.column)}
    for sample in samples:
        is_pool = pooled_mark(sample.mark).lower() in sizes and (
            not sample.replicate or sample.mark != pooled_mark(sample.mark)
        )
        if is_pool or ((sample.mark.lower(), sample.replicate) in halved and not is_pseudo(sample.column)):
            raise HistnetError(
                f"{table} has both {sample.column} and replicates of it. If that is their pool, leave it out with "
                f"--exclude {sample.column}. Otherwise say what each column is with --samples."
            )
    return [ColumnSample(s.column, spellings[s.mark.lower()], s.replicate) if s.replicate else s for s in samples]


class ColumnSheet:
    """The sheet that --samples gives. With no `path` it lists nothing."""

    def __init__(self, path: TableSource | None) -> None:
        self._path = path
        spellings = _COLUMNS | _CONDITIONS | design.COLUMNS | biological.COLUMNS
        lines, headings = read_sheet(path, spellings, ["column", "mark"]) if path else ([], {})
        self._lines = [
            line | {role: design.plain(line[role]) for role in _CONDITIONS if role in line} for line in lines
        ]
        self.columns = [line["column"] for line in lines]
        self._roles = roles = _condition_roles(self._lines)
        conditions = ["-".join(filter(None, (line[role] for role in roles))) for line in self._lines]
        self._designs = design.read_designs(self._lines, conditions, headings.get("time", ""))
        self._keys = _keys(self._lines, roles, self._designs)
        #: The line that first names each target, for `check_targets`.
        targets, self.target_places = design.read_targets(self._lines, conditions)

        datasets = []
        for key, i in _datasets(self._keys).items():
            condition = "-".join(str(part) for part in key[:-1] if part)
            if any(conditions) and not condition:
                raise HistnetError(
                    f"{self._lines[i]['where']} has a time and no condition, and no condition has times. Give it a "
                    "condition, or leave its time empty."
                )
            timed = Design(condition=condition, time=None if key[-1] is None else float(key[-1]))
            timed = replace(timed, in_hours=self._designs[i].in_hours, target=targets.get(condition, ""))
            datasets.append((key, self._lines[i]["where"], design.with_cell(timed, leads=False)))
        design.refuse_shared_names(
            (where, own.cell, (*(str(part or "") for part in key[:-1]), design.time_name(own)))
            for key, where, own in datasets
        )
        for line, condition in zip(self._lines, conditions, strict=True):
            is_named = any(own.condition == condition for *_, own in datasets)
            if line["where"] in self.target_places.values() and not is_named:
                raise HistnetError(f"{line['where']} has a target, and no condition that perturbs it. Give it one.")
        self._datasets = {key: own for key, _, own in datasets}
        #: The datasets that it makes, by the ends of their names. Empty if it has neither conditions nor times.
        self.cells = {own.cell: own for own in self._datasets.values() if own.cell}

    def reach(self, column: str, renamed: Mapping[str, str]) -> list[Reach]:
        """For each of a column's rows, the condition and the time that it gives. One that has no row gives neither."""
        rows = zip(self.columns, self._designs, strict=True)
        found = [
            (own.condition or None, own.time) for name, own in rows if renamed.get(name, name).lower() == column.lower()
        ]
        return found or [(None, None)]

    def samples(
        self, columns: Sequence[str], excluded: Sequence[str], table: str, renamed: Mapping[str, str]
    ) -> list[ColumnSample]:
        """Its rows, once for each dataset that they join, but those of excluded columns.

        Refuses a column that the table lacks, one listed twice, and a dataset that has no column left of its own.
        """
        known = [*columns, *excluded]
        rows: list[tuple[Line, Key, ColumnSample]] = []
        for line, key, own in zip(self._lines, self._keys, self._designs, strict=True):
            column = renamed.get(line["column"], line["column"])
            alike = [column] if column in known else [each for each in known if each.lower() == column.lower()]
            if len(alike) != 1:
                raise HistnetError(f"{line['where']}: {unknown('column of numbers', line['column'], columns, table)}")
            role = _ROLES.get(line.get("role", "").lower())
            if role is None:
                raise HistnetError(
                    f"{line['where']}: the role {line['role']!r} is none of mark, control and expression."
                )
            if alike[0] not in excluded:
                rows.append((line, key, ColumnSample(alike[0], line["mark"], "", own, role)))
        left = {key for _, key, _ in rows}
        if emptied := [own.cell for key, own in self._datasets.items() if own.cell and key in set(self._keys) - left]:
            raise HistnetError(f"Every column of {listing(emptied)} is excluded. Take its rows off {self._path}.")

        lines: list[Line] = []
        samples: list[ColumnSample] = []
        for row, key, sample in rows:
            for dataset in (own for place, own in self._datasets.items() if joins(key, place)):
                joined = replace(sample, design=sample.design.joining(dataset))
                _refuse_clash(row["where"], joined, samples)
                lines.append(row)
                samples.append(joined)
        self._refuse_blanks([(line, key) for line, key, _ in rows])
        labels = biological_labels(lines, [s.column for s in samples], [(s.design.cell, s.mark) for s in samples])
        return [replace(sample, replicate=label) for sample, label in zip(samples, labels, strict=True)]

    def _refuse_blanks(self, rows: list[tuple[Line, Key]]) -> None:
        """A blank joins every dataset, which is wrong if it was the lower part of a merged cell."""
        for j, role in enumerate([*self._roles, "time"]):
            given: dict[str, list[Key]] = {}
            for line, key in rows:
                if key[j] is not None:
                    given.setdefault(line["mark"], []).append(key)
            above = ""
            for line, key in rows:
                above = line.get(role) or above
                if above and key[j] is None and any(joins(key, other) for other in given.get(line["mark"], ())):
                    raise HistnetError(
                        f"{line['where']} has no {role}, though other rows of {line['mark']} have, so it would join "
                        f"the pool of each. {MERGED} To share a column, give it a row for each {role}."
                    )
            pools = [(line["mark"], *key[:j], *key[j + 1 :]) for line, key in rows]
            design.refuse_merged_blanks([line for line, _ in rows], role, pools)


def _condition_roles(lines: Sequence[Line]) -> list[str]:
    """The columns that make up the conditions. Beside `condition`, another counts if it tells more samples apart."""
    filled = [role for role in _CONDITIONS if any(line.get(role) for line in lines)]
    has_own = any("condition" in line for line in lines)
    if len(filled) == 1 and not has_own:
        return filled
    chosen = [role for role in filled if role == "condition" or not (has_own or role == "treatment")]
    for role in filled:
        levels: dict[tuple[str, ...], set[str]] = {}
        for line in lines:
            level = tuple(line[each] for each in chosen)
            if all(level) and (line[role] or (role == "treatment" and level and line["mark"] in _treated(lines))):
                levels.setdefault(level, set()).add(line[role])
        if role != "group" and role not in chosen and any(len(each) > 1 for each in levels.values()):
            chosen.append(role)
    return [role for role in filled if role in chosen]


def _treated(lines: Sequence[Line]) -> set[str]:
    return {line["mark"] for line in lines if line.get("treatment")}


def _keys(lines: Sequence[Line], roles: Sequence[str], designs: Sequence[Design]) -> list[Key]:
    """A blank treatment means untreated in a cell type or condition that has a mark which others have treated."""
    levels = [tuple(line[role] for role in roles if role != "treatment") for line in lines]
    treated = _treated(lines)
    untreated = {
        level
        for line, level in zip(lines, levels, strict=True)
        if any(level) and not line.get("treatment") and line["mark"] in treated
    }
    return [
        (*(line[role] or ("" if role == "treatment" and level in untreated else None) for role in roles), own.time)
        for line, level, own in zip(lines, levels, designs, strict=True)
    ]


def joins(row: Key, dataset: Key) -> bool:
    return all(ours is None or ours == theirs for ours, theirs in zip(row, dataset, strict=True))


def _datasets(keys: Sequence[Key]) -> dict[Key, int]:
    """Each dataset, with the row that makes it. A row with blanks makes one only if it finds none to join."""
    found: dict[Key, int] = {}
    for i, key in sorted(enumerate(keys), key=lambda row: (row[1].count(None), row[1][-1] is None)):
        if not any(joins(key, other) for other in found):
            # A baseline that has a time and no condition is that time of every course.
            courses = [other for other in found if other[-1] is not None and joins((*key[:-1], None), other)]
            for other in courses or [key]:
                found.setdefault((*other[:-1], key[-1]), i)
    return dict(sorted(found.items(), key=lambda dataset: dataset[1]))


def _refuse_clash(where: str, sample: ColumnSample, earlier: list[ColumnSample]) -> None:
    for other in earlier:
        if sample.column == other.column and sample.design.cell == other.design.cell:
            raise HistnetError(f"{where}: the column {sample.column} is listed twice.")
        if sample.mark != other.mark and sample.mark.lower() == other.mark.lower():
            raise HistnetError(
                f"{where}: {sample.mark!r} and {other.mark!r} differ only in letter case. Spell them alike."
            )
        if sample.mark == other.mark and sample.role != other.role:
            raise HistnetError(f"{where}: {sample.mark} has two roles, {listing([other.role, sample.role])}.")
