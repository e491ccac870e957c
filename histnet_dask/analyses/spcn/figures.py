"""Figures of partial correlation networks."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.analyses.spcn.wording import members_of
from histnet_dask.drawing.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PINK,
    RED,
    legend_above,
    look,
    matrix,
    sheet,
    short,
    styled,
)
from histnet_dask.drawing.network_figure import network_figure
from histnet_dask.drawing.networks import SIGNS, DrawnNetwork, Stroke, arranged, edges_of, within_study
from histnet_dask.stats.tables import column, frame

#: An effect matrix of more variables has no room for numbers.
MAX_WRITTEN = 24
#: Further networks of one kind are left to their table.
MAX_NETWORKS = 10


def network_of(result: xr.DataTree) -> DrawnNetwork:
    pairs = result["edges"].to_dataset()
    kept = np.flatnonzero(pairs["kept"].values)
    network = plain_network(
        frame(pairs.isel(dict.fromkeys(pairs.dims, kept))).set_axis(kept), result.attrs["variables"]
    )
    if "group_edges" not in result.children:
        return network
    nodes, broad = frame(result["nodes"]), frame(result["group_edges"]).query("kept")
    in_modules = nodes[nodes["module"] > 0] if nodes["module"].max() > 1 else nodes[:0]
    network = replace(network, modules=dict(zip(in_modules["name"], in_modules["module"].tolist(), strict=True)))
    return _with_groups(network, edges_of(broad, broad["pcor"]), result.attrs)


def _with_groups(network: DrawnNetwork, broad: pd.DataFrame, facts: Mapping[Any, Any]) -> DrawnNetwork:
    """A group's edge, of those in `broad`, is drawn where its members have none of their own to show for it."""
    members = members_of(facts)
    broad = broad.assign(**{end: [members[label] for label in broad[end]] for end in "ab"})
    joined = {frozenset(pair) for pair in network.edges[["a", "b"]].to_numpy().tolist()}
    ends = zip(broad["a"], broad["b"], strict=True)
    is_new = np.array([not joined & set(map(frozenset, product(a, b))) for a, b in ends], bool)
    groups = [tuple(group) for group in facts.get("grouped") or ()]
    return replace(network, groups=groups, group_edges=broad[is_new], implied_group_edges=broad[~is_new])


def plain_network(edges: pd.DataFrame, names: list[str], title: str = "") -> DrawnNetwork:
    key = SIGNS | ({"added for expression": Stroke(dashed=True)} if edges["added"].any() else {})
    return DrawnNetwork(list(names), edges_of(edges, edges["pcor_corrected"], edges["added"]), key, title=title)


def class_networks(result: xr.DataTree, edges: pd.DataFrame) -> dict[str, DrawnNetwork]:
    """Those of the largest classes. `edges` are the kept rows of `strata_edges`."""
    largest = frame(result["strata"]).query("fitted").nlargest(MAX_NETWORKS, "rows").sort_index()["stratum"]
    names = result.attrs["variables"]
    networks = {name: plain_network(edges[edges["stratum"] == name], names, short(name, 40)) for name in largest}
    if "strata_group_edges" in result.children:
        broad = frame(result["strata_group_edges"]).query("kept")
        for name, network in networks.items():
            own = broad[broad["stratum"] == name]
            networks[name] = _with_groups(network, edges_of(own, own["pcor"]), result.attrs)
    return networks


def difference_networks(tested: pd.DataFrame, facts: Mapping[Any, Any]) -> list[DrawnNetwork]:
    """For each two networks of a table of differences, the edges that differ, coloured by where they are stronger."""
    networks, names = [], list(facts["variables"])
    for (first, second), pairs in tested.groupby(["first", "second"], sort=False):
        edges = pairs.query("differs")
        in_first = edges["pcor_first"].abs() >= edges["pcor_second"].abs()
        reversed_ = edges["kept_first"] & edges["kept_second"] & (edges["pcor_first"] * edges["pcor_second"] < 0)
        colours = np.select([reversed_, in_first], [INK, GREEN], PINK).tolist()
        negative = (edges["pcor_first"].where(in_first, edges["pcor_second"]) < 0) & ~reversed_
        key = {f"stronger in {short(first, 20)}": Stroke(GREEN), f"stronger in {short(second, 20)}": Stroke(PINK)}
        if reversed_.any():
            key["opposite signs"] = Stroke(INK)
        if negative.any():
            key["negative there"] = Stroke(dashed=True)
        strokes = [Stroke(*each) for each in zip(colours, negative.tolist(), strict=True)]
        drawn = edges[["a", "b"]].assign(size=edges["difference"].abs(), stroke=strokes)
        is_single = drawn["a"].isin(names) & drawn["b"].isin(names)
        title = f"{short(first, 20)} against {short(second, 20)}"
        network = DrawnNetwork(names, drawn[is_single], key, "difference", title)
        networks.append(_with_groups(network, drawn[~is_single], facts))
    return networks


