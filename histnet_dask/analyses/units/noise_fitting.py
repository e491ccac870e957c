"""Estimating each layer's noise from a sample of the tests that condition on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from histnet_dask.analyses.units import noise, structure
from histnet_dask.analyses.units.design import nan_mean
from histnet_dask.analyses.units.experiment import Multiome
from histnet_dask.analyses.units.lookalikes import Effort
from histnet_dask.analyses.units.model import UnitModel
from histnet_dask.analyses.units.options import UnitsOptions
from histnet_dask.analyses.units.structure import Features, Tests
from histnet_dask.analyses.units.verdicts import shapes, significance
from histnet_dask.stats.testing import fisher_z

_MAX_UNITS = 2500
_MAX_TESTS = 5000
#: A few large units would otherwise be the whole sample.
_MAX_FEATURES = 40
#: Features of low, middle and high variance are estimated apart, where each group has this many tests.
_TESTS_A_GROUP = 400
_MAX_GROUPS = 3
#: Without noise, look-alikes violate about this many times fewer tests than alpha.
_SLACK = 1.15


@dataclass(frozen=True)
class _TestBatch:
    given: np.ndarray
    regressions: noise.Regressions
    pcor: np.ndarray
    #: The Fisher z at which each is violated, and its kind by number.
    limit: np.ndarray
    kind: np.ndarray

    def some(self, tests: np.ndarray) -> "_TestBatch":
        regressions = self.regressions.some(tests)
        return _TestBatch(self.given[tests], regressions, self.pcor[tests], self.limit[tests], self.kind[tests])

    def shift(self, shares: np.ndarray, amount: float) -> np.ndarray:
        """Where each feature has this `amount` of its share of noise."""
        return self.regressions.shift(np.minimum(amount * noise.of_members(shares, self.given), noise.MAX_NOISE))


def _sources(experiment: Multiome) -> Iterator[tuple[tuple[int, int], Iterator[tuple[int, int, Features]]]]:
    """The tests of some units, and then of some coupled pairs, in the order of their keys."""
    units = experiment.units
    keys = experiment.unit_keys
    small = [u for u in np.argsort(keys).tolist() if len(units[u].features) <= _MAX_FEATURES][:_MAX_UNITS]
    for u in small:
        yield (u, u), structure.independencies(units[u], experiment.parents, experiment.is_wide)
    if experiment.is_wide:
        return
    chosen = set(small)
    pairs = [pair for pair in structure.sharing(units)[0] if pair[0] in chosen or pair[1] in chosen]
    for a, b in sorted(pairs, key=lambda pair: int(keys[pair[0]] ^ keys[pair[1]]))[:_MAX_UNITS]:
        yield (a, b), structure.couplings(units[a], units[b], experiment.parents, experiment.keys)


def _sample(experiment: Multiome) -> list[Tests]:
    """For each layer but the last, tests that condition on it."""
    samples = [Tests() for _ in experiment.layers[1:]]
    layer_of = experiment.layer_of.tolist()
    for units, found in _sources(experiment):
        wanted = [j for j, tests in enumerate(samples) if len(tests) < _MAX_TESTS]
        if not wanted:
            break
        conditional = [test for test in found if test[2]]
        for j in wanted:
            samples[j].add(units, (test for test in conditional if layer_of[test[2][0]] == j))
    return samples


def _batches(model: UnitModel, tests: Tests, options: UnitsOptions) -> Iterator[_TestBatch]:
    experiment = model.experiment
    units, x, y, _ = tests.arrays
    effort = Effort(refined=False, limits=True)
    kinds = experiment.layer_of[x] * len(experiment.layers) + experiment.layer_of[y]
    for some, members, possible in shapes(model, tests):
        fit = experiment.condition(members, matrix=possible)
        if fit.correlations is not None:
            p, limit = significance(experiment, fit, fit.pcor, members[:, -2:], units[some], options, effort)
            regressions = noise.Regressions.of(fit.correlations)
            batch = _TestBatch(members[:, :-2], regressions, fit.pcor, fisher_z(limit), kinds[some])
            yield batch.some(np.flatnonzero(~np.isnan(p) & (limit > 0)))


def _most_noise(experiment: Multiome) -> np.ndarray:
    """Each feature's share of variance that could be noise: that between replicates, or else all."""
    design = experiment.design
    if not design.replicated:
        return np.ones(len(experiment.ids))
    centred = design.centred(experiment.placed)
    within = np.sum(design.detrended(centred) ** 2, axis=1) / (len(design.times) - design.at_time.shape[1])
    return np.minimum(1, within / np.maximum(centred**2 @ design.weights, 1e-300))


