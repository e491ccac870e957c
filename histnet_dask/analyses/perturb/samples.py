"""From a table whose rows are samples to its effects."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.analyses.perturb.cells import DesignCells, linear_effects
from histnet_dask.analyses.perturb.design import Aim, aims_of, controls_of, targeted
from histnet_dask.analyses.perturb.effects import Effects, WithErrors, log10_weights, q_values
from histnet_dask.analyses.perturb.options import PerturbOptions
from histnet_dask.analyses.perturb.paths import Intervention, Relations
from histnet_dask.analyses.perturb.summing import BLANK, Summed, summed
from histnet_dask.analyses.perturb.wells import shift_of
from histnet_dask.analyses.record import within
from histnet_dask.clusters.graph import batches, constant, run, task
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.passes.source import Source
from histnet_dask.stats.covariates import Curve
from histnet_dask.stats.gaps import fill, regression
from histnet_dask.stats.scores import tamed

#: The least effect, in standard deviations of the rows within a condition.
LEAST_EFFECT = 0.15
#: So many rows of a condition are no replicates, but cells.
_CELLS_OF_A_WELL = 100
#: Some variables shift more than others, so shifts have the tails of Student's distribution.
_FREEDOM_OF_SHIFT = 10
#: The search of a discrete table takes complete rows, so each condition needs this share of them.
_COMPLETE = 0.1
MAX_CONDITIONS, MAX_SEARCHED = 2000, 128
_CONDITION = re.compile(r"conditions?|treatment|genotype|perturbation", re.IGNORECASE)
#: numba is slow to load, and only a discrete table needs it.
_search = within("histnet_dask.analyses.perturb.search")


def condition_column(source: Source, given: str | None) -> str | None:
    columns = [*source.labels, *source.variables]
    if given is not None and given not in columns:
        raise unknown("column", given, columns, source.name)
    return given or next((name for name in sorted(columns, key=str.lower) if _CONDITION.fullmatch(name)), None)


def _cells(found: Summed, keys: pd.DataFrame, places: dict[str, int], pools: bool) -> DesignCells:
    """If it `pools`, each cell is one replicate."""
    terms = [own.columns(keys[name].to_numpy()) for name, own in found.terms.items()]
    sizes, sums, squares = found.sums[:, keys.index]
    means = sums / np.where(sizes > 0, sizes, np.nan)
    squares = np.maximum(np.nan_to_num(squares - sums * means), 0)
    conditions, covariates = keys[found.condition].map(places).to_numpy(int), np.column_stack([sizes[:, :0], *terms])
    return DesignCells(conditions, covariates, np.minimum(sizes, 1) if pools else sizes, means, squares * (not pools))


def _relations(found: Summed, is_control: np.ndarray) -> Relations:
    """In the control's rows, or in all if those are few. Each is taken from the mean of its like."""
    p = len(found.variables)
    rows = is_control if np.count_nonzero(is_control) >= 5 * p else np.ones(len(is_control), bool)
    by = [found.condition, *(name for name, term in found.terms.items() if not isinstance(term, Curve))]
    cell = found.sample_keys[rows].groupby(by, dropna=False).ngroup().to_numpy()
    values = pd.DataFrame(found.sample[rows])
    medians = values.groupby(cell).transform("median")
    values = (values - medians).apply(lambda own: tamed(own.to_numpy()))
    residuals = values - values.groupby(cell).transform("mean")
    scores = (residuals / residuals.std().clip(lower=1e-300)).to_numpy(copy=True)
    freedom = (len(cell) - cell.max() - 1) * values.count().mean() ** 2 / len(cell) ** 2
    unknown = fill(scores, regression(scores, np.ones((len(cell), 1)), borrows=freedom >= 2 * p).precision)
    # One imaginary row of unrelated values keeps the correlations invertible.
    products = scores.T @ scores + unknown + np.eye(p)
    return Relations(products / np.sqrt(np.outer(*[np.diag(products)] * 2)), freedom, is_noisy=True)


