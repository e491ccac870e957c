"""What a store holds."""

from typing import Any

import pandas as pd

from histnet_dask.errors import listing
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.experiments import experiments
from histnet_dask.store.layout import METADATA, Store
from histnet_dask.store.snapshot import Snapshot
from histnet_dask.study.kinds import known_entries, staleness


def _size(size: float) -> str:
    unit = next((i for i in (3, 2) if size >= 1000**i), 1)
    return f"{size / 1000**unit:.1f} {' kMG'[unit]}B"


def _shape(store: Store, entry: str, attrs: dict[str, Any]) -> str:
    if "shapes" in attrs:
        names = attrs["layers"] if entry.startswith("series/") else attrs["tables"]
        return ", ".join(f"{name} ({' × '.join(f'{n:,}' for n in attrs['shapes'].get(name, [0]))})" for name in names)
    metadata = CheckedEntry.of(store, entry).metadata

    def shape(array: str) -> list[int]:
        return list(metadata(array)["shape"])

    if entry.startswith("data/"):
        return "{:,} rows × {:,} variables".format(*shape("signal"))
    if "layers" in attrs and "inputs" not in attrs:
        return ", ".join("{} ({:,} × {})".format(layer, *shape(f"{layer}/value")) for layer in attrs["layers"])
    first = {table: metadata(table) for table in attrs["tables"]}
    return ", ".join(f"{t} ({shape(t + '/' + group['attributes']['columns'][0])[0]:,})" for t, group in first.items())


def contents(store: Store) -> pd.DataFrame:
    """One row per dataset and result: its state, size on disk, tables with their rows, inputs and options."""
    return store.surveyed(_contents)


def _contents(store: Store) -> pd.DataFrame:
    rows = []
    if isinstance(store.root, Snapshot):
        store.root.fetch(f"data/{name}/signal/{METADATA}" for name in store.names("data"))
    for entry in known_entries(store):
        attrs = store.attributes(entry)
        stale = staleness(store, entry)
        is_damaged = store.is_damaged(entry)
        options = {name: value for name, value in attrs.get("options", {}).items() if value not in (None, [])}
        rows.append(
            {
                "path": entry,
                "state": "damaged" if is_damaged else f"stale: {stale}" if stale else "complete",
                "size": _size(store.folder(entry).size()),
                "holds": "" if is_damaged else _shape(store, entry, attrs),
                "from": ", ".join(attrs.get("inputs", [attrs.get("source", "")])),
                "options": " ".join(
                    f"{k}={','.join(map(str, v)) if isinstance(v, list) else v}" for k, v in options.items()
                ),
            }
        )
    for name, cells in experiments(store).items():
        if not store.has(f"data/{name}"):
            size = _size(sum(store.folder(f"data/{cell.name}").size() for cell in cells))
            holds = listing((f"data/{cell.name}" for cell in cells), 40)
            first = next(k for k, row in enumerate(rows) if row["path"] in {f"data/{cell.name}" for cell in cells})
            rows.insert(first, {"path": f"data/{name}", "state": "experiment", "size": size, "holds": holds})
    return pd.DataFrame(rows, columns=["path", "state", "size", "holds", "from", "options"]).fillna("")


def corrupt_chunks(store: Store) -> list[str]:
    """After a reading of every chunk. From then on `show` calls their entries damaged, and `run` makes them again."""

    def of_entry(entry: str) -> list[str]:
        return store.steadily(lambda: [f"{entry}/{key}" for key in CheckedEntry.of(store, entry).corrupt()], entry)

    return [key for entry in store.as_of_now().entries() for key in of_entry(entry)]
