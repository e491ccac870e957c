"""The graph that takes a series to the tests of its units."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.results import analysis_function
from histnet_dask.analyses.units import (
    ANALYSIS,
    cells,
    changes,
    complexes,
    dominant,
    links,
    statuses,
    structure,
    support,
    tables,
)
from histnet_dask.analyses.units.conditions import Condition, covariate_names, split_conditions
from histnet_dask.analyses.units.differences import strengths
from histnet_dask.analyses.units.experiment import Columns, Multiome, assemble
from histnet_dask.analyses.units.files import read_knowledge
from histnet_dask.analyses.units.layers import prepare_layer
from histnet_dask.analyses.units.listing import lazy_tests
from histnet_dask.analyses.units.model import UnitModel
from histnet_dask.analyses.units.noise_fitting import with_noise
from histnet_dask.analyses.units.options import UnitsOptions
from histnet_dask.analyses.units.structure import Tests
from histnet_dask.analyses.units.tables import Findings, Outcome
from histnet_dask.analyses.units.verdicts import run_tests
from histnet_dask.clusters.graph import constant, kept, run, task
from histnet_dask.errors import HistnetError
from histnet_dask.passes.series import MAX_LINKS, whole
from histnet_dask.stats.tables import result, text

MAX_TESTS = 20_000_000
_TESTS_A_TASK = 45_000


@analysis_function(ANALYSIS)
def units(series: xr.DataTree, options: UnitsOptions) -> xr.DataTree:
    """Each unit's status (`units`), the tests of its edges (`links`) and of those that it lacks (`tests`), and checks.

    `series` is from `read_series` or `open_store(path)["series/NAME"]`. Each condition is analysed alone, and
    `differences` compares their links.
    """
    found = _with_lazy_tests(series, options)
    for name, tests in run("Listing tests", {name: found[name].to_dataset() for name in ("tests", "coupled")}).items():
        found[name] = xr.DataTree(tests)
    return found


def from_store(inputs: Inputs, names: Sequence[str], options: dict[str, Any]) -> xr.DataTree:
    """As `units`, but the tables of tests stay with the workers, which will write them."""
    return analysis_function(ANALYSIS)(_with_lazy_tests)(inputs.series(names[0]), **options)


def _with_lazy_tests(series: xr.DataTree, options: UnitsOptions) -> xr.DataTree:
    if not isinstance(series, xr.DataTree) or "layers" not in series.attrs or "links" not in series.children:
        raise HistnetError("units takes a series, as read_series and open_store(path)['series/NAME'] give.")
    if (count := series.children["links"].sizes["link"]) > MAX_LINKS:
        raise HistnetError(f"The series has {count:,} links, and the limit is {MAX_LINKS:,}. Import it with fewer.")
    conditions = split_conditions(series, options)
    compared = len(conditions) > 1
    outcomes = {each.name: _analyse(series, each, options, compared) for each in conditions}

    # Dask holds a kept value only for tasks that take it directly, and not within a list or a dict.
    every = task(_by_condition, list(outcomes), *outcomes.values())
    how = constant(options)
    graph = {name: task(tables.of_condition, outcome, how) for name, outcome in outcomes.items()}
    parts, differences = run("Summarising", [graph, task(_differences, every, how) if compared else None])
    merged = tables.merged({name: part.tables for name, part in parts.items()})
    merged["tests"] = lazy_tests(every, "tests", int(merged["units"]["tests"].sum()))
    merged["coupled"] = lazy_tests(every, "coupled", sum(part.facts["coupled"] for part in parts.values()))
    if compared:
        merged["differences"] = differences
    by_condition = {name: part.facts for name, part in parts.items()}
    facts = by_condition[conditions[0].name] | {
        "seed": options.seed,
        "units": len(set(merged["units"]["unit"].values)),
        "samples": sum(each["samples"] for each in by_condition.values()),
        "cohort": conditions[0].design.cohort,
        "hours": bool(series.attrs.get("hours")),
        "covariates": covariate_names(series),
        "conditions": by_condition,
    }
    return result(facts, **{name: merged[name] for name in ANALYSIS.schema if name in merged})


def _by_condition(names: list[str], *outcomes: Outcome) -> dict[str, Outcome]:
    return dict(zip(names, outcomes, strict=True))


def _differences(outcomes: dict[str, Outcome], options: UnitsOptions) -> xr.Dataset:
    return tables.differences(list(combinations(outcomes.items(), 2)), options)


def _analyse(series: xr.DataTree, condition: Condition, options: UnitsOptions, compared: bool) -> Delayed:
    """A task that gives the Outcome, which stays where it is computed."""
    shared = kept(_experiment(series, condition, options))
    experiment: Multiome = run("Preparing layers", shared)
    knowledge = read_knowledge(experiment, options)
    rng = np.random.default_rng(options.seed)
    pairs, hubs = ([], []) if experiment.is_wide else structure.sharing(experiment.units)
    subunits = complexes.subunit_pairs(knowledge.complexes or [], len(experiment.units), rng)

    within = [_tests_within(unit, experiment.is_wide) for unit in experiment.units]
    across = [1 + len(experiment.units[a].layers[1]) * len(experiment.units[b].layers[1]) for a, b in pairs]
    if sum(within) + sum(across) > MAX_TESTS:
        raise HistnetError(
            f"These units imply about {sum(within) + sum(across):,} tests, and the limit is {MAX_TESTS:,}. "
            "Check the links, or lower --max-unit."
        )
    how = constant(options)
    # A link costs about as much as four tests.
    by_links = list(_batches([4 * len(unit.features) for unit in experiment.units]))
    by_units = list(_batches([len(unit.features) for unit in experiment.units]))
    model, real = _findings(shared, by_links, by_units, how)
    # Noise shifts nothing where no link is real, so the control need not estimate it.
    plainly = constant(options.model_copy(update={"noise": "none"}))
    _, shuffled = _findings(task(Multiome.shuffled, shared), by_links, by_units, plainly)
    graph = [
        [task(_within, model, some, how) for some in _batches(within)],
        _pair_tasks(structure.couplings, model, pairs, across, how),
        _pair_tasks(structure.between_tops, model, list(subunits), [1] * len(subunits), how),
        [task(strengths, model, some) for some in by_links if compared],
        [real, task(Findings.as_control, shuffled)],
        [task(_kinetics, model, some) for some in by_links],
    ]
    known = partial(Outcome, knowledge=knowledge, rng=rng, subunits=subunits, coupled_pairs=set(pairs), hubs=hubs)
    return kept(task(_outcome, constant(known), shared, *graph), "Testing")


def _tests_within(unit: structure.Unit, is_wide: bool) -> int:
    """About how many."""
    return len(unit.features) * sum(map(len, unit.layers[2:])) if is_wide else len(unit.features) ** 2 // 2


def _outcome(
    known: Callable[..., Outcome],
    experiment: Multiome,
    tests: list[Columns],
    coupled: list[Columns],
    of_subunits: list[Columns],
    link_strengths: list[Columns],
    findings: list[Findings],
    half_lives: list[Columns],
) -> Outcome:
    return known(
        experiment=experiment,
        found=replace(findings[0], links=findings[0].links | _joined(half_lives)),
        control=findings[1],
        tests=tables.with_q(experiment, _joined(tests)),
        coupled=tables.with_q(experiment, _joined(coupled)),
        subunit_tests=tables.with_q(experiment, _joined(of_subunits)),
        strengths=_joined(link_strengths) if link_strengths else {},
    )


def _experiment(series: xr.DataTree, condition: Condition, options: UnitsOptions) -> Delayed:
    """A task reads each layer whole, since its normalisation and look-alikes need it all. Cells are pooled first."""
    layers, how, design = series.attrs["layers"], constant(options), constant(condition.design)
    read = partial(whole, series)
    edges = task(_links, *(read("links", name) for name in ("layer", "source", "target", "distance")))
    if scales := cells.scales_of(series, condition, options):
        usable, design, of_cells = cells.pooled(series, condition, scales, edges, options)
    else:
        of_cells = None
        usable = [
            task(
                prepare_layer,
                name,
                *(read(name, part) for part in ("feature", "mark", "value")),
                constant(own),
                design,
                how,
            )
            for name, own in condition.samples.items()
        ]
    unit_of = read(layers[-1], "unit")
    return task(assemble, usable, edges, unit_of, design, condition.half_lives, options.max_unit, of_cells)


def _links(layer: np.ndarray, source: np.ndarray, target: np.ndarray, distance: np.ndarray | None) -> Columns:
    distance = np.full(len(layer), np.nan) if distance is None else distance
    return {"layer": text(layer), "source": text(source), "target": text(target), "distance": distance}


def _findings(
    experiment: Delayed, by_links: list[range], by_units: list[range], options: Delayed
) -> tuple[Delayed, Delayed]:
    """The links give the lags, the lags and the noise give the model, and the model the statuses. Also the model."""
    tested = [task(links.links_of_units, experiment, some, options) for some in by_links]
    model = task(_model, experiment, tested, options)
    gain = task(_gain, model)
    evidence = [task(statuses.evidence, model, some, gain, options) for some in by_units]
    contenders = [task(dominant.contenders, model, some, options) for some in by_units]
    checks = task(_checks, model, options)
    return model, task(_decided, model, evidence, contenders, checks, options)


def _model(experiment: Multiome, tested: list[Columns], options: UnitsOptions) -> UnitModel:
    return with_noise(UnitModel.of(experiment, support.with_support(experiment, _joined(tested), options.fdr)), options)


def _gain(model: UnitModel) -> float:
    return changes.greatest_gain(model.experiment, model.links)


def _checks(model: UnitModel, options: UnitsOptions) -> Columns:
    return support.checks(model.experiment, model.links, options)


def _kinetics(model: UnitModel, among: range) -> Columns:
    return support.kinetics(model.experiment, model.links_of(among))


def _decided(
    model: UnitModel, evidence: list[Columns], contenders: list[Columns], checks: Columns, options: UnitsOptions
) -> Findings:
    return Findings(
        links=model.links,
        support=support.support(model.links) | checks,
        statuses=statuses.decided(_joined(evidence), model.links, options.fdr),
        dominant=dominant.called(_joined(contenders), options),
        noise=model.layer_noise,
    )


def _batches(work: Sequence[int]) -> Iterator[range]:
    """Runs of about _TESTS_A_TASK tests, and at least one run. A large unit is alone in its run."""
    first = 0
    held = 0
    for i, size in enumerate(work):
        if held and held + size > _TESTS_A_TASK:
            yield range(first, i)
            first = i
            held = 0
        held += size
    yield range(first, len(work))


def _within(model: UnitModel, among: range, options: UnitsOptions) -> Columns:
    tests = Tests()
    for u in among:
        tests.add(
            (u, u),
            structure.independencies(model.experiment.units[u], model.experiment.parents, model.experiment.is_wide),
        )
    return run_tests(model, tests, options)


def _pair_tasks(
    rule: Callable[..., Any], model: Delayed, pairs: list[tuple[int, int]], work: list[int], options: Delayed
) -> list[Delayed]:
    return [task(_between, model, rule, np.array(pairs[some.start : some.stop]), options) for some in _batches(work)]


def _between(model: UnitModel, rule: Callable[..., Any], pairs: np.ndarray, options: UnitsOptions) -> Columns:
    experiment = model.experiment
    tests = Tests()
    for a, b in pairs.tolist():
        tests.add((a, b), rule(experiment.units[a], experiment.units[b], experiment.parents, experiment.keys))
    return run_tests(model, tests, options)


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
