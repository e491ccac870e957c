"""The mathematics of noise, against simulations and plain twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from histnet_dask.stats.attenuation import corrected_precision, doubt_variances
from histnet_dask.stats.correlation import partial_from_precision
from histnet_dask.stats.counted import fit_counted
from histnet_dask.stats.intervals import Intervals, covered_bases
from histnet_dask.stats.kinds import Tally, kinds_of
from histnet_dask.stats.replicates import extra_noise
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.scores import histogram_of, sample_correlation


@pytest.mark.parametrize("kind", ["rank", "normal", "log"])
@pytest.mark.parametrize(("depth", "spread"), [(0.3, 1), (3, 1), (30, 0.2), (300, 0.1), (20_000, 0.01), (10, 0)])
def test_reliability_from_counts_is_the_correlation_of_two_libraries(depth, spread, kind):
    rng = np.random.default_rng(0)
    libraries = rng.poisson(depth * np.exp(spread * rng.normal(size=(30_000, 1))), (30_000, 2)).astype(float)
    found = fit_counted({0: histogram_of(libraries[:, 0])}, libraries, np.zeros(1), None)[0].reliability(kind)
    assert found == pytest.approx(sample_correlation(libraries, kind)[0, 1], abs=0.04)


def test_reliability_of_counts_per_kb_allows_for_each_length():
    rng = np.random.default_rng(1)
    kb = np.exp(rng.normal(0, 0.8, 20_000))
    libraries = rng.poisson((5 * kb * np.exp(rng.normal(0, 0.5, 20_000)))[:, None], (20_000, 2)) / kb[:, None]
    found = fit_counted({0: histogram_of(libraries[:, 0])}, libraries, np.ones(1), kb)[0].reliability("rank")
    assert found == pytest.approx(sample_correlation(libraries)[0, 1], abs=0.03)


@pytest.mark.parametrize("rows", [2000, 50_000])
def test_only_counts_are_taken_for_counts(rows):
    rng = np.random.default_rng(2)
    level = rng.normal(size=rows)
    counts = {
        "shallow": rng.poisson(0.5 * np.exp(level)),
        "deep": rng.poisson(500 * np.exp(level)),
        "flat": rng.poisson(12, rows),
        "narrow": rng.poisson(25 * np.exp(0.3 * level)),
        "emptied": rng.poisson(10 * np.exp(level)) * (rng.random(rows) > 0.1),
        "peaks": rng.poisson(np.where(level > 1.5, 200, 1)),
    }
    others = {
        "on": level > 2,
        "thirds": rng.integers(0, 3, rows),
        "fifths": rng.choice(5, rows, p=[0.4, 0.2, 0.15, 0.15, 0.1]),
        "deciles": rng.integers(1, 11, rows),
        "even": rng.integers(0, 101, rows),
        "bell": np.rint(np.clip(45 + 11 * level, 0, 100)),
        "bins on": rng.binomial(20, stats.norm.cdf(2 * level)),
        "signal": np.exp(level),
        "signed": np.rint(5 * level),
    }
    for name, values in (counts | others).items():
        (tally := Tally()).see(values.astype(float))
        assert (kinds_of([tally]) == ["counts"]) == (name in counts), name


def test_the_correction_is_the_plain_inverse_and_its_doubt_the_plain_gradient():
    rng = np.random.default_rng(3)
    cor = np.corrcoef(rng.normal(size=(5, 8)) @ rng.normal(size=(8, 200)) + 2 * rng.normal(size=(5, 200)))
    noise, doubt = np.array([0.1, 0, 0.15, 0.05, 0.1]), rng.uniform(0, 0.02, 5)
    precision = corrected_precision(cor, noise, 0.01)
    np.testing.assert_allclose(precision, np.linalg.inv(cor - np.diag(noise)), atol=1e-10)
    nudged = [partial_from_precision(np.linalg.inv(cor - np.diag(noise + 1e-7 * step))) for step in np.eye(5)]
    gradients = (np.array(nudged) - partial_from_precision(precision)) / 1e-7
    pairs = np.triu_indices(5, 1)
    expected = np.tensordot(doubt**2, gradients**2, 1)
    np.testing.assert_allclose(doubt_variances(precision, doubt)[0][pairs], expected[pairs], rtol=1e-3)
    assert np.linalg.eigvalsh(corrected_precision(cor, np.full(5, 0.9), 0.02)).min() > 0


def test_three_replicates_tell_whose_noise_it_is():
    noise = np.array([0.1, 0.5, 1.2])
    cor = 1 / np.sqrt(np.outer(1 + noise, 1 + noise))
    np.fill_diagonal(cor, 1)
    assert extra_noise(cor, np.ones(3)) == pytest.approx(noise)
    assert extra_noise(cor[:2, :2], 1 / (1 + noise[:2] - 0.1)) == pytest.approx([0.1, 0.1])


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=40), st.integers(0, 40))
def test_runs_agree_with_masks(rows, start):
    first, second = np.array(rows).T
    one, other = Runs.of(first), Runs.of(second)
    assert one.less(other).row_numbers().tolist() == np.flatnonzero(first & ~second).tolist()
    assert Runs.union([one, other]).holds(np.arange(len(rows))).tolist() == (first | second).tolist()
    assert one.within(start, start + 7).row_numbers().tolist() == np.flatnonzero(first[start : start + 7]).tolist()
    if one.rows:
        covered = covered_bases(Intervals(one.starts, one.stops), np.array([start]), np.array([start + 7]))
        assert covered[0] == first[start : start + 7].sum()
