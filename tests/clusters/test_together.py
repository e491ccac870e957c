import logging

import numpy as np
import pytest

from histnet_dask import bayes_settings, compare, spcn
from histnet_dask.clusters.graph import run, task
from histnet_dask.clusters.together import together
from histnet_dask.errors import HistnetError
from tests.helpers import dataset, simulated


@pytest.fixture
def graphs(caplog):
    """Gives the labels of the graphs that have run since it was last called."""
    caplog.set_level(logging.INFO, "histnet_dask.clusters.graph")

    def labels():
        found = [message.split(":")[0] for message in caplog.messages if ": started" in message]
        caplog.clear()
        return found

    return labels


def doubled(value, times):
    for _ in range(times):
        value = run("Doubling", task(np.multiply, value, 2))
    return value


def test_each_step_of_all_calls_is_one_graph(graphs):
    assert together(doubled, [1, 3, 5], [2, 0, 3]) == [4, 3, 40]
    assert len(graphs()) == 3
    assert together(lambda first: together(doubled, [first, 1], [1, 2]), [2, 3]) == [[4, 4], [6, 4]]
    assert len(graphs()) == 2


def refuse(number):
    if number == 1:
        raise HistnetError("refused")


@pytest.mark.parametrize("step", [refuse, lambda number: run("Refusing", task(refuse, number))])
def test_a_failure_ends_every_call(step):
    ended = []

    def recipe(number):
        try:
            doubled(1, 1)
            step(number)
            doubled(1, 1)
        finally:
            ended.append(number)

    with pytest.raises(HistnetError, match="refused"):
        together(recipe, range(3))
    assert sorted(ended) == [0, 1, 2]


def test_more_datasets_take_no_more_graphs(graphs):
    values = simulated(rows=2400, variables=4, edges=3, counts=False)[0]
    members = {f"part{k}": dataset(values[k::4]) for k in range(4)}
    compare(dict(list(members.items())[:2]), bootstraps=0)
    of_two = graphs()
    compare(members, bootstraps=0)
    assert graphs() == of_two
    bayes_settings(members, trials=1, search="greedy")
    assert graphs().count("Fitting networks") == 1


def test_more_classes_take_no_more_graphs(graphs):
    values = simulated(rows=2400, variables=4, edges=3, counts=False)[0]
    counts = []
    for classes in (2, 6):
        spcn(dataset(values, kind=[f"k{row % classes}" for row in range(2400)]), by="kind", bootstraps=0)
        counts.append(len(graphs()))
    assert counts[0] == counts[1]
