"""Clustered profiles."""

from histnet_dask.analyses.units.schema import ENRICHMENT
from histnet_dask.store.schema.tables import ARTEFACTS, Table

_CLUSTER = {
    "cluster": ("text", "A major group, `H` or `L` by expression and else `A` or `B`; or a subcluster, as `H1`")
}

SCHEMA = {
    "regions": Table(
        "The regions that were kept, cluster by cluster.",
        {
            "row": ("int", "Its row in the dataset, from 0"),
            "id": ("text", "Its id, if it has one"),
            "group": ("text", "Its major group"),
            "cluster": ("text", "Its subcluster"),
            "clustered": ("bool", "It was in the sample, and not assigned afterwards"),
            "expression": ("float", "log2(1 + expression); as given if that is often negative"),
        },
    ),
    "marks": Table(
        "The marks, in the order of their dendrogram.",
        {"name": ("text", "The mark"), "group": ("int", "Its major group, 1 or 2")},
    ),
    "mark_tree": Table(
        "The marks' merges in turn. A node is a row of `marks` or, from their number on, an earlier merge.",
        {
            "left": ("int", "One node"),
            "right": ("int", "The other"),
            "distance": ("float", "1 − their correlation"),
        },
    ),
    "clusters": Table(
        "The major groups, then the subclusters.",
        _CLUSTER
        | {
            "regions": ("int", "Its regions"),
            "expression": ("float", "Their mean of `expression`"),
            "overall": ("float", "That mean over all the dataset's regions"),
            "log10_p": ("float", "log10 of the two-sided rank-sum p-value, against all the others"),
        },
    ),
    "cluster_marks": Table(
        "One row for each mark in each of `clusters`.",
        _CLUSTER
        | {
            "name": ("text", "The mark"),
            "level": ("float", "Its mean log signal, from 0 for its least value to 1 for its 99th percentile"),
            "present": ("float", "Share of the cluster's regions in which it is not 0"),
            "overall": ("float", "Its `level` in all the clusters together"),
        },
    ),
    "heat": Table(
        "The profiles, averaged in up to 600 bands of regions.",
        {
            "order": ("text", "`cluster` or `expression`"),
            "band": ("int", "From 0"),
            "name": ("text", "The mark"),
            "value": ("float", "The mean of its normalised values"),
            "level": ("float", "Its mean log signal, from 0 to 1 as in `cluster_marks`"),
        },
    ),
    "enrichment": Table(
        "With `--gene-sets`: the sets enriched over `--fold`, against the clustered regions.",
        _CLUSTER | ENRICHMENT,
        optional=True,
    ),
    "artefacts": ARTEFACTS,
}
