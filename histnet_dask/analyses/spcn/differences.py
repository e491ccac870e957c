"""The test of a difference between networks, whether they are of classes of regions, cell types, conditions or times.

Noise weakens edges, so less depth or less signal would pass for a difference. Counts are therefore thinned to the least
depth, each variable is made as noisy in every network as it is in the noisiest, and the partial correlations that this
leaves are tested. Taking the noise out would serve too, but in shallow data it magnifies the errors until no difference
can be seen.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from histnet_dask.analyses.spcn.correction import MISFIT, Correction
from histnet_dask.analyses.spcn.fitting import Network
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.significance import jackknife_variance, pairs_of
from histnet_dask.passes.noise import Noise, depths
from histnet_dask.stats.correlation import partial_from_precision
from histnet_dask.stats.tables import text
from histnet_dask.stats.testing import benjamini_hochberg, fisher_z, t_log10_p

Columns = dict[str, np.ndarray]
#: What all the pairs say of the spread between samples is worth this many degrees of freedom to each.
_BORROWED_FREEDOM = 2
#: The standard error of the log of a ratio of reliabilities, as a share of that log.
_DOUBT = 0.1
#: Reads are thinned to a power of this, so that many networks need few fractions. What is left over counts as noise.
_DEPTH_STEP = 0.9


@dataclass(frozen=True)
class Side:
    """What the test needs of one network: the pairs among its variables, or among its units."""

    #: Arrays over the ends: their names, and the rows in which each has a peak. NaN where it is no track of peaks.
    ends: np.ndarray
    peaks: np.ndarray
    #: Arrays over the pairs. Once the reads are thinned, there is no `measured`.
    measured: np.ndarray | None
    corrected: np.ndarray
    kept: np.ndarray
    may_be_edge: np.ndarray
    listed: np.ndarray
    #: Groups of blocks that have rows × pairs, and which groups those are.
    jackknifed: np.ndarray
    filled: np.ndarray
    #: Of the variables.
    variables: list[str]
    cor: np.ndarray
    correction: Correction
    noise: Noise
    depths: np.ndarray
    #: replicates × pairs: the partial correlations in single replicates.
    replicates: np.ndarray | None = None

    def among(self, ends: Collection[str]) -> np.ndarray | slice:
        """Its pairs between these ends."""
        wanted = np.array([name in ends for name in self.ends])
        return slice(None) if wanted.all() else pairs_of(np.outer(wanted, wanted))


def side_of(network: Network) -> Side:
    """The network must have been fitted to be compared."""
    usable, found, edges = network.usable, network.estimates, network.edges
    assert found.jackknifed is not None
    return Side(
        text(usable.names),
        usable.peak_counts,
        found.pcor,
        found.corrected.pcor,
        edges["kept"],
        network.estimator.may_be_edge(edges),
        np.ones(len(found.pcor), bool),
        found.jackknifed,
        network.filled,
        usable.names,
        network.cor,
        network.estimator.correction,
        network.noise,
        depths(usable),
    )


def side_of_groups(network: Network, plain: Side) -> Side | None:
    if (units := network.units) is None:
        return None
    found = units.estimates
    assert found.jackknifed is not None
    return replace(
        plain,
        ends=units.names,
        peaks=np.array([np.fmin.reduce(plain.peaks[members]) for members in units.members]),
        measured=found.pcor,
        corrected=found.corrected.pcor,
        kept=units.kept,
        may_be_edge=units.kept,
        listed=units.has_group,
        jackknifed=found.jackknifed,
        correction=units.estimator.correction,
    )


def _common_places(sides: Sequence[Side]) -> list[np.ndarray]:
    """Where each side has the variables that all have."""
    common = sorted(set.intersection(*(set(side.variables) for side in sides)))
    return [np.searchsorted(side.variables, common) for side in sides]


def _at_one_depth(sides: Sequence[Side]) -> list[Side]:
    """Added noise alone would not do: the ranks of few reads tell only the peaks apart, and so follow those."""
    places, found = _common_places(sides), []
    depth = np.array([side.depths[at] for side, at in zip(sides, places, strict=True)])
    steps = np.nan_to_num(np.rint(np.log(depth.min(axis=0) / depth) / np.log(_DEPTH_STEP)))
    for side, at, own in zip(sides, places, steps, strict=True):
        if side.noise.reads is None or not own.any():
            found.append(side)
            continue
        fractions = np.ones(len(side.variables))
        fractions[at] = _DEPTH_STEP**own
        cor, reliable = side.noise.reads.thinned(side.cor, fractions)
        noise = replace(side.noise, of_counts=side.noise.of_counts * reliable)
        found.append(replace(side, cor=cor, measured=None, noise=noise, depths=side.depths * fractions))
    return found


def _noise_to_add(sides: Sequence[Side]) -> list[Correction]:
    """For each side, what makes each variable as noisy as it is anywhere. Only noise that all sides know counts."""
    places = _common_places(sides)
    depth = np.array([side.depths[at] for side, at in zip(sides, places, strict=True)])
    of_counts = np.array([side.noise.of_counts[at] for side, at in zip(sides, places, strict=True)])
    extra = np.array([side.noise.extra[at] for side, at in zip(sides, places, strict=True)])
    is_replicated = ~np.isnan(extra).any(axis=0)
    is_counted = np.isfinite(depth).all(axis=0)
    # Each variable's noise over its signal.
    counting = np.where(is_counted | is_replicated, 1 / np.clip(np.nan_to_num(of_counts, nan=1), 1e-3, 1) - 1, 0)
    noise = counting + np.where(is_replicated, extra, 0)
    # A mark with no signal left may be lost, which is a difference. So only its depth counts as noise.
    by_depth = np.where(is_counted, np.min(counting * depth, axis=0) / depth, 0)
    total = 1 + np.where(Noise.is_all_noise(1 / (1 + noise)), np.minimum(by_depth, noise), noise)
    ratios = total.max(axis=0) / total
    sampling = (total - 1) * np.array([[side.noise.sampling_error] for side in sides])
    of_noisiest = np.take_along_axis(sampling, total.argmax(axis=0)[None], 0)
    doubts = ratios * np.sqrt((ratios > 1) * (sampling**2 + of_noisiest**2) + (_DOUBT * np.log(ratios)) ** 2)
    corrections = []
    for side, at, ratio, doubt in zip(sides, places, ratios, doubts, strict=True):
        added, own_doubt = np.zeros((2, len(side.variables)))
        added[at], own_doubt[at] = ratio - 1, doubt
        corrections.append(replace(side.correction, noise=-added, doubt=own_doubt))
    return corrections


def _at_equal_noise(side: Side, added: Correction | None) -> tuple[np.ndarray, np.ndarray]:
    """The partial correlations, and the variance that the doubt about the added noise gives their Fisher's z."""
    if side.measured is not None and (added is None or not added.noise.any()):
        return side.measured, np.zeros(len(side.measured))
    assert added is not None
    precision = added.precision(side.cor)
    pcor = pairs_of(partial_from_precision(precision))
    variance = pairs_of(added.doubt_variances(precision)[0]) / (1 - pcor**2) ** 2
    # Ranks of few reads are not quite the ranks of many with noise added.
    return pcor, variance + MISFIT**2 * np.minimum(-added.noise.min(), 1)


