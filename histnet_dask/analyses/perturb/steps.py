"""Perturbations of a store's datasets."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.perturb.design import usual_controls
from histnet_dask.analyses.perturb.reading import MAX_MARKS, MIN_ROWS, condition_names
from histnet_dask.analyses.perturb.responders import responders
from histnet_dask.analyses.perturb.samples import condition_column
from histnet_dask.analyses.record import NotApplicable
from histnet_dask.errors import HistnetError
from histnet_dask.stats.tables import frame

#: A longer table is taken for regions, whatever its columns are named.
_MAX_SAMPLES = 5_000_000


def implied_options(inputs: Inputs, names: Sequence[str]) -> dict[str, Any]:
    """It applies where one condition has the name of a control, or is the only one with no target."""
    sources = inputs.whole(names[0])
    if len(sources) == 1:
        (source,) = sources.values()
        if (column := condition_column(source, None)) not in source.labels or source.rows > _MAX_SAMPLES:
            raise NotApplicable
        sizes = pd.Series(source.dataset[column].values, dtype=object).value_counts()
        if (
            len(sizes) < 2
            or len(controls := usual_controls(list(map(str, sizes.index)))) != 1
            or sizes[controls[0]] < 2
        ):
            raise NotApplicable
        return {}
    conditions = condition_names(sources)
    aimless = {conditions[name] for name, own in sources.items() if not own.dataset.attrs.get("target")}
    controls = usual_controls(list(conditions.values())) or sorted(aimless)
    marks = set.intersection(*({*own.variables} - {*own.dataset.attrs.get("controls", ())} for own in sources.values()))
    if len(controls) != 1 or len(set(conditions.values())) < 2:
        raise NotApplicable
    if not 0 < len(marks) <= MAX_MARKS or min(own.rows for own in sources.values()) < 2 * MIN_ROWS:
        raise NotApplicable(
            f"It takes 1 to {MAX_MARKS} marks that all conditions have, in {2 * MIN_ROWS} regions or more."
        )
    return {"control": controls}


def responders_of(inputs: Inputs, entry: str, condition: str, mark: str, top: int) -> tuple[pd.DataFrame, str]:
    """Refuses a result whose data has changed."""
    attrs = inputs.attributes(entry)
    if changed := inputs.changed_inputs(entry):
        raise HistnetError(f"{changed[0]} has changed since {entry} was made. Run `histnet perturb` again.")
    name = next(iter(attrs["experiments"]), None) or next(iter(attrs["inputs"])).removeprefix("data/")
    options = attrs["options"] | {"targets": None, "spike_reads": None}
    return frame(responders(inputs.whole(name), condition, mark, top=top, **options)), ""
