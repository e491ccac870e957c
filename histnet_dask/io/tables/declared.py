"""A track's row in the table of tracks, and the kind that the user gave it: for `import` and for `count`."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.tables.design import Design, folded
from histnet_dask.stats.kinds import Tally, objection
from histnet_dask.store.schema.data import KINDS, TRACKS


def track_row(track: str, mark: str, replicate: str, role: str, design: Design, kind: str) -> dict[str, Any]:
    time = np.nan if design.time is None else design.time
    cells = track, mark, replicate, design.batch, design.condition, time, design.target, role, kind
    return dict(zip(TRACKS.columns, cells, strict=True))


def tracks_table(rows: Iterable[Mapping[Any, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows).astype(dict.fromkeys(TRACKS.columns, object) | {"time": float})


def design_attributes(experiment: str, design: Design) -> dict[str, Any]:
    """Those of a dataset that is one condition or time of an experiment."""
    if not design.cell:
        return {}
    return {"experiment": experiment, "condition": design.condition, "time": design.time, "hours": design.in_hours}


def asked_kinds(asked: Sequence[str], spellings: Mapping[Any, Sequence[str]], where: str) -> dict[Any, str]:
    """The kind that --kind gives each of these tracks, which can be named in any of their `spellings`."""
    found: dict[Any, str] = {}
    for text in asked:
        name, _, kind = (part.strip() for part in text.rpartition("="))
        if not name or kind.lower() not in KINDS:
            raise HistnetError(f"--kind {text} is not valid: write TRACK=KIND, where KIND is one of {listing(KINDS)}.")
        ways = (
            name.__eq__,
            lambda own, name=name: folded(own) == folded(name),
            lambda own, name=name: fnmatchcase(own, name),
        )
        named = ([track for track, own in spellings.items() if any(map(fits, own))] for fits in ways)
        if not (tracks := next(filter(None, named), None)):
            known = dict.fromkeys(spelling for own in spellings.values() for spelling in own)
            raise HistnetError(f"--kind {text}: {unknown('track', name, known, where)}")
        found |= dict.fromkeys(tracks, kind.lower())
    return found


def one_kind(mark: str, given: Iterable[str]) -> str:
    """The kind that was given for any of a mark's tracks; empty if none was."""
    kinds = sorted(set(given) - {""})
    if len(kinds) > 1:
        raise HistnetError(f"The tracks of {mark} are given the kinds {listing(kinds)}. They are pooled, so give one.")
    return next(iter(kinds), "")


def require_kind(track: str, kind: str, tally: Tally) -> None:
    """Refuses values that cannot be of the kind that was given."""
    if reason := objection(kind, tally):
        raise HistnetError(f"{track} is given the kind {kind}, but {reason}. Give it another, such as signal.")
