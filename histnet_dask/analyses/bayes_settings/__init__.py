"""Choosing the settings of a Bayesian network by their stability."""

from histnet_dask.analyses.bayes_settings.options import SettingsOptions
from histnet_dask.analyses.bayes_settings.schema import SCHEMA
from histnet_dask.analyses.record import Analysis, within

_here = within(__name__)

ANALYSIS = Analysis(
    name="settings",
    command="bayes-settings",
    help="Compare the stability of windows and numbers of levels, and leave each variable out.",
    order=50,
    revision=4,
    options=SettingsOptions,
    schema=SCHEMA,
    function=_here("settings:bayes_settings"),
    summary=_here("summary:summary"),
    figures=_here("figures:FIGURES"),
    section=_here("section:report_section"),
    methods=_here("methods:uses"),
    min_together=1,
    argument_help="Datasets, such as several windows.",
    in_studies="when asked",
)
