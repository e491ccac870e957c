"""A command for each analysis in the registry, and for each of its inspections."""

import inspect
from typing import Annotated, Any

import typer

from histnet_dask.analyses.record import Analysis, Inspection
from histnet_dask.analyses.registry import ANALYSES
from histnet_dask.cli.app import Output, StoreArgument, command, tell


def _parameter(name: str, annotation: Any, **default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, **default)


def _add_command(analysis: Analysis) -> None:
    def run(store: str, names: str | list[str], label: str | None, options: dict[str, Any]) -> None:
        from histnet_dask.drawing.words import command as typed
        from histnet_dask.study.analysing import analyse, runs_for

        runs = runs_for(analysis, store, [names] if isinstance(names, str) else names, label)
        for own, own_label in runs:
            if len(runs) > 1:
                tell(f"== {analysis.name}/{own_label}")
            result = analyse(analysis, store, own, own_label, options)
            maker = analysis.for_entry(result.attrs)
            tell(maker.summary(result))
            entry = f"{analysis.name}/{own_label}"
            if maker.suggested_query:
                what, table, where = maker.suggested_query
                query = typed("query", store, f"{entry}/{table}", "--where", where)
                tell(f"Saved as {entry}. To list {what}:\n{query}")
            else:
                tell(f"Saved as {entry}")

    several = analysis.min_together
    metavar = "NAME..." if several else "NAME"
    names = typer.Argument(metavar=metavar, help=analysis.argument_help)
    usual = "NAME-NAME" if several else "NAME"
    label = typer.Option("--as", metavar="LABEL", help=f"The result's name, if not {usual}.")
    parameters = [
        _parameter("store", StoreArgument),
        _parameter("names", Annotated[list[str] if several else str, names]),
        _parameter("label", Annotated[str | None, label], default=None),
        _parameter("options", dict),
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__doc__ = analysis.help
    command(analysis.command, analysis.options, placed=True)(run)


def _add_inspection(analysis: Analysis, inspection: Inspection) -> None:
    def run(store: str, result: str, output: Any, options: dict[str, Any], **arguments: str) -> None:
        from histnet_dask.study.inspecting import inspect_result

        if remark := inspect_result(inspection, store, f"{analysis.name}/{result}", arguments, options, output):
            tell(remark)

    helps = {"result": f"The name of the {analysis.name} result.", **inspection.arguments}
    parameters = [
        _parameter("store", StoreArgument),
        *(
            _parameter(name, Annotated[str, typer.Argument(metavar=name.upper(), help=text)])
            for name, text in helps.items()
        ),
        _parameter("output", Output, default=None),
        _parameter("options", dict),
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__doc__ = inspection.help
    command(inspection.command, inspection.options, placed=inspection.reads_rows)(run)


def add_commands() -> None:
    for analysis in ANALYSES.values():
        _add_command(analysis)
        for inspection in analysis.inspections:
            _add_inspection(analysis, inspection)
