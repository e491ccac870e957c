"""A whole simulated study as a lab would have it: reads, annotation, expression, series and what is known of genes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from histnet_dask.simulate.experiments import as_experiments
from histnet_dask.simulate.marks import ARROWS, CellType, cell_types
from histnet_dask.simulate.perturbations import Causes, knock_outs, time_course
from histnet_dask.simulate.series import Series, simulate_series, with_background, with_other_fates

_STUDY = """\
# A simulated study. `histnet run` on this file does whatever is not up to date.
seed = {seed}
notice = "This data is simulated: {genes:,} promoters in 3 cell types and {units:,} units, from known networks."

[count]
sheet = "samples.tsv"
annotation = "genes.gtf"

[import]
name = "knock-outs"
table = "knock-outs.tsv"
samples = "knock-outs-sheet.tsv"

[[series]]
name = "induction"
layers = {{ H3K27ac = "induction-H3K27ac.tsv", mRNA = "induction-mRNA.tsv", H3K36me3 = "induction-H3K36me3.tsv" }}

[[series]]
name = "activation"
layers = {{ atac = "atac.tsv", rna = "rna.tsv", protein = "protein.tsv" }}
links = ["peak_transcript.tsv", "transcript_protein.tsv"]

[spcn]
data = ["stem", "blood", "lung"]

[compare]
data = ["stem", "blood", "lung"]
as = "cell-types"

[bayes]
data = "stem"
enzymes = "enzymes.tsv"

[profiles]
data = "stem"
gene_sets = "sets.gmt"

[perturb]
data = "knock-outs"
control = "wt"

[timing]
data = "induction"

