"""Clustered profiles of marks (Yu and others 2008)."""

from histnet_dask.analyses.profiles.options import ProfilesOptions
from histnet_dask.analyses.profiles.schema import SCHEMA
from histnet_dask.analyses.record import Analysis, within

_here = within(__name__)

ANALYSIS = Analysis(
    name="profiles",
    command="profiles",
    help="Cluster regions and marks by their profiles, and test gene sets in the clusters.",
    order=60,
    revision=3,
    options=ProfilesOptions,
    schema=SCHEMA,
    function=_here("analysis:profiles"),
    summary=_here("summary:summary"),
    figures=_here("figures:FIGURES"),
    section=_here("section:report_section"),
    methods=_here("methods:uses"),
    implied_options=_here("analysis:implied_options"),
)
