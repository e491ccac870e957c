"""The report's sections on what was read."""

import numpy as np
import pandas as pd

from histnet_dask.drawing.section import Section, Shown, most_alike
from histnet_dask.drawing.words import count, prose, share
from histnet_dask.errors import listing
from histnet_dask.study import data_figures as data
from histnet_dask.study import data_summaries

_RANGES = {
    "name": "The variable",
    "missing": "Regions that have no value for it",
    "zeros": "Share of the others in which it is 0",
    "low": "Its least value",
    "mean": "Its mean",
    "high": "Its greatest value",
}
_MAX_NAMED_FILES = 3


def dataset(entry: Shown) -> Section:
    section = Section(entry, f"Data: {entry.name}")
    attrs, ranges = entry.attrs, entry.table("ranges")
    said = [
        f"{count(attrs['rows'], 'region')} × {count(len(ranges), 'variable')}, from {attrs.get('source', 'a program')}."
    ]
    if attrs.get("regions_before_selection", 0) > attrs["rows"]:
        said.append(f"They were selected from {attrs['regions_before_selection']:,} regions.")
    if attrs.get("expression"):
        said.append(f"Expression is {attrs['expression']}.")
    if attrs.get("excluded"):
        said.append(f"Left out on import: {listing(attrs['excluded'])}.")
    said += [
        f"{note[0].upper()}{note[1:].rstrip('.')}."
        for note in (attrs.get("regions_note"), *attrs.get("notes", ()))
        if note
    ]
    section.text(" ".join(said))
    section.table("Tracks", "tracks")
    if entry.has("files"):
        _files(section, entry.table("files"))
    section.table("Variables", "ranges", meanings=_RANGES)
    section.figure(data.distributions, _zeros(ranges))
    if f"qc/{entry.name}" not in entry.others:
        cor = entry.tree.children["correlations"].to_dataset()["cor"].values
        a, b = np.triu_indices(len(cor), 1)
        names = ranges["name"].to_numpy()
        alike = most_alike(pd.DataFrame({"a": names[a], "b": names[b], "cor": cor[a, b]}))
        sampled = entry.tree.attrs["sampled"]
        section.figure(
            data.correlations, f"In a sample of {sampled:,} regions. {alike}" if sampled < attrs["rows"] else alike
        )
    return section


def _files(section: Section, files: pd.DataFrame) -> None:
    noted = files[(files["note"] != "") & (files["format"] != "table")]
    notes = [f"{file.mark} ({file.file}): {file.note}." for file in noted[:_MAX_NAMED_FILES].itertuples()]
    if len(noted) > _MAX_NAMED_FILES:
        notes.append(
            f"The table of files also has notes on {prose(dict.fromkeys(noted['mark'][_MAX_NAMED_FILES:]), 8)}."
        )
    section.warnings += [" ".join(notes)] if notes else []
    # Before 0.3.0, the rows of tables were not counted.
    uncounted = (files["format"] == "table") & (files["records"] == 0)
    files = files.assign(records=files["records"].mask(uncounted), kept=files["kept"].mask(uncounted))
    columns = [name for name in files if files[name].dtype.kind != "i" or files[name].any()]
    section.table("Files: records read and dropped", "files", files, columns, keys=["mark", "file"])


def _zeros(ranges: pd.DataFrame) -> str:
    emptiest = ranges.loc[ranges["zeros"].idxmax()]
    said = f"{emptiest['name']} has the most zeros ({share(emptiest.zeros)})." if emptiest.zeros else "No value is 0."
    if len(ranges) > data.MAX_PANELS:
        said += f" The first {data.MAX_PANELS} of the {len(ranges):,} variables are drawn, and the table above has all."
    return said


def series(entry: Shown) -> Section:
    section = Section(entry, f"Series: {entry.name}")
    section.text(data_summaries.series(entry.tree), plain=True)
    return section
