"""Reading chunks with checks. Zarr alone would read a lost chunk as zeros."""

from pathlib import Path
from typing import Any, Self

import google_crc32c
from zarr.abc.store import ByteRequest
from zarr.core.buffer import Buffer, BufferPrototype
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
        if key.rsplit("/", 1)[-1] in (METADATA, ".zattrs", ".zarray", ".zgroup", ".zmetadata"):
            return await self._store.get(key, prototype, byte_range)
        return self._checked(key, await self._store.get(key, prototype) if self.folder.exists() else None)

    def get_sync(self, key: str, *, prototype: Any = None, byte_range: Any = None) -> Buffer | None:
        """Newer Zarr reads this way where a store allows it."""
        chunk = self._store.get_sync(key, prototype=prototype)  # type: ignore[attr-defined,unused-ignore]
        return chunk if key.endswith(METADATA) else self._checked(key, chunk)

    def _checked(self, key: str, chunk: Buffer | None) -> Buffer:
        try:
            same = (self.folder / METADATA).read_bytes() == self.stamp
        except FileNotFoundError:
            raise HistnetError(
                f"{self.folder} is not there. It has been moved, or this worker cannot see the store."
            ) from None
        if not same:
            raise HistnetError(f"{self.folder} was replaced after it was opened. Open the store again.")
        if chunk is None:
            raise HistnetError(f"The chunk {self.folder / key} is missing. {_REMEDY}")
        data = chunk.to_bytes()
        if len(data) <= 4 or google_crc32c.value(data[:-4]) != int.from_bytes(data[-4:], "little"):
            raise HistnetError(f"The chunk {self.folder / key} is corrupt. {_REMEDY}")
        return chunk
