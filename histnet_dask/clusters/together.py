"""Running several recipes as one, such as the same analysis of many datasets.

A recipe is plain code that calls `run` once or more, and whose later graphs depend on the values of earlier ones. Here
each pauses in `run`. When all have paused, their graphs are computed as one, and each goes on with its own value.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from histnet_dask.clusters.clients import current_client
from histnet_dask.clusters.graph import JointCall, batches, run

Value = TypeVar("Value")

#: Each recipe may hold scratch files as large as its dataset.
MAX_TOGETHER = 32


def together(function: Callable[..., Value], *arguments: Iterable[Any], at_once: int = MAX_TOGETHER) -> list[Value]:
    """As `map`, with each step of all the calls in one graph. If one fails, the others are ended."""
    calls: list[Callable[[], Value]] = [partial(function, *each) for each in zip(*arguments, strict=True)]
    if len(calls) < 2:
        return [call() for call in calls]
    # A cluster that starts on demand must start once, and outside any recipe.
    current_client()
    rounds = batches(len(calls), min(at_once, MAX_TOGETHER))
    return [value for some in rounds for value in _in_step(calls[some.start : some.stop])]


def _in_step(calls: list[Callable[[], Value]]) -> list[Value]:
    recipes = [JointCall(call) for call in calls]
    try:
        latest = []
        for recipe in recipes:
            recipe.gr_context = copy_context()
            latest.append(recipe.switch())
        while paused := [i for i, recipe in enumerate(recipes) if not recipe.dead]:
            label = latest[paused[0]][0]
            for i, value in zip(paused, run(label, [latest[i][1] for i in paused]), strict=True):
                latest[i] = recipes[i].switch(value)
        return latest
    finally:
        for recipe in recipes:
            # It raises GreenletExit where it paused, and so removes its scratch files.
            with suppress(Exception):
                recipe.throw()
