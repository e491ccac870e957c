"""The edges that units have: whether each parent fits its child better than look-alikes do, at its best lag."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

from histnet_dask.analyses.units import fisher, lags
from histnet_dask.analyses.units.correlating import VANISHING, Conditioned
from histnet_dask.analyses.units.design import of_length_one
from histnet_dask.analyses.units.experiment import Columns, Multiome
from histnet_dask.analyses.units.lookalikes import Effort, Swap, length_left
from histnet_dask.analyses.units.options import UnitsOptions

#: The p that a link needs for a q of 0.05 where a tenth of the links are real.
TELLING_P = 0.005
_BATCH_VALUES = 2**21


def edges(experiment: Multiome, units: Iterable[int]) -> Columns:
    """The unit, x and y of every edge of these units, with the layer and the `mark` of x."""
    parents = experiment.parents
    rows = [(u, x, y) for u in units for layer in experiment.units[u].layers[1:] for y in layer for x in parents[y]]
    unit, x, y = np.array(rows, np.int64).reshape(-1, 3).T
    return {"unit": unit, "x": x, "y": y, "layer": experiment.layer_of[x], "mark": experiment.mark_of[x]}


def _score(r: np.ndarray) -> np.ndarray:
    """Of correlations that were turned to the link's own sign."""
    return np.square(np.maximum(r, 0, out=r), out=r)


