"""One picture of direction: each pair's evidence from observation, perturbation and time, and where they disagree."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from histnet_dask.drawing.canvas import BLUE, GREEN, GREY, INK, RED
from histnet_dask.drawing.networks import DrawnNetwork, Stroke
from histnet_dask.drawing.section import Section, Shown
from histnet_dask.drawing.words import count, prose

PERTURBATION, OBSERVATION, TIME = "perturbation", "observation", "time"
_KINDS = {"perturb": PERTURBATION, "bayes": OBSERVATION, "timing": TIME}
#: Results are drawn together if they share this much of the smaller one's variables, and two at least.
_SHARED = 0.5
_STROKES = {
    "perturbation, and other evidence agrees": Stroke(GREEN, head="solid"),
    "perturbation": Stroke(INK, head="solid"),
    "observation": Stroke(BLUE, head="open"),
    "only earlier, which is no cause": Stroke(GREY, dashed=True, head="open"),
    "conflict": Stroke(RED, dashed=True, head="open", both=True),
    "loop": Stroke(INK, head="solid", both=True),
    "related, with no direction": Stroke(GREY),
}
_MEANINGS = {
    "reading": "What the evidence comes to",
    PERTURBATION: "What perturbing either one showed",
    OBSERVATION: "The arrows that Bayesian networks support",
    TIME: "Which changes earlier. That is no cause",
}

Pair = tuple[str, str]


@dataclass
class _Direction:
    """Of one pair. Each kind has its directions, and its words."""

    ways: dict[str, set[Pair]] = field(default_factory=lambda: {kind: set() for kind in _KINDS.values()})
    words: dict[str, list[str]] = field(default_factory=lambda: {kind: [] for kind in _KINDS.values()})
    #: The directions that a perturbation has ruled out.
    absent: set[Pair] = field(default_factory=set)
    is_edge: bool = False

    def reading(self, pair: Pair) -> tuple[Pair, str]:
        """Its direction, and its words in the key."""
        proven, seen, earlier = (self.ways[kind] for kind in (PERTURBATION, OBSERVATION, TIME))
        every = proven | seen | earlier
        way = min(proven or seen or earlier or {pair})
        if len(proven) == 2:
            return way, "loop"
        # Two courses that disagree with each other say nothing against an arrow.
        if (len(every) == 2 and (proven or seen)) or seen & self.absent - proven:
            return way, "conflict"
        if proven:
            return way, "perturbation, and other evidence agrees" if seen or earlier else PERTURBATION
        return way, OBSERVATION if seen else "only earlier, which is no cause" if len(
            earlier
        ) == 1 else "related, with no direction"


def _akin(entry: Shown) -> list[Shown]:
    """The results on about the same variables, perturbations first."""
    own = set(entry.attrs["variables"])

    def is_akin(other: Shown) -> bool:
        theirs = set(other.attrs["variables"])
        return other is entry or len(own & theirs) >= max(2, _SHARED * min(len(own), len(theirs)))

    others = (entry.others or {entry.path: entry}).values()
    return [
        each
        for kind in ("perturb", "timing", "bayes", "spcn")
        for each in others
        if each.kind == kind and is_akin(each)
    ]


def _directions(entry: Shown) -> Iterator[tuple[Pair, str]]:
    if entry.kind == "timing":
        for row in entry.table("pairs").query("first != ''").itertuples():
            later = row.b if row.first == row.a else row.a
            yield (row.first, later), f"{row.first} changes before {later} in {row.condition or entry.name}."
        return
    for row in entry.table("edges").query("supported").itertuples():
        words = row.reason if entry.kind == "perturb" else f"{row.source} → {row.target} in {entry.name}."
        yield (row.source, row.target), words


def _gathered(entries: list[Shown]) -> dict[Pair, _Direction]:
    found: dict[Pair, _Direction] = {}

    def of(a: str, b: str) -> _Direction:
        return found.setdefault((min(a, b), max(a, b)), _Direction())

    for entry in entries:
        if entry.kind == "spcn":
            for row in entry.table("edges").query("kept").itertuples():
                of(row.a, row.b).is_edge = True
            continue
        for way, words in _directions(entry):
            of(*way).ways[_KINDS[entry.kind]].add(way)
            of(*way).words[_KINDS[entry.kind]].append(words)
        if entry.kind == "perturb":
            for row in entry.table("edges").query("status == 'no effect'").itertuples():
                own = of(row.source, row.target)
                own.absent.add((row.source, row.target))
                own.words[PERTURBATION] += [row.reason] * (not own.ways[PERTURBATION])
    return found


def direction_table(entries: list[Shown]) -> pd.DataFrame:
    """Conflicts come first. With a network at hand, an order in time is listed only for its edges."""
    variables = {name for entry in entries if entry.kind in ("perturb", "timing") for name in entry.attrs["variables"]}
    has_network, rows = any(entry.kind != "timing" for entry in entries), []
    for pair, own in sorted(_gathered(entries).items()):
        is_drawn = (
            own.is_edge or own.ways[PERTURBATION] or own.ways[OBSERVATION] or (own.ways[TIME] and not has_network)
        )
        if is_drawn and variables >= set(pair):
            (source, target), reading = own.reading(pair)
            words = {kind: " ".join(dict.fromkeys(each)) for kind, each in own.words.items()}
            rows.append({"source": source, "target": target, "reading": reading, **words})
    order = ["conflict", "loop", *_STROKES]
    table = pd.DataFrame(rows, columns=["source", "target", *_MEANINGS])
    return table.sort_values("reading", key=lambda own: own.map(order.index), kind="stable", ignore_index=True)


def add_direction(section: Section) -> None:
    """To the first section on perturbations of these variables, or else on their timing, if it has more to show."""
    entries = _akin(section.entry)
    table = direction_table(entries) if entries[0] is section.entry else pd.DataFrame()
    if not len(table) or all(entry.kind == "timing" for entry in entries):
        return
    conflicts = table[table["reading"] == "conflict"]
    if len(conflicts):
        listed = prose(conflicts["source"] + " – " + conflicts["target"], 4)
        section.warnings.append(
            f"The kinds of evidence disagree on the direction of {count(len(conflicts), 'pair')}: {listed}."
        )
    links = {
        "conflict": "?",
        "loop": "↔",
        "related, with no direction": "–",
        "only earlier, which is no cause": "before",
    }
    rows = table.assign(_link=table["reading"].map(links).fillna("→"), _networks="")
    why = [
        "{perturbation} {observation} {time}" if any(row) else "No evidence gives this edge a direction."
        for row in table[list(_KINDS.values())].values
    ]
    listed_table = section.pairs(
        "Direction, by all the evidence", "direction", rows, list(table), why, meanings=_MEANINGS
    )
    sizes = (
        table["reading"].map({"related, with no direction": 0.03, "only earlier, which is no cause": 0.08}).fillna(0.2)
    )
    edges = pd.DataFrame(
        {"a": table["source"], "b": table["target"], "size": sizes, "stroke": table["reading"].map(_STROKES)}
    )
    names = sorted({*table["source"], *table["target"]})
    alone = sorted(set(section.entry.attrs["variables"]) - set(names))
    key = {words: stroke for words, stroke in _STROKES.items() if (table["reading"] == words).any()}
    caption = f"Each edge's direction, by the evidence of {prose((entry.path for entry in entries), 6)}."
    caption += f" {prose(alone, 4)} {'has' if len(alone) == 1 else 'have'} no edge." * bool(alone)
    section.network("direction", DrawnNetwork(names, edges, key, measure=""), caption, listed_table)
