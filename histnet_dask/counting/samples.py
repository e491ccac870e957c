"""A sample sheet's lines as files, marks and datasets: ours, DiffBind's, nf-core's, ENCODE's and ChromHMM's."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from histnet_dask.counting import encode, nfcore
from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.files import format_of, require_file, without_sheet
from histnet_dask.io.positional import lines_of
from histnet_dask.io.tables import biological, design
from histnet_dask.io.tables.cells import read_text_columns
from histnet_dask.io.tables.design import MERGED, Design
from histnet_dask.io.tables.groups import split_groups, with_marks_from_groups
from histnet_dask.io.tables.sheets import columns_by_role
from histnet_dask.io.tracks.recognising import is_track
from histnet_dask.options import TableSource
from histnet_dask.paths import each_file, user_path
from histnet_dask.store.layout import check_name

#: The columns, and their other names.
_COLUMNS = {
    "file": "file_?name|path|file_?path",
    "cell_type": "cells?|cell_?(types?|lines?)|tissue|biosample.*",
    "condition": "conditions",
    "treatment": "treatments",
    "role": "roles",
    "format": "file_?format",
    "column": "columns",
    "control": "bam_?control|control_?(file|bam)",
    "sample": "sample_?id",
    "group": "groups",
    "bam": "bam_?reads",
    "peaks": "peak_?file",
    "fastq_1": "fastq",
    **design.COLUMNS,
    **biological.COLUMNS,
}
#: The first of these that a sheet has filled in gives its files.
_FILE_COLUMNS = ("file", "bam", "peaks", "fastq_1")
_DATASET_COLUMNS = ("cell_type", "condition", "treatment")
_CHROMHMM = ("cell_type", "mark", "file", "control")
_NOTHING = ("", "na", "n/a", "none", "-", ".")
_YES = ("true", "yes", "1")
_NO = ("false", "no", "0")

#: A line's cells, by the names in _COLUMNS, and its place for messages under "where".
Line = dict[str, str]


@dataclass(frozen=True)
class SheetSample:
    where: str
    #: It exists.
    file: Path
    mark: str
    dataset: str
    #: The name of its cell type, or else of the sheet.
    experiment: str
    design: Design
    replicate: str = ""
    #: In lower case, and empty where the sheet does not say.
    role: str = ""
    format: str = ""
    column: str = ""


@dataclass(frozen=True)
class SampleSheet:
    samples: list[SheetSample]
    #: Whose layout it has, and which of its columns are not used. Empty if there is nothing to say.
    note: str
    #: The line that first names each target.
    target_places: dict[str, str]

    def checked(self, marks: Iterable[str]) -> list[SheetSample]:
        """The samples, with their targets spelt as these marks are. Refuses a target that is none of them."""
        known = list(dict.fromkeys(marks))
        return [replace(s, design=design.check_targets(s.design, known, self.target_places)) for s in self.samples]


def read_samples(path: TableSource) -> SampleSheet:
    """Paths are relative to the sheet. A sheet in memory is as one named sheet.tsv in the current folder."""
    home = without_sheet(path)[0] if isinstance(path, Path) else Path("sheet.tsv")
    if isinstance(path, Path) and (lines := _chromhmm_lines(path)):
        return _sheet(lines, home, "", "read as ChromHMM's table of cells, marks and files")

    names, columns, places = read_text_columns(path, merged=True)
    if encode.is_metadata(names):
        lines, note = encode.read_lines(home, names, columns, places)
        return _sheet(lines, home, "", note)
    found = columns_by_role(path, names, _COLUMNS | design.mark_columns(names))
    if not places:
        raise HistnetError(f"{path} has a header and no rows.")
    cells = {role: [_tidy(role, cell) for cell in columns[j]] for role, j in found.items()}
    used = _used_columns(cells)
    for role in ("file", "mark"):
        if role not in used:
            raise HistnetError(f"{path} needs a column '{role}'. Its header has: {listing(names)}.")
    lines = [
        {"where": f"{path}, line {place}"} | {role: cells[source][i] for role, source in used.items()}
        for i, place in enumerate(places)
    ]

    if "treatment" in used:
        # As it was written: NA says that there was no treatment, and a blank may not.
        written = [line | {"treatment": cell} for line, cell in zip(lines, columns[found["treatment"]], strict=True)]
        pools = [(line.get("cell_type"), line.get("condition")) for line in lines]
        design.refuse_merged_blanks(written, "treatment", pools)

    notes = []
    if _is_nf_core(cells):
        notes.append("read as nf-core's sheet")
        lines = nfcore.completed(lines, home.parent)
        if "mark" not in cells and not any(cells.get("condition", ())):
            lines = split_groups(lines, are_targets=used["sample"] == "group")
    elif used["mark"] == "group":
        lines = with_marks_from_groups(lines, path)
    elif used["file"] != "file" and "sample" in cells:
        notes.append("read as DiffBind's sheet")
    taken = {found[source] for source in used.values()}
    if unused := [name for j, name in enumerate(names) if j not in taken]:
        notes.append(f"unused columns: {listing(unused, 40)}")
    return _sheet(lines, home, names[found["time"]] if "time" in found else "", "; ".join(notes))


def _tidy(role: str, cell: str) -> str:
    """macOS may write an accent apart from its letter, and R writes NA in an empty cell."""
    if role in (*_DATASET_COLUMNS, "control", "bam", "peaks") and cell.lower() in _NOTHING:
        return ""
    return design.plain(cell) if role in _DATASET_COLUMNS else unicodedata.normalize("NFC", cell)


def _is_nf_core(cells: dict[str, list[str]]) -> bool:
    """Its controls are named by their samples."""
    samples = set(cells.get("sample") or cells.get("group") or ())
    return bool(samples) and ("fastq_1" in cells or not samples.isdisjoint(filter(None, cells.get("control", ()))))


def _used_columns(cells: dict[str, list[str]]) -> dict[str, str]:
    """For each cell of a Line, the column that it comes from."""
    used = {role: role for role in cells if role not in (*_FILE_COLUMNS, "sample", "group")}
    files = [role for role in _FILE_COLUMNS if role in cells]
    if files:
        used["file"] = next((role for role in files if any(cells[role])), files[0])
    if _is_nf_core(cells):
        used["sample"] = "sample" if "sample" in cells else "group"
        used.setdefault("mark", used["sample"])
    elif "group" in cells and not cells.keys() & {"mark", "condition"}:
        used |= {"group": "group", "mark": "group"}
    if len(set(cells.get("treatment", ()))) == 1:
        del used["treatment"]
    return used


def _chromhmm_lines(path: Path) -> list[Line]:
    """It has no header, and a track in its third column. No lines, for any other sheet."""
    if format_of(without_sheet(path)[0]) in ("xlsx", "xlsm", "xls", "ods", "parquet", "pq"):
        return []
    rows = [
        (number, [cell.strip(' "') for cell in re.split("\t" if "\t" in line else "[ ,;]+", line.strip())])
        for lines, numbers in lines_of(path)
        for line, number in zip(lines.to_pylist(), numbers, strict=True)
    ]
    first = rows[0][1] if rows else []
    if len(first) not in (3, 4) or "." not in first[2] or not is_track(Path(first[2]), ""):
        return []
    return [
        {"where": f"{path}, line {number}"}
        | {role: _tidy(role, cell) for role, cell in zip(_CHROMHMM, cells, strict=False)}
        for number, cells in rows
    ]


@dataclass(frozen=True)
class _Dataset:
    name: str
    experiment: str
    design: Design


def _sheet(lines: list[Line], home: Path, time_heading: str, note: str) -> SampleSheet:
    """Each line's sample and, once in each dataset, the controls that its lines name."""
    for line in lines:
        if not line.get("file"):
            raise HistnetError(f"{line['where']} has no file.")
        _role_from_yes_or_no(line)
    conditions = ["-".join(filter(None, (line.get("condition"), line.get("treatment")))) for line in lines]
    designs = {
        line["where"]: own
        for line, own in zip(lines, design.read_designs(lines, conditions, time_heading), strict=True)
    }
    # Two spellings of one time are one time from here on.
    lines = [line | {"time": design.time_name(designs[line["where"]])} for line in lines]
    controls = {line["where"]: _controls_of(line, lines) for line in lines}
    named = [line for line in lines if any(line in some for some in controls.values())]
    shared = [line for line in lines if line not in named and _is_shared(line, lines)]
    marks = [line for line in lines if line not in named and line not in shared]
    if not marks:
        raise HistnetError(f"{home} has nothing but controls.")
    keys = [(line.get("cell_type", ""), condition) for line, condition in zip(lines, conditions, strict=True)]
    targets, target_places = design.read_targets(lines, keys)
    columns = [column for column in ("cell_type", "condition") if any(line.get(column) for line in lines)]

    listed: list[tuple[Line, SheetSample]] = []
    added: dict[tuple[str, Path], tuple[Line, SheetSample]] = {}
    names = []
    locate, spellings = cache(partial(_located, home)), [line["file"] for line in lines]
    each_file(locate, spellings, [home, *spellings])
    for line in marks:
        own = designs[line["where"]]
        for timed in _times_of(line, marks):
            target = _target(line.get("cell_type", ""), own.condition, targets)
            dataset = _dataset(line, replace(designs[timed["where"]], target=target), columns, home)
            names.append((line["where"], dataset.name, (line.get("cell_type", ""), own.condition, timed["time"])))
            listed.append((line, _sample(line, dataset, own, locate)))
            # A control is in the datasets that name it, and in those that its own line gives.
            beside = [other for other in named if _is_beside(other, timed)]
            beside += [other for other in shared if _joins(other, timed)]
            for control in (*controls[line["where"]], *beside):
                its_design = designs[control["where"]] if control in (*named, *shared) else Design()
                control = control | {"mark": control.get("mark") or _control_name(control)}
                its = replace(_sample(control, dataset, its_design, locate), role="control")
                added.setdefault((its.dataset, its.file), (control, its))
    design.refuse_shared_names(names)
    return SampleSheet(_with_replicates([*listed, *added.values()]), note, target_places)


