"""A network for each class of regions, and where they differ."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from histnet_dask.analyses.spcn.fitting import Network, fit, has_few_rows, require_rows
from histnet_dask.analyses.spcn.groups import group_edges
from histnet_dask.analyses.spcn.options import NetworkOptions
from histnet_dask.analyses.spcn.schema import AS_IN_EDGES, SCHEMA
from histnet_dask.analyses.spcn.significance import strongest_first, widenings
from histnet_dask.clusters.graph import run, task
from histnet_dask.clusters.together import together
from histnet_dask.errors import HistnetError, listing
from histnet_dask.passes.blocking import choose_blocks
from histnet_dask.passes.selection import Usable, usable_of
from histnet_dask.passes.source import Source
from histnet_dask.passes.strata import Classes, dealt
from histnet_dask.stats.sparse import Chunk
from histnet_dask.stats.tables import stack, table, text
from histnet_dask.stats.testing import benjamini_hochberg, fisher_z, normal_log10_p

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


def _peaks(values: Chunk) -> np.ndarray:
    return np.asarray((values != 0).sum(axis=0))


def _nearly_empty(stratum: Source, columns: np.ndarray) -> np.ndarray:
    """Of these columns. Two of them are easily collinear, and their few peaks show nothing of a pair's spread."""
    stats = stratum.stats
    least = min(_MIN_PEAKS, _MIN_SHARE * stats.rows)
    suspects = columns[(stats.low[columns] == 0) & (stats.total[columns] < least * stats.high[columns])]
    if not len(suspects):
        return suspects
    counts = run("Counting peaks", [task(_peaks, chunk) for chunk in stratum.quickest_chunks(suspects)])
    return suspects[np.sum(counts, axis=0) < least]


def _fit_class(stratum: Source, whole: Network, options: NetworkOptions, reactions: list[tuple[str, str]]) -> Network:
    """As if it were alone, but with the same tracks scored as peaks and the same least size of an edge."""
    options = options.model_copy(update={"where": None})
    cleaned = whole.usable.cleaned
    columns = np.setdiff1d(cleaned.columns, _nearly_empty(stratum, cleaned.columns))
    own = usable_of(replace(cleaned, source=stratum, columns=columns), whole.usable.expression)
    own = replace(own, given_peaks=frozenset(whole.usable.peaks))
    require_rows(own, options, may_shrink=True)
    if not has_few_rows(own, options):
        options = options.model_copy(update={"min_pcor": whole.model.floor})
    (blocks,) = choose_blocks([own], options.blocks)
    return fit(own, blocks, len(whole.filled), options, reactions)


def _note(own: Network, whole: Network) -> str:
    lacking = sorted(set(whole.usable.names) - set(own.usable.names))
    said = [f"Constant or nearly empty: {listing(lacking)}."] if lacking else []
    if own.model.shrinkage:
        said.append(f"Its few rows were shrunk by {own.model.shrinkage:.0%}, so it is compared with no other.")
    return " ".join(said)


@dataclass(frozen=True)
class _OfClass:
    note: str
    #: Empty if it could not be fitted.
    edges: dict[str, np.ndarray] = field(default_factory=dict)
    group_edges: dict[str, np.ndarray] = field(default_factory=dict)
    #: For each variable and group, its `peak_counts`.
    peaks: dict[str, float] = field(default_factory=dict)
    rows: int = 0
    is_comparable: bool = False


def _outcome(
    name: str,
    stratum: Source,
    whole: Network,
    groups: list[list[str]],
    options: NetworkOptions,
    reactions: list[tuple[str, str]],
) -> _OfClass:
    stratum.name = f"The class {name}"
    try:
        own = _fit_class(stratum, whole, options, reactions)
    except HistnetError as error:
        return _OfClass(str(error))
    place = {variable: j for j, variable in enumerate(own.usable.names)}
    complete = [[place[member] for member in members] for members in groups if place.keys() >= set(members)]
    of_groups = group_edges(own, complete, options)
    counts = own.usable.peak_counts
    units = [*complete, *([j] for j in place.values())]
    peaks = {";".join(own.usable.names[j] for j in members): np.fmin.reduce(counts[members]) for members in units}
    return _OfClass(_note(own, whole), own.edges, of_groups, peaks, own.usable.rows, not own.model.shrinkage)


