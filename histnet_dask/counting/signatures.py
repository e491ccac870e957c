"""Hashes of all that a mark's column depends on, so that a dataset keeps the counts that still hold."""

import hashlib
from typing import Any

import numpy as np

from histnet_dask.counting.expression import loci_of
from histnet_dask.counting.plan import Plan
from histnet_dask.counting.replicates import replicates_of
from histnet_dask.counting.sheet import SheetRow
from histnet_dask.io.tables.cells import content_digest
from histnet_dask.io.tracks.options import TrackOptions
from histnet_dask.stats.hashing import plain_chromosome
from histnet_dask.store.fingerprints import fingerprint

#: Raise it whenever the same tracks give other sums. Every mark is then counted again.
TALLY_REVISION = 1


def _hash(*arrays: np.ndarray) -> str:
    content = hashlib.sha256()
    for array in arrays:
        content.update(np.ascontiguousarray(array).data)
    return content.hexdigest()


def regions_identity(plan: Plan, j: int) -> list[Any]:
    return [plan.regions[j].signature, plan.options.select, plan.options.min_dnase]


def mark_signature(plan: Plan, rows: list[SheetRow], j: int) -> str:
    """Of one mark's replicates in the j-th set of regions, but for those regions.

    It hashes what the tasks are given, and not the files that this came from: a new name or a new gene symbol in
    the annotation changes nothing.
    """
    return f"{_of_inputs(plan, rows, j)}-{_of_revisions(rows)}"


def _of_revisions(rows: list[SheetRow]) -> str:
    return ".".join(map(str, [TALLY_REVISION, *(row.revision for row in rows)]))


def _renaming(plan: Plan, row: SheetRow) -> dict[str, str]:
    """The other names under which a file's records reach the regions, or no longer do."""
    chromosomes = plan.targets.chromosomes
    if row.track is None:
        return {}
    if not row.track.sizes:
        return plan.targets.spellings.in_effect(chromosomes)
    pairs = {name: plain_chromosome(other) for name, other in row.track.renamed.items()}
    return {
        name: other for name, other in pairs.items() if other in chromosomes or plain_chromosome(name) in chromosomes
    }


def tells_inputs(stored: str) -> bool:
    """Whether a stored signature has the form that `mark_signature` gives, and so can be compared with a sheet."""
    return "-" in stored


def has_same_inputs(stored: str, plan: Plan, rows: list[SheetRow], j: int) -> bool:
    """Whether a stored signature is of these files and options, even if an earlier release counted them otherwise."""
    return stored.partition("-")[0] == _of_inputs(plan, rows, j)


def _of_inputs(plan: Plan, rows: list[SheetRow], j: int) -> str:
    replicates = {name: [rows.index(row) for row in own] for name, own in replicates_of(rows).items()}
    if rows[0].kind == "table":
        return fingerprint([_hash(plan.tables[row, j][0]) for row in rows], replicates)
    targets = plan.targets
    given = [
        replicates,
        [[row.state.digest, row.role, row.described()["format"], _renaming(plan, row)] for row in rows],
        plan.options.model_dump(mode="json", include=set(TrackOptions.model_fields)),
        targets.blacklist and _hash(targets.blacklist.starts, targets.blacklist.ends),
    ]
    if rows[0].kind == "exons" and targets.exons and plan.annotation:
        exons, locus = targets.exons
        given.append(
            _hash(exons.starts, exons.ends, locus, loci_of(plan.regions[j], plan.annotation, plan.options.per, rows[0]))
        )
    return fingerprint(given)


def reach_signature(plan: Plan) -> str:
    """Of the stretches that are read of indexed signal. They change no value, only the number of records read."""
    return fingerprint({name: _hash(*stretches) for name, stretches in plan.targets.wanted.items()})


def selection_signature(plan: Plan) -> str:
    """Of all that the representative genes depend on: every mark of the sheet, and the genes' spans."""
    marks = [
        [name, mark, mark_signature(plan, rows, 0)]
        for name, some in plan.cell_types.items()
        for mark, rows in some.items()
    ]
    annotation = [content_digest(file) for file in (plan.options.annotation, plan.options.genes) if file]
    return fingerprint(sorted(marks), regions_identity(plan, 0), annotation)
