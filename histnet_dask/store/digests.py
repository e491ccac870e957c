"""What a store keeps beside a dataset's chunks to save analyses a pass.

signal/digest.N     the column statistics and the sample of the N-th tiles, and so for replicate_signal
signal/digest.rows  the sampled rows, with their lengths, places and ids
LABEL/coded.N       the N-th chunk of the chromosomes, and of the ids, as integers
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from histnet_dask.filesystems import Place
from histnet_dask.passes import digests
from histnet_dask.passes.digests import Beside
from histnet_dask.stats.columns import BY_VARIABLE, ColumnStats, Histogram
from histnet_dask.stats.hashing import label_keys
from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.tiles import TiledMatrix
from histnet_dask.store.writing import write_extra

ROWS = "signal/digest.rows"


def write_coded(folder: Place, i: int, labels: dict[str, Any], id: str | None, sampled: np.ndarray) -> Beside:
    """Codes a chunk's chromosomes and ids. Returns what stands beside the sample, which is these of its rows."""
    beside: Beside = {}
    types = {name: np.dtype(object) if name == "chrom" else values.dtype for name, values in labels.items()}
    if lengths := digests.length_columns([name for name, dtype in types.items() if dtype.kind in "iuf"]):
        beside[digests.KB] = digests.kb_of(*(labels[name][sampled] for name in lengths))
    if "chrom" in labels:
        chromosomes = pd.Categorical(labels["chrom"]).remove_unused_categories()
        write_extra(folder / "chrom" / f"coded.{i}", chromosomes.codes, chromosomes.categories.to_numpy(str))
        if position := digests.position_column(types):
            beside[digests.CHROM] = label_keys(chromosomes[sampled], chromosomes=True)
            beside[digests.POSITION] = labels[position][sampled]
    if id in labels and id != "chrom":
        write_extra(folder / f"{id}/coded.{i}", keys := label_keys(labels[id]))
        beside[digests.ID] = keys[sampled]
    return beside


@dataclass(frozen=True)
class Coded:
    """Reads the i-th chunk of the chromosomes as a Categorical, or the `label_keys` of that of the ids."""

    entry: CheckedEntry
    label: str

    def __call__(self, i: int) -> pd.Categorical | np.ndarray:
        ((codes, *names),) = self.entry.extras(f"{self.label}/coded.{i}")
        return pd.Categorical.from_codes(codes, names[0].astype(object), validate=False) if names else codes


def write_rows(folder: Place, rows: np.ndarray, beside: Beside, labels_hash: str) -> None:
    write_extra(folder / ROWS, np.array([labels_hash, *beside]), rows, *beside.values())


def read_rows(entry: CheckedEntry) -> tuple[np.ndarray, Beside, str]:
    """What `write_rows` was given."""
    ((words, rows, *values),) = entry.extras(ROWS)
    labels_hash, *names = words.tolist()
    return rows, dict(zip(names, values, strict=True)), labels_hash


def write_stats(array: Place, t: int, stats: ColumnStats, tiles_hash: str) -> None:
    known = [histogram for histogram in stats.histograms if histogram]
    write_extra(
        array / f"digest.{t}",
        np.array(tiles_hash),
        np.array([getattr(stats, name) for name in BY_VARIABLE], np.float64),
        np.array([len(own[0]) if own else -1 for own in stats.histograms]),
        np.concatenate([np.zeros(0), *(values for values, _ in known)]),
        np.concatenate([np.zeros(0, np.int64), *(counts for _, counts in known)]),
        np.ascontiguousarray(stats.sample),
    )


def split_histograms(sizes: np.ndarray, values: np.ndarray, counts: np.ndarray) -> list[Histogram | None]:
    """From all of them end to end. A variable that has none has the size −1."""
    ends = np.cumsum(np.maximum(sizes, 0)).tolist()
    return [
        None if size < 0 else (values[end - size : end], counts[end - size : end])
        for size, end in zip(sizes.tolist(), ends, strict=True)
    ]


def read_stats(matrix: TiledMatrix, sample_rows: np.ndarray) -> tuple[list[ColumnStats], list[str]]:
    """Of each tile of columns, with its hash."""
    rows, stats, hashes = matrix.shape[0], [], []
    for own_hash, numbers, *histograms, sample in matrix.entry.extras(
        *(f"{matrix.path}/digest.{t}" for t in matrix.tiles)
    ):
        fields: dict[str, Any] = dict(zip(BY_VARIABLE, numbers, strict=True))
        fields |= {name: fields[name].astype(np.int64) for name in ("missing", "zeros", "negatives")}
        fields |= {"histograms": split_histograms(*histograms), "sample": sample, "sample_rows": sample_rows}
        stats.append(ColumnStats(rows, rows - int(fields["missing"].max()), **fields))
        hashes.append(str(own_hash))
    return stats, hashes
