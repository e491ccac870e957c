"""Choosing the blocks of related rows, and finding each row's block."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from dask.delayed import Delayed

from histnet_dask.clusters.graph import constant, task, tree_reduce
from histnet_dask.clusters.passes import Pass, joint, known
from histnet_dask.errors import HistnetError, listing
from histnet_dask.passes.digests import CHROM, ID, POSITION
from histnet_dask.passes.selection import Usable
from histnet_dask.passes.source import Source
from histnet_dask.stats.blocks import MEGABASE, MIN_BLOCKS, Blocks, run_length
from histnet_dask.stats.columns import complete_rows
from histnet_dask.stats.hashing import mix

_UNITS = {"bp": 1, "kb": 1000, "mb": MEGABASE}
_SHRINKING = (MEGABASE, 500_000, 200_000, 100_000, 50_000, 20_000, 10_000, 5000, 2000, 1000, 500, 200)
#: Blocks are counted, and their sizes sampled, by keeping this many with the smallest hashes.
_CENSUS = 4096
_MAX_PAIRED_ROWS = 2_000_000

Census = tuple[np.ndarray, np.ndarray]


def block_keys(source: Source, blocks: Blocks) -> list[Delayed]:
    """Tasks that give the key of each row's block, chunk by chunk."""
    if dealt := source.known_block_keys(blocks):
        return dealt
    shared, absent = constant(blocks), [None] * (len(source.starts) - 1)
    labels = source.keys(blocks.column) if blocks.column else absent
    places = source.column(source.position) if blocks.kind == "genome" and source.position else absent
    keys = [
        task(Blocks.keys, shared, source.starts[i], source.starts[i + 1] - source.starts[i], label, place)
        for i, (label, place) in enumerate(zip(labels, places, strict=True))
    ]
    return source.aligned(keys)


def id_census(datasets: Sequence[Usable], choice: str) -> Pass[list[np.ndarray]]:
    """For each dataset, the numbers of used rows in a sample of its ids. Empty if blocks will not go by ids."""
    if choice != "auto" or _along_genome(datasets) or not all(usable.source.id for usable in datasets):
        return known([])
    return joint(*map(_census, datasets))


def choose_blocks(datasets: Sequence[Usable], choice: str, census: list[np.ndarray]) -> Pass[list[Blocks]]:
    """Blocks for each dataset, by one rule, so that a region that they share has one key in all."""
    if choice != "auto":
        return known([_chosen(usable, choice) for usable in datasets])
    if blocks := _along_genome(datasets):
        return known([blocks] * len(datasets))
    identified = bool(census) and all(
        len(each) >= min(MIN_BLOCKS, usable.rows) for usable, each in zip(datasets, census, strict=True)
    )
    repeats = max(float(each.mean()) for each in census) if identified else 0.0
    # A few repeated ids in a table whose adjacent rows correlate are the lesser danger.
    if repeats < 1.5:
        lengths = [run_length(usable.neighbours, usable.source.rows) for usable in datasets]
        if max(lengths) > 1 and identified and len(datasets) > 1:
            return _runs_by_id([usable.source for usable in datasets], lengths)
        if max(lengths) > 1 or not identified:
            return known([Blocks("run", max(lengths), shared=max(lengths) > 1)] * len(datasets))
    return known([Blocks("label", column=usable.source.id, shared=repeats > 1) for usable in datasets])


def _along_genome(datasets: Sequence[Usable]) -> Blocks | None:
    """The longest stretches of which every dataset's sample meets enough."""
    if not all(usable.source.position for usable in datasets):
        return None
    places = [(len(usable.stats.sample), usable.beside(CHROM), usable.beside(POSITION)) for usable in datasets]
    lengths = (Blocks("genome", size, "chrom") for size in _SHRINKING)
    return next((own for own in lengths if all(len(np.unique(own.keys(0, *at))) >= MIN_BLOCKS for at in places)), None)


def _runs_by_id(sources: list[Source], lengths: list[int]) -> Pass[list[Blocks]]:
    """The runs of the dataset that needs the longest. A dataset with other rows finds its runs there by id."""
    leader, runs = int(np.argmax(lengths)), Blocks("run", max(lengths))
    if max(source.rows for source in sources) > _MAX_PAIRED_ROWS:
        return known([runs] * len(sources))

    def paired(found: list[list[np.ndarray]]) -> list[Blocks]:
        keys = [np.concatenate(chunks) for chunks in found]
        ids, rows = np.unique(keys[leader], return_index=True)
        borrowed = ids, (rows // runs.size).astype(np.uint64)
        return [
            runs if np.array_equal(own, keys[leader]) else replace(runs, column=source.id, borrowed=borrowed)
            for source, own in zip(sources, keys, strict=True)
        ]

    return Pass("Pairing rows", [source.keys(str(source.id)) for source in sources], paired)


def _chosen(usable: Usable, choice: str) -> Blocks:
    source = usable.source
    if choice == "rows":
        return Blocks("run", shared=False)
    if (adjacent := re.fullmatch(r"run:([1-9]\d{0,11})", choice)) is not None:
        return Blocks("run", int(adjacent[1]), shared=int(adjacent[1]) > 1)
    if (length := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(bp|kb|mb)", choice.lower())) is not None:
        if not source.position:
            raise HistnetError(f"--blocks {choice} needs chrom and start or tss, which {source.name} lacks.")
        return Blocks("genome", max(1, round(float(length[1]) * _UNITS[length[2]])), "chrom")
    column = source.id if choice == "id" else choice
    if column not in source.labels:
        raise HistnetError(
            f"--blocks {choice} does not fit {source.name}. Give auto, rows, run:N, a length such as 500kb, "
            f"or one of the columns that describe its rows ({listing(source.labels) or 'it has none'})."
        )
    return Blocks("label", column=column)


def _count(keys: np.ndarray, values: np.ndarray | None) -> Census:
    keys = keys if values is None else keys[complete_rows(values)]
    distinct, sizes = np.unique(mix(keys), return_counts=True)
    return distinct[:_CENSUS].copy(), sizes[:_CENSUS].copy()


def _merge(parts: list[Census]) -> Census:
    distinct, where = np.unique(np.concatenate([keys for keys, _ in parts]), return_inverse=True)
    sizes = np.bincount(where, np.concatenate([sizes for _, sizes in parts]), len(distinct))
    return distinct[:_CENSUS], sizes[:_CENSUS]


def _census(usable: Usable) -> Pass[np.ndarray]:
    """Of all the ids, up to _CENSUS of them."""
    source, by_id = usable.source, Blocks("label", column=usable.source.id)
    if source.digest.is_whole:
        return known(_count(by_id.keys(0, usable.rows, usable.beside(ID), None), None)[1])
    keys = block_keys(source, by_id)
    values = source.chunks(usable.required) if usable.loses_rows else [None] * len(keys)
    parts = [task(_count, *pair) for pair in zip(keys, values, strict=True)]
    return Pass("Finding blocks", tree_reduce(_merge, parts), lambda census: census[1])
