"""Near-copies and complexes, which share an edge out until none of them has it; and their edges as groups."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from histnet_dask.analyses.spcn import significance
from histnet_dask.analyses.spcn.correction import Corrected, Correction
from histnet_dask.analyses.spcn.few_rows import shrunk_log10_p
from histnet_dask.analyses.spcn.fitting import Network
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.resampling import Model, estimates
from histnet_dask.analyses.spcn.schema import GROUP_EDGES
from histnet_dask.analyses.spcn.significance import by_strength, pairs_of
from histnet_dask.analyses.spcn.tables import own_evidence
from histnet_dask.clusters.graph import constant, run
from histnet_dask.stats.correlation import partial_correlation, shrunk
from histnet_dask.stats.scores import sample_correlation, standardised
from histnet_dask.stats.tables import text
from histnet_dask.stats.testing import benjamini_hochberg

#: A group's true levels correlate by at least this; among peak tracks, whose peaks are called apart, by the second.
_MIN_COR, _MIN_COR_OF_PEAKS = 0.7, 0.5
#: In 1 − correlation, it is at most this far across as it is from the rest, and has no core that is this much closer.
_APART, _CORE = 0.7, 0.5
#: Its members are on average at most this far apart as the nearest other variable is from any of them.
_NEAREST = 0.9
#: With few rows, the least correlation of a group is raised by this many standard errors.
_MARGIN = 3


def _stands_apart(members: list[int], distances: np.ndarray) -> bool:
    """Unlike a stretch of a chain, whose ends are as close to the next variables as they are to it."""
    own = distances[members]
    return bool(pairs_of(own[:, members]).mean() < _NEAREST * np.delete(own, members, axis=1).min())


def _groups_under(root: Any, distances: np.ndarray, most: float) -> list[list[int]]:
    found = []
    pending = [(root, 0.0)]
    while pending:
        node, outer = pending.pop()
        if node.is_leaf():
            continue
        # Six near-copies and the one track that they all follow are no group of seven.
        has_core = any(
            2 * part.count > node.count and part.dist < _CORE * node.dist and node.dist > 0.1
            for part in (node.left, node.right)
        )
        if node.dist <= min(most, _APART * outer) and not has_core and _stands_apart(node.pre_order(), distances):
            found.append(sorted(node.pre_order()))
        else:
            pending += [(node.left, node.dist), (node.right, node.dist)]
    return sorted(found)


def find_groups(cor: np.ndarray, noise: np.ndarray, least: float) -> list[list[int]]:
    """Sets of variables that are close together and apart from the rest, by average linkage of their true levels."""
    signal = np.sqrt(1 - noise)
    square = np.clip(1 - cor / np.outer(signal, signal), 0.01, 2).round(10)
    distances = pairs_of(square)
    most = 1 - least
    if distances.min() > most:
        return []
    # It takes a tenth of a second to load.
    from scipy.cluster.hierarchy import linkage, to_tree

    return _groups_under(to_tree(linkage(distances, "average")), square, most)


def groups_of(network: Network) -> list[list[int]]:
    model = network.model
    alike = network.cor
    least = _MIN_COR_OF_PEAKS if network.usable.is_compendium else _MIN_COR
    if model.shrinkage:
        # Ranks, since a single row can make two variables' scores alike.
        alike = sample_correlation(network.usable.stats.sample)
        least = np.tanh(np.arctanh(least) + _MARGIN / np.sqrt(model.rows - 3))
    return find_groups(alike, model.correction.noise, least)


@dataclass(frozen=True)
class _OfUnits(Correction):
    """Gives the precision of units, each a group's mean or a single variable, as sums of blocks of the variables'.

    So every member of another group is held fixed, and not only their mean. `doubt` is that of the units.
    """

    #: The variables, unit after unit, and where each unit starts.
    members: np.ndarray
    starts: np.ndarray
    #: How far each of `members` moves with its unit.
    slopes: np.ndarray

    def precision(self, cor: np.ndarray) -> np.ndarray:
        summed = super().precision(cor)
        for _ in range(2):
            weighted = summed.take(self.members, axis=-2) * self.slopes[:, None]
            summed = np.add.reduceat(weighted, self.starts, axis=-2).swapaxes(-1, -2)
        return summed


def _of_units(own: Correction, cor: np.ndarray, units: list[list[int]]) -> _OfUnits:
    slopes, doubts = [], []
    for members in units:
        measured = cor[np.ix_(members, members)]
        shared = np.maximum(measured.sum(axis=0) - own.noise[members], own.least)
        slopes.append(shared * np.sqrt(measured.sum()) / shared.sum())
        doubts.append(np.linalg.norm(own.doubt[members]) / measured.sum())
    starts = np.cumsum([0, *map(len, units[:-1])])
    return _OfUnits(own.noise, np.array(doubts), own.least, np.concatenate(units), starts, np.concatenate(slopes))


def _shrunk_edges(
    network: Network, model: Model, units: list[list[int]], options: NetworkOptions
) -> tuple[Corrected, np.ndarray, np.ndarray]:
    """With few rows, each group gives way to its mean. Returns the estimates, their log10 q, and which are edges."""
    sums = np.zeros((len(network.cor), len(units)))
    for k, members in enumerate(units):
        sums[members, k] = 1
    covariance = sums.T @ network.cor @ sums
    cor = covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    each = standardised(network.usable.stats.sample, network.usable.kinds(options.transform))
    log10_p = shrunk_log10_p(standardised(each @ sums, "none"), cor, model, options)
    pcor = pairs_of(partial_correlation(shrunk(cor, model.shrinkage)))
    log10_q = benjamini_hochberg(log10_p)
    kept = (log10_q <= np.log10(options.fdr)) & (np.abs(pcor) >= (options.min_pcor or 0))
    return Corrected(pcor, pcor * np.nan, pcor * np.nan, log10_p), log10_q, kept


def _plain_edges(
    network: Network, model: Model, units: list[list[int]], options: NetworkOptions
) -> tuple[Corrected, np.ndarray, np.ndarray]:
    cor = network.cor
    model = replace(model, correction=_of_units(model.correction, cor, units))
    graph = estimates(model, constant(network.moments), len(network.moments), cor, options.confidence)
    pcor, sizes, corrected = run("Testing groups", graph)
    log10_q = benjamini_hochberg(np.maximum(significance.log10_p(pcor, sizes - len(cor) - 1), corrected.log10_p))
    kept = (log10_q <= np.log10(options.fdr)) & own_evidence(pcor, corrected, model.floor, options.fdr)
    return corrected, log10_q, kept


def group_edges(network: Network, groups: list[list[int]], options: NetworkOptions) -> dict[str, np.ndarray]:
    """Each group with each other group or single variable, strongest first."""
    if not groups:
        return _columns(text([]), text([]), *np.zeros((4, 0)), np.zeros(0, bool))
    names, model = network.usable.names, network.model
    grouped = {member for group in groups for member in group}
    units = sorted([*groups, *([j] for j in range(len(names)) if j not in grouped)])
    model = replace(model, neighbours=np.array([model.neighbours[members].max() for members in units]))
    corrected, log10_q, kept = (_shrunk_edges if model.shrinkage else _plain_edges)(network, model, units, options)

    labels = text(";".join(names[j] for j in members) for members in units)
    is_group = np.array([len(members) > 1 for members in units])
    a, b = np.triu_indices(len(units), 1)
    wanted = np.flatnonzero(is_group[a] | is_group[b])
    rows = wanted[by_strength(corrected.pcor[wanted])]
    columns = (labels[a], labels[b], corrected.pcor, corrected.low, corrected.high, log10_q, kept)
    return _columns(*(column[rows] for column in columns))


def _columns(*columns: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(GROUP_EDGES, columns, strict=True))
