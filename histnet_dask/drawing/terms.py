"""The words of the methods that a biologist may not know. The page explains each where it is used."""

import re

#: Each term, with what finds it in a text, and its meaning.
_TERMS = {
    "partial correlation": (
        r"[Pp]artial correlation|\bpcor",
        "How closely two variables go together once others are held fixed, from −1 to 1. It is near 0 where they "
        "correlate only through those others.",
    ),
    "95% interval": (r"\d% interval", "The range that the true value is likely to lie in. Narrow means precise."),
    "p": (r"\bp [=<≤]|p-value", "The chance of a result at least as strong if there were nothing to find."),
    "q": (
        r"\bq [=<≤]|q-value",
        "The share of false findings among all that are at least as strong. With q ≤ 0.05, about 1 in 20 is false.",
    ),
    "fold": (r"\b[Ff]olds\b|each fold", "One of the parts that the rows are split into. Each is left out of one fit."),
    "held-out R²": (r"R²", "The share of the variation that is predicted, in rows that the fit did not see."),
    "reliability": (r"[Rr]eliability", "The share of a track's variation that is signal, and not noise."),
    "module": (r"\b[Mm]odules?\b", "Variables that have more edges among themselves than to the rest."),
    "group of near-copies": (
        r"near-copies",
        "Tracks so alike that they can share an edge out until none has it, so they are also tested as one.",
    ),
    "consensus": (r"[Cc]onsensus (network|edge)", "The edges that enough of the networks have with the same sign."),
    "block": (r"\b[Bb]locks?\b", "Neighbouring or related regions, which stay together when rows are resampled."),
    "DAG": (r"\bDAGs?\b", "Directed acyclic graph: a network of arrows with no loop."),
    "compelled": (
        r"[Cc]ompelled",
        "An arrow is compelled if every network that fits the data equally well has it in that direction.",
    ),
    "C_N": (r"C_N|\bN fits|\bN = ", "The arrows that are compelled in at least N of the fits of one trial."),
    "trial": (r"\b[Tt]rials?\b", "One random split of the rows, with a network fitted while each part is left out."),
    "accuracy": (r"[Aa]ccuracy", "The share of one fit's compelled arrows that most other fits have too."),
    "coverage": (r"[Cc]overage", "The share of the arrows common to most fits that one fit finds."),
    "moved": (r"\b\d+ moved\b", "Its level or its pattern differs from the control's, by more than replicates do."),
    "spike-in": (
        r"[Ss]pike-in",
        "Chromatin of another species, added in a known amount so that libraries can be compared.",
    ),
    "lead": (
        r"changes before",
        "How long one changes before the other, on average over the genes, with its 95% interval.",
    ),
    "hidden cause": (r"hidden (common )?cause", "Something that was not measured, and drives both variables."),
    "H and L": (
        r"\b[HL]\d+\b|[Gg]roups? [HL]\b",
        "The two main groups of regions: H has the higher mean expression, and L the lower. H1, H2 and so on are "
        "the clusters within H.",
    ),
    "A and B": (
        r"\b[AB]\d+\b|[Gg]roups? [AB]\b",
        "The two main groups of regions, the larger first. A1, A2 and so on are the clusters within A.",
    ),
    "unit": (
        r"\b[Uu]nits?\b(?! of time)",
        "One gene's features in all layers, such as its peaks, transcripts and protein.",
    ),
    "link": (
        r"\b[Ll]inks?\b",
        "A feature and its child in the next layer. It is supported if their values go together.",
    ),
    "violated": (
        r"[Vv]iolat",
        "The model says that two features with no link are independent once their parents are held fixed. The test "
        "is violated where they are not, and consistent where these samples do not refute it.",
    ),
    "shuffled": (r"[Ss]huffled", "The same data with its pairing broken at random, which shows what chance gives."),
    "dominant": (r"[Dd]ominant", "The one transcript, of several, that is shown to fit its protein best."),
    "balance": (
        r"[Bb]alanc",
        "Correlations are balanced if their signs fit together: no loop of them has an odd number of negative ones. "
        "Inverse balance is the same of partial correlations.",
    ),
    "APPRIS": (r"APPRIS", "A database that names each gene's principal transcript."),
}
#: These words have other meanings elsewhere: H1 is also a cell line, and reads have a coverage.
_ONLY_IN = {"H and L": "profiles", "A and B": "profiles", "unit": "units", "link": "units"}
_PLAIN = ("data", "series")


def terms_in(text: str, kind: str = "") -> dict[str, str]:
    """The terms that a text about this kind of entry uses, with their meanings."""
    found = {term: meaning for term, (pattern, meaning) in _TERMS.items() if re.search(pattern, text)}
    return {term: meaning for term, meaning in found.items() if _ONLY_IN.get(term, kind) == kind and kind not in _PLAIN}
