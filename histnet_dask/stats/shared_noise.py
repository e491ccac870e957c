"""Noise that different marks share, as covariances between their standardised scores."""

import numpy as np

from histnet_dask.stats.correlation import partial_correlation

#: A batch must add this much to some pair's correlation, and so many errors of one. Ranks of deep and of shallow
#: tracks differ in shape, which can add a share of the correlation itself.
_LEAST_OF_BATCH, _ERRORS, _MISFIT = 0.02, 2.5, 0.1
#: An input's noise shows only among so many tracks. Up to the second number, it can make a partial correlation of 0.03.
MIN_RATIOS, MAX_RATIOS = 4, 40
#: It must be able to account for this share of the median partial correlation, which must be this large.
_ACCOUNTED, _LEAST_OF_INPUT = 0.7, 0.03
#: It is at most this share of a track's variance, and leaves some partial correlation this large.
_MOST_OF_INPUT, _EDGE = 0.75, 0.1
#: One amount can always bring one pair to 0, and a few edges of one size by chance. It must gain so many pairs.
_PAIRS_GAINED = 4


def across_batches(cor: np.ndarray, marks: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """The tracks' correlations, less what a batch adds to most of its pairs. One swapped track moves no median."""
    found, others = cor.copy(), marks[:, None] != marks
    for batch in set(batches) - {""}:
        inside = batches == batch
        within, between = (
            others & np.outer(inside, inside),
            others & np.outer(inside, ~inside & np.isin(marks, marks[inside])),
        )
        if len(set(marks[inside])) >= 3 and between.any():
            found[within] -= max(0, np.median(cor[within]) - np.median(cor[between]))
    return found


def _with_singles(true: np.ndarray, member: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """A track of no known batch is of the one whose replicates it is clearly most like, in most marks."""
    found, departures = batches.copy(), true - true @ (member / member.sum(axis=0)) @ member.T
    replicated = (member @ member.sum(axis=0) > 1) & (batches != "")
    for track in np.flatnonzero(batches == "") if replicated.any() else ():
        medians = {
            own: np.median(departures[track, replicated & (batches == own)]) for own in sorted({*batches[replicated]})
        }
        if max(medians.values()) > _LEAST_OF_BATCH:
            found[track] = max(medians, key=medians.__getitem__)
    return found


def _by_one_factor(added: np.ndarray, member: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """What a batch adds to each two of its tracks, from what it has `added` to them and its marks with other batches.

    NaN in a batch that has under two such marks.
    """
    found, marks = np.full(added.shape, np.nan), member.argmax(axis=1)
    for batch in set(batches) - {""}:
        inside = batches == batch
        anchors = inside & np.isin(marks, marks[~inside])
        if (among := added[np.outer(anchors, anchors) & (marks[:, None] != marks)]).size and among.mean() > 0:
            each = added[np.ix_(inside, anchors)].mean(axis=1)
            found[np.ix_(inside, inside)] = np.outer(each, each) / among.mean()
    return found


def true_correlations(
    cor: np.ndarray, pools: np.ndarray, batches: np.ndarray, reliability: np.ndarray, rows: int
) -> np.ndarray | None:
    """Marks × marks, from their tracks of different batches. Two that have none lose what their batch adds to others.

    `cor`, `batches` and `reliability` are of the tracks, and `pools` has each track's share in each mark.
    None unless tracks of one batch have clearly more in common than that.
    """
    member, loadings = (pools > 0).astype(float), np.sqrt(np.outer(reliability, reliability))
    batches = _with_singles(cor / loadings, member, batches)
    same = (batches[:, None] == batches) & (batches != "")
    weights = member.T @ (~same * loadings**2) @ member
    across = member.T @ (~same * loadings * cor) @ member / np.maximum(weights, 1e-300)
    pools = pools / np.sqrt(np.diag(pools.T @ cor @ pools))
    added = same * (cor - loadings * (member @ across @ member.T))
    excess = pools.T @ added @ pools
    known = (weights > 0) & ~np.eye(len(weights), dtype=bool)
    least = max(_LEAST_OF_BATCH, _ERRORS / np.sqrt(rows)) + _MISFIT * np.abs(across)
    if not (np.abs(excess) > least)[known].any():
        return None
    implied = _by_one_factor(added, member, batches)
    usable = ~np.isnan(implied) & (member @ member.T == 0)
    with np.errstate(invalid="ignore"):
        within = member.T @ np.where(usable, loadings * (cor - implied), 0) @ member
        return np.where(known, across, within / (member.T @ (usable * loadings**2) @ member))


def _sizes(cor: np.ndarray, added: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """Amounts × pairs: the sizes of the partial correlations of the variables in `added`, less that much of it."""
    own = np.flatnonzero(added.any(axis=0))
    a, b = (own[side] for side in np.triu_indices(len(own), 1))
    return np.array([np.abs(partial_correlation(cor - amount * added)[a, b]) for amount in amounts])


def _room(cor: np.ndarray, added: np.ndarray) -> float:
    """So much of `added` leaves every direction a tenth of its variance."""
    return float(0.9 / max(np.linalg.eigvals(np.linalg.solve(cor, added)).real.max(), 1e-9))


def share_to_remove(cor: np.ndarray, excess: np.ndarray) -> float:
    """Batches with opposite biases cancel in their pool. Taking their excess out would then make edges, not end them.

    So it is the share that leaves the partial correlations smallest, where there are enough of them to tell.
    """
    shares = np.linspace(0, min(1, _room(cor, excess)), 11)
    if np.count_nonzero(excess.any(axis=0)) < MIN_RATIOS:
        return float(shares[-1])
    return float(shares[np.sqrt(_sizes(cor, excess, shares)).mean(axis=1).round(12).argmin()])


def of_one_input(cor: np.ndarray, loadings: np.ndarray, rows: int, is_there: bool) -> np.ndarray | None:
    """What the noise of one input adds to ratios over it. `loadings` are 1 / the deviations of their logs, or 0.

    It adds the same to every pair of logs. Most pairs have no edge, so it is the amount that brings the median
    partial correlation nearest to 0. Unless it `is_there`, one amount must do that for most pairs and leave an edge:
    tracks that share nothing else may be a complex.
    """
    own = np.flatnonzero(loadings)
    covariances = np.where(np.eye(len(own)), np.nan, cor[np.ix_(own, own)] / np.outer(loadings[own], loadings[own]))
    # A track that covaries with few of the others, either way, is no ratio over that input.
    if (
        len(own := own[np.nanquantile(np.abs(covariances), 0.75, axis=0) >= np.nanmedian(covariances) / 4])
        >= MIN_RATIOS
    ):
        loadings = loadings * np.isin(np.arange(len(cor)), own)
    added = np.outer(loadings, loadings)
    amounts = np.linspace(0, min(_room(cor, added), _MOST_OF_INPUT / added.max()), 101)
    sizes = _sizes(cor, added, amounts)
    medians = np.quantile(sizes, 0.5, axis=1, method="higher")
    best = int(medians.round(12).argmin())
    near_0 = min(max((1 - _ACCOUNTED) * medians[0], 2 / np.sqrt(rows)), medians[0] / 2)
    shows = medians[0] >= _LEAST_OF_INPUT and medians[best] <= near_0 and sizes[best].max() >= _EDGE + near_0
    shows &= np.sum(sizes[best] <= near_0) - np.sum(sizes[0] <= near_0) >= _PAIRS_GAINED
    return np.asarray(amounts[best] * added) if shows or is_there else None
