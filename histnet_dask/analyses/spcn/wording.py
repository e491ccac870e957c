"""What a network allowed for and what it leaves open, in sentences that the summary and the report share."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from histnet_dask.analyses.spcn.cautions import BATCH, FEW_REGIONS, FORMAT
from histnet_dask.analyses.spcn.statuses import EXPLAINED, SMALL, UNDECIDED
from histnet_dask.drawing.words import count, not_held, p_value, prose
from histnet_dask.errors import listing
from histnet_dask.stats.tables import frame


def noise_allowed_for(facts: Mapping[Any, Any]) -> str:
    if facts["options"]["noise"] == "ignore" or facts.get("shrinkage"):
        return "Noise was not allowed for."
    by_basis: dict[str, list[str]] = {"replicates": [], "counts": [], "": []}
    for name, basis in facts["noise_from"].items():
        by_basis[basis].append(name)
    unknown = by_basis.pop("")
    known = [
        f"from {basis} for {'all' if len(names) == len(facts['variables']) else prose(names, 4)}"
        for basis, names in by_basis.items()
        if names
    ]
    if not known:
        return "Noise could not be allowed for, as there are neither replicates nor raw counts."
    return f"Noise is known {', and '.join(known)}." + (f" It is unknown for {prose(unknown, 4)}." if unknown else "")


def other_pairs(pairs: pd.DataFrame) -> str:
    """How the pairs that are no edges stand."""
    status = pairs["status"]
    explained = status[status.str.startswith(EXPLAINED)].str.removeprefix(EXPLAINED)
    sizes = {
        SMALL: (status == SMALL).sum(),
        EXPLAINED + prose(explained.value_counts().index, 3, "or"): len(explained),
        UNDECIDED: (status == UNDECIDED).sum(),
    }
    said = [f"{size:,} {words}" for words, size in sizes.items() if size]
    return f"Other pairs: {'; '.join(said)}." if said else ""


def warnings(facts: Mapping[Any, Any]) -> list[str]:
    said = not_held(facts)
    if shrinkage := facts.get("shrinkage"):
        said.append(
            f"{facts['rows']:,} rows are few for {len(facts['variables']):,} variables, so correlations were shrunk by "
            f"{shrinkage:.0%}. Only strong edges can show, and their sizes are understated."
        )
    if names := facts.get("all_noise"):
        said.append(f"No signal can be told from noise in {prose(names)}, so pairs with it stay undecided.")
    if shallow := facts.get("shallow"):
        wider = (
            f"bins of about {shallow['width']:,} bases"
            if shallow["width"]
            else f"bins about {shallow['factor']} times as wide"
        )
        said.append(
            "The data is too shallow to decide every pair: counting noise is over 40% of "
            f"{prose(shallow['variables'], 6)}. Use {wider}, or sequence deeper."
        )
    return said


def _opposite_signs(edges: pd.DataFrame) -> list[str]:
    """Of the edges whose plain correlation is of the other sign."""
    turned = edges[edges["cor"] * edges["pcor_corrected"] < 0].sort_values(
        "cor", key=abs, ascending=False, kind="stable"
    )
    shown = (f"{e.a} – {e.b} ({e.pcor_corrected:+.2f}; plain {e.cor:+.2f})" for e in turned.itertuples())
    said = (
        f"In {count(len(turned), 'edge')} the sign is opposite to that of the plain correlation: "
        f"{prose(shown, 4)}. Holding a common effect fixed can do that, so do not read such a sign as antagonism."
    )
    return [said] if len(turned) else []


def cautions(edges: pd.DataFrame, facts: Mapping[Any, Any]) -> list[str]:
    """Of what some edges may rest on."""
    said, marks = _opposite_signs(edges), edges["caution"]
    if len(few := edges[marks.str.contains(FEW_REGIONS)]):
        said.append(
            f"Few regions are behind {count(len(few), 'edge')}, since one end is in under 100: "
            f"{prose(few['a'] + ' – ' + few['b'], 4)}."
        )
    if apart := facts.get("set_apart"):
        said.append(
            f"Edges are at least twice as common within {prose(apart)} as elsewhere. "
            f"Biology cannot be told from that in {count(marks.str.contains(f'{BATCH}|{FORMAT}').sum(), 'edge')}, "
            "which the column caution marks and modules do not use."
        )
    return said


def best_marks(predictors: pd.DataFrame, expression: str | None) -> str:
    sets = [f"{prose(row.marks.split(';'))} ({row.r2:.2f})" for row in predictors.itertuples()]
    return f"{expression} is best predicted by, with held-out R²: {'; '.join(sets)}." if sets else ""


def members_of(facts: Mapping[Any, Any]) -> dict[str, tuple[str, ...]]:
    """The variables that each end of a group's edge stands for. A name can itself hold a semicolon."""
    singles = [[name] for name in facts["variables"]]
    return {";".join(own): tuple(own) for own in [*singles, *(facts.get("grouped") or ())]}


