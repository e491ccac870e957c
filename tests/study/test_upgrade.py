"""A study that histnet 0.2.0 ran. study-0.2.0.tar.xz is its folder, of simulated files. Never write it anew."""

import tarfile
from pathlib import Path

import pytest

import histnet_dask as hn
from histnet_dask.counting import counted


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(__file__).with_name("study-0.2.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "study"


def chunks(store):
    """Every stored value, byte for byte."""
    return {file.relative_to(store): file.read_bytes() for file in store.rglob("c.*")}


def test_it_is_counted_and_analysed_again(folder, histnet, undrawn, monkeypatch, request):
    read, tally = [], counted.tally_part
    monkeypatch.setattr(counted, "tally_part", lambda track, *rest: read.append(track.path.name) or tally(track, *rest))
    (changed := folder / "tracks/yC1.bed").write_text(changed.read_text().partition("\n")[2])
    said = histnet("run", folder / "s.toml").err
    assert "== spcn/x" in said
    assert set(read) == {file.name for file in (folder / "tracks").glob("*.bed")}
    request.getfixturevalue("unreported")
    histnet("run", folder / "s.toml", "--store", folder / "fresh.zarr")
    assert chunks(folder / "s.zarr") == chunks(folder / "fresh.zarr")


def test_its_inputs_are_safe_from_outputs(folder, histnet):
    done = histnet("query", folder / "s.zarr", "data/x", "-o", folder / "tracks/rna.tsv", fails=True)
    assert "data/x was made from" in done.err


@pytest.mark.parametrize("listed", ["", "xB1.bed,B,x\n"], ids=["alone", "beside an old mark"])
def test_a_new_mark_is_added(folder, listed):
    before = hn.query(folder / "s.zarr", "data/x")
    (sheet := folder / "tracks/more.csv").write_text(f"file,mark,cell_type\n{listed}yC1.bed,E,x\n")
    hn.count(folder / "s.zarr", sheet, annotation=folder / "genes.gtf")
    after = hn.query(folder / "s.zarr", "data/x")
    assert after[["A", "B"]].to_numpy().tolist() == before[["A", "B"]].to_numpy().tolist()
    assert after["E"].tolist() == hn.query(folder / "s.zarr", "data/y")["C"].tolist()


def test_an_old_mark_from_other_files_is_refused(folder):
    (sheet := folder / "tracks/more.csv").write_text("file,mark,cell_type\nyB1.bed,B,x\nyC1.bed,E,x\n")
    with pytest.raises(hn.HistnetError, match="already has B, from other files"):
        hn.count(folder / "s.zarr", sheet, annotation=folder / "genes.gtf")
