"""A layer's values on a scale fit for correlations: what its zeros mean, logs, and sequencing depth."""

from dataclasses import dataclass

import numpy as np

from histnet_dask.analyses.units.design import nan_mean
from histnet_dask.errors import HistnetError
from histnet_dask.stats.logs import LARGEST_LOG, is_linear, is_signed, log_offset

MIN_TO_NORMALISE = 500
#: Counts, TPM and their logs have many values between 0 and this. Intensities and their logs have next to none.
_NEAR_ZERO = 5


def zeros_are_missing(values: np.ndarray) -> bool:
    """Whether zeros stand apart from the other values, as among intensities, and are not their low end."""
    seen = values[(values > 0).any(axis=1)]
    zeros = (seen == 0).sum(axis=1)
    if not zeros.any() or (values < 0).any():
        return False
    others = np.where(seen > 0, seen, np.nan)
    # However counts are scaled, a sample has many features with a single read.
    ties = (others == np.fmin.reduce(others, axis=0)).sum(axis=0) - 1
    if ties.sum() >= 0.2 * zeros.sum():
        return False
    positive = seen[seen > 0]
    if (positive <= _NEAR_ZERO).sum() < 0.05 * zeros.sum():
        return True
    if not (positive % 1).any():
        return False
    # Ratios and rescaled intensities: abundant features have zeros too, and no other value near them.
    means = nan_mean(others)
    apart = (means > np.median(means)) & (np.nanmin(others, axis=1) > 0.2 * means)
    return bool(zeros[apart].sum() > 0.2 * zeros.sum())


@dataclass(frozen=True)
class Scaling:
    """What is done to a layer. It is chosen once, so that all conditions are on one scale."""

    #: What is added before logs are taken; None for no logs.
    offset: float | None
    even_depth: bool
    words: str
    #: Whether the scaled values are logs, as they were given or since they were logged.
    gives_logs: bool
    #: What was added to the amounts before their logs were taken, here or by the user.
    pseudocount: float

    @classmethod
    def chosen(cls, layer: str, values: np.ndarray, way: str) -> "Scaling":
        """`way` is a choice of --normalise."""
        present = values[~np.isnan(values)]
        are_amounts = is_linear(present)
        # Centred amounts are neither.
        are_logs = not are_amounts and np.quantile(present, 0.99) <= LARGEST_LOG
        # Logs that stop at exactly 0 are of x + 1.
        added = float(are_logs and present.min() == 0)
        if way == "auto" and len(values) < MIN_TO_NORMALISE:
            return cls(None, False, f"as given (under {MIN_TO_NORMALISE} features)", are_logs, added)
        logged = are_amounts if way == "auto" else "log" in way
        if logged and is_signed(present):
            raise HistnetError(
                f"The layer {layer} has negative values, so it has no logs. Use --normalise {layer}=depth or none."
            )
        even_depth = way == "auto" or "depth" in way
        steps = [word for word, done in (("logged", logged), ("depth evened out", even_depth)) if done]
        words = ", ".join(steps) or "as given"
        offset = log_offset(present) if logged else None
        return cls(offset, even_depth, words, logged or are_logs, added if offset is None else offset)

    def apply(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scaled values, and the depth that each sample has lost."""
        if self.offset is not None:
            values = np.log2(np.maximum(values, 0) + self.offset)
        depths = _depths(values) if self.even_depth else np.zeros(values.shape[1])
        return values - depths, depths


def _depths(values: np.ndarray) -> np.ndarray:
    """Each sample's median departure from the features' means."""
    # Features that sit at the floor, as zero counts do, would hold every median at nothing.
    steady = ~(values == np.nanmin(values)).any(axis=1)
    if steady.sum() < 100:
        steady = nan_mean(values) >= np.quantile(nan_mean(values), 0.8)
    departures = values[steady] - nan_mean(values[steady])[:, None]
    columns = (column[~np.isnan(column)] for column in departures.T)
    return np.array([np.median(column) if len(column) else 0.0 for column in columns])
