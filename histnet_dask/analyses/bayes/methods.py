"""The report's account of the method."""

from collections.abc import Iterator

from histnet_dask.analyses.bayes.support.sparsest import RESAMPLES
from histnet_dask.analyses.bayes.support.weighing import AGREEMENT
from histnet_dask.drawing.methods import Facts, MethodUse, Sentences, cleaning, when
from histnet_dask.drawing.section import Shown
from histnet_dask.drawing.words import count, prose


def sentences(facts: Facts, options: Facts) -> Sentences:
    """Of a network, or of a comparison of settings, which has `try_levels` and no single network."""
    cut, single = options["discretise"], "try_levels" not in options
    tested_on = facts["tested_on"] if options.get("arrows") == "supported" else None
    score = f"BDeu with an equivalent sample size of {options['prior']:g}" if options["score"] == "bdeu" else "BIC"
    search = (
        "greedy climbing"
        if options["search"] == "greedy"
        else f"{options['effort']} descents over orders of the variables"
    )
    return {
        "Bayesian networks (Yu et al. 2008) with up to {} parents were scored by {}, and found by {}.": [
            options["max_parents"],
            score,
            search,
        ],
        **cleaning(facts, options),
        "values were cut into {} levels by {}.": when(
            cut != "none", options["levels"], "exact k-means" if cut == "kmeans" else "quantiles"
        ),
        "long tails were compressed and extremes clipped first.": when(
            cut == "kmeans" and options["outliers"] == "tame"
        ),
        "each distinct value was a level.": when(cut == "none"),
        "expression was cut per gene, across tissues.": when(options["tissues"]),
        "the fit left out {}.": when(options["exclude"], prose(options["exclude"])),
        "the search required {}.": when(
            options["require"], prose(edge.replace(",", " → ") for edge in options["require"])
        ),
        "the search forbade {}.": when(
            options["forbid"], prose(edge.replace(",", " → ") for edge in options["forbid"])
        ),
        "stability was measured in {} trials of {} folds, with the seed {}.": when(
            options["trials"], options["trials"], options["folds"], str(options["seed"])
        ),
        "rows were dealt in blocks ({}), and arrows were called stable if compelled in {} fits of every trial.": when(
            single and options["trials"], facts.get("blocks"), facts.get("n")
        ),
        "the null was {} copies with every column shuffled.": when(facts.get("null_p"), options.get("null_trials")),
        "the best network was proven by dynamic programming.": when(facts.get("proven")),
        "arrows were drawn only where the uncut values supported them.": when(tested_on),
        "independence was judged by rank partial correlations, with jackknife bounds over blocks.": when(
            tested_on == "ranks"
        ),
        "those were corrected for the measurement noise of {}.": when(
            tested_on and facts["noise_known"], count(len(facts.get("noise_known", ())), "variable")
        ),
        "independence was judged by Pearson's χ² per row, with jackknife bounds over blocks.": when(
            tested_on == "counts of levels"
        ),
        "colliders had to be shown by such tests and contradicted by none, and were extended by the rules of FCI, "
        "which allow for hidden causes.": when(tested_on),
        "the best-scoring DAGs of all rows, and of {} of {} halves of the blocks, had to agree with each arrow.": when(
            tested_on, round(AGREEMENT * RESAMPLES), RESAMPLES
        ),
        "the trials were made at each of {} levels.": when(not single, prose(options.get("try_levels", ()))),
    }


def uses(entry: Shown) -> Iterator[MethodUse]:
    yield MethodUse(sentences, entry.name, entry.attrs, entry.attrs["options"])
