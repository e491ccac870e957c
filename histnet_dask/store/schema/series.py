"""Multi-omics series."""

from histnet_dask.store.schema.tables import Table

SERIES = {
    "LAYER": Table(
        "One group per layer, with the values as given. `query` prints it as a wide table.",
        {
            "feature": ("text", "Ids, which need differ only within the layer"),
            "unit": ("text", "In the last layer: the unit that the feature belongs to"),
            "mark": ("text", "In the layer `marks`, of `--parallel` ones: the feature's mark"),
            "value": ("float", "(feature, sample)"),
            "sample": ("text", "The samples' names in the layer's file"),
            "time": ("float", "Per sample, in hours where it had a unit. Missing in a cohort"),
            "replicate": ("text", "Per sample: its replicate or subject"),
            "condition": ("text", "Per sample, in a series that has conditions"),
        },
    ),
    "links": Table(
        "The edges between adjacent layers.",
        {
            "layer": ("text", "The earlier layer"),
            "source": ("text", "A feature of it"),
            "target": ("text", "A feature of the next"),
            "distance": ("float", "In bases, if the table of links or the places of the two give any"),
        },
    ),
    "covariates": Table(
        "The further columns of the sample sheet, if it has any.",
        {
            "layer": ("text", "A layer"),
            "sample": ("text", "A sample of it"),
            "covariate": ("text", "The sheet's column"),
            "value": ("text", "The sample's cell; empty if it is missing"),
        },
        optional=True,
    ),
}
