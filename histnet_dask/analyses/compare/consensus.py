"""What several networks on the same pairs agree on."""

import numpy as np
import pandas as pd

from histnet_dask.stats.tables import text

Edges = dict[str, np.ndarray]


def consensus(networks: dict[str, Edges], agree: int) -> Edges:
    """Per pair, the consensus network and the consensus effect matrix."""
    first, names = next(iter(networks.values())), text(networks)
    pcor, cor, kept, explained = (
        np.array([edges[column] for edges in networks.values()]) for column in ("pcor", "cor", "kept", "explained_by")
    )
    positive, negative = (kept & (pcor > 0)).sum(axis=0), (kept & (pcor < 0)).sum(axis=0)
    agreed = np.maximum(positive, negative) >= agree
    found_in = np.full(len(agreed), "", object)
    anywhere = kept.any(axis=0)
    found_in[anywhere] = text(";".join(names[column]) for column in kept.T[anywhere])
    commonest, times, is_tied = _commonest(explained)
    return {
        "a": first["a"],
        "b": first["b"],
        "pcor": pcor.mean(axis=0),
        "pcor_corrected": np.mean([edges["pcor_corrected"] for edges in networks.values()], axis=0),
        "positive": positive,
        "negative": negative,
        "consensus": agreed,
        "sign": np.sign(positive - negative) * agreed,
        "conflict": (positive > 0) & (negative > 0),
        "found_in": found_in,
        "cor": cor.mean(axis=0),
        "effect": (pcor - cor).mean(axis=0),
        "explained_by": np.where((times >= agree) & ~is_tied, commonest, ""),
        "explained_in": times,
    }


def _commonest(words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In each column, the commonest word that is not empty, how often it occurs, and whether another does as often."""
    codes = pd.factorize(words.ravel())[0].reshape(words.shape)
    times = np.array([np.count_nonzero(codes == own, axis=0) for own in codes]) * (words != "")
    most = times.max(axis=0)
    commonest = words[times.argmax(axis=0), np.arange(len(most))]
    return commonest, most, np.count_nonzero(times == most, axis=0) > most
