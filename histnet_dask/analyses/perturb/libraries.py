"""What a condition's libraries show against the control's, over the same regions.

A library's efficiency stretches all of its values alike, and so looks like a change of level. So a level is judged
against what libraries differ by. A change of pattern is surer: does another mark's level in the control predict this
mark in the condition, beyond its own level in the control? One replicate is the instrument for the others, so that
noise does not answer yes.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from histnet_dask.stats.columns import transposed
from histnet_dask.stats.correlation import correlation, diagonal
from histnet_dask.stats.scores import Scale, histogram_of, tamed

#: Stretches of rows are dealt in turn to the groups of the jackknife.
GROUPS, _STRETCHES = 40, 400
#: A mark's level is read in this share of the regions, where it is highest.
TOP = 0.1
#: Replicates that correlate less are no instruments.
_LEAST_AGREEMENT = 0.05
#: Scores of libraries of unequal depth are not quite linear in each other, which leaves changes of about this size.
#: Among related marks it grows, by this share of the log ratio of the two conditions' signal.
_MISFIT, _MISFIT_OF_UNLIKE = 0.015, 0.3
_SAMPLED_ROWS = 2**15


@dataclass(frozen=True)
class Libraries:
    """Of one condition. Arrays have an entry for each library."""

    #: Libraries × rows.
    values: np.ndarray
    #: Its variable's place among those that are analysed.
    marks: np.ndarray
    batches: np.ndarray
    #: Libraries × parts of a spike-in: its reads there, or NaN for a gap.
    spike_ins: np.ndarray

    def of(self, mark: int) -> np.ndarray:
        return np.flatnonzero(self.marks == mark)

    @cached_property
    def scores(self) -> np.ndarray:
        """Normal scores, with 0 for a gap."""
        found = np.zeros(self.values.shape, np.float32)
        for values, scores in zip(self.values, found, strict=True):
            if len((histogram := histogram_of(values[:: -(-len(values) // _SAMPLED_ROWS)]))[0]) > 1:
                scores[:] = np.nan_to_num(Scale.of(histogram, "normal")(values))
        return found


def libraries_of(parts: list[np.ndarray], marks: np.ndarray, batches: np.ndarray, spike_ins: np.ndarray) -> Libraries:
    """From chunks of rows × libraries. One towering region, such as an amplicon, must not set a library's level."""
    values = transposed(np.concatenate(parts))
    for own in values:
        own[:] = tamed(own)
    libraries = Libraries(values, marks, batches, spike_ins)
    _ = libraries.scores
    return libraries


def pooled(*each: Libraries) -> Libraries:
    if len(each) == 1:
        return each[0]
    return Libraries(*(np.concatenate([getattr(own, field.name) for own in each]) for field in fields(Libraries)))


def spike_totals(control: Libraries, other: Libraries, mark: int) -> np.ndarray:
    """Of a mark's libraries in both, over the parts that all of them have. All are NaN if any has no reads there."""
    parts = np.concatenate([own.spike_ins[own.of(mark)] for own in (control, other)])
    totals = parts[:, ~np.isnan(parts).any(axis=0)].sum(axis=1)
    return np.asarray(totals if (totals > 0).all() else totals * np.nan)


