"""The tables of perturbations."""

from histnet_dask.store.schema.tables import Table

_CONDITION = {"condition": ("text", "The condition, with its time if it has one")}

SCHEMA = {
    "effects": Table(
        "One row for each condition and variable.",
        _CONDITION
        | {
            "variable": ("text", "The variable"),
            "effect": ("float", "The condition less the control, in the result's `unit`: mostly a log2 fold change"),
            "low": ("float", "Lower end of its 95% interval"),
            "high": ("float", "Its upper end"),
            "q": ("float", "The Benjamini–Hochberg q-value of any change, over all rows"),
            "moved": ("bool", "Its level or its pattern changed by enough, and `q` passes"),
            "is_target": ("bool", "The condition was aimed at it"),
            "reshaped": ("float", "Over regions: how far it changed where `along` was high, in standard deviations"),
            "along": ("text", "The other mark whose regions show that most surely"),
        },
    ),
    "conditions": Table(
        "One row for each condition but the control.",
        _CONDITION
        | {
            "replicates": ("int", "Its independent replicates; over regions, the fewest of any mark"),
            "target": ("text", "What it was aimed at, joined by `;`"),
            "target_moved": ("bool", "Each of its measured targets moved"),
            "moved": ("int", "The variables that moved"),
            "moved_most": ("text", "The one that changed most in level and pattern, among those that moved if any did"),
            "note": ("text", "What to know in reading its effects"),
        },
    ),
    "edges": Table(
        "The pairs that a perturbation bears on, and the related pairs that none settles. Arrows come first.",
        {
            "source": ("text", "The variable that may act"),
            "target": ("text", "The one that it may act on"),
            "supported": ("bool", "It acts on it, and not only through the other variables"),
            "status": ("text", "`direct`, `passed on`, `no effect` or `undecided`"),
            "condition": ("text", "The condition that shows this best"),
            "total": ("float", "What that condition does to the target, in standard deviations"),
            "direct": ("float", "The part of it that no other variable passes on"),
            "q": ("float", "The q-value of that part"),
            "reason": ("text", "The evidence, in a sentence"),
        },
    ),
    "next": Table(
        "The variables that were not perturbed, by how many edges a perturbation of each would settle.",
        {
            "target": ("text", "The variable"),
            "settles": ("int", "Its undecided pairs"),
            "partners": ("text", "Their other ends, joined by `;`"),
        },
    ),
}
