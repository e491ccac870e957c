"""Where two networks differ by more than their rows, their depths and their replicates account for."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, stdtr

from histnet_dask.analyses.compare.consensus import Edges
from histnet_dask.analyses.compare.options import CompareOptions
from histnet_dask.analyses.spcn.significance import jackknife_variance, widenings
from histnet_dask.analyses.spcn.statuses import UNDECIDED
from histnet_dask.stats.testing import benjamini_hochberg, fisher_z

#: What all the pairs say of the replicates' spread is worth this many degrees of freedom to each.
_BORROWED_FREEDOM = 2


@dataclass(frozen=True)
class Side:
    """One of two networks, on the pairs that all have."""

    edges: Edges
    #: The least size of an edge.
    floor: float
    #: At the depth of both.
    pcor: np.ndarray
    #: groups × pairs: Fisher's z of that, with one group left out.
    jackknifed: np.ndarray
    #: From `replicate_networks`.
    replicates: np.ndarray | None
    #: Those of each pair's rarer track of peaks; NaN if it has none.
    peaks: np.ndarray


def _t_log10_p(t: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    """Two-sided. Where it underflows, the leading term of the tail's series takes over."""
    x = freedom / (freedom + t**2)
    with np.errstate(divide="ignore"):
        direct = np.log10(2 * stdtr(freedom, -np.abs(t)))
        tail = freedom / 2 * np.log(x) - np.log1p(-x) / 2 - np.log(freedom / 2) - betaln(freedom / 2, 0.5)
    return np.minimum(np.where(direct > -290, direct, tail / np.log(10)), 0.0)


def _between_replicates(first: Side, second: Side) -> tuple[np.ndarray, int, np.ndarray]:
    """What replicates add to the variance of the difference, its degrees of freedom, and their widest gap.

    A dataset without replicates is taken to vary as the other does.
    """
    known = [side.replicates for side in (first, second) if side.replicates is not None]
    if not known:
        return np.zeros(len(first.pcor)), 1, np.full(len(first.pcor), np.nan)
    freedom = sum(len(each) - 1 for each in known)
    own = sum((len(each) - 1) * fisher_z(each).var(axis=0, ddof=1) for each in known) / freedom
    # Two replicates can agree by luck, so no pair is taken to vary less than the average one.
    variance = np.maximum(own, np.mean(own))
    of_means = sum(1 if side.replicates is None else 1 / len(side.replicates) for side in (first, second))
    return variance * of_means, freedom + _BORROWED_FREEDOM, np.max([np.ptp(each, axis=0) for each in known], axis=0)


def _may_be_edge(side: Side, options: CompareOptions) -> np.ndarray:
    edges, floor = side.edges, side.floor
    if options.tolerance is not None:
        return edges["kept"]
    return edges["kept"] | ((edges["status"] == UNDECIDED) & (np.abs(edges["pcor"]) >= floor))


def differences(first: Side, second: Side, options: CompareOptions) -> Edges:
    """Tests each pair for one partial correlation in both networks.

    Each group is left out of both networks at once, so whatever the datasets share through their regions cancels.
    """
    variances = np.array([jackknife_variance(side.jackknifed) for side in (first, second)])
    wider = widenings(variances, np.array([first.peaks, second.peaks]))
    of_rows = np.maximum(jackknife_variance(wider[0] * first.jackknifed - wider[1] * second.jackknifed), 1e-20)
    of_replicates, replicates_freedom, spread = _between_replicates(first, second)
    variance = of_rows + of_replicates
    freedom = variance**2 / (of_rows**2 / (len(first.jackknifed) - 1) + of_replicates**2 / replicates_freedom)
    z = np.round(fisher_z(first.pcor) - fisher_z(second.pcor), 13) / np.sqrt(variance)
    log10_p = _t_log10_p(z, freedom)
    log10_q = benjamini_hochberg(log10_p)
    difference = first.pcor - second.pcor
    large = np.abs(difference) >= np.fmax(options.min_difference, spread)
    either = _may_be_edge(first, options) | _may_be_edge(second, options)
    return {
        "a": first.edges["a"],
        "b": first.edges["b"],
        "pcor_first": first.pcor,
        "pcor_second": second.pcor,
        "difference": difference,
        "z": z,
        "log10_p": log10_p,
        "log10_q": log10_q,
        "kept_first": first.edges["kept"],
        "kept_second": second.edges["kept"],
        "differs": either & large & (log10_q <= np.log10(options.fdr)),
        "replicate_spread": spread,
    }
