"""What all the links of a kind show together: each one's probability, the order of the two layers, and the checks."""

from dataclasses import replace

import numpy as np

from histnet_dask.analyses.units.design import nan_mean, of_length_one
from histnet_dask.analyses.units.discoveries import q_values
from histnet_dask.analyses.units.experiment import Columns, Multiome
from histnet_dask.analyses.units.half_lives import half_lives
from histnet_dask.analyses.units.links import fit_links, rows
from histnet_dask.analyses.units.lookalikes import Effort
from histnet_dask.analyses.units.options import UnitsOptions
from histnet_dask.analyses.units.probabilities import chances, false_share, passes, real_share
from histnet_dask.stats.hashing import mix
from histnet_dask.stats.leads import Lead, evened, lead_of
from histnet_dask.stats.ranks import doubled_ranks

#: Where a kind's children trail more often than they lead, by this many deviations, weak signs of a lag are believed.
_COMMON = 3
#: The lag of a link with a greater one-sided p is mere chance.
_HINT = 0.15
#: A lead of the children raises doubt if its p is under the first number. Four times may show not even that, so it is
#: also enough if the links that lead outnumber those that trail by the second, as a share of all.
_LEANING, _MOST = 0.3, 1 / 3
_LINKS_CHECKED, _LINKS_TIMED = 1000, 20_000
#: Contact is taken to fall with distance only beyond this, in bases (Fulco et al. 2019).
_NEAR = 5000
#: A peak can regulate a gene and not vary with it in these samples. Its score is then this share.
_UNSHOWN = 0.2
#: A layer's shift over time of under this, in log2, changes no half-life by much.
_SLIGHT = 0.03


def _keys(experiment: Multiome, links: Columns) -> np.ndarray:
    return np.asarray(mix(experiment.keys[links["x"]]) + experiment.keys[links["y"]])


def _standard(values: np.ndarray) -> np.ndarray:
    """Ranks with a deviation of about 1. What is missing is in the middle."""
    known, found = ~np.isnan(values), np.zeros(len(values))
    if known.any():
        found[known] = np.sqrt(3) * ((doubled_ranks(values[known].astype(np.float32)) - 1) / known.sum() - 1)
    return found


def _traits(experiment: Multiome) -> list[np.ndarray]:
    """Of each feature: its level, how much it varies and, with replicates, how much of that is between times."""
    design, placed = experiment.design, experiment.placed
    found = [nan_mean(placed), nan_mean(design.centred(placed) ** 2)]
    return found + ([design.responsiveness(placed)] if design.replicated else [])


def _lead(experiment: Multiome, kind: Columns) -> Lead:
    """Of the parents over their children."""
    design = experiment.design
    if design.cohort or not experiment.can_show_order:
        return Lead()
    some, times = rows(kind, np.argsort(_keys(experiment, kind))[:_LINKS_TIMED]), np.unique(design.times)
    values = (experiment.placed[some[end]] for end in "xy")
    x, y = (evened(design.time_means(design.centred(own)) + nan_mean(own)[:, None], times) for own in values)
    whole = ~np.isnan(x + y)[:, 0]
    return lead_of(x[whole], y[whole], times)


def _scores(experiment: Multiome, kind: Columns, probability: np.ndarray) -> np.ndarray:
    """Activity, against a typical peak's, per kilobase of distance; times what the data says of the link."""
    peaks, which = np.unique(kind["x"], return_inverse=True)
    of_cells = np.where(experiment.is_log, np.exp2(np.minimum(nan_mean(experiment.placed), 500)), experiment.abundance)
    of_samples = nan_mean(experiment.amounts(peaks) - experiment.pseudocounts[experiment.mark_of[peaks]])
    activity = (of_samples if experiment.of_cells is None else of_cells[peaks])[which]
    by_contact = activity / max(np.median(activity), 1e-300) * 1000 / np.maximum(kind["distance"], _NEAR)
    return np.asarray(by_contact * (_UNSHOWN + (1 - _UNSHOWN) * np.nan_to_num(probability)))


def with_support(experiment: Multiome, links: Columns, fdr: float) -> Columns:
    """All the links, with their `probability`, `q` and `score`, and whether each is `supported` and `trails`.

    Each also has its kind's `lead`, whether its kind `is_reversed`, and whether its order is at least `in_doubt`.
    """
    links = links | {"distance": experiment.distances[experiment.link_numbers(links)]}
    found = {
        name: np.full(len(links["p"]), np.nan) for name in ("probability", "q", "score", "lead", "lead_p", "order")
    }
    of_features = _traits(experiment)
    for mark in np.unique(links["mark"]):
        own = np.flatnonzero(links["mark"] == mark)
        kind = rows(links, own)
        traits = [kind["distance"], *(trait[kind[end]] for trait in of_features for end in "xy")]
        is_negative, standard = kind["r"] < 0, np.column_stack(list(map(_standard, traits)))
        fitted, lead = (
            chances(kind["one_sided"], is_negative, standard, _keys(experiment, kind)),
            _lead(experiment, kind),
        )
        found["probability"][own], found["lead"][own], found["order"][own] = fitted, lead.lead, lead.order
        found["lead_p"][own] = lead.p
        # Each sign has its own rate, so that many activating links let no repressing one through.
        for alike in (own[is_negative], own[~is_negative]):
            found["q"][alike] = false_share(found["probability"][alike])
        if np.isfinite(kind["distance"]).any():
            found["score"][own] = _scores(experiment, kind, fitted)
    counts = np.maximum(np.bincount(links["mark"]), 1)
    turns = np.bincount(links["mark"], links["turning"]) / np.sqrt(counts)
    improved = (links["lag"] > 0) & (1 - links["r"] ** 2 < 0.9 * (1 - links["plain_r"] ** 2))
    believed = (turns > _COMMON)[links["mark"]] | (q_values(links["lag_p"], links["mark"]) <= 0.05)
    leans_back = (turns < -_COMMON)[links["mark"]] & (found["lead"] < 0)
    leans_back &= (found["lead_p"] < _LEANING) | (turns / np.sqrt(counts) < -_MOST)[links["mark"]]
    return (
        links
        | found
        | {
            "supported": passes(found["probability"], found["q"], fdr),
            "trails": improved & (links["one_sided"][:, 1] <= _HINT) & believed,
            "in_doubt": leans_back | (found["order"] < 0),
            "is_reversed": found["order"] < 0,
        }
    )


