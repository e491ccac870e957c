"""Stores on an S3 server that runs on loopback."""

import re
import subprocess
import sys
import threading
import time
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from histnet_dask import HistnetError, count, import_table, open_store, query, read_table
from histnet_dask.filesystems import lease, place_of
from histnet_dask.filesystems.processes import Process
from histnet_dask.filesystems.s3 import S3
from histnet_dask.store.layout import Store
from histnet_dask.study import reporting
from tests.helpers import assert_same, free_port, write_marks


def test_a_store_on_s3_holds_what_a_folder_does(url, store, tmp_path, histnet, small_chunks, undrawn, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = write_marks(tmp_path / "t.tsv", 300, smooth=np.random.default_rng(0).random(300))
    for where, flags in ((store, ()), (url, ("--workers", 1))):
        histnet("import", where, "t (1)", table)
        histnet("spcn", where, "t (1)", *flags)
    assert_same(open_store(url)["spcn/t (1)"], open_store(store)["spcn/t (1)"])
    # Sizes differ by the spelling of the table's path.
    shown = [re.sub(r"[\d.]+ kB", "", histnet("show", where).out) for where in (url, store)]
    assert shown[0] == shown[1]
    assert place_of(url).children() == ["data", "spcn", "zarr.json"]
    plain = (
        f"import xarray; print(xarray.open_zarr({url!r}, group='data/t (1)', consolidated=False).signal.values[-1, 0])"
    )
    assert float(subprocess.check_output([sys.executable, "-c", plain])) == read_table(table)["signal"][-1, 0]
    histnet("report", url)
    assert "t (1)" in (tmp_path / "s.html").read_text()

    (place_of(url) / "data/t (1)/signal/c.1.0").request("delete_object")
    with pytest.raises(HistnetError, match=r"s3://.*signal/c\.1\.0 is missing"):
        query(url, "data/t (1)")


def test_counting_into_s3_and_adding_a_mark(url, tmp_path):
    (tmp_path / "a.bed").write_text("chr1\t5\t15\nchr1\t399995\t400000\n")
    for mark in "ab":
        (tmp_path / "cells.csv").write_text(f"file,mark\na.bed,{mark}\n")
        signal = count(url, tmp_path / "cells.csv", regions="bins:10")["cells"]["signal"].values
    assert np.argwhere(signal).tolist() == [[row, mark] for row in (0, 1, 39_999) for mark in (0, 1)]


def test_adding_a_column_on_s3(url):
    table = pd.DataFrame(np.random.default_rng(0).random((20_000, 4)), columns=list("abcd"))
    import_table(url, "t", table[list("abc")])
    import_table(url, "t", table[["d"]], add=True)
    pd.testing.assert_frame_equal(query(url, "data/t")[list(table)], table)


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("operation", "key", "before", "after"),
    [
        ("put_object", "t/signal/c.0.0", 1, 1),
        ("delete_object", "zarr/data/t/zarr.json", 2, 2),
        ("delete_object", "zarr/data/t/old/zarr.json", 2, 2),
        ("copy_object", "t/signal/c.0.0", 2, 2),
        ("copy_object", "data/t/zarr.json", 2, 2),
    ],
)
def test_a_replacement_that_is_killed_leaves_the_old_or_the_new(
    url, tmp_path, monkeypatch, operation, key, before, after
):
    def imported(text):
        (tmp_path / "t.csv").write_text(text)
        import_table(url, "t", tmp_path / "t.csv", force=True)

    def dying(self, name, **arguments):
        if dead or (name == operation and self.key.endswith(key)):
            dead.append(name)
            raise Killed
        return send(self, name, **arguments)

    imported("old,A\nx,1\n")
    dead, send = [], S3._send
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(S3, "_send", dying) or imported("A\n2\n")
    assert query(url, "data/t")["A"].tolist() == [before]
    assert {".lock", ".work"} <= set(place_of(url).children())
    with Store.writing(url):
        pass
    assert query(url, "data/t")["A"].tolist() == [after]
    assert place_of(url).children() == ["data", "zarr.json"]


