"""Figures of partial correlation networks and their comparison."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.render.figures.canvas import BLUE, GREY, RED, grid, matrix, sheet, short, styled
from histnet_dask.render.figures.networks import MOST_EDGES, around, circle, sign_legend
from histnet_dask.stats.tables import frame

_MOST_PANELS = 9


@styled
def network(result: xr.DataTree) -> Figure:
    """The network. Width is the size of the partial correlation."""
    edges = frame(result["edges"]).query("kept")[:MOST_EDGES]
    figure, axes = sheet(6.6, 6.8)
    circle(axes, around(result.attrs["variables"], edges), edges, edges["pcor"], edges["added"])
    sign_legend(figure, "positive", "negative", "added for expression" if edges["added"].any() else None)
    return figure


@styled
def path(result: xr.DataTree) -> Figure:
    """The test error as pairs become edges, the strongest first."""
    steps, folds = frame(result["path"]), frame(result["folds"])
    steps = steps[:: max(1, len(steps) // 2000)]
    figure, axes = sheet(5.2, 3.2)
    axes.fill_between(
        steps["k"],
        steps["error"] - steps["error_sd"],
        steps["error"] + steps["error_sd"],
        color=BLUE,
        alpha=0.2,
        linewidth=0,
    )
    axes.plot(steps["k"], steps["error"], label="mean and deviation over folds")
    axes.axhline(folds["threshold"].mean(), color=GREY, linestyle="--", label="tolerated error")
    axes.plot(folds["k"], folds["threshold"], "o", color=RED, markersize=4, label="each fold's choice")
    axes.set(xlabel="edges", ylabel="test error")
    axes.legend()
    return figure


def _effects(pairs: pd.DataFrame, names: list[str]) -> Figure:
    index, values = {name: i for i, name in enumerate(names)}, np.full((len(names),) * 2, np.nan)
    a, b = (pairs[side].map(index).to_numpy() for side in "ab")
    values[a, b] = values[b, a] = pairs["effect"]
    limit, written = max(0.1, np.abs(pairs["effect"]).max()), len(names) <= 30
    numbered = [f"{short(name, 22)} ({i + 1})" for i, name in enumerate(names)] if written else names
    figure, axes = matrix(values, numbered, "partial correlation − correlation", limit, 0.33 if written else 0.2)
    for i, j, effect, control in zip(a, b, pairs["effect"], pairs["explained_by"], strict=True) if written else ():
        style: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "fontsize": 7,
            "color": "white" if abs(effect) > 0.6 * limit else "black",
        }
        axes.text(i, j, f"{effect:.2f}".replace("0.", "."), **style)
        axes.text(j, i, str(index[control] + 1) if control in index else "", **style)
    return figure


@styled
def effects(result: xr.DataTree) -> Figure:
    """What conditioning does to each pair. For up to 30 variables, the one most behind it is above the diagonal."""
    return _effects(frame(result["edges"]), result.attrs["variables"])


@styled
def consensus_effects(result: xr.DataTree) -> Figure:
    """The consensus effect matrix: below, the mean effect; above, the explaining variable that networks agree on."""
    return _effects(frame(result["consensus"]), result.attrs["variables"])


def _shared_order(result: xr.DataTree) -> list[str]:
    return around(result.attrs["variables"], frame(result["consensus"]).query("consensus")[:MOST_EDGES])


@styled
def consensus(result: xr.DataTree) -> Figure:
    """The consensus network."""
    edges = frame(result["consensus"]).query("consensus and sign != 0")[:MOST_EDGES]
    figure, axes = sheet(6.6, 6.8)
    everywhere = edges[["positive", "negative"]].max(axis=1) == len(result.attrs["networks"])
    circle(axes, _shared_order(result), edges, edges["sign"] * edges["pcor"].abs().clip(lower=0.01), ~everywhere)
    sign_legend(figure, "positive", "negative", "not in every network")
    return figure


@styled
def differences(result: xr.DataTree) -> Figure:
    """The edges that differ between two networks, in the layout of the consensus."""
    panels = list(frame(result["differences"]).groupby(["first", "second"], sort=False))[:_MOST_PANELS]
    (figure, every), order = grid(len(panels), 2, 5.2, 5.3), _shared_order(result)
    for ((first, second), tested), axes in zip(panels, every, strict=True):
        edges = tested.query("differs")[:MOST_EDGES]
        circle(axes, order, edges, edges["difference"])
        axes.set_title(f"{short(first)} against {short(second)}")
    sign_legend(figure, "higher in the first", "higher in the second")
    return figure


@styled
def overlap(result: xr.DataTree) -> Figure:
    """The share of their strongest pairs that networks have in common, against chance."""
    curves = list(frame(result["overlap"]).groupby("networks", sort=False))
    figure, axes = sheet(7, 3.6)
    chance, lines = {}, []
    for name, own in [*curves[: min(len(curves) - 1, 11)], curves[-1]]:
        own, count = own[:: max(1, len(own) // 1000)], name.count(";") + 1
        label = f"all {count}" if count > 2 else " and ".join(short(part, 20) for part in name.split(";"))
        lines += axes.plot(
            own["k"], own["overlap"], label=label, **({"color": "black", "linestyle": "-"} if count > 2 else {})
        )
        chance[count] = own
    for count, own in chance.items():
        lines += axes.plot(
            own["k"], own["expected"], color=GREY, linestyle="--" if count == 2 else ":", label=f"chance, for {count}"
        )
    axes.set(xlabel="strongest pairs taken", ylabel="share in common", ylim=(0, 1.03))
    figure.legend(lines, [str(line.get_label()) for line in lines], loc="outside right center")
    return figure
