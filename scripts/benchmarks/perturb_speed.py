"""15 million bins × 8 marks × 9 conditions × 2 replicates, beside the time of reading them."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from histnet_dask.clusters.graph import run, task
from histnet_dask.simulate.perturbations import Causes, knock_outs
from histnet_dask.store.layout import Store
from histnet_dask.store.reading import open_source
from scripts.benchmarks.harness import HISTNET, in_turns, measure

ROWS, _DRAWN = 15_000_000, 250_000


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    model = Causes.random(8, rng)
    table, sheet = knock_outs(model, {f"ko{j}": j for j in range(8)}, rng, _DRAWN, depth=3)
    part = pa.Table.from_pandas(table.clip(upper=120).astype(np.uint8))
    with pq.ParquetWriter(folder / "reads.parquet", part.schema) as writer:
        for _ in range(ROWS // _DRAWN):
            writer.write_table(part.take(rng.permutation(_DRAWN)))
    sheet.to_csv(folder / "sheet.tsv", sep="\t", index=False)
    store = folder / "study.zarr"
    print(
        "import:",
        measure(HISTNET, "import", store, "x", folder / "reads.parquet", "--samples", folder / "sheet.tsv", repeats=1),
    )
    sources = [open_source(Store.open(store), name) for name in Store.open(store).names("data")]

    def read() -> None:
        run("Reading", [task(len, chunk) for source in sources for chunk in source.replicates()])

    ours, theirs, spread = in_turns(lambda: measure(HISTNET, "perturb", store, "x", repeats=1), read, 3)
    print(f"perturb: {ours}; reading {theirs:.1f} s ({ours.seconds / theirs:.1f}×; {spread})")
    times = sheet.assign(time=sheet["condition"].factorize()[0]).drop(columns=["condition", "target"])
    times.to_csv(folder / "sheet.tsv", sep="\t", index=False)
    measure(HISTNET, "import", store, "t", folder / "reads.parquet", "--samples", folder / "sheet.tsv", repeats=1)
    print("timing, with the conditions as 9 times:", measure(HISTNET, "timing", store, "t", repeats=1))
