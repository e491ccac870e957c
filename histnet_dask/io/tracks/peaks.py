"""Peaks, as a signal that is each peak's value within it and 0 elsewhere."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from histnet_dask.errors import HistnetError
from histnet_dask.io.annotation.lines import has_blocks, is_bed
from histnet_dask.io.positional import Records, head_of, matching, records_of
from histnet_dask.io.tracks.base import Batch, Format, Request, TextTrack
from histnet_dask.stats.intervals import CHROM

_SIGNAL_VALUE = 6
_GAPPED_SIGNAL_VALUE = 12
_MACS_VALUE = "fold_enrichment"


def has_signal_value(head: Records) -> bool:
    """Whether columns 7 and 8 are a signal and a p-value. In BED they are whole places in the record, or both 0."""
    if not is_bed(head) or not head.are_numbers(6, 7) or "," in head.first[8]:
        return False
    low = head.numbers(6)
    high = head.numbers(7)
    placed = (low >= head.integers(1)) & (high >= low) & (low % 1 == 0) & (high % 1 == 0)
    return bool((placed | ((low == 0) & (high == 0))).mean() < 0.5)


def is_narrow_peak(head: Records) -> bool:
    return len(head.first) == 10 and head.first[5] in ".+-" and has_signal_value(head)


def is_broad_peak(head: Records) -> bool:
    return len(head.first) == 9 and head.first[5] in ".+-" and has_signal_value(head)


def is_gapped_peak(head: Records) -> bool:
    return len(head.first) == 15 and has_blocks(head.first) and head.are_numbers(12, 13, 14)


def is_seacr(head: Records) -> bool:
    return len(head.first) == 6 and head.are_numbers(1, 2, 3, 4) and bool(matching(head.text(5), r".:\d+-\d+$").all())


def is_macs_table(head: Records) -> bool:
    return head.header[:4] == ("chr", "start", "end", "length") and _MACS_VALUE in head.header


class BroadPeaks(TextTrack):
    value_column = _SIGNAL_VALUE

    def sample(self) -> Batch:
        head = head_of(self.path)
        batch = self.batch(head)
        if (head.numbers(self.value_column) == -1).all():
            raise HistnetError(
                f"{self.path} has no signalValue: its column {self.value_column + 1} is −1. To count its peaks, give "
                "its 'format' as BED."
            )
        return batch

    def batch(self, records: Records) -> Batch:
        return Batch.of(records.text(0), *records.interval(1, 2), records.numbers(self.value_column))


class NarrowPeaks(BroadPeaks):
    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        yield _highest_summits(super().read(part, request, tally), tally)


class MacsTable(TextTrack):
    def batch(self, records: Records) -> Batch:
        if _MACS_VALUE not in records.header:
            raise HistnetError(f"{self.path} is not MACS's table of peaks: its header has no {_MACS_VALUE}.")
        values = records.numbers(records.header.index(_MACS_VALUE))
        return Batch.of(records.text(0), *records.interval(1, 2, self.format.counts_from), values)

    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        yield _highest_summits(super().read(part, request, tally), tally)


def _joined(batches: list[Batch]) -> Batch:
    chrom = pa.concat_arrays([pa.array(batch.names, pa.string()).take(batch.chrom) for batch in batches])
    columns = ([getattr(batch, name) for batch in batches] for name in ("starts", "ends", "values"))
    return Batch.of(chrom, *map(np.concatenate, columns))


def _highest_summits(batches: Iterator[Batch], tally: Counter[str]) -> Batch:
    """--call-summits repeats a peak for each summit, and a file may be sorted by value."""
    read = list(batches)
    peaks = read[0] if len(read) == 1 else _joined(read)
    assert peaks.values is not None
    places = peaks.chrom.astype(np.int64) * CHROM + peaks.starts
    if np.diff(np.sort(places)).all():
        return peaks
    order = np.lexsort((peaks.ends, places))
    firsts = np.flatnonzero(np.append(True, np.diff(places[order]) | np.diff(peaks.ends[order])))
    tally["duplicate"] += len(peaks) - len(firsts)
    values = peaks.values.copy()
    values[order[firsts]] = np.fmax.reduceat(values[order], firsts)
    return replace(peaks, values=values).take(np.sort(order[firsts]))


class GappedPeaks(BroadPeaks):
    """MACS's value is the mean over a whole broad peak, and it pads the blocks out to that peak's ends."""

    value_column = _GAPPED_SIGNAL_VALUE

    def __init__(self, path: Path, format: Format) -> None:
        self._is_padded = any((records.exon_lists(10, 11)[1] == 1).any() for records in records_of(path))
        super().__init__(path, format)

    def batch(self, records: Records) -> Batch:
        peaks = super().batch(records)
        if self._is_padded:
            return peaks
        peak, sizes, offsets = records.exon_lists(10, 11)
        starts = peaks.starts[peak] + offsets
        return replace(peaks.take(peak), starts=starts, ends=starts + sizes)


class Seacr(TextTrack):
    """Its total signal is the area under the coverage."""

    def batch(self, records: Records) -> Batch:
        starts, ends = records.interval(1, 2)
        return Batch.of(records.text(0), starts, ends, records.numbers(3) / np.maximum(ends - starts, 1))
