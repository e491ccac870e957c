"""Commands for partial correlation networks."""

from typing import Annotated, Any

import typer

from histnet_dask.cli.app import JointLabel, Label, NameArgument, Output, StoreArgument, command, tell
from histnet_dask.options.spcn import CompareOptions, SpcnOptions

Result = Annotated[str, typer.Argument(metavar="RESULT", help="The name of an spcn result.")]
A = Annotated[str, typer.Argument(metavar="A", help="One variable of the pair.")]
B = Annotated[str, typer.Argument(metavar="B", help="The other.")]


@command("spcn", SpcnOptions, placed=True)
def spcn(store: StoreArgument, name: NameArgument, options: dict[str, Any], label: Label = None) -> None:
    """Find a dataset's sparse partial correlation network."""
    from histnet_dask.render import summaries
    from histnet_dask.study.spcn import run_spcn

    label = label or name
    tell(summaries.network(run_spcn(store, name, label, options)))
    tell(f"Saved as spcn/{label}. To list the edges:")
    tell(summaries.command("query", store, f"spcn/{label}/edges", "--where", "kept"))


@command("compare", CompareOptions, placed=True)
def compare(
    store: StoreArgument,
    names: Annotated[list[str], typer.Argument(metavar="NAME NAME...", help="Datasets or spcn results.")],
    options: dict[str, Any],
    label: JointLabel = None,
) -> None:
    """Compare networks: their overlap, consensus and differences."""
    from histnet_dask.render import summaries
    from histnet_dask.study.analyses import joint_label
    from histnet_dask.study.spcn import run_compare

    label = label or joint_label(names)
    tell(summaries.comparison(run_compare(store, names, label, options)))
    tell(f"Saved as compare/{label}. To list the consensus:")
    tell(summaries.command("query", store, f"compare/{label}/consensus", "--where", "consensus"))


@command("explain")
def explain(store: StoreArgument, result: Result, a: A, b: B, output: Output = None) -> None:
    """List what each other variable does to a pair's correlation."""
    from histnet_dask.render.tables import write_table
    from histnet_dask.stats.tables import frame
    from histnet_dask.study.spcn import explain_pair

    write_table([frame(explain_pair(store, result, a, b))], output)


@command("regions", placed=True)
def regions(
    store: StoreArgument,
    result: Result,
    a: A,
    b: B,
    top: Annotated[int, typer.Option(help="How many regions.")] = 20,
    output: Output = None,
) -> None:
    """List the regions that contribute most to a pair's partial correlation."""
    from histnet_dask.render.tables import write_table
    from histnet_dask.stats.tables import frame
    from histnet_dask.study.spcn import regions_of_pair

    found = regions_of_pair(store, result, a, b, top)
    write_table([frame(found)], output)
    tell(f"These regions contribute {float(found['contribution'].sum()):+.4f} of {found.attrs['pcor']:+.4f}.")
