"""From alignments to fragments. A proper pair counts once, by its whole span, and any other by its first read."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from histnet_dask.io.tracks.base import Batch, Request, extended
from histnet_dask.io.tracks.mates import Mates, Waiting
from histnet_dask.stats.hashing import mix
from histnet_dask.stats.intervals import CHROM, spans

PAIRED = 0x1
PROPER = 0x2
UNMAPPED = 0x4
MATE_UNMAPPED = 0x8
REVERSE = 0x10
MATE_REVERSE = 0x20
SECOND = 0x80
DUPLICATE = 0x400
_DROPPED = {"unmapped": UNMAPPED, "secondary": 0x100, "supplementary": 0x800, "failed QC": 0x200}

#: A bit for each CIGAR operation that moves along the reference: M, D, N, = and X.
ON_REFERENCE = 0b1_1000_1101
_INTRON = 3


@dataclass(frozen=True)
class Alignments:
    """Some records' fields, as the SAM specification defines them, but with 0-based, half-open places."""

    chrom: np.ndarray
    start: np.ndarray
    end: np.ndarray
    flag: np.ndarray
    mapq: np.ndarray
    mate_chrom: np.ndarray
    mate_start: np.ndarray
    tlen: np.ndarray
    #: Where each one's CIGAR starts and stops among the `operations`.
    cigar_start: np.ndarray
    cigar_stop: np.ndarray
    #: Of paired reads: a hash of the name.
    name: np.ndarray
    #: Each is its length × 16 + its kind. Only spliced reads need them.
    operations: np.ndarray

    def take(self, which: np.ndarray) -> "Alignments":
        columns = [field.name for field in fields(self) if field.name != "operations"]
        return replace(self, **{column: getattr(self, column)[which] for column in columns})

    def has(self, bit: int) -> np.ndarray:
        return self.flag & bit != 0


class Fragments:
    """Takes the alignments of a file, or of a part of one, in any order."""

    def __init__(self, chromosomes: list[str], request: Request, tally: Counter[str]) -> None:
        self._chromosomes = chromosomes
        self._request = request
        self._tally = tally
        self._waiting = Waiting()

    def of(self, alignments: Alignments) -> Batch:
        """The fragments that these alignments stand for, or their pieces if the request is for spliced reads."""
        reads = self._kept(alignments, self._tally)
        if self._request.spliced:
            return self._pieces(reads)
        fragments = self._spans(reads)
        second = _is_second(reads)
        self._tally["second mate"] += int(np.count_nonzero(second))
        return fragments.take(np.flatnonzero(~second)) if second.any() else fragments

    def lacks_mates(self) -> bool:
        return len(self._waiting.orphans().places) > 0

    def note_first_mates(self, alignments: Alignments) -> None:
        """For alignments that another part counts, and whose mates may be in this one."""
        reads = self._kept(alignments, Counter())
        self._spans(reads.take(np.flatnonzero(~reads.has(SECOND))))

    def orphans(self) -> Iterator[Batch]:
        """At the end: the proper pairs of which only the second mate came."""
        orphans = self._waiting.orphans()
        if len(orphans.places):
            self._tally["second mate"] -= len(orphans.places)
            chrom, starts = np.divmod(orphans.places, CHROM)
            yield Batch(self._chromosomes, chrom, starts, starts + orphans.lengths)

    def _kept(self, alignments: Alignments, tally: Counter[str]) -> Alignments:
        options = self._request.options
        reasons = {reason: alignments.has(bit) for reason, bit in _DROPPED.items()}
        reasons["unmapped"] |= alignments.chrom < 0
        if options.duplicates == "drop":
            reasons["duplicate"] = alignments.has(DUPLICATE)
        if options.min_mapq:
            reasons["low mapping quality"] = alignments.mapq < options.min_mapq
        kept = np.ones(len(alignments.flag), bool)
        tally["records"] += len(kept)
        for reason, dropped in reasons.items():
            tally[reason] += int(np.count_nonzero(kept & dropped))
            kept &= ~dropped
        tally["kept duplicate"] += int(np.count_nonzero(kept & alignments.has(DUPLICATE)))
        return alignments if kept.all() else alignments.take(np.flatnonzero(kept))

    def _spans(self, reads: Alignments) -> Batch:
        """Each read's fragment, as far as the read tells. Notes the mates that have yet to meet."""
        options = self._request.options
        read_starts = reads.start.astype(np.int64)
        read_ends = np.maximum(reads.end, read_starts + 1)
        starts, ends = extended(read_starts, read_ends, reads.has(REVERSE), options.extend)
        if not reads.has(PAIRED).any():
            return Batch(self._chromosomes, reads.chrom, starts, ends)

        whole = _is_whole(reads, options.max_fragment)
        outer_starts = np.minimum(read_starts, reads.mate_start)
        lengths = np.abs(reads.tlen.astype(np.int64))
        starts = np.where(whole, outer_starts, starts)
        ends = np.where(whole, outer_starts + lengths, ends)
        dovetails = np.flatnonzero(whole & _is_dovetailed(reads))
        starts[dovetails], ends[dovetails] = _between_five_prime_ends(reads.take(dovetails))

        second = _is_second(reads)
        first_is_reverse = np.where(second, reads.has(MATE_REVERSE), reads.has(REVERSE))
        offsets = reads.chrom.astype(np.int64) * CHROM
        fragments = mix(offsets + outer_starts) + (2 * lengths + first_is_reverse).view(np.uint64)
        mates = Mates(reads.name, fragments, second, offsets + starts, np.where(whole, ends - starts, 0))
        # A first mate stands for its pair whatever it says of it, and so it must meet a second that says otherwise.
        may_meet = (reads.flag & (PAIRED | MATE_UNMAPPED) == PAIRED) & (reads.mate_chrom == reads.chrom)
        self._waiting.add(mates if may_meet.all() else mates.take(np.flatnonzero(may_meet)))
        return Batch(self._chromosomes, reads.chrom, starts, ends)

    def _pieces(self, reads: Alignments) -> Batch:
        """Reads cut at their introns. Mates have the key of their name, and a single read has one to itself."""
        numbers = np.arange(len(reads.flag))
        keys = np.where(reads.has(PAIRED), reads.name, (self._tally["records"] - numbers).astype(np.uint64))

        positions, read_of_operation = spans(reads.cigar_start, reads.cigar_stop)
        lengths, kinds = np.divmod(reads.operations[positions].astype(np.int64), 16)
        travelled = np.concatenate([[0], np.cumsum(lengths * (ON_REFERENCE >> kinds & 1))])
        counts = reads.cigar_stop - reads.cigar_start
        origins = reads.start - travelled[np.cumsum(counts) - counts]

        introns = np.flatnonzero(kinds == _INTRON)
        spliced = read_of_operation[introns]
        # A read's pieces start at its start and after each intron, and end at each intron and at its end.
        starts = np.insert(reads.start.astype(np.int64), spliced + 1, origins[spliced] + travelled[introns + 1])
        ends = np.insert(reads.end.astype(np.int64), spliced, origins[spliced] + travelled[introns])
        read = np.insert(numbers, spliced, spliced)
        return Batch(self._chromosomes, reads.chrom[read], starts, np.maximum(ends, starts + 1), fragments=keys[read])


