"""Each pair's partial correlation with noise taken out, and how sure that is. Pairs are as in np.triu_indices."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from histnet_dask.analyses.spcn.significance import pairs_of
from histnet_dask.stats.attenuation import corrected_precision, doubt_variances
from histnet_dask.stats.correlation import partial_from_precision
from histnet_dask.stats.testing import fisher_z, normal_log10_p

#: Ranks of skewed levels are not quite linear in each other. That leaves partial correlations of about this size,
#: at any number of rows, and the correction magnifies them as it does sampling error.
_MISFIT = 0.01


@dataclass(frozen=True)
class Correction:
    #: For each variable, the share of its variance to take out, and the standard error of that.
    noise: np.ndarray
    doubt: np.ndarray
    #: See `attenuation.headroom`.
    least: float

    def precision(self, cor: np.ndarray) -> np.ndarray:
        return corrected_precision(cor, self.noise, self.least)

    def pcor(self, cor: np.ndarray) -> np.ndarray:
        return pairs_of(partial_from_precision(self.precision(cor)))


@dataclass(frozen=True)
class Corrected:
    pcor: np.ndarray
    low: np.ndarray
    high: np.ndarray
    #: Of the test that it is 0.
    log10_p: np.ndarray


def corrected(
    cor: np.ndarray, correction: Correction, variance: np.ndarray | None, freedom: np.ndarray, confidence: float
) -> Corrected:
    """`variance` is the jackknife's, if any noise is known. `freedom` is that of the plain test."""
    precision = correction.precision(cor)
    pcor = pairs_of(partial_from_precision(precision))
    sampling = 1 / freedom
    size_doubt = zero_doubt = np.zeros(len(pcor))
    if variance is not None:
        sampling = np.maximum(variance, 1 / freedom)
        sampling += _MISFIT**2 * (sampling * freedom - 1)
        size_doubt, zero_doubt = map(pairs_of, doubt_variances(precision, correction.doubt))
    z, quantile = fisher_z(pcor), ndtri((1 + confidence) / 2)
    below, above = (
        np.hypot(np.tanh(z + side * quantile * np.sqrt(sampling)) - pcor, quantile * np.sqrt(size_doubt))
        for side in (-1, 1)
    )
    log10_p = normal_log10_p(z / np.sqrt(sampling + zero_doubt))
    return Corrected(pcor, np.maximum(pcor - below, -1), np.minimum(pcor + above, 1), log10_p)
