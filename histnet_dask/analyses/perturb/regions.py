"""From an experiment's regions × marks to its effects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from histnet_dask.analyses.perturb.design import Aim, aims_of, controls_of, targeted
from histnet_dask.analyses.perturb.effects import PRIOR_FREEDOM, Effects, Estimates, log10_weights, q_values
from histnet_dask.analyses.perturb.libraries import GROUPS, Contrast, contrast
from histnet_dask.analyses.perturb.options import PerturbOptions
from histnet_dask.analyses.perturb.paths import Experiment, Relations
from histnet_dask.analyses.perturb.reading import Reading, condition_names
from histnet_dask.clusters.graph import run, task
from histnet_dask.passes.source import Source
from histnet_dask.stats.tables import text
from histnet_dask.stats.testing import t_log10_p

#: The least change of a level, as a log2 fold change; and of a pattern, in standard deviations.
LEAST_LEVEL, LEAST_PATTERN = 0.25, 0.05
#: Where any mark may be the one that a pattern follows, it must change by this much.
_LEAST_UNAIMED = 0.1
#: A level alone makes an arrow only if it changes this much, and so surely over all marks and conditions.
_LEVEL_OF_ARROW, _CHANCE_OF_ARROW = 1, 0.01
#: Without any replicates, so many effects show what libraries differ by.
_MIN_EFFECTS = 6


@dataclass(frozen=True)
class Pairing:
    #: By the name of each condition but the controls: the control that it is set against.
    controls: dict[str, str]
    sources: dict[str, Source]
    conditions: dict[str, str]


def pairing(sources: Mapping[str, Source], options: PerturbOptions) -> Pairing:
    """A condition's control is the one of its time, or else the earliest."""
    conditions = condition_names(sources)
    times = {name: source.dataset.attrs.get("time") for name, source in sources.items()}
    controls = sorted(controls_of(conditions, options, "the experiment"), key=lambda name: times[name] or 0)
    paired = {
        name: next((own for own in controls if times[own] == times[name]), controls[0])
        for name in sources
        if name not in controls
    }
    return Pairing(paired, dict(sources), conditions)


def _level_estimates(contrasts: list[Contrast], controls: list[str]) -> tuple[Estimates, bool]:
    """With the variance between libraries, of each mark and moderated by all. Also whether replicates showed it."""
    effect = np.array(
        [[a[0].mean() - b[0].mean() for b, a in zip(own.before, own.after, strict=True)] for own in contrasts]
    )
    weights = np.array(
        [[1 / a.shape[1] + 1 / b.shape[1] for b, a in zip(own.before, own.after, strict=True)] for own in contrasts]
    )
    sets = [
        *(own.after for own in contrasts),
        *{name: own.before for name, own in zip(controls, contrasts, strict=True)}.values(),
    ]
    squares = np.array([[len(own[0]) * own[0].var() for own in each] for each in sets])
    freedom = (np.array([[len(own[0]) - 1 for own in each] for each in sets]) * np.isfinite(squares)).sum(axis=0)
    squares = np.nansum(squares, axis=0)
    if freedom.any():
        prior = min(PRIOR_FREEDOM, freedom.sum())
        variance = (squares + prior * squares.sum() / freedom.sum()) / (freedom + prior)
        moderated = np.minimum(freedom + prior, freedom.sum()).astype(float)
        return Estimates(effect, np.sqrt(variance * weights), np.broadcast_to(moderated, effect.shape)), True
    known = np.abs(effect[np.isfinite(effect)])
    error = 1.48 * np.median(known) if len(known) >= _MIN_EFFECTS else np.nan
    return Estimates(effect, np.full(effect.shape, error), np.full(effect.shape, max(len(known) / 2, 1))), False


def _t_test(change: np.ndarray, error: np.ndarray) -> np.ndarray:
    return t_log10_p((change / error).ravel(), np.full(change.size, GROUPS - 1.0)).reshape(change.shape)


