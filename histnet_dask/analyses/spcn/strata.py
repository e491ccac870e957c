"""A network for each class of regions, and where they differ."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations

import numpy as np
import xarray as xr

from histnet_dask.analyses.spcn.differences import Columns, Side, difference, judged, side_of, side_of_groups
from histnet_dask.analyses.spcn.fitting import MAX_TOGETHER, Fit, Network, fit_each, require_rows
from histnet_dask.analyses.spcn.groups import group_edges
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.schema import SCHEMA
from histnet_dask.analyses.spcn.significance import strongest_first
from histnet_dask.clusters.graph import batches, on_threads
from histnet_dask.clusters.passes import Pass, compute, compute_each
from histnet_dask.errors import HistnetError, listing
from histnet_dask.passes.blocking import choose_blocks, id_census
from histnet_dask.passes.selection import Usable, selecting_from, without_duplicates
from histnet_dask.passes.shuffle import Scratch
from histnet_dask.passes.source import Source
from histnet_dask.passes.strata import Classes, Stratum, dealing
from histnet_dask.stats.tables import stack, table, text

#: Of `strata_edges`, which has every pair in every class.
MAX_ROWS = 5_000_000
#: A class is fitted without a track that is above 0 in fewer of its rows than this, and than this share.
_MIN_PEAKS, _MIN_SHARE = 20, 0.05
#: Classes share their graphs, as far as their moments fit in this.
_MAX_BYTES_TOGETHER = 2**27


def check_classes(classes: Classes, usable: Usable) -> None:
    """Refuses under two classes, and too many for the variables."""
    if len(classes.rows) < 2:
        raise HistnetError(
            f"--by needs two classes, and the rows that are used of {usable.source.name} are of "
            + (f"one: {listing(classes.rows)}." if classes.rows else "none.")
        )
    variables = len(usable.names)
    if (rows := len(classes.rows) * variables * (variables - 1) // 2) > MAX_ROWS:
        raise HistnetError(
            f"{len(classes.rows)} classes of {variables:,} variables make {rows:,} pairs, and the limit is "
            f"{MAX_ROWS:,}. Choose some classes with --where, or leave some out of the BED file."
        )


def _selecting(whole: Usable, keeps_gaps: bool, stratum: Source) -> Pass[Usable]:
    """Without nearly empty tracks. Two are easily collinear, and their few peaks show nothing of a pair's spread."""
    stats, columns = stratum.stats, whole.cleaned.columns
    filled = stats.rows - stats.missing[columns] - stats.zeros[columns]
    columns = columns[(stats.low[columns] != 0) | (filled >= min(_MIN_PEAKS, _MIN_SHARE * stats.rows))]
    return selecting_from(replace(whole.cleaned, source=stratum, columns=columns), whole.expression, keeps_gaps)


def _fit_classes(strata: dict[str, Stratum], whole: Fit, refused: dict[str, str]) -> dict[str, Network]:
    """Each as if it were alone, but with the artefacts, the peak tracks and the groups of all the rows."""
    options = whole.options.model_copy(update={"where": None})

    def counting_ids(own: Usable) -> Pass[tuple[Usable, list[np.ndarray]]]:
        require_rows(own, options, may_shrink=True)
        return id_census([own], options.blocks).then(lambda census: (own, census))

    def blocking(counted: tuple[Usable, list[np.ndarray]]) -> Pass[Fit]:
        own, census = counted
        fit = replace(whole, usable=own, options=options, compared=True, lists_artefacts=False)
        return choose_blocks([own], options.blocks, census).then(lambda blocks: replace(fit, blocks=blocks[0]))

    digested = compute_each(Stratum.digesting, strata)
    usable = compute_each(
        without_duplicates,
        compute_each(partial(_selecting, whole.usable, options.keeps_gaps), digested, refused),
        refused,
    )
    return fit_each(compute_each(blocking, compute_each(counting_ids, usable, refused), refused), refused)


def _note(own: Network, whole: Usable) -> str:
    lacking = sorted(set(whole.names) - set(own.usable.names))
    said = [f"Constant or nearly empty: {listing(lacking)}."] if lacking else []
    if own.estimator.shrinkage:
        said.append(f"Its few rows were shrunk by {own.estimator.shrinkage:.0%}, so it is compared with no other.")
    return " ".join(said)


