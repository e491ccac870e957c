"""Conditions, times, targets, groups and replicates in the sheet of a count."""

import re

import openpyxl
import pytest

from histnet_dask import HistnetError
from histnet_dask.counting.samples import read_samples
from histnet_dask.io.tables.design import Design


def read(lab, header, rows):
    """The rows are between bars, and their files are a.bam, b.bam and so on."""
    lines = [f"{letter}.bam,{row}" for letter, row in zip("abcdefgh", rows.split("|"), strict=False)]
    for letter in "abcdefgh":
        (lab.folder / f"{letter}.bam").touch()
    (lab.folder / "s.csv").write_text("\n".join([f"file,{header}", *lines, ""]), "utf-8")
    return read_samples(lab.folder / "s.csv")


def members(sheet):
    found = {}
    for sample in sheet.samples:
        found.setdefault(sample.dataset, []).append(f"{sample.mark}:{sample.file.stem}")
    return {dataset: " ".join(own) for dataset, own in found.items()}


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("mark,time", "m,0|m,90 min|n,1.5h", {"s-0h": "m:a", "s-90min": "m:b n:c"}),
        ("mark,cell,condition", "m,CD4+/CD8-,+dox|m,K,1%", {"CD4+_CD8--+dox": "m:a", "K-1pct": "m:b"}),
        ("mark,condition", "m,+dox|m,-dox", {"plus_dox": "m:a", "minus_dox": "m:b"}),
        (
            "mark,condition,time (h),role",
            "m,ko,2,|m,ko,6,|i,ko,,control|m,wt,,",
            {"ko-2h": "m:a i:c", "ko-6h": "m:b i:c", "wt": "m:d"},
        ),
        ("mark,condition,role", "i,,control|m,wt,|m,ko,", {"wt": "m:b i:a", "ko": "m:c i:a"}),
        ("group,replicate", "WT_CTCF,1|WT_DNase,1|KO_CTCF,1", {"WT": "CTCF:a DNase:b", "KO": "CTCF:c"}),
        ("mark,time,control", "m,1d,i|m,2d,i|i,24h,|i,48h,", {"s-24h": "m:a i:c", "s-48h": "m:b i:d"}),
        (
            "group,control",
            "WT_H3K4me3,WT-IgG|H3K4me3_KO,igg_ctrl|WT_Sox2,WT-IgG|WT-IgG,|igg_ctrl,",
            {"WT": "H3K4me3:a Sox2:c IgG:d", "KO": "H3K4me3:b igg:e"},
        ),
        (
            "group,control",
            "Kdm6a-/-_H2A.Z,IgG|Kdm6a+/+_H2A.Z,IgG|IgG,",
            {"Kdm6a-_-": "H2A.Z:a IgG:c", "Kdm6a+_+": "H2A.Z:b IgG:c"},
        ),
        ("group,control", "K_H3K4me3,IgG|K_CTCF,IgG|IgG,", {"s": "K_H3K4me3:a K_CTCF:b IgG:c"}),
    ],
)
def test_each_file_finds_its_datasets(lab, header, rows, expected):
    assert members(read(lab, header, rows)) == expected


def test_a_control_gets_its_datasets_design(lab):
    header = "mark,cell,condition,treatment,time,target,kind,batch,control"
    sheet = read(lab, header, "K27,K562,ko,E2,6h,k27,Counts,b1,h.bam|K27,H1,ko,E2,6h,,,b1,|K27,H1,wt,NA,0,,,b2,")
    assert [(s.dataset, s.experiment, s.design) for s in sheet.checked(["K27"])] == [
        ("K562-ko-E2-6h", "K562", Design("b1", "ko-E2", 6, True, "K27", "counts", "ko-E2-6h")),
        ("H1-ko-E2-6h", "H1", Design("b1", "ko-E2", 6, True, "K27", "", "ko-E2-6h")),
        ("H1-wt-0h", "H1", Design("b2", "wt", 0, True, "", "", "wt-0h")),
        ("K562-ko-E2-6h", "K562", Design("", "ko-E2", 6, True, "K27", "", "ko-E2-6h")),
    ]
    assert read(lab, "mark,condition", "m,wt").samples[0].experiment == "s"


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("mark,condition", "m,wt|n,|m,ko|n,", "line 3 has no condition.*merged"),
        ("mark,condition,role", "m,wt,|i,,control|m,ko,|i,ko,control", "line 3 has no condition.*merged"),
        ("group", "WT|KO", "needs a column 'mark'"),
        ("mark,treatment", "m,E2|n,|m,T|n,", "line 5 has no treatment.*merged"),
        ("mark,time", "m,2h|n,", "line 3 has no time.*merged"),
        ("mark,cell", "m,a/b|m,a:b", "line 3.*line 2.*would both be named a_b"),
        ("mark,condition,target", "H3K9me3,ko,H3K9m3", "line 2.*Did you mean 'H3K9me3'"),
        ("group,control", "WT_Sox2,IgG|KO_Sox2,IgG|IgG,", "Add a column 'mark'.*'condition'"),
        ("group,control", "WT_CTCF,IgG|KO_CTCF,IgG|Sox2,IgG|IgG,", "line 4.*unclear in Sox2"),
        ("mark,replicate", "m,1|m,2|m,Merged", "line 4: c.bam seems to hold the reads of a.bam, b.bam"),
    ],
)
def test_bad_sheets_get_one_message(lab, header, rows, message):
    with pytest.raises(HistnetError, match=message):
        read(lab, header, rows).checked(["H3K9me3"])


def test_merged_cells_have_their_ranges_value(lab):
    book = openpyxl.Workbook()
    book.active.append(["file", "mark", "condition"])
    for row in (["a.bam", "m", "wt"], ["b.bam", "n"], ["c.bam", "m", "ko"], ["d.bam", "n"]):
        book.active.append(row)
        (lab.folder / row[0]).touch()
    book.active.merge_cells("C2:C3")
    book.active.merge_cells("C4:C5")
    book.save(lab.folder / "s.xlsx")
    assert members(read_samples(lab.folder / "s.xlsx")) == {"wt": "m:a n:b", "ko": "m:c n:d"}


def counted(lab, reads):
    """A mark from files with these names and numbers of reads."""
    for name, number in reads.items():
        lab.text(name, "".join(f"chr1\t{start}\t{start + 50}\n" for start in range(number)))
    return lab.count("\n".join(f"{name},m" for name in reads), regions=str(lab.text("r.bed", "chr1\t0\t1000\n")))


def test_files_that_are_named_as_lanes_are_one_replicate(lab):
    data = counted(lab, {"k_rep1_L001.bed": 1, "k_rep1_L002.bed": 2, "k_rep2_L001.bed": 4})
    assert data["replicate_signal"].values.tolist() == [[3, 4]]


@pytest.mark.parametrize(
    ("reads", "message"),
    [
        ({"a.bed": 3, "b.bed": 3}, "or a copy of it"),
        ({"k_rep1.bed": 1, "k_rep2.bed": 2, "k_pooled.bed": 3}, "k_pooled.bed seems to hold the reads"),
    ],
)
def test_reads_are_not_counted_twice(lab, reads, message):
    with pytest.raises(HistnetError, match=re.escape(message)):
        counted(lab, reads)
