"""Profiles on 18,000 genes, the report of a study of the papers' size, and the demo."""

from pathlib import Path

import numpy as np
import pandas as pd

from histnet_dask.simulate.marks import hidden_levels, random_truth, read_counts
from histnet_dask.simulate.series import simulate_series, with_background
from scripts.benchmarks.harness import HISTNET, measure

_GENES, _VARIABLES, _UNITS = 18_000, 24, 4797
_IMPORT = '[[import]]\ntable = "{}.tsv"\nexpression = "m000"\n'
_STUDY = """
[series]
layers = { atac = "atac.tsv", rna = "rna.tsv", protein = "protein.tsv" }
links = ["peak_transcript.tsv", "transcript_protein.tsv"]
[spcn]
[compare]
[bayes]
search = "greedy"
trials = 10
null_trials = 10
[profiles]
gene_sets = "sets.gmt"
[units]
gene_sets = "sets.gmt"
"""


def write_study(folder: Path) -> Path:
    """Three cell types and a series, with 5,000 gene sets."""
    rng, genes = np.random.default_rng(0), pd.Index([f"SIM{i + 1:05}" for i in range(_GENES)], name="gene")
    names, truth = random_truth(_VARIABLES, 45, rng)
    for name in "abc":
        counts = read_counts(hidden_levels(names, truth, rng.standard_normal((_GENES, _VARIABLES))), rng)
        pd.DataFrame(counts, genes, names).to_csv(folder / f"{name}.tsv", sep="\t")
    with_background(simulate_series(_UNITS, "mixed", 0, 0.1, 0.1), 25_000, rng).write(folder)
    sets = ["\t".join([f"set{i}", "random", *rng.choice(genes, rng.integers(10, 300))]) for i in range(5000)]
    (folder / "sets.gmt").write_text("\n".join(sets))
    (folder / "study.toml").write_text("".join(map(_IMPORT.format, "abc")) + _STUDY)
    return folder / "study.toml"


def main(folder: Path) -> None:
    study, store = write_study(folder), folder / "study.zarr"
    print(f"A study of 3 × {_GENES:,} × {_VARIABLES} and {_UNITS:,} units: {measure(HISTNET, 'run', study, repeats=1)}")
    print(f"Again, with nothing to do: {measure(HISTNET, 'run', study, repeats=1)}")
    report = measure(HISTNET, "report", store, repeats=1)
    print(f"Its report: {(folder / 'study.html').stat().st_size / 1e6:.1f} MB; {report}")
    profiles = measure(HISTNET, "profiles", store, "a", "--gene-sets", folder / "sets.gmt", repeats=1)
    print(f"Profiles of {_GENES:,} genes, with 5,000 gene sets: {profiles}")
    demo = measure("env", f"NUMBA_CACHE_DIR={folder / 'numba'}", HISTNET, "demo", folder / "demo", repeats=1)
    print(f"The demo, compiling its kernels: {demo}")
