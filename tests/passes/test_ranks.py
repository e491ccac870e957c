import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, rankdata

from histnet_dask import spcn
from histnet_dask.analyses.preparing import group_moments, select
from histnet_dask.clusters.passes import compute
from histnet_dask.filesystems import Local
from histnet_dask.options import Cleaning
from histnet_dask.passes.adjusting import Adjustment
from histnet_dask.passes.shuffle import Scratch
from histnet_dask.passes.source import Source
from histnet_dask.passes.transforms import transforming
from histnet_dask.stats.blocks import Blocks, deal
from histnet_dask.stats.buckets import bucket_ranks, find_buckets
from histnet_dask.stats.scores import standardised
from tests.helpers import dataset

ROWS = 1000
KINDS = {
    "counts": lambda rng, n: rng.poisson(3, n) - 2,
    "wide counts": lambda rng, n: rng.integers(0, 5, n) * 10**7,
    "few decimals": lambda rng, n: rng.normal(size=n).round(1),
    "continuous": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)),
    "close together": lambda rng, n: -1 - rng.integers(0, 900, n) * 2.0**-23,
    "capped": lambda rng, n: np.minimum(rng.normal(size=n), 0.1),
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.3),
    "peaks": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.3),
    "tied peaks": lambda rng, n: (rng.integers(1, 40, n) + 0.5) * (rng.random(n) < 0.3),
}
tables = {
    "kinds": st.lists(st.sampled_from(list(KINDS)), min_size=2, max_size=4),
    "empty_tracks": st.sampled_from([0, 25]),
    "dtype": st.sampled_from([np.float32, np.float64]),
    "chunk": st.integers(100, 300),
    "gap": st.integers(0, 400),
    "seed": st.integers(0, 99),
}


def usable_table(folder, kinds, empty_tracks, dtype, chunk, gap, seed):
    """With the complete rows, in the order of the names, which is not that of the columns."""
    rng = np.random.default_rng(seed)
    rare = rng.lognormal(size=(ROWS, empty_tracks)) * (rng.random((ROWS, empty_tracks)) < 0.04)
    values = np.column_stack([*(KINDS[kind](rng, ROWS) for kind in kinds), rare]).astype(dtype)
    values[100 : 100 + gap, 0] = np.nan
    names = [f"m{j:02}" for j in rng.permutation(values.shape[1])]
    source = Source(dataset(values, names).chunk(region=chunk), scratch=Local(folder))
    return select(source, Cleaning.parse({"preset": "paper"}), 50), values[:, np.argsort(names)].astype(float)


def plain_scores(column, kind):
    if kind == "rank":
        return rankdata(column) / len(column)
    if kind == "none":
        return column
    scored = np.zeros(len(column))
    scored[column > 0] = np.exp(norm.ppf(rankdata(column[column > 0]) / ((column > 0).sum() + 1)))
    return scored


@given(**tables, transform=st.sampled_from(["rank", "auto"]), as_on_cluster=st.booleans())
def test_scores_are_those_of_the_whole_column(
    small_chunks, monkeypatch, tmp_path, kinds, empty_tracks, dtype, chunk, gap, seed, transform, as_on_cluster
):
    monkeypatch.setattr("histnet_dask.passes.ranking.current_client", lambda: as_on_cluster or None)
    usable, values = usable_table(tmp_path, kinds, empty_tracks, dtype, chunk, gap, seed)
    found = []
    with Scratch(Local(tmp_path)) as scratch:
        applied = compute(transforming(usable, transform, scratch))
        assert applied.layout.sparse or not empty_tracks
        for i, part in enumerate(usable.source.chunks()):
            rows = part.compute()
            found.append(applied.values(applied.codes(rows[~np.isnan(rows[:, 0])], i))[:, applied.order])
    found = np.concatenate(found)
    used = values[~np.isnan(values).any(axis=1)]
    expected = np.column_stack([plain_scores(*each) for each in zip(used.T, usable.scorings(transform), strict=True)])
    np.testing.assert_allclose(found - found[0], expected - expected[0], atol=1e-9)
    in_sample = standardised(used, usable.scorings(transform))
    np.testing.assert_allclose(in_sample, (found - found.mean(axis=0)) / found.std(axis=0), atol=1e-8)
    assert not list(tmp_path.iterdir())


