"""Covariates, from a sheet's words to columns of numbers."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from histnet_dask.errors import HistnetError, listing
from histnet_dask.stats.covariates import FEW_LEVELS, LABELS

_CLUSTERS = re.compile("leiden|louvain|cluster|snn_res", re.IGNORECASE)


def merged(by_layer: Sequence[np.ndarray]) -> list[np.ndarray]:
    """One column of words where the layers agree, as on sex; else each layer's, as for batches. Empty is unknown."""
    together = by_layer[0]
    for words in by_layer[1:]:
        if ((together != words) & (together != "") & (words != "")).any():
            return list(by_layer)
        together = np.where(together == "", words, together)
    return [together]


def as_columns(name: str, words: np.ndarray) -> np.ndarray:
    """samples × terms: a quantity such as age as itself, and a category as an indicator of each level.

    Samples with no value are a level of their own.
    """
    unknown = words == ""
    numbers = pd.to_numeric(pd.Series(words).str.replace(",", "."), errors="coerce").to_numpy(float)
    levels = np.unique(words[~unknown])
    few = len(levels) <= FEW_LEVELS and 3 * len(levels) <= len(words)
    no_number = ~unknown & ~np.isfinite(numbers)
    if (
        few
        or LABELS.search(name)
        or _CLUSTERS.search(name)
        or 2 * no_number.sum() > (~unknown).sum()
        or len(levels) < 2
    ):
        return (words[:, None] == levels).astype(float)
    if no_number.any():
        raise HistnetError(
            f"The covariate {name} has {listing(map(repr, np.unique(words[no_number])), 3)} among its numbers. Write a "
            "number or NA there in the sample sheet, and import the series again."
        )
    scaled = (numbers - np.nanmean(numbers)) / max(np.nanstd(numbers), 1e-300)
    return np.column_stack([np.nan_to_num(scaled), unknown])
