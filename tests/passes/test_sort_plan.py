import numpy as np

from histnet_dask.passes.sort_plan import plan_sort


def test_a_thousand_genomes_of_values_are_exchanged_in_few_pieces():
    sample, chunks = np.random.default_rng(0).lognormal(size=2000).astype(np.float32), 1832
    plan = plan_sort([sample] * 1000, np.full(1000, 15e6), chunks)
    assert chunks * (len(plan.shares) - 1) < 1_000_000
    assert max(len(variables) for variables, _ in plan.stripes()) == 2


def test_a_share_holds_whole_variables_or_a_part_of_one():
    sample = np.random.default_rng(0).lognormal(size=2000).astype(np.float32)
    plan = plan_sort([sample] * 6, np.array([10, 1e5, 15e6, 0, 1e5, 15e6]), 58)
    assert [(len(variables), len(shares)) for variables, shares in plan.stripes()] == [(2, 1), (1, 4), (2, 1), (1, 4)]
