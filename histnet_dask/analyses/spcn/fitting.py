"""The recipe that takes datasets to their sparse partial correlation networks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.analyses.preparing import select
from histnet_dask.analyses.spcn.cautions import cautions
from histnet_dask.analyses.spcn.correction import Correction
from histnet_dask.analyses.spcn.depth import shallowness
from histnet_dask.analyses.spcn.estimators import MANY_VARIABLES, ByErrorPath, BySize, Estimates, Estimator
from histnet_dask.analyses.spcn.few_rows import Shrunk, intensity
from histnet_dask.analyses.spcn.groups import Units, find_groups, grouping
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.resampling import resampling
from histnet_dask.analyses.spcn.statuses import UNDECIDED
from histnet_dask.analyses.spcn.tables import edge_columns, other_tables
from histnet_dask.analyses.spcn.uncertainty import Moments
from histnet_dask.clusters.graph import constant
from histnet_dask.clusters.passes import Pass, compute_each, joint, known
from histnet_dask.errors import HistnetError, listing
from histnet_dask.passes.adjusting import Adjustment, adjusting, coverage_of
from histnet_dask.passes.moments import group_moments, total_moments
from histnet_dask.passes.noise import Left, Noise, noise_of
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.shuffle import Scratch
from histnet_dask.passes.source import Source
from histnet_dask.passes.transforms import Transform, transforming
from histnet_dask.stats.attenuation import headroom
from histnet_dask.stats.blocks import MAX_GROUPS, MIN_BLOCKS, Blocks, reach
from histnet_dask.stats.columns import complete_rows
from histnet_dask.stats.correlation import collinear, correlation, may_be_collinear
from histnet_dask.stats.scores import standardised
from histnet_dask.stats.tables import text

MAX_VARIABLES = 2000
#: The paper's rule needs the whole error path, which costs the fourth power of the variables.
MAX_VARIABLES_OF_PATH = 1200
#: The fewest rows for a shrinkage estimate.
MIN_ROWS = 15
_MIN_GROUPS = 20
#: Datasets share their graphs, up to so many: each may hold scratch files as large as itself.
MAX_TOGETHER = 32


class Unfit(HistnetError):
    """The data is sound, but has no partial correlations."""


@dataclass(frozen=True)
class Fit:
    """A network that is to be fitted."""

    usable: Usable
    blocks: Blocks
    groups: int
    options: NetworkOptions
    reactions: list[tuple[str, str]]
    #: Its groups of near-copies; None to look for them.
    grouped: Sequence[Sequence[str]] | None = ()
    #: Whether it will be tested against another.
    compared: bool = False
    lists_artefacts: bool = True
    #: Whether a network that it is compared with showed the noise of one input.
    has_input: bool = False


@dataclass(frozen=True)
class Network:
    """A fit before it is labelled. Pairs are in the order of np.triu_indices."""

    usable: Usable
    blocks: Blocks
    noise: Noise
    estimator: Estimator
    estimates: Estimates
    edges: dict[str, np.ndarray]
    units: Units | None
    #: The other tables.
    tables: dict[str, xr.Dataset]
    #: Whether each group of blocks has rows.
    filled: np.ndarray
    #: Of the transformed values, as measured and not shrunk.
    cor: np.ndarray
    facts: dict[str, Any]

    @property
    def groups(self) -> list[list[int]]:
        """Of near-copies."""
        return [members for members in self.units.members if len(members) > 1] if self.units else []


def fit_each(fits: Mapping[str, Fit], refused: dict[str, str] | None = None) -> dict[str, Network]:
    """Up to four graphs serve them all. With `refused`, the reason for a network that cannot be fitted goes there."""
    names, networks = list(fits), dict[str, Network]()
    for first in range(0, len(names), MAX_TOGETHER):
        some = {name: fits[name] for name in names[first : first + MAX_TOGETHER]}
        with Scratch(fits[names[first]].usable.source.scratch) as scratch:
            adjusted = compute_each(_adjusting, some, refused)
            transformed = compute_each(partial(_transforming, scratch), adjusted, refused)
            summed = compute_each(partial(_summing, scratch), transformed, refused)
        networks |= compute_each(_estimating, summed, refused)
    return networks


def _adjusting(fit: Fit) -> Pass[list[Any]]:
    few_rows = has_few_rows(fit.usable, fit.options)
    found = adjusting(fit.usable, fit.options, fit.options.transform, fills=not few_rows)
    return joint(known(fit), found.then(partial(replace, has_input=fit.has_input)))


def _transforming(scratch: Scratch, adjusted: list[Any]) -> Pass[list[Any]]:
    """Gives also the transform, and the plain values' if those must be checked too."""
    fit: Fit
    adjustment: Adjustment
    fit, adjustment = adjusted
    usable, sample = fit.usable, fit.usable.stats.sample
    complete = sample[complete_rows(sample)]
    # Ranks and logs hide a column that is the sum of others, though it distorts the network all the same.
    in_doubt = fit.options.transform != "none" and len(complete) >= _rows_for_inverse(usable, fit.options)
    plain = transforming(usable, "none", scratch) if in_doubt and may_be_collinear(complete) else known(None)
    return joint(known(fit), known(adjustment), adjustment.transforming(scratch), plain)


