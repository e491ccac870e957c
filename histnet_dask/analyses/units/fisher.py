"""Fisher's z, with as many samples as the design's are worth."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from histnet_dask.analyses.units.correlating import Conditioned, condition
from histnet_dask.analyses.units.design import SeriesDesign
from histnet_dask.stats.testing import fisher_z

PAPER_N = 49
_SIMULATED_VALUES = 2_000_000


def paper_threshold(n: int, size: int, alpha: float) -> float:
    return float(np.tanh(ndtri(1 - alpha / 2) / np.sqrt(max(n - size - 3, 1))))


@lru_cache(256)
def _simulated_freedom(times: tuple[float, ...], size: int) -> float:
    """The N − |S| − 3 at which 5% of tests on white noise are violated. Uneven weights leave less than the samples."""
    design = SeriesDesign(np.array(times), np.zeros(len(times)))
    count = int(np.clip(_SIMULATED_VALUES // (len(times) * (size + 2)), 2000, 20_000))
    rng = np.random.default_rng(0)
    pcors = []
    for _ in range(count // 500):
        noise = design.vectors(rng.standard_normal((500 * (size + 2), len(times))))
        pcors.append(condition(noise.reshape(500, size + 2, -1)).pcor)
    return float((ndtri(0.975) / np.quantile(np.abs(fisher_z(np.concatenate(pcors))), 0.95)) ** 2)


def freedom(design: SeriesDesign, fit: Conditioned, n: int | None) -> np.ndarray:
    """Each test's N − |S| − 3; missing where nothing is left. `n` overrules the design."""
    size = fit.vectors.shape[1] - 2 + design.spent - 1
    samples = np.full(len(fit.r), len(design.times)) if fit.level is None else np.count_nonzero(fit.level, axis=1)
    if n or design.spline:
        left = np.full(len(fit.r), (n or len(design.steps)) - size - 3.0)
    elif design.cohort or len(design.times) <= size + 3:
        left = samples - size - 3.0
    else:
        whole = len(design.times) - size - 3
        left = _simulated_freedom(tuple(design.times.tolist()), size) * (samples - size - 3) / whole
    return np.where(left > 0, left, np.nan)


def fisher_test(pcor: np.ndarray, left: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Each test's p, and the |pcor| above which that is at most alpha. `left` is from `freedom`."""
    return 2 * ndtr(-np.abs(fisher_z(pcor)) * np.sqrt(left)), np.tanh(ndtri(1 - alpha / 2) / np.sqrt(left))
