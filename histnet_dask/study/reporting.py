"""Gathering a store's entries, or results in memory, into a report."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from histnet_dask.analyses.preparing import digested
from histnet_dask.analyses.results import analysis_of, as_current
from histnet_dask.drawing.section import Shown
from histnet_dask.errors import HistnetError
from histnet_dask.filesystems import place_of
from histnet_dask.io.outputs import replacing
from histnet_dask.passes.description import describe
from histnet_dask.passes.source import Source
from histnet_dask.paths import user_path
from histnet_dask.stats.tables import result
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.fingerprints import fingerprint
from histnet_dask.store.layout import DATA_KINDS, Store, StorePath
from histnet_dask.store.reading import open_entry, open_source
from histnet_dask.study import data_summaries
from histnet_dask.study.kinds import KINDS, known_entries, staleness
from histnet_dask.study.outputs import check_output
from histnet_dask.study.page.evidence import gather_evidence
from histnet_dask.study.page.page import page
from histnet_dask.study.page.seal import sealed, signature_of
from histnet_dask.study.places import study_places
from histnet_dask.version import __version__

_HELD_BYTES = 2**27


def default_report(store: StorePath) -> Path:
    """Beside the store, under its name; in the current folder if the store is a URL."""
    if "://" in str(store):
        return Path(place_of(store).name).with_suffix(".html")
    path = user_path(store)
    return (Path(os.path.abspath(path)) if path.name in ("", "..") else path).with_suffix(".html")


def check_report(file: Path, store: StorePath | None, only_ours: bool) -> None:
    """Refuses a path that no report may go to. With `only_ours`, any file there must be an unchanged report."""
    if file.suffix.lower() not in (".html", ".htm") or file.is_dir():
        raise HistnetError(f"A report is a web page: give a file whose name ends in .html, and not {file}.")
    check_output(file, None if store is None or Store.absent(store) else Store.open(store))
    if only_ours and file.exists() and signature_of(file) is None:
        raise HistnetError(
            f"{file} is not a report of histnet's, or was changed by hand. Move it away, or name another file with -o."
        )


def _signature(store: Store, notice: str) -> str:
    """Changes with anything that the page shows."""
    states = {
        entry: [store.attributes(entry)["fingerprint"], staleness(store, entry)] for entry in known_entries(store)
    }
    return fingerprint(__version__, store.name, notice, states)


def report_is_current(store: Store, file: Path, notice: str) -> bool:
    return file.is_file() and signature_of(file) == store.surveyed(lambda now: _signature(now, notice))


def report(
    store: StorePath | xr.DataTree | Mapping[str, xr.DataTree],
    path: str | os.PathLike[str] | None = None,
    *,
    notice: str = "",
) -> Path:
    """Writes one HTML file on everything in a store, and returns its path. `notice` stands under its title.

    It also takes a result in memory, or several by name, with a path. Their edges then have their numbers, but no
    scatter plots, since the data is not at hand.
    """
    if not isinstance(store, str | os.PathLike):
        return _report_in_memory(store, path, notice)
    opened = Store.open(store)
    file = user_path(path) if path else default_report(store)
    check_report(file, store, only_ours=not path)
    return _write(file, opened.steadily(lambda: _page_of(opened, notice)))


def _page_of(store: Store, notice: str) -> bytes:
    with store.workroom() as scratch:
        # Taken first: should a writer change an entry meanwhile, the page is not taken for current.
        signature = _signature(now := store.as_of_now(), notice)
        # On a server, one look at the end shows that no data was replaced meanwhile.
        store, names = replace(store, defers=now is not store), known_entries(now)
        deferred = [name for name in names if store.defers and name.split("/")[0] in DATA_KINDS]
        data = store.root.together(partial(CheckedEntry.of, store), deferred)
        opened = store.root.together(lambda name: open_source(store, name, scratch), now.names("data"))
        sources = {source.name: digested(source) for source in opened}
        entries = store.root.together(lambda name: _stored(store, now, name, sources), names)
        evidence = gather_evidence(entries, sources)
        content = page(store.name.removesuffix(".zarr"), _related(entries), evidence, notice)
        store.root.together(CheckedEntry.confirm, data)
        return sealed(content, signature)


def _stored(store: Store, now: Store, entry: str, sources: dict[str, Source]) -> Shown:
    tree = open_entry(store, entry, dask=False, whole=True)
    attrs: dict[Any, Any] = store.attributes(entry)
    if entry in sources:
        described = describe(sources[entry])
        nodes = (*described.children.items(), *tree.children.items())
        tree = result(dict(described.attrs), **{name: node.to_dataset(inherit=False) for name, node in nodes})  # type: ignore[arg-type]
    # A layer of cells is far too large to hold, and only a few of its samples are drawn.
    is_large = entry.startswith("series/") and tree.nbytes > _HELD_BYTES
    tree = as_current(tree if is_large else tree.load())
    kind = KINDS[entry.split("/")[0]].for_entry(attrs)
    shown = Shown(store.name, entry, attrs, tree, kind.schema, staleness(now, entry))
    shown.source = sources.get(entry)
    shown.data_has_changed = bool(now.stale_inputs(entry))
    if analysis := analysis_of(tree):
        shown.attrs = tree.attrs
        shown.said = analysis.summary(tree)
    elif shown.source and "pooled" in attrs:
        # Only imports since 0.3.0 keep all that they said. What `count` said is in its table of files.
        shown.said = data_summaries.dataset(shown.source.dataset)
    return shown


def _report_in_memory(results: Any, path: str | os.PathLike[str] | None, notice: str) -> Path:
    if not path:
        raise HistnetError("A report on results in memory needs a path, such as 'report.html'.")
    file = user_path(path)
    check_report(file, None, only_ours=False)
    named = {results.name or file.stem: results} if isinstance(results, xr.DataTree) else results
    entries = []
    for name, tree in named.items() if isinstance(named, Mapping) else [("It", named)]:
        if (analysis := analysis_of(tree)) is None:
            raise HistnetError(f"{name} is no result of an analysis. Give one, several by name, or a store's path.")
        tree = as_current(tree.compute())
        attrs: dict[Any, Any] = {"version": __version__} | tree.attrs | {"inputs": {}}
        entries.append(Shown("", f"{analysis.name}/{name}", attrs, tree, analysis.schema, said=analysis.summary(tree)))
    entries.sort(key=lambda entry: KINDS[entry.kind].order)
    return _write(file, sealed(page(file.stem, _related(entries), {}, notice), "memory"))


def _related(entries: list[Shown]) -> list[Shown]:
    """Tells each of the others, and of its nodes' places among theirs."""
    by_path = {entry.path: entry for entry in entries}
    places = study_places({entry.path: entry.tree for entry in entries})
    for entry in entries:
        entry.others = by_path
        entry.places = places.get(entry.path, {})
    return entries


def _write(file: Path, content: bytes) -> Path:
    with replacing(file) as draft:
        draft.write_bytes(content)
    return file
