"""A result as a graph file or a figure."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from histnet_dask.analyses.record import Analysis
from histnet_dask.analyses.registry import ANALYSES
from histnet_dask.analyses.results import analysis_of, as_current
from histnet_dask.drawing import graph_files
from histnet_dask.drawing.canvas import looking
from histnet_dask.drawing.options import FigureOptions
from histnet_dask.drawing.words import prose
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.io.outputs import replacing
from histnet_dask.paths import user_path
from histnet_dask.signatures import keyword_options
from histnet_dask.store.layout import Store, StorePath, entry_of
from histnet_dask.store.reading import open_entry, open_source
from histnet_dask.study.kinds import KINDS, known_entries
from histnet_dask.study.outputs import check_output
from histnet_dask.study.places import study_places
from histnet_dask.study.plotting import draw_figure, is_network, look_of

_GRAPHS: dict[str, Callable[[graph_files.Graph], str]] = {
    ".graphml": graph_files.graphml,
    ".cyjs": graph_files.cytoscape,
    ".json": graph_files.cytoscape,
    ".dot": graph_files.dot,
    ".gv": graph_files.dot,
}
_PICTURES = (".svg", ".pdf", ".png")


@keyword_options
def export(
    store: StorePath | xr.DataTree | xr.Dataset,
    result: str | os.PathLike[str] | None = None,
    path: str | os.PathLike[str] | None = None,
    *,
    figure: str | None = None,
    unit: str | None = None,
    groups: bool = False,
    options: FigureOptions,
) -> None:
    """Writes a result in the format that the end of `path` names. `figure` chooses a picture, and `unit` draws one.

    With `groups`, a graph file has each group of near-copies as one node.
    For a stored result: `export("study.zarr", "spcn/cd4", "cd4.svg")`. For one in memory: `export(network, "cd4.svg")`.
    """
    target = path or result
    picture = _PictureFile(figure, unit, options)
    if isinstance(store, xr.DataTree | xr.Dataset) and target and not (path and result):
        _write(store, user_path(target), picture, groups, None, "")
    elif isinstance(store, str | os.PathLike) and result and path:
        opened = Store.open(store)
        name = str(result)
        file = user_path(path)
        entry = entry_of(name)
        opened.steadily(lambda: _write(_stored(opened, name), file, picture, groups, opened, entry), entry)
    else:
        raise HistnetError("export takes a store, a result's name and a path; or a result in memory and a path.")


@dataclass(frozen=True)
class _PictureFile:
    figure: str | None
    unit: str | None
    options: FigureOptions

    @property
    def flags(self) -> list[str]:
        """Those that were given."""
        given = {"figure": self.figure, "unit": self.unit} | self.options.model_dump(exclude_defaults=True)
        return [f"--{name.replace('_', '-')}" for name, value in given.items() if value is not None]

    def draw(self, result: Any, store: Store | None, entry: str) -> Figure:
        if self.unit is not None:
            return self._unit(result, store, entry)
        layout = self.options.layout or "structure"
        in_study = store and layout != "layers" and is_network(result, self.figure)
        places = study_places(_networks(store), layout).get(entry) if store and in_study else None
        return draw_figure(result, self.figure, self.options, places)

    def _unit(self, result: Any, store: Store | None, entry: str) -> Figure:
        analysis = analysis_of(result)
        if not (store and analysis and analysis.unit_figure):
            raise HistnetError("--unit is for a result of `units` in a store, which also has its series.")
        if self.figure or self.options.layout:
            raise HistnetError("--unit draws a figure of its own. Leave out --figure and --layout.")
        if changed := store.stale_inputs(entry):
            raise HistnetError(f"{changed[0]} has changed since {entry} was made. Run `histnet units` again.")
        series = open_entry(store, next(iter(result.attrs["inputs"])), dask=False).load()
        with looking(look_of(self.options)):
            figure: Figure = analysis.unit_figure(as_current(result.compute()), series, self.unit)
        return figure


def _networks(store: Store) -> dict[str, xr.DataTree]:
    entries = [
        f"{kind}/{name}" for kind, analysis in ANALYSES.items() if analysis.network for name in store.names(kind)
    ]
    return {entry: as_current(open_entry(store, entry, dask=False)) for entry in entries}


def _stored(store: Store, result: str) -> Any:
    entry = entry_of(result)
    drawable = [each for each in known_entries(store) if KINDS[each.split("/")[0]].figures]
    if entry not in drawable:
        raise unknown("result", result, drawable, store.path)
    kind, name = entry.split("/")
    return open_entry(store, entry, dask=False) if kind in ANALYSES else open_source(store, name)


def _write(result: Any, file: Path, picture: _PictureFile, groups: bool, store: Store | None, entry: str) -> None:
    ending = file.suffix.lower()
    endings = [*_GRAPHS, *(each for analysis in ANALYSES.values() for each in analysis.exports), *_PICTURES]
    if ending not in endings:
        raise HistnetError(f"Cannot tell the format of {file}. End its name in one of {listing(endings)}.")
    if picture.flags and ending not in _PICTURES:
        raise HistnetError(f"{picture.flags[0]} is for {prose(_PICTURES)} files.")
    analysis = analysis_of(result)
    if groups and not (ending in _GRAPHS and analysis and analysis.graph_of_groups):
        raise HistnetError("--groups is for graph files of spcn results. Their figures show the groups without it.")
    check_output(file, store)
    with replacing(file) as draft:
        if ending in _PICTURES:
            # In memory first: matplotlib's PDF writer hides a full disk behind errors of its own.
            content = io.BytesIO()
            picture.draw(result, store, entry).savefig(content, format=ending[1:], dpi=300)
            draft.write_bytes(content.getvalue())
        else:
            draft.write_text(_text(analysis, result, ending, groups), "utf-8")


def _text(analysis: Analysis | None, result: xr.DataTree, ending: str, groups: bool) -> str:
    if analysis and ending in analysis.exports:
        return str(analysis.exports[ending](as_current(result.compute())))
    graph = analysis and (analysis.graph_of_groups if groups else analysis.graph)
    if graph and ending in _GRAPHS:
        return _GRAPHS[ending](graph(as_current(result.compute())))
    if ending in _GRAPHS:
        networks = prose(name for name, each in ANALYSES.items() if each.graph)
        raise HistnetError(f"Only {networks} results are networks. Export a figure, or query a table.")
    having = prose(name for name, each in ANALYSES.items() if ending in each.exports)
    raise HistnetError(f"{ending[1:].upper()} is for {having} results.")
