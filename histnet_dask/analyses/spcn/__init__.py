"""Sparse partial correlation networks (Lasserre, Chung and Vingron 2013)."""

from histnet_dask.analyses.record import Analysis, Inspection, within
from histnet_dask.analyses.spcn.options import RegionsOptions, SpcnOptions
from histnet_dask.analyses.spcn.schema import SCHEMA

_here = within(__name__)
_PAIR = {"a": "One variable of the pair.", "b": "The other."}

ANALYSIS = Analysis(
    name="spcn",
    command="spcn",
    help="Find a dataset's sparse partial correlation network.",
    order=20,
    revision=4,
    options=SpcnOptions,
    schema=SCHEMA,
    function=_here("network:spcn"),
    summary=_here("summary:summary"),
    figures=_here("figures:FIGURES"),
    section=_here("section:report_section"),
    methods=_here("methods:uses"),
    suggested_query=("the edges", "edges", "kept"),
    graph=_here("summary:graph"),
    graph_of_groups=_here("summary:graph_of_groups"),
    network=_here("figures:network_of"),
    evidence_pairs=_here("section:evidence_pairs"),
    upgrade=_here("upgrade:upgrade"),
    functions={"explain": _here("evidence:explain"), "top_regions": _here("evidence:top_regions")},
    inspections=(
        Inspection(
            "explain",
            "List what each other variable does to a pair's correlation.",
            _PAIR,
            _here("inspections:explain_pair"),
        ),
        Inspection(
            "regions",
            "List the regions that contribute most to a pair's partial correlation.",
            _PAIR,
            _here("inspections:regions_of_pair"),
            RegionsOptions,
            reads_rows=True,
        ),
    ),
)
