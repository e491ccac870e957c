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
    is_treated = bool(_values(chosen, "biosample_treatments"))
    return [_line(row, chosen, is_treated) for row in chosen], "; ".join(notes)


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


def _mark(row: Row) -> str:
    """A control has no target, or the target Control."""
    name = _ORGANISM.sub("", row.get("experiment_target", "")) or row.get("assay", "")
    return "Input" if "control" in name.lower() else name


def _line(row: Row, rows: list[Row], is_treated: bool) -> Row:
    alike = [r for r in rows if (_mark(r), r["biosample_term_name"]) == (_mark(row), row["biosample_term_name"])]
    experiment = row["experiment_accession"] if len(_values(alike, "experiment_accession")) > 1 else ""
    treatment = [row.get(f"biosample_treatments{part}", "") for part in ("", "_amount", "_duration")]
    line = {
        "where": row["where"],
        "file": row["file"],
        "mark": _mark(row),
        "role": "control" if _mark(row) == "Input" else "",
        "cell_type": plain(row["biosample_term_name"]),
        "replicate": "-".join(filter(None, [experiment, *re.findall(r"\d+", row.get("biological_replicate_s", ""))])),
    }
    return line | {"condition": plain(" ".join(filter(None, treatment))) or "untreated"} if is_treated else line
