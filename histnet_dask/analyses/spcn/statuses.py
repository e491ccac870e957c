"""What the evidence says of each pair on its own. Pairs are in the order of np.triu_indices."""

import numpy as np

from histnet_dask.analyses.spcn.correction import Corrected, Correction
from histnet_dask.stats.attenuation import noise_to_explain, noisiest_between
from histnet_dask.stats.correlation import inverse
from histnet_dask.stats.tables import text

EDGE, EXPLAINED, SMALL, UNDECIDED = "edge", "explained by noise in ", "shown to be small", "undecided"
#: Pairs are looked at in batches of about this many values.
_BATCH_VALUES = 2**21


def _batches(pairs: np.ndarray, variables: int) -> list[np.ndarray]:
    return np.array_split(pairs, 1 + len(pairs) * variables // _BATCH_VALUES)


def statuses(
    names: np.ndarray,
    cor: np.ndarray,
    measured: np.ndarray,
    corrected: Corrected,
    correction: Correction,
    kept: np.ndarray,
    significant: np.ndarray,
    all_noise: np.ndarray,
    floor: float | np.ndarray,
) -> np.ndarray:
    """Pairs are `significant` as measured. Nothing can be said of a variable that is all noise."""
    a, b = np.triu_indices(len(names), 1)
    status = np.full(len(a), UNDECIDED, object)
    status[(corrected.low > -floor) & (corrected.high < floor)] = SMALL
    looked_like_edge = significant & (np.abs(measured) >= floor)
    # Its interval reaches 0, and does not reach what was measured.
    near, far = np.where(measured > 0, [corrected.low, corrected.high], [-corrected.high, -corrected.low])
    explained = looked_like_edge & (near <= 0) & (far < np.abs(measured))
    if explained.any():
        precision = inverse(cor)
        for pairs in _batches(np.flatnonzero(explained), len(names)):
            third = noisiest_between(precision, correction.noise, a[pairs], b[pairs])
            status[pairs[third >= 0]] = EXPLAINED + names[third[third >= 0]]
    status[all_noise[a] | all_noise[b]] = UNDECIDED
    status[kept] = EDGE
    return status


def fragility(names: np.ndarray, cor: np.ndarray, correction: Correction, kept: np.ndarray) -> dict[str, np.ndarray]:
    """For each edge, the third variable whose unseen noise would most easily explain it."""
    a, b = np.triu_indices(len(names), 1)
    third, reliability = np.full(len(a), -1), np.full(len(a), np.nan)
    precision = correction.precision(cor)
    for pairs in _batches(np.flatnonzero(kept), len(names)):
        third[pairs], reliability[pairs] = noise_to_explain(precision, correction.noise, a[pairs], b[pairs])
    return {"fragile_to": text([*names, ""])[third], "fragile_below": reliability}