[units]
data = "activation"
gene_sets = "sets.gmt"
appris = "appris.tsv"
tfs = "tfs.tsv"
complexes = "complexes.tsv"
"""
_ENZYMES = [
    ("H3K4me3", "SETD1A", "writer"),
    ("H3K4me3", "KDM5B", "eraser"),
    ("H3K27ac", "EP300", "writer"),
    ("H3K27me3", "EZH2", "writer"),
    ("H3K27me3", "KDM6A", "eraser"),
    ("H3K36me3", "SETD2", "writer"),
    ("H3K79me2", "DOT1L", "writer"),
]
#: What each condition perturbs, and how many hours each layer of the time course comes after the first.
TARGETS = {"ep300-ko": "H3K27ac", "triptolide": "mRNA"}
LAGS = {"H3K27ac": 0.0, "mRNA": 1.5, "H3K36me3": 3.0}
#: Peaks and transcripts in no unit, for each unit.
_BACKGROUND = 3


@dataclass(frozen=True)
class Simulated:
    cell_types: dict[str, CellType]
    series: Series


def _write_reads(path: Path, genes: pd.DataFrame, counts: np.ndarray, rng: np.random.Generator) -> None:
    gene = np.repeat(np.arange(len(genes)), counts)
    starts = genes["tss"].to_numpy()[gene] + rng.integers(-1900, 1900, len(gene))
    columns = {"chrom": pa.array(genes["chrom"]).take(gene), "start": starts, "end": starts + 50}
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none"))


def _write_rows(path: Path, columns: list[str], rows: Iterable[tuple[str, ...]]) -> None:
    pd.DataFrame(rows, columns=columns).to_csv(path, sep="\t", index=False)


def _write_tracks(folder: Path, study: dict[str, CellType], rng: np.random.Generator) -> None:
    (folder / "tracks").mkdir(parents=True, exist_ok=True)
    sheet = []
    for name, cell_type in study.items():
        table = cell_type.table
        table.to_csv(folder / f"{name}.tsv", sep="\t", index=False)
        table[["gene", "mRNA"]].to_csv(folder / f"tracks/{name}-mRNA.tsv", sep="\t", index=False)
        sheet.append((f"tracks/{name}-mRNA.tsv", "mRNA", name, "", "expression"))
        for mark, replicates in cell_type.replicates.items():
            for number, counts in enumerate(replicates, 1):
                _write_reads(folder / f"tracks/{name}-{mark}-{number}.bed", table, counts, rng)
                sheet.append((f"tracks/{name}-{mark}-{number}.bed", mark, name, str(number), "mark"))
        _write_reads(folder / f"tracks/{name}-Input.bed", table, table["Input"].to_numpy(), rng)
        sheet.append((f"tracks/{name}-Input.bed", "Input", name, "", "control"))
    _write_rows(folder / "samples.tsv", ["file", "mark", "cell_type", "replicate", "role"], sheet)


def _write_annotation(path: Path, genes: pd.DataFrame) -> None:
    with open(path, "w") as file:
        for g in genes.itertuples():
            start, end = (g.tss + 1, g.tss + 6000) if g.strand == "+" else (g.tss - 5998, g.tss + 1)
            names = f'gene_id "{g.gene}"; transcript_id "{g.gene}-201";'
            file.write(f"{g.chrom}\tsimulated\texon\t{start}\t{end}\t.\t{g.strand}\t.\t{names}\n")


def _write_gene_sets(path: Path, stem: pd.DataFrame, series: Series, rng: np.random.Generator) -> None:
    sets = {
        f"high-{mark}": (f"the tenth of genes with most {mark}", stem.nlargest(len(stem) // 10, mark)["gene"])
        for mark in ("H3K27me3", "H3K4me3", "H3K36me3")
    }
    sets["rewired"] = "the units that were given an extra edge", sorted({s.split("-")[0] for _, s in series.extra})
    for i in range(1, 9):
        sets[f"random-{i}"] = "genes drawn at random", rng.choice(stem["gene"], len(stem) // 20, replace=False)
    path.write_text("".join("\t".join([name, about, *members]) + "\n" for name, (about, members) in sets.items()))


def _write_knowledge(folder: Path, series: Series, rng: np.random.Generator) -> None:
    """A dominant transcript is principal, and else the first is. Factors bind at random, so they explain nothing."""
    isoforms = []
    for transcript, protein in series.links[1].values:
        principal = transcript == series.dominant.get(protein, f"{protein}-201")
        isoforms.append((protein, transcript, "PRINCIPAL:1" if principal else rng.choice(["ALTERNATIVE:1", "MINOR"])))
    _write_rows(folder / "appris.tsv", ["gene", "transcript", "annotation"], isoforms)
    peaks = series.links[0]["peak"].unique()
    bound = [(peak, f"TF{i + 1}") for peak in peaks for i in np.flatnonzero(rng.random(20) < 0.15)]
    _write_rows(folder / "tfs.tsv", ["peak", "tf"], bound)
    complexes = [(f"complex {i}", ";".join(pair)) for i, pair in enumerate(series.complexes, 1)]
    _write_rows(folder / "complexes.tsv", ["complex", "subunits"], complexes)
    _write_rows(folder / "enzymes.tsv", ["mark", "enzyme", "role"], _ENZYMES)


def _write_experiments(folder: Path, genes: pd.Series, rng: np.random.Generator) -> None:
    """Perturbations and a time course of the marks that have arrows. Two of the causes share a hidden one."""
    names = sorted({name for arrow in ARROWS for name in arrow})
    effects = np.array([[1.3 * ARROWS.get((a, b), 0) for b in names] for a in names])
    model = Causes(names, effects, 0.7 * np.isin(names, ["H3K27ac", "H3K79me2"])[None])
    targets: dict[str, int | None] = {name: names.index(target) for name, target in TARGETS.items()}
    counts, sheet = knock_outs(model, targets, rng, len(genes), least_efficiency=0.7)
    counts.set_index(genes).to_csv(folder / "knock-outs.tsv", sep="\t")
    sheet.to_csv(folder / "knock-outs-sheet.tsv", sep="\t", index=False)
    times = np.arange(0.0, 22, 3)
    for name, values in time_course(LAGS, times, len(genes), rng).items():
        course = pd.DataFrame(values.round(3), genes, [f"{time:g}h" for time in times])
        course.to_csv(folder / f"induction-{name}.tsv", sep="\t")


def write_study(folder: Path, genes: int, units: int, seed: int) -> Simulated:
    """Writes study.toml and every file that it names. Each cell type's counts are also there as a table."""
    rng = np.random.default_rng([seed, 1])
    study = as_experiments(cell_types(genes, seed), rng)
    _write_tracks(folder, study, rng)
    _write_annotation(folder / "genes.gtf", study["stem"].table)
    series = simulate_series(units, "mixed", seed, planted=0.35, coupled=0.1)
    series = with_other_fates(series, 0.3, np.random.default_rng(seed))
    series = with_background(series, _BACKGROUND * units, rng)
    series.write(folder)
    _write_gene_sets(folder / "sets.gmt", study["stem"].table, series, rng)
    _write_knowledge(folder, series, rng)
    _write_experiments(folder, study["stem"].table["gene"], np.random.default_rng([seed, 2]))
    (folder / "study.toml").write_text(_STUDY.format(seed=seed, genes=genes, units=units))
    return Simulated(study, series)