def _sides(experiment: Multiome, x: np.ndarray, y: np.ndarray, child: np.ndarray, lagged: np.ndarray) -> list[Swap]:
    """Look-alikes get the same choice of lags as the link. `child` and `lagged` are times the link's sign."""

    def scorer_of_x(pool: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        columns = of_length_one(experiment.at_every_lag(pool)).transpose(0, 2, 1).copy()
        return lambda tests: _score((child[tests] @ columns).max(axis=0))

    def scorer_of_y(pool: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        columns = experiment.series[pool].T.copy()
        return lambda tests: _score((lagged[:, tests] @ columns).max(axis=0))

    return [Swap(x, scorer_of_x, len(lagged)), Swap(y, scorer_of_y, len(lagged))]


def _sides_with_gaps(
    experiment: Multiome, x: np.ndarray, y: np.ndarray, fit: Conditioned, signs: np.ndarray
) -> list[Swap]:
    """In a cohort, look-alikes are taken on the samples that the link has."""

    def side(replaced: np.ndarray, stays: np.ndarray) -> Swap:
        def scorer(pool: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
            columns = experiment.series[pool].T.copy()
            filled = np.nan_to_num(columns)

            def score(tests: np.ndarray) -> np.ndarray:
                assert fit.level is not None
                left = length_left(columns, fit.level[tests])
                r = stays[tests] @ filled / np.sqrt(np.maximum(left, VANISHING**2))
                return np.where(left > VANISHING**2, _score(r), -1)

            return score

        return Swap(replaced, scorer)

    return [side(x, signs * fit.vectors[:, 1]), side(y, signs * fit.vectors[:, 0])]


def correlations(experiment: Multiome, x: np.ndarray, y: np.ndarray) -> tuple[Conditioned, np.ndarray, np.ndarray]:
    """For links of one kind: their plain fit, x at every lag (lags × links × samples), and r at every lag."""
    fit = experiment.condition(np.column_stack([x, y]))
    if len(experiment.half_lives) == 1:
        return fit, fit.vectors[None, :, 0], fit.pcor[None]
    lagged = of_length_one(experiment.at_every_lag(x))
    r = np.clip(np.einsum("hij,ij->hi", lagged, fit.vectors[:, 1]), -1, 1)
    return fit, lagged, np.where(np.isnan(fit.pcor), np.nan, r)


def _test_kind(experiment: Multiome, links: Columns, options: UnitsOptions, effort: Effort) -> Columns:
    x = links["x"]
    y = links["y"]
    fit, lagged, at_lags = correlations(experiment, x, y)
    lag = np.nan_to_num(np.round(np.abs(at_lags), 12)).argmax(axis=0)
    r = at_lags[lag, np.arange(len(x))]
    if options.test == "fisher":
        left = fisher.freedom(experiment.design, fit, options.fisher_n)
        p, needed = fisher.fisher_test(r, left, TELLING_P / len(lagged))
        return {"r": r, "plain_r": fit.r, "lag": lag, "p": np.minimum(2, p * len(lagged)), "needed": needed}
    signs = np.where(r < 0, -1, 1)[:, None]
    if experiment.design.cohort and experiment.has_gaps:
        sides = _sides_with_gaps(experiment, x, y, fit, signs)
    else:
        sides = _sides(experiment, x, y, signs * fit.vectors[:, 1], signs * lagged)
    units = np.column_stack([links["unit"], links["unit"]])
    p, needed = experiment.peers.test(sides, units, r**2, TELLING_P / 2, effort)
    return {"r": r, "plain_r": fit.r, "lag": lag, "p": 2 * p, "needed": needed}


def _with_and_without_lag(experiment: Multiome, links: Columns, options: UnitsOptions, effort: Effort) -> Columns:
    """A choice of lags costs power where there is none, so a link is tested both ways. The surer one gives its sign."""
    plain = _test_kind(experiment.without_lags, links, options, effort)
    lagged = _test_kind(experiment, links, options, effort) if len(experiment.half_lives) > 1 else plain
    agree = (plain["r"] < 0) == (lagged["r"] < 0)
    by_lag = agree | (lagged["p"] < plain["p"])
    return {name: np.where(by_lag, lagged[name], plain[name]) for name in ("r", "plain_r", "lag")} | {
        "one_sided": np.column_stack([np.where(agree | ~by_lag, plain["p"], 2), np.where(by_lag, lagged["p"], 2)]) / 2,
        "p": np.minimum(plain["p"], lagged["p"]) * (1 if lagged is plain else 2),
        "needed": lagged["needed"],
    }


def fit_links(experiment: Multiome, links: Columns, options: UnitsOptions, effort: Effort) -> Columns:
    """Adds each link's best `lag`, its `r` there and `plain_r` without, `p`, and the |r| `needed` for TELLING_P.

    `one_sided` is links × 2: its p in the direction of its r, without a lag and with one.
    """
    count = len(links["x"])
    out = {name: np.full(count, np.nan) for name in ("r", "plain_r", "p", "needed")}
    out |= {"lag": np.zeros(count, np.int64), "one_sided": np.full((count, 2), np.nan)}
    if experiment.of_cells is not None:
        out["r"], out["p"], out["needed"] = experiment.of_cells[0, 0][:, experiment.link_numbers(links)]
        out["plain_r"], out["one_sided"][:] = out["r"], out["p"][:, None] / 2
    else:
        experiment = experiment.evenly if options.test == "surrogate" else experiment
        step = max(1, _BATCH_VALUES // (len(experiment.half_lives) * len(experiment.design.times)))
        trailing = experiment.can_trail[links["y"]]
        for layer, lagged in product(np.unique(links["layer"]).tolist(), (False, True)):
            alike = np.flatnonzero((links["layer"] == layer) & (trailing == lagged))
            chosen = experiment if lagged else experiment.without_lags
            for some in np.split(alike, range(step, len(alike), step)) if len(alike) else ():
                for name, values in _with_and_without_lag(chosen, rows(links, some), options, effort).items():
                    out[name][some] = values
    return links | out | {"p": np.minimum(out["p"], 1)}


def links_of_units(experiment: Multiome, among: range, options: UnitsOptions) -> Columns:
    """`fit_links` of these units, with each link's `lag_p` that it has no lag, and its `turning`."""
    links = fit_links(experiment, edges(experiment, among), options, Effort(refined=True, limits=False))
    links["lag_p"] = np.ones(len(links["x"]))
    links["turning"] = np.zeros(len(links["x"]))
    if len(experiment.half_lives) > 1:
        x, y = (experiment.placed[links[end]] for end in "xy")
        links["turning"] = np.sign(np.nan_to_num(links["plain_r"])) * lags.turning(experiment.design, x, y)
        some = np.flatnonzero((links["lag"] > 0) & (links["one_sided"][:, 1] <= 0.05))
        links["lag_p"][some] = lags.no_lag_p(experiment.design, x[some], y[some])
    return links


def rows(table: Columns, which: np.ndarray | slice) -> Columns:
    return {name: values[which] for name, values in table.items()}
