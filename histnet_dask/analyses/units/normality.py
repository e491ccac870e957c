"""Lilliefors' test of normality, with critical values simulated for the design at hand."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtr

from histnet_dask.analyses.units.design import SeriesDesign

ALPHA = 0.01
_SIMULATED = 5000
#: Beyond so many samples, the critical value only shrinks with their root.
_MAX_SAMPLES = 300


def lilliefors(values: np.ndarray) -> np.ndarray:
    """Each row's greatest distance from the normal distribution with its own mean and deviation."""
    n = values.shape[1]
    centred = values - values.mean(axis=1, keepdims=True)
    normal = ndtr(np.sort(centred, axis=1) / np.maximum(centred.std(axis=1, ddof=1, keepdims=True), 1e-300))
    return np.maximum(np.arange(1, n + 1) / n - normal, normal - np.arange(n) / n).max(axis=1)


def normality(placed: np.ndarray, design: SeriesDesign) -> dict[str, Any]:
    """The share of the features with no gap that are rejected, as they are and once detrended."""
    placed = placed[:, ~np.isnan(placed).all(axis=0)]
    whole = placed[~np.isnan(placed).any(axis=1)]
    count = min(placed.shape[1], _MAX_SAMPLES) if design.cohort else placed.shape[1]
    noise = np.random.default_rng(0).standard_normal((_SIMULATED, count))

    def rejected(step: Callable[[np.ndarray], np.ndarray]) -> float:
        critical = np.quantile(lilliefors(step(noise)), 1 - ALPHA) * np.sqrt(count / placed.shape[1])
        return float(np.mean(lilliefors(step(whole)) > critical)) if len(whole) else np.nan

    detrended = np.nan if design.cohort else rejected(design.detrended)
    return {"features": len(whole), "rejected": rejected(np.asarray), "rejected_detrended": detrended}
