"""The graph that reads each condition's libraries, in the regions that are used."""

import fnmatch
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from histnet_dask.analyses.perturb.design import files
from histnet_dask.analyses.perturb.libraries import libraries_of
from histnet_dask.analyses.perturb.options import PerturbOptions
from histnet_dask.clusters.graph import constant, task
from histnet_dask.clusters.passes import Pass, compute, compute_each, joint, known
from histnet_dask.errors import HistnetError
from histnet_dask.passes.cleaning import Cleaned, cleaning, screening, surveying
from histnet_dask.passes.digesting import digesting
from histnet_dask.passes.experiments import Columns, common_variables
from histnet_dask.passes.reads import stored_reads
from histnet_dask.passes.source import Source
from histnet_dask.passes.tracks import refuse_swaps, sampled_tracks
from histnet_dask.stats.logs import logged_tracks
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.tables import text

MAX_MARKS = 100
#: Of a longer table, runs of so many rows are read at even steps, up to about so many values of each condition.
_RUN, _MAX_VALUES, MIN_ROWS = 64, 2**23, 200
#: A spike-in's rows are summed in so many parts, so that a gap costs only its own part.
_SPIKE_PARTS = 128
_GUESTS = r"dm[36]|bdgp6|e_?coli|saccer3|lambda"
_SPIKE_IN = rf"spike|^ERCC-\d|^({_GUESTS})[_.-]|[_.-]({_GUESTS})$"


def condition_names(sources: Mapping[str, Source]) -> dict[str, str]:
    """Each dataset's condition, without its time."""
    return {name: source.dataset.attrs.get("condition") or name for name, source in sources.items()}


def _matching(names: Any, pattern: str, first_row: int) -> Runs:
    names = pd.Categorical(names)
    matches = np.array([bool(re.search(pattern, str(name), re.IGNORECASE)) for name in names.categories] + [False])
    return Runs.of(matches[names.codes], first_row)


def _spike_rows(source: Source, given: str | None) -> Pass[Runs]:
    """By their chromosomes, or else by their ids."""
    pattern = f"^{fnmatch.translate(given)}" if given else _SPIKE_IN
    chunks = source.chromosomes() if "chrom" in source.labels else source.column(source.id) if source.id else []

    def checked(found: list[Runs]) -> Runs:
        rows = Runs.union(found)
        if given and not 0 < rows.rows < source.rows:
            raise HistnetError(f"--spike-in {given} fits {'all' if rows.rows else 'none'} of the chromosomes or ids.")
        return rows if given or 2 * rows.rows < source.rows else Runs.union([])

    parts = [task(_matching, chunk, pattern, start) for chunk, start in zip(chunks, source.starts, strict=False)]
    return (Pass("Finding spike-ins", parts) if parts else known([])).then(checked)


