"""Which networks are tested against which: all against all, each against a control, or each time against the first."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

from histnet_dask.errors import HistnetError, listing, unknown


@dataclass(frozen=True)
class Standing:
    """Where a network stands in its experiment's design."""

    experiment: str = ""
    condition: str = ""
    time: float | None = None

    @classmethod
    def of(cls, attrs: Mapping[Any, Any]) -> "Standing":
        """From a dataset's attributes."""
        return cls(attrs.get("experiment", ""), attrs.get("condition", ""), attrs.get("time"))


@dataclass(frozen=True)
class Contrasts:
    #: Each two networks that are tested. A control, or a first time, is the second.
    pairs: list[tuple[str, str]]
    #: The networks of each condition that has several times, in the order of those.
    courses: list[list[str]]
    controls: list[str]
    #: The networks that have no other condition, or no control, at their time.
    unmatched: list[str]


def _series(cells: Mapping[str, Standing]) -> list[list[str]]:
    """The networks of each condition, by time. One that has no time, or shares it with another, stands alone."""
    every = list(cells.values())
    series: dict[object, list[str]] = {}
    for name, cell in cells.items():
        is_timed = cell.time is not None and every.count(cell) == 1
        series.setdefault((cell.experiment, cell.condition) if is_timed else name, []).append(name)
    return [sorted(names, key=lambda name: cells[name].time or 0) for names in series.values()]


def _controls(cells: Mapping[str, Standing], control: str) -> list[str]:
    """It can be a network's name, with or without its experiment's, or a condition."""
    for spell in (str, str.casefold):
        for spellings in (
            lambda name: [name, name.removeprefix(f"{cells[name].experiment}-")],
            lambda name: [cells[name].condition],
        ):
            if found := [name for name in cells if spell(control) in map(spell, spellings(name))]:
                return found
    known = dict.fromkeys(cell.condition or name for name, cell in cells.items())
    raise unknown("control", control, known, "The comparison")


def plan_contrasts(cells: Mapping[str, Standing], control: str | None) -> Contrasts:
    series = _series(cells)
    courses = [names for names in series if len(names) > 1]
    controls = _controls(cells, control) if control else []
    if len(controls) == 1:
        return Contrasts([(name, controls[0]) for name in cells if name not in controls], courses, controls, [])

    def at_one_time(first: str, second: str) -> bool:
        times = cells[first].time, cells[second].time
        return None in times or times[0] == times[1]

    if controls:
        others = [name for name in cells if name not in controls]
        between = [
            (name, own)
            for name in others
            for own in controls
            if at_one_time(name, own) and cells[name].experiment == cells[own].experiment
        ]
    else:
        between = [two for some in combinations(series, 2) for two in product(*some) if at_one_time(*two)]
    if controls and not between:
        raise HistnetError(
            f"No other condition has a time of the control {control}, so none can be tested against it. To test all "
            f"against one of its times, give --control one of: {listing(controls)}."
        )
    matched = {*controls, *(name for two in between for name in two)}
    unmatched = [name for name in cells if name not in matched] if len(series) > 1 else []
    over_time = [(later, names[0]) for names in courses for later in names[1:]]
    if not between and not over_time:
        return Contrasts(list(combinations(cells, 2)), courses, controls, [])
    return Contrasts([*between, *over_time], courses, controls, unmatched)
