"""A failure is one message, and -v shows what is behind it."""

import errno
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import histnet_dask as hn
from histnet_dask import import_table
from histnet_dask.clusters.graph import run, task
from histnet_dask.io.files import reading
from histnet_dask.simulate.study import write_study
from tests.helpers import HISTNET, with_mounts, write_marks


@pytest.fixture
def study(store, tmp_path):
    import_table(store, "t", write_marks(tmp_path / "t.tsv", 200))
    return store


@pytest.fixture
def instead(monkeypatch):
    """Has the analyses' commands do something else."""
    return lambda work: monkeypatch.setattr("histnet_dask.study.analysing.analyse", lambda *arguments: work())


@pytest.mark.parametrize("words", ["-v spcn STORE t", "spcn STORE t -v", "--verbose spcn -v STORE t"])
def test_verbose_logs_graphs_and_their_times_for_one_command(histnet, study, words):
    done = histnet(*words.replace("STORE", str(study)).split())
    assert re.search(r"histnet_dask\.clusters\.graph - INFO - .+: done in \d+\.\d\d s", done.err)
    assert done.err.count(f"numpy {np.__version__}") == 1
    assert done.out == ""
    assert "INFO" not in histnet("spcn", study, "t").err


def test_an_unexpected_failure_is_one_line_that_names_verbose(histnet, store, instead):
    instead(lambda: run("Dividing", task(divmod, 1, 0)))
    said = histnet("spcn", store, "t", fails=True).err
    assert re.fullmatch(r"Error: histnet failed unexpectedly \(ZeroDivisionError: .*\)\. .* with -v.*\n", said)
    said = histnet("spcn", store, "t", "-v", fails=True).err
    assert "Dividing: ended by ZeroDivisionError" in said
    assert "Traceback" in said
    assert said.splitlines()[-1].startswith("Error: ")


def test_verbose_shows_the_exception_behind_a_message(histnet, tmp_path):
    (tmp_path / "s.toml").write_text("[import")
    assert "tomllib" not in histnet("run", tmp_path / "s.toml", fails=True).err
    assert "TOMLDecodeError" in histnet("run", tmp_path / "s.toml", "-v", fails=True).err


def no_room_for_a_map():
    raise OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))


@pytest.mark.parametrize(
    "work", [lambda: bytearray(2**60), lambda: np.empty(2**57), lambda: pa.allocate_buffer(2**60), no_room_for_a_map]
)
def test_running_out_of_memory_is_one_message(histnet, store, instead, tmp_path, work):
    def while_reading():
        with reading(write_marks(tmp_path / "t.tsv", 10)):
            work()

    for place in (lambda: run("Working", task(work)), while_reading):
        instead(place)
        assert re.fullmatch(r"Error: Out of memory.* more memory.*\n", histnet("spcn", store, "t", fails=True).err)


def test_running_out_of_memory_on_a_worker_is_one_message(histnet, store, instead):
    instead(lambda: run("Working", task(np.empty, 2**57)))
    said = histnet("spcn", store, "t", "--workers", 1, fails=True).err
    assert re.fullmatch(r"Error: Out of memory \(Unable to allocate 1.00 EiB.*\n", said)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_a_limit_too_low_for_the_libraries_is_refused_before_they_load(study):
    # The limit on CPU time ends a library that tries for ever to allocate.
    limited = ["sh", "-c", 'ulimit -v 400000; ulimit -t 20; exec "$@"', "sh"]
    done = subprocess.run([*limited, *HISTNET, "spcn", study, "t"], capture_output=True, text=True)
    assert re.fullmatch(r"Error: Out of memory.*`ulimit -v` allows 0\.4 GB.*\n", done.stderr)


#: The command, with Ctrl-C pressed as a module is imported.
INTERRUPTED = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)

def plainly():
    signal.raise_signal(signal.SIGINT)

def as_another_error():
    try:
        plainly()
    except KeyboardInterrupt:
        raise ImportError("the extension failed to load") from None

class in_a_finaliser:
    def __del__(self):
        plainly()

