"""A network's tables, from its correlations and what resampling gave."""

import numpy as np
import xarray as xr

from histnet_dask.analyses.spcn import prediction, sparsify
from histnet_dask.analyses.spcn.estimators import Estimator
from histnet_dask.analyses.spcn.explain import antibody_marks
from histnet_dask.analyses.spcn.resampling import Resampled, Vote
from histnet_dask.analyses.spcn.significance import pairs_of
from histnet_dask.analyses.spcn.statuses import fragility, statuses
from histnet_dask.clusters.graph import on_threads
from histnet_dask.passes.noise import Noise
from histnet_dask.passes.selection import Usable
from histnet_dask.stats.correlation import shrunk
from histnet_dask.stats.tables import table, text
from histnet_dask.stats.testing import benjamini_hochberg


def edge_columns(
    usable: Usable,
    cor: np.ndarray,
    estimator: Estimator,
    resampled: Resampled,
    noise: Noise,
    reactions: list[tuple[str, str]],
) -> dict[str, np.ndarray]:
    """Pairs are in the order of np.triu_indices."""
    names, found, options = text(usable.names), resampled.estimates, estimator.options
    pcor, corrected, correction = found.pcor, found.corrected, estimator.correction
    a, b = (names[side] for side in np.triu_indices(len(names), 1))
    log10_q, deciding = benjamini_hochberg(found.log10_p), estimator.log10_q(found)
    significant = deciding <= np.log10(options.fdr)
    votes = np.sum([vote.chosen for vote in resampled.votes], axis=0)
    kept = significant & (votes >= estimator.votes_needed) & estimator.is_large(found)
    touches = (a == usable.expression) | (b == usable.expression)
    added = sparsify.complete_expression(kept, significant, touches, pcor, options.expression_edges)
    kept |= added

    estimated = shrunk(cor, estimator.shrinkage)
    control, cor_given = (np.concatenate(each) for each in zip(*resampled.explained, strict=True))
    return {
        "a": a,
        "b": b,
        "cor": pairs_of(cor),
        "pcor": pcor,
        "log10_p": found.log10_p,
        "log10_q": log10_q,
        "votes": votes,
        "kept": kept,
        "explained_by": np.append(names, "")[control],
        "cor_given": cor_given,
        "effect": pcor - pairs_of(cor),
        "low": resampled.interval[0],
        "high": resampled.interval[1],
        "n_effective": found.n_effective,
        "added": added,
        "antibody": text(antibody_marks(list(a), list(b), pcor, reactions)),
        "status": statuses(
            names,
            estimated,
            pcor,
            corrected,
            correction,
            kept,
            log10_q <= np.log10(options.fdr),
            noise.all_noise,
            estimator.floor,
        ),
        "pcor_corrected": corrected.pcor,
        "corrected_low": corrected.low,
        "corrected_high": corrected.high,
        "corrected_log10_q": deciding,
        **fragility(names, estimated, correction, kept & np.isfinite(corrected.low)),
    }


def other_tables(
    usable: Usable,
    moments: np.ndarray,
    cor: np.ndarray,
    estimator: Estimator,
    votes: list[Vote],
    noise: Noise,
    kept: np.ndarray,
) -> dict[str, xr.Dataset]:
    """`moments` are of the groups that have rows."""
    names, cor = text(usable.names), shrunk(cor, estimator.shrinkage)
    adjacent = np.zeros(cor.shape, bool)
    adjacent[np.triu_indices(len(cor), 1)] = kept
    adjacent |= adjacent.T
    no_marks = [usable.expression, *usable.source.dataset.attrs.get("controls", ())]
    marks = np.flatnonzero([usable.expression is not None and name not in no_marks for name in names])
    target = usable.names.index(usable.expression) if usable.expression else 0

    def held_out(number: int) -> prediction.HeldOut:
        return prediction.held_out(
            sparsify.split(moments, number, len(votes), estimator.shrinkage), adjacent, target, marks
        )

    folds = on_threads(held_out, range(len(votes)))
    errors = np.array([vote.path.errors for vote in votes])
    return {
        "nodes": table(
            "node",
            name=names,
            edges=adjacent.sum(axis=0),
            **prediction.held_out_r2(folds, [vote.errors for vote in votes]),
            reliability=noise.reliability,
            reliability_from=text(noise.basis),
        ),
        "predictors": table("set", **prediction.predictors(folds, cor, names, target, marks)),
        "path": table(
            "step", k=np.arange(errors.shape[1]), error=errors.mean(axis=0), error_sd=errors.std(axis=0, ddof=1)
        ),
        "folds": table(
            "split",
            fold=np.arange(1, len(votes) + 1),
            test_rows=[fold.rows for fold in folds],
            threshold=[vote.path.threshold for vote in votes],
            k=[vote.path.k for vote in votes],
            chosen=[vote.chosen.sum() for vote in votes],
        ),
    }
