"""Which tracks are one biological replicate, as far as their labels and names show it.

Lanes, runs, technical replicates and pseudo-replicates agree better than replicates do, and would hide noise.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from string import digits

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.design import Line, refuse_merged_blanks

#: A sheet's columns, and their other names.
COLUMNS = {
    "replicate": "rep",
    "biological": "bio(l|logical)?_?rep(licate)?s?(_id)?",
    "technical": "(tech(nical)?|pseudo)_?rep(licate)?s?(_id)?",
    "lane": "lanes|lane_?(id|number)",
    "run": "runs|seq(uencing)?_?run|run_?(id|number)",
}
_ENDING = r"(?:\.(?:bam|bw|bigwig|bed|bedgraph|cram))?"
_REP = r"(?:bio)?rep(?:licate)?[._ -]?"
#: `rep1` can stand anywhere in a name, but a bare `R1` only at its end. R132 is a residue, and R1881 a drug.
_REPLICATE = re.compile(rf"(?i)(?:^|[._ -]+){_REP}(\d+)(?:{_ENDING}$|(?=[._ -]))|[._ -]+R(\d\d?){_ENDING}$")
#: These can mean nothing else.
_PART = r"(?:(?:(?:tech(?:nical)?|pseudo)[._ -]?(?:rep(?:licate)?)?|lane|run|pr)[._ -]?\d+|L\d{3})"
_PARTS = re.compile(rf"(?i)(?:[._ -]+{_PART})+(?=$|[._ -])")
#: These are parts only straight after a replicate's number, and where they count from the first.
_SHORT_PART = re.compile(rf"(?i)(.*(?:[._ -]{_REP}|[._ -]R|[._ ])\d\d?)(?:([a-e])|[._-]T?(\d))({_ENDING})")
_LABEL = re.compile(
    rf"(?i)(?:(?:{_REP}|bio[._ -]?|br?|r)?(\d\d?)(?:[._ -]?[a-e]|[._ -]?(?:tr?|l)\d+|[._-]\d\d?)?|(.*?)(?:^|[._ -]+))"
    rf"(?:[._ -]*{_PART})*"
)
_PSEUDO = re.compile(r"(?i)(?<![a-z])(pr|pseudo\D*)[._ -]?\d")
_POOL = re.compile(r"(?i)(?:^|[._ -]+)(?:pool(?:ed)?|merged?|combined)(?=$|[._ -])")
_ACCESSION = re.compile(r"[SED]RR\d+")


def split_replicate(name: str) -> tuple[str, str]:
    """The mark and the replicate that a column's name gives: H3K4me3_rep1 is H3K4me3 and 1."""
    found = _REPLICATE.search(name)
    mark = found and (name[: found.start()] + name[found.end() :]).strip("._ -")
    return (mark, found[1] or found[2]) if found and mark else (name, "")


def _plain(label: str) -> str:
    return label.lower().removeprefix("replicate").removeprefix("rep").strip(" _-")


def replicate_names(mark: str, labels: Sequence[str]) -> list[str]:
    """For each of a mark's files or columns, its replicate's name. 2, rep2 and Replicate 2 are all MARK_rep2.

    Each with no label is a replicate of its own, and gets the lowest number that is free.
    """
    plain = list(map(_plain, labels))
    unused = (str(number) for number in count(1) if str(number) not in plain)
    return [f"{mark}_rep{label or next(unused)}" for label in plain]


def _wholes(names: Sequence[str]) -> dict[str, str]:
    """For each name that is of a part, such as a lane, the name of the whole."""
    found = {name: whole for name in names if (whole := _PARTS.sub("", name)) not in (name, "")}
    short: dict[str, dict[str, int]] = {}
    for name in names:
        if match := _SHORT_PART.fullmatch(found.get(name, name)):
            number = int(match[3]) if match[3] else ord(match[2].lower()) - ord("a") + 1
            short.setdefault(match[1] + match[4], {})[name] = number
    # rep1_T0 and rep1_T6 are times, and so then are that mark's others.
    uneven = {
        whole.rstrip(digits)
        for whole, parts in short.items()
        if set(parts.values()) != set(range(1, len(set(parts.values())) + 1))
    }
    for whole, parts in short.items():
        if whole.rstrip(digits) not in uneven and (split_replicate(whole)[1] or _is_numbered(whole, short)):
            found |= dict.fromkeys(parts, whole)
    return found


def _is_numbered(whole: str, short: Mapping[str, Mapping[str, int]]) -> bool:
    """Whether X_1 is one of X_1, X_2 and so on, each in parts. HIF_1a and HIF_1b alone are two proteins."""
    stem = whole.rstrip(digits)
    alike = {other: parts for other, parts in short.items() if other.rstrip(digits) == stem}
    numbered = {f"{stem}{number + 1}" for number in range(len(alike))}
    return len(alike) > 1 and set(alike) == numbered and all(len(parts) > 1 for parts in alike.values())


