"""What the rest of histnet knows of an analysis. Making a record loads no numerical library."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal

from histnet_dask.options import Options
from histnet_dask.store.schema.tables import Schema


@dataclass(frozen=True)
class Lazy:
    """A function or a value, as "module:name", that is imported when it is first needed."""

    name: str

    def load(self) -> Any:
        return resolve_name(self.name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.load()(*arguments, **keywords)


def within(package: str) -> Callable[[str], Lazy]:
    """Gives the Lazy of a "module:name" in this package."""
    return lambda name: Lazy(f"{package}.{name}")


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A kind of entry in a store, and how it is shown."""

    #: Its entries are NAME/LABEL.
    name: str
    #: Kinds are run, listed and reported in the order of these numbers.
    order: int
    schema: Schema
    #: Takes a `Shown` entry, and gives its `Section` of the report.
    section: Lazy
    #: A list of functions that each draw a figure of the entry. The first is its main one.
    figures: Lazy | None = None
    #: Takes a `Shown` entry, and gives the `MethodUse`s for the report's methods.
    methods: Lazy | None = None

    def for_entry(self, attrs: Mapping[Any, Any]) -> "Kind":
        """The record that shows an entry with these attributes."""
        return self


@dataclass(frozen=True, kw_only=True)
class Analysis(Kind):
    #: `histnet COMMAND`, and the section [COMMAND] of a study. With _ for -, it is the function's name in Python.
    command: str
    help: str
    options: type[Options]
    #: Raise it whenever the same data and options give another result. Studies then run the step again.
    revision: int
    #: Takes data and options, and gives the result. Decorate it with `analysis_function`.
    function: Lazy
    #: Takes the result, and gives a few lines for the terminal.
    summary: Lazy

    #: The kinds of entry that its arguments can name. A study runs it on all of the first kind by default.
    takes: tuple[str, ...] = ("data",)
    #: For an analysis of several entries together: the fewest that it takes.
    min_together: int | None = None
    #: Whether it takes an experiment whole, as its datasets by name, and not each of them in turn.
    of_experiments: bool = False
    #: What its arguments are, for the command's help.
    argument_help: str = "The dataset's name in the store, or an experiment's for each of its datasets."
    #: The query to suggest after a run: what it lists, the table, and the condition.
    suggested_query: tuple[str, str, str] | None = None
    #: Takes `Inputs`, the names and the options, where `function` cannot simply be given those entries.
    from_store: Lazy | None = None

    #: A study that names no analysis runs the "implied" ones. Every study runs those that are run "always".
    in_studies: Literal["implied", "always", "when asked"] = "implied"
    #: Takes `Inputs` and the names. Gives the options of a step that nobody asked for, or raises `NotApplicable`.
    implied_options: Lazy | None = None

    #: Takes the result, and gives the `Graph` for graph files.
    graph: Lazy | None = None
    #: The same, with each group of near-copies as one node.
    graph_of_groups: Lazy | None = None
    #: Takes the result, and gives its `Network`. All those of a study share one layout.
    network: Lazy | None = None
    #: Takes the result, its series and a name, and draws that unit.
    unit_figure: Lazy | None = None
    #: Further files that it exports, by their ending. Each takes the result, and gives the file's text.
    exports: dict[str, Lazy] = field(default_factory=dict)
    #: Takes the result, and gives the pairs (columns a and b) whose evidence the report holds.
    evidence_pairs: Lazy | None = None
    #: Takes a stored result of the first revision, and gives it the tables and columns that showing it needs.
    upgrade: Lazy | None = None
    #: Further functions for Python users, by name.
    functions: dict[str, Lazy] = field(default_factory=dict)
    #: Further commands that each print a table about one result.
    inspections: tuple["Inspection", ...] = ()
    #: Stands in for this record where the arguments are results of the kind that it `takes`. Its results say so in
    #: their attribute `variant`.
    variant: "Analysis | None" = None

    def for_entry(self, attrs: Mapping[Any, Any]) -> "Analysis":
        return self.variant if self.variant and attrs.get("variant") == self.variant.takes[0] else self

    def for_names(self, names: Sequence[str], entries: Collection[str]) -> "Analysis":
        """The record that takes these arguments: KIND/NAME, or names that only the variant's kind of entry has."""
        if self.variant is None:
            return self
        prefix = f"{self.variant.takes[0]}/"
        spelt_out = any(name.startswith(prefix) for name in names)
        ours = any(f"{kind}/{name}" in entries for kind in self.takes for name in names)
        theirs = any(prefix + name in entries for name in names)
        return self.variant if spelt_out or (theirs and not ours) else self


@dataclass(frozen=True)
class Inspection:
    """`histnet COMMAND STORE RESULT ARGUMENT...`"""

    command: str
    help: str
    #: Each argument's help, by name.
    arguments: dict[str, str]
    #: Takes `Inputs`, the result's entry, the arguments and the options. Gives a table, and a remark on it.
    function: Lazy
    options: type[Options] = Options
    #: Whether it passes over the data, and so can use a cluster.
    reads_rows: bool = False


class NotApplicable(Exception):
    """The reason why a study skips an analysis that it was not asked for. With none, it is skipped in silence."""
