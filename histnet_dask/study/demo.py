"""The demo: a simulated study from its files to its report, scored against the truth."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from histnet_dask.errors import HistnetError
from histnet_dask.simulate.marks import ARROWS, CORE, Truth
from histnet_dask.simulate.study import LAGS, TARGETS, write_study
from histnet_dask.store.query import query
from histnet_dask.study.running import run_study
from histnet_dask.study.studyfile import read_study

_GENES, _UNITS = 5000, 1000
_NOTICE = "SIMULATED.txt"


def run_demo(folder: Path, seed: int, tell: Callable[[str], None]) -> None:
    """Writes the study and its store in `folder`, and tells of each step as it ends."""
    if folder.exists() and not (folder / _NOTICE).exists() and (folder.is_file() or any(folder.iterdir())):
        raise HistnetError(f"{folder} holds other files. Give the demo a new or an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NOTICE).write_text("`histnet demo` simulated everything here, and replaces it when run again.\n")
    truth = write_study(folder, _GENES, _UNITS, seed)
    study = read_study(folder / "study.toml")
    tell(study.notice)
    last = run_study(study, tell)
    tell("\n== Against the simulated truth")
    for name, cell_type in truth.cell_types.items():
        tell(f"{name:<9} {_score(query(study.store, f'spcn/{name}/edges', where='kept'), cell_type.truth)}")
    tell(f"consensus {_score(query(study.store, 'compare/cell-types/consensus', where='consensus'), CORE)}")
    tell(f"arrows    {_score_arrows(query(study.store, 'bayes/stem/edges', where='supported'), set(ARROWS))}")
    out_of_targets = {arrow for arrow in ARROWS if arrow[0] in TARGETS.values()}
    tell(
        f"perturb   {_score_arrows(query(study.store, 'perturb/knock-outs/edges', where='supported'), out_of_targets)}"
    )
    tell(f"timing    {_score_orders(query(study.store, 'timing/induction/pairs'))}")
    edges = query(study.store, "units/activation/candidates", where="q <= 0.05")
    found, extra = set(zip(edges["x"], edges["y"], strict=True)), truth.series.extra
    right, wrong = len(found & extra), len(found - extra)
    tell(f"units     found {right} of the {len(extra)} planted edges at q ≤ 0.05, and {wrong} false")
    stars, dominant = query(study.store, "units/activation/dominant")["dominant"], set(truth.series.dominant.values())
    tell(f"units     found {len(dominant & set(stars))} of the {len(dominant)} planted dominant transcripts")
    statuses = query(study.store, "units/activation/units").set_index("unit")["status"]
    fates = pd.Series(truth.series.fates).reindex(statuses.index)
    for fate in sorted(set(truth.series.fates.values())):
        planted = fates == fate
        right, wrong = ((statuses[some] == fate).sum() for some in (planted, ~planted))
        tell(f"units     found {right} of the {planted.sum()} planted as '{fate}', and {wrong} false")
    tell(last)


def _score_arrows(edges: pd.DataFrame, true: set[tuple[str, str]]) -> str:
    found = {pair for pair in zip(edges["source"], edges["target"], strict=True) if "Input" not in pair}
    return f"found {len(found & true)} of the {len(true)} true directions, and {len(found - true)} false"


def _score_orders(pairs: pd.DataFrame) -> str:
    right = sum(row.first == min(row.a, row.b, key=LAGS.__getitem__) for row in pairs.itertuples())
    return f"found {right} of the {len(pairs)} true orders, and {(pairs['first'] != '').sum() - right} false"


def _score(edges: pd.DataFrame, truth: Truth) -> str:
    """Every mark shares the input's bias, so edges to the input are neither planted nor false."""
    among_marks = edges[(edges["a"] != "Input") & (edges["b"] != "Input")]
    found = {(frozenset((edge.a, edge.b)), edge.pcor > 0) for edge in among_marks.itertuples()}
    true = {(frozenset(pair), r > 0) for pair, r in truth.items()}
    return f"found {len(found & true)} of the {len(true)} true edges with their signs, and {len(found - true)} false"
