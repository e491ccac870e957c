"""Hashes that are the same on every machine and in every process."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

_CHR = re.compile(r"^chr", re.IGNORECASE)


def mix(keys: np.ndarray, salt: int = 0) -> np.ndarray:
    """Integers scrambled one to one into uint64 (the SplitMix64 finaliser); each salt is another scramble."""
    z = keys.astype(np.uint64) + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    z ^= z >> np.uint64(30)
    z *= np.uint64(0xBF58476D1CE4E5B9)
    z ^= z >> np.uint64(27)
    z *= np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return z


def plain_chromosome(name: str) -> str:
    """One spelling for a chromosome: chr1 is 1, and chrM is MT."""
    bare = _CHR.sub("", name)
    return "MT" if bare.upper() in ("M", "MT") else bare


#: The key of a row whose label is missing. Such rows are not related to each other.
NO_KEY = np.uint64(0)


def label_keys(labels: np.ndarray | pd.Categorical, chromosomes: bool = False) -> np.ndarray:
    """A uint64 per label, equal where the labels read the same (7 and "7"), NO_KEY where there is none."""
    if isinstance(labels, pd.Categorical):
        return label_keys(labels.categories.to_numpy(object), chromosomes)[labels.codes]
    codes, distinct = pd.factorize(labels if labels.dtype.kind in "iuf" else labels.astype(object))
    names = [plain_chromosome(str(name)) if chromosomes else str(name) for name in distinct]
    text = np.array([*names, ""], dtype=object)
    keys = pd.util.hash_array(text, categorize=False)
    keys[np.isin(text, ["", "NA", ".", "-", "nan"])] = NO_KEY
    return keys[codes]


def row_keys(labels: Mapping[str, np.ndarray]) -> np.ndarray:
    """A uint64 per row, equal where rows have the same in all these columns."""
    keys = np.zeros(len(next(iter(labels.values()))), np.uint64)
    for name, values in labels.items():
        is_position = name in ("start", "end", "tss") and values.dtype.kind in "iuf"
        keys = mix(
            keys + (values.astype(np.float64).view(np.uint64) if is_position else label_keys(values, name == "chrom"))
        )
    return keys
