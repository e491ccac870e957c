"""Which of a mark's files are one replicate."""

from histnet_dask.counting.sheet import SheetRow
from histnet_dask.io.tables.biological import replicate_names


def replicates_of(rows: list[SheetRow]) -> dict[str, list[SheetRow]]:
    """By name, if there are several. Files with one `replicate` in the sheet, such as lanes or strands, are one."""
    # Unlabelled signal of RNA is more likely the two strands.
    if rows[0].kind == "exons" and not rows[0].is_reads and not all(row.replicate for row in rows):
        return {}
    names = replicate_names(rows[0].mark, [row.replicate for row in rows])
    found: dict[str, list[SheetRow]] = {}
    for name, row in zip(names, rows, strict=True):
        found.setdefault(name, []).append(row)
    return found if len(found) > 1 else {}
