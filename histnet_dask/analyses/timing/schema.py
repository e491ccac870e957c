"""The tables of timing."""

from histnet_dask.store.schema.tables import Table

_PAIR = {
    "condition": ("text", "The condition, if there are several"),
    "a": ("text", "The mark or layer whose name sorts first"),
    "b": ("text", "The other"),
}
_LEAD = {
    "lead": ("float", "How long a changes before b, in the result's `unit`. It is negative if b is first"),
    "low": ("float", "Lower end of its 95% interval"),
    "high": ("float", "Its upper end"),
    "first": ("text", "The one that changes first; empty where the data cannot tell"),
    "p": ("float", "The p-value of the order, over genes and over times"),
    "cor": ("float", "The correlation of their changes. With none, there is no lead"),
    "genes": ("int", "The genes or regions that it rests on"),
}

SCHEMA = {
    "pairs": Table("One row for every two marks or layers in each condition.", _PAIR | _LEAD),
    "changes": Table(
        "The same, for the genes that rise and those that fall.",
        _PAIR | {"change": ("text", "`rises` or `falls`: what a does")} | _LEAD,
    ),
    "genes": Table(
        "For each pair, the genes in which both change together, the clearest first.",
        _PAIR
        | {
            "gene": ("text", "Its id or its place"),
            "change": ("text", "`rises` or `falls`: what a does"),
            "lead": ("float", "How long a changes before b in this gene. It is rough, and has no test"),
            "cor": ("float", "The correlation of their two courses"),
        },
    ),
}
