"""Single cells with peaks and genes, from a known model."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import mmwrite

_TYPES, _PROGRAMMES, _AT_ONCE = 5, 4, 1000


def multiome(
    cells: int, peaks: int, genes: int, rng: np.random.Generator, real: float = 0.25, effect: float = 0.5
) -> tuple[dict[str, sparse.csc_array], pd.DataFrame, pd.DataFrame]:
    """Features × cells of counts; the links, of which this share are `real`; and a sheet with each cell's `type`.

    Each gene has 8 candidate peaks. Types, depth and a few programmes move many features of both layers at once.
    """
    gene, peak = np.arange(genes).repeat(8), (np.arange(genes)[:, None] * peaks // genes + np.arange(8)).ravel() % peaks
    is_real = rng.random(len(gene)) < real
    sizes = effect * rng.uniform(0.5, 1.2, len(gene)) * is_real
    drives = sparse.csr_array((sizes, (gene, peak)), (genes, peaks), np.float32)
    types = rng.integers(_TYPES, size=cells)
    levels, loadings, found = {}, {}, dict[str, list[sparse.csc_array]](atac=[], rna=[])
    for name, count, level in (("atac", peaks, -1.9), ("rna", genes, -0.9)):
        markers = rng.normal(0, 0.8, (count, _TYPES)) * (rng.random((count, 1)) < 0.3)
        levels[name] = (rng.normal(level, 1, (count, 1)) + markers).astype(np.float32)
        loadings[name] = rng.normal(0, 0.08, (count, _PROGRAMMES)).astype(np.float32)
    for own in np.array_split(types, -(-cells // _AT_ONCE)):
        activity, shared = 0.7 * rng.standard_normal((peaks, len(own)), np.float32), rng.normal(0, 0.4, len(own))
        programmes = rng.standard_normal((_PROGRAMMES, len(own)), np.float32)
        for name, varying in (("atac", activity), ("rna", drives @ activity + rng.normal(0, 0.3, (genes, len(own))))):
            logs = levels[name][:, own] + loadings[name] @ programmes + varying + shared + rng.normal(0, 0.3, len(own))
            found[name].append(sparse.csc_array(rng.poisson(np.exp(logs)).astype(np.int32)))
    links = pd.DataFrame({"peak": np.array(peak_ids(peaks))[peak], "gene": [f"G{i}" for i in gene], "real": is_real})
    barcodes = ["".join(letters) + "-1" for letters in rng.choice(list("ACGT"), (cells, 20))]
    sheet = pd.DataFrame({"barcode": barcodes, "type": [f"type{own}" for own in types]})
    return {name: sparse.hstack(own, "csc") for name, own in found.items()}, links, sheet


def peak_ids(peaks: int) -> list[str]:
    return [f"chr1:{10_000 * i + 1000}-{10_000 * i + 1500}" for i in range(peaks)]


def write_10x(folder: Path, counts: dict[str, sparse.csc_array], barcodes: pd.Series) -> None:
    """As Cell Ranger ARC does, with the genes and then the peaks in one matrix."""
    genes, peaks = counts["rna"].shape[0], counts["atac"].shape[0]
    tss = [10_000 * (i * peaks // genes + 4) for i in range(genes)]
    rows: list[tuple[object, ...]] = [
        (f"ENSG{i:011}", f"G{i}", "Gene Expression", "chr1", at, at + 1) for i, at in enumerate(tss)
    ]
    rows += [(name, name, "Peaks", "chr1", *name[5:].split("-")) for name in peak_ids(peaks)]
    folder.mkdir()
    pd.DataFrame(rows).to_csv(folder / "features.tsv.gz", sep="\t", header=False, index=False)
    barcodes.to_csv(folder / "barcodes.tsv.gz", header=False, index=False)
    mmwrite(folder / "matrix.mtx", sparse.vstack([counts["rna"], counts["atac"]]))
