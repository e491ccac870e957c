"""The passes that make a digest, and that bring one up to date when rows are left out."""

from functools import partial

import numpy as np
from dask.delayed import Delayed

from histnet_dask.clusters.graph import task, tree_reduce
from histnet_dask.clusters.passes import Pass, joint, known
from histnet_dask.passes.digests import Beside, Digest, merge_beside
from histnet_dask.passes.reads import settled_kinds
from histnet_dask.passes.source import KIND, Source
from histnet_dask.passes.views import ByChunk, has_rows
from histnet_dask.stats.columns import ColumnStats, chunk_stats, merge_stats, sampled, stats_without
from histnet_dask.stats.runs import Runs
from histnet_dask.stats.sparse import Chunk, rows_at

_LABEL = "Counting values"


def column_stats(
    source: Source, spread: int, columns: np.ndarray | None = None, complete_only: bool = False
) -> Pass[ColumnStats]:
    """Of all variables, or of those at `columns`. The sample is chosen as from `spread` rows."""
    wanted, continuous = range(len(source.variables)) if columns is None else columns, source.continuous_tracks
    own = frozenset(k for k, j in enumerate(wanted) if j in continuous)
    chunks = zip(source.quickest_chunks(columns), source.row_numbers(), strict=True)
    parts = [task(chunk_stats, chunk, rows, spread, complete_only, own) for chunk, rows in chunks]
    return Pass(_LABEL, tree_reduce(merge_stats, parts))


def beside_sample(beside: Beside, rows: np.ndarray, first_row: int, spread: int) -> Beside:
    """From what stands beside all of a chunk's rows: that of the sampled ones among `rows`."""
    places = rows[sampled(rows, spread)] - first_row
    return {name: values[places] for name, values in beside.items()}


def digest_of(source: Source, rows: int, beside: list[Delayed] | None = None) -> Pass[Digest]:
    """Of a dataset or a view that has so many rows. `beside` has each chunk's `beside_sample`, if that is at hand."""
    if beside is None:
        chunks = zip(source.beside(), source.row_numbers(), source.starts, strict=False)
        beside = [task(beside_sample, *each, rows) for each in chunks]
    both = joint(column_stats(source, rows), Pass(_LABEL, tree_reduce(merge_beside, beside)))
    return both.then(lambda found: Digest(found[0], rows, found[1]))


def digesting(source: Source) -> Pass[Source]:
    """The dataset with its digest, and with the kind of each variable. A store has both already."""
    return known(source) if source.known else digest_of(source, source.rows).then(partial(_settled, source))


def _settled(source: Source, digest: Digest) -> Source:
    digested = source.with_digest(digest)
    digested.dataset = source.dataset.assign_coords({KIND: ("variable", settled_kinds(digested))})
    return digested


def _stats_in(values: Chunk, runs: Runs, first_row: int, spread: int) -> ColumnStats:
    rows = runs.row_numbers()
    return chunk_stats(rows_at(values, rows), first_row + rows, spread)


def digest_without(base: Source, digest: Digest, runs: ByChunk) -> Pass[Digest]:
    """A digest of some of the rows of `base`, less these of them. Only chunks that lose a row are read."""
    chunks = zip(base.quickest_chunks(), runs, base.starts, strict=False)
    parts = [task(_stats_in, chunk, own, start, digest.spread) for chunk, own, start in chunks if has_rows(own)]
    if not parts:
        return known(digest)
    return Pass(
        _LABEL, tree_reduce(merge_stats, parts), lambda gone: digest.of_fewer(stats_without(digest.stats, gone))
    )
