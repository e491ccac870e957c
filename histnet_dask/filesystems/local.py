"""Files and folders on a file system."""

import errno
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from histnet_dask.filesystems.base import Place
from histnet_dask.filesystems.lease import Lease, confirm_hold
from histnet_dask.filesystems.lock_folder import LockFolder

_UNFINISHED = re.compile(r"\..+\.[0-9a-f]{8}")
#: NFS calls a file stale that another node has removed or replaced.
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ESTALE)
_FLUSHES_AT_ONCE = 8


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class Local(Place):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, path: str) -> Self:
        return type(self)(self.path / path)

    @property
    def name(self) -> str:
        return Path(os.path.normpath(self.path)).name

    def read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except OSError as error:
            if error.errno not in _NOT_THERE:
                raise
            return None

    def _read_into(self, offset: int, out: memoryview) -> int:
        with open(self.path, "rb", buffering=0) as file:
            file.seek(offset)
            return file.readinto(out)

    def overwrite(self, offset: int, content: memoryview) -> None:
        """Changes part of a scratch file, which costs much less than new pages do."""
        with open(self.path, "r+b") as file:
            file.seek(offset)
            file.write(content)

    def stream(self, pieces: Iterable[bytes | memoryview], durable: bool = False) -> None:
        draft = self.path.with_name(f".{self.path.name}.{os.urandom(4).hex()}")
        try:
            with open(draft, "wb") as file:
                file.writelines(pieces)
            if durable:
                _flush(draft)
            confirm_hold(str(self))
            os.replace(draft, self.path)
        except OSError as error:
            confirm_hold(str(self))
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        finally:
            with suppress(OSError):
                draft.unlink()

    def share(self, paths: Mapping[str, str], source: Self) -> None:
        confirm_hold(str(self))
        for ours, theirs in paths.items():
            try:
                os.link(source.path / theirs, self.path / ours)
            except OSError:
                shutil.copyfile(source.path / theirs, self.path / ours)

    def make(self, private: bool = False) -> Self:
        confirm_hold(str(self))
        self.path.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
        return self

    def children(self) -> list[str]:
        try:
            return sorted(os.listdir(self.path))
        except OSError as error:
            if error.errno not in _NOT_THERE:
                raise
            return []

    def is_vacant(self) -> bool:
        # One look, since another command may be making the store.
        try:
            return all(name.startswith(".zarr.json.") for name in os.listdir(self.path))
        except FileNotFoundError:
            return True
        except NotADirectoryError:
            return not self.path.exists()

    def sizes(self) -> dict[str, int]:
        found = {}
        start = len(os.path.join(self.path, ""))
        for folder, _, names in os.walk(self.path):
            for name in names:
                file = os.path.join(folder, name)
                with suppress(FileNotFoundError):
                    found[file[start:]] = os.path.getsize(file)
        return found

    def remove(self, if_empty: bool = False) -> None:
        with suppress(OSError):
            confirm_hold(str(self))
            if if_empty:
                self.path.rmdir()
            elif self.path.is_dir():
                shutil.rmtree(self.path, ignore_errors=True)
            else:
                self.path.unlink()

    def settle(self) -> None:
        def settle_all(paths: list[Path]) -> None:
            for path in paths:
                if _UNFINISHED.fullmatch(path.name) and path.is_file():
                    path.unlink()
                else:
                    _flush(path)

        # A file system commits the flushes that wait together in one go.
        paths = list(self.path.rglob("*"))
        with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
            list(pool.map(settle_all, (paths[k::_FLUSHES_AT_ONCE] for k in range(_FLUSHES_AT_ONCE))))

    def drop_unfinished(self) -> None:
        for name in filter(_UNFINISHED.fullmatch, self.children()):
            confirm_hold(str(self))
            with suppress(OSError):
                (self.path / name).unlink()

    def _rename(self, goal: Self) -> None:
        """One of the two ends lies in the writer's own folder of drafts.

        That folder is there before the hold is confirmed. So a command that takes over after that finds it and
        seizes it, and the rename then fails, however long this command was suspended just before it.
        """
        type(self)(goal.path.parent).make()
        confirm_hold(str(self), afresh=True)
        try:
            self.path.rename(goal.path)
        except OSError:
            confirm_hold(str(self), afresh=True)
            # NFS can send a rename twice, and report the second.
            if self.path.exists() or not goal.path.exists():
                raise

    def seize(self, prefix: str, owner: str) -> None:
        while names := [name for name in self.children() if name.startswith(prefix) and not name.startswith(owner)]:
            confirm_hold(str(self), afresh=True)
            for name in names:
                with suppress(FileNotFoundError):
                    (self.path / name).rename(self.path / f"{owner}-{os.urandom(4).hex()}")

    def move_over(self, target: Self, mark: str, spare: Self) -> None:
        spare.remove()
        if target.path.exists():
            target._rename(spare)
        self._rename(target)

    def discard(self, mark: str, spare: Self) -> None:
        spare.remove()
        self._rename(spare)
        spare.remove()

    @contextmanager
    def locked(self, waiting: Callable[[str], None] | None) -> Iterator[None]:
        with LockFolder.of(self.path) as lock, Lease(lock, str(self)).held(waiting):
            yield
