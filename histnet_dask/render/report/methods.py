"""The methods, from the options that each result was really made with.

A method is a list of sentences with blanks. Results that fill a sentence differently still share it, so nothing is
said twice: "cut into 2 (binary) or 3 (H1 and K562) levels".
"""

from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import Any

from histnet_dask.options.spcn import SpcnOptions
from histnet_dask.render.report.parts import Entry
from histnet_dask.render.words import prose, shown

Facts = dict[Any, Any]
#: Each sentence with what fills its blanks, or with None where it does not apply.
Sentences = dict[str, Any]

_LASSERRE = (
    "Lasserre, Chung and Vingron (2013). Finding associations among histone modifications using sparse partial "
    "correlation networks."
)
_YU = (
    "Yu, Zhu, Zhou, Xue and Han (2008). Inferring causal relationships among different histone modifications and gene "
    "expression."
)
_ZENERE = (
    "Zenere et al. (2022). Multi-omics protein-coding units as massively parallel Bayesian networks: "
    "empirical validation of causality structure."
)


def _if(condition: Any, *blanks: Any) -> list[Any] | None:
    return [*blanks] if condition else None


def _table(a: Facts, o: Facts) -> Sentences:
    return {
        "values were read from {}.": [a.get("source", "a table")],
        "the import left out {}.": _if(o.get("exclude"), prose(o.get("exclude", ()))),
        "values were divided by their region's length in kb.": _if(o.get("per_kb")),
    }


def _regions(spec: str) -> str:
    kind, _, size = spec.partition(":")
    if kind == "tss":
        return "TSS − {} to + {} bases".format(*size.split(",")) if "," in size else f"TSS ± {size} bases"
    return {"body": "gene bodies", "bins": f"bins of {size} bases"}.get(kind, spec.rpartition("/")[2])


def _counts(a: Facts, o: Facts) -> Sentences:
    formats = a["formats"]
    reads, signal = formats & {"BAM", "CRAM", "BED", "BEDPE"}, formats - {"BAM", "CRAM", "BED", "BEDPE", "table"}
    return {
        "the regions were {}.": [_regions(o["regions"][0])],
        "overlapping genes were represented by one, and those under 2 kb were left out.": _if(o["select"] != "all"),
        "regions with DNase under {} were left out.": _if(o["min_dnase"], o["min_dnase"]),
        "each fragment was counted once in every region that it overlaps.": _if(reads),
        "unmapped, secondary, supplementary and QC-failed alignments were dropped.": _if(formats & {"BAM", "CRAM"}),
        "alignments with a mapping quality under {} were dropped.": _if(o["min_mapq"], o["min_mapq"]),
        "duplicates were dropped.": _if(o["duplicates"] == "drop"),
        "blacklisted regions were ignored.": _if(o["blacklist"]),
        "single reads were extended to {} bases.": _if(o["extend"], o["extend"]),
        "signal was {}.": _if(signal, "allotted by bins" if o["binned"] else "averaged over each region"),
        "counts were divided by their region's length in kb.": _if(a["per_kb"]),
    }


def _spcn(a: Facts, o: Facts) -> Sentences:
    values = {"rank": "ranks", "log": "log(1 + x)", "none": "the values as given"}[o["transform"]]
    return {
        "sparse partial correlation networks (Lasserre et al. 2013) were fitted to {}.": [values],
        "the fit left out {}.": _if(o["exclude"], prose(o["exclude"])),
        "an edge needed q ≤ {} and the votes of {} of {} folds, each of which chose the fewest edges within {} of the "
        "range of its test errors.": [
            o["fdr"],
            SpcnOptions.parse({"votes": o["votes"], "folds": o["folds"]}).votes_needed,
            o["folds"],
            f"{100 * o['tolerance']:g}%",
        ],
        "rows were resampled in blocks ({}), with the seed {}.": [a["blocks"], str(o["seed"])],
        "expression was given its strongest significant pairs until it had {} edges.": _if(
            a["expression"] and o["expression_edges"], o["expression_edges"]
        ),
        "{} intervals are from {} block bootstraps.": _if(
            o["bootstraps"], f"{100 * o['confidence']:g}%", o["bootstraps"]
        ),
    }


