"""A methods paragraph, from the options that each result was really made with."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

from histnet_dask.errors import listing
from histnet_dask.render.report.parts import Entry

_LASSERRE = (
    "Lasserre et al. (2013). Finding associations among histone modifications using sparse partial correlation "
    "networks."
)
_YU = "Yu et al. (2008). Inferring causal relationships among different histone modifications and gene expression."
_ZENERE = (
    "Zenere et al. (2022). Multi-omics protein-coding units as massively parallel Bayesian networks: "
    "empirical validation of causality structure."
)
Facts = dict[Any, Any]


def _without(o: Facts) -> str:
    return f", without {listing(o['exclude'])}" if o.get("exclude") else ""


def _data(a: Facts, o: Facts) -> str:
    if "regions" not in o:
        return f"values were read from a table{_without(o)}{', and divided by length in kb' * o.get('per_kb', False)}"
    ways: dict[str, list[str]] = {}
    for mark, own in a["mark_options"].items():
        ways.setdefault(_counting(a, own), []).append(mark)
    return "; ".join(f"for {', '.join(marks)}, " * (len(ways) > 1) + way for way, marks in ways.items())


def _counting(a: Facts, o: Facts) -> str:
    dropped = ["unmapped, secondary, supplementary and QC-failed records"]
    dropped += [f"mapping quality under {o['min_mapq']}"] * bool(o["min_mapq"]) + ["duplicates"] * (
        o["duplicates"] == "drop"
    )
    dropped += ["blacklisted reads"] * bool(o["blacklist"])
    return (
        f"fragments were counted{' per kb' * a['per_kb']}, and signal "
        f"{'allotted by bins' if o['binned'] else 'averaged'}, in the regions "
        f"{o['regions'][0].rpartition('/')[2]}, dropping {listing(dropped)}"
        + f"; single reads were extended to {o['extend']} bases" * bool(o["extend"])
        + "; overlapping genes were represented by one, and those under 2 kb left out" * (o["select"] != "all")
        + f"; regions with DNase under {o['min_dnase']:g} were left out" * bool(o["min_dnase"])
    )


def _spcn(a: Facts, o: Facts) -> str:
    values = {"rank": "ranks", "log": "log(1 + x)", "none": "the values"}[o["transform"]]
    return (
        f"a sparse partial correlation network (Lasserre et al. 2013) was fitted to {values}{_without(o)}, "
        f"keeping the edges with "
        f"q ≤ {o['fdr']:g} that {o['votes'] or -(-7 * o['folds'] // 10)} of {o['folds']} folds chose within "
        f"{o['tolerance']:.0%} of the "
        f"range of test errors (blocks: {a['blocks']}; seed {o['seed']})"
        + f"; {a['expression']} was given up to {o['expression_edges']} edges"
        * bool(a["expression"] and o["expression_edges"])
        + f"; {o['confidence']:.0%} intervals are from {o['bootstraps']:,} block bootstraps" * bool(o["bootstraps"])
    )


def _compare(a: Facts, o: Facts) -> str:
    each = "; ".join(
        dict.fromkeys(_spcn(own, own["options"] | {"exclude": (), "bootstraps": 0}) for own in a["networks"].values())
    )
    return (
        f"{listing(a['networks'])} were compared on {len(a['variables'])} common variables: for each, {each}; "
        f"the consensus has the "
        f"edges found with one sign in {o['agree']} or more, and differences were tested by a paired block jackknife"
    )


def _fit(o: Facts) -> str:
    cut = {
        "kmeans": f"cut into {o['levels']} levels by exact k-means",
        "quantile": f"cut into {o['levels']} quantiles",
        "none": "taken as levels",
    }
    tamed = " after compressing long tails and clipping extremes" * (
        o["discretise"] == "kmeans" and o["outliers"] == "tame"
    )
    score = f"BDeu (equivalent sample size {o['prior']:g})" if o["score"] == "bdeu" else "BIC"
    search = "greedy climbing" if o["search"] == "greedy" else f"a search over variable orders ({o['effort']} descents)"
    rules = "".join(
        f", {verb} {listing(o[key])}" for key, verb in (("require", "requiring"), ("forbid", "forbidding")) if o[key]
    )
    return (
        f"values{_without(o)} were "
        f"{cut[o['discretise']]}{tamed}{', expression per gene across tissues' * bool(o['tissues'])}, and Bayesian "
        f"networks (Yu et al. 2008) with up to {o['max_parents']} parents were found by {search} under "
        f"{score}{rules}, in "
        f"{o['trials']} trials of {o['folds']} folds"
    )


def _bayes(a: Facts, o: Facts) -> str:
    return (
        f"{_fit(o)} (blocks: {a['blocks']}; seed {o['seed']}); arrows compelled in {a['n']} fits of every "
        f"trial were kept, and compared "
        f"with {o['null_trials']} shuffled copies"
        + "; the best network was proven by dynamic programming"
        * a["proven"]
    )


def _profiles(a: Facts, o: Facts) -> str:
    return (
        f"profiles with 3 non-zero marks or more{_without(o)} were logged, median-centred and normalised, and "
        f"{a['clustered']:,} of them clustered by uncentred correlation with centroid linkage (Yu et al. 2008)"
        + f"; gene sets enriched over {o['fold']:g}-fold were tested by Fisher's exact test"
        * bool(o["gene_sets"])
    )


def _units(a: Facts, o: Facts) -> str:
    test = (
        "up to 999 matched features of other units"
        if o["test"] == "surrogate"
        else "Fisher's z" + f" (N = {o['fisher_n']})" * bool(o["fisher_n"])
    )
    kind = (
        "partial correlation"
        if a["cohort"]
        else "dynamical partial correlation" + " of cubic splines" * (o["interpolate"] == "spline")
    )
    layers = "; ".join(f"{name} {own['normalised']}" for name, own in a["layers"].items())
    return (
        f"the independencies implied by each unit's DAG (Zenere et al. 2022) were tested by {kind} against {test}, at "
        f"α = {o['alpha']:g} ({layers}; seed {o['seed']}); rates were compared by permuting {o['permute']}"
    )


_SENTENCES: dict[str, tuple[Callable[[Facts, Facts], str], str]] = {
    "data": (_data, ""),
    "spcn": (_spcn, _LASSERRE),
    "compare": (_compare, _LASSERRE),
    "bayes": (_bayes, _YU),
    "settings": (lambda a, o: f"{_fit(o)}, and likewise at {listing(o['try_levels'])} levels", _YU),
    "profiles": (_profiles, _YU),
    "units": (_units, _ZENERE),
}


def methods(entries: Sequence[Entry]) -> tuple[str, list[str]]:
    """The paragraph, and its references. Entries that were made alike share a sentence."""
    described, said = [e for e in entries if e.kind in _SENTENCES and "options" in e.attrs], dict[str, list[str]]()
    for entry in described:
        said.setdefault(_SENTENCES[entry.kind][0](entry.attrs, entry.attrs["options"]), []).append(entry.name)
    ours = listing(dict.fromkeys(entry.attrs["version"] for entry in entries)) or version("histnet-dask")
    libraries = listing(
        f"{name} {version(name.lower())}" for name in ("NumPy", "SciPy", "Dask", "Zarr", "xarray", "Numba")
    )
    sentences = [f"For {listing(names)}, {sentence}." for sentence, names in said.items()]
    text = " ".join(
        [f"Analyses were made with histnet {ours}.", *sentences, f"This report was written with {libraries}."]
    )
    return text, [paper for paper in dict.fromkeys(_SENTENCES[entry.kind][1] for entry in described) if paper]
