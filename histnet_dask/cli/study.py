"""Commands for a whole study: run, report, export and the demo."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from histnet_dask.cli.app import StoreArgument, command, tell
from histnet_dask.drawing.options import FigureOptions
from histnet_dask.errors import HistnetError
from histnet_dask.io.tables.options import TableOptions

Page = Annotated[Path | None, typer.Option("--output", "-o", help="The report's file, if not beside the store.")]


@command("run", TableOptions, placed=True)
def run(
    file: Annotated[Path, typer.Argument(metavar="STUDY.toml|TABLE", help="A study file, or a table to import.")],
    options: dict[str, Any],
    store: Annotated[str | None, typer.Option(help="The store, if not the study's or stores/TABLE.zarr.")] = None,
    output: Page = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check everything, and say what would run.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace what was made by hand or by another study.")] = False,
) -> None:
    """Do every step of a study that is not up to date, and write its report."""
    from histnet_dask.study.running import run_study
    from histnet_dask.study.studyfile import read_study, study_of_table

    if file.suffix.lower() == ".toml" and options:
        raise HistnetError(f"Options of import are for a table. For a study, write them under [import] in {file}.")
    study = read_study(file) if file.suffix.lower() == ".toml" else study_of_table(file, options)
    study = replace(study, store=store or study.store, report=output or study.report)
    tell(run_study(study, tell, dry_run, force))


@command("report", placed=True)
def report(store: StoreArgument, output: Page = None) -> None:
    """Write one HTML file on everything in a store."""
    from histnet_dask.study.reporting import report

    tell(f"The report is {report(store, output)}")


@command("export", FigureOptions)
def export(
    store: StoreArgument,
    result: Annotated[str, typer.Argument(metavar="RESULT", help="Such as spcn/cd4.")],
    output: Annotated[Path, typer.Option("--output", "-o", help=".graphml, .cyjs, .dot, .bif, .svg, .pdf or .png")],
    options: dict[str, Any],
    figure: Annotated[str | None, typer.Option(help="Which of the result's figures, if not its main one.")] = None,
    unit: Annotated[str | None, typer.Option(help="Draw this unit, named by its gene or one of its features.")] = None,
    groups: Annotated[
        bool, typer.Option("--groups", help="In a graph file, make each group of near-copies one node.")
    ] = False,
) -> None:
    """Write a network as a graph file, or a result as a figure."""
    from histnet_dask.study.exporting import export

    export(store, result, output, figure=figure, unit=unit, groups=groups, **options)
    tell(f"Wrote {output}")


@command("demo", placed=True)
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where its files go.")] = Path("stores/demo"),
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of the simulation.")] = 0,
) -> None:
    """Simulate a study with a known truth, run all of it, and write the report."""
    from histnet_dask.study.demo import run_demo

    run_demo(folder, seed, tell)