def _summing(scratch: Scratch, transformed: list[Any]) -> Pass[list[Any]]:
    """Gives the fit, its adjustment, its moments by group, the plain values' moments, and its table of artefacts."""
    fit: Fit
    adjustment: Adjustment
    plain: Transform | None
    fit, adjustment, transform, plain = transformed
    return joint(
        known(fit),
        known(adjustment),
        group_moments(fit.usable, transform, fit.blocks, fit.groups, fit.options.seed, scratch, adjustment.chunks()),
        total_moments(fit.usable, plain, scratch) if plain else known(None),
        fit.usable.cleaned.artefact_table() if fit.lists_artefacts else known(None),
    )


def _estimating(summed: list[Any]) -> Pass[Network]:
    fit: Fit
    adjustment: Adjustment
    fit, adjustment, moments, plain, artefacts = summed
    usable, options = fit.usable, fit.options
    filled = moments[:, -1, -1] > 0
    _require_groups(moments[:, -1, -1], usable, fit.blocks, options)
    moments = _packed(moments, filled)
    if plain is not None:
        checked_correlation(plain[None], usable, "none")
    adjusted = adjustment.apply(moments)
    estimator, noise, cor = _estimator(fit, moments, adjustment, adjusted.left)
    shared = Moments(constant(moments), len(moments), cor)
    place = {name: j for j, name in enumerate(usable.names)}
    if fit.grouped is None:
        groups = find_groups(estimator, cor)
    else:
        groups = [[place[name] for name in members] for members in fit.grouped if place.keys() >= set(members)]

    def network(found: list[Any]) -> Network:
        resampled, units = found
        edges = edge_columns(usable, cor, estimator, resampled, noise, fit.reactions)
        tables = other_tables(usable, moments, cor, estimator, resampled.votes, noise, edges["kept"])
        tables |= {"artefacts": artefacts} if fit.lists_artefacts else {}
        edges["caution"], apart = cautions(usable, edges)
        facts = _facts(fit, estimator, noise, edges) | adjusted.facts() | {"groups": len(moments), "set_apart": apart}
        return Network(
            usable, fit.blocks, noise, estimator, resampled.estimates, edges, units, tables, filled, cor, facts
        )

    of_groups = grouping(estimator, shared, usable.names, groups, fit.compared)
    return joint(resampling(estimator, shared, fit.compared), of_groups).then(network)


def _estimator(
    fit: Fit, moments: np.ndarray, adjustment: Adjustment, left: Left
) -> tuple[Estimator, Noise, np.ndarray]:
    """The one that the options and the number of rows call for; the variables' noise; and their correlations."""
    usable, options, blocks = fit.usable, fit.options, fit.blocks
    noise, few_rows = Noise.unknown(len(usable.names)), has_few_rows(usable, options)
    cor = correlation(moments.sum(axis=0)) if few_rows else checked_correlation(moments, usable, options.transform)
    if options.noise == "correct" and not few_rows:
        noise = noise_of(usable, options.transform, cor, left)
    # In a short table the blocks must shrink to less than the reach of the correlation, and look too independent.
    short = blocks.shared and options.blocks == "auto" and usable.rows < 5 * MIN_BLOCKS * reach(usable.neighbours)
    common: dict[str, Any] = {
        "options": options,
        "rows": usable.rows - adjustment.terms,
        "correction": Correction(noise.to_remove, noise.doubt, headroom(usable.rows_of_a_pair)),
        "is_peaks": usable.is_peaks,
        "neighbours": usable.neighbours if short else np.zeros(len(cor)),
    }
    if few_rows:
        scored = standardised(*adjustment.sample())
        return Shrunk(**common, scored=scored, shrinkage=intensity(scored)), noise, cor
    common["coverage"] = coverage_of(usable, cor)
    if options.tolerance is None:
        return BySize(**common, related_rows=blocks.shared or _rests_on_few_rows(usable)), noise, cor
    return ByErrorPath(**common, related_rows=blocks.shared), noise, cor


def _facts(fit: Fit, estimator: Estimator, noise: Noise, edges: dict[str, np.ndarray]) -> dict[str, Any]:
    usable, options, floor = fit.usable, fit.options, estimator.floor
    # Other pairs are undecided only for lying near the least size of an edge.
    vague = edges["corrected_high"] - edges["corrected_low"] > 2 * floor
    return {
        "options": options.as_json(),
        "seed": options.seed,
        **usable.facts(),
        "blocks": str(fit.blocks),
        "cross_reactions": [list(reaction) for reaction in fit.reactions],
        "min_pcor": float(np.max(floor)),
        "min_pcor_of_peaks": float(np.min(floor)),
        "shrinkage": estimator.shrinkage,
        "bootstraps": estimator.bootstraps,
        "peak_tracks": usable.peaks,
        "peaks": usable.peaks if options.transform == "auto" else [],
        "noise_from": dict(zip(usable.names, noise.basis, strict=True)),
        "all_noise": list(text(usable.names)[noise.all_noise]),
        "shallow": shallowness(usable, noise, vague & (edges["status"] == UNDECIDED)),
    }


