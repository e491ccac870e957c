"""What replicates say of a mark: how noisy their pool is, and whether one of them belongs to another mark."""

from dataclasses import dataclass

import numpy as np

from histnet_dask.stats.ranks import doubled_ranks
from histnet_dask.stats.testing import fisher_z

#: Replicates that correlate less than this tell nothing of each other.
MIN_AGREEMENT = 0.05
#: Over so many regions with reads, chance does not bring the dispersion of two libraries down to this.
_MIN_FILLED, _MIN_DISPERSION = 200, 0.6


def counting_share(cor: np.ndarray, of_counts: np.ndarray) -> np.ndarray:
    """Each replicate's reliability from counting alone: 1 if unknown, and no less than their agreement shows."""
    return np.maximum(np.nan_to_num(of_counts, nan=1), cor.min() ** 2)


def extra_noise(cor: np.ndarray, of_counts: np.ndarray) -> np.ndarray:
    """Each replicate's noise beyond counting, over its signal. `of_counts` is its reliability from counting alone.

    Two replicates cannot tell whose noise it is, so they share it equally. Three or more can.
    """
    counting = 1 / of_counts - 1
    if len(cor) == 2:
        # Solves cor² (1 + counting₁ + x)(1 + counting₂ + x) = 1.
        half_gap = (counting[0] - counting[1]) / 2
        shared = np.sqrt(half_gap**2 + 1 / cor[0, 1] ** 2) - 1 - counting.mean()
        return np.full(2, max(0.0, shared))
    # Each correlation is the product of the two replicates' correlations with the true level.
    sums = np.log(cor).sum(axis=1)
    log_loadings = (sums - sums.sum() / (2 * len(cor) - 2)) / (len(cor) - 2)
    return np.maximum(np.exp(-2 * log_loadings) - 1 - counting, 0)


def pooled_reliability(of_counts: np.ndarray) -> float:
    """What counting leaves of the sum of some replicates: their signals over their noise add up."""
    own = np.minimum(of_counts, 0.999)
    signal = (own / (1 - own)).sum()
    return float(signal / (1 + signal))


def are_dependent(first: np.ndarray, second: np.ndarray, are_counts: bool) -> bool:
    """Whether two replicates agree better than two libraries can, as a copy or a pool does with its part.

    Two libraries split a region's reads at least as unevenly as a binomial would, so their index of dispersion is 1
    or more. Of values that are no counts, only a copy can be told, in whichever units.
    """
    both = ~np.isnan(first) & ~np.isnan(second) & ((first != 0) | (second != 0))
    first, second = first[both], second[both]
    if len(first) < _MIN_FILLED or not first.any() or not second.any():
        return False
    if not are_counts:
        return bool(np.array_equal(doubled_ranks(first), doubled_ranks(second)))
    totals = first + second
    share = first.sum() / totals.sum()
    dispersion = np.mean((first - share * totals) ** 2 / totals) / (share * (1 - share))
    return bool(dispersion < _MIN_DISPERSION)


@dataclass(frozen=True)
class Mislabelled:
    """A track, the track of another mark that it is like, and its own most alike replicate."""

    track: int
    like: int
    sibling: int


def swaps(cor: np.ndarray, marks: np.ndarray, of_counts: np.ndarray, rows: int) -> list[Mislabelled]:
    """The replicates that plainly belong to another mark. `marks` has each track's; `of_counts` is NaN if unknown."""
    # A shallow replicate agrees less with everything, which is no sign of a swap.
    reliability = np.where(np.isnan(of_counts), 1, np.maximum(of_counts, 0.2))
    scale = 1 / np.sqrt(np.outer(reliability, reliability))
    alike = np.minimum(cor * scale, 0.98)
    error = scale * (1 - cor**2) / np.sqrt(rows)
    is_sibling = (marks[:, None] == marks) & ~np.eye(len(marks), dtype=bool)
    siblings = np.where(is_sibling, cor * scale, -np.inf).argmax(axis=1)
    agreement = np.where(is_sibling.any(axis=1), alike[np.arange(len(marks)), siblings], np.nan)

    found = []
    for track in np.flatnonzero(is_sibling.any(axis=1) & (marks[:, None] != marks).any(axis=1)):
        sibling = siblings[track]
        like = int(np.where(marks != marks[track], cor[track] * scale[track], -np.inf).argmax())
        own, other = agreement[track], alike[track, like]
        margin = max(0.1, 5 * np.hypot(error[track, sibling], error[track, like]))
        if other < 0.4 or other - own < margin or fisher_z(other) - fisher_z(own) < 0.45:
            continue
        # Related marks are alike too. This one must be as alike as that mark's own replicates, or nearly a copy.
        if other < (0.8 if np.isnan(agreement[like]) else agreement[like] - 0.05):
            continue
        # A sibling that is merely noisy has this track's pattern, fainter. One of another mark has its own.
        third = np.ones(len(marks), bool)
        third[[track, sibling]] = False
        has_own_pattern = (np.abs(alike[sibling]) - np.abs(alike[track]) > margin)[third].any()
        if has_own_pattern or own < other / 2:
            found.append(Mislabelled(int(track), like, int(sibling)))
    return found


def different_units(first: np.ndarray, second: np.ndarray) -> str:
    """How samples of two replicates show that they are not on one scale; nothing if they may be."""
    both = [values[~np.isnan(values)] for values in (first, second)]
    filled = [values[values != 0] for values in both]
    if min(map(len, filled)) < 3:
        return ""
    whole = [bool((values % 1 == 0).all() and values.min() >= 0) for values in both]
    if whole[0] != whole[1]:
        return "one has whole counts and the other has not"
    negative = [np.mean(values < 0) for values in filled]
    if min(negative) == 0 and max(negative) > 0.1:
        return "one has negative values, as logs do, and the other has not"
    if whole[0] or min(map(len, filled)) < 100:
        return ""
    low, middle, upper, top = np.transpose([np.quantile(values, [0.05, 0.5, 0.75, 0.99]) for values in filled])
    spreads = upper - low
    if spreads.min() > 0 and spreads.max() > 10 * spreads.min():
        return f"one's values spread {spreads.max() / spreads.min():,.0f} times as far as the other's"
    tails = (top - middle) / np.maximum(spreads, 1e-300)
    if spreads.min() > 0 and tails.max() > 5 * tails.min():
        return "one has a long tail that the other lacks, as if it were a log"
    return ""
