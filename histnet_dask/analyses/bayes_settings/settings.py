"""Choosing settings: stability side by side for several datasets and numbers of levels, and without each variable."""

from collections.abc import Mapping
from itertools import chain, product
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.analyses.bayes.files import tissues_of
from histnet_dask.analyses.bayes.fitting import REAL
from histnet_dask.analyses.bayes.options import FitOptions
from histnet_dask.analyses.bayes.preparing import Discretised, prepare
from histnet_dask.analyses.bayes.stability import Consensus, consensus
from histnet_dask.analyses.bayes_settings import ANALYSIS
from histnet_dask.analyses.bayes_settings.options import SettingsOptions
from histnet_dask.analyses.preparing import digested
from histnet_dask.analyses.results import Data, analysis_function, as_source
from histnet_dask.clusters.graph import run, task
from histnet_dask.errors import HistnetError, unknown
from histnet_dask.stats.tables import result, stack, text

_FORMS = text(["none", "a->b", "b->a", "undirected"])


@analysis_function(ANALYSIS)
def bayes_settings(datasets: Mapping[str, Data], options: SettingsOptions) -> xr.DataTree:
    """Tables `summary`, `curves` and `changes` for datasets by name, such as several windows around the TSS.

    Variables are left out of the first dataset, at `levels`.
    """
    if not isinstance(datasets, Mapping) or not datasets:
        raise HistnetError("Give the datasets by name, as {'tss600': narrow, 'tss2000': wide}.")
    shared = options.model_dump(include=set(FitOptions.model_fields))
    counts = [options.levels] if options.discretise == "none" else sorted({*options.try_levels, options.levels})
    sources = {name: digested(as_source(data, name)) for name, data in datasets.items()}
    tissues = {name: tissues_of(source, options) for name, source in sources.items()}

    def prepared_at(setting: tuple[str, int]) -> Discretised:
        name, count = setting
        return prepare(sources[name], FitOptions.parse(shared | {"levels": count}), tissues[name])

    settings = list(product(sources, counts))
    prepared = {setting: prepared_at(setting) for setting in settings}
    first = next(iter(datasets)), options.levels
    names = prepared[first].usable.names
    left_out = _left_out(names, options.leave_out)

    def agreed(each: Discretised, without: int | None = None) -> Delayed:
        trials = each.trials(REAL, options.trials, without)
        return task(_consensus, trials, options.folds, len(each.levels) - (without is not None))

    graph = {(*key, ""): agreed(each) for key, each in prepared.items()}
    graph |= {(*first, name): agreed(prepared[first], names.index(name)) for name in left_out}
    found: dict[tuple[str, int, str], Consensus]
    found = dict(zip(graph, run("Fitting networks", list(graph.values())), strict=True))
    labels = [dict(zip(("dataset", "levels", "without"), key, strict=True)) for key in found]
    summary = [label | _summary(each) for label, each in zip(labels, found.values(), strict=True)]
    curves = [label | each.curve for label, each in zip(labels, found.values(), strict=True)]
    changes = [_changes(found[*first, ""], found[*first, name], names, name) for name in left_out]
    nothing = dict.fromkeys(("without", "a", "b", "before", "after"), text([]))
    return result(
        {"seed": options.seed},
        summary=stack("setting", summary),
        curves=stack("point", curves),
        changes=stack("change", [nothing, *changes]),
    )


def _consensus(trials: list[list[Any]], folds: int, variables: int) -> Consensus:
    return consensus(list(chain(*trials)), folds, variables)


def _left_out(names: list[str], asked: tuple[str, ...]) -> list[str]:
    for name in set(asked) - {"*", "none", *names}:
        raise unknown("variable", name, names, "--leave-out: the first dataset")
    return [name for name in names if name in asked or "*" in asked] if len(names) > 2 else []


def _summary(agreed: Consensus) -> dict[str, Any]:
    area = np.nan if agreed.area is None else agreed.area
    return {"area": area, "n": agreed.n, "arrows": agreed.arrows.sum(), "undirected": agreed.undirected.sum() // 2}


def _changes(whole: Consensus, part: Consensus, names: list[str], without: str) -> dict[str, Any]:
    before, after = (each.arrows + 2 * each.arrows.T + 3 * each.undirected for each in (whole, part))
    rest = np.delete(np.arange(len(names)), names.index(without))
    before = before[np.ix_(rest, rest)]
    a, b = np.nonzero(np.triu(before != after))
    pair = {"a": text(names)[rest[a]], "b": text(names)[rest[b]]}
    return {"without": without, **pair, "before": _FORMS[before[a, b]], "after": _FORMS[after[a, b]]}
