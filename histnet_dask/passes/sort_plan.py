"""How the values of a sample sort are divided.

A variable's values fall into buckets, between splitters that are taken from the sample. Most have one bucket only.
Adjacent buckets make a share, which one task ranks. A share is several whole variables, or a part of one.
A value that fills much of a long column has a bucket of its own, which is only counted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

#: A variable with over `_LONG` times this many values is cut into buckets of about this many.
BUCKET_VALUES = 2**17
_LONG = 16
#: A byte notes the bucket of each value.
MAX_BUCKETS = 256
#: A share is as large as makes its pieces worth a read each, within these bounds on its bytes.
_PIECE_BYTES = 2**16
SHARE_BYTES = 2**24, 2**27


def bounds_of(sizes: np.ndarray) -> np.ndarray:
    """Where each of these runs starts, and then where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


@dataclass(frozen=True)
class SortPlan:
    dtype: np.dtype
    #: Each variable's, unless all have one bucket.
    splitters: list[np.ndarray]
    #: The first bucket of each variable, and of each share, and then the number of buckets.
    variables: np.ndarray
    shares: np.ndarray
    #: For each bucket, whether its values are written: they are not where they are all one.
    written: np.ndarray

    def buckets_of(self, j: int) -> slice:
        return slice(self.variables[j], self.variables[j + 1])

    def buckets_in(self, share: int) -> slice:
        return slice(self.shares[share], self.shares[share + 1])

    def stripes(self) -> Iterator[tuple[range, range]]:
        """Variables with the shares that hold them: one share, or one variable. A chunk's part fits the cache."""
        _, variables, shares = np.intersect1d(self.variables, self.shares, assume_unique=True, return_indices=True)
        for own_variables, own_shares in zip(pairwise(variables.tolist()), pairwise(shares.tolist()), strict=True):
            yield range(*own_variables), range(*own_shares)

    def cursors(self, sizes: np.ndarray, j: int, start: int, spare: int) -> tuple[np.ndarray, np.ndarray]:
        """Where each of a variable's buckets starts, and its step. One that is only counted stays at a spare place."""
        written = self.written[self.buckets_of(j)]
        places = np.where(written, start + bounds_of(sizes * written)[:-1], spare + np.arange(len(sizes)))
        return places.astype(np.uint64), written.astype(np.uint64)


def _split(sample: np.ndarray, expected: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A variable's splitters; and for each bucket, whether it is written, and about how many values that makes."""
    if expected <= _LONG * BUCKET_VALUES or len(sample) < 2:
        return sample[:0], np.ones(1, bool), np.array([expected])
    sample = np.sort(sample)
    buckets = int(min(np.ceil(expected / BUCKET_VALUES), len(sample), MAX_BUCKETS))
    splitters, times = np.unique(sample[np.arange(1, buckets) * len(sample) // buckets], return_counts=True)
    floats = sample.dtype.kind == "f"
    tied = splitters[times > 1]
    below_top = tied[tied < (np.finfo if floats else np.iinfo)(sample.dtype).max]
    splitters = np.union1d(splitters, np.nextafter(below_top, np.inf) if floats else below_top + 1)
    written = np.append(True, ~np.isin(splitters, tied))
    in_sample = np.diff(np.searchsorted(sample, splitters), prepend=0, append=len(sample))
    return splitters, written, written * in_sample * (expected / len(sample))


def _shares(sizes: Sequence[np.ndarray], most: float) -> np.ndarray:
    """The first bucket of each share, and then their number, from the sizes of each variable's buckets."""
    firsts: list[int] = []
    bucket, room = 0, 0.0
    for own in sizes:
        if (total := own.sum()) > most:
            part = bounds_of(own)[:-1] * np.ceil(total / most) // (total + 1)
            firsts += (bucket + np.flatnonzero(np.diff(part, prepend=-1))).tolist()
            room = 0
        elif total >= 2 * room:
            firsts.append(bucket)
            room = most
        room -= total
        bucket += len(own)
    return np.array([*firsts, bucket])


def plan_sort(samples: Sequence[np.ndarray], expected: np.ndarray, chunks: int) -> SortPlan:
    """Each variable has a sample of its values, and about `expected` in all."""
    splitters, written, sizes = zip(*map(_split, samples, expected), strict=True)
    dtype = samples[0].dtype
    return SortPlan(
        dtype,
        list(splitters) if any(map(len, splitters)) else [],
        bounds_of(np.array([len(own) for own in written])),
        _shares(sizes, np.clip(chunks * _PIECE_BYTES, *SHARE_BYTES) / max(4, dtype.itemsize)),
        np.concatenate(written),
    )
