"""`histnet count` beside featureCounts, samtools and multiBigwigSummary. Needs Debian's subread and samtools."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pybigtools
import pysam
from dask.system import CPU_COUNT

from scripts.benchmarks.harness import HISTNET, measure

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
    bam, windows = folder / "reads.bam", folder / "windows.bed"

    def ours(sheet: str, regions: object, *before: str, repeats: int = 3, more=()):
        words = "count", folder / "count.zarr", folder / f"{sheet}.csv", "--regions", regions, "--force"
        return measure(*before, HISTNET, *words, *more, repeats=repeats)

    alone, threaded = (measure("samtools", "view", "-c", "-@", extra, bam) for extra in (0, CPU_COUNT))
    print(f"samtools view -c: {alone.seconds:.2f} s; with {CPU_COUNT} threads {threaded.seconds:.2f} s")
    for name, regions in (("windows", windows), ("bins", "bins:200")):
        words = "-T", CPU_COUNT, "-F", "SAF", "-O", "-f", "-a", folder / f"{name}.saf", "-o", folder / "counts.txt", bam
        peer, run = measure("featureCounts", *words, repeats=1 if name == "bins" else 3), ours("reads", regions)
        print(
            f"{name}: histnet {run} ({run.seconds / alone.seconds:.1f}× samtools' time); "
            f"featureCounts {peer} ({peer.seconds / run.seconds:.1f}×)"
        )
    words = "-T", CPU_COUNT, "-F", "SAF", "-O", "-f", "-a", folder / "windows.saf", "-o", folder / "counts.txt"
    peer, run = measure("featureCounts", *words, *sorted(folder.glob("four*.bam"))), ours("four", windows)
    print(f"four BAMs, windows: histnet {run}; featureCounts {peer} ({peer.seconds / run.seconds:.1f}×)")
    summary = Path(sys.executable).with_name("multiBigwigSummary")
    for sheet in ("signal", "eight"):
        files = sorted(folder.glob(f"{sheet}?-*.bw"))
        words = "BED-file", "-p", CPU_COUNT, "--BED", windows, "-b", *files, "-o", folder / "out.npz"
        peer, run = measure(summary, *words), ours(sheet, windows)
        print(f"{len(files)} bigWig, windows: histnet {run}; the peer {peer} ({peer.seconds / run.seconds:.1f}×)")
    (folder / "chr22.sizes").write_text(f"chr22\t{SIZES['chr22']}\n")
    words = "bins", "-p", CPU_COUNT, "-bs", 200, "-r", "chr22", "-b", folder / "signal.bw", "-o", folder / "out.npz"
    peer, run = (
        measure(summary, *words, repeats=1),
        ours("signal", "bins:200", more=["--chrom-sizes", folder / "chr22.sizes"]),
    )
    print(f"bigWig, one chromosome's bins: histnet {run}; the peer {peer} ({peer.seconds / run.seconds:.1f}×)")
    for sheet in ("reads", "four"):
        one, two = (ours(sheet, windows, "taskset", "-c", cores) for cores in ("0", "0,1"))
        print(f"{sheet}.csv: one core {one.seconds:.2f} s, two {two.seconds:.2f} s ({one.seconds / two.seconds:.2f}×)")
    one, four = (ours(sheet, "bins:200", "taskset", "-c", "0", repeats=1) for sheet in ("reads", "four"))
    print(f"Each further BAM into bins: {(four.seconds - one.seconds) / 3:.1f} s of one core")
