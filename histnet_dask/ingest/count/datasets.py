"""The datasets of a count: which marks each needs, which rows it keeps, and the graph that writes it."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from histnet_dask.compute.graph import constant, run, task, tree_reduce
from histnet_dask.compute.source import slab_rows
from histnet_dask.errors import HistnetError, listing
from histnet_dask.ingest.count.columns import Column, slab_values
from histnet_dask.ingest.count.counting import Counted, count_tracks
from histnet_dask.ingest.count.genome import agreed_lengths
from histnet_dask.ingest.count.plan import Plan, dataset_name, make_plan
from histnet_dask.ingest.count.regions import Regions
from histnet_dask.ingest.count.sheet import Entry
from histnet_dask.options.count import CountOptions
from histnet_dask.stats.hashing import plain_chromosome
from histnet_dask.stats.intervals import CHROM, representatives
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.datasets import Draft, Outline, Written, merge_written, open_source, smallest_type
from histnet_dask.store.layout import Store, StorePath
from histnet_dask.store.writing import fingerprint

if TYPE_CHECKING:
    import xarray as xr

SHORTEST_GENE, GENE_MARGIN = 2000, 1000


@dataclass(frozen=True)
class _Job:
    name: str
    #: Its regions' place in the plan.
    j: int
    #: The marks to count.
    marks: dict[str, list[Entry]]
    #: The attributes of the dataset that they are added to, with only the marks that stay.
    old: dict[str, Any] | None = None


def count(
    store: StorePath, sheet: str | os.PathLike[str], *, force: bool = False, update: bool = False, **options: Any
) -> dict[str, xr.DataTree]:
    """Counts a sheet's tracks into a store, and returns the datasets, lazily, by name. Options as `histnet count`.

    A dataset that has the same regions gains the marks that it lacks. One whose regions or files differ is refused,
    unless `force` counts it afresh, or `update` makes it match the sheet by counting only what has changed.
    """
    from histnet_dask.store.reading import open_entry

    names = count_into(store, Path(sheet), CountOptions.parse(options), force, update)
    return {name: open_entry(Store.open(store), f"data/{name}") for name in names}


def count_into(store: StorePath, sheet: Path, options: CountOptions, force: bool, update: bool) -> list[str]:
    """`count`, giving only the datasets' names."""
    plan = make_plan(sheet, options)
    if not Store.absent(store):
        _jobs(plan, Store.open(store), force, update)
    with Store.writing(store, create=True) as target:
        jobs = _jobs(plan, target, force, update)
        with target.resumable("count", jobs[0].name) as folder:
            entries = dict.fromkeys(entry for job in jobs for own in job.marks.values() for entry in own)
            counted = count_tracks(plan, list(entries), folder)
            records = [[counted.record(e, job.j) for own in job.marks.values() for e in own] for job in jobs]
            chosen = _representatives(counted, jobs) if plan.options.select != "all" else None
            rows = [_rows(counted, job, target, chosen) for job in jobs]
            for job, own, files in zip(jobs, rows, records, strict=True):
                if job.marks or (job.old and job.old["marks"] != target.attributes(f"data/{job.name}")["marks"]):
                    _write(counted, job, own, files, target)
    return [job.name for job in jobs]


def _identity(plan: Plan, j: int) -> list[Any]:
    return [plan.regions[j].signature, plan.options.select, plan.options.min_dnase]


def _selection(plan: Plan) -> str:
    """Changes with anything that the representative genes depend on."""
    marks = [[name, mark, plan.signature(own)] for name, some in plan.cell_types.items() for mark, own in some.items()]
    return fingerprint(sorted(marks), _identity(plan, 0))


