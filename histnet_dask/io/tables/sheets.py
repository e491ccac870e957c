"""Sheets: small tables whose columns are known by their names, in any order and letter case."""

import re
from collections.abc import Mapping, Sequence

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.cells import read_text_columns
from histnet_dask.io.tables.design import MERGED, mark_columns
from histnet_dask.io.tables.groups import with_marks_from_groups
from histnet_dask.options import TableSource


def columns_by_role(
    path: TableSource, names: Sequence[str], spellings: Mapping[str, str], required: Sequence[str] = ()
) -> dict[str, int]:
    """Each role's place in the header. `spellings` has a pattern for each role's column."""
    plain = [re.sub(r"[\W_]+", "_", name.lower()).strip("_") for name in names]
    found = {}
    for role, pattern in spellings.items():
        matches = [j for j, name in enumerate(plain) if name == role]
        matches = matches or [j for j, name in enumerate(plain) if re.fullmatch(pattern, name)]
        if len(matches) > 1:
            raise HistnetError(
                f"{path}: {listing(names[j] for j in matches)} could each be the {role}. Name one '{role}'."
            )
        if matches:
            found[role] = matches[0]
        elif role in required:
            raise HistnetError(f"{path} needs a column '{role}'. Its header has: {listing(names)}.")
    return found


def read_sheet(
    path: TableSource, spellings: Mapping[str, str], required: Sequence[str]
) -> tuple[list[dict[str, str]], dict[str, str]]:
    """Each row's cells by role, with its place for messages under "where"; and each role's heading."""
    names, columns, places = read_text_columns(path, merged=True)
    spellings = {**spellings, **mark_columns(names)}
    has = columns_by_role(path, names, spellings).keys()
    in_groups = "mark" in required and "group" in has and not has & {"mark", "condition"}
    required = ["group" if in_groups and role == "mark" else role for role in required]
    found = columns_by_role(path, names, spellings, required)
    lines = [
        {"where": f"{path}, line {place}"} | {role: columns[j][i] for role, j in found.items()}
        for i, place in enumerate(places)
    ]
    if not lines:
        raise HistnetError(f"{path} has a header and no rows.")
    for i, line in enumerate(lines):
        for role in required:
            if not line[role]:
                raise HistnetError(f"{line['where']} has no {role}. {MERGED if i else ''}".strip())
    if in_groups:
        lines = with_marks_from_groups(lines, path)
    return lines, {role: names[j] for role, j in found.items()}
