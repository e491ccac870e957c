"""Ranks with ties averaged. They are kept doubled, so that they are whole numbers."""

import numpy as np


def doubled_ranks_of_counts(counts: np.ndarray) -> np.ndarray:
    """Twice the rank of each of the sorted distinct values that occur `counts` times."""
    return 2 * np.cumsum(counts) - counts + 1


def doubled_ranks(values: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Twice the rank of each value, where each stands for `counts` copies of itself (one by default)."""
    if not len(values):
        return np.zeros(0, np.int64)
    order, ordered = sort_with_order(values)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    lengths = np.diff(starts, append=len(values))
    totals = lengths if counts is None else np.add.reduceat(counts[order], starts, dtype=np.int64)
    each = doubled_ranks_of_counts(totals)
    ranks = np.empty(len(values), np.int64)
    ranks[order] = each if len(starts) == len(values) else np.repeat(each, lengths)
    return ranks


def sort_with_order(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(order, values[order]) for an order that sorts the values."""
    if values.dtype == np.float32:
        # Value and position packed into one integer sort several times faster than argsort.
        bits = values.view(np.int32)
        packed = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64)
        packed <<= 32
        packed |= np.arange(len(values))
        packed.sort()
        order = np.bitwise_and(packed, 0xFFFFFFFF, out=packed)
    else:
        order = np.argsort(values)
    return order, values[order]
