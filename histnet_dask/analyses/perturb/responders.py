"""The regions in which a mark responds most to a condition."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import xarray as xr

from histnet_dask.analyses.perturb.libraries import spike_totals
from histnet_dask.analyses.perturb.options import PerturbOptions
from histnet_dask.analyses.perturb.reading import Readable
from histnet_dask.analyses.perturb.regions import pairing
from histnet_dask.analyses.results import Data, as_experiment
from histnet_dask.clusters.graph import run, task, tree_reduce
from histnet_dask.errors import HistnetError, unknown
from histnet_dask.passes.experiments import in_chunks_of
from histnet_dask.passes.source import Source
from histnet_dask.signatures import keyword_options
from histnet_dask.stats.kinds import FRACTION, SIGNAL
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.scores import tamed
from histnet_dask.stats.tables import table


def _best(parts: list[np.ndarray], top: int) -> np.ndarray:
    """Of rows of (score, row, control, condition), with ties going to the earlier row."""
    rows = np.concatenate(parts)
    return rows[np.lexsort((rows[:, 1], -np.abs(rows[:, 0]).round(9)))[:top]]


def _chunk(
    before: np.ndarray, after: np.ndarray, factor: float, is_log: bool, first_row: int, left_out: Runs, top: int
) -> np.ndarray:
    """Roots even out the noise of counts."""
    if is_log:
        before, after = before.astype(np.float64), after.astype(np.float64) + np.log2(factor)
    else:
        before, after = before.astype(np.float64).clip(0), after.astype(np.float64).clip(0) * factor
    scores = after - before if is_log else np.sqrt(after) - np.sqrt(before)
    rows = np.flatnonzero(~left_out.holds(np.arange(len(scores))) & ~np.isnan(scores))
    rows = rows[np.abs(scores[rows]) >= np.sort(np.abs(scores[rows]))[-top:].min(initial=np.inf) - 1e-9]
    return _best([np.column_stack([scores[rows], first_row + rows, before[rows], after[rows]])], top)


def _factor(control: Source, other: Source, mark: str, is_log: bool) -> float:
    """What brings the condition to the control's depth, in the regions where the two together are low."""
    before, after = (tamed(own.stats.sample[:, own.index(mark)].astype(np.float64)) for own in (control, other))
    before, after = np.exp2([before, after]) if is_log else np.clip([before, after], 0, None)
    both = before / (np.nanmean(before) or 1) + after / (np.nanmean(after) or 1)
    low = both <= np.nanmedian(both[both > 0]) if (both > 0).any() else both > 0
    return float(before[low].sum() / after[low].sum()) if before[low].any() and after[low].any() else 1.0


def _factor_of_spike_in(reading: Readable, control: str, perturbed: str, mark: str) -> float:
    """NaN where it cannot be used. A mark is the sum of its replicates if they are counts, and else their mean."""
    j = reading.variables.index(mark)
    if not reading.has_spike_ins or reading.kinds[j] == "log":
        return np.nan
    ours, theirs = run("Reading spike-ins", [reading.libraries(control), reading.libraries(perturbed)])
    before, after = np.split(spike_totals(ours, theirs, j), [len(ours.of(j))])
    is_summed = reading.kinds[j] not in (SIGNAL, FRACTION)
    return float(before.sum() / after.sum() if is_summed else before.mean() / after.mean())


@keyword_options
def responders(data: Data, perturbed: str, mark: str, *, top: int = 20, options: PerturbOptions) -> xr.Dataset:
    """The `top` regions where a mark differs most between the condition `perturbed` and its first control.

    The condition is scaled to the control's depth by a spike-in, or else where the mark is low. `row` counts from 0.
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
    is_log = reading.kinds[reading.variables.index(mark)] == "log"
    factor = _factor_of_spike_in(reading, controls[perturbed][0], perturbed, mark)
    factor = _factor(control, other, mark, is_log) if np.isnan(factor) else factor
    chunks = zip(
        control.variable(mark),
        in_chunks_of(control, other, other.variable(mark)),
        pairwise(control.starts),
        strict=True,
    )
    parts = [
        task(_chunk, *both, factor, is_log, span[0], reading.left_out.within(*span), top) for *both, span in chunks
    ]
    best = run("Finding regions", tree_reduce(lambda some: _best(some, top), parts))
    rows, before, after = best[:, 1].astype(np.int64), best[:, 2], best[:, 3]
    offset = np.nanmean(control.stats.sample[:, control.index(mark)]) / 20
    found = {"row": rows, "control": before, "condition": after}
    found["log2_change"] = after - before if is_log else np.log2((after + offset) / (before + offset))
    labels = control.dataset[control.labels].isel(region=rows).compute() if control.labels else {}
    return table(
        "rank", **{f"{name}_" if name in found else name: labels[name].values for name in control.labels}, **found
    )
