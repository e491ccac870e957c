"""Which of two marks or layers changes first in a time course."""

from histnet_dask.analyses.record import Analysis, within
from histnet_dask.analyses.timing.options import TimingOptions
from histnet_dask.analyses.timing.schema import SCHEMA

_here = within(__name__)

ANALYSIS = Analysis(
    name="timing",
    command="timing",
    help="Find which of two marks or layers changes first, and by how long.",
    order=55,
    revision=1,
    options=TimingOptions,
    schema=SCHEMA,
    function=_here("analysis:timing"),
    summary=_here("summary:summary"),
    figures=_here("figures:FIGURES"),
    section=_here("section:report_section"),
    methods=_here("section:uses"),
    takes=("data", "series"),
    of_experiments=True,
    argument_help="A series, or an experiment with times.",
    suggested_query=("the pairs that have an order", "pairs", 'first != ""'),
    implied_options=_here("analysis:implied_options"),
    graph=_here("summary:graph"),
)
