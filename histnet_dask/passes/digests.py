"""A dataset's digest: its column statistics, and a sample of its rows with what describes them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from histnet_dask.stats.columns import ColumnStats

#: What a sampled row can have beside its values: its length in kb, the keys of its chromosome and of its id, its
#: place on the chromosome, and its value in each replicate.
KB, CHROM, ID, POSITION, REPLICATES = "kb", "chrom", "id", "position", "replicates"
Beside = dict[str, np.ndarray]


@dataclass(frozen=True)
class Digest:
    stats: ColumnStats
    #: The number of rows that the sample was chosen from.
    spread: int
    beside: Beside

    @property
    def is_whole(self) -> bool:
        """Whether the sample has every row."""
        return len(self.stats.sample_rows) == self.stats.rows

    def at(self, name: str, rows: np.ndarray) -> np.ndarray | None:
        """What stands beside these rows of the sample; None if the dataset has no such thing."""
        return self.beside[name][np.searchsorted(self.stats.sample_rows, rows)] if name in self.beside else None

    def of_fewer(self, stats: ColumnStats) -> Self:
        """The digest of some of the rows, whose sample is a part of this one."""
        places = np.searchsorted(self.stats.sample_rows, stats.sample_rows)
        return replace(self, stats=stats, beside={name: values[places] for name, values in self.beside.items()})


def merge_beside(parts: Sequence[Beside]) -> Beside:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def length_columns(numeric: Collection[str]) -> list[str]:
    """Those of these numeric columns that give the regions' lengths."""
    return ["length"] if "length" in numeric else ["start", "end"] if "start" in numeric and "end" in numeric else []


def position_column(labels: Mapping[str, np.dtype]) -> str | None:
    """The column that places a row on its chromosome, where these columns have coordinates."""
    placed = (name for name in ("tss", "start", "end") if "chrom" in labels and name in labels)
    return next((name for name in placed if labels[name].kind in "iuf"), None)


def kb_of(*columns: np.ndarray) -> np.ndarray:
    """From the values of the `length_columns`."""
    bases = columns[0] if len(columns) == 1 else columns[1].astype(np.float64) - columns[0]
    # A region of unknown length is left as it is.
    return np.maximum(np.nan_to_num(bases, nan=1000), 1) / 1000
