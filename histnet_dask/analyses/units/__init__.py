"""Per-gene DAGs, tested on multi-omics series (Zenere and others 2022)."""

from histnet_dask.analyses.record import Analysis, within
from histnet_dask.analyses.units.options import UnitsOptions
from histnet_dask.analyses.units.schema import SCHEMA

_here = within(__name__)

ANALYSIS = Analysis(
    name="units",
    command="units",
    help="Test whether each gene's layers follow one another, and by which paths.",
    order=70,
    revision=3,
    options=UnitsOptions,
    schema=SCHEMA,
    function=_here("analysis:units"),
    from_store=_here("analysis:from_store"),
    summary=_here("summary:summary"),
    figures=_here("figures:FIGURES"),
    unit_figure=_here("unit_figure:unit_figure"),
    section=_here("section:report_section"),
    methods=_here("methods:uses"),
    upgrade=_here("upgrade:upgrade"),
    takes=("series",),
    argument_help="The series' name in the store.",
    suggested_query=("the units with a status", "units", 'status != "cannot tell"'),
)
