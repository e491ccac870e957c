"""The datasets of an experiment, read side by side."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from dask.delayed import Delayed

from histnet_dask.clusters.graph import task
from histnet_dask.errors import HistnetError, listing, unknown
from histnet_dask.options import Cleaning
from histnet_dask.passes.source import Source


def common_variables(sources: Mapping[str, Source], options: Cleaning) -> list[str]:
    """Those that all have, but for controls such as the input. Refuses datasets of other rows."""
    if len({source.rows for source in sources.values()}) > 1:
        sizes = listing(f"{name} has {source.rows:,}" for name, source in sources.items())
        raise HistnetError(f"The conditions and times must have the same regions in the same order, but {sizes}.")
    every = sorted({name for source in sources.values() for name in source.variables})
    for name in set(options.exclude) - set(every):
        raise unknown("variable", name, every, "The experiment")
    controls = {name for source in sources.values() for name in source.dataset.attrs.get("controls", ())}
    common = set(every).intersection(*(source.variables for source in sources.values())) - controls - {*options.exclude}
    if not common:
        each = "; ".join(f"{name} has {listing(source.variables, 4)}" for name, source in sources.items())
        raise HistnetError(f"No mark was measured in every condition and time: {each}.")
    return sorted(common)


@dataclass(frozen=True)
class Columns:
    """Some of a dataset's tracks: the places of its replicates, and then of its variables."""

    replicates: np.ndarray
    variables: np.ndarray

    def chunks(self, source: Source) -> list[tuple[Delayed | None, Delayed | None]]:
        absent = [None] * (len(source.starts) - 1)
        replicates = source.replicates() if len(self.replicates) else absent
        return list(zip(replicates, source.chunks(self.variables) if len(self.variables) else absent, strict=True))

    def taken(self, replicates: np.ndarray | None, variables: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
        """Rows × these tracks."""
        parts = [] if replicates is None else [replicates[rows][:, self.replicates]]
        return np.hstack(parts + ([] if variables is None else [variables[rows]]))


def _cut(start: int, stop: int, first: int, *chunks: np.ndarray) -> np.ndarray:
    return (chunks[0] if len(chunks) == 1 else np.concatenate(chunks))[start - first : stop - first]


def in_chunks_of(leader: Source, source: Source, chunks: list[Delayed]) -> list[Delayed]:
    """The `chunks` of `source`, cut where those of `leader` are. Wider values are stored in shorter chunks."""
    if source.starts == leader.starts:
        return chunks
    firsts = np.searchsorted(source.starts, leader.starts[:-1], "right") - 1
    lasts = np.searchsorted(source.starts, leader.starts[1:])
    spans = zip(leader.starts, leader.starts[1:], firsts.tolist(), lasts.tolist(), strict=False)
    return [task(_cut, start, stop, source.starts[a], *chunks[a:b]) for start, stop, a, b in spans]
