"""The recipes that every analysis of regions × variables starts with. Each step of all the datasets is one graph."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from histnet_dask.clusters.passes import compute, compute_each
from histnet_dask.options import Cleaning
from histnet_dask.passes import moments
from histnet_dask.passes.adjusting import Adjustment
from histnet_dask.passes.blocking import choose_blocks, id_census
from histnet_dask.passes.cleaning import Surveyed, surveying
from histnet_dask.passes.digesting import digesting
from histnet_dask.passes.selection import Usable, check_width, screening_for_network, selecting, without_duplicates
from histnet_dask.passes.shuffle import Scratch
from histnet_dask.passes.source import Source
from histnet_dask.passes.transforms import transforming
from histnet_dask.stats.blocks import Blocks

Key = TypeVar("Key")


def digested(source: Source) -> Source:
    return compute(digesting(source))


def select(source: Source, options: Cleaning, most: int) -> Usable:
    """The rows and variables that a network can use. Refuses over `most` variables."""
    check_width(source, options, most)
    return select_each({0: compute(surveying(source, options))})[0]


def select_each(surveyed: Mapping[Key, Surveyed]) -> dict[Key, Usable]:
    screened = compute_each(screening_for_network, surveyed)
    return compute_each(without_duplicates, compute_each(selecting, screened))


def blocks_of(datasets: Sequence[Usable], choice: str) -> list[Blocks]:
    """By one rule for all."""
    return compute(choose_blocks(datasets, choice, compute(id_census(datasets, choice))))


def group_moments(adjustment: Adjustment, blocks: Blocks, groups: int, seed: int) -> np.ndarray:
    """The adjustment is still to be applied to them."""
    usable = adjustment.usable
    with Scratch(usable.source.scratch) as scratch:
        transform = compute(adjustment.transforming(scratch))
        return compute(moments.group_moments(usable, transform, blocks, groups, seed, scratch, adjustment.chunks()))


def total_moments(usable: Usable, kind: str) -> np.ndarray:
    """Those of all the rows as one group."""
    with Scratch(usable.source.scratch) as scratch:
        return compute(moments.total_moments(usable, compute(transforming(usable, kind, scratch)), scratch))
