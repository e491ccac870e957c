"""Control characters in names stay text in every file and on the terminal."""

import csv
import gzip
import io
import json
import re
import sys
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import histnet_dask as hn
from histnet_dask.drawing import graph_files
from histnet_dask.errors import one_line
from histnet_dask.io.outputs import write_table
from tests.helpers import run_bayes, run_compare, run_spcn, simulated
from tests.report.test_exports import READERS

SPELLINGS = {
    "a\x01b": r"a\x01b",
    "c\x1b[2Jd": r"c\x1b[2Jd",
    "e\x08=1+2": r"e\x08=1+2",
    "f\x7fg": r"f\x7fg",
    "h\x9bi": r"h\x9bi",
    "j\uffff\u202ek": r"j\uffff\u202ek",
}
RAW = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\uffff\u202e]")
CELLS = st.text("a1.=+-@ ,;\"'\\\t\r\n\x0b\x0c\x1c\x85\u2028", min_size=1, max_size=5)


@pytest.fixture(scope="module")
def controlled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("controlled")
    store = folder / "s.zarr"
    table = pd.DataFrame(simulated()[0], columns=list(SPELLINGS))
    table["gene"] = [f"x\r=1+2\x07\t\n{i}" for i in table.index]
    for name, rows in (("t", table[:900]), ("u\u00e9", table[900:])):
        rows.to_parquet(folder / "t\x1b.parquet", index=False)
        hn.import_table(store, name, folder / "t\x1b.parquet", id="gene", expression="a\x01b")
    run_spcn(store, "t", "t", {"bootstraps": 0})
    run_compare(store, ["t", "u\u00e9"], "t", {"bootstraps": 0})
    run_bayes(store, "t", "t", {"trials": 2, "null_trials": 2, "levels": 2})
    return store


def rows_of(path, separator):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


@given(head=CELLS, cells=st.lists(CELLS, min_size=1, max_size=4))
def test_tsv_is_exact_and_csv_differs_only_by_an_apostrophe(tmp_path, head, cells):
    frame = pd.DataFrame({head: cells, "number": -1.5})
    expected = [[head, "number"], *([cell, "-1.5"] for cell in cells)]
    write_table([frame], tmp_path / "t.tsv")
    assert rows_of(tmp_path / "t.tsv", "\t") == expected
    write_table([frame], tmp_path / "t.csv")
    for (written, number), (cell, true_number) in zip(rows_of(tmp_path / "t.csv", ","), expected, strict=True):
        assert written in (cell, f"'{cell}")
        assert number == true_number
        assert written.lstrip()[:1] not in tuple("=@+-") or set(written.lstrip()[1:]) <= set("1.")


@pytest.mark.parametrize("cell", ["\x00=1+2", "\n=1+2", "\ufeff@x", "\uff1d1+2", "-1\n"])
def test_a_formula_in_disguise_is_guarded_and_a_missing_cell_stays_missing(tmp_path, cell):
    write_table([pd.DataFrame({"id": [cell, None], "n": 1})], tmp_path / "t.csv")
    assert rows_of(tmp_path / "t.csv", ",") == [["id", "n"], [f"'{cell}", "1"], ["NA", "1"]]


def test_a_carriage_return_splits_no_row(histnet, controlled, tmp_path):
    histnet("query", controlled, "data/t", "-o", tmp_path / "t.csv.gz")
    packed = gzip.decompress((tmp_path / "t.csv.gz").read_bytes()).decode()
    for text, separator in ((packed, ","), (histnet("query", controlled, "data/t").out, "\t")):
        found = pd.read_csv(io.StringIO(text, newline=""), sep=separator)
        assert set(found) == {"gene", *SPELLINGS}
        assert found["gene"].tolist() == [f"x\r=1+2\x07\t\n{i}" for i in range(900)]


