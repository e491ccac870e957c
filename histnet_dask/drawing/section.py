"""What a report is made of. Only drawings are markup; the template escapes everything else."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from markupsafe import Markup
from matplotlib.figure import Figure

from histnet_dask.drawing.canvas import Sheet
from histnet_dask.drawing.networks import DrawnNetwork, within_study
from histnet_dask.drawing.words import command, prose
from histnet_dask.passes.source import Source
from histnet_dask.stats.tables import frame
from histnet_dask.store.schema.tables import Schema

#: So many pairs of a network have their explaining variables and regions on the page.
MAX_EVIDENCE = 600


@dataclass
class Shown:
    """A dataset, series or result, with what the report needs beside it."""

    store: str
    path: str
    attrs: dict[Any, Any]
    #: The result, or a dataset's description.
    tree: xr.DataTree
    schema: Schema
    #: Why it no longer is what its command would give; empty if it is.
    stale: str = ""
    data_has_changed: bool = False
    #: What its command printed.
    said: str = ""
    #: Of a dataset.
    source: Source | None = None
    #: Every entry of the report, by path.
    others: dict[str, "Shown"] = field(default_factory=dict)
    #: For each network that it has, the key of the page's evidence on its data.
    evidence: dict[str, str] = field(default_factory=dict)
    #: Where its figures put each node.
    places: dict[str, complex] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return self.path.split("/")[0]

    @property
    def name(self) -> str:
        return self.path.partition("/")[2]

    @property
    def inputs(self) -> list[str]:
        """The entries that it was made from. A result in memory has none."""
        return list(self.attrs.get("inputs", ()))

    @property
    def data(self) -> "Shown | None":
        """The dataset or series that it was made from, unless that is not at hand or has changed."""
        return self.others.get(self.inputs[0]) if self.inputs and not self.data_has_changed else None

    def has(self, table: str) -> bool:
        """Whether it has this table, with a row or more."""
        return table in self.tree.children and any(self.tree[table].sizes.values())

    def table(self, name: str) -> pd.DataFrame:
        return frame(self.tree[name])

    def query(self, table: str, *options: str) -> str:
        """The command that prints a table; none for a result that is in no store."""
        if not self.store:
            return ""
        return command("query", self.store, f"{self.path}/{table}", *options).strip()


@dataclass
class Text:
    text: str
    #: Its lines and spaces matter.
    plain: bool = False


@dataclass
class Picture:
    name: str
    caption: str
    svg: Markup
    #: In inches.
    width: float
    #: The parts that a narrow window shows one under the other, if it has any.
    panels: list[list[float]]


@dataclass
class PageTable:
    """The page holds and saves all its columns, and shows some. Those that start with _ are for the page alone."""

    title: str
    name: str
    rows: pd.DataFrame
    columns: list[str]
    meanings: dict[str, str]
    #: The command that prints the whole of it, if there is one.
    query: str = ""
    opened: bool = False
    #: The columns that say what a row is about. A filter looks in them first.
    keys: list[str] = field(default_factory=list)
    #: The column that a filter such as >0.3 is about.
    measure: str = ""
    #: Each row is a pair of variables, named by the first two keys.
    pairs: bool = False


@dataclass
class NetworkView:
    name: str
    caption: str
    network: DrawnNetwork
    places: np.ndarray
    #: Has a row for each edge.
    table: PageTable | None
    group_table: PageTable | None = None


@dataclass
class UnitFinder:
    #: The columns name, layer, units and why: all that can be searched for.
    index: PageTable
    #: The columns unit and drawing.
    drawings: PageTable
    facts: dict[str, Any]


Block = Text | Picture | PageTable | NetworkView | UnitFinder


@dataclass
class Section:
    entry: Shown
    title: str
    #: Conclusions in plain words, each with how sure it is.
    findings: list[str] = field(default_factory=list)
    #: What may spoil the result, and what to do about it.
    warnings: list[str] = field(default_factory=list)
    #: What a reader of the findings must know.
    caveat: str = ""
    blocks: list[Block] = field(default_factory=list)
    #: What the first screen says of it, if that is not its first finding.
    headline: str = ""

    def text(self, words: str, plain: bool = False) -> None:
        if words.strip():
            self.blocks.append(Text(words.strip(), plain))

    def figure(self, draw: Callable[..., Figure | None], shows: str = "") -> None:
        """`draw` takes the entry's tree. The caption is what this one `shows`, and then the docstring of `draw`."""
        with within_study(self.entry.places), io.StringIO() as file:
            if (figure := draw(self.entry.tree)) is None:
                return
            figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
            svg = file.getvalue()
        svg = re.sub(r'<g id="[\w.-]+">', "<g>", svg[svg.index("<svg") :])
        # Matplotlib's style sheet is for *, and so would reach the whole page.
        svg = re.sub(r"<style.*?</style>", "", svg, count=1, flags=re.DOTALL)
        svg = svg.replace("<svg", '<svg stroke-linejoin="round"', 1)
        caption = " ".join(f"{shows} {draw.__doc__ or ''}".split())
        panels = figure.panels() if isinstance(figure, Sheet) else []
        self.blocks.append(Picture(draw.__name__, caption, Markup(svg), figure.get_figwidth(), panels))

    def network(
        self, name: str, network: DrawnNetwork, caption: str, table: PageTable | None, groups: PageTable | None = None
    ) -> None:
        """A network to explore, above the `table` that has its edges."""
        with within_study(self.entry.places):
            view = NetworkView(name, caption, network, network.places(), table, groups)
        above = next((i for i, block in enumerate(self.blocks) if block is table), len(self.blocks))
        self.blocks.insert(above, view)

    def table(
        self, title: str, name: str, rows: pd.DataFrame | None = None, columns: Sequence[str] = (), **how: Any
    ) -> PageTable | None:
        """Rows of the entry's table `name`, by default all. `how` sets further fields of `Table`."""
        if rows is None and self.entry.has(name):
            rows = self.entry.table(name)
        if rows is None or not len(rows):
            return None
        declared = self.entry.schema.get(name)
        meanings = {column: about[1] for column, about in declared.columns.items()} if declared else {}
        meanings = {column: words.replace("`", "") for column, words in (meanings | how.pop("meanings", {})).items()}
        shown = [c for c in columns or rows.columns if c in rows and not c.startswith("_") and _is_filled(rows[c])]
        how.setdefault("opened", len(rows) <= 12)
        how.setdefault("keys", shown[:1])
        query = self.entry.query(name) if declared else ""
        self.blocks.append(table := PageTable(title, name, rows, shown, meanings, query, **how))
        return table

    def pairs(
        self, title: str, name: str, rows: pd.DataFrame, columns: Sequence[str], why: Any = "", **how: Any
    ) -> PageTable | None:
        """A table whose rows can be chosen for their evidence. Its first two `columns` name the pair.

        `why` is each row's verdict, with a blank such as {pcor} for any of its cells. A column `_link` has the sign
        between the two names, and `_networks` the networks whose data to show, joined by `;`.
        """
        return self.table(title, name, rows.assign(_why=why), columns, keys=list(columns[:2]), pairs=True, **how)


def _is_filled(column: pd.Series) -> bool:
    return bool(column.notna().any() and (column.dtype.kind in "biuf" or (column != "").any()))


def most_alike(correlations: pd.DataFrame) -> str:
    """Of a table with the columns a, b and cor."""
    known = correlations.dropna(subset="cor").sort_values("cor", kind="stable")
    if not len(known):
        return ""
    least, most = known.iloc[0], known.iloc[-1]
    said = f"{most.a} and {most.b} are the most alike ({most.cor:.2f})"
    return f"{said}, and {least.a} and {least.b} the least ({least.cor:.2f})." if len(known) > 1 else f"{said}."


def pairs(edges: pd.DataFrame, ends: tuple[str, str] = ("a", "b"), link: str = "–", most: int = 3) -> str:
    """The first few edges, in a sentence."""
    return prose(f"{a} {link} {b}" for a, b in edges[list(ends)][:most].values)
