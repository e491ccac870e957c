"""Which mark, replicate and condition each of a table's columns is: from its name, or from a sheet."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.tables.sheets import read_sheet
from histnet_dask.options import TableSource

_ENDING = r"(?:\.(?:bam|bw|bigwig|bed|bedgraph|cram))?"
#: `rep1` can stand anywhere in a name, but a bare `R1` only at its end.
_REPLICATE = re.compile(
    rf"(?:^|[._ -]+)(?:bio)?rep(?:licate)?[._ -]?(\d+)(?:{_ENDING}$|(?=[._ -]))|[._ -]+R(\d+){_ENDING}$", re.IGNORECASE
)
_COLUMNS = {
    "column": "sample|sample_?(id|name)|col|column_name",
    "mark": "target|factor|antibody",
    "replicate": "rep",
    "condition": "cells?|cell_?(types?|lines?)|tissue|group|treatment",
    "role": "",
}
_ROLES = {"": "mark", "mark": "mark", "control": "control", "input": "control", "expression": "expression"}


@dataclass(frozen=True)
class ColumnSample:
    column: str
    mark: str
    replicate: str = ""
    #: A column with none belongs to every condition.
    condition: str = ""
    role: str = "mark"


def split_replicate(name: str) -> tuple[str, str]:
    """The mark and the replicate that a column's name gives: H3K4me3_rep1 is H3K4me3 and 1."""
    found = _REPLICATE.search(name)
    mark = found and (name[: found.start()] + name[found.end() :]).strip("._ -")
    return (mark, found[1] or found[2]) if found and mark else (name, "")


def replicate_names(mark: str, labels: Sequence[str]) -> list[str]:
    """For each of a mark's files or columns, its replicate's name. 2, rep2 and Replicate 2 are all MARK_rep2.

    Each with no label is a replicate of its own, and gets the lowest number that is free.
    """
    plain = [label.lower().removeprefix("replicate").removeprefix("rep").strip(" _-") for label in labels]
    unused = (str(number) for number in count(1) if str(number) not in plain)
    return [f"{mark}_rep{label or next(unused)}" for label in plain]


def from_names(columns: Sequence[str], table: str) -> list[ColumnSample]:
    """Names are taken apart only if that gives some mark several replicates."""
    samples = [ColumnSample(column, *split_replicate(column)) for column in columns]
    spellings: dict[str, str] = {}
    for sample in samples:
        if sample.replicate:
            spellings.setdefault(sample.mark.lower(), sample.mark)
    sizes = Counter(sample.mark.lower() for sample in samples if sample.replicate)
    if max(sizes.values(), default=0) < 2:
        return [ColumnSample(column, column) for column in columns]
    for sample in samples:
        if not sample.replicate and sample.mark.lower() in sizes:
            raise HistnetError(
                f"{table} has both {sample.column} and replicates of it. If that is their pool, leave it out with "
                f"--exclude {sample.column}. Otherwise say what each column is with --samples."
            )
    return [ColumnSample(s.column, spellings[s.mark.lower()], s.replicate) if s.replicate else s for s in samples]


class ColumnSheet:
    """The sheet that --samples gives. With no `path` it lists nothing."""

    def __init__(self, path: TableSource | None) -> None:
        self._rows = read_sheet(path, _COLUMNS, ["column", "mark"]) if path else []
        self.columns = [row["column"] for _, row in self._rows]
        self.conditions = list(dict.fromkeys(row["condition"] for _, row in self._rows if row.get("condition")))

    def samples(
        self, columns: Sequence[str], excluded: Sequence[str], table: str, renamed: Mapping[str, str]
    ) -> list[ColumnSample]:
        """Its rows, but those of excluded columns. Refuses a column that the table lacks, or one listed twice."""
        samples: list[ColumnSample] = []
        known = [*columns, *excluded]
        for where, row in self._rows:
            column = renamed.get(row["column"], row["column"])
            alike = [column] if column in known else [each for each in known if each.lower() == column.lower()]
            if len(alike) != 1:
                raise HistnetError(f"{where}: {unknown('column of numbers', row['column'], columns, table)}")
            role = _ROLES.get(row.get("role", "").lower())
            if role is None:
                raise HistnetError(f"{where}: the role {row['role']!r} is none of mark, control and expression.")
            sample = ColumnSample(alike[0], row["mark"], row.get("replicate", ""), row.get("condition", ""), role)
            _refuse_clash(where, sample, samples)
            if sample.column not in excluded:
                samples.append(sample)
        return samples


def _refuse_clash(where: str, sample: ColumnSample, earlier: list[ColumnSample]) -> None:
    for other in earlier:
        together = sample.condition == other.condition or not (sample.condition and other.condition)
        if sample.column == other.column and together:
            raise HistnetError(f"{where}: the column {sample.column} is listed twice.")
        for ours, theirs in ((sample.mark, other.mark), (sample.condition, other.condition)):
            if ours != theirs and ours.lower() == theirs.lower():
                raise HistnetError(f"{where}: {ours!r} and {theirs!r} differ only in letter case. Spell them alike.")
        if sample.mark == other.mark and sample.role != other.role:
            raise HistnetError(f"{where}: {sample.mark} has two roles, {listing([other.role, sample.role])}.")
