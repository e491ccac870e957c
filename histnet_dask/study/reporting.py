"""Gathering a store's results, and the evidence for their edges, into a report."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from histnet_dask.compute.description import describe
from histnet_dask.compute.source import Source
from histnet_dask.errors import HistnetError
from histnet_dask.methods.spcn.evidence import Evidence, evidence
from histnet_dask.methods.spcn.network import Unfit
from histnet_dask.options.spcn import SpcnOptions
from histnet_dask.render.report.networks import chosen_edges
from histnet_dask.render.report.page import page
from histnet_dask.render.report.parts import Entry
from histnet_dask.render.tables import replacing
from histnet_dask.render.words import shown
from histnet_dask.stats.tables import frame, result
from histnet_dask.storage import place_of
from histnet_dask.store.datasets import open_source
from histnet_dask.store.layout import Store, StorePath
from histnet_dask.store.reading import open_entry

_REGIONS, _IMPACTS = 8, 5


def default_report(store: StorePath) -> Path:
    """Beside the store, under its name; in the current folder if the store is a URL."""
    if "://" in str(store):
        return Path(place_of(store).name).with_suffix(".html")
    return Path(os.path.abspath(store) if Path(store).name in ("", "..") else store).with_suffix(".html")


def check_report(file: Path) -> None:
    """Refuses a path that no report can be written to."""
    if file.suffix.lower() not in (".html", ".htm") or file.is_dir():
        raise HistnetError(f"A report is a web page: give a file whose name ends in .html, and not {file}.")
    if not file.parent.is_dir():
        raise HistnetError(f"Cannot write the report {file}: the folder {file.parent} does not exist.")


def report(store: StorePath, path: str | os.PathLike[str] | None = None, *, notice: str = "") -> Path:
    """Writes one HTML file on everything in a store, and returns its path. `notice` stands under its title."""
    opened, file = Store.open(store), Path(path or default_report(store))
    check_report(file)
    with replacing(file) as draft, opened.workroom() as scratch:
        sources = {f"data/{name}": open_source(opened, name, scratch) for name in opened.names("data")}
        entries = {name: _entry(opened, name, sources) for name in opened.entries()}
        for entry in entries.values():
            entry.beside = _beside(entry, entries)
        found = _evidence(list(entries.values()), sources)
        draft.write_text(page(opened.name.removesuffix(".zarr"), list(entries.values()), found, notice), "utf-8")
    return file


def _entry(store: Store, name: str, sources: dict[str, Source]) -> Entry:
    tree, attrs = open_entry(store, name, dask=False), store.attributes(name)
    if name in sources:
        described = describe(sources[name])
        tables = {
            table: node.to_dataset(inherit=False)
            for table, node in (*described.children.items(), *tree.children.items())
        }
        tree = result({str(key): value for key, value in described.attrs.items()}, **tables)
    return Entry(store.name, name, attrs, tree.load(), store.stale_inputs(name))


def _beside(entry: Entry, entries: dict[str, Entry]) -> Entry | None:
    """What a result is shown with: for units their series, and for a Bayesian network the SPCN of the same data."""
    inputs = list(entry.attrs.get("inputs", ()))
    if entry.kind == "units":
        return entries.get(inputs[0])
    if entry.kind == "bayes":
        networks = (each for each in entries.values() if each.kind == "spcn" and not each.stale)
        return next((each for each in networks if list(each.attrs["inputs"]) == inputs), None)
    return None


def _evidence(entries: list[Entry], sources: dict[str, Source]) -> dict[str, Any]:
    """Networks of the same variables of one dataset share their passes over it."""
    wanted: dict[tuple[str, SpcnOptions], list[tuple[Entry, str]]] = {}
    for entry in entries:
        if entry.kind in ("spcn", "bayes", "compare") and not entry.stale and len(chosen_edges(entry)):
            for name, facts in entry.attrs.get("networks", {entry.name: entry.attrs}).items():
                data, own = facts.get("data") or next(iter(entry.attrs["inputs"])), facts["options"]
                settings = {
                    "exclude": sorted(own["exclude"]),
                    "expression": facts["expression"],
                    "transform": own.get("transform", "rank"),
                }
                wanted.setdefault((data, SpcnOptions.parse(settings | {"folds": 2})), []).append((entry, name))
    found = {}
    for key, ((data, options), users) in enumerate(wanted.items()):
        pairs = sorted({tuple(sorted(pair)) for entry, _ in users for pair in chosen_edges(entry)[["a", "b"]].values})
        try:
            found[str(key)] = _for_the_page(evidence(sources[data], pairs, _REGIONS, options), sources[data])
        except Unfit:
            continue
        for entry, name in users:
            entry.evidence[str(key)] = name
    return found


def _for_the_page(found: Evidence, source: Source) -> dict[str, Any]:
    pairs = []
    for impacts, regions in zip(found.impacts, found.regions, strict=True):
        rows = frame(regions)
        named = [rows[name].astype(str) for name in dict.fromkeys((source.id, "symbol")) if name in rows]
        named += (
            [rows["chrom"].astype(str) + ":" + rows[source.position].astype(str)]
            if source.position and not named
            else []
        )
        rows["region"] = (
            [" ".join(each) for each in zip(*named, strict=True)] if named else "row " + rows["row"].astype(str)
        )
        tables = (
            frame(impacts)[["given", "cor_given", "impact"]][:_IMPACTS],
            rows[["region", "value_a", "value_b", "contribution"]],
        )
        explained, behind = (
            [[shown(cell) for cell in row] for row in table.itertuples(index=False)] for table in tables
        )
        pairs.append({"ends": [regions.attrs["a"], regions.attrs["b"]], "impacts": explained, "regions": behind})
    names = sorted({end for pair in pairs for end in pair["ends"]} | {*filter(None, [found.expression])})
    percentiles = [np.rint(found.percentiles[name]).astype(int).tolist() for name in names]
    return {
        "names": names,
        "percentiles": percentiles,
        "pairs": pairs,
        "expression": names.index(found.expression) if found.expression else None,
    }
