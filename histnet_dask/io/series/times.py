"""What is known of a sample, and times and replicates as people write them."""

import re
from dataclasses import dataclass

import numpy as np

from histnet_dask.io.tables.times import NUMBER, UNIT, time_of

_END = r"(?=rep|r\d|[^a-z\d]|$)"
#: A time within a name in lower case: 24h, or day2.
TIME = re.compile(
    rf"(?<![a-z\d])(?:time|tp|t|x)?[ _]?(?P<n1>{NUMBER}|^\.\d+)[ _]?(?P<u1>{UNIT}){_END}"
    rf"|(?<![a-z\d])(?:(?P<u2>day|week|wk|hour|month)|(?P<letter>zt|t|d|w)|time|tp)[ _]?(?P<n2>{NUMBER}){_END}"
)
REPLICATE = re.compile(r"(?:replicate|b(?:io)?r(?:ep)?|rep|r)?[ _]?0*(\d+|[a-z])")
ASK = (
    "Give --samples a sheet with the columns sample, time and replicate (or, for a cohort, sample and subject), "
    "and condition if there are several."
)


@dataclass(frozen=True)
class Sample:
    #: NaN in a cohort.
    time: float
    replicate: str
    #: Hours in the unit that the time was given in; None for a bare number.
    unit: float | None = None
    condition: str = ""

    def __str__(self) -> str:
        when = "" if np.isnan(self.time) else f"{self.time:g}{' h' if self.unit else ''}"
        return "/".join(filter(None, (self.condition, when, self.replicate)))


#: Each layer's samples by name.
SamplesByLayer = dict[str, dict[str, Sample]]


def timed(number: str, unit: str | None, replicate: str) -> Sample:
    time, hours = time_of(number, unit)
    return Sample(time, replicate, hours)


def has_unit(name: str) -> bool:
    """Whether a name plainly holds a time."""
    return (found := TIME.search(name.lower())) is not None and not found["letter"]


def are_enough(samples: list[Sample]) -> bool:
    """Whether they could be analysed alone: 2 times, or 4 subjects."""
    times = {sample.time for sample in samples if not np.isnan(sample.time)}
    return len(times) >= 2 if times else len({sample.replicate for sample in samples}) >= 4
