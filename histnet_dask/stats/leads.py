"""The lead of one course over another, from genes × times of each.

If A is first, each of its steps foretells B's next step better than B's foretells A's. Noise cancels in that
difference, also if it is unequal or shared within a sample. It is the signed area of the path that the two trace
(Baryshnikov and Schlafly 2016).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from histnet_dask.stats.logs import is_linear, log_offset
from histnet_dask.stats.ranks import doubled_ranks

MIN_TIMES, MIN_GENES = 4, 50
_GROUPS = 20
#: Lines between the times are not the true courses, so a lead may be off by this factor.
_ROUGH = 1.3
#: Adjacent terms share samples, so their spread understates the error by about this factor.
_SHARED_SAMPLES = 1.2
#: The p of a long lead's second test is multiplied by this.
_SECOND_TEST = 5
#: An order needs a lead of this share of the median step, and changes that correlate this much.
_LEAST_LEAD, _LEAST_COR = 0.05, 0.03
#: A gene needs values at this share of the times. Its own lead is given if its two courses correlate this much.
_MIN_PRESENT, _TOGETHER = 0.7, 0.7


def evened(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each gene's log course about its mean, less each sample's efficiency: a smooth function of the genes' levels.

    Gaps are bridged by lines. A gene with too many, and one that never changes, is missing.
    """
    values = np.where(np.isfinite(values), values, np.nan).astype(np.float64)
    present = ~np.isnan(values)
    if present.any() and is_linear(values[present]):
        values = np.maximum(values, 0)
        depths = np.maximum(np.nanmean(values, axis=0), 1e-300)
        values = np.log2(values * (depths.mean() / depths) + log_offset(values[present]))
    usable = present.mean(axis=1) >= _MIN_PRESENT
    for gene in np.flatnonzero(usable & ~present.all(axis=1)):
        values[gene] = np.interp(times, times[present[gene]], values[gene, present[gene]])
    usable &= np.ptp(values, axis=1) > 0
    found = np.full(values.shape, np.nan)
    if usable.any():
        levels = values[usable].mean(axis=1)
        ranks, courses = doubled_ranks(levels) / len(levels) - 1, values[usable] - levels[:, None]
        design = np.column_stack([np.vander(ranks, 4), levels])
        found[usable] = courses - design @ np.linalg.lstsq(design, courses)[0]
    return found


def _areas(covariance: np.ndarray) -> np.ndarray:
    """A term for each two adjacent steps, from the covariance of A's times with B's."""
    steps = np.diff(np.diff(covariance, axis=-2), axis=-1)
    return np.asarray(np.diagonal(steps, 1, -2, -1) - np.diagonal(steps, -1, -2, -1))


def _moved_apart(covariance: np.ndarray, times: np.ndarray, shift: float) -> np.ndarray:
    """The terms once A is delayed by half of `shift`, and B brought forward by as much."""
    middle = np.clip(times, times[0] + abs(shift) / 2, times[-1] - abs(shift) / 2)
    places = np.interp([middle - shift / 2, middle + shift / 2], times, np.arange(len(times)))
    of_a, of_b = np.maximum(1 - np.abs(places[..., None] - np.arange(len(times))), 0)
    return _areas(of_a @ covariance @ of_b.T)


def _shift(covariance: np.ndarray, times: np.ndarray, weights: np.ndarray) -> float:
    """The least shift that leaves no area; or half of the span, if none does."""
    area = _areas(covariance) @ weights
    shifts = np.copysign(np.append(0, np.geomspace(1e-3, 0.5, 40)) * (times[-1] - times[0]), area)
    left = np.array([_moved_apart(covariance, times, shift) @ weights for shift in shifts]) / area
    if (left > 0).all():
        return float(shifts[-1])
    past = int(np.argmax(left <= 0))
    return float(np.interp(0, left[[past, past - 1]], shifts[[past, past - 1]]))


@dataclass(frozen=True)
class Lead:
    lead: float = np.nan
    low: float = np.nan
    high: float = np.nan
    #: 1 if A is shown to be first, −1 if B is, and else 0.
    order: int = 0
    p: float = np.nan
    cor: float = np.nan
    genes: int = 0


