"""The Python interface as an editor, a type checker and a notebook see it."""

import inspect
import pydoc
import re
import subprocess
import sys
from xml.etree import ElementTree

import networkx
import numpy as np
import pytest

import histnet_dask as hn
from histnet_dask.analyses.registry import ANALYSES
from histnet_dask.analyses.results import as_source
from histnet_dask.counting.options import CountOptions
from histnet_dask.io.series.options import SeriesOptions
from histnet_dask.io.tables.options import TableOptions
from tests.helpers import ROOT, assert_same, run_spcn, write_marks

OPTIONS = {analysis.command.replace("-", "_"): analysis.options for analysis in ANALYSES.values()}
OPTIONS |= {"read_table": TableOptions, "import_table": TableOptions, "count": CountOptions}
OPTIONS |= {"read_series": SeriesOptions, "import_series": SeriesOptions, "top_regions": OPTIONS["spcn"]}


@pytest.fixture
def network(tmp_path):
    return hn.spcn(write_marks(tmp_path / "t.tsv"), bootstraps=0)


@pytest.mark.parametrize("name", [name for name in dir(hn) if name[0].islower()])
def test_help_shows_every_option(name):
    function = getattr(hn, name)
    parameters = inspect.signature(function).parameters
    assert not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    shown = " ".join(pydoc.plain(pydoc.render_doc(function)).split())
    for option, field in OPTIONS[name].model_fields.items() if name in OPTIONS else ():
        assert parameters[option].default == field.default
        assert " ".join(field.description.split()[:3]) in shown


def test_a_type_checker_knows_the_options(tmp_path):
    pytest.importorskip("mypy")
    (package := tmp_path / "histnet_dask").mkdir()
    (package / "__init__.pyi").write_text((ROOT / "histnet_dask/__init__.pyi").read_text("utf-8"), "utf-8")
    calls = ["folds=5, exclude='a', antibodies='a.tsv'", "folds='five'", "flods=5", "transform='ranks'"]
    (tmp_path / "use.py").write_text("import histnet_dask as hn\n" + "".join(f"hn.spcn('t', {c})\n" for c in calls))
    words = [sys.executable, "-m", "mypy", "--no-site-packages", "--ignore-missing-imports", "use.py"]
    said = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"use.py:(\d): error", said) == ["3", "4", "5"], said


def test_results_in_memory_are_exported_and_reported(network, tmp_path, undrawn):
    hn.export(network, tmp_path / "n.graphml")
    assert networkx.read_graphml(tmp_path / "n.graphml").number_of_edges() == network["edges"]["kept"].sum() > 0
    hn.export(network, path=tmp_path / "n.svg", figure="path")
    assert "test error" in ElementTree.tostring(ElementTree.parse(tmp_path / "n.svg").getroot(), "unicode")
    page = hn.report({"mine": network, "clusters": hn.profiles(tmp_path / "t.tsv")}, tmp_path / "r.html").read_text(
        "utf-8"
    )
    assert "Partial correlation network: mine" in page
    assert "Profiles: clusters" in page
    for call in (lambda: hn.export(network), lambda: hn.report(network), lambda: hn.report([1], tmp_path / "r.html")):
        with pytest.raises(hn.HistnetError):
            call()


def test_a_notebook_shows_a_result_with_its_summary_and_figure(tmp_path, store):
    hn.import_table(store, "t", write_marks(tmp_path / "t.tsv", **{"<b>": [i * 7 % 31 for i in range(600)]}))
    for result in (run_spcn(store, "t", "t", {"bootstraps": 0}), hn.open_store(store)["spcn/t"]):
        page = result._repr_html_()
        assert re.match(r"<pre>600 rows × 7 variables.*</pre><svg", page, re.DOTALL)
        assert "<b>" not in page.partition("<details>")[0]
    assert not hn.open_store(store)["spcn/t/edges"]._repr_html_().startswith("<pre>600")


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch, undrawn):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_marks(tmp_path / "t.tsv")
    (tmp_path / "a.tsv").write_text("target\tcross_reacts\nm000\tm001\n")
    hn.import_table("~/s.zarr", "t", "~/t.tsv")
    run_spcn("~/s.zarr", "t", "t", {"antibodies": "~/a.tsv", "bootstraps": 0})
    hn.export("~/s.zarr", "spcn/t", "~/n.dot")
    hn.report("~/s.zarr")
    assert {"s.zarr", "s.html", "n.dot"} <= {path.name for path in tmp_path.iterdir()}


def test_a_stored_dataset_keeps_its_digest_until_it_is_cut_or_changed(store, tmp_path):
    hn.import_table(store, "t", write_marks(tmp_path / "t.tsv"))
    node = hn.open_store(store)["data/t"]
    data = node.to_dataset()
    assert as_source(node).known
    assert as_source(data.copy(deep=True)).known
    zeroed = data.copy(deep=True)
    zeroed["signal"][:50, 0] = 0
    changed = [
        zeroed,
        data.persist(),
        data.isel(region=slice(300)),
        data.assign(signal=data["signal"] + 1),
        data.assign_coords(variable=data["variable"].values[::-1]),
        data.assign_coords(plate=("region", np.arange(600) % 2)),
        data.assign_attrs(expression=data["variable"].values[0]),
    ]
    assert [as_source(own).known for own in changed] == [None] * len(changed)
    assert_same(hn.spcn(node, bootstraps=0), hn.spcn(data.compute(), bootstraps=0))
    assert_same(hn.spcn(zeroed, bootstraps=0), hn.spcn(zeroed.compute(), bootstraps=0))
