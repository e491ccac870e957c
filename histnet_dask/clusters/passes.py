"""Passes: graphs that are built and not yet computed, with what to make of their values.

Helpers return passes, and compute nothing. A recipe computes them, one step of all its datasets in one graph.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from histnet_dask.clusters.graph import run
from histnet_dask.errors import HistnetError

Value = TypeVar("Value")
Other = TypeVar("Other")
Key = TypeVar("Key")


@dataclass(frozen=True)
class Pass(Generic[Value]):
    #: What its progress bar says. Empty if there is nothing to compute.
    label: str
    #: A task, or lists of them.
    graph: Any
    #: Takes the graph's value. It runs where the recipe does.
    finish: Callable[[Any], Value] = lambda value: value

    def then(self, function: Callable[[Value], Other]) -> Pass[Other]:
        return Pass(self.label, self.graph, lambda found: function(self.finish(found)))


def known(value: Value) -> Pass[Value]:
    """A pass that need read nothing."""
    return Pass("", None, lambda _: value)


def joint(*passes: Pass[Any]) -> Pass[list[Any]]:
    """Passes that do not depend on each other, as one."""

    def finish(found: list[Any]) -> list[Any]:
        return [each.finish(own) for each, own in zip(passes, found, strict=True)]

    return Pass(_label(*passes), [each.graph for each in passes], finish)


def _label(*passes: Pass[Any]) -> str:
    return next((each.label for each in passes if each.label), "")


def compute(work: Pass[Value]) -> Value:
    return work.finish(run(work.label, work.graph) if work.label else work.graph)


def compute_each(
    build: Callable[[Other], Pass[Value]], items: Mapping[Key, Other], refused: dict[Key, str] | None = None
) -> dict[Key, Value]:
    """The pass of each item, all in one graph. With `refused`, an item's HistnetError goes there and the rest go on."""

    def each(function: Callable[[Key], Any], keys: Mapping[Key, Any]) -> dict[Key, Any]:
        found = {}
        for key in keys:
            try:
                found[key] = function(key)
            except HistnetError as error:
                if refused is None:
                    raise
                refused[key] = str(error)
        return found

    passes = each(lambda key: build(items[key]), items)
    values: list[Any] = compute(Pass(_label(*passes.values()), [work.graph for work in passes.values()]))
    by_key = dict(zip(passes, values, strict=True))
    return each(lambda key: passes[key].finish(by_key.pop(key)), passes)
