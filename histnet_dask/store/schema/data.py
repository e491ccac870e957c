"""Imported data."""

from histnet_dask.store.schema.tables import Table

#: What the values of a track can be.
KINDS = ("counts", "signal", "peaks", "levels", "fraction")

#: A column of `files` for each reason to drop a record.
DROPPED = {
    "unmapped": "unmapped",
    "secondary": "secondary",
    "supplementary": "supplementary",
    "failed_qc": "failed QC",
    "duplicate": "duplicate",
    "low_mapq": "low mapping quality",
    "second_mate": "second mate",
    "blacklisted": "blacklisted",
}

TRACKS = Table(
    "One row per column or file that was read. For an experiment's name, those of all its conditions and times.",
    {
        "track": ("text", "Its name"),
        "mark": ("text", "The variable that it is, or is pooled into"),
        "replicate": ("text", "Tracks of one mark with the same, such as lanes, are one replicate"),
        "batch": ("text", "As in the sheet, or else its `lab`"),
        "condition": ("text", "As in the sheet"),
        "time": ("float", "In hours, where the sheet gave a unit"),
        "target": ("text", "The marks that its condition perturbs, joined by `;`"),
        "role": ("text", "`mark`, `control`, `expression` or `methylation`"),
        "kind": ("text", "`counts`, `signal`, `peaks`, `levels` or `fraction`"),
    },
)

DATA = {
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
            "variable_kind": ("text", "Per variable: the `kind` of its tracks"),
            "replicate_signal": (
                "number",
                "(region, replicate), for variables with several replicates. `query` prints `data/NAME/replicates`",
            ),
            "replicate": ("text", "The replicates' names"),
            "replicate_of": ("text", "Per replicate: the variable that it is pooled into"),
        },
    ),
    "tracks": TRACKS,
    "files": Table(
        "From `count`: one row per file. A dropped record counts under the first reason that applies.",
        {
            "file": ("text", "Its name"),
            "mark": ("text", "Its variable"),
            "role": ("text", "`mark`, `control`, `expression` or `methylation`"),
            "replicate": ("text", "As in the sheet"),
            "format": ("text", "Its format"),
            "records": ("int", "Records read; of a bigWig, those near regions"),
            "kept": ("int", "Those not dropped, whether or not they lie in a region"),
            **{column: ("int", f"Dropped: {reason}") for column, reason in DROPPED.items()},
            "note": (
                "text",
                "What was taken from a table, where a track has nothing, and how many duplicates were kept",
            ),
        },
        optional=True,
    ),
}
