"""Near-copies and complexes, which share an edge out until none of them has it; and their edges as groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from histnet_dask.analyses.spcn.estimators import Estimates, Estimator
from histnet_dask.analyses.spcn.schema import GROUP_EDGES
from histnet_dask.analyses.spcn.significance import by_strength, pairs_of
from histnet_dask.analyses.spcn.uncertainty import Moments
from histnet_dask.clusters.passes import Pass, known
from histnet_dask.stats.tables import text

#: A group's true levels correlate by at least this; among peak tracks, whose peaks are called apart, by the second.
_MIN_COR, _MIN_COR_OF_PEAKS = 0.7, 0.5
#: In 1 − correlation, it is at most this far across as it is from the rest, and has no core that is this much closer.
_APART, _CORE = 0.7, 0.5
#: Its members are on average at most this far apart as the nearest other variable is from any of them.
_NEAREST = 0.9


def _stands_apart(members: list[int], distances: np.ndarray) -> bool:
    """Unlike a stretch of a chain, whose ends are as close to the next variables as they are to it."""
    own = distances[members]
    return bool(pairs_of(own[:, members]).mean() < _NEAREST * np.delete(own, members, axis=1).min())


def _groups_under(root: Any, distances: np.ndarray, most: np.ndarray) -> list[list[int]]:
    """`most` has, for each variable, the farthest across that a group with it can be."""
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
        is_close = node.dist <= min(most.max(), _APART * outer) and node.dist <= most[node.pre_order()].min()
        if is_close and not has_core and _stands_apart(node.pre_order(), distances):
            found.append(sorted(node.pre_order()))
        else:
            pending += [(node.left, node.dist), (node.right, node.dist)]
    return sorted(found)


def find_groups(estimator: Estimator, cor: np.ndarray) -> list[list[int]]:
    """Sets of variables that are close together and apart from the rest, by average linkage of their true levels."""
    cor, margin = estimator.likeness(cor)
    signal = np.sqrt(1 - estimator.correction.noise)
    square = np.clip(1 - cor / np.outer(signal, signal), 0.01, 2).round(10)
    distances = pairs_of(square)
    most = 1 - np.tanh(np.arctanh(np.where(estimator.is_peaks, _MIN_COR_OF_PEAKS, _MIN_COR)) + margin)
    if distances.min() > most.max():
        return []
    # It takes a tenth of a second to load.
    from scipy.cluster.hierarchy import linkage, to_tree

    return _groups_under(to_tree(linkage(distances, "average")), square, most)


@dataclass(frozen=True)
class Units:
    """A network's groups and single variables, and the pairs among them, in the order of np.triu_indices."""

    members: list[list[int]]
    names: np.ndarray
    estimator: Estimator
    estimates: Estimates
    log10_q: np.ndarray
    kept: np.ndarray

    @property
    def has_group(self) -> np.ndarray:
        """Which pairs have a group at an end."""
        is_group = np.array([len(own) > 1 for own in self.members])
        return pairs_of(is_group[:, None] | is_group)


def grouping(
    estimator: Estimator, moments: Moments, names: list[str], groups: list[list[int]], compared: bool
) -> Pass[Units | None]:
    """None without groups."""
    if not groups:
        return known(None)
    grouped = {member for group in groups for member in group}
    members = sorted([*groups, *([j] for j in range(len(names)) if j not in grouped)])
    of_units = estimator.for_units(moments.cor, members)

    def units(found: Estimates) -> Units:
        log10_q = of_units.log10_q(found)
        kept = (log10_q <= np.log10(estimator.options.fdr)) & of_units.is_large(found)
        return Units(members, text(";".join(names[j] for j in own) for own in members), of_units, found, log10_q, kept)

    return Pass("Testing groups", of_units.estimates(moments, compared), units)


def group_edges(units: Units | None) -> dict[str, np.ndarray]:
    """Each group with each other group or single variable, strongest first."""
    if units is None:
        return dict(zip(GROUP_EDGES, (text([]), text([]), *np.zeros((4, 0)), np.zeros(0, bool)), strict=True))
    corrected, (a, b) = units.estimates.corrected, np.triu_indices(len(units.names), 1)
    wanted = np.flatnonzero(units.has_group)
    rows = wanted[by_strength(corrected.pcor[wanted])]
    columns = units.names[a], units.names[b], corrected.pcor, corrected.low, corrected.high, units.log10_q, units.kept
    return {name: column[rows] for name, column in zip(GROUP_EDGES, columns, strict=True)}
