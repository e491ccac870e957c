"""A dataset's tracks in a sample of its rows: each replicate on its own, and each variable that has none."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from histnet_dask.errors import HistnetError
from histnet_dask.passes.digests import KB, REPLICATES
from histnet_dask.passes.reads import Reads
from histnet_dask.passes.source import Source
from histnet_dask.stats.counted import fit_counted, reliabilities
from histnet_dask.stats.replicates import MIN_AGREEMENT, Mislabelled, are_dependent, counting_share, extra_noise, swaps
from histnet_dask.stats.scores import correlation_given, histogram_of
from histnet_dask.stats.shared_noise import across_batches
from histnet_dask.stats.tables import text


@dataclass(frozen=True)
class Tracks:
    """Arrays have an entry for each track."""

    names: list[str]
    marks: np.ndarray
    #: Sampled rows × tracks, divided by length as the marks are.
    sample: np.ndarray
    reads: Reads
    #: The lengths of those rows, where any track is divided by them.
    kb: np.ndarray | None
    #: Tracks that were made together have the same. It is empty where nothing says.
    batches: np.ndarray
    #: The covariates of the sampled rows, if `cor` and the reliabilities are of what those leave.
    design: np.ndarray | None = None

    def of(self, mark: str) -> np.ndarray:
        return np.flatnonzero(self.marks == mark)

    def counting_reliability(self, kind: str) -> np.ndarray:
        """NaN for those that are no counts."""
        histograms = {j: histogram_of(self.sample[:, j]) for j in np.flatnonzero(self.reads.is_reads).tolist()}
        own = reliabilities(fit_counted(histograms, self.sample, self.reads.powers, self.kb), len(self.names), kind)
        return own if self.design is None else np.maximum(1 - (1 - own) / self._given[1], 1e-3)

    @cached_property
    def _given(self) -> tuple[np.ndarray, np.ndarray]:
        return correlation_given(self.sample, "rank", self.design)

    @cached_property
    def of_counts(self) -> np.ndarray:
        return self.counting_reliability("rank")

    @property
    def cor(self) -> np.ndarray:
        return self._given[0]

    @cached_property
    def cor_across_batches(self) -> np.ndarray:
        return across_batches(self.cor, self.marks, self.batches)

    @cached_property
    def reliability(self) -> np.ndarray:
        """Of its ranks: from replicates where they agree at all, and else from counts."""
        found = self.of_counts.copy()
        for mark in set(self.marks):
            own = self.independent(mark)
            cor = self.cor[np.ix_(own, own)]
            if len(own) > 1 and cor.min() >= MIN_AGREEMENT:
                counting = counting_share(cor, self.of_counts[own])
                found[own] = 1 / (1 / counting + extra_noise(cor, counting))
        return found

    def shares(self, own: np.ndarray) -> np.ndarray:
        """How much each of these replicates weighs in their pool."""
        if len(own) == 1:
            return np.ones(1)
        weights = (np.nanmean if self.reads.is_reads[own[0]] else np.nanstd)(self.sample[:, own], axis=0) + 1e-300
        return np.asarray(weights / weights.sum())

    @cached_property
    def swaps(self) -> list[Mislabelled]:
        if len(set(self.marks)) == len(self.marks) or len(self.sample) < 30:
            return []
        return swaps(self.cor_across_batches, self.marks, self.of_counts, len(self.sample))

    def dependent(self, mark: str) -> dict[int, int]:
        """For each of a mark's replicates that shares its reads or its values with another: that other."""
        return self._dependent.get(mark, {})

    @cached_property
    def _dependent(self) -> dict[str, dict[int, int]]:
        found: dict[str, dict[int, int]] = {}
        for mark in set(self.marks):
            own = self.of(mark)
            if len(own) < 2:
                continue
            values = self.sample[:, own]
            if self.kb is not None:
                values = Reads(self.reads.is_reads[own], self.reads.powers[own]).counts(values, self.kb)
            for a, b in combinations(range(len(own)), 2):
                if are_dependent(values[:, a], values[:, b], bool(self.reads.is_reads[own[0]])):
                    found.setdefault(mark, {}).update({int(own[a]): int(own[b]), int(own[b]): int(own[a])})
        return found

    def independent(self, mark: str) -> np.ndarray:
        """A mark's replicates, less the deeper of any two that are dependent: that one may hold the other."""
        means = {j: np.nanmean(self.sample[:, j]) for j in self.dependent(mark)}
        deeper = {max(pair, key=lambda j: (means[j], j)) for pair in self.dependent(mark).items()}
        return np.array([j for j in self.of(mark) if j not in deeper])

    def describe(self, swap: Mislabelled) -> str:
        """What follows the track's name."""
        own, other = self.cor[swap.track, swap.sibling], self.cor[swap.track, swap.like]
        return (
            f"looks like {self.marks[swap.like]}, not {self.marks[swap.track]}: it correlates "
            f"{other:.2f} with {self.names[swap.like]} and {own:.2f} with {self.names[swap.sibling]}."
        )


def sampled_tracks(source: Source, reads: Reads, stored: Reads, columns: np.ndarray) -> Tracks:
    """The tracks of these variables. `reads` describes `source`, and `stored` the dataset as it is stored."""
    beside = source.digest.beside
    kb = beside[KB] if reads.powers.any() else None
    replicates = [str(name) for name in source.dataset["replicate"].values] if source.replicate_of else []
    names, pools, values = [], [], []
    for j in sorted(columns, key=source.variables.__getitem__):
        own = [k for k, mark in enumerate(source.replicate_of) if mark == source.variables[j]]
        if len(own) > 1:
            divisor = 1.0 if kb is None else kb ** (reads.powers[j] - stored.powers[j])
            own.sort(key=replicates.__getitem__)
            names += [replicates[k] for k in own]
            values += [beside[REPLICATES][:, k].astype(np.float64) / divisor for k in own]
            pools += [j] * len(own)
        else:
            names.append(source.variables[j])
            values.append(source.stats.sample[:, j].astype(np.float64))
            pools.append(j)
    marks = np.array(source.variables, object)[pools]
    own_reads = Reads(reads.is_reads[pools], reads.powers[pools])
    return Tracks(names, marks, np.array(values).T, own_reads, kb, _batches(source, names, marks))


def _batches(source: Source, names: list[str], marks: np.ndarray) -> np.ndarray:
    """As in the sheet. Where that does not tell a mark's replicates apart, all first replicates are one batch."""
    known = source.dataset.attrs.get("batches", {})
    # Stores of 0.3.0 have only the names.
    given = [known.get(name) or ["", re.sub(r"^.*\D", "", name)] for name in names]
    batches, labels = (text(column) for column in zip(*given, strict=True))
    for mark in set(marks):
        own = np.flatnonzero(marks == mark)
        if len(own) > 1 and len(set(batches[own])) == 1:
            batches[own] += text(f"\t{labels[j] or names[j]}" for j in own)
    return batches


def refuse_swaps(tracks: Tracks, dataset: str) -> None:
    if tracks.swaps:
        marks = sorted({tracks.marks[swap.track] for swap in tracks.swaps})
        said = " ".join(f"{tracks.names[swap.track]} {tracks.describe(swap)}" for swap in tracks.swaps[:4])
        raise HistnetError(
            f"{dataset} has replicates that do not belong together. {said} "
            "Correct the sample sheet or the columns' names, and count or import again; or leave the mark out with "
            f"{' '.join(f'--exclude {mark}' for mark in marks)}. If the labels are right, add --trust-labels."
        )