@styled
def network(result: xr.DataTree) -> Figure:
    """The network. Width is the size of the partial correlation, with any known noise taken out."""
    return network_figure(network_of(result))


def difference_panels(tested: pd.DataFrame, facts: Mapping[Any, Any]) -> list[DrawnNetwork]:
    """The first of the `difference_networks`, with one key for all."""
    networks = difference_networks(tested, facts)[:MAX_NETWORKS]
    if len(networks) < 2:
        return networks
    key = {"stronger in the first": Stroke(GREEN), "stronger in the second": Stroke(PINK)}
    key |= {words: stroke for each in networks for words, stroke in each.key.items() if stroke not in key.values()}
    return [replace(each, key=key) for each in networks]


def _in_one_layout(result: xr.DataTree, networks: list[DrawnNetwork]) -> Figure:
    with within_study(look().places or arranged([network_of(result)], look().layout)):
        return network_figure(*networks)


@styled
def classes(result: xr.DataTree) -> Figure | None:
    """The network in each class of regions, in the layout of the whole."""
    if "strata" not in result.children:
        return None
    networks = class_networks(result, frame(result["strata_edges"]).query("kept"))
    return _in_one_layout(result, list(networks.values()))


@styled
def differences(result: xr.DataTree) -> Figure | None:
    """The edges that differ between two classes of regions, in the layout of the whole."""
    if "differences" not in result.children:
        return None
    networks = difference_panels(frame(result["differences"]).query("differs"), result.attrs)
    return _in_one_layout(result, networks) if networks else None


@styled
def path(result: xr.DataTree) -> Figure:
    """The error of predicting each variable from its neighbours, in rows left out, as the strongest pairs are added."""
    steps, folds = frame(result["path"]), frame(result["folds"])
    steps = steps[:: max(1, len(steps) // 2000)]
    figure, axes = sheet(4.8, 3.1)
    low, high = steps["error"] - steps["error_sd"], steps["error"] + steps["error_sd"]
    axes.fill_between(steps["k"], low, high, color=BLUE, alpha=0.2, linewidth=0)
    axes.plot(steps["k"], steps["error"], label="mean and deviation over folds")
    if result.attrs["options"]["tolerance"] is None:
        axes.axvline(column(result, "edges", "kept").sum(), color=RED, linestyle="--", label="edges kept")
    else:
        axes.axhline(folds["threshold"].mean(), color=GREY, linestyle="--", label="tolerated error")
        axes.plot(folds["k"], folds["threshold"], "o", color=RED, markersize=4, label="each fold's choice")
    axes.set(xlabel="edges", ylabel="test error")
    legend_above(axes)
    return figure


def effect_matrix(pairs: pd.DataFrame, names: list[str]) -> Figure:
    index = {name: i for i, name in enumerate(names)}
    a, b = (pairs[side].map(index).to_numpy() for side in "ab")
    values = np.full((len(names),) * 2, np.nan)
    values[a, b] = values[b, a] = pairs["effect"]
    limit = max(0.1, np.abs(pairs["effect"]).max())
    is_small = len(names) <= MAX_WRITTEN
    labels = [f"{short(name, 22)} ({i + 1})" for i, name in enumerate(names)] if is_small else names
    figure, axes = matrix(values, labels, "partial correlation − correlation", limit, 0.33 if is_small else 0.2)
    points_across = 72 * axes.get_position().width * figure.get_figwidth() / len(names)
    if not is_small or points_across < 2.5 * look().font_size:
        return figure
    for i, j, effect, control in zip(a, b, pairs["effect"], pairs["explained_by"], strict=True):
        ink = "white" if abs(effect) > 0.6 * limit else "black"
        axes.text(i, j, f"{effect:.2f}".replace("0.", "."), ha="center", va="center", color=ink)
        if control in index:
            axes.text(j, i, str(index[control] + 1), ha="center", va="center", color=ink)
    return figure


@styled
def effects(result: xr.DataTree) -> Figure:
    """Colour is how much a pair's correlation changes when all other variables are held fixed. Where there is room,
    that change is written below the diagonal, and above it the number of the variable that does most of it."""
    return effect_matrix(frame(result["edges"]), result.attrs["variables"])


FIGURES = [network, path, effects, classes, differences]