def _widenings(variances: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """What to multiply the networks' errors by. All are networks × pairs.

    A few strong peaks make much of an edge. Rows that miss them give too low an estimate and too low a variance at
    once. So a variance is raised halfway, on a log scale, to what all networks imply for its number of `peaks`.
    All the way would lose most true differences.
    """
    for_one_peak = (peaks**2 * variances).sum(axis=0) / peaks.sum(axis=0)
    return np.asarray(np.fmax(1, for_one_peak / peaks / np.maximum(variances, 1e-300)) ** 0.25)


def _variance_of_rows(
    sides: Sequence[Side], pairs: list[np.ndarray | slice], weights: np.ndarray
) -> tuple[np.ndarray, int]:
    """With its degrees of freedom. Each group is left out of all networks at once, so what they share cancels."""
    filled = np.any([side.filled for side in sides], axis=0)
    changes = [side.jackknifed[:, own] for side, own in zip(sides, pairs, strict=True)]
    factors = np.repeat(weights[:, None], changes[0].shape[1], axis=1)
    if any(np.isfinite(side.peaks).any() for side in sides):
        peaks = [pairs_of(np.fmin.outer(side.peaks, side.peaks))[own] for side, own in zip(sides, pairs, strict=True)]
        groups = np.count_nonzero(filled)
        variances = [
            (groups - 1) * ((own**2).sum(axis=0) / groups - (own.sum(axis=0) / groups) ** 2) for own in changes
        ]
        factors *= _widenings(np.array(variances), np.array(peaks))
    summed = np.zeros((np.count_nonzero(filled), factors.shape[1]))
    for side, own, factor in zip(sides, changes, factors, strict=True):
        summed[slice(None) if side.filled[filled].all() else side.filled[filled]] += own * factor
    return np.maximum(jackknife_variance(summed), 1e-20), len(summed) - 1


@dataclass(frozen=True)
class _Contrast:
    """A weighted sum of some networks' Fisher's z, on the pairs that they are compared on."""

    sides: Sequence[Side]
    pairs: list[np.ndarray | slice]
    ends: tuple[np.ndarray, np.ndarray]
    weights: np.ndarray
    #: networks × pairs, at equal noise; and the variance that bringing them there adds to the sum.
    pcor: np.ndarray
    doubt: np.ndarray

    @classmethod
    def of(
        cls, sides: Sequence[Side], weights: np.ndarray, common: Collection[str] | None, equalise: bool
    ) -> "_Contrast":
        ends = set.intersection(*(set(side.ends) for side in sides)) if common is None else common
        pairs = [side.among(ends) for side in sides]
        sides = _at_one_depth(sides) if equalise else sides
        added = _noise_to_add(sides) if equalise else [None] * len(sides)
        found = [_at_equal_noise(*both) for both in zip(sides, added, strict=True)]
        pcor, doubts = (np.array([own[k][at] for own, at in zip(found, pairs, strict=True)]) for k in (0, 1))
        names = text(name for name in sides[0].ends if name in ends)
        a, b = np.triu_indices(len(names), 1)
        return cls(sides, pairs, (names[a], names[b]), weights, pcor, weights**2 @ doubts)

    def each(self, name: str) -> np.ndarray:
        """networks × pairs: one of the sides' arrays."""
        return np.array([getattr(side, name)[at] for side, at in zip(self.sides, self.pairs, strict=True)])

    def tested(self, between_samples: np.ndarray, freedom: int) -> Columns:
        """Given what the variation between samples adds to the variance of the sum, and its degrees of freedom."""
        of_rows, rows_freedom = _variance_of_rows(self.sides, self.pairs, self.weights)
        variance = of_rows + self.doubt + between_samples
        effective = variance**2 / (of_rows**2 / rows_freedom + between_samples**2 / freedom)
        z = np.round(self.weights @ fisher_z(self.pcor), 13) / np.sqrt(variance)
        return {"a": self.ends[0], "b": self.ends[1], "z": z, "log10_p": t_log10_p(z, effective)}


def _moderated(variance: np.ndarray, freedom: int) -> tuple[np.ndarray, int]:
    """A few samples can agree by luck, so no pair is taken to vary less than the average one."""
    return np.maximum(variance, np.mean(variance)), freedom + _BORROWED_FREEDOM


def difference(
    first: Side, second: Side, common: Collection[str] | None = None, same_rows: bool = False, replicated: bool = False
) -> Columns:
    """Tests each pair among the `common` ends for one partial correlation in both networks.

    If they are `replicated`, the variance between their replicates counts too. A dataset without any is taken to vary
    as the other does.
    """
    contrast = _Contrast.of([first, second], np.array([1.0, -1.0]), common, equalise=not same_rows)
    both = zip((first, second), contrast.pairs, strict=True)
    known = [side.replicates[:, at] for side, at in both if replicated and side.replicates is not None]
    between, freedom, spread = np.zeros(contrast.pcor.shape[1]), 1, np.full(contrast.pcor.shape[1], np.nan)
    if known:
        freedom = sum(len(own) - 1 for own in known)
        pooled = sum((len(own) - 1) * fisher_z(own).var(axis=0, ddof=1) for own in known) / freedom
        between, freedom = _moderated(np.asarray(pooled), freedom)
        between *= sum(1 / len(own) for own in known) + 2 - len(known)
        spread = np.max([np.ptp(own, axis=0) for own in known], axis=0)
    pcor, kept = contrast.each("corrected"), contrast.each("kept")
    beyond_spread = ~(np.abs(contrast.pcor[0] - contrast.pcor[1]) < spread)
    columns = contrast.tested(between, freedom) | {
        "pcor_first": pcor[0],
        "pcor_second": pcor[1],
        "difference": pcor[0] - pcor[1],
        "kept_first": kept[0],
        "kept_second": kept[1],
        "replicate_spread": spread,
        "differs": contrast.each("may_be_edge").any(axis=0) & beyond_spread,
    }
    listed = first.listed[contrast.pairs[0]]
    return columns if listed.all() else {name: values[listed] for name, values in columns.items()}


def trend(sides: Sequence[Side], common: Collection[str]) -> Columns:
    """Tests each pair for a line through three networks or more, in their order.

    `difference` is the line's end less its start. Each network is a sample of its own, so their scatter about the
    line counts as error.
    """
    steps = np.linspace(-0.5, 0.5, len(sides))
    weights = steps / (steps @ steps)
    contrast = _Contrast.of(sides, weights, common, equalise=True)
    z = fisher_z(contrast.pcor)
    residuals = z - z.mean(axis=0) - np.outer(steps, weights @ z)
    scatter, freedom = _moderated((residuals**2).sum(axis=0) / (len(sides) - 2), len(sides) - 2)
    pcor = contrast.each("corrected")
    return contrast.tested(scatter * (weights @ weights), freedom) | {
        "pcor_first": pcor[0],
        "pcor_last": pcor[-1],
        "difference": weights @ pcor,
        "differs": contrast.each("may_be_edge").any(axis=0),
    }


def judged(tested: Columns, contrasts: int, options: NetworkOptions) -> Columns:
    """With q-values, and with `differs` only where those pass and the difference is large enough.

    Each of so many `contrasts` gets its share of the false discoveries, so that many do not make one.
    """
    share = np.log10(contrasts) if options.contrasts == "together" else 0
    log10_q = np.minimum(benjamini_hochberg(tested["log10_p"]) + share, 0)
    large = tested["difference"] * np.sign(tested["z"]) >= options.min_difference
    return tested | {"log10_q": log10_q, "differs": tested["differs"] & large & (log10_q <= np.log10(options.fdr))}
