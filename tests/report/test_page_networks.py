"""Networks and their evidence, in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import histnet_dask as hn
from histnet_dask.simulate.marks import hidden_levels
from tests.helpers import dataset
from tests.report.pages import column, filtered, section, table

ALONG = """(line, share) => {
    const {x, y} = line.getPointAtLength(line.getTotalLength() * share).matrixTransform(line.getScreenCTM());
    return [x, y];
}"""
PLACES = """figure => Object.fromEntries([...figure.querySelectorAll("[data-node]")]
    .map(node => [node.dataset.node, [node.getAttribute("cx"), node.getAttribute("cy")]]))"""
STEM = "Partial correlation network: stem"


def names(figure):
    return set(figure.locator("svg text").all_text_contents())


def test_a_click_on_an_edge_gives_that_edge_and_its_evidence(demo, light, visit):
    page, store = visit(light), demo / "study.zarr"
    panel, figure = page.locator("#evidence"), section(page, STEM).locator("figure").first
    edges = hn.query(store, "spcn/stem/edges", where="kept")
    expect(panel).to_be_hidden()
    figure.scroll_into_view_if_needed()
    for row in reversed(range(len(edges))):
        for share in (0.53,) if row else (0.2, 0.35, 0.5, 0.65, 0.8):
            page.mouse.click(*figure.locator(f'[data-edge="{row}"] line').evaluate(ALONG, share))
            expect(panel.locator("h3")).to_have_text(f"{edges.a[row]} – {edges.b[row]}")
    strongest = edges.iloc[0]
    assert f"{strongest.pcor:.3g}" in panel.locator(".numbers").text_content()
    everything, *thirds = (plot.inner_html().count("h0") for plot in panel.locator(".scatter").all())
    assert (len(thirds), sum(thirds), everything > 1000) == (3, everything, True)
    assert strongest.explained_by in panel.locator("tbody tr").first.text_content()
    best = hn.top_regions(hn.open_store(store)["data/stem"], strongest.a, strongest.b, top=1)
    assert best["gene"].item() in panel.text_content()
    page.keyboard.press("Escape")
    expect(panel).to_be_hidden()


def test_every_pair_says_why_it_has_no_edge_and_the_panel_starts_from_its_top(demo, light, visit):
    page = visit(light)
    panel, stem = page.locator("#evidence"), section(page, STEM)
    pairs, rows = hn.query(demo / "study.zarr", "spcn/stem/edges"), table(stem, "All pairs").locator(".scroll tbody tr")
    for row in pairs.drop_duplicates("status", keep="last").itertuples():
        rows.nth(row.Index).press("Enter")
        expect(panel.locator("h3")).to_have_text(f"{row.a} – {row.b}")
        expect(panel.locator("h3")).to_be_focused()
        verdict = panel.locator(".verdict").text_content()
        assert verdict.startswith("This is an edge" if row.kept else "There is no edge")
        assert f"They correlate at {row.cor:.3g}" in verdict
        assert row.explained_by in verdict
        assert panel.evaluate("panel => panel.scrollTop") == 0
        assert stem.locator("svg .chosen").count() == stem.locator("tr.chosen").count() == 1
        panel.evaluate("panel => panel.scrollTo(0, 5000)")
        expect(panel.get_by_role("button", name="Close")).to_be_in_viewport()
    panel.get_by_role("button", name="Close").click()
    expect(rows.nth(row.Index)).to_be_focused()
    assert stem.locator(".chosen").count() == 0


def test_a_difference_shows_its_two_cell_types_and_is_drawn_where_it_is_stronger(demo, light, visit):
    page = visit(light)
    compared = section(page, "Comparison: cell-types")
    differing = hn.query(demo / "study.zarr", "compare/cell-types/differences", where="differs")
    rows = table(compared, "Differences").locator(".scroll tbody tr")
    assert differing.groupby(["first", "second"]).ngroups > 1
    for row in differing.itertuples():
        rows.nth(row.Index).click()
        expect(page.locator("#evidence .behind summary")).to_have_text([f"In the data of {n}" for n in row[1:3]])
        if row.pcor_first * row.pcor_second > 0 or not (row.kept_first and row.kept_second):
            stronger = row.first if abs(row.pcor_first) > abs(row.pcor_second) else row.second
            figure = compared.locator(f'[data-figure="{row.first} against {row.second}"]')
            key = figure.locator(".key text", has_text=f"stronger in {stronger}")
            colour = key.evaluate("text => text.previousSibling.getAttribute('stroke')")
            assert figure.locator(f'[data-edge="{row.Index}"]').get_attribute("stroke") == colour


def test_an_arrow_has_its_direction_in_the_title_and_no_second_meaning_of_cor(demo, light, visit):
    page = visit(light)
    bayes = section(page, "Bayesian network: stem")
    arrow = hn.query(demo / "study.zarr", "bayes/stem/edges", where="supported").iloc[0]
    rows = filtered(table(bayes, "Edges"), f"{arrow.source} -> {arrow.target}")
    rows.locator(".scroll tbody tr").click()
    expect(page.locator("#evidence h3")).to_have_text(f"{arrow.source} → {arrow.target}")
    assert {"cor", "pearson"} & set(page.locator("#evidence .numbers th").all_text_contents()) == {"pearson"}
    rows.locator("input").fill("")
    expect(rows.locator(".status")).to_be_empty()
    colours = [
        bayes.locator(f'svg [data-edge="{i}"]').get_attribute("stroke") for i in range(len(column(rows, "pcor")))
    ]
    assert colours == ["#D55E00" if float(pcor) > 0 else "#0072B2" for pcor in column(rows, "pcor")]


def test_a_node_has_one_place_in_all_networks(light, visit):
    figures = visit(light).locator("figure.network").all()
    by_name = [figure.evaluate(PLACES) for figure in figures]
    places = [np.array([own[name] for name in sorted(own)], float) for own in by_name if len(own) == 13]
    assert len(places) > 5
    for other in places[1:]:
        np.testing.assert_allclose(other - other[0], places[0] - places[0][0], atol=0.05)


def test_zoom_search_neighbourhood_and_threshold(visit, tmp_path):
    tracks = [f"factor{i:03}" for i in range(300)]
    truth = {(tracks[i], tracks[i + 1]): 0.2 + 0.2 * (i % 2) for i in range(299) if i % 10 != 9}
    values = hidden_levels(tracks, truth, np.random.default_rng(0).standard_normal((3000, 300)))
    network = hn.spcn(dataset(values, tracks), folds=2, bootstraps=0)
    page = visit(hn.report(network, tmp_path / "r.html"))
    figure = page.locator("figure.network")
    edges, status = figure.locator("[data-edge]"), figure.locator(".status")
    sizes = np.abs(network["edges"]["pcor_corrected"].values[network["edges"]["kept"].values])
    assert edges.count() == len(sizes) > 250
    assert {"0.1", "0.3", "30 modules, tinted in turn"} <= names(figure)

    figure.get_by_role("slider").fill("0.3")
    assert edges.count() == (sizes >= 0.3).sum() < len(sizes)
    expect(status).to_contain_text(f"{edges.count()} of {len(sizes)} edges are shown")
    figure.get_by_role("button", name="Reset").click()
    expect(status).to_contain_text("did not fit")
    for _ in range(3):
        figure.get_by_role("button", name="Zoom in").click()
    assert 0 < figure.locator("[data-node]").count() < 100

    figure.get_by_role("combobox").fill("FACTOR124")
    expect(status).to_contain_text("factor124 has 2 edges")
    assert {"factor123", "factor124", "factor125"} <= names(figure)
    assert figure.locator('[data-edge][opacity="0.85"]').count() == 2
    status.get_by_role("button", name="factor125").click()
    expect(page.locator("#evidence h3")).to_have_text("factor124 – factor125")
    figure.get_by_role("combobox").fill("factor12")
    expect(status).to_contain_text(re.compile("No variable is named factor12, but 10 "))


@pytest.mark.parametrize("title", ["Partial correlation network: t", "Comparison: t", "Bayesian network: t"])
def test_names_stay_text(marked_page, awkward, visit, title):
    page = visit(marked_page)
    own = section(page, title)
    assert set(awkward) <= names(own.locator("figure").first)
    own.locator("tr[data-edge]", has_text=awkward[0]).first.click()
    expect(page.locator("#evidence h3")).to_contain_text(awkward[0])
    assert awkward[0] in page.locator("#evidence .behind table").last.locator("td").first.text_content()
    assert page.locator("b").count() == 0
    assert page.text_content("#notice") == awkward[0]
