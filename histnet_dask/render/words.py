"""Numbers and lists as a reader would write them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from histnet_dask.errors import listing


def shown(value: Any) -> str:
    """A table's cell: three digits or a whole number, and nothing for a missing value."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:,.0f}" if 999.5 <= abs(float(value)) < 1e15 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


def prose(names: Iterable[object], most: int = 12, last: str = "and") -> str:
    """a, b and c."""
    every = [str(name) for name in names]
    return f"{', '.join(every[:-1])} {last} {every[-1]}" if 1 < len(every) <= most else listing(every, most)
