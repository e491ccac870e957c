"""Which columns of numbers are values, where a layout does not list them: a family that shares a pattern."""

import re
from collections.abc import Sequence
from itertools import combinations

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.names import FILE_ENDING

_QUANTITY = (
    r"intensit(?:y|ies)|abundances?|quantity|area|ibaq|[tcr]pm|[fr]pkm|counts?|reads|peptides|psms|coverage|signal"
    r"|mean0?|median|max|min|sum|sd|std|stdev|sem|cv"
)
_HOW = r"(?:(?:max)?lfq|norm(?:ali[sz]ed)?|raw|scaled|unique|razor|total|spectral|expected|log\d*)"
_MEASURE = rf"(?:{_HOW}[\W_]*)*(?:{_QUANTITY})(?:[\W_]+{_HOW})*"
_BEFORE = re.compile(rf"(?P<fixed>{_MEASURE}[\W_]+)(?P<sample>.+)", re.IGNORECASE)
_AFTER = re.compile(rf"(?P<sample>.+?)(?P<fixed>[\W_]+{_MEASURE}\W*)", re.IGNORECASE)
#: These are measurements whatever the others are called.
_TRACK = re.compile(r"(?i)(?<![a-z])(h(1|2[ab]|3|4)|expr|m?rna(?![a-z])|rnaseq|input|igg|atac|dnase|pol ?(2|ii)|ctcf)")
#: Spelt so, it may be MYC's partner and no maximum.
_FACTOR = re.compile(r"[\W_]*(MAX|Max)[\W_]*")
_MIN_FAMILY = 3


def as_regex(pattern: str) -> str:
    """For `--values`. With one *, whole words beside it are no part of a sample's name."""
    parts = [re.escape(part).replace("\\ ", r"\s") for part in pattern.split("*")]
    if len(parts) != 2:
        return ".*".join(parts)
    before, after = pattern.split("*")
    start = f"({parts[0]}" if before[-1:].isalnum() else f"{parts[0]}("
    end = f"{parts[1]})" if after[:1].isalnum() else f"){parts[1]}"
    return f"{start}.+{end}"


def families(headings: Sequence[str]) -> dict[str, dict[str, str]]:
    """By pattern, each member's heading by its sample."""
    found: dict[str, dict[str, str]] = {}
    for heading in headings:
        if ending := FILE_ENDING.search(heading):
            found.setdefault(f"*{ending[0]}", {})[heading] = heading
        elif matches := list(filter(None, (_BEFORE.fullmatch(heading), _AFTER.fullmatch(heading)))):
            match = min(matches, key=lambda each: bool(_FACTOR.fullmatch(each["fixed"])))
            pattern = f"{match['fixed']}*" if match.re is _BEFORE else f"*{match['fixed']}"
            found.setdefault(pattern, {})[match["sample"]] = heading
    return found


def strays(headings: Sequence[str], members: Sequence[str]) -> list[str]:
    """The headings outside a family that are not named like a track either."""
    inside = set(members)
    return [name for name in headings if name not in inside and not _TRACK.search(name)] if members else []


def outside_the_family(headings: Sequence[str], where: str, prefix: str) -> list[str]:
    """Of columns of numbers, those that describe rows. Refuses two measures of the same samples."""
    found = families(headings)
    rivals = {
        pattern: None
        for one, other in combinations(found, 2)
        if len(found[one].keys() & found[other].keys()) > 1
        for pattern in (one, other)
    }
    if rivals:
        shown = [f"'{pattern}' ({listing(found[pattern].values(), 2)})" for pattern in rivals]
        raise HistnetError(
            f"{where} has several kinds of value for the same samples: {listing(shown)}. Choose one, as in "
            f"--values '{prefix}{next(iter(rivals))}', or take them all with --values '{prefix}*'."
        )
    files = [name for name in headings if FILE_ENDING.search(name)]
    measures = [family for pattern, family in found.items() if not _FACTOR.fullmatch(pattern)]
    members = [name for family in measures if len(family) >= _MIN_FAMILY for name in family.values()]
    if len(files) > 1 and not members:
        return strays(headings[: headings.index(files[0])], files)
    others = strays(headings, members + files)
    return others if len(others) < len(members) else []
