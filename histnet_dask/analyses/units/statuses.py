"""Each unit's status: from its supported links, or from a test of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from histnet_dask.analyses.units import structure
from histnet_dask.analyses.units.changes import changes_alone_p
from histnet_dask.analyses.units.discoveries import any_real, firsts, q_values
from histnet_dask.analyses.units.experiment import Columns
from histnet_dask.analyses.units.links import rows
from histnet_dask.analyses.units.model import UnitModel
from histnet_dask.analyses.units.noise import MAX_NOISE
from histnet_dask.analyses.units.options import UnitsOptions
from histnet_dask.analyses.units.probabilities import of_tests, passes
from histnet_dask.analyses.units.structure import Tests
from histnet_dask.analyses.units.verdicts import run_tests
from histnet_dask.stats.intervals import spans

#: A unit gets the first that is shown of it.
STATUSES = (
    "path around",
    "passed on",
    "follows",
    "repressed",
    "changes first",
    "order in doubt",
    "changes without parent",
    "earlier link only",
    "cannot tell",
)
PATH_AROUND, PASSED_ON, FOLLOWS, REPRESSED, CHANGES_FIRST, IN_DOUBT, CHANGES_ALONE, EARLIER_LINK, CANNOT_TELL = STATUSES
_NOISIER = 1.1


def meanings(layers: Sequence[str]) -> dict[str, str]:
    """The statuses that these layers can have, each as a clause."""
    *earlier, middle, last = layers
    said = {}
    if earlier:
        said[PATH_AROUND] = f"there is a path from {' or '.join(earlier)} to {last} around {middle}"
        said[PASSED_ON] = f"an effect of {earlier[-1]} is passed on through {middle} to {last}"
    said |= {
        FOLLOWS: f"{last} follows its {middle}",
        REPRESSED: f"{last} falls where its {middle} rises",
        CHANGES_FIRST: f"{last} goes with its {middle}, but changes before it",
        IN_DOUBT: f"{last} goes with its {middle}, but may change before it",
        CHANGES_ALONE: f"{last} changes without its {middle}",
    }
    if earlier:
        said[EARLIER_LINK] = f"a link before {last} is supported, but none into it"
    return said | {CANNOT_TELL: "these samples cannot tell"}


def _per_unit(p: np.ndarray, units: np.ndarray, among: range) -> np.ndarray:
    return any_real(p, units - among.start, len(among))


def _around_p(model: UnitModel, among: range, options: UnitsOptions) -> np.ndarray:
    """An earlier feature and the protein are dependent given the transcripts, by more than noise in those explains."""
    tests = Tests()
    for u in among:
        tests.add((u, u), structure.around(model.experiment.units[u], model.experiment.parents))
    found = run_tests(model, tests, options, full=False)
    return _per_unit(found["p"], found["unit"], among)


def _passed_on_p(model: UnitModel, links: Columns, among: range, options: UnitsOptions) -> np.ndarray:
    """On a unit's best path of supported links, the transcript tells of the protein what the peak does not."""
    experiment = model.experiment
    count = len(experiment.ids)
    last = len(experiment.layers) - 2
    usable = links["supported"] & ~links["in_doubt"]
    earlier = np.flatnonzero(usable & (links["layer"] == last - 1))
    later = np.flatnonzero(usable & (links["layer"] == last) & (links["r"] > 0))
    # Links are in the order of units, and within a layer in that of their children.
    ends = links["unit"][earlier] * count + links["y"][earlier]
    starts = links["unit"][later] * count + links["x"][later]
    into, onward = spans(np.searchsorted(ends, starts), np.searchsorted(ends, starts, side="right"))
    first = rows(links, earlier[into])
    second = rows(links, later[onward])
    weaker = np.maximum(first["p"], second["p"])
    best = firsts(second["unit"], weaker, experiment.keys[first["x"]], experiment.keys[second["x"]])
    tests = Tests()
    for u, peak, x, y in np.column_stack([first["unit"], first["x"], second["x"], second["y"]])[best].tolist():
        tests.add((u, u), [(x, y, (peak,))])
    found = run_tests(model, tests, options, full=False)
    # Among these paths, that test favours those whose first link is unreal. So the links' p must be small too.
    choices = np.bincount(links["unit"][links["layer"] == last - 1] - among.start, minlength=len(among))
    p, units = np.ones(len(among)), found["unit"] - among.start
    p[units] = np.where(found["lagged_pcor"] > 0, np.maximum(weaker[best] * choices[units], found["p"]).clip(0, 1), 1)
    return p