def _jobs(plan: Plan, store: Store, force: bool, update: bool) -> list[_Job]:
    jobs, present = [], store.names("data")
    for cell_type, marks in plan.cell_types.items():
        for j, regions in enumerate(plan.regions):
            job = _Job(dataset_name(cell_type, regions.spec, plan.options), j, marks)
            old = store.attributes(f"data/{job.name}") if job.name in present and not force else None
            same = old is not None and old.get("regions") == _identity(plan, j)
            if old and not same and not (update and "regions" in old):
                raise HistnetError(
                    f"{store.path} already has data/{job.name}, on other regions. Replace it with --force."
                )
            if old and same:
                job = _addition(plan, job, old, update)
            if plan.options.min_dnase and not job.old and not _dnase(marks):
                raise HistnetError(
                    f"--min-dnase needs a mark whose name starts with DNase, and {cell_type} has {listing(marks)}."
                )
            jobs.append(job)
    if plan.options.select != "all" and len({job.old is None for job in jobs}) > 1:
        # Datasets with this very selection are what a stopped run of this command left.
        if update or all(job.old.get("selection") == _selection(plan) for job in jobs if job.old):
            return _jobs(plan, store, force=True, update=False)
        raise HistnetError(
            f"--select chooses one set of genes for the whole sheet, and {store.path} already has some of its "
            "datasets. Count them all afresh with --force."
        )
    return jobs


def _addition(plan: Plan, job: _Job, old: dict[str, Any], update: bool) -> _Job:
    now = {length.name: length.size for length in plan.targets.lengths.values()}
    agreed_lengths([(f"data/{job.name}", old["chrom_sizes"]), (f"the files of {plan.sheet}", now)])
    new = {mark: own for mark, own in job.marks.items() if old["marks"].get(mark) != plan.signature(own)}
    if not update and (changed := [mark for mark in new if mark in old["marks"]]):
        raise HistnetError(
            f"data/{job.name} already has {listing(changed)}, from other files or options. Give the new ones other "
            "names, or count the dataset afresh with --force."
        )
    staying = {mark: own for mark, own in old["marks"].items() if mark not in new and (mark in job.marks or not update)}
    # The rows that were selected depend on every mark.
    if update and (new or staying != old["marks"]) and (plan.options.select != "all" or plan.options.min_dnase):
        return job
    if old["expression"] in staying and any(own[0].role == "expression" for own in new.values()):
        raise HistnetError(
            f"data/{job.name} already has expression, {old['expression']}. Count it afresh with --force."
        )
    return replace(job, marks=new, old=old | {"marks": staying})


def _dnase(marks: dict[str, list[Entry]]) -> list[Entry] | None:
    return next((own for mark, own in marks.items() if mark.lower().startswith("dnase")), None)


def _every_row(counted: Counted, entries: list[Entry], j: int) -> np.ndarray:
    regions = counted.plan.regions[j]
    return slab_values([counted.column(entries, j)], regions, range(len(regions.places)), None)[:, 0]


def _representatives(counted: Counted, jobs: list[_Job]) -> np.ndarray:
    """Lasserre's genes, the same for every dataset: weighed by all the marks of the sheet, in its first regions."""
    plan = counted.plan
    assert plan.annotation is not None
    genes, first = plan.annotation.loci(plan.options.per)[0], plan.regions[0]
    weights = np.zeros(len(genes))
    for entries in (own for job in jobs if job.j == 0 for own in job.marks.values() if own[0].role == "mark"):
        weights[first.loci] += np.nan_to_num(_every_row(counted, entries, 0))
    long = np.intersect1d(np.flatnonzero(genes["end"] - genes["start"] >= SHORTEST_GENE), np.asarray(first.loci))
    chrom = genes["chrom"].map(plain_chromosome).map(plan.targets.chromosomes).to_numpy()[long].astype(np.int64) * CHROM
    starts, ends = (chrom + genes[side].to_numpy()[long] for side in ("start", "end"))
    return long[representatives(starts - GENE_MARGIN, ends + GENE_MARGIN, weights[long])]


def _rows(counted: Counted, job: _Job, store: Store, chosen: np.ndarray | None) -> np.ndarray | range:
    regions, least = counted.plan.regions[job.j], counted.plan.options.min_dnase
    if chosen is None and not least:
        return range(len(regions.places))
    if job.old:
        return open_source(store, job.name).dataset["region_number"].values
    kept = np.ones(len(regions.places), bool) if chosen is None else np.isin(np.asarray(regions.loci), chosen)
    if least:
        kept &= _every_row(counted, _dnase(job.marks) or [], job.j) >= least
    if not kept.any():
        raise HistnetError(f"--select and --min-dnase leave {job.name} no region.")
    return np.flatnonzero(kept)


