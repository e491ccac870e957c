"""Whether values are amounts or logs already, and how to take their logs."""

import numpy as np
import pandas as pd

#: Most variables of a table of amounts are skewed by this much.
SKEWED = 1
#: No table of logs has many values above this.
LARGEST_LOG = 50
#: Logs of a track's reads stay under this.
_LARGEST_OF_READS = 32


def is_signed(values: np.ndarray) -> bool:
    """Whether values below 0 are part of the scale, as in log ratios. Amounts less a background have a few."""
    present = values[~np.isnan(values)]
    if not (present < 0).any():
        return False
    low, high = np.quantile(present, [0.01, 0.99])
    return bool(low < (-high / 10 if high > LARGEST_LOG else 0))


def is_linear(present: np.ndarray) -> bool:
    """Logs of counts stay under 30 or so, and linear values have a long tail. No single value decides."""
    if is_signed(present):
        return False
    tail, top = np.quantile(present, [0.99, 0.999], method="lower")
    body = np.clip(present, 0, top)
    return bool(tail > LARGEST_LOG or np.mean((body - body.mean()) ** 3) > 3 * body.std() ** 3)


def logged_tracks(sample: np.ndarray, may_be_logs: np.ndarray) -> np.ndarray:
    """Which columns of rows × tracks are logs. Amounts have large values, or a long tail in most tracks."""
    sample = sample.astype(np.float64)
    own = pd.DataFrame(sample[:, may_be_logs])
    are_logs = own.quantile(0.999).max() < _LARGEST_OF_READS and own.skew().median() < SKEWED
    return np.asarray(np.array(list(map(is_signed, sample.T))) | (may_be_logs & are_logs))


def are_counts(values: np.ndarray) -> bool:
    """Tools that share reads out among transcripts leave some fractions in them."""
    filled = values[np.abs(values) > 0]
    return bool(2 * np.count_nonzero(filled % 1) <= len(filled))


def log_offset(present: np.ndarray) -> float:
    """What to add first, so that zeros lie near the least other values. Amounts below 0 count as zeros."""
    if present.min() > 0:
        return 0.0
    # A few zeros must not flatten all the faint features.
    share = min(float(np.mean(present <= 0)), 0.05)
    return 1.0 if are_counts(present) else float(np.quantile(present[present > 0], share))