def _searched(found: Summed, aims: dict[str, Aim], moved: np.ndarray, controls: list[str], seed: int) -> np.ndarray:
    """Among the complete rows of the controls, and of the conditions that moved all their targets or nothing.

    A drug that only blocks its target changes the target's children, which are not known, so its rows are left out.
    """
    p, conditions = len(found.variables), found.sample_keys[found.condition]
    failed = [name for name, own in zip(aims, moved, strict=True) if not own.any()]
    aims = {
        name: aim
        for (name, aim), own in zip(aims.items(), moved, strict=True)
        if 0 < len(aim.names) == np.count_nonzero(own[aim.measured])
    }
    rows = conditions.isin([*controls, *failed, *aims]).to_numpy() & ~np.isnan(found.sample).any(axis=1)
    codes = np.array([np.unique(column, return_inverse=True)[1] for column in found.sample[rows].T])
    perturbed = np.array([conditions[rows].isin([name for name in aims if j in aims[name].measured]) for j in range(p)])
    covariates = [
        pd.factorize(found.sample_keys[name][rows], sort=True, use_na_sentinel=False)[0] for name in found.terms
    ]
    if any(own.max(initial=0) >= 32 for own in covariates):
        raise HistnetError("In a discrete table, a covariate can have up to 32 different values. Use --where.")
    if np.count_nonzero(rows) < 2 * p:
        return np.full((2, p, p), np.nan)
    given = task(
        _search("context").load(), constant(codes), constant(perturbed), np.reshape(covariates, (-1, codes.shape[1]))
    )
    splits = _search("SPLITS").load()
    parts = [task(_search("searched").load(), given, p, seed, some) for some in batches(splits, splits // 2)]
    adjacent, compelled = np.sum(run("Searching", parts), axis=0) / (2 * splits)
    # What observation alone compels is for `bayes` to say.
    return np.array([adjacent, compelled * bool(aims)])


def _by_variable(found: Summed, every: WithErrors, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """log10 p, and the size. A discrete variable has changed if its mean has, or the share of any one level."""
    log10_p, largest = np.full((2, len(sizes), len(found.variables)), np.nan)
    of_columns = every.log10_p
    for j in range(len(found.variables)):
        own = np.flatnonzero(found.variable_of == j)
        log10_p[:, j] = np.minimum(np.fmin.reduce(of_columns[:, own], axis=1) + np.log10(len(own)), 0)
        largest[:, j] = np.copysign(np.fmax.reduce(np.abs(sizes[:, own]), axis=1), sizes[:, j])
    return log10_p, largest


def sample_effects(source: Source, options: PerturbOptions) -> Effects:
    if (column := condition_column(source, options.condition)) is None:
        raise HistnetError(
            f"{source.name} has no conditions. If its rows are samples, give --condition one of its columns "
            f"({listing(source.labels) or 'it has none of text'}). If they are regions, import it with --samples and a "
            "sheet that has a column 'condition'."
        )
    found = summed(source, column, options)
    keys = found.keys[~found.keys[column].isin(BLANK)]
    conditions = {name: name for name in sorted(set(keys[column]))}
    if len(conditions) > MAX_CONDITIONS:
        raise HistnetError(f"{column} has {len(conditions):,} conditions, and the limit is {MAX_CONDITIONS:,}.")
    controls = controls_of(conditions, options, f"the column {column}")
    aims = {
        name: aim for name, aim in aims_of(conditions, {}, found.variables, options).items() if name not in controls
    }
    places = dict.fromkeys(controls, 0) | {name: c for c, name in enumerate(aims, 1)}
    of_rows = _cells(found, keys, places, pools=False)
    every, variances = linear_effects(of_rows)
    cells = _cells(found, keys, places, pools=True) if options.replicate else of_rows
    every = linear_effects(cells)[0] if options.replicate else every
    if np.isnan(every.effect).all():
        raise HistnetError(
            f"No condition shares a {' and '.join(found.terms) or 'variable'} with the control, so its effect cannot "
            "be told from that. To compare them all the same, name that column with --exclude and not --covariate."
        )
    if np.isnan(every.error).all():
        raise HistnetError(
            f"Each condition of {source.name} has one replicate, so nothing shows how far replicates differ. It takes "
            "two of the control at least."
        )

    p, deviations = len(found.variables), np.sqrt(np.maximum(variances, 1e-12))
    is_target = targeted(aims, p)
    relations = _relations(found, found.sample_keys[column].isin(controls).to_numpy())
    replicates = np.bincount(cells.conditions, cells.sizes.max(axis=1))[1:].astype(int).tolist()
    between = 0.0
    if not options.replicate and np.median(replicates) >= _CELLS_OF_A_WELL:
        scaled = WithErrors(
            *(own[:, :p] for own in (every.effect / deviations, every.error / deviations, every.freedom))
        )
        between = shift_of(scaled, relations, is_target)
        every = every.widened(between * deviations, _FREEDOM_OF_SHIFT)
    levels = WithErrors(every.effect[:, :p], every.error[:, :p], every.freedom[:, :p])
    log10_p, sizes = _by_variable(found, every, every.effect / deviations)
    q = q_values(log10_p - log10_weights(is_target | (is_target @ relations.related)))
    moved = (q <= options.fdr) & (np.abs(sizes) >= LEAST_EFFECT)
    experiments = []
    for c, (name, aim) in enumerate(aims.items()):
        # Two targets of one condition cannot be told apart.
        if len(aim.measured) == len(aim.names) == 1:
            (j,), error = aim.measured, levels.error[c] / deviations[:p]
            responds, freedom = (
                moved[c] & (np.arange(p) != j),
                float(levels.freedom[c].min(where=np.isfinite(error), initial=1e6)),
            )
            experiments.append(Intervention(name, j, sizes[c], error, freedom, responds, bool(moved[c, j])))
    complete = pd.Series(~np.isnan(found.sample).any(axis=1)).groupby(found.sample_keys[column].to_numpy()).mean()
    is_searched = bool(
        found.is_discrete and p <= MAX_SEARCHED and complete.reindex(list(conditions)).min() >= _COMPLETE
    )
    facts: dict[str, Any] = found.facts | {
        "searched": is_searched,
        "shape": "samples",
        "condition": column,
        "controls": controls,
        "least_effect": LEAST_EFFECT,
        "between_samples": between,
        "covariates": list(found.terms),
        "rows": int(found.rows[keys.index].sum()),
        "no_condition": int(found.rows.sum() - found.rows[keys.index].sum()),
    }
    apart = f"It shares no {' and '.join(found.terms) or 'variable'} with the control, even through other conditions."
    notes = {name: apart for name, own in zip(aims, levels.effect, strict=True) if np.isnan(own).all()}
    if not is_searched:
        several = "Its targets were perturbed together, so it gives no arrow."
        notes = {name: several for name, aim in aims.items() if aim.measured and len(aim.names) > 1} | notes
    effects = Effects(found.variables, aims, replicates, levels, sizes, q, moved, facts, notes, experiments=experiments)
    if not is_searched:
        return replace(effects, relations=relations)
    has_targets = any(aim.measured for aim in aims.values())
    return replace(
        effects, searched=_searched(found, aims, moved, controls, options.seed) if has_targets else np.zeros((2, p, p))
    )
