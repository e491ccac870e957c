"""Whether values are amounts or logs already, and how to take their logs."""

import numpy as np

#: Most variables of a table of amounts are skewed by this much.
SKEWED = 1
#: No table of logs has many values above this.
LARGEST_LOG = 50


def is_linear(present: np.ndarray) -> bool:
    """Logs of counts stay under 30 or so, and linear values have a long tail."""
    if present.min() < 0:
        return False
    return bool(
        np.quantile(present, 0.99) > LARGEST_LOG or np.mean((present - present.mean()) ** 3) > 3 * present.std() ** 3
    )


def log_offset(present: np.ndarray) -> float:
    """What to add first, so that zeros lie near the least other values."""
    if present.min() > 0:
        return 0.0
    return float(np.quantile(present[present > 0], 0.05)) if (present % 1).any() else 1.0
