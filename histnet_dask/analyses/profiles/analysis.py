"""The graph that takes a dataset to its clustered profiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.preparing import select
from histnet_dask.analyses.profiles import ANALYSIS
from histnet_dask.analyses.profiles.bisecting import bisected
from histnet_dask.analyses.profiles.clustering import (
    Tree,
    centred_and_normalised,
    centroid_linkage,
    labelled,
    unit_length,
)
from histnet_dask.analyses.profiles.files import gene_sets
from histnet_dask.analyses.profiles.options import ProfilesOptions
from histnet_dask.analyses.record import NotApplicable
from histnet_dask.analyses.results import Data, analysis_function, as_source
from histnet_dask.clusters.graph import constant, run, task
from histnet_dask.clusters.passes import compute
from histnet_dask.errors import HistnetError
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.source import Source
from histnet_dask.stats.enrichment import GeneSet, enrichment
from histnet_dask.stats.hashing import mix
from histnet_dask.stats.logs import is_signed
from histnet_dask.stats.ranks import doubled_ranks
from histnet_dask.stats.scores import standardised
from histnet_dask.stats.tables import result, stack, table, text
from histnet_dask.stats.testing import normal_log10_p

MIN_MARKS, MIN_REGIONS, MAX_MARKS = 3, 20, 1200
#: Every profile that is kept is held in memory.
MAX_VALUES = 50_000_000
#: The least share of the regions in a major group, and in a subcluster.
_MAJOR, _MINOR = 0.05, 0.005
_BANDS = 600
#: A mark goes with another if they correlate by this much, either way.
_RELATED = 0.1


def marks_of(source: Source, options: ProfilesOptions) -> tuple[Usable, str | None]:
    """The marks, which are all but expression and controls; and the name of expression. Refuses too few or too many."""
    expression = options.expression or source.dataset.attrs.get("expression")
    expression = expression if options.expression or expression in source.variables else None
    others = [*filter(None, [expression]), *set(source.dataset.attrs.get("controls", ())) & set(source.variables)]
    usable = select(source, options.model_copy(update={"exclude": (*options.exclude, *others)}), MAX_MARKS)
    expression = None if expression in options.exclude else expression
    marked = usable.rows * np.mean(np.count_nonzero(usable.stats.sample, axis=1) >= MIN_MARKS)
    kept = marked if _least_marks(expression, options) else usable.rows
    if kept * len(usable.names) > MAX_VALUES:
        raise HistnetError(f"{source.name} has about {kept:,.0f} profiles, and the limit is {MAX_VALUES:,} values.")
    if marked < MIN_REGIONS:
        raise HistnetError(
            f"Profiles need {MIN_REGIONS} regions with {MIN_MARKS} non-zero marks, which {source.name} lacks."
        )
    return usable, expression


def _least_marks(expression: str | None, options: ProfilesOptions) -> int:
    """Genes with no marks are the silent ones, and stay. Bins with none are most of a genome, and have no shape."""
    return 0 if expression and options.profile == "ranks" else MIN_MARKS


def implied_options(inputs: Inputs, names: Sequence[str]) -> dict[str, Any]:
    source = inputs.dataset(names[0])
    try:
        marks_of(source, ProfilesOptions.parse({}))
    except HistnetError as error:
        raise NotApplicable(error) from None
    return {}


@analysis_function(ANALYSIS)
def profiles(data: Data, options: ProfilesOptions) -> xr.DataTree:
    """Regions and marks clustered by their profiles, with each cluster's expression and enriched gene sets.

    Refuses a dataset with under 20 regions that have 3 non-zero marks.
    """
    source = as_source(data)
    usable, expression = marks_of(source, options)
    sets, notes = gene_sets(source, options)
    logged, least = ~np.array(list(map(is_signed, usable.stats.sample.T))), _least_marks(expression, options)
    chunks = zip(usable.source.chunks(usable.required), usable.source.row_numbers(), strict=True)
    parts = [task(_logged, chunk, rows, usable.within, logged, least, options.keeps_gaps) for chunk, rows in chunks]
    columns = source.variable(expression) if expression else []
    found, levels = run("Clustering", [task(_clustered, parts, constant(options)), columns])
    levels = np.concatenate(levels).astype(float) if expression else np.full(source.rows, np.nan)
    if usable.source.stats.rows < source.rows:
        used = np.concatenate(run("Choosing rows", usable.source.row_numbers()))
        levels[np.setdiff1d(np.arange(source.rows), used, assume_unique=True)] = np.nan
    levels = levels if is_signed(levels) else np.log2(1 + levels.clip(0))

    own = levels[found.rows]
    group, cluster = _names(found, own)
    names = [*sorted(set(group)), *dict.fromkeys(cluster)]
    members = {name: found.rows[(group == name) | (cluster == name)] for name in names}
    order, marks = found.marks.leaves(), text(usable.names)
    place = np.append(np.argsort(order), np.arange(len(order), 2 * len(order) - 1))
    ids = source.dataset[source.id].values[found.rows] if source.id else [""] * len(found.rows)
    tables = {
        "regions": table(
            "region",
            row=found.rows,
            id=text(map(str, ids)),
            group=group,
            cluster=cluster,
            clustered=found.clustered,
            expression=own,
        ),
        "marks": table("mark", name=marks[order], group=_branches(found.marks, options)[order]),
        "mark_tree": table(
            "merge",
            left=place[found.marks.merges[:, 0]],
            right=place[found.marks.merges[:, 1]],
            distance=found.marks.distances,
        ),
        "clusters": _expression(members, levels),
        "cluster_marks": _cluster_marks(found, {name: (group == name) | (cluster == name) for name in names}, marks),
        "heat": _heat(found.values[:, order], found.levels[:, order], own, marks[order]),
        "artefacts": compute(usable.cleaned.artefact_table()),
    }
    if sets:
        tables["enrichment"] = _enrichment(members, found.rows, source.rows, sets, options.fold)
    facts = {"seed": options.seed, **usable.facts(), "notes": notes, "least_marks": least}
    return result(
        facts | {"expression": expression, "kept": len(own), "clustered": int(found.clustered.sum())}, **tables
    )


def _logged(
    values: np.ndarray, rows: np.ndarray, within: np.ndarray, logged: np.ndarray, least: int, keeps_gaps: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A row with gaps needs half of its marks."""
    enough = np.isnan(values).sum(axis=1) <= keeps_gaps * len(within) / 2
    kept = np.flatnonzero(enough & (np.count_nonzero(np.abs(values[:, within]) > 0, axis=1) >= least))
    values = values[kept][:, within].astype(float)
    values[:, logged] = np.log2(1 + values[:, logged].clip(0))
    return rows[kept], values


