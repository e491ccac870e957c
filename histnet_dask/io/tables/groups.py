"""Groups such as WT_H3K4me3, in which a sheet with no column of antibodies names both the condition and the mark."""

import re
from collections import Counter
from itertools import combinations

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.series.names import KNOWN_CONDITION
from histnet_dask.io.tables.biological import split_replicate

_KNOWN_MARK = re.compile(
    r"(?i)(?<![^\W_])(H(?:2A|2B|3|4)(?:\.?[XZ]|\.\d)?(?:[KRST]\d+(?:me\d?[as]?|[a-z]+\d?)?)*(?:ac|ub\d?)?"
    r"|CTCF|(?:RNA)?Pol(?:2|II)|IgG|Input)(?![^\W_])"
)
_BETWEEN = "_.- "


def _by_mark(group: str) -> tuple[str, str] | None:
    """The condition and the mark, where the name has one well-known mark."""
    found = list(_KNOWN_MARK.finditer(group))
    if len(found) != 1:
        return None
    # The minus of Kdm6a-/-_H3K4me3 is the condition's.
    before, after = group[: max(0, found[0].start() - 1)], group[found[0].end() + 1 :]
    return "_".join(filter(None, (before, after))), found[0][0]


def _by_condition(group: str, conditions: set[str]) -> tuple[str, str]:
    """The condition and the mark, where the name starts or ends with one of the conditions."""
    for condition in sorted(conditions, key=lambda each: (-len(each), each)):
        own = re.escape(condition)
        if match := re.fullmatch(rf"{own}[{re.escape(_BETWEEN)}](.+)|(.+)[{re.escape(_BETWEEN)}]{own}", group):
            return condition, match[1] or match[2]
    return "", group


def _seem_to_hold_conditions(groups: list[str]) -> bool:
    """Whether two differ only in a word such as WT, or two beginnings each come with the same two endings."""
    endings: dict[str, set[str]] = {}
    for group in groups:
        if len(words := re.split("[_ -]", group, maxsplit=1)) == 2:
            endings.setdefault(words[0], set()).add(words[1])
    rests = Counter(
        tuple(rest)
        for words in (re.split("[_ -]", group.lower()) for group in groups)
        if 0 < len(rest := [word for word in words if not KNOWN_CONDITION.fullmatch(word)]) < len(words)
    )
    is_grid = any(len(ours & theirs) > 1 for ours, theirs in combinations(endings.values(), 2))
    return is_grid or max(rests.values(), default=0) > 1


def split_groups(lines: list[dict[str, str]], are_targets: bool) -> list[dict[str, str]]:
    """With a condition and a mark from each group, if that puts some mark in several conditions.

    Where the groups `are_targets` of antibodies, as cutandrun's are, refuses those that seem to hold conditions and
    cannot be split.
    """
    groups = {line["sample"]: split_replicate(line["sample"]) for line in lines}
    controls = {groups[line["control"]][0] for line in lines if line.get("control") in groups}
    known = {group: _by_mark(group) for group, _ in groups.values()}
    conditions = {split[0] for split in known.values() if split} - {""}
    parts = {group: split or _by_condition(group, conditions) for group, split in known.items()}
    marks = [line for line in lines if groups[line["sample"]][0] not in controls]
    seen: dict[tuple[str, str], set[str]] = {}
    for line in marks:
        condition, mark = parts[groups[line["sample"]][0]]
        seen.setdefault((line.get("cell_type", ""), mark.lower()), set()).add(condition)

    if all(len(each) == 1 for each in seen.values()):
        names = [group for group in parts if group not in controls]
        if are_targets and not any(line.get("cell_type") for line in lines) and _seem_to_hold_conditions(names):
            raise _unclear(marks[0]["where"], names)
        return lines
    for line in marks:
        if not parts[group := groups[line["sample"]][0]][0]:
            raise _unclear(line["where"], [group])
    used = set().union(*seen.values())
    split = []
    for line in lines:
        group, replicate = groups[line["sample"]]
        condition, mark = parts[group]
        own = {"condition": condition if condition in used else "", "mark": mark}
        split.append(line | own | ({"replicate": replicate} if replicate else {}))
    return split


def _unclear(where: str, groups: list[str]) -> HistnetError:
    return HistnetError(
        f"{where}: the groups seem to name conditions as well as marks, and which is which is unclear in "
        f"{listing(groups, 4)}. Add a column 'mark' and, if there are several conditions, a column 'condition'."
    )


def with_marks_from_groups(lines: list[dict[str, str]], path: object) -> list[dict[str, str]]:
    """For a sheet that is no pipeline's. Its groups could be conditions alone, so they must split."""
    split = split_groups([line | {"sample": line["group"], "mark": line["group"]} for line in lines], True)
    if not any(line.get("condition") for line in split):
        raise HistnetError(f"{path} needs a column 'mark', or groups that name a condition and a mark: WT_H3K4me3.")
    return [line | {"group": ""} for line in split]
