"""The demo command."""

from pathlib import Path
from typing import Annotated

import typer

from histnet_dask.cli.app import command, tell


@command("demo", placed=True)
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where its files go.")] = Path("stores/demo"),
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of the simulation.")] = 0,
) -> None:
    """Simulate a study with a known truth, and analyse it."""
    from histnet_dask.study.demo import run_demo

    for line in run_demo(folder, seed):
        tell(line)
