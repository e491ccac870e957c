"""Fits a second beside pybnesian's hill climbing, the time to compile, and the cost of a proof."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from dask.system import CPU_COUNT

import histnet_dask
from histnet_dask.simulate.dags import discrete_sample, random_dag
from scripts.benchmarks.harness import HISTNET, measure, timed


def peer_fits(table: pd.DataFrame) -> float:
    """Seconds for one trial's ten fits."""
    import pybnesian

    table = table.astype(str).astype(object).astype("category")
    training = [table[np.arange(len(table)) % 10 != fold] for fold in range(10)]
    start = time.perf_counter()
    for rows in training:
        pybnesian.GreedyHillClimbing().estimate(
            pybnesian.ArcOperatorSet(), pybnesian.BDe(rows, 1), pybnesian.DiscreteBN(list(table))
        )
    return time.perf_counter() - start


def main(folder: Path) -> None:
    rng, store = np.random.default_rng(0), folder / "speed.zarr"
    table = pd.DataFrame(discrete_sample(random_dag(24, 40, rng), 12_000, rng)).add_prefix("m")
    table.to_parquet(folder / "table.parquet")
    data = histnet_dask.import_table(store, "t", folder / "table.parquet").compute()

    tiny = [HISTNET, "bayes", store, "t", "--trials", 1, "--null-trials", 0, "--effort", 1]
    for title, words in (
        ("the default search", tiny),
        ("greedy and --exact too", [*tiny, "--search", "greedy", "--exact", "--max-parents", 1]),
    ):
        cold, warm = (measure("env", f"NUMBA_CACHE_DIR={folder}", *words, repeats=1) for _ in "12")
        print(f"Compiling {title}: {cold.seconds - warm.seconds:.1f} s")

    with ProcessPoolExecutor(CPU_COUNT, multiprocessing.get_context("spawn")) as pool:
        seconds = list(pool.map(peer_fits, [table] * 4 * CPU_COUNT))
    peer = 10 * CPU_COUNT / np.median(seconds)
    print(f"pybnesian, a process per core: {peer:.1f} fits/s ({100 * np.median(seconds):.0f} ms a fit)")
    for search in ("greedy", "order"):
        histnet_dask.bayes(data, search=search, trials=1, null_trials=0, effort=1)
        taken, _ = timed(lambda search=search: histnet_dask.bayes(data, search=search, null_trials=0))
        print(
            f"histnet, {search}: {1000 / taken:.0f} fits/s over a whole call of 1,000 fits ({1000 / taken / peer:.1f}×)"
        )
    proof = measure(HISTNET, "bayes", store, "t", "--exact", "--trials", 0, "--null-trials", 0, repeats=1)
    print(f"--exact on 12,000 × 24: {proof}\n{proof.messages.splitlines()[0]}")
