"""Partial correlation networks and their comparison."""

from histnet_dask.store.schema.declare import Kind, Table

_PAIR = {"a": ("text", "The variable whose name sorts first"), "b": ("text", "The other variable")}
_TEST = {
    "log10_p": ("float", "log10 of the two-sided p-value"),
    "log10_q": ("float", "log10 of its Benjamini–Hochberg q-value"),
}
_EDGES = _PAIR | {
    "cor": ("float", "Correlation of the transformed values"),
    "pcor": ("float", "Partial correlation, given all the other variables"),
    **_TEST,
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
}

SPCN = Kind(
    "spcn result",
    {
        "edges": Table("One row for every pair, by falling |`pcor`|.", _EDGES),
        "path": Table(
            "The error path: one row for each number of edges.",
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
                "threshold": ("float", "The greatest error that is tolerated"),
                "k": ("int", "The fewest edges whose error is within it"),
                "chosen": ("int", "Those of them whose q-value passes"),
            },
        ),
    },
)

COMPARE = Kind(
    "comparison",
    {
        "edges": Table(
            "Each network's `edges`, as recomputed for the comparison, on the pairs that all have.",
            {"network": ("text", "The dataset or result"), **_EDGES},
        ),
        "overlap": Table(
            "For each two networks and for all together, one row for every k.",
            {
                "networks": ("text", "Their names, joined by `;`"),
                "k": ("int", "Each lists its k strongest pairs"),
                "shared": ("int", "Pairs in every list"),
                "overlap": ("float", "`shared` / k"),
                "expected": ("float", "That share for lists drawn at random"),
                "log10_p": ("float", "log10 of the exact chance of sharing at least as many"),
            },
        ),
        "consensus": Table(
            "One row for every pair: the consensus network and the consensus effect matrix.",
            _PAIR
            | {
                "pcor": ("float", "Mean partial correlation"),
                "positive": ("int", "Networks that have the edge with a positive sign"),
                "negative": ("int", "Networks that have it with a negative sign"),
                "consensus": ("bool", "Enough networks have it with one sign"),
                "sign": ("int", "That sign; 0 without a consensus, or where as many have the other"),
                "conflict": ("bool", "It is an edge with each sign"),
                "found_in": ("text", "The networks that have it, joined by `;`"),
                "cor": ("float", "Mean correlation"),
                "effect": ("float", "Mean of `pcor` − `cor`"),
                "explained_by": ("text", "The explaining variable on which enough networks agree, if any"),
                "explained_in": ("int", "Networks that name the most common explaining variable"),
            },
        ),
        "differences": Table(
            "For each two networks, one row for every pair, by falling |`z`|.",
            {
                "first": ("text", "One network"),
                "second": ("text", "The other"),
                **_PAIR,
                "pcor_first": ("float", "Partial correlation in the first"),
                "pcor_second": ("float", "Partial correlation in the second"),
                "difference": ("float", "First less second"),
                "z": ("float", "The difference of their Fisher transforms over its paired jackknife error"),
                **_TEST,
                "kept_first": ("bool", "It is an edge of the first"),
                "kept_second": ("bool", "It is an edge of the second"),
                "differs": ("bool", "It is an edge of either, and its q-value passes"),
            },
        ),
    },
)
