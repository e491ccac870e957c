"""A table that tasks read in pieces gives what one reading from its start does."""

import gzip
from itertools import count

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from histnet_dask import HistnetError, import_table
from histnet_dask.io.tables import scanning
from histnet_dask.io.tables.base import Cells
from histnet_dask.store.layout import Store

ROWS = 1500


def table():
    """Each column shows what it is only in its last rows, or only across all of them."""
    rng, last = np.random.default_rng(0), np.arange(ROWS) == ROWS - 3
    return pd.DataFrame(
        {
            "id": [f"chr1:{900_000 * i}-{900_000 * i + 50}" for i in range(ROWS)],
            "n": np.arange(ROWS),
            "a_rep1": rng.poisson(9, ROWS),
            "a_rep2": rng.poisson(9, ROWS) + 70_000 * last,
            "b": rng.poisson(4, ROWS) + 0.1 * last,
            "c": np.where(last, np.nan, rng.poisson(30, ROWS)),
            "steps": np.arange(ROWS) // 100,
            "saw": np.arange(ROWS) % 500,
            "note": np.where(last, "é", "x"),
        }
    )


@pytest.fixture
def imported(tmp_path, monkeypatch, small_chunks):
    """Imports in pieces and in one go, requires the same, and gives the dataset and the number of pieces."""
    monkeypatch.setattr("histnet_dask.io.tables.delimited._PIECE_BYTES", 7001)
    monkeypatch.setattr("histnet_dask.io.tables.parquet._PIECE_CELLS", 3000)
    numbers, pieces, scan = count(), [], scanning.scan_piece
    monkeypatch.setattr(scanning, "scan_piece", lambda *given: pieces.append(1) or scan(*given))

    def once(path, options):
        found = import_table(store := tmp_path / f"{next(numbers)}.zarr", "t", path, **options)
        opened = Store.open(store)
        held = [opened.attributes(entry) for entry in opened.entries()]
        return found, [[attrs[key] for key in ("fingerprint", "notes", "comment_lines")] for attrs in held]

    def both(path, **options):
        pieces.clear()
        found, facts = once(path, options)
        with monkeypatch.context() as patch:
            patch.setattr(scanning.Spread, "pieces", lambda self, cells: Cells.pieces(cells))
            whole, expected = once(path, options)
        xr.testing.assert_equal(found, whole)
        assert facts == expected
        return found, len(pieces)

    return both


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.rstrip().encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: ("# made by\n" + text.replace("x\n", "x\n\n# a remark\n")).encode(),
        lambda text: text.replace("\tx\n", '\t"two\nlines"\n').encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("cp1252"),
        lambda text: text.encode("utf-16"),
    ],
    ids=["plain", "BOM", "CRLF", "comments", "cells of two lines", "CR", "Windows-1252", "UTF-16"],
)
def test_text_however_it_was_saved(imported, tmp_path, saved):
    (tmp_path / "t.tsv").write_bytes(saved(table().to_csv(sep="\t", index=False)))
    found, pieces = imported(tmp_path / "t.tsv")
    assert pieces
    assert list(found["variable"].values) == ["a", "b", "c", "steps", "saw"]
    np.testing.assert_array_equal(found["signal"].sel(variable="a"), table()["a_rep1"] + table()["a_rep2"])
    assert found["start"].values[-1] == 900_000 * (ROWS - 1)
    assert found["note"].values[-3] == "é"


def test_parquet_its_parts_and_several_packed_files(imported, tmp_path):
    table().to_parquet(tmp_path / "t.parquet", row_group_size=170)
    (tmp_path / "parts").mkdir()
    for k, (start, stop) in enumerate([(0, 3), (3, 3), (3, 900), (900, ROWS)]):
        table()[start:stop].to_parquet(tmp_path / f"parts/{k}.parquet", index=False, row_group_size=400)
        if stop > start:
            (tmp_path / f"{k}.csv.gz").write_bytes(gzip.compress(table()[start:stop].to_csv(index=False).encode()))
    results = [imported(tmp_path / name) for name in ("t.parquet", "parts", "*.csv.gz")]
    assert [pieces for _, pieces in results] == [5, 7, 3]
    for found, _ in results[1:]:
        xr.testing.assert_equal(found, results[0][0])


def test_more_conditions_than_one_reading_writes(imported, tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).poisson(9, (ROWS, 20))).add_prefix("s")
    wide.to_csv(tmp_path / "t.csv", index=False)
    sheet = pd.DataFrame(
        {"column": wide.columns, "mark": ["A", "B"] * 10, "condition": np.repeat(list("cdefghijkl"), 2)}
    )
    found, _ = imported(tmp_path / "t.csv", samples=sheet)
    np.testing.assert_array_equal(found["l"]["signal"], wide[["s18", "s19"]])


def test_rows_that_are_no_features_are_counted_across_pieces(imported, tmp_path):
    lines = [
        "gene\ta\tb",
        *(f"g{i}\t{i % 7}\t{i % 11}" for i in range(ROWS)),
        "__no_feature\t9\t9",
        "__ambiguous\t1\t1",
    ]
    (tmp_path / "t.tsv").write_text("\n".join(lines) + "\n")
    found, pieces = imported(tmp_path / "t.tsv")
    assert (pieces, found.sizes["region"]) == (3, ROWS)
    assert "left out 2 rows" in " ".join(found.attrs["notes"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("g\t1\tabc", "line 1400: the numeric column 'b' has 'abc'"),
        ("g\t1", "line 1400 has 2 cells"),
        ("g\tinf\t1", "line 1400: .* infinite"),
    ],
)
def test_a_fault_in_a_later_piece_is_named_by_its_line_in_the_file(imported, tmp_path, line, message):
    lines = ["gene\ta\tb", "# a remark", "", *(f"gene{i}\t{i % 7}\t{i % 11}" for i in range(ROWS))]
    lines[1399] = line
    (tmp_path / "t.tsv").write_text("\r\n".join(lines) + "\r\n")
    with pytest.raises(HistnetError, match=message):
        imported(tmp_path / "t.tsv")
    assert not list(tmp_path.glob("*.zarr"))
