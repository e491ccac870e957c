"""Cluster 3.0's adjustments, and its centroid linkage by uncentred correlation, in quadratic time."""

import heapq
from dataclasses import dataclass

import numpy as np


def unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-300)


def centred_and_normalised(rows: np.ndarray) -> np.ndarray:
    return unit_length(rows - np.median(rows, axis=1, keepdims=True))


@dataclass(frozen=True)
class Tree:
    """Nodes below `len(rows)` are rows. The i-th merge makes the node `len(rows)` + i."""

    rows: np.ndarray
    merges: np.ndarray
    distances: np.ndarray

    def leaves(self, node: int = -1) -> np.ndarray:
        """The rows under a node, by default the root, from left to right."""
        n, merges = len(self.rows), self.merges.tolist()
        found, todo = [], [node % (2 * n - 1)]
        while todo:
            if (top := todo.pop()) < n:
                found.append(top)
            else:
                todo += merges[top - n][::-1]
        return np.array(found)

    def branches(self, count: int, least: float, within: list[int] | None = None) -> list[int]:
        """Undoes the last merges until there are `count` branches with `least` rows or more, or none can be split.

        Centroid linkage joins its outliers last, so the plain top split can be one row against all the rest.
        """
        n, sizes = len(self.rows), [1] * len(self.rows)
        for a, b in self.merges.tolist():
            sizes.append(sizes[a] + sizes[b])
        tops, final = [(-node, node) for node in within or [2 * n - 2]], list[int]()
        heapq.heapify(tops)
        while tops and len(tops) + len(final) < count:
            node, top = heapq.heappop(tops)
            large = [child for child in self.merges[-node - n].tolist() if sizes[child] >= least] if -node >= n else []
            for child in large:
                heapq.heappush(tops, (-child, child if len(large) == 2 else top))
            final += [top] * (not large)
        return final + [top for _, top in tops]


class _Pending:
    """The clusters that are still to be merged.

    Each keeps its best partner. A merge can only spoil that, so it is sought again only if it would win.
    """

    def __init__(self, sums: np.ndarray, nodes: np.ndarray) -> None:
        self.sums, self.nodes = sums, nodes
        self.directions = np.ascontiguousarray(unit_length(sums).T)
        #: −∞ for a cluster that has been merged into another, and else 0.
        self.gone = np.zeros(len(sums))
        self.left = len(sums)
        self.best = np.full(len(sums), 2.0)
        self.partner = np.zeros(len(sums), np.intp)
        self.stale = np.ones(len(sums), bool)
        # Long rows take longer to fetch than to multiply, so several partners are sought at once.
        self.at_once = min(32, sums.shape[1] // 32)

    def _settle(self, i: int, likeness: np.ndarray) -> None:
        """From its products with all the directions."""
        likeness += self.gone
        likeness[i] = -np.inf
        self.partner[i] = likeness.argmax()
        self.best[i] = likeness[self.partner[i]]
        self.stale[i] = False

    def _seek(self, i: int) -> np.ndarray:
        self._settle(i, likeness := self.directions[:, i] @ self.directions)
        return likeness

    def _seek_likeliest(self) -> None:
        stale = np.flatnonzero(self.stale & (self.gone == 0))
        some = stale[np.argsort(-self.best[stale], kind="stable")[: self.at_once]]
        for i, likeness in zip(some.tolist(), self.directions[:, some].T @ self.directions, strict=True):
            self._settle(i, likeness)

    def _drop_merged(self) -> None:
        left = self.gone == 0
        self.partner = (np.cumsum(left) - 1)[self.partner[left]]
        self.directions = np.ascontiguousarray(self.directions[:, left])
        self.sums, self.nodes, self.gone, self.best, self.stale = (
            each[left] for each in (self.sums, self.nodes, self.gone, self.best, self.stale)
        )

    def merge_closest(self, node: int) -> tuple[tuple[int, int], float]:
        """Gives the two nodes that make this one, and their distance."""
        if self.left < 0.9 * len(self.gone):
            self._drop_merged()
        while self.stale[i := int(self.best.argmax())]:
            if self.at_once > 1:
                self._seek_likeliest()
            else:
                self._seek(i)
        i, j = sorted((i, int(self.partner[i])))
        merged = int(self.nodes[i]), int(self.nodes[j])
        distance = float(1 - self.directions[:, i] @ self.directions[:, j])
        self.nodes[i] = node
        self.gone[j] = self.best[j] = -np.inf
        self.left -= 1
        self.sums[i] += self.sums[j]
        self.directions[:, i] = unit_length(self.sums[i])
        self.stale |= (self.partner == i) | (self.partner == j)
        likeness = self._seek(i)
        closer = np.flatnonzero(likeness > self.best)
        self.best[closer], self.partner[closer], self.stale[closer] = likeness[closer], i, False
        return merged, distance


def centroid_linkage(rows: np.ndarray) -> Tree:
    """Merges the two clusters whose mean rows have the greatest uncentred correlation, until one is left."""
    n = len(rows)
    _, firsts, which = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    node, merges, distances = firsts.tolist(), [], []
    for row, twin in enumerate(which.tolist()):
        if row != firsts[twin]:
            merges.append((node[twin], row))
            distances.append(0.0)
            node[twin] = n + len(merges) - 1
    pending = _Pending(rows[firsts] * np.bincount(which)[:, None], np.array(node))
    while len(merges) < n - 1:
        pair, distance = pending.merge_closest(n + len(merges))
        merges.append(pair)
        distances.append(distance)
    return Tree(rows, np.array(merges).reshape(-1, 2), np.array(distances))


def labelled(tree: Tree, branches: list[int], others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The branch of each of the tree's rows, and of `others`. A row under none takes that with the nearest centroid."""
    members = [tree.leaves(node) for node in branches]
    centroids = unit_length(np.array([tree.rows[own].sum(axis=0) for own in members]))
    own_labels, other_labels = ((each @ centroids.T).argmax(axis=1) for each in (tree.rows, others))
    for label, own in enumerate(members):
        own_labels[own] = label
    return own_labels, other_labels
