"""The application, and how a set of options becomes a command's flags."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from histnet_dask.cli import logs
from histnet_dask.cli.failures import require_address_space
from histnet_dask.cli.failures import tell as tell
from histnet_dask.cli.helping import GroupedCommand, about
from histnet_dask.clusters import progress
from histnet_dask.clusters.clients import on_demand
from histnet_dask.clusters.schedulers import placed as place_graphs
from histnet_dask.options import Options, Placement, flag
from histnet_dask.paths import user_path
from histnet_dask.version import __version__

app = typer.Typer(
    help="Networks among histone marks, expression and proteins.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StoreArgument = Annotated[str, typer.Argument(metavar="STORE", help="The study's store: a folder such as study.zarr.")]
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The dataset's name in the store.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write a .tsv, .csv, .parquet, .bed or .bedGraph file.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace data of this name.")]


def _verbose(asked: bool) -> None:
    if asked:
        logs.show()


_Verbose = Annotated[
    bool, typer.Option("--verbose", "-v", callback=_verbose, is_eager=True, help="Show logs and tracebacks.")
]


def _version(asked: bool) -> None:
    if asked:
        print(f"histnet {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
    verbose: _Verbose = False,
) -> None:
    progress.wanted.set(True)


def _bare(kind: Any) -> Any:
    """A type without its validators."""
    return get_args(kind)[0] if get_origin(kind) is Annotated else kind


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    """A flag that is None unless it is given, so that defaults and bounds stay with the declaration."""
    kind: Any = field.annotation
    while get_origin(kind) in (Union, UnionType):
        kind = _bare(get_args(kind)[0])
    metavar = None
    spelling = flag(name)
    if get_origin(kind) is Literal:
        metavar = "|".join(get_args(kind))
        kind = str
    elif get_origin(kind) is tuple:
        each = _bare(get_args(kind)[0])
        kind = list[each]  # type: ignore[valid-type]
        metavar = f"<{each.__name__.lower()}>"
    elif kind is bool and field.default is not False:
        spelling += f"/--no-{spelling[2:]}"
    usual = ", ".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
    default = "" if usual in (None, "") or usual is False else f"  [default: {usual}]"
    option = typer.Option(spelling, metavar=metavar, help=f"{field.description}{default}", show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def _at_home(value: Any) -> Any:
    """A shell leaves the ~ of --output=~/x and of a quoted path as it is."""
    return user_path(value) if isinstance(value, Path) else value


def command(
    name: str, options: type[Options] = Options, placed: bool = False
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Registers a command with a flag for each of `options`. Those given reach it as its argument `options`.

    A `placed` command also takes the flags of Placement, and runs where they say.
    """

    def register(function: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(function)
        fields = options.model_fields | (Placement.model_fields if placed else {})

        @wraps(function)
        def invoke(verbose: bool, **arguments: Any) -> None:
            require_address_space()
            arguments = {key: _at_home(value) for key, value in arguments.items()}
            given = {key: value for key in fields if (value := arguments.pop(key)) is not None}
            placement = Placement.parse({key: given.pop(key) for key in Placement.model_fields if key in given})
            if "options" in signature.parameters:
                options.parse(given)
                arguments["options"] = given
            with on_demand(place_graphs(placement)):
                function(**arguments)

        declared = [parameter for parameter in signature.parameters.values() if parameter.name != "options"]
        flags = [_flag(key, field) for key, field in fields.items()]
        verbose = inspect.Parameter("verbose", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_Verbose)
        parameters = [*declared, *flags, verbose]
        invoke.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return app.command(name, cls=GroupedCommand, short_help=about(name)[0])(invoke)

    return register