@dataclass(frozen=True)
class _Clustered:
    """Arrays over the regions, in the order of the dendrogram."""

    rows: np.ndarray
    values: np.ndarray
    #: Each mark's signal, from 0 for none to 1 for the most that it has; and where it is not 0.
    levels: np.ndarray
    present: np.ndarray
    clustered: np.ndarray
    group: np.ndarray
    cluster: np.ndarray
    marks: Tree


#: Each region's major group, its subcluster, and its place within that.
_Division = tuple[np.ndarray, np.ndarray, np.ndarray]


def _by_k_means(values: np.ndarray, sampled: np.ndarray, clusters: int) -> _Division:
    cluster = np.zeros(len(values), np.int64)
    cluster[sampled], cluster[~sampled], sides = bisected(values[sampled], clusters, values[~sampled])
    return sides[cluster], cluster, -values.sum(axis=1).round(9)


def _by_linkage(values: np.ndarray, sampled: np.ndarray, clusters: int, keys: np.ndarray) -> _Division:
    tree, n = centroid_linkage(values[sampled]), int(sampled.sum())
    majors = tree.branches(2, _MAJOR * n)
    minors, place = tree.branches(clusters, _MINOR * n, majors), np.argsort(tree.leaves())
    minors.sort(key=lambda node: place[tree.leaves(node)[0]])
    cluster, rank = np.zeros(len(values), np.int64), keys % np.uint64(n) * 1.0
    cluster[sampled], cluster[~sampled] = labelled(tree, minors, values[~sampled])
    rank[sampled] = place
    return labelled(tree, majors, values[:0])[0][[tree.leaves(node)[0] for node in minors]][cluster], cluster, rank


def _clustered(parts: list[tuple[np.ndarray, np.ndarray]], options: ProfilesOptions) -> _Clustered:
    rows, values = (np.concatenate(each) for each in zip(*parts, strict=True))
    levels, present, keys = _levels(values), np.abs(values) > 0, mix(rows, options.seed)
    sampled = np.zeros(len(rows), bool)
    sampled[np.argsort(keys)[: options.sample]] = True
    if options.profile == "ranks":
        values = standardised(values)
        group, cluster, rank = _by_k_means(values, sampled, options.clusters)
    else:
        values = centred_and_normalised(centred_and_normalised(values).T).T
        group, cluster, rank = _by_linkage(values, sampled, options.clusters, keys)
    order = np.lexsort((rank, cluster))
    return _Clustered(
        rows=rows[order],
        values=values[order],
        levels=levels[order],
        present=present[order],
        clustered=sampled[order],
        group=group[order],
        cluster=cluster[order],
        marks=centroid_linkage(values.T.copy()),
    )


