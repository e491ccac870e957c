"""Reading chunks with checks. Zarr alone would read a lost chunk as zeros."""

import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self, TypeVar

import google_crc32c
import numpy as np
import pandas as pd
from numcodecs import Blosc, VLenUTF8

from histnet_dask.errors import HistnetError
from histnet_dask.filesystems import Local, Place
from histnet_dask.store.layout import METADATA, Store, is_checked, is_corrupt, note_corrupt
from histnet_dask.store.snapshot import Snapshot

_REMEDY = "Restore the store from a copy, or make this entry again."

Found = TypeVar("Found")


def _arrays_in(packed: memoryview) -> list[np.ndarray]:
    content, arrays = io.BytesIO(plain := Blosc().decode(packed)), []
    while content.tell() < len(plain):
        arrays.append(np.load(content))
    return arrays


@dataclass(frozen=True)
class CheckedEntry:
    """One entry as it was when opened. Each chunk must exist, match its checksum and belong to that entry."""

    folder: Place
    #: A checksum of the entry's own metadata, which holds the time of its writing.
    stamp: int
    #: Where the entry belongs. One that was opened while it was being moved there is followed.
    home: Place
    #: Whether its reader will call `confirm` before it gives anything out, in place of a look after every read.
    is_deferred: bool = False

    @classmethod
    def of(cls, store: Store, entry: str, is_deferred: bool = False) -> Self:
        folder, metadata = store.locate(entry)
        return cls(folder, google_crc32c.value(metadata), store.root / entry, is_deferred or store.defers)

    def confirm(self) -> None:
        """An entry that has been replaced never comes back, so all that was read before now is this one's."""
        self._confirmed(lambda folder: None)

    def fetched(self, is_wanted: Callable[[str], bool] = bool) -> Self:
        """On a server, with its files read together and held: all, or those whose path `is_wanted`."""
        if isinstance(self.folder, Local):
            return self
        held = Snapshot.of(self.folder)
        held.fetch(filter(is_wanted, held.sizes()))
        self.confirm()
        return replace(self, folder=held) if (held / METADATA).read() else self

    def corrupt(self) -> list[str]:
        """The chunks that fail their checksums, after a reading of all."""

        def failing(folder: Place) -> list[str]:
            keys = sorted(filter(is_checked, folder.sizes()))
            return list(compress(keys, folder.together(lambda key: is_corrupt((folder / key).read()), keys)))

        if keys := self._confirmed(failing):
            note_corrupt(self.home, keys)
        return keys

    def _confirmed(self, look: Callable[[Place], Found]) -> Found:
        """What `look` finds in the entry's folder, which afterwards still holds this entry."""
        for folder in dict.fromkeys([self.folder, self.home]):
            found = look(folder)
            metadata = (folder / METADATA).read()
            if metadata is not None and google_crc32c.value(metadata) == self.stamp:
                return found
        if metadata is None:
            raise HistnetError(
                f"{self.home} is not there now. If it was being replaced, open the store again. Otherwise it has "
                "moved, or this worker cannot see the store."
            )
        raise HistnetError(f"{self.home} was replaced after it was opened. Open the store again.")

    def read(self, key: str) -> bytes | None:
        if self.is_deferred and (found := (self.folder / key).read()) is not None:
            return found
        return self._confirmed(lambda folder: (folder / key).read())

    def children(self, path: str) -> list[str]:
        if self.is_deferred and (found := (self.folder / path).children()):
            return found
        return self._confirmed(lambda folder: (folder / path).children())

    def chunk(self, key: str) -> bytes:
        return self.required(key, self.optional_chunks([key])[0])

    def required(self, key: str, data: bytes | None) -> bytes:
        if data is None:
            raise HistnetError(f"The chunk {self.folder / key} is missing. {_REMEDY}")
        return data

    def optional_chunks(self, keys: Sequence[str]) -> list[bytes | None]:
        def look(folder: Place) -> list[bytes | None]:
            return folder.together(lambda key: (folder / key).read(), keys) if keys[1:] else [(folder / keys[0]).read()]

        if not keys:
            return []
        found: list[bytes | None] = look(self.folder) if self.is_deferred else [None]
        found = self._confirmed(look) if None in found else found
        if corrupt := list(compress(keys, map(is_corrupt, found))):
            note_corrupt(self.home, corrupt)
            raise HistnetError(f"The chunk {self.folder / corrupt[0]} is corrupt. {_REMEDY}")
        return found

    def packed(self, keys: Sequence[str]) -> list[memoryview]:
        """These chunks, less their checksums."""
        return [memoryview(self.required(*both))[:-4] for both in zip(keys, self.optional_chunks(keys), strict=True)]

    def extras(self, *keys: str) -> list[list[np.ndarray]]:
        """The arrays of each of these files of `write_extra`."""
        return list(map(_arrays_in, self.packed(keys)))

    def optional_extra(self, key: str) -> list[np.ndarray] | None:
        (chunk,) = self.optional_chunks([key])
        return None if chunk is None else _arrays_in(memoryview(chunk)[:-4])

    def metadata(self, path: str) -> dict[str, Any]:
        """That of a group or an array within the entry."""
        try:
            return dict(json.loads(self.read(f"{path}/{METADATA}".lstrip("/")) or b""))
        except ValueError:
            raise HistnetError(f"{self.folder / path / METADATA} is missing or damaged. {_REMEDY}") from None

    def frame(self, table: str) -> pd.DataFrame:
        """A whole table. It spares a command that has no other use for xarray and Zarr their imports."""
        columns = self.metadata(table)["attributes"]["columns"]
        arrays = self.folder.together(lambda name: self.array(f"{table}/{name}"), columns)
        return pd.DataFrame(dict(zip(columns, arrays, strict=True)))

    def reader(self, path: str) -> "ChunkReader":
        about = self.metadata(path)
        dtype = np.dtype(about["data_type"].replace("string", "O"))
        step = about["chunk_grid"]["configuration"]["chunk_shape"][0]
        return ChunkReader(self, path, dtype, tuple(about["shape"]), step)

    def array(self, path: str) -> np.ndarray:
        """A whole array."""
        chunks = self.reader(path)
        whole = np.empty(chunks.shape, chunks.dtype)
        for i, start in enumerate(range(0, len(whole) if whole.size else 0, chunks.rows)):
            whole[start : start + chunks.rows] = chunks(i)
        return whole


@dataclass(frozen=True)
class ChunkReader:
    """Reads the i-th chunk of an array in the calling thread: twice as fast as through Zarr's event loop."""

    entry: CheckedEntry
    path: str
    dtype: np.dtype
    shape: tuple[int, ...]
    rows: int

    def __call__(self, i: int) -> np.ndarray:
        (packed,) = self.entry.packed([f"{self.path}/c.{i}{'.0' * len(self.shape[1:])}"])
        if self.dtype.kind == "O":
            values = VLenUTF8().decode(Blosc().decode(packed))
        else:
            Blosc().decode(packed, values := np.empty((self.rows, *self.shape[1:]), self.dtype.newbyteorder("<")))
        return np.asarray(values[: self.shape[0] - i * self.rows])
