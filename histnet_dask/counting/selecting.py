"""The rows that a counted dataset keeps: Lasserre's representative genes, and regions that are open."""

import numpy as np

from histnet_dask.counting.columns import chunk_values
from histnet_dask.counting.counted import Counted
from histnet_dask.counting.jobs import Job
from histnet_dask.counting.sheet import SheetRow
from histnet_dask.errors import HistnetError
from histnet_dask.stats.hashing import plain_chromosome
from histnet_dask.stats.intervals import CHROM, representatives

SHORTEST_GENE, GENE_MARGIN = 2000, 1000

#: A dataset's rows, by their numbers among its regions. A range is all of them.
RowNumbers = np.ndarray | range


def selected_rows(counted: Counted, jobs: list[Job]) -> list[RowNumbers]:
    plan = counted.plan
    if plan.options.select == "all" and not plan.options.min_dnase:
        return [range(len(plan.regions[job.j].places)) for job in jobs]
    chooses_genes = plan.options.select != "all" and not any(job.old for job in jobs)
    genes = _representatives(counted, jobs) if chooses_genes else None
    return [job.stored.entry.array("region_number") if job.stored else _rows(counted, job, genes) for job in jobs]


def _whole_column(counted: Counted, rows: list[SheetRow], j: int) -> np.ndarray:
    regions = counted.plan.regions[j]
    return chunk_values([counted.column(rows, j)], regions, range(len(regions.places)))[:, 0]


def _representatives(counted: Counted, jobs: list[Job]) -> np.ndarray:
    """The same for every dataset: genes are weighed by all the marks of the sheet, in its first regions."""
    plan = counted.plan
    assert plan.annotation is not None
    genes = plan.annotation.loci(plan.options.per)[0]
    counted_genes = np.asarray(plan.regions[0].loci)
    weights = np.zeros(len(genes))
    marks = [rows for job in jobs if job.j == 0 for rows in job.marks.values() if rows[0].role == "mark"]
    for rows in marks:
        weights[counted_genes] += np.nan_to_num(_whole_column(counted, rows, 0))

    long = np.intersect1d(np.flatnonzero(genes["end"] - genes["start"] >= SHORTEST_GENE), counted_genes)
    chromosome = genes["chrom"].map(plain_chromosome).map(plan.targets.chromosomes).to_numpy()[long]
    offsets = chromosome.astype(np.int64) * CHROM
    starts = offsets + genes["start"].to_numpy()[long] - GENE_MARGIN
    ends = offsets + genes["end"].to_numpy()[long] + GENE_MARGIN
    return long[representatives(starts, ends, weights[long])]


def _rows(counted: Counted, job: Job, genes: np.ndarray | None) -> np.ndarray:
    regions = counted.plan.regions[job.j]
    kept = np.ones(len(regions.places), bool) if genes is None else np.isin(np.asarray(regions.loci), genes)
    if least := counted.plan.options.min_dnase:
        kept &= _whole_column(counted, job.dnase or [], job.j) >= least
    if not kept.any():
        raise HistnetError(f"--select and --min-dnase leave {job.name} no region.")
    return np.flatnonzero(kept)
