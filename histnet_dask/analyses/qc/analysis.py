"""From a dataset to a verdict on each of its tracks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy.cluster.hierarchy import leaves_list, linkage

from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.qc import ANALYSIS
from histnet_dask.analyses.qc.verdicts import Measures, verdict
from histnet_dask.analyses.record import NotApplicable
from histnet_dask.analyses.results import Data, analysis_function, as_source
from histnet_dask.clusters.passes import compute
from histnet_dask.errors import HistnetError
from histnet_dask.options import Adjusting
from histnet_dask.passes.adjusting import adjusting
from histnet_dask.passes.cleaning import Cleaned, cleaning, screening, surveying
from histnet_dask.passes.selection import chosen_columns, selecting_from
from histnet_dask.passes.tracks import Tracks
from histnet_dask.stats.tables import result, table, text

MAX_TRACKS = 4000


@analysis_function(ANALYSIS)
def qc(data: Data, options: Adjusting) -> xr.DataTree:
    """`tracks` has each track's depth, zeros, reliability, agreement and verdict, and `correlations` every two's.

    The numbers are from a sample of up to about 24,000 rows, without the artefacts.
    """
    source = as_source(data)
    columns, expression = chosen_columns(source, options)
    if not 0 < len(columns) <= MAX_TRACKS:
        raise HistnetError(f"qc takes from 1 to {MAX_TRACKS:,} variables, and {source.name} has {len(columns):,}.")
    surveyed = compute(surveying(source, options))
    cleaned = compute(cleaning(compute(screening(surveyed, columns, expression))))
    tracks = cleaned.tracks
    controls = np.isin(tracks.marks, source.dataset.attrs.get("controls", []))
    same_mark = tracks.marks[:, None] == tracks.marks
    whole = surveyed.source.stats
    regions = np.where(whole.low < whole.high, whole.rows - whole.missing - whole.zeros, 0)
    measures = Measures(
        roles=np.where(tracks.marks == expression, "expression", np.where(controls, "control", "mark")),
        depth=_depth(tracks),
        reliability=_reliability(tracks),
        sibling=_most_alike(tracks, same_mark & ~np.eye(len(controls), dtype=bool)),
        control=_most_alike(tracks, controls & ~controls[:, None]),
        regions=regions[[source.index(mark) for mark in tracks.marks]],
        is_target=np.isin(tracks.marks, (source.dataset.attrs.get("target") or "").split(";")),
    )
    verdicts, reasons = zip(*(verdict(tracks, i, measures) for i in range(len(controls))), strict=True)
    names, present = text(tracks.names), np.maximum((~np.isnan(tracks.sample)).sum(axis=0), 1)
    every = {
        "track": names,
        "mark": tracks.marks,
        "role": measures.roles,
        "depth": measures.depth,
        "zeros": (tracks.sample == 0).sum(axis=0) / present,
        "reliability": measures.reliability,
        "agreement": _correlation_with(tracks, measures.sibling),
        "like_input": _correlation_with(tracks, measures.control),
        "most_like": np.append(names, "")[_most_alike(tracks, ~same_mark)],
        "verdict": text(verdicts),
        "reason": text(reasons),
    }
    shared = _shared(cleaned, expression, options)
    order, (a, b) = _clustered(tracks.cor), np.triu_indices(len(names), 1)
    return result(
        {"rows": cleaned.source.stats.rows, "sampled": len(tracks.sample), **cleaned.facts(), **shared},
        tracks=table("row", **{name: column[order] for name, column in every.items()}),
        correlations=table("pair", a=names[a], b=names[b], cor=tracks.cor[a, b]),
        artefacts=compute(cleaned.artefact_table()),
    )


def _shared(cleaned: Cleaned, expression: str | None, options: Adjusting) -> dict[str, Any]:
    """What a network would take out of all tracks, as far as the sample shows."""
    stats = cleaned.source.stats
    # Swapped replicates look like a batch, and no network is fitted until they are put right.
    if cleaned.tracks.swaps:
        return {}
    if np.count_nonzero((stats.low < stats.high)[cleaned.columns]) < 2 or np.isinf(stats.total[cleaned.columns]).any():
        return {}
    usable = compute(selecting_from(cleaned, expression, keeps_gaps=True))
    return compute(adjusting(usable, options, "auto", fills=False)).of_sample().facts()


def implied_options(inputs: Inputs, names: Sequence[str]) -> dict[str, Any]:
    if len(inputs.dataset(names[0]).variables) > MAX_TRACKS:
        raise NotApplicable(f"It takes up to {MAX_TRACKS:,} variables.")
    return {}


def _reliability(tracks: Tracks) -> np.ndarray:
    """Unknown where the estimate is less than its correlation with another track shows."""
    others = np.abs(tracks.cor_across_batches - np.eye(len(tracks.names))).max(axis=1)
    return np.where(tracks.reliability < others**2 - 0.05, np.nan, tracks.reliability)


def _depth(tracks: Tracks) -> np.ndarray:
    counts = tracks.sample if tracks.kb is None else tracks.reads.counts(tracks.sample, tracks.kb)
    means = np.nansum(counts, axis=0) / np.maximum((~np.isnan(counts)).sum(axis=0), 1)
    return np.where(tracks.reads.is_reads, means, np.nan)


def _most_alike(tracks: Tracks, eligible: np.ndarray) -> np.ndarray:
    """For each track, the most alike of those that its row marks; or −1."""
    return np.where(eligible.any(axis=1), np.where(eligible, tracks.cor.round(12), -2).argmax(axis=1), -1)


def _correlation_with(tracks: Tracks, others: np.ndarray) -> np.ndarray:
    return np.where(others >= 0, tracks.cor[np.arange(len(others)), others], np.nan)


def _clustered(cor: np.ndarray) -> np.ndarray:
    """The tracks in the order of their average-linkage tree."""
    if len(cor) < 3:
        return np.arange(len(cor))
    return leaves_list(
        linkage(1 - cor[np.triu_indices(len(cor), 1)].round(10), "average", optimal_ordering=len(cor) <= 200)
    )
