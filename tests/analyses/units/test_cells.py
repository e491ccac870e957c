"""Single cells, from their files to their links."""

import gzip
import shutil

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import histnet_dask as hn
from histnet_dask.analyses.units.summary import summary
from histnet_dask.simulate.cells import multiome, peak_ids, write_10x
from histnet_dask.stats.tables import frame

COUNTS, TRUTH, SHEET = multiome(1500, 320, 80, np.random.default_rng(0), effect=0.8)
IDS = {"atac": peak_ids(320), "rna": [f"G{i}" for i in range(80)]}
LINKS = TRUTH.drop(columns="real")


def annotated(name, values=None, barcodes=SHEET["barcode"]):
    values = COUNTS[name] if values is None else values
    obs = pd.DataFrame({"type": SHEET["type"].to_numpy(object)}, pd.Index(barcodes.to_numpy(object), dtype=object))
    return anndata.AnnData(sparse.csr_matrix(values.T), obs, pd.DataFrame(index=pd.Index(IDS[name], dtype=object)))


def links_of(result):
    return TRUTH.merge(frame(result["links"]), left_on=["peak", "gene"], right_on=["x", "y"])


@pytest.fixture(scope="module")
def found():
    return hn.units(hn.read_series({name: annotated(name) for name in IDS}, links=LINKS), covariate="type")


@pytest.fixture
def folder(tmp_path):
    write_10x(tmp_path / "cells", COUNTS, SHEET["barcode"])
    return tmp_path / "cells"


def test_links_are_found_and_types_make_none(found):
    links = links_of(found)
    assert links["supported"][links["real"]].mean() > 0.5
    assert links["real"][links["supported"]].mean() > 0.91
    assert "changes without parent" not in found["units"]["status"].values
    assert found["support"]["supported_shuffled"].item() <= 6
    assert "modelled as counts" in summary(found)


def test_r_is_that_of_pearson_residuals_within_types(found):
    residuals = []
    for name, rows in (("atac", TRUTH["peak"].map(IDS["atac"].index)), ("rna", TRUTH["gene"].map(IDS["rna"].index))):
        counts, member = COUNTS[name].toarray(), pd.get_dummies(SHEET["type"]).to_numpy(float)
        depths = counts.sum(axis=0)
        expected = (counts @ member / (depths @ member)) @ member.T * depths
        residuals.append(((counts - expected) / np.sqrt(np.maximum(depths, 1)))[rows])
    x, y = residuals
    plain = (x * y).sum(axis=1) / np.sqrt((x**2).sum(axis=1) * (y**2).sum(axis=1))
    np.testing.assert_allclose(links_of(found)["r"], plain, atol=1e-5)


def test_normalised_cells_and_other_suffixes_give_what_counts_do(found):
    logs = {
        name: sparse.csc_array(np.log1p(own.toarray() * 1e4 / np.maximum(own.sum(axis=0), 1)))
        for name, own in COUNTS.items()
    }
    layers = {
        "atac": annotated("atac", logs["atac"], SHEET["barcode"].str[:-2]),
        "rna": annotated("rna", logs["rna"])[::-1],
    }
    result = hn.units(hn.read_series(layers, links=LINKS), covariate="type")
    np.testing.assert_allclose(links_of(result)["r"], links_of(found)["r"], atol=1e-4)
    assert "recovered" in summary(result)


def test_a_folder_through_a_store_in_blocks(found, folder, histnet, store, tmp_path, monkeypatch):
    monkeypatch.setattr("histnet_dask.io.series.importing._HELD_VALUES", 1000)
    monkeypatch.setattr("histnet_dask.analyses.units.cells._BLOCK_VALUES", 1000)
    LINKS.to_csv(tmp_path / "links.csv", index=False)
    SHEET.assign(donor="d1").to_csv(tmp_path / "cells.csv", index=False)
    layers = "--layer", f"atac={folder}", "--layer", f"rna={folder}"
    histnet(
        "import-series", store, "s", *layers, "--links", tmp_path / "links.csv", "--samples", tmp_path / "cells.csv"
    )
    stored = hn.open_store(store)["series/s/atac"]["value"].sel(sample=SHEET["barcode"].tolist())
    np.testing.assert_array_equal(stored, COUNTS["atac"].toarray())
    histnet("units", store, "s", "--covariate", "type")
    links = hn.query(store, "units/s/links")
    np.testing.assert_allclose(links["r"].sort_values(), np.sort(found["links"]["r"]), atol=1e-5)
    assert links["distance"].between(0, 3.2e6).all()
    histnet("export", store, "units/s", "--unit", "ENSG00000000003", "-o", tmp_path / "u.svg")
    assert (tmp_path / "u.svg").stat().st_size < 10**6


def test_cell_rangers_hdf5_is_linked_by_its_places(folder, tmp_path):
    features, matrix = (
        pd.read_table(folder / "features.tsv.gz", header=None),
        sparse.vstack([COUNTS["rna"], COUNTS["atac"]], "csc"),
    )
    with h5py.File(file := tmp_path / "filtered.h5", "w") as held:
        for name in ("data", "indices", "indptr", "shape"):
            held[f"matrix/{name}"] = getattr(matrix, name)
        held["matrix/barcodes"] = SHEET["barcode"].to_numpy("S")
        intervals = features[3] + ":" + features[4].astype(str) + "-" + features[5].astype(str)
        for name, cells in {
            "id": features[0],
            "name": features[1],
            "feature_type": features[2],
            "interval": intervals,
        }.items():
            held[f"matrix/features/{name}"] = cells.to_numpy("S")
    one, other = (hn.read_series({"peaks": source, "GEX": source}, distance=20_000) for source in (file, folder))
    assert frame(one["links"]).query("target == 'ENSG00000000000'")["distance"].tolist() == [18_501, 8501, 1000, 11_000]
    assert one["links"].equals(other["links"])
    assert one["GEX"].equals(other["GEX"])


