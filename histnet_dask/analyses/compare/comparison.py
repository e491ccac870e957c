"""The recipe that compares the networks of several datasets, or of several settings on one."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.analyses.compare import ANALYSIS
from histnet_dask.analyses.compare.consensus import Edges, consensus
from histnet_dask.analyses.compare.contrasts import Contrasts, Standing, plan_contrasts
from histnet_dask.analyses.compare.options import CompareOptions
from histnet_dask.analyses.compare.overlap import is_exact, overlap_log10_p, shared_counts
from histnet_dask.analyses.compare.pairing import course_tables, sides_of, tested_differences
from histnet_dask.analyses.preparing import blocks_of, select_each
from histnet_dask.analyses.results import Data, analysis_function, as_source
from histnet_dask.analyses.spcn.files import cross_reactions
from histnet_dask.analyses.spcn.fitting import Fit, Network, fit_each, group_count, most_variables, require_rows
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.significance import by_strength, strongest_first
from histnet_dask.clusters.graph import constant, task
from histnet_dask.clusters.passes import Pass, compute, compute_each
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.passes.adjusting import INPUT
from histnet_dask.passes.cleaning import Surveyed, surveying
from histnet_dask.passes.selection import check_width, scored_alike
from histnet_dask.passes.source import Source
from histnet_dask.stats.expressions import both
from histnet_dask.stats.tables import result, stack, table, text

MAX_NETWORKS = 200
#: The overlap has a row for every k, for every two networks.
MAX_ROWS = 5_000_000
_NOT_FOR_ALL = {"exclude", "expression", *CompareOptions.model_fields.keys() - NetworkOptions.model_fields.keys()}


@analysis_function(ANALYSIS)
def compare(members: Mapping[str, Data], options: CompareOptions) -> xr.DataTree:
    """Tables `overlap`, `consensus`, `differences` and `edges` for two networks or more, by name.

    Each member is a dataset, or (dataset, options of its own): `{"rank": cd4, "log": (cd4, {"transform":
    "log"})}`. All members share the seed and the rule for blocks.
    An experiment, as `read_table` or `open_store` gives it, stands for its conditions and times. Times add the tables
    `course` and `trends`.

    Results of `bayes` for members give the table `arrows` instead, and take only the option `agree`.
    """
    parsed = _members(members, options)
    cells = {name: Standing.of(member.source.dataset.attrs) for name, member in parsed.items()}
    plan = plan_contrasts(cells, options.control)
    surveyed = compute_each(lambda member: surveying(member.source, member.options), parsed)
    datasets = {name: _identity(own.source) for name, own in surveyed.items()}
    fits = _fit_all(parsed, surveyed, len(set(datasets.values())) == 1, len(plan.pairs), options)
    common = set.intersection(*(set(network.usable.names) for network in fits.values()))
    sides = sides_of(fits, options)
    within = {name: side.among(common) for name, side in sides.items()}
    edges = {name: {c: values[within[name]] for c, values in own.edges.items()} for name, own in fits.items()}
    differences, allowed = tested_differences(fits, sides, datasets, common, plan, options)
    facts = {
        "allowed_for": allowed,
        "seed": options.seed,
        "variables": sorted(common),
        "networks": {name: network.facts for name, network in fits.items()},
        "controls": plan.controls,
        "unmatched": plan.unmatched,
        "no_batch_in_common": [
            list(pair) for pair in plan.pairs if _batches_apart(*(parsed[name].source for name in pair))
        ],
        "hours": all(member.source.dataset.attrs.get("hours") for name, member in parsed.items() if cells[name].time),
    }
    return result(
        facts,
        edges=stack("pair", [{"network": name, **strongest_first(each, "pcor")} for name, each in edges.items()]),
        overlap=compute(_overlap(edges, plan)),
        consensus=table("pair", **strongest_first(consensus(edges, options.agree), "pcor")),
        differences=differences,
        artefacts=_artefacts(fits),
        **course_tables(edges, sides, cells, common, plan, options),
    )


def _batches_apart(*sources: Source) -> bool:
    """Whether both have batches, and none in common. A shared control does not join them."""

    def batches(source: Source) -> set[str]:
        given, controls = (source.dataset.attrs.get(name, {}) for name in ("batches", "controls"))
        return {batch for track, (batch, _) in given.items() if batch and track not in controls}

    first, second = map(batches, sources)
    return bool(first and second and not first & second)


def _identity(source: Source) -> str:
    """Equal for copies of one dataset, in whatever order they have its variables."""
    content, stats = hashlib.sha256(str(source.rows).encode()), source.stats
    for j in np.argsort(source.variables):
        content.update(f"{source.variables[j]} {stats.zeros[j]} {stats.low[j]} {stats.high[j]}".encode())
        content.update(stats.sample[:, j].astype(np.float64).data)
    return content.hexdigest()


@dataclass(frozen=True)
class _Member:
    source: Source
    options: NetworkOptions

    def without(self, names: set[str]) -> "_Member":
        exclude = tuple(name for name in self.source.variables if name in names or name in self.options.exclude)
        return _Member(self.source, self.options.model_copy(update={"exclude": exclude}))


def _members(members: Mapping[str, Any], options: CompareOptions) -> dict[str, _Member]:
    if isinstance(members, xr.DataTree):
        members = {name: node for name, node in members.children.items() if "signal" in node}
    if not isinstance(members, Mapping) or not 2 <= len(members) <= MAX_NETWORKS:
        raise HistnetError(f"A comparison needs from 2 to {MAX_NETWORKS} datasets or results, each under its name.")
    if options.agree > len(members):
        raise HistnetError(f"--agree {options.agree} is more than the {len(members)} networks.")
    for_all = options.model_dump(include=options.model_fields_set - _NOT_FOR_ALL)
    sources: dict[int, Source] = {}
    parsed = {}
    for name, member in members.items():
        data, own = member if isinstance(member, tuple) else (member, {})
        if id(data) not in sources:
            sources[id(data)] = as_source(data, name)
        source = sources[id(data)]
        given = for_all | own | {"seed": options.seed, "blocks": options.blocks}
        if options.where and own.get("where") not in (None, options.where):
            given["where"] = both(own["where"], options.where, [*source.labels, *source.variables])
        elif options.where:
            given["where"] = options.where
        if options.expression in source.variables:
            given["expression"] = options.expression
        parsed[name] = _Member(source, NetworkOptions.parse(given)).without(set(options.exclude))
        for excluded in NetworkOptions.parse(given).exclude:
            source.index(excluded)
    known = {variable for source in sources.values() for variable in source.variables}
    for name in {*options.exclude, options.expression or ""} - known - {""}:
        raise unknown("variable", name, sorted(known), "The comparison")
    return parsed


def _fit_all(
    members: dict[str, _Member],
    surveyed: dict[str, Surveyed],
    one_dataset: bool,
    contrasts: int,
    options: CompareOptions,
) -> dict[str, Network]:
    on_common = options.variables == "common" or (options.variables == "auto" and not one_dataset)
    held = [set(member.source.variables) - set(member.options.exclude) for member in members.values()]
    common = _common(members, held)
    flat, scarce = ({name: set[str]() for name in members} for _ in range(2))
    # Leaving a variable out can restore rows, and losing rows can make another constant.
    while True:
        if on_common:
            members = {name: m.without(set(m.source.variables) - common) for name, m in members.items()}
        for member in members.values():
            check_width(member.source, member.options, most_variables(member.options))
        usable = select_each({name: replace(own, options=members[name].options) for name, own in surveyed.items()})
        for name, each in usable.items():
            require_rows(each, members[name].options, may_shrink=False)
            flat[name] |= set(each.constant)
            scarce[name] |= set(each.scarce)
        common, before = _common(members, [set(each.names) for each in usable.values()]), common
        if common == before or not on_common:
            break
    if (rows := len(common) * (len(common) - 1) // 2 * contrasts) > MAX_ROWS:
        raise HistnetError(
            f"{len(members)} networks of {len(common)} variables make {rows:,} rows of differences, and the "
            f"limit is {MAX_ROWS:,}. Compare fewer at a time, or each with a --control."
        )
    alike = scored_alike(
        [replace(each, constant=sorted(flat[name]), scarce=sorted(scarce[name])) for name, each in usable.items()]
    )
    groups = group_count(max(len(each.names) for each in alike), options)
    fits = {}
    for (name, member), own, blocks in zip(members.items(), alike, blocks_of(alike, options.blocks), strict=True):
        reactions = cross_reactions(member.options, member.source.variables)
        fits[name] = Fit(own, blocks, groups, member.options, reactions, compared=True)
    networks = fit_each(fits)
    # Taking an input's noise out of only some networks would be a difference.
    lacking = [name for name, own in networks.items() if INPUT not in own.facts["shared"]]
    if lacking and any(INPUT in own.facts["shared"] for own in networks.values()):
        networks |= fit_each({name: replace(fits[name], has_input=True) for name in lacking})
    return networks


def _common(members: dict[str, _Member], variables: list[set[str]]) -> set[str]:
    common = set.intersection(*variables)
    if len(common) < 2:
        each = "; ".join(f"{name} has {listing(sorted(own), 6)}" for name, own in zip(members, variables, strict=True))
        raise HistnetError(f"A comparison needs 2 variables in common, under the same names: {each}.")
    return common


def _overlap(edges: dict[str, Edges], plan: Contrasts) -> Pass[xr.Dataset]:
    """Of each two networks that are tested, and of all together."""
    orders = {name: by_strength(each["pcor"]) for name, each in edges.items()}
    pool = len(next(iter(orders.values())))
    k = np.arange(1, pool + 1)
    curves = []
    for lists in sorted({2, len(edges)}):
        sets: list[Any] = plan.pairs if lists == 2 else [tuple(edges)]
        shared = np.array([shared_counts([orders[name] for name in names]) for names in sets])
        curves.append(
            {
                "networks": np.repeat(text(map(";".join, sets)), pool),
                "k": np.tile(k, len(sets)),
                "shared": shared.ravel(),
                "overlap": (shared / k).ravel(),
                "expected": np.tile((k / pool) ** (lists - 1), len(sets)),
                "log10_p": _chances(lists, shared),
            }
        )

    def stacked(found: list[np.ndarray]) -> xr.Dataset:
        return stack("step", [curve | {"log10_p": log10_p} for curve, log10_p in zip(curves, found, strict=True)])

    return Pass("Testing overlaps", [curve["log10_p"] for curve in curves], stacked)


def _chances(lists: int, shared: np.ndarray) -> Delayed:
    """A task that gives log10 p for these sets of networks × k, flattened. Many sets share as many pairs."""
    pool = shared.shape[1]
    cases, which = np.unique((shared + np.arange(1, pool + 1) * (pool + 1)).ravel(), return_inverse=True)
    k, counts = np.divmod(cases, pool + 1)
    # A task takes a few hundred exact chances, or many more of the others.
    work = np.cumsum(np.where(is_exact(pool, k), 250, 1)) // 100_000
    parts = np.split(np.arange(len(k)), np.flatnonzero(np.diff(work)) + 1)
    found = [task(overlap_log10_p, pool, lists, constant(k[own]), constant(counts[own])) for own in parts]
    return task(np.take, task(np.concatenate, found), constant(which))


def _artefacts(fits: dict[str, Network]) -> xr.Dataset:
    tables = {name: network.tables["artefacts"] for name, network in fits.items()}
    return stack("run", [{"network": name} | {str(c): own[c].values for c in own} for name, own in tables.items()])
