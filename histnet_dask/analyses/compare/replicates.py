"""The networks of a dataset's single replicates: the yardstick for a difference between datasets."""

import numpy as np

from histnet_dask.analyses.spcn.fitting import Network
from histnet_dask.analyses.spcn.significance import pairs_of
from histnet_dask.stats.correlation import RIDGE, partial_correlation
from histnet_dask.stats.scores import sample_correlation


def replicated_marks(network: Network) -> list[str]:
    """The variables that have several independent replicates."""
    cleaned = network.usable.cleaned
    return [
        name
        for name in cleaned.replicated
        if name in network.usable.names and len(cleaned.tracks.independent(name)) > 1
    ]


def replicate_networks(network: Network) -> np.ndarray | None:
    """replicates × pairs: partial correlations in a sample of the rows; None if no variable has replicates.

    The k-th has each mark's k-th replicate. A mark with fewer starts again at its first.
    """
    cleaned = network.usable.cleaned
    kinds = network.usable.scorings(network.facts["options"]["transform"])
    if not replicated_marks(network):
        return None
    tracks = cleaned.tracks
    own = [tracks.independent(name) for name in network.usable.names]
    of_counts = np.maximum(np.nan_to_num(tracks.of_counts, nan=1), 0.05)
    least = np.array([of_counts[each].min() for each in own])
    found = []
    for k in range(max(map(len, own))):
        chosen = np.array([each[k % len(each)] for each in own])
        cor = sample_correlation(tracks.sample[:, chosen], kinds)
        # Replicates differ in depth too, which is no part of what they differ by.
        np.fill_diagonal(cor, of_counts[chosen] / least + RIDGE)
        found.append(pairs_of(partial_correlation(cor)))
    return np.array(found)