sys.addaudithook(lambda event, details: {how}() if event == "import" and details[0] == "{module}" else None)
from histnet_dask.cli import main
main()
"""


@pytest.mark.parametrize(
    ("module", "how"),
    [
        ("typer", "plainly"),
        ("pydantic", "as_another_error"),
        ("numpy", "as_another_error"),
        ("numpy", "in_a_finaliser"),
    ],
)
def test_ctrl_c_during_imports_is_one_message(study, module, how):
    command = [sys.executable, "-c", INTERRUPTED.format(module=module, how=how), "spcn", study, "t"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert re.fullmatch(r"Stopped\..*\n", done.stderr)
    assert done.returncode == 128 + signal.SIGINT


def test_a_figure_is_drawn_quietly_with_a_read_only_home(histnet, study, tmp_path):
    histnet("spcn", study, "t")
    (home := tmp_path / "home").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "MPL"))}
    command = [*with_mounts('mount -t tmpfs -o ro none "$1"', home), *HISTNET, "export", study, "spcn/t", "-o", "t.svg"]
    done = subprocess.run(command, env=environment | {"HOME": str(home)}, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == "Wrote t.svg\n"


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_printed_table_is_utf_8_whatever_the_locale(store, tmp_path, encoding):
    (table := tmp_path / "t.tsv").write_text("gene\tA\tB\nTGF-β\t1\t2\nGén\t3\t5\n", encoding="utf-8")
    import_table(store, "t", table)
    command = [*HISTNET, "query", store, "data/t", "--columns", "gene"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": encoding}, capture_output=True)
    assert done.stdout.decode().split() == ["gene", "TGF-β", "Gén"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder that is not the current one, in which nothing may appear."""
    (home := tmp_path / "home").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(elsewhere)
    yield home
    assert not list(elsewhere.iterdir())


def test_a_tilde_is_the_home_folder(histnet, home, undrawn):
    write_marks(home / "t.tsv", 200)
    (home / "c.toml").write_text('kind = "local"\nworkers = 1')
    histnet("run", "~/t.tsv", "--store=~/s.zarr", "--dry-run", "--cluster=~/c.toml")
    histnet("import", "~/s.zarr", "t", "~/t.tsv")
    histnet("spcn", "~/s.zarr", "t")
    histnet("report", "~/s.zarr")
    histnet("query", "~/s.zarr", "spcn/t/edges", "--output=~/edges.tsv")
    histnet("export", "~/s.zarr", "spcn/t", "--output=~/t.dot")
    assert {"s.zarr", "s.html", "edges.tsv", "t.dot"} <= {path.name for path in home.iterdir()}


def test_a_tilde_is_the_home_folder_in_python(home, undrawn):
    write_marks(home / "t.tsv", 200)
    hn.import_table("~/s.zarr", "t", "~/t.tsv")
    assert len(hn.query("~/s.zarr", "data/t")) == hn.open_store("~/s.zarr")["data/t"].sizes["region"] == 200
    hn.export(hn.spcn("~/t.tsv"), "~/t.dot")
    hn.report("~/s.zarr", "~/page.html")
    assert {"t.dot", "page.html"} <= {path.name for path in home.iterdir()}


def test_a_tilde_is_the_home_folder_in_sheets_options_and_studies(histnet, home, tmp_path):
    write_study(home, 60, 10, 0)
    (home / "r.bed").write_text("chr1\t0\t100\n")
    (home / "a.bed").write_text("chr1\t10\t60\n")
    (tmp_path / "sheet.csv").write_text("file,mark,cell_type\n~/a.bed,a,c\n")
    histnet("count", "~/s.zarr", tmp_path / "sheet.csv", "--regions=~/r.bed")
    layers = "--layer=rna=~/rna.tsv", "--layer=protein=~/protein.tsv"
    histnet("import-series", "~/s.zarr", "s", *layers, "--links=~/transcript_protein.tsv")
    (tmp_path / "s.toml").write_text(
        'store = "~/s2.zarr"\nreport = "~/s2.html"\n[import]\ntable = "~/stem.tsv"\n'
        '[count]\nsheet = "sheet.csv"\nregions = "~/r.bed"\nannotation = "~/genes.gtf"\n'
        '[series]\nlayers = { rna = "~/rna.tsv", protein = "~/protein.tsv" }\nlinks = "~/transcript_protein.tsv"\n'
        '[profiles]\ndata = "stem"\ngene_sets = "~/sets.gmt"\n'
    )
    histnet("run", tmp_path / "s.toml", "--dry-run")


def test_a_tilde_before_the_name_of_no_user_is_part_of_a_file_name(histnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~a.bed").write_text("chr1\t10\t60\n")
    (tmp_path / "~r.bed").write_text("chr1\t0\t100\n")
    (tmp_path / "~sheet.csv").write_text("file,mark,cell_type\n~a.bed,a,c\n")
    histnet("count", "~s.zarr", "~sheet.csv", "--regions", "~r.bed")
    assert hn.query(tmp_path / "~s.zarr", "data/c")["a"].tolist() == [1]
