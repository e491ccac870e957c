"""The columns of a dataset that can be held fixed."""

import re
from dataclasses import dataclass

import numpy as np
from dask.delayed import Delayed

from histnet_dask.clusters.graph import constant, task
from histnet_dask.clusters.passes import Pass, known
from histnet_dask.errors import HistnetError
from histnet_dask.options import TECHNICAL, Adjusting
from histnet_dask.passes.digests import CHROM, ID, POSITION
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.source import Source
from histnet_dask.passes.views import View
from histnet_dask.stats.copy_number import shared_level
from histnet_dask.stats.covariates import Term, term_of
from histnet_dask.stats.logs import logged_tracks

COPY_NUMBER = "copy number"
MAX_CATEGORIES = 1000
#: A category needs so many rows on average.
_MIN_ROWS = 2
#: These describe a region, and are no groups of rows.
_OF_REGIONS = {"chrom", "start", "end", "tss", "strand", "length", "symbol", "blacklisted"}
#: Copy number is sought in at most so many tracks.
_MAX_TRACKS = 32
_CONTROL = re.compile("input|igg|wce", re.IGNORECASE)


@dataclass(frozen=True)
class Covariate:
    name: str
    term: Term
    #: Its values in the sampled rows.
    sample: np.ndarray

    @property
    def design(self) -> np.ndarray:
        return self.term.columns(self.sample)


def _places(keys: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return keys + np.nan_to_num(positions).astype(np.uint64)


def column_chunks(source: Source, name: str) -> list[Delayed]:
    """Tasks that give a covariate in the rows of `source`, as it is stored."""
    whole = source
    while isinstance(whole, View):
        whole = whole.base
    if name in whole.labels:
        return source.aligned(whole.column(name))
    if name in whole.variables:
        return source.aligned(whole.variable(name))
    both = zip(whole.keys("chrom"), whole.column(str(whole.position)), strict=True)
    return source.aligned([task(_places, *each) for each in both])


def _sampled(values: np.ndarray, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return values[np.isin(rows, wanted, kind="table")]


def candidates(source: Source, options: Adjusting) -> list[str]:
    """The columns that were asked for, and those that could account for edges."""
    groups = [
        name for name in source.labels if source.dataset[name].dtype.kind not in "iuf" or TECHNICAL.fullmatch(name)
    ]
    unasked = {*groups, *options.held(source.variables)} - _OF_REGIONS - {getattr(options, "by", None)}
    # A table's only column of text is taken for its ids.
    if source.id and 2 * len(np.unique(source.digest.beside[ID])) > min(len(source.stats.sample), 2 * MAX_CATEGORIES):
        unasked.discard(source.id)
    return sorted({*options.covariate, *(unasked if options.shared == "remove" else ())})


def reading(usable: Usable, options: Adjusting) -> Pass[list[Covariate]]:
    """The `candidates` that can be held fixed. Refuses one that was asked for, and cannot."""
    source, names = usable.source, candidates(usable.source, options)
    if not names:
        return known([])

    def covariates(found: list[list[np.ndarray]]) -> list[Covariate]:
        samples = dict(zip(names, map(np.concatenate, found), strict=True))
        every = [Covariate(name, term_of(name, sample), sample) for name, sample in samples.items()]
        most = min(MAX_CATEGORIES, len(usable.stats.sample) // _MIN_ROWS)
        for each in every:
            if each.name in options.covariate and each.term.width > most:
                raise HistnetError(
                    f"--covariate {each.name} has {each.term.width:,} different values in {len(each.sample):,} rows of "
                    f"{source.name}, and can have up to {most:,}: holding it fixed would leave too little to compare. "
                    "Give a column that many rows share, such as a plate, and no id."
                )
        return [each for each in every if each.term.width <= most]

    wanted, rows = constant(usable.stats.sample_rows), source.row_numbers()
    graph = [
        [task(_sampled, *each, wanted) for each in zip(column_chunks(source, name), rows, strict=True)]
        for name in names
    ]
    return Pass("Reading covariates", graph, covariates)


def copy_number(usable: Usable) -> Covariate | None:
    """Where the regions have places, and the tracks that grow with it show it."""
    keys, positions = usable.beside(CHROM), usable.beside(POSITION)
    is_amount = np.isin(usable.kinds, ["counts", "signal"]) & (np.array(usable.names) != usable.expression)
    if keys is None or positions is None or not len(tracks := np.flatnonzero(is_amount)):
        return None
    places = _places(keys, positions)
    controls = usable.source.dataset.attrs.get("controls", [])
    is_control = np.array([name in controls or bool(_CONTROL.fullmatch(name)) for name in usable.names])
    tracks = np.union1d(tracks[:: -(-len(tracks) // _MAX_TRACKS)], tracks[is_control[tracks]])
    sample = usable.stats.sample[:, tracks]
    level = shared_level(sample, places, logged_tracks(sample, usable.kinds[tracks] == "signal"), is_control[tracks])
    return Covariate(COPY_NUMBER, level, places) if level else None
