"""ENCODE's metadata.tsv, which lies beside the files of a batch download and lists every kind that was offered."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from histnet_dask.errors import HistnetError, listing
from histnet_dask.io.tables.design import plain

Row = dict[str, str]

_NEEDED = ("file_accession", "output_type", "experiment_accession", "biosample_term_name")
#: The kinds of file that can be counted, the best first.
_OUTPUTS = (
    "alignments",
    "redacted alignments",
    "unfiltered alignments",
    "redacted unfiltered alignments",
    "fold change over control",
    "read-depth normalized signal",
    "signal p-value",
    "signal of unique reads",
    "signal of all reads",
    "signal",
)
_ENDINGS = (".bam", ".bigWig", ".bw")
_ORGANISM = re.compile(r"-(human|mouse|dmelanogaster|celegans)$")
#: The assays whose target is bound to chromatin. Another's is bound to RNA, or is knocked down.
_OF_CHROMATIN = re.compile(r"ChIP|CUT&|^$")
_TREATMENT = [f"biosample_treatments{part}" for part in ("", "_amount", "_duration")]
_MODIFICATION = [
    f"biosample_genetic_modifications_{part}"
    for part in ("methods", "categories", "targets", "gene_targets", "site_coordinates", "zygosity")
]


def _role(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def is_metadata(names: Sequence[str]) -> bool:
    """With a column `file`, it is an ordinary sheet that was made from one."""
    roles = set(map(_role, names))
    return roles >= set(_NEEDED) and "file" not in roles


def read_lines(sheet: Path, names: list[str], columns: list[list[str]], places: list[int]) -> tuple[list[Row], str]:
    """A sheet's line for each experiment's best files among those that were downloaded, and a note."""
    rows = [
        dict(zip(map(_role, names), cells, strict=True)) | {"where": f"{sheet}, line {place}"}
        for place, *cells in zip(places, *columns, strict=True)
    ]
    experiments: dict[str, list[Row]] = {}
    for row in rows:
        files = [row["file_accession"] + ending for ending in _ENDINGS]
        file = next((name for name in files if (sheet.parent / name).exists()), "")
        if file and row["output_type"] in _OUTPUTS:
            experiments.setdefault(row["experiment_accession"], []).append(row | {"file": file})
    if not experiments:
        raise HistnetError(
            f"{sheet} is ENCODE's table of files, but none of its alignments or signals lies beside it under its "
            "accession, as ENCFF001ABC.bam would. Put it in the folder of the download."
        )
    if len(assemblies := _values((row for own in experiments.values() for row in own), "file_assembly")) > 1:
        raise HistnetError(f"{sheet}: ENCODE's files are of {listing(assemblies)}. Keep the rows of one assembly.")
    chosen = [row for own in experiments.values() for row in _best(own)]
    notes = [f"read as ENCODE's metadata; took {len(chosen)} of its {len(rows)} files"]
    notes.append(f"they are {listing(_values(chosen, 'output_type'))}")
    if lacking := [name for name in _values(rows, "experiment_accession") if name not in experiments]:
        notes.append(f"no alignments or signal lie beside it for {listing(lacking)}")
    lines = _lines(chosen)
    if pooled := _values((line for line in lines if line["experiment"]), "mark"):
        notes.append(f"several experiments are taken as replicates of {listing(pooled)}")
    return lines, "; ".join(notes)


def _values(rows: Iterable[Row], column: str) -> list[str]:
    return list(dict.fromkeys(row[column] for row in rows if row.get(column)))


def _best(rows: list[Row]) -> list[Row]:
    """Of one experiment. Its other files hold the same reads again, as does a signal of pooled replicates."""

    def rank(row: Row) -> tuple[bool, int, bool]:
        is_withdrawn = row.get("file_status", "released") != "released"
        return is_withdrawn, _OUTPUTS.index(row["output_type"]), "," in row.get("biological_replicate_s", "")

    best = [row for row in rows if rank(row) == min(map(rank, rows))]
    libraries = {
        row["file"]: (row.get("technical_replicate_s") or row.get("biological_replicate_s", "")).split(", ")
        for row in best
    }
    uses = Counter(name for own in libraries.values() for name in own)
    if twice := [file for file, own in libraries.items() if any(uses[name] > 1 for name in own)]:
        raise HistnetError(
            f"{best[0]['where']}: ENCODE's files {listing(twice)} hold the same reads, from several analyses of "
            f"{best[0]['experiment_accession']}. Keep the rows of one analysis."
        )
    return best


def _words(row: Row, columns: Sequence[str]) -> str:
    """EP300, from /targets/EP300-human/."""
    cells = (cell for column in columns for cell in row.get(column, "").split(","))
    return " ".join(filter(None, (_ORGANISM.sub("", re.sub(r"/\w+/(.+)/", r"\1", cell.strip())) for cell in cells)))


def _target(row: Row) -> str:
    return _words(row, ["experiment_target"])


def _is_knock_down(row: Row) -> bool:
    return "RNA-seq" in row.get("assay", "")


def _is_control(row: Row) -> bool:
    """It has the assay Control ChIP-seq or the like, or the target Control."""
    return not _is_knock_down(row) and "control" in f"{row.get('assay', '')} {_target(row)}".lower()


def _bound(row: Row) -> str:
    """What an assay of chromatin has pulled down; and nothing, for any other."""
    if not _OF_CHROMATIN.search(row.get("assay", "")):
        return ""
    return "Input" if _is_control(row) else _target(row)


def _mark(row: Row, biosample: list[Row]) -> str:
    """Two assays never share one."""
    bound = _bound(row)
    if bound and len(_values((other for other in biosample if _bound(other) == bound), "assay")) < 2:
        return bound
    return _words(row, ["assay"] if _is_knock_down(row) else ["experiment_target", "assay"])


def _may_be_tagged(row: Row) -> bool:
    """ENCODE files a tag as an insertion, and its table does not give the purpose."""
    is_inserted = row.get("biosample_genetic_modifications_categories") == "insertion"
    gene = _words(row, ["biosample_genetic_modifications_targets"])
    is_pulled_down = row.get("assay") in ("TF ChIP-seq", "ChIP-seq") and gene in _target(row)
    return is_inserted and (is_pulled_down or _is_control(row)) and not _words(row, _TREATMENT)


def _condition(row: Row, biosample: list[Row]) -> str:
    """An insertion that serves only to pull down its own factor is none. One that holds a degron is."""
    modification = _words(row, _MODIFICATION)
    if modification and all(_may_be_tagged(r) for r in biosample if _words(r, _MODIFICATION) == modification):
        modification = ""
    if _is_knock_down(row) and _target(row) not in modification:
        modification += f" {_target(row)}"
    return plain(f"{modification} {_words(row, _TREATMENT)}")


def _lines(rows: list[Row]) -> list[Row]:
    biosamples: dict[str, list[Row]] = {}
    for row in rows:
        biosamples.setdefault(plain(row["biosample_term_name"]), []).append(row)
    pools: dict[tuple[str, str, str], list[Row]] = {}
    for cell_type, own in biosamples.items():
        for row in own:
            pools.setdefault((cell_type, _condition(row, own), _mark(row, own)), []).append(row)
    unnamed = "untreated" if any(condition for _, condition, _ in pools) else ""
    lines = []
    for (cell_type, condition, mark), pool in pools.items():
        for row in pool:
            experiment = row["experiment_accession"] if len(_values(pool, "experiment_accession")) > 1 else ""
            numbers = re.findall(r"\d+", row.get("biological_replicate_s", ""))
            line = {"where": row["where"], "file": row["file"], "mark": mark, "experiment": experiment}
            line |= {"role": "control" if _is_control(row) else "", "cell_type": cell_type}
            line |= {"condition": condition or unnamed, "replicate": "-".join(filter(None, [experiment, *numbers]))}
            lines.append(line)
    return lines
