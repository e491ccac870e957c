"""The report's account of the method."""

from collections.abc import Iterator

from histnet_dask.analyses.spcn import methods as spcn
from histnet_dask.drawing.methods import Facts, MethodUse, Sentences, when
from histnet_dask.drawing.section import Shown
from histnet_dask.drawing.words import prose


def sentences(facts: Facts, options: Facts) -> Sentences:
    allowed = facts.get("allowed_for", {})
    return {
        "the networks of {} were compared on {} common variables.": [prose(facts["networks"]), len(facts["variables"])],
        "the consensus has the edges found with one sign in {} networks or more, and differences were tested by a "
        "paired block jackknife.": [options["agree"]],
        "for that test, counts were thinned binomially to a common depth.": when(
            allowed.get("depth") and not allowed["same_rows"]
        ),
        "each variable was made as noisy in both networks as it was in the noisier.": when(
            facts.get("revision", 1) >= 3 and (allowed["depth"] or allowed["replicates"]) and not allowed["same_rows"]
        ),
        "each network was tested against {}.": when(facts.get("controls"), options.get("control")),
        "the variance between the networks of single replicates was added to that of the jackknife.": when(
            allowed.get("replicates")
        ),
        "a difference had to be {} or more.": when(options["min_difference"], options["min_difference"]),
    }


def _of_trends(facts: Facts, options: Facts) -> Sentences:
    return {
        "each time was tested against the first, and each edge for a linear trend over the times in their order, with "
        "the scatter about that line added to the error.": when(True)
    }


def uses(entry: Shown) -> Iterator[MethodUse]:
    for name, network in entry.attrs["networks"].items():
        yield MethodUse(spcn.sentences, f"{name} in {entry.name}", network, network["options"])
    yield MethodUse(sentences, entry.name, entry.attrs, entry.attrs["options"])
    if "trends" in entry.tree.children:
        yield MethodUse(_of_trends, entry.name, entry.attrs, entry.attrs["options"])
