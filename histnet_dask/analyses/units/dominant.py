"""The dominant transcript: the one shown to fit the protein best or, in the paper, to explain most others away."""

from collections.abc import Callable

import numpy as np

from histnet_dask.analyses.units.correlating import VANISHING, Conditioned, condition
from histnet_dask.analyses.units.design import of_length_one
from histnet_dask.analyses.units.discoveries import firsts
from histnet_dask.analyses.units.experiment import Columns, Multiome
from histnet_dask.analyses.units.links import rows
from histnet_dask.analyses.units.lookalikes import Effort, Swap
from histnet_dask.analyses.units.model import UnitModel
from histnet_dask.analyses.units.options import UnitsOptions
from histnet_dask.analyses.units.probabilities import of_tests, passes
from histnet_dask.analyses.units.structure import Tests
from histnet_dask.analyses.units.verdicts import CONSISTENT, run_tests, significance

#: A less probable link is not worth the tests of what it explains.
_HOPELESS = 0.1


def _side_as_responsive(experiment: Multiome, y: np.ndarray, fit: Conditioned) -> Swap:
    """For tests given one series. Look-alikes' residuals are scaled to be as long as y's, between times and within.

    What a good fit leaves of a protein is mostly noise. What it leaves of a look-alike is a smooth course, which
    correlates with anything.
    """
    design = experiment.design
    between = design.time_means(np.eye(len(design.times))) @ design.at_time.T

    def scorer(pool: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        columns = experiment.series[pool].T

        def score(tests: np.ndarray) -> np.ndarray:
            along = fit.vectors[tests, 0] @ columns
            r = np.zeros_like(along)
            for part in (between, np.eye(len(between)) - between):
                given, x, residual = (fit.vectors[tests] @ part).transpose(1, 0, 2)
                product = x @ columns - along * _dots(x, given)
                length = _dots(columns.T @ part).T - 2 * along * (given @ columns) + along**2 * _dots(given)
                r += product * np.sqrt(_dots(residual) / np.maximum(length, VANISHING**2))
            return r**2

        return score

    return Swap(y, scorer)


def _dots(rows: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """As a column: each row's dot product with itself, or with that of `others`."""
    return np.sum(rows * (rows if others is None else others), axis=1, keepdims=True)


def _ahead_p(experiment: Multiome, best: Columns, second: Columns, options: UnitsOptions) -> np.ndarray:
    """Whether the best transcript fits better than the second, each at its lag.

    If they fit alike, the protein is unrelated to their difference, given their sum (Hotelling's test). Being
    two-sided, it allows for the choice of the best.
    """
    experiment = experiment.evenly if options.test == "surrogate" else experiment
    count = len(experiment.ids)
    one, other = (experiment.vectors(links["x"] + count * links["lag"]) for links in (best, second))
    vectors = np.stack([of_length_one(one + other), of_length_one(one - other), experiment.series[best["y"]]], axis=1)
    fit = condition(vectors, experiment.gaps(np.zeros((len(vectors), 0), np.int64)), experiment.design.spent)
    units = np.column_stack([best["unit"], best["unit"]])
    effort = Effort(refined=True, limits=False)
    if options.test == "surrogate" and experiment.design.replicated and not experiment.design.spline:
        side = _side_as_responsive(experiment, best["y"], fit)
        p, _ = experiment.lookalikes.test([side], units, fit.pcor**2, options.alpha, effort)
    else:
        p, _ = significance(experiment, fit, fit.pcor, best["y"][:, None], units, options, effort)
    return np.where(fit.pcor < 0, 1, p)


def _explained(
    model: UnitModel, links: Columns, tried: np.ndarray, options: UnitsOptions
) -> tuple[np.ndarray, np.ndarray]:
    """For each link: the unit's other transcripts that are independent of y given x, and their mean |pcor|."""
    tests = Tests()
    sizes = []
    for u, x, y in zip(*(links[name][tried].tolist() for name in ("unit", "x", "y")), strict=True):
        transcripts = model.experiment.units[u].layers[-2]
        tests.add((u, u), ((other, y, (x,)) for other in transcripts if other != x))
        sizes.append(len(transcripts) - 1)
    found = run_tests(model, tests, options, full=False)
    link = np.repeat(tried, sizes)
    count = len(links["x"])
    tested = ~np.isnan(found["lagged_pcor"])
    with np.errstate(invalid="ignore"):
        mean = np.bincount(link[tested], np.abs(found["lagged_pcor"][tested]), count) / np.bincount(
            link[tested], None, count
        )
    return np.bincount(link[found["verdict"] == CONSISTENT], minlength=count), mean


def _papers_choice(
    model: UnitModel, links: Columns, options: UnitsOptions
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each unit's link that explains most others away, how many, and their mean |pcor|."""
    explained, mean = _explained(model, links, np.arange(len(links["x"])), options)
    chosen = firsts(links["unit"], -explained, np.round(mean, 12), model.experiment.keys[links["x"]])
    return chosen, explained[chosen], mean[chosen]


def contenders(model: UnitModel, among: range, options: UnitsOptions) -> Columns:
    """A row for each unit with one protein and several transcripts, with the `contender` for dominance and its `p`."""
    experiment = model.experiment
    sizes = {u: [len(layer) for layer in experiment.units[u].layers[-2:]] for u in among}
    units = np.array([u for u in among if sizes[u][1] == 1 < sizes[u][0]], np.int64)
    links = model.links_of(among)
    links = rows(links, np.isin(links["unit"], units) & (links["layer"] == len(experiment.layers) - 2))
    keys = experiment.keys[links["x"]]
    r = np.where(np.isnan(links["r"]), links["plain_r"], links["r"])
    ranked = np.lexsort((keys, -np.round(r, 12), links["unit"]))
    starts = np.searchsorted(links["unit"][ranked], units)
    best = ranked[starts]
    ahead = _ahead_p(experiment, rows(links, best), rows(links, ranked[starts + 1]), options)
    p = np.where(r[best] > 0, np.maximum(ahead, links["p"][best] / 2), 1)

    found = {"unit": units, "transcripts": np.array([sizes[u][0] for u in units.tolist()], np.int64)}
    if options.dominant == "any":
        chosen, explained, mean = _papers_choice(model, links, options)
        strangers = experiment.strangers(links["y"], links["unit"], experiment.keys[links["y"]])
        found["explained_random"] = _papers_choice(model, links | {"y": strangers}, options)[1]
    else:
        chosen = best
        tried = best[links["probability"][best] > _HOPELESS]
        explained, mean = (each[best] for each in _explained(model, links, tried, options))
    return found | {
        "contender": links["x"][chosen],
        "p": np.where(chosen == best, p, 1),
        "key": experiment.unit_keys[units],
        "explained": explained,
        "mean_pcor": mean,
        "r": r[chosen],
        "best_correlated": links["x"][best],
        "best_r": r[best],
        "most_abundant": links["x"][firsts(links["unit"], -experiment.abundance[links["x"]], keys)],
    }


def called(found: Columns, options: UnitsOptions) -> Columns:
    """All the contenders, with `q` and the `dominant` feature: −1 for none."""
    probability, q = of_tests(found["p"], found["key"])
    holds = found["explained"] > 0 if options.dominant == "any" else passes(probability, q, options.fdr)
    of_calls = {name: np.where(holds, found[name], np.nan) for name in ("mean_pcor", "r")}
    return found | of_calls | {"q": q, "dominant": np.where(holds, found["contender"], -1)}
