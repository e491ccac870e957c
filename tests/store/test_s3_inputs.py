"""Tables, sheets and tracks as s3:// URLs."""

import gzip
import pickle
from pathlib import Path

import anndata
import botocore.session
import numpy as np
import pandas as pd
import pysam
import pytest
import xarray as xr

from histnet_dask import HistnetError, count, import_series, read_table
from histnet_dask.filesystems.s3_path import S3Path
from histnet_dask.io.tables import importing
from histnet_dask.paths import user_path
from tests.counting.bbi import write_bbi
from tests.counting.conftest import Lab
from tests.helpers import write_marks


@pytest.fixture
def upload(url, tmp_path):
    """Copies the test's folder to a bucket, and gives its URL there."""
    client, bucket = botocore.session.Session().create_client("s3"), url.split("/")[2]

    def copy():
        for file in filter(Path.is_file, tmp_path.rglob("*")):
            if ".zarr" not in str(file):
                client.put_object(Bucket=bucket, Key=f"my lab/{file.relative_to(tmp_path)}", Body=file.read_bytes())
        return f"s3://{bucket}/my lab"

    return copy


def test_a_url_behaves_as_a_path():
    sheet = user_path("s3://b/x/sheet.csv")
    assert (
        str(sheet) == str(user_path(Path("s3://b/x/sheet.csv"))) == str(Path("study") / sheet) == "s3://b/x/sheet.csv"
    )
    assert str(sheet.parent / Path("../y/a.bam")) == "s3://b/y/a.bam"
    assert str(sheet.parent / user_path("s3://c/a.bam")) == "s3://c/a.bam"
    assert type(sheet.parent / "/data/a.bam") is type(Path())
    assert str(sheet.with_suffix(".bai")) == "s3://b/x/sheet.bai"
    assert str(sheet.relative_to(sheet.parent)) == "sheet.csv"
    assert str(pickle.loads(pickle.dumps(sheet))) == str(sheet)


def test_every_kind_of_table_reads_as_it_does_from_a_folder(upload, tmp_path, monkeypatch):
    monkeypatch.setattr("histnet_dask.io.tables.delimited._PIECE_BYTES", 50_000)
    monkeypatch.setattr("histnet_dask.filesystems.s3_path._LEAST_BYTES", 4096)
    text = write_marks(tmp_path / "t.tsv", 5000)
    table = pd.read_table(text)
    (tmp_path / "t.tsv.gz").write_bytes(gzip.compress(text.read_bytes()))
    table.to_parquet(tmp_path / "t.parquet", row_group_size=2000)
    table[:300].to_excel(tmp_path / "t.xlsx", index=False)
    (tmp_path / "parts").mkdir()
    for k in range(3):
        table[k * 99 : (k + 1) * 99].to_parquet(tmp_path / f"parts/{k}.parquet", index=False)
        table[k * 99 : (k + 1) * 99].to_csv(tmp_path / f"parts/{k}.csv", index=False)
    data = anndata.AnnData(table.select_dtypes("number").to_numpy(float))
    for frame in (data.obs, data.var):
        frame.index = frame.index.astype(object)
    data.write_h5ad(tmp_path / "t.h5ad")
    there = upload()
    for name in ("t.tsv", "t.tsv.gz", "t.parquet", "t.xlsx#Sheet1", "t.h5ad", "parts", "parts/*.csv", "p*/?.csv"):
        xr.testing.assert_identical(read_table(f"{there}/{name}"), read_table(tmp_path / name))


def test_a_sheet_names_tracks_beside_it(upload, tmp_path, monkeypatch):
    monkeypatch.setattr("histnet_dask.io.tracks.bam._PART_BYTES", 20_000)
    lab, starts = Lab(tmp_path), np.random.default_rng(0).integers(0, 49_000, 20_000).tolist()
    lab.bam("a.bam", [(f"r{i}", 0, "chr1", start, "30M") for i, start in enumerate(starts)], {"chr1": 50_000})
    words = "-C", "--output-fmt-option", "no_ref=1", "-o", str(tmp_path / "b.cram"), str(tmp_path / "a.bam")
    pysam.view(*words, catch_stdout=False)
    write_bbi(tmp_path / "c.bw", [(at, at + 500, at / 1000) for at in range(0, 50_000, 1000)])
    lab.text("d.bed", "".join(f"chr1\t{start}\t{start + 30}\n" for start in starts[:500]))
    lab.text("regions.bed", "chr1\t0\t9000\nchr1\t20000\t49000\n")
    (tmp_path / "sheets").mkdir()
    lab.text("sheets/cells.csv", "file,mark\n../a.bam,a\n../b.cram,b\n../c.bw,c\n../d.bed,d\n")
    far, near = (
        count(tmp_path / f"{k}.zarr", f"{at}/sheets/cells.csv", regions=f"{at}/regions.bed")["cells"]["signal"].values
        for k, at in enumerate([upload(), tmp_path])
    )
    assert near.all()
    np.testing.assert_array_equal(far, near)