@given(**tables, transform=st.sampled_from(["auto", "none"]), deals=st.booleans(), run=st.sampled_from([1, 70]))
def test_moments_are_those_of_each_group(
    small_chunks, monkeypatch, tmp_path, kinds, empty_tracks, dtype, chunk, gap, seed, transform, deals, run
):
    monkeypatch.setattr("histnet_dask.passes.moments.MAX_ADDED_BYTES", 0 if deals else 2**40)
    monkeypatch.setattr("histnet_dask.passes.moments._GATHERED", 300)
    usable, values = usable_table(tmp_path, kinds, empty_tracks, dtype, chunk, gap, seed)
    moments = group_moments(Adjustment(usable, transform, seeks_noise=False), Blocks("run", run), 7, seed)
    complete = ~np.isnan(values).any(axis=1)
    group = deal(np.arange(ROWS, dtype=np.uint64) // np.uint64(run), 7, seed)[complete]
    scored = np.column_stack(
        [plain_scores(*e) for e in zip(values[complete].T, usable.scorings(transform), strict=True)]
    )
    expected = np.column_stack([(scored - scored.mean(axis=0)) / scored.std(axis=0), np.ones(len(scored))])
    # Standardising is linear in the variables and the column of ones.
    total = moments.sum(axis=0) / len(scored)
    deviations = np.sqrt(np.diag(total)[:-1] - total[-1, :-1] ** 2)
    standardise = np.diag([*1 / deviations, 1])
    standardise[-1, :-1] = -total[-1, :-1] / deviations
    for number, own in enumerate(moments):
        rows = expected[group == number]
        np.testing.assert_allclose(standardise.T @ own @ standardise, rows.T @ rows, atol=1e-6)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ties", [0, 256])
@pytest.mark.parametrize("first", [0.0, 1e-45, 1.0, 3e38])
@pytest.mark.parametrize("signs", [[1], [-1], [1, -1]])
def test_ranks_of_adjacent_floats(first, signs, ties):
    rng = np.random.default_rng(0)
    sizes = (np.float32(first).view(np.uint32) + rng.integers(0, 500, 300, np.uint32) // 4).view(np.float32)
    values = sizes * rng.choice(signs, 300).astype(np.float32)
    values[:ties] = values[0]
    np.testing.assert_array_equal(bucket_ranks(values), 2 * rankdata(values))


@given(
    st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1, max_size=300),
    st.sampled_from([np.float32, np.float64]),
    st.integers(1, 5),
)
def test_buckets_are_those_of_a_plain_search(drawn, dtype, step):
    values = np.array([*drawn, 0.0, -0.0], dtype)
    splitters = np.unique(values[: len(drawn)])[::step][:255].copy()
    values = np.concatenate([values, np.nextafter(values, dtype(0))])
    buckets, sizes = np.empty(len(values), np.uint8), np.zeros(len(splitters) + 1, np.int64)
    find_buckets(values, splitters, buckets, sizes)
    np.testing.assert_array_equal(buckets, np.searchsorted(splitters, values, "right"))
    np.testing.assert_array_equal(sizes, np.bincount(buckets, minlength=len(sizes)))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.int64, np.float16])
def test_any_type_of_signal(dtype):
    values = np.random.default_rng(0).integers(-120, 120, (300, 2))
    values = values > 0 if dtype is bool else values.astype(dtype)
    expected = np.corrcoef(rankdata(values.astype(float), axis=0).T)[0, 1]
    assert spcn(dataset(values))["edges"]["cor"].item() == pytest.approx(expected)


def test_long_integers_that_fill_their_type(small_chunks):
    values = np.random.default_rng(0).integers(-(2**15), 2**16, (ROWS, 2)).clip(-20_000, 2**15 - 1).astype(np.int16)
    values[::2, 1] = -20_000
    expected = np.corrcoef(rankdata(values, axis=0).T)[0, 1]
    assert spcn(dataset(values))["edges"]["cor"].item() == pytest.approx(expected)
