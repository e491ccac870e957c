"""What a sample sheet says of the experiment: each track's batch, condition, time, target and kind.

The sheets of `import` and of `count` both read these columns here.
"""

import hashlib
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.tables.numbers import MISSING
from histnet_dask.io.tables.times import read_time
from histnet_dask.store.layout import check_name
from histnet_dask.store.schema.data import KINDS

#: The columns, and their other names. `target` is not among them, since it may be the mark: see `mark_columns`.
COLUMNS = {
    "batch": "batches|batch_?(id|name|number)",
    "lab": "labs|laboratory",
    "time": "time(s|_?points?)?(_.*)?|min(ute)?s|hours?|days?|weeks?",
    "kind": "kinds",
}
MERGED = "Cells that were merged in a spreadsheet come out blank in a text file: fill in each, or give the xlsx itself."
_IN_WORDS = {"%": "pct", "<": "lt", ">": "gt", "°": "deg", "&": " and ", "*": "star", "−": "-", "–": "-", "—": "-"}
_SIGNS = {"+": "plus_", "-": "minus_"}
_MAX_MADE_NAME = 48

#: A line's cells by their roles, and its place for messages under "where".
Line = Mapping[str, str]
Condition = TypeVar("Condition", bound=Hashable)


@dataclass(frozen=True)
class Design:
    batch: str = ""
    #: As the lab wrote it.
    condition: str = ""
    #: In hours if `in_hours`, and else the bare number.
    time: float | None = None
    in_hours: bool = False
    #: The marks that the condition perturbs, in alphabetical order and joined by ';'.
    target: str = ""
    #: One of KINDS, or empty where the sheet does not say.
    kind: str = ""
    #: The condition and the time, as they end a dataset's name.
    cell: str = ""

    def joining(self, dataset: "Design") -> "Design":
        """That of a track, such as a shared control, within a dataset of this design."""
        return replace(dataset, batch=self.batch, kind=self.kind)


def mark_columns(headings: Sequence[str]) -> dict[str, str]:
    """The spellings of `mark` and `target` for this header. `target` is the mark unless another column is."""
    if any(re.fullmatch(r"[\W_]*(mark|factor|antibody)[\W_]*", name.lower()) for name in headings):
        return {"mark": "factor|antibody", "target": "targets"}
    return {"mark": "target"}


def plain(text: str) -> str:
    """macOS may write an accent apart from its letter, and web pages give spaces that do not break."""
    return re.sub("[\u00a0\u2007\u202f]", " ", unicodedata.normalize("NFC", text)).strip()


def folded(name: str) -> str:
    """Equal for names that some file system takes for one."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def safe_name(text: str, leads: bool = True) -> str:
    """The text if it can be part of a dataset's name, and else a readable name made from it alone.

    Only a part that `leads` the name must start with a letter or a digit: NAME-+dox is a name, and +dox is none.
    """
    try:
        check_name(text if leads or not text else f"x-{text}")
    except HistnetError:
        return text and _made_name(text)
    return text


def _made_name(text: str) -> str:
    spelt = unicodedata.normalize("NFKC", text).translate(str.maketrans(_IN_WORDS))
    name = re.sub(r"[^\w.+-]+", "_", spelt).strip("_.")
    name = re.sub(r"^[+-][+_-]*", lambda signs: "".join(_SIGNS.get(sign, "") for sign in signs[0]), name).rstrip("_")
    if not name or len(name) > _MAX_MADE_NAME:
        return f"{name[:_MAX_MADE_NAME]}_{hashlib.sha256(text.encode()).hexdigest()[:6]}".lstrip("_")
    return name


def time_name(design: Design) -> str:
    """6h, 90min or 45s, however the sheet spelt it; t3 for a bare 3; and empty for no time."""
    time, in_hours = design.time, design.in_hours
    if time is None:
        return ""
    size = abs(time)
    if in_hours:
        amounts = [(round(size * per_hour, 5), unit) for unit, per_hour in (("h", 1), ("min", 60), ("s", 3600))]
        size, unit = next((each for each in amounts if each[0].is_integer()), amounts[-1])
    number = ("minus" if time < 0 else "") + np.format_float_positional(size, trim="-")
    return f"{number}{unit}" if in_hours else f"t{number}"


def with_cell(design: Design, leads: bool) -> Design:
    """With the `cell` of its condition and time."""
    return replace(design, cell="-".join(filter(None, (safe_name(design.condition, leads), time_name(design)))))


def _given(line: Line, role: str) -> str:
    cell = plain(line.get(role, ""))
    return "" if cell.lower() in (*MISSING, "-", ".") else cell


def read_designs(lines: Sequence[Line], conditions: Sequence[str], time_heading: str) -> list[Design]:
    """Each line's batch, condition, time and kind. Refuses an unknown kind, and times with and without units."""
    refuse_merged_blanks(lines, "batch", [""] * len(lines))
    times = [read_time(line["where"], cell, time_heading) if (cell := _given(line, "time")) else None for line in lines]
    with_unit = next((line for line, time in zip(lines, times, strict=True) if time and time[1]), None)
    designs = []
    for line, condition, time in zip(lines, conditions, times, strict=True):
        if with_unit and time and time[0] and not time[1]:
            raise HistnetError(
                f"{line['where']}: the time {line['time']!r} has no unit, though {with_unit['time']!r} has one. "
                "Give each time its unit."
            )
        kind = _given(line, "kind").lower()
        if kind and kind not in KINDS:
            raise HistnetError(
                f"{line['where']}: the kind {line['kind']!r} is none of {listing(KINDS)}. Write one of those, or "
                "leave the cell empty."
            )
        when = time[0] + 0.0 if time else None
        batch = _given(line, "batch") or _given(line, "lab")
        designs.append(Design(batch, condition, when, bool(time and with_unit), kind=kind))
    return designs