def test_a_series_reads_its_layers(upload, tmp_path):
    for layer in ("rna", "protein"):
        values = np.random.default_rng(len(layer)).random((30, 6))
        pd.DataFrame(values, [f"g{i}" for i in range(30)], [f"{t}h" for t in range(6)]).to_csv(
            tmp_path / f"{layer}.csv"
        )
    far, near = (
        import_series(tmp_path / f"{k}.zarr", "s", {layer: f"{at}/{layer}.csv" for layer in ("rna", "protein")})
        for k, at in enumerate([upload(), tmp_path])
    )
    xr.testing.assert_equal(far, near)


def test_a_study_is_up_to_date_until_an_object_changes(upload, tmp_path, histnet, unreported):
    write_marks(tmp_path / "t.tsv", 300)
    (tmp_path / "study.toml").write_text(f'[import]\ntable = "{upload()}/t.tsv"\n[spcn]\nbootstraps = 0\n')

    def written():
        upload()
        histnet("run", tmp_path / "study.toml")
        return (tmp_path / "study.zarr/data/t/zarr.json").stat().st_mtime_ns

    first = written()
    assert written() == first
    write_marks(tmp_path / "t.tsv", 300, seed=1)
    assert written() > first


def test_what_goes_wrong_with_an_object_is_named(upload, tmp_path, store, histnet, monkeypatch):
    write_marks(tmp_path / "t.tsv", 20_000)
    (tmp_path / "empty.tsv").touch()
    there = upload()

    def said(*words):
        return histnet(*words, fails=True).err

    assert f"{there}/u.tsv does not exist" in said("import", store, "t", f"{there}/u.tsv")
    assert f"{there}/empty.tsv has no rows" in said("import", store, "t", f"{there}/empty.tsv")
    assert "there is no bucket 'none'" in said("import", store, "t", "s3://none/t.tsv")
    assert "must be in a folder" in said("run", f"{there}/study.toml")
    assert not store.exists()
    histnet("import", store, "t", f"{there}/t.tsv")
    assert "only a store can be on S3" in said("query", store, "data/t", "-o", f"{there}/out.tsv")
    assert "only a store can be on S3" in said("report", store, "-o", f"{there}/out.html")

    with user_path(f"{there}/t.tsv").open("rb") as file:
        write_marks(tmp_path / "t.tsv", 20_000, seed=1)
        upload()
        with pytest.raises(HistnetError, match=r"t\.tsv changed while it was being read"):
            file.read()


def test_a_seek_fetches_little_and_a_long_read_takes_few_requests(upload, tmp_path, monkeypatch):
    (tmp_path / "x").write_bytes(content := np.random.default_rng(0).bytes(6_000_000))
    path, asked, get = user_path(f"{upload()}/x"), [], S3Path._get
    monkeypatch.setattr(S3Path, "_get", lambda *span, **how: asked.append(span[2]) or get(*span, **how))
    with path.open("rb") as file:
        file.seek(5_000_000)
        assert file.read(10) == content[5_000_000:5_000_010]
        assert sum(asked) == 2 * 2**16
        file.seek(0)
        assert b"".join(iter(lambda: file.read(1000), b"")) == content
    assert len(asked) <= 7


def test_a_table_that_is_replaced_between_the_workers_readings_is_refused(
    upload, tmp_path, store, histnet, monkeypatch
):
    write_marks(tmp_path / "t.tsv", 300)
    there, write = upload(), importing.write_datasets

    def replacing(*given):
        write_marks(tmp_path / "t.tsv", 300, seed=1)
        upload()
        return write(*given)

    monkeypatch.setattr(importing, "write_datasets", replacing)
    said = histnet("import", store, "t", f"{there}/t.tsv", "--workers", 1, fails=True).err
    assert "t.tsv changed while it was being read" in said
    assert not (store / "data").exists()


def test_a_folder_may_be_marked_by_an_empty_object_and_reached_by_way_of_another(upload, tmp_path):
    (tmp_path / "parts").mkdir()
    pd.DataFrame({"a": [1, 5, 2], "b": [7, 3, 3]}).to_parquet(tmp_path / "parts/0.parquet")
    there = upload()
    botocore.session.Session().create_client("s3").put_object(Bucket=there.split("/")[2], Key="my lab/parts")
    assert read_table(f"{there}/x/../parts/")["signal"].values.tolist() == [[1, 7], [5, 3], [2, 3]]
    with pytest.raises(HistnetError, match="does not begin with a bucket's name"):
        read_table("s3://a b/t.tsv")
