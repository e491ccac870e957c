"""Tables, saving, paper and small windows, in Chromium."""

import csv
import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pypdf
from PIL import Image
from playwright.sync_api import expect

import histnet_dask as hn
from tests.helpers import write_marks
from tests.report.pages import column, filtered, saved, section, table

STEM = "Partial correlation network: stem"
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("main svg text")].filter(text => text.textContent)
    .map(text => parseFloat(getComputedStyle(text).fontSize)
        * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)))"""


def test_a_filter_finds_a_variables_edges_a_pair_or_the_strong_ones(demo, light, visit):
    rows = table(section(visit(light), STEM), "All pairs")
    pairs = hn.query(demo / "study.zarr", "spcn/stem/edges")
    name, a, b = pairs["explained_by"].mode()[0], pairs.a[3], pairs.b[3]
    has_name, is_pair = (pairs.a == name) | (pairs.b == name), pairs.index == 3
    expected = {
        name: has_name,
        f" {name.lower()} ": has_name,
        f"{a} – {b}": is_pair,
        f"{b}-{a}": is_pair,
        f"{b} {a}": is_pair,
        ">0.3": pairs.pcor_corrected.abs() > 0.3,
        "< -0.1": pairs.pcor_corrected < -0.1,
        f"{name} >0.1": has_name & (pairs.pcor_corrected.abs() > 0.1),
        "cor ≥ 0.4": pairs.cor >= 0.4,
        "q<1e-20 pcor<0": (pairs.corrected_log10_q < -20) & (pairs.pcor < 0),
        "shown to be small": pairs.status == "shown to be small",
        "status != edge": ~pairs.kept,
        "K27": (pairs.a + pairs.b).str.contains("K27"),
    }
    for typed, passing in expected.items():
        filtered(rows, typed)
        assert 0 < passing.sum() < len(pairs), typed
        assert [column(rows, "a"), column(rows, "b")] == [list(pairs.a[passing]), list(pairs.b[passing])], typed
        assert rows.locator(".count").text_content() == f"({passing.sum()} of {len(pairs)})"
    assert column(filtered(rows, "nonsense"), "a") == []


def test_a_table_sorts_both_ways(light, visit):
    rows = table(section(visit(light), STEM), "All pairs")
    before = list(map(float, column(rows, "pcor")))
    for way in ("ascending", "descending"):
        rows.get_by_role("button", name="pcor", exact=True).press("Enter")
        expect(rows.locator("[aria-sort]")).to_have_attribute("aria-sort", way)
        assert list(map(float, column(rows, "pcor"))) == sorted(before, reverse=way == "descending") != before


def test_the_last_cluster_has_all_its_regions_with_their_symbols(histnet, undrawn, store, visit, tmp_path):
    symbols = [f"Sym{i}" for i in range(3000)]
    hn.import_table(store, "t", write_marks(tmp_path / "t.tsv", 3000, symbol=symbols), id="gene")
    histnet("profiles", store, "t")
    regions = hn.query(store, "profiles/t/regions")
    last = regions[regions["cluster"] == regions["cluster"].iloc[-1]]
    rows = filtered(table(section(visit(hn.report(store)), "Profiles: t"), "Regions"), last["cluster"].iloc[0])
    assert column(rows, "symbol") == [symbols[row] for row in last["row"][:300]]
    assert list(pd.read_csv(saved(rows, "Save CSV", tmp_path))["id"]) == list(last["id"])


def test_a_table_that_is_cut_short_says_so_wherever_it_is_used(histnet, undrawn, store, visit, tmp_path, monkeypatch):
    monkeypatch.setattr("histnet_dask.study.page.page.MAX_BYTES", 160_000)
    hn.import_table(store, "t", write_marks(tmp_path / "t.tsv", 20_000), id="gene")
    histnet("profiles", store, "t", "--sample", 500)
    file = hn.report(store)
    assert 140_000 < file.stat().st_size <= 160_000
    profiles = section(visit(file), "Profiles: t")
    rows = filtered(table(profiles, "Regions"), "g1")
    expect(rows.locator(".notice")).to_contain_text(
        "covers only that part. For all: histnet query study.zarr profiles/t/"
    )
    assert "-first-" in saved(rows, "Save CSV", tmp_path).name
    expect(table(profiles, "Clusters").locator(".notice")).to_be_empty()


def test_figures_and_tables_are_saved_and_names_stay_text(marked, marked_page, awkward, visit, tmp_path):
    page = visit(marked_page)
    network = section(page, "Partial correlation network: t")
    for name in ("network", "effects"):
        figure = network.locator(f'[data-figure="{name}"]')
        drawn = ElementTree.parse(saved(figure, "Save SVG", tmp_path))
        texts = " ".join(each.text or "" for each in drawn.findall(".//{*}text"))
        assert all(name in texts for name in awkward)
        assert not drawn.findall(".//{*}script") + drawn.findall(".//{*}b")
        with Image.open(saved(figure, "Save PNG", tmp_path)) as picture:
            assert picture.width > 1000
            assert 0.01 < (np.asarray(picture.convert("L")) < 200).mean() < 0.9
    assert page.locator("main figure").count() == page.locator("main figure .saving").count() > 10

    file = saved(table(network, "All pairs"), "Save CSV", tmp_path)
    assert file.name == "spcn-t-all-pairs.csv"
    cells = {cell for row in csv.reader(io.StringIO(file.read_text("utf-8"))) for cell in row}
    assert {awkward[0], "'=1+1", awkward[2]} <= cells
    assert "=1+1" not in cells
    stored = hn.query(marked, "spcn/t/edges")
    assert list(pd.read_csv(file)) == list(stored)
    numbers = stored.select_dtypes(["number", "bool"])
    pd.testing.assert_frame_equal(pd.read_csv(file)[list(numbers)], numbers, check_dtype=False, rtol=1e-6)


def test_paper_has_every_row_and_column_and_no_panel(marked, marked_page, visit):
    page = visit(marked_page)
    network = section(page, "Partial correlation network: t")
    network.locator("tr[data-edge]").first.click()
    expect(page.locator("#evidence")).to_be_visible()
    paper = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4", page_ranges="1-7")))
    printed = " ".join(sheet.extract_text() for sheet in paper.pages).split()
    pairs = hn.query(marked, "spcn/t/edges")
    for name in ("pcor", "cor_given", "log10_q"):
        assert {f"{value:.3g}" for value in pairs[name] if abs(value) > 1e-4} <= set(printed)
    assert "Close" not in printed
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 688


def test_a_narrow_window_has_navigation_legible_figures_and_no_sideways_scrolling(demo, visit):
    page = visit(demo / "study.html", width=390)
    assert page.evaluate(SMALLEST_TEXT) >= 8.9
    page.get_by_role("button", name="Contents").click()
    page.locator("nav a", has_text=STEM).click()
    expect(section(page, STEM).locator("h2")).to_be_in_viewport()
    expect(page.locator("nav ul")).to_be_hidden()
    variables = hn.open_store(demo / "study.zarr")["spcn/stem"].attrs["variables"]
    assert set(variables) <= set(section(page, STEM).locator("figure").first.locator("text").all_text_contents())
    section(page, STEM).locator("tr[data-edge]").first.click()
    expect(page.locator("#evidence h3")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
