import shutil

import pytest

from tests.helpers import ROOT, snapshot, write_marks

STUDY = '[import]\ntable = "marks.tsv"\n[spcn]\nfolds = 10\n[profiles]\n'


@pytest.fixture
def study(tmp_path):
    write_marks(tmp_path / "marks.tsv")
    (tmp_path / "s.toml").write_text(STUDY)
    return tmp_path / "s.toml"


def ran(done):
    return [line[3:] for line in (done.out + done.err).splitlines() if line.startswith("== ")]


def test_only_what_changed_runs_again(histnet, study, tmp_path):
    everything = ["data/marks", "spcn/marks", "profiles/marks"]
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
    [("folds", "flods", "folds"), ("[profiles]", "[profile]", "profiles"), ("marks.tsv", "no.tsv", "no.tsv")],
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


def test_the_minimal_study_runs(histnet, tmp_path):
    write_marks(tmp_path / "marks.tsv", mRNA=[i * 7 % 31 for i in range(600)])
    steps = ran(histnet("run", shutil.copy(ROOT / "configs/minimal.toml", tmp_path)))
    assert steps == [f"{kind}/marks" for kind in ("data", "spcn", "bayes", "profiles")]
    assert "Findings" in (tmp_path / "minimal.html").read_text("utf-8")