def _courses(experiment: Multiome, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each time's mean amount; and the same with the pseudocount, which would flatten a course but keeps it above 0."""
    means = experiment.design.time_means
    raised = np.exp(means(np.log(experiment.amounts(features))))
    return np.maximum(raised - means(experiment.pseudocounts)[experiment.mark_of[features]], 0), raised


def _half_lives(experiment: Multiome, parents: np.ndarray, children: np.ndarray) -> np.ndarray:
    (x, _), (y, sizes) = (_courses(experiment, own) for own in (parents, children))
    y[~experiment.measured_times(children)] = np.nan
    return half_lives(np.unique(experiment.design.times), x, y, sizes, experiment.measured_times(parents).sum(axis=1))


def kinetics(experiment: Multiome, links: Columns) -> Columns:
    """The half-lives of the links into the last layer, and of other supported ones. A peak's link must be supported."""
    found = np.full((3, len(links["x"])), np.nan)
    into_last = (links["layer"] == len(experiment.layers) - 2) & np.isnan(links["distance"])
    wanted = np.flatnonzero(np.where(links["supported"], links["r"] > 0, into_last) & ~links["in_doubt"])
    layers = experiment.facts["layers"].values()
    has_amounts = np.array([not own["taken_for_logs"] or bool(own["log_base"]) for own in layers])
    wanted = wanted[(has_amounts[:-1] & has_amounts[1:])[links["layer"][wanted]]]
    if len(experiment.half_lives) > 1 and len(wanted):
        found[:, wanted] = _half_lives(experiment, links["x"][wanted], links["y"][wanted])
        # Only a spike-in could tell a shift of a whole layer from loading, so an interval holds for both.
        if np.abs(experiment.trends).max() > _SLIGHT:
            even = replace(
                experiment, trends=0 * experiment.trends, pseudocounts=experiment.pseudocounts / 2**experiment.trends
            )
            _, low, high = _half_lives(even, links["x"][wanted], links["y"][wanted])
            found[1:, wanted] = np.minimum(found[1, wanted], low), np.maximum(found[2, wanted], high)
    return dict(zip(("half_life", "half_life_low", "half_life_high"), found, strict=True))


def support(links: Columns) -> Columns:
    """For each kind of link: how many there are and pass, their median r, the share that are real, and its lead."""
    kinds = [rows(links, links["mark"] == mark) for mark in np.unique(links["mark"])]
    share, low, high = np.array([real_share(kind["probability"], kind["unit"]) for kind in kinds]).T
    return {
        "mark": np.unique(links["mark"]),
        "links": np.array([len(kind["p"]) for kind in kinds]),
        "supported": np.array([kind["supported"].sum() for kind in kinds]),
        "real_share": share,
        "real_share_low": low,
        "real_share_high": high,
        "median_r": np.array([_median(kind["r"]) for kind in kinds]),
        "lead": np.array([kind["lead"][0] for kind in kinds]),
        "may_be_reversed": np.array([kind["in_doubt"][0] for kind in kinds]),
        "reversed": np.array([kind["is_reversed"][0] for kind in kinds]),
    }


def _median(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan


def checks(experiment: Multiome, links: Columns, options: UnitsOptions) -> Columns:
    """For each kind of link, from a sample of them: the `needed_r`, and how two halves of the replicates agree.

    `halves_r` is the correlation of their r, and `halves_both` the share with p ≤ 0.05 and one sign in both.
    """
    marks, order = np.unique(links["mark"]), np.argsort(_keys(experiment, links), kind="stable")
    chosen = np.concatenate([order[links["mark"][order] == mark][:_LINKS_CHECKED] for mark in marks])
    sample = {name: links[name][chosen] for name in ("unit", "x", "y", "layer", "mark")}
    needed = fit_links(experiment, sample, options, Effort(refined=False, limits=True))["needed"]
    out = {name: np.full(len(marks), np.nan) for name in ("halves_r", "halves_both")}
    out["needed_r"] = np.array([_median(needed[sample["mark"] == mark]) for mark in marks])
    if not (halves := experiment.halves()):
        return out
    one, other = (fit_links(half, sample, options, Effort(refined=False, limits=False)) for half in halves)
    both = (one["p"] <= 0.05) & (other["p"] <= 0.05) & (one["r"] * other["r"] > 0)
    for k, mark in enumerate(marks):
        tested = (sample["mark"] == mark) & ~np.isnan(one["p"] + other["p"])
        if tested.sum() > 2:
            first, second = (of_length_one(half["r"][tested] - half["r"][tested].mean()) for half in (one, other))
            out["halves_r"][k] = first @ second
            out["halves_both"][k] = both[tested].mean()
    return out
