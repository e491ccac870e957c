"""After any edit, `run` gives exactly what a fresh store gives, or stops because it would lose work done by hand.

HISTNET_TEST_SEEDS=20 tries more orders of the edits.
"""

import copy
import os
import re
import shutil

import pytest

from histnet_dask import HistnetError
from histnet_dask.store.layout import Store
from histnet_dask.study.running import run_study
from histnet_dask.study.studyfile import read_study
from tests.helpers import snapshot
from tests.study import edits


def run(folder, force=False):
    """The entries whose steps ran."""
    said = []
    os.chdir(folder)
    run_study(read_study(folder.joinpath("s.toml").relative_to(folder)), said.append, force=force)
    return [entry for line in said if line.startswith("\n== ") for entry in line[4:].split(", ")]


def fresh_copy(lab, parent):
    shutil.rmtree(parent / "fresh", ignore_errors=True)
    return shutil.copytree(lab.folder, parent / "fresh", ignore=shutil.ignore_patterns("s.zarr", "s.html"))


def contents(folder):
    """Every file of every entry, byte for byte, but for when each was written."""
    store, files = Store.open(folder / "s.zarr"), {}
    for entry in store.entries():
        home = folder / "s.zarr" / entry
        files |= {str(file.relative_to(folder)): content for file, content in snapshot(home).items()}
        files[f"s.zarr/{entry}/zarr.json"] = store.attributes(entry) | {"written": None}
    return files | {"page": (folder / "s.html").read_text("utf-8")}


def fresh_contents(lab, parent):
    run(fresh := fresh_copy(lab, parent))
    return contents(fresh)


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTNET_TEST_SEEDS", "1"))))
def test_a_rerun_equals_a_fresh_run(seed, tmp_path, histnet, monkeypatch, unreported):
    monkeypatch.chdir(tmp_path)
    lab = edits.Lab(tmp_path / "lab", seed)
    assert {entry.split("/")[0] for entry in run(lab.folder)} >= {
        "data",
        "series",
        "spcn",
        "compare",
        "bayes",
        "settings",
        "profiles",
        "units",
    }
    every = [*edits.HARMLESS, *edits.CHANGES, *edits.BY_HAND, edits.change_option, edits.lose_a_chunk]
    lab.rng.shuffle(every)
    expected = contents(lab.folder)
    refused = 0
    for edit in every:
        print(edit.__name__)
        os.chdir(tmp_path)
        if edit in edits.BY_HAND:
            histnet(*edit(lab))
            before = snapshot(lab.folder)
            with pytest.raises(HistnetError, match="by hand"):
                run(lab.folder)
            assert snapshot(lab.folder) == before
            assert run(lab.folder, force=True)
        elif edit in edits.HARMLESS:
            edit(lab)
            lab.save()
            # Quality control lists the files by name, so it follows a new one.
            assert [entry for entry in run(lab.folder) if not entry.startswith(("data/", "qc/"))] == []
            if edit in edits.RENAMINGS:
                expected = fresh_contents(lab, tmp_path)
        elif edit is edits.lose_a_chunk:
            entry = edit(lab)
            assert entry in run(lab.folder)
        elif changed(lab, edit, tmp_path):
            expected = contents(tmp_path / "fresh")
        else:
            refused += 1
        assert contents(lab.folder) == expected
        assert run(lab.folder) == []
    assert refused <= 5
    # Edits that change nothing were held to the fresh run before them.
    assert contents(lab.folder) == fresh_contents(lab, tmp_path)


def changed(lab, edit, parent):
    """Makes the edit, and runs both stores. If a fresh run refuses it, so must the rerun, and the edit is undone."""
    files = {file: file.read_bytes() for file in lab.inputs()}
    state = copy.deepcopy((lab.sheet, lab.sections))
    edit(lab)
    lab.save()
    try:
        run(fresh_copy(lab, parent))
    except HistnetError as error:
        with pytest.raises(HistnetError, match=re.escape(str(error).replace(str(parent / "fresh"), str(lab.folder)))):
            run(lab.folder)
        for file in set(lab.inputs()) - files.keys():
            file.unlink()
        for file, content in files.items():
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(content)
        lab.sheet, lab.sections = state
        run(lab.folder)
        return False
    run(lab.folder)
    return True