def _experiments(
    contrasts: dict[str, Contrast], aims: dict[str, Aim], levels: Estimates, moved: np.ndarray, fdr: float
) -> list[Experiment]:
    every = [(c, name, k) for c, name in enumerate(contrasts) for k in range(len(aims[name].measured))]
    if not every:
        return []
    totals = np.array([contrasts[name].by_target[:, k] for _, name, k in every])
    errors = np.array([contrasts[name].target_error[:, k] for _, name, k in every])
    responds = (q_values(_t_test(totals, errors)) <= fdr) & (np.abs(totals) >= LEAST_PATTERN)
    responds &= moved[[c for c, _, _ in every]]
    # A mark that needs the target everywhere loses its level and keeps its pattern.
    by_level = (levels.log10_p <= np.log10(_CHANCE_OF_ARROW / levels.effect.size)) & (
        np.abs(levels.effect) >= _LEVEL_OF_ARROW
    )
    found = []
    for (c, name, k), total, error, sure in zip(every, totals, errors, responds, strict=True):
        own, source = contrasts[name], aims[name].measured[k]
        # The share of each mark's enrichment that it gained.
        gained = np.array(
            [a[1].mean() / max(b[1].mean(), 1e-9) - 1 for b, a in zip(own.before, own.after, strict=True)]
        )
        gained = np.sign(levels.effect[c]) * np.clip(np.abs(gained), 0.2, 1)
        if len(aims[name].measured) == 1:
            only_level = by_level[c] & moved[c] & ~sure & (np.arange(len(total)) != source)
            total[only_level], error[only_level] = (
                gained[only_level],
                np.abs(gained * levels.error[c] / levels.effect[c])[only_level],
            )
            sure |= only_level
        total[source], error[source] = gained[source], 0
        found.append(
            Experiment(
                name,
                source,
                total,
                error,
                GROUPS - 1,
                sure,
                bool((moved[c, source] or sure.any()) and levels.log10_p[c, source] <= np.log10(fdr)),
            )
        )
    return found


def region_effects(sources: Mapping[str, Source], options: PerturbOptions) -> Effects:
    paired = pairing(sources, options)
    reading = Reading.of(paired.sources, next(iter(paired.controls.values())), options)
    declared = {name: source.dataset.attrs.get("target", "") for name, source in sources.items()}
    every_aim = aims_of(paired.conditions, declared, reading.variables, options)
    aims = {name: every_aim[name] for name in paired.controls}
    libraries = {name: reading.libraries(name) for name in {*paired.controls, *paired.controls.values()}}
    graph = [
        task(contrast, libraries[control], libraries[name], reading.kinds, aims[name].measured)
        for name, control in paired.controls.items()
    ]
    contrasts: list[Contrast] = run("Comparing conditions", graph)
    levels, replicated = _level_estimates(contrasts, list(paired.controls.values()))

    p = len(reading.variables)
    changes, errors = np.array([own.change for own in contrasts]), np.array([own.error for own in contrasts])
    is_target = targeted(aims, p)
    least = np.where(is_target, LEAST_PATTERN, _LEAST_UNAIMED)[:, None]
    of_pairs = np.nan_to_num(np.where(np.abs(changes) >= least, _t_test(changes, errors), 0))
    along = of_pairs.round(9).argmin(axis=2)
    reshaped = np.take_along_axis(changes, along[..., None], axis=2)[..., 0]
    of_pattern = np.minimum(of_pairs.min(axis=2) + np.log10(max(p - 1, 1)), 0)
    of_level = np.where(np.abs(levels.effect) < LEAST_LEVEL, np.maximum(levels.log10_p, np.log10(0.5)), levels.log10_p)
    # Each of the two tests gets half of the chance.
    log10_p = np.minimum(
        np.fmin(of_level, np.where(np.isfinite(changes).any(axis=2), of_pattern, np.nan)) + np.log10(2), 0
    )
    weights = log10_weights(is_target)
    q = q_values(log10_p - weights)
    moved = q <= options.fdr
    passing = (log10_p - weights)[moved].max(initial=-np.inf) + weights - np.log10(2) + 1e-9
    shown = of_pattern <= passing
    experiments = _experiments(dict(zip(aims, contrasts, strict=True)), aims, levels, moved, options.fdr)
    # A mark can be lost from some of its regions only, which changes its pattern more than its level.
    largest = np.nan_to_num(np.fmax.reduce(np.abs(changes) * (of_pairs <= passing[..., None]), axis=2))

    first = contrasts[0]
    facts: dict[str, Any] = {
        "shape": "regions",
        "controls": list(dict.fromkeys(paired.controls.values())),
        "unit": "log2 fold change where the mark is high, against "
        + ("a spike-in" if reading.has_spike_ins else "the other regions"),
        "least_effect": LEAST_PATTERN,
        "replicated": replicated,
        "no_instrument": list(text(reading.variables)[~np.all([own.usable for own in contrasts], axis=0)]),
        "rows_read": first.rows,
        **reading.facts(),
    }
    return Effects(
        reading.variables,
        aims,
        [min(own.shape[1] for own in each.after) for each in contrasts],
        levels,
        np.hypot(levels.effect, largest),
        q,
        moved,
        facts,
        reshaped=np.where(shown, reshaped, np.nan),
        along=np.where(shown, text(reading.variables)[along], ""),
        experiments=experiments,
        relations=Relations(first.cor, first.rows / 4),
    )
