import os
import shutil
from dataclasses import replace

import pytest

from histnet_dask import open_store, query, report
from histnet_dask.analyses.record import NotApplicable
from histnet_dask.analyses.registry import ANALYSES
from histnet_dask.counting import counted
from histnet_dask.provenance import FileState
from histnet_dask.simulate.study import write_study
from histnet_dask.store.layout import Store
from histnet_dask.study.steps import AnalysisStep
from tests.helpers import snapshot, write_marks

pytestmark = pytest.mark.usefixtures("undrawn", "unreported")
STUDY = '[import]\ntable = "marks.tsv"\n[spcn]\nfolds = 10\nbootstraps = 0\n[profiles]\n'


@pytest.fixture
def study(tmp_path):
    write_marks(tmp_path / "marks.tsv")
    (tmp_path / "s.toml").write_text(STUDY)
    return tmp_path / "s.toml"


@pytest.fixture
def reported(unreported, monkeypatch):
    monkeypatch.setattr("histnet_dask.study.running.report", report)


def ran(done):
    return [line[3:] for line in (done.out + done.err).splitlines() if line.startswith("== ")]


def test_only_what_changed_runs_again(histnet, study, tmp_path):
    everything = ["data/marks", "qc/marks", "spcn/marks", "profiles/marks"]
    assert ran(histnet("run", study)) == everything
    assert ran(histnet("run", study)) == []
    study.write_text(STUDY.replace("10", "5"))
    before = snapshot(tmp_path)
    dry = histnet("run", study, "--dry-run")
    assert "spcn/marks: would run" in dry.out + dry.err
    assert snapshot(tmp_path) == before
    assert ran(histnet("run", study)) == ["spcn/marks"]
    write_marks(tmp_path / "marks.tsv", seed=1)
    assert ran(histnet("run", study)) == everything


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("folds", "flods", "Did you mean 'folds'"),
        ("[profiles]", "[profile]", "Did you mean 'profiles'"),
        ("marks.tsv", "no.tsv", "no.tsv does not exist"),
        ("[profiles]", "[profiles]\ngene_sets = 'no.gmt'", "no.gmt does not exist"),
        ("[profiles]", "[profiles]\ndata = 'mark'", "Did you mean 'marks'"),
        ("10", "1", "[spcn]"),
        ("= 10", "=\N{NBSP}10", r"'folds =\xa010'"),
        ("marks.tsv", r"C:\data\marks.tsv", "single quotes"),
        ("[import]", "report = 'no/r.html'\n[import]", "does not exist"),
        ("[import]", "store = 1\n[import]", "store"),
        ("[spcn]", "[[spcn]]\n[[spcn]]", "spcn/marks twice"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(histnet, study, tmp_path, old, new, named):
    study.write_text(STUDY.replace(old, new))
    assert named in histnet("run", study, fails=True).err
    assert not (tmp_path / "s.zarr").exists()


def test_data_that_the_study_did_not_import_is_kept(histnet, study, tmp_path):
    histnet("import", tmp_path / "s.zarr", "marks", write_marks(tmp_path / "other.tsv", seed=3))
    before = snapshot(tmp_path)
    assert "--force" in histnet("run", study, fails=True).err
    assert snapshot(tmp_path) == before


WHOLE = """
[count]
sheet = "samples.tsv"
annotation = "genes.gtf"
[series]
layers = { atac = "atac.tsv", rna = "rna.tsv" }
links = "peak_transcript.tsv"
[spcn]
bootstraps = 0
[compare]
as = "both"
bootstraps = 0
data = ["stem", "blood"]
[profiles]
data = "lung"
gene_sets = "sets.gmt"
[units]
alpha = 0.05
"""


def test_a_change_reaches_only_what_depends_on_it(histnet, tmp_path, monkeypatch):
    folder, counted = tmp_path / "first", "data/stem, data/blood, data/lung"
    write_study(folder, 300, 40, 0)
    (folder / "s.toml").write_text(WHOLE)
    assert len(ran(histnet("run", folder / "s.toml"))) == 11

    def after(name, edit):
        (folder / name).write_text(edit((folder / name).read_text()))
        return ran(histnet("run", folder / "s.toml"))

    def shortened(text):
        return "".join(text.splitlines(keepends=True)[:-2])

    assert after("s.toml", lambda text: text.replace("0.05", "0.01")) == ["units/series"]
    assert after("s.toml", lambda text: text.replace("[spcn]", "[spcn]\nfolds = 10  # the default")) == []
    assert after("sets.gmt", shortened) == ["profiles/lung"]
    assert after("peak_transcript.tsv", shortened) == ["series/series", "units/series"]
    assert after("tracks/blood-DNase-1.bed", shortened) == [counted, "qc/blood", "spcn/blood", "compare/both"]
    assert after("tracks/blood-DNase-1.bed", str) == []
    monkeypatch.chdir(folder.rename(tmp_path / "moved") / "tracks")
    assert ran(histnet("run", "../s.toml")) == []


def test_the_report_is_written_again_only_when_it_would_differ(histnet, study, tmp_path, reported):
    study.write_text(STUDY.partition("[spcn]")[0] + "[profiles]\n")
    histnet("run", study)
    assert "The report is up to date" in histnet("run", study).err
    study.write_text('notice = "<i>draft"\n' + study.read_text())
    assert ran(histnet("run", study)) == []
    assert "&lt;i&gt;draft" in (tmp_path / "s.html").read_text("utf-8")
    assert "The report is up to date" in histnet("run", study).err


def entries(store):
    return Store.open(store).entries()


def test_a_new_revision_of_a_method_runs_its_steps_again(histnet, study, monkeypatch):
    histnet("run", study)
    monkeypatch.setitem(ANALYSES, "profiles", replace(ANALYSES["profiles"], revision=99))
    assert ran(histnet("run", study)) == ["profiles/marks"]
    monkeypatch.setattr("histnet_dask.io.tables.importing.REVISION", 99)
    assert ran(histnet("run", study)) == ["data/marks"]


def test_a_section_that_is_taken_out_keeps_its_result_and_its_data(histnet, study, tmp_path):
    histnet("run", study)
    study.write_text(STUDY.replace("[profiles]", ""))
    assert ran(histnet("run", study)) == []
    study.write_text(STUDY.replace("[profiles]", "").replace("[import]", "[import]\nname = 'new'"))
    assert "spcn/marks: would be removed" in histnet("run", study, "--dry-run").err
    assert "spcn/marks: removed" in histnet("run", study).err
    kept = {entry for entry in entries(tmp_path / "s.zarr") if not entry.startswith("qc/")}
    assert kept == {"data/marks", "profiles/marks", "data/new", "spcn/new"}


def test_studies_that_share_a_store_leave_each_other_alone(histnet, tmp_path):
    write_marks(tmp_path / "marks.tsv")
    for name in "ab":
        (tmp_path / f"{name}.toml").write_text(
            f"store = 's.zarr'\n[import]\ntable = 'marks.tsv'\nname = '{name}'\n[spcn]\nbootstraps = 0"
        )
        histnet("run", tmp_path / f"{name}.toml")
    assert ran(histnet("run", tmp_path / "a.toml")) == []
    assert {"spcn/a", "spcn/b"} <= set(entries(tmp_path / "s.zarr"))


def test_a_comparison_ignores_results_that_its_study_does_not_make(histnet, tmp_path):
    imports = "".join(
        f"[[import]]\ntable = '{write_marks(tmp_path / f'{n}.tsv', seed=i).name}'\n" for i, n in enumerate("ab")
    )
    (study := tmp_path / "s.toml").write_text(
        imports + "[spcn]\ntransform = 'log'\nbootstraps = 0\n[compare]\nbootstraps = 0"
    )
    histnet("run", study)
    study.write_text(imports + "[compare]\nbootstraps = 0")
    assert ran(histnet("run", study)) == ["compare/a-b"]
    networks = open_store(tmp_path / "s.zarr")["compare/a-b"].attrs["networks"]
    assert [network["options"]["transform"] for network in networks.values()] == ["auto", "auto"]


def test_a_copied_study_follows_a_file_that_it_names_in_full(histnet, study, tmp_path):
    study.write_text(STUDY.replace('"marks.tsv"', f"'{tmp_path / 'marks.tsv'}'"))
    histnet("run", study)
    copy = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-copy"))
    write_marks(tmp_path / "marks.tsv", seed=2)
    assert "spcn/marks" in ran(histnet("run", copy / "s.toml"))


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_track_that_is_replaced_during_a_count_is_counted_again(histnet, tmp_path, monkeypatch, moment):
    def replacing(*arguments):
        done = None if moment == "before" else tally(*arguments)
        track.write_text("chr1\t0\t5\nchr1\t1\t5\n")
        return done or tally(*arguments)

    (track := tmp_path / "a.bed").write_text("chr1\t0\t5\n")
    (tmp_path / "x.csv").write_text("file,mark\na.bed,A\n")
    (tmp_path / "regions.bed").write_text("chr1\t0\t10\n")
    (tmp_path / "s.toml").write_text("[count]\nsheet = 'x.csv'\nregions = 'regions.bed'")
    tally = counted.tally_part
    with monkeypatch.context() as patch:
        patch.setattr(counted, "tally_part", replacing)
        patch.setattr("histnet_dask.study.steps.AnalysisStep.reason_to_skip", lambda *arguments: "Not wanted.")
        said = histnet("run", tmp_path / "s.toml", fails=moment == "before").err
        assert ("changed while it was being read" in said) == (moment == "before")
        patch.setattr(counted, "tally_part", tally)
        histnet("run", tmp_path / "s.toml")
    assert list(query(tmp_path / "s.zarr", "data/x")["A"]) == [2]


def test_a_large_file_is_known_by_its_time_and_samples(tmp_path, monkeypatch):
    monkeypatch.setattr("histnet_dask.provenance._MAX_HASHED_BYTES", 10)
    (file := tmp_path / "large").write_bytes(bytes(100_000))
    first, times = FileState.of(file), (file.stat().st_atime_ns, file.stat().st_mtime_ns)
    assert FileState.of(shutil.copy2(file, tmp_path / "copy")).digest == first.digest
    file.write_bytes(bytes(99_999) + b"x")
    os.utime(file, ns=times)
    assert FileState.of(file).digest != first.digest


def test_a_report_replaces_only_an_unchanged_report(histnet, study, tmp_path, reported):
    (page := tmp_path / "s.html").write_text("<p>my notes")
    assert "not a report of histnet's" in histnet("run", study, fails=True).err
    page.unlink()
    histnet("run", study)
    ours = page.read_text("utf-8")
    for changed in (ours.replace("Findings", "My findings"), ours + "<p>more"):
        page.write_text(changed, "utf-8")
        for words in (("run", study), ("report", tmp_path / "s.zarr")):
            assert "changed by hand" in histnet(*words, fails=True).err
        assert page.read_text("utf-8") == changed
    (other := tmp_path / "other.toml").write_text("report = 's.html'\n" + STUDY)
    histnet("run", other, "--force")
    assert "The report is up to date" not in histnet("run", study).err
    assert page.read_text("utf-8") == ours


def test_an_output_lands_on_no_input_and_in_no_store(histnet, study, tmp_path):
    histnet("run", study)
    store = tmp_path / "s.zarr"
    histnet("import", tmp_path / "other.zarr", "t", tmp_path / "marks.tsv")
    (tmp_path / "link.tsv").symlink_to("marks.tsv")
    (tmp_path / "inside").symlink_to(store / "data")
    before = snapshot(tmp_path)
    for words, target, message in [
        (("query", store, "spcn/marks/edges"), "marks.tsv", "data/marks was made from"),
        (("query", store, "spcn/marks/edges"), "link.tsv", "data/marks was made from"),
        (("explain", store, "marks", "m000", "m001"), "marks.tsv", "data/marks was made from"),
        (("export", store, "spcn/marks"), "s.zarr/zarr.json", "inside the store"),
        (("export", store, "spcn/marks"), "other.zarr/data/zarr.json", "inside the store"),
        (("query", store, "data/marks"), "inside/t.tsv", "inside the store"),
        (("report", store), "s.zarr/page.html", "inside the store"),
        (("run", study), "s.zarr/page.html", "inside the store"),
    ]:
        assert message in histnet(*words, "-o", tmp_path / target, fails=True).err
    assert "inside the store" in histnet("import", store / "data/new", "t", tmp_path / "marks.tsv", fails=True).err
    assert snapshot(tmp_path) == before
    for _ in range(2):
        histnet("query", store, "spcn/marks/edges", "-o", tmp_path / "edges.tsv")


def test_the_first_sheet_is_still_safe_from_outputs_after_a_mark_is_added(histnet, store, tmp_path):
    (tmp_path / "a.bed").write_text("chr1\t5\t15\nchr1\t95\t100\n")
    for mark in "AB":
        (tmp_path / f"{mark}.csv").write_text(f"file,mark,cell_type\na.bed,{mark},x\n")
        histnet("count", store, tmp_path / f"{mark}.csv", "--regions", "bins:10")
    for mark in "AB":
        assert (
            "data/x was made from" in histnet("query", store, "data/x", "-o", tmp_path / f"{mark}.csv", fails=True).err
        )


def test_a_skipped_step_can_be_done_by_hand_and_is_kept_once_it_applies(histnet, tmp_path, monkeypatch):
    def implied_options(step, store):
        if step.command != "spcn" or store.attributes("data/marks")["rows"] < 150:
            raise NotApplicable("Not now.")
        return {}

    monkeypatch.setattr(AnalysisStep, "_implied_options", implied_options)
    study = tmp_path / "s.toml"
    study.write_text('[import]\ntable = "marks.tsv"\n')
    write_marks(tmp_path / "marks.tsv", 100)
    assert "spcn/marks: skipped" in histnet("run", study).err
    histnet("spcn", tmp_path / "s.zarr", "marks", "--bootstraps", 0)
    by_hand = snapshot(tmp_path / "s.zarr/spcn")
    assert "spcn/marks: skipped" in histnet("run", study).err
    write_marks(tmp_path / "marks.tsv", 200)
    assert "spcn/marks was made or changed by hand" in histnet("run", study, fails=True).err
    assert snapshot(tmp_path / "s.zarr/spcn") == by_hand


def test_a_report_that_is_edited_while_the_steps_run_is_kept(histnet, study, tmp_path, monkeypatch):
    def edited_meanwhile(step, store, force):
        (tmp_path / "s.html").write_text("<p>my notes")
        return run(step, store, force)

    run = AnalysisStep.run
    monkeypatch.setattr(AnalysisStep, "run", edited_meanwhile)
    assert "changed by hand" in histnet("run", study, fails=True).err
    assert (tmp_path / "s.html").read_text() == "<p>my notes"