def _extremes(values: np.ndarray) -> np.ndarray:
    """Per column: the least value, minus the greatest, and whether all are present, whole, and exact as float32."""
    found = []
    for column in values.T:
        # Zeros, which fill most bins, decide nothing.
        others = column[np.flatnonzero(column != 0)]
        own = others[~np.isnan(others)]
        exact = (own == np.rint(own)).all(), (own.astype(np.float32) == own).all()
        found.append([own.min(initial=0), -own.max(initial=0), len(own) == len(others), *exact])
    return np.transpose(found)


def _write_slab(draft: Draft, i: int, values: np.ndarray, regions: Regions, rows: np.ndarray | range) -> Written:
    index = np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows
    return draft.write(i, values, regions.labels(index) | ({} if isinstance(rows, range) else {"region_number": rows}))


def _write(counted: Counted, job: _Job, rows: np.ndarray | range, files: list[dict[str, Any]], store: Store) -> None:
    plan, regions, old = (
        counted.plan,
        counted.plan.regions[job.j],
        job.old or {"marks": {}, "controls": [], "expression": None},
    )
    source = open_source(store, job.name) if old["marks"] else None
    columns: dict[str, Column] = {mark: source.index(mark) for mark in old["marks"] if source}
    columns |= {mark: counted.column(own, job.j) for mark, own in job.marks.items()}
    shared, listed = constant(regions), constant(list(columns.values()))

    def slabs(step: int) -> list[tuple[Any, Any]]:
        """Made afresh for each pass, since holding them all would take the whole dataset's memory."""
        cuts = list(pairwise([*range(0, len(rows), step), len(rows)]))
        before = [task(source.dataset["signal"].variable[a:b].to_numpy) if source else None for a, b in cuts]
        return [
            (task(slab_values, listed, shared, rows[a:b], held), rows[a:b])
            for (a, b), held in zip(cuts, before, strict=True)
        ]

    extremes = [task(_extremes, values) for values, _ in slabs(slab_rows(len(columns), 8))]
    low, high, complete, whole, single = np.min(run("Sizing", extremes), axis=0)
    dtype = smallest_type(low.min(), -high.min(), bool(complete.all() and whole.all()), bool(single.all()))
    labels = {name: np.asarray(own).dtype for name, own in regions.labels(np.zeros(1, np.int64)).items()}
    labels |= {} if isinstance(rows, range) else {"region_number": np.dtype(np.int64)}
    roles = {mark: own[0].role for mark, own in job.marks.items()}
    roles |= {
        m: "control" if m in old["controls"] else "expression" if m == old["expression"] else "mark"
        for m in old["marks"]
    }
    options = plan.options.model_dump(mode="json") | {"regions": [plan.options.regions[job.j]]}
    attrs = {
        "source": plan.sheet.name,
        "options": options,
        "mark_options": {mark: old["mark_options"][mark] for mark in old["marks"]} | dict.fromkeys(job.marks, options),
        "id": regions.id,
        "expression": next((mark for mark, role in roles.items() if role == "expression"), None),
        "controls": [mark for mark, role in roles.items() if role == "control"],
        "regions": _identity(plan, job.j),
        "selection": None if job.old or plan.options.select == "all" else _selection(plan),
        "regions_note": regions.note,
        "regions_before_selection": len(regions.places),
        "per_kb": regions.per_kb,
        "marks": old["marks"] | {mark: plan.signature(own) for mark, own in job.marks.items()},
        "chrom_sizes": {
            length.name: length.size
            for name, length in plan.targets.lengths.items()
            if name in plan.targets.chromosomes
        },
    }
    if source:
        earlier = CheckedEntry.of(store, f"data/{job.name}").frame("files")
        files = [*earlier[earlier["mark"].isin(old["marks"])].to_dict("records"), *files]
    draft = Draft.begin(
        store, job.name, Outline(len(rows), list(columns), list((whole > 0) & (low >= 0)), dtype, labels, attrs)
    )
    drafted = constant(draft)
    parts = [task(_write_slab, drafted, i, values, shared, own) for i, (values, own) in enumerate(slabs(draft.step))]
    draft.finish(store, run("Writing", tree_reduce(merge_written, parts)), pd.DataFrame(files))
