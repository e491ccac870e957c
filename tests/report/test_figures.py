from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

import histnet_dask as hn
from histnet_dask.analyses.preparing import digested
from histnet_dask.drawing import layers, layout
from histnet_dask.passes.description import describe
from histnet_dask.passes.source import Source
from histnet_dask.stats.tables import frame
from tests.helpers import dataset, simulated

MARKS = [f"H3K{site}{kind}" for site in (4, 9, 14, 18, 27, 36, 79) for kind in ("ac", "me1", "me2", "me3")][:25]


def outlines(figure, monkeypatch):
    """Each text that is drawn, with its rectangle as it is turned."""
    drawn, draw = [], Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            angle, turned = text.get_rotation(), text.get_window_extent(renderer)
            text.set_rotation(0)
            size = text.get_window_extent(renderer).size - 1
            text.set_rotation(angle)
            place = Affine2D().translate(-0.5, -0.5).scale(*size).rotate_deg(angle).translate(*turned.corners().mean(0))
            drawn.append((text.get_text(), Path.unit_rectangle().transformed(place)))

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", recording)
        figure.set_layout_engine("none")
        canvas.draw()
    return drawn


@pytest.mark.parametrize(
    "analyse",
    [
        pytest.param(lambda data: data, id="data"),
        hn.spcn,
        hn.profiles,
        pytest.param(lambda data: hn.compare({"rank": data, "log": (data, {"transform": "log"})}), id="compare"),
        pytest.param(lambda data: hn.bayes(data, search="greedy", levels=2, trials=1, null_trials=1), id="bayes"),
    ],
)
def test_no_labels_overlap_at_26_marks(analyse, monkeypatch):
    data = dataset(simulated(2000, 26, 40)[0], [*MARKS, "mRNA"]).assign_attrs(expression="mRNA")
    for i, (name, figure) in enumerate(hn.figures(analyse(data)).items()):
        texts = outlines(figure, monkeypatch)
        assert i or set(MARKS) <= {text for text, _ in texts}
        boxes = [(text, shape, shape.get_extents()) for text, shape in texts]
        touching = [
            (a[0], b[0]) for a, b in combinations(boxes, 2) if a[2].overlaps(b[2]) and a[1].intersects_path(b[1])
        ]
        assert touching == [], name


def test_a_crowded_layer_wraps_and_stays_above_the_next():
    nodes = pd.DataFrame({"name": MARKS, "layer": [1] * 23 + [2, 3]})
    at = layers.places(nodes, pd.DataFrame({"a": MARKS[:-1], "b": MARKS[1:]}))
    assert layers.extent(at)[0] < 10
    assert not at.duplicated(["x", "y"]).any()
    rows = at.groupby("layer")["y"]
    assert np.all(rows.max().to_numpy()[:-1] < rows.min().to_numpy()[1:])


def modular(count):
    """Names in no telling order, in rings of ten that are joined in a chain."""
    names = [f"v{i}" for i in np.random.default_rng(0).permutation(count)]
    pairs = [(i, i - i % 10 + (i + step) % 10) for i in range(count) for step in (1, 2)]
    pairs += [(i, i + 10) for i in range(0, count - 10, 10)]
    edges = pd.DataFrame([(names[i], names[j], 0.3) for i, j in pairs], columns=["a", "b", "size"])
    return names, edges, {name: i // 10 for i, name in enumerate(names)}


@pytest.mark.parametrize("count", [30, 130, 1000])
def test_a_layout_keeps_modules_together_and_nodes_apart(count):
    names, edges, modules = modular(count)
    places = layout.by_structure([*names, "alone"], edges, modules)
    at = np.array([places[name] for name in names])
    apart = np.abs(at[:, None] - at) + np.eye(count)
    assert apart.min() > 0.2 / count**0.5
    assert (apart.argmin(axis=1) // 10 == np.arange(count) // 10).mean() > 0.85
    assert places["alone"].imag > at.imag.max()
    if count < 1000:
        assert (
            layout.by_structure(["alone", *names[::-1]], edges[::-1].rename(columns={"a": "b", "b": "a"}), modules)
            == places
        )


def test_a_mark_that_a_cluster_lacks_is_white_and_every_cluster_is_named(monkeypatch):
    rng = np.random.default_rng(0)
    values = rng.poisson(rng.uniform(2, 30, (12, 6))[np.repeat(range(12), [900, 900, *[20] * 10])])
    values[:900, 0] = 0
    values[:900, 1:] = rng.poisson(1.5, (900, 5))
    found = hn.profiles(dataset(values), artefacts="keep", profile="shape")
    figure = hn.plot(found)
    clusters = frame(found["clusters"])[2:]
    assert set(clusters["cluster"]) <= {text for text, _ in outlines(figure, monkeypatch)}
    assert clusters["regions"].min() < 0.025 * len(values)
    image = next(axes for axes in figure.axes if axes.images).images[0]
    darkness = 1 - image.to_rgba(image.get_array())[:, list(found["marks"]["name"].values).index("m000"), :3].mean(
        axis=1
    )
    regions = frame(found["regions"])
    # A band is of the regions at whose height it is drawn.
    heights = (np.arange(len(regions)) + 0.5) * len(darkness) // len(regions)
    bands = [values[regions["row"][heights == k], 0] for k in range(len(darkness))]
    lacking = np.array([not band.any() for band in bands])
    assert lacking.sum() > 100
    assert darkness[lacking].max() < 0.02 < 0.2 < np.median(darkness[~lacking])
    present = frame(found["cluster_marks"]).query("name == 'm000'").set_index("cluster")["present"]
    expected = pd.Series(values[regions["row"], 0] > 0).groupby(regions["cluster"]).mean()
    np.testing.assert_allclose(present[expected.index], expected)


@pytest.mark.parametrize("step", [1, 0.5, 10])
@pytest.mark.parametrize("levels", [2, 21, 45, 400])
def test_a_histogram_of_evenly_common_counts_has_no_gap(levels, step):
    counts = step * (np.arange(20 * levels) % levels)
    described = describe(digested(Source.of(dataset(np.column_stack([counts, counts[::-1]])))))
    bins = described["distributions"]
    widths = np.diff(bins["edge"].values[0])
    rows = (bins["density"].values[0] * widths)[widths > 0]
    assert rows.min() >= 20 - 1e-6
    assert rows.sum() == pytest.approx(len(counts))
    assert described["ranges"]["zeros"].values[0] == pytest.approx(1 / levels)
