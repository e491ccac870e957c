"""Partial correlation networks."""

from histnet_dask.store.schema.tables import ARTEFACTS, Table

PAIR = {"a": ("text", "The variable whose name sorts first"), "b": ("text", "The other variable")}
TEST = {
    "log10_p": ("float", "log10 of the two-sided p-value"),
    "log10_q": ("float", "log10 of its Benjamini–Hochberg q-value"),
}
EDGES = PAIR | {
    "cor": ("float", "Correlation of the transformed values"),
    "pcor": ("float", "Partial correlation, given all the other variables"),
    **TEST,
    "votes": ("int", "Folds that chose the pair"),
    "kept": ("bool", "The pair is an edge of the network"),
    "explained_by": ("text", "The one variable that, conditioned on alone, most changes `cor`"),
    "cor_given": ("float", "The correlation given that variable alone"),
    "effect": ("float", "`pcor` − `cor`"),
    "low": ("float", "Lower end of the block-bootstrap interval of `pcor`"),
    "high": ("float", "Its upper end"),
    "n_effective": ("float", "The sample size behind the p-value"),
    "added": ("bool", "Kept only by the expression rule"),
    "antibody": ("text", "The listed cross-reactions that could explain a positive pair"),
    "status": ("text", "`edge`, `explained by noise in Z`, `shown to be small` or `undecided`"),
    "pcor_corrected": ("float", "`pcor` of the true levels: with the known noise taken out"),
    "corrected_low": ("float", "Lower end of its interval, which includes the doubt about that noise"),
    "corrected_high": ("float", "Its upper end"),
    "corrected_log10_q": ("float", "log10 of the q-value that decides an edge: neither it nor `pcor` is 0"),
    "fragile_to": ("text", "For an edge, the third variable whose unseen noise would most easily explain it"),
    "fragile_below": ("float", "The reliability that this variable would need to fall to"),
    "caution": ("text", "For an edge, any of `opposite sign`, `few regions`, `one batch` and `one format`"),
}
NODES = {
    "name": ("text", "The variable"),
    "edges": ("int", "Its edges"),
    "r2": ("float", "Share of its transformed variance that all the others predict in held-out rows"),
    "r2_neighbours": ("float", "The same from its neighbours alone"),
    "reliability": ("float", "Share of that variance that is not noise, and so the most that `r2` can be"),
    "reliability_from": ("text", "`replicates`, `counts` (which miss other noise), or nothing where it is unknown"),
    "group": ("text", "Its near-copies or complex, with itself, joined by `;`"),
    "module": ("int", "Among 20 variables or more, its module: 1 is the largest, and 0 is none"),
}
GROUP_EDGES = {
    "a": ("text", "A variable, or a group's members joined by `;`"),
    "b": ("text", "The other"),
    "pcor": ("float", "Partial correlation of their means given all the other variables, corrected for noise"),
    "low": ("float", "Lower end of its interval"),
    "high": ("float", "Its upper end"),
    "log10_q": TEST["log10_q"],
    "kept": ("bool", "It is an edge"),
}
#: For each column of `group_edges`, the column of `edges` that says the same of two single variables.
AS_IN_EDGES = {name: name for name in GROUP_EDGES} | {
    "pcor": "pcor_corrected",
    "low": "corrected_low",
    "high": "corrected_high",
    "log10_q": "corrected_log10_q",
}
ENRICHMENT = {
    "pairs": ("int", "Pairs of variables that are different subunits, each of some complex"),
    "known_pairs": ("int", "Those that share one"),
    "edges": ("int", "Positive edges among `pairs`"),
    "known_edges": ("int", "Those that are known pairs"),
    "expected": ("float", "As many as chance would give"),
    "fold": ("float", "`known_edges` / `expected`"),
    "log10_p": ("float", "log10 of the hypergeometric p-value"),
    "average_precision": ("float", "Of the known pairs, with `pairs` ranked by `pcor_corrected`"),
}
STRATA = {
    "stratum": ("text", "The class of regions"),
    "rows": ("int", "Its rows, less any that its network left out for a missing value"),
    "edges": ("int", "Its edges"),
    "fitted": ("bool", "It has a network"),
    "compared": ("bool", "It is in `differences`, which a class with few rows is not"),
    "note": ("text", "Why not, or which variables it lacks"),
}
DIFFERENCES = {
    "first": ("text", "One class"),
    "second": ("text", "The other"),
    "a": GROUP_EDGES["a"],
    "b": ("text", "The other end of the edge"),
    "pcor_first": ("float", "Corrected partial correlation in the first"),
    "pcor_second": ("float", "The same in the second"),
    "difference": ("float", "First less second"),
    "z": ("float", "The difference of their Fisher transforms at equal noise, over its error"),
    **TEST,
    "kept_first": ("bool", "It is an edge in the first"),
    "kept_second": ("bool", "It is an edge in the second"),
    "differs": ("bool", "The difference is large enough, and its q-value passes"),
}
PREDICTORS = {
    "size": ("int", "How many marks"),
    "marks": ("text", "The best of that size, joined by `;`"),
    "r2": ("float", "Held-out R² of expression, with the marks chosen anew in each fold"),
    "folds": ("int", "Folds that chose these very marks"),
}

SCHEMA = {
    "edges": Table(
        "One row for every pair, by falling |`pcor`|.",
        EDGES | {"complex": ("text", "With `--complexes`, one that has both")},
    ),
    "group_edges": Table("One row for each group with each other group or variable, by falling |`pcor`|.", GROUP_EDGES),
    "enrichment": Table("With `--complexes`: one row.", ENRICHMENT, optional=True),
    "strata": Table("With `--by`: one row per class that has rows.", STRATA, optional=True),
    "strata_edges": Table("With `--by`: each class's `edges`.", {"stratum": STRATA["stratum"], **EDGES}, optional=True),
    "strata_group_edges": Table(
        "With `--by`, where there are groups: each class's `group_edges`.",
        {"stratum": STRATA["stratum"], **GROUP_EDGES},
        optional=True,
    ),
    "differences": Table(
        "With `--by`: for each two classes, the pairs that differ or are edges of either, also of groups.",
        DIFFERENCES,
        optional=True,
    ),
    "nodes": Table("One row per variable.", NODES),
    "predictors": Table("The best one, two and three marks for expression. Controls are no marks.", PREDICTORS),
    "artefacts": ARTEFACTS,
    "path": Table(
        "The error path: one row for each number of edges, and past 64 variables up to 4 edges a variable.",
        {
            "k": ("int", "The k strongest pairs are edges"),
            "error": ("float", "Test error, averaged over variables and folds"),
            "error_sd": ("float", "Its standard deviation over folds"),
        },
    ),
    "folds": Table(
        "One row per fold.",
        {
            "fold": ("int", "Its number, from 1"),
            "test_rows": ("int", "Rows held out"),
            "threshold": ("float", "The greatest error that the paper's rule tolerates"),
            "k": ("int", "The fewest edges whose error is within it"),
            "chosen": ("int", "Pairs that the fold votes for"),
        },
    ),
}
