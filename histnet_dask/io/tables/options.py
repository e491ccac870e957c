"""Options for reading tables."""

from typing import Literal

from pydantic import Field

from histnet_dask.options import KindOptions, Names, Table


class TableOptions(KindOptions):
    id: str | None = Field(None, description="The column of row ids; by default the first that looks like it.")
    expression: str | None = Field(None, description="The variable that is expression.")
    exclude: Names = Field((), description="Leave this column out. Repeat for more.")
    label: Names = Field((), description="Keep this column as a description of rows. Repeat for more.")
    variable: Names = Field((), description="Take this column as a variable, whatever its name.")
    values: str | None = Field(
        None, description="Take only the columns of values that match this pattern, such as 'TPM_*'; '*' takes all."
    )
    no_value: Literal["missing", "zero"] | None = Field(
        None, description="What a dot, a dash or n.d. stands for among numbers."
    )
    control: Names = Field((), description="This variable is a control, such as the input. Repeat for more.")
    samples: Table | None = Field(
        None,
        description="A sheet of the table's columns: column, mark, and perhaps replicate, condition, time and role.",
    )
    coordinates: Table | None = Field(
        None, description="A BED file or a table with the rows' coordinates, matched by id or else by order."
    )
    replicates: Literal["pool", "separate"] = Field(
        "pool", description="Whether columns named like H3K4me3_rep1, _REP2 or .R1 are replicates of one mark."
    )
    per_kb: bool = Field(False, description="Store counts, and nothing else, over their region's length in kb.")
    names: Names = Field(
        (), description="Names for the last columns, or for all, between commas: for a table with no header."
    )
    bin_size: int = Field(200, ge=1, description="The length of ChromHMM's bins, which its files do not give.")
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, where the numbers leave it in doubt."
    )