def _read(
    replicates: Any, variables: Any, columns: Columns, span: range, step: int, left_out: Runs, spikes: Runs
) -> Any:
    """A chunk's used rows, and its sums over the parts of the spike-in. The runs count from its first row."""
    firsts = np.arange(span.start // (_RUN * step), -(-span.stop // (_RUN * step))) * _RUN * step
    rows = Runs.union([Runs(firsts, firsts + _RUN)]).within(span.start, span.stop).row_numbers()
    reads = columns.taken(replicates, variables, spikes.row_numbers())
    of_spikes = np.zeros((_SPIKE_PARTS, reads.shape[1]))
    np.add.at(of_spikes, (span.start + spikes.row_numbers()) % _SPIKE_PARTS, reads)
    return columns.taken(replicates, variables, rows[~left_out.holds(rows)]), of_spikes.T


def _libraries(parts: list[Any], marks: np.ndarray, batches: np.ndarray, given: np.ndarray) -> Any:
    spike_ins = np.sum([own for _, own in parts], axis=0) if np.isnan(given).any() else given[:, None]
    return libraries_of([own for own, _ in parts], marks, batches, spike_ins)


@dataclass(frozen=True)
class Readable:
    """The control decides which regions are artefacts."""

    sources: dict[str, Source]
    variables: list[str]
    cleaned: Cleaned
    left_out: Runs
    spikes: Runs
    spike_reads: dict[tuple[str, str, str], float]
    transform: str
    trust_labels: bool

    @classmethod
    def of(cls, sources: Mapping[str, Source], control: str, options: PerturbOptions) -> "Readable":
        variables = common_variables(sources, options)
        if len(variables) > MAX_MARKS:
            raise HistnetError(
                f"The experiment has {len(variables):,} marks, and the limit is {MAX_MARKS}. Use --exclude."
            )
        spike_reads = files("read_spike_reads")(options.spike_reads) if options.spike_reads else {}
        digested = compute_each(digesting, sources)
        leader = digested[control]
        as_stored = options.model_copy(update={"lengths": "ignore"})
        surveyed, spikes = compute(joint(surveying(leader, as_stored), _spike_rows(leader, options.spike_in)))
        columns = np.sort([leader.index(name) for name in variables])
        cleaned = compute(cleaning(compute(screening(surveyed, columns, leader.dataset.attrs.get("expression")))))
        if cleaned.replicated and not options.trust_labels:
            refuse_swaps(cleaned.tracks, leader.name)
        left_out = Runs.union([surveyed.unwanted, cleaned.artefacts.union, spikes])
        if leader.rows - left_out.rows < MIN_ROWS:
            raise HistnetError(
                f"The experiment has {leader.rows - left_out.rows} regions to use, and needs {MIN_ROWS}."
            )
        return cls(digested, variables, cleaned, left_out, spikes, spike_reads, options.transform, options.trust_labels)

    @cached_property
    def kinds(self) -> list[str]:
        """As stored, or "log"."""
        source = self.cleaned.source
        columns = np.array([source.index(name) for name in self.variables])
        sample, kinds = source.stats.sample[:, columns], text(source.kinds)[columns]
        may_be_logs = ~np.isin(kinds, ["counts", "fraction"])
        are_logs = logged_tracks(sample, may_be_logs & (self.transform == "auto"))
        return list(np.where(are_logs | (may_be_logs & (self.transform == "none")), "log", kinds))

    @property
    def has_spike_ins(self) -> bool:
        return bool(self.spikes.rows or self.spike_reads)

    def facts(self) -> dict[str, Any]:
        every = {name for source in self.sources.values() for name in source.variables}
        lacking = [name for name in sorted(every) if any(name not in own.variables for own in self.sources.values())]
        rows = self.cleaned.source.rows - self.left_out.rows
        return self.cleaned.facts() | {"rows": rows, "spike_ins": self.has_spike_ins, "not_in_all": lacking}

    @cached_property
    def _step(self) -> int:
        tracks = max(len(own.variables) + len(own.replicate_of) for own in self.sources.values())
        return -(-(self.cleaned.source.rows - self.left_out.rows) * tracks // _MAX_VALUES)

    def _given_spikes(self, name: str, track: str, mark: str) -> float:
        if not self.spike_reads:
            return np.nan
        label = self.sources[name].dataset.attrs.get("batches", {}).get(track, ["", ""])[1].casefold()
        conditions = name.casefold(), condition_names(self.sources)[name].casefold()
        own = {key[2]: n for key, n in self.spike_reads.items() if key[0] in conditions and key[1] == mark.casefold()}
        # A mark with one library has the reads of all its lanes.
        reads = sum(own.values()) if track == mark and own else own.get(label)
        if reads is None:
            raise HistnetError(f"--spike-reads has no row for {mark} in {name}{label and f', replicate {label}'}.")
        return reads

    def libraries(self, name: str) -> Delayed:
        """A task that gives a condition's Libraries."""
        source = self.sources[name]
        stored = stored_reads(source)
        tracks = sampled_tracks(source, stored, stored, np.array([source.index(own) for own in self.variables]))
        # The libraries of a mark that was lost may look like any other's.
        if len({tracks.marks[swap.track] for swap in tracks.swaps}) > 1 and not self.trust_labels:
            refuse_swaps(tracks, name)
        replicates = list(source.dataset["replicate"].values) if source.replicate_of else []
        chosen = [k for mark in self.variables for k in tracks.independent(mark)]
        is_single = {k: len(tracks.of(tracks.marks[k])) == 1 for k in chosen}
        chosen.sort(key=lambda k: source.index(tracks.names[k]) if is_single[k] else -1)
        columns = Columns(
            np.array([replicates.index(tracks.names[k]) for k in chosen if not is_single[k]], np.intp),
            np.array([source.index(tracks.names[k]) for k in chosen if is_single[k]], np.intp),
        )
        shared, spans = constant(columns), [range(*span) for span in pairwise(source.starts)]
        parts = [
            task(
                _read,
                *chunks,
                shared,
                span,
                self._step,
                *(own.within(span.start, span.stop) for own in (self.left_out, self.spikes)),
            )
            for chunks, span in zip(columns.chunks(source), spans, strict=True)
        ]
        marks = np.searchsorted(self.variables, list(tracks.marks[chosen]))
        given = np.array([self._given_spikes(name, tracks.names[k], tracks.marks[k]) for k in chosen])
        return task(_libraries, parts, marks, tracks.batches[chosen], given)
