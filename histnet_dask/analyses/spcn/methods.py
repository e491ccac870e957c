"""The report's account of the method."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.drawing.methods import Facts, MethodUse, Sentences, cleaning, when
from histnet_dask.drawing.section import Shown
from histnet_dask.drawing.words import count, prose


def sentences(facts: Facts, options: Facts) -> Sentences:
    values = {"log": "log(1 + x)", "none": "the values as given"}.get(options["transform"], "ranks")
    peaks = len(facts.get("peaks", []))
    votes = NetworkOptions.parse({"votes": options["votes"], "folds": options["folds"]}).votes_needed
    tolerance, shown_by = options["tolerance"], {"replicates": "replicates", "counts": "a mixture of Poissons"}
    known = Counter(facts.get("noise_from", {}).values())
    bases = [f"{words} for {known[basis]:,}" for basis, words in shown_by.items() if known[basis]]
    corrected = f"{sum(known[basis] for basis in shown_by):,} of the {count(len(facts['variables']), 'variable')}"
    bootstraps, shrinkage = facts.get("bootstraps", options["bootstraps"]), facts.get("shrinkage")
    of_peaks = facts.get("min_pcor_of_peaks", facts.get("min_pcor"))
    return {
        "sparse partial correlation networks (Lasserre et al. 2013) were fitted to {}.": [
            "scores of the peaks' ranks" if peaks == len(facts["variables"]) else values
        ],
        "in mostly empty tracks ({} of the variables), zeros scored 0 and other values had log-normal scores, "
        "exp(Φ⁻¹(rank / (count + 1))), in the place of ranks.": when(peaks, peaks),
        "the fit left out {}.": when(options["exclude"], prose(options["exclude"])),
        **cleaning(facts, options),
        "correlations were corrected for the noise of {}.": when(
            bases and options["noise"] != "ignore" and not shrinkage, f"{corrected}, known from {prose(bases)}"
        ),
        "an edge needed a partial correlation of {} or more in size, with q ≤ {}.": when(
            tolerance is None and not shrinkage, facts.get("min_pcor"), options["fdr"]
        ),
        "it also needed the votes of {} of {} folds.": when(
            tolerance is None and options["votes"], votes, options["folds"]
        ),
        "between two tracks of peaks, the least size was {}.": when(
            tolerance is None and not shrinkage and of_peaks != facts.get("min_pcor"), of_peaks
        ),
        "an edge needed q ≤ {} and the votes of {} of {} folds, each of which chose the fewest edges within {} of the "
        "range of its test errors.": when(
            tolerance is not None, options["fdr"], votes, options["folds"], f"{100 * (tolerance or 0):g}%"
        ),
        "rows were resampled in blocks ({}), with the seed {}.": [facts["blocks"], str(options["seed"])],
        "expression was given its strongest significant pairs until it had {} edges.": when(
            facts["expression"] and options["expression_edges"], options["expression_edges"]
        ),
        "{} intervals are from {} block bootstraps.": when(bootstraps, f"{100 * options['confidence']:g}%", bootstraps),
        "{} intervals are from the block jackknife.": when(bootstraps is None, f"{100 * options['confidence']:g}%"),
        "with so few rows, correlations were shrunk towards 0 by {} (Schäfer and Strimmer 2005), and each pair was "
        "tested against the spread of all pairs, and given its strongest neighbours.": when(shrinkage, shrinkage),
        "alike variables were grouped by average linkage, and the groups' means were given edges too.": when(
            facts.get("grouped")
        ),
        "modules were found among the positive edges by Louvain's method (Blondel et al. 2008).": when(
            facts.get("has_modules")
        ),
        "positive edges were tested for enrichment in the complexes of {}, by the hypergeometric test.": when(
            facts.get("has_enrichment"), PurePath(options.get("complexes") or "a table").name
        ),
        "the best sets of marks for {} were scored in held-out rows, by cross-validation in {} folds.": when(
            facts.get("has_predictors"), facts["expression"], options["folds"]
        ),
        "each class of {} was fitted alone, and differences were tested by a paired block jackknife.": when(
            options.get("by"), PurePath(options.get("by") or "").name
        ),
    }


def uses(entry: Shown) -> Iterator[MethodUse]:
    made = {
        "has_modules": entry.has("nodes") and entry.table("nodes")["module"].max() > 1,
        "has_enrichment": entry.has("enrichment"),
        "has_predictors": entry.has("predictors"),
    }
    yield MethodUse(sentences, entry.name, entry.attrs | made, entry.attrs["options"])
