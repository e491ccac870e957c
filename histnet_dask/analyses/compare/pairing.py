"""The graph that tests every two networks for differences, on equal terms."""

from itertools import combinations, permutations
from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.analyses.compare.consensus import Edges
from histnet_dask.analyses.compare.depth import as_noisy, depths, fractions, thinned_moments
from histnet_dask.analyses.compare.differences import Side, differences
from histnet_dask.analyses.compare.options import CompareOptions
from histnet_dask.analyses.compare.replicates import replicate_networks
from histnet_dask.analyses.spcn.fitting import Network
from histnet_dask.analyses.spcn.significance import jackknife, pairs_of, resampled, strongest_first
from histnet_dask.clusters.graph import constant, run, task
from histnet_dask.clusters.together import together
from histnet_dask.stats.tables import stack

#: Up to this many networks, each two are brought to their own common depth. More all go to the least.
_MAX_PAIRWISE = 4

#: A network, and the rivals to whose depth and noise it is brought.
_Terms = tuple[str, tuple[str, ...]]


def _estimates(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return resampled(moments, np.ones((1, len(moments))), ridge=1e-14)[0], jackknife(moments)


def _thinned(fits: dict[str, Network], reads: dict[str, dict[str, float]], terms: list[_Terms]) -> list[np.ndarray]:
    """Each network's moments at the least depth of its rivals. No depth is computed twice."""
    wanted = [(name, tuple(fractions(reads[name], [reads[each] for each in rivals]).items())) for name, rivals in terms]
    distinct = list(dict.fromkeys(wanted))
    found = together(thinned_moments, [fits[name] for name, _ in distinct], [dict(shares) for _, shares in distinct])
    by_depth = dict(zip(distinct, found, strict=True))
    return [by_depth[depth] for depth in wanted]


def tested_differences(
    fits: dict[str, Network], within: dict[str, np.ndarray], edges: dict[str, Edges], options: CompareOptions
) -> tuple[xr.Dataset, dict[str, Any]]:
    """The table, and what could be allowed for. `within` marks each network's pairs that all have."""
    fair = options.noise == "correct"
    reads = {name: depths(network.usable) if fair else {} for name, network in fits.items()}
    replicates = {name: replicate_networks(network) if fair else None for name, network in fits.items()}
    experiments = {name: id(network.usable.source.dataset) for name, network in fits.items()}
    samples = {name: (experiments[name], network.facts["options"]["where"]) for name, network in fits.items()}
    everyone = tuple(fits)

    def terms_of(name: str, other: str) -> _Terms:
        if not fair or samples[name] == samples[other]:
            return name, ()
        return name, (other,) if len(fits) <= _MAX_PAIRWISE else everyone

    terms = list(dict.fromkeys(terms_of(*two) for two in permutations(fits, 2)))
    graph: dict[tuple[str, int], Any] = {}
    keys = {}
    for (name, rivals), thinned in zip(terms, _thinned(fits, reads, terms), strict=True):
        moments = as_noisy(thinned, fits[name], [fits[each] for each in rivals])
        key = keys[name, rivals] = name, hash(moments.sum(axis=0).tobytes())
        if key not in graph:
            graph[key] = task(_estimates, constant(moments))
    estimates = dict(zip(graph, run("Testing differences", list(graph.values())), strict=True))

    def side(name: str, other: str) -> Side:
        pcor, jackknifed = estimates[keys[terms_of(name, other)]]
        filled = fits[name].filled | fits[other].filled
        own = replicates[name] if experiments[name] != experiments[other] else None
        pairs, peaks = within[name], fits[name].usable.peak_counts
        return Side(
            edges[name],
            fits[name].facts["min_pcor"],
            pcor[pairs],
            jackknifed[filled][:, pairs],
            None if own is None else own[:, pairs],
            pairs_of(np.fmin.outer(peaks, peaks))[pairs],
        )

    parts = []
    for first, second in combinations(fits, 2):
        tested = differences(side(first, second), side(second, first), options)
        parts.append({"first": first, "second": second, **strongest_first(tested, "z")})
    allowed = {
        "one_experiment": len(set(experiments.values())) == 1,
        "same_rows": len(set(samples.values())) == 1,
        "depth": sorted(set.intersection(*(set(each) for each in reads.values()))),
        "replicates": [name for name, own in replicates.items() if own is not None],
    }
    return stack("pair", parts), allowed
