"""Covariates as terms of a regression. Each is set up on a sample of its column, and then takes any of its rows."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from histnet_dask.stats.scores import histogram_of, scores

#: Numbers under such a name are labels, and have no order. So are numbers that take this few values.
LABELS = re.compile(
    r"batch|(?<!tem)plate|run|lane|(?<!com)plex|pool|site(?!s)|(?<!to_)cent(er|re)|donor|subject|replicate|^time$",
    re.IGNORECASE,
)
_OF_GROUPS = re.compile(r"flow.?cell|(line|type|group|cluster|patient|(?<![a-z])id)$", re.IGNORECASE)
FEW_LEVELS = 6


class Term(ABC):
    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def columns(self, values: np.ndarray) -> np.ndarray:
        """Rows × `width`."""

    def lacks(self, values: np.ndarray) -> np.ndarray:
        """The rows in which it cannot be held fixed."""
        return np.zeros(len(values), bool)


@dataclass(frozen=True)
class Categories(Term):
    """An indicator of each."""

    names: pd.Index
    #: Whether most rows have no value, which is then a category too.
    is_mostly_blank: bool

    @property
    def width(self) -> int:
        return len(self.names)

    def codes(self, values: np.ndarray) -> np.ndarray:
        """−1 for one that the sample did not have."""
        return np.asarray(self.names.get_indexer(values.astype(object)))

    def columns(self, values: np.ndarray) -> np.ndarray:
        return (self.codes(values)[:, None] == np.arange(self.width)).astype(float)

    def lacks(self, values: np.ndarray) -> np.ndarray:
        return is_blank(values) & (not self.is_mostly_blank)


def is_blank(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.isnan(values) if values.dtype.kind in "biuf" else np.isin(values.astype(object), ["", "NA"]))


@dataclass(frozen=True)
class Curve(Term):
    """A quantity as itself and as a cubic in its rank, since the effect of one such as GC content rises and falls."""

    values: np.ndarray
    ranks: np.ndarray

    @property
    def width(self) -> int:
        return 5

    def columns(self, values: np.ndarray) -> np.ndarray:
        ranks, sizes = (
            np.interp(values, self.values, 2 * self.ranks - 1),
            np.interp(values, self.values[[0, -1]], [0, 1]),
        )
        return np.nan_to_num(np.column_stack([sizes, ranks, ranks**2, ranks**3, np.isnan(values)]))


def term_of(name: str, sample: np.ndarray) -> Categories | Curve:
    if sample.dtype.kind in "iuf":
        distinct, _ = histogram = histogram_of(np.where(np.isfinite(sample), sample, np.nan))
        is_named = LABELS.search(name) or _OF_GROUPS.search(name)
        if len(distinct) > FEW_LEVELS and not (is_named and not (distinct % 1).any()):
            return Curve(distinct, scores(histogram, "rank"))
    return Categories(pd.Index(pd.unique(sample.astype(object)), dtype=object), bool(is_blank(sample).mean() > 0.5))
