"""Other tools' sample sheets."""

import unicodedata

import pytest

from histnet_dask import HistnetError
from histnet_dask.counting.samples import read_samples

DIFFBIND = """SampleID,Tissue,Factor,Condition,Treatment,Replicate,bamReads,ControlID,bamControl,Peaks,PeakCaller
s1,MCF7,ER,WT,NA,1,a.bam,c,c.bam,p.bed,bed
s2,MCF7,ER,WT,NA,2,b.bam,c,c.bam,p.bed,bed
s3,MCF7,ER,WT,E2,1,d.bam,NA,NA,p.bed,bed
"""
CHIPSEQ = """sample,fastq_1,fastq_2,replicate,antibody,control,control_replicate
WT_CTCF_IP,lane1.fastq.gz,,1,CTCF,INPUT,1
WT_CTCF_IP,lane2.fastq.gz,,1,CTCF,INPUT,1
KO_CTCF_IP,k.fastq.gz,,1,CTCF,INPUT,1
INPUT,i.fastq.gz,,1,,,
"""
RESULTS = "results/bwa/merged_library/{}_REP1.mLb.clN.sorted.bam"
WT, KO, INPUT = map(RESULTS.format, ("WT_CTCF_IP", "KO_CTCF_IP", "INPUT"))
SHEETS = {
    "DiffBind": (
        DIFFBIND,
        ["MCF7-WT ER a.bam", "MCF7-WT ER b.bam", "MCF7-WT-E2 ER d.bam", "MCF7-WT Input c.bam control"],
        "read as DiffBind's sheet; unused columns: SampleID, ControlID, Peaks, PeakCaller",
    ),
    "ChromHMM": (
        "K562\tH3K4me3\ta.bam\tc.bam\nK562\tCTCF\tb.bam\tc.bam\nH1\tCTCF\td.bam\n",
        ["K562 H3K4me3 a.bam", "K562 CTCF b.bam", "H1 CTCF d.bam", "K562 Input c.bam control"],
        "read as ChromHMM's table of cells, marks and files",
    ),
    "chipseq": (
        CHIPSEQ,
        [f"WT CTCF {WT}", f"KO CTCF {KO}", f"WT Input {INPUT} control", f"KO Input {INPUT} control"],
        "read as nf-core's sheet; unused columns: fastq_2, control_replicate",
    ),
    "cutandrun": (
        "group,replicate,bam,control\nk4,1,a.bam,igg\nk4,2,b.bam,igg\nigg,1,c.bam,\n",
        ["s k4 a.bam", "s k4 b.bam", "s igg c.bam control"],
        "read as nf-core's sheet",
    ),
    "a control that has a row": (
        "file,mark,control,date\na.bam,m,c.bam,May\nb.bam,n,WCE,May\nc.bam,WCE,,May\n",
        ["s m a.bam", "s n b.bam", "s WCE c.bam control"],
        "unused columns: date",
    ),
    "a control that another dataset borrows": (
        "file,mark,cell,control\na.bam,m,x,c.bam\nb.bam,m,y,\nc.bam,WCE,y,\n",
        ["x m a.bam", "y m b.bam", "x WCE c.bam control", "y WCE c.bam control"],
        "",
    ),
    "yes and no": ("file,mark,control\na.bam,m,no\nc.bam,WCE,yes\n", ["s m a.bam", "s WCE c.bam control"], ""),
}


@pytest.mark.parametrize(("text", "expected", "note"), SHEETS.values(), ids=SHEETS)
def test_each_line_finds_its_dataset_and_its_control(lab, text, expected, note):
    for row in expected:
        (file := lab.folder / row.split()[2]).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    sheet = read_samples(lab.text("s.txt", text))
    found = [f"{s.dataset} {s.mark} {s.file.relative_to(lab.folder)} {s.role}".strip() for s in sheet.samples]
    assert (found, sheet.note) == (expected, note)


def test_fastq_without_results_is_refused(lab):
    with pytest.raises(HistnetError, match=r"line 2: lane1\.fastq\.gz is FASTQ.*column 'file'"):
        read_samples(lab.text("s.csv", CHIPSEQ))


def test_accents_are_composed_and_the_command_tells_what_it_recognised(lab, histnet):
    decomposed = unicodedata.normalize("NFD", "Hépatocyte")
    lab.text(f"{decomposed}.bed", "chr1\t10\t20\n")
    sheet = lab.text("s.csv", f"file,mark,cell_type,batch\nHépatocyte.bed,m,{decomposed},1\n")
    told = histnet("count", lab.store, sheet, "--regions", lab.text("r.saf", "a\tchr1\t1\t90\t+\n")).err
    for words in ("data/Hépatocyte:", "r.saf: read as SAF", "BED, 1 record"):
        assert words in told
