"""The report's account of the method."""

from collections.abc import Iterator
from pathlib import PurePath

from histnet_dask.drawing.methods import Facts, MethodUse, Sentences, when
from histnet_dask.drawing.section import Shown
from histnet_dask.drawing.words import prose

#: By their base, rounded.
_LOGS = {2: "log2", 3: "natural logs", 10: "log10"}


def sentences(facts: Facts, options: Facts) -> Sentences:
    fisher = "Fisher's z" + f" with N = {options['fisher_n']}" * bool(options["fisher_n"])
    kind = "partial correlation" if facts["cohort"] else "dynamical partial correlation"
    ways: dict[str, list[str]] = {}
    for name, layer in facts["layers"].items():
        ways.setdefault(layer["normalised"], []).append(name)
    zeros = [name for name, layer in facts["layers"].items() if layer["zeros_missing"]]
    linked = facts.get("revision", 1) > 1
    is_modelled = facts.get("revision", 1) > 2
    conditions = [name for name in facts["conditions"] if name]
    as_logs = [
        f"{name} as {_LOGS.get(round(layer['log_base']))}"
        for name, layer in facts["layers"].items()
        if layer.get("log_base")
    ]
    files = {name: PurePath(options[name] or "").name for name in ("appris", "tfs", "complexes")}
    sets, topics = prose(PurePath(path).name for path in options["gene_sets"]), facts["topics"]
    return {
        "the layers were {}.": [prose(f"{prose(names)} ({way})" for way, names in ways.items())],
        "zeros in {} were taken as missing.": when(zeros, prose(zeros)),
        "every layer was adjusted by regression for {}.": when(options["covariate"], prose(options["covariate"])),
        "series were interpolated by cubic splines.": when(options["interpolate"] == "spline" and not facts["cohort"]),
        "each unit's links were tested, and its status found, at a false discovery rate of {} ({}), and the same was "
        "done with shuffled features as a control.": when(
            linked, options["fdr"], "from a two-groups model; Efron 2008" if is_modelled else "Storey's q-values"
        ),
        "a layer could trail the one before it by first-order kinetics, with a half-life chosen for each link.": when(
            facts["lags"]
        ),
        "half-lives are posterior means for dy/dt = ax − ky on the linear scale, with a free start.": when(
            facts["lags"] and is_modelled
        ),
        "for those, the values were read as logs: {}.": when(facts["lags"] and as_logs, prose(as_logs)),
        "links were tested on all the samples, and independencies on {} random pools of them.": when(
            facts.get("pools"), facts.get("pools")
        ),
        "the independencies that each unit's DAG implies (Zenere et al. 2022) were tested by {}, at α = {}.": [
            kind,
            options["alpha"],
        ],
        "noise in {} was estimated from the tests that condition on it, and allowed for.": when(
            facts["noise"], prose(facts["noise"])
        ),
        "the conditions {} were analysed apart, and their links compared by correlation and slope.": when(
            len(conditions) > 1, prose(conditions)
        ),
        "p-values are from {}.": [
            fisher if options["test"] == "fisher" else "up to 999 matched features of other units"
        ],
        "violated tests between adjacent layers were listed as candidate links, with q-values among all such tests.": (
            when(facts["has_candidates"])
        ),
        "units that share a feature were also tested against each other, in {} tests.": when(
            facts["has_coupled"], sum(each["coupled"] for each in facts["conditions"].values())
        ),
        "each test was classed by whether the signs of its correlations were balanced.": when(facts["has_tests"]),
        "of several {} features, a dominant one had to be associated with its {}{}.": when(
            "dominant" in topics and options["dominant"] == "associated",
            *list(facts["layers"])[-2:],
            ", and to fit it better than the next" if linked else "",
        ),
        "of several {} features, a dominant one had to explain others away.": when(
            "dominant" in topics and options["dominant"] == "any", list(facts["layers"])[-2]
        ),
        "the transcripts that were held fixed in consistent tests were compared with random picks by their ranks in "
        "APPRIS ({}).": when("appris" in topics, files["appris"]),
        "consistent and violated tests were compared by the transcription factors that bind their peaks ({}).": when(
            "tfs" in topics, files["tfs"]
        ),
        "subunits of one complex ({}) were compared with random pairs of units.": when(
            "complexes" in topics, files["complexes"]
        ),
        "in each gene set ({}), the share of consistent tests was compared with that of all units.": when(
            facts["has_gene_sets"], sets
        ),
        "groups of units were tested for enrichment in the gene sets by the hypergeometric test, with "
        "Benjamini–Hochberg q-values.": when(facts["has_enrichment"]),
        "rates were compared with {} taken as independent.": when(topics, options["permute"]),
        "the seed was {}.": [str(options["seed"])],
    }


def uses(entry: Shown) -> Iterator[MethodUse]:
    made: Facts = {
        f"has_{name}": entry.has(name) for name in ("tests", "candidates", "coupled", "gene_sets", "enrichment")
    }
    made["topics"] = set(entry.table("comparisons")["topic"]) if entry.has("comparisons") else set()
    yield MethodUse(sentences, entry.name, entry.attrs | made, entry.attrs["options"])
