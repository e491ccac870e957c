"""What all readers of tracks share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from histnet_dask.io.positional import Records, head_of, records_of
from histnet_dask.io.tracks.options import TrackOptions

#: The starts and ends of some stretches of one chromosome, sorted and apart.
Stretches = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Batch:
    """0-based, half-open intervals. `chrom` is each one's place in `names`."""

    names: list[str]
    chrom: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    #: For signal: each interval's value.
    values: np.ndarray | None = None
    #: For spliced or paired RNA reads: a key that the pieces of one fragment share.
    fragments: np.ndarray | None = None

    @classmethod
    def of(cls, chrom: pa.Array | str, starts: np.ndarray, ends: np.ndarray, values: Any = None) -> "Batch":
        """From each interval's chromosome, or the one that all are on."""
        if isinstance(chrom, str):
            return cls([chrom], np.zeros(len(starts), np.int32), starts, ends, values)
        coded = pc.dictionary_encode(chrom)
        return cls(coded.dictionary.to_pylist(), coded.indices.to_numpy(), starts, ends, values)

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, which: np.ndarray) -> "Batch":
        values = None if self.values is None else self.values[which]
        fragments = None if self.fragments is None else self.fragments[which]
        return Batch(self.names, self.chrom[which], self.starts[which], self.ends[which], values, fragments)

    def cut(self, starts: np.ndarray, ends: np.ndarray) -> "Batch":
        """Each interval's part within these bounds."""
        return replace(self, starts=np.maximum(self.starts, starts), ends=np.minimum(self.ends, ends))


@dataclass(frozen=True)
class Request:
    options: TrackOptions
    #: Whether reads are wanted as their aligned pieces, for exons, and not as fragments.
    spliced: bool
    #: Per chromosome, by its plain name: the stretches that hold regions.
    wanted: dict[str, Stretches]


def _by_ending_alone(head: Records) -> bool:
    return False


@dataclass(frozen=True, kw_only=True)
class Format:
    """All that the rest of histnet knows about a format of tracks."""

    #: As a sheet states it, and as a dataset's table of files has it.
    name: str
    #: The ends of names that only its files have, in lower case and without any .gz.
    endings: tuple[str, ...] = ()
    #: Whether a file's first records are of this format, for files whose ending does not say.
    fits: Callable[[Records], bool] = _by_ending_alone
    #: That rule, in the manual's words.
    told_by: str = ""
    #: A wider format, whose files are taken to be of this one if they fit.
    refines: str = ""
    reader: Callable[[Path, "Format"], "Track"]
    #: Reads are counted, signal is averaged over a region, and methylation over its sites.
    holds: Literal["reads", "signal", "methylation"]
    #: The number of a chromosome's first base.
    counts_from: int = 0
    #: What is taken from a file, in the manual's words.
    takes: str
    #: Whether its values can be anything: also counts per bin, for --binned, or methylation.
    is_general: bool = False
    #: Whether only the stretches that hold regions are read.
    by_stretches: bool = False
    #: Sentences for the report's methods, beyond those for all reads or all signal.
    methods: tuple[str, ...] = ()
    #: Raise it whenever the same file gives other values or other tallies. Its files are then counted again.
    revision: int = 1

    @property
    def has_peaks(self) -> bool:
        """Whether its signal is the strengths of called peaks."""
        return self.holds == "signal" and not self.is_general


class Track(ABC):
    """Making one reads its header, and refuses a file that is damaged in a way that shows there."""

    #: Its chromosomes' lengths, where it states them.
    sizes: dict[str, int] | None = None

    def __init__(self, path: Path, format: Format) -> None:
        self.path = path
        self.format = format
        #: The chromosomes that go by other names in this count. `sizes` has those names, and batches have the file's.
        self.renamed: dict[str, str] = {}

    def rename(self, names: dict[str, str]) -> None:
        self.renamed = names
        if self.sizes:
            self.sizes = {names.get(name, name): size for name, size in self.sizes.items()}

    def sample(self) -> Batch | None:
        """Some records from its start. A general format must give them."""
        return None

    @property
    def is_reads(self) -> bool:
        return self.format.holds == "reads"

    def parts(self, request: Request, most: int) -> list[Any]:
        """Up to about `most` parts that tasks can read apart, and that hold each record once. None is the whole."""
        return [None]

    @abstractmethod
    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        """The part's intervals. Adds its `records`, and those dropped for each reason, to `tally`."""


class TextTrack(Track):
    """A format with a record on each line."""

    def __init__(self, path: Path, format: Format) -> None:
        super().__init__(path, format)
        self.sample()

    @abstractmethod
    def batch(self, records: Records) -> Batch:
        """The intervals that these records stand for."""

    def sample(self) -> Batch:
        return self.batch(head_of(self.path))

    def read(self, part: Any, request: Request, tally: Counter[str]) -> Iterator[Batch]:
        for records in records_of(self.path):
            tally["records"] += len(records)
            yield self.batch(records)


def extended(starts: np.ndarray, ends: np.ndarray, reverse: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Reads made at least `length` long, from their 5′ ends."""
    if not length:
        return starts, ends
    new_starts = np.where(reverse, np.clip(ends - length, 0, starts), starts)
    new_ends = np.where(reverse, ends, np.maximum(ends, starts + length))
    return new_starts, new_ends
