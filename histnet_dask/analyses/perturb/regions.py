"""From an experiment's regions × marks to its effects."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from scipy.special import digamma

from histnet_dask.analyses.perturb.design import Aim, aims_of, controls_of, targeted
from histnet_dask.analyses.perturb.effects import PRIOR_FREEDOM, Effects, WithErrors, log10_weights, q_values
from histnet_dask.analyses.perturb.libraries import GROUPS, AgainstControl, contrast, pooled
from histnet_dask.analyses.perturb.options import PerturbOptions
from histnet_dask.analyses.perturb.paths import Intervention, Relations
from histnet_dask.analyses.perturb.reading import Readable, condition_names
from histnet_dask.clusters.graph import run, task
from histnet_dask.passes.source import Source
from histnet_dask.stats.tables import text

#: The least change of a level, as a log2 fold change; and of a pattern, in standard deviations.
LEAST_LEVEL, LEAST_PATTERN = 0.25, 0.05
#: Where any mark may be the one that a pattern follows, it must change by this much.
_LEAST_UNAIMED = 0.1
#: A level alone makes an arrow if it changes so surely over all marks and conditions; and this much, with no spike-in.
_LEVEL_OF_ARROW, _CHANCE_OF_ARROW = 1, 0.01
#: Without any replicates, so many effects show what libraries differ by.
_MIN_EFFECTS = 6


@dataclass(frozen=True)
class Pairing:
    #: By the name of each condition but the controls: the controls that it is set against.
    controls: dict[str, tuple[str, ...]]
    sources: dict[str, Source]
    conditions: dict[str, str]


def pairing(sources: Mapping[str, Source], options: PerturbOptions) -> Pairing:
    """A condition's controls are those of its time, or else the earliest."""
    conditions = condition_names(sources)
    times = {name: source.dataset.attrs.get("time") for name, source in sources.items()}
    controls = sorted(controls_of(conditions, options, "the experiment"), key=lambda name: (times[name] or 0, name))
    by_time = {time: tuple(own) for time, own in groupby(controls, times.get)}
    paired = {name: by_time.get(times[name], by_time[times[controls[0]]]) for name in sources if name not in controls}
    return Pairing(paired, dict(sources), conditions)


def _level_estimates(contrasts: list[AgainstControl], controls: list[tuple[str, ...]]) -> tuple[WithErrors, bool]:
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
        # A mean of logs, so that one failed pull-down does not make every mark look noisy.
        halves = freedom[freedom > 0] / 2
        logs = np.log(np.maximum(squares[freedom > 0] / 2, 1e-12)) - digamma(halves)
        variance = (squares + prior * np.exp(np.average(logs, weights=halves))) / (freedom + prior)
        moderated = np.minimum(freedom + prior, freedom.sum()).astype(float)
        return WithErrors(effect, np.sqrt(variance * weights), np.broadcast_to(moderated, effect.shape)), True
    known = np.abs(effect[np.isfinite(effect)])
    error = 1.48 * np.median(known) if len(known) >= _MIN_EFFECTS else np.nan
    return WithErrors(effect, np.full(effect.shape, error), np.full(effect.shape, max(len(known) / 2, 1))), False


