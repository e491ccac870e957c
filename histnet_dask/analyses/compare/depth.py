"""Two networks at one depth. Less depth means more noise and weaker edges, which would pass for a difference."""

import zlib
from dataclasses import replace

import numpy as np
from dask.delayed import Delayed

from histnet_dask.analyses.spcn.fitting import Network
from histnet_dask.clusters.graph import task
from histnet_dask.passes.moments import group_moments, transformed
from histnet_dask.passes.reads import kb_at, kb_chunks
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.views import Changed
from histnet_dask.stats.correlation import diagonal, mean_and_covariance
from histnet_dask.stats.thinning import thinned

#: Depths, and reliabilities, that are this near each other are left as they are.
_SAME_DEPTH, _SAME_RELIABILITY = 0.97, 0.98


def depths(usable: Usable) -> dict[str, float]:
    """The mean reads in a region, of the variables that are counts."""
    reads, columns = usable.cleaned.reads, usable.required[usable.within]
    means = usable.stats.total / usable.rows
    powers = reads.powers[columns]
    if powers.any() and (kb := kb_at(usable.source, usable.stats.sample_rows)) is not None:
        means = np.where(powers > 0, np.mean(usable.stats.sample * kb[:, None] ** powers, axis=0), means)
    return {name: float(mean) for name, mean, j in zip(usable.names, means, columns, strict=True) if reads.is_reads[j]}


def fractions(own: dict[str, float], others: list[dict[str, float]]) -> dict[str, float]:
    """The share of its reads that each variable keeps, where another dataset has fewer."""
    shares = {name: min(each.get(name, depth) for each in (own, *others)) / depth for name, depth in own.items()}
    return {name: round(share, 3) or share for name, share in shares.items() if share < _SAME_DEPTH}


def _thinned_chunk(
    values: np.ndarray, rows: np.ndarray, kb: np.ndarray | None, columns: list[tuple[int, float, float, int]]
) -> np.ndarray:
    values = values.copy()
    for j, fraction, power, salt in columns:
        if kb is None or not power:
            values[:, j] = thinned(values[:, j], rows, fraction, salt)
        else:
            values[:, j] = thinned(np.rint(values[:, j] * kb**power), rows, fraction, salt) / kb**power
    return values


def thinned_moments(network: Network, shares: dict[str, float]) -> np.ndarray:
    """The network's moments, with these variables thinned to these shares of their reads."""
    if not shares:
        return network.moments_of_all()
    usable, options = network.usable, network.facts["options"]
    source, powers = usable.source, usable.cleaned.reads.powers
    columns = [
        (source.index(name), share, float(powers[source.index(name)]), zlib.crc32(name.encode(), options["seed"]))
        for name, share in shares.items()
    ]

    def thin(chunks: list[Delayed]) -> list[Delayed]:
        lengths = kb_chunks(source) if powers.any() else [None] * len(chunks)
        parts = zip(chunks, source.row_numbers(), lengths, strict=True)
        return [task(_thinned_chunk, chunk, rows, kb, columns) for chunk, rows, kb in parts]

    view = Changed(source, thin)
    stats = view.stats_of(usable.required, complete_only=True).select(usable.within)
    shallow = replace(usable, cleaned=replace(usable.cleaned, source=view), stats=stats)
    with transformed(shallow, options["transform"]) as transform:
        return group_moments(shallow, transform, network.blocks, len(network.filled), options["seed"])


def as_noisy(moments: np.ndarray, network: Network, others: list[Network]) -> np.ndarray:
    """The moments with as much noise beyond counting as any other network has, where replicates show it in both."""
    added = np.zeros(len(network.usable.names))
    for j, name in enumerate(network.usable.names):
        known = [
            (each.noise, each.usable.names.index(name)) for each in (network, *others) if name in each.usable.names
        ]
        counting = max(0.01, np.fmin.reduce([1, *(noise.of_counts[k] for noise, k in known)]))
        totals = [1 / counting + noise.extra[k] for noise, k in known]
        worst = max(filter(np.isfinite, totals), default=0)
        if totals[0] < _SAME_RELIABILITY * worst:
            added[j] = worst / totals[0] - 1
    if not added.any():
        return moments
    variances = diagonal(mean_and_covariance(moments.sum(axis=0))[1])
    return moments + moments[:, -1:, -1:] * np.diag(np.append(added * variances, 0))
