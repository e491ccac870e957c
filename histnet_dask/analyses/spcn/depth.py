"""Whether a dataset is too shallow to decide its pairs, and what regions would be wide enough."""

from typing import Any

import numpy as np

from histnet_dask.passes.digests import KB
from histnet_dask.passes.noise import Noise
from histnet_dask.passes.selection import Usable

#: A variable is shallow below the first reliability, and wider regions should bring it to the second.
_SHALLOW, _ENOUGH = 0.6, 0.8
_MAX_FACTOR = 100


def _rounded_up(number: float) -> int:
    """To 1, 2 or 5 times a power of ten."""
    power = 10 ** int(np.log10(number))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= number)


def shallowness(usable: Usable, noise: Noise, undecided: np.ndarray) -> dict[str, Any] | None:
    """The shallow variables, if they leave any pair undecided, and how much wider the regions should be."""
    shallow = noise.of_counts < _SHALLOW
    if not shallow.any() or not undecided.any():
        return None
    # Summing k regions divides the counting noise by k, if their true level is one.
    reliability = np.maximum(noise.of_counts[shallow], 0.01)
    needed = np.median((1 / reliability - 1) / (1 / _ENOUGH - 1))
    factor = _rounded_up(min(needed, _MAX_FACTOR))
    kb = usable.beside(KB)
    return {
        "variables": [name for name, is_shallow in zip(usable.names, shallow, strict=True) if is_shallow],
        "factor": factor,
        "width": None if kb is None else _rounded_up(round(1000 * float(np.median(kb))) * factor),
    }
