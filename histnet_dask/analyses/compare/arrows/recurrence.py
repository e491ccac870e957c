"""Which arrows recur between Bayesian networks, and which conflict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.analyses.bayes.drawn import drawn_edges, shows_best, shows_consensus
from histnet_dask.analyses.compare.arrows import OF_ARROWS, ArrowsOptions
from histnet_dask.analyses.inputs import Inputs
from histnet_dask.analyses.results import analysis_function, analysis_of, as_current
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.stats.tables import result, table, text

_LISTS = ("found_in", "reversed_in", "undirected_in", "absent_in")


def _of_experiment(inputs: Inputs, given: str, known: list[str]) -> list[str]:
    """bayes/NAME can stand for the results of an experiment's datasets."""
    name = given.removeprefix("bayes/")
    return [given] if name in known else [f"bayes/{own}" for own in inputs.experiment(name)] or [given]


def from_store(inputs: Inputs, names: Sequence[str], options: dict[str, Any]) -> xr.DataTree:
    known = inputs.names("bayes")
    members = {}
    for given in (each for name in names for each in _of_experiment(inputs, name, known)):
        name = given.removeprefix("bayes/")
        if name not in known:
            raise unknown("bayes result", name, known, inputs.store_path)
        if name == given and name in inputs.names("data") + inputs.names("spcn"):
            raise HistnetError(f"Results of bayes are compared only with each other. For {name}, write bayes/{name}.")
        if name in members:
            raise HistnetError(f"bayes/{name} is named twice. To compare two settings, run `bayes --as` for each.")
        if changed := inputs.changed_inputs(f"bayes/{name}"):
            raise HistnetError(
                f"{listing(changed)} has changed since bayes/{name} was made. Run `histnet bayes` again."
            )
        members[name] = inputs.tree(f"bayes/{name}")
    return compare_arrows(members, **options)


@analysis_function(OF_ARROWS)
def compare_arrows(members: Mapping[str, xr.DataTree], options: ArrowsOptions) -> xr.DataTree:
    """Tables `arrows` and `members` for two results of `bayes` or more, by name. Nothing is fitted again."""
    networks = _checked(members, options.agree)
    by_consensus = shows_consensus(next(iter(networks.values())))
    edges = pd.concat([drawn_edges(each).assign(network=name) for name, each in networks.items()], ignore_index=True)
    edges["arrow"] = edges["consensus" if by_consensus else "supported"]
    edges["pair"] = [tuple(sorted(ends)) for ends in zip(edges["source"], edges["target"], strict=True)]
    edges = edges[edges["pair"].isin(set(edges["pair"][edges["arrow"]]))]

    variables = {name: set(each.attrs["variables"]) for name, each in networks.items()}
    rows = [_across(own, variables) for _, own in edges.groupby("pair")]
    rows.sort(key=lambda row: (not row["reversed_in"], -len(row["found_in"])))
    found = np.array([len(row["found_in"]) for row in rows], np.int64)
    conflict = np.array([bool(row["reversed_in"]) for row in rows], bool)
    facts = {
        "variant": "bayes",
        "members": list(networks),
        "variables": sorted(set.union(*variables.values())),
        "arrows": "consensus" if by_consensus else "supported",
    }
    return result(
        facts,
        arrows=table(
            "arrow",
            **{end: text(row[end] for row in rows) for end in ("source", "target")},
            networks=found,
            recurs=(found >= options.agree) & ~conflict,
            conflict=conflict,
            **{column: text(";".join(row[column]) for row in rows) for column in _LISTS},
        ),
        members=table(
            "edge",
            **{column: text(edges[column]) for column in ("network", "source", "target", "reading")},
            pcor=edges["pcor"].to_numpy(float),
            reason=text(edges["reason"]),
        ),
    )


def _checked(members: Mapping[str, xr.DataTree], agree: int) -> dict[str, xr.DataTree]:
    if others := [name for name, each in members.items() if getattr(analysis_of(each), "name", "") != "bayes"]:
        raise HistnetError(f"Results of bayes are compared only with each other. Run `bayes` on {listing(others)} too.")
    if len(members) < 2:
        raise HistnetError("A comparison needs 2 results or more, each under its name.")
    if agree > len(members):
        raise HistnetError(f"--agree {agree} is more than the {len(members)} networks.")
    networks = {str(name): as_current(each.compute()) for name, each in members.items()}
    if parted := [name for name in networks if ";" in name]:
        raise HistnetError(f"Lists of networks are joined by ';', so {listing(parted)} needs another name.")
    if untried := [name for name, each in networks.items() if shows_best(each)]:
        raise HistnetError(f"{listing(untried)} had no trials, and so has no stable arrows. Run `bayes` again.")
    stable = [name for name, each in networks.items() if shows_consensus(each)]
    if 0 < len(stable) < len(networks):
        raise HistnetError(
            f"The arrows of {listing(stable)} are all that are stable, and the others' are only those supported. "
            "Run `bayes` again, with the same --arrows for all."
        )
    if len(set.intersection(*(set(each.attrs["variables"]) for each in networks.values()))) < 2:
        raise HistnetError(f"{listing(networks)} have under 2 variables in common. Give their marks the same names.")
    return networks


def _across(edges: pd.DataFrame, variables: dict[str, set[str]]) -> dict[str, Any]:
    """From one pair's edges in the networks that join it."""
    source, target = edges["pair"].iloc[0]
    arrows = edges[edges["arrow"]]
    if 2 * (arrows["source"] == source).sum() < len(arrows):
        source, target = target, source
    measured = [name for name, own in variables.items() if {source, target} <= own]
    return {
        "source": source,
        "target": target,
        "found_in": list(arrows["network"][arrows["source"] == source]),
        "reversed_in": list(arrows["network"][arrows["source"] == target]),
        "undirected_in": list(edges["network"][~edges["arrow"]]),
        "absent_in": [name for name in measured if name not in set(edges["network"])],
    }