def test_nothing_steers_a_terminal(histnet, controlled, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    printed = histnet("query", controlled, "data/t", "--limit", 3).out
    assert len(printed.splitlines()) == 4
    said = [
        printed.replace("\t", " "),
        histnet("show", controlled).out,
        histnet("query", controlled, "data/t", "--columns", "no\x1b", fails=True).err,
        histnet("import", tmp_path / "s.zarr", "t", controlled.with_name("t\x1b.parquet")).err,
        histnet("spcn", tmp_path / "s.zarr", "t", "--bootstraps", 0).err,
    ]
    assert not RAW.search("".join(said))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pydot")
@pytest.mark.parametrize("ending", READERS)
def test_graph_files_are_read_back(controlled, tmp_path, ending):
    file = tmp_path / f"n.{ending}"
    hn.export(controlled, "spcn/t", file)
    assert not RAW.search(file.read_bytes().decode())
    spelt = {name: name for name in SPELLINGS} if ending == "cyjs" else SPELLINGS
    edges = hn.query(controlled, "spcn/t/edges", where="kept")[["a", "b"]].values
    graph = READERS[ending](file)
    assert set(graph) == set(spelt.values())
    assert set(map(frozenset, graph.edges)) == {frozenset((spelt[a], spelt[b])) for a, b in edges} != set()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pydot")
@pytest.mark.parametrize("write", [graph_files.graphml, graph_files.dot])
def test_line_breaks_in_a_graphs_names_are_spelt_out(tmp_path, write):
    names = ["a\r\nb", "c\td"]
    file = tmp_path / "n"
    file.write_text(write(graph_files.Graph.undirected(names, pd.DataFrame({"a": names[:1], "b": names[1:]}))))
    assert list(READERS[write.__name__](file).edges) == [(r"a\r\nb", r"c\td")]


def test_names_that_are_spelt_alike_stay_apart_and_infinity_is_legal():
    names = ["a\x00", r"a\x00"]
    graph = graph_files.Graph.undirected(names, pd.DataFrame({"a": names[:1], "b": names[1:], "z": -np.inf}))
    ((first, second, about),) = nx.parse_graphml(graph_files.graphml(graph)).edges(data=True)
    assert (first, second, about) == (r"a\x00_", r"a\x00", {"z": -np.inf})
    assert ">-Infinity<" in graph_files.graphml(graph)
    assert nx.cytoscape_graph(json.loads(graph_files.cytoscape(graph), parse_constant=pytest.fail)).has_edge(*names)


@pytest.mark.parametrize("directed", [True, False])
def test_cytoscape_json_keeps_its_direction_in_networkx(directed):
    edges = pd.DataFrame({"source": ["b"], "target": ["a"], "directed": directed})
    written = graph_files.cytoscape(graph_files.Graph(pd.DataFrame({"name": ["a", "b"]}), edges, directed))
    read = nx.cytoscape_graph(json.loads(written))
    assert read.has_edge("b", "a")
    assert read.has_edge("a", "b") != directed


@pytest.mark.filterwarnings("ignore:builtin type:DeprecationWarning")
def test_bif_is_read_back(controlled, tmp_path):
    import pyagrum

    hn.export(controlled, "bayes/t", tmp_path / "n.bif")
    assert not RAW.search((tmp_path / "n.bif").read_bytes().decode())
    assert pyagrum.loadBN(str(tmp_path / "n.bif")).size() == len(SPELLINGS)


@pytest.mark.parametrize("ending", ["svg", "pdf"])
def test_a_figure_spells_them_out(controlled, tmp_path, ending):
    """A missing glyph would be a warning, and so an error."""
    hn.export(controlled, "spcn/t", tmp_path / f"n.{ending}")
    if ending == "svg":
        texts = {each.text for each in ElementTree.parse(tmp_path / "n.svg").findall(".//{*}text")}
        assert set(SPELLINGS.values()) <= texts


def test_the_page_and_every_figure_in_it_spell_them_out(controlled, tmp_path):
    page = hn.report(controlled, tmp_path / "r.html", notice="bell\x07 \udcff").read_bytes().decode()
    assert not RAW.search(page)
    assert r"bell\x07 \udcff" in page
    figures = re.findall(r"(?s)<svg.*?</svg>", page[: page.index("<script")])
    assert len(figures) >= 10
    for figure in figures:
        ElementTree.fromstring(figure)


def test_ordinary_names_are_left_alone():
    name = "H2A.Z β-actin 遺伝子 \u05d0\u200d a\\b"
    assert one_line(name) == name
