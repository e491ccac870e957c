"""The report's account of the method."""

from collections.abc import Iterator

from histnet_dask.drawing.methods import Facts, MethodUse, Sentences, cleaning, when
from histnet_dask.drawing.section import Shown
from histnet_dask.drawing.words import prose


def sentences(facts: Facts, options: Facts) -> Sentences:
    by_ranks = options.get("profile") == "ranks"
    return {
        "profiles of each mark's standardised ranks were clustered by bisecting k-means.": when(by_ranks),
        "only regions with 3 non-zero marks or more were kept.": when(by_ranks and facts["least_marks"]),
        "profiles with 3 non-zero marks or more were logged where they cannot be negative, median-centred, normalised "
        "and clustered by uncentred correlation with centroid linkage (Yu et al. 2008).": when(not by_ranks),
        "the profiles left out {}.": when(options["exclude"], prose(options["exclude"])),
        **cleaning(facts, options),
        "a sample of {} was clustered, with the seed {}, and the rest joined the nearest centroid.": when(
            facts["clustered"] < facts["kept"], facts["clustered"], str(options["seed"])
        ),
        "gene sets were tested by Fisher's exact test against the clustered regions, with Benjamini–Hochberg "
        "q-values, and listed if enriched over {}-fold.": when(options["gene_sets"], options["fold"]),
    }


def uses(entry: Shown) -> Iterator[MethodUse]:
    yield MethodUse(sentences, entry.name, entry.attrs, entry.attrs["options"])
