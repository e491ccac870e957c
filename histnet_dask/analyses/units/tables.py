"""From columns of numbers to the result's tables, with names for features, units and conditions."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.analyses.units import comparisons, complexes, counts, statuses
from histnet_dask.analyses.units.differences import difference
from histnet_dask.analyses.units.discoveries import q_values
from histnet_dask.analyses.units.experiment import Columns, Multiome
from histnet_dask.analyses.units.files import Knowledge
from histnet_dask.analyses.units.links import rows
from histnet_dask.analyses.units.options import UnitsOptions
from histnet_dask.analyses.units.permuting import Permuter
from histnet_dask.analyses.units.schema import SCHEMA
from histnet_dask.analyses.units.verdicts import VERDICTS, VIOLATED
from histnet_dask.stats.isoforms import APPRIS_LABELS
from histnet_dask.stats.tables import stack, table, text

#: These are in the order of units, so that a query for one need not read them all.
_BY_UNIT = ("links", "units", "nodes")


@dataclass(frozen=True)
class Findings:
    """What is found both of the real units and of shuffled ones."""

    links: Columns
    #: A row for each kind of link.
    support: Columns
    statuses: Columns
    dominant: Columns
    noise: dict[str, float]

    def as_control(self) -> "Findings":
        """Without the rows of links, of which a control needs only the counts."""
        return replace(self, links={})


@dataclass(frozen=True)
class Outcome:
    """All that was computed of one condition."""

    experiment: Multiome
    knowledge: Knowledge
    rng: np.random.Generator
    found: Findings
    control: Findings
    tests: Columns
    coupled: Columns
    subunit_tests: Columns
    #: Each pair of units with its complex.
    subunits: dict[tuple[int, int], str]
    coupled_pairs: set[tuple[int, int]]
    hubs: list[int]
    strengths: Columns


@dataclass(frozen=True)
class Part:
    """One condition's share of the result, but for the tables of its tests."""

    tables: dict[str, xr.Dataset]
    facts: dict[str, Any]


def of_condition(outcome: Outcome, options: UnitsOptions) -> Part:
    experiment = outcome.experiment
    tests = outcome.tests
    # The paper's way draws a random protein for each unit. Otherwise the shuffled units serve.
    stars = {"explained_random": outcome.control.dominant["explained"]} | outcome.found.dominant
    compared, optional = _compared(outcome, stars, options)
    balance, curves = counts.balance(tests, options.alpha)
    found = {
        "units": _units(outcome, options),
        "statuses": _statuses(outcome),
        "links": table("link", **_ends(experiment, outcome.found.links), **_declared("links", outcome.found.links)),
        "support": _support(outcome),
        "summary": stack("row", counts.by_kind(experiment, tests, options.alpha)),
        "nodes": table("node", **counts.by_node(experiment, tests, options.alpha)),
        "candidates": _candidates(experiment, tests),
        "dominant": _dominant(experiment, stars, outcome.knowledge),
        "comparisons": compared,
        "balance": stack("row", balance),
        "curves": stack("point", curves),
        "normality": stack("row", experiment.normality),
    }
    facts = experiment.facts | {
        "notes": outcome.knowledge.notes,
        "hubs": list(experiment.ids[outcome.hubs]),
        "coupled": len(outcome.coupled["verdict"]),
        "coupled_violated": int((outcome.coupled["verdict"] == VIOLATED).sum()),
        "noise": outcome.found.noise,
        "lags": len(experiment.half_lives) > 1,
        "dominant_shuffled": int((outcome.control.dominant["dominant"] >= 0).sum()),
    }
    return Part(found | optional, facts)