def _with_replicates(rows: list[tuple[Line, SheetSample]]) -> list[SheetSample]:
    lines, samples = zip(*rows, strict=True)
    names = [sample.column or sample.file.name for sample in samples]
    labels = biological.biological_labels(lines, names, [(sample.dataset, sample.mark) for sample in samples])
    return [replace(sample, replicate=label) for sample, label in zip(samples, labels, strict=True)]


def _target(cell_type: str, condition: str, targets: dict[tuple[str, str], str]) -> str:
    """A condition's target in this cell type, or else the one that it has in all the others."""
    elsewhere = {target for (_, other), target in targets.items() if condition and other == condition}
    return targets.get((cell_type, condition), elsewhere.pop() if len(elsewhere) == 1 else "")


def _course(line: Line) -> list[str]:
    return [line.get(column, "") for column in _DATASET_COLUMNS]


def _is_beside(control: Line, line: Line) -> bool:
    return _course(control) == _course(line) and control["time"] in ("", line["time"])


def _is_shared(line: Line, lines: list[Line]) -> bool:
    """Whether it is a control with no condition. Where another row of its mark has one, it may be a merged cell."""
    having = [other.get("mark") for other in lines if other.get("condition")]
    is_control = line.get("role", "").lower() == "control"
    return bool(is_control and having and not line.get("condition") and line.get("mark") not in having)