@dataclass(frozen=True)
class _OfClass:
    note: str
    #: Empty if it could not be fitted.
    edges: dict[str, np.ndarray] = field(default_factory=dict)
    group_edges: dict[str, np.ndarray] = field(default_factory=dict)
    rows: int = 0
    #: Of its variables and of its groups. A class with few rows has neither.
    sides: tuple[Side | None, Side | None] = (None, None)


def _outcome(own: Network, whole: Usable) -> _OfClass:
    """All classes are held at once, so it keeps only what their differences need."""
    plain = None if own.estimator.shrinkage else side_of(own)
    plain = plain and replace(plain, jackknifed=plain.jackknifed.astype(np.float32))
    sides = plain, plain and side_of_groups(own, plain)
    return _OfClass(_note(own, whole), own.edges, group_edges(own.units), own.usable.rows, sides)


def strata_tables(whole: Fit, classes: Classes) -> dict[str, xr.Dataset]:
    """Each class has the groups of the whole, so that their edges can be compared.

    A class that cannot be fitted gets a note. Refuses classes of which under two can.
    """
    options, source = whole.options, whole.usable.source
    size = 8 * whole.groups * len(whole.usable.names) ** 2
    found: dict[str, _OfClass] = {}
    with Scratch(source.scratch) as scratch:
        strata = list(compute(dealing(source, classes, whole.blocks, scratch)).items())
        for some in batches(len(strata), min(MAX_TOGETHER, _MAX_BYTES_TOGETHER // size)):
            own, refused = dict(strata[some.start : some.stop]), dict[str, str]()
            fitted = _fit_classes(own, whole, refused)
            for name in own:
                found[name] = _outcome(fitted[name], whole.usable) if name in fitted else _OfClass(refused[name])
    edges = {name: own.edges for name, own in found.items() if own.edges}
    notes = {name: own.note for name, own in found.items()}
    rows = {name: own.rows or classes.rows[name] for name, own in found.items()}
    compared = [name for name, own in found.items() if own.sides[0]]
    if len(edges) < 2:
        unfit = max((name for name in rows if name not in edges), key=rows.__getitem__)
        raise HistnetError(f"--by needs two classes that can be fitted. {notes[unfit]}")
    tables = {
        "strata": table(
            "row",
            stratum=text(rows),
            rows=list(rows.values()),
            edges=[edges[name]["kept"].sum() if name in edges else 0 for name in rows],
            fitted=[name in edges for name in rows],
            compared=[name in compared and len(compared) > 1 for name in rows],
            note=text(notes.values()),
        ),
        "strata_edges": stack(
            "pair", [{"stratum": name, **strongest_first(own, "pcor")} for name, own in edges.items()]
        ),
    }
    if whole.grouped:
        tables["strata_group_edges"] = stack("pair", [{"stratum": name, **found[name].group_edges} for name in edges])
    if len(compared) > 1:
        tables["differences"] = _differences({name: found[name] for name in compared}, options)
    return tables


def _differences(classes: dict[str, _OfClass], options: NetworkOptions) -> xr.Dataset:
    """Of the pairs that are an edge in either class, or that differ. Every pair counts as a test."""
    contrasts = list(combinations(classes, 2))

    def listed(names: tuple[str, str]) -> Columns:
        both = zip(*(classes[name].sides for name in names), strict=True)
        parts = [difference(first, second) for first, second in both if first and second]
        tested = judged(
            {name: np.concatenate([own[name] for own in parts]) for name in parts[0]}, len(contrasts), options
        )
        rows = tested["kept_first"] | tested["kept_second"] | tested["differs"]
        return {name: values[rows] for name, values in tested.items()} | {
            side: np.full(np.count_nonzero(rows), name, object)
            for side, name in zip(("first", "second"), names, strict=True)
        }

    parts = on_threads(listed, contrasts)
    columns = {name: np.concatenate([own[name] for own in parts]) for name in SCHEMA["differences"].columns}
    return table("pair", **strongest_first(columns, "z"))