def _is_whole(reads: Alignments, longest: int) -> np.ndarray:
    """Whether it is of a proper pair whose span it gives."""
    proper = reads.flag & (PAIRED | PROPER | MATE_UNMAPPED) == PAIRED | PROPER
    is_near = (reads.mate_chrom == reads.chrom) & (np.abs(reads.mate_start - reads.start) <= longest)
    return proper & is_near & (reads.mate_start >= 0) & (reads.tlen != 0) & (np.abs(reads.tlen) <= longest)


def _is_dovetailed(reads: Alignments) -> np.ndarray:
    """Whether the reverse mate starts before the forward one, as both do when they read on into the adapter."""
    reverse = reads.has(REVERSE)
    ahead = np.where(reverse, reads.mate_start - reads.start, reads.start - reads.mate_start)
    return (reverse != reads.has(MATE_REVERSE)) & (ahead > 0) & (ahead < reads.end - reads.start)


def _between_five_prime_ends(reads: Alignments) -> tuple[np.ndarray, np.ndarray]:
    """Of dovetailed mates. BWA's TLEN is this length, and Bowtie's runs between the outer ends."""
    lengths = np.abs(reads.tlen)
    outer_end = reads.mate_start + lengths
    is_outer = outer_end >= reads.end
    # Where the forward mate reaches furthest, nothing says where the other ends. It is taken to be as long.
    mate_end = np.where(outer_end > reads.end, outer_end, reads.mate_start + reads.end - reads.start)
    forward_ends = np.where(is_outer, mate_end, reads.start + lengths)
    reverse = reads.has(REVERSE)
    return np.where(reverse, reads.mate_start, reads.start), np.where(reverse, reads.end, forward_ends)


def _is_second(reads: Alignments) -> np.ndarray:
    """Whether its first mate stands for the fragment."""
    return reads.flag & (PAIRED | SECOND | MATE_UNMAPPED) == PAIRED | SECOND