def _compare(a: Facts, o: Facts) -> Sentences:
    return {
        "the networks of {} were compared on {} common variables.": [prose(a["networks"]), len(a["variables"])],
        "the consensus has the edges found with one sign in {} networks or more, and differences were tested by a "
        "paired block jackknife.": [o["agree"]],
    }


def _bayes(a: Facts, o: Facts) -> Sentences:
    """Of a network, or of a comparison of settings, which has `try_levels` and no single network."""
    cut, single = o["discretise"], "try_levels" not in o
    score = f"BDeu with an equivalent sample size of {o['prior']:g}" if o["score"] == "bdeu" else "BIC"
    search = "greedy climbing" if o["search"] == "greedy" else f"{o['effort']} descents over orders of the variables"
    return {
        "values were cut into {} levels by {}.": _if(
            cut != "none", o["levels"], "exact k-means" if cut == "kmeans" else "quantiles"
        ),
        "long tails were compressed and extremes clipped first.": _if(cut == "kmeans" and o["outliers"] == "tame"),
        "each distinct value was a level.": _if(cut == "none"),
        "expression was cut per gene, across tissues.": _if(o["tissues"]),
        "Bayesian networks (Yu et al. 2008) with up to {} parents were scored by {}, and found by {}.": [
            o["max_parents"],
            score,
            search,
        ],
        "the fit left out {}.": _if(o["exclude"], prose(o["exclude"])),
        "the search required {}.": _if(o["require"], prose(edge.replace(",", " → ") for edge in o["require"])),
        "the search forbade {}.": _if(o["forbid"], prose(edge.replace(",", " → ") for edge in o["forbid"])),
        "stability was measured in {} trials of {} folds, with the seed {}.": _if(
            o["trials"], o["trials"], o["folds"], str(o["seed"])
        ),
        "rows were dealt in blocks ({}), and arrows were kept if compelled in {} fits of every trial.": _if(
            single and o["trials"], a.get("blocks"), a.get("n")
        ),
        "the null was {} copies with every column shuffled.": _if(a.get("null_p"), o.get("null_trials")),
        "the best network was proven by dynamic programming.": _if(a.get("proven")),
        "the trials were made at each of {} levels.": _if(not single, prose(o.get("try_levels", ()))),
    }


def _profiles(a: Facts, o: Facts) -> Sentences:
    return {
        "profiles with 3 non-zero marks or more were logged where they cannot be negative, median-centred, normalised "
        "and clustered by uncentred correlation with centroid linkage (Yu et al. 2008).": [],
        "the profiles left out {}.": _if(o["exclude"], prose(o["exclude"])),
        "a sample of {} was clustered, with the seed {}, and the rest joined the nearest centroid.": _if(
            a["clustered"] < a["kept"], a["clustered"], str(o["seed"])
        ),
        "gene sets were tested by Fisher's exact test against the clustered regions, with Benjamini–Hochberg "
        "q-values, and listed if enriched over {}-fold.": _if(o["gene_sets"], o["fold"]),
    }


def _units(a: Facts, o: Facts) -> Sentences:
    fisher = "Fisher's z" + f" with N = {o['fisher_n']}" * bool(o["fisher_n"])
    kind = "partial correlation" if a["cohort"] else "dynamical partial correlation"
    ways: dict[str, list[str]] = {}
    for name, layer in a["layers"].items():
        ways.setdefault(layer["normalised"], []).append(name)
    return {
        "the independencies that each unit's DAG implies (Zenere et al. 2022) were tested by {}, at α = {}.": [
            kind,
            o["alpha"],
        ],
        "the layers were {}.": [prose(f"{prose(names)} ({way})" for way, names in ways.items())],
        "series were interpolated by cubic splines.": _if(o["interpolate"] == "spline" and not a["cohort"]),
        "p-values are from {}.": [fisher if o["test"] == "fisher" else "up to 999 matched features of other units"],
        "a dominant transcript had to be associated with its protein.": _if(o["dominant"] == "associated"),
        "rates were compared with {} taken as independent, and the seed {}.": [o["permute"], str(o["seed"])],
    }


