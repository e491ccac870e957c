"""Which condition is the control, and what each of the others is aimed at."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from histnet_dask.analyses.perturb.options import PerturbOptions
from histnet_dask.analyses.record import within
from histnet_dask.errors import HistnetError, listing, unknown

_CONTROL = re.compile(
    r"wt|wild[\W_]?type|controls?|ctrl?|untreated|dmso|vehicle|mock|parental|scrambled?|non[\W_]?targeting|reference",
    re.IGNORECASE,
)
#: The readers are slow to load, and most runs name no file.
files = within("histnet_dask.analyses.perturb.files")


def usual_controls(conditions: Sequence[str]) -> list[str]:
    return sorted({name for name in conditions if _CONTROL.fullmatch(name)})


def controls_of(conditions: Mapping[str, str], options: PerturbOptions, where: str) -> list[str]:
    """Of `conditions`, which have each name with its time and without. Refuses none, and all."""
    named = options.control or usual_controls(list(conditions.values()))
    if not options.control and len(named) != 1:
        raise HistnetError(
            f"It is not plain which condition of {where} is the control. Give --control one of: "
            f"{listing(dict.fromkeys(filter(None, conditions.values())) or conditions)}."
        )
    found: list[str] = []
    for given in named:
        control = given if given in conditions.values() else given.removesuffix(".0")
        exact = [name for name in conditions if control in (name, conditions[name])]
        alike = [name for name in conditions if control.casefold() in (name.casefold(), conditions[name].casefold())]
        if not alike:
            raise unknown("control", control, conditions, where)
        found += exact or alike
    if set(found) == set(conditions):
        raise HistnetError(f"{where} has no condition but the control, {listing(found)}, so nothing was perturbed.")
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Aim:
    """A condition's targets: as they were given, and the places of those that were measured."""

    names: list[str]
    measured: list[int]


def aims_of(
    conditions: Mapping[str, str], declared: Mapping[str, str], variables: list[str], options: PerturbOptions
) -> dict[str, Aim]:
    """From --targets, or else as `declared` in the sheet, or else the variable that a condition is named after."""
    given = files("read_targets")(options.targets, conditions, bool(options.where)) if options.targets else {}
    place = {name.casefold(): j for j, name in enumerate(variables)} | {name: j for j, name in enumerate(variables)}
    aims = {}
    for name, condition in conditions.items():
        own = given.get(name) or list(filter(None, declared.get(name, "").split(";")))
        own = own or [condition] * (condition in variables and not options.targets)
        found = [place.get(target, place.get(target.casefold())) for target in own]
        names = [target if j is None else variables[j] for target, j in zip(own, found, strict=True)]
        aims[name] = Aim(names, sorted({j for j in found if j is not None}))
    return aims


def targeted(aims: Mapping[str, Aim], variables: int) -> np.ndarray:
    """Conditions × variables."""
    return np.array([np.isin(np.arange(variables), aim.measured) for aim in aims.values()])
