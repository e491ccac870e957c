"""The graphs that write the counted datasets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from histnet_dask.clusters.graph import batches, constant, run, task, tree_reduce
from histnet_dask.counting import signatures
from histnet_dask.counting.columns import Column, chunk_values, each_column, nonzero_values, sparse_chunks
from histnet_dask.counting.counted import Counted
from histnet_dask.counting.jobs import Job
from histnet_dask.counting.plan import Plan, dataset_name
from histnet_dask.counting.regions import Regions
from histnet_dask.counting.replicates import replicates_of
from histnet_dask.counting.selecting import RowNumbers
from histnet_dask.counting.tracks import settled_kind, track_rows
from histnet_dask.io.tables.declared import design_attributes, tracks_table
from histnet_dask.passes.source import chunk_rows
from histnet_dask.stats.intervals import Intervals, covered_bases
from histnet_dask.stats.kinds import Tally
from histnet_dask.stats.sparse import MAX_FILLED, Chunk
from histnet_dask.store.datasets import Draft, Writer, Written, merge_written
from histnet_dask.store.growing import Base, Extent, extent_of, smallest_type
from histnet_dask.store.layout import Store
from histnet_dask.store.outline import Outline

#: A region that the blacklist covers this much of has lost enough reads to be an artefact.
_BLACKLISTED_SHARE = 0.1
#: A task that goes column by column takes at most so many rows, and about so many values that are not 0.
_SPAN_ROWS, _SPAN_VALUES = 2**18, 2**21
_FEW_VALUES = 256


def files_table(counted: Counted, job: Job) -> pd.DataFrame:
    """What each file gave, in the order of the variables. Refuses a track that has nothing in the regions."""
    earlier = job.stored.entry.frame("files") if job.stored else pd.DataFrame()
    records = []
    for mark in job.variables:
        rows = job.marks.get(mark, [])
        if mark not in job.kept or (not job.adds and rows[0].kind == "table"):
            records += [counted.record(row, job.j) for row in rows]
            continue
        stored = earlier[earlier["mark"] == mark].to_dict("records")
        # The same reads may have come under new names.
        records += stored if job.adds else [record | row.described() for record, row in zip(stored, rows, strict=True)]
    return pd.DataFrame(records)


def changes(plan: Plan, job: Job) -> bool:
    """Whether its dataset is to be written. One that is added to stays, unless the sheet says something new."""
    if job.to_count or not (job.adds and job.stored):
        return True
    stored = job.stored.tracks.fillna({"time": np.inf})
    said = _tracks(
        plan, job, job.stored.kinds | {mark: kind for mark in job.marks if (kind := _given(plan, job, mark))}
    )
    columns = ["kind"] if job.stored.is_of_format_1 else list(said)
    return bool(
        set(said.fillna({"time": np.inf})[columns].itertuples(index=False))
        - set(stored[columns].itertuples(index=False))
    )


def write_datasets(counted: Counted, datasets: list[tuple[Job, RowNumbers, pd.DataFrame]], store: Store) -> None:
    """Each job's rows, with its table of files. One graph sizes all their values, and one writes them."""
    if not datasets:
        return
    tabulators = [_Tabulator.of(counted, job, rows) for job, rows, _ in datasets]
    experiments = _experiments(counted.plan, [job for job, _, _ in datasets])
    drafts, graphs = [], []
    for own, spans in zip(tabulators, run("Sizing", [own.sizing() for own in tabulators]), strict=True):
        found = np.array([np.concatenate([np.zeros((0, 7)), *batches]) for batches in spans])
        filled = found[:, :, -1].sum() / len(own.rows)
        outline = own.outline(found[:, :, :-1].min(axis=0), filled, experiments[own.job.name])
        drafts.append(Draft.begin(store, own.job.name, outline, own.base()))
        graphs.append(own.writing(drafts[-1].writer, filled))
    entries = {}
    for own, draft, written, (_, _, files) in zip(tabulators, drafts, run("Writing", graphs), datasets, strict=True):
        entries[f"data/{draft.name}"] = draft.finish(written, own.tracks(draft.writer, written), files=files)
    store.publish(entries)