def split_names(columns: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each column's mark, and its replicate or ''. The parts of one replicate get the same."""
    wholes = _wholes(columns)
    split = {}
    for column in columns:
        whole = wholes.get(column, column)
        mark, label = split_replicate(whole)
        if not label and column in wholes and list(wholes.values()).count(whole) > 1:
            numbered = None if _PARTS.search(column) else re.fullmatch(r"(.+)[._ ](\d+)", whole)
            mark, label = (numbered[1], numbered[2]) if numbered else (whole, "1")
        split[column] = (mark, label) if label else (column, "")
    return split


def pooled_mark(name: str) -> str:
    """H3K4me3, from H3K4me3_pooled."""
    return _POOL.sub("", name).strip("._ -")


def is_pseudo(name: str) -> bool:
    """Whether it is of a pseudo-replicate, a random half of another track's reads."""
    return _PSEUDO.search(name) is not None


def biological_labels(lines: Sequence[Line], names: Sequence[str], pools: Sequence[tuple[object, ...]]) -> list[str]:
    """Each line's replicate, with one label for all the parts of one. Labels that share nothing stay as they are.

    `names` are those of the lines' files or columns, and lines of one mark in one dataset have equal `pools`.
    Refuses a pool that is listed beside its parts.
    """
    role = "biological" if any(line.get("biological") for line in lines) else "replicate"
    refuse_merged_blanks(lines, role, pools)
    members: dict[tuple[object, ...], list[int]] = {}
    for i, pool in enumerate(pools):
        members.setdefault(pool, []).append(i)
    labels = [line.get(role, "") for line in lines]
    for rows in members.values():
        own = _of_one_mark([lines[i] for i in rows], [names[i] for i in rows], [labels[i] for i in rows])
        for i, label in zip(rows, own, strict=True):
            labels[i] = label
    return labels


def _stem(label: str) -> str:
    """1, from 1a, 1_2, REP1_T1 or rep1_L001; and from tech2, which names no replicate."""
    match = _LABEL.fullmatch(label) if label else None
    return _plain(match[1] or match[2] or "1") if match else _plain(label)


def _of_one_mark(lines: list[Line], names: list[str], labels: list[str]) -> list[str]:
    if len(lines) == 1:
        return labels
    _refuse_pools(lines, names, labels)
    stems = list(map(_stem, labels))
    spellings = {stem: {_plain(label) for label in labels if _stem(label) == stem} for stem in stems}
    found = stems if any(len(each) > 1 for each in spellings.values()) else labels
    unlabelled = [i for i, label in enumerate(labels) if not label]
    wholes = _wholes([_without_endings(names[i]) for i in unlabelled])
    libraries = {i: wholes.get(_without_endings(names[i])) for i in unlabelled}
    if not any(libraries.values()) and _are_parts([lines[i] for i in unlabelled], [names[i] for i in unlabelled]):
        libraries = dict.fromkeys(unlabelled, "one")
    free = (str(number) for number in count(1) if str(number) not in stems)
    for library in dict.fromkeys(filter(None, libraries.values())):
        if len(parts := [i for i in unlabelled if libraries[i] == library]) > 1:
            label = next(free)
            found = [label if i in parts else each for i, each in enumerate(found)]
    return found


def _without_endings(name: str) -> str:
    """k4_rep1_T1, from k4_rep1_T1.sorted.bam."""
    return re.sub(r"(\.[A-Za-z]+)+$", "", name)


def _are_parts(lines: list[Line], names: list[str]) -> bool:
    """Whether lines that have no replicate are told apart as lanes or the like. An archive's runs may be anything."""
    parts = [tuple(_ACCESSION.sub("", line.get(role, "")) for role in ("technical", "lane", "run")) for line in lines]
    if len(set(parts)) < 2 or len({split_replicate(_without_endings(name))[1] for name in names}) == len(names):
        return False
    if len(set(parts)) < len(parts):
        twice = next(line for i, line in enumerate(lines) if parts[i] in parts[:i])
        raise HistnetError(
            f"{twice['where']}: lanes, runs or technical replicates of {twice['mark']} repeat, so they are of several "
            "samples. Say which of them belong together, in a column 'replicate'."
        )
    return True


def _refuse_pools(lines: list[Line], names: list[str], labels: list[str]) -> None:
    shown = [label or split_replicate(_without_endings(name))[1] for name, label in zip(names, labels, strict=True)]
    stems = list(map(_stem, shown))
    pooled = [
        bool(_POOL.fullmatch(label)) or label.lower() == "all" or (not own and bool(_POOL.search(name)))
        for name, label, own in zip(names, labels, shown, strict=True)
    ]
    halves = [is_pseudo(label) or is_pseudo(name) for name, label in zip(names, labels, strict=True)]
    for i, line in enumerate(lines):
        others = [j for j in range(len(lines)) if j != i]
        if pooled[i]:
            parts = [j for j in others if not pooled[j] and (shown[j] or labels[i])]
        elif len(listed := re.split(r"(?i)\s*(?:[,;+&]|\band\b|[_-](?=rep\d))\s*", labels[i])) > 1:
            parts = [j for j in others if stems[j] and stems[j] in map(_stem, listed)]
        else:
            parts = [j for j in others if halves[j] and not halves[i] and stems[j] == stems[i]]
        if parts:
            raise HistnetError(
                f"{line['where']}: {names[i]} seems to hold the reads of {listing(names[j] for j in parts)}, which "
                f"would count twice in {line['mark']}. Take it off the sheet or, if it is a sample of its own, give "
                "it a replicate number of its own."
            )
