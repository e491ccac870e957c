"""For each dataset of a count: which marks must be counted, and which the store already has."""

from dataclasses import dataclass, replace
from typing import Any

from histnet_dask.counting import signatures
from histnet_dask.counting.genome import agreed_lengths
from histnet_dask.counting.plan import Plan, dataset_name
from histnet_dask.counting.sheet import SheetRow
from histnet_dask.errors import HistnetError, listing
from histnet_dask.store.layout import Store
from histnet_dask.store.opening import StoredDataset


@dataclass(frozen=True)
class Job:
    name: str
    #: Its regions' place in the plan.
    j: int
    #: The sheet's marks.
    marks: dict[str, list[SheetRow]]
    #: The stored dataset that it builds on, and that dataset's marks that stay.
    stored: StoredDataset | None = None
    kept: tuple[str, ...] = ()
    #: Whether it adds to that dataset. If not, the dataset becomes what the sheet alone would give.
    adds: bool = False

    @property
    def old(self) -> dict[str, Any]:
        return self.stored.attrs if self.stored else {}

    @property
    def first(self) -> SheetRow:
        """All its rows have one cell type, condition, time and target."""
        return next(iter(self.marks.values()))[0]

    @property
    def to_count(self) -> dict[str, list[SheetRow]]:
        return {mark: rows for mark, rows in self.marks.items() if mark not in self.kept}

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys([*(self.stored.variables if self.stored and self.adds else ()), *self.marks]))

    @property
    def dnase(self) -> list[SheetRow] | None:
        return next((rows for mark, rows in self.marks.items() if mark.lower().startswith("dnase")), None)


def plan_jobs(plan: Plan, store: Store, force: bool, update: bool) -> list[Job]:
    """With `force` everything is counted. With `update` datasets come to match the sheet; without, they gain marks."""
    fresh = [
        Job(dataset_name(cell_type, regions.spec, plan.options), j, marks)
        for cell_type, marks in plan.cell_types.items()
        for j, regions in enumerate(plan.regions)
    ]
    present = [] if force else store.names("data")
    build_on = _update if update else _addition
    jobs = [build_on(plan, job, store) if job.name in present else job for job in fresh]
    if plan.options.select != "all" and not _selection_holds(plan, jobs, store):
        jobs = fresh
    for job in jobs:
        if plan.options.min_dnase and not job.old and not job.dnase:
            raise HistnetError(
                f"--min-dnase needs a mark whose name starts with DNase, and {job.name} has {listing(job.marks)}."
            )
    return jobs


def _unchanged(plan: Plan, job: Job, old: dict[str, Any]) -> list[str]:
    """The sheet's marks that the stored dataset has from the same reads and options."""
    return [
        mark
        for mark, rows in job.marks.items()
        if mark in old["marks"] and old["marks"][mark] == signatures.mark_signature(plan, rows, job.j)
    ]


def _update(plan: Plan, job: Job, store: Store) -> Job:
    stored = StoredDataset.named(store, job.name)
    old = stored.attrs
    if old.get("regions") != signatures.regions_identity(plan, job.j):
        return job
    kept = _unchanged(plan, job, old)
    # The rows that --min-dnase left depend on which mark was DNase.
    if plan.options.min_dnase and not kept == list(old["marks"]) == list(job.marks):
        return job
    if old.get("reach") != signatures.reach_signature(plan):
        kept = [mark for mark in kept if not any(row.by_stretches for row in job.marks[mark])]
    return replace(job, stored=stored, kept=tuple(kept))


def _addition(plan: Plan, job: Job, store: Store) -> Job:
    stored = StoredDataset.named(store, job.name)
    old = stored.attrs
    if old.get("regions") != signatures.regions_identity(plan, job.j):
        raise HistnetError(f"{store.path} already has data/{job.name}, on other regions. Replace it with --force.")
    lengths = {length.name: length.size for length in plan.targets.lengths.values()}
    agreed_lengths([(f"data/{job.name}", old["chrom_sizes"]), (f"the files of {plan.sheet}", lengths)])
    unchanged = _unchanged(plan, job, old)
    # Marks that an earlier release counted otherwise are counted again.
    outdated = [mark for mark in job.marks if mark in stored.variables and mark not in unchanged]
    changed = [mark for mark in outdated if not _has_same_files(plan, job, mark, stored)]
    if changed:
        raise HistnetError(
            f"data/{job.name} already has {listing(changed)}, from other files or options. Give the new ones other "
            "names, or count the dataset afresh with --force."
        )
    job = replace(job, stored=stored, kept=tuple(mark for mark in stored.variables if mark not in outdated), adds=True)
    expressed = {mark for mark, rows in job.to_count.items() if rows[0].role == "expression"}
    if old["expression"] and expressed - {old["expression"]}:
        raise HistnetError(
            f"data/{job.name} already has expression, {old['expression']}. Count it afresh with --force."
        )
    return job


def _has_same_files(plan: Plan, job: Job, mark: str, stored: StoredDataset) -> bool:
    """By the stored signature or, where that does not tell, by the names in the dataset's table of files."""
    signature = stored.attrs["marks"].get(mark)
    if signature and signatures.tells_inputs(signature):
        return signatures.has_same_inputs(signature, plan, job.marks[mark], job.j)
    files = stored.entry.frame("files")
    return sorted(files["file"][files["mark"] == mark]) == sorted(row.path.name for row in job.marks[mark])


def _selection_holds(plan: Plan, jobs: list[Job], store: Store) -> bool:
    """Whether every dataset can keep its representative genes, which are chosen for the whole sheet at once."""
    if all(job.adds for job in jobs):
        return True
    current = signatures.selection_signature(plan)
    # Datasets with this very selection are what a stopped run of this command left.
    if any(job.adds and job.old.get("selection") != current for job in jobs):
        raise HistnetError(
            f"--select chooses one set of genes for the whole sheet, and {store.path} already has some of its "
            "datasets. Count them all afresh with --force."
        )
    return all(job.old.get("selection") == current for job in jobs)
