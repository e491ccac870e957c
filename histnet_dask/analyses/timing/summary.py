"""A few lines about the order of changes, for the terminal and the report; and its graph."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.drawing.graph_files import Graph
from histnet_dask.drawing.words import aligned, count, prose
from histnet_dask.stats.tables import frame

CAVEAT = (
    "Being earlier does not make one the cause of the other. RNA that decays slowly also trails its own transcription."
)
_SHOWN = 12


def ordered(pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs that have an order, the surest first, with the columns `later` and a lead above 0."""
    rows = pairs[pairs["first"] != ""].sort_values("p", kind="stable")
    ends = np.sort(rows[["low", "high"]].abs(), axis=1)
    later = rows["b"].where(rows["first"] == rows["a"], rows["a"])
    return rows.assign(later=later, lead=rows["lead"].abs(), low=ends[:, 0], high=ends[:, 1])


def _number(value: float) -> str:
    return f"{value:.2g}" if value < 10 else f"{value:,.0f}"


def by_how_long(row: Any, unit: str) -> str:
    return f"by about {_number(row.lead)} {unit} ({_number(row.low)} to {_number(row.high)})"


def within(row: Any) -> str:
    return f" in {row.condition}" if row.condition else ""


def tally(pairs: pd.DataFrame, facts: Mapping[Any, Any]) -> str:
    times = prose(sorted({len(own) for own in facts["times"].values()}), last="or")
    ordered = (pairs["first"] != "").sum()
    verb = "has" if 1 in (ordered, len(pairs)) else "have"
    return (
        f"{ordered:,} of {count(len(pairs), 'pair')} {verb} an order, from {times} times of up to "
        f"{pairs['genes'].max():,} genes or regions."
    )


def undecided(pairs: pd.DataFrame) -> list[str]:
    unrelated, open_ = pairs["lead"].isna(), (pairs["first"] == "") & pairs["lead"].notna()
    said = [f"In {count(open_.sum(), 'pair')}, the data cannot tell which is first."] * bool(open_.any())
    return said + [f"In {count(unrelated.sum(), 'pair')}, the two do not change together."] * bool(unrelated.any())


def opposed(result: xr.DataTree) -> list[str]:
    """Of the pairs whose rises and falls have different orders."""
    shown = ordered(frame(result["changes"]))
    both = shown.groupby(["condition", "a", "b"]).filter(lambda own: own["first"].nunique() > 1)
    if not len(both := both.query("change == 'rises'")):
        return []
    pairs = prose((f"{row.a} – {row.b}{within(row)}" for row in both.itertuples()), 4)
    return [f"Rises and falls have opposite orders in {pairs}, as when one of the two saturates."]


def summary(result: xr.DataTree) -> str:
    pairs = frame(result["pairs"])
    shown = ordered(pairs)
    rows = [
        [f"{row.first} changes before {row.later}{within(row)}", by_how_long(row, result.attrs["unit"])]
        for row in shown[:_SHOWN].itertuples()
    ]
    lines = [tally(pairs, result.attrs), *aligned(rows, len(shown)), *undecided(pairs), *opposed(result)]
    return "\n".join([*lines, *[CAVEAT] * bool(len(shown))])


def graph(result: xr.DataTree) -> Graph:
    """An arrow points from the earlier to the later."""
    edges = (
        ordered(frame(result["pairs"])).drop(columns=["a", "b"]).rename(columns={"first": "source", "later": "target"})
    )
    return Graph(
        pd.DataFrame({"name": result.attrs["variables"]}), edges.assign(directed=True, reading="is earlier"), True
    )
