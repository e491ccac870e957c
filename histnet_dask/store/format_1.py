"""Datasets of format 1, as histnet 0.2.0 and 0.3.0 wrote them. They are read where they are, and never changed.

Their chunks hold all variables, row by row. They have no table of tracks, no kinds and no experiment. Their digest is a
group, whose sample is of evenly spaced rows: it settles the kinds, and an analysis makes its own.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.stats.columns import ColumnStats
from histnet_dask.stats.kinds import COUNTS, FRACTION, Tally, kinds_of, on_shared_scale
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.digests import split_histograms
from histnet_dask.store.schema.data import TRACKS
from histnet_dask.store.tiles import TiledMatrix

_DIGESTS = {"signal": "digest", "replicate_signal": "digest/replicates"}
_BY_NAME = "grown_from_format_1"


def is_of_format_1(attrs: dict[Any, Any]) -> bool:
    """Of a dataset with these attributes."""
    return "tracks" not in attrs["tables"]


class WholeRows(TiledMatrix):
    def _tiles(self, i: int, tiles: Sequence[int]) -> np.ndarray:
        return self.entry.reader(self.path)(i)

    def _nonzero(self, i: int, t: int) -> str:
        return f"{self.path}/nonzero.{i}"


def read_stats(matrix: TiledMatrix) -> ColumnStats:
    """Where a variable has no histogram, its zeros are told from the sample."""
    entry, group, rows = matrix.entry, _DIGESTS[matrix.path], matrix.shape[0]
    attrs = entry.metadata(group)["attributes"]
    held: dict[str, Any] = {name: entry.array(f"{group}/{name}") for name in attrs["columns"]}
    histograms = split_histograms(held.pop("distinct"), held.pop("value"), held.pop("count"))
    zeros = [
        own[1][own[0] == 0].sum() if own else round(rows * np.mean(sampled == 0))
        for own, sampled in zip(histograms, held["sample"].T, strict=True)
    ]
    negatives = np.rint(rows * np.mean(held["sample"] < 0, axis=0))
    return ColumnStats(
        rows, attrs["complete_rows"], zeros=np.array(zeros), negatives=negatives, histograms=histograms, **held
    )


def read_tracks(entry: CheckedEntry, attrs: dict[Any, Any], stats: ColumnStats) -> pd.DataFrame:
    """The table that the dataset would have had. `stats` are of its variables."""
    marks, tallies = entry.array("variable").tolist(), [Tally.of(stats, j) for j in range(len(stats.low))]
    may_be_counts = entry.array("is_count") & ~np.isin(marks, attrs.get("signals", []))
    by_values = np.where(may_be_counts, kinds_of(tallies), kinds_of(tallies, may_be_counts=False))
    are_reads = np.isin(marks, attrs.get("reads", []))
    settled = on_shared_scale(np.where(are_reads, COUNTS, by_values).tolist(), ~are_reads, stats.high, stats.sample)
    kinds = dict(zip(marks, settled, strict=True))
    roles = dict.fromkeys(attrs.get("controls", []), "control") | {attrs.get("expression"): "expression"}
    if "files" in attrs["tables"]:
        files = entry.frame("files")
        roles |= dict(zip(files["mark"], files["role"], strict=True))
    replicates: dict[str, list[str]] = {}
    if "replicate_of" in attrs["columns"]:
        for name, mark in zip(entry.array("replicate"), entry.array("replicate_of"), strict=True):
            replicates.setdefault(mark, []).append(name)
    rows = []
    for mark in marks:
        role = roles.get(mark, "mark")
        about = {"mark": mark, "role": role, "kind": FRACTION if role == "methylation" else kinds[mark], "time": np.nan}
        for number, name in enumerate(replicates.get(mark, [mark]), 1):
            label = name.removeprefix(f"{mark}_rep") if name.startswith(f"{mark}_rep") else str(number)
            rows.append(
                dict.fromkeys(TRACKS.columns, "") | about | {"track": name, "replicate": label * (name != mark)}
            )
    return pd.DataFrame(rows)


def handed_down(attrs: dict[Any, Any]) -> dict[str, Any]:
    """The attributes that a dataset gets when it grows from one with these: its condition may be in its name alone."""
    return {_BY_NAME: True} if is_of_format_1(attrs) or _BY_NAME in attrs else {}


def condition_in(experiment: str, name: str, attrs: dict[Any, Any]) -> str:
    """Of the dataset with this name and these attributes, if a sheet made it a condition of `experiment`."""
    by_name = handed_down(attrs) and "experiment" not in attrs and attrs.get("options", {}).get("samples")
    return name.removeprefix(f"{experiment}-") if by_name and name.startswith(f"{experiment}-") else ""
