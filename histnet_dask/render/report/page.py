"""Putting the page together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from histnet_dask.compute import progress
from histnet_dask.render.report import bayes, data, networks, profiles, units
from histnet_dask.render.report.methods import methods
from histnet_dask.render.report.parts import Entry

_SECTIONS = {
    "spcn": networks.network,
    "compare": networks.comparison,
    "bayes": bayes.network,
    "settings": bayes.settings,
    "profiles": profiles.clusters,
    "data": data.dataset,
    "series": data.series,
}


def page(title: str, entries: Sequence[Entry], evidence: dict[str, Any], notice: str = "") -> str:
    """The HTML of a report on these entries."""
    sections, budget = [], units.MOST_VALUES // max(1, sum(entry.kind == "units" for entry in entries))
    with progress.bar("Drawing") as update:
        # Results come first, and the data that they rest on after them.
        for entry in sorted(entries, key=lambda entry: entry.kind in ("data", "series")):
            sections.append(units.units(entry, budget) if entry.kind == "units" else _SECTIONS[entry.kind](entry))
            update(len(sections), len(entries))
    held = {
        "evidence": evidence,
        "sections": [
            {"edges": s.edges, "meanings": s.meanings, "evidence": s.entry.evidence, "browser": s.data}
            for s in sections
        ],
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    paragraphs, references = methods(entries)
    parts = {"sections": sections, "data": held, "methods": paragraphs, "references": references}
    return environment.get_template("page.html").render(title=title, notice=notice, **parts)


def has_notice(path: Path, notice: str) -> bool:
    """Whether a page that was written earlier has this notice, or has none where it is empty."""
    return Markup('<p id="notice" class="notice">{}</p>').format(notice) in path.read_text("utf-8", "replace")
