"""What would link all variables, and is taken out before a network is fitted; and the gaps that are filled.

Covariates and copy number are taken out of each row. Noise that tracks share is taken out of the moments.
"""

import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from dask.delayed import Delayed

from histnet_dask.clusters.passes import Pass, known
from histnet_dask.errors import HistnetError, listing
from histnet_dask.options import TECHNICAL, Adjusting
from histnet_dask.passes.covariates import COPY_NUMBER, Covariate, copy_number, reading
from histnet_dask.passes.noise import Left, noise_of
from histnet_dask.passes.residuals import Residuals, as_given, design_of, scales_of, scored
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.shuffle import Scratch
from histnet_dask.passes.tracks import Tracks
from histnet_dask.passes.transforms import Transform, transforming
from histnet_dask.stats import shared_noise
from histnet_dask.stats.correlation import (
    RIDGE,
    correlation,
    mean_and_covariance,
    partial_correlation,
    partial_from_precision,
)
from histnet_dask.stats.gaps import Coverage, regression, together
from histnet_dask.stats.logs import is_signed, logged_tracks
from histnet_dask.stats.scores import Kinds, correlation_given, standardised
from histnet_dask.stats.tables import text

BATCHES, INPUT = "batches", "input"
#: What was not asked for is held fixed if it moves a partial correlation by the first, and named if by the second.
_MOVES, _ACCOUNTS = 0.03, 0.1
#: A variable is a copy of its covariates if they leave under this share of it.
_LEAST_LEFT = 0.005
#: Two variables need so many rows together.
_MIN_TOGETHER = 10
#: Shared noise is sought in so many rows or more, and in five for each variable.
_MIN_ROWS_OF_NOISE = 200
_RATIO = re.compile(r"ratio|fold|(?<![a-z])l?fc(?![a-z])|(vs|over)[\W_]?(input|control)", re.IGNORECASE)


@dataclass(frozen=True)
class Adjusted:
    """What was done to a dataset's moments."""

    left: Left
    #: The columns that were held fixed; and for each cause, what it added to the mean variable or pair.
    held: list[str] = field(default_factory=list)
    shares: dict[str, float] = field(default_factory=dict)
    #: Other columns that would move a partial correlation, each with the pair that it moves most.
    unheld: dict[str, list[str]] = field(default_factory=dict)
    unlabelled: int = 0

    def facts(self) -> dict[str, Any]:
        return {"held_fixed": self.held, "shared": self.shares, "not_held": self.unheld, "unlabelled": self.unlabelled}


@dataclass(frozen=True)
class Adjustment:
    usable: Usable
    kind: str
    seeks_noise: bool
    #: None if the rows are used as they are.
    residuals: Residuals | None = None
    #: Of each covariate, what it adds to the variance that those before it account for.
    shares: dict[str, float] = field(default_factory=dict)
    unheld: dict[str, list[str]] = field(default_factory=dict)
    #: The rows' degrees of freedom that the covariates use up.
    terms: int = 0
    #: About how many rows are left out for having no category of a covariate. They count among the `terms`.
    unlabelled: int = 0
    #: Whether an input's noise is taken out even if it is not plain, to match a network that it is compared with.
    has_input: bool = False

    def transforming(self, scratch: Scratch) -> Pass[Transform]:
        return (
            known(as_given(len(self.usable.names))) if self.residuals else transforming(self.usable, self.kind, scratch)
        )

    def chunks(self) -> list[Delayed] | None:
        """What its transform takes, if not the dataset's own chunks."""
        return self.residuals.chunks(self.usable.keeps_gaps) if self.residuals else None

    def sample(self) -> tuple[np.ndarray, Kinds]:
        """The sampled rows with their gaps, and how they are still to be scored."""
        if self.residuals:
            return self.residuals.of_sample(), "none"
        return self.usable.stats.sample, self.usable.scorings(self.kind)

    def of_sample(self) -> Adjusted:
        """As `apply`, from the sampled rows alone."""
        values, kinds = self.sample()
        scores = np.nan_to_num(values) if self.residuals else standardised(values, kinds)
        with_ones = np.column_stack([scores, np.ones(len(scores))])
        return self.apply((with_ones.T @ with_ones)[None])

    def apply(self, moments: np.ndarray) -> Adjusted:
        """Changes groups × moments in place: adds what filled gaps leave out, and takes out shared noise."""
        usable, shares = self.usable, dict(self.shares)
        rows, products = moments[:, -1:, -1:], moments[:, :-1, :-1]
        if self.residuals and usable.keeps_gaps:
            products += rows * self.residuals.fit.unknown
        variances = _variances(moments)
        deviations = np.ones(len(variances)) if self.residuals else np.sqrt(variances)
        after_covariates = np.minimum(variances, 1) if self.shares else np.ones(len(variances))
        left = Left(after_covariates, after_covariates, self._tracks())
        scale = np.sqrt(np.outer(variances, variances))
        if self.seeks_noise and left.tracks and (excess := _of_batches(usable, left.tracks, left)) is not None:
            excess *= shared_noise.share_to_remove(correlation(moments.sum(axis=0), 1e-9), excess)
            products -= rows * excess * scale
            shares |= {BATCHES: float(np.abs(excess).max())} if excess.any() else {}
        if self.seeks_noise and (loadings := ratio_loadings(usable) * deviations / np.sqrt(variances)).any():
            cor = correlation(moments.sum(axis=0), 1e-9)
            if (added := shared_noise.of_one_input(cor, loadings, usable.rows, self.has_input)) is not None:
                products -= rows * added * scale
                shares[INPUT] = float(np.trace(added) / max(np.count_nonzero(np.diag(added)), 1))
                left = replace(left, at_last=after_covariates * (1 - np.diag(added)))
        return Adjusted(
            left, [name for name in self.shares if name != COPY_NUMBER], shares, self.unheld, self.unlabelled
        )

    def _tracks(self) -> Tracks | None:
        usable = self.usable
        if not set(usable.cleaned.replicated) & set(usable.names):
            return None
        tracks, rows = usable.cleaned.tracks, usable.source.stats.sample_rows
        if not (self.residuals and self.residuals.covariates):
            return tracks
        used = np.searchsorted(rows, usable.stats.sample_rows)
        kb = None if tracks.kb is None else tracks.kb[used]
        return replace(tracks, sample=tracks.sample[used], kb=kb, design=self.residuals.design)


