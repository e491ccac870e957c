"""Kernels that deal a long column's values into buckets, rank them there, and fetch the ranks back."""

import numpy as np

from histnet_dask.jit.kernels import inner, kernel
from histnet_dask.stats.ranks import doubled_ranks

#: A table with up to this many cells narrows the search for a value's bucket, most often to one.
_CELLS = 2**14
#: Values are ranked by counting where there are at most this many possible ones for each, and in all.
_MAX_SPREAD, _MAX_SPAN = 24, 2**22


@inner
def _key(value: float) -> int:
    """An integer that never falls as the value rises. It is small enough to be subtracted from any other."""
    bits = np.float64(value + 0.0).view(np.int64)
    return int((bits ^ ((bits >> 63) & (2**63 - 1))) >> 2)


@kernel
def _cells(values: np.ndarray, low: float, high: float, count: int, cells: np.ndarray) -> None:
    """Each value's cell, of `count` that span from low to high. The first and the last are for values outside."""
    shift = 0
    while (_key(high) - _key(low)) >> shift >= count - 2:
        shift += 1
    start = _key(low) - (1 << shift)
    for i in range(len(values)):
        cells[i] = min(max((_key(values[i]) - start) >> shift, 0), count - 1)


@kernel
def _find(
    values: np.ndarray,
    splitters: np.ndarray,
    cells: np.ndarray,
    before: np.ndarray,
    buckets: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """`before` is how many splitters lie in the cells before each."""
    for i in range(len(values)):
        cell = np.uint64(cells[i])
        first, last = np.uint64(before[cell]), np.uint64(before[cell + np.uint64(1)])
        while first < last:
            middle = (first + last) >> np.uint64(1)
            first, last = (middle + np.uint64(1), last) if values[i] >= splitters[middle] else (first, middle)
        buckets[i] = first
    for i in range(len(buckets)):
        sizes[buckets[i]] += 1


def find_buckets(values: np.ndarray, splitters: np.ndarray, buckets: np.ndarray, sizes: np.ndarray) -> None:
    """Puts in `buckets` how many splitters are at or below each value, and adds to `sizes` the values in each."""
    if not len(splitters):
        buckets[:] = 0
        sizes += len(values)
        return
    count = min(_CELLS, 8 + len(values) // 4)
    of_splitters, cells = np.empty(len(splitters), np.uint16), np.empty(len(values), np.uint16)
    _cells(splitters, splitters[0], splitters[-1], count, of_splitters)
    _cells(values, splitters[0], splitters[-1], count, cells)
    before = np.repeat(np.arange(len(splitters) + 1, dtype=np.uint8), np.diff(of_splitters, prepend=-1, append=count))
    _find(values, splitters, cells, before, buckets, sizes)


@kernel
def deal_values(
    values: np.ndarray, buckets: np.ndarray, places: np.ndarray, steps: np.ndarray, out: np.ndarray
) -> None:
    """Puts each value at its bucket's place in `out`, and moves that place on by the bucket's step."""
    for i in range(len(values)):
        bucket = buckets[i]
        place = places[bucket]
        out[place] = values[i]
        places[bucket] = place + steps[bucket]


@kernel
def fetch_ranks(ranks: np.ndarray, buckets: np.ndarray, places: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    """The reverse of `deal_values`."""
    for i in range(len(out)):
        bucket = buckets[i]
        place = places[bucket]
        out[i] = ranks[place]
        places[bucket] = place + steps[bucket]


@inner
def _byte_sum(word: np.uint64) -> np.uint64:
    halves = np.uint64(0x00FF00FF00FF00FF)
    pairs = (word & halves) + ((word >> np.uint64(8)) & halves)
    return (pairs * np.uint64(0x0001000100010001)) >> np.uint64(48)


@kernel
def _rank_by_counting(keys: np.ndarray, counts: np.ndarray, words: np.ndarray, below: np.ndarray) -> bool:
    """Turns the keys into doubled ranks, unless one is too common for a byte to count. `words` is a view of `counts`.

    With a byte for each key and a running total for every eight, the tables stay in the cache.
    """
    for i in range(len(keys)):
        counts[keys[i]] += 1
    total = np.uint64(0)
    for k in range(len(words)):
        below[k] = total
        total += _byte_sum(words[k])
    if total != len(keys):
        return False
    one, three = np.uint64(1), np.uint64(3)
    for i in range(len(keys)):
        key = np.uint64(keys[i])
        earlier = words[key >> three] & ((one << ((key & np.uint64(7)) << three)) - one)
        keys[i] = ((below[key >> three] + _byte_sum(earlier)) << one) + counts[key] + one
    return True


def bucket_ranks(values: np.ndarray) -> np.ndarray:
    """`doubled_ranks`, by counting where the values are float32 of one sign that lie close together."""
    if values.dtype == np.float32 and len(values):
        # The bits of such values, as integers, are in the order of their sizes.
        bits = values.view(np.uint32)
        low, high = int(bits.min()), int(bits.max())
        if high - low < min(_MAX_SPREAD * len(values), _MAX_SPAN):
            keys: np.ndarray = high - bits if np.signbit(values[0]) else bits - low
            words = np.zeros((high - low) // 8 + 1, "<u8")
            if _rank_by_counting(keys, words.view(np.uint8), words, np.empty(len(words), np.uint32)):
                return keys
    return doubled_ranks(values)


@kernel
def _gather(values: np.ndarray, starts: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> None:
    done = 0
    for k in range(len(starts)):
        source, target = values[starts[k] : starts[k] + sizes[k]], out[done:]
        for i in range(len(source)):
            target[i] = source[i]
        done += sizes[k]


@kernel
def _spread(ranks: np.ndarray, added: np.uint32, starts: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> None:
    done = 0
    for k in range(len(starts)):
        source, target = ranks[done : done + sizes[k]], out[starts[k] :]
        for i in range(len(source)):
            target[i] = source[i] + added
        done += sizes[k]


def rank_runs(values: np.ndarray, starts: np.ndarray, sizes: np.ndarray, below: int, ranks: np.ndarray) -> None:
    """Puts the doubled ranks of a bucket's values, which lie in these runs, at the same places in `ranks`."""
    _gather(values, starts, sizes, bucket := np.empty(sizes.sum(), values.dtype))
    _spread(bucket_ranks(bucket), np.uint32(2 * below), starts, sizes, ranks)
