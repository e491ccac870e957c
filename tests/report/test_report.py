import html
import re

import numpy as np
import pandas as pd
import pytest

import histnet_dask as hn
from histnet_dask.analyses.spcn.evidence import evidence, sampled_evidence
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.store.layout import Store
from histnet_dask.store.reading import open_source
from histnet_dask.study.page.holding import held_tables
from tests.helpers import FIGURES, simulated, write_marks
from tests.report.pages import held, unpacked, words


def test_the_demo_shows_every_figure_that_applies_with_a_caption_of_its_own(demo):
    page = html.unescape((demo / "study.html").read_text("utf-8"))
    captions = re.findall(r'data-figure="(.*?)".*?<figcaption>(.*?)</figcaption>', page, re.DOTALL)
    draws = [draw for each in FIGURES.values() for draw in each]
    absent = {draw.__name__ for draw in draws} - dict(captions).keys()
    assert absent == {"settings", "overlaps", "shapes", "classes", "differences", "chains", "course"}
    assert not {" ".join(draw.__doc__.split()) for draw in draws} & {caption for _, caption in captions}
    assert not re.search(r"\bnan\b", " ".join(caption for _, caption in captions))


def test_findings_name_what_is_shared_what_differs_and_what_is_supported(demo):
    store, findings = demo / "study.zarr", words(demo / "study.html", "findings")
    shared = hn.query(store, "compare/cell-types/consensus", where="positive == 3", sort="-pcor").iloc[0]
    assert f"{shared.a} – {shared.b} ({shared.pcor_corrected:+.2f})" in findings
    for (first, second), own in hn.query(store, "compare/cell-types/differences", where="differs").groupby(
        ["first", "second"]
    ):
        assert f"{first} and {second} differ in {len(own)} edge" in findings
    clusters = hn.query(store, "profiles/stem/clusters")[2:].set_index("cluster")
    marks = hn.query(store, "profiles/stem/cluster_marks", where=f"cluster == '{clusters.expression.idxmax()}'")
    richest = marks["name"][(marks["level"] - marks["overall"]).idxmax()]
    assert re.search(
        rf"Cluster {clusters.expression.idxmax()} has the most expression[^C]*It \w+ \w+ \w+ {richest}", findings
    )
    assert "The model atac → rna → protein is supported" in findings


def test_terms_are_explained_in_the_sections_that_use_them(demo):
    page = (demo / "study.html").read_text("utf-8")
    sections = dict(re.findall(r"<h2>(.*?)</h2>(.*?)</section>", page, re.DOTALL))
    expected = {
        "Findings": ["partial correlation", "q", "H and L", "unit"],
        "Bayesian network: stem": ["C_N", "compelled", "accuracy"],
        "Profiles: stem": ["H and L"],
        "Units: activation": ["balance", "violated", "dominant"],
    }
    for title, terms in expected.items():
        assert set(terms) <= set(re.findall("<dt>(.*?)</dt>", sections[title])), title
    assert "H and L" not in sections["Comparison: cell-types"]


def test_what_a_command_warned_of_is_among_the_findings(histnet, undrawn, store, tmp_path):
    values = simulated(20, 30, 20, counts=False)[0]
    pd.DataFrame(values).add_prefix("m").to_csv(tmp_path / "t.csv", index=False)
    histnet("import", store, "t", tmp_path / "t.csv")
    (warning,) = (line for line in histnet("spcn", store, "t").err.splitlines() if "are few" in line)
    assert warning in words(page := hn.report(store), "findings")
    assert "expression: none (name it with --expression)" in words(page, "s1")


def test_every_table_of_every_result_is_held_whole(demo):
    page = (demo / "study.html").read_text("utf-8")
    sizes = set()
    for letters in re.findall(r'id="held-\d[^"]*">(.*?)<', page):
        rows, total = unpacked(letters)
        assert len(rows) == total
        sizes.add(total)
    store = hn.open_store(demo / "study.zarr")
    for table in ("units/activation/tests", "profiles/stem/regions", "bayes/stem/probabilities", "spcn/stem/path"):
        assert max(store[table].sizes.values()) in sizes


def test_the_longest_tables_share_the_room_and_numbers_come_back():
    rng = np.random.default_rng(0)
    odd = pd.DataFrame({"x": [np.nan, -np.inf, 1e-300], "at": [np.nan, 2**40 + 1, 0], "id": ["nan", None, "inf"]})
    tables = {"odd": odd} | {str(rows): pd.DataFrame({"x": rng.random(rows)}) for rows in (5000, 50_000, 90_000)}
    packed = held_tables(tables, 300_000)
    assert 280_000 < sum(map(len, packed.values())) <= 300_000
    held = {key: unpacked(letters)[0] for key, letters in packed.items()}
    pd.testing.assert_frame_equal(held["odd"], odd.fillna({"id": ""}), rtol=0, atol=0)
    assert len(held["5000"]) == 5000
    assert 20_000 < len(held["50000"]) < 30_000 > len(held["90000"]) > 20_000
    np.testing.assert_allclose(held["90000"], tables["90000"][: len(held["90000"])], rtol=1e-6)