def coverage_of(usable: Usable, cor: np.ndarray) -> Coverage | None:
    """None without gaps."""
    if not usable.keeps_gaps:
        return None
    return Coverage.of(usable.stats.sample, usable.rows, partial_correlation(cor + RIDGE * np.eye(len(cor))))


def _variances(moments: np.ndarray) -> np.ndarray:
    return np.maximum(np.diag(mean_and_covariance(moments.sum(axis=0))[1]), 1e-300)


def _of_batches(usable: Usable, tracks: Tracks, left: Left) -> np.ndarray | None:
    """What batches add to the correlations of the pooled replicates."""
    pools = np.zeros((len(tracks.names), len(usable.names)))
    for j, name in enumerate(usable.names):
        own = tracks.independent(name)
        pools[own, j] = tracks.shares(own)
    reliability = np.clip(np.nan_to_num(tracks.reliability, nan=1), 0.01, 1)
    true = shared_noise.true_correlations(tracks.cor, pools, tracks.batches, reliability, len(tracks.sample))
    if true is None:
        return None
    loadings = np.sqrt(np.nan_to_num(noise_of(usable, "rank", np.eye(len(true)), left).reliability, nan=1))
    measured = correlation_given(usable.stats.sample, "rank", tracks.design)[0]
    return np.nan_to_num(measured - true * np.outer(loadings, loadings))


def ratio_loadings(usable: Usable) -> np.ndarray:
    """For each variable that may be a ratio or its log, 1 / the deviation of that log. All 0 if they are too few."""
    stats, loadings = usable.stats, np.zeros(len(usable.names))
    if len(usable.names) < shared_noise.MIN_RATIOS or "signal" not in usable.kinds:
        return loadings
    is_log = np.array([bool(own) and is_signed(stats.sample[:, j]) for j, own in enumerate(stats.negatives)])
    # Beside log ratios, a deep library's can all be above 0.
    if shared_noise.MIN_RATIOS <= np.count_nonzero(is_log) <= shared_noise.MAX_RATIOS:
        is_log = logged_tracks(stats.sample, usable.kinds == "signal")
    is_named = np.array([bool(_RATIO.search(name)) for name in usable.names])
    ratios = np.flatnonzero(
        (is_log | is_named) & (usable.kinds == "signal") & (text(usable.names) != usable.expression)
    )
    for j in ratios if shared_noise.MIN_RATIOS <= len(ratios) <= shared_noise.MAX_RATIOS else ():
        values = stats.sample[:, j].astype(np.float64)
        logs = values[~np.isnan(values)] if is_log[j] else np.log2(values[values > 0])
        # From quantiles, since the scores are ranks.
        spread = np.diff(np.quantile(logs, [0.16, 0.84]))[0] / 2 if len(logs) else 0
        loadings[j] = 1 / spread if spread else 0
    return loadings if np.count_nonzero(loadings) >= shared_noise.MIN_RATIOS else 0 * loadings


