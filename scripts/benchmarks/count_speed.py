"""`histnet count` beside featureCounts, samtools and multiBigwigSummary. Needs Debian's subread and samtools."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pybigtools
import pysam
from dask.system import CPU_COUNT

from scripts.benchmarks.harness import HISTNET, Run, measure, side_by_side

#: About the human genome.
SIZES = {f"chr{i + 1}": 240_000_000 - 9_000_000 * i for i in range(22)}


def write_reads(path: Path, count: int, rng: np.random.Generator) -> None:
    """Sorted single reads of 50 bases, with random sequences and qualities."""
    header = "".join(f"@SQ\tSN:{name}\tLN:{size}\n" for name, size in SIZES.items())
    bases, qualities = (np.array(list(text), "S1") for text in ("ACGT", "FFFFFF:,"))
    with open(path.with_suffix(".sam"), "w") as sam:
        sam.write("@HD\tVN:1.6\tSO:coordinate\n" + header)
        for name, size in SIZES.items():
            n = count * size // sum(SIZES.values())
            starts, flags = np.sort(rng.integers(1, size - 50, n)).tolist(), rng.choice([0, 16], n).tolist()
            sequences, scores = (
                rng.choice(each, (n, 50)).view("S50").ravel().astype(str) for each in (bases, qualities)
            )
            rows = zip(rng.permutation(n).tolist(), flags, starts, sequences, scores, strict=True)
            sam.writelines(f"{name}.{i}\t{f}\t{name}\t{at}\t42\t50M\t*\t0\t0\t{s}\t{q}\n" for i, f, at, s, q in rows)
    pysam.view("-b", "-@", "2", "-o", str(path), str(path.with_suffix(".sam")), catch_stdout=False)
    pysam.index(str(path))
    path.with_suffix(".sam").unlink()


def write_inputs(folder: Path) -> None:
    rng = np.random.default_rng(0)
    write_reads(folder / "reads.bam", 5_000_000, rng)
    chrom = np.sort(rng.choice(list(SIZES), 20_000))
    windows = pd.DataFrame({"chrom": chrom, "start": rng.integers(0, [SIZES[name] - 4000 for name in chrom])})
    bins = pd.concat(pd.DataFrame({"chrom": name, "start": np.arange(0, size, 200)}) for name, size in SIZES.items())
    windows.assign(end=windows["start"] + 4000).to_csv(folder / "windows.bed", sep="\t", header=False, index=False)
    for name, table, width in (("windows", windows, 4000), ("bins", bins, 200)):
        saf = table.assign(start=table["start"] + 1, end=table["start"] + width, strand="+").reset_index(drop=True)
        saf.to_csv(folder / f"{name}.saf", sep="\t", header=False)
    steps = ((name, at, at + 300, float(at % 17)) for name in sorted(SIZES) for at in range(0, SIZES[name] - 300, 600))
    pybigtools.open(str(folder / "signal.bw"), "w").write(SIZES, steps)
    for name, files in (
        ("reads", ["reads.bam"]),
        ("signal", ["signal.bw"]),
        ("four", ["reads.bam"] * 4),
        ("eight", ["signal.bw"] * 8),
    ):
        for i, file in enumerate(files):
            for ending in ("", ".bai") if file.endswith("bam") else ("",):
                (folder / f"{name}{i}-{file}{ending}").symlink_to(file + ending)
        rows = "".join(f"{name}{i}-{file},mark{i}\n" for i, file in enumerate(files))
        (folder / f"{name}.csv").write_text("file,mark\n" + rows)


def main(folder: Path) -> None:
    if not (shutil.which("samtools") and shutil.which("featureCounts")):
        print("Skipped: samtools and featureCounts are not on the PATH.")
        return
    write_inputs(folder)
    windows, samtools = folder / "windows.bed", ("samtools", "view", "-c", folder / "reads.bam")

    def ours(sheet: str, regions: object, *more: object) -> tuple[object, ...]:
        store = folder / f"{sheet}-{'windows' if regions == windows else 'bins'}.zarr"
        return HISTNET, "count", store, folder / f"{sheet}.csv", "--regions", regions, "--force", *more

    def feature_counts(sheet: str, regions: str) -> tuple[object, ...]:
        words = "-T", CPU_COUNT, "-F", "SAF", "-O", "-f", "-a", folder / f"{regions}.saf", "-o", folder / "counts.txt"
        return "featureCounts", *words, *sorted(folder.glob(f"{sheet}?-*.bam"))

    def summary(sheet: str, *how: object) -> tuple[object, ...]:
        words = "-p", CPU_COUNT, "-o", folder / "out.npz", "-b", *sorted(folder.glob(f"{sheet}?-*.bw"))
        return Path(sys.executable).with_name("multiBigwigSummary"), *how, *words

    def tell(case: str, run: Run, peer: Run) -> None:
        print(f"{case}: histnet {run}; the peer {peer} ({peer.seconds / run.seconds:.2f}× as long)", flush=True)

    for sheet in ("reads", "four"):
        command = ours(sheet, windows)
        run, peer, alone = side_by_side(
            command, feature_counts(sheet, "windows"), ("taskset", "-c", 0, *command), repeats=5
        )
        tell(f"{sheet}.csv into windows, beside featureCounts", run, peer)
        print(f"  {CPU_COUNT} cores are {alone.seconds / run.seconds:.2f}× as fast as one")
    peer, *runs = side_by_side(samtools, ours("reads", windows), ours("reads", "bins:200"), repeats=5)
    for case, run in zip(("windows", "bins"), runs, strict=True):
        print(f"reads.csv into {case}: {run.seconds / peer.seconds:.2f}× the {peer.seconds:.2f} s of samtools view -c")
    tell("reads.csv into bins, beside featureCounts", runs[1], measure(*feature_counts("reads", "bins"), repeats=1))
    for sheet in ("signal", "eight"):
        both = side_by_side(ours(sheet, windows), summary(sheet, "BED-file", "--BED", windows))
        tell(f"{sheet}.csv into windows, beside multiBigwigSummary", *both)
    (sizes := folder / "chr22.sizes").write_text(f"chr22\t{SIZES['chr22']}\n")
    commands = ours("signal", "bins:200", "--chrom-sizes", sizes), summary("signal", "bins", "-bs", 200, "-r", "chr22")
    tell("signal.csv into one chromosome's bins", *side_by_side(*commands, repeats=1))
    one, four = side_by_side(
        *(("taskset", "-c", 0, *ours(sheet, "bins:200")) for sheet in ("reads", "four")), repeats=1
    )
    print(f"Each further BAM into bins: {(four.seconds - one.seconds) / 3:.1f} s of one core")
