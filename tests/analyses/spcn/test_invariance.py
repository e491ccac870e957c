"""A verdict depends on the measurements, and not on how the table was named, ordered or put together."""

import tempfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from histnet_dask import import_table, qc, spcn
from histnet_dask.simulate.marks import hidden_levels, random_truth
from histnet_dask.stats.tables import frame
from tests.helpers import chain, kept, neighbours

#: Names that suggest a kind, or one mark's two tracks.
NAMES = ["H3K27ac", "H3K27ac_GC", "CpG_methylation", "fraction", "reads", "peaks", "CTCF", "z", "H3K4me3", "GC"]
MEASURES = {
    "deep": lambda level, rng: rng.poisson(30 * np.exp(level)),
    "shallow": lambda level, rng: rng.poisson(1.5 * np.exp(level)),
    "signal": lambda level, rng: np.exp(level),
    "fraction": lambda level, rng: 1 / (1 + np.exp(-level)),
    "levels": lambda level, rng: np.digitize(level, [-0.6, 0.6]),
    "peaks": lambda level, rng: np.where(level > 0.8, np.exp(level), 0),
}
ROWS = 3000
measures = st.lists(st.sampled_from(list(MEASURES)), min_size=5, max_size=5)


def measured(kinds, rng):
    names, truth = random_truth(len(kinds), 5, rng)
    levels = hidden_levels(names, truth, rng.standard_normal((ROWS, len(kinds))))
    return pd.DataFrame({f"m{j}": MEASURES[kind](levels[:, j], rng) for j, kind in enumerate(kinds)})


def edges_of(data, names=None):
    edges = frame(spcn(data, bootstraps=0)["edges"]).replace({"a": names or {}, "b": names or {}})
    return edges.set_axis([" ".join(sorted(pair)) for pair in zip(edges["a"], edges["b"], strict=True)])


@settings(max_examples=15)
@given(st.integers(0, 1000), measures, st.permutations(NAMES), st.lists(st.sampled_from(list(MEASURES)), max_size=8))
def test_no_clear_verdict_changes(seed, kinds, names, unrelated):
    rng = np.random.default_rng(seed)
    table = measured(kinds, rng)
    first = edges_of(table)
    size = first["pcor"].abs()
    clear = first.index[(size > 0.2) | (size < 0.025)]
    assert first.loc[clear, "kept"].any()

    others = {f"x{j}": MEASURES[kind](rng.normal(size=ROWS), rng) for j, kind in enumerate(unrelated)}
    with tempfile.TemporaryDirectory() as folder:
        import_table(f"{folder}/s.zarr", "t", table.iloc[:, :2])
        for name in list(table)[2:]:
            grown = import_table(f"{folder}/s.zarr", "t", table[[name]], add=True)
        exactly = [edges_of(grown), edges_of(table.copy()), edges_of(table.iloc[:, rng.permutation(5)])]
    exactly.append(edges_of(table.set_axis(names[:5], axis=1), dict(zip(names, table, strict=False))))
    for edges in exactly:
        np.testing.assert_allclose(edges.loc[first.index, "pcor"], first["pcor"], atol=1e-6)
    nearly = [edges_of(table.sample(frac=1, random_state=seed, ignore_index=True)), edges_of(table.assign(**others))]
    for edges in (*exactly, *nearly):
        np.testing.assert_allclose(edges.loc[first.index, "pcor"], first["pcor"], atol=0.02)
        assert list(edges.loc[clear, "kept"]) == list(first.loc[clear, "kept"])


@pytest.mark.parametrize("period", [2, 3, 10])
def test_rows_that_are_used_can_alternate_with_empty_ones(period):
    rng, rows = np.random.default_rng(0), 8192 * 30
    levels, used = chain(rng, rows, 4), np.arange(rows) % period == 1
    table = pd.DataFrame({name: rng.poisson(8 * np.exp(own)) * used for name, own in levels.items()})
    found = spcn(table.assign(part=np.where(used, "body", "gap")), where="part == 'body'", bootstraps=0)
    assert kept(found) == neighbours(levels)


def test_chromosomes_with_letters_are_no_organelles():
    rng, letters = np.random.default_rng(0), [f"chr{letter}" for letter in "ABCDEFGHIJKLM"]
    table = pd.DataFrame({name: rng.poisson(8 * np.exp(own)) for name, own in chain(rng, 2600, 3).items()})
    table = table.assign(start=np.arange(2600) % 200 * 10_000, end=lambda own: own["start"] + 1000)
    numbered = [*(f"chr{number}" for number in range(1, 13)), "chrM"]
    used = [spcn(table.assign(chrom=np.repeat(own, 200)), bootstraps=0).attrs["rows"] for own in (letters, numbered)]
    assert used == [2600, 2400]


@pytest.mark.parametrize("second", [lambda one, other: one, lambda one, other: one + other])
def test_tracks_that_share_reads_are_no_replicates(second):
    rng = np.random.default_rng(0)
    rates = {name: np.exp(own) for name, own in chain(rng, ROWS, 4).items()}
    table = pd.DataFrame({f"{name}_rep{i}": rng.poisson(rate) for name, rate in rates.items() for i in (1, 2)})
    table["m1_rep2"] = second(table["m1_rep1"], table["m1_rep2"])
    sources = frame(spcn(table, bootstraps=0)["nodes"]).set_index("name")["reliability_from"]
    assert list(sources.index[sources == "replicates"]) == ["m0", "m2", "m3"]
    tracks = frame(qc(table)["tracks"]).query("verdict != 'pass'")
    assert set(tracks["mark"]) == {"m1"}
