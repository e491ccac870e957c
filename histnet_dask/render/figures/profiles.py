"""Figures of clustered profiles."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.render.figures.canvas import BLUE, DIVERGING, GREY, RED, bars, name_ticks, sheet, short, styled
from histnet_dask.stats.tables import frame


@styled
def heat(result: xr.DataTree) -> Figure:
    """The normalised profiles, with regions in the order of their clusters and of their expression."""
    marks, orders = list(frame(result["marks"])["name"]), list(frame(result["heat"]).groupby("order"))
    width = max(3.2, 0.17 * min(len(marks), 60))
    figure, axes = sheet(
        len(orders) * (width + 0.6) + 1, 7.5, 2, len(orders), height_ratios=(1, 8), sharex="col", squeeze=False
    )
    limit = max(1e-9, np.quantile(np.abs(orders[0][1]["value"]), 0.98))
    for (order, cells), top, panel in zip(orders, axes, axes[len(orders) :], strict=False):
        x, height = [float(j) for j in range(len(marks))], [0.0] * len(marks)
        for left, right, distance in frame(result["mark_tree"]).itertuples(index=False):
            x.append((x[left] + x[right]) / 2)
            height.append(max(distance, height[left], height[right]))
            top.plot(
                [x[left], x[left], x[right], x[right]],
                [height[left], height[-1], height[-1], height[right]],
                "k-",
                linewidth=0.8,
            )
        top.set_axis_off()
        top.set_title(f"by {order}")
        extent = (-0.5, len(marks) - 0.5, 1, 0)
        values = cells["value"].to_numpy().reshape(-1, len(marks))
        image = panel.imshow(
            values, cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto", extent=extent, interpolation="none"
        )
        name_ticks(panel.xaxis, marks if len(marks) <= 60 else [], rotation=90)
        if order == "expression":
            panel.set_yticks([0.02, 0.98], ["lowest", "highest"])
            continue
        parts = frame(result["clusters"]).query("cluster.str.len() > 1")
        shares = parts["regions"] / parts["regions"].sum()
        panel.hlines(shares.cumsum()[:-1], *extent[:2], color="black", linewidth=0.5)
        panel.set_yticks((shares.cumsum() - shares / 2)[shares > 0.025], parts["cluster"][shares > 0.025])
    figure.colorbar(image, ax=list(axes), shrink=0.4, label="normalised signal")
    return figure


@styled
def expression(result: xr.DataTree) -> Figure | None:
    """Each cluster's mean expression, beside that of all regions. A star marks p < 0.001."""
    if not result.attrs["expression"]:
        return None
    parts = frame(result["clusters"])
    figure, axes = sheet(max(4, 0.42 * len(parts) + 1), 3)
    drawn = axes.bar(
        range(len(parts)), parts["expression"], color=[RED if name[0] in "HA" else BLUE for name in parts["cluster"]]
    )
    axes.bar_label(drawn, ["*" * (p < -3) for p in parts["log10_p"]])
    axes.axhline(parts["overall"][0], color=GREY, linestyle="--", label="all regions")
    name_ticks(axes.xaxis, list(parts["cluster"]))
    axes.set_ylabel(f"mean log2 {short(result.attrs['expression'])}")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1))
    return figure


@styled
def enrichment(result: xr.DataTree) -> Figure | None:
    """The gene sets most enriched in each major group, of those with q ≤ 0.05."""
    if "enrichment" not in result.children:
        return None
    best = (
        frame(result["enrichment"]).query("cluster.str.len() == 1 and log10_q <= -1.30103").groupby("cluster").head(8)
    )
    if not len(best):
        return None
    figure, axes = sheet(8, 0.25 * len(best) + 0.8)
    names = [
        f"{row.cluster}: {row.description if ' ' in row.description and ' ' not in row.set else row.set}"
        for row in best.itertuples()
    ]
    bars(axes, names, {"q": -best["log10_q"]})
    axes.set_xlabel("−log10 q")
    return figure
