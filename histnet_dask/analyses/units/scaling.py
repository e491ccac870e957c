"""A layer's values on a scale fit for correlations: what its zeros mean, logs, and sequencing depth."""

from dataclasses import dataclass

import numpy as np

from histnet_dask.analyses.units.design import nan_mean
from histnet_dask.analyses.units.options import UnitsOptions, for_layer
from histnet_dask.errors import HistnetError
from histnet_dask.stats.logs import LARGEST_LOG, are_counts, is_linear, is_signed, log_offset

MIN_TO_NORMALISE = 500
_BASES = {"2": 2.0, "e": np.e, "10": 10.0}
#: The log2 levels of genes and proteins have a greater standard deviation than this, and their log10 levels seldom do.
_LEAST_RANGE = 1.1
#: Counts whose depths differ by this factor get a gamma prior on each rate, which is worth so many reads.
_UNEVEN, _PRIOR_READS = 10, 4
#: Counts, TPM and their logs have many values between 0 and this. Intensities and their logs have next to none.
_NEAR_ZERO = 5


def zeros_are_missing(values: np.ndarray) -> bool:
    """Whether zeros stand apart from the other values, as among intensities, and are not their low end."""
    seen = values[(values > 0).any(axis=1)]
    zeros = (seen == 0).sum(axis=1)
    if not zeros.any() or is_signed(values):
        return False
    others = np.where(seen > 0, seen, np.nan)
    # However counts are scaled, a sample has many features with a single read.
    ties = (others == np.fmin.reduce(others, axis=0)).sum(axis=0) - 1
    if ties.sum() >= 0.2 * zeros.sum():
        return False
    positive = seen[seen > 0]
    if (positive <= _NEAR_ZERO).sum() < 0.05 * zeros.sum():
        return True
    if not (positive % 1).any():
        return False
    # Ratios and rescaled intensities: abundant features have zeros too, and no other value near them.
    means = nan_mean(others)
    apart = (means > np.median(means)) & (np.nanmin(others, axis=1) > 0.2 * means)
    return bool(zeros[apart].sum() > 0.2 * zeros.sum())


def _are_relative(values: np.ndarray) -> bool:
    """Whether each feature's amounts were divided by their mean, their greatest or their first."""
    references = nan_mean(values), np.fmax.reduce(values, axis=1), values[:, 0]
    return any(np.mean(np.abs(own - 1) < 1e-3) > 0.8 for own in references) and not is_signed(values)


def _base_of_logs(values: np.ndarray) -> float:
    """2, or NaN where the logs may well be of another base, or have been standardised."""
    levels = nan_mean(values)
    are_standardised = np.mean(np.abs(nan_mean((values - levels[:, None]) ** 2) - 0.9) < 0.11) > 0.9
    return np.nan if are_standardised or (np.nanstd(levels) < _LEAST_RANGE and not is_signed(values)) else 2.0


def _are_pools(values: np.ndarray) -> bool:
    """Counts at such uneven depths that a pseudocount would be all that the shallow samples show."""
    totals = values.sum(axis=0)
    return bool(totals.max() > _UNEVEN * totals.min() and are_counts(values))


@dataclass(frozen=True)
class Scaling:
    """What is done to a layer. It is chosen once, so that all conditions are on one scale."""

    #: What is added before logs are taken; None for no logs.
    offset: float | None
    even_depth: bool
    words: str
    #: Of values that were given as logs, or NaN if it is not known; None for other values.
    base: float | None = None
    #: What was added to the amounts before their logs were taken, here or by the user.
    pseudocount: float = 0.0
    #: Whether few reads are drawn towards their feature's mean.
    shrinks: bool = False

    @property
    def gives_logs(self) -> bool:
        return self.offset is not None or self.base is not None

    @classmethod
    def chosen(cls, layer: str, values: np.ndarray, options: UnitsOptions) -> "Scaling":
        way, given_base = for_layer(options.normalise, layer), _BASES.get(for_layer(options.log_base, layer))
        present, has_many = values[~np.isnan(values)], len(values) >= MIN_TO_NORMALISE
        are_amounts = not given_base and (is_linear(present) or _are_relative(values))
        logged, even_depth = (are_amounts and has_many, has_many) if way == "auto" else ("log" in way, "depth" in way)
        if logged and is_signed(present):
            raise HistnetError(
                f"The layer {layer} has negative values, so it has no logs. Use --normalise {layer}=depth or none."
            )
        steps = [word for word, done in (("logged", logged), ("depth evened out", even_depth)) if done]
        words = ", ".join(steps) or "as given"
        words += f" (under {MIN_TO_NORMALISE} features)" * (way == "auto" and not has_many)
        if logged and even_depth and _are_pools(values):
            return cls(1.0, True, f"{words}, few reads drawn towards their mean", shrinks=True)
        if logged:
            return cls(log_offset(present), even_depth, words, pseudocount=log_offset(present))
        # Centred amounts are no logs either.
        if are_amounts or np.quantile(present, 0.99) > LARGEST_LOG:
            return cls(None, even_depth, words)
        # Logs that stop at exactly 0 are of x + 1.
        return cls(None, even_depth, words, given_base or _base_of_logs(values), float(present.min() == 0))

    def apply(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scaled values, with any logs to the base 2; and the depth that each sample has lost."""
        if self.shrinks:
            sizes, levels = np.maximum(values.sum(axis=0), 1), values.mean(axis=1, keepdims=True)
            sizes /= sizes.mean()
            rates = (values + _PRIOR_READS) / (levels * sizes + _PRIOR_READS)
            return np.log2(np.maximum(levels, 1e-9) * rates), np.log2(sizes)
        if self.offset is not None:
            values = np.log2(np.maximum(values, 0) + self.offset)
        elif self.base and self.base > 2:
            values = values * np.log2(self.base)
        depths = _depths(values) if self.even_depth else np.zeros(values.shape[1])
        return values - depths, depths


def _depths(values: np.ndarray) -> np.ndarray:
    """Each sample's median departure from the features' means."""
    # Features that sit at the floor, as zero counts do, would hold every median at nothing.
    steady = ~(values == np.nanmin(values)).any(axis=1)
    if steady.sum() < 100:
        steady = nan_mean(values) >= np.quantile(nan_mean(values), 0.8)
    departures = values[steady] - nan_mean(values[steady])[:, None]
    columns = (column[~np.isnan(column)] for column in departures.T)
    return np.array([np.median(column) if len(column) else 0.0 for column in columns])