def merged(parts: dict[str, dict[str, xr.Dataset]]) -> dict[str, xr.Dataset]:
    """The conditions' tables as one each, with the column `condition`."""
    tables = {}
    for name in dict.fromkeys(name for part in parts.values() for name in part):
        pieces = {condition: part[name] for condition, part in parts.items() if name in part}
        (dimension,) = next(iter(pieces.values())).dims
        columns = {"condition": np.repeat(text(pieces), [piece.sizes[dimension] for piece in pieces.values()])}
        for column in SCHEMA[name].columns.keys() - {"condition"}:
            values = [piece[column].values for piece in pieces.values()]
            columns[column] = np.concatenate(values) if len(values) > 1 else values[0]
        if len(pieces) > 1 and name in _BY_UNIT:
            columns = rows(columns, np.argsort(columns["unit"], kind="stable"))
        tables[name] = table(str(dimension), **{column: columns[column] for column in SCHEMA[name].columns})
        if name in _BY_UNIT:
            tables[name].attrs["sorted_by"] = "unit"
    return tables


def differences(pairs: list[tuple[tuple[str, Outcome], tuple[str, Outcome]]], options: UnitsOptions) -> xr.Dataset:
    """For each pair of named conditions, the links that both have. The least p first."""
    parts = []
    for (name, one), (other_name, other) in pairs:
        ends = [pd.DataFrame(_ends(each.experiment, each.found.links)) for each in (one, other)]
        shared = ends[0].reset_index().merge(ends[1].reset_index(), on=list(ends[0]), suffixes=("", "_other"))
        found = difference(
            rows(one.strengths, shared["index"].to_numpy()), rows(other.strengths, shared["index_other"].to_numpy())
        )
        part = {column: shared[column].to_numpy(object) for column in ends[0]}
        part |= {"condition": text([name] * len(shared)), "other": text([other_name] * len(shared))}
        parts.append(part | found)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    columns["q"] = q_values(columns["p"], pd.factorize(columns["kind"])[0])
    columns["differs"] = columns["q"] <= options.fdr
    return table("link", **rows(columns, np.argsort(columns["p"], kind="stable")))


def _declared(name: str, found: Columns) -> Columns:
    """The columns of numbers that the table has."""
    return {column: found[column] for column, (kind, _) in SCHEMA[name].columns.items() if kind != "text"}


def _kinds_of_links(experiment: Multiome) -> np.ndarray:
    """By the mark of their parents."""
    layers = experiment.layer_of[np.unique(experiment.mark_of, return_index=True)[1]]
    return text(f"{mark}-{experiment.layers[j + 1]}" for mark, j in zip(experiment.marks[:-1], layers, strict=False))


def _ends(experiment: Multiome, found: Columns) -> Columns:
    codes, kinds = counts.kind_codes(experiment, found)
    if "mark" in found:
        codes, kinds = found["mark"], _kinds_of_links(experiment)
    names = experiment.names[found["unit"]]
    if "other" in found:
        two = found["unit"] != found["other"]
        names[two] += ";" + experiment.names[found["other"][two]]
    return {"unit": names, "kind": kinds[codes], "x": experiment.ids[found["x"]], "y": experiment.ids[found["y"]]}


def with_q(experiment: Multiome, tests: Columns) -> Columns:
    return tests | {"q": q_values(tests["p"], counts.kind_codes(experiment, tests)[0])}


def named_tests(experiment: Multiome, tests: Columns) -> Columns:
    """From tests `with_q`."""
    words = {"given": tests["given"], "verdict": VERDICTS[tests["verdict"]]}
    return _ends(experiment, tests) | _declared("tests", tests) | words


def _units(outcome: Outcome, options: UnitsOptions) -> xr.Dataset:
    found = outcome.found.statuses
    meanings = statuses.meanings(outcome.experiment.layers)
    return table(
        "row",
        **counts.by_unit(outcome.experiment, outcome.tests, options.alpha),
        **counts.links_by_unit(outcome.experiment, outcome.found.links),
        **found,
        meaning=text(meanings[status] for status in found["status"]),
        names=text(outcome.knowledge.synonyms),
    )


