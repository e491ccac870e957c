"""The sheets of nf-core's chipseq, atacseq and cutandrun, which list FASTQ files and name samples, not conditions."""

import glob
import re
from pathlib import Path

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.files import format_of
from histnet_dask.io.tables.biological import split_replicate

#: Where the pipelines leave their last BAMs, within their folder of results.
_BAMS = (
    "*/merged_library/{}.mLb.clN.sorted.bam",
    "*/mergedLibrary/{}.mLb.clN.sorted.bam",
    "02_alignment/*/target/markdup/{}.target.markdup.sorted.bam",
)


def completed(lines: list[dict[str, str]], folder: Path) -> list[dict[str, str]]:
    """With the pipeline's BAM in place of each FASTQ, once for all its lanes, and with conditions."""
    libraries: dict[tuple[str, str], dict[str, str]] = {}
    for line in lines:
        if format_of(Path(line["file"])) in ("fastq", "fq"):
            line = line | {"file": _bam(line, folder)}
        libraries.setdefault((line["sample"], line["file"]), line)
    lines = list(libraries.values())
    lines = [line | _split(line["sample"], lines) for line in lines]
    if not any(line.get("cell_type") or line.get("condition") for line in lines) and _repeats_a_mark(lines):
        lines = [line | {"condition": _condition(line)} for line in lines]
    # The pipeline calls each of WT_REP1 and WT_REP2 the first replicate of a sample.
    return [line | {"replicate": line["number"] or "1"} if line.get("replicate") == "1" else line for line in lines]


def _split(sample: str, lines: list[dict[str, str]]) -> dict[str, str]:
    """The `stem` of its name and its replicate's `number`. Replicates count from 1, so R26 among a few is none."""
    stem, number = split_replicate(sample)
    is_group = len({line.get("replicate") for line in lines if line["sample"] == sample}) > 1
    if not number or is_group or (int(number) > len(lines) and "rep" not in sample.lower()):
        return {"stem": sample, "number": ""}
    return {"stem": stem, "number": number}


def _bam(line: dict[str, str], folder: Path) -> str:
    sample = glob.escape(line["sample"].replace(" ", "_"))
    replicate = glob.escape(line.get("replicate") or "1")
    names = [f"{sample}_REP{replicate}", f"{sample}_R{replicate}", sample]
    patterns = [f"{above}{bam.format(name)}" for name in names for bam in _BAMS for above in ("", "*/")]
    patterns += [Path(bam).name.format(name) for name in names for bam in _BAMS]
    found = sorted({str(path.relative_to(folder)) for pattern in patterns for path in folder.glob(pattern)})
    if len(found) != 1:
        cause = (
            f"several BAMs fit ({listing(found, 3)})" if found else "the pipeline's results are not beside the sheet"
        )
        raise HistnetError(
            f"{line['where']}: {Path(line['file']).name} is FASTQ, which is not aligned, and {cause}. Add a column "
            "'file' with each sample's BAM."
        )
    return found[0]


def _repeats_a_mark(lines: list[dict[str, str]]) -> bool:
    """Whether one mark is in samples that are not each other's replicates."""
    samples: dict[tuple[str, str], set[str]] = {}
    controls = {line.get("control") for line in lines}
    for line in lines:
        if line["sample"] not in controls:
            # Samples that each have a replicate's number to themselves are replicates, whatever their names.
            samples.setdefault((line["mark"], line.get("replicate", "")), set()).add(line["stem"])
    return any(len(names) > 1 for names in samples.values())


def _condition(line: dict[str, str]) -> str:
    """WT, from WT_H3K4me3_IP_REP1."""
    sample = line["stem"]
    words = "|".join(filter(None, [re.escape(line["mark"]), "ip", "chip"]))
    return re.sub(rf"(?i)(^|[_.-])({words})(?=$|[_.-])", "", sample).strip("_.-") or sample
