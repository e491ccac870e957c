"""Reading chunks with checks. Zarr alone would read a lost chunk as zeros."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import google_crc32c
import numpy as np
from numcodecs import Blosc
from zarr.abc.store import ByteRequest
from zarr.core.buffer import Buffer, BufferPrototype, default_buffer_prototype
from zarr.storage import LocalStore, WrapperStore

from histnet_dask.errors import HistnetError
from histnet_dask.store.layout import METADATA

_REMEDY = "Restore the store from a copy, or make this entry again."


class CheckedEntry(WrapperStore[LocalStore]):
    """One entry as it was when opened. Each chunk must exist, match its checksum and belong to that entry."""

    def __init__(self, folder: Path, stamp: bytes | None = None) -> None:
        self.folder = folder.absolute()
        self.stamp = stamp or (self.folder / METADATA).read_bytes()
        super().__init__(LocalStore(self.folder, read_only=True))

    def _with_store(self, store: Any) -> Self:
        return type(self)(self.folder, self.stamp)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder, self.stamp)

    async def get(self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None) -> Buffer | None:
        return await asyncio.to_thread(self.get_sync, key, prototype=prototype)

    def get_sync(self, key: str, *, prototype: Any = None, byte_range: Any = None) -> Buffer | None:
        data = self.chunk(key) if key.rpartition("/")[2].startswith("c.") else self._bytes(key)
        return None if data is None else (prototype or default_buffer_prototype()).buffer.from_bytes(data)

    def _bytes(self, key: str) -> bytes | None:
        try:
            return (self.folder / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def chunk(self, key: str) -> bytes:
        data, stamp = self._bytes(key), self._bytes(METADATA)
        if stamp is None:
            raise HistnetError(f"{self.folder} is not there. It has been moved, or this worker cannot see the store.")
        if stamp != self.stamp:
            raise HistnetError(f"{self.folder} was replaced after it was opened. Open the store again.")
        if data is None:
            raise HistnetError(f"The chunk {self.folder / key} is missing. {_REMEDY}")
        # Over data followed by its own CRC32C, the CRC32C is always this.
        if len(data) <= 4 or google_crc32c.value(data) != 0x48674BC7:
            raise HistnetError(f"The chunk {self.folder / key} is corrupt. {_REMEDY}")
        return data


@dataclass(frozen=True)
class Slabs:
    """Reads the i-th chunk of a numeric array in the calling thread: twice as fast as through Zarr's event loop."""

    entry: CheckedEntry
    path: str
    dtype: np.dtype
    shape: tuple[int, ...]
    rows: int

    def __call__(self, i: int) -> np.ndarray:
        values = np.empty((self.rows, *self.shape[1:]), self.dtype.newbyteorder("<"))
        data = self.entry.chunk(f"{self.path}/c.{i}{'.0' * len(self.shape[1:])}")
        Blosc().decode(memoryview(data)[:-4], values)
        return values[: self.shape[0] - i * self.rows]
