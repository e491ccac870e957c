"""Passes build graphs, and only recipes compute them."""

import ast
import logging

import dask
import numpy as np
import pandas as pd
import pytest

from histnet_dask import HistnetError, compare, import_table, spcn
from histnet_dask.clusters.graph import task
from histnet_dask.clusters.passes import Pass, compute, compute_each, joint, known
from tests.helpers import ROOT, chain


@pytest.fixture
def graphs(caplog):
    """Gives the labels of the graphs that an action runs."""

    def of(action):
        caplog.clear()
        with caplog.at_level(logging.INFO, "histnet_dask"):
            action()
        return [record.args[0] for record in caplog.records if "started on" in record.msg]

    return of


def table(seed=0, rows=5000):
    """Shallow replicates in bins along a chromosome, with an artefact and a fraction: every pass has work."""
    rng = np.random.default_rng(seed)
    levels = chain(rng, rows, 5)
    reads = pd.DataFrame({f"{name}_rep{i}": rng.poisson(np.exp(own)) for name, own in levels.items() for i in (1, 2)})
    reads.iloc[100:104] += 3000
    start = np.arange(rows) * 1000
    return reads.assign(share=rng.random(rows), chrom="chr1", start=start, end=start + 1000)


def test_a_small_network_takes_few_graphs_and_computes_nothing_outside_them(store, graphs):
    computed = []

    def counting(graph, keys, **options):
        computed.append(keys)
        return dask.get(graph, keys)

    for data in (table(), import_table(store, "t", table())):
        computed.clear()
        with dask.config.set(scheduler=counting):
            labels = graphs(lambda data=data: spcn(data))
        assert 0 < len(labels) == len(computed) <= 5, labels


def test_more_datasets_take_no_more_graphs(graphs):
    two, five = (graphs(lambda n=n: compare({f"c{i}": table(i, 1500) for i in range(n)})) for n in (2, 5))
    assert len(two) == len(five)


def test_no_pass_can_compute():
    for path in (ROOT / "histnet_dask/passes").glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        used = {alias.name for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names}
        used |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        assert not used & {"run", "compute", "compute_each", "persist"}, path


def test_passes_join_into_one_graph(graphs):
    passes = [Pass("Adding", task(sum, [1, 2])).then(str), known("as it is"), Pass("Other", [task(abs, -4)])]
    assert graphs(lambda: compute(joint(*passes))) == ["Adding"]
    assert compute(joint(*passes)) == ["3", "as it is", [4]]
    assert graphs(lambda: compute(joint(known(1), known(2)))) == []


def test_one_refusal_need_not_stop_the_others():
    def unless(refused, number):
        if number == refused:
            raise HistnetError(f"not {number}")
        return number

    def build(number):
        return Pass("Taking", task(abs, unless(1, number))).then(lambda found: unless(2, found))

    refused = {}
    assert compute_each(build, {"a": 1, "b": 2, "c": 3}, refused) == {"c": 3}
    assert refused == {"a": "not 1", "b": "not 2"}
    with pytest.raises(HistnetError, match="not 2"):
        compute_each(build, {"b": 2, "c": 3})
