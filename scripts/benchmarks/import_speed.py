"""Importing a plain table, and long and wide Parquet files, beside pandas reading them whole."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from scripts.benchmarks.harness import HISTNET, side_by_side

_PANDAS = (
    "import sys, pandas as pd; file = sys.argv[1]\n"
    "pd.read_csv(file, sep='\\t') if file.endswith('.tsv') else pd.read_parquet(file)"
)


def _table(rows: int, columns: int, draw: Callable[[int], np.ndarray]) -> pa.Table:
    return pa.table({"gene": [f"g{i}" for i in range(rows)]} | {f"m{j}": draw(rows) for j in range(columns)})


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)

    def counts(rows: int) -> np.ndarray:
        return rng.poisson(30, rows).astype(np.int16)

    plain = csv.WriteOptions(delimiter="\t", quoting_style="none")
    csv.write_csv(_table(1_000_000, 12, counts), folder / "counts.tsv", plain)
    parquet.write_table(_table(43_000, 500, rng.random), folder / "floats.parquet")
    parquet.write_table(_table(520_000, 500, counts), folder / "counts.parquet")
    parquet.write_table(pa.table({f"m{j}": counts(15_000_000) for j in range(24)}), folder / "long.parquet")
    for file in sorted(folder.iterdir()):
        ours = [HISTNET, "import", folder / "study.zarr", "table", file, "--force"]
        histnet, pandas = side_by_side(ours, [sys.executable, "-c", _PANDAS, file])
        print(f"{file.name}, {file.stat().st_size / 1e6:.0f} MB: histnet {histnet}; pandas {pandas}", flush=True)