def evidence(model: UnitModel, among: range, gain: float, options: UnitsOptions) -> Columns:
    """For each of these units, the p of each status that has a test of its own, and a random `key`."""
    # A status is a discovery, so it must also hold of features that are noisier than most.
    model = replace(model, allowed_noise=np.minimum(_NOISIER * model.noise, MAX_NOISE))
    experiment, links = model.experiment, model.links_of(among)
    last = rows(links, links["layer"] == len(experiment.layers) - 2)
    # In single cells, a parent that does drive its child hardly correlates with it, for lack of reads.
    alone = np.ones(len(last["x"]))
    if experiment.of_cells is None:
        alone = np.where(last["in_doubt"], 1, np.nan_to_num(changes_alone_p(experiment, last, gain), nan=1))
    weakest = firsts(last["unit"] * len(experiment.ids) + last["y"], -alone)
    in_doubt = np.bincount(links["unit"] - among.start, links["in_doubt"], len(among)) > 0
    # For the same lack, holding a transcript fixed leaves its peak and its protein dependent.
    around = _around_p(model, among, options) if experiment.of_cells is None else np.ones(len(among))
    return {
        PATH_AROUND: np.where(in_doubt, np.nan, around),
        "key": experiment.unit_keys[among],
        PASSED_ON: _passed_on_p(model, links, among, options),
        CHANGES_ALONE: _per_unit(alone[weakest], last["unit"][weakest], among),
    }


def _of_links(links: Columns, last: int) -> Columns:
    """Each unit's best link, with the `status` that it would give. A supported one into the last layer comes first."""
    into_last, doubt = links["layer"] == last, -np.nan_to_num(links["probability"]).round(9)
    keys = ~links["supported"], ~into_last, links["in_doubt"] & links["supported"], doubt, links["p"]
    best = rows(links | {"into_last": into_last}, firsts(links["unit"], *keys))
    cases = [~best["supported"], ~best["into_last"], best["is_reversed"], best["in_doubt"], best["r"] < 0]
    return best | {"status": np.select(cases, [CANNOT_TELL, EARLIER_LINK, CHANGES_FIRST, IN_DOUBT, REPRESSED], FOLLOWS)}


def decided(found: Columns, links: Columns, fdr: float) -> Columns:
    """Each unit's `status`, with its `p` and `q`; and the `r` and `probability` of its best link into the last layer.

    Each status is sought among the units that are left, so its false discovery rate holds for those that end with it.
    """
    last = links["layer"].max()
    best = _of_links(links, last)
    status = np.full(len(best["p"]), CANNOT_TELL, object)
    p, q = np.full((2, len(status)), np.nan)
    for name in STATUSES[:-1]:
        left = np.flatnonzero(status == CANNOT_TELL)
        own_p, own_q, shown = best["p"][left], best["q"][left], best["status"][left] == name
        if name == PASSED_ON:
            probability, own_q = of_tests(own_p := found[name][left], found["key"][left])
            shown = passes(probability, own_q, fdr)
        elif name in found:
            own_q = q_values(own_p := found[name][left])
            shown = own_q <= fdr + 1e-12
        status[left[shown]], p[left[shown]], q[left[shown]] = name, own_p[shown], own_q[shown]
    best = _of_links(rows(links, links["layer"] == last), last)
    return {"status": status, "p": p, "q": q, "r": best["r"], "probability": best["probability"]}
