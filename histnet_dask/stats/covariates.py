"""Covariates as terms of a regression. Each is set up on a sample of its column, and then takes any of its rows."""

import re
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from histnet_dask.stats.scores import histogram_of, scores

#: Numbers under such a name are labels, and have no order. So are numbers that take this few values.
LABELS = re.compile(r"batch|plate|run|lane|plex|pool|site|cent(er|re)|donor|subject|replicate|^time$", re.IGNORECASE)
FEW_LEVELS = 6


class Term(Protocol):
    @property
    def width(self) -> int: ...

    def columns(self, values: np.ndarray) -> np.ndarray:
        """Rows × `width`."""


@dataclass(frozen=True)
class Categories:
    """An indicator of each. Rows with no value are a category too."""

    names: pd.Index

    @property
    def width(self) -> int:
        return len(self.names)

    def codes(self, values: np.ndarray) -> np.ndarray:
        """−1 for one that the sample did not have."""
        return np.asarray(self.names.get_indexer(values.astype(object)))

    def columns(self, values: np.ndarray) -> np.ndarray:
        return (self.codes(values)[:, None] == np.arange(self.width)).astype(float)


@dataclass(frozen=True)
class Curve:
    """A quantity as itself and as a cubic in its rank, since the effect of one such as GC content rises and falls."""

    values: np.ndarray
    ranks: np.ndarray
    width: int = 5

    def columns(self, values: np.ndarray) -> np.ndarray:
        ranks, sizes = (
            np.interp(values, self.values, 2 * self.ranks - 1),
            np.interp(values, self.values[[0, -1]], [0, 1]),
        )
        return np.nan_to_num(np.column_stack([sizes, ranks, ranks**2, ranks**3, np.isnan(values)]))


def term_of(name: str, sample: np.ndarray) -> Categories | Curve:
    if sample.dtype.kind in "iuf" and not LABELS.search(name):
        histogram = histogram_of(np.where(np.isfinite(sample), sample, np.nan))
        if len(histogram[0]) > FEW_LEVELS:
            return Curve(histogram[0], scores(histogram, "rank"))
    return Categories(pd.Index(pd.unique(sample.astype(object)), dtype=object))
