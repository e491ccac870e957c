"""The real 15.2 million bins of three cell types through spcn, compare and bayes; and bayes on 5M × 24."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from histnet_dask.simulate.dags import continuous_sample, discrete_sample, random_dag
from scripts.benchmarks.harness import HISTNET, SHARED, measure, save_bins


def convert(cell_type: str, path: Path) -> None:
    """Each bin is one integer, with the first mark in its highest bit."""
    tables = []
    for file in sorted((SHARED / "tracks/genome-bins").glob(f"{cell_type}_*")):
        marks = list(pd.read_csv(file, sep="\t", skiprows=1, nrows=0))
        bins = pd.read_csv(file, skiprows=2, header=None)[0].to_numpy()
        chrom = pa.DictionaryArray.from_arrays(np.zeros(len(bins), np.int8), [file.name.split("_")[1]])
        bits = {mark: (bins >> (len(marks) - 1 - j) & 1).astype(np.uint8) for j, mark in enumerate(marks)}
        tables.append(pa.table({"chrom": chrom, "start": 200 * np.arange(len(bins)), **bits}))
    parquet.write_table(pa.concat_tables(tables), path)


def step(*words: object) -> None:
    run = measure(HISTNET, *words, repeats=1)
    said = [line for line in run.messages.splitlines() if line[0].isalnum() and not line.startswith("Saved")]
    print(words[0], *words[2:3], f"took {run}:", " / ".join(said), flush=True)


def main(folder: Path) -> None:
    store, cell_types = folder / "genome.zarr", ["H1hesc", "GM12878", "K562"]
    if SHARED.is_dir():
        for name in cell_types:
            convert(name, folder / "bins.parquet")
            step("import", store, name, folder / "bins.parquet")
            step("spcn", store, name)
            step("bayes", store, name)
        step("compare", store, *cell_types)
    rng, names = np.random.default_rng(0), [f"m{j:02}" for j in range(24)]
    for name, sample, dtype in (("ternary", discrete_sample, np.uint8), ("continuous", continuous_sample, np.float32)):
        values = sample(random_dag(24, 40, rng), 5_000_000, rng)
        save_bins(store, name, len(values), names, dtype, np.array_split(values, 20))
        step("bayes", store, name, "--trials", 2, "--null-trials", 2)
