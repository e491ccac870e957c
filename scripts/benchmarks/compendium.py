"""134 real tracks of peaks in 3 million bins, beside ChromNet's way: the inverse correlation of the values as given."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import histnet_dask
from histnet_dask.stats.correlation import partial_correlation
from histnet_dask.store.layout import Store
from histnet_dask.store.reading import open_source
from scripts.benchmarks.harness import HISTNET, SHARED, Run, in_turns, measure

TRACKS = SHARED / "tracks/encode-compendium"
REGIONS = "--regions", "bins:1000", "--chrom-sizes", TRACKS / "hg19.sizes"


def in_memory(store: Path) -> tuple[list[str], np.ndarray]:
    """Variables × rows, as float32."""
    source = open_source(Store.open(store), "K562")
    values = np.empty((len(source.variables), source.rows), np.float32)
    for start, chunk in zip(source.starts, source.sparse_chunks(), strict=False):
        dense = chunk.compute(scheduler="synchronous").astype(np.float32).toarray()
        values[:, start : start + len(dense)] = dense.T
    return source.variables, values


@cache
def corum() -> dict[str, set[int]]:
    """Each gene's complexes."""
    listed = pd.read_csv(SHARED / "annotation/corum-allComplexes.txt.gz", sep="\t")["subunits(Gene name)"].dropna()
    genes = listed.str.upper().str.split(r"[; ]+").explode()
    return {gene: set(own.index) for gene, own in genes.groupby(genes)}


def average_precision(cor: pd.DataFrame) -> float:
    """Of the partial correlations, for sharing a complex, among the pairs of factors that are each in some."""
    first, second = np.triu_indices(len(cor), 1)
    order = np.argsort(-partial_correlation(cor.to_numpy())[first, second])
    own = [corum().get(name.upper()) for name in cor.index]
    ends = zip(first[order], second[order], strict=True)
    shared = np.array([bool(own[a] & own[b]) for a, b in ends if own[a] and own[b]])
    return float((np.cumsum(shared) / np.arange(1, len(shared) + 1))[shared].mean())


def stored_correlations(store: Path) -> pd.DataFrame:
    pairs = histnet_dask.query(store, "spcn/K562/edges", columns=["a", "b", "cor"])
    both_ways = pd.concat([pairs, pairs.rename(columns={"a": "b", "b": "a"})])
    return both_ways.pivot(index="a", columns="b", values="cor").fillna(1)


def add_a_track(folder: Path) -> None:
    """Counts all tracks but the last, and then all."""
    store, sheet = folder / "grown.zarr", pd.read_table(TRACKS / "samples.tsv")
    sheet["file"] = [TRACKS / name for name in sheet["file"]]
    sizes = []
    for tracks in (sheet[:-1], sheet):
        tracks.to_csv(folder / "samples.tsv", sep="\t", index=False)
        run = measure(HISTNET, "count", store, folder / "samples.tsv", *REGIONS, repeats=1)
        files = (path.stat() for path in store.rglob("*") if path.is_file())
        sizes.append({(file.st_ino, file.st_mtime_ns): file.st_size for file in files})
    written = sum(size for file, size in sizes[1].items() if file not in sizes[0])
    print(
        f"adding a track: {run}; it writes {written / 1e6:.1f} MB, {written / sum(sizes[1].values()):.1%} of the store"
    )


def main(folder: Path) -> None:
    if not TRACKS.is_dir():
        return
    store = folder / "compendium.zarr"

    def count() -> Run:
        shutil.rmtree(store, ignore_errors=True)
        return measure(HISTNET, "count", store, TRACKS / "samples.tsv", *REGIONS, "-v", repeats=1)

    def spcn() -> Run:
        return measure(HISTNET, "spcn", store, "K562", "-v", repeats=1)

    add_a_track(folder)
    count()
    print(f"The store: {Store.open(store).root.size() / 1e6:.0f} MB")
    names, values = in_memory(store)

    def peer() -> None:
        partial_correlation(np.corrcoef(values, dtype=np.float32))

    for command in (count, spcn):
        # Its first call after a pause spends seconds on getting memory.
        run, theirs, spread = in_turns(command, peer, 5, peer_calls=3)
        print(f"{command.__name__}: {run}; peer {theirs:.2f} s ({run.seconds / theirs:.1f}×; {spread}); {run.scaling}")

    found = {"ChromNet's way": pd.DataFrame(np.corrcoef(values, dtype=np.float32), names, names)}
    found["histnet"] = stored_correlations(store)
    measure(HISTNET, "spcn", store, "K562", "--transform", "rank", repeats=1)
    found["plain ranks"] = stored_correlations(store)
    rng = np.random.default_rng(0)
    halves = [rng.choice(names, len(names) // 2, replace=False) for _ in range(200)]
    for name, cor in found.items():
        in_halves = np.mean([average_precision(cor.loc[some, some]) for some in halves])
        print(f"{name}: average precision {average_precision(cor):.4f}, and {in_halves:.4f} in random halves")
