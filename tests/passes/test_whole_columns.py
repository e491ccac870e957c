import numpy as np
import pytest

from histnet_dask.clusters.passes import compute
from histnet_dask.filesystems import Local
from histnet_dask.passes.shuffle import Scratch
from histnet_dask.passes.source import Source
from histnet_dask.passes.views import WithoutRows, by_chunk
from histnet_dask.passes.whole_columns import map_columns
from histnet_dask.stats.runs import Runs
from tests.helpers import dataset


@pytest.mark.parametrize("held", [0, 2**28])
def test_columns_come_whole_from_one_pass(tmp_path, monkeypatch, held):
    monkeypatch.setattr("histnet_dask.passes.whole_columns.MAX_HELD_BYTES", held)
    values = np.random.default_rng(0).random((100, 7))
    reads = []
    data = dataset(values).chunk(region=30)
    data["signal"].data = data["signal"].data.map_blocks(lambda block: reads.append(1) or block, meta=values[:0])
    source = WithoutRows(whole := Source(data), by_chunk(Runs(np.array([25]), np.array([65])), whole))
    columns = np.array([6, 0, 3, 2, 5])
    with Scratch(Local(tmp_path)) as scratch:
        found = compute(map_columns("Copying", np.copy, source, columns, 10**7, scratch))
    np.testing.assert_array_equal(np.transpose(found), np.delete(values, np.s_[25:65], axis=0)[:, columns])
    assert len(reads) == 4
    assert not list(tmp_path.iterdir())
