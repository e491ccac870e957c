"""Evidence that a feature changes and its parents do not: that they account for under a quarter of its change.

The change must show both before and after depth is evened out, since either can make a flat feature move.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, ndtr, stdtr

from histnet_dask.analyses.units import lags
from histnet_dask.analyses.units.design import of_length_one
from histnet_dask.analyses.units.experiment import Columns, Multiome
from histnet_dask.stats.testing import fisher_z

SHARE = 0.25
#: If a flat parent's link has a one-sided p over _NO_HINT, its noise need only hide under this share.
FLAT_SHARE = 0.4
_NO_HINT = 0.15
_ALIKE = 0.8
#: Without replicates, a parent is taken to be at most half noise.
_RELIABILITY = 0.5
#: A flat parent could hide any change if the child amplified it without limit. On log scales it does so by about 1,
#: and this is taken where the links do not show by how much.
_USUAL_GAIN = 1.5
#: A parent can have moved unseen unless it was measured at this share of its child's times.
_SEEN = 0.75
_COMPONENTS = 5
_MAX_FEATURES = 2000


def greatest_gain(experiment: Multiome, links: Columns) -> float:
    """The most by which a child is taken to amplify its parent: the upper quartile of the last supported links."""
    clear = (links["layer"] == len(experiment.layers) - 2) & links["supported"]
    if clear.sum() < 20 or not experiment.design.replicated:
        return _USUAL_GAIN
    x = experiment.at_every_lag(links["x"][clear])[links["lag"][clear], np.arange(clear.sum())]
    y = experiment.design.weighted(experiment.placed[links["y"][clear]])
    gains = np.abs(links["r"][clear]) * np.linalg.norm(y, axis=1) / np.linalg.norm(x, axis=1)
    return max(1.0, float(np.quantile(gains, 0.75)))


@dataclass(frozen=True)
class _TimeMeans:
    #: features × times: the means, and the variance of each.
    means: np.ndarray
    errors: np.ndarray
    #: Of those variances.
    freedom: np.ndarray
    #: Of the analysis of variance between times.
    p: np.ndarray


def _courses(experiment: Multiome, features: np.ndarray, depths: np.ndarray | float = 0) -> _TimeMeans:
    design = experiment.design
    values = design.centred(experiment.placed[features] + depths)
    measured = experiment.measured[features]
    counts = measured @ design.at_time
    means = np.where(
        counts > 0, (values * measured) @ design.at_time / np.maximum(counts, 1), design.time_means(values)
    )
    times = (counts > 0).sum(axis=1)
    freedom = counts.sum(axis=1) - times - (design.spent - 1)
    freedom = np.where((freedom > 0) & (times > 1), freedom, np.nan)
    variance = np.maximum(np.sum(measured * (values - means @ design.at_time.T) ** 2, axis=1) / freedom, 1e-300)
    overall = np.sum(counts * means, axis=1) / np.maximum(counts.sum(axis=1), 1)
    between = np.sum(counts * (means - overall[:, None]) ** 2, axis=1) / np.maximum(times - 1, 1)
    p = fdtrc(times - 1, freedom, between / np.maximum(variance, 1e-30 * between + 1e-300))
    return _TimeMeans(means, variance[:, None] / np.maximum(counts, 1), freedom, p)


def _with_replicates(experiment: Multiome, links: Columns, shares: np.ndarray, gain: float) -> np.ndarray:
    """The child's mean course changes, and its covariance with the parent's is too small at every lag."""
    x = _courses(experiment, links["x"])
    y = _courses(experiment, links["y"])
    times = np.unique(experiment.design.times)
    centring = np.eye(len(times)) - 1 / len(times)
    child = y.means @ centring
    child_length = np.sqrt(np.maximum(np.sum(child**2, axis=1) - y.errors @ np.diag(centring), 0))
    leniency = np.where(links["one_sided"].min(axis=1) > _NO_HINT, FLAT_SHARE / SHARE, 1)
    # A parent that really moves, and in the child's shape, is not flat, however small its change.
    leniency[(x.p <= 0.01) & (np.abs(links["r"]) >= _ALIKE)] = 0
    p = np.maximum(y.p, _courses(experiment, links["y"], experiment.depths[-1]).p)
    for half_life in experiment.half_lives:
        lagging = lags.response(times, half_life).T @ centring
        parent = x.means @ lagging
        length = np.sqrt(np.maximum(np.sum(parent**2, axis=1) - x.errors @ np.sum(lagging**2, axis=1), 0))
        explained = np.sqrt(shares) * child_length
        least = np.maximum(explained * length, leniency * explained**2 / gain)
        variance = np.sum(x.errors * (child @ lagging.T) ** 2 + y.errors * parent**2, axis=1) * (1 + shares)
        t = (np.abs(np.sum(parent * child, axis=1)) - least) / np.sqrt(np.maximum(variance, 1e-300))
        p = np.maximum(p, stdtr(np.minimum(x.freedom, y.freedom), t))
    return p


def _shared_variation_p(experiment: Multiome, features: np.ndarray, depths: np.ndarray | float) -> np.ndarray:
    """Whether features of the last layer vary with the other half of it, as noise does not."""
    everyone = experiment.by_key[experiment.starts[-2] :][:_MAX_FEATURES]
    design = experiment.design
    p = np.full(len(features), np.nan)
    for half in (0, 1):
        others = everyone[experiment.keys[everyone] % 2 != half]
        mine = np.flatnonzero(experiment.keys[features] % 2 == half)
        count = min(_COMPONENTS, len(others), (len(design.times) - design.spent) // 4)
        if count:
            components = np.linalg.svd(np.nan_to_num(experiment.series[others]), full_matrices=False)[2][:count]
            series = design.vectors(experiment.placed[features[mine]] + depths)
            explained = np.sum((np.nan_to_num(series) @ components.T) ** 2, axis=1)
            left = np.maximum(experiment.measured[features[mine]].sum(axis=1) - design.spent - count, 1)
            p[mine] = fdtrc(count, left, explained / count / (np.maximum(1 - explained, 1e-12) / left))
    return p


def effective_samples(experiment: Multiome, x: np.ndarray, y: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """As many independent samples as would give these vectors of x the correlations that they have with y's stratum."""
    squares = np.zeros(vectors.shape[:-1])
    strata = experiment.lookalikes.stratum[y]
    for stratum in np.unique(strata).tolist():
        pool = np.nan_to_num(experiment.series[experiment.lookalikes.members[stratum][:_MAX_FEATURES]])
        chosen = np.nan_to_num(vectors[..., strata == stratum, :])
        root = np.asarray(np.linalg.qr(pool, mode="r")) if len(pool) > pool.shape[1] else pool
        squares[..., strata == stratum] = np.sum((chosen @ root.T) ** 2, axis=-1) / len(pool)
    present = (~np.isnan(experiment.placed[x] + experiment.placed[y])).sum(axis=1) - experiment.design.spent + 1
    return np.minimum(1 + 1 / np.maximum(squares, 1e-300), present)