def _statuses(outcome: Outcome) -> xr.Dataset:
    meanings = statuses.meanings(outcome.experiment.layers)
    real, shuffled = (
        np.array([np.sum(each.statuses["status"] == status) for status in meanings])
        for each in (outcome.found, outcome.control)
    )
    columns = {"status": text(meanings), "meaning": text(meanings.values()), "units": real, "shuffled": shuffled}
    is_reversed, in_doubt = outcome.found.support["reversed"], outcome.found.support["may_be_reversed"]
    can_occur = (columns["status"] != statuses.CHANGES_FIRST) | is_reversed.any()
    can_occur &= (columns["status"] != statuses.IN_DOUBT) | (in_doubt & ~is_reversed).any()
    return table("row", **rows(columns, can_occur))


def _support(outcome: Outcome) -> xr.Dataset:
    kinds = _kinds_of_links(outcome.experiment)[outcome.found.support["mark"]]
    shuffled = {f"{name}_shuffled": values for name, values in outcome.control.support.items()}
    return table("row", kind=kinds, **_declared("support", outcome.found.support | shuffled))


def _candidates(experiment: Multiome, tests: Columns) -> xr.Dataset:
    which, q = counts.candidates(experiment, tests)
    found = rows(tests, which)
    return table("test", **_ends(experiment, found), **_declared("candidates", found | {"q": q}))


def _dominant(experiment: Multiome, stars: Columns, knowledge: Knowledge) -> xr.Dataset:
    ids = np.append(experiment.ids, "")
    ranks = np.full(len(experiment.ids), -1) if knowledge.ranks is None else knowledge.ranks
    return table(
        "row",
        **_declared("dominant", stars),
        **{name: ids[stars[name]] for name in ("dominant", "best_correlated", "most_abundant")},
        unit=experiment.names[stars["unit"]],
        appris=text([*APPRIS_LABELS, ""])[np.append(ranks, -1)[stars["dominant"]]],
    )


def _complexes(outcome: Outcome, names: np.ndarray) -> xr.Dataset:
    tests = outcome.subunit_tests
    means = complexes.mean_vectors(outcome.experiment, -2)
    pairs = zip(tests["unit"].tolist(), tests["other"].tolist(), strict=True)
    return table(
        "test",
        **named_tests(outcome.experiment, tests),
        complex=names,
        transcript_r=np.einsum("ij,ij->i", means[tests["unit"]], means[tests["other"]]),
        coupled=np.array([pair in outcome.coupled_pairs for pair in pairs], bool),
    )


def _compared(outcome: Outcome, stars: Columns, options: UnitsOptions) -> tuple[xr.Dataset, dict[str, xr.Dataset]]:
    """The table `comparisons`, and those that the optional files give."""
    experiment = outcome.experiment
    knowledge = outcome.knowledge
    tests = outcome.tests
    chance = Permuter(deepcopy(outcome.rng), by_unit=options.permute == "units")
    optional = {}
    found = [
        *comparisons.null_models(tests, chance),
        *comparisons.dominance(experiment, stars, knowledge.ranks, options.dominant == "any", chance),
    ]
    if knowledge.ranks is not None:
        found += comparisons.appris(experiment, tests, knowledge.ranks, chance)
    if knowledge.bound is not None:
        names = ("unit", "other", "x", "y", "verdict")
        both = {name: np.concatenate([tests[name], outcome.coupled[name]]) for name in names}
        found += comparisons.factors(experiment, both, knowledge.bound, chance)
    if knowledge.sets:
        optional["gene_sets"] = stack("row", list(comparisons.set_rates(experiment, tests, knowledge.sets, chance)))
        groups = comparisons.groups_of_units(experiment, tests)
        if options.preset != "paper":
            groups |= comparisons.groups_by_status(outcome.found.statuses["status"])
        optional["enrichment"] = stack("row", list(comparisons.enriched(groups, knowledge.sets)))
    if knowledge.complexes is not None:
        pairs = zip(outcome.subunit_tests["unit"].tolist(), outcome.subunit_tests["other"].tolist(), strict=True)
        complex_names = text(outcome.subunits[pair] for pair in pairs)
        found += complexes.compare_subunits(experiment, outcome.subunit_tests, complex_names != "", chance)
        optional["complexes"] = _complexes(outcome, complex_names)
    compared = stack("row", found)
    return compared.assign(q=("row", q_values(compared["p"].values))), optional
