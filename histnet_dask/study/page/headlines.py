"""The few findings that the first screen has."""

import pandas as pd

from histnet_dask.analyses.qc.summary import tally
from histnet_dask.analyses.qc.verdicts import FAIL
from histnet_dask.study.page.blocks import PageSection

#: Of each kind of result one is quoted, and these come first.
_KINDS = ("spcn", "compare", "perturb", "timing", "bayes", "units", "profiles")
_MOST = 5
#: A section's number, a title and a finding.
Headline = tuple[int, str, str]


def headlines(sheets: list[PageSection]) -> list[Headline]:
    """The tracks' quality comes first: that of the datasets in which some fail, or else that of all together."""
    checked = []
    by_kind: dict[str, Headline] = {}
    for number, sheet in enumerate(sheets):
        section = sheet.section
        if section.entry.stale or not section.findings:
            continue
        line = number, section.title, section.headline or section.findings[0]
        if section.entry.kind == "qc":
            checked.append((line, section.entry.table("tracks")))
        by_kind.setdefault(section.entry.kind, line)
    quality = [line for line, tracks in checked if (tracks["verdict"] == FAIL).any()][:2]
    if checked and not quality:
        quality = [(by_kind["qc"][0], "Quality", f"{tally(pd.concat([tracks for _, tracks in checked]))}.")]
    return quality + [by_kind[kind] for kind in _KINDS if kind in by_kind][:_MOST]
