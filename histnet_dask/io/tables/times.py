"""Times as people write them in sheets."""

import re
import unicodedata

from histnet_dask.errors import HistnetError

NUMBER = r"\d+(?:[.,p]\d+)?"
UNIT = r"sec(?:ond)?s?|min(?:ute)?s?|mo(?:nth)?s?|m|h(?:ou)?rs?|[hdw]p[a-z]|h|days?|d|weeks?|wks?|w|y(?:ea)?rs?"
_HOURS = {"s": 1 / 3600, "m": 1 / 60, "h": 1.0, "d": 24.0, "w": 168.0, "mo": 730.5, "y": 8766.0}
_WRITTEN = re.compile(rf"(?:t|tp)? ?(-?{NUMBER}(?:e[+-]?\d\d?)?)[ _]?({UNIT}|s)?|({UNIT})[ _]?(-?{NUMBER})")

#: A time, in hours if it had a unit; and the hours in that unit, or None.
Time = tuple[float, float | None]


def as_number(written: str) -> float:
    return float(re.sub("[,p]", ".", written))


def time_of(number: str, unit: str | None) -> Time:
    hours = _HOURS.get(unit[:2], _HOURS[unit[0]]) if unit else None
    return round(as_number(number) * (hours or 1), 9), hours


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def read_time(where: str, cell: str, heading: str) -> Time:
    """A bare number has the unit of its column's `heading`, such as time (h), if that gives one."""
    match = _WRITTEN.fullmatch(_plain(cell))
    if not match:
        raise HistnetError(f"{where}: the time {cell!r} is not a number, with or without a unit such as h.")
    stated = re.search(rf"(?:^|[ _(\[])({UNIT})[)\]]?$", _plain(heading))
    return time_of(match[1] or match[4], match[2] or match[3] or (stated[1] if stated else None))
