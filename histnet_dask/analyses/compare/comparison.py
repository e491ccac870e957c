"""The graph that compares the networks of several datasets, or of several settings on one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.analyses.compare import ANALYSIS
from histnet_dask.analyses.compare.consensus import Edges, consensus
from histnet_dask.analyses.compare.options import CompareOptions
from histnet_dask.analyses.compare.overlap import is_exact, overlap_log10_p, shared_counts
from histnet_dask.analyses.compare.pairing import tested_differences
from histnet_dask.analyses.results import Data, analysis_function, as_source
from histnet_dask.analyses.spcn.files import cross_reactions
from histnet_dask.analyses.spcn.fitting import Network, fit, group_count, usable_part
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.significance import by_strength, pairs_of, strongest_first
from histnet_dask.clusters.graph import constant, run, task
from histnet_dask.clusters.together import together
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.passes.blocking import choose_blocks
from histnet_dask.passes.selection import Usable, scored_alike
from histnet_dask.passes.source import Source
from histnet_dask.stats.blocks import Blocks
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

    Results of `bayes` for members give the table `arrows` instead, and take only the option `agree`.
    """
    fits = _fit_all(_members(members, options), options)
    common = set.intersection(*(set(network.facts["variables"]) for network in fits.values()))
    within = {name: _pairs_among(network.usable.names, common) for name, network in fits.items()}
    edges = {
        name: network.edges if within[name].all() else {c: v[within[name]] for c, v in network.edges.items()}
        for name, network in fits.items()
    }

    agreed = consensus(edges, options.agree)
    differences, allowed = tested_differences(fits, within, edges, options)
    facts = {
        "allowed_for": allowed,
        "seed": options.seed,
        "variables": sorted(common),
        "networks": {name: network.facts for name, network in fits.items()},
    }
    return result(
        facts,
        edges=stack("pair", [{"network": name, **strongest_first(each, "pcor")} for name, each in edges.items()]),
        overlap=_overlap(edges),
        consensus=table("pair", **strongest_first(agreed, "pcor")),
        differences=differences,
        artefacts=_artefacts(fits),
    )


def _pairs_among(names: list[str], wanted: set[str]) -> np.ndarray:
    is_wanted = np.array([name in wanted for name in names])
    return pairs_of(np.outer(is_wanted, is_wanted))


@dataclass(frozen=True)
class _Member:
    source: Source
    options: NetworkOptions

    def without(self, names: set[str]) -> "_Member":
        exclude = tuple(name for name in self.source.variables if name in names or name in self.options.exclude)
        return _Member(self.source, self.options.model_copy(update={"exclude": exclude}))


def _members(members: Mapping[str, Any], options: CompareOptions) -> dict[str, _Member]:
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


def _fit_all(members: dict[str, _Member], options: CompareOptions) -> dict[str, Network]:
    one_dataset = len({id(member.source) for member in members.values()}) == 1
    on_common = options.variables == "common" or (options.variables == "auto" and not one_dataset)
    held = [set(member.source.variables) - set(member.options.exclude) for member in members.values()]
    common = _common(members, held)
    flat: dict[str, set[str]] = {name: set() for name in members}
    # Leaving a variable out can restore rows, and losing rows can make another constant.
    while True:
        if on_common:
            members = {name: m.without(set(m.source.variables) - common) for name, m in members.items()}
        usable = together(lambda member: usable_part(member.source, member.options), members.values())
        for name, each in zip(members, usable, strict=True):
            flat[name] |= set(each.constant)
        common, before = _common(members, [set(each.names) for each in usable]), common
        if common == before or not on_common:
            break
    if (rows := len(common) * (len(common) - 1) * len(members) * (len(members) - 1) // 4) > MAX_ROWS:
        raise HistnetError(
            f"{len(members)} networks of {len(common)} variables make {rows:,} rows of differences, and the "
            f"limit is {MAX_ROWS:,}. Compare fewer at a time."
        )
    usable = [replace(each, constant=sorted(flat[name])) for name, each in zip(members, usable, strict=True)]
    usable = scored_alike(usable)
    groups = group_count(max(len(each.names) for each in usable), options)

    def fitted(member: _Member, own: Usable, blocks: Blocks) -> Network:
        return fit(own, blocks, groups, member.options, cross_reactions(member.options, member.source.variables))

    networks = together(fitted, members.values(), usable, choose_blocks(usable, options.blocks))
    return dict(zip(members, networks, strict=True))


def _common(members: dict[str, _Member], variables: list[set[str]]) -> set[str]:
    common = set.intersection(*variables)
    if len(common) < 2:
        each = "; ".join(f"{name} has {listing(sorted(own), 6)}" for name, own in zip(members, variables, strict=True))
        raise HistnetError(f"A comparison needs 2 variables in common, under the same names: {each}.")
    return common


def _overlap(edges: dict[str, Edges]) -> xr.Dataset:
    orders = {name: by_strength(each["pcor"]) for name, each in edges.items()}
    pool = len(next(iter(orders.values())))
    k = np.arange(1, pool + 1)
    curves = []
    for lists in sorted({2, len(edges)}):
        sets = list(combinations(edges, lists))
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
    for curve, log10_p in zip(curves, run("Testing overlaps", [own["log10_p"] for own in curves]), strict=True):
        curve["log10_p"] = log10_p
    return stack("step", curves)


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
    tables = {name: network.usable.artefacts() for name, network in fits.items()}
    return stack("run", [{"network": name} | {str(c): own[c].values for c in own} for name, own in tables.items()])
