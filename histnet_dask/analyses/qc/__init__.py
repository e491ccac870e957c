"""Quality control: whether each track can be trusted."""

from histnet_dask.analyses.qc.schema import SCHEMA
from histnet_dask.analyses.record import Analysis, within
from histnet_dask.options import Adjusting

_here = within(__name__)

ANALYSIS = Analysis(
    name="qc",
    command="qc",
    help="Check each track: its depth, its noise, and how it agrees with its replicates and the input.",
    order=10,
    revision=3,
    options=Adjusting,
    schema=SCHEMA,
    function=_here("analysis:qc"),
    summary=_here("summary:summary"),
    figures=_here("figures:FIGURES"),
    section=_here("section:report_section"),
    methods=_here("section:uses"),
    suggested_query=("the tracks in doubt", "tracks", 'verdict != "pass"'),
    in_studies="always",
    implied_options=_here("analysis:implied_options"),
)
