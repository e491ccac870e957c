"""Explaining away: what one control variable, or one antibody, does to a pair."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

#: Pairs are taken this many values at a time, so that they stay in the cache.
_TILE = 2**15
#: Adding this rounds to 12 decimals, so that changes that are equal but for rounding go to the first variable.
_ROUNDING = 2.0**12


def given_each(cor: np.ndarray, a: int, b: np.ndarray) -> np.ndarray:
    """len(b) × variables: the correlation of a with each b given one variable; NaN given a or b itself."""
    with np.errstate(divide="ignore", invalid="ignore"):
        given = (cor[a, b, None] - cor[a] * cor[b]) / np.sqrt((1 - cor[a] ** 2) * (1 - cor[b] ** 2))
    given[:, a] = given[np.arange(len(b)), b] = np.nan
    return given


def explain_away(cor: np.ndarray, firsts: range) -> tuple[np.ndarray, np.ndarray]:
    """For the pairs whose first variable is in `firsts`: the variable that most changes their correlation (−1 if
    there is no other), and that correlation."""
    p = len(cor)
    if p == 2:
        return np.array([-1]), np.array([np.nan])
    scale = 1 / np.sqrt(1 - cor**2 + np.eye(p))
    scaled = cor * scale
    best = np.zeros((len(firsts), p), np.intp)
    # Each tile of second variables is read from memory once, for all the first ones.
    for first in range(firsts.start + 1, p, step := max(1, _TILE // p)):
        b = slice(first, min(first + step, p))
        size, crossed = np.empty((2, b.stop - first, p))
        for a in range(firsts.start, min(firsts.stop, b.stop - 1)):
            np.multiply(scale[b], scale[a], out=size)
            size -= 1
            size *= cor[a, b, None]
            size -= np.multiply(scaled[b], scaled[a], out=crossed)
            np.abs(size, out=size)
            size += _ROUNDING
            size[:, a] = size.reshape(-1)[first :: p + 1] = 0
            best[a - firsts.start, b] = size.argmax(axis=1)
    rows, seconds = np.nonzero(np.arange(p) > np.array(firsts)[:, None])
    ours, theirs = (rows + firsts.start, best[rows, seconds]), (seconds, best[rows, seconds])
    return ours[1], cor[ours[0], seconds] * scale[ours] * scale[theirs] - scaled[ours] * scaled[theirs]


def antibody_marks(a: Sequence[str], b: Sequence[str], pcor: np.ndarray, reactions: list[tuple[str, str]]) -> list[str]:
    """Per pair, how antibodies could make it: one binds the other's mark, or both bind a third.

    A cross-reaction adds one signal to another, so it cannot explain a negative pair.
    """
    if not reactions:
        return [""] * len(pcor)
    binds = defaultdict(set)
    for target, other in reactions:
        binds[target].add(other)

    def reasons(x: str, y: str) -> list[str]:
        direct = [f"anti-{one} binds {other}" for one, other in ((x, y), (y, x)) if other in binds[one]]
        return direct + [f"both bind {third}" for third in sorted(binds[x] & binds[y])]

    return ["; ".join(reasons(x, y)) if r > 0 else "" for x, y, r in zip(a, b, pcor, strict=True)]
