"""Resampled Bayesian networks (Yu and others 2008)."""

from histnet_dask.analyses.bayes.options import BayesOptions
from histnet_dask.analyses.bayes.schema import SCHEMA
from histnet_dask.analyses.record import Analysis, within

_here = within(__name__)

ANALYSIS = Analysis(
    name="bayes",
    command="bayes",
    help="Find a dataset's Bayesian network, and which of its arrows the data supports.",
    order=40,
    revision=4,
    options=BayesOptions,
    schema=SCHEMA,
    function=_here("network:bayes"),
    summary=_here("summary:summary"),
    figures=_here("figures:FIGURES"),
    section=_here("section:report_section"),
    methods=_here("methods:uses"),
    suggested_query=("the edges and their reasons", "edges", "drawn"),
    implied_options=_here("steps:implied_options"),
    graph=_here("exports:graph"),
    network=_here("figures:network_of"),
    exports={".bif": _here("exports:bif")},
    evidence_pairs=_here("section:evidence_pairs"),
    upgrade=_here("upgrade:upgrade"),
)
