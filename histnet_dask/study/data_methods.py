"""The report's account of how datasets were read and counted."""

from collections.abc import Iterator

from histnet_dask.drawing.methods import Facts, MethodUse, Sentences, when
from histnet_dask.drawing.section import Shown
from histnet_dask.drawing.words import count, prose
from histnet_dask.io.tracks.formats import FORMATS


def _table(a: Facts, o: Facts) -> Sentences:
    return {
        "values were read from {}.": [a.get("source", "a table")],
        "the import left out {}.": when(o.get("exclude"), prose(o.get("exclude", ()))),
        "replicates were pooled: counts were summed, and other values averaged.": when(a.get("pooled")),
        "{} were divided by their region's length in kb.": when(
            o.get("per_kb"), "counts" if "reads" in a else "values"
        ),
    }


def _added(a: Facts, o: Facts) -> Sentences:
    return {"further values were read from {}.": [a["source"].partition(", ")[2]]}


def _regions(spec: str) -> str:
    kind, _, size = spec.partition(":")
    if kind == "tss":
        return "TSS − {} to + {} bases".format(*size.split(",")) if "," in size else f"TSS ± {size} bases"
    return {"body": "gene bodies", "bins": f"bins of {size} bases"}.get(kind, spec.rpartition("/")[2])


def _counts(a: Facts, o: Facts) -> Sentences:
    used = [FORMATS[name] for name, _ in a["formats"] if name in FORMATS]
    held = {
        "methylation" if role == "methylation" else FORMATS[name].holds
        for name, role in a["formats"]
        if name in FORMATS
    }
    of_formats = {
        sentence: when(any(sentence in format.methods for format in used))
        for format in FORMATS.values()
        for sentence in format.methods
    }
    return {
        "the regions were {}.": [_regions(o["regions"][0])],
        "overlapping genes were represented by one, and those under 2 kb were left out.": when(o["select"] != "all"),
        "regions with DNase under {} were left out.": when(o["min_dnase"], o["min_dnase"]),
        "each fragment was counted once in every region that it overlaps.": when("reads" in held),
        **of_formats,
        "alignments with a mapping quality under {} were dropped.": when(o["min_mapq"], o["min_mapq"]),
        "duplicates were dropped.": when(o["duplicates"] == "drop"),
        "blacklisted regions were ignored.": when(o["blacklist"]),
        "single reads were extended to {} bases.": when(o["extend"], o["extend"]),
        "signal was {}.": when("signal" in held, "allotted by bins" if o["binned"] else "averaged over each region"),
        "methylation was averaged over each region's covered sites.": when("methylation" in held),
        "the files of {} were pooled: counts were summed, and other values averaged.": when(
            a["with_replicates"], count(a["with_replicates"], "variable")
        ),
        "counts were divided by their region's length in kb.": when(a["per_kb"]),
    }


def _series(a: Facts, o: Facts) -> Sentences:
    links = "; ".join(note.partition(";")[0] for note in a.get("notes", ()) if " links from " in note)
    return {
        "layers were read from {}.": [a.get("source", "tables")],
        "samples that were alike in {} were summed.": when(o.get("pool"), prose(o.get("pool", ()))),
        "the layers were then linked ({}).": when(links, links),
    }


def series_uses(entry: Shown) -> Iterator[MethodUse]:
    yield MethodUse(_series, entry.name, entry.attrs, entry.attrs.get("options", {}))


def uses(entry: Shown) -> Iterator[MethodUse]:
    attrs = entry.attrs
    if "mark_options" not in attrs:
        yield MethodUse(_table, entry.name, attrs, attrs.get("options", {}))
        return
    files = entry.table("files")
    counted_alike: dict[str, list[str]] = {}
    for mark, options in attrs["mark_options"].items():
        counted_alike.setdefault(str(options), []).append(mark)
    if "pooled" in attrs:
        yield MethodUse(_added, entry.name, attrs, {})
    for marks in counted_alike.values():
        name = f"{prose(marks)} in {entry.name}" if len(counted_alike) > 1 else entry.name
        own = files[files["mark"].isin(marks)]
        made = {
            "formats": set(zip(own["format"], own["role"], strict=True)),
            "with_replicates": int((own["mark"].value_counts() > 1).sum()),
        }
        yield MethodUse(_counts, name, attrs | made, attrs["mark_options"][marks[0]])
