"""Times, replicates and conditions, from sample names that plainly hold them."""

import re
from collections import Counter
from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.series.times import (
    ASK,
    REPLICATE,
    TIME,
    Sample,
    SamplesByLayer,
    are_enough,
    has_unit,
    timed,
)
from histnet_dask.io.tables.times import NUMBER, as_number

_BARE = re.compile(rf"(.*?[ _/-]|x|)({NUMBER})((?:[ _.-]r(?:ep)?[ _]?\d+)?)")
_INDIVIDUALS = "sample|subject|patient|donor|individual|line|mouse|rat(?!io)|animal"
_SUBJECTS = re.compile(rf"{_INDIVIDUALS}|rep|\bid|^[sp]?[ _-]$")
_SUBJECT = re.compile(rf"(?:{_INDIVIDUALS}|batch|exp|clone)0*(\d+|[a-z])")
#: Words that say what was measured, or how. They are no condition.
_MEASURE = re.compile(
    r"(sc|m|total)?rna(seq)?|(atac|chip|dnase|ribo|rpf|cage|gro|pro)(seq)?|seq|prot(ein|eome|eomics?)?s?|ms|lfq|tmt|dia"
    r"|ibaq|intensity|abundance|ratio|(log\d*)?(fc|cpm|tpm|[fr]pkm)?|counts?|reads|norm(ali[sz]ed)?|raw|mean|expr(ession)?"
    r"|genes?|tx|transcripts?|peaks?|bam|sorted|sample|rep(licate)?|time|x"
)
#: In a cohort, a word that differs may be a site or a batch. It is a condition where one group has one of these.
KNOWN_CONDITION = re.compile(
    r"ctr?l|ctr|control|wt|ko|kd|(un)?treated|(un)?stim(ulated)?|vehicle|placebo|mock|dmso|tumou?r|normal|healthy|cases?"
)
_UNTIMED_SAMPLE = re.compile(rf"{KNOWN_CONDITION.pattern}|base(line)?|basal|pre|before|start|naive|rest(ing)?|un\w+")

Words = tuple[str, ...]


def _unclear(layer: str, names: list[str]) -> HistnetError:
    return HistnetError(
        f"The sample names of {layer} ({listing(names, 6)}) leave time, replicate or condition unclear. {ASK}"
    )


def _times(layer: str, names: list[str], others_timed: bool) -> tuple[list[tuple[str, str | None]], list[str]] | None:
    """Each name's time with its unit, and what is left of the name. None for a cohort."""
    lowered = [name.lower() for name in names]
    found = [list(TIME.finditer(name)) for name in lowered]
    bare = [match for name in lowered if (match := _BARE.fullmatch(name))]
    if all(len(each) == 1 for each in found):
        matches = [each[0] for each in found]
        times = [(m["n1"] or m["n2"], m["u1"] or m["u2"] or {"d": "d", "w": "w"}.get(m["letter"])) for m in matches]
        # T101 may be a tumour and D2 a donor; and a hyphen before a time may be its sign.
        subjects = all(m["letter"] in ("t", "d", "w") and float(m["n2"][0]) for m in matches) and not others_timed
        signed = any(re.search(r"(^|[ _]|\bt)-$", m.string[: m.start()]) for m in matches)
        if signed or (subjects and len(set(times)) == len(names)):
            raise _unclear(layer, names)
        return times, [f"{m.string[: m.start()]} {m.string[m.end() :]}" for m in matches]
    if 2 * sum(map(bool, found)) > len(names):
        raise _unclear(layer, names)
    if len(bare) == len(names) and len({m[1] for m in bare}) == 1 and not _SUBJECTS.search(bare[0][1]):
        numbers = sorted({as_number(m[2]) for m in bare})
        named = bool(re.search("^$|ratio|time|fc", bare[0][1]))
        counting = len(numbers) > 2 and bool((np.diff(numbers) == 1).all())
        if not (others_timed or (named + (numbers[0] == 0) + (not counting)) >= 2):
            raise _unclear(layer, names)
        return [(m[2], None) for m in bare], [f"{m[1]} {m[3]}" for m in bare]
    if all(re.search(rf"^\D*{NUMBER}[ _-]\d$|\d(h|hr|min)(?![a-z])", name) for name in lowered):
        # 0_1, 0_2, 6_1: times and replicates, or subjects and visits? And is wt2h a time?
        raise _unclear(layer, names)
    return None


def _label(word: str) -> str | None:
    """The replicate that a word names."""
    return match[1] if (match := REPLICATE.fullmatch(word) or _SUBJECT.fullmatch(word)) else None


def _unglued(varying: list[list[str]]) -> list[list[str]] | None:
    """ctrl1, ctrl2, ko1 and ko2 as conditions and replicates. None for wt1 and wt2, which are like Th1 and Th2."""
    found = [match for words in varying if len(words) == 1 and (match := re.fullmatch(r"(\D+)(\d+)", words[0]))]
    if len(found) < len(varying) or any(_label(match[0]) for match in found):
        return varying
    numbers = Counter(stem for stem, _ in {match.groups() for match in found})
    return [list(match.groups()) for match in found] if len(numbers) > 1 and min(numbers.values()) > 1 else None


