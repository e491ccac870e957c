"""The mathematics of single cells, on a block of features × cells at a time.

A count's mean is its cell's depth times its feature's rate, which may depend on the covariates. Links are tested on
the Pearson residuals of that model (Lause, Berens and Kobak 2021). Values that are no counts get a linear model.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from histnet_dask.analyses.units.design import nan_mean
from histnet_dask.analyses.units.links import TELLING_P
from histnet_dask.analyses.units.scaling import Scaling
from histnet_dask.stats.cell_reads import as_counts

_LINKS_AT_ONCE = 256


@dataclass(frozen=True)
class CellScale:
    """Of one layer, or of one of its parallel marks."""

    mark: str
    rows: slice
    #: From `way_of_counts`. Without one, the values have a `scaling`, and are taken from these centres.
    way: str | None
    scaling: Scaling | None = None
    centres: np.ndarray | None = None

    @property
    def words(self) -> str:
        recovered = "" if self.way == "counts" else ", which were recovered from its normalised values"
        return self.scaling.words if self.scaling else f"modelled as counts, given depth{recovered}"

    def scores(self, block: np.ndarray, covariates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features × cells, of about even noise; and the cells × terms that their means are linear in."""
        values, terms = np.array(block[self.rows], np.float32), np.column_stack([np.ones(len(covariates)), covariates])
        if self.way:
            counts = as_counts(values, self.way)
            roots = np.sqrt(counts.sum(axis=0))
            return np.divide(counts, np.maximum(roots, 1), out=counts), terms * roots[:, None]
        assert self.scaling is not None
        assert self.centres is not None
        if self.scaling.offset is not None:
            values = np.log2(np.maximum(values.clip(0) + np.float32(self.scaling.offset), 1e-30))
        values -= self.centres
        depths = np.nan_to_num(nan_mean(values.T)) * self.scaling.even_depth
        return np.nan_to_num(values), np.column_stack([terms, depths])


def margins(scale: CellScale, block: np.ndarray, covariates: np.ndarray) -> list[np.ndarray]:
    """Sums over cells: of scores times terms, of terms times terms, and of the cells with no reads."""
    scores, terms = scale.scores(block, covariates)
    return [(scores @ terms.astype(np.float32)).astype(float), terms.T @ terms, np.array(np.sum(terms[:, 0] == 0))]


@dataclass(frozen=True)
class CellFit:
    scale: CellScale
    #: Features × terms.
    slopes: np.ndarray
    #: Of each feature: its mean, and the deviation that sampling alone would give its scores.
    means: np.ndarray
    deviations: np.ndarray
    empty: int

    @classmethod
    def of(cls, scale: CellScale, sums: list[np.ndarray], cells: int) -> "CellFit":
        crossed, gram, empty = sums
        slopes, totals = (crossed @ np.linalg.pinv(gram, 1e-10, hermitian=True)).astype(np.float32), crossed[:, 0]
        if scale.centres is not None:
            return cls(scale, slopes, scale.centres[:, 0] + totals / cells, np.ones(len(slopes), np.float32), 0)
        deviations = np.sqrt(np.maximum(totals, 1) / max(gram[0, 0], 1)).astype(np.float32)
        return cls(scale, slopes, totals / cells, deviations, int(empty))

    def residuals(self, block: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        scores, terms = self.scale.scores(block, covariates)
        scores -= self.slopes @ terms.T.astype(np.float32)
        return np.divide(scores, self.deviations[:, None], out=scores)


@dataclass(frozen=True)
class PairsToSum:
    """Between two adjacent layers, by their rows."""

    #: 2 × links: the real ones, and as many of shuffled features.
    x: np.ndarray
    y: np.ndarray
    #: Some linked features of each layer, which every feature of the other is set against.
    panels: tuple[np.ndarray, np.ndarray]

    def sums(self, earlier: np.ndarray, later: np.ndarray) -> list[np.ndarray]:
        """From residuals. The pairs' products in each half and their squares; then for each layer, see `_of_layer`."""
        x, y, half = self.x.ravel(), self.y.ravel(), earlier.shape[1] // 2
        found = np.empty((3, len(x)), np.float32)
        for start in range(0, len(x), _LINKS_AT_ONCE):
            some = slice(start, start + _LINKS_AT_ONCE)
            products = earlier[x[some]] * later[y[some]]
            found[0, some], found[1, some] = (
                np.einsum("lc->l", products[:, :half]),
                np.einsum("lc->l", products[:, half:]),
            )
            found[2, some] = np.einsum("lc,lc->l", products, products)
        return [found, *_of_layer(earlier, later[self.panels[1]]), *_of_layer(later, earlier[self.panels[0]])]

    def tests(self, sums: list[np.ndarray], cells: int) -> np.ndarray:
        """Real and shuffled × all cells and each half × (r, p, the r that is needed) × links.

        A correlation varies by sampling, which its products' squares show. It also varies by what its features share
        with many others, such as cell types, which the panels show. No p is under the panels' own.
        """
        of_pairs, squares_x, with_y, fourth_x, squares_y, with_x, fourth_y = (own.astype(float) for own in sums)
        lengths = np.sqrt(np.maximum(squares_x, 1e-300)), np.sqrt(np.maximum(squares_y, 1e-300))
        panels = []
        for side, (products, fourth) in enumerate(((with_y, fourth_x), (with_x, fourth_y))):
            scale, (own, other) = (
                np.outer(lengths[side], lengths[1 - side][self.panels[1 - side]]),
                (self.x[0], self.y[0])[:: 1 - 2 * side],
            )
            r, place = np.where(scale > 1e-100, products / scale, np.nan), np.full(len(lengths[1 - side]), -1)
            place[self.panels[1 - side]] = np.arange(r.shape[1])
            r[own[place[other] >= 0], place[other][place[other] >= 0]] = np.nan
            panels.append((r, fourth / np.maximum(scale**2, 1e-200)))
        shared = [np.nan_to_num(np.maximum(nan_mean(r**2) - 1 / cells, 0)) for r, _ in panels]
        typical = shared[0][self.panels[0]].mean() + 0.25 / cells

        def deviation(sampling: np.ndarray, of_both: np.ndarray, share: float = 1) -> np.ndarray:
            return np.asarray(np.sqrt(np.maximum(sampling / share, 1 / (share * cells) + of_both / typical)))

        chance = np.abs(panels[0][0] / deviation(panels[0][1], np.outer(shared[0], shared[1][self.panels[1]])))
        chance = np.sort(chance[~np.isnan(chance)])
        scale, found = lengths[0][self.x] * lengths[1][self.y], np.empty((2, 3, 3, self.x.shape[1]))
        first, second, fourth = of_pairs.reshape(3, *self.x.shape)
        for k, (products, share) in enumerate(((first + second, 1), (first, 0.5), (second, 0.5))):
            r = np.where(scale > 1e-100, products / scale / share, np.nan)
            error = deviation(fourth / np.maximum(scale**2, 1e-200), shared[0][self.x] * shared[1][self.y], share)
            beyond = 1 - np.searchsorted(chance, np.abs(r) / error) / len(chance) if len(chance) else 0
            p = np.maximum(2 * ndtr(-np.abs(r) / error), beyond)
            found[:, k] = np.stack([r, p, -ndtri(TELLING_P / 2) * error], axis=1)
        return found


def _of_layer(residuals: np.ndarray, panel: np.ndarray) -> list[np.ndarray]:
    """Each feature's sum of squares, its products with the panel, and the squares of those."""
    squares = np.square(residuals)
    return [squares.sum(axis=1), residuals @ panel.T, squares @ np.square(panel).T]
