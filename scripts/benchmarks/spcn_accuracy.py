"""Precision and recall on clean counts and few rows, false edges in noise, and the calibration of tests."""

from pathlib import Path

import numpy as np
import xarray as xr

import histnet_dask
from histnet_dask.simulate.marks import hidden_levels, random_truth, read_counts, smooth_noise
from scripts.benchmarks.spcn_experiments import kept


def dataset(values: np.ndarray, placed: bool = False) -> xr.Dataset:
    rows, names = len(values), [f"m{j:03}" for j in range(values.shape[1])]
    coords = {"chrom": ("region", np.full(rows, "chr1")), "start": ("region", np.arange(rows) * 5000)}
    return xr.Dataset({"signal": (("region", "variable"), values)}, {"variable": names} | (coords if placed else {}))


def recovery(rows: int) -> None:
    scores: dict[str, list[tuple[float, float]]] = {}
    for seed in range(20):
        rng = np.random.default_rng(seed)
        names, truth = random_truth(23, 35, rng)
        counts = read_counts(hidden_levels(names, truth, rng.standard_normal((rows, 23))), rng)
        found = {
            name: kept(histnet_dask.spcn(dataset(counts), bootstraps=0, preset=name)) for name in ("default", "paper")
        }
        for method, pairs in found.items():
            true = len(pairs & set(truth))
            scores.setdefault(method, []).append((true / len(pairs), true / len(truth)))
    for method, each in scores.items():
        print("{:,} rows, {}: precision {:.3f}, recall {:.3f}".format(rows, method, *np.mean(each, axis=0)))


def few_rows(rows: int, variables: int, star: int = 6, in_chains: float = 0.5) -> None:
    """Chains of five and stars, whose indirect pairs are what shrinkage lets through."""
    names, totals = [f"m{j:03}" for j in range(variables)], np.zeros(3)
    first, spoke = int(in_chains * variables), 0.94 / np.sqrt(star - 1)
    truth = {(names[j], names[j + 1]): 0.48 for j in range(first - 1) if j % 5 < 4}
    truth |= {(names[j - (j - first) % star], names[j]): spoke for j in range(first, variables) if (j - first) % star}
    for seed in range(1000, 1010):
        levels = hidden_levels(names, truth, np.random.default_rng(seed).standard_normal((rows, variables)))
        found = kept(histnet_dask.spcn(dataset(np.exp(levels))))
        totals += len(found & set(truth)), len(found), len(truth)
    precision, recall = totals[0] / totals[1:]
    print(f"{rows} rows × {variables}, stars of {star}: precision {precision:.3f}, recall {recall:.3f}")


def false_edges(title: str, smooth: int, placed: bool = False, **options: str) -> None:
    counts = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        levels = np.hstack([smooth_noise(20_000, smooth, 0.98, rng), rng.standard_normal((20_000, 10 - smooth))])
        network = histnet_dask.spcn(dataset(read_counts(levels, rng), placed), bootstraps=0, **options)
        counts.append(int(network["edges"]["kept"].sum()))
    print(f"{title}: an edge in {np.count_nonzero(counts)} of 100 datasets, {np.mean(counts):.2f} on average")


def calibration(alike: float) -> None:
    """Two datasets from one network, whose hidden levels correlate by `alike` in each region."""
    rejected, covered = [], []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        names, truth = random_truth(10, 12, rng)
        shared = np.sqrt(alike) * smooth_noise(20_000, 10, 0.9, rng)
        noises = [shared + np.sqrt(1 - alike) * smooth_noise(20_000, 10, 0.9, rng) for _ in "xy"]
        members = {str(i): dataset(hidden_levels(names, truth, noise), True) for i, noise in enumerate(noises)}
        compared = histnet_dask.compare(members, transform="none")
        rejected += list(compared["differences"]["log10_p"].values <= np.log10(0.05))
        edges = compared["edges"].to_dataset().to_dataframe()
        covered += [e.low <= truth.get((e.a, e.b), 0) <= e.high for e in edges.itertuples()]
    print(
        f"One network, regions alike by {alike}: {np.mean(rejected):.1%} of differences have p ≤ 0.05; "
        f"95% intervals cover {np.mean(covered):.1%}"
    )


def main(folder: Path) -> None:
    recovery(1000)
    recovery(13_000)
    few_rows(60, 120)
    few_rows(150, 240)
    few_rows(60, 120, star=10, in_chains=0)
    few_rows(150, 100, star=10, in_chains=0)
    false_edges("White noise", 0)
    false_edges("10 smooth tracks with coordinates", 10, placed=True)
    false_edges("10 smooth tracks without", 10)
    false_edges("4 of 10 tracks smooth", 4)
    calibration(0.0)
    calibration(0.9)
