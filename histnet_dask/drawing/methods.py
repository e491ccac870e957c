"""The report's methods, from the options that each result was really made with.

A method is a list of sentences with blanks. Results that fill a sentence differently still share it, so nothing is
said twice: "cut into 2 (binary) or 3 (H1 and K562) levels".
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from histnet_dask.drawing.words import artefacts, prose, shown

Facts = dict[Any, Any]
#: Each sentence with what fills its blanks, or with None where it does not apply.
Sentences = dict[str, Any]


def when(condition: Any, *blanks: Any) -> list[Any] | None:
    return [*blanks] if condition else None


def cleaning(facts: Facts, options: Facts) -> Sentences:
    """What every analysis of regions × variables did to them first."""
    held, shared = facts.get("held_fixed", ()), facts.get("shared", {})
    return {
        "only the rows with {} were used.": when(options.get("where"), options.get("where")),
        "rows were checked for artefacts, and {} left out.": when(
            options.get("artefacts") == "drop", f"{prose(artefacts(facts)) or 'none'} were"
        ),
        "counts were divided by their region's length.": when(facts.get("per_length")),
        "the scores were regressed on {}, and their residuals were used.": when(held, prose(held)),
        "copy number was taken as the running median of the regions' mean score, and regressed out.": when(
            "copy number" in shared
        ),
        "what two marks' replicates of one batch shared beyond those of two batches was subtracted.": when(
            "batches" in shared
        ),
        "the noise of a shared input was subtracted, by the amount that left most pairs nearest to 0.": when(
            "input" in shared
        ),
        "rows with missing values were used, by maximum likelihood (Dempster et al. 1977).": when(facts.get("gaps")),
    }


@dataclass(frozen=True)
class MethodUse:
    #: Takes the facts and the options. All uses of one such function share a paragraph.
    method: Callable[[Facts, Facts], Sentences]
    #: What the text calls this use.
    name: str
    facts: Facts
    options: Facts


def paragraphs(uses: Iterable[MethodUse]) -> list[str]:
    """One for each method that was used."""
    by_method: dict[object, list[tuple[str, Sentences]]] = {}
    for use in uses:
        said, earlier = use.method(use.facts, use.options), by_method.setdefault(use.method, [])
        # A comparison's network that was made as its namesake was needs no words of its own.
        if not any(use.name.startswith(f"{name} in ") and _is_part(said, sentences) for name, sentences in earlier):
            earlier.append((use.name, said))
    return [" ".join(_paragraph(named)) for named in by_method.values()]


def _is_part(some: Sentences, every: Sentences) -> bool:
    return all(blanks is None or blanks == every[sentence] for sentence, blanks in some.items())


def _paragraph(uses: list[tuple[str, Sentences]]) -> Iterator[str]:
    for sentence in uses[0][1]:
        users = [(name, said[sentence]) for name, said in uses if said[sentence] is not None]
        blanks = []
        for values in zip(*(said for _, said in users), strict=True):
            ways: dict[str, list[str]] = {}
            for (name, _), value in zip(users, values, strict=True):
                ways.setdefault(shown(value), []).append(name)
            each = [value + f" ({prose(names)})" * (len(ways) > 1) for value, names in ways.items()]
            blanks.append(prose(each, last="or"))
        if users:
            text = f"for {prose(name for name, _ in users)}, " * (len(users) < len(uses)) + sentence.format(*blanks)
            yield text[0].upper() + text[1:]
