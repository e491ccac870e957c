"""The graph that takes a dataset to its Bayesian network, with the trials that say which arrows to trust."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from histnet_dask.analyses.bayes import ANALYSIS, exact, reading, scoring, stability
from histnet_dask.analyses.bayes.chains import chains
from histnet_dask.analyses.bayes.compelled import compelled
from histnet_dask.analyses.bayes.drawn import first_of_each_pair
from histnet_dask.analyses.bayes.files import enzymes_table, tissues_of
from histnet_dask.analyses.bayes.fitting import REAL, SHUFFLED, Recipe, fit_all_rows
from histnet_dask.analyses.bayes.options import BayesOptions
from histnet_dask.analyses.bayes.preparing import Discretised, prepare
from histnet_dask.analyses.bayes.sample import CodedRows, all_rows
from histnet_dask.analyses.bayes.support.measuring import measure_uncut
from histnet_dask.analyses.bayes.support.verdicts import Verdicts, verdicts
from histnet_dask.analyses.preparing import total_moments
from histnet_dask.analyses.results import Data, analysis_function, as_source
from histnet_dask.clusters import progress
from histnet_dask.clusters.graph import batches, constant, run, task
from histnet_dask.clusters.passes import compute
from histnet_dask.errors import HistnetError, listing
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.source import Source
from histnet_dask.stats.correlation import collinear, correlation, partial_correlation
from histnet_dask.stats.tables import result, stack, table, text

#: `best` comes from this many searches, each with this many times the effort of a fold's fit.
BEST_SEARCHES, BEST_EFFORT = 8, 12
DOUBTFUL = 0.05
_PASSES_A_TASK = 20_000


@analysis_function(ANALYSIS)
def bayes(data: Data, options: BayesOptions) -> xr.DataTree:
    """The Bayesian network of a dataset's variables: `edges` with their support and stability, and `best`.

    Refuses a variable with one level, and rules that no network can keep.
    """
    source = as_source(data)
    _refuse_large_proof(source, options)
    extras = enzymes_table(source, options)
    prepared = prepare(source, options, tissues_of(source, options))
    names, p = prepared.usable.names, len(prepared.usable.names)
    uncut = measure_uncut(prepared, options)
    pcor = _partial_correlations(prepared.usable, uncut.ranked)
    cor = correlation(total_moments(prepared.usable, "none"))
    proof = _proof(prepared) if options.exact else None
    found = task(
        _read_best, prepared.sample, _searches(prepared), proof, constant(prepared.recipe), names, options.prior
    )
    agreeing = task(_consensus, prepared.trials(REAL, options.trials), options.folds, p)
    judging = task(verdicts, uncut.support, agreeing, prepared.sample, names, prepared.was_cut)
    graph = [found, agreeing, judging, prepared.trials(SHUFFLED, options.null_trials)]
    best, agreed, judged, batched = run("Fitting networks", graph)
    null = list(chain(*batched))

    by_consensus = options.arrows == "consensus"
    arrows = agreed.arrows if by_consensus else judged.arrows
    lines = agreed.undirected if by_consensus else judged.lines
    null_sizes = np.array([trial.curve[2, agreed.n - 1] for trial in null], np.int64)
    size = agreed.curve["arrows"][agreed.n - 1]
    if prepared.per_gene:
        extras["gene_cuts"] = table("row", **prepared.per_gene.table)
    if best["overlaps"]:
        extras["overlaps"] = table("combination", **best["overlaps"])
    facts = {"seed": options.seed, **prepared.facts(), **uncut.facts, **best["facts"]}
    facts |= {"n": agreed.n, "area": agreed.area}
    facts["null_p"] = (1 + int((null_sizes >= size).sum())) / (len(null) + 1) if options.trials and null else None
    shuffled_curve = stability.curve(null, options.folds)
    return result(
        facts,
        edges=_edges(prepared, agreed, judged, arrows, lines, cor, pcor),
        best=table("edge", **best["edges"]),
        nodes=_nodes(prepared.usable, arrows, lines, best["scores"], cor),
        stability=stack("point", [{"data": "real", **agreed.curve}, {"data": "shuffled", **shuffled_curve}]),
        null=table("trial", copy=np.arange(1, len(null) + 1), arrows=null_sizes),
        cuts=_cuts(prepared),
        probabilities=stack("cell", best["probabilities"]),
        chains=table("class", **chains(arrows, names, options.seed)),
        artefacts=compute(prepared.usable.cleaned.artefact_table()),
        **extras,
    )


def _consensus(batched: list[list[stability.Trial]], folds: int, p: int) -> stability.Consensus:
    return stability.consensus(list(chain(*batched)), folds, p)


def _searches(prepared: Discretised) -> Delayed:
    recipe = replace(prepared.recipe, effort=BEST_EFFORT * prepared.recipe.effort)
    deeper = replace(recipe, depth=recipe.depth + (len(prepared.levels) <= 40))
    recipes = [recipe] if recipe.search == "greedy" else [deeper] * 2 + [recipe] * (BEST_SEARCHES - 2)
    # With many rows, counting is nearly all the work, and sharing it gains more than a second core does.
    groups = batches(len(recipes), len(recipes) if prepared.distinct > 500_000 else BEST_SEARCHES // 2)
    resume = prepared.usable.source.resume
    parts = [task(fit_all_rows, prepared.sample, constant({i: recipes[i] for i in some}), resume) for some in groups]
    return task(lambda found: list(chain(*found)), parts)


def _refuse_large_proof(source: Source, options: BayesOptions) -> None:
    p = len(set(source.variables) - set(options.exclude))
    if options.exact and p > exact.MAX_VARIABLES:
        raise HistnetError(
            f"--exact takes up to {exact.MAX_VARIABLES} variables, and {source.name} has {p}: each one more doubles "
            "its memory. Leave some out with --exclude, or use the search alone."
        )
    if options.exact and (sets := exact.set_count(p, options.max_parents + 1)) > exact.MAX_SETS:
        raise HistnetError(
            f"--exact scores up to {exact.MAX_SETS:,} sets of variables, and this has {sets:,}. Lower --max-parents."
        )


def _proof(prepared: Discretised) -> Delayed:
    p, rules = len(prepared.levels), prepared.recipe.rules
    sets, gigabytes, seconds = exact.needs(p, rules.most_parents, prepared.distinct)
    progress.say(
        f"--exact will score up to {sets:,} sets of variables. That needs about {gigabytes:.1f} GB, and about "
        f"{seconds:,.0f} s of one core. A lower --max-parents needs less."
    )
    rows, shared = task(all_rows, prepared.sample), constant(rules)
    counts = np.array([len(each.low) for each in prepared.levels])
    bases = task(exact.bases, counts, rules.most_parents)
    tasks = -(-exact.set_count(p - 1, rules.most_parents) // _PASSES_A_TASK)
    parts = [task(_score_sets, rows, counts, prepared.recipe.prior, bases, i, tasks) for i in range(tasks)]
    scored = task(exact.merge_sets, parts)
    return task(exact.prove, [task(exact.candidates, scored, shared, v) for v in range(p)])


def _score_sets(
    rows: scoring.FoldRows, levels: np.ndarray, prior: float, bases: np.ndarray, part: int, parts: int
) -> exact.Scored:
    scorer = scoring.new_scorer(levels, prior, 1, int(rows.weights.sum()))
    scoring.start(scorer, rows)
    return exact.score_sets(scorer, rows, np.array_split(bases, parts)[part])


def _read_best(
    sample: CodedRows,
    searched: list[np.ndarray],
    proven: np.ndarray | None,
    recipe: Recipe,
    names: list[str],
    prior: float,
) -> dict[str, Any]:
    totals = np.array([reading.node_scores(sample, dag, recipe.prior).sum() for dag in searched])
    top = np.isclose(totals, totals.max(), rtol=1e-13, atol=1e-6)
    dag = searched[int(top.argmax())] if proven is None else proven
    scores, (u, v) = reading.node_scores(sample, dag, recipe.prior), np.nonzero(dag)
    return {
        "edges": {"source": text(names)[u], "target": text(names)[v], "compelled": compelled(dag, recipe.rules)[u, v]},
        "scores": scores,
        "probabilities": reading.probabilities(sample, dag, names, prior),
        "overlaps": reading.overlaps(sample, names),
        "facts": {
            "score": float(scores.sum()),
            "search_score": float(totals.max()),
            "searches": len(searched),
            "searches_at_best": int(top.sum()),
            "proven": proven is not None,
            "at_parent_cap": list(text(names)[dag.sum(axis=0) == recipe.rules.most_parents]),
        },
    }


def _partial_correlations(usable: Usable, ranked: np.ndarray) -> np.ndarray:
    """From the rank correlations. They are missing for collinear variables. Refuses duplicates."""
    if twins := [
        f"{usable.names[a]} and {usable.names[b]}" for a, b in np.argwhere(np.triu(np.abs(ranked) > 1 - 1e-12, 1))
    ]:
        raise HistnetError(
            f"In {usable.source.name}, {listing(twins)} rank the rows alike. Leave one out with --exclude."
        )
    undefined = collinear(ranked)
    pcor = partial_correlation(ranked + np.eye(len(ranked)) * 1e-9 * bool(len(undefined)))
    pcor[undefined] = pcor[:, undefined] = np.nan
    return (pcor + pcor.T) / 2


def _edges(
    prepared: Discretised,
    agreed: stability.Consensus,
    judged: Verdicts,
    arrows: np.ndarray,
    lines: np.ndarray,
    cor: np.ndarray,
    pcor: np.ndarray,
) -> xr.Dataset:
    """The arrows that are drawn come first, then the lines, and within each the most stable."""
    names = text(prepared.usable.names)
    u, v = np.nonzero(agreed.seen | judged.arrows | judged.lines)
    keys = (-agreed.compelled, -agreed.adjacent, ~agreed.arrows, ~lines, ~arrows)
    order = np.lexsort([key[u, v] for key in keys])
    pair = u[order], v[order]
    return table(
        "edge",
        source=names[pair[0]],
        target=names[pair[1]],
        drawn=first_of_each_pair(*pair, (arrows | lines)[pair]),
        **{column: values[pair] for column, values in vars(judged).items()},
        adjacent=agreed.adjacent[pair],
        compelled=agreed.compelled[pair],
        consensus=agreed.arrows[pair],
        undirected=agreed.undirected[pair],
        pcor=pcor[pair],
        doubtful=(np.abs(pcor[pair]) < DOUBTFUL) & prepared.was_cut,
        cor=cor[pair],
    )


def _nodes(usable: Usable, arrows: np.ndarray, lines: np.ndarray, scores: np.ndarray, cor: np.ndarray) -> xr.Dataset:
    return table(
        "node",
        name=usable.names,
        score=scores,
        layer=reading.layers(arrows),
        in_degree=arrows.sum(axis=0),
        out_degree=arrows.sum(axis=1),
        undirected=lines.sum(axis=0),
        cor_expression=cor[usable.names.index(usable.expression)] if usable.expression else np.full(len(cor), np.nan),
    )


def _cuts(prepared: Discretised) -> xr.Dataset:
    each = zip(prepared.usable.names, prepared.levels, strict=True)
    return stack("cut", [{"name": name, "level": np.arange(len(own.low)), **vars(own)} for name, own in each])
