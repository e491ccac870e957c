"""Coordinates from a table's ids, or from a second file."""

import pandas as pd
import pytest

import histnet_dask as hn
from histnet_dask.io.tables import frames

PLACES = {"chrom": ["chr1", "chr1", "chr2"], "start": [100, 5000, 70], "end": [900, 5600, 300]}
COUNTS = "peak\ta\tb\np1\t5\t7\np2\t9\t2\np3\t4\t4\n"
BED = "chr2\t70\t300\tp3\nchr1\t100\t900\tp1\nchr9\t1\t2\tother\nchr1\t5000\t5600\tp2\n"


def with_ids(ids):
    return pd.DataFrame({"a": [i % 7 + 2 for i in range(len(ids))]}, index=ids)


def places(data):
    return {name: data[name].values.tolist() for name in ("chrom", "start", "end", "strand") if name in data.coords}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chr1:1000-1800", ["chr1", 1000, 1800]),
        ("chr1-1000-1800", ["chr1", 1000, 1800]),
        ("2L_1000_1800", ["2L", 1000, 1800]),
        ("1:1,000-3,000,001,800", ["1", 1000, 3_000_001_800]),
        ("chr1:1e+05-100200", ["chr1", 100_000, 100_200]),
        ("chrUn_KI270302v1_1000_1800", ["chrUn_KI270302v1", 1000, 1800]),
        ("scaffold_12_1000_1800", ["scaffold_12", 1000, 1800]),
        ("chr1:1000-1800:-", ["chr1", 1000, 1800, "-"]),
        ("chr1:1000-1800(+)", ["chr1", 1000, 1800, "+"]),
        ("day_1_2", []),
        ("2021-03-04", []),
        ("x_900_100", []),
    ],
)
def test_ids_give_places_and_stay(name, expected):
    data = hn.read_table(with_ids([name]))
    assert [values[0] for values in places(data).values()] == expected
    assert data[data.attrs["id"]].values.tolist() == [name]


def test_every_batch_counts(monkeypatch):
    monkeypatch.setattr(frames, "batch_rows", lambda width: 2)
    ids = [f"chr1:{start}-{start + 50}" for start in range(0, 250, 50)]
    assert places(hn.read_table(with_ids(ids)))["start"] == [0, 50, 100, 150, 200]
    assert places(hn.read_table(with_ids([*ids, "spike"]))) == {}


def test_a_tables_own_coordinates_hold():
    assert places(hn.read_table(with_ids(["chr5:1000-1800"] * 3).assign(**PLACES))) == PLACES


def test_the_command_says_so(histnet, store, tmp_path):
    (tmp_path / "t.csv").write_text(",a\nchr1-1000-1500,3\nchr1-2000-4000,8\n")
    assert "coordinates are from the ids" in histnet("import", store, "x", tmp_path / "t.csv").err
    assert hn.query(store, "data/x")["end"].tolist() == [1500, 4000]


@pytest.mark.parametrize(
    ("name", "text", "how"),
    [
        ("c.bed", BED, "id"),
        ("c.csv", "Chr,Start,End,id\nchr1,5000,5600,p2\nchr1,100,900,p1\nchr2,70,300,p3\n", "id"),
        ("c.bed", "chr1\t100\t900\nchr1\t5000\t5600\nchr2\t70\t300\n", "their order"),
    ],
)
@pytest.mark.parametrize("flag", [["--coordinates"], []])
def test_a_second_file_gives_them(histnet, store, tmp_path, name, text, how, flag):
    (tmp_path / "t.tsv").write_text(COUNTS)
    (tmp_path / name).write_text(text)
    assert f"matched by {how}" in histnet("import", store, "x", tmp_path / "t.tsv", *flag, tmp_path / name).err
    expected = PLACES | {"peak": ["p1", "p2", "p3"], "a": [5, 9, 4], "b": [7, 2, 4]}
    assert hn.query(store, "data/x").to_dict("list") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BED.replace("p2", "q"), "lacks 1 of the 3 ids.*p2"),
        (BED.replace("other", "p1"), "several rows for p1"),
        (BED.replace("p", "q"), "has 3 rows and .* has 4, and they share no ids"),
        ("id\tchrom\tstart\tend\np1\tchr1\t5\t9\np2\tchr1\t1\t\n", "line 3: '' is no end"),
        (COUNTS, "gives no coordinates"),
    ],
)
def test_a_second_file_that_does_not_fit_is_refused(tmp_path, text, message):
    (tmp_path / "t.tsv").write_text(COUNTS)
    (tmp_path / "c.txt").write_text(text)
    with pytest.raises(hn.HistnetError, match=message):
        hn.read_table(tmp_path / "t.tsv", coordinates=tmp_path / "c.txt")


def test_coordinates_are_not_given_twice():
    with pytest.raises(hn.HistnetError, match="has coordinates of its own"):
        hn.read_table(with_ids([*"xyz"]).assign(**PLACES), coordinates=pd.DataFrame(PLACES))
