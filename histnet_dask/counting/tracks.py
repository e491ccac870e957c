"""A counted dataset's table of tracks. A file's format tells its kind, and where it does not, its values do."""

from collections.abc import Mapping, Sequence
from typing import Any

from histnet_dask.counting.replicates import replicates_of
from histnet_dask.counting.sheet import SheetRow
from histnet_dask.io.tables.declared import asked_kinds, one_kind, require_kind, track_row
from histnet_dask.stats.kinds import COUNTS, FRACTION, PEAKS, SIGNAL, Tally, kinds_of


def _names(rows: list[SheetRow]) -> list[tuple[str, str]]:
    """Each file's track and replicate. A track goes by its mark or its replicate, unless several files share that."""
    mark = rows[0].mark
    replicates = replicates_of(rows) or {mark: rows}
    found = {}
    for name, own in replicates.items():
        for row in own:
            label = name.removeprefix(f"{mark}_rep") if len(replicates) > 1 else row.replicate
            found[row] = name if len(own) == 1 else f"{name}_{own.index(row) + 1}", label
    return [found[row] for row in rows]


def given_kinds(
    datasets: Mapping[str, Mapping[str, list[SheetRow]]], asked: Sequence[str], sheet: str
) -> dict[tuple[str, str], str]:
    """By cell type and mark. --kind can name a mark, a track or a file, and overrules the sheet."""
    pools = {(name, mark): rows for name, marks in datasets.items() for mark, rows in marks.items()}
    spellings = {
        key: [key[1], *(track for track, _ in _names(rows)), *(row.path.name for row in rows)]
        for key, rows in pools.items()
    }
    by_option = asked_kinds(asked, spellings, sheet)
    return {
        key: by_option.get(key) or one_kind(key[1], (row.design.kind for row in rows)) for key, rows in pools.items()
    }


def settled_kind(rows: list[SheetRow], given: str, tally: Tally) -> str:
    """`tally` is of the mark's values as they are stored. Refuses a `given` kind that those cannot be of."""
    first = rows[0]
    # Counts may have been divided by length.
    if first.kind == "reads" and given in ("", COUNTS):
        return COUNTS
    if given:
        require_kind(f"{first.mark} ({first.path.name})", given, tally)
        return given
    if first.kind in ("sites", "exons"):
        return FRACTION if first.kind == "sites" else SIGNAL
    if first.track and first.track.format.has_peaks:
        return PEAKS
    (kind,) = kinds_of([tally], may_be_counts=first.kind == "table")
    return kind if first.kind == "table" or kind == PEAKS else SIGNAL


def track_rows(rows: list[SheetRow], kind: str) -> list[dict[str, Any]]:
    """Of one mark's files."""
    named = zip(rows, _names(rows), strict=True)
    return [track_row(track, row.mark, label, row.role, row.design, kind) for row, (track, label) in named]
