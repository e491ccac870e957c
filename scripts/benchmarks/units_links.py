"""The scoreboard's rows on links, half-lives and enhancers; and single cells, with their time and memory."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import average_precision_score

import histnet_dask as hn
from histnet_dask.simulate.cells import multiome, write_10x
from histnet_dask.simulate.kinetics import made_and_decayed
from histnet_dask.stats.tables import frame
from scripts.benchmarks.directions import read
from scripts.benchmarks.harness import HISTNET, SHARED, measure
from scripts.benchmarks.units_discovery import DESIGNS, six_kinds

_KNOWN = SHARED / "known"


def series(study: str, *layers: str):
    return hn.read_series({name: _KNOWN / study / f"{name}.tsv.gz" for name in layers})


def _plain_links(x: np.ndarray, y: np.ndarray) -> int:
    """Pearson's test of each pair of rows, with Benjamini and Hochberg's q."""
    varies = (np.ptp(x, axis=1) > 0) & (np.ptp(y, axis=1) > 0)
    return int((stats.false_discovery_control(stats.pearsonr(x[varies], y[varies], axis=1).pvalue) <= 0.05).sum())


def links() -> None:
    for study, *layers in (
        ("transdifferentiation-marks", "H3K27ac", "expression"),
        ("transdifferentiation-marks", "H3K36me3", "expression"),
        ("fly-embryo-series", "rna", "protein"),
    ):
        row = frame(hn.units(series(study, *layers))["support"]).iloc[0]
        x, y = (read(f"{study}/{name}").iloc[:, 1:].to_numpy() for name in layers)
        print(
            f"{study}, {row['kind']}: {row['supported']} links, {row['supported_shuffled']} shuffled; "
            f"plain {_plain_links(x, y)}, {_plain_links(x, np.random.default_rng(0).permutation(y))} shuffled"
        )


def half_lives_of(study: str) -> pd.Series:
    return frame(hn.units(series(study, "rna", "protein"))["links"]).set_index("unit")["half_life"].dropna()


def half_lives() -> None:
    ours, theirs = (
        half_lives_of("fly-embryo-series"),
        1 / read("fly-embryo-series/authors_fits").set_index("unit")["degradation"],
    )
    print(
        f"fly: {len(ours)} half-lives, "
        f"{theirs[ours.index].count()} with the authors' at {ours.corr(theirs, 'spearman'):.2f}"
    )
    cultured = read("villus-half-lives/half_lives_3t3")
    measured = {
        "gut": read("villus-half-lives/half_lives_gut").groupby("gene")["half_life_days"].median(),
        "3T3": cultured.assign(gene=cultured["genes"].str.split(";"))
        .explode("gene")
        .groupby("gene")["protein_half_life_h"]
        .median(),
    }
    ours, theirs = (
        half_lives_of("villus-half-lives"),
        1 / read("villus-half-lives/authors_fits").set_index("gene")["delta_p50"],
    )
    for name, own in measured.items():
        print(f"villus, with {name}: {ours.corr(own, 'spearman'):.2f}; the authors {theirs.corr(own, 'spearman'):.2f}")


def enhancers() -> dict[str, float]:
    """Average precision against CRISPRi. A pair that histnet leaves out ranks last."""
    folder, truth = _KNOWN / "erythroid-crispri", read("erythroid-crispri/links")
    layers = {"atac": folder / "atac_counts.tsv.gz", "rna": folder / "rna_counts.tsv.gz"}
    pooled = hn.read_series(
        layers, links=truth.drop(columns="regulated"), samples=folder / "rna_samples.tsv.gz", pool="population"
    )
    found = truth.merge(
        frame(hn.units(pooled)["links"]).drop(columns="distance"), "left", left_on=["peak", "gene"], right_on=["x", "y"]
    )
    activity = read("erythroid-crispri/atac_counts").set_index("peak").mean(axis=1)[found["peak"]].to_numpy()
    rankings = {
        "score": found["score"],
        "probability": found["probability"],
        "distance": 1 / (1 + found["distance"]),
        "activity / distance": activity / found["distance"].clip(5000),
    }
    return {
        name: round(average_precision_score(found["regulated"], own.fillna(0)), 3) for name, own in rankings.items()
    }


def calibration() -> None:
    """Of the links near 0.8, the share that are real; and how often the half-lives' intervals cover."""
    by_logs, by_amounts = [], []
    for seed, design in enumerate(DESIGNS.values(), 9000):
        for half_life, noise, gaps in ((0, 0.5, 0.1), (4, 0.2, 0)):
            own, kinds = six_kinds(design, 2000, seed, half_life, noise, gaps)
            found = frame(hn.units(own)["links"]).query("kind == 'rna-protein'")
            by_logs.append(found.assign(real=kinds[found["unit"]].isin(["chain", "bypass", "no peak"]).to_numpy()))
        for noise, real, gaps in ((0.1, 0.5, 0), (0.2, 0.8, 0.1)) if design.times else ():
            layers, truth = made_and_decayed(design, 2000, np.random.default_rng(seed), noise, real, gaps)
            found = frame(hn.units(hn.read_series(layers))["links"])
            by_amounts.append(found.assign(truth=truth[found["unit"]].to_numpy(), real=lambda own: own["truth"] > 0))
    for name, found in (("lags of logs", pd.concat(by_logs)), ("true kinetics", pd.concat(by_amounts))):
        near = found.query("0.75 < probability < 0.85")
        print(
            f"{name}: {near['real'].mean():.0%} of {len(near)} near 0.8 are real; "
            f"{1 - found.query('supported')['real'].mean():.1%} of the supported are not"
        )
    timed = found.dropna(subset=["truth", "half_life"])
    print(f"intervals cover {timed['truth'].between(timed['half_life_low'], timed['half_life_high']).mean():.0%}")


