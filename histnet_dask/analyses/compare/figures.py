"""Figures of a comparison of networks."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.analyses.spcn.figures import difference_panels, effect_matrix
from histnet_dask.drawing.canvas import GREY, grid, look, sheet, short, styled
from histnet_dask.drawing.network_figure import network_figure
from histnet_dask.drawing.networks import SIGNS, DrawnNetwork, Stroke, arranged, edges_of, within_study
from histnet_dask.stats.tables import frame

_MAX_COURSES = 12


def network_of(result: xr.DataTree) -> DrawnNetwork:
    edges = frame(result["consensus"]).query("consensus and sign != 0")
    everywhere = edges[["positive", "negative"]].max(axis=1) == len(result.attrs["networks"])
    key = SIGNS | ({} if everywhere.all() else {"not in every network": Stroke(dashed=True)})
    drawn = edges_of(edges, edges["sign"] * edges["pcor_corrected"].abs().clip(lower=0.01), ~everywhere)
    return DrawnNetwork(list(result.attrs["variables"]), drawn, key, "mean partial correlation")


@styled
def consensus(result: xr.DataTree) -> Figure:
    """The consensus network."""
    return network_figure(network_of(result))


@styled
def differences(result: xr.DataTree) -> Figure:
    """The edges that differ between two networks, in the layout of the consensus."""
    networks = difference_panels(frame(result["differences"]), result.attrs)
    with within_study(look().places or arranged([network_of(result)], look().layout)):
        return network_figure(*networks)


@styled
def overlap(result: xr.DataTree) -> Figure:
    """The lines are the share of their strongest pairs that networks have in common."""
    curves = list(frame(result["overlap"]).groupby("networks", sort=False))
    drawn = [*curves[: min(len(curves) - 1, 11)], curves[-1]]
    columns = 2 if look().room(4.8) > 4 else 1
    figure, axes = sheet(4.8, 3 + 0.2 * (len(drawn) + 2) / columns)
    chance, lines = {}, []
    for name, own in drawn:
        own, count = own[:: max(1, len(own) // 1000)], name.count(";") + 1
        label = f"all {count}" if count > 2 else " and ".join(short(part, 12) for part in name.split(";"))
        lines += axes.plot(
            own["k"], own["overlap"], label=label, **({"color": "black", "linestyle": "-"} if count > 2 else {})
        )
        chance[count] = own
    for count, own in chance.items():
        lines += axes.plot(
            own["k"], own["expected"], color=GREY, linestyle="--" if count == 2 else ":", label=f"chance, for {count}"
        )
    axes.set(xlabel="strongest pairs taken", ylabel="share in common", ylim=(0, 1.03))
    figure.legend(lines, [str(line.get_label()) for line in lines], loc="outside lower center", ncols=columns)
    return figure


@styled
def consensus_effects(result: xr.DataTree) -> Figure:
    """Colour is the mean change in a pair's correlation when all other variables are held fixed. Where there is room,
    it is written below the diagonal, and above it the number of the variable that the networks agree does most."""
    return effect_matrix(frame(result["consensus"]), result.attrs["variables"])


@styled
def course(result: xr.DataTree) -> Figure | None:
    """Each panel follows one edge over time, those that change most first. The band is its interval at each time,
    and an open point is no edge."""
    if "course" not in result.children or not len(steps := frame(result["course"])):
        return None
    ranges = steps.groupby(["a", "b"])["pcor"].agg(np.ptp).sort_values(ascending=False, kind="stable")[:_MAX_COURSES]
    times = np.unique(steps["time"])
    figure, panels = grid(len(ranges), 4, 1.75, 1.5, sharey=True)
    for axes, (a, b) in zip(panels, ranges.index, strict=True):
        axes.axhline(0, color=GREY, linewidth=0.5)
        for condition, own in steps[(steps["a"] == a) & (steps["b"] == b)].groupby("condition", sort=False):
            at = np.searchsorted(times, own["time"])
            (line,) = axes.plot(at, own["pcor"], label=short(str(condition), 20))
            axes.fill_between(at, own["low"], own["high"], color=line.get_color(), alpha=0.2, linewidth=0)
            filling = np.where(own["kept"], line.get_color(), "white")
            axes.scatter(at, own["pcor"], 10, filling, edgecolors=line.get_color(), linewidths=0.8, zorder=3)
        axes.set_title(f"{short(a, 10)} – {short(b, 10)}", fontsize="small")
        ticks = np.arange(len(times))[:: -(-len(times) // 5)]
        axes.set_xticks(ticks, [f"{time:.3g}" for time in times[ticks]])
    figure.supxlabel("time (h)" if result.attrs["hours"] else "time", fontsize="medium")
    figure.supylabel("partial correlation", fontsize="medium")
    if steps["condition"].nunique() > 1:
        lines = panels[0].get_lines()[1:]
        figure.legend(lines, [str(line.get_label()) for line in lines], loc="outside upper center", ncols=3)
    return figure


FIGURES = [consensus, differences, course, overlap, consensus_effects]
