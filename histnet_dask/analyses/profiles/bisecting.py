"""Bisecting k-means (Steinbach, Karypis and Kumar 2000). Each split starts from a principal axis."""

import numpy as np

_MAX_STEPS = 100


def _spread(rows: np.ndarray) -> float:
    return float(rows.var(axis=0).sum() * len(rows))


def _halved(rows: np.ndarray) -> np.ndarray:
    """Which rows are in the half that has more of the marks."""
    centred = rows - rows.mean(axis=0)
    upper = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    for _ in range(_MAX_STEPS):
        high = upper @ centred / upper.sum()
        low = -high * upper.sum() / (~upper).sum()
        before, upper = upper, centred @ (high - low) > (high @ high - low @ low) / 2
        if np.array_equal(before, upper):
            break
    return upper if high.sum() > low.sum() else ~upper


def bisected(rows: np.ndarray, count: int, others: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Splits the most spread cluster until there are `count`, or all rows of each are alike.

    Returns the cluster of each of `rows`; that of each of `others`, which follow the nearer centre at each split; and
    for each cluster, its side of the first split. Clusters that come from one are numbered side by side.
    """
    parts, sides, spreads = [(np.arange(len(rows)), np.arange(len(others)))], [0], [_spread(rows)]
    while len(parts) < count and spreads[i := int(np.argmax(spreads))] > 1e-9:
        own, following = parts[i]
        upper = _halved(rows[own])
        high, low = rows[own[upper]].mean(axis=0), rows[own[~upper]].mean(axis=0)
        goes_up = (others @ (high - low))[following] > (high @ high - low @ low) / 2
        sides[i : i + 1] = [0, 1] if len(parts) == 1 else [sides[i]] * 2
        parts[i : i + 1] = (own[upper], following[goes_up]), (own[~upper], following[~goes_up])
        spreads[i : i + 1] = _spread(rows[own[upper]]), _spread(rows[own[~upper]])
    of_rows, of_others = np.zeros(len(rows), np.int64), np.zeros(len(others), np.int64)
    for label, (own, following) in enumerate(parts):
        of_rows[own], of_others[following] = label, label
    return of_rows, of_others, np.array(sides)
