"""p-values, kept as logarithms because they underflow at genomic sizes."""

import numpy as np
from scipy.special import betaln, log_ndtr, stdtr

LN10 = float(np.log(10))


def normal_log10_p(z: np.ndarray) -> np.ndarray:
    """log10 of the two-sided p-value of a standard normal z."""
    return np.minimum((log_ndtr(-np.abs(z)) + np.log(2)) / LN10, 0.0)


def fisher_z(r: np.ndarray) -> np.ndarray:
    """atanh(r), finite also at |r| = 1."""
    return np.arctanh(np.clip(r, -1 + 1e-16, 1 - 1e-16))


def benjamini_hochberg(log10_p: np.ndarray) -> np.ndarray:
    """log10 q-values from log10 p-values. Missing values stay missing and are not counted."""
    order = np.argsort(log10_p)[: np.count_nonzero(~np.isnan(log10_p))]
    scaled = log10_p[order] + np.log10(len(order) / np.arange(1, len(order) + 1))
    log10_q = np.full(len(log10_p), np.nan)
    log10_q[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 0.0)
    return log10_q


def t_log10_p(t: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Of Student's t, two-sided. Where it underflows, the leading term of the tail's series takes over."""
    with np.errstate(divide="ignore"):
        log10_p = np.log10(2 * stdtr(freedom, -np.abs(t)))
    far = np.flatnonzero(log10_p <= -290)
    half, x = freedom[far] / 2, freedom[far] / (freedom[far] + t[far] ** 2)
    log10_p[far] = (half * np.log(x) - np.log1p(-x) / 2 - np.log(half) - betaln(half, 0.5)) / np.log(10)
    return np.asarray(np.minimum(log10_p, 0.0))
