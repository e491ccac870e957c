"""A network's conclusions, and the verdict on each pair, for the report."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.analyses.spcn import wording
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.statuses import EXPLAINED, SMALL
from histnet_dask.drawing.section import pairs
from histnet_dask.drawing.words import count, p_value, prose

Facts = Mapping[Any, Any]


def _with_sizes(edges: pd.DataFrame, facts: Facts, most: int) -> str:
    said: list[str] = []
    for edge in edges[:most].itertuples():
        size = f"{edge.pcor_corrected:+.2f}"
        if not np.isnan(edge.corrected_low):
            named = "" if said else f"{facts['options']['confidence']:.0%} interval "
            size += f"; {named}{edge.corrected_low:.2f} to {edge.corrected_high:.2f}"
        said.append(f"{edge.a} – {edge.b} ({'' if said else 'partial correlation '}{size})")
    return prose(said)


def strongest_edges(every: pd.DataFrame) -> pd.DataFrame:
    return every.query("kept").sort_values("pcor_corrected", key=abs, ascending=False, kind="stable")


def associations(every: pd.DataFrame, facts: Facts) -> list[str]:
    edges, options = strongest_edges(every), facts["options"]
    if not len(edges):
        none = f"No pair of variables, of {len(every):,}, is shown to be directly associated."
        return [f"{none} {wording.other_pairs(every)}"]
    said = [
        f"Once all the other variables are accounted for, {len(edges):,} of {count(len(every), 'pair')} stay "
        f"associated, led by {_with_sizes(edges, facts, 3)}."
    ]
    if len(negative := edges.query("pcor_corrected < 0")):
        led = ", led by" if len(negative) > 2 else ":"
        said.append(
            f"In {len(negative):,} of them, more of one goes with less of the other{led} {pairs(negative, most=2)}."
        )
    said += _of_expression(edges, facts["expression"])
    least = edges["votes"].min()
    many = "all" if least == options["folds"] else f"at least {least} of the"
    votes = f", and {many} {options['folds']} folds chose each"
    sure = f"How sure: the least certain edge has {p_value(edges['corrected_log10_q'].max(), 'q')}"
    said.append(f"{sure}{votes if least else ''}. {wording.other_pairs(every)}".strip())
    if marked := (edges["antibody"] != "").sum():
        said.append(f"Cross-reacting antibodies could explain {count(marked, 'edge')}.")
    return said


def _of_expression(edges: pd.DataFrame, expression: str | None) -> list[str]:
    own = edges[(edges["a"] == expression) | (edges["b"] == expression)]
    if not len(own):
        return [f"{expression} has no edge of its own."] if expression else []
    partners = own["a"].where(own["a"] != expression, own["b"]) + own["pcor_corrected"].map(" ({:+.2f})".format)
    ways = {"rises": partners[own["pcor_corrected"] > 0], "falls": partners[own["pcor_corrected"] < 0]}
    moves = ", and ".join(f"{verb} with {prose(names, 6)}" for verb, names in ways.items() if len(names))
    return [f"With the rest held fixed, {expression} {moves}."]


def best_marks(predictors: pd.DataFrame, expression: str | None) -> str:
    one, most = predictors.iloc[0], predictors.iloc[-1]
    together = f", and {prose(most.marks.split(';'))} together {most.r2:.0%}" if len(predictors) > 1 else ""
    return f"{one.marks} alone predicts {one.r2:.0%} of the variation in {expression}{together} (held-out R²)."


def is_corrected(every: pd.DataFrame) -> bool:
    """Whether any noise was allowed for."""
    return not np.allclose(every["pcor"], every["pcor_corrected"], rtol=0, atol=1e-9)


def verdicts(every: pd.DataFrame, facts: Facts) -> pd.Categorical:
    """Why each pair is an edge, or is none. Blanks stand for its cells."""
    options = facts["options"]
    floor = facts.get("min_pcor") or options["min_pcor"] or 0
    of_peaks = every["a"].isin(facts.get("peak_tracks", ())) & every["b"].isin(facts.get("peak_tracks", ()))
    floors = pd.Series(np.where(of_peaks, facts.get("min_pcor_of_peaks", floor), floor), every.index)
    votes = NetworkOptions.parse({name: options[name] for name in ("votes", "folds")}).votes_needed
    by_size = options["tolerance"] is None
    votes *= bool(options["votes"] or not by_size or facts.get("shrinkage"))
    interval = " ({corrected_low} to {corrected_high})" if every["corrected_low"].notna().any() else ""
    size = "{pcor_corrected}" + interval
    reasons = {
        "This is an edge only because expression is given its strongest pairs.": every["added"],
        "This is an edge: no other variable here explains why the two go together.": every["kept"],
        "There is no edge: it is {status}, which was measured too poorly to be held fixed.": (
            every["status"].str.startswith(EXPLAINED)
        ),
        **{
            f"There is no edge: the partial correlation is shown to be under {least:g} in size.": (
                by_size & (floors == least) & (every["status"] == SMALL)
            )
            for least in floors.unique()
        },
        "There is no edge: chance could give as much ({q}).": ~(every["corrected_log10_q"] <= np.log10(options["fdr"])),
        **{
            f"There is no edge: it would need a partial correlation of {least:g} in size, which is not ruled out.": (
                by_size & (floors == least) & (every["pcor_corrected"].abs() < least)
            )
            for least in floors.unique()
        },
        f"There is no edge: {{votes}} of the {options['folds']} folds chose it, and it needs {votes}.": (
            every["votes"] < votes
        ),
        "There is no edge: whether there should be one depends on how much of the signal is noise.": True,
    }
    numbers = f" They correlate at {{cor}}, and at {size} once all other variables are held fixed."
    if is_corrected(every):
        numbers = (
            " They correlate at {cor}, and at {pcor} once all other variables are held fixed."
            f" Allowing for noise makes that {size}."
        )
    if len(facts["variables"]) > 2:
        numbers += " Of the others, {explained_by} matters most: holding it alone fixed leaves {cor_given}."
    chosen = np.select([np.broadcast_to(holds, len(every)) for holds in reasons.values()], range(len(reasons)))
    return pd.Categorical.from_codes(chosen, pd.Index([reason + numbers for reason in reasons]))


def difference_verdicts(tested: pd.DataFrame) -> np.ndarray:
    numbers = "Their partial correlation is {pcor_first} in {first} and {pcor_second} in {second} ({q})."
    first, second = tested["pcor_first"], tested["pcor_second"]
    reversed_ = tested["kept_first"] & tested["kept_second"] & (first * second < 0)
    kinds = {
        "This edge has opposite signs in the two.": reversed_,
        "This edge is stronger in {first}.": first.abs() >= second.abs(),
    }
    return np.char.add(
        np.select(list(kinds.values()), list(kinds), "This edge is stronger in {second}."), f" {numbers}"
    )


def _difference(edge: Any) -> str:
    """Of a row of a table of differences."""
    sides = [(edge.first, edge.pcor_first), (edge.second, edge.pcor_second)]
    (weak, low), (strong, high) = sorted(sides, key=lambda side: abs(side[1]))
    how = "has opposite signs" if edge.kept_first and edge.kept_second and low * high < 0 else "is stronger"
    than = "and" if "opposite" in how else "than"
    sure = p_value(edge.log10_q, "q")
    return f"{edge.a} – {edge.b} {how} in {strong} ({high:+.2f}) {than} in {weak} ({low:+.2f}; {sure})"


def differences(differing: pd.DataFrame) -> str:
    """Of the edges that differ between two networks."""
    largest = next(differing.sort_values("difference", key=abs, ascending=False, kind="stable").itertuples())
    most = ". Most of all," if len(differing) > 1 else ":"
    return (
        f"{largest.first} and {largest.second} differ in {count(len(differing), 'edge')}{most} {_difference(largest)}."
    )
