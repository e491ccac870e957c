"""A checked entry as a read-only Zarr store, for xarray."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from zarr.abc.store import Store
from zarr.core.buffer import Buffer, BufferPrototype

from histnet_dask.store.checked import CheckedEntry
from histnet_dask.store.layout import METADATA


class ZarrEntry(Store):
    supports_writes = supports_deletes = False
    supports_listing = True

    def __init__(self, entry: CheckedEntry) -> None:
        super().__init__(read_only=True)
        self.entry = entry
        #: The metadata of listed members, until Zarr asks for it.
        self._fetched: dict[str, bytes | None] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ZarrEntry) and other.entry == self.entry

    def __str__(self) -> str:
        return str(self.entry.folder)

    def _content(self, key: str) -> bytes | None:
        with suppress(KeyError):
            return self._fetched.pop(key)
        if key.rpartition("/")[2] in (".zarray", ".zattrs", ".zgroup", ".zmetadata"):
            return None
        return self.entry.chunk(key) if key.rpartition("/")[2].startswith("c.") else self.entry.read(key)

    async def get(self, key: str, prototype: BufferPrototype, byte_range: Any = None) -> Buffer | None:
        content = await asyncio.to_thread(self._content, key)
        return None if content is None else prototype.buffer.from_bytes(content)

    async def exists(self, key: str) -> bool:
        return await asyncio.to_thread(self.entry.read, key) is not None

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        group = prefix.strip("/")
        # File managers and copying tools leave hidden files, which Zarr would warn of.
        names = [name for name in await asyncio.to_thread(self.entry.children, group) if not name.startswith(".")]
        # Zarr opens members in tasks that it abandons at the first failure, and each of those would log a traceback.
        keys = [f"{group}/{name}/{METADATA}".lstrip("/") for name in names if name != METADATA]
        contents = await asyncio.to_thread(self.entry.folder.together, replace(self.entry, is_deferred=True).read, keys)
        if not self.entry.is_deferred:
            await asyncio.to_thread(self.entry.confirm)
        self._fetched.update(zip(keys, contents, strict=True))
        for name in names:
            yield name

    def _refuse(self, *arguments: Any, **named: Any) -> Any:
        raise NotImplementedError("An entry is read by whole keys, and listed by folder.")

    set = delete = get_partial_values = list = list_prefix = _refuse
