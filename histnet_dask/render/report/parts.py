"""What a report is made of. Only drawings are markup; the template escapes everything else."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from markupsafe import Markup
from matplotlib.figure import Figure

from histnet_dask.render.summaries import command
from histnet_dask.stats.tables import frame
from histnet_dask.store.schema import KINDS

MOST_ROWS = 350


@dataclass
class Entry:
    """A dataset, series or result, with what the report needs beside it."""

    store: str
    path: str
    attrs: dict[Any, Any]
    #: The result, or a dataset's description.
    tree: xr.DataTree
    stale: list[str] = field(default_factory=list)
    #: Entries that it is shown with: an spcn result of the same data, or a result's series.
    beside: "Entry | None" = None
    #: For a network, keys of the page's evidence, each with the name of its data.
    evidence: dict[str, str] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return self.path.split("/")[0]

    @property
    def name(self) -> str:
        return self.path.split("/")[1]

    def table(self, name: str) -> pd.DataFrame:
        return frame(self.tree[name])


def shown(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e15 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


@dataclass
class Section:
    entry: Entry
    title: str
    #: In plain words, for the top of the page.
    findings: list[str] = field(default_factory=list)
    blocks: list[dict[str, Any]] = field(default_factory=list)
    #: For each group of edges that can be chosen, each edge's ends and numbers.
    edges: dict[str, dict[str, Any]] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)

    def text(self, words: str, plain: bool = False) -> None:
        self.blocks.append({"type": "plain" if plain else "text", "text": words})

    def choosable(self, group: str, edges: pd.DataFrame, ends: tuple[str, str], columns: Sequence[str]) -> None:
        self.edges[group] = {
            str(label): {"ends": [row[end] for end in ends], "numbers": [[name, shown(row[name])] for name in columns]}
            for label, row in zip(edges.index, edges.to_dict("records"), strict=True)
        }

    def figure(self, draw: Callable[..., Figure | None], group: str = "") -> None:
        if (figure := draw(self.entry.tree)) is None:
            return
        # The browser sets the text, in its own fonts.
        with warnings.catch_warnings(), io.StringIO() as file:
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
            svg = file.getvalue()
        svg = re.sub(r'<g id="edge-(\d+)">', r'<g class="edge" data-edge="\1">', svg[svg.index("<svg") :])
        svg = re.sub(r'<g id="[\w.]+">', "<g>", svg)
        caption = " ".join((draw.__doc__ or "").split()) + " Choose an edge for its evidence." * bool(
            self.edges.get(group)
        )
        self.blocks.append({"type": "figure", "svg": Markup(svg), "caption": caption, "group": group})

    def table(
        self, title: str, name: str, rows: pd.DataFrame | None = None, columns: Sequence[str] = (), group: str = ""
    ) -> None:
        """Rows of the entry's table `name`, by default all. A long one is cut short, and says how to get the rest."""
        if rows is None and name not in self.entry.tree.children:
            return
        rows = self.entry.table(name) if rows is None else rows
        declared, head = KINDS[self.entry.kind].tables.get(name), rows[:MOST_ROWS][list(columns or rows.columns)]
        meanings = {column: about[1].replace("`", "") for column, about in declared.columns.items()} if declared else {}
        labels = [str(label) if str(label) in self.edges.get(group, ()) else "" for label in head.index]
        self.blocks.append(
            {
                "type": "table",
                "title": title,
                "count": len(rows),
                "columns": [(column, meanings.get(column, ""), head[column].dtype.kind in "iuf") for column in head],
                "rows": list(
                    zip(labels, ([shown(v) for v in row] for row in head.itertuples(index=False)), strict=True)
                ),
                "query": command("query", self.entry.store, f"{self.entry.path}/{name}").strip() if declared else "",
                "group": group,
            }
        )


def pairs(edges: pd.DataFrame, ends: tuple[str, str] = ("a", "b"), link: str = "–", most: int = 3) -> str:
    """The first few edges, in a sentence."""
    return ", ".join(f"{a} {link} {b}" for a, b in edges[list(ends)][:most].itertuples(index=False))
