"""Imported data."""

from histnet_dask.store.schema.declare import Kind, Table

DATA = Kind(
    "dataset",
    {
        "": Table(
            "Regions × variables, in the input's order. Each column that describes rows (ids, `chrom`, `start`, "
            "`end`, `strand`, `tss`, `length`, other text) is a coordinate along `region`. `query` prints one "
            "wide table.",
            {
                "signal": (
                    "number",
                    "(region, variable), in the smallest type that holds every value exactly",
                ),
                "variable": ("text", "The variables' names"),
                "is_count": ("bool", "Per variable: all its values are whole and not negative"),
            },
        )
    },
    result=False,
)