def _experiments(
    contrasts: dict[str, AgainstControl],
    aims: dict[str, Aim],
    levels: WithErrors,
    moved: np.ndarray,
    reshaped: np.ndarray,
    fdr: float,
) -> list[Intervention]:
    every = [(c, name, k) for c, name in enumerate(contrasts) for k in range(len(aims[name].measured))]
    if not every:
        return []
    patterns = WithErrors(*np.stack([contrasts[name].by_target[:, :, k] for _, name, k in every], axis=1))
    totals, errors = patterns.effect.copy(), patterns.error.copy()
    responds = (q_values(patterns.log10_p) <= fdr) & (np.abs(totals) >= LEAST_PATTERN)
    responds &= moved[[c for c, _, _ in every]]
    # A mark that needs the target everywhere loses its level and keeps its pattern.
    spiked, sizes = np.array([own.spiked for own in contrasts.values()]), np.abs(levels.effect)
    by_level = levels.log10_p <= np.log10(_CHANCE_OF_ARROW / sizes.size)
    by_level &= sizes >= np.where(spiked, LEAST_LEVEL, _LEVEL_OF_ARROW)
    is_steady = (sizes < np.fmax(levels.margin, LEAST_LEVEL)) & (sizes + levels.margin < _LEVEL_OF_ARROW)
    found = []
    for (c, name, k), total, error, sure in zip(every, totals, errors, responds, strict=True):
        own, source = contrasts[name], aims[name].measured[k]
        # The share of each mark's enrichment that it gained.
        gained = np.array(
            [a[1].mean() / max(b[1].mean(), 1e-9) - 1 for b, a in zip(own.before, own.after, strict=True)]
        )
        gained = np.where(own.spiked, 2 ** levels.effect[c] - 1, gained)
        gained = np.sign(levels.effect[c]) * np.clip(np.abs(gained), 0.2, 1)
        if len(aims[name].measured) == 1:
            only_level = by_level[c] & moved[c] & ~sure & (np.arange(len(total)) != source)
            total[only_level], error[only_level] = (
                gained[only_level],
                np.abs(gained * levels.error[c] / levels.effect[c])[only_level],
            )
            sure |= only_level
        total[source], error[source] = gained[source], 0
        is_held = bool((moved[c, source] or sure.any()) and levels.log10_p[c, source] <= np.log10(fdr))
        # A target that was lost evenly passes on an even loss, which only a spike-in shows.
        is_visible = spiked[c] | reshaped[c, source] | (sure & reshaped[c]).any()
        unsure = frozenset(np.flatnonzero(~(is_steady[c] & is_visible)).tolist())
        found.append(
            Intervention(
                name,
                source,
                total,
                error,
                float(np.fmin.reduce(own.by_target[2, :, k], initial=GROUPS)),
                sure,
                is_held,
                unsure,
            )
        )
    return found


def region_effects(sources: Mapping[str, Source], options: PerturbOptions) -> Effects:
    paired = pairing(sources, options)
    reading = Readable.of(paired.sources, next(iter(paired.controls.values()))[0], options)
    declared = {name: source.dataset.attrs.get("target", "") for name, source in sources.items()}
    every_aim = aims_of(paired.conditions, declared, reading.variables, options)
    aims = {name: every_aim[name] for name in paired.controls}
    controls = {names: task(pooled, *map(reading.libraries, names)) for names in paired.controls.values()}
    graph = [
        task(contrast, controls[names], reading.libraries(name), reading.kinds, aims[name].measured)
        for name, names in paired.controls.items()
    ]
    contrasts: list[AgainstControl] = run("Comparing conditions", graph)
    levels, replicated = _level_estimates(contrasts, list(paired.controls.values()))

    p = len(reading.variables)
    patterns = WithErrors(*np.stack([own.pairwise for own in contrasts], axis=1))
    changes = patterns.effect
    is_target = targeted(aims, p)
    least = np.where(is_target, LEAST_PATTERN, _LEAST_UNAIMED)[:, None]
    of_pairs = np.nan_to_num(np.where(np.abs(changes) >= least, patterns.log10_p, 0))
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
    experiments = _experiments(dict(zip(aims, contrasts, strict=True)), aims, levels, moved, shown, options.fdr)
    # A mark can be lost from some of its regions only, which changes its pattern more than its level.
    largest = np.nan_to_num(np.fmax.reduce(np.abs(changes) * (of_pairs <= passing[..., None]), axis=2))

    first, spiked = contrasts[0], np.all([own.spiked for own in contrasts], axis=0)
    facts: dict[str, Any] = {
        "shape": "regions",
        "controls": [name for names in controls for name in names],
        "unit": "log2 fold change where the mark is high, against "
        + ("a spike-in" if spiked.any() else "the other regions"),
        "least_effect": LEAST_PATTERN,
        "replicated": replicated,
        "no_instrument": list(text(reading.variables)[~np.all([own.usable for own in contrasts], axis=0)]),
        "not_spiked": list(text(reading.variables)[~spiked & reading.has_spike_ins]),
        "logs": list(text(reading.variables)[text(reading.kinds) == "log"]),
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