def _levels(logged: np.ndarray) -> np.ndarray:
    """0 at a mark's least value. Its other values go from 0.1 at their 1st percentile to 1 at their 99th.

    A gap has the mark's mean.
    """
    levels = np.zeros(logged.shape, np.float32)
    for j, column in enumerate(logged.T):
        if (has := column > np.fmin.reduce(column)).any():
            levels[has, j] = np.interp(column[has], np.quantile(column[has], [0.01, 0.99]), [0.1, 1])
            levels[np.isnan(column), j] = levels[~np.isnan(column), j].mean()
    return levels


def _branches(tree: Tree, options: ProfilesOptions) -> np.ndarray:
    """Each mark's, 1 or 2. A track that goes with no other joins the tree last, but makes no branch."""
    directions = unit_length(tree.rows)
    likeness = np.abs(directions @ directions.T) - np.eye(len(directions))
    is_related = (likeness.max(axis=1) >= _RELATED) | (options.profile == "shape")
    sides = tree.merges[-1].tolist()
    while len(related := [node for node in sides if is_related[tree.leaves(node)].any()]) == 1:
        sides = tree.merges[related[0] - len(directions)].tolist() if related[0] >= len(directions) else []
    return 1 + labelled(tree, sides or tree.merges[-1].tolist(), tree.rows[:0])[0]


def _cluster_marks(found: _Clustered, members: dict[str, np.ndarray], marks: np.ndarray) -> xr.Dataset:
    overall = found.levels.mean(axis=0, dtype=float)
    parts = []
    for name, own in members.items():
        means = {"level": found.levels[own].mean(axis=0, dtype=float), "present": found.present[own].mean(axis=0)}
        parts.append({"cluster": name, "name": marks, **means, "overall": overall})
    return stack("cluster_mark", parts)


def _names(found: _Clustered, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = [levels[(found.group == g) & ~np.isnan(levels)] for g in (0, 1)]
    by_level = all(map(len, known))
    second = known[1].mean() > known[0].mean() if by_level else 2 * found.group.sum() > len(levels)
    group = text("HL" if by_level else "AB")[found.group ^ int(second)]
    firsts = np.unique(found.cluster, return_index=True)[1]
    names = [f"{letter}{list(group[firsts[: i + 1]]).count(letter)}" for i, letter in enumerate(group[firsts])]
    return group, text(names)[found.cluster]


def _expression(members: dict[str, np.ndarray], levels: np.ndarray) -> xr.Dataset:
    known, ranks = ~np.isnan(levels), np.zeros(len(levels))
    ranks[known] = doubled_ranks(levels[known]) - (known.sum() + 1.0)
    n, rows = known.sum(), []
    for name, own in members.items():
        k = known[own].sum()
        with np.errstate(invalid="ignore", divide="ignore"):
            z = ranks[own].sum() / np.sqrt(k * (n - k) / (n * (n - 1.0)) * (ranks @ ranks))
            means = {"expression": np.nansum(levels[own]) / k, "overall": np.nansum(levels) / n}
        rows.append({"cluster": name, "regions": len(own), **means, "log10_p": normal_log10_p(z)})
    return stack("part", rows)


def _heat(values: np.ndarray, signal: np.ndarray, levels: np.ndarray, marks: np.ndarray) -> xr.Dataset:
    parts = []
    for name, order in (
        ("cluster", np.arange(len(levels))),
        ("expression", np.argsort(levels)[: np.count_nonzero(~np.isnan(levels))]),
    ):
        # Bands are drawn equally high, so the longer ones are spread evenly among the others.
        cuts = np.linspace(0, len(order), min(_BANDS, len(order)) + 1).round().astype(int)[1:-1]
        for band, some in enumerate(np.split(order, cuts) if len(order) else []):
            means = {"value": values[some].mean(axis=0), "level": signal[some].mean(axis=0, dtype=float)}
            parts.append({"order": name, "band": band, "name": marks, **means})
    return stack("cell", parts)


def _enrichment(
    members: dict[str, np.ndarray], kept: np.ndarray, rows: int, sets: list[GeneSet], fold: float
) -> xr.Dataset:
    parts, background = [], np.isin(np.arange(rows), kept)
    for name, own in members.items():
        found = enrichment([each.members for each in sets], np.isin(np.arange(rows), own), background)
        found = {column: values[found["fold"] > fold] for column, values in found.items()}
        chosen = [sets[i] for i in found.pop("index")]
        parts.append(
            {
                "cluster": name,
                "set": text(s.name for s in chosen),
                "description": text(s.description for s in chosen),
                **found,
            }
        )
    return stack("hit", parts)