def _without_replicates(experiment: Multiome, links: Columns, shares: np.ndarray) -> np.ndarray:
    """The child varies with other features of its layer, and its correlation with the parent is shown to be small."""
    vectors = of_length_one(experiment.at_every_lag(links["x"]))[links["lag"], np.arange(len(shares))]
    samples = effective_samples(experiment, links["x"], links["y"], vectors)
    distance = np.abs(fisher_z(links["r"])) - fisher_z(np.sqrt(shares * _RELIABILITY))
    small = ndtr(distance * np.sqrt(np.maximum(samples - 3, 0)))
    varies = [_shared_variation_p(experiment, links["y"], depths) for depths in (0, experiment.depths[-1])]
    return np.max([small, *varies], axis=0)


def changes_alone_p(experiment: Multiome, links: Columns, gain: float) -> np.ndarray:
    """For links into the last layer. It must hold of all of a child's links, each for its part of SHARE."""
    shares = SHARE / np.array([len(experiment.parents[y]) for y in links["y"].tolist()])
    if experiment.design.replicated:
        p = _with_replicates(experiment, links, shares, gain)
    else:
        p = _without_replicates(experiment, links, shares)
    if experiment.design.cohort:
        return p
    parents, children = (experiment.measured_times(links[end]).sum(axis=1) for end in "xy")
    return np.where(parents >= _SEEN * children, p, 1)
