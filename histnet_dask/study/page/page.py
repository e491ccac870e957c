"""Putting the page together."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from histnet_dask.clusters import progress
from histnet_dask.drawing.methods import paragraphs
from histnet_dask.drawing.references import cited_in
from histnet_dask.drawing.section import Shown
from histnet_dask.drawing.terms import terms_in
from histnet_dask.drawing.words import prose
from histnet_dask.errors import printable
from histnet_dask.store.layout import DATA_KINDS
from histnet_dask.study.kinds import KINDS
from histnet_dask.study.page.blocks import PageSection, explain_findings, sheet_of
from histnet_dask.study.page.headlines import headlines
from histnet_dask.study.page.holding import held_tables, packed
from histnet_dask.version import __version__

#: Tables are cut short only where the page would be larger.
MAX_BYTES = 15_000_000
#: Tables get so many bytes even where the figures leave fewer.
_LEAST_FOR_TABLES = 20_000
#: Around each packed table.
_TAG_BYTES = 80
_FOLDER = Path(__file__).parent
_SCRIPTS = ("dom", "held", "saving", "filter", "tables", "network", "evidence", "unit_drawing", "units", "main")


def page(title: str, entries: Sequence[Shown], evidence: dict[str, Any], notice: str = "") -> str:
    """The HTML of a report on these entries."""
    sheets = _sheets(entries)
    methods, references = _methods(entries)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, trim_blocks=True, finalize=_as_text
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    template = environment.get_template("page.html")
    parts = {
        "title": title,
        "notice": notice,
        "sheets": sheets,
        "headlines": headlines(sheets),
        "methods": methods,
        "terms_of_methods": terms_in(" ".join(methods)),
        "references": references,
        "style": Markup((_FOLDER / "page.css").read_text("utf-8")),
        "script": Markup("\n".join((_FOLDER / f"scripts/{name}.js").read_text("utf-8") for name in _SCRIPTS)),
    }
    held = {key: packed(json.dumps(own, separators=(",", ":"))) for key, own in evidence.items()}
    own_tables = {key: rows for sheet in sheets for key, rows in sheet.tables.items()}
    extra_tables = {key: rows for sheet in sheets for key, rows in sheet.extra_tables.items()}
    room = MAX_BYTES - len(template.render(held=held, **parts).encode()) - _TAG_BYTES * (len(own_tables) + 2)
    room = max(room - _TAG_BYTES * len(extra_tables), _LEAST_FOR_TABLES)
    # The sections' own tables come first, but leave the others enough for their small ones.
    own = held_tables(own_tables, int(0.97 * room))
    held |= own | held_tables(extra_tables, room - sum(map(len, own.values())))
    return template.render(held=held, **parts)


def _as_text(value: Any) -> Any:
    """Escaping leaves control characters, which HTML does not allow."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _sheets(entries: Sequence[Shown]) -> list[PageSection]:
    sheets: list[PageSection] = []
    with progress.bar("Drawing") as update:
        # Results come first, and the data that they rest on after them.
        for entry in sorted(entries, key=lambda entry: entry.kind in DATA_KINDS):
            sheets.append(sheet_of(KINDS[entry.kind].for_entry(entry.attrs).section(entry), len(sheets)))
            update(len(sheets), len(entries))
    explain_findings(sheets)
    return sheets


def _methods(entries: Sequence[Shown]) -> tuple[list[str], list[str]]:
    """A paragraph for each method that was used, and the references."""
    kinds = [KINDS[entry.kind].for_entry(entry.attrs) for entry in entries]
    uses = [use for kind, entry in zip(kinds, entries, strict=True) if kind.methods for use in kind.methods(entry)]
    ours = prose(dict.fromkeys(entry.attrs["version"] for entry in entries)) or __version__
    libraries = prose(
        f"{name} {version(name.lower())}" for name in ("NumPy", "SciPy", "Dask", "Zarr", "xarray", "Numba")
    )
    software = f"Analyses were made with histnet {ours}. This report was written with {libraries}."
    said = paragraphs(uses)
    return [*said, software], cited_in(" ".join(said))
