"""Options of reading a multi-omics series."""

from typing import Literal

from pydantic import Field

from histnet_dask.options import File, Names, Options, Table, Tables


class SeriesOptions(Options):
    links: Tables = Field((), description="A table that links two adjacent layers. Repeat for more.")
    samples: Table | None = Field(
        None, description="A sheet of sample, time and replicate or subject; also condition, layer and covariates."
    )
    condition: Names = Field(
        (), description="The sheet's column that tells conditions apart, such as sex; repeat for more. Or 'none'."
    )
    pool: Names = Field(
        (), description="Sum the cells or samples that are alike in this column of the sheet. Repeat for more."
    )
    parallel: Names = Field(
        (), description="A first layer that is one of several parents of the next, such as a mark. Repeat for each."
    )
    samples_in: Literal["auto", "columns", "rows"] = Field(
        "auto", description="Where the layers' tables have their samples, if their names leave it in doubt."
    )
    genes: Table | None = Field(
        None, description="A table of the last layer's transcripts and their genes: each gene's form one unit."
    )
    annotation: File | None = Field(
        None,
        description="GTF, GFF3, BED12, refGene or refFlat: links peaks by their places, and proteins by their genes.",
    )
    distance: int = Field(3000, ge=0, description="Without --links, a peak is linked to the TSSs within so many bases.")
    id_map: Tables = Field((), description="A table of each gene's names, for layers with different kinds of id.")
    exclude: Names = Field((), description="Leave this column out of the layers that have it. Repeat for more.")
    values: Names = Field(
        (), description="A layer's columns of values, as a pattern: 'protein=Area *'. Repeat for more layers."
    )
    no_value: Literal["missing", "zero"] | None = Field(
        None, description="What a dot, a dash or n.d. stands for among numbers."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, where the numbers leave it in doubt."
    )
