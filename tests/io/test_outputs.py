"""An output that fails gives one message, and leaves what was there."""

import csv
import gzip
import math
import os
import resource
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from histnet_dask import import_table
from histnet_dask.io.outputs import write_table
from tests.helpers import HISTNET, run_spcn, write_marks

COMMANDS = {
    **dict.fromkeys(["tsv", "csv.gz", "parquet"], ("query", "data/t")),
    **dict.fromkeys(["graphml", "svg", "pdf", "png"], ("export", "spcn/t")),
    "html": ("report",),
}


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysed")
    import_table(folder / "s.zarr", "t", write_marks(folder / "t.tsv", 300))
    run_spcn(folder / "s.zarr", "t", "t", {"bootstraps": 0})
    return folder / "s.zarr"


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        # Python would cut short the bytecode of a module that is first imported now, and fail on it ever after.
        with patch.object(sys, "dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("ending", COMMANDS)
def test_a_write_that_breaks_off_names_the_file_and_keeps_the_old_one(histnet, analysed, tmp_path, undrawn, ending):
    file = tmp_path / f"out.{ending}"
    file.write_text("old")
    command, *words = COMMANDS[ending]
    with room_for(500):
        said = histnet(command, analysed, *words, "-o", file, fails=True).err
    assert said == f"Error: Cannot write {file}: File too large. Write it elsewhere.\n"
    assert list(tmp_path.iterdir()) == [file]
    assert file.read_text() == "old"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("folder.tsv", "it is a folder"),
        ("pipe.tsv", "it is a pipe or a device"),
        ("pipe.tsv/x.tsv", "does not exist"),
        ("x" * 300 + ".tsv", "File name too long"),
        ("protected.tsv", "it is write-protected"),
    ],
)
def test_a_place_that_takes_no_file_is_named(histnet, analysed, tmp_path, monkeypatch, name, cause):
    (tmp_path / "folder.tsv").mkdir()
    os.mkfifo(tmp_path / "pipe.tsv")
    (tmp_path / "protected.tsv").touch(0o444)
    # As for any user but root.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK or os.stat(path).st_mode & 0o200)
    said = histnet("query", analysed, "data/t", "-o", tmp_path / name, fails=True).err
    assert said.count("\n") == 1, said
    assert said.startswith(f"Error: Cannot write {tmp_path / name}: ")
    assert cause in said
    assert sorted(os.listdir(tmp_path)) == ["folder.tsv", "pipe.tsv", "protected.tsv"]


def test_a_replaced_file_stays_private_and_gzip_records_its_name(histnet, analysed, tmp_path):
    name = "x" * 245 + ".tsv"
    file = tmp_path / f"{name}.gz"
    file.touch(0o600)
    histnet("query", analysed, "data/t", "-o", file)
    assert file.stat().st_mode & 0o777 == 0o600
    assert file.read_bytes()[10:].startswith(name.encode() + b"\0")
    assert len(gzip.decompress(file.read_bytes()).splitlines()) == 301


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_standard_output_is_one_message(analysed):
    with open("/dev/full", "w") as full:
        words = [*HISTNET, "query", analysed, "data/t", "--limit", "1"]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    (said,) = done.stderr.splitlines()
    assert said.startswith("Error: Cannot write the table to standard output: No space left")


@given(st.lists(st.tuples(st.text('a "\t,\r\né', max_size=4), st.floats(), st.integers(-9, 2**62), st.booleans())))
def test_text_reads_back_as_the_same_cells(tmp_path, rows):
    table = pd.DataFrame(rows, columns=['a "name"', "x,y", "n", "is"]).astype({"x,y": float, "n": int, "is": bool})
    for name, separator in (("t.tsv", "\t"), ("t.csv", ",")):
        write_table([table[:2], table[2:]], tmp_path / name)
        with open(tmp_path / name, newline="", encoding="utf-8") as file:
            header, *lines = csv.reader(file, delimiter=separator)
        assert header == list(table)
        for (text, x, n, flag), cells in zip(rows, lines, strict=True):
            assert [cells[0].replace("'", ""), *cells[2:]] == [text, str(n), str(flag)]
            assert cells[1] == "NA" if math.isnan(x) else float(cells[1]) == x
            assert not cells[1].lstrip("-").isdigit()
