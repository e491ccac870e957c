import numpy as np
import pytest

from histnet_dask.stats.correlation import collinear, inverse, may_be_collinear


def values(variables, apart):
    """The last variable is the sum of the first two, but for noise of the size `apart`."""
    rng = np.random.default_rng(variables)
    found = rng.normal(size=(2000, variables)) + rng.normal(size=(2000, 1))
    found[:, -1] = found[:, 0] + found[:, 1] + apart * rng.normal(size=2000)
    return found


@pytest.mark.parametrize("variables", [5, 129, 401])
@pytest.mark.parametrize("apart", [1, 0.03, 1e-5])
def test_an_inverse_is_as_exact_as_numpys(variables, apart):
    whole = values(variables, apart)
    stack = np.array([np.corrcoef(rows.T) for rows in (whole, whole[:1500])])
    expected = np.linalg.inv(stack)
    scale = np.sqrt(np.einsum("sii,sjj->sij", expected, expected))
    assert np.abs((inverse(stack) - expected) / scale).max() < 1e-10


@pytest.mark.parametrize("variables", [5, 300])
def test_a_sum_of_others_is_found_and_a_near_one_is_not(variables):
    exact, near = values(variables, 0), values(variables, 0.01)
    assert (may_be_collinear(exact), may_be_collinear(near)) == (True, False)
    assert collinear(np.corrcoef(exact.T)).tolist() == [0, 1, variables - 1]
    assert collinear(np.corrcoef(near.T)).tolist() == []