def _amount(batches: list[_TestBatch], possible: np.ndarray) -> float:
    """How much of the `possible` noise these tests show. Their limits are those of an alpha of a half."""

    def shifts(amount: float) -> np.ndarray:
        return np.concatenate([batch.shift(possible, amount) for batch in batches])

    pcor = np.concatenate([batch.pcor for batch in batches])
    deviation = np.concatenate([batch.limit for batch in batches]) / ndtri(0.75)
    return noise.estimate(shifts, pcor, deviation, 1.5)


def _shares(batches: list[_TestBatch], possible: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Each feature's share of noise, from the tests that condition on features of about its variance."""
    count = len(possible)
    # A test belongs to the group of the member of S whose noise would shift it most.
    leaders = []
    for batch in batches:
        influence = np.abs(batch.regressions.slopes.prod(axis=2))
        leaders.append(batch.given[np.arange(len(influence)), influence.argmax(axis=1)] % count)
    every = np.concatenate(leaders)
    groups = int(np.clip(len(every) // _TESTS_A_GROUP, 1, _MAX_GROUPS))
    group_of = np.searchsorted(np.quantile(variance[every], np.arange(1, groups) / groups), variance)
    amounts = np.zeros(groups)
    for group in np.unique(group_of[every]):
        chosen = [batch.some(group_of[led] == group) for batch, led in zip(batches, leaders, strict=True)]
        amounts[group] = _amount(chosen, possible)
    return np.minimum(amounts[group_of] * possible, noise.MAX_NOISE)


def _part_needed(batches: list[_TestBatch], shares: np.ndarray, alpha: float) -> float:
    """The least part of the noise that, once allowed for, leaves no kind of test violated more often than alpha.

    Look-alikes leave slack, and to allow for all of the noise on top of that would cost power. The violations that are
    seen include the real ones, so it is also enough that few are to be expected of the noise.
    """
    pcor = np.concatenate([batch.pcor for batch in batches])
    limit = np.concatenate([batch.limit for batch in batches])
    kind = np.concatenate([batch.kind for batch in batches])

    def shifts(part: float) -> np.ndarray:
        return np.concatenate([batch.shift(shares, part) for batch in batches])

    whole = shifts(1)
    for part in np.arange(10) / 10:
        allowed = shifts(part)
        seen = np.bincount(kind, np.abs(fisher_z(pcor)) - noise.allowance(pcor, allowed) > limit)
        expected = np.bincount(kind, noise.chance_of_violation(whole, allowed, limit, alpha))
        if (np.minimum(seen, expected / _SLACK) <= alpha * np.bincount(kind)).all():
            return float(part)
    return 1.0


def with_noise(model: UnitModel, options: UnitsOptions) -> UnitModel:
    """The model with the noise of every layer that enough tests condition on."""
    if options.noise == "none":
        return model
    experiment = model.experiment
    possible = _most_noise(experiment)
    variance = nan_mean(experiment.design.centred(experiment.placed) ** 2).astype(np.float32)
    estimated, allowed = np.zeros((2, len(experiment.ids)))
    medians = {}
    for layer, tests in enumerate(_sample(experiment)):
        batches = list(_batches(model, tests, options.model_copy(update={"alpha": 0.5})))
        if sum(len(batch.pcor) for batch in batches) < noise.MIN_TESTS:
            continue
        in_layer = experiment.layer_of == layer
        shares = _shares(batches, possible, variance) * in_layer
        medians[experiment.layers[layer]] = round(float(np.median(shares[in_layer & experiment.in_unit])), 4)
        if shares.any():
            estimated += shares
            allowed += shares * _part_needed(list(_batches(model, tests, options)), shares, options.alpha)
    return replace(model, noise=estimated, allowed_noise=allowed, layer_noise=medians)
