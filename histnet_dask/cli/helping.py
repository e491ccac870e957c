"""What --help shows: a command's options in groups, the common ones first, and an example."""

from typing import Any

from typer.core import TyperCommand

from histnet_dask.options import Placement

#: By command: a summary for the list of commands, its common options, and an example that works in the demo's folder.
ABOUT = {
    "import": (
        "Put a table of regions × variables into a store.",
        "expression samples exclude values force add",
        "my.zarr stem stem.tsv --expression mRNA",
    ),
    "count": (
        "Count reads or signal in regions.",
        "regions annotation blacklist force",
        "my.zarr samples.tsv --annotation genes.gtf",
    ),
    "import-series": (
        "Put layers of omics and their links into a store.",
        "layer links samples annotation force",
        "my.zarr course --layer rna=rna.tsv --layer protein=protein.tsv --links transcript_protein.tsv",
    ),
    "show": ("List a store's datasets and results.", "verify", "study.zarr"),
    "query": (
        "Print rows of a table, or write them to a file.",
        "where region columns sort limit output",
        "study.zarr spcn/stem/edges --where kept",
    ),
    "run": (
        "Do every step of a study, and write its report.",
        "store output expression dry_run",
        "study.toml --dry-run",
    ),
    "report": ("Write one HTML file on everything in a store.", "output", "study.zarr -o report.html"),
    "export": ("Write a graph file or a figure.", "output figure unit", "study.zarr spcn/stem -o network.svg"),
    "demo": ("Simulate a study with a known truth, and run it.", "seed", "tutorial"),
    "qc": ("Check each track's depth, noise and replicates.", "label exclude", "study.zarr stem"),
    "spcn": ("Find which marks are directly associated.", "label exclude expression covariate by", "study.zarr stem"),
    "explain": ("List what explains a pair's correlation.", "output", "study.zarr stem H3K4me1 H3K4me3"),
    "regions": ("List the regions behind an edge.", "top output", "study.zarr stem H3K4me1 H3K4me2"),
    "compare": ("Find the edges that networks share or differ in.", "label control exclude", "study.zarr stem blood"),
    "bayes": (
        "Find which edges have a direction.",
        "label exclude expression covariate trials",
        "study.zarr stem --trials 5 --null-trials 5 --as quick",
    ),
    "bayes-settings": ("Compare settings of bayes by their stability.", "label trials", "study.zarr stem --trials 2"),
    "perturb": (
        "Find what knock-outs and drugs move.",
        "label control condition targets covariate replicate",
        "study.zarr knock-outs --control wt",
    ),
    "responders": (
        "List the regions that respond most to a condition.",
        "top output",
        "study.zarr knock-outs ep300-ko H3K27ac",
    ),
    "timing": ("Find which mark or layer changes first.", "label", "study.zarr induction"),
    "profiles": ("Cluster regions by their marks.", "label gene_sets exclude", "study.zarr stem --gene-sets sets.gmt"),
    "units": (
        "Test whether each gene's layers follow one another.",
        "label covariate fdr",
        "study.zarr activation --as plain",
    ),
}


def about(command: str | None) -> tuple[str, str, str]:
    return ABOUT.get(command or "", ("", "", ""))


class GroupedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        common = about(self.name)[1].split()
        groups: dict[str, list[tuple[str, str]]] = {
            title: [] for title in ("Arguments", "Common options", "Further options", "Where it runs")
        }
        for parameter in self.get_params(ctx):
            title = "Common options" if parameter.name in common else "Further options"
            if parameter.param_type_name == "argument":
                title = "Arguments"
            elif parameter.name in Placement.model_fields:
                title = "Where it runs"
            if record := parameter.get_help_record(ctx):
                groups[title].append(record)
        for title, records in groups.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        if example := about(self.name)[2]:
            with formatter.section("Example" if self.name == "demo" else "Example, with the files of `histnet demo`"):
                formatter.write(f"  histnet {self.name} {example}\n")
