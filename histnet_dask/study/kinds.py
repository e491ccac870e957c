"""Every kind of entry that can be shown: users' data, and the results of the analyses."""

from histnet_dask.analyses.record import Analysis, Kind, within
from histnet_dask.analyses.registry import ANALYSES
from histnet_dask.analyses.results import is_outdated
from histnet_dask.store.experiments import cells_named
from histnet_dask.store.layout import Store
from histnet_dask.store.schema.data import DATA
from histnet_dask.store.schema.series import SERIES

_here = within("histnet_dask.study")

DATASETS = Kind(
    name="data",
    order=1,
    schema=DATA,
    section=_here("data_sections:dataset"),
    figures=_here("data_figures:FIGURES"),
    methods=_here("data_methods:uses"),
)
KINDS: dict[str, Kind] = {
    "data": DATASETS,
    "series": Kind(
        name="series",
        order=2,
        schema=SERIES,
        section=_here("data_sections:series"),
        methods=_here("data_methods:series_uses"),
    ),
    **ANALYSES,
}


def known_entries(store: Store) -> list[str]:
    """A store's entries, in the order of their kinds."""
    return [f"{kind}/{name}" for kind in KINDS for name in store.names(kind)]


def staleness(store: Store, entry: str) -> str:
    """Why a result is no longer what its command would give; empty if it is."""
    if changed := store.stale_inputs(entry):
        return f"{', '.join(changed)} changed"
    kind = KINDS.get(entry.split("/")[0])
    attrs = store.attributes(entry)
    for name, then in attrs.get("experiments", {}).items():
        if gained := [f"data/{cell.name}" for cell in cells_named(store, name) if cell.name not in then]:
            return f"{name} has gained {', '.join(gained)}"
    if isinstance(kind, Analysis) and is_outdated(kind.for_entry(attrs), attrs):
        return f"the method has changed since histnet {attrs['version']} made it"
    return ""
