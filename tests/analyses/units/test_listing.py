import pandas as pd

import histnet_dask as hn
from histnet_dask.analyses.units import ANALYSIS
from histnet_dask.simulate.series import simulate_series
from histnet_dask.stats.tables import frame
from histnet_dask.store.layout import Store
from histnet_dask.store.writing import save_result
from histnet_dask.study.analysing import analyse


def test_workers_write_the_tests_that_the_function_gives(tmp_path, monkeypatch):
    for module in ("store.writing", "analyses.units.listing"):
        monkeypatch.setattr(f"histnet_dask.{module}.TABLE_CHUNK_ROWS", 700)
    truth = simulate_series(60, "white", 0, coupled=0.3)
    layers = {
        name: pd.concat([own.add_prefix("ctrl_"), own.pow(2).add_prefix("treated_")], axis=1)
        for name, own in truth.layers.items()
    }
    store = tmp_path / "s.zarr"
    hn.import_series(store, "s", layers, links=truth.links)
    whole = hn.units(hn.open_store(store)["series/s"])
    expected = frame(whole["tests"])
    assert not whole["tests"]["p"].chunks
    assert len(expected) > 1400
    assert expected["unit"].is_monotonic_increasing
    assert list(expected.groupby(["unit", "condition"]).size()) == [n for n in whole["units"]["tests"].values if n]

    (tmp_path / "cluster.toml").write_text('kind = "local"\nworkers = 1\n')
    with hn.cluster(tmp_path / "cluster.toml"):
        saved = analyse(ANALYSIS, store, ["s"], "s", {})
        assert saved["tests"]["p"].chunks
        assert saved["coupled"]["p"].chunks
        inputs = Store.open(store).attributes("units/s")["inputs"]
    pd.testing.assert_frame_equal(frame(hn.open_store(store)["units/s/tests"]), expected, check_dtype=False)
    coupled = frame(hn.open_store(store)["units/s/coupled"])
    pd.testing.assert_frame_equal(coupled, frame(whole["coupled"]), check_dtype=False)
    assert dict(coupled["condition"].value_counts()) == {c: own["coupled"] for c, own in whole.conditions.items()}
    with Store.writing(store) as opened:
        save_result(opened, "units/whole", whole, inputs)
    assert len({Store.open(store).attributes(f"units/{name}")["fingerprint"] for name in ("s", "whole")}) == 1
    last = expected["unit"].iloc[-1]
    assert len(hn.query(store, "units/s/tests", where=f'unit == "{last}"')) == (expected["unit"] == last).sum()