_Method = Callable[[Facts, Facts], Sentences]
#: In the order of the text, with their sources.
_METHODS: dict[_Method, str] = {
    _table: "",
    _counts: "",
    _spcn: _LASSERRE,
    _compare: _LASSERRE,
    _bayes: _YU,
    _profiles: _YU,
    _units: _ZENERE,
}
_RESULTS = {
    "spcn": _spcn,
    "compare": _compare,
    "bayes": _bayes,
    "settings": _bayes,
    "profiles": _profiles,
    "units": _units,
}


def _uses(entry: Entry) -> Iterator[tuple[_Method, str, Facts, Facts]]:
    """Each method that the entry used, with a name for that use, its facts and its options."""
    attrs = entry.attrs
    if "mark_options" in attrs:
        ways, files = dict[str, list[str]](), entry.table("files")
        for mark, options in attrs["mark_options"].items():
            ways.setdefault(str(options), []).append(mark)
        for marks in ways.values():
            name = f"{prose(marks)} in " * (len(ways) > 1) + entry.name
            formats = set(files["format"][files["mark"].isin(marks)])
            yield _counts, name, attrs | {"formats": formats}, attrs["mark_options"][marks[0]]
    elif entry.kind == "data":
        yield _table, entry.name, attrs, attrs.get("options", {})
    elif entry.kind in _RESULTS:
        yield (
            _RESULTS[entry.kind],
            "the settings of " * (entry.kind == "settings") + entry.name,
            attrs,
            attrs["options"],
        )
    for name, own in attrs.get("networks", {}).items():
        yield _spcn, f"{name} in {entry.name}", own, own["options"]


def _paragraph(uses: list[tuple[str, Sentences]]) -> Iterator[str]:
    for sentence in uses[0][1]:
        users = [(name, own[sentence]) for name, own in uses if own[sentence] is not None]
        blanks = []
        for values in zip(*(own for _, own in users), strict=True):
            ways: dict[str, list[str]] = {}
            for (name, _), value in zip(users, values, strict=True):
                ways.setdefault(shown(value), []).append(name)
            each = [value + f" ({prose(names)})" * (len(ways) > 1) for value, names in ways.items()]
            blanks.append(prose(each, last="or"))
        if users:
            text = f"for {prose(name for name, _ in users)}, " * (len(users) < len(uses)) + sentence.format(*blanks)
            yield text[0].upper() + text[1:]


def methods(entries: Sequence[Entry]) -> tuple[list[str], list[str]]:
    """A paragraph for each method that was used, and the references."""
    uses: dict[_Method, list[tuple[str, Sentences]]] = {method: [] for method in _METHODS}
    for method, name, facts, options in (use for entry in entries for use in _uses(entry)):
        said = method(facts, options)
        # A comparison's network that was made as its namesake was needs no words of its own.
        if not any(name.startswith(f"{other} in ") and own == said for other, own in uses[method]):
            uses[method].append((name, said))
    ours = prose(dict.fromkeys(entry.attrs["version"] for entry in entries)) or version("histnet-dask")
    libraries = prose(
        f"{name} {version(name.lower())}" for name in ("NumPy", "SciPy", "Dask", "Zarr", "xarray", "Numba")
    )
    paragraphs = [" ".join(_paragraph(own)) for own in uses.values() if own]
    paragraphs.append(f"Analyses were made with histnet {ours}. This report was written with {libraries}.")
    return paragraphs, [paper for paper in dict.fromkeys(_METHODS[method] for method in uses if uses[method]) if paper]
