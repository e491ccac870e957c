"""The whole default protocol on the mouse and yeast tables, and its distance from the proven optimum."""

from pathlib import Path

import histnet_dask
from scripts.benchmarks.harness import HISTNET, SHARED, measure


def main(folder: Path) -> None:
    if not SHARED.is_dir():
        print("Skipped: ../shared/data is absent.")
        return
    store = folder / "real.zarr"
    for name, options in (
        ("mouse-esc", {"exclude": "EB_RPKM", "expression": "ESC_RPKM"}),
        ("yeast-nucleosomes", {"exclude": "slot"}),
    ):
        histnet_dask.import_table(store, name, SHARED / f"tables/{name}.tsv.gz", **options)
        for words in ([], ["--exact", "--trials", 0, "--null-trials", 0]):
            run = measure(HISTNET, "bayes", store, name, *words, repeats=1)
            print(f"{name} {words[:1]}: {run}\n{run.messages}", flush=True)
