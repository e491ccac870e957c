"""A study that histnet 0.2.0 ran. study-0.2.0.tar.xz is its folder, of simulated files. Never write it anew."""

import tarfile
from pathlib import Path

import pytest

from histnet_dask.counting import counted


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(__file__).with_name("study-0.2.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "study"


def chunks(store):
    """Every stored value, byte for byte."""
    return {file.relative_to(store): file.read_bytes() for file in store.rglob("c.*")}


def test_analyses_run_again_and_counts_that_hold_are_kept(folder, histnet, undrawn, monkeypatch, request):
    read, tally = [], counted.tally_part
    monkeypatch.setattr(counted, "tally_part", lambda track, *rest: read.append(track.path.name) or tally(track, *rest))
    (changed := folder / "tracks/yC1.bed").write_text(changed.read_text().partition("\n")[2])
    said = histnet("run", folder / "s.toml").err
    assert "== spcn/x" in said
    # 0.2.0 kept only the pool of the replicates of A.
    assert {"yC1.bed"} <= set(read) <= {"yC1.bed", "xA1.bed", "xA2.bed", "yA1.bed", "yA2.bed"}
    request.getfixturevalue("unreported")
    histnet("run", folder / "s.toml", "--store", folder / "fresh.zarr")
    assert chunks(folder / "s.zarr") == chunks(folder / "fresh.zarr")


def test_its_inputs_are_safe_from_outputs(folder, histnet):
    done = histnet("query", folder / "s.zarr", "data/x", "-o", folder / "tracks/rna.tsv", fails=True)
    assert "data/x was made from" in done.err