def groups(result: xr.DataTree) -> list[str]:
    """Of near-copies and modules."""
    said = []
    if grouped := result.attrs.get("grouped"):
        edges = frame(result["group_edges"]).query("kept")
        members = members_of(result.attrs)
        shown = [f"{_braced(members[e.a])} – {_braced(members[e.b])} ({e.pcor:+.2f})" for e in edges[:3].itertuples()]
        said.append(
            f"{count(len(grouped), 'group')} of near-copies or subunits, with {count(len(edges), 'edge')} as groups"
            + (f": {'; '.join(shown)}." if shown else f": {prose(map(_braced, grouped), 3)}.")
        )
    if "nodes" in result.children and (most := int(frame(result["nodes"])["module"].max())) > 1:
        said.append(f"The network falls into {most} modules.")
    return said


def _braced(members: Sequence[str]) -> str:
    return "{" + listing(members, 4) + "}" if len(members) > 1 else members[0]


def known_pairs(result: xr.DataTree) -> list[str]:
    if "enrichment" not in result.children:
        return []
    (found,) = frame(result["enrichment"]).itertuples()
    return [
        f"Of {count(found.edges, 'positive edge')} between subunits of known complexes, {found.known_edges:,} "
        f"stay within one, where chance gives {found.expected:.1f} ({p_value(found.log10_p)})."
    ]


def strata(result: xr.DataTree) -> list[str]:
    if "strata" not in result.children:
        return []
    classes = frame(result["strata"])
    fitted = classes.query("fitted")
    sizes = [f"{c.stratum} ({count(c.rows, 'row')}, {count(c.edges, 'edge')})" for c in fitted.itertuples()]
    said = [f"Classes of regions: {prose(sizes, 8)}."]
    if rows := result.attrs["rows_of_no_class"]:
        said.append(f"Of no class: {count(rows, 'row')}.")
    if len(unfit := classes.query("not fitted")):
        said.append(f"No network for {prose(unfit['stratum'], 8)}: the table strata says why.")
    if "differences" not in result.children:
        return [*said, "Under two classes have the rows to be compared."]
    if len(shrunk := fitted.query("not compared")):
        said.append(f"Too few rows to compare: {prose(shrunk['stratum'], 8)}.")
    return said + _differences(result)


def _differences(result: xr.DataTree) -> list[str]:
    differing = frame(result["differences"]).query("differs")
    largest = differing.sort_values("difference", key=abs, ascending=False, kind="stable").drop_duplicates(["a", "b"])
    if not len(largest):
        return ["No edge is shown to differ between the classes."]
    said = [f"The classes differ in {count(len(largest), 'edge')}."]
    members = members_of(result.attrs)
    said += [
        f"{_braced(members[e.a])} – {_braced(members[e.b])} is {e.pcor_first:+.2f} in {e.first} and "
        f"{e.pcor_second:+.2f} in {e.second}."
        for e in largest[:5].itertuples()
    ]
    if result.attrs["options"]["noise"] == "ignore":
        return [*said, "As noise was not allowed for, a class can differ only for having less signal."]
    involved = {name for end in {*largest["a"], *largest["b"]} for name in members[end]}
    if unknown := sorted(name for name in involved if not result.attrs["noise_from"][name]):
        said.append(
            f"Without the noise of {prose(unknown, 4)}, a class can differ only for having less signal. Raw counts or "
            "replicates would tell."
        )
    return said
