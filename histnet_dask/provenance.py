"""Which files a step has read, noted as it reads them, and whether they are still the same.

Every reader opens its file through `io.files.reading`, which calls `note_file`. So no list of inputs is kept by hand.
"""

import glob
import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from histnet_dask.errors import changed_while_read
from histnet_dask.paths import is_url, path_of

#: A file up to this size is known by its content. A larger one is known by its size, its time and samples.
#: An object on S3 is known by its ETag.
_MAX_HASHED_BYTES = 2**25
_SAMPLES, _SAMPLE_BYTES = 64, 2**14
#: Clocks of file systems tick as slowly as this, so a newer file can change again and keep its times.
_SETTLING_NS = 2 * 10**9


def status_of(path: Path) -> list[int]:
    """What any write, replacement or touch changes."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


@dataclass(frozen=True)
class FileState:
    #: Equal for the same content, under any name.
    digest: str
    status: list[int]
    #: Whether an equal status proves an equal content.
    settled: bool

    @classmethod
    def of(cls, path: Path, earlier: "FileState | None" = None) -> "FileState":
        """The file's state now. It is not read if its status is that of `earlier`."""
        status = status_of(path)
        if earlier and earlier.settled and earlier.status == status:
            return earlier
        size, modified, changed, _ = status
        if is_url(path):
            return cls(hashlib.sha256(f"{size} {modified}".encode()).hexdigest()[:32], status, True)
        settled = time.time_ns() - changed > _SETTLING_NS
        with path.open("rb") as file:
            if size <= _MAX_HASHED_BYTES:
                content = hashlib.file_digest(file, "sha256")
            else:
                content = hashlib.sha256(f"{size} {modified}".encode())
                for i in range(_SAMPLES):
                    file.seek(i * (size - _SAMPLE_BYTES) // (_SAMPLES - 1))
                    content.update(file.read(_SAMPLE_BYTES))
        return cls(content.hexdigest()[:32], status, settled)

    def require_same(self, path: Path) -> None:
        """For a task that reads the file, perhaps on another machine, which may see another inode."""
        if status_of(path)[:2] != self.status[:2]:
            raise changed_while_read(path)


@dataclass
class FilesRead:
    #: By its path as it was first given, each file as it was then.
    files: dict[Path, FileState] = field(default_factory=dict)
    #: What each search of a folder found, by the folder and the pattern within it.
    searches: dict[tuple[Path, str], list[str]] = field(default_factory=dict)
    #: Not read now, but what the step keeps of an older entry was made from them.
    inherited: list[Path] = field(default_factory=list)
    #: The key in `files` of each absolute path.
    _keys: dict[Path, Path] = field(default_factory=dict)

    def key(self, path: Path) -> Path:
        return self._keys.setdefault(path.absolute(), path)

    def has(self, path: str) -> bool:
        return path_of(path).absolute() in self._keys


_reads: ContextVar[FilesRead | None] = ContextVar("reads", default=None)


@contextmanager
def recording() -> Iterator[FilesRead]:
    """Notes what the block reads. Within another such block, it adds to that one's notes."""
    reads = _reads.get() or FilesRead()
    token = _reads.set(reads)
    try:
        yield reads
    finally:
        _reads.reset(token)


def files_read() -> list[Path]:
    return [*reads.files, *reads.inherited] if (reads := _reads.get()) else []


def inherit(files: Iterable[Path]) -> None:
    if reads := _reads.get():
        reads.inherited += files


def note_file(path: Path) -> None:
    """Refuses a file that is no longer what this step read before."""
    if (reads := _reads.get()) is None:
        return
    first = reads.files.get(reads.key(path))
    if first is None:
        reads.files[reads.key(path)] = FileState.of(path)
    elif first.status != status_of(path) and first.digest != FileState.of(path).digest:
        raise changed_while_read(path)


def state_when_read(path: Path) -> FileState:
    """The file's state when this step first opened it."""
    with recording() as reads:
        if reads.key(path) not in reads.files:
            note_file(path)
        return reads.files[reads.key(path)]


def matches(folder: Path, pattern: str) -> list[str]:
    if is_url(folder):
        return sorted(str(path.relative_to(folder)) for path in folder.glob(pattern))
    return sorted(glob.glob(pattern, root_dir=folder, recursive=True))


def search(folder: Path, pattern: str) -> list[Path]:
    """The paths in a folder that match a pattern, sorted. A step that searched depends on what it found."""
    found = matches(folder, pattern)
    if reads := _reads.get():
        reads.searches[folder, pattern] = found
    return sorted(folder / name for name in found)


def without_folders(value: Any) -> Any:
    """JSON in which each file that was read goes by its name alone, so that moving a study changes nothing."""
    if isinstance(value, dict):
        return {key: without_folders(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_folders(each) for each in value]
    reads = _reads.get()
    # A workbook's sheet follows its path, after a #.
    if reads and isinstance(value, str) and (reads.has(value) or reads.has(value.rpartition("#")[0])):
        return os.path.basename(value)
    return value
