"""The whole `histnet spcn` command, beside ranks, corrcoef and an inverse on data already in memory."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import bottleneck
import numpy as np
from dask.system import CPU_COUNT

import histnet_dask
from histnet_dask.simulate.marks import hidden_levels, random_truth, read_counts
from histnet_dask.stats.correlation import partial_correlation
from scripts.benchmarks.harness import HISTNET, in_turns, measure, save_bins


def simulated(rows: int, variables: int, dtype: type, shared: float = 0) -> tuple[list[str], np.ndarray]:
    """All levels have this loading on one `shared` factor, as on open chromatin."""
    rng = np.random.default_rng(0)
    names, truth = random_truth(variables, 5 * variables // 3, rng)
    values = np.empty((rows, variables), dtype, order="F")
    for start in range(0, rows, 100_000):
        levels = hidden_levels(names, truth, rng.standard_normal((min(100_000, rows - start), variables)))
        if shared:
            levels += shared * rng.standard_normal((len(levels), 1))
        values[start : start + 100_000] = read_counts(levels, rng, 3.0) if dtype is np.uint16 else np.exp(levels)
    return names, values


def peer(values: np.ndarray, threads: int) -> np.ndarray:
    """The peer, given each column contiguous, which suits it best."""
    ranks = np.empty(values.shape[::-1])

    def rank(j: int) -> None:
        ranks[j] = bottleneck.rankdata(values[:, j])

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(rank, range(len(ranks))))
    return partial_correlation(np.corrcoef(ranks))


def case(
    store: Path, name: str, rows: int, variables: int, dtype: type, repeats: int, threads: int, shared: float = 0
) -> None:
    """The peer ranks on this many threads."""
    names, values = simulated(rows, variables, dtype, shared)
    save_bins(store, name, rows, names, dtype, np.array_split(values, 60))
    # bottleneck has compiled ranks for 32 and 64 bits only.
    values = values.astype(np.int32) if dtype is np.uint16 else values
    pcors = []
    command = partial(measure, HISTNET, "spcn", store, name, "-v", repeats=1)
    ours, theirs, spread = in_turns(command, lambda: pcors.append(peer(values, threads)), repeats)
    edges = histnet_dask.query(store, f"spcn/{name}/edges", columns=["a", "b", "pcor"])
    a, b = (edges[side].map({own: j for j, own in enumerate(names)}).to_numpy() for side in "ab")
    print(
        f"{name}, {rows:,} × {variables} {np.dtype(dtype)}: "
        f"histnet {ours}; peer, ranking on {threads}, {theirs:.1f} s "
        f"({theirs / ours.seconds:.2f}×; {spread}); pcor within {np.abs(edges['pcor'] - pcors[0][a, b]).max():.0e}; "
        f"{ours.scaling}\n  {', '.join(f'{step} {took:.1f} s' for step, took in ours.steps.items() if took > 0.2)}",
        flush=True,
    )


def with_gaps(store: Path, rows: int, variables: int) -> None:
    """Counts, with 5% of the rows in unmappable stretches."""
    names, values = simulated(rows, variables, np.uint16)
    for start in np.random.default_rng(1).integers(0, rows, rows // 10_000):
        values[start : start + 500] = 0
    save_bins(store, "gaps", rows, names, np.uint16, np.array_split(values, 60))
    ours = measure(HISTNET, "spcn", store, "gaps", "-v")
    print(f"The same with empty stretches: histnet {ours}; {ours.scaling}", flush=True)


def main(folder: Path) -> None:
    store = folder / "speed.zarr"
    imports = measure(sys.executable, "-c", "import dask.array, scipy.special, typer, pydantic, xarray, zarr")
    print(f"Importing the libraries: {imports}; histnet --help: {measure(HISTNET, '--help')}")
    case(store, "counts", 15_000_000, 24, np.uint16, 3, CPU_COUNT)
    case(store, "sharing", 15_000_000, 24, np.uint16, 3, CPU_COUNT, shared=1)
    with_gaps(store, 15_000_000, 24)
    case(store, "single", 15_000_000, 24, np.float32, 5, CPU_COUNT)
    case(store, "double", 15_000_000, 24, np.float64, 3, CPU_COUNT)
    case(store, "wide", 100_000, 500, np.float32, 5, 1)
    case(store, "widest", 30_000, 1500, np.uint16, 3, 1)
