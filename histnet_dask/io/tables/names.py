"""What a column's name says of what it holds."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from histnet_dask.errors import HistnetError, listing

ID_NAME = re.compile(
    r"|unnamed: \d+|\.\.\.\d+|__index_level_\d+__|(row|gene|peak|region|bin|transcript|protein|feature)?"
    r"[ ._]?(ids?|index|idx|names?|number)?|.*(entrez|ncbi).*|.*[ ._](id|index)|locus|symbol",
    re.IGNORECASE,
)
_COORDINATES = {
    "chrom": r"chr|chrom|chromosome(name)?|seqnames?|seqid|contig",
    "start": r"(chrom|tx|gene)?start(position|bp)?|pos|position",
    "end": r"(chrom|tx|gene)?end(position|bp)?|stop",
    "strand": r"strand",
    "tss": r"tss(pos|position)?|transcriptionstart(tss)?",
    "length": r"(gene)?length|width",
}
#: Words that say whose coordinate it is. `peak_start` is a coordinate, and `H3K4me3_tss` is not.
_QUALIFIERS = re.compile(r"\b(peak|region|gene|transcript|tx|window|bin|feature|scaffold|name|site|bp)\b")
#: R puts an X before a name that starts with a sign, and a dot in place of the sign: #chr becomes X.chr.
_FROM_R = r"(?-i:X)\."
CHROMOSOME = re.compile(r"(?i:chr|scaffold|contig)\w[\w.-]*|\d{1,2}|[IVXYZW]{1,5}|MT?|Mt|Pt|[234][LR]|NC_\d+\.\d+")

# Patterns for `spelt_like`.
_PROBABILITY = (
    "(adj(usted)? |weighted |(minus |neg )?log(10)? )?([pqs] val(ue)?s?|fdr)( adj(usted)?)?|p adj(ust(ed)?)?|adj p"
    "|idr|bonferroni"
)
_FOLD_CHANGE = "(log(2|10)? )?fold (change|enrichment)|log(2|10)? (fold|fc)|l2?fc( se)?"
_ANNOTATION = (
    "fold|fc|dist(ance)?( to| from)?( nearest)?( tss| tes| gene| feature| peak)?|(tss|shortest) dist(ance)?"
    "|(chromatin |chrom hmm |hmm )?state( number| no)?|(k means )?cluster( number)?|(peak )?score|(abs |peak )?summit"
    "|signal value|thick (start|end)|item rgb|block (count|sizes|starts)|pileup|silhouette"
    "|(protein|sequence|transcript|exon|effective|eff) length|(mw|mol(ecular)? weight|mass)( k?da)?|(calc )?(?-i:pI)"
    "|(number of )?((razor|unique|total) )*(peptides|psms|aas)|sequence coverage|coverage(?=.*%)"
)
FILE_ENDING = re.compile(
    r"(?i)\.(bam|sam|cram|bw|bigwig|bedgraph|bdg|wig|raw|d|dia|mzml|wiff|htrms)(\.gz|\.dia)?[/\\]?$"
)
_PROCESSED = re.compile(r"\.m(Lb|Rp)\.clN$")
#: What pipelines add to a sample's name at each step.
_STEPS = re.compile(
    r"(?i)([._]?Aligned(\.sortedByCoord)?\.out|\.(mLb|mRp|clN|mkD|target)"
    r"|[._](sorted|sort|markdup|dedup|nodup|rmdup|filtered))+$"
)


@cache
def coordinate(name: str) -> str | None:
    """The coordinate that a column of this name holds, if any."""
    words = re.sub(f"^{_FROM_R}", "", name).lower().replace("_", " ")
    bare = re.sub(r"\W", "", _QUALIFIERS.sub("", words))
    return next((role for role, pattern in _COORDINATES.items() if re.fullmatch(pattern, bare)), None)


def coordinate_columns(names: Sequence[str]) -> dict[str, int]:
    """Each coordinate's column: the one that has its plain name, or else the first that holds it."""
    found: dict[str, int] = {}
    for j, name in enumerate(names):
        role = coordinate(name)
        if role and (role not in found or name == role):
            found[role] = j
    return found


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    between = r"[\W_]*"
    return re.compile(rf"(?:{pattern.replace(' ', between)}){between}", re.IGNORECASE)


def spelt_like(pattern: str, name: str) -> re.Match[str] | None:
    """Matches a whole name in any letter case. A space in the pattern stands for any punctuation, or none."""
    return _compiled(pattern).fullmatch(name)


def is_annotation(name: str) -> bool:
    """Whether this is the bare name of a statistic or an annotation, and so of no mark."""
    return spelt_like(f"({_FROM_R})? ({_PROBABILITY}|{_FOLD_CHANGE}|{_ANNOTATION})", name) is not None


def qualified_statistic(name: str) -> tuple[str, str] | None:
    """The kind of statistic that a longer name holds, "p" or "fold change", and what it is of."""
    for kind, pattern in (("p", _PROBABILITY), ("fold change", _FOLD_CHANGE)):
        if match := spelt_like(rf"(?P<a>.+?)[\W_]+(?:{pattern})|(?:{pattern})[\W_]+(?P<b>.+)", name):
            return kind, match["a"] or match["b"]
    return None


def _without_endings(name: str) -> str:
    return _STEPS.sub("", name) or name


def sample_names(headings: Sequence[str], folders: bool = False) -> list[str]:
    """H3K4me3_REP1 from /data/H3K4me3_REP1.mLb.clN.sorted.bam. Files of one name go by their folders.

    Headings that are no files' names stay, unless they are known to be `folders`.
    """
    paths = {
        name: re.split(r"[/\\]+", FILE_ENDING.sub("", name).rstrip("/\\"))
        for name in headings
        if folders or FILE_ENDING.search(name) or _PROCESSED.search(name)
    }
    choices = (
        {name: _without_endings(parts[-1]) for name, parts in paths.items()},
        {name: parts[-2:][0] for name, parts in paths.items() if len({own[-1] for own in paths.values()}) == 1},
        {name: parts[-1] for name, parts in paths.items()},
        {name: "_".join([*parts[-2:-1], _without_endings(parts[-1])]) for name, parts in paths.items()},
    )
    for short in choices:
        names = [short.get(name, name) for name in headings]
        if len(short) == len(paths) and len(set(names)) == len(names):
            return names
    return list(headings)


def names_of_files(files: Sequence[Path]) -> list[str]:
    """Each file's name less the ending that all share, or its folder's where the files have one name."""
    paths = [[*file.absolute().parent.parts, file.name.removesuffix(".gz")] for file in files]
    depths = range(1, min(map(len, paths)) + 1)
    depth = next((i for i in depths if len({parts[-i] for parts in paths}) == len(files)), None)
    if depth is None:
        raise HistnetError(f"The files {listing(files, 4)} need names, or folders, that all differ.")
    names = [parts[-depth] for parts in paths]
    if depth > 1:
        return names
    # STAR puts its own name straight after the sample's.
    words = [re.sub(r"[._]?ReadsPerGene\.out\.tab$", "", name).split(".") for name in names]
    while min(map(len, words)) > 1 and len({own[-1] for own in words}) == 1 and not words[0][-1][:1].isdigit():
        words = [own[:-1] for own in words]
    return [".".join(own) for own in words]
