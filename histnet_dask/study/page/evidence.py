"""The evidence that the page shows for a pair: its scatter plot, what explains it, and the regions behind it."""

from typing import Any

import numpy as np

from histnet_dask.analyses.results import analysis_of
from histnet_dask.analyses.spcn.evidence import Columns, Evidence, evidence, sampled_evidence
from histnet_dask.analyses.spcn.fitting import Unfit
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.upgrade import as_fitted
from histnet_dask.drawing.section import Shown
from histnet_dask.passes.source import Source
from histnet_dask.stats.ranks import doubled_ranks

_REGIONS, _IMPACTS = 8, 5
#: A dataset of more values is not read whole: its regions are sought in a sample.
MAX_SEARCHED_VALUES = 30_000_000
#: In a scatter plot; and of all variables of a dataset whose tracks are mostly empty, and so need more rows.
_POINTS, _MAX_VALUES = 1500, 2_500_000


def gather_evidence(entries: list[Shown], sources: dict[str, Source]) -> dict[str, Any]:
    """Networks of the same variables of one dataset share their passes over it. Each entry is given its keys."""
    users: dict[tuple[str, NetworkOptions], list[tuple[Shown, str]]] = {}
    pairs = {entry.path: _pairs(entry) for entry in entries if entry.inputs and not entry.data_has_changed}
    for entry in entries:
        if not pairs.get(entry.path):
            continue
        for name, facts in entry.attrs.get("networks", {entry.name: entry.attrs}).items():
            dataset = facts.get("data") or entry.inputs[0]
            if dataset in sources:
                users.setdefault((dataset, _options(facts)), []).append((entry, name))
    held = {}
    for number, ((dataset, options), networks) in enumerate(users.items()):
        source = sources[dataset]
        wanted = sorted({pair for entry, _ in networks for pair in pairs[entry.path]})
        try:
            if source.rows * len(source.variables) <= MAX_SEARCHED_VALUES:
                found = evidence(source, wanted, _REGIONS, options)
            else:
                fitted = next((entry.tree for entry, _ in networks if entry.kind == "spcn"), None)
                found = sampled_evidence(source, wanted, _REGIONS, options, fitted)
        except Unfit:
            continue
        held[f"evidence-{number}"] = _for_the_page(found, source)
        for entry, name in networks:
            entry.evidence[name] = f"evidence-{number}"
    return held


def _pairs(entry: Shown) -> list[tuple[str, str]]:
    analysis = analysis_of(entry.tree)
    if not (analysis and analysis.evidence_pairs):
        return []
    return [(min(pair), max(pair)) for pair in analysis.evidence_pairs(entry.tree)[["a", "b"]].values]


def _options(facts: dict[str, Any]) -> NetworkOptions:
    """Those that choose the same rows and values as the network had."""
    options = as_fitted(facts["options"])
    return NetworkOptions.parse(
        {
            "exclude": sorted(options["exclude"]),
            "expression": facts["expression"],
            "transform": options.get("transform", "rank"),
            "folds": 2,
            "artefacts": options.get("artefacts", "keep"),
            "lengths": options.get("lengths", "ignore"),
            "where": options.get("where"),
            "trust_labels": True,
            **{name: options[name] for name in ("covariate", "shared", "gaps")},
        }
    )


def _region_names(rows: Columns, source: Source) -> list[str]:
    if labels := [name for name in dict.fromkeys((source.id, "symbol")) if name in rows]:
        return [" ".join(map(str, names)) for names in zip(*(rows[name] for name in labels), strict=True)]
    if source.position:
        return [f"{chrom}:{place:.0f}" for chrom, place in zip(rows["chrom"], rows[source.position], strict=True)]
    return [f"row {row}" for row in rows["row"]]


def _cells(names: Any, *numbers: np.ndarray) -> list[list[Any]]:
    rows = zip(names, *(column.tolist() for column in numbers), strict=True)
    return [[name, *(float(f"{value:.5g}") if np.isfinite(value) else None for value in row)] for name, *row in rows]


def _percentiles(sample: np.ndarray) -> list[list[int | None]]:
    """By variable: None for a gap, 0 for a value of 0, and from 1 to 100 among the others."""
    is_zero = (sample == 0) & (np.nanmin(sample, axis=0) == 0)
    rows = _POINTS if is_zero.mean() < 0.8 else max(_POINTS, _MAX_VALUES // sample.shape[1])
    taken = np.linspace(0, len(sample) - 1, min(len(sample), rows)).astype(int)
    percentiles = np.zeros(sample.shape[::-1], np.uint8)
    for j, own in enumerate((~is_zero & ~np.isnan(sample)).T):
        if own.any():
            percentiles[j, own] = np.ceil(50.0 * doubled_ranks(sample[own, j]) / own.sum())
    return list(np.ma.masked_array(percentiles[:, taken], np.isnan(sample[taken].T)).tolist())


def _for_the_page(found: Evidence, source: Source) -> dict[str, Any]:
    pairs = []
    for (a, b), impacts, regions in zip(found.pairs, found.impacts, found.regions, strict=True):
        numbers = [regions[name] for name in ("value_a", "value_b", "contribution")]
        explaining = [impacts[name][:_IMPACTS] for name in ("given", "cor_given", "impact")]
        pairs.append(
            {
                "ends": [a, b],
                "impacts": _cells(*explaining),
                "regions": _cells(_region_names(regions, source), *numbers),
            }
        )
    usable = found.usable
    return {
        "names": usable.names,
        "expression": usable.expression,
        "percentiles": _percentiles(usable.stats.sample),
        "pairs": pairs,
        "rows": usable.rows,
        "sampled": len(usable.stats.sample) if found.is_sampled else None,
    }
