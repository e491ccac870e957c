"""What each command costs at its limit on variables, datasets or values. Searches run a few of their trials."""

import time
from pathlib import Path

import numpy as np

from histnet_dask.analyses.spcn import sparsify
from histnet_dask.clusters.graph import serial_blas
from scripts.benchmarks.harness import HISTNET, measure, save_bins

FOLDS = 10


def chained_counts(rows: int, variables: int, seed: int = 0) -> np.ndarray:
    """Each variable's level depends on that of the one before."""
    rng = np.random.default_rng(seed)
    counts = np.empty((variables, rows), np.uint16)
    level = rng.standard_normal(rows)
    for own in counts:
        level = 0.6 * level + 0.8 * rng.standard_normal(rows)
        own[:] = rng.poisson(20 * np.exp(level))
    return counts.T


def stored(store: Path, rows: int, variables: int, seed: int = 0) -> str:
    name = f"d{rows}x{variables}-{seed}"
    names = [f"m{j:04}" for j in range(variables)]
    save_bins(store, name, rows, names, np.uint16, [chained_counts(rows, variables, seed)])
    return name


def cost(what: str, *words: object) -> None:
    run = measure(HISTNET, *words, repeats=1)
    print(f"{words[0]}, {what}: {run.cpu_seconds:.0f} core-seconds; {run}", flush=True)


def whole_path(variables: int) -> None:
    """The paper's rule, from the error path of 10 variables in one fold."""
    values = np.column_stack([np.log1p(chained_counts(FOLDS * variables, variables)), np.ones(FOLDS * variables)])
    moments = np.array([part.T @ part for part in np.split(values, FOLDS)])
    fold = sparsify.fold(sparsify.split(moments, 0, FOLDS, 0.0), variables * (variables - 1) // 2)
    with serial_blas():
        began = time.process_time()
        sparsify.error_steps(fold, range(10))
        seconds = (time.process_time() - began) * FOLDS * variables / 10
    print(f"spcn, the error paths of {variables:,} variables: {seconds:,.0f} s of one core", flush=True)


def by_classes(folder: Path, store: Path) -> None:
    """100 stretches of 1,000 bins, with as many variables as the limit on pairs allows."""
    stretches = "".join(f"chr1\t{200_000 * k}\t{200_000 * (k + 1)}\tclass{k}\n" for k in range(100))
    (folder / "classes.bed").write_text(stretches)
    cost("100 classes of 1,000 × 316", "spcn", store, stored(store, 100_000, 316), "--by", folder / "classes.bed")


def main(folder: Path) -> None:
    store = folder / "limits.zarr"
    whole_path(1200)
    widest = [stored(store, 30_000, 2000, seed) for seed in range(2)]
    cost("30,000 × 2,000", "spcn", store, widest[0])
    cost("two of them", "compare", store, *widest)
    by_classes(folder, store)
    cost("30,000 × 4,000", "qc", store, stored(store, 30_000, 4000))
    many = [stored(store, 2000, 22, seed) for seed in range(200)]
    cost("200 networks of 2,000 × 22", "compare", store, *many)
    cost("13,000 × 256, 1 trial", "bayes", store, stored(store, 13_000, 256), "--trials", 1, "--null-trials", 0)
    exact = "--exact", "--trials", 1, "--null-trials", 0
    cost("13,000 × 26, --exact", "bayes", store, stored(store, 13_000, 26), *exact)
    cost("41,000 × 1,200", "profiles", store, stored(store, 41_000, 1200))
    longest = stored(store, 4_000_000, 23)
    cost("4,000,000 × 25 cells", "query", store, f"data/{longest}", "--sort", "m0000", "-o", folder / "sorted.parquet")
