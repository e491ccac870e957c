"""The demo: a simulated study from its files to its report, scored against the truth."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from histnet_dask.errors import HistnetError
from histnet_dask.simulate.marks import CORE, Truth
from histnet_dask.simulate.study import write_study
from histnet_dask.store.query import query
from histnet_dask.study.running import run_study
from histnet_dask.study.studyfile import read_study

_GENES, _UNITS = 5000, 1000
_NOTICE_TEXT = (
    f"This data is simulated: {_GENES:,} promoters in 3 cell types and {_UNITS:,} units, from known networks."
)
_NOTICE = "SIMULATED.txt"


def run_demo(folder: Path, seed: int) -> Iterator[str]:
    """Writes the study and its store in `folder`, and tells of each step as it ends."""
    if folder.exists() and not (folder / _NOTICE).exists() and (folder.is_file() or any(folder.iterdir())):
        raise HistnetError(f"{folder} holds other files. Give the demo a new or an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NOTICE).write_text("`histnet demo` simulated everything here, and replaces it when run again.\n")
    yield _NOTICE_TEXT
    truth, last = write_study(folder, _GENES, _UNITS, seed), ""
    study = read_study(folder / "study.toml")
    for said in run_study(study, notice=_NOTICE_TEXT):
        if last:
            yield last
        last = said
    yield "\n== Against the simulated truth"
    for name, cell_type in truth.cell_types.items():
        yield f"{name:<9} {_score(query(study.store, f'spcn/{name}/edges', where='kept'), cell_type.truth)}"
    yield f"consensus {_score(query(study.store, 'compare/cell-types/consensus', where='consensus'), CORE)}"
    edges, stars = (query(study.store, f"units/activation/{table}") for table in ("candidates", "dominant"))
    extra, dominant = truth.series.extra, set(truth.series.dominant.values())
    yield (
        f"units     found {len(extra & set(zip(edges['x'], edges['y'], strict=True)))} of the {len(extra)} "
        f"planted edges, "
        f"and {len(dominant & set(stars['dominant']))} of the {len(dominant)} dominant transcripts"
    )
    yield last


def _score(edges: pd.DataFrame, truth: Truth) -> str:
    found = {(frozenset((edge.a, edge.b)), edge.pcor > 0) for edge in edges.itertuples()}
    true = {(frozenset(pair), r > 0) for pair, r in truth.items()}
    return f"found {len(found & true)} of the {len(true)} true edges with their signs, and {len(found - true)} false"
