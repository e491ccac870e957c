"""A few lines about a dataset's tracks, for the terminal."""

import pandas as pd
import xarray as xr

from histnet_dask.analyses.qc.verdicts import FAIL, PASS, WARN
from histnet_dask.drawing.words import aligned, count, left_out, not_held, taken_out
from histnet_dask.stats.tables import frame

_SHOWN = 30
_NUMBERS = {"depth": ".3g", "zeros": ".0%", "reliability": ".2f", "agreement": ".2f", "like_input": ".2f"}


def tally(tracks: pd.DataFrame) -> str:
    sizes = tracks["verdict"].value_counts()
    if sizes.get(PASS, 0) == len(tracks):
        return f"{count(len(tracks), 'track')}, and all pass"
    words = {PASS: "pass", WARN: "with a warning", FAIL: "fail"}
    return f"{count(len(tracks), 'track')}: " + ", ".join(
        f"{sizes[key]:,} {words[key]}" for key in words if key in sizes
    )


def in_doubt(tracks: pd.DataFrame) -> pd.DataFrame:
    """Those that fail, then those with a warning."""
    return tracks[tracks["verdict"] != PASS].sort_values(["verdict", "track"])


def summary(result: xr.DataTree) -> str:
    tracks = frame(result["tracks"])
    doubtful = in_doubt(tracks)
    shown = tracks.sort_values("track") if len(tracks) <= _SHOWN else doubtful[:_SHOWN]
    numbers = {name: form for name, form in _NUMBERS.items() if tracks[name].notna().any()}
    rows = [
        [
            row["track"],
            *(format(row[n], form) if pd.notna(row[n]) else "" for n, form in numbers.items()),
            row["verdict"],
        ]
        for row in shown.to_dict("records")
    ]
    lines = [f"{tally(tracks)}. {count(result.attrs['rows'], 'row')}{left_out(result.attrs)}"]
    if rows:
        lines += aligned([["track", *numbers, "verdict"], *rows])
    lines += [*taken_out(result.attrs), *not_held(result.attrs)]
    return "\n".join([*lines, *(f"{row.track}: {row.reason}" for row in doubtful[:_SHOWN].itertuples())])
