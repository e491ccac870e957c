import numpy as np
import xarray as xr

from histnet_dask.stats.tables import Tables, table


def test_xarray_still_takes_a_column_as_it_is():
    names = np.array(["a", "2020-01-01", None], dtype=object)
    column = table("row", name=names)["name"].values
    assert column is names, "xarray has changed `fastpath`, which histnet_dask/stats/tables.py uses"


def test_xarray_still_inherits_through_the_properties_that_tables_overrides():
    for name in ("_coord_variables", "_indexes", "_dims"):
        assert isinstance(getattr(xr.DataTree, name), property)
    nodes = {"/": xr.Dataset(coords={"variable": ["a", "b"]}), "files": table("row", reads=[1, 2, 3])}
    sizes = [dict(kind.from_dict(nodes)["files"].to_dataset().sizes) for kind in (xr.DataTree, Tables)]
    assert sizes == [{"variable": 2, "row": 3}, {"row": 3}]
