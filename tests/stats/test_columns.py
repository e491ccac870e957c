import numpy as np
import pytest

from histnet_dask.stats.columns import chunk_stats
from histnet_dask.stats.kinds import Tally


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float32])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (3, 90), (0, 255), (200, 300), (-5, 100)])
@pytest.mark.parametrize("rows", [999, 70_000, 70_001])
def test_values_are_counted_as_numpy_counts_them(dtype, low, high, rows):
    values = np.random.default_rng(0).integers(low, high + 1, rows).astype(dtype)
    expected = np.unique(values, return_counts=True)
    np.testing.assert_array_equal(chunk_stats(values[:, None], np.arange(rows), rows).histograms[0], expected)
    if values.min() >= 0:
        first, second = Tally(), Tally()
        first.see(values[:3])
        second.see(values[3:500])
        second.see(values[500:])
        np.testing.assert_array_equal(first.joined(second).histogram, expected)
