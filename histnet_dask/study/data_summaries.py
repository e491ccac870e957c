"""A few lines about a dataset or a series, for the terminal."""

from collections import Counter

import numpy as np
import xarray as xr

from histnet_dask.drawing.words import aligned, count
from histnet_dask.errors import listing
from histnet_dask.passes.source import KIND
from histnet_dask.store.experiments import experiments
from histnet_dask.store.layout import Store
from histnet_dask.store.opening import StoredDataset
from histnet_dask.store.reading import open_entry
from histnet_dask.store.schema.data import DROPPED, KINDS


def imported(store: Store, experiment: str, names: list[str]) -> str:
    """Of a dataset, or of one for each condition and time."""
    said = {name: dataset(open_entry(store, f"data/{name}", dask=False).to_dataset()) for name in names}
    if names == [experiment]:
        return said[experiment]
    each = [f"{name.removeprefix(f'{experiment}-')}: {words}" for name, words in said.items()]
    return "\n".join([*each, *of_experiments(store, names)])


def of_experiments(store: Store, names: list[str]) -> list[str]:
    """Of those that have any of these datasets."""
    return [
        f"The experiment {name} has {listing((cell.label for cell in cells), 40)}."
        for name, cells in experiments(store).items()
        if any(cell.name in names for cell in cells)
    ]


def dataset(data: xr.Dataset) -> str:
    """What was taken as which."""
    attrs = data.attrs
    names = data["variable"].values
    kinds, pools = data[KIND].values, attrs["pooled"].items()
    labels = [
        name if name == was else f"{was or 'the unnamed column'} (as {name})" for name, was in attrs["labels"].items()
    ]
    facts = {
        "id": attrs["id"] or "none",
        "describing rows": listing(labels, 30),
        **{kind: listing(names[kinds == kind], 40) for kind in KINDS},
        "expression": attrs["expression"] or "none (name it with --expression)",
        "controls": listing(attrs["controls"]),
        "replicates pooled": listing((f"{mark} ({', '.join(own)})" for mark, own in pools if len(own) > 1), 40),
        "from the columns": listing((f"{mark} ({own[0]})" for mark, own in pools if len(own) == 1), 40),
        "missing values": listing(f"{name} ({gaps:,})" for name, gaps in attrs["missing"].items()),
        "excluded": listing(attrs["excluded"]),
        "decimal mark": "comma" if attrs["decimal"] == "," else "",
        "divided by length": listing(attrs["reads"], 40) if attrs["per_kb"] else "",
        "left out, as the sheet gives no condition": listing(attrs["unlisted"]),
        "skipped": count(attrs["comment_lines"], "comment line") if attrs["comment_lines"] else "",
    }
    head = f"{count(data.sizes['region'], 'row')} × {count(len(names), 'variable')}, as {data['signal'].dtype}"
    read_as = [["read as:", note] for note in attrs.get("notes", ())]
    return "\n".join([head, *aligned(read_as + [[f"{name}:", value] for name, value in facts.items() if value])])


def counted(store: Store, name: str) -> str:
    """What each file gave."""
    stored = StoredDataset.named(store, name)
    attrs, files, kinds = stored.attrs, stored.entry.frame("files"), stored.kinds
    selected = f" of {attrs['regions_before_selection']:,}" if attrs["rows"] < attrs["regions_before_selection"] else ""
    head = f"{attrs['rows']:,}{selected} regions ({attrs['options']['regions'][0]})"
    head += f" × {count(len(kinds), 'variable')}"
    rows = []
    for file in files.to_dict("records"):
        dropped = listing(f"{file[column]:,} {reason}" for column, reason in DROPPED.items() if file[column])
        said = [
            "" if file["format"] == "table" else f"{file['format']}, {count(file['records'], 'record')}",
            dropped and f"dropped {dropped}",
            file["note"],
        ]
        rows.append(
            [
                file["mark"] if file["role"] == "mark" else f"{file['mark']} ({file['role']})",
                kinds[file["mark"]],
                file["file"],
                "; ".join(filter(None, said)),
            ]
        )
    notes = [head, "counts are per kb" if attrs["per_kb"] else "", attrs["regions_note"]]
    return "\n".join(["; ".join(filter(None, notes)), *aligned(rows)])


def series(tree: xr.DataTree) -> str:
    """What was understood."""
    lines = []
    for name in tree.attrs["layers"]:
        layer = tree.children[name].to_dataset()
        times, replicates = layer["time"].values, sorted(set(layer["replicate"].values) - {""})
        lines.append(f"{name}: {count(layer.sizes['feature'], 'feature')} × {count(len(times), 'sample')}")
        if np.isnan(times).all():
            lines.append(f"  a cohort with no times: {listing(replicates, 8)}")
        else:
            when = listing((f"{time:g}" for time in np.unique(times)), 20) + (" h" if tree.attrs["hours"] else "")
            lines.append(f"  times {when}; " + (f"replicates {listing(replicates)}" if replicates else "no replicates"))
        if "condition" in layer.variables:
            sizes = sorted(Counter(layer["condition"].values).items())
            lines.append(f"  conditions {listing(f'{condition} ({size})' for condition, size in sizes)}")
        if unlisted := tree.attrs["unlisted"][name]:
            lines.append(f"  left out, as the sheet or another layer lacks them: {listing(unlisted, 6)}")
    return "\n".join(lines + tree.attrs["notes"])
