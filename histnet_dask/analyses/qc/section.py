"""The report's section on quality control, and its account of the method."""

from collections.abc import Iterator

import pandas as pd

from histnet_dask.analyses.qc import figures
from histnet_dask.analyses.qc.summary import in_doubt, tally
from histnet_dask.analyses.qc.verdicts import FAIL, UNMEASURED
from histnet_dask.drawing.methods import Facts, MethodUse, Sentences
from histnet_dask.drawing.section import Section, Shown, most_alike
from histnet_dask.drawing.words import count, left_out, not_held, prose, taken_out


def report_section(entry: Shown) -> Section:
    section, tracks = Section(entry, f"Quality: {entry.name}"), entry.table("tracks")
    doubtful = in_doubt(tracks)
    section.findings.append(f"{tally(tracks)}.")
    if len(failing := doubtful[doubtful["verdict"] == FAIL]):
        first = failing.iloc[0]
        others = f" The others that fail: {prose(failing['track'][1:], 4)}." * (len(failing) > 1)
        section.headline = f"{tally(tracks)}. {first.track}: {first.reason}{others}"
    section.findings += [*taken_out(entry.attrs), *not_held(entry.attrs)]
    section.warnings = [f"{row.track}: {row.reason}" for row in doubtful[:3].itertuples()]
    if len(doubtful) > 3:
        section.warnings.append(f"The table of tracks also has doubts about {prose(doubtful['track'][3:], 6)}.")
    section.text(f"{count(entry.attrs['rows'], 'row')}{left_out(entry.attrs)}.")
    if unmeasured := (tracks["reason"] == UNMEASURED).sum():
        section.text(f"Noise is unknown in {count(unmeasured, 'track')}, which have neither replicates nor raw counts.")
    section.table("Tracks", "tracks", tracks.sort_values(["verdict", "track"], key=_worst_first), opened=True)
    section.figure(figures.correlations, most_alike(entry.table("correlations")))
    section.table("Rows left out as artefacts", "artefacts")
    return section


def _worst_first(column: pd.Series) -> pd.Series:
    return column.replace("pass", "~") if column.name == "verdict" else column


def _sentences(facts: Facts, options: Facts) -> Sentences:
    return {
        "tracks were checked in an even sample of {} rows, by their rank correlations and, for counts, by a mixture "
        "of Poissons.": [facts["sampled"]]
    }


def uses(entry: Shown) -> Iterator[MethodUse]:
    yield MethodUse(_sentences, entry.name, entry.attrs, entry.attrs["options"])
