"""Whether supported arrows hold in real tables, and what testing them costs beside the paper's trials."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import histnet_dask
from histnet_dask.analyses.bayes.fitting import REAL, SHUFFLED
from histnet_dask.analyses.bayes.options import BayesOptions
from histnet_dask.analyses.bayes.preparing import prepare
from histnet_dask.analyses.bayes.support.measuring import measure_uncut
from histnet_dask.analyses.preparing import total_moments
from histnet_dask.analyses.results import as_source
from histnet_dask.clusters.graph import kept, run
from histnet_dask.passes.source import Source
from histnet_dask.simulate.dags import continuous_sample, discrete_sample, hidden_logs, random_dag
from histnet_dask.simulate.marks import read_counts
from histnet_dask.stats.tables import frame
from histnet_dask.store.layout import Store
from histnet_dask.store.reading import open_source
from scripts.benchmarks.genome import convert
from scripts.benchmarks.harness import SHARED, save_bins

TABLES = {
    "mouse-esc": {"exclude": "EB_RPKM", "expression": "ESC_RPKM"},
    "yeast-nucleosomes": {"exclude": "slot"},
    "human-H1": {},
    "human-GM12878": {},
    "human-K562": {},
}


def _arrows(data: Any, **options: Any) -> set[tuple[str, str]]:
    result = histnet_dask.bayes(data, trials=0, null_trials=0, search="greedy", **options)
    edges = frame(result["edges"]).query("supported")
    return set(zip(edges["source"], edges["target"], strict=True))


def holds(name: str, data: Any) -> None:
    middle = data.sizes["region"] // 2
    whole = _arrows(data)
    halves = [_arrows(data.isel(region=half)) for half in (slice(middle), slice(middle, None))]
    same = _arrows(data, levels=2) == _arrows(data, levels=4, discretise="quantile") == whole
    every = whole.union(*halves)
    turned = sum(arrow[::-1] in every for arrow in every) // 2
    print(
        f"{name}: {len(whole)} arrows, {'the same' if same else 'OTHERS'} at 2 and 4 levels; "
        f"{len(halves[0])} and {len(halves[1])} in its halves; {turned} turn round. "
        f"{', '.join(sorted(map(' → '.join, whole)))}",
        flush=True,
    )


def _cpu(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    value = call()
    return time.process_time() - start, value


def costs(name: str, source: Source, with_trials: bool = True) -> None:
    """In core seconds. Those of the trials are 50 times those of 2 trials and 2 shuffled copies."""
    options = BayesOptions()
    prepared = prepare(source, options)
    checks, support = _cpu(lambda: run("Testing", measure_uncut(prepared, options).support))
    ranks, _ = _cpu(lambda: total_moments(prepared.usable, "rank"))
    said = f"{name}: {len(support.arrows)} arrows in {checks:.1f} s, of which `pcor` needs {ranks:.1f} s anyway"
    if with_trials:
        prepared = replace(prepared, sample=kept(prepared.sample))
        trials, _ = _cpu(lambda: run("Fitting", [prepared.trials(REAL, 2), prepared.trials(SHUFFLED, 2)]))
        said += f"; the trials take {50 * trials:.0f} s, so it adds {(checks - ranks) / (50 * trials):.1%}"
    print(said, flush=True)


def _source(values: np.ndarray) -> Source:
    return as_source(pd.DataFrame(values).add_prefix("m"))


def small_tables() -> None:
    rng = np.random.default_rng(0)
    histnet_dask.bayes(_source(continuous_sample(random_dag(4, 3, rng), 500, rng)), trials=1, null_trials=1)
    for sample in (continuous_sample, discrete_sample):
        costs(f"12,000 × 24, {sample.__name__}", _source(sample(random_dag(24, 40, rng), 12_000, rng)))
    hub = np.zeros((51, 51), bool)
    hub[:5, 5] = hub[5, 6:] = True
    costs("A hub with 5 parents and 45 children", _source(continuous_sample(hub, 12_000, rng)))
    costs("12,000 × 256", _source(continuous_sample(random_dag(256, 400, rng), 12_000, rng)), with_trials=False)


def real_tables() -> None:
    for name, options in TABLES.items():
        data = histnet_dask.read_table(SHARED / f"tables/{name}.tsv.gz", **options)
        holds(name, data)
        costs(name, as_source(data))


def genomes(folder: Path) -> None:
    store = folder / "genome.zarr"
    rng = np.random.default_rng(0)
    dag = random_dag(12, 16, rng)
    # The same seed for the weights gives every chunk the same network.
    logs = (hidden_logs(dag, rng.standard_normal((250_000, 12)), np.random.default_rng(1)) for _ in range(60))
    counts = (read_counts(each, rng, 8) for each in logs)
    save_bins(store, "counts", 15_000_000, [f"m{j:02}" for j in range(12)], np.uint16, counts)
    costs("15 million × 12 counts", open_source(Store.open(store), "counts"), with_trials=False)
    if SHARED.is_dir():
        convert("K562", folder / "bins.parquet")
        histnet_dask.import_table(store, "K562", folder / "bins.parquet")
        costs("15.2 million real bins × 9 binary marks", open_source(Store.open(store), "K562"))


def main(folder: Path) -> None:
    small_tables()
    if SHARED.is_dir():
        real_tables()
    genomes(folder)