def _levels(values: np.ndarray, chooser: np.ndarray, spike_ins: np.ndarray, kind: str) -> np.ndarray:
    """2 × libraries of one mark: each one's level where the `chooser` is highest, and its enrichment there."""
    bound = np.quantile(chooser[:: -(-len(chooser) // _SAMPLED_ROWS)], 1 - TOP)
    top = np.flatnonzero(chooser > bound if bound < chooser.max() else chooser >= bound)
    high, totals = values[:, top].sum(axis=1, dtype=np.float64), values.sum(axis=1, dtype=np.float64)
    high, rest = high / len(top), (totals - high) / max(len(chooser) - len(top), 1)
    if kind == "log":
        return np.array([high - rest] * 2)
    # A mark that is gone has a level all the same.
    high, rest = np.log2(np.maximum([high, rest], 0) + max(high.max() / 1000, 1e-300))
    if np.isfinite(spike_ins).all():
        return np.array([high - np.log2(spike_ins), high - rest])
    return np.array([high if kind == "fraction" else high - rest, high - rest])


def _paired_levels(control: Libraries, other: Libraries, mark: int, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The `_levels` of the control's libraries, and of the condition's.

    A library is high in its own top regions partly by chance. So each of the control's is read where its replicates
    are high, and each of the condition's in the regions of the control's library of its batch. A lone control is read
    with each of the condition's libraries where the two together are high.
    """
    ours, theirs = control.of(mark), other.of(mark)
    values = np.concatenate([control.values[ours], other.values[theirs]])
    scores = control.scores[ours] if len(ours) > 1 else control.scores[ours] + other.scores[theirs]
    if values.dtype.kind == "f":
        complete = ~np.isnan(values).any(axis=0)
        values, scores = values[:, complete], scores[:, complete]
    if not values.size:
        return np.full((2, len(ours)), np.nan), np.full((2, len(theirs)), np.nan)
    spike_ins, total = spike_totals(control, other, mark), scores.sum(axis=0)
    choosers = [total - own for own in scores] if len(ours) > 1 else scores
    each = np.array([_levels(values, chooser, spike_ins, kind) for chooser in choosers])
    if len(ours) == 1:
        before = each[:, :, :1].mean(axis=0)
        return before, before + np.diagonal(each[:, :, 1:] - each[:, :, :1], axis1=0, axis2=2)
    before = np.diagonal(each, axis1=0, axis2=2)
    same = control.batches[ours, None] == other.batches[theirs]
    weights = same | ~same.any(axis=0)
    changes = np.einsum("kml,kl->ml", each[:, :, len(ours) :] - before.T[:, :, None], weights / weights.sum(axis=0))
    return before, before.mean(axis=1, keepdims=True) + changes


def _jackknifed(scores: np.ndarray) -> np.ndarray:
    """The correlations of libraries × rows: of all rows, and then without each group."""
    moments = np.zeros((GROUPS, len(scores) + 1, len(scores) + 1))
    for number, part in enumerate(np.array_split(scores, _STRETCHES, axis=1)):
        own = moments[number % GROUPS]
        own[:-1, :-1] += part @ part.T
        own[-1] += np.append(part.sum(axis=1), part.shape[1])
    moments[:, :-1, -1] = moments[:, -1, :-1]
    total = moments.sum(axis=0)
    return correlation(np.concatenate([total[None], total - moments]))


@dataclass(frozen=True)
class _Instruments:
    """Each is a choice of one of the control's libraries for every mark. The first axis is as in `_jackknifed`."""

    #: Versions × choices × marks × marks: with the mean of the control's other libraries.
    with_control: np.ndarray
    #: Versions × choices × marks × replicates × marks: with each library of the condition.
    with_condition: np.ndarray
    #: Choices × replicates × marks: 0 where both libraries are of one batch, and another choice is not.
    weights: np.ndarray
    usable: np.ndarray

    @classmethod
    def of(cls, control: Libraries, other: Libraries, p: int) -> "_Instruments":
        cor = _jackknifed(np.concatenate([control.scores, other.scores]))
        ours = [own[np.argsort(control.batches[own], kind="stable")] for own in map(control.of, range(p))]
        theirs = list(map(other.of, range(p)))
        chosen, paired = (
            np.array([[own[k % len(own)] for own in each] for k in range(max(map(len, each)))])
            for each in (ours, theirs)
        )
        others = np.array(
            [
                (control.marks[:, None] == np.arange(p)) & (np.arange(len(control.marks))[:, None] != own)
                for own in chosen
            ]
        )
        others = others / np.maximum(others.sum(axis=1, keepdims=True), 1)
        with_control = cor[:, chosen, : len(control.marks)] @ others
        usable = diagonal(with_control).min(axis=(0, 1)) >= _LEAST_AGREEMENT
        with_control = np.where(np.outer(usable, usable), with_control, np.eye(p))
        apart = control.batches[chosen][:, None] != other.batches[paired]
        weights = (apart | ~apart.any(axis=0)).astype(float)
        with_condition = cor[:, chosen][..., len(control.marks) + paired]
        return cls(with_control, with_condition, weights / weights.sum(axis=0), usable)

    @cached_property
    def true(self) -> np.ndarray:
        """The correlations of the true levels, made positive definite."""
        covariance = self.with_control[0].mean(axis=0)
        deviations = np.sqrt(np.diag(covariance))
        values, axes = np.linalg.eigh((covariance + covariance.T) / 2 / np.outer(deviations, deviations))
        return np.asarray(axes * np.maximum(values, 0.02) @ axes.T)

    def _of_replicates(self, sets: np.ndarray) -> np.ndarray:
        """The same changes between two libraries of the control, where the truth is 0.

        The condition's libraries are the instrument for the mark itself, and so its efficiency does not count.
        """
        first, others = sets[:, :1], sets[:, 1:]
        # Sets × the control's two libraries × the instruments.
        own = self.with_condition[0][:2, first, :, first].mean(axis=-1)
        rest = self.with_control[0][:2, first, others]
        each = np.concatenate([own.transpose(0, 2, 1), rest.transpose(1, 0, 2)], axis=-1)
        true = self.with_control[0].mean(axis=0)
        crossed = self.with_condition[0].mean(axis=(0, 2))[others, first]
        regressors = np.concatenate([crossed[..., None], true[others[:, :, None], others[:, None, :]]], axis=-1)
        design = np.concatenate([each[:, :1], regressors], axis=1).transpose(0, 2, 1)
        slopes = (np.linalg.pinv(design) @ each[:, 1, :, None])[..., 0]
        return np.asarray(slopes[:, 1:] * np.sqrt(np.diag(true)[others] / np.diag(true)[first]) / slopes[:, :1])

    def changes(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row of marks: how far the first changed with each of the others, the errors, and their freedom."""
        first, square = sets[:, 0], (sets[:, :, None], sets[:, None, :])
        covariance = self.with_control[:, :, square[0], square[1]] + 1e-9 * np.eye(sets.shape[1])
        crossed = self.with_condition.transpose(0, 1, 2, 4, 3)[:, :, sets, first[:, None]]
        slopes = np.linalg.solve(covariance, crossed) * np.sqrt(diagonal(covariance))[..., None]
        # Versions × replicates × sets × marks.
        slopes = np.einsum("vcskl,cls->vlsk", slopes, self.weights[:, :, first])
        true = self.true[square]

        def whole(own: np.ndarray) -> np.ndarray:
            """The deviation of all that the slopes predict."""
            return np.asarray(np.sqrt(np.einsum("...sj,sjk,...sk->...s", own, true, own)))

        def relative(own: np.ndarray) -> np.ndarray:
            return np.asarray(own[..., 1:] / np.maximum(np.maximum(own[..., 0], whole(own) / 2), 1e-9)[..., None])

        found, each = relative(slopes.mean(axis=1)), relative(slopes[0])
        variance = (GROUPS - 1) * found[1:].var(axis=0)
        inflation = diagonal(np.linalg.inv(true))[:, 1:]
        ours = np.sqrt(diagonal(self.with_control[0]).mean(axis=0))[first]
        unlike = np.abs(np.log(np.maximum(whole(slopes[0].mean(axis=0)), 0.05) / ours))[:, None]
        variance += _MISFIT**2 * inflation + (_MISFIT_OF_UNLIKE * unlike) ** 2 * (inflation - 1)
        known = np.where(self.usable[sets].all(axis=1), 1, np.nan)[:, None]
        if np.isnan(known).all():
            return found[0] * known, variance * known, np.ones(variance.shape)
        # Each library has biases of its own, as by GC content. Replicates show how large they are in a typical mark.
        squares = [self._of_replicates(sets) ** 2 / 2 * known]
        squares += [each.var(axis=0, ddof=1) * known] if len(each) > 1 else []
        of_libraries = np.nanmedian(squares) / chdtri(1, 0.5) * (1 / len(each) + 1 / 2)
        beyond, count = np.maximum(of_libraries - variance, 1e-12), np.isfinite(squares).any(axis=-1).sum()
        freedom = np.clip(count * (1 + variance / beyond) ** 2, 1, GROUPS - 1)
        return found[0] * known, np.sqrt(variance + beyond) * known, freedom


@dataclass(frozen=True)
class AgainstControl:
    #: For each mark, from `_levels`: of the control's libraries, and of the condition's.
    before: list[np.ndarray]
    after: list[np.ndarray]
    #: Which marks' levels are against a spike-in.
    spiked: np.ndarray
    #: 3 × marks × marks: how far the first changed where the second was high, in standard deviations; its error; and
    #: the error's degrees of freedom.
    pairwise: np.ndarray
    #: The same for the condition's targets, each with the others held fixed: 3 × marks × targets.
    by_target: np.ndarray
    #: In the control.
    cor: np.ndarray
    usable: np.ndarray
    rows: int


def contrast(control: Libraries, other: Libraries, kinds: list[str], targets: list[int]) -> AgainstControl:
    p = len(kinds)
    before, after = map(
        list, zip(*(_paired_levels(control, other, j, kind) for j, kind in enumerate(kinds)), strict=True)
    )
    instruments = _Instruments.of(control, other, p)
    pairwise, by_target = np.full((3, p, p), np.nan), np.full((3, p, len(targets)), np.nan)
    if len(pairs := np.argwhere(~np.eye(p, dtype=bool))):
        pairwise[:, pairs[:, 0], pairs[:, 1]] = np.array(instruments.changes(pairs))[..., 0]
    if targets and (rest := [j for j in range(p) if j not in targets]):
        by_target[:, rest] = instruments.changes(np.array([[j, *targets] for j in rest]))
    spiked = np.array([kind != "log" and spike_totals(control, other, j)[0] > 0 for j, kind in enumerate(kinds)])
    rows = control.values.shape[1]
    return AgainstControl(before, after, spiked, pairwise, by_target, instruments.true, instruments.usable, rows)
