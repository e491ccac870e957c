"""The graphs that give each mark's or layer's genes × times, in each condition."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.analyses.timing.options import TimingOptions
from histnet_dask.clusters.graph import constant, run, task, tree_reduce
from histnet_dask.clusters.passes import compute, compute_each
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.options import Cleaning
from histnet_dask.passes.cleaning import surveying
from histnet_dask.passes.digesting import digesting
from histnet_dask.passes.experiments import common_variables, in_chunks_of
from histnet_dask.passes.series import whole
from histnet_dask.passes.source import Source
from histnet_dask.stats.leads import MIN_TIMES, evened
from histnet_dask.stats.logs import is_signed
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.tables import text

MAX_MARKS = 60
#: Of more regions, so many that change most are used, as far as they have no more values than the second number.
MAX_REGIONS, _MAX_VALUES = 50_000, 2**24


@dataclass(frozen=True)
class Course:
    """One mark or layer in one condition."""

    times: np.ndarray
    #: Genes × times, from `evened`.
    values: np.ndarray


@dataclass(frozen=True)
class Courses:
    #: For each condition, tasks that give each Course by name, and the genes' names.
    by_condition: dict[str, tuple[dict[str, Delayed], Delayed]]
    facts: dict[str, Any]


def series_times(series: xr.DataTree) -> dict[str, dict[str, np.ndarray]]:
    """By condition, the times of each layer that has enough of them."""
    found: dict[str, dict[str, np.ndarray]] = {}
    for layer in series.attrs["layers"]:
        samples = _samples(series, layer).dropna()
        for condition, own in samples.groupby("condition"):
            if own["time"].nunique() >= MIN_TIMES:
                found.setdefault(str(condition), {})[layer] = np.unique(own["time"])
    return {condition: layers for condition, layers in found.items() if len(layers) > 1}


def _samples(series: xr.DataTree, layer: str) -> pd.DataFrame:
    own = series.children[layer].to_dataset()
    return pd.DataFrame(
        {"time": own["time"].values, "condition": own["condition"].values if "condition" in own else ""}
    )


def _ancestors(layers: list[str], last: np.ndarray, *links: np.ndarray) -> dict[str, pd.DataFrame]:
    """Each layer's features with their gene: a feature of the last layer that links lead to from all the others."""
    table = pd.DataFrame({name: text(own) for name, own in zip(("layer", "source", "target"), links, strict=True)})
    found = {layers[-1]: pd.DataFrame({"feature": text(last), "gene": text(last)})}
    for later, earlier in pairwise(layers[::-1]):
        linked = table[table["layer"] == earlier].merge(found[later], left_on="target", right_on="feature")
        found[earlier] = linked[["source", "gene"]].drop_duplicates().rename(columns={"source": "feature"})
    return {layer: own[own["gene"].isin(found[layers[0]]["gene"])] for layer, own in found.items()}


def _layer_course(
    layer: str, ancestors: dict[str, pd.DataFrame], ids: np.ndarray, values: np.ndarray, times: np.ndarray, prefix: str
) -> Course:
    """Of the features whose ids have this prefix. `times` has each sample's, or NaN for one of another condition."""
    chosen = np.array([str(name).startswith(prefix) for name in ids])
    ids, values = ids[chosen], values[chosen]
    by_time = pd.DataFrame(values).T.groupby(times).mean().T
    own, linked = by_time.columns.to_numpy(float), ancestors[layer]
    features = pd.DataFrame(evened(by_time.to_numpy(), own), text(ids))
    return Course(own, features.reindex(linked["feature"]).groupby(linked["gene"].to_numpy()).mean().to_numpy())


def _genes(ancestors: dict[str, pd.DataFrame]) -> np.ndarray:
    return np.unique(next(iter(ancestors.values()))["gene"].to_numpy(object))


def _too_few_times(what: str, times: int) -> HistnetError:
    return HistnetError(
        f"Timing takes {MIN_TIMES} times or more of two marks or layers in one condition, and {what} has {times}. With "
        "fewer, a lead cannot be told from one sample that is off."
    )


def of_series(series: xr.DataTree, options: TimingOptions) -> Courses:
    layers = list(series.attrs["layers"])
    # Parallel marks are timed one by one.
    marks = dict.fromkeys(series.attrs.get("parallel", ()), layers[0])
    layer_of = marks | {layer: layer for layer in layers[bool(marks) :]}
    for name in set(options.exclude) - set(layer_of):
        raise unknown("layer", name, layer_of, "The series")
    if options.where:
        raise HistnetError("--where is for the regions of an experiment, and this is a series. Leave it out.")
    if not (timed := series_times(series)):
        most = sorted(_samples(series, layer).groupby("condition")["time"].nunique().max() for layer in layers)[-2]
        raise _too_few_times("the series", most)

    read = partial(whole, series)
    links = [read("links", name) for name in ("layer", "source", "target")]
    ancestors = task(_ancestors, constant(layers), read(layers[-1], "feature"), *links)

    def course(name: str, condition: str) -> Delayed:
        layer, prefix = layer_of[name], constant(f"{name}:" * (name in marks))
        samples = _samples(series, layer)
        times = samples["time"].where(samples["condition"] == condition).to_numpy()
        return task(
            _layer_course, constant(layer), ancestors, read(layer, "feature"), read(layer, "value"), times, prefix
        )

    by_condition = {
        condition: (
            {
                name: course(name, condition)
                for name, layer in layer_of.items()
                if layer in own and name not in options.exclude
            },
            task(_genes, ancestors),
        )
        for condition, own in timed.items()
    }
    times = {condition: np.unique(np.concatenate(list(own.values()))).tolist() for condition, own in timed.items()}
    return Courses(by_condition, {"hours": bool(series.attrs["hours"]), "times": times})


