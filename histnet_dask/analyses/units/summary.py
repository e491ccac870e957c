"""A few lines about the tests of units, for the terminal: the conclusion first, then what it rests on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from histnet_dask.analyses.units.statuses import (
    CHANGES_ALONE,
    CHANGES_FIRST,
    FOLLOWS,
    IN_DOUBT,
    PASSED_ON,
    PATH_AROUND,
    REPRESSED,
)
from histnet_dask.drawing.words import aligned, count, prose
from histnet_dask.errors import listing
from histnet_dask.stats.tables import frame

#: Few real links correlate this well, so a design that needs it can show little.
_HARDLY_REACHED = 0.75


@dataclass(frozen=True)
class ConditionResult:
    """What a result holds of one condition."""

    result: xr.DataTree
    name: str

    @property
    def facts(self) -> dict[str, Any]:
        return dict(self.result.attrs["conditions"][self.name])

    @property
    def heading(self) -> str:
        return f"{self.name}: " if self.name else ""

    def table(self, name: str) -> pd.DataFrame:
        rows = frame(self.result[name])
        return rows[rows["condition"] == self.name]


def by_condition(result: xr.DataTree) -> list[ConditionResult]:
    return [ConditionResult(result, name) for name in result.attrs["conditions"]]


def _time(found: ConditionResult, value: float) -> str:
    return f"{float(f'{value:.2g}'):g} {'h' if found.result.attrs['hours'] else 'time units'}"


def _verdict(found: ConditionResult) -> Iterator[str]:
    """On the order of the layers, and on the links into the last one."""
    *_, parent, child = found.facts["layers"]
    support = found.table("support")
    for row in support[support["reversed"]].itertuples():
        yield f"The order of {row.kind} looks reversed: the later layer comes first, by {_time(found, -row.lead)}."
    for row in support[support["may_be_reversed"] & ~support["reversed"]].itertuples():
        yield f"Check the order of {row.kind}: the later layer seems to come first, though these times cannot show it."
    kinds = support if len(found.facts["layers"]) == 2 else support[-1:]
    links, supported, needed = kinds["links"].sum(), kinds["supported"].sum(), kinds["needed_r"].min()
    least, shuffled = (
        np.average(kinds[name], weights=kinds["links"]) for name in ("real_share_low", "real_share_shuffled")
    )
    statuses = found.table("statuses").set_index("status")
    units = statuses["units"]
    following, many_real = units[FOLLOWS] + units.get(PASSED_ON, 0), least > max(0.02, shuffled)
    some = f"{following:,} of {count(found.facts['units'], 'unit')}"
    if passed_on := units.get(PASSED_ON, 0):
        some += f": {units[FOLLOWS]:,} with the status '{FOLLOWS}', and {passed_on:,} with '{PASSED_ON}'"
    if following >= 0.1 * found.facts["units"]:
        yield f"{child} follows its {parent} in {some}."
    elif following:
        yield f"These samples show that {child} follows its {parent} in only {some}."
    elif supported:
        yield f"{supported:,} of {count(links, 'link')} from {parent} to {child} are supported."
    elif many_real:
        yield f"No single unit shows that {child} follows its {parent}."
    else:
        yield f"These samples show no sign that {child} follows its {parent}."
    if many_real and supported < 0.8 * least * links:
        share = np.average(kinds["real_share"], weights=kinds["links"])
        yield f"Taken together, at least {share:.0%} of the links from {parent} to {child} are real."
    for status in (REPRESSED, CHANGES_FIRST, IN_DOUBT, PATH_AROUND, CHANGES_ALONE):
        if units.get(status, 0):
            yield f"In {count(units[status], 'unit')}, {statuses['meaning'][status]}."
    if supported < 0.1 * links and np.isnan(needed):
        yield "Its samples are too few for any test."
    elif supported < 0.1 * links and needed >= _HARDLY_REACHED:
        yield f"More may be real: here a link needs a correlation of {needed:.2f} to stand out alone."


def conclusions(result: xr.DataTree) -> list[str]:
    """A line for each condition, and one on their differences."""
    if len(frame(result["support"])):
        lines = [found.heading + " ".join(_verdict(found)) for found in by_condition(result)]
    else:
        lines = ["This result is from before links were tested. Run `histnet units` again for links and statuses."]
    if "differences" in result.children:
        compared = frame(result["differences"]).groupby(["condition", "other"])["differs"]
        lines += [
            f"{differs.sum():,} of {count(len(differs), 'link')} are shown to differ between {one} and {other}."
            for (one, other), differs in compared
        ]
    if result.attrs["options"]["test"] == "fisher" and not result.attrs["cohort"]:
        lines.append("These numbers overstate where series are smooth: Fisher's z then finds unrelated ones dependent.")
    return lines


def _layer_notes(facts: dict[str, Any], noise: float) -> str:
    words = {"constant": "constant", "mostly_missing": "mostly missing", "no_parent": "with no parent"}
    dropped = listing(f"{facts[part]:,} {word}" for part, word in words.items() if facts[part])
    unused = facts["features"] - facts["no_parent"] - facts["in_units"]
    every = facts["features"] + facts["constant"] + facts["mostly_missing"]
    notes = [
        f"{facts['in_units']:,} of {every:,} features in units",
        unused and f"{unused:,} lead to no unit",
        facts["normalised"],
        facts.get("no_reads") and f"{count(facts['no_reads'], 'cell')} with no reads left out",
        facts["zeros_missing"] and f"{count(facts['zeros_missing'], 'zero')} taken as missing",
        dropped and f"dropped {dropped}",
        facts["samples_filled"] and f"{count(facts['samples_filled'], 'sample')} interpolated",
        facts["samples_outside"] and f"{count(facts['samples_outside'], 'sample')} beyond the other layers' left out",
        f"{noise:.0%} of its variance taken as noise" if noise >= 0.005 else "",
    ]
    return "; ".join(filter(None, notes))


def preparation(found: ConditionResult) -> list[str]:
    """What was analysed."""
    facts = found.facts
    attrs = found.result.attrs
    samples = f"{facts['samples']:,} samples" + " of a cohort" * attrs["cohort"]
    if facts.get("pools", 0) not in (0, facts["samples"]):
        samples += f". Links are tested on all of them, and missing edges on {facts['pools']:,} random pools"
    lines = [f"{found.heading}{count(facts['units'], 'unit')} on {samples}"]
    layers = facts["layers"].items()
    lines += aligned([[f"{name}:", _layer_notes(layer, facts["noise"].get(name, 0))] for name, layer in layers])
    return lines + list(facts["notes"])


def omissions(found: ConditionResult) -> list[str]:
    facts = found.facts
    lines = []
    if facts["too_large"]:
        lines.append(
            f"Left out as over --max-unit {found.result.attrs['options']['max_unit']}: {listing(facts['too_large'])}"
        )
    if facts.get("wide"):
        first = next(iter(facts["layers"]))
        lines.append(f"The units have too many features of {first} for the tests among those, or given those")
    if facts["hubs"]:
        lines.append(f"Shared too widely to couple units: {listing(facts['hubs'])}")
    return lines


def _beside_shuffled(real: float, shuffled: float, form: str) -> str:
    return "–" if np.isnan(real) else f"{real:{form}} ({shuffled:{form}})"


def _links(found: ConditionResult) -> list[str]:
    if not len(support := found.table("support")):
        return []
    rows = [["link", "links", "supported (shuffled)", "real, at least (shuffled)", "in both halves (shuffled)"]]
    for row in support.itertuples():
        supported = _beside_shuffled(row.supported, row.supported_shuffled, ",")
        real = _beside_shuffled(row.real_share, row.real_share_shuffled, ".0%")
        halves = _beside_shuffled(row.halves_both, row.halves_both_shuffled, ".0%")
        rows.append([row.kind, f"{row.links:,}", supported, real, halves])
    statuses = [["status", "units (shuffled)", ""]]
    for row in found.table("statuses").itertuples():
        statuses.append([row.status, _beside_shuffled(row.units, row.shuffled, ","), row.meaning])
    lines = aligned(rows) + aligned(statuses)
    for kind, own in found.table("links").dropna(subset="half_life").groupby("kind"):
        fixed = (own["half_life_high"] <= 4 * own["half_life_low"]).sum()
        median = _time(found, own["half_life"].median())
        lines.append(f"Half-lives of {count(len(own), f'{kind} link')}: median {median}; {fixed:,} fixed within 4-fold")
    bases = {name: own["log_base"] for name, own in found.facts["layers"].items() if own.get("taken_for_logs")}
    remedy = "Give the base with --log-base LAYER=2, e or 10, or add --normalise LAYER=log for amounts"
    if (unknown := [name for name in bases if not bases[name]]) and found.facts["lags"]:
        lines.append(
            f"No half-lives are fitted to {prose(unknown)}, whose values do not look like log2 amounts. {remedy}"
        )
    elif (logs := [name for name in bases if bases[name] == 2]) and found.table("links")["half_life"].notna().any():
        lines.append(f"For those, {prose(logs)} were taken for log2 values. {remedy}")
    return lines


def dominance(found: ConditionResult) -> str:
    stars = found.table("dominant")
    if not len(stars):
        return ""
    parent = list(found.facts["layers"])[-2]
    said = f"One {parent} feature is dominant in {(stars['dominant'] != '').sum():,} of {count(len(stars), 'unit')}"
    shuffled = f" ({found.facts['dominant_shuffled']:,} when shuffled)" if len(found.table("support")) else ""
    return f"{said} that have several{shuffled}"


def _independencies(found: ConditionResult) -> list[str]:
    kinds = found.table("summary")
    lines = []
    if kinds["tests"].sum():
        rows = [
            [row.kind, *(f"{value:,.0f}" for value in (row.tests, row.untestable, row.violated, row.expected))]
            for row in kinds.itertuples()
        ]
        lines += aligned([["no edge", "tests", "untestable", "violated", "by chance"], *rows])
    if coupled := found.facts["coupled"]:
        lines.append(f"Between coupled units: {count(coupled, 'test')}, {found.facts['coupled_violated']:,} violated")
    if len(edges := found.table("candidates")):
        fdr = found.result.attrs["options"]["fdr"]
        lines.append(f"{count(len(edges), 'candidate missing edge')}, {(edges['q'] <= fdr).sum():,} with q ≤ {fdr:g}")
    return lines


def covariate_notes(attrs: dict[Any, Any]) -> list[str]:
    used = attrs["options"]["covariate"]
    unused = [name for name in attrs["covariates"] if name.lower() not in map(str.lower, used)]
    lines = [f"Taken out of every layer: {prose(used)}"] if used else []
    return lines + ([f"The sheet's unused columns, for --covariate: {listing(unused, 30)}"] if unused else [])


def summary(result: xr.DataTree) -> str:
    lines = conclusions(result)
    for found in by_condition(result):
        lines += [
            "",
            *preparation(found),
            *omissions(found),
            *_links(found),
            *filter(None, [dominance(found)]),
            *_independencies(found),
        ]
    return "\n".join(lines + covariate_notes(result.attrs))
