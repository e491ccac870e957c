"""Figures of timing."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.drawing.canvas import BLUE, GREY, RED, grid, legend_above, name_ticks, sheet, styled
from histnet_dask.stats.tables import frame

_MAX_PANELS, _MAX_PAIRS = 6, 20


def _turned(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.assign(a=pairs["b"], b=pairs["a"], lead=-pairs["lead"], low=-pairs["high"], high=-pairs["low"])


def _against_one(pairs: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """The variable that goes with the others best, and when each of those changes after it, the earliest first."""
    both = pd.concat([pairs, _turned(pairs)]).dropna(subset="lead")
    reference = str(both["cor"].abs().groupby(both["a"]).sum().round(9).idxmax())
    own = pd.DataFrame({"b": [reference], "lead": 0.0, "low": 0.0, "high": 0.0, "first": ""})
    return reference, pd.concat([own, both[both["a"] == reference]]).sort_values("lead", kind="stable")


@styled
def timeline(result: xr.DataTree) -> Figure | None:
    """When each changes, against the one that goes with the others best.

    Lines are 95% intervals, and are grey where the order is not shown.
    """
    conditions = list(frame(result["pairs"]).dropna(subset="lead").groupby("condition"))[:_MAX_PANELS]
    if not conditions:
        return None
    figure, panels = grid(len(conditions), 2, 4.6, 0.9 + 0.22 * len(result.attrs["variables"]))
    for axes, (condition, pairs) in zip(panels, conditions, strict=True):
        reference, rows = _against_one(pairs)
        places, colours = np.arange(len(rows)), np.where(rows["first"] == "", GREY, BLUE)
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.hlines(places, rows["low"], rows["high"], colors=list(colours))
        axes.scatter(rows["lead"], places, c=colours, zorder=3)
        name_ticks(axes.yaxis, list(rows["b"]))
        reach = 3 * max(rows["lead"].abs().max(), rows[["low", "high"]].abs().median().max() / 2, 1e-9)
        axes.set(xlim=np.clip(axes.get_xlim(), -reach, reach), ylim=(len(rows) - 0.5, -0.5), title=condition)
        axes.set_xlabel(f"earlier ←   {result.attrs['unit']} after {reference}   → later")
    return figure


@styled
def changes(result: xr.DataTree) -> Figure | None:
    """The leads of the genes that rise and of those that fall, with their 95% intervals."""
    rows = frame(result["changes"]).dropna(subset="lead")
    is_turned = rows.groupby(["condition", "a", "b"])["lead"].transform("sum") < 0
    rows[is_turned] = _turned(rows[is_turned])
    rows["pair"] = rows["a"] + " before " + rows["b"] + rows["condition"].map(lambda own: own and f", {own}")
    pairs = list(rows[rows["first"] != ""].sort_values("p", kind="stable")["pair"].unique()[:_MAX_PAIRS])
    if not pairs:
        return None
    figure, axes = sheet(6, 1.1 + 0.3 * len(pairs))
    axes.axvline(0, color=GREY, linewidth=0.6)
    for change, colour, shift in (("rises", RED, -0.15), ("falls", BLUE, 0.15)):
        own = rows[(rows["change"] == change) & rows["pair"].isin(pairs)]
        places = own["pair"].map(pairs.index) + shift
        axes.hlines(places, own["low"], own["high"], colors=colour)
        axes.scatter(own["lead"], places, c=colour, label=change, zorder=3)
    name_ticks(axes.yaxis, pairs, 44)
    axes.set(xlabel=f"lead ({result.attrs['unit']})", ylim=(len(pairs) - 0.5, -0.5))
    legend_above(axes)
    return figure


FIGURES = [timeline, changes]