def _experiments(plan: Plan, jobs: list[Job]) -> dict[str, str]:
    """Each dataset's. A sheet that adds to an experiment joins it, whatever the sheet's own name."""
    own = {job.name: dataset_name(job.first.experiment, plan.regions[job.j].spec, plan.options) for job in jobs}
    stored = {own[job.name]: job.old["experiment"] for job in jobs if job.adds and "experiment" in job.old}
    return {name: stored.get(experiment, experiment) for name, experiment in own.items()}


def _given(plan: Plan, job: Job, mark: str) -> str:
    return plan.kinds[job.first.cell_type, mark] if mark in job.marks else ""


def _tracks(plan: Plan, job: Job, kinds: dict[str, str]) -> pd.DataFrame:
    """The sheet's, and those of stored marks that it does not list."""
    rows: list[Any] = []
    for mark in job.variables:
        if mark in job.marks or job.stored is None:
            rows += track_rows(job.marks[mark], kinds.get(mark, ""))
        else:
            rows += job.stored.tracks.query("mark == @mark").to_dict("records")
    tracks = tracks_table(rows).assign(condition=job.first.design.condition)
    return tracks.assign(target=job.first.design.target or max(tracks["target"]))


@dataclass(frozen=True)
class _Tabulator:
    """The graphs of one dataset. Each makes its values afresh, so that none holds them all."""

    plan: Plan
    job: Job
    rows: RowNumbers
    replicates: dict[str, str]
    #: Of the pools and then the replicates: the place of each that the stored dataset has, and those that are counted.
    places: dict[int, int]
    counted: list[int]
    #: Tasks that give the Columns that are counted, and the Regions.
    columns: Delayed
    regions: Delayed

    @classmethod
    def of(cls, counted: Counted, job: Job, rows: RowNumbers) -> "_Tabulator":
        pools: list[Column | int] = []
        singles: dict[str, Column | int] = {}
        replicates: dict[str, str] = {}
        for mark in job.variables:
            own: dict[str, Column | int]
            if job.stored and mark in job.kept:
                pools.append(job.stored.variables.index(mark))
                own = dict(job.stored.columns_of(mark))
            else:
                pools.append(counted.column(job.marks[mark], job.j))
                own = {name: counted.column(files, job.j) for name, files in replicates_of(job.marks[mark]).items()}
            singles |= own
            replicates |= dict.fromkeys(own, mark)
        every = dict(enumerate([*pools, *singles.values()]))
        places = {j: column for j, column in every.items() if isinstance(column, int)}
        fresh = {j: column for j, column in every.items() if j not in places}
        regions = constant(counted.plan.regions[job.j])
        return cls(counted.plan, job, rows, replicates, places, list(fresh), constant(list(fresh.values())), regions)

    def _spans(self, step: int) -> list[RowNumbers]:
        return [self.rows[start : start + step] for start in range(0, len(self.rows), step)]

    def sizing(self) -> list[list[Delayed]]:
        """For spans of rows and batches of the counted columns, tasks that give the `_extremes` of each."""
        width = len(self.counted)
        if not isinstance(self.rows, range):
            spans = self._spans(chunk_rows(width, 8))
            return [[task(_dense_extremes, task(chunk_values, self.columns, self.regions, rows))] for rows in spans]
        return [
            [task(_column_extremes, self.columns, some, self.regions, rows) for some in batches(width, 32)]
            for rows in self._spans(_SPAN_ROWS)
        ]

    def outline(self, extremes: np.ndarray, filled: float, experiment: str) -> Outline:
        """A row has `filled` counted values that are not 0, on average."""
        job, stored = self.job, self.job.stored
        low, negated_high, complete, whole, single, few_values = extremes.T
        extents = list(map(Extent, low, -negated_high, complete * whole > 0, single > 0))
        is_count = dict(zip(self.counted, ((whole > 0) & (low >= 0)).tolist(), strict=True))
        first = _labels(self.plan.regions[job.j], self.rows[:1])
        labels = {name: np.asarray(values).dtype for name, values in first.items()}
        if stored:
            extents += [extent_of(stored, place) for place in self.places.values()]
            were_counts = stored.entry.array("is_count")
            is_count |= {j: bool(were_counts[place]) for j, place in self.places.items() if place < len(were_counts)}
            filled += float(np.sum(1 - stored.stats.zeros[list(self.places.values())] / len(self.rows)))
            labels = Base(stored, {}, stored.labels).label_types() if job.adds else labels
        if self.plan.targets.blacklist:
            labels["blacklisted"] = np.dtype(bool)
        dtype, width = smallest_type(extents), len(self.counted) + len(self.places)
        is_empty = bool(dtype.kind == "f" and filled <= MAX_FILLED * width)
        # The histograms of a thousand tracks of peaks would be as large as the tracks.
        continuous = frozenset(np.array(self.counted, int)[(whole == 0) & (few_values == 0) & is_empty].tolist())
        attrs = _attributes(self.plan, job) | design_attributes(experiment, job.first.design)
        counts = [is_count[j] for j in range(len(job.variables))]
        tracks = _tracks(self.plan, job, {})
        return Outline(len(self.rows), tracks, counts, dtype, labels, attrs, self.replicates, is_empty, continuous)

    def base(self) -> Base | None:
        job = self.job
        if job.stored is None:
            return None
        flagged_anew = ["blacklisted"] if self.plan.targets.blacklist else []
        labels = [name for name in job.stored.labels if job.adds and name not in flagged_anew]
        return Base(job.stored, self.places, labels, keeps_chunks=job.adds)

    def writing(self, writer: Writer, filled: float) -> Delayed:
        """A task that gives what was Written."""
        shared, step = constant(writer), writer.step
        labelling = constant(_Labelling(self.plan.targets.blacklist, self.job.adds))
        if isinstance(self.rows, range) and writer.is_sparse and self.counted:
            spans = self._spans(step * max(1, int(min(_SPAN_ROWS, _SPAN_VALUES / max(1, filled))) // step))
            parts = [task(_write_span, shared, self.columns, self.regions, rows, labelling) for rows in spans]
        else:
            parts = [
                task(
                    _write_chunk,
                    shared,
                    i,
                    task(chunk_values, self.columns, self.regions, rows),
                    self.regions,
                    rows,
                    labelling,
                )
                for i, rows in enumerate(self._spans(step))
            ]
        return tree_reduce(merge_written, parts)

    def tracks(self, writer: Writer, written: Written) -> pd.DataFrame:
        """With each mark's kind. In a dataset that is added to, a stored mark keeps its own unless it is given one."""
        job, kinds = self.job, {}
        for j, mark in enumerate(job.variables):
            given = _given(self.plan, job, mark)
            if job.stored and j in self.places:
                if job.adds and not given:
                    kinds[mark] = job.stored.kinds[mark]
                    continue
                tally = Tally.of(job.stored.stats, self.places[j])
            else:
                tally = Tally.of(written.stats, writer.columns.index(j))
            kinds[mark] = settled_kind(job.marks[mark], given, tally)
        return _tracks(self.plan, job, kinds)


def _extremes(nonzero: np.ndarray) -> list[float]:
    """Of a column's values that are not 0: the least; minus the greatest; whether all are present, whole, exact as
    float32, and of few kinds; and how many there are."""
    present = nonzero[~np.isnan(nonzero)]
    whole = (present == np.rint(present)).all()
    single = (present.astype(np.float32) == present).all()
    few_values = len(np.unique(present[:: 1 + len(present) // (4 * _FEW_VALUES)])) <= _FEW_VALUES
    least, most = present.min(initial=0), present.max(initial=0)
    return [least, -most, len(present) == len(nonzero), whole, single, few_values, len(nonzero)]


def _dense_extremes(values: np.ndarray) -> np.ndarray:
    return np.array([_extremes(column[np.flatnonzero(column != 0)]) for column in values.T]).reshape(-1, 7)


def _column_extremes(columns: list[Column], which: range, regions: Regions, rows: range) -> np.ndarray:
    some = columns[which.start : which.stop]
    return np.array(each_column(lambda j: _extremes(nonzero_values(some[j], regions, rows)[1]), some))


@dataclass(frozen=True)
class _Labelling:
    blacklist: Intervals | None
    #: Whether the stored dataset gives the labels. Rows that it has as blacklisted then stay so.
    adds: bool

    def __call__(self, writer: Writer, i: int, regions: Regions, rows: RowNumbers) -> dict[str, Any]:
        labels = {} if self.adds else _labels(regions, rows)
        if self.blacklist:
            starts, ends = regions.places.bounds(np.asarray(rows))
            flags = covered_bases(self.blacklist, starts, ends) >= _BLACKLISTED_SHARE * (ends - starts)
            if self.adds and writer.earlier and "blacklisted" in writer.earlier.labels:
                flags |= writer.earlier.label("blacklisted", i * writer.step, i * writer.step + len(rows))
            labels["blacklisted"] = flags
        return labels


def _write_span(writer: Writer, columns: list[Column], regions: Regions, rows: range, labelling: _Labelling) -> Written:
    """Several mostly empty chunks, for which each track's sums are read once."""
    written = []
    for k, values in enumerate(sparse_chunks(columns, regions, rows, writer.step)):
        own = rows[k * writer.step : (k + 1) * writer.step]
        written.append(_write_chunk(writer, own.start // writer.step, values, regions, own, labelling))
    return merge_written(written)


def _labels(regions: Regions, rows: RowNumbers) -> dict[str, Any]:
    if isinstance(rows, range):
        return regions.labels(np.arange(rows.start, rows.stop))
    return regions.labels(rows) | {"region_number": rows}


def _write_chunk(
    writer: Writer, i: int, values: Chunk, regions: Regions, rows: RowNumbers, labelling: _Labelling
) -> Written:
    return writer.write(i, values, labelling(writer, i, regions, rows))


def _attributes(plan: Plan, job: Job) -> dict[str, Any]:
    regions = plan.regions[job.j]
    options = plan.options.as_json() | {"regions": [plan.options.regions[job.j]]}
    marks, mark_options = {}, {}
    for mark in job.variables:
        if not (job.adds and mark in job.kept):
            marks[mark], mark_options[mark] = signatures.mark_signature(plan, job.marks[mark], job.j), options
        elif mark in job.old["marks"]:
            marks[mark], mark_options[mark] = job.old["marks"][mark], job.old["mark_options"][mark]
    reads = [mark for mark in job.old.get("reads", []) if mark in job.kept]
    reads += [mark for mark, rows in job.marks.items() if rows[0].kind == "reads"]
    notes = list(job.old.get("notes", ())) if job.adds else []
    if plan.sheet_note:
        notes.append(f"the sheet {plan.sheet.name}: {plan.sheet_note}")
    lengths = [length for name, length in plan.targets.lengths.items() if name in plan.targets.chromosomes]
    return {
        "source": plan.sheet.name,
        "options": options,
        "mark_options": mark_options,
        "id": regions.id,
        "reads": sorted(set(reads)),
        "regions": signatures.regions_identity(plan, job.j),
        "reach": signatures.reach_signature(plan),
        "selection": None if job.adds or plan.options.select == "all" else signatures.selection_signature(plan),
        "regions_note": regions.note,
        "notes": list(dict.fromkeys(notes)),
        "regions_before_selection": len(regions.places),
        "per_kb": regions.per_kb,
        "marks": marks,
        "chrom_sizes": {length.name: length.size for length in lengths},
    }
