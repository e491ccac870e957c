"""What a reader sees and does in a whole report, held to the store."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import histnet_dask as hn
from histnet_dask.analyses.registry import ANALYSES
from histnet_dask.study.analysing import analyse
from tests.analyses.test_qc import replicated
from tests.helpers import run_bayes, run_spcn
from tests.report.pages import column, filtered, saved, section, table, words
from tests.report.test_page_networks import ALONG, STEM


def blue_pixels(element):
    red, _, blue = np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB"), int).T
    return (blue - red > 40).sum()


def test_the_first_screen_and_a_scatter_plot_have_something_to_see(demo, visit):
    page = visit(demo / "study.html")
    expect(page.locator(".lead svg")).to_be_in_viewport(ratio=1)
    assert blue_pixels(page.locator(".lead svg")) > 300
    first, *others = page.locator("#glance li").all_text_contents()
    verdicts = hn.query(demo / "study.zarr", "qc/*/tracks")["verdict"]
    passed, warned = (verdicts == "pass").sum(), (verdicts == "warn").sum()
    assert first == f"Quality. {passed + warned} tracks: {passed} pass, {warned} with a warning."
    assert len(others) == 5
    table(section(page, STEM), "Edges").locator("tbody tr").first.click()
    assert min(blue_pixels(plot) for plot in page.locator("#evidence .scatter").all()) > 1000


def test_a_failing_track_is_the_first_finding(histnet, store, tmp_path, visit, undrawn):
    for name, reads in (
        ("good", replicated()),
        ("spoilt", replicated().assign(flat=np.random.default_rng(0).poisson(20, 3000))),
    ):
        hn.import_table(store, name, reads)
        histnet("qc", store, name)
    first = visit(hn.report(store, tmp_path / "r.html")).locator("#glance li").first
    expect(first).to_be_in_viewport()
    expect(first).to_contain_text("Quality: spoilt. 9 tracks: 8 pass, 1 fail. flat: It is all noise")


def test_an_edge_has_one_size_and_one_interval_wherever_it_stands(demo, light, visit):
    page, store = visit(light), demo / "study.zarr"
    edge = hn.query(store, "spcn/stem/edges").iloc[0]
    size = f"{edge.pcor_corrected:+.2f}; 95% interval {edge.corrected_low:.2f} to {edge.corrected_high:.2f})"
    assert f"{edge.a} – {edge.b} (partial correlation {size}" in words(light, "findings")
    table(section(page, STEM), "Edges").locator("tbody tr").first.click()
    expect(page.locator("#evidence .verdict")).to_contain_text(f"{edge.pcor_corrected:.3g} ({edge.corrected_low:.3g}")
    assert {"low", "corrected_low"} & set(page.locator(".numbers th").all_text_contents()) == {"corrected_low"}

    every = hn.query(store, "compare/cell-types/edges")
    mean = every.query("a == @edge.a and b == @edge.b")["pcor_corrected"].mean()
    assert f"{edge.a} – {edge.b} ({mean:+.2f})" in words(light, "findings")
    rows = filtered(table(section(page, "Comparison: cell-types"), "Edges of any network"), f"{edge.a} {edge.b}")
    assert column(rows, "pcor_corrected") == [f"{mean:.3g}"]


def test_the_findings_of_units_perturbations_and_time_are_the_stores(demo, light):
    said, store = words(light, "findings"), demo / "study.zarr"
    units = hn.query(store, "units/activation/statuses").set_index("status")["units"]
    both = units["follows"] + units["passed on"]
    assert f"in {both} of 1,000 units: {units['follows']} with the status 'follows'" in said
    for pair in hn.query(store, "timing/induction/pairs").itertuples():
        assert re.search(rf"{pair.first} changes before \w+,? by about {abs(pair.lead):.2g} h", said)
    for arrow in hn.query(store, "perturb/knock-outs/edges", where="supported").itertuples():
        assert f"{arrow.source} → {arrow.target}" in said


def test_finding_a_variable_gives_its_edges_with_their_signs(demo, light, visit):
    figure = section(visit(light), STEM).locator("figure").first
    figure.get_by_label("Find a variable").fill("mRNA")
    edges = hn.query(demo / "study.zarr", "spcn/stem/edges", where="kept and (a == 'mRNA' or b == 'mRNA')")
    offers = {f"{e.a if e.b == 'mRNA' else e.b} ({e.pcor_corrected:.2f})".replace("-", "−") for e in edges.itertuples()}
    expect(figure.locator(".status")).to_contain_text(f"mRNA has {len(edges)} edges")
    assert set(figure.locator(".status button").all_text_contents()) == offers
    assert any("−" in offer for offer in offers)


def test_methods_say_what_was_done_and_modules_are_numbered(tmp_path, visit):
    rng = np.random.default_rng(0)
    values = np.hstack([rng.normal(size=(3000, 1)) + rng.normal(size=(3000, 6)) for _ in range(4)])
    frame = pd.DataFrame(values, columns=[f"v{j}" for j in range(24)])
    frame["reads"] = rng.poisson(5 * np.exp(0.4 * values[:, 0]))
    hn.import_table(store := tmp_path / "s.zarr", "d", frame)
    run_spcn(store, "d", "d", {})
    methods = words(file := hn.report(store), "methods")
    assert "the noise of 1 of the 25 variables" in methods
    assert "checked for artefacts, and none were left out" in methods
    assert ("blacklist" in methods, "complexes" in methods, "Schäfer" in methods) == (False, False, False)
    assert ("(Blondel et al. 2008)" in methods, "J Stat Mech" in methods) == (True, True)
    page, modules = visit(file), hn.query(store, "spcn/d/nodes")["module"]
    assert page.locator(".canvas .module").all_text_contents() == [str(k) for k in range(1, modules.max() + 1)]
    rows = filtered(table(section(page, "Partial correlation network"), "Variables"), "module 3")
    assert column(rows, "module") == ["3"] * (modules == 3).sum()


def test_a_line_that_chance_could_explain_is_called_doubtful(demo, light, visit):
    page = visit(light)
    lines = hn.query(demo / "study.zarr", "bayes/stem/edges", where="drawn")
    line = lines[lines["reason"].str.contains("noise or chance|does without")].iloc[0]
    rows = filtered(table(section(page, "Bayesian network: stem"), "Edges"), f"{line.source} {line.target}")
    rows.locator("tbody tr").click()
    expect(page.locator("#evidence .verdict")).to_have_text(f"This edge is doubtful. {line.reason}")


def test_a_candidate_is_marked_in_its_unit_and_back_returns_to_the_table(demo, light, visit, tmp_path):
    page = visit(light)
    units = section(page, "Units: activation")
    best = hn.query(demo / "study.zarr", "units/activation/candidates").iloc[2]
    row = table(units, "Candidate missing links").locator("tbody tr").nth(2)
    for target in (row.locator("td").last, row.locator("a")):
        target.click()
        expect(units.locator(".marked")).to_contain_text(f"{best.x} → {best.y} (q = ")
        expect(units.locator(".unit svg .chosen")).to_have_count(1)
        expect(row).not_to_be_in_viewport()
        page.go_back()
        expect(row).to_be_in_viewport()
    tests = pd.read_csv(saved(units.locator(".violations"), "Save CSV", tmp_path))
    assert tests["pcor"][0] == pytest.approx(best.pcor, rel=1e-6)


@pytest.mark.parametrize(("width", "height"), [(390, 844), (1024, 700)])
def test_the_panel_stays_open_and_leaves_its_edge_in_sight(chromium, light, width, height):
    with chromium.new_context(viewport={"width": width, "height": height}, has_touch=True) as context:
        page = context.new_page()
        page.goto(light.as_uri())
        figure, panel = section(page, STEM).locator("figure").first, page.locator("#evidence")
        line = figure.locator('[data-edge="0"] line')
        figure.scroll_into_view_if_needed()
        # Where the panel is about to have its header.
        page.evaluate("y => scrollBy(0, y)", line.evaluate(ALONG, 0.5)[1] - 0.4 * height - 25)
        page.touchscreen.tap(*line.evaluate(ALONG, 0.5))
        expect(panel.locator("h3")).to_be_visible()
        (x, y), cover = line.evaluate(ALONG, 0.5), panel.bounding_box()
        assert 0 < y < height
        assert x < cover["x"] or y < cover["y"]
        expect(panel).to_be_visible()


def test_a_few_tabs_pass_a_long_table_and_arrows_move_within_it(light, visit):
    page = visit(light)
    rows = table(section(page, "Units: activation"), "Units")
    rows.locator("input").focus()
    for _ in range(8):
        page.keyboard.press("Tab")
    assert not rows.evaluate("table => table.contains(document.activeElement)")
    rows.locator("tbody tr").first.press("ArrowDown")
    expect(rows.locator("tbody tr").nth(1)).to_be_focused()


def test_filters_as_people_type_them_and_the_order_of_strength(demo, light, visit):
    page, store = visit(light), demo / "study.zarr"
    pairs, rows = hn.query(store, "spcn/stem/edges"), table(section(page, STEM), "All pairs")
    small = (pairs["status"] == "shown to be small").sum()
    assert column(filtered(rows, "status = shown to be small"), "status") == ["shown to be small"] * small
    assert len(column(filtered(rows, ">0,3"), "a")) == (pairs["pcor_corrected"].abs() > 0.3).sum()
    for order in ("ascending", "descending", "other"):
        rows.get_by_role("button", name="pcor_corrected").click()
        expect(rows.locator(f'[aria-sort="{order}"]')).to_have_count(1)
    sizes = [float(size) for size in column(rows, "pcor_corrected")]
    assert (sizes == sorted(sizes, key=abs, reverse=True), min(sizes) < 0) == (True, True)

    found_in = hn.query(store, "compare/cell-types/consensus", where="found_in != ''")["found_in"]
    rows = filtered(table(section(page, "Comparison: cell-types"), "Edges of any network"), "found_in != stem")
    assert column(rows, "found_in") == [each for each in found_in if "stem" not in each]
    rows = table(section(page, "Bayesian network: stem"), "Edges")
    for typed, number in {"H3K27ac → mRNA": 1, "mRNA → H3K27ac": 0, "mRNA ← H3K27ac": 1}.items():
        assert len(column(filtered(rows, typed), "source")) == number


def test_every_short_table_is_printed(light, visit):
    page = visit(light)
    page.emulate_media(media="print")
    extras = section(page, STEM).locator(".extras")
    expect(extras.locator(".printed h4", has_text="folds (10)")).to_be_visible()
    expect(extras.locator(".printed table").first).to_be_visible()


def test_q_in_a_filter_is_the_q_that_decided(demo, light, visit):
    pairs = hn.query(demo / "study.zarr", "spcn/stem/edges")
    plain, deciding = ((pairs[name] < -2).sum() for name in ("log10_q", "corrected_log10_q"))
    assert len(column(filtered(table(section(visit(light), STEM), "All pairs"), "q<0.01"), "a")) == deciding != plain


def test_a_verdict_keeps_holding_fixed_apart_from_allowing_for_noise(demo, light, visit):
    page, edge = visit(light), hn.query(demo / "study.zarr", "spcn/stem/edges").iloc[0]
    table(section(page, STEM), "Edges").locator("tbody tr").first.click()
    expect(page.locator("#evidence .verdict")).to_contain_text(
        f"at {edge.pcor:.3g} once all other variables are held fixed. Allowing for noise makes that "
        f"{edge.pcor_corrected:.3g}"
    )


def test_a_line_that_the_other_network_lacks_says_so(tmp_path, visit):
    values = np.random.default_rng(0).normal(size=(3000, 4))
    values[:, 1] += 0.4 * values[:, 0]
    values[:, 3] += 2 * values[:, 2]
    hn.import_table(store := tmp_path / "s.zarr", "d", pd.DataFrame(values, columns=list("wxyz")))
    run_spcn(store, "d", "d", {"min_pcor": 0.6})
    run_bayes(store, "d", "d", {"trials": 0, "null_trials": 0})
    page = visit(hn.report(store))
    for name, said in {"w": "there the pair is shown to be small", "z": "The two are directly related"}.items():
        table(section(page, "Bayesian network"), "Edges").get_by_role("cell", name=name, exact=True).click()
        expect(page.locator("#evidence .verdict")).to_contain_text(said)
        assert "doubtful" not in page.locator(".numbers th").all_text_contents()


def test_finding_a_member_of_a_group_gives_all_the_groups_edges(tmp_path, visit):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(4000, 1))
    copies = pd.DataFrame(shared + 0.15 * rng.normal(size=(4000, 3)), columns=["c1", "c2", "c3"])
    frame = copies.assign(own=copies["c1"] + 0.7 * rng.normal(size=4000), other=rng.normal(size=4000))
    frame["own"] += 0.5 * frame["other"]
    hn.import_table(store := tmp_path / "s.zarr", "d", frame)
    run_spcn(store, "d", "d", {})
    assert len(hn.query(store, "spcn/d/edges", where="kept and a == 'c1' and b == 'own'")) == 1
    of_group = hn.query(store, "spcn/d/group_edges", where="kept and a == 'c1;c2;c3'")
    assert "own" in set(of_group["b"])
    figure = section(visit(hn.report(store)), "Partial correlation network").locator("figure").first
    figure.get_by_label("Find a variable").fill("c2")
    expect(figure.locator(".status")).to_contain_text(
        re.compile(rf"Apart from those, {len(of_group)} edges? of groups")
    )


def test_the_methods_of_units_name_what_ran_and_nothing_else(light, tmp_path):
    said = words(light, "methods")
    optional = (
        "APPRIS (appris.tsv)",
        "(tfs.tsv)",
        "(complexes.tsv)",
        "(sets.gmt)",
        "a dominant one",
        "share a feature",
    )
    assert [
        each for each in (*optional, "read from atac.tsv", "rna as log2", "candidate links") if each not in said
    ] == []
    rng, samples = np.random.default_rng(0), [f"s{i}" for i in range(30)]
    rna = pd.DataFrame(rng.normal(size=(150, 30)), [f"g{i}" for i in range(150)], samples)
    for name, layer in {"rna": rna, "protein": rna + rng.normal(size=rna.shape)}.items():
        layer.to_csv(tmp_path / f"{name}.tsv", sep="\t", index_label="id")
    hn.import_series(store := tmp_path / "s.zarr", "s", {name: tmp_path / f"{name}.tsv" for name in ("rna", "protein")})
    analyse(ANALYSES["units"], store, ["s"], "s", {})
    said = words(hn.report(store), "methods")
    assert [each for each in (*optional, "log2", "candidate links") if each in said] == []


def test_a_wide_screen_leads_with_its_heat_map_which_keeps_the_target(histnet, tmp_path, visit):
    names = [f"v{j}" for j in range(90)]
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 90)), columns=names)
    values.loc[20:, names[:-1]] += 3
    hn.import_table(store := tmp_path / "s.zarr", "d", values.assign(drug=["none"] * 20 + ["x"] * 20))
    (targets := tmp_path / "targets.tsv").write_text("condition\ttarget\nx\tv89\n")
    histnet("perturb", store, "d", "--condition", "drug", "--control", "none", "--targets", targets)
    page = visit(hn.report(store))
    expect(page.locator(".lead svg")).to_contain_text("v89")
    expect(page.locator(".lead svg image").first).to_be_attached()
    expect(section(page, "Perturbations").locator("figcaption").first).to_contain_text("80 of the 90 variables")
