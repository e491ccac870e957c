"""The counts of htseq-count, and STAR's ReadsPerGene.out.tab."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from histnet_dask.io.tables.base import Cells, Derived
from histnet_dask.io.tables.header import Header, Row, filled
from histnet_dask.io.tables.names import sample_names
from histnet_dask.io.tables.numbers import as_numbers, as_text

STAR_SUMMARY = "N_(unmapped|multimapping|noFeature|ambiguous)"
_STRANDS = ["unstranded", "forward", "reverse"]
#: A stranded library has at least this share of its genes' reads on one strand, and any other about half.
_STRANDED_SHARE = 0.8


def htseq_header(rows: Sequence[Row], path: Path) -> Header | None:
    """That of --with-header, which names the BAMs, and not the columns of --additional-attr."""
    line, cells = rows[0]
    cells = filled(cells)
    files = [cell for cell in cells if cell]
    if any(cells[:2]) or not all(re.search(r"(?i)\.(bam|sam|cram)$", file) for file in files):
        return None
    attributes = [f"attribute_{j}" for j in range(1, len(cells) - len(files))]
    return Header(line, ["gene", *attributes, *sample_names(files)], id="gene", annotations=attributes)


def star_header(rows: Sequence[Row], path: Path) -> Header | None:
    line, cells = rows[0]
    has_summary = any(re.fullmatch(STAR_SUMMARY, row[0]) for _, row in rows[:4])
    if not has_summary or len(filled(cells)) != 1 + len(_STRANDS):
        return None
    return Header(line - 1, ["gene", *_STRANDS], id="gene")


class Stranded(Derived):
    """Of STAR's three columns, the one that suits the library is the count."""

    def __init__(self, table: Cells) -> None:
        reads = np.zeros(2)
        for columns, _ in table.batches():
            is_gene = pc.invert(pc.starts_with(as_text(columns[0]), "N_"))
            reads += [np.nansum(as_numbers(column.filter(is_gene), table.decimal)[0]) for column in columns[2:]]
        share = reads.max() / max(reads.sum(), 1)
        taken = _STRANDS[1 + reads.argmax()] if share >= _STRANDED_SHARE else _STRANDS[0]
        super().__init__(table, list(table.names))
        self.spare = set(_STRANDS) - {taken}
        self.notes = [f"took {taken}"]
