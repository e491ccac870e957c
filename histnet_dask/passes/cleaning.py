"""A dataset made ready for analysis: unwanted rows and artefacts left out, and counts divided by length.

It takes three passes, each of which is planned from the last: `surveying`, `screening` and `cleaning`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.clusters.graph import task
from histnet_dask.clusters.passes import Pass, joint, known
from histnet_dask.errors import HistnetError, listing
from histnet_dask.options import Cleaning
from histnet_dask.passes.artefacts import Artefacts, dominating_rows, placed_artefacts, unmappable_rows
from histnet_dask.passes.conditions import rows_failing
from histnet_dask.passes.digesting import column_stats, digest_of, digest_without, digesting
from histnet_dask.passes.digests import KB, Digest
from histnet_dask.passes.listing import artefact_table
from histnet_dask.passes.reads import Reads, divided, length_powers, stored_reads
from histnet_dask.passes.source import Source
from histnet_dask.passes.tracks import Tracks, sampled_tracks
from histnet_dask.passes.views import ByChunk, PerLength, WithoutRows, by_chunk, has_rows
from histnet_dask.stats.kinds import PEAKS, have_rare_strengths
from histnet_dask.stats.runs import Runs


@dataclass(frozen=True)
class Surveyed:
    #: With all its rows, and its digest.
    source: Source
    options: Cleaning
    #: The rows that --where leaves out.
    unwanted: Runs
    #: Among the others.
    artefacts: Artefacts

    @property
    def left_out(self) -> Runs:
        return Runs.union([self.artefacts.union, self.unwanted])

    def with_artefacts(self, found: Artefacts) -> "Surveyed":
        """Refuses to leave no row."""
        surveyed = replace(self, artefacts=found.outside(self.unwanted))
        if surveyed.left_out.rows == self.source.rows:
            raise HistnetError(
                f"Every row that is left of {self.source.name} is an artefact ({listing(surveyed.artefacts.counts)}). "
                "To use them, add --artefacts keep."
            )
        return surveyed


def surveying(source: Source, options: Cleaning) -> Pass[Surveyed]:
    """What can be found with no knowledge of the values, or of the variables that are to be analysed."""
    unwanted = rows_failing(source, options.where) if options.where else known(Runs.union([]))
    artefacts = placed_artefacts(source) if options.artefacts == "drop" else known(Artefacts())
    return joint(digesting(source), unwanted, artefacts).then(
        lambda found: Surveyed(found[0], options, found[1], Artefacts()).with_artefacts(found[2])
    )


@dataclass(frozen=True)
class Cleaned:
    #: With its digest.
    source: Source
    #: The variables that are to be analysed.
    columns: np.ndarray
    artefacts: Artefacts
    #: The rows that --where left out.
    unwanted: int
    #: Of `source`, and of the dataset as it is stored.
    reads: Reads
    stored: Reads
    #: For each variable, whether it is peaks that leave most of the dataset's regions empty.
    is_peaks: np.ndarray

    @cached_property
    def tracks(self) -> Tracks:
        return sampled_tracks(self.source, self.reads, self.stored, self.columns)

    @property
    def replicated(self) -> list[str]:
        """The variables that have several replicates."""
        names = (self.source.variables[j] for j in self.columns)
        return sorted(name for name in names if self.source.replicate_of.count(name) > 1)

    def facts(self) -> dict[str, Any]:
        variables, kinds = self.source.variables, self.source.kinds
        divided = [j for j in self.columns if self.reads.powers[j] > self.stored.powers[j]]
        return {
            "rows_unwanted": self.unwanted,
            "artefacts": self.artefacts.counts,
            "per_length": sorted(variables[j] for j in divided),
            "kinds": dict(sorted((variables[j], kinds[j]) for j in self.columns)),
        }

    def artefact_table(self) -> Pass[xr.Dataset]:
        return artefact_table(self.artefacts, self.source)


@dataclass(frozen=True)
class Screened:
    """All that is to be left out is known, but for the dominating rows: tasks are ready to find those."""

    surveyed: Surveyed
    columns: np.ndarray
    expression: str | None
    #: Of the rows that the survey left, and those that are gone since.
    digest: Digest
    unmappable: Runs
    powers: np.ndarray
    dominating: ByChunk = ()

    def view(self, dominating: ByChunk = ()) -> Source:
        """The dataset without what is known to be left out, and without these rows."""
        base = self.surveyed.source
        runs = _together(by_chunk(self.surveyed.left_out, base), dominating)
        rest = WithoutRows(base, runs) if any(map(has_rows, runs)) else base
        return PerLength(rest, self.powers) if self.powers.any() else rest


def _together(known_runs: list[Runs], further: ByChunk) -> ByChunk:
    if not further:
        return known_runs
    both = zip(known_runs, further, strict=True)
    return [
        Runs.union([one, other]) if isinstance(other, Runs) else task(Runs.union, [one, other]) for one, other in both
    ]


def screening(surveyed: Surveyed, columns: np.ndarray, expression: str | None) -> Pass[Screened]:
    """For an analysis of these variables."""
    source, options, left_out = surveyed.source, surveyed.options, surveyed.left_out
    stats, stored = source.stats, stored_reads(source)
    finite = np.isfinite(stats.low) & np.isfinite(stats.high)
    varying = [j for j in columns if finite[j] and stats.low[j] < stats.high[j]]
    tracks = np.array([j for j in varying if source.variables[j] != expression], np.intp)
    drops = options.artefacts == "drop"

    def screened(found: list[Any]) -> Screened:
        digest, empty = found
        now = surveyed.with_artefacts(surveyed.artefacts.with_reason("unmappable", empty))
        unmappable = empty.less(left_out)
        staying = ~unmappable.holds(digest.stats.sample_rows) if unmappable.rows else slice(None)
        sample, rows = digest.stats.sample[staying], digest.stats.sample_rows[staying]
        kb = digest.at(KB, rows)
        powers = length_powers(sample, kb if options.lengths == "divide" else None, stored)
        result = Screened(now, columns, expression, digest, unmappable, powers)
        if not drops:
            return result
        by_name = np.array(sorted(varying, key=source.variables.__getitem__), np.intp)
        sample = sample if kb is None or not powers.any() else divided(sample, kb, powers)
        return replace(result, dominating=dominating_rows(result.view(), by_name, sample, rows))

    runs, left = by_chunk(left_out, source), source.rows - left_out.rows
    # Where most rows go, what is left of the sample would be too little.
    if 2 * left < source.rows:
        digest = digest_of(WithoutRows(source, runs), left)
    else:
        digest = digest_without(source, source.digest, runs)
    empty = unmappable_rows(source, tracks, stored.is_reads) if drops else known(Runs.union([]))
    return joint(digest, empty).then(screened)


def cleaning(screened: Screened) -> Pass[Cleaned]:
    surveyed, before, powers = screened.surveyed, screened.digest, screened.powers
    base = surveyed.source
    if powers.any():
        digest = column_stats(screened.view(screened.dominating), before.spread).then(before.of_fewer)
    else:
        digest = digest_without(base, before, _together(by_chunk(screened.unmappable, base), screened.dominating))
    finding = [own for own in screened.dominating if not isinstance(own, Runs)]

    def cleaned(found: list[Any]) -> Cleaned:
        each = iter(found[0])
        dominating = [own if isinstance(own, Runs) else next(each) for own in screened.dominating]
        placed = [
            Runs(own.starts + start, own.stops + start) for own, start in zip(dominating, base.starts, strict=False)
        ]
        stored = stored_reads(base)
        return Cleaned(
            screened.view(dominating).with_digest(found[1]),
            screened.columns,
            surveyed.artefacts.with_reason("dominating", Runs.union(placed)),
            surveyed.unwanted.rows,
            replace(stored, powers=stored.powers + powers),
            stored,
            (base.kinds == PEAKS) & have_rare_strengths(base.stats),
        )

    return joint(Pass("Finding artefacts" if finding else "", finding), digest).then(cleaned)