def _rests_on_few_rows(usable: Usable) -> bool:
    """Whether two tracks could seem related for meeting in one row. Only the jackknife sees how little that shows."""
    return bool(usable.is_peaks.any() or (usable.stats.zeros > 0.95 * usable.rows).any())


def _rows_needed(usable: Usable, options: NetworkOptions) -> int:
    """For every fold to have a partial correlation."""
    return max(3 * options.folds, int(1.2 * (len(usable.names) + 3) * options.folds / (options.folds - 1)) + 1)


def _rows_for_inverse(usable: Usable, options: NetworkOptions) -> int:
    """With under two rows a variable, the plain estimate has next to no power. The paper takes it all the same."""
    return max(_rows_needed(usable, options), 2 * len(usable.names) * (options.tolerance is None))


def has_few_rows(usable: Usable, options: NetworkOptions) -> bool:
    """Whether it takes a shrinkage estimate."""
    return options.tolerance is None and usable.rows_of_a_pair < _rows_for_inverse(usable, options)


def require_rows(usable: Usable, options: NetworkOptions, may_shrink: bool) -> None:
    p, shrinks = len(usable.names), options.tolerance is None
    needed = _rows_for_inverse(usable, options)
    if may_shrink and shrinks:
        needed = max(MIN_ROWS, options.folds)
    if usable.rows_of_a_pair < needed:
        chosen = f" that meet --where {options.where!r}" if options.where else ""
        why = "Rows must be regions and columns marks."
        if shrinks and not may_shrink and usable.rows >= MIN_ROWS:
            why = "`spcn` can shrink its estimate, but that has no intervals to compare, and no share for each region."
        raise Unfit(
            f"{usable.source.name} has too few rows: {p} variables in {options.folds} folds need {needed} complete "
            f"rows, and it has {usable.rows_of_a_pair}{chosen}. {why} "
            "Use more regions, or leave variables out with --exclude."
        )


def most_variables(options: NetworkOptions) -> int:
    return MAX_VARIABLES if options.tolerance is None else MAX_VARIABLES_OF_PATH


def usable_part(source: Source, options: NetworkOptions, may_shrink: bool = False) -> Usable:
    """The rows and variables to fit. Refuses too few rows."""
    usable = select(source, options, most_variables(options))
    require_rows(usable, options, may_shrink)
    return usable


def group_count(variables: int, options: NetworkOptions) -> int:
    """200 bundles, and with many variables fewer, since each holds a Gram matrix that the jackknife inverts."""
    if options.tolerance is not None:
        return int(np.clip(MAX_GROUPS * (200 / variables) ** 2, MIN_BLOCKS, MAX_GROUPS))
    fewest = 40 if variables <= 600 else _MIN_GROUPS
    return int(np.clip(MAX_GROUPS * (MANY_VARIABLES / variables) ** 2, fewest, MAX_GROUPS))


def checked_correlation(moments: np.ndarray, usable: Usable, transform: str) -> np.ndarray:
    cor = correlation(moments.sum(axis=0))
    if len(dependent := collinear(cor)):
        how = {"log": "their logs are", "none": "they are"}.get(transform, "their ranks are")
        raise Unfit(
            f"{usable.source.name} has collinear variables: {listing(text(usable.names)[dependent])}. As {how} "
            "linear in each other, no partial correlation is defined. Leave one out with --exclude."
        )
    return cor


def _packed(moments: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """moments[filled], in place: a copy can take hundreds of megabytes."""
    for place, group in enumerate(np.flatnonzero(filled)):
        moments[place] = moments[group]
    return moments[: np.count_nonzero(filled)]


def _require_groups(rows: np.ndarray, usable: Usable, blocks: Blocks, options: NetworkOptions) -> None:
    """Refuses blocks that leave too little to cross-validate, with these rows in each group."""
    folds = options.folds
    enough = 0 if has_few_rows(usable, options) else len(usable.names) + 3
    fewest = max(folds, min(_MIN_GROUPS, usable.rows // 3, 3 * len(rows) // 4))
    rows = rows[rows > 0]
    training = usable.rows - max(rows[number::folds].sum() for number in range(folds))
    if len(rows) < fewest or training < enough:
        raise HistnetError(
            f"The blocks of {usable.source.name} ({blocks}) fill {len(rows)} bundles, and leave a fold "
            f"{training:,.0f} rows to train on: too few. Use more regions, or smaller --blocks such as run:10."
        )
