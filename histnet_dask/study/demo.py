"""The demo: a simulated study from its files to its networks, scored against the truth."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from histnet_dask.errors import HistnetError
from histnet_dask.ingest.table import import_table
from histnet_dask.render import summaries
from histnet_dask.simulate.marks import CORE, Truth, cell_types
from histnet_dask.stats.tables import frame
from histnet_dask.study.spcn import run_compare, run_spcn

_GENES = 12_000
_NOTICE = "SIMULATED.txt"


def run_demo(folder: Path, seed: int) -> Iterator[str]:
    """Writes the study and its store in `folder`, and tells of each step as it ends."""
    if folder.exists() and not (folder / _NOTICE).exists() and (folder.is_file() or any(folder.iterdir())):
        raise HistnetError(f"{folder} holds other files. Give the demo a new or an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NOTICE).write_text("`histnet demo` simulated everything here, and replaces it when run again.\n")
    store, study = folder / "study.zarr", cell_types(_GENES, seed)
    yield f"This data is simulated: {_GENES:,} promoters in {len(study)} cell types, from a known network.\n"
    for name, cell_type in study.items():
        cell_type.table.to_csv(folder / f"{name}.tsv", sep="\t", index=False)
        import_table(store, name, folder / f"{name}.tsv", expression="mRNA", force=True)
        edges = frame(run_spcn(store, name, name, {"seed": seed})["edges"])
        yield f"{name:<9} {_score(edges[edges['kept']], cell_type.truth)}"
    comparison = run_compare(store, list(study), "cell-types", {"seed": seed})
    pairs = frame(comparison["consensus"])
    yield f"consensus {_score(pairs[pairs['consensus']], CORE)}\n"
    yield summaries.comparison(comparison)
    yield f"\nThe store is {store}. Try:"
    yield summaries.command("show", store)
    yield summaries.command("query", store, "spcn/stem/edges", "--where", "kept", "--columns", "a,b,pcor,low,high")


def _score(edges: pd.DataFrame, truth: Truth) -> str:
    found = {(frozenset((edge.a, edge.b)), edge.pcor > 0) for edge in edges.itertuples()}
    true = {(frozenset(pair), r > 0) for pair, r in truth.items()}
    return f"found {len(found & true)} of the {len(true)} true edges with their signs, and {len(found - true)} false"