def strata_tables(
    whole: Network, groups: list[list[str]], classes: Classes, options: NetworkOptions, reactions: list[tuple[str, str]]
) -> dict[str, xr.Dataset]:
    """Each class has the `groups` of the whole, so that their edges can be compared.

    A class that cannot be fitted gets a note. Refuses classes of which under two can.
    """
    at_once = max(1, _MAX_BYTES_TOGETHER // whole.moments.nbytes)
    with dealt(whole.usable.source, classes, whole.blocks) as strata:
        outcome = partial(_outcome, whole=whole, groups=groups, options=options, reactions=reactions)
        found = dict(zip(strata, together(outcome, strata, strata.values(), at_once=at_once), strict=True))
    edges = {name: own.edges for name, own in found.items() if own.edges}
    notes = {name: own.note for name, own in found.items()}
    rows = {name: own.rows or classes.rows[name] for name, own in found.items()}
    compared = [name for name, own in found.items() if own.is_comparable]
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
    if groups:
        tables["strata_group_edges"] = stack("pair", [{"stratum": name, **found[name].group_edges} for name in edges])
    if len(compared) > 1:
        tables["differences"] = _differences({name: _estimates(found[name], options) for name in compared}, options)
    return tables


def _estimates(own: _OfClass, options: NetworkOptions) -> pd.DataFrame:
    """A class's pairs of variables and of groups, with the error of Fisher's z and the peaks of the rarer end."""
    wanted = ("a", "b", "pcor", "kept", "low", "high")
    both = {name: np.append(own.edges[AS_IN_EDGES[name]], own.group_edges[name]) for name in wanted}
    width = fisher_z(both.pop("high")) - fisher_z(both.pop("low"))
    pairs = pd.DataFrame(both | {"error": width / (2 * ndtri((1 + options.confidence) / 2))})
    return pairs.assign(peaks=np.fmin(pairs["a"].map(own.peaks), pairs["b"].map(own.peaks)))


def _differences(frames: dict[str, pd.DataFrame], options: NetworkOptions) -> xr.Dataset:
    """Of the pairs that are an edge in either class. Classes differ in depth, so the corrected values are compared."""
    parts = []
    for first, second in combinations(frames, 2):
        both = frames[first].merge(frames[second], on=["a", "b"], suffixes=("_first", "_second"))
        change = fisher_z(both["pcor_first"].to_numpy()) - fisher_z(both["pcor_second"].to_numpy())
        errors, peaks = (both[[f"{name}_first", f"{name}_second"]].to_numpy().T for name in ("error", "peaks"))
        both = both.assign(first=first, second=second, z=change / np.hypot(*errors * widenings(errors**2, peaks)))
        both["log10_p"] = normal_log10_p(both["z"].to_numpy())
        # Every pair counts as a test, also those that are not listed.
        both["log10_q"] = benjamini_hochberg(both["log10_p"].to_numpy())
        parts.append(both[both["kept_first"] | both["kept_second"]])
    tested = pd.concat(parts)
    tested["difference"] = tested["pcor_first"] - tested["pcor_second"]
    # Each two classes get their share of the false discoveries, so that many classes do not make one.
    tested["log10_q"] = np.minimum(tested["log10_q"] + np.log10(len(parts)), 0)
    tested["differs"] = (tested["log10_q"] <= np.log10(options.fdr)) & (
        tested["difference"].abs() >= options.min_difference
    )
    return table(
        "pair", **strongest_first({name: tested[name].to_numpy() for name in SCHEMA["differences"].columns}, "z")
    )
