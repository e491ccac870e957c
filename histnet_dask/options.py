"""Options are declared once, for Python, the command line, study files and the reference."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Protocol, Self, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationError,
    ValidationInfo,
)

from histnet_dask.errors import HistnetError, unknown
from histnet_dask.paths import user_path

#: A column of such a name says how samples were handled, and nothing of their biology.
TECHNICAL = re.compile(
    r"(.*[\W_]|seq|lib|library)?(batch|plate|lane|run|plex|flow[\W_]?cell)[\W_]?(id|name|number|no|barcode|\d)?",
    re.IGNORECASE,
)


class DataFrame(Protocol):
    """Of pandas or Dask. These protocols name the types without importing their libraries."""

    @property
    def columns(self) -> Any: ...


class AnnData(Protocol):
    @property
    def obs_names(self) -> Any: ...


class ArrowStream(Protocol):
    """Such as a pyarrow Table or a polars DataFrame."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


#: What a caller may give for a table.
TableLike: TypeAlias = str | os.PathLike[str] | DataFrame | ArrowStream | AnnData


def _library(data: object) -> str | None:
    """Whose table it is. Told from its classes' names, so that no library is imported just to ask."""
    classes = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(data).__mro__}
    for library in ("pandas", "dask"):
        if classes & {(library, "DataFrame"), (library, "Series")}:
            return library
    if ("anndata", "AnnData") in classes:
        return "anndata"
    return "arrow" if hasattr(type(data), "__arrow_c_stream__") else None


def is_frame(data: object) -> bool:
    return _library(data) is not None


def not_a_table(data: object) -> str:
    return f"must be a path, a pandas or Dask DataFrame, an Arrow frame or an AnnData, not {type(data).__name__}"


class InMemory:
    """A frame that stands where a table's path would. Messages and stored options call it by its `name`."""

    def __init__(self, data: Any, role: str = "") -> None:
        self.data = data
        self.library = _library(data)
        kind = type(data).__name__
        self.name = f"<{kind} for {role}>" if role else f"<{kind}>"

    def __str__(self) -> str:
        return self.name


TableSource: TypeAlias = Path | InMemory


def _several(value: Any) -> Any:
    value = str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value
    return (value,) if isinstance(value, str | os.PathLike | InMemory) or is_frame(value) else value


def _file(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("it should be a file's path")
    return user_path(value)


def _column_or_file(value: Any) -> str | Path:
    of_files = r"[/\\]|\.(bed|bb|bigbed|(narrow|broad|gapped)peak|txt|tsv|csv|gz|bgz)$"
    is_name = isinstance(value, str) and not re.search(of_files, value, re.IGNORECASE)
    return value if is_name else _file(value)


def _table(value: Any, info: ValidationInfo) -> TableSource:
    if isinstance(value, InMemory):
        return value
    if is_frame(value):
        return InMemory(value, info.field_name or "")
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"it {not_a_table(value)}")
    return _file(value)


def _dumped(table: TableSource, info: SerializationInfo) -> Any:
    return str(table) if info.mode_is_json() else table


def _pairs(value: Any) -> Any:
    return tuple(f"{key}={own}" for key, own in value.items()) if isinstance(value, Mapping) else _several(value)


#: Each as NAME=VALUE. Python and studies can give a mapping.
Pairs = Annotated[tuple[str, ...], BeforeValidator(_pairs)]
Names = Annotated[tuple[str, ...], BeforeValidator(_several)]
#: A user's file. A study gives it relative to itself, and ~ is the home folder.
File = Annotated[Path, PlainValidator(_file), PlainSerializer(_dumped)]
Files = Annotated[tuple[File, ...], BeforeValidator(_several)]
#: A column's name, or a BED file.
ColumnOrFile = Annotated[str | Path, PlainValidator(_column_or_file), PlainSerializer(_dumped)]
#: A file that is a table, for which Python may give a frame. To the command line and to studies it is a path.
if TYPE_CHECKING:
    Table: TypeAlias = TableSource
else:
    Table = Annotated[Path, PlainValidator(_table), PlainSerializer(_dumped)]
Tables = Annotated[tuple[Table, ...], BeforeValidator(_several)]


