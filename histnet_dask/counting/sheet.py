"""The files of a sample sheet, opened, and grouped into datasets and marks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from histnet_dask.counting.samples import SheetSample
from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.files import reading, without_sheet
from histnet_dask.io.tables.design import Design, folded
from histnet_dask.io.tracks.base import Track
from histnet_dask.io.tracks.methylation import may_be_calls
from histnet_dask.io.tracks.recognising import is_track, open_track
from histnet_dask.paths import each_file, is_url
from histnet_dask.provenance import FileState, note_file, state_when_read

_TAKEN = {
    "chrom",
    "start",
    "end",
    "strand",
    "tss",
    "gene",
    "symbol",
    "transcript",
    "name",
    "region_number",
    "blacklisted",
}
_ROLES = ("mark", "control", "expression", "methylation")
#: Raise a kind's number whenever the same records give it other values. Its marks are then counted again.
_KIND_CHANGES = {"exons": 1, "table": 1}


@dataclass(frozen=True)
class SheetRow:
    path: Path
    mark: str
    cell_type: str
    replicate: str
    role: str
    #: None for a table of expression.
    track: Track | None
    #: That table's column.
    column: str
    #: The file as it was when its header was read.
    state: FileState = field(compare=False)
    design: Design = field(compare=False)
    #: The name of its cell type, or else of the sheet.
    experiment: str = field(compare=False)

    def described(self) -> dict[str, str]:
        """Its cells in a dataset's table of files."""
        about = {"file": self.path.name, "mark": self.mark, "role": self.role, "replicate": self.replicate}
        return about | {"format": self.track.format.name if self.track else "table"}

    @property
    def revision(self) -> int:
        """Of the way that its file is read, and that its kind of values is had."""
        return (self.track.format.revision if self.track else 1) + _KIND_CHANGES.get(self.kind, 0)

    @property
    def is_reads(self) -> bool:
        return self.track is not None and self.track.is_reads

    @property
    def by_stretches(self) -> bool:
        return self.track is not None and self.track.format.by_stretches

    @property
    def kind(self) -> str:
        """How its values are had: `reads`, `signal`, `sites`, `exons` or `table`."""
        if self.track is None:
            return "table"
        return {"expression": "exons", "methylation": "sites"}.get(self.role, self.track.format.holds)


def opened(samples: list[SheetSample]) -> dict[str, dict[str, list[SheetRow]]]:
    """By dataset and then by mark, with every track's header read."""
    datasets: dict[str, dict[str, list[SheetRow]]] = {}
    files = [without_sheet(sample.file)[0] for sample in samples]
    # Noted in the sheet's order, whichever is opened first.
    for file in filter(is_url, files):
        note_file(file)
    for sample, row in zip(samples, each_file(_opened, samples, files), strict=True):
        marks = datasets.setdefault(row.cell_type, {})
        _refuse_other_spelling(sample.where, row.mark, marks)
        for replicate in marks.get(row.mark, []):
            _require_replicates(sample.where, row, replicate)
        marks.setdefault(row.mark, []).append(row)
        expressed = [mark for mark, rows in marks.items() if rows[0].role == "expression"]
        if len(expressed) > 1:
            raise HistnetError(f"{sample.where}: {listing(expressed)} are both expression. Give replicates one name.")
    return datasets


def _opened(sample: SheetSample) -> SheetRow:
    if sample.role and sample.role not in _ROLES:
        raise HistnetError(f"{sample.where}: the role {sample.role!r} is none of {listing(_ROLES)}.")
    if sample.mark in _TAKEN:
        raise HistnetError(
            f"{sample.where}: {sample.mark!r} names a column that describes regions. Name the mark otherwise."
        )
    file = without_sheet(sample.file)[0]
    with reading(file):
        state = state_when_read(file)
    path = sample.file.absolute()
    is_table = sample.role == "expression" and not is_track(path, sample.format)
    track = None if is_table else open_track(path, sample.format)
    role = _role(sample, track) if track else sample.role
    return SheetRow(
        path,
        sample.mark,
        sample.dataset,
        sample.replicate,
        role,
        track,
        sample.column,
        state,
        sample.design,
        sample.experiment,
    )


def _role(sample: SheetSample, track: Track) -> str:
    """Methylation calls are never averaged as if the bases between them were 0, unless the sheet says so."""
    format = track.format
    if format.holds == "methylation":
        if sample.role not in ("", "mark", "methylation"):
            raise HistnetError(f"{sample.where}: {track.path.name} holds methylation calls, not {sample.role}.")
        return "methylation"
    if sample.role == "methylation" and not format.is_general:
        raise HistnetError(
            f"{sample.where}: {track.path.name} is {format.name}, which has no methylation calls. List the calls or, "
            "for an enrichment such as MeDIP, give the role mark."
        )
    if not sample.role and format.is_general and (first := track.sample()) and may_be_calls(first):
        raise HistnetError(
            f"{sample.where}: {track.path.name} seems to hold methylation calls. In the column 'role', say methylation "
            "for the mean over a region's sites, or mark for the mean over all its bases."
        )
    return sample.role or "mark"


def _refuse_other_spelling(where: str, name: str, known: Iterable[str]) -> None:
    if other := next((each for each in known if each != name and folded(each) == folded(name)), None):
        raise HistnetError(f"{where}: {name!r} and {other!r} differ only in letter case or the like. Spell them alike.")


def _require_replicates(where: str, row: SheetRow, other: SheetRow) -> None:
    if (other.path, other.column) == (row.path, row.column):
        raise HistnetError(f"{where}: {row.path} is listed twice for {row.mark}.")
    if len({(each.state.digest, without_sheet(each.path)[1], each.column) for each in (row, other)}) == 1:
        raise HistnetError(
            f"{where}: {row.path} is the same file as {other.path}, or a copy of it, and so no replicate of "
            f"{row.mark}. List one of them."
        )
    if len({(each.kind, each.role, each.is_reads) for each in (row, other)}) > 1:
        raise HistnetError(
            f"{where}: {row.path.name} ({row.kind}, {row.role}) and {other.path.name} ({other.kind}, {other.role}) "
            f"cannot be merged as replicates of {row.mark}."
        )
