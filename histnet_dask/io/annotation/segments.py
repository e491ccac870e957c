"""A BED file of classes of regions, such as a ChromHMM segmentation."""

from pathlib import Path

import numpy as np
import pandas as pd

from histnet_dask.errors import HistnetError
from histnet_dask.io.positional import records_of
from histnet_dask.passes.strata import MAX_CLASSES, NO_CLASS, Segments, natural_order, places, too_many_classes
from histnet_dask.stats.intervals import merged


def _read_rows(path: Path) -> pd.DataFrame:
    """The records that have any bases. One with no class has the name ''."""
    parts = []
    names: set[str] = set()
    for records in records_of(path):
        starts, ends = records.interval(1, 2)
        part = pd.DataFrame({"chrom": records.strings(0), "start": starts, "end": ends, "line": records.lines})
        part["name"] = ""
        is_named = records.widths > 3
        part.loc[is_named, "name"] = records[is_named].strings(3)
        part.loc[part["name"].isin(NO_CLASS), "name"] = ""
        parts.append(part[ends > starts])
        names.update(parts[-1]["name"].unique())
        if len(names - {""}) > MAX_CLASSES:
            remedy = "To compare what lies in these regions with the rest, give only the first three columns."
            raise too_many_classes(f"{path}, in its fourth column,", remedy)
    if not names:
        raise HistnetError(f"{path} has no region with any bases.")
    return pd.concat(parts)


def read_segments(path: Path) -> Segments:
    """The fourth column names the class. Without one, they are `inside` and `outside`. Refuses overlaps."""
    rows = _read_rows(path)
    is_named = rows["name"] != ""
    rows = rows[is_named] if is_named.any() else rows.assign(name="inside")
    rows = rows.assign(**{side: places(rows["chrom"].to_numpy(), rows[side].to_numpy()) for side in ("start", "end")})
    of_class = {str(name): own for name, own in rows.groupby("name")}
    names = sorted(of_class, key=natural_order)
    unions = [merged(of_class[name]["start"].to_numpy(), of_class[name]["end"].to_numpy()) for name in names]
    starts, ends = (np.concatenate(side) for side in zip(*unions, strict=True))
    classes = np.repeat(np.arange(len(names)), [len(own) for own, _ in unions])
    order = np.argsort(starts, kind="stable")
    starts, ends, classes = starts[order], ends[order], classes[order]
    if len(clashes := np.flatnonzero(starts[1:] < ends[:-1])):
        i = clashes[0]
        later = of_class[names[classes[i + 1]]]
        line = later["line"][later["start"] == starts[i + 1]].iloc[0]
        raise HistnetError(
            f"{path}, line {line}: the class {names[classes[i + 1]]} overlaps {names[classes[i]]}. A region can be of "
            "one class only: give each base to one, or to a class for both."
        )
    chromosomes = list(rows["chrom"].unique())
    if len(names) == 1:
        return Segments([*names, "outside"], starts, ends, classes, chromosomes, elsewhere=1)
    return Segments(names, starts, ends, classes, chromosomes)