def test_a_second_writer_waits_for_as_long_as_the_first_lives(url, monkeypatch, capsys):
    monkeypatch.setattr(lease, "SECONDS", 2.0)
    monkeypatch.setattr(Process, "is_here", False)
    order = []

    def second():
        with Store.writing(url):
            order.append("second")

    with Store.writing(url, create=True):
        (waiting := threading.Thread(target=second)).start()
        time.sleep(4)
        order.append("first")
    waiting.join()
    assert order == ["first", "second"]
    assert "Waiting for another command" in capsys.readouterr().err


@pytest.mark.parametrize("listing", [1, 2, 3])
def test_a_writer_that_wakes_after_its_lock_has_lapsed_changes_nothing(url, tmp_path, monkeypatch, listing):
    """It is suspended while it moves its draft in, or tidies. Another finishes that, and starts work of its own."""

    def suspended(self, **how):
        if not how and (moves or (self.key.endswith("/data/t") and (self / "zarr.json").read())):
            moves.append(1)
            if len(moves) == listing:
                subprocess.run([sys.executable, "-c", takeover], check=True)
                monkeypatch.setattr(lease, "_clocks", lambda: (time.monotonic(), time.time() + 60))
                theirs._send("put_object", Body=b"in use")
        return listed(self, **how)

    takeover = "from histnet_dask.filesystems import lease; from histnet_dask.store.layout import Store\n"
    takeover += f"lease.Lease._is_abandoned = lambda *_: True\nwith Store.writing({url!r}): pass"
    moves, listed, theirs = [], S3._listed, place_of(url) / ".work/scratch/theirs"
    (tmp_path / "t.csv").write_text("A\n1\n")
    import_table(url, "t", tmp_path / "t.csv")
    (tmp_path / "t.csv").write_text("A\n2\n")
    with monkeypatch.context() as patch:
        patch.setattr(S3, "_listed", suspended)
        # By the third listing its entry is in place, and the other has tidied for it.
        with pytest.raises(HistnetError, match="Another command took over") if listing < 3 else nullcontext():
            import_table(url, "t", tmp_path / "t.csv", force=True)
    assert theirs.read() == b"in use"
    assert query(url, "data/t")["A"].tolist() == [2]


def test_what_cannot_be_a_store_is_explained(url, histnet, monkeypatch):
    (place_of(url) / "notes.txt").write(b"mine")
    for path, message in {
        url: "is not a histnet store",
        f"{url}-other": "There is no store at",
        "s3://no-such-bucket/s.zarr": "there is no bucket 'no-such-bucket'",
        "s3://lab": "lacks a bucket or a path",
        "s3:/lab/s.zarr": "is no URL",
        "gs://lab/s.zarr": "Give a folder, or s3://",
    }.items():
        assert message in histnet("show", path, fails=True).err
    for scheme in ("http://", ""):
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"{scheme}127.0.0.1:{free_port()}")
        assert "cannot be reached" in histnet("show", url, fails=True).err


def test_readers_ask_for_little_twice(url, tmp_path, histnet, monkeypatch):
    histnet("import", url, "t", write_marks(tmp_path / "t.tsv", 300))
    histnet("spcn", url, "t")
    send, asked = S3._send, []
    monkeypatch.setattr(
        S3, "_send", lambda place, *given, **named: asked.append(place.key) or send(place, *given, **named)
    )
    histnet("show", url)
    assert len(asked) <= 8
    asked.clear()
    assert len(query(url, "spcn/t/edges", limit=5)) == 5
    assert sum(key.endswith("spcn/t/zarr.json") for key in asked) <= 8


def test_a_report_starts_again_if_its_data_is_replaced_meanwhile(url, tmp_path, monkeypatch, undrawn):
    import_table(url, "t", write_marks(tmp_path / "t.tsv", 300))
    gather, later = reporting.gather_evidence, [write_marks(tmp_path / "u.tsv", 417)]

    def replacing(*given):
        if later:
            import_table(url, "t", later.pop(), force=True)
        return gather(*given)

    monkeypatch.setattr(reporting, "gather_evidence", replacing)
    assert "417 rows" in reporting.report(url, tmp_path / "r.html").read_text()
