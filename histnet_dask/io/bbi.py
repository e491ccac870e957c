"""The container that bigWig and bigBed share, in any version: a tree of names, and a tree of compressed blocks."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from isal import isal_zlib

from histnet_dask.errors import HistnetError
from histnet_dask.io.binary import bytes_at, cut_short, file_ends
from histnet_dask.io.files import reading
from histnet_dask.paths import is_url

MAGIC = {"bigWig": 0x888FFC26, "bigBed": 0x8789F2EB}
#: What damage to such a file can raise.
FAULTS: tuple[Any, ...] = (
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    MemoryError,
    RecursionError,
    struct.error,
    isal_zlib.error,
)
_HEADER_BYTES = 64
_ZOOM_HEADER_BYTES = 24
_NAME_TREE_HEADER_BYTES = 32
_INDEX_HEADER_BYTES = 48
_INDEX_MAGIC = 0x2468ACE0
#: Files end in their magic number from this version on.
_MARKED_VERSION = 4
#: So many blocks are looked at for a hole, which finds any that takes a thousandth of them.
_PROBES = 1024
#: There each is a request. A hole in a block that is read is found in any case.
_PROBES_OF_URL = 8

_SPAN = [("first_chrom", "u4"), ("start", "u4"), ("last_chrom", "u4"), ("end", "u4")]
_BLOCK = [*_SPAN, ("offset", "u8"), ("size", "u8")]


class Container:
    def __init__(self, path: Path, kind: str) -> None:
        self.path = path
        header, tail = file_ends(path, _HEADER_BYTES)
        orders = [order for order in "<>" if header.startswith(struct.pack(f"{order}I", MAGIC[kind]))]
        if not orders:
            raise HistnetError(f"{path} is not a {kind} file.")
        #: The byte order, as `struct` and NumPy write it.
        self.order = orders[0]
        with reading(path, *FAULTS), path.open("rb") as file:
            fields = struct.unpack(f"{self.order}4xHHQ8xQ20xI8x", header)
            version, zoom_levels, names, self._index, self._inflated_bytes = fields
            if version < _MARKED_VERSION:
                self._check_zoom_levels(file, zoom_levels)
            elif not tail.endswith(header[:4]):
                raise cut_short(path)
            chromosomes = self._chromosomes(file, names)
        self.numbers = {name: number for name, number, _ in chromosomes}
        self.sizes = {name: size for name, _, size in chromosomes}

    def blocks(self, file: BinaryIO) -> np.ndarray:
        """Every block's span, offset and size."""
        return self._indexed(file, self._index)

    def check_for_holes(self, file: BinaryIO, blocks: np.ndarray) -> None:
        """Finds the zeros that a broken download leaves, also in blocks that will not be read."""
        probes = _PROBES_OF_URL if is_url(self.path) else _PROBES
        for offset in blocks["offset"][:: len(blocks) // probes + 1].tolist():
            if not any(bytes_at(file, offset, 16)):
                raise ValueError(f"it has zeros in place of the block at byte {offset:,}")

    def inflated(self, file: BinaryIO, offset: int, size: int) -> bytes:
        block = bytes_at(file, offset, size)
        return isal_zlib.decompress(block, 15, self._inflated_bytes) if self._inflated_bytes else block

    def _unpack(self, file: BinaryIO, offset: int, layout: str) -> tuple[Any, ...]:
        return struct.unpack(self.order + layout, bytes_at(file, offset, struct.calcsize(self.order + layout)))

    def _chromosomes(self, file: BinaryIO, tree: int) -> list[tuple[str, int, int]]:
        width, count = self._unpack(file, tree, "8xI4xQ")
        name = ("name", f"S{width}")
        root = tree + _NAME_TREE_HEADER_BYTES
        found = self._leaves(file, root, [name, ("number", "u4"), ("size", "u4")], [name, ("offset", "u8")])
        if not count or len(found) < count or not found["size"].all():
            raise ValueError("its list of chromosomes has gaps")
        return [(name.decode(errors="replace"), number, size) for name, number, size in found.tolist()]

    def _indexed(self, file: BinaryIO, index: int) -> np.ndarray:
        magic, count = self._unpack(file, index, "I4xQ")
        if magic != _INDEX_MAGIC:
            raise ValueError("an index is missing")
        if not count:
            return np.zeros(0, _BLOCK)
        blocks = self._leaves(file, index + _INDEX_HEADER_BYTES, _BLOCK, [*_SPAN, ("offset", "u8")])
        if not blocks["size"].all():
            raise ValueError("an index has gaps")
        return blocks

    def _leaves(self, file: BinaryIO, node: int, leaf: list[Any], branch: list[Any]) -> np.ndarray:
        """The items under a node of either tree."""
        is_leaf, count = self._unpack(file, node, "?xH")
        if not node or not (count or is_leaf):
            raise ValueError("an index has gaps")
        dtype = np.dtype(leaf if is_leaf else branch).newbyteorder(self.order)  # type: ignore[arg-type]
        items = np.frombuffer(file.read(count * dtype.itemsize), dtype, count)
        if is_leaf:
            return items
        return np.concatenate([self._leaves(file, child, leaf, branch) for child in items["offset"].tolist()])

    def _check_zoom_levels(self, file: BinaryIO, count: int) -> None:
        """They come last, so their indexes show whether a file that has no end mark is whole."""
        for level in range(count):
            (index,) = self._unpack(file, _HEADER_BYTES + level * _ZOOM_HEADER_BYTES, "16xQ")
            self._indexed(file, index)
