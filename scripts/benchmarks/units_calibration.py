"""How often true independencies are violated, beside the paper's preset; and how often planted faults are found."""

from pathlib import Path

import numpy as np
import pandas as pd

import histnet_dask
from histnet_dask.simulate.series import simulate_series
from histnet_dask.stats.tables import frame
from scripts.benchmarks.harness import SHARED


def rates(tests: pd.DataFrame, by: object = "kind") -> str:
    testable = tests[tests["verdict"] != "untestable"]
    shares = testable.assign(violated=testable["verdict"] == "violated").groupby(by)["violated"].mean()
    return ", ".join(f"{name} {share:.1%}" for name, share in shares.items())


def unrelated_th1(folder: Path, seed: int = 0) -> tuple[object, pd.DataFrame]:
    """Th1's peaks and genes, linked at random into units that imply every kind of test; and each one's traits."""
    rng, paths = (
        np.random.default_rng(seed),
        {name: SHARED / f"series/th1/{file}.tsv.gz" for name, file in (("atac", "atac"), ("rna", "rna_gene"))},
    )
    layers = [pd.read_csv(path, sep="\t", index_col=0) for path in paths.values()]
    peaks, genes = (rng.permutation(layer.index)[:21_000] for layer in layers)
    pd.DataFrame({"peak": peaks, "gene": genes}).to_csv(folder / "links.csv", index=False)
    pd.DataFrame({"transcript": genes, "gene": [f"u{i // 3}" for i in range(len(genes))]}).to_csv(
        folder / "units.csv", index=False
    )
    traits = []
    for layer in layers:
        even = layer - layer.sub(layer.mean(axis=1), axis=0).median()
        between = even.T.groupby(np.arange(18) // 3).mean().var(ddof=0) / even.var(axis=1, ddof=0)
        traits.append(
            pd.DataFrame({"responsiveness": between, "abundance": even.mean(axis=1)}).apply(pd.qcut, q=4, labels=False)
            + 1
        )
    return histnet_dask.read_series(paths, links=folder / "links.csv", genes=folder / "units.csv"), pd.concat(traits)


def main(folder: Path) -> None:
    for noise in ("white", "smooth", "mixed"):
        truth = simulate_series(4797, noise, 1)
        layers, links = truth.write(folder)
        series = histnet_dask.read_series(layers, links=links)
        for preset in ("default", "paper"):
            tests = frame(histnet_dask.units(series, preset=preset)["tests"])
            print(f"{noise}, {preset}: {rates(tests)}")
            if noise == "mixed":
                print(f"  its responsive units: {rates(tests[tests['unit'].isin(truth.responsive)])}")
    for noise in ("white", "smooth"):
        truth = simulate_series(4797, noise, 2, planted=0.1)
        layers, links = truth.write(folder)
        result = histnet_dask.units(histnet_dask.read_series(layers, links=links))
        found = set(frame(result["candidates"])[["x", "y"]].itertuples(index=False, name=None))
        stars = frame(result["dominant"]).set_index("unit")["dominant"]
        print(
            f"{noise}: found {len(found & truth.extra) / len(truth.extra):.0%} of planted edges, and "
            f"{np.mean([stars[unit] == star for unit, star in truth.dominant.items()]):.0%} of dominant transcripts"
        )
    if SHARED.is_dir():
        series, traits = unrelated_th1(folder)
        for preset in ("default", "paper"):
            tests = frame(histnet_dask.units(series, preset=preset)["tests"])
            print(f"Unrelated Th1 features, {preset}: {rates(tests)}")
            for trait in traits:
                x, y = (traits[trait][tests[end]].to_numpy() for end in "xy")
                print(f"  both in one quartile of {trait}: {rates(tests.assign(q=x)[x == y], ['kind', 'q'])}")
