"""A whole simulated study as a lab would have it: reads, annotation, expression, series and gene sets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from histnet_dask.simulate.marks import CellType, cell_types
from histnet_dask.simulate.series import Series, simulate_series

_STUDY = """\
# A simulated study. `histnet run` on this file does whatever is not up to date.
seed = {seed}

[count]
sheet = "samples.tsv"
annotation = "genes.gtf"

[series]
name = "activation"
layers = {{ atac = "atac.tsv", rna = "rna.tsv", protein = "protein.tsv" }}
links = ["peak_transcript.tsv", "transcript_protein.tsv"]

[spcn]

[compare]
as = "cell-types"

[bayes]
data = "stem"

[profiles]
data = "stem"
gene_sets = "sets.gmt"

[units]
gene_sets = "sets.gmt"
"""


@dataclass(frozen=True)
class Simulated:
    cell_types: dict[str, CellType]
    series: Series


def _write_reads(path: Path, genes: pd.DataFrame, counts: np.ndarray, rng: np.random.Generator) -> None:
    gene = np.repeat(np.arange(len(genes)), counts)
    starts = genes["tss"].to_numpy()[gene] + rng.integers(-1900, 1900, len(gene))
    columns = {"chrom": pa.array(genes["chrom"]).take(gene), "start": starts, "end": starts + 50}
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none"))


def write_study(folder: Path, genes: int, units: int, seed: int) -> Simulated:
    """Writes study.toml and every file that it names. Each cell type's counts are also there as a table."""
    rng, study = np.random.default_rng(seed), cell_types(genes, seed)
    (folder / "tracks").mkdir(parents=True, exist_ok=True)
    sheet = []
    for name, cell_type in study.items():
        table = cell_type.table
        table.to_csv(folder / f"{name}.tsv", sep="\t", index=False)
        table[["gene", "mRNA"]].to_csv(folder / f"tracks/{name}-mRNA.tsv", sep="\t", index=False)
        sheet.append((f"tracks/{name}-mRNA.tsv", "mRNA", name, "expression"))
        for mark in table.columns.difference(["gene", "chrom", "tss", "strand", "mRNA"]):
            _write_reads(folder / f"tracks/{name}-{mark}.bed", table, table[mark].to_numpy(), rng)
            sheet.append((f"tracks/{name}-{mark}.bed", mark, name, "mark"))
    pd.DataFrame(sheet, columns=["file", "mark", "cell_type", "role"]).to_csv(
        folder / "samples.tsv", sep="\t", index=False
    )
    with open(folder / "genes.gtf", "w") as file:
        for g in table.itertuples():
            start, end = (g.tss + 1, g.tss + 6000) if g.strand == "+" else (g.tss - 5998, g.tss + 1)
            names = f'gene_id "{g.gene}"; transcript_id "{g.gene}-201";'
            file.write(f"{g.chrom}\tsimulated\texon\t{start}\t{end}\t.\t{g.strand}\t.\t{names}\n")
    series, stem = simulate_series(units, "mixed", seed, planted=0.1), study["stem"].table
    series.write(folder)
    sets = {
        "repressed": ("the genes with most H3K27me3 in stem cells", stem.nlargest(genes // 10, "H3K27me3")["gene"]),
        "rewired": (
            "the units that were given an extra edge",
            sorted({peak.split("-")[0] for peak, _ in series.extra}),
        ),
        **{
            f"random-{i}": ("genes drawn at random", rng.choice(stem["gene"], genes // 20, replace=False))
            for i in range(1, 9)
        },
    }
    (folder / "sets.gmt").write_text(
        "".join("\t".join([name, about, *members]) + "\n" for name, (about, members) in sets.items())
    )
    (folder / "study.toml").write_text(_STUDY.format(seed=seed))
    return Simulated(study, series)
