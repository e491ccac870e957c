"""The report's account of the method."""

from collections.abc import Iterator

from histnet_dask.drawing.methods import Facts, MethodUse, Sentences, when
from histnet_dask.drawing.section import Shown
from histnet_dask.drawing.words import prose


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
    return {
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
        "every layer was adjusted by regression for {}.": when(options["covariate"], prose(options["covariate"])),
        "zeros in {} were taken as missing.": when(zeros, prose(zeros)),
        "the layers were {}.": [prose(f"{prose(names)} ({way})" for way, names in ways.items())],
        "series were interpolated by cubic splines.": when(options["interpolate"] == "spline" and not facts["cohort"]),
        "p-values are from {}.": [
            fisher if options["test"] == "fisher" else "up to 999 matched features of other units"
        ],
        "a dominant transcript had to be associated with its protein{}.": when(
            options["dominant"] == "associated", ", and to fit it better than the next" if linked else ""
        ),
        "rates were compared with {} taken as independent, and the seed {}.": [
            options["permute"],
            str(options["seed"]),
        ],
    }


def uses(entry: Shown) -> Iterator[MethodUse]:
    yield MethodUse(sentences, entry.name, entry.attrs, entry.attrs["options"])