def lead_of(a: np.ndarray, b: np.ndarray, times: np.ndarray) -> Lead:
    """Genes share their samples, so the error is the greater of that over genes and that over times."""
    if len(a) < MIN_GENES or not (scale := np.sqrt(np.sum(a**2) * np.sum(b**2))):
        return Lead(genes=len(a))
    by_group = np.array([a[k::_GROUPS].T @ b[k::_GROUPS] for k in range(_GROUPS)]) / scale
    shares = np.trace(by_group, axis1=1, axis2=2)
    cor = float(shares.sum())
    # A mark that falls as the other rises can be first too.
    by_group *= np.sign(cor)
    spreads = np.diff(a).var(axis=0) * np.diff(b).var(axis=0)
    weights = np.maximum(spreads[1:] * spreads[:-1], 1e-12 * spreads.max() ** 2) ** -0.25
    covariance, step = by_group.sum(axis=0), np.median(np.diff(times))
    # The terms count by where a lead would show, and their scatter about that is their error.
    expected = _moved_apart((covariance + covariance.T) / 2, times, step / 4) * weights
    shape = np.sqrt(np.abs(expected))
    if abs(cor) < max(_LEAST_COR, 3 * np.sqrt(_GROUPS) * shares.std()) or not shape.any():
        return Lead(cor=cor, genes=len(a))
    shape /= np.linalg.norm(shape)
    terms = _areas(by_group) * weights
    area, freedom = terms.sum(axis=0) @ shape, len(times) - 3
    if abs(area) < 1e-12:
        return Lead(0, 0, 0, 0, 1, cor, len(a))

    def tested(left: np.ndarray) -> tuple[float, float]:
        """The area's error and p, from what a lead leaves of the terms."""
        error = _SHARED_SAMPLES * np.sqrt(max(left @ left / freedom, _GROUPS * np.var(terms @ shape, ddof=1)))
        return error, float(2 * stdtr(freedom, -abs(area) / max(error, 1e-300)))

    error, p = tested(terms.sum(axis=0) - area * shape)
    lead, span = _shift(covariance, times, weights * shape), times[-1] - times[0]
    ends = np.outer(1 + stdtrit(freedom, 0.975) * error / area * np.array([-1, 1]), [lead / _ROUGH, lead * _ROUGH])
    low, high = np.clip([ends.min(), ends.max()], -span, span).tolist()
    if abs(lead) > step / 2:
        # A long lead shows in other terms than a short one. What is left once it is undone can still settle its sign.
        p = min(p, _SECOND_TEST * tested(_moved_apart(covariance, times, lead) * weights)[1])
    is_shown = p < 0.05 and abs(lead) >= _LEAST_LEAD * step
    if is_shown and low * high <= 0:
        low, high = sorted([np.copysign(_LEAST_LEAD * step, lead), high if lead > 0 else low])
    return Lead(lead, low, high, int(np.sign(lead) * is_shown), p, cor, len(a))


def rises(a: np.ndarray, b: np.ndarray, sign: float) -> np.ndarray:
    """Whether each gene's two courses together lie higher late than early, with B taken in A's direction."""
    both = a / max(a.std(), 1e-300) + sign * b / max(b.std(), 1e-300)
    return np.asarray(both @ np.linspace(-1, 1, a.shape[1]) > 0)


def gene_leads(
    a: np.ndarray, b: np.ndarray, sign: float, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The genes whose two courses go together, the clearest first; the shift that best lays B on A; and their cor."""
    sizes = [np.maximum(own.std(axis=1, keepdims=True), 1e-300) for own in (a, b)]
    first, second = a / sizes[0], sign * b / sizes[1]
    cor = (first * second).mean(axis=1)
    genes = np.flatnonzero(cor >= _TOGETHER)
    genes = genes[np.argsort(-(cor * sizes[0][:, 0] * sizes[1][:, 0])[genes].round(12), kind="stable")]
    gaps, middle = (first - second)[genes], (first + second)[genes] / 2
    # Standardising has hidden the shift of a steady rise, so the two are first made to meet at both ends.
    ends = gaps[:, [0, -1]].mean(axis=1, keepdims=True)
    steps, between = np.diff(middle), (gaps[:, 1:] + gaps[:, :-1]) / 2 - ends
    return genes, (between * steps).sum(axis=1) / (steps**2 / np.diff(times)).sum(axis=1), sign * cor[genes]
