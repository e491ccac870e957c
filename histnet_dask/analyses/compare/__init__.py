"""Comparing the networks of several datasets or settings."""

from histnet_dask.analyses.compare.arrows import OF_ARROWS
from histnet_dask.analyses.compare.options import CompareOptions
from histnet_dask.analyses.compare.schema import SCHEMA
from histnet_dask.analyses.record import Analysis, within

_here = within(__name__)

ANALYSIS = Analysis(
    name="compare",
    command="compare",
    help="Compare networks: their overlap, consensus and differences.",
    order=30,
    revision=4,
    options=CompareOptions,
    schema=SCHEMA,
    function=_here("comparison:compare"),
    summary=_here("summary:summary"),
    figures=_here("figures:FIGURES"),
    section=_here("section:report_section"),
    methods=_here("methods:uses"),
    takes=("data", "spcn"),
    min_together=2,
    argument_help="An experiment; datasets or spcn results; or, to compare their arrows, bayes/NAME for each.",
    suggested_query=("the consensus", "consensus", "consensus"),
    from_store=_here("steps:from_store"),
    implied_options=_here("steps:implied_options"),
    variant=OF_ARROWS,
    upgrade=_here("upgrade:upgrade"),
    graph=_here("summary:graph"),
    network=_here("figures:network_of"),
    evidence_pairs=_here("section:evidence_pairs"),
)
