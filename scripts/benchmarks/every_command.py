"""Each command and its Python function, on a small input, a usual one, and ten times that.

A command's time outside its graphs says what more workers could gain.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import histnet_dask as hn
from histnet_dask.simulate.perturbations import Causes, knock_outs
from histnet_dask.simulate.series import simulate_series
from scripts.benchmarks.harness import HISTNET, measure, timed
from scripts.benchmarks.spcn_speed import simulated

#: Bins, genes and units.
SIZES = {"small": (3_000, 1_300, 300), "usual": (300_000, 13_000, 3_000), "tenfold": (3_000_000, 130_000, 30_000)}
MARKS = 17


def step(what: str, words: list[object], function: Callable[[], object] | None = None) -> None:
    run = measure(HISTNET, *words, "-v", repeats=1)
    python = f"; in Python {timed(function)[0]:.2f} s" if function else ""
    print(f"  {what}: {run}{python}; {run.scaling}", flush=True)


def networks(folder: Path, store: Path, bins: int, genes: int) -> None:
    names, values = simulated(bins, MARKS, np.uint16)
    for name, own, file in (
        ("bins", values, "t.tsv"),
        ("others", values[::-1] // 2, "t.parquet"),
        ("genes", values[:genes], "g.csv.gz"),
    ):
        starts = 1000 * np.arange(len(own))
        table = pd.DataFrame(
            {"chrom": "chr1", "start": starts, "end": starts + 1000} | dict(zip(names, own.T, strict=True))
        )
        if file == "t.tsv":
            csv.write_csv(pa.table(table), folder / file, csv.WriteOptions(delimiter="\t", quoting_style="none"))
        else:
            (table.to_parquet if file == "t.parquet" else table.to_csv)(folder / file, index=False)
        step(f"import {file}", ["import", store, name, folder / file], lambda file=file: hn.read_table(folder / file))
    data, (a, b) = hn.open_store(store)["data"], names[:2]
    step("qc", ["qc", store, "bins"], lambda: hn.qc(data["bins"]))
    step("spcn", ["spcn", store, "bins"], lambda: hn.spcn(data["bins"]))
    step("explain", ["explain", store, "bins", a, b], lambda: hn.explain(hn.open_store(store)["spcn/bins"], a, b))
    step("regions", ["regions", store, "bins", a, b], lambda: hn.top_regions(data["bins"], a, b))
    both = {name: data[name] for name in ("bins", "others")}
    step("compare", ["compare", store, *both], lambda: hn.compare(both))
    step("profiles", ["profiles", store, "genes"], lambda: hn.profiles(data["genes"]))
    # The first search compiles its kernels.
    measure(HISTNET, "bayes", store, "genes", "--trials", 1, "--null-trials", 0, repeats=1)
    step("bayes", ["bayes", store, "genes"], lambda: hn.bayes(data["genes"]))
    step("bayes-settings", ["bayes-settings", store, "genes", "--trials", 5])
    where = f"{a} > 20"
    step("query", ["query", store, "data/bins", "--where", where], lambda: hn.query(store, "data/bins", where=where))
    step("query, all to TSV", ["query", store, "data/bins", "-o", folder / "all.tsv"])
    step(
        "export",
        ["export", store, "spcn/bins", "-o", folder / "n.svg"],
        lambda: hn.export(store, "spcn/bins", folder / "n.svg"),
    )


def experiments(folder: Path, store: Path, bins: int) -> None:
    rng = np.random.default_rng(0)
    table, sheet = knock_outs(Causes.random(6, rng), {f"ko{j}": j for j in range(4)}, rng, bins, depth=5)
    table.to_parquet(folder / "ko.parquet")
    sheet.to_csv(folder / "ko.csv", index=False)
    step("import, 5 conditions", ["import", store, "ko", folder / "ko.parquet", "--samples", folder / "ko.csv"])
    times = sheet.assign(time=sheet["condition"].factorize()[0]).drop(columns=["condition", "target"])
    hn.import_table(store, "course", folder / "ko.parquet", samples=times)
    data, mark = hn.open_store(store)["data"], sheet["mark"][0]
    step("perturb", ["perturb", store, "ko"], lambda: hn.perturb(data["ko"]))
    step("responders", ["responders", store, "ko", "ko0", mark], lambda: hn.responders(data["ko"], "ko0", mark))
    step("timing", ["timing", store, "course"], lambda: hn.timing(data["course"]))


def series(folder: Path, store: Path, units: int) -> None:
    layers, links = simulate_series(units, "mixed", 1).write(folder)
    given = [f"--layer={name}={path}" for name, path in layers.items()] + [f"--links={path}" for path in links]
    step("import-series", ["import-series", store, "s", *given], lambda: hn.read_series(layers, links=links))
    step("units", ["units", store, "s"], lambda: hn.units(hn.open_store(store)["series/s"]))


def main(folder: Path) -> None:
    for size, (bins, genes, units) in SIZES.items():
        print(f"{size}: {bins:,} bins, {genes:,} genes, {units:,} units")
        store = folder / f"{size}.zarr"
        networks(folder, store, bins, genes)
        experiments(folder, store, bins)
        series(folder, store, units)
        step("show", ["show", store], lambda store=store: hn.open_store(store))
        step(
            "report",
            ["report", store, "-o", folder / "r.html"],
            lambda store=store: hn.report(store, folder / "r.html"),
        )