def test_a_large_datasets_regions_are_sought_in_its_sample(marked):
    source = open_source(Store.open(marked), "t")
    network, options = hn.open_store(marked)["spcn/t"].compute(), NetworkOptions.parse({})
    pairs = hn.query(marked, "spcn/t/edges")[["a", "b"]].to_numpy().tolist()
    whole, sampled = evidence(source, pairs, 5, options), sampled_evidence(source, pairs, 5, options, network)
    # This dataset's sample is all of it.
    for one, other in zip(whole.regions + whole.impacts, sampled.regions + sampled.impacts, strict=True):
        pd.testing.assert_frame_equal(pd.DataFrame(one), pd.DataFrame(other), check_dtype=False, rtol=1e-6)


def test_data_has_its_records_and_zeros_and_every_feature_is_accounted_for(demo, genes, undrawn, tmp_path):
    files = hn.query(demo / "study.zarr", "data/stem/files")
    assert list(files.query("format == 'table'")["records"]) == [5000]
    zeros = held(demo / "study.html", "Variables", -1).set_index("name")["zeros"]
    last = re.findall(r"<h2>Data: (.*?)</h2>", (demo / "study.html").read_text("utf-8"))[-1]
    np.testing.assert_allclose(
        zeros, (hn.query(demo / "study.zarr", f"data/{last}")[zeros.index] == 0).mean(), rtol=1e-6
    )
    said = words(hn.report(genes, tmp_path / "r.html"), "s0")
    assert re.search(r"rna: 148 of 150 features in units; 1 lead to no unit; .*?dropped 1 with no parent", said)


def test_empty_networks_say_so(histnet, store, tmp_path):
    noise = np.random.default_rng(0).standard_normal((500, 4))
    pd.DataFrame(noise, columns=list("wxyz")).to_csv(tmp_path / "t.csv", index=False)
    for name in "tu":
        histnet("import", store, name, tmp_path / "t.csv")
    histnet("spcn", store, "t")
    histnet("compare", store, "t", "u")
    histnet("bayes", store, "t", "--trials", 2, "--null-trials", 2)
    findings = words(hn.report(store), "findings")
    for said in ("No pair of variables, of 6,", "consensus has 0 edges", "No two variables are directly related"):
        assert said in findings
    assert not re.search(r"\bnan\b|led by|An arrow", findings)


def test_a_store_with_no_result_then_one_then_a_stale_one(histnet, undrawn, store, tmp_path):
    histnet("import", store, "t", write_marks(tmp_path / "t.tsv"))
    assert "no results yet" in words(hn.report(store), "findings")
    histnet("spcn", store, "t")
    page, edges = hn.report(store), hn.query(store, "spcn/t/edges", where="kept")
    edges = edges.sort_values("pcor_corrected", key=abs, ascending=False, ignore_index=True)
    assert f"{len(edges)} of 15 pairs stay associated, led by {edges.a[0]} – {edges.b[0]}" in words(page, "findings")
    assert re.findall(r"<h2>(.*)</h2>", page.read_text("utf-8")) == [
        "Findings",
        "Partial correlation network: t",
        "Data: t",
        "Methods",
    ]
    assert ("Lasserre" in words(page, "methods"), "Yu" in words(page, "methods")) == (True, False)
    assert "stale" not in words(page, "findings")
    histnet("import", store, "t", write_marks(tmp_path / "t.tsv", seed=1), "--force")
    assert "stale" in words(hn.report(store), "findings")


def test_the_methods_give_each_option_once(histnet, undrawn, store, tmp_path):
    for seed, name in enumerate("abc"):
        histnet("import", store, name, write_marks(tmp_path / "t.tsv", seed=seed))
    histnet("spcn", store, "a", "--fdr", 0.01)
    histnet("spcn", store, "b", "--fdr", 0.01, "--transform", "log", "--exclude", "m001")
    histnet("compare", store, "a", "c", "--fdr", 0.01)
    methods = words(hn.report(store), "methods")
    assert "fitted to ranks (a and c in a-c) or log(1 + x) (b). For b, the fit left out m001." in methods
    assert methods.count("An edge needed") == methods.count("with q ≤ 0.01") == 1


@pytest.mark.parametrize(("path", "named"), [("r.pdf", ".html"), ("no/r.html", "does not exist")])
def test_a_bad_path_is_refused(histnet, marked, tmp_path, path, named):
    assert named in histnet("report", marked, "-o", tmp_path / path, fails=True).err