@dataclass(frozen=True)
class _Remaining:
    """The covariance that some covariates leave of a sample's scores, and their degrees of freedom."""

    covariance: np.ndarray
    terms: int

    @classmethod
    def of(cls, scores: np.ndarray, covariates: list[Covariate]) -> "_Remaining":
        design = design_of(len(scores), [each.design for each in covariates])
        slopes, _, rank, _ = np.linalg.lstsq(design.T @ design, design.T @ scores, rcond=1e-10)
        residuals = scores - design @ slopes
        return cls(residuals.T @ residuals / max(len(scores) - rank, 1), int(rank) - 1)

    def moved(self, before: "_Remaining", rows: int) -> np.ndarray:
        """How far each partial correlation moved, beyond what as many random terms would do."""
        p = len(self.covariance)
        ridge = np.eye(p) * (1e-6 if rows > 2 * p else p / rows)
        now, then = (partial_from_precision(np.linalg.inv(own.covariance + ridge)) for own in (self, before))
        by_chance = np.sqrt(2 * (self.terms - before.terms) * (3 + np.log(p**2))) / max(rows - self.terms - p, rows / 3)
        return np.asarray(np.abs(now - then) - by_chance)


def _refuse_gaps(usable: Usable) -> None:
    both, names = together(usable.stats.sample), text(usable.names)
    rows = f"{len(usable.stats.sample):,} {'' if usable.source.digest.is_whole else 'sampled '}rows"
    if len(apart := np.argwhere(np.triu(both < _MIN_TOGETHER))):
        pairs = [f"{names[a]} and {names[b]} ({both[a, b]:.0f})" for a, b in apart]
        raise HistnetError(
            f"In {usable.source.name}, these are never or hardly ever measured together, in {rows}: "
            f"{listing(pairs, 4)}. So neither can be held fixed for the other's edges. "
            "Leave one of each pair out with --exclude."
        )


def _refuse_copies(usable: Usable, left: _Remaining, whole: _Remaining, covariate: Covariate) -> None:
    if (copies := np.diag(left.covariance) < _LEAST_LEFT * np.diag(whole.covariance)).any():
        raise HistnetError(
            f"Holding {covariate.name} fixed leaves nothing of {listing(text(usable.names)[copies])} in "
            f"{usable.source.name}, so the one is a copy of the other. Leave that variable out with --exclude, or do "
            "not give it as a covariate."
        )


def adjusting(usable: Usable, options: Adjusting, kind: str, fills: bool = True) -> Pass[Adjustment]:
    """Under the transform `kind`. Refuses a covariate that leaves nothing of a variable, and variables that never meet.

    Unless it `fills` gaps from the rest of their rows, which takes more rows than variables, they get the mean.
    """
    if usable.keeps_gaps and fills:
        _refuse_gaps(usable)
    return reading(usable, options).then(partial(_adjustment, usable, options, kind, fills))


def _adjustment(usable: Usable, options: Adjusting, kind: str, fills: bool, columns: list[Covariate]) -> Adjustment:
    seeks = options.shared == "remove"
    seeks_noise = seeks and usable.rows_of_a_pair >= max(_MIN_ROWS_OF_NOISE, 5 * len(usable.names))
    unasked = [each for each in columns if each.name not in options.covariate]
    technical = [each for each in unasked if TECHNICAL.fullmatch(each.name)]
    technical += filter(None, [copy_number(usable) if seeks else None])
    if not (columns or technical or usable.keeps_gaps):
        return Adjustment(usable, kind, seeks_noise)
    scales = scales_of(usable, kind)
    scores = scored(usable.stats.sample, scales)
    filled, held, shares, unheld = np.nan_to_num(scores), list[Covariate](), {}, {}
    whole = left = _Remaining.of(filled, [])
    for each in [*(each for each in columns if each.name in options.covariate), *technical]:
        after = _Remaining.of(filled, [*held, each])
        if each.name in options.covariate or after.moved(left, len(scores)).max() >= _MOVES:
            _refuse_copies(usable, after, whole, each)
            shares[each.name] = max(
                0.0, float(np.trace(left.covariance - after.covariance) / np.trace(whole.covariance))
            )
            held, left = [*held, each], after
    for each in (each for each in unasked if not TECHNICAL.fullmatch(each.name)):
        if (moved := _Remaining.of(filled, [*held, each]).moved(left, len(scores))).max() >= _ACCOUNTS:
            unheld[each.name] = [
                usable.names[j] for j in sorted(np.unravel_index(moved.round(9).argmax(), moved.shape))
            ]
    residuals = None
    if held or usable.keeps_gaps:
        fit = regression(scores, design_of(len(scores), [each.design for each in held]), borrows=fills)
        residuals = Residuals(usable, scales, held, fit)
    unlabelled = round(usable.rows * np.any([each.term.lacks(each.sample) for each in held], axis=0).mean())
    return Adjustment(usable, kind, seeks_noise, residuals, shares, unheld, left.terms + unlabelled, unlabelled)
