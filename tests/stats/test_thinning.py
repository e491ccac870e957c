"""Thinning in expectation, beside reads that are really thinned."""

import numpy as np
import pytest
from scipy.stats import binom

from histnet_dask.stats.counted import fit_counted, reliabilities
from histnet_dask.stats.scores import histogram_of, sample_correlation
from histnet_dask.stats.thinning import Thinnable, expected_scores


@pytest.mark.parametrize("fraction", [0.01, 0.3, 0.9])
def test_scores_against_the_whole_binomial(fraction):
    values, counts = np.array([0.0, 1, 2, 7, 40, 300, 5000]), np.arange(1, 8)
    chances, logs = binom.pmf(np.arange(5001), values[:, None], fraction), np.log1p(np.arange(5001))
    means, lost = expected_scores((values, counts), fraction, "log")
    np.testing.assert_allclose(means, chances @ logs, atol=1e-4)
    assert lost == pytest.approx(np.average(chances @ logs**2 - (chances @ logs) ** 2, weights=counts), rel=1e-3)


@pytest.mark.parametrize("kind", ["rank", "log"])
def test_marks_that_share_their_background_and_not_their_peaks(kind):
    rng, rows = np.random.default_rng(0), 400_000
    background, where = np.exp(0.6 * rng.normal(size=(rows, 1))), rng.random((rows, 1))
    peaks = np.hstack([where < 0.08, where > 0.9, where < 0.05]) * 30
    values = np.column_stack([rng.poisson(3 * background + peaks), background[:, 0] + rng.normal(size=rows) ** 2])
    fractions = np.array([0.1, 0.2, 1, 1])
    drawn = np.column_stack([rng.binomial(values[:, :3].astype(int), fractions[:3]), values[:, 3]])

    before, after = (
        fit_counted({j: histogram_of(own[:, j]) for j in range(3)}, own, np.zeros(4), None) for own in (values, drawn)
    )
    thinnable = Thinnable(values[:16_000], [kind] * 4, before, np.ones(4))
    found, reliable = thinnable.thinned(sample_correlation(values, kind), fractions)
    np.testing.assert_allclose(found, sample_correlation(drawn, kind), atol=0.008)
    np.testing.assert_allclose(reliabilities(before, 4, kind) * reliable, reliabilities(after, 4, kind), atol=0.015)