def test_cells_with_no_reads_and_a_large_cohort_of_other_values(monkeypatch):
    empty = COUNTS["rna"] @ sparse.diags_array(np.arange(1500) >= 30, dtype=float)
    result = hn.units(hn.read_series({"atac": annotated("atac"), "rna": annotated("rna", empty)}, links=LINKS))
    assert "30 cells with no reads left out" in summary(result)
    assert links_of(result)["r"].notna().all()
    x, noise = np.random.default_rng(1).normal(size=(2, 60, 2400))
    ids = pd.Index(IDS["rna"][:60], name="gene")
    layers = {name: pd.DataFrame(own, ids).add_prefix("patient") for name, own in (("a", x), ("b", 0.1 * x + noise))}
    series = hn.read_series(layers, samples_in="columns")
    held = hn.units(series)
    monkeypatch.setattr("histnet_dask.analyses.units.cells._HELD_VALUES", 1000)
    streamed = hn.units(series)
    assert (held.attrs["pools"], streamed.attrs["pools"]) == (0, 800)
    np.testing.assert_allclose(streamed["links"]["r"], held["links"]["r"], atol=1e-5)


def test_pools_are_sums_and_a_layer_of_pools_stays():
    sums = pd.DataFrame(COUNTS["rna"].toarray().T, columns=IDS["rna"]).groupby(SHEET["type"]).sum().T
    series = hn.read_series({name: annotated(name) for name in IDS}, links=LINKS, pool="type")
    np.testing.assert_array_equal(series["rna"]["value"], sums)
    layers = {"atac": annotated("atac"), "rna": sums.rename_axis("gene")}
    timed = hn.read_series(layers, links=LINKS, pool="Type", samples=SHEET.assign(time=SHEET["type"].str[-1] + "h"))
    assert timed["atac"]["time"].values.tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(hn.HistnetError, match="no column 'kind'"):
        hn.read_series(layers, links=LINKS, pool="kind")


def cut(folder):
    (folder / "matrix.mtx").write_bytes((folder / "matrix.mtx").read_bytes()[:50_000])


@pytest.mark.parametrize(
    ("harm", "layer", "message"),
    [
        (cut, "atac", "matrix.mtx is cut short"),
        (lambda folder: (folder / "barcodes.tsv.gz").unlink(), "atac", "no barcodes.tsv"),
        (lambda folder: (folder / "barcodes.tsv.gz").write_bytes(gzip.compress(b"AAC-1\n")), "atac", "1,500 columns"),
        (lambda folder: shutil.copy(folder / "matrix.mtx", folder / "b_matrix.mtx"), "atac", "a folder of its own"),
        (lambda folder: None, "first", "several types of feature"),
    ],
)
def test_refusals(folder, harm, layer, message):
    harm(folder)
    with pytest.raises(hn.HistnetError, match=message):
        hn.read_series({layer: folder, "rna": folder}, links=LINKS)


def test_cells_stay_cells_however_they_were_scaled():
    rna = COUNTS["rna"].toarray()
    scaled = annotated("rna", (rna - rna.mean(axis=1, keepdims=True)) / rna.std(axis=1, keepdims=True))
    weighted = annotated("atac", COUNTS["atac"].toarray() * np.linspace(1, 3, 320)[:, None])
    result = hn.units(hn.read_series({"atac": weighted, "rna": scaled}, links=LINKS), covariate="type")
    assert "changes without parent" not in result["units"]["status"].values
    assert links_of(result).query("supported")["real"].sum() > 30


def test_what_obs_may_hold(found):
    atac, rna = annotated("atac"), annotated("rna")
    numbered = SHEET["type"].str[-1].astype(int).to_numpy() * 2 + np.arange(1500) % 2
    rna.obs = rna.obs.assign(assay="10x", condition="rest", leiden=numbered, mito=np.linspace(0, 1, 1500))
    rna.obs_names = SHEET["barcode"].str.replace("-", ".").to_numpy(object)
    result = hn.units(hn.read_series({"atac": atac, "rna": rna[10:]}, links=LINKS), covariate=["leiden", "mito"])
    assert result.attrs["samples"] == 1490
    np.testing.assert_allclose(links_of(result)["r"], links_of(found)["r"], atol=0.03)


def test_no_pool_mixes_conditions_and_other_wells_are_not_paired():
    layers, sheet = {name: annotated(name) for name in IDS}, SHEET.assign(condition=["ctrl", "stim"] * 750)
    pools = hn.read_series(layers, links=LINKS, samples=sheet, pool="type")["rna"]
    assert list(pools["condition"].values) == ["ctrl", "stim"] * 5
    others = (SHEET["barcode"].str[::-1].str[2:] + "-2").mask(SHEET.index < 6, SHEET["barcode"].str[:-1] + "2")
    with pytest.raises(hn.HistnetError, match="cannot be matched"):
        hn.read_series(layers | {"rna": annotated("rna", barcodes=others)}, links=LINKS)


def test_a_genes_distance_is_from_its_start():
    rna = annotated("rna")
    rna.var = rna.var.assign(
        chrom="chr1", start=40_000 * np.arange(80) + 2000, end=40_000 * np.arange(80) + 30_000, strand="-"
    )
    links = frame(hn.read_series({"atac": annotated("atac"), "rna": rna})["links"]).query("target == 'G0'")
    assert links[["source", "distance"]].to_numpy().tolist() == [["chr1:31000-31500", 1001]]
