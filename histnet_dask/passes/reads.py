"""Which of a dataset's variables are counts of reads, and what the regions' lengths do to them."""

from dataclasses import dataclass

import numpy as np

from histnet_dask.passes.digests import KB
from histnet_dask.passes.source import Source
from histnet_dask.stats.kinds import COUNTS, Tally, kinds_of, objection, on_shared_scale


@dataclass(frozen=True)
class Reads:
    """Arrays have an entry for each of the dataset's variables."""

    is_reads: np.ndarray
    #: The values are the counts over the region's length in kb to this power.
    powers: np.ndarray

    def counts(self, values: np.ndarray, kb: np.ndarray) -> np.ndarray:
        """Rows × variables, with every division by length undone."""
        counts = values.astype(np.float64)
        for j in np.flatnonzero(self.powers):
            counts[:, j] = np.rint(counts[:, j] * kb ** self.powers[j])
        return counts


def _are_per_kb(source: Source) -> np.ndarray:
    """For each variable, whether it is counts that were stored over their regions' lengths."""
    kb = source.digest.beside.get(KB)
    if kb is None or not source.dataset.attrs.get("per_kb"):
        return np.zeros(len(source.variables), bool)
    counts = source.stats.sample * kb[:, None]
    fractional = np.abs(counts - np.rint(counts)) > 1e-6 * np.maximum(counts, 1)
    return np.asarray((source.kinds == COUNTS) & ~fractional.any(axis=0))


def settled_kinds(source: Source) -> np.ndarray:
    """Of a dataset in memory, which may have been through a user's hands. A kind holds while the values allow it."""
    kinds, per_kb = source.kinds, _are_per_kb(source)
    tallies = [Tally.of(source.stats, j) for j in range(len(kinds))]
    open_ = [j for j, kind in enumerate(kinds) if not kind or (objection(kind, tallies[j]) and not per_kb[j])]
    kinds[open_] = kinds_of([tallies[j] for j in open_])
    guessed = np.isin(np.arange(len(kinds)), open_)
    return np.array(on_shared_scale(list(kinds), guessed, source.stats.high, source.stats.sample), object)


def stored_reads(source: Source) -> Reads:
    return Reads(source.kinds == COUNTS, _are_per_kb(source).astype(np.float64))


def _are_uneven(kb: np.ndarray) -> bool:
    return len(kb) > 0 and bool(np.log(kb).std() > 0.05 and np.mean(kb != np.median(kb)) > 0.02)


def _growth(counts: np.ndarray, kb: np.ndarray) -> float:
    """The power of length that the counts grow with: 1 if in proportion, 0 if not at all, as in fixed windows."""
    order = np.argsort(kb[~np.isnan(counts)], kind="stable")
    counts, kb = counts[~np.isnan(counts)][order], kb[~np.isnan(counts)][order]
    if len(counts) < 50:
        return 1.0
    classes = np.array_split(np.arange(len(counts)), 8)
    # Capped within each class of lengths, so that a few towering regions decide nothing.
    means = np.array([np.minimum(counts[c], np.quantile(counts[c], 0.98) + 1).mean() for c in classes])
    lengths = np.array([np.log(kb[c].mean()) for c in classes])
    if (means <= 0).any() or np.ptp(lengths) == 0:
        return 1.0
    slope = float(np.polyfit(lengths, np.log(means), 1)[0])
    return 0.0 if slope < 0.25 else 1.0 if slope > 0.75 else round(slope, 1)


def divided(values: np.ndarray, kb: np.ndarray, powers: np.ndarray) -> np.ndarray:
    result = values.astype(np.result_type(values.dtype, np.float32))
    for j in np.flatnonzero(powers):
        result[:, j] = values[:, j] / kb ** powers[j]
    return result


def length_powers(sample: np.ndarray, kb: np.ndarray | None, reads: Reads) -> np.ndarray:
    """For each variable, the power of its regions' lengths to divide it by. Only raw counts have one."""
    powers = np.zeros(len(reads.powers))
    if kb is not None and _are_uneven(kb):
        raw = np.flatnonzero(reads.is_reads & (reads.powers == 0))
        powers[raw] = [_growth(sample[:, j].astype(np.float64), kb) for j in raw]
    return powers
