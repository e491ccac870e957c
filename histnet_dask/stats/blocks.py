"""Blocks of related rows, and the groups that they are dealt into.

Neighbouring regions are alike, so a fold or a resample must take or leave them together.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from histnet_dask.stats.columns import transposed
from histnet_dask.stats.hashing import NO_KEY, mix
from histnet_dask.stats.ranks import doubled_ranks

MEGABASE = 1_000_000
MIN_BLOCKS = 50
MAX_GROUPS = 200


@dataclass(frozen=True)
class Blocks:
    """A rule for blocks: `size` bases of a chromosome, one value of `column`, or `size` adjacent rows."""

    kind: Literal["genome", "label", "run"]
    size: int = 1
    column: str | None = None
    #: Whether a block can hold several rows.
    shared: bool = True
    #: For runs of another table's rows: its ids' keys, sorted, and the run that each is in.
    borrowed: tuple[np.ndarray, np.ndarray] | None = field(default=None, compare=False)

    def __str__(self) -> str:
        if not self.shared:
            return "each row alone"
        if self.kind == "label":
            return f"rows with the same {self.column}"
        if self.kind == "run":
            return f"runs of {self.size:,} adjacent rows"
        scale, unit = next(pair for pair in ((MEGABASE, "Mb"), (1000, "kb"), (1, "bp")) if self.size >= pair[0])
        return f"{self.size / scale:g} {unit} of a chromosome"

    def keys(self, first_row: int, rows: int, labels: np.ndarray | None, at: np.ndarray | None) -> np.ndarray:
        """A uint64 per row, equal within a block, from its label's key and its position on the chromosome."""
        if labels is None:
            return np.arange(first_row, first_row + rows, dtype=np.uint64) // np.uint64(self.size)
        unknown = labels == NO_KEY
        if self.borrowed is not None:
            ids, runs = self.borrowed
            place = np.minimum(np.searchsorted(ids, labels), len(ids) - 1)
            own = ~(np.arange(first_row, first_row + rows, dtype=np.uint64) // np.uint64(self.size))
            return np.where((ids[place] == labels) & ~unknown, runs[place], own)
        if at is not None:
            if at.dtype.kind == "f":
                unknown |= np.isnan(at)
                at = np.nan_to_num(at)
            labels = labels + (at.astype(np.int64) // self.size).view(np.uint64)
        if unknown.any():
            labels = np.where(unknown, np.arange(first_row, first_row + rows, dtype=np.uint64), labels)
        return labels


def deal(keys: np.ndarray, groups: int, seed: int) -> np.ndarray:
    """The group of each row, from 0 to `groups` − 1 (at most 255), by a seeded hash of its block's key."""
    changes = np.flatnonzero(keys[1:] != keys[:-1]) + 1
    if len(changes) < len(keys) // 4:
        starts = np.concatenate([[0], changes])
        return np.repeat(deal(keys[starts], groups, seed), np.diff(starts, append=len(keys)))
    return ((mix(keys, seed) >> np.uint64(32)) * np.uint64(groups) >> np.uint64(32)).astype(np.uint8)


def neighbour_correlations(sample: np.ndarray, sample_rows: np.ndarray) -> np.ndarray:
    """Per variable, the rank correlation of adjacent rows; 0 where it is too weak to be sure of."""
    first = np.flatnonzero(np.diff(sample_rows) == 1)
    lagged = np.zeros(sample.shape[1])
    for j, column in enumerate(transposed(sample) if len(first) else []):
        present, ranks = ~np.isnan(column), np.zeros(len(column))
        ranks[present] = doubled_ranks(column[present]) - (np.count_nonzero(present) + 1.0)
        here, after = ranks[first], ranks[first + 1]
        lagged[j] = here @ after / (np.sqrt((here @ here) * (after @ after)) or 1.0)
    return np.where(lagged < max(0.05, 4 / np.sqrt(max(1, len(first)))), 0, np.minimum(lagged, 0.9999))


def reach(neighbours: np.ndarray) -> float:
    """Over about how many rows two variables are both alike. Two are enough to make a false edge."""
    second = float(np.sort(neighbours)[-2:][0])
    return (1 + second) / (1 - second)


def run_length(neighbours: np.ndarray, rows: int) -> int:
    """How many adjacent rows should form a block: many times the reach, as far as that leaves MIN_BLOCKS."""
    if reach(neighbours) == 1:
        return 1
    return max(2, int(min(max(rows / 1000, 20 * reach(neighbours)), rows / MIN_BLOCKS)))
