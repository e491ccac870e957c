"""A section as the template and the scripts want it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.drawing import layout
from histnet_dask.drawing.networks import Stroke
from histnet_dask.drawing.section import Block, NetworkView, PageTable, Picture, Section, Text
from histnet_dask.drawing.terms import terms_in
from histnet_dask.drawing.words import command

_PIXELS_PER_INCH = 96
#: Text of 9 points is then 9 pixels high.
_LEAST_SCALE = 0.75


@dataclass
class PagePart:
    number: int
    block: Block
    #: For the scripts.
    about: dict[str, Any]
    #: Those that the section uses here for the first time; of a table, its columns too.
    terms: dict[str, str]
    example: str = ""


@dataclass
class PageSection:
    section: Section
    parts: list[PagePart] = field(default_factory=list)
    #: By key: the rows that the page should hold, and those that it holds if there is room left.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    extra_tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    #: Each is said under the first findings that need it.
    caveat: str = ""
    terms_of_findings: dict[str, str] = field(default_factory=dict)

    @property
    def said(self) -> str:
        """What its command printed, less the lines that the findings have word for word."""
        known = {*self.section.findings, *self.section.warnings}
        return "\n".join(line for line in self.section.entry.said.split("\n") if line not in known).strip()

    @property
    def about(self) -> dict[str, Any]:
        entry = self.section.entry
        has_commands = entry.store and entry.kind == "spcn"
        return {
            "kind": entry.kind,
            "variables": list(entry.attrs.get("variables", ())),
            "evidence": entry.evidence,
            "more": [command(c, entry.store, entry.name).strip() for c in ("explain", "regions")]
            if has_commands
            else None,
            "blocks": [part.about for part in self.parts],
        }


def sheet_of(section: Section, number: int) -> PageSection:
    """It also gets each table of the result that the section does not have whole."""
    sheet = PageSection(section)
    own = len(section.blocks)
    _add_other_tables(section)
    keys = {id(block): f"{number}-{i}" for i, block in enumerate(section.blocks)}
    explained: set[str] = set()
    for i, block in enumerate(section.blocks):
        key = keys[id(block)]
        if isinstance(block, PageTable):
            (sheet.tables if i < own else sheet.extra_tables)[key] = block.rows
            about = _table(block, key) | {"extra": i >= own}
            meanings = {name: block.meanings[name] for name in block.columns if name in block.meanings}
            words = " ".join([block.title, *block.columns, *meanings.values()])
            part = PagePart(i, block, about, meanings | _terms(section, words, set(meanings)), _example(block))
            name = block.title
        else:
            about, words = _other(block, key, keys, sheet)
            part = PagePart(i, block, about | {"extra": False}, _terms(section, words, explained))
            explained |= set(part.terms)
            name = getattr(block, "name", "")
        part.about["file"] = f"{section.entry.path} {name.lower()}"
        sheet.parts.append(part)
    return sheet


def _terms(section: Section, words: str, known: set[str]) -> dict[str, str]:
    found = terms_in(words, section.entry.kind)
    return {term: meaning for term, meaning in found.items() if term not in known}


def explain_findings(sheets: list[PageSection]) -> None:
    """The findings are read from the top, so each term and caveat comes once."""
    known: set[str] = set()
    for sheet in sheets:
        section = sheet.section
        if section.findings or section.warnings:
            sheet.caveat = section.caveat if section.caveat not in known else ""
            sheet.terms_of_findings = _terms(
                section, " ".join([*section.findings, *section.warnings, sheet.caveat]), known
            )
            known |= {section.caveat, *sheet.terms_of_findings}


def _add_other_tables(section: Section) -> None:
    entry = section.entry
    tables = [block for block in section.blocks if isinstance(block, PageTable)]
    for name in entry.schema:
        if entry.has(name):
            rows = max(entry.tree[name].sizes.values())
            if not any(table.name == name and len(table.rows) == rows for table in tables):
                meaning = entry.schema[name].meaning.replace("`", "")
                section.table(name, name, opened=False, meanings={"this table": meaning})


def _table(table: PageTable, key: str) -> dict[str, Any]:
    numbers = [name for name in table.columns if table.rows[name].dtype.kind == "f"]
    return {
        "type": "table",
        "key": key,
        "title": table.title,
        "count": len(table.rows),
        "columns": table.columns,
        "superseded": ["low", "high", "log10_q"] if "corrected_low" in table.rows else [],
        "hidden": [name for name in ("_why", "_link", "_networks") if name in table.rows],
        "meanings": table.meanings,
        "keys": [name for name in table.keys if name in table.columns],
        "measure": table.measure or next(iter(numbers), ""),
        "pairs": table.pairs,
        "query": table.query,
    }


def _example(table: PageTable) -> str:
    numbers = [name for name in table.columns if table.rows[name].dtype.kind == "f"]
    if table.pairs:
        return "Filter: a name, a pair, or >0.3"
    return f"Filter: a name, or {table.measure or numbers[0]} > 0.5" if numbers else "Filter: a name"


def _other(block: Block, key: str, keys: dict[int, str], sheet: PageSection) -> tuple[dict[str, Any], str]:
    """What the scripts need of a block that is no table, and the words in it that may need explaining."""
    if isinstance(block, Text):
        return {"type": "text"}, block.text
    if isinstance(block, Picture):
        least = round(_LEAST_SCALE * _PIXELS_PER_INCH * block.width)
        return {"type": "picture", "least": least, "panels": block.panels}, f"{block.caption} {block.svg.striptags()}"
    if isinstance(block, NetworkView):
        network = block.network
        in_key = [
            *network.key,
            network.measure,
            "module" if network.modules else "",
            "near-copies" if network.groups else "",
        ]
        return _network(block, keys) | {"key_of_names": key}, " ".join([block.caption, *in_key])
    assert not isinstance(block, PageTable)
    sheet.tables |= {f"{key}-index": block.index, f"{key}-drawings": block.drawings}
    about = {"type": "units", "index": f"{key}-index", "drawings": f"{key}-drawings"}
    return about | block.facts, "unit link violated dominant pcor p-value q-value"


def _network(view: NetworkView, keys: dict[int, str]) -> dict[str, Any]:
    network = view.network
    number = {name: i for i, name in enumerate(network.names)}
    strokes: dict[Stroke, int] = {}

    def stroke_number(stroke: Stroke) -> int:
        return strokes.setdefault(stroke, len(strokes))

    def end(names: str | tuple[str, ...]) -> int | list[int]:
        return [number[name] for name in names] if isinstance(names, tuple) else number[names]

    def edges(drawn: pd.DataFrame, table: PageTable | None) -> Iterator[list[Any]]:
        rows = table.rows.index.get_indexer(drawn.index) if table else []
        opacities = network.opacities(drawn["size"]).round(2).tolist()
        for edge, row, opacity in zip(drawn.itertuples(), rows, opacities, strict=True):
            yield [end(edge.a), end(edge.b), round(edge.size, 6), stroke_number(edge.stroke), int(row), opacity]

    tints = [network.tints.get(network.modules.get(name)) for name in network.names]
    numbers = np.round([view.places.real, view.places.imag, network.weights()], 4).tolist()
    sides = network.free_sides(view.places).tolist()
    return {
        "type": "network",
        "title": network.title,
        "width": round(1.1 * _PIXELS_PER_INCH * network.natural_width),
        "height": layout.HEIGHT,
        "nodes": list(zip(network.names, numbers[0], numbers[1], sides, numbers[2], tints, strict=True)),
        "edges": list(edges(network.drawn, view.table)),
        "count": len(network.edges),
        "table": keys.get(id(view.table)),
        "groups": [end(group) for group in network.groups],
        "groupEdges": list(edges(network.group_edges, view.group_table)),
        "impliedGroupEdges": list(edges(network.implied_group_edges, view.group_table)),
        "groupTable": keys.get(id(view.group_table)),
        "modules": list(network.module_key.items()),
        "moduleNumbers": [[text, end(tuple(names))] for text, names in network.module_numbers().items()],
        "key": [[words, stroke_number(stroke)] for words, stroke in network.key.items()],
        "measure": network.measure,
        "sizes": network.key_sizes,
        "strokes": [asdict(stroke) for stroke in strokes],
    }
