"""Options of timing."""

from pydantic import Field

from histnet_dask.options import AnalysisOptions, Names


class TimingOptions(AnalysisOptions):
    exclude: Names = Field((), description="Leave this mark or layer out. Repeat for more.")
    where: str | None = Field(None, description="Of an experiment, use only the regions for which this holds at first.")
