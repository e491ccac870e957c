"""What every analysis function takes and gives: data in any form, options by keyword, and a labelled result."""

import io
from collections.abc import Callable, Mapping
from functools import wraps
from html import escape
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from histnet_dask.analyses.record import Analysis, Lazy
from histnet_dask.analyses.registry import ANALYSES
from histnet_dask.clusters.graph import serial_blas
from histnet_dask.errors import HistnetError
from histnet_dask.passes.source import Source
from histnet_dask.signatures import keyword_options
from histnet_dask.stats.tables import Tables
from histnet_dask.store.reading import as_stored
from histnet_dask.store.schema.tables import validate

#: Regions × variables: an xarray Dataset or a node of a store, a data frame, an AnnData, or a table's path.
Data: TypeAlias = Any

#: The readers of tables are slow to load, and an analysis of a store needs none.
_read_table = Lazy("histnet_dask.io.tables.importing:read_table")


class Result(Tables):
    """A tree of tables. In a notebook, a whole result shows its summary and its main figure."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        tables = super()._repr_html_()
        if (analysis := analysis_of(self)) is None:
            return str(tables)
        result = as_current(self.compute())
        parts = [f"<pre>{escape(analysis.summary(result))}</pre>"]
        if analysis.figures and (figure := analysis.figures.load()[0](result)):
            with io.StringIO() as file:
                figure.savefig(file, format="svg")
                parts.append(file.getvalue()[file.getvalue().index("<svg") :])
        return "".join([*parts, f"<details><summary>Tables</summary>{tables}</details>"])


def analysis_of(result: Any) -> Analysis | None:
    """The analysis that made this result; None for anything else."""
    analysis = ANALYSES.get(result.attrs.get("analysis", "")) if isinstance(result, xr.DataTree) else None
    return analysis and analysis.for_entry(result.attrs)


def is_outdated(analysis: Analysis, attrs: dict[Any, Any]) -> bool:
    """Whether the method has changed since it made a result with these attributes."""
    return bool(attrs.get("revision", 1) < analysis.revision)


def as_current(result: xr.DataTree) -> xr.DataTree:
    """A result of any revision, as today's summaries, figures and sections expect it."""
    analysis = analysis_of(result)
    if analysis and analysis.upgrade and is_outdated(analysis, result.attrs):
        return analysis.upgrade(result.copy())  # type: ignore[no-any-return,unused-ignore]
    return result


def as_source(data: Any, name: str = "The dataset") -> Source:
    """A dataset, or any table that `read_table` takes."""
    if isinstance(data, Source | xr.Dataset | xr.DataArray | xr.DataTree):
        return as_stored(Source.of(data, name))
    if data is None or isinstance(data, dict | list | tuple | int | float | np.ndarray):
        raise HistnetError(f"{name} must be an xarray Dataset, a data frame or a table's path, not {type(data)}.")
    return Source.of(_read_table(data), name)


def as_experiment(data: Any) -> dict[str, Source]:
    """The datasets of a tree or a dict, by name; or one dataset, under no name."""
    if isinstance(data, xr.DataTree) and "signal" not in data:
        data = {name: node for name, node in data.children.items() if "signal" in node}
    if isinstance(data, Mapping) and data and not isinstance(data, xr.Dataset | xr.DataTree):
        return {str(name): as_source(own, str(name)) for name, own in data.items()}
    return {"": as_source(data)}


def analysis_function(analysis: Analysis) -> Callable[[Callable[..., xr.DataTree]], Callable[..., Result]]:
    """For an analysis's top function. Its result is checked against the schema, and says what made it."""

    def decorate(function: Callable[..., xr.DataTree]) -> Callable[..., Result]:
        @keyword_options
        @wraps(function)
        def labelled(*arguments: Any, **keywords: Any) -> Result:
            with serial_blas():
                tree = function(*arguments, **keywords)
            validate(analysis.name, analysis.schema, tree)
            attrs = {"options": keywords["options"].as_json()} | tree.attrs
            attrs |= {"analysis": analysis.name, "revision": analysis.revision}
            tables = {name: node.to_dataset() for name, node in tree.children.items()}
            return Result.from_dict({"/": xr.Dataset(attrs=attrs), **tables})

        return _or_variant(labelled, analysis.variant) if analysis.variant else labelled

    return decorate


def _or_variant(function: Callable[..., Result], variant: Analysis) -> Callable[..., Result]:
    """Hands a call to the variant if any member is a result of the kind that it takes."""

    @wraps(function)
    def either(members: Any, **keywords: Any) -> Result:
        made_by = map(analysis_of, members.values() if isinstance(members, Mapping) else ())
        chosen = variant.function if any(each and each.name in variant.takes for each in made_by) else function
        return chosen(members, **keywords)

    return either
