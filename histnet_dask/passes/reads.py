"""Which of a dataset's variables are counts of reads, and what the regions' lengths do to them."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from dask.delayed import Delayed

from histnet_dask.clusters.graph import task
from histnet_dask.passes.source import Source
from histnet_dask.passes.views import Changed
from histnet_dask.stats.columns import Histogram
from histnet_dask.stats.poisson import are_large_counts, is_whole, like_counts
from histnet_dask.stats.scores import histogram_of

#: Past this many rows, a look at both ends of the table first tells whether the regions are bins of one length.
_LONG_TABLE, _END_ROWS = 1_000_000, 2000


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


def histogram(source: Source, j: int) -> Histogram:
    """A variable's, of all its rows or, where it has too many values, of the sample."""
    return source.stats.histograms[j] or histogram_of(source.stats.sample[:, j])


def whole_histograms(source: Source) -> dict[int, Histogram]:
    """Those of the variables that have only whole numbers, none of them negative."""
    first = source.stats.sample[:100]
    may_be_whole = np.flatnonzero(~(first > np.floor(first)).any(axis=0)).tolist()
    return {j: own for j in may_be_whole if is_whole(own := histogram(source, j))}


def length_columns(numeric: Collection[str]) -> list[str]:
    """Those of these numeric columns that give the regions' lengths."""
    return ["length"] if "length" in numeric else ["start", "end"] if "start" in numeric and "end" in numeric else []


def _length_columns(source: Source) -> list[str]:
    return length_columns([name for name in source.labels if source.dataset[name].dtype.kind in "iuf"])


def kb_of(*columns: np.ndarray) -> np.ndarray:
    """From the values of the `length_columns`."""
    bases = columns[0] if len(columns) == 1 else columns[1].astype(np.float64) - columns[0]
    # A region of unknown length is left as it is.
    return np.maximum(np.nan_to_num(bases, nan=1000), 1) / 1000


def kb_at(source: Source, rows: np.ndarray) -> np.ndarray | None:
    """The lengths of these regions, where the dataset has them."""
    names = _length_columns(source)
    return kb_of(*(source.column_at(name, rows) for name in names)) if names else None


def kb_chunks(source: Source) -> list[Delayed]:
    columns = zip(*(source.column(name) for name in _length_columns(source)), strict=True)
    return source.aligned([task(kb_of, *parts) for parts in columns])


def find_reads(source: Source) -> Reads:
    """What the dataset says is reads, if its values still agree; and whatever else is distributed as counts are."""
    attrs, names = source.dataset.attrs, source.variables
    stated = np.isin(names, attrs.get("reads", []))
    powers = np.zeros(len(names))
    if attrs.get("per_kb") and stated.any() and (kb := kb_at(source, source.stats.sample_rows)) is not None:
        counts = source.stats.sample * kb[:, None]
        fractional = np.abs(counts - np.rint(counts)) > 1e-6 * np.maximum(counts, 1)
        powers[stated & ~fractional.any(axis=0)] = 1
    histograms = whole_histograms(source)
    whole = np.isin(np.arange(len(names)), list(histograms))
    is_reads = (powers > 0) | (stated & whole)
    # Counted tracks say what they are. Only a table of expression among them is in doubt.
    doubtful = np.flatnonzero(whole & ~is_reads & ~np.isin(names, attrs.get("signals", []))).tolist()
    is_reads[doubtful] = like_counts([names[j] for j in doubtful], [histograms[j] for j in doubtful])
    return Reads(is_reads, powers)


def _are_uneven(kb: np.ndarray | None) -> bool:
    return kb is not None and len(kb) > 0 and bool(np.log(kb).std() > 0.05 and np.mean(kb != np.median(kb)) > 0.02)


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


def per_length(source: Source, reads: Reads) -> tuple[Source, Reads]:
    """The dataset with its raw counts divided by their regions' lengths, where those differ."""
    signals = source.dataset.attrs.get("signals", [])
    large = np.zeros(len(source.variables), bool)
    for j, own in whole_histograms(source).items():
        large[j] = source.variables[j] not in signals and are_large_counts(source.variables[j], own)
    raw = np.flatnonzero((reads.is_reads | large) & (reads.powers == 0))
    if not len(raw):
        return source, reads
    if source.rows > _LONG_TABLE:
        ends = np.concatenate([np.arange(_END_ROWS), np.arange(source.rows - _END_ROWS, source.rows)])
        if not _are_uneven(kb_at(source, ends)):
            return source, reads
    kb = kb_at(source, source.stats.sample_rows)
    if kb is None or not _are_uneven(kb):
        return source, reads
    powers = np.zeros(len(reads.powers))
    powers[raw] = [_growth(source.stats.sample[:, j].astype(np.float64), kb) for j in raw]
    if not powers.any():
        return source, reads

    def divide(chunks: list[Delayed]) -> list[Delayed]:
        return [task(divided, chunk, own, powers) for chunk, own in zip(chunks, kb_chunks(source), strict=True)]

    return Changed(source, divide), replace(reads, powers=reads.powers + powers)