def refuse_merged_blanks(lines: Sequence[Line], role: str, pools: Sequence[Hashable]) -> None:
    """Refuses a column that gives each value once, over blanks, where blanks under two values are in one pool."""
    cells = [line.get(role, "") for line in lines]
    if any(cell and cell == below for cell, below in pairwise(cells)):
        return
    above = ""
    first: dict[Hashable, str] = {}
    for line, cell, pool in zip(lines, cells, pools, strict=True):
        above = cell or above
        if above and not cell and first.setdefault(pool, above) != above:
            raise HistnetError(
                f"{line['where']} has no {role}, below {above!r}, and nor has a row below {first[pool]!r}. {MERGED}"
            )


def refuse_shared_names(datasets: Iterable[tuple[str, str, tuple[str, ...]]]) -> None:
    """Each is a line's place, its dataset's name, and the words that tell that dataset from the others."""
    first: dict[str, tuple[str, tuple[str, ...]]] = {}
    for where, name, words in datasets:
        other_place, others = first.setdefault(folded(name), (where, words))
        if others != words:
            ours, theirs = (" ".join(filter(None, each)) for each in (words, others))
            cause = (
                "differ only in letter case or the like"
                if list(map(folded, words)) == list(map(folded, others))
                else f"would both be named {name}"
            )
            raise HistnetError(
                f"{where}: {ours!r} and {theirs!r} ({other_place}) {cause}. Spell them alike if they are one, and "
                "else name one otherwise."
            )


def read_targets(lines: Sequence[Line], conditions: Sequence[Condition]) -> tuple[dict[Condition, str], dict[str, str]]:
    """The target of each of the lines' `conditions` that has one, and the place that first names each mark."""
    given = [_given(line, "target") for line in lines]
    marks = [line.get("mark", "") for line in lines]
    # A sheet may repeat each row's mark as the target of its antibody.
    pairs = {(condition, target) for condition, target in zip(conditions, given, strict=True) if target}
    repeats_marks = all(folded(target) == folded(mark) for target, mark in zip(given, marks, strict=True) if target)
    if repeats_marks and len(pairs) > len(dict(pairs)):
        return {}, {}
    spelling = {folded(mark): mark for mark in marks}
    targets: dict[Condition, str] = {}
    first: dict[Condition, str] = {}
    places: dict[str, str] = {}
    for line, condition, text in zip(lines, conditions, given, strict=True):
        # A mark such as H3K9,14ac has a comma of its own.
        names = [text] if folded(text) in spelling else [name.strip() for name in re.split("[;,]", text)]
        names = [spelling.setdefault(folded(name), name) for name in names if name]
        if not names:
            continue
        places |= {name: line["where"] for name in names if name not in places}
        first.setdefault(condition, line["where"])
        if targets.setdefault(condition, _joined(names)) != _joined(names):
            raise HistnetError(
                f"{line['where']}: the target is {text!r}, but {targets[condition]!r} for the same condition "
                f"({first[condition]}). A target is what the condition perturbs: give it once, with ; between marks. "
                "If the column holds what the antibody binds, name it 'mark'."
            )
    return targets, places


def _joined(names: Iterable[str]) -> str:
    return ";".join(sorted(set(names), key=folded))


def check_targets(design: Design, marks: Iterable[str], places: Mapping[str, str]) -> Design:
    """With its targets spelt as these `marks` are. Refuses one that is no mark, by its line in the sheet's `places`."""
    if not design.target:
        return design
    known = list(dict.fromkeys(marks))
    spelling = {folded(mark): mark for mark in known}
    names = design.target.split(";")
    for name in names:
        if folded(name) not in spelling:
            raise HistnetError(
                f"{places[name]}: {unknown('mark', name, known, 'the experiment')} A target is a mark that the "
                "condition perturbs: name one, or leave the cell empty."
            )
    return replace(design, target=_joined(name if name in known else spelling[folded(name)] for name in names))
