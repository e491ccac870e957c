"""How reliable each variable is: the share of its transformed variance that is not noise."""

from dataclasses import dataclass

import numpy as np

from histnet_dask.passes.digests import KB
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.tracks import Tracks
from histnet_dask.stats.attenuation import LEAST_UNEXPLAINED
from histnet_dask.stats.correlation import RIDGE, inverse
from histnet_dask.stats.counted import fit_counted, reliabilities
from histnet_dask.stats.replicates import MIN_AGREEMENT, counting_share, extra_noise, pooled_reliability
from histnet_dask.stats.scores import correlation_given, histogram_of
from histnet_dask.stats.thinning import Thinnable

#: A variable that is less reliable than this is all noise: there is no true level to correct towards.
MIN_RELIABILITY = 0.1


@dataclass(frozen=True)
class Noise:
    """Arrays have an entry for each variable, which is NaN where it is unknown."""

    reliability: np.ndarray
    #: What counting alone would leave. Real noise is at least as much.
    of_counts: np.ndarray
    #: Noise beyond counting, over the signal, where replicates show it.
    extra: np.ndarray
    #: The share of its variance that the other variables do not predict.
    unexplained: np.ndarray
    #: The rows that the estimates rest on.
    rows: int
    #: What shows the effect of fewer reads, if any variable is counts.
    reads: Thinnable | None = None

    @classmethod
    def unknown(cls, variables: int) -> "Noise":
        reliability, of_counts, extra, unexplained = np.full((4, variables), np.nan)
        return cls(reliability, of_counts, extra, unexplained, 1)

    @property
    def basis(self) -> list[str]:
        """'replicates', 'counts' or ''."""
        known = zip(~np.isnan(self.extra), np.isfinite(self.reliability), strict=True)
        return ["replicates" if replicated else "counts" if counted else "" for replicated, counted in known]

    @staticmethod
    def is_all_noise(reliability: np.ndarray) -> np.ndarray:
        return np.asarray(reliability < MIN_RELIABILITY)

    @property
    def all_noise(self) -> np.ndarray:
        return self.is_all_noise(self.reliability)

    @property
    def to_remove(self) -> np.ndarray:
        """The share of each variance to take out as noise: none where it is unknown, or where it is everything."""
        most = np.maximum(self.unexplained - LEAST_UNEXPLAINED, 0)
        return np.where(self.reliability >= MIN_RELIABILITY, np.minimum(1 - self.reliability, most), 0)

    @property
    def sampling_error(self) -> float:
        """Of an estimate of noise, as a share of it."""
        return float(1.5 / np.sqrt(self.rows))

    @property
    def doubt(self) -> np.ndarray:
        """The standard error of `to_remove`: that of the model, and that of the sample."""
        return self.to_remove * np.hypot(0.03, self.sampling_error)


@dataclass(frozen=True)
class Left:
    """What is left of the variables: of each variance, after the covariates, and after shared noise too."""

    after_covariates: np.ndarray
    at_last: np.ndarray
    #: Given the covariates; None if no variable has replicates.
    tracks: Tracks | None


def depths(usable: Usable) -> np.ndarray:
    """Each variable's mean reads in a region; NaN if it is no counts."""
    reads, columns = usable.cleaned.reads, usable.required[usable.within]
    means, powers = usable.stats.total / usable.stats.present, reads.powers[columns]
    if powers.any() and (kb := usable.beside(KB)) is not None:
        means = np.where(powers > 0, np.nanmean(usable.stats.sample * kb[:, None] ** powers, axis=0), means)
    return np.where(reads.is_reads[columns], means, np.nan)


def _pooled_extra(tracks: Tracks, own: np.ndarray, of_counts: np.ndarray, kind: str) -> float:
    """A pool's noise beyond counting, over its signal. Infinite if no two replicates agree."""
    sample = tracks.sample[:, own]
    cor = correlation_given(sample, kind, tracks.design)[0]
    if cor.min() < MIN_AGREEMENT:
        return np.inf if np.triu(cor, 1).max() < MIN_AGREEMENT else np.nan
    counting = counting_share(cor, of_counts[own])
    return float(tracks.shares(own) ** 2 @ extra_noise(cor, counting))


def noise_of(usable: Usable, kind: str, cor: np.ndarray, left: Left) -> Noise:
    """For the variables of `usable.names` under the transform `kind`, whose correlation matrix is `cor`.

    It needs no pass over the rows. No variable can be less reliable than the others show by predicting it: an estimate
    that says so is wrong, and gives way to the next best.
    """
    cleaned, stats, p = usable.cleaned, usable.stats, len(usable.names)
    columns = usable.required[usable.within]
    are_reads, powers = cleaned.reads.is_reads[columns], cleaned.reads.powers[columns]
    histograms = {
        j: stats.histograms[j] or histogram_of(stats.sample[:, j]) for j in np.flatnonzero(are_reads).tolist()
    }
    counted = fit_counted(histograms, stats.sample, powers, usable.beside(KB) if powers.any() else None)
    for_counts = "rank" if kind == "auto" else kind
    of_counts = np.maximum(1 - (1 - reliabilities(counted, p, for_counts)) / left.after_covariates, 1e-9)

    extra = np.full(p, np.nan)
    if tracks := left.tracks:
        each = tracks.of_counts if for_counts == "rank" else tracks.counting_reliability(kind)
        for j, (name, scoring) in enumerate(zip(usable.names, usable.scorings(kind), strict=True)):
            if len(own := tracks.independent(name)) > 1:
                extra[j] = _pooled_extra(tracks, own, each, scoring)
            if tracks.dependent(name):
                # Its pool has counted some reads twice, so it is worth the independent replicates and no more.
                of_counts[j] = pooled_reliability(each[own])
    if np.isnan(of_counts).all() and np.isnan(extra).all():
        return Noise.unknown(p)
    from_replicates = 1 / (1 / np.maximum(np.nan_to_num(of_counts, nan=1), 1e-9) + extra)
    kept = left.at_last / left.after_covariates
    of_counts, from_replicates = (np.maximum(1 - (1 - own) / kept, 1e-9) for own in (of_counts, from_replicates))
    unexplained = 1 / np.diag(inverse(cor + RIDGE * np.eye(p)))
    predicted = 1 - unexplained
    least = predicted - p / usable.rows - np.minimum(0.05 + 3 / np.sqrt(len(stats.sample)), predicted / 2 + 0.02)
    of_counts[of_counts < least] = from_replicates[from_replicates < least] = np.nan
    extra = np.maximum(1 / from_replicates - 1 / np.nan_to_num(of_counts, nan=1), 0)
    reads = Thinnable(stats.sample, usable.scorings(kind), counted, left.at_last) if counted else None
    reliability = np.where(np.isnan(extra), of_counts, from_replicates)
    return Noise(reliability, of_counts, extra, unexplained, len(stats.sample), reads)
