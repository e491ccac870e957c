"""The table of the rows that an analysis left out as artefacts."""

from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.clusters.graph import task
from histnet_dask.clusters.passes import Pass
from histnet_dask.passes.artefacts import Artefacts
from histnet_dask.passes.source import Source
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.tables import table, text

#: Up to this many rows of one reason are listed one by one, where each has its own id.
_MAX_LISTED = 100_000
_COLUMNS = {"reason": object, "row": np.int64, "rows": np.int64, "id": object, "chrom": object}
_COLUMNS |= {"start": np.float64, "end": np.float64}


def _listed(
    reasons: list[tuple[str, Runs, bool]], first_row: int, labels: dict[str, np.ndarray | pd.Categorical]
) -> pd.DataFrame:
    """One chunk's rows of the table. Each reason comes with its rows here, and whether to list them one by one."""
    parts = []
    for reason, runs, singly in reasons:
        if singly:
            runs = Runs(rows := runs.row_numbers(), rows + 1)
        elif isinstance(chromosomes := labels.get("chrom"), pd.Categorical):
            cuts = np.flatnonzero(np.diff(chromosomes.codes)) + 1
            cuts = cuts[runs.holds(cuts) & runs.holds(cuts - 1)]
            runs = Runs(np.sort(np.append(runs.starts, cuts)), np.sort(np.append(runs.stops, cuts)))
        part = {"reason": reason, "row": first_row + runs.starts, "rows": runs.lengths, "joins": not singly}
        for name in ("id", "chrom"):
            part[name] = text(map(str, labels[name][runs.starts])) if name in labels else ""
        for name, rows in (("start", runs.starts), ("end", runs.stops - 1)):
            part[name] = labels[name][rows] if name in labels else np.nan
        parts.append(pd.DataFrame(part))
    return pd.concat(parts)


def _joined(parts: list[pd.DataFrame]) -> xr.Dataset:
    """A run that a chunk's end has cut is one again."""
    if not parts:
        return table("run", **{name: np.zeros(0, dtype) for name, dtype in _COLUMNS.items()})
    runs = pd.concat(parts).sort_values("row", ignore_index=True)
    before = runs.shift()
    goes_on = runs["joins"] & (runs["row"] == before["row"] + before["rows"])
    goes_on &= (runs["reason"] == before["reason"]) & (runs["chrom"] == before["chrom"])
    firsts = np.flatnonzero(~goes_on)
    columns = {name: runs[name].to_numpy(dtype)[firsts] for name, dtype in _COLUMNS.items()}
    columns["rows"] = np.add.reduceat(runs["rows"].to_numpy(), firsts)
    columns["end"] = runs["end"].to_numpy(np.float64)[np.append(firsts[1:], len(runs)) - 1]
    return table("run", **columns)


def artefact_table(artefacts: Artefacts, source: Source) -> Pass[xr.Dataset]:
    """A row for each run of adjacent artefacts, which ends where its chromosome does; or for each that has an id."""
    labels = {}
    if artefacts.runs:
        for side in ("start", "end"):
            name = side if side in source.labels else source.position
            if name and source.dataset[name].dtype.kind in "iuf":
                labels[side] = source.column(name)
        labels |= {"id": source.column(source.id)} if source.id else {}
        labels |= {"chrom": source.chromosomes()} if "chrom" in source.labels else {}
    parts = []
    for i, span in enumerate(pairwise(source.starts)):
        reasons = [
            (reason, own, bool(source.id) and runs.rows <= _MAX_LISTED)
            for reason, runs in artefacts.runs.items()
            if (own := runs.within(*span)).rows
        ]
        if reasons:
            parts.append(task(_listed, reasons, span[0], {name: own[i] for name, own in labels.items()}))
    return Pass("Listing artefacts" if parts else "", parts, _joined)
