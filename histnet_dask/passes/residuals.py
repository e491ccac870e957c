"""A dataset's scores with covariates taken out and gaps filled, by a regression that is fitted to its sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from dask.delayed import Delayed

from histnet_dask.clusters.graph import constant, task
from histnet_dask.passes.covariates import Covariate, column_chunks
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.transforms import ChunkLayout, Transform, refuse_negative
from histnet_dask.passes.views import View
from histnet_dask.stats.columns import transposed
from histnet_dask.stats.covariates import Term
from histnet_dask.stats.gaps import Regression, fill
from histnet_dask.stats.scores import Scale, histogram_of
from histnet_dask.stats.sparse import Chunk, to_sparse

#: Rows are taken about this many values at a time.
_TILE = 2**18


def scales_of(usable: Usable, kind: str) -> list[Scale]:
    stats = usable.stats
    if kind == "log":
        refuse_negative(usable)
    return [
        Scale.of(stats.histograms[j] or histogram_of(stats.sample[:, j]), scoring)
        for j, scoring in enumerate(usable.scorings(kind))
    ]


def scored(values: np.ndarray, scales: list[Scale]) -> np.ndarray:
    return np.array([scale(column) for scale, column in zip(scales, transposed(values), strict=True)]).T


def design_of(rows: int, columns: list[np.ndarray]) -> np.ndarray:
    return np.column_stack([np.ones(rows), *columns])


@dataclass(frozen=True)
class _Model:
    within: np.ndarray
    scales: list[Scale]
    terms: list[Term]
    fit: Regression

    def residuals(self, values: np.ndarray, fills: bool, *covariates: np.ndarray) -> np.ndarray:
        """Of a chunk of the required columns. Unless it `fills` gaps, a row that has any is missing."""
        found = np.empty((len(values), len(self.within)), np.float32)
        step = max(256, _TILE // sum(self.fit.slopes.shape))
        for start in range(0, len(values), step):
            rows = slice(start, start + step)
            tile = scored(values[rows][:, self.within], self.scales)
            columns = [term.columns(own[rows]) for term, own in zip(self.terms, covariates, strict=True)]
            tile -= design_of(len(tile), columns) @ self.fit.slopes
            if fills:
                fill(tile, self.fit.precision)
            elif values.dtype.kind == "f":
                tile[np.isnan(values[rows]).any(axis=1)] = np.nan
            found[rows] = tile
        for term, own in zip(self.terms, covariates, strict=True):
            found[term.lacks(own)] = np.nan
        return found


@dataclass(frozen=True)
class Residuals:
    usable: Usable
    scales: list[Scale]
    covariates: list[Covariate]
    fit: Regression

    @cached_property
    def _model(self) -> _Model:
        return _Model(self.usable.within, self.scales, [each.term for each in self.covariates], self.fit)

    def chunks(self, fills: bool) -> list[Delayed]:
        """Tasks that give rows × the variables, in the order of their names."""
        source, shared = self.usable.source, constant(self._model)
        columns = [column_chunks(source, each.name) for each in self.covariates]
        chunks = zip(source.chunks(self.usable.required), *columns, strict=True)
        return [task(_Model.residuals, shared, values, fills, *own) for values, *own in chunks]

    @property
    def design(self) -> np.ndarray:
        """Of the sampled rows."""
        return design_of(len(self.usable.stats.sample), [each.design for each in self.covariates])

    def of_sample(self) -> np.ndarray:
        """With its gaps."""
        found = scored(self.usable.stats.sample, self.scales) - self.design @ self.fit.slopes
        for each in self.covariates:
            found[each.term.lacks(each.sample)] = np.nan
        return np.asarray(found)


@dataclass(frozen=True)
class _AsGiven(Transform):
    def codes(self, values: Chunk, chunk: int) -> Chunk:
        return values

    def values(self, codes: np.ndarray) -> np.ndarray:
        return codes.astype(np.float64)


def as_given(variables: int) -> Transform:
    """For the chunks of Residuals."""
    return _AsGiven(ChunkLayout(np.arange(variables), sparse=False))


def _spread(residuals: np.ndarray, places: np.ndarray, variables: int) -> np.ndarray:
    values = np.zeros((len(residuals), variables), residuals.dtype)
    values[:, places] = residuals
    return values


class ResidualView(View):
    """Its variables are the residuals, and 0 where they are not analysed."""

    def __init__(self, residuals: Residuals, fills: bool) -> None:
        super().__init__(residuals.usable.source)
        self._residuals = residuals
        self._fills = fills

    @property
    def is_stored_sparse(self) -> bool:
        return False

    def chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        places = self._residuals.usable.required[self._residuals.usable.within]
        spread = [task(_spread, chunk, places, len(self.variables)) for chunk in self._residuals.chunks(self._fills)]
        return self._taken(spread, columns)

    def sparse_chunks(self, columns: np.ndarray | None = None) -> list[Delayed]:
        return [task(to_sparse, chunk) for chunk in self.chunks(columns)]
