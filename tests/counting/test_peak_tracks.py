"""Mostly empty tracks, from their files to a network."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import norm, rankdata

from histnet_dask import HistnetError, compare, spcn
from histnet_dask.analyses.spcn import ANALYSIS
from histnet_dask.stats.tables import frame
from histnet_dask.store.layout import Store
from histnet_dask.study.analysing import analyse
from tests.helpers import dataset

BINS, WIDTH = 1501, 100


@pytest.fixture
def peaks(lab, small_chunks, monkeypatch):
    """Counts four tracks, of which A has two replicates and D two peaks. Gives the values that they should have."""
    monkeypatch.setattr("histnet_dask.counting.writing._SPAN_ROWS", 600)
    monkeypatch.setattr("histnet_dask.counting.writing._FEW_VALUES", 60)
    rng = np.random.default_rng(0)
    sites = rng.random(2 * BINS) < 0.15
    strength = rng.lognormal(size=2 * BINS)
    values = {}
    for name in ("A1", "A2", "B", "C", "D"):
        found = sites & (rng.random(2 * BINS) < (0.95 if name[0] == "A" else 0.6))
        found[[BINS - 1, -1]] = True
        if name == "D":
            found[:-1] = np.arange(2 * BINS - 1) == 7
        values[name] = found * (strength * rng.lognormal(0, 0.2, 2 * BINS)).round(3)
        lines = [
            f"chr{1 + row // BINS}\t{row % BINS * WIDTH}\t{min((row % BINS + 1) * WIDTH, BINS * WIDTH - 30)}"
            f"\t.\t0\t.\t{values[name][row]}\t-1\t-1\t5\n"
            for row in np.flatnonzero(found)
        ]
        lab.text(f"{name}.narrowPeak", "".join(lines))
    sizes = lab.text("sizes", f"chr1\t{BINS * WIDTH - 30}\nchr2\t{BINS * WIDTH - 30}\n")
    options = {"regions": f"bins:{WIDTH}", "chrom_sizes": sizes}
    lab.count("\n".join(f"{name}.narrowPeak,{name[0]}" for name in values), **options)
    return pd.DataFrame({"A": (values["A1"] + values["A2"]) / 2} | {name: values[name] for name in "BCD"}), options


def stored_edges(lab, **options):
    (name,) = Store.open(lab.store).names("data")
    return frame(analyse(ANALYSIS, lab.store, [name], name, options)["edges"]).sort_values(["a", "b"])


def test_xarray_reads_the_same_values(lab, peaks):
    (folder,) = lab.store.glob("data/*/signal")
    assert len(list(folder.glob("nonzero.*"))) == len(list(folder.glob("c.*"))) > 1
    signal = xr.open_zarr(folder.parent, consolidated=False)["signal"]
    assert signal.chunks
    np.testing.assert_allclose(signal.values, peaks[0])


def test_adding_a_track_gives_what_counting_all_does(lab, peaks):
    (name,) = Store.open(lab.store).names("data")
    whole = Store.open(lab.store).attributes(f"data/{name}")["values"]
    lab.count("A1.narrowPeak,A\nA2.narrowPeak,A\nB.narrowPeak,B", **peaks[1])
    lab.count("C.narrowPeak,C\nD.narrowPeak,D", force=False, **peaks[1])
    assert Store.open(lab.store).attributes(f"data/{name}")["values"] == whole


@pytest.mark.parametrize("where", [None, "start >= 20000", "start < 60000"])
def test_peaks_keep_their_strengths(lab, peaks, where):
    starts = np.arange(2 * BINS) % BINS * WIDTH
    values = peaks[0].assign(start=starts).query(where or "start >= 0").drop(columns="start").round(10)
    scored = values.rank()
    for name in "ABC":
        above = values[name] > 0
        scored[name] = 0.0
        scored.loc[above, name] = np.exp(norm.ppf(rankdata(values[name][above]) / (above.sum() + 1)))
    pairs = np.triu_indices(4, 1)
    # Rounding may break a tie of two means that the pool has.
    np.testing.assert_allclose(stored_edges(lab, where=where)["cor"], scored.corr().values[pairs], atol=1e-3)
    plain = stored_edges(lab, where=where, preset="paper")
    np.testing.assert_allclose(plain["cor"], values.corr("spearman").values[pairs], atol=1e-5)


def test_a_chunk_without_its_nonzero_values_is_read_in_full(lab, peaks):
    before = stored_edges(lab)
    first, second, *_ = sorted(lab.store.glob("data/*/signal/nonzero.*"))
    first.unlink()
    pd.testing.assert_frame_equal(stored_edges(lab), before)
    second.write_bytes(second.read_bytes()[:-9])
    with pytest.raises(HistnetError, match=r"nonzero\.\d+\.\d+ is corrupt"):
        stored_edges(lab)


def test_only_graded_tracks_that_are_mostly_empty_are_peaks():
    rng = np.random.default_rng(0)
    on = rng.random((7, 4000)) < 0.2
    columns = {
        "peaks": on[0] * rng.lognormal(size=4000),
        "dense": rng.lognormal(size=4000),
        "reads": rng.poisson(0.1 + on[1] * rng.lognormal(3, 1, 4000)),
        "binary": on[2],
        "bins_on": on[3] * rng.integers(1, 21, 4000),
        "signed": on[4] * rng.normal(size=4000),
        "halves": on[5] * rng.integers(1, 5, 4000) / 2,
        "RNA": on[6] * rng.lognormal(size=4000),
    }
    data = dataset(np.column_stack(list(columns.values())), list(columns))
    assert spcn(data, expression="RNA").attrs["peaks"] == ["peaks"]
    assert spcn(data, transform="rank").attrs["peaks"] == []


def test_datasets_that_are_compared_score_a_track_alike():
    rng = np.random.default_rng(0)
    members = {}
    for name, share in (("under", 0.47), ("over", 0.53)):
        levels = rng.normal(size=(5000, 1)) + rng.normal(size=(5000, 3))
        members[name] = dataset(np.exp(levels) * (levels > np.quantile(levels, share, axis=0)))
    found = compare(members)
    assert [own["peaks"] for own in found.attrs["networks"].values()] == [["m000", "m001", "m002"]] * 2
    assert not found["differences"]["differs"].any()


def test_rare_peaks_that_meet_by_chance_make_no_edge():
    rng = np.random.default_rng(0)
    rows = 20_000
    values = rng.lognormal(size=(rows, 60)) * (rng.random((rows, 60)) < rng.choice([15, 50, 200, 1000], 60) / rows)
    values[:, 1] = values[:, 1] / 10 + (rng.random(rows) < 0.6) * values[:, 0] * rng.lognormal(0, 0.5, rows)
    edges = frame(spcn(dataset(values), bootstraps=0)["edges"])
    assert edges.loc[edges["kept"], ["a", "b"]].values.tolist() == [["m000", "m001"]]
