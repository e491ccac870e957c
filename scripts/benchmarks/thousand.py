"""1,000 simulated tracks of peaks in 3 million bins, counted and fitted by two workers under a memory limit."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import histnet_dask
from histnet_dask.store.layout import Store
from scripts.benchmarks.harness import HISTNET, measure, worker_peaks

TRACKS, CHROMOSOMES, BASES = 1000, 24, 125_000_000
WORKERS, MEMORY = 2, "1GB"
#: Peaks lie at sites, one in each stretch of this many bases. Each track has a peak at this share of them.
SPACING, BOUND = 20_000, 0.13
#: Factors come in chains of this many, in which each recruits the next.
CHAIN = 5


def write_tracks(folder: Path) -> set[tuple[str, str]]:
    """As dense as the ENCODE compendium, with 3.5% of the bins in peaks. Returns the pairs that interact."""
    rng = np.random.default_rng(0)
    sites = CHROMOSOMES * BASES // SPACING
    chrom, place = np.divmod(np.arange(sites) * SPACING + rng.integers(5000, 15_000, sites), BASES)
    chroms = pa.array([f"chr{number + 1}" for number in range(CHROMOSOMES)])
    openness = rng.standard_normal(sites)
    names = [f"f{j:03}" for j in range(TRACKS)]
    own = np.zeros(sites)
    for j, name in enumerate(names):
        own = 0.7 * own + 0.71 * rng.standard_normal(sites) if j % CHAIN else rng.standard_normal(sites)
        level = own + 0.5 * openness
        bound = np.flatnonzero(level > np.quantile(level, 1 - BOUND))
        left, right = rng.integers(1500, 2900, (2, len(bound)))
        unused = np.full(len(bound), -1)
        columns = [chroms.take(chrom[bound]), place[bound] - left, place[bound] + right, bound, unused + 1]
        columns += [pa.repeat(".", len(bound)), np.exp(level[bound]).round(3), unused, unused]
        layout = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        csv.write_csv(pa.table(columns, names=list("abcdefghi")), folder / f"{name}.broadPeak", layout)
    (folder / "sizes").write_text("".join(f"{name}\t{BASES}\n" for name in chroms.to_pylist()))
    (folder / "sheet.csv").write_text("file,mark,cell_type\n" + "".join(f"{n}.broadPeak,{n},cells\n" for n in names))
    return {(names[j - 1], names[j]) for j in range(TRACKS) if j % CHAIN}


def on_workers(folder: Path, *words: object) -> None:
    settings = folder / "cluster.toml"
    settings.write_text(f'kind = "local"\nworkers = {WORKERS}\nmemory = "{MEMORY}"\n')
    with worker_peaks() as peaks:
        run = measure(HISTNET, *words, "--cluster", settings, "-v", repeats=1)
    steps = ", ".join(f"{label} {seconds:.1f} s" for label, seconds in run.steps.items() if seconds > 0.5)
    print(f"{words[0]}: {run}; {max(peaks.values()):.2f} GB a worker, {len(peaks) - WORKERS} restarted", flush=True)
    print(f"  {run.scaling}\n  {steps}", flush=True)


def main(folder: Path) -> None:
    truth = write_tracks(folder)
    store = folder / "thousand.zarr"
    on_workers(
        folder, "count", store, folder / "sheet.csv", "--regions", "bins:1000", "--chrom-sizes", folder / "sizes"
    )
    print(f"  The store: {Store.open(store).root.size() / 1e9:.2f} GB")
    on_workers(folder, "spcn", store, "cells")
    edges = histnet_dask.query(store, "spcn/cells/edges", where="kept")
    others = edges[[pair not in truth for pair in zip(edges["a"], edges["b"], strict=True)]]
    between = [(a, third) in truth and (third, b) in truth for a, third, b in others[["a", "fragile_to", "b"]].values]
    print(
        f"  {len(edges) - len(others)} of {len(truth)} true edges, and {len(others)} others of up to "
        f"{others['pcor'].abs().max():.3f}, of which {sum(between)} are fragile to the factor between them"
    )
