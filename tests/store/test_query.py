import numpy as np
import pandas as pd
import pytest

from histnet_dask import HistnetError, import_table, query

ROW = np.arange(1000)
TABLE = pd.DataFrame({"gene": [f"g{i % 300}" for i in ROW], "A": ROW * 37 % 250, "H2A.Z": ROW * 11 % 97})


@pytest.fixture(autouse=True)
def imported(tmp_path, store, small_chunks):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    import_table(store, "t", tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("A > 100 and gene != 'g3'", (TABLE.A > 100) & (TABLE.gene != "g3")),
        ("A > 100 & `H2A.Z` < 5 | A = 0", (TABLE.A > 100) & (TABLE["H2A.Z"] < 5) | (TABLE.A == 0)),
        ("abs(`H2A.Z` - A) <= 3", (TABLE["H2A.Z"] - TABLE.A).abs() <= 3),
        ("10 < A * 2 < 300", (TABLE.A > 5) & (TABLE.A < 150)),
        ("gene in ['g1', 'a & b'] or not A < 249", (TABLE.gene == "g1") | (TABLE.A == 249)),
        ("contains(gene, '99') and !missing(A)", TABLE.gene.str.contains("99")),
        ("A > 1000", TABLE.A > 1000),
    ],
)
def test_where(store, where, expected):
    found = query(store, "data/t", where=where)
    assert list(found) == list(TABLE)
    assert found.values.tolist() == TABLE[expected].values.tolist()


@pytest.mark.parametrize("limit", [None, 0, 5, 300])
@pytest.mark.parametrize(
    ("sort", "by", "rising"), [("A", "A", True), ("-gene", "gene", False), ("-abs(A)", "A", False)]
)
def test_sort_and_limit(store, limit, sort, by, rising):
    expected = TABLE.sort_values(by, ascending=rising, kind="stable")["H2A.Z"][:limit]
    assert list(query(store, "data/t", columns=["H2A.Z"], sort=sort, limit=limit)["H2A.Z"]) == list(expected)
    assert list(query(store, "data/t", limit=limit)["A"]) == list(TABLE["A"][:limit])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"where": "gene == g1"}, "Text goes in quotes"),
        ({"where": "gene == 5"}, "mixes text"),
        ({"where": "A >"}, "Cannot read"),
        ({"where": "'g1' in gene"}, "needs a list"),
        ({"where": "A"}, "not true or false"),
        ({"where": "print('x')"}, "cannot use"),
        ({"where": "A.size > 0"}, "cannot use"),
        ({"columns": ["genes"]}, "Did you mean 'gene'"),
        ({"limit": -1}, "0 or more"),
    ],
)
def test_refusals(store, arguments, message):
    with pytest.raises(HistnetError, match=message):
        query(store, "data/t", **arguments)
