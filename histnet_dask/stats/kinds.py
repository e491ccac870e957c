"""The kind of a track, from its values. Readers settle it once, and analyses are told."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from histnet_dask.stats.columns import ColumnStats, Histogram, occurrences
from histnet_dask.stats.poisson import fit_mixtures
from histnet_dask.stats.scores import histogram_of, standardised

COUNTS, SIGNAL, PEAKS, LEVELS, FRACTION = "counts", "signal", "peaks", "levels", "fraction"
#: A track is mostly empty if this share of its values are 0.
_MIN_ZEROS = 0.5
#: Levels are so few values, or whole numbers up to the greatest percentage.
_MAX_LEVELS, _PERCENT = 10, 100
#: Fewer values do not show that a track stops at 2.
_MIN_VALUES = 100
#: Two tracks go together if their correlation is so many standard errors from 0.
_RELATED = 5
#: Every float beyond this is whole.
_MAX_WHOLE = 2**53
#: Whole numbers under this are tallied exactly. Greater ones go by their first 12 binary digits, as a float32 has them.
_EXACT = 4096
_SHIFT = int(np.float32(_EXACT).view(np.int32) >> 12) - _EXACT


@dataclass
class Tally:
    """What settles the kind of a track, gathered a batch at a time. The order of the rows does not matter."""

    values: int = 0
    zeros: int = 0
    low: float = np.inf
    high: float = -np.inf
    whole: bool = True
    #: Enough of its distinct values to tell it from levels.
    some: set[float] = field(default_factory=set)
    #: While it `is_whole`: how often each class of values occurs.
    classes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def see(self, values: np.ndarray, times: np.ndarray | None = None) -> None:
        """None of them may be missing. With `times`, each stands for so many."""
        if not len(values):
            return
        self.low, self.high = min(self.low, float(values.min())), max(self.high, float(values.max()))
        self.whole = self.whole and (values.dtype.kind != "f" or bool((values == np.rint(values)).all()))
        self.values += len(values) if times is None else int(times.sum())
        if self.is_whole:
            if times is None and self.high < _EXACT:
                classes = occurrences(values, self.high)
            else:
                classes = np.bincount(_classes(values), times).astype(np.int64, copy=False)
            self.zeros += int(classes[0])
            self.classes = _added(classes, self.classes)
        elif self.low <= 0:
            self.zeros += int(np.count_nonzero(values == 0) if times is None else times[values == 0].sum())
        if not self.is_graded:
            self.some.update(pd.unique(values[:_EXACT])[: _MAX_LEVELS + 1].tolist())
        if not self.is_graded:
            self.some.update(pd.unique(values)[: _MAX_LEVELS + 1].tolist())

    def joined(self, other: "Tally") -> "Tally":
        """Of the values of both."""
        classes = _added(self.classes, other.classes)
        low, high = min(self.low, other.low), max(self.high, other.high)
        some = self.some if self.is_graded else self.some | other.some
        return Tally(
            self.values + other.values, self.zeros + other.zeros, low, high, self.whole and other.whole, some, classes
        )

    @classmethod
    def of(cls, stats: ColumnStats, j: int) -> "Tally":
        """From a variable's column statistics. Where it has too many values for a histogram, the sample stands in."""
        (tally := cls()).see(*(stats.histograms[j] or histogram_of(stats.sample[:, j])))
        if stats.histograms[j] is None and not tally.is_graded:
            # The sample has missed nearly all its values.
            tally.whole, tally.some = False, set(range(_MAX_LEVELS + 1))
        exact = int(stats.rows - stats.missing[j]), int(stats.zeros[j]), float(stats.low[j]), float(stats.high[j])
        tally.values, tally.zeros, tally.low, tally.high = exact
        return tally

    @property
    def histogram(self) -> Histogram:
        """Of whole numbers."""
        seen = np.flatnonzero(self.classes)
        rounded = ((seen + _SHIFT) << 12).astype(np.int32).view(np.float32)
        return np.where(seen < _EXACT, seen, rounded).astype(np.float64), self.classes[seen]

    @property
    def is_whole(self) -> bool:
        """Whether it has values, all of them whole and not negative."""
        return self.whole and 0 <= self.low <= self.high < _MAX_WHOLE

    @property
    def is_graded(self) -> bool:
        return len(self.some) > _MAX_LEVELS

    @property
    def is_mostly_empty(self) -> bool:
        return self.low == 0 and self.zeros >= _MIN_ZEROS * self.values


def _added(*counts: np.ndarray) -> np.ndarray:
    short, long = sorted(counts, key=len)
    total = long.copy()
    total[: len(short)] += short
    return total


def _classes(values: np.ndarray) -> np.ndarray:
    return np.where(values < _EXACT, values, (values.astype(np.float32).view(np.int32) >> 12) - _SHIFT).astype(np.intp)


def _has_ceiling(histogram: Histogram) -> bool:
    values, counts = histogram
    return bool(values[-1] == _PERCENT or counts[-1] > 2 + counts[1:].sum() / 200)


