"""The graph that takes a dataset to its sparse partial correlation network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from histnet_dask.analyses.spcn.correction import Correction
from histnet_dask.analyses.spcn.depth import shallowness
from histnet_dask.analyses.spcn.few_rows import intensity
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.resampling import MANY_VARIABLES, Model, bootstraps, resample
from histnet_dask.analyses.spcn.statuses import UNDECIDED
from histnet_dask.analyses.spcn.tables import edge_columns, other_tables
from histnet_dask.errors import HistnetError, listing
from histnet_dask.passes.moments import group_moments, total_moments, transformed
from histnet_dask.passes.noise import Noise, noise_of
from histnet_dask.passes.selection import Usable, select
from histnet_dask.passes.source import Source
from histnet_dask.stats.attenuation import headroom
from histnet_dask.stats.blocks import MAX_GROUPS, MIN_BLOCKS, Blocks, reach
from histnet_dask.stats.correlation import collinear, correlation, may_be_collinear
from histnet_dask.stats.scores import standardised
from histnet_dask.stats.tables import text

MAX_VARIABLES = 2000
#: The paper's rule needs the whole error path, which costs the fourth power of the variables.
MAX_VARIABLES_OF_PATH = 1200
#: The fewest rows for a shrinkage estimate.
MIN_ROWS = 15
_MIN_GROUPS = 20
#: The least size of an edge, unless it is given.
_FLOOR, _FLOOR_OF_COMPENDIUM = 0.1, 0.05


class Unfit(HistnetError):
    """The data is sound, but has no partial correlations."""


@dataclass(frozen=True)
class Network:
    """A fit before it is labelled. Pairs are in the order of np.triu_indices."""

    usable: Usable
    blocks: Blocks
    noise: Noise
    model: Model
    edges: dict[str, np.ndarray]
    #: The other tables.
    tables: dict[str, xr.Dataset]
    #: Whether each group has rows, and the moments of those that do.
    filled: np.ndarray
    moments: np.ndarray
    #: Of the transformed values, as measured and not shrunk.
    cor: np.ndarray
    facts: dict[str, Any]

    def moments_of_all(self) -> np.ndarray:
        """With the empty groups too, so that they line up between datasets."""
        moments = np.zeros((len(self.filled), *self.moments.shape[1:]))
        moments[self.filled] = self.moments
        return moments


def fit(
    usable: Usable, blocks: Blocks, groups: int, options: NetworkOptions, reactions: list[tuple[str, str]]
) -> Network:
    with transformed(usable, options.transform) as transform:
        moments = group_moments(usable, transform, blocks, groups, options.seed)
    filled = moments[:, -1, -1] > 0
    _require_groups(moments[:, -1, -1], usable, blocks, options)
    moments = _packed(moments, filled)
    p, shrinkage = len(usable.names), 0.0
    if has_few_rows(usable, options):
        cor, noise = correlation(moments.sum(axis=0)), Noise.unknown(p)
        shrinkage = intensity(standardised(usable.stats.sample, usable.kinds(options.transform)))
    else:
        cor = checked_correlation(moments, usable, options.transform)
        if options.transform != "none" and may_be_collinear(usable.stats.sample):
            # Ranks and logs hide a column that is the sum of others, though it distorts the network all the same.
            checked_correlation(total_moments(usable, "none")[None], usable, "none")
        noise = noise_of(usable, options.transform, cor) if options.noise == "correct" else Noise.unknown(p)
    # In a short table the blocks must shrink to less than the reach of the correlation, and look too independent.
    short = blocks.shared and options.blocks == "auto" and usable.rows < 5 * MIN_BLOCKS * reach(usable.neighbours)
    model = Model(
        rows=usable.rows,
        correction=Correction(noise.to_remove, noise.doubt, headroom(usable.rows)),
        shrinkage=shrinkage,
        floor=(_FLOOR_OF_COMPENDIUM if usable.is_compendium else _FLOOR)
        if options.min_pcor is None
        else options.min_pcor,
        related_rows=blocks.shared or (options.tolerance is None and _rests_on_few_rows(usable)),
        neighbours=usable.neighbours if short else np.zeros(p),
    )

    resampled = resample(model, moments, cor, options)
    edges = edge_columns(usable, cor, model, resampled, noise, options, reactions)
    facts = {"options": options.as_json(), "seed": options.seed, **usable.facts()}
    facts |= {"blocks": str(blocks), "groups": len(moments), "cross_reactions": [list(r) for r in reactions]}
    facts |= {"min_pcor": model.floor, "shrinkage": shrinkage, "bootstraps": 0 if shrinkage else bootstraps(options, p)}
    facts["peaks"] = usable.peaks if options.transform == "auto" else []
    facts["noise_from"] = dict(zip(usable.names, noise.basis, strict=True))
    facts["all_noise"] = list(text(usable.names)[noise.all_noise])
    # Other pairs are undecided only for lying near the least size of an edge.
    vague = edges["corrected_high"] - edges["corrected_low"] > 2 * model.floor
    facts["shallow"] = shallowness(usable, noise, vague & (edges["status"] == UNDECIDED))
    tables = other_tables(usable, moments, cor, model, resampled.votes, noise, edges["kept"])
    return Network(usable, blocks, noise, model, edges, tables, filled, moments, cor, facts)


def _rests_on_few_rows(usable: Usable) -> bool:
    """Whether two tracks could seem related for meeting in one row. Only the jackknife sees how little that shows."""
    return bool(usable.peaks or (usable.empty_shares > 0.95).any())


def _rows_needed(usable: Usable, options: NetworkOptions) -> int:
    """For every fold to have a partial correlation."""
    return max(3 * options.folds, int(1.2 * (len(usable.names) + 3) * options.folds / (options.folds - 1)) + 1)


def has_few_rows(usable: Usable, options: NetworkOptions) -> bool:
    """Whether it takes a shrinkage estimate. With under two rows a variable, the plain one has next to no power."""
    return options.tolerance is None and usable.rows < max(_rows_needed(usable, options), 2 * len(usable.names))


def require_rows(usable: Usable, options: NetworkOptions, may_shrink: bool) -> None:
    p, shrinks = len(usable.names), options.tolerance is None
    needed = max(_rows_needed(usable, options), 2 * p * shrinks)
    if may_shrink and shrinks:
        needed = max(MIN_ROWS, options.folds)
    if usable.rows < needed:
        chosen = f" that meet --where {options.where!r}" if options.where else ""
        why = "Rows must be regions and columns marks."
        if shrinks and not may_shrink and usable.rows >= MIN_ROWS:
            why = "`spcn` can shrink its estimate, but that has no intervals to compare, and no share for each region."
        raise Unfit(
            f"{usable.source.name} has too few rows: {p} variables in {options.folds} folds need {needed} complete "
            f"rows, and it has {usable.rows}{chosen}. {why} Use more regions, or leave variables out with --exclude."
        )


def usable_part(source: Source, options: NetworkOptions, may_shrink: bool = False) -> Usable:
    """The rows and variables to fit. Refuses too few rows."""
    usable = select(source, options, MAX_VARIABLES if options.tolerance is None else MAX_VARIABLES_OF_PATH)
    require_rows(usable, options, may_shrink)
    return usable


def group_count(variables: int, options: NetworkOptions) -> int:
    """200 groups, and with many variables fewer, since each holds a Gram matrix that the jackknife inverts."""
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
            f"The blocks of {usable.source.name} ({blocks}) fill {len(rows)} groups, and leave a fold "
            f"{training:,.0f} rows to train on: too few. Use more regions, or smaller --blocks such as run:10."
        )
