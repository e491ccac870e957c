"""The tables of a comparison of networks."""

from histnet_dask.analyses.spcn.schema import EDGES, PAIR, TEST
from histnet_dask.store.schema.tables import ARTEFACTS, Table

SCHEMA = {
    "edges": Table(
        "Each network's `edges`, as recomputed for the comparison, on the pairs that all have.",
        {"network": ("text", "The dataset or result"), **EDGES},
    ),
    "overlap": Table(
        "For each two networks that are tested, and for all together, one row for every k.",
        {
            "networks": ("text", "Their names, joined by `;`"),
            "k": ("int", "Each lists its k strongest pairs"),
            "shared": ("int", "Pairs in every list"),
            "overlap": ("float", "`shared` / k"),
            "expected": ("float", "That share for lists drawn at random"),
            "log10_p": ("float", "log10 of the chance of sharing at least as many"),
        },
    ),
    "consensus": Table(
        "One row for every pair: the consensus network and the consensus effect matrix.",
        PAIR
        | {
            "pcor": ("float", "Mean partial correlation, before allowing for noise"),
            "pcor_corrected": ("float", "Mean corrected partial correlation"),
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
        "For each two networks that are tested, one row for every pair, by falling |`z`|.",
        {
            "first": ("text", "One network"),
            "second": ("text", "The other: the control or the first time, if there is one"),
            **PAIR,
            "pcor_first": ("float", "Corrected partial correlation in the first"),
            "pcor_second": ("float", "The same in the second"),
            "difference": ("float", "First less second"),
            "z": ("float", "The difference of their Fisher transforms at equal noise, over its error"),
            **TEST,
            "kept_first": ("bool", "It is an edge of the first"),
            "kept_second": ("bool", "It is an edge of the second"),
            "differs": ("bool", "It is or may be an edge of either, the difference is large enough, and q passes"),
            "replicate_spread": ("float", "The most that two replicates of one dataset differ by, if there are any"),
        },
    ),
    "course": Table(
        "With times: for each pair that is an edge at any, one row for each time.",
        {
            "condition": ("text", "The condition, if there are any"),
            "time": ("float", "In hours, where the sheet gave a unit"),
            "network": ("text", "The dataset of that time"),
            **PAIR,
            "pcor": ("float", "Corrected partial correlation"),
            "low": ("float", "Lower end of its interval"),
            "high": ("float", "Its upper end"),
            "kept": ("bool", "It is an edge at this time"),
        },
        optional=True,
    ),
    "trends": Table(
        "With three times or more: one row for each of those pairs in each condition, by falling |`z`|.",
        {
            "condition": ("text", "The condition, if there are any"),
            **PAIR,
            "pcor_first": ("float", "Corrected partial correlation at the first time"),
            "pcor_last": ("float", "The same at the last"),
            "change": ("float", "From first to last, along a line through all the times in their order"),
            "z": ("float", "That line's slope at equal noise, over its error"),
            **TEST,
            "trend": ("text", "`strengthens`, `weakens`, or nothing where neither is shown"),
        },
        optional=True,
    ),
    "artefacts": Table(ARTEFACTS.meaning, {"network": ("text", "The dataset or result"), **ARTEFACTS.columns}),
}
