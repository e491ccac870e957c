"""Pairs that are known to share a complex, and how far the network favours them."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from histnet_dask.analyses.spcn.significance import pairs_of
from histnet_dask.stats.enrichment import GeneSet, hypergeometric_log10_p
from histnet_dask.stats.tables import table


@dataclass(frozen=True)
class Complexes:
    sets: list[GeneSet]
    #: Variables × variables: both are tracks of one subunit, which is no pair of subunits.
    is_one_protein: np.ndarray


def shared_complexes(variables: int, complexes: Complexes | None) -> np.ndarray:
    """For each pair, in the order of np.triu_indices, the name of the smallest complex that has both; or ''."""
    names = np.full((variables, variables), "", object)
    if complexes:
        for each in sorted(complexes.sets, key=lambda each: (len(each.members), each.name), reverse=True):
            names[np.ix_(each.members, each.members)] = each.name
        names[complexes.is_one_protein] = ""
    return names[np.triu_indices(variables, 1)]


def enrichment_table(complexes: Complexes, pairs: dict[str, np.ndarray]) -> xr.Dataset:
    """One row: how many of the positive edges are known pairs, against chance.

    Only pairs of variables that are each in some complex count: a histone mark is in none, and could never be a hit.
    """
    listed = complexes.is_one_protein.diagonal()
    among = pairs_of(np.outer(listed, listed) & ~complexes.is_one_protein)
    known, pcor = pairs["complex"][among] != "", pairs["pcor_corrected"][among]
    edges = pairs["kept"][among] & (pcor > 0)
    found, expected = int((known & edges).sum()), edges.sum() * known.sum() / max(1, len(known))
    hits = np.flatnonzero(known[np.argsort(-pcor.round(12), kind="stable")])
    return table(
        "row",
        pairs=[len(known)],
        known_pairs=[known.sum()],
        edges=[edges.sum()],
        known_edges=[found],
        expected=[expected],
        fold=[found / expected if expected else np.nan],
        log10_p=hypergeometric_log10_p(np.array([found]), np.array([known.sum()]), int(edges.sum()), len(known)),
        average_precision=[np.mean(np.arange(1, len(hits) + 1) / (hits + 1)) if len(hits) else np.nan],
    )