def _split(rests: list[str]) -> tuple[list[str], list[Words], Words] | None:
    """From names without their times: their replicates, the other words that vary, and those that all have."""
    # In Ikaros/Control, both conditions are in every value.
    words = [re.findall(r"[^\W_]+", re.sub(r"[^\W_]+/[^\W_]+", " ", rest)) for rest in rests]
    common = reduce(Counter.__and__, map(Counter, words))
    varying = _unglued([list((Counter(each) - common).elements()) for each in words])
    if varying is None:
        return None
    labels = [[label for label in map(_label, each) if label] for each in varying]
    others = [tuple(word for word in each if not _label(word)) for each in varying]
    if {len(each) for each in labels} not in ({0}, {1}) or len(set(map(bool, others))) > 1:
        return None
    only = next((_label(word) for word in common if re.fullmatch(r"r(ep)?\d+", word)), None) or ""
    return [each[0] if each else only for each in labels], others, tuple(w for w in common if not _label(w))


def _from_names(layer: str, names: list[str], others_timed: bool) -> tuple[list[Sample], list[Words], Words]:
    """The samples with no condition yet, each one's words that vary, and the words that all have."""
    if (found := _times(layer, names, others_timed)) is None:
        return [Sample(np.nan, name) for name in names], [()] * len(names), ()
    times, rests = found
    if (split := _split(rests)) is None or len({unit is None for number, unit in times if number != "0"}) > 1:
        raise _unclear(layer, names)
    replicates, varying, common = split
    samples = [timed(*time, label) for time, label in zip(times, replicates, strict=True)]
    return samples, varying, tuple(w for w in common if w != layer.lower() and not _MEASURE.fullmatch(w))


def _groups_of_cohort(names: list[str]) -> dict[str, Words]:
    """Each name's condition, where names such as ctrl_1 and treated_1 plainly have one."""
    words = {name: re.findall(r"[^\W\d_]+", name.lower()) for name in names}
    common = set.intersection(*map(set, words.values()))
    groups = {name: tuple(word for word in each if word not in common) for name, each in words.items()}
    sizes = Counter(groups.values())
    known = any(KNOWN_CONDITION.fullmatch(word) for group in sizes for word in group)
    return groups if known and all(sizes) and min(sizes.values()) >= 4 else {}


def _require_one_condition(columns: dict[str, list[str]], common: dict[str, set[str]]) -> None:
    for one, other in combinations(columns, 2):
        if common[one] - common[other] and common[other] - common[one]:
            raise HistnetError(
                f"The samples of {one} ({listing(columns[one], 3)}) and of {other} ({listing(columns[other], 3)}) seem "
                "to be of different conditions, which are never paired. If they are of one, add --condition none."
            )


def _without_strays(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Among timed samples, a column with no digit that only one layer has describes its features."""
    uses = Counter(name for names in columns.values() for name in names)

    def is_stray(name: str) -> bool:
        words = re.findall(r"[^\W_]+", name.lower())
        return uses[name] == 1 and not re.search(r"\d", name) and not any(map(_UNTIMED_SAMPLE.fullmatch, words))

    def are_timed(names: list[str]) -> bool:
        return sum(map(has_unit, names)) > max(2, len(names) / 2)

    return {
        layer: [name for name in names if not is_stray(name)] if are_timed(names) else names
        for layer, names in columns.items()
    }


def samples_from_names(columns: dict[str, list[str]], conditions: bool) -> SamplesByLayer:
    """Words that vary beside time and replicate are the condition, unless no `conditions` are wanted."""
    columns = _without_strays(columns)
    any_timed = any(all(map(has_unit, names)) for names in columns.values())
    read = {layer: _from_names(layer, names, any_timed) for layer, names in columns.items()}
    every_name = [name for names in columns.values() for name in names]
    cohort = all(np.isnan(samples[0].time) for samples, _, _ in read.values())
    groups = _groups_of_cohort(every_name) if cohort else {}
    known = {word for _, varying, _ in read.values() for words in varying for word in words}
    if conditions:
        _require_one_condition(columns, {layer: set(common) - known for layer, (_, _, common) in read.items()})
    spelling = {word.lower(): word for name in reversed(every_name) for word in re.findall(r"[^\W_]+", name)}
    labels: dict[frozenset[str], str] = {}
    layers: SamplesByLayer = {}
    for layer, (samples, varying, common) in read.items():
        layers[layer] = {}
        for name, sample, words in zip(columns[layer], samples, varying, strict=True):
            # A layer of one condition has its name in every sample.
            words = groups.get(name, (*words, *(word for word in common if word in known))) if conditions else ()
            label = labels.setdefault(frozenset(words), "_".join(spelling.get(word, word) for word in words))
            layers[layer][name] = replace(sample, condition=label)
        found = list(layers[layer].values())
        whole = [are_enough([s for s in found if s.condition == label]) for label in {s.condition for s in found}]
        if len(set(map(str, found))) < len(found) or (len(whole) > 1 and not cohort and not all(whole)):
            raise _unclear(layer, columns[layer])
    return layers