def scoreboard() -> None:
    if SHARED.is_dir():
        links()
        half_lives()
        print("erythroid enhancers:", enhancers())
    calibration()


def cells(folder: Path, count: int) -> None:
    counts, truth, sheet = multiome(count, 8000, 2000, np.random.default_rng(9000))
    write_10x(matrix := folder / f"cells{count}", counts, sheet["barcode"])
    truth.drop(columns="real").to_csv(folder / "links.tsv", sep="\t", index=False)
    sheet.to_csv(folder / "cells.tsv", sep="\t", index=False)
    print(f"{count:,} cells, with {sum(own.nnz for own in counts.values()):,} counts above 0")
    if count <= 10_000:
        x, y = (np.log1p(own.toarray() * (1e4 / own.sum(axis=0)).astype(np.float32)) for own in counts.values())
        peaks, genes = truth["peak"].str.extract(r":(\d+)")[0].astype(int) // 10_000, truth["gene"].str[1:].astype(int)
        p = np.concatenate(
            [stats.pearsonr(x[peaks[own]], y[genes[own]], axis=1).pvalue for own in np.array_split(truth.index, 16)]
        )
        print("  Pearson's test of log counts:", _found(stats.false_discovery_control(p) <= 0.05, truth))
    del counts
    store, name = folder / "cells.zarr", f"cells{count}"
    given = [
        "--layer",
        f"atac={matrix}",
        "--layer",
        f"rna={matrix}",
        "--links",
        folder / "links.tsv",
        "--samples",
        folder / "cells.tsv",
    ]
    print("  import-series:", measure(HISTNET, "import-series", store, name, *given, repeats=1))
    for more in (["--covariate", "type"], []):
        cost = measure(HISTNET, "units", store, name, *more, repeats=1)
        found = hn.query(store, f"units/{name}/links", where="supported")
        pairs = set(zip(found["x"], "G" + found["y"].str[4:].astype(int).astype(str), strict=True))
        print(
            f"  units {' '.join(more)}: {cost};",
            _found([pair in pairs for pair in zip(truth["peak"], truth["gene"], strict=True)], truth),
        )
        sys.stdout.flush()


def _found(called, truth: pd.DataFrame) -> str:
    real = truth["real"][np.asarray(called)]
    return f"{real.sum() / truth['real'].sum():.0%} of the links found, with {1 - real.mean():.1%} false"


def main(folder: Path) -> None:
    scoreboard()
    for count in (2000, 10_000, 100_000):
        cells(folder, count)
