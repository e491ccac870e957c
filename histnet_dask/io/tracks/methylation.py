"""Methylation calls. Each covered site is one base, whose value is its percentage."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.positional import Records, head_of, matching
from histnet_dask.io.tracks.base import Batch, Format, TextTrack

#: A CHG whose strands were merged.
_MAX_SITE_BASES = 3
_MIN_SITES_TO_JUDGE = 20
#: modkit's names: a letter or a ChEBI number, and with --motif the motif and its offset.
_MODIFICATION = r"([a-hm-oACGTU]|\d{5,6})(,\w+,\d+)?"
_TWO_STRANDS = r"(([a-z-]|\d{5,6}),){2}[ACGT]"


def are_sites(head: Records) -> bool:
    return head.are_numbers(1, 2) and bool((head.numbers(2) - head.numbers(1) <= _MAX_SITE_BASES).all())


def may_be_calls(first: Batch) -> bool:
    """Whether a signal's first records are scattered sites with values from 0 to 100."""
    if len(first) < _MIN_SITES_TO_JUDGE or first.values is None:
        return False
    is_site = first.ends - first.starts <= _MAX_SITE_BASES
    is_scattered = first.starts[1:] > first.ends[:-1]
    in_range = (first.values >= 0) & (first.values <= 100)
    return bool(is_site.mean() > 0.99 and is_scattered.mean() > 0.25 and in_range.all())


def _by_any_space(records: Records) -> Records:
    """Earlier versions of modkit put spaces between the columns after the ninth."""
    if len(records.first) != 10 or " " not in records.first[9]:
        return records
    return replace(records, cells=pc.ascii_split_whitespace(pc.binary_join(records.cells, " ")))


def is_bed_methyl(head: Records) -> bool:
    head = _by_any_space(head)
    if len(head.first) < 11 or not (are_sites(head) and head.are_numbers(6, 7, 9, 10)):
        return False
    return len(head.first) != 12 and not (head.numbers(10) > 100).any()


def is_bismark_coverage(head: Records) -> bool:
    if len(head.first) != 6 or not (are_sites(head) and head.are_numbers(3, 4, 5)):
        return False
    percent, methylated, unmethylated = map(head.numbers, (3, 4, 5))
    covered = methylated + unmethylated > 0
    # MethylDackel rounds down to a whole percentage.
    return bool((np.abs(percent[covered] - 100 * methylated[covered] / (methylated + unmethylated)[covered]) < 1).all())


def is_cytosine_report(head: Records) -> bool:
    first = head.first
    return len(first) == 7 and first[2] in ("+", "-") and first[5] in ("CG", "CHG", "CHH")


def _sites(records: Records, places: np.ndarray, percent: np.ndarray, kept: np.ndarray) -> Batch:
    records.refuse(places < 0, "lies before its chromosome's start")
    return Batch.of(records.text(0), places, places + 1, percent).take(np.flatnonzero(kept))


def _from_counts(records: Records, places: np.ndarray, column: int, wanted: np.ndarray | bool = True) -> Batch:
    """The methylated reads are in this column, and the others in the next."""
    methylated = records.numbers(column)
    coverage = methylated + records.numbers(column + 1)
    return _sites(records, places, 100 * methylated / np.where(coverage > 0, coverage, 1), wanted & (coverage > 0))


class BedMethyl(TextTrack):
    def __init__(self, path: Path, format: Format) -> None:
        self._modification = _modification(head_of(path))
        super().__init__(path, format)

    def batch(self, records: Records) -> Batch:
        records = _by_any_space(records)
        kept = records.numbers(9) > 0
        if self._modification:
            kept &= matching(records.text(3), f"^{self._modification}(,|$)")
        return _sites(records, records.integers(1), records.numbers(10), kept)


def _modification(head: Records) -> str:
    """modkit has a line for each modification of a site. Other tools' names say nothing."""
    names = set(head.strings(3))
    if all(re.fullmatch(_TWO_STRANDS, name) for name in names):
        raise HistnetError(
            f"{head.path} seems to be from modkit pileup-hemi: its percentages are of patterns on both strands, such "
            f"as {min(names)}, and not of methylation. Give the file that modkit pileup writes."
        )
    if not all(re.fullmatch(_MODIFICATION, name) for name in names):
        return ""
    codes = sorted({name.partition(",")[0] for name in names})
    if "m" not in codes and len(codes) > 1:
        raise HistnetError(
            f"{head.path} has several modifications ({listing(codes)}), and none is 5mC. Make a file for each."
        )
    return "m" if "m" in codes else codes[0]


class BismarkCoverage(TextTrack):
    def batch(self, records: Records) -> Batch:
        starts, ends = records.interval(1, 2)
        # A site that ends where it starts is counted from 1. With --zero_based, it ends a base later.
        return _from_counts(records, starts - (starts == ends) * self.format.counts_from, 4)


class CytosineReport(TextTrack):
    def batch(self, records: Records) -> Batch:
        places = records.integers(1) - self.format.counts_from
        return _from_counts(records, places, 3, matching(records.text(5), "^CG$"))
