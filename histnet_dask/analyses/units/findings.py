"""The conclusions of the tests of units, and what each figure shows of them, for the report."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import pdtrc

from histnet_dask.analyses.units.summary import ConditionResult, by_condition, conclusions, dominance
from histnet_dask.drawing.words import count, prose
from histnet_dask.stats.tables import column, frame

#: Tests of one unit are not independent, so violations must exceed chance by this factor, and significantly.
_CLEAR_EXCESS = 1.25
#: Links are there, or are missing from the model, if that is shown of more than this share.
_LEAST_SHARE = 0.02


def findings(result: xr.DataTree) -> list[str]:
    said = conclusions(result)
    for found in by_condition(result):
        dominant = dominance(found)
        further = [_support(found), _model(found), _missing_links(found), dominant and f"{dominant}."]
        said += [found.heading + finding for finding in further if finding]
    return said


def _support(found: ConditionResult) -> str:
    kinds = [
        f"{row.supported:,} of {row.links:,} for {row.kind} ({row.supported_shuffled:,} when shuffled)"
        for row in found.table("support").itertuples()
    ]
    return f"Links supported at q ≤ {found.result.attrs['options']['fdr']:g}: {prose(kinds)}." if kinds else ""


def _model(found: ConditionResult) -> str:
    """It needs its links to be there, and no others."""
    every, support = found.table("summary").iloc[-1], found.table("support")
    model = f"The model {' → '.join(found.facts['layers'])}"
    many_pass = support["supported"] > 2 * support["supported_shuffled"] + _LEAST_SHARE * support["links"]
    is_linked = many_pass | (support["real_share_low"] > np.maximum(_LEAST_SHARE, support["real_share_shuffled"]))
    violated, expected = every["violated"], every["expected"]
    is_violated = violated > _CLEAR_EXCESS * expected and pdtrc(violated - 1, expected) < 0.001
    missing = (found.table("candidates")["q"] <= found.result.attrs["options"]["fdr"]).sum()
    is_violated = is_violated or missing > _LEAST_SHARE * found.facts["units"]
    if not len(support):
        verdict = "is contradicted in part" if is_violated else "is not refuted"
    elif not is_linked.all():
        lacking = f"no sign of its {prose(support['kind'][~is_linked], last='or')} links"
        verdict = f"is {'only partly' if is_linked.any() else 'not'} supported by these samples, which show {lacking}"
        verdict += "" if is_violated else ". Nor do they refute it"
    else:
        verdict = "is supported, but is not the whole story" if is_violated else "is supported"
    if support["reversed"].any():
        verdict = f"is contradicted by the order in time of its {prose(support['kind'][support['reversed']])} links"
    testable = every["violated"] + every["consistent"]
    if not testable:
        return f"{model} {verdict}. It predicts no independence that can be tested."
    said = (
        f"{model} {verdict}. Of {count(testable, 'test')} of features that it does not link, {every['violated']:,} are "
        f"violated, where chance gives {expected:,.0f}."
    )
    return said + (f" Another {every['untestable']:,} cannot be tested." if every["untestable"] else "")


def _missing_links(found: ConditionResult) -> str:
    if not len(edges := found.table("candidates")):
        return ""
    fdr = found.result.attrs["options"]["fdr"]
    sure = edges[edges["q"] <= fdr]
    best = f", led by {prose(f'{x} → {y}' for x, y in sure[['x', 'y']].values[:2])}" if len(sure) else ""
    return f"Of {count(len(edges), 'candidate')} for a missing link, {len(sure):,} reach q ≤ {fdr:g}{best}."


def captions(result: xr.DataTree) -> dict[str, str]:
    """By figure, with all conditions taken together."""
    return _of_links(result) | _of_units(result) | _of_tests(result)


def _of_links(result: xr.DataTree) -> dict[str, str]:
    supported = column(result, "links", "supported")
    half_lives = pd.Series(column(result, "links", "half_life")).dropna()
    said = {
        "links": f"{supported.sum():,} of {count(len(supported), 'link')} are supported.",
        "half_lives": f"The median of {len(half_lives):,} is {half_lives.median():.2g}.",
        "coupling": f"Units that share a peak have {count(len(column(result, 'coupled', 'p')), 'test')} between them.",
    }
    if "differences" in result.children:
        differs = column(result, "differences", "differs")
        said["differences"] = f"{differs.sum():,} of {count(len(differs), 'link')} differ."
    return said


def _of_units(result: xr.DataTree) -> dict[str, str]:
    units, several = frame(result["units"]), frame(result["dominant"])
    sizes = units["features"]
    tested = units.query("tests > untestable")
    stars = several.query("dominant != ''")
    compared = frame(result["comparisons"]).query("topic in ['dominant', 'appris', 'tfs']")
    principal = sum("principal" in label.lower() for label in stars["appris"])
    said = {
        "sizes": f"The median unit has {sizes.median():g} features, and the largest {sizes.max()}.",
        "consistency": f"{(tested['violated'] > 0).sum():,} of {count(len(tested), 'tested unit')} have a violation.",
        "dominant": f"{len(stars):,} of the {len(several):,} units with several transcripts have a dominant one.",
        "appris": f"{principal:,} of {count(len(stars), 'dominant transcript')} are principal ones.",
        "factors": f"{(compared['p'] <= 0.05).sum()} of these {len(compared)} comparisons have p ≤ 0.05.",
    }
    if len(statuses := frame(result["statuses"]).groupby("status")["units"].sum()):
        said["statuses"] = f"The commonest status is '{statuses.idxmax()}' ({count(statuses.max(), 'unit')})."
    return said


def _of_tests(result: xr.DataTree) -> dict[str, str]:
    kinds = frame(result["summary"]).query("violated + consistent > 0")
    if not len(kinds):
        return {}
    shares = kinds["violated"] / (kinds["violated"] + kinds["consistent"])
    small, by_chance = kinds.query("kind == 'all'")[["below", "below_null_y"]].mean()
    balance = frame(result["balance"]).query("property == 'balanced'")
    tests = (balance["consistent"] + balance["violated"]).groupby(balance["holds"]).sum()
    shrinks = balance.query("holds")["shrinks"].mean()
    return {
        "violations": f"Most often violated: {kinds['kind'][shares.idxmax()]} ({shares.max():.1%}).",
        "nulls": f"{small:.0%} of the partial correlations are small, and {by_chance:.0%} with a random feature as y.",
        "balance": f"{tests.get(True, 0):,} of {count(tests.sum(), 'test')} are balanced.",
        "contraction": "" if np.isnan(shrinks) else f"The correlation shrinks in {shrinks:.0%} of the balanced tests.",
    }
