"""What knock-outs, degrons and drugs do to the marks, and the directions that this shows."""

from histnet_dask.analyses.perturb.options import PerturbOptions, RespondersOptions
from histnet_dask.analyses.perturb.schema import SCHEMA
from histnet_dask.analyses.record import Analysis, Inspection, within

_here = within(__name__)

ANALYSIS = Analysis(
    name="perturb",
    command="perturb",
    help="Find what each perturbation moves, and which mark acts on which.",
    order=50,
    revision=1,
    options=PerturbOptions,
    schema=SCHEMA,
    function=_here("analysis:perturb"),
    summary=_here("summary:summary"),
    figures=_here("figures:FIGURES"),
    section=_here("section:report_section"),
    methods=_here("section:uses"),
    of_experiments=True,
    argument_help="An experiment with conditions, or a dataset whose rows are samples.",
    suggested_query=("what moved", "effects", "moved"),
    implied_options=_here("steps:implied_options"),
    graph=_here("summary:graph"),
    network=_here("figures:network_of"),
    functions={"responders": _here("responders:responders")},
    inspections=(
        Inspection(
            "responders",
            "List the regions where a mark responds most to a condition.",
            {"condition": "The condition.", "mark": "The mark."},
            _here("steps:responders_of"),
            RespondersOptions,
            reads_rows=True,
        ),
    ),
)
