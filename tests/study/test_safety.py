"""`run` mends what a store has lost, and leaves other studies' work alone."""

import shutil

import pytest

from histnet_dask import query
from histnet_dask.store.layout import Store
from tests.helpers import snapshot, write_marks

STUDY = "store = '{store}'\n[import]\ntable = 'marks.tsv'\n"


@pytest.fixture
def run(histnet, tmp_path, monkeypatch, unreported):
    """Gives the entries whose steps ran. No analysis but `qc` applies."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "histnet_dask.study.steps.AnalysisStep.reason_to_skip",
        lambda step, store: None if step.command == "qc" else "No.",
    )
    return lambda *words: [line[3:] for line in histnet("run", *words).err.splitlines() if line.startswith("== ")]


@pytest.fixture
def study(tmp_path, store):
    """Writes a study file, and a table beside it if there is none."""

    def write(name, more="", seed=0):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        if not file.with_name("marks.tsv").exists():
            write_marks(file.with_name("marks.tsv"), 100, seed)
        file.write_text(STUDY.format(store=store) + more)
        return file

    return write


def test_an_entry_that_has_lost_a_file_is_made_again(run, histnet, study, store):
    run(file := study("a.toml"))
    for entry, pattern, damage in [
        ("data/marks", "signal/c.0.0", lambda path: path.unlink()),
        ("data/marks", "signal/digest.0", lambda path: path.unlink()),
        ("data/marks", "tracks/kind/zarr.json", lambda path: path.unlink()),
        ("data/marks", "gene", shutil.rmtree),
        ("qc/marks", "*/*/c.0", lambda path: path.write_bytes(b"")),
    ]:
        damage(lost := min((store / entry).glob(pattern)))
        (store / entry / ".DS_Store").write_bytes(bytes(100_000))
        assert [line.split()[0] for line in histnet("show", store).out.splitlines() if "damaged" in line] == [entry]
        assert f"{entry}: would run" in histnet("run", file, "--dry-run").err
        assert run(file) == [entry]
        assert lost.stat().st_size
    (store / "qc/marks/Thumbs.db").write_text("A file manager's.")
    assert run(file) == []


def test_counts_that_have_lost_a_chunk_are_counted_again(run, tmp_path, monkeypatch):
    monkeypatch.setattr("histnet_dask.study.steps.AnalysisStep.reason_to_skip", lambda step, store: "No.")
    (tmp_path / "a.bed").write_text("chr1\t0\t5\nchr1\t1\t5\n")
    (tmp_path / "x.csv").write_text("file,mark\na.bed,A\n")
    (tmp_path / "regions.bed").write_text("chr1\t0\t10\n")
    (tmp_path / "s.toml").write_text("[count]\nsheet = 'x.csv'\nregions = 'regions.bed'")
    run("s.toml")
    (tmp_path / "s.zarr/data/x/signal/c.0.0").unlink()
    assert run("s.toml") == ["data/x"]
    assert list(query("s.zarr", "data/x")["A"]) == [2]


@pytest.mark.parametrize(("name", "more"), [("b.toml", "exclude = ['m000']"), ("other/a.toml", "")])
def test_a_study_does_not_replace_the_work_of_another(run, histnet, study, store, name, more):
    run(first := study("a.toml"))
    second = study(name, more, seed=1)
    before = snapshot(store)
    assert f"made by `histnet run {first}`" in histnet("run", second, fails=True).err
    assert snapshot(store) == before
    assert run(second, "--force") == ["data/marks", "qc/marks"]
    assert f"made by `histnet run {second}`" in histnet("run", first, fails=True).err


def test_a_table_does_not_replace_another_of_its_name_even_if_that_is_gone(run, histnet, study, tmp_path):
    study("one/a.toml")
    study("two/a.toml", seed=1)
    run("one/marks.tsv")
    shutil.rmtree(tmp_path / "one")
    assert "one/marks.tsv" in histnet("run", "two/marks.tsv", fails=True).err


def test_a_step_that_studies_share_stays_with_the_first(run, histnet, study, store, tmp_path):
    run(first := study("a.toml"))
    assert run(second := study("b.toml")) == []
    write_marks(tmp_path / "marks.tsv", 100, seed=1)
    assert run(second) == ["data/marks", "qc/marks"]
    assert run(first) == []
    run(study("b.toml", "name = 'mine'"))
    assert Store.open(store).names("data") == ["marks", "mine"]
    assert run(study("a.toml", "exclude = ['m000']")) == ["data/marks", "qc/marks"]

    assert run(first.rename(tmp_path / "renamed.toml")) == []
    assert run(study("renamed.toml")) == ["data/marks", "qc/marks"]
