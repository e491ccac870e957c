"""Writers keep each other out without flock, and readers disturb nobody."""

import errno
import fcntl
import gc
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from histnet_dask import HistnetError, import_table, open_store, query
from histnet_dask.filesystems import Local, lease, processes
from histnet_dask.filesystems.lock_folder import LockFolder
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.layout import Store, write_attributes
from histnet_dask.study.contents import contents
from tests.helpers import HISTNET, snapshot, until, write_marks

ELSEWHERE = "0123456789abcdef_77@node9@feed_1_5"
STUDY = '[import]\ntable = "t.tsv"\n[spcn]\nbootstraps = 0\n'
HOLDER = """
import sys
from histnet_dask.store.layout import Store
with Store.writing(sys.argv[1]), Store.open(sys.argv[1]).workroom():
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def made(store):
    with Store.writing(store, create=True) as writing:
        publish(writing, "data/t", 0)
    return store


def publish(store, entry, number):
    (store.draft(entry) / "number").write(b"%d" % number)
    store.publish({entry: {"number": number}})


def claim(store, *names):
    (store / ".lock.d").mkdir()
    for name in names:
        (store / ".lock.d" / name).touch()


def names_in(folder):
    return sorted(os.listdir(folder))


def is_free(store):
    with ThreadPoolExecutor(1) as other:
        return other.submit(_is_free, store).result()


def _is_free(store):
    with Store.open(store).if_free() as free:
        return free


@contextmanager
def held_by_a_process(store):
    words = [sys.executable, "-c", HOLDER, store]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline()
            yield holder
        finally:
            holder.kill()


def test_two_writers_and_a_reader_lose_nothing_when_flock_always_succeeds(store, tmp_path):
    """Each writer adds one to a stored number, again and again, as if from a node of its own."""
    script = """
import fcntl, os, sys
fcntl.flock = fcntl.lockf = lambda *arguments: None
from histnet_dask import import_table, query
from histnet_dask.filesystems import processes
from histnet_dask.store.layout import Store
import time
processes._machine = lambda: str(os.getpid())
for _ in range(12):
    with Store.writing(sys.argv[1]):
        number = query(sys.argv[1], "data/t")["A"][0]
        with open(sys.argv[2], "w") as file:
            file.write(f"A\\n{number + 1}\\n")
        import_table(sys.argv[1], "t", sys.argv[2], force=True)
    time.sleep(0.05)
