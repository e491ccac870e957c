"""What the numbers of each track come to. Arrays have an entry for each track."""

from dataclasses import dataclass

import numpy as np

from histnet_dask.drawing.words import count
from histnet_dask.passes.noise import MIN_RELIABILITY
from histnet_dask.passes.tracks import Tracks
from histnet_dask.stats.replicates import (
    MIN_AGREEMENT,
    different_units,
    pooled_reliability,
)

PASS, WARN, FAIL = "pass", "warn", "fail"
UNMEASURED = "No problems were found."
#: A mark whose pool is less reliable than this is shallow.
_SHALLOW = 0.5
#: Correlations of true levels: replicates should be above the first, and a mark and its input below the second.
_AGREE, _LIKE_INPUT = 0.5, 0.95


@dataclass(frozen=True)
class Measures:
    roles: np.ndarray
    depth: np.ndarray
    reliability: np.ndarray
    #: The most alike replicate and control, or −1.
    sibling: np.ndarray
    control: np.ndarray
    #: Of all the dataset's rows, those in which its mark is not 0; none if the mark is constant.
    regions: np.ndarray
    #: Whether the dataset's condition perturbs its mark.
    is_target: np.ndarray


def _true_correlation(tracks: Tracks, i: int, j: int, reliability: np.ndarray) -> float:
    return float(tracks.cor[i, j] / np.sqrt(np.maximum(np.nan_to_num(reliability[[i, j]], nan=1), 0.1).prod()))


def verdict(tracks: Tracks, i: int, measures: Measures) -> tuple[str, str]:
    """The verdict on a track, and its reason. A knock-out that works leaves its target nothing but noise."""
    grade, reason = _verdict(tracks, i, measures)
    if grade == FAIL and measures.is_target[i] and not any(swap.track == i for swap in tracks.swaps):
        return WARN, "It has next to no signal. That is expected if this condition, whose target it is, removed it."
    return grade, reason


def _verdict(tracks: Tracks, i: int, measures: Measures) -> tuple[str, str]:
    values, own = tracks.sample[:, i], measures.reliability[i]
    sibling, control = measures.sibling[i], measures.control[i]
    if len(np.unique(values[~np.isnan(values)])) < 2:
        if measures.regions[i] and sibling < 0 and not np.nan_to_num(values).any():
            return WARN, f"It has signal in only {count(measures.regions[i], 'region')}, too few to check it by."
        return WARN, "It has one value, or none, in the rows that were looked at."
    if swap := next((swap for swap in tracks.swaps if swap.track == i), None):
        return FAIL, f"It {tracks.describe(swap)}"
    if own < MIN_RELIABILITY and measures.roles[i] == "control":
        return PASS, "It is flat but for counting noise, so it shows no bias to allow for."
    if own < MIN_RELIABILITY:
        return (
            FAIL,
            f"It is all noise: its reliability is {own:.2f}. Sequence deeper, use wider regions, or leave it out.",
        )
    if (twin := tracks.dependent(tracks.marks[i]).get(i)) is not None:
        return WARN, (
            f"It agrees with {tracks.names[twin]} better than two libraries can, so one is a copy or a pool of the "
            "other. They were not taken as replicates. Leave one out."
        )
    if sibling >= 0:
        name, agreement = tracks.names[sibling], tracks.cor[i, sibling]
        at_fault = measures.reliability[sibling] < MIN_RELIABILITY or any(s.track == sibling for s in tracks.swaps)
        if at_fault:
            return WARN, f"Its replicate {name} fails, so nothing confirms it."
        if _true_correlation(tracks, i, sibling, tracks.of_counts) < _AGREE:
            grade = FAIL if agreement < 4 * MIN_AGREEMENT else WARN
            return grade, f"It correlates only {agreement:.2f} with its replicate {name}."
        if not tracks.reads.is_reads[i] and (how := different_units(values, tracks.sample[:, sibling])):
            return WARN, f"It is not on the scale of {name}: {how}."
    if control >= 0 and measures.roles[i] == "mark":
        by_chance = 2 / np.sqrt(len(values) * np.nan_to_num(measures.reliability[[i, control]], nan=1).prod() + 1e-9)
        if _true_correlation(tracks, i, control, measures.reliability) - by_chance > _LIKE_INPUT:
            return WARN, f"It shows little that {tracks.names[control]} does not: the pull-down may have failed."
    if pooled_reliability(tracks.of_counts[tracks.independent(tracks.marks[i])]) < _SHALLOW:
        return WARN, f"It is shallow: at {measures.depth[i]:.2g} reads a region, most of it is counting noise."
    if sibling >= 0:
        return PASS, f"It correlates {tracks.cor[i, sibling]:.2f} with its replicate {tracks.names[sibling]}."
    if np.isfinite(own):
        return PASS, f"Counting noise is {1 - own:.0%} of it. It has no replicate to show other noise."
    return PASS, UNMEASURED