def experiment_times(attrs: Mapping[str, Mapping[Any, Any]]) -> dict[str, dict[float, str]]:
    """By condition, the name of the dataset at each time."""
    found: dict[str, dict[float, str]] = {}
    for name, own in attrs.items():
        if own.get("time") is not None:
            found.setdefault(own.get("condition", ""), {})[own["time"]] = name
    return {condition: dict(sorted(own.items())) for condition, own in found.items()}


@dataclass(frozen=True)
class _Movers:
    """Of the regions that change most. Arrays are times × marks."""

    most: int
    #: What each value is divided by, and what is then added before its log is taken; NaN for values that are logs.
    depths: np.ndarray
    offsets: np.ndarray

    def best(self, parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From scores, rows, and rows × times × marks; in the order of the rows."""
        scores, rows, values = (np.concatenate(each) for each in zip(*parts, strict=True))
        best = np.sort(np.argsort(-scores, kind="stable")[: self.most])
        return scores[best], rows[best], values[best]

    def of_chunk(
        self, first_row: int, left_out: Runs, *by_time: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A region scores by how alike its adjacent times are. That ignores noise, and favours no order."""
        scores = np.zeros(len(by_time[0]))
        for j, offset in enumerate(self.offsets):
            course = np.array([own[:, j] for own in by_time], np.float32)
            if not np.isnan(offset):
                course = np.log2(course.clip(0) / self.depths[:, j, None].astype(np.float32) + np.float32(offset))
            course -= course.mean(axis=0)
            scores += np.nan_to_num(np.einsum("tr,tr->r", course[1:], course[:-1]))
        rows = np.flatnonzero(~left_out.holds(np.arange(len(scores))))
        rows = np.sort(rows[np.argsort(-scores[rows].round(4), kind="stable")[: self.most]])
        return scores[rows].round(4), first_row + rows, np.stack([own[rows] for own in by_time], axis=1)


def _mark_course(chosen: tuple[np.ndarray, np.ndarray, np.ndarray], mark: int, times: np.ndarray) -> Course:
    return Course(times, evened(chosen[2][:, :, mark], times))


def _region_names(source: Source, rows: np.ndarray) -> np.ndarray:
    labels = [source.id] if source.id else ["chrom", source.position] if source.position else []
    pieces = [rows[(start <= rows) & (rows < stop)] - start for start, stop in pairwise(source.starts)]
    graph = [
        [task(np.take, *own) for own in zip(source.column(name), pieces, strict=True) if len(own[1])] for name in labels
    ]
    columns = [np.concatenate(parts) for parts in run("Naming regions", graph)] if labels and len(rows) else [rows]
    return text(":".join(map(str, cells)) for cells in zip(*columns, strict=True))


def of_experiment(sources: Mapping[str, Source], options: TimingOptions) -> Courses:
    every = experiment_times({name: source.dataset.attrs for name, source in sources.items()})
    if not (timed := {condition: own for condition, own in every.items() if len(own) >= MIN_TIMES}):
        if not every:
            raise HistnetError(
                "This has no times. Import it with --samples and a sheet that has a column 'time', or as a series."
            )
        raise _too_few_times("the experiment", max(map(len, every.values())))
    cleaning, by_condition, artefacts = Cleaning.parse({"exclude": options.exclude, "where": options.where}), {}, {}
    for condition, names in timed.items():
        own = compute_each(digesting, {name: sources[name] for name in names.values()})
        marks, leader = common_variables(own, cleaning), next(iter(own.values()))
        if len(marks) > MAX_MARKS:
            raise HistnetError(
                f"The experiment has {len(marks):,} marks, and the limit is {MAX_MARKS}: {listing(marks, 4)}."
            )
        surveyed, columns = (
            compute(surveying(leader, cleaning)),
            [np.array(list(map(each.index, marks))) for each in own.values()],
        )
        stats = [each.stats.select(at) for each, at in zip(own.values(), columns, strict=True)]
        depths = np.maximum([each.total / np.maximum(each.rows - each.missing, 1) for each in stats], 1e-30)
        offsets = np.where(list(map(is_signed, np.concatenate([each.sample for each in stats]).T)), np.nan, 1.0)
        choice = _Movers(min(MAX_REGIONS, _MAX_VALUES // depths.size), depths, offsets)
        chunks = [in_chunks_of(leader, each, each.chunks(at)) for each, at in zip(own.values(), columns, strict=True)]
        parts = [
            task(_Movers.of_chunk, constant(choice), start, surveyed.left_out.within(start, stop), *by_time)
            for (start, stop), *by_time in zip(pairwise(leader.starts), *chunks, strict=True)
        ]
        chosen = run("Choosing regions", tree_reduce(choice.best, parts, width=4))
        shared, times = constant(chosen), np.array(list(names))
        courses = {mark: task(_mark_course, shared, j, times) for j, mark in enumerate(marks)}
        by_condition[condition], artefacts = (
            (courses, constant(_region_names(leader, chosen[1]))),
            surveyed.artefacts.counts,
        )
    facts = {"hours": bool(leader.dataset.attrs.get("hours")), "artefacts": artefacts}
    return Courses(by_condition, facts | {"times": {condition: list(own) for condition, own in timed.items()}})