def _joins(shared: Line, line: Line) -> bool:
    return all(shared.get(column, "") in ("", line.get(column, "")) for column in (*_DATASET_COLUMNS, "time"))


def _times_of(line: Line, marks: list[Line]) -> list[Line]:
    """For each time that it joins, a line of that time. A control that has none joins all those of its condition."""
    if line["time"]:
        return [line]
    timed = {other["time"]: other for other in marks if other["time"] and _course(other) == _course(line)}
    if timed and line.get("role", "").lower() != "control":
        raise HistnetError(f"{line['where']} has no time, though other rows of its condition have. {MERGED}")
    return list(timed.values()) or [line]


def _role_from_yes_or_no(line: Line) -> None:
    """A column `control` may also say whether the line itself is one."""
    answer = line.get("control", "").lower()
    if answer in _YES:
        line["role"] = "control"
    if answer in (*_YES, *_NO):
        line["control"] = ""


def _controls_of(line: Line, lines: list[Line]) -> list[Line]:
    """The lines that its control names by their sample, file or mark; or else a line for the file that it is."""
    name = line.get("control", "")
    if not name:
        return []
    same_dataset = [other for other in lines if _is_beside(other, line)]
    for column, candidates in (("sample", lines), ("file", lines), ("mark", same_dataset), ("mark", lines)):
        if found := [other for other in candidates if other.get(column) == name]:
            return found
    return [{"where": line["where"], "file": name}]


def _control_name(line: Line) -> str:
    return "IgG" if "igg" in (line.get("sample") or Path(line["file"]).name).lower() else "Input"


def _dataset(line: Line, own: Design, columns: list[str], home: Path) -> _Dataset:
    """Named by its cell type, condition, treatment and time, as far as the sheet has them, or else by the sheet."""
    if empty := [column for column in columns if not line.get(column)]:
        raise HistnetError(f"{line['where']} has no {empty[0]}, though other rows have. {MERGED}")
    cell_type = line.get("cell_type", "")
    sheet_name = home.name.removesuffix(".gz").rpartition(".")[0] or home.name
    experiment = design.safe_name(cell_type or design.plain(sheet_name))
    own = design.with_cell(own, leads=not cell_type)
    words = [own.cell] if own.condition and not cell_type else [experiment, own.cell]
    try:
        return _Dataset(check_name("-".join(filter(None, words))), experiment, own)
    except HistnetError as error:
        raise HistnetError(f"{line['where']}: {error}") from None


def _located(sheet: Path, cell: str) -> Path:
    spellings = dict.fromkeys(unicodedata.normalize(form, cell).replace("\\", "/") for form in ("NFC", "NFD"))
    files = [sheet.parent / user_path(spelling) for spelling in spellings]
    return next((file for file in files if without_sheet(file)[0].exists()), files[0])


def _sample(line: Line, dataset: _Dataset, own: Design, locate: Callable[[str], Path]) -> SheetSample:
    if not line.get("mark"):
        raise HistnetError(f"{line['where']} has no mark. {MERGED}")
    file = locate(line["file"])
    try:
        require_file(without_sheet(file)[0])
    except HistnetError as error:
        raise HistnetError(f"{line['where']}: {error} Paths are relative to the sheet.") from None
    cells = {role: line.get(role, "") for role in ("format", "column")} | {"role": line.get("role", "").lower()}
    joined = own.joining(dataset.design)
    return SheetSample(line["where"], file, line["mark"], dataset.name, dataset.experiment, joined, **cells)
