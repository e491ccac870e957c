"""Which chunks of a dataset can hold a locus.

signal/digest.places  for each chunk and each of its chromosomes, the least and the greatest coordinate
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.errors import HistnetError, unknown
from histnet_dask.filesystems import Place
from histnet_dask.stats.hashing import plain_chromosome
from histnet_dask.store.writing import write_extra

PLACES = "signal/digest.places"
POSITIONS = ("start", "end", "tss")
#: A chunk, a chromosome, and the least and the greatest of its coordinates there.
Reach = tuple[int, str, float, float]


def reaches(i: int, labels: dict[str, Any]) -> list[Reach]:
    positions = [labels[name] for name in POSITIONS if name in labels]
    if "chrom" not in labels or not positions or any(own.dtype.kind not in "iuf" for own in positions):
        return []
    number, names = pd.factorize(labels["chrom"], use_na_sentinel=False)
    starts = np.flatnonzero(np.diff(number, prepend=-1))
    low, high = np.full(len(names), np.nan), np.full(len(names), np.nan)
    for own in positions:
        np.fmin.at(low, number[starts], np.fmin.reduceat(own, starts))
        np.fmax.at(high, number[starts], np.fmax.reduceat(own, starts))
    return [(i, str(name), *ends) for name, *ends in zip(names, low.tolist(), high.tolist(), strict=True)]  # type: ignore[misc]


def write_places(folder: Place, found: list[Reach]) -> None:
    if found:
        write_extra(folder / PLACES, *map(np.array, zip(*found, strict=True)))


def _is_among(names: np.ndarray, chroms: Sequence[str]) -> np.ndarray:
    return np.isin(list(map(plain_chromosome, names.tolist())), list(map(plain_chromosome, chroms)))


def chunks_with(noted: list[np.ndarray], chroms: list[str], low: float, high: float) -> set[int]:
    """Those that reach between these coordinates on one of these chromosomes, by what was `noted` in PLACES."""
    chunks, names, lows, highs = noted
    return set(chunks[_is_among(names, chroms) & ~(highs < low) & ~(lows > high)].tolist())


@dataclass(frozen=True)
class Locus:
    """Counted from 0, and without its end."""

    chrom: str
    start: int
    end: int

    @classmethod
    def of(cls, text: str) -> "Locus":
        """As browsers show it: counted from 1, and with its end."""
        plain = re.sub(r"(?<=\d),(?=\d{3})|\s", "", text).replace("–", "-")
        match = re.fullmatch(r"([\w.|+-]+)(?::(\d{1,12})(?:-(\d{1,12}))?)?", plain)
        if not match or (match[3] and int(match[3]) < int(match[2])):
            raise HistnetError(f"{text!r} is no region. Write one like chr1:1,000,000-2,000,000, chr1:1500 or chr1.")
        return cls(match[1], int(match[2] or 1) - 1, int(match[3] or match[2] or 10**12))

    def require_chromosome(self, noted: Sequence[list[np.ndarray]], path: str) -> None:
        """Refuses one that none of some datasets has."""
        names = np.concatenate([own[1] for own in noted])
        if not _is_among(names, [self.chrom]).any():
            raise unknown("chromosome", self.chrom, dict.fromkeys(names.tolist()), path)

    def condition(self, columns: Mapping[str, np.dtype], path: str) -> str:
        """That a row overlaps it."""
        numbers = [name for name in POSITIONS if name in columns and columns[name].kind in "iuf"]
        if "chrom" not in columns or not (position := next((name for name in ("start", "tss") if name in numbers), "")):
            raise HistnetError(f"{path} has no coordinates, so it has no regions. Choose its rows with --where.")
        reaches = f"end > {self.start}" if position == "start" and "end" in numbers else f"{position} >= {self.start}"
        return f"chrom == '{self.chrom}' and {position} < {self.end} and {reaches}"