def flag(name: str) -> str:
    """An option's spelling on the command line."""
    return "--" + name.replace("_", "-")


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    #: What `preset="paper"` changes, beside what it does in the classes above. An option given by name wins over it.
    paper: ClassVar[dict[str, Any]] = {}

    @classmethod
    def spelt(cls, name: str) -> str:
        """An option as its user writes it, up to its value."""
        return flag(name)

    @classmethod
    def paper_options(cls) -> dict[str, Any]:
        return {name: value for base in reversed(cls.__mro__) for name, value in vars(base).get("paper", {}).items()}

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        """The checked options. An unknown name or a value out of bounds is a HistnetError."""
        for name in given.keys() - cls.model_fields.keys():
            raise unknown("option", name, cls.model_fields, "This step")
        try:
            return cls(**(cls.paper_options() | given if given.get("preset") == "paper" else given))
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            if first["type"] == "missing":
                raise HistnetError(f"{first['loc'][0]} is missing.") from None
            shown = InMemory(first["input"]) if is_frame(first["input"]) else first["input"]
            place = f"{cls.spelt(str(first['loc'][0]))} {shown} is not valid: " if first["loc"] else ""
            raise HistnetError(f"{place}{reason}.") from None

    def as_json(self) -> dict[str, Any]:
        """The options as an entry records them."""
        return self.model_dump(mode="json")


class KindOptions(Options):
    """Of both readers of tracks."""

    kind: Pairs = Field(
        (),
        description="TRACK=KIND: take a track, a mark or a pattern such as 'H3*' as counts, signal, peaks, levels or "
        "fraction. Repeat for more.",
    )


class AnalysisOptions(Options):
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of every random choice.")
    preset: Literal["default", "paper"] = Field(
        "default", description="'paper' takes the paper's way wherever our default differs from it."
    )


class Cleaning(AnalysisOptions):
    """Which rows and values of regions × variables an analysis takes."""

    paper: ClassVar[dict[str, Any]] = {"artefacts": "keep", "lengths": "ignore"}

    exclude: Names = Field((), description="Leave this variable out. Repeat for more.")
    expression: str | None = Field(None, description="The variable that is expression, if not the one named on import.")
    where: str | None = Field(
        None, description="Use only the rows for which this holds, such as \"chrom != 'chrY' and DNase > 5\"."
    )
    artefacts: Literal["drop", "keep"] = Field(
        "drop", description="Rows that are blacklisted, unmappable, of organelles, or few and dominating."
    )
    lengths: Literal["divide", "ignore"] = Field(
        "divide", description="Whether raw counts in regions of unequal length are divided by it."
    )
    trust_labels: bool = Field(False, description="Go on although a replicate looks like another mark.")

    @property
    def keeps_gaps(self) -> bool:
        return False

    def held(self, variables: Sequence[str]) -> list[str]:
        """Those of a dataset's variables that are covariates, and so are not analysed."""
        return []


class Adjusting(Cleaning):
    """What is taken out of all variables."""

    paper: ClassVar[dict[str, Any]] = {"shared": "keep"}

    covariate: Names = Field(
        (), description="Hold this column fixed, such as a cell line or GC content. Repeat for more."
    )
    shared: Literal["remove", "keep"] = Field(
        "remove",
        description="Whether to take out what all tracks share: copy number, a column such as plate, a batch of "
        "replicates, and the noise of one input.",
    )

    def held(self, variables: Sequence[str]) -> list[str]:
        technical = filter(TECHNICAL.fullmatch, variables) if self.shared == "remove" else ()
        return sorted({*technical, *self.covariate} & set(variables))


class Selection(Adjusting):
    """Options of an analysis that resamples rows."""

    paper: ClassVar[dict[str, Any]] = {"gaps": "drop"}

    gaps: Literal["keep", "drop"] = Field("keep", description="Whether rows with a missing value are used.")
    blocks: str = Field(
        "auto",
        description="Which rows stay together when resampling: auto, rows (each alone), id, "
        "a length such as 500kb, run:N (N adjacent rows), or a column that describes rows.",
    )

    @property
    def keeps_gaps(self) -> bool:
        return self.gaps == "keep"


class Placement(Options):
    """Where the graphs run. Nothing here changes a result."""

    workers: int | None = Field(
        None, ge=1, le=1024, description="Start this many worker processes, on loopback with TLS."
    )
    scheduler: str | None = Field(None, description="Use the Dask scheduler at this address.")
    cluster: File | None = Field(None, description="Start the cluster that this TOML file describes, local or of jobs.")
    dashboard: int | None = Field(
        None, ge=1024, le=65535, description="Show Dask's dashboard at this port of 127.0.0.1, while the command runs."
    )
    performance_report: File | None = Field(None, description="Write Dask's report on the tasks to this HTML file.")
