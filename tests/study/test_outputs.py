import shutil
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import histnet_dask as hn
from tests.helpers import simulated

NAMES = ["</script><b>$a_{$", "=1+1", "c", "d", "e", "f"]


@pytest.fixture
def marked(histnet, store, tmp_path):
    pd.DataFrame(simulated()[0], columns=NAMES).to_csv(tmp_path / "t.tsv", sep="\t", index=False)
    histnet("import", store, "t", tmp_path / "t.tsv")
    histnet("spcn", store, "t")
    return store


def test_graphml_holds_the_network(marked, tmp_path):
    hn.export(marked, "spcn/t", tmp_path / "n.graphml")
    graph, edges = nx.read_graphml(tmp_path / "n.graphml"), hn.query(marked, "spcn/t/edges", where="kept")
    assert set(graph) == set(NAMES)
    assert len(edges) > 0
    assert set(map(frozenset, graph.edges)) == set(map(frozenset, zip(edges["a"], edges["b"], strict=True)))


def test_a_figure_keeps_names_as_text(marked, tmp_path):
    hn.export(marked, "spcn/t", tmp_path / "n.svg")
    assert set(NAMES) <= {own.text for own in ElementTree.parse(tmp_path / "n.svg").findall(".//{*}text")}


@pytest.mark.filterwarnings("ignore:builtin type:DeprecationWarning")
def test_bif_loads_in_pyagrum(histnet, marked, tmp_path):
    import pyagrum

    histnet("bayes", marked, "t")
    hn.export(marked, "bayes/t", tmp_path / "n.bif")
    network = pyagrum.loadBN(str(tmp_path / "n.bif"))
    assert network.size() == 6
    assert network.sizeArcs() > 0
    for node in network.nodes():
        np.testing.assert_allclose(network.cpt(node).toarray().sum(axis=-1), 1, atol=1e-5)


def test_an_empty_network_has_a_page(histnet, store, tmp_path):
    noise = np.random.default_rng(0).standard_normal((500, 4))
    pd.DataFrame(noise, columns=list("wxyz")).to_csv(tmp_path / "t.csv", index=False)
    histnet("import", store, "t", tmp_path / "t.csv")
    histnet("spcn", store, "t")
    assert hn.query(store, "spcn/t/edges", where="kept").empty
    assert "Partial correlation network: t" in hn.report(store).read_text("utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_works_offline_and_keeps_names_as_text(marked):
    address, errors, requests = hn.report(marked).absolute().as_uri(), [], []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert not page.is_visible("#evidence")
        page.locator("[id*=edge-] path, [data-edge] path").first.dispatch_event("click")
        assert page.is_visible("#evidence")
        assert NAMES[0] in page.text_content("body")
        assert page.locator("b", has_text="$a_{$").count() == 0
    assert (errors, [url for url in requests if not url.startswith("data:")]) == ([], [address])