def _are_rounded_peaks(tally: Tally) -> bool:
    """Mostly empty counts have stray reads, which make 1 by far the commonest value above 0. Levels have a ceiling."""
    values, counts = tally.histogram
    has_strays = counts[values == 1].sum() > counts[(values >= 2) & (values <= 5)].sum() / 2
    is_open = tally.high > _PERCENT or not _has_ceiling(tally.histogram)
    return bool(tally.is_mostly_empty and tally.is_graded and not has_strays and is_open)


def _like_percentages(histogram: Histogram) -> bool:
    """Counts have a long right tail: at least that of a negative binomial with their mean and variance."""
    values, counts = histogram
    shares = counts / counts.sum()
    mean = shares @ values
    variance = shares @ (values - mean) ** 2
    if not (60 <= values[-1] <= _PERCENT and mean >= 8 and variance > 0):
        return False
    skew = shares @ (values - mean) ** 3 / variance**1.5
    least = (2 * variance / mean - 1) / np.sqrt(variance)
    return bool(skew < 0.9 * least - 3 * np.sqrt(6 / counts.sum()))


def _of_whole_numbers(tally: Tally) -> str:
    """Empty where it is counts only if a mixture of Poissons fits it."""
    if _are_rounded_peaks(tally):
        return PEAKS
    if _like_percentages(tally.histogram):
        return FRACTION
    if tally.high <= 2 and tally.values >= _MIN_VALUES:
        return LEVELS
    # They may have been cut off from below, by a filter.
    return COUNTS if tally.high > _PERCENT and tally.is_graded and not _has_ceiling(tally.histogram) else ""


def _of_amounts(tally: Tally) -> str:
    if not tally.is_graded:
        return LEVELS if tally.values >= _MIN_VALUES else SIGNAL
    if tally.is_mostly_empty:
        return PEAKS
    return FRACTION if 0 <= tally.low <= tally.high <= 1 else SIGNAL


def kinds_of(tallies: Sequence[Tally], may_be_counts: bool = True) -> list[str]:
    """Each track's kind. Whole numbers are counts if a mixture of Poissons could have given them."""
    kinds = [_of_whole_numbers(own) if may_be_counts and own.is_whole else _of_amounts(own) for own in tallies]
    in_doubt = [j for j, kind in enumerate(kinds) if not kind]
    for j, mixture in zip(in_doubt, fit_mixtures([tallies[j].histogram for j in in_doubt]), strict=True):
        kinds[j] = COUNTS if mixture.fits else LEVELS if tallies[j].high <= _PERCENT else _of_amounts(tallies[j])
    return kinds


def kind_of_pool(kinds: Sequence[str], are_whole: bool) -> str:
    """From those of a mark's tracks. A shallow replicate of counts can look like levels."""
    if len(set(kinds)) == 1:
        return kinds[0]
    return COUNTS if COUNTS in kinds and are_whole else PEAKS if PEAKS in kinds else SIGNAL


def on_shared_scale(kinds: Sequence[str], guessed: np.ndarray, highs: np.ndarray, sample: np.ndarray) -> list[str]:
    """The kinds, with levels for those `guessed` counts that go with levels, and stay under the ceiling of those.

    In a table of how many of 20 bins are on, a rare mark never meets the ceiling, and its own values could be reads.
    """
    found = np.array(kinds, object)
    ceilings, tracks = np.unique(highs[(found == LEVELS) & (highs > 2)], return_counts=True)
    levels = np.flatnonzero((found == LEVELS) & np.isin(highs, ceilings[tracks > 1]))
    in_doubt = np.flatnonzero((found == COUNTS) & guessed & (highs <= highs[levels].max(initial=0)))
    if len(in_doubt):
        cor = standardised(sample[:, in_doubt]).T @ standardised(sample[:, levels]) / len(sample)
        related = np.abs(cor) > _RELATED / np.sqrt(len(sample))
        found[in_doubt[(related & (highs[in_doubt, None] <= highs[levels])).any(axis=1)]] = LEVELS
    return list(found)


def have_rare_strengths(stats: ColumnStats) -> np.ndarray:
    """Which variables are mostly 0 and graded above that. Ranks would reduce such peaks to on or off."""
    graded = [own is None or len(own[0]) > _MAX_LEVELS for own in stats.histograms]
    return np.asarray((stats.low == 0) & (stats.zeros >= _MIN_ZEROS * (stats.rows - stats.missing)) & graded)


def objection(kind: str, tally: Tally) -> str:
    """Why these values cannot be of this kind; empty if they can."""
    if kind in (COUNTS, PEAKS, FRACTION) and tally.low < 0:
        return f"it has negative values, down to {tally.low:g}"
    if kind == COUNTS and not tally.whole:
        return "it has values that are no whole numbers"
    if kind == FRACTION and tally.high > _PERCENT:
        return f"it has values of up to {tally.high:g}, which is over 100%"
    return ""
