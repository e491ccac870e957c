"""The files that the options name."""

import re
from collections.abc import Mapping

import numpy as np

from histnet_dask.errors import HistnetError, unknown
from histnet_dask.io.tables.cells import read_text_columns
from histnet_dask.io.tables.design import plain
from histnet_dask.io.tables.numbers import ungrouped
from histnet_dask.io.tables.sheets import columns_by_role
from histnet_dask.options import TableSource


def _lines(path: TableSource, spellings: Mapping[str, str], required: list[str]) -> list[dict[str, str]]:
    names, columns, places = read_text_columns(path, merged=True)
    found = columns_by_role(path, names, spellings, required)
    if not places:
        raise HistnetError(f"{path} has a header and no rows.")
    return [
        {"where": f"{path}, line {place}"} | {role: plain(columns[j][i]) for role, j in found.items()}
        for i, place in enumerate(places)
    ]


def read_targets(path: TableSource, conditions: Mapping[str, str], are_some: bool) -> dict[str, list[str]]:
    """What each of the `conditions` is aimed at. They can be named by their keys or their values.

    Refuses any other condition, unless these `are_some` of the data's.
    """
    targets: dict[str, list[str]] = {}
    lines = _lines(path, {"condition": "conditions", "target": "targets"}, ["condition", "target"])
    lines = [line for line in lines if line["target"] not in ("", "NA", "-", ".")]
    for line in lines:
        named = line["condition"].casefold().removesuffix(".0")
        own = [name for name in conditions if named in (name.casefold(), conditions[name].casefold())]
        if not own and not are_some:
            raise HistnetError(f"{line['where']}: {unknown('condition', line['condition'], conditions, 'The data')}")
        for name in own:
            targets.setdefault(name, []).extend(filter(None, map(str.strip, re.split("[;,]", line["target"]))))
    return {name: sorted(set(own)) for name, own in targets.items()}


def read_spike_reads(path: TableSource) -> dict[tuple[str, str, str], float]:
    """By condition, mark and replicate, in lower case. Lanes of one replicate add up."""
    spellings = {"condition": "conditions", "mark": "marks", "replicate": "rep", "spike_in": "spike_?(in)?(_reads)?"}
    reads: dict[tuple[str, str, str], float] = {}
    for line in _lines(path, spellings, ["condition", "mark", "spike_in"]):
        try:
            number = float(ungrouped(line["spike_in"]) or "nan")
        except ValueError:
            number = -1
        if number <= 0 or np.isinf(number):
            raise HistnetError(f"{line['where']}: spike_in is {line['spike_in']!r}, and must be a number above 0.")
        key = line["condition"].casefold(), line["mark"].casefold(), line.get("replicate", "").casefold()
        reads[key] = reads.get(key, 0) + number
    return reads
