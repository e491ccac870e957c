"""The regions in which a mark responds most to a condition."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import xarray as xr

from histnet_dask.analyses.perturb.options import PerturbOptions
from histnet_dask.analyses.perturb.reading import Readable
from histnet_dask.analyses.perturb.regions import pairing
from histnet_dask.analyses.results import Data, as_experiment
from histnet_dask.clusters.graph import run, task, tree_reduce
from histnet_dask.errors import HistnetError, unknown
from histnet_dask.passes.experiments import in_chunks_of
from histnet_dask.passes.source import Source
from histnet_dask.signatures import keyword_options
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.tables import table


def _best(parts: list[np.ndarray], top: int) -> np.ndarray:
    """Of rows of (score, row, control, condition), with ties going to the earlier row."""
    rows = np.concatenate(parts)
    return rows[np.lexsort((rows[:, 1], -np.abs(rows[:, 0]).round(9)))[:top]]


def _chunk(
    before: np.ndarray, after: np.ndarray, factor: float, first_row: int, left_out: Runs, top: int
) -> np.ndarray:
    """Roots even out the noise of counts. A `factor` of NaN stands for values that are logs."""
    before, after = before.astype(np.float64), after * np.nan_to_num(factor, nan=1)
    scores = after - before if np.isnan(factor) else np.sqrt(after) - np.sqrt(before)
    rows = np.flatnonzero(~left_out.holds(np.arange(len(scores))) & ~np.isnan(scores))
    rows = rows[np.abs(scores[rows]) >= np.sort(np.abs(scores[rows]))[-top:].min(initial=np.inf) - 1e-9]
    return _best([np.column_stack([scores[rows], first_row + rows, before[rows], after[rows]])], top)


def _factor(control: Source, other: Source, mark: str) -> float:
    """What brings the condition to the control's depth, in the regions where the two together are low."""
    before, after = (own.stats.sample[:, own.index(mark)].astype(np.float64) for own in (control, other))
    both = before / (np.nanmean(before) or 1) + after / (np.nanmean(after) or 1)
    low = both <= np.nanmedian(both[both > 0]) if (both > 0).any() else both > 0
    return float(before[low].sum() / after[low].sum()) if before[low].any() and after[low].any() else 1.0


@keyword_options
def responders(data: Data, perturbed: str, mark: str, *, top: int = 20, options: PerturbOptions) -> xr.Dataset:
    """The `top` regions where a mark differs most between the condition `perturbed` and its first control.

    The condition is scaled to the control's depth in the regions where the mark is low. `row` counts from 0.
    """
    sources: Mapping[str, Source] = as_experiment(data)
    if len(sources) < 2:
        raise HistnetError("Responding regions are for an experiment whose rows are regions, and these are samples.")
    controls = pairing(sources, options).controls
    if perturbed not in controls:
        raise unknown("condition", perturbed, controls, "The experiment")
    reading = Readable.of(sources, controls[perturbed][0], options)
    if mark not in reading.variables:
        raise unknown("mark", mark, reading.variables, "The experiment")
    control, other = reading.sources[controls[perturbed][0]], reading.sources[perturbed]
    is_log = reading.kinds[reading.variables.index(mark)] == "log" or other.stats.low[other.index(mark)] < 0
    factor = np.nan if is_log else _factor(control, other, mark)
    chunks = zip(
        control.variable(mark),
        in_chunks_of(control, other, other.variable(mark)),
        pairwise(control.starts),
        strict=True,
    )
    parts = [task(_chunk, *both, factor, span[0], reading.left_out.within(*span), top) for *both, span in chunks]
    best = run("Finding regions", tree_reduce(lambda some: _best(some, top), parts))
    rows, before, after = best[:, 1].astype(np.int64), best[:, 2], best[:, 3]
    offset = np.nanmean(control.stats.sample[:, control.index(mark)]) / 20
    found = {"row": rows, "control": before, "condition": after}
    found["log2_change"] = after - before if np.isnan(factor) else np.log2((after + offset) / (before + offset))
    labels = control.dataset[control.labels].isel(region=rows).compute() if control.labels else {}
    return table(
        "rank", **{f"{name}_" if name in found else name: labels[name].values for name in control.labels}, **found
    )