"""
    (tmp_path / "t.csv").write_text("A\n0\n")
    import_table(store, "t", tmp_path / "t.csv")
    writers = [subprocess.Popen([sys.executable, "-c", script, store, tmp_path / f"{name}.csv"]) for name in "ab"]
    reader = Store.open(store)
    seen = []
    try:
        while any(writer.poll() is None for writer in writers):
            assert contents(reader)["path"].tolist() == ["data/t"]
            with reader.workroom():
                seen.append(query(store, "data/t")["A"][0])
            time.sleep(0.1)
    finally:
        codes = [writer.wait() for writer in writers]
    assert codes == [0, 0]
    assert query(store, "data/t")["A"].tolist() == [24]
    assert seen == sorted(seen)
    assert len(set(seen)) > 2
    assert names_in(store) == ["data", "zarr.json"]


def test_a_file_system_without_flock_takes_a_store(store, tmp_path, monkeypatch):
    def refused(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", refused)
    import_table(store, "t", write_marks(tmp_path / "t.tsv", 50))
    assert len(query(store, "data/t")) == 50


def test_two_runs_at_once_on_no_store_both_end_well(tmp_path):
    write_marks(tmp_path / "t.tsv", 200)
    (tmp_path / "s.toml").write_text(STUDY)
    words = [*HISTNET, "run", tmp_path / "s.toml"]
    runs = [subprocess.Popen(words, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    said = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], said
    assert sum("== data/t" in each for each in said) == 1
    assert names_in(tmp_path) == ["s.html", "s.toml", "s.zarr", "t.tsv"]
    assert not list((tmp_path / "s.zarr").glob(".*"))


def test_many_that_make_one_store_at_once_all_get_it(tmp_path, monkeypatch):
    def make(path, number):
        start.wait()
        with Store.writing(path, create=True) as store:
            publish(store, f"data/{number}", number)

    monkeypatch.setattr(LockFolder, "interval", 0.001)
    start = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        for path in (tmp_path / f"{i}.zarr" for i in range(10)):
            list(pool.map(make, [path] * 4, range(4)))
            assert Store.open(path).names("data") == ["0", "1", "2", "3"]


def test_a_holder_on_this_machine_is_waited_for_until_it_is_killed(made, tmp_path, monkeypatch, capsys):
    def write():
        with Store.writing(made):
            pass

    monkeypatch.setattr(lease, "SECONDS", 0.4)
    with held_by_a_process(made) as holder, ThreadPoolExecutor(1) as pool:
        holder.send_signal(signal.SIGSTOP)
        assert is_free(shutil.copytree(made, tmp_path / "copy"))
        waiter = pool.submit(write)
        time.sleep(1)
        assert not waiter.done()
        monkeypatch.setattr(lease, "SECONDS", 600)
        # It is not waited for, so it stays a zombie.
        holder.kill()
        waiter.result(timeout=20)
    assert f"(process {holder.pid} on " in capsys.readouterr().err
    assert names_in(made) == ["data", "zarr.json"]


@pytest.mark.parametrize("skew", [-(10**7), 10**7])
def test_a_holder_elsewhere_keeps_the_lock_while_it_renews_whatever_the_clocks(made, monkeypatch, skew):
    def write():
        with Store.writing(made):
            return time.monotonic()

    monkeypatch.setattr(lease, "SECONDS", 0.6)
    monkeypatch.setattr(LockFolder, "interval", 0.02)
    claim(made, ELSEWHERE)
    current = made / ".lock.d" / ELSEWHERE
    with ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(write)
        for renewal in range(20):
            os.utime(current, (time.time() + skew,) * 2)
            time.sleep(0.05)
            stopped = time.monotonic()
            current = current.rename(current.with_name(f"{ELSEWHERE}{renewal}"))
        assert waiter.result(timeout=20) > stopped + 0.5


@pytest.mark.parametrize("left", [[ELSEWHERE], [ELSEWHERE, f"{ELSEWHERE}1"], [".DS_Store"], ["junk"], []])
def test_of_many_that_break_a_dead_lock_one_holds_it_at_a_time(made, monkeypatch, left):
    def add_one(_):
        with Store.writing(made) as store:
            publish(store, "data/t", store.attributes("data/t")["number"] + 1)

    monkeypatch.setattr(lease.Lease, "_is_abandoned", lambda self, claim, watched: claim.text in left)
    monkeypatch.setattr(LockFolder, "interval", 0.001)
    claim(made, *left)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(6)))
    assert Store.open(made).attributes("data/t")["number"] == 6
    assert names_in(made) == ["data", "zarr.json"]


def test_only_one_can_replace_a_claim_that_two_have_seen(made):
    with LockFolder.of(made) as lock:
        lock.swap(None, "first")
        lock.swap(None, "second")
        seen = lock.read()
        assert seen.text == "first"
        lock.swap(seen, "third")
        lock.swap(seen, "fourth")
    assert names_in(made / ".lock.d") == ["third"]


def test_a_writer_that_is_suspended_at_any_step_wakes_to_change_nothing(made, tmp_path, monkeypatch):
    """It stops just before a change, after every check. Another takes over, and is in the midst of its own work."""

    def successor(store):
        with monkeypatch.context() as patch:
            patch.setattr(lease, "_held", {})
            patch.setattr(lease.Lease, "_is_abandoned", lambda *_: True)
            patch.setattr(lease.Lease, "_release", lambda self: None)
            patch.setattr(lease.Lease, "_keep", lambda *_: None)
            with Store.writing(store) as second:
                publish(second, "data/t", 2)
                publish(second, "spcn/old", 2)
                write_attributes(second.root / "data", {"run": "second"})
            (second.scratch() / "theirs").write(b"in use")
            (second.draft("data/u") / "theirs").write(b"in use")

    def files(store):
        return {path: content for path, content in snapshot(store).items() if content is not False}

    def suspending(change):
        def changed(*arguments, **named):
            nonlocal steps, theirs
            if steps is not None and threading.current_thread() is threading.main_thread():
                steps -= 1
                if steps < 0:
                    steps = None
                    with ThreadPoolExecutor(1) as other:
                        other.submit(successor, store).result()
                    theirs = files(store)
            return change(*arguments, **named)

        return changed

    with Store.writing(made) as first:
        publish(first, "spcn/old", 0)
    steps = None
    for module, name in ((os, "rename"), (os, "replace"), (shutil, "rmtree")):
        monkeypatch.setattr(module, name, suspending(getattr(module, name)))
    refusals = 0
    for step in range(200):
        store = shutil.copytree(made, tmp_path / str(step))
        theirs = None
        try:
            with Store.writing(store) as first:
                steps = step
                (first.scratch() / "file").write(b"")
                publish(first, "data/t", 1)
                write_attributes(first.root / "data", {"run": "first"})
                first.remove("spcn/old")
        except HistnetError as error:
            refusals += "Another command took over" in str(error)
        steps = None
        if theirs is None:
            break
        assert files(store) == theirs, step
    assert refusals == step > 15


def test_a_store_that_is_moved_under_its_writer_is_free_and_not_made_again(made, tmp_path):
    def write():
        with Store.writing(made) as store:
            made.rename(tmp_path / "moved")
            publish(store, "data/t", 1)

    with pytest.raises(HistnetError, match="or it was moved"):
        write()
    assert names_in(tmp_path) == ["moved"]
    assert names_in(tmp_path / "moved") == ["data", "zarr.json"]


def test_a_renewal_that_a_full_disk_refuses_loses_neither_the_lock_nor_its_release(made, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(LockFolder, "interval", 0)
    with Local(made).locked(None):
        monkeypatch.setattr(Path, "rename", full)
        with pytest.raises(OSError, match="No space left"):
            lease.confirm_hold(f"{made}/data", afresh=True)
        assert not is_free(made)
    assert names_in(made) == ["data", "zarr.json"]


def test_the_lock_is_open_to_all_who_may_write_the_store(made):
    made.chmod(0o3770)
    umask = os.umask(0o077)
    try:
        with Store.writing(made):
            assert (made / ".lock.d").stat().st_mode & 0o1777 == 0o770
    finally:
        os.umask(umask)


def test_readers_neither_tidy_nor_lock_and_writers_leave_their_scratch(made):
    (made / ".work/new-1/data/t").mkdir(parents=True)
    reader = Store.open(made)
    with reader.workroom() as room:
        (room / "ranks").write(b"in use")
        assert is_free(made)
        assert (made / ".work/new-1/data/t").is_dir()
        with Store.writing(made), reader.workroom() as second:
            assert second not in (None, room)
        assert (room / "ranks").read() == b"in use"
    assert names_in(made) == ["data", "zarr.json"]


def test_the_scratch_of_a_reader_elsewhere_goes_only_when_it_is_days_old(made):
    rooms = [f".reading_77@node9@feed_{int(time.time()) - hours * 3600}_ab" for hours in (24, 100)]
    for room in rooms:
        (made / room).mkdir()
    with Store.writing(made):
        pass
    assert names_in(made) == [rooms[0], "data", "zarr.json"]


def test_a_process_in_another_container_is_not_taken_for_dead():
    with subprocess.Popen(["true"]) as ended:
        pass
    here = processes.Process.current()
    assert processes.Process(ended.pid, here.host, here.machine).has_ended()
    assert not processes.Process(ended.pid, here.host, "feed").has_ended()


def test_an_entry_that_is_opened_on_its_way_into_place_is_followed(made):
    (made / ".work/new-1/data").mkdir(parents=True)
    (made / "data/t").rename(made / ".work/new-1/data/t")
    entry = CheckedEntry.of(Store.open(made), "data/t")
    with Store.writing(made):
        assert entry.read("number") == b"0"


@pytest.mark.parametrize("reader", ["show", "open", "plan", "report", "query", "print", "file", "export"])
def test_a_reader_ends_well_when_an_entry_is_replaced_under_it(
    reader, histnet, tmp_path, monkeypatch, undrawn, unreported
):
    def replaced_once(store, entry):
        found = locate(store, entry)
        if not replacements:
            replacements.append(entry)
            with Store.writing(path) as writing:
                writing.remove(entry)
            if reader != "plan":
                import_table(path, "t", write_marks(tmp_path / "other.tsv", 90))
        return found

    write_marks(tmp_path / "t.tsv", 80)
    (tmp_path / "s.toml").write_text(STUDY)
    histnet("run", tmp_path / "s.toml")
    (tmp_path / "s.html").unlink()
    path = tmp_path / "s.zarr"
    replacements = []
    locate = Store.locate
    if reader == "plan":
        monkeypatch.setattr(Store, "locate", lambda store, entry: replaced_once(store, entry) and locate(store, entry))
        assert "would run" in histnet("run", tmp_path / "s.toml", "--dry-run").err
        return
    opened = CheckedEntry.of
    monkeypatch.setattr(CheckedEntry, "of", lambda *both, **how: (opened(*both, **how), replaced_once(*both))[0])
    if reader == "show":
        assert "90 rows" in histnet("show", path).out
    elif reader == "open":
        assert len(open_store(path)["data/t/signal"]) == 90
    elif reader == "query":
        assert len(query(path, "data/t")) == 90
    elif reader == "print":
        assert len(histnet("query", path, "data/t").out.splitlines()) == 91
    elif reader == "file":
        histnet("query", path, "data/t", "-o", tmp_path / "out.tsv")
        assert len((tmp_path / "out.tsv").read_text().splitlines()) == 91
    elif reader == "export":
        histnet("export", path, "data/t", "-o", tmp_path / "out.svg")
        assert "m001" in (tmp_path / "out.svg").read_text()
    else:
        histnet("report", path)
        assert "90 regions" in (tmp_path / "s.html").read_text()


def test_a_reader_that_starts_again_logs_no_traceback(store, tmp_path, monkeypatch, caplog):
    def replaced_once_listed(entry, path):
        found = children(entry, path)
        monkeypatch.undo()
        import_table(store, "t", write_marks(tmp_path / "t.tsv", 90), force=True)
        return found

    import_table(store, "t", write_marks(tmp_path / "t.tsv", 80))
    children = CheckedEntry.children
    monkeypatch.setattr(CheckedEntry, "children", replaced_once_listed)
    assert len(query(store, "data/t")) == 90
    gc.collect()
    assert [record.message for record in caplog.records if record.name == "asyncio"] == []


def test_a_run_that_is_up_to_date_notes_a_touch_unless_the_store_has_a_writer(histnet, tmp_path, unreported):
    table = write_marks(tmp_path / "t.tsv", 80)
    (tmp_path / "s.toml").write_text(STUDY)
    histnet("run", tmp_path / "s.toml")
    os.utime(table, (1234, 1234))
    notes = tmp_path / "s.zarr/data/zarr.json"
    claim(tmp_path / "s.zarr", ELSEWHERE)
    assert "data/t: up to date" in histnet("run", tmp_path / "s.toml").err
    assert str(1234 * 10**9) not in notes.read_text()
    shutil.rmtree(tmp_path / "s.zarr/.lock.d")
    histnet("run", tmp_path / "s.toml")
    assert str(1234 * 10**9) in notes.read_text()


def test_a_holder_renews_while_it_works(made, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 0.3)
    with Store.writing(made):
        first = names_in(made / ".lock.d")
        assert until(lambda: names_in(made / ".lock.d") != first, 10)
