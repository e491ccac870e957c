"""Each pair's partial correlation with noise taken out, and how sure that is. Pairs are as in np.triu_indices."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from histnet_dask.analyses.spcn.significance import pairs_of
from histnet_dask.stats import attenuation
from histnet_dask.stats.correlation import partial_from_precision
from histnet_dask.stats.testing import fisher_z, normal_log10_p, t_log10_p

#: Ranks of skewed levels are not quite linear in each other. That leaves partial correlations of about this size,
#: at any number of rows, and the correction magnifies them as it does sampling error.
MISFIT = 0.01


@dataclass(frozen=True)
class Correction:
    #: For each variable, the share of its variance to take out, and the standard error of that.
    noise: np.ndarray
    doubt: np.ndarray
    #: See `attenuation.headroom`.
    least: float

    def precision(self, cor: np.ndarray) -> np.ndarray:
        return attenuation.corrected_precision(cor, self.noise, self.least)

    def pcor(self, cor: np.ndarray) -> np.ndarray:
        return pairs_of(partial_from_precision(self.precision(cor)))

    def doubt_variances(self, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return attenuation.doubt_variances(precision, self.doubt)


@dataclass(frozen=True)
class Corrected:
    pcor: np.ndarray
    low: np.ndarray
    high: np.ndarray
    #: Of the test that it is 0.
    log10_p: np.ndarray


def corrected(
    cor: np.ndarray,
    correction: Correction,
    variance: np.ndarray | None,
    freedom: np.ndarray,
    confidence: float,
    groups: int | None,
) -> Corrected:
    """`variance` is the jackknife's, if any noise is known. `freedom` is that of the plain test.

    If that is from a jackknife too, it has only so many `groups` to go by.
    """
    precision = correction.precision(cor)
    pcor = pairs_of(partial_from_precision(precision))
    sampling = 1 / freedom
    size_doubt = zero_doubt = np.zeros(len(pcor))
    if variance is not None:
        sampling = np.maximum(variance, 1 / freedom)
        sampling += MISFIT**2 * (sampling * freedom - 1)
        size_doubt, zero_doubt = map(pairs_of, correction.doubt_variances(precision))
    z, quantile = fisher_z(pcor), ndtri((1 + confidence) / 2)
    below, above = (
        np.hypot(np.tanh(z + side * quantile * np.sqrt(sampling)) - pcor, quantile * np.sqrt(size_doubt))
        for side in (-1, 1)
    )
    ratio = z / np.sqrt(sampling + zero_doubt)
    log10_p = t_log10_p(ratio, np.full(len(z), groups - 1.0)) if groups else normal_log10_p(ratio)
    return Corrected(pcor, np.maximum(pcor - below, -1), np.minimum(pcor + above, 1), log10_p)


@dataclass(frozen=True)
class _OfUnits(Correction):
    """Gives the precision of units, each a group's mean or a single variable, as sums of blocks of the variables'.

    So every member of another group is held fixed, and not only their mean.
    """

    #: The variables, unit after unit, and where each unit starts.
    members: np.ndarray
    starts: np.ndarray
    #: How far each of `members` moves with its unit, and the variance of each unit's sum.
    slopes: np.ndarray
    variances: np.ndarray

    def precision(self, cor: np.ndarray) -> np.ndarray:
        summed = super().precision(cor)
        for _ in range(2):
            weighted = summed.take(self.members, axis=-2) * self.slopes[:, None]
            summed = np.add.reduceat(weighted, self.starts, axis=-2).swapaxes(-1, -2)
        return summed

    def doubt_variances(self, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        doubt = np.sqrt(np.add.reduceat(self.doubt[self.members] ** 2, self.starts)) / self.variances
        return attenuation.doubt_variances(precision, doubt)


def of_units(own: Correction, cor: np.ndarray, units: list[list[int]]) -> Correction:
    slopes, variances = [], []
    for members in units:
        measured = cor[np.ix_(members, members)]
        shared = np.maximum(measured.sum(axis=0) - own.noise[members], own.least)
        slopes.append(shared * np.sqrt(measured.sum()) / shared.sum())
        variances.append(measured.sum())
    starts = np.cumsum([0, *map(len, units[:-1])])
    arrays = np.concatenate(units), starts, np.concatenate(slopes), np.array(variances)
    return _OfUnits(own.noise, own.doubt, own.least, *arrays)
