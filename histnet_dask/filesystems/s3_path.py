"""A user's file on S3, as a Path that can only be read. Readers fetch the ranges that they need, and no more."""

import errno
import glob
import hashlib
import io
import os
import posixpath
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PosixPath
from typing import Any, Self

from histnet_dask.errors import HistnetError, changed_while_read
from histnet_dask.filesystems.s3_client import ask

#: A request after a seek is for the first size. Each that goes on from the last is four times as large.
_LEAST_BYTES, _MOST_BYTES = 2**16, 2**24


@dataclass(frozen=True)
class _Object:
    size: int
    etag: str
    start: bytes


class S3Path(PosixPath):
    """Its parts are those of /BUCKET/KEY. Once it has been looked at, it reads that version of the object or fails."""

    #: On a worker, the condition that it is the version that the command saw.
    _as_seen: dict[str, str] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        seen = vars(self).get("_object")
        return S3Path, self.parts, {"_as_seen": {"IfMatch": seen.etag} if seen and seen.etag else self._as_seen}

    def __str__(self) -> str:
        plain = posixpath.join(*self.parts) if self.parts else "."
        return f"s3:/{plain}" if self.root else plain

    def __truediv__(self, other: str | os.PathLike[str]) -> Any:
        """S3 knows no `..`, and an absolute path is none of its own."""
        if isinstance(other, S3Path) or os.path.isabs(other):
            return other if isinstance(other, Path) else Path(other)
        return S3Path(posixpath.normpath(posixpath.join(*self.parts, other)))

    def __rtruediv__(self, other: object) -> Self:
        return self

    def absolute(self) -> Self:
        return self

    def resolve(self, strict: bool = False) -> Self:
        return self

    def _ask(self, question: Callable[[Any, str, str], Any]) -> Any:
        """Calls `question` with a client, the bucket and the key."""
        bucket, key = "".join(self.parts[1:2]), "/".join(self.parts[2:])
        try:
            return ask(str(self), bucket, lambda client: question(client, bucket, key))
        except FileExistsError:
            raise changed_while_read(self) from None
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ERANGE):
                raise
            keys = "Check the keys and their permissions. On a cluster, each worker needs keys of its own"
            advice = keys if error.errno == errno.EACCES else "Run this again"
            raise HistnetError(f"{self} cannot be read: {error.strerror}. {advice}.") from None

    def _get(self, start: int, size: int, **condition: str) -> dict[str, Any]:
        def question(client: Any, bucket: str, key: str) -> dict[str, Any]:
            answer = client.get_object(Bucket=bucket, Key=key, Range=f"bytes={start}-{start + size - 1}", **condition)
            content = answer["Body"].read()
            # HTTP lets a server answer with the whole object.
            return dict(answer, Body=content if "ContentRange" in answer else content[start : start + size])

        return dict(self._ask(question))

    @cached_property
    def _object(self) -> _Object | None:
        """By a GET, since the refusal of a HEAD gives no reason."""
        if len(self.parts) < 3:
            return None
        try:
            answer = self._get(0, _LEAST_BYTES, **(self._as_seen or {}))
        except OSError as error:
            # An empty object has no first byte.
            return _Object(0, "", b"") if error.errno == errno.ERANGE else None
        whole = answer.get("ContentRange", "").rpartition("/")[2] or answer["ContentLength"]
        return _Object(int(whole), answer["ETag"], answer["Body"])

    @property
    def _found(self) -> _Object:
        if self._object is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self))
        return self._object

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        """A hash of its ETag stands for its inode and its times, so only another content changes them."""
        found = self._found
        version = int.from_bytes(hashlib.sha256(found.etag.encode()).digest()[:7])
        fields = stat.S_IFREG | 0o444, version, 0, 1, 0, 0, found.size, 0, 0, 0
        return os.stat_result(fields, {"st_mtime_ns": version, "st_ctime_ns": version})

    def is_file(self, **_: Any) -> bool:
        return self._object is not None

    def is_dir(self, **_: Any) -> bool:
        # Some tools mark a folder with an empty object of its name.
        if len(self.parts) < 3 or (self._object and self._object.size):
            return len(self.parts) < 3
        return bool(next(self._below(MaxKeys=1), ""))

    def exists(self, **_: Any) -> bool:
        return self.is_file() or self.is_dir()

    def _below(self, begin: str = "", **how: Any) -> Iterator[str]:
        """The objects whose paths from here begin so, a page at a time."""

        def question(client: Any, bucket: str, key: str) -> dict[str, Any]:
            return dict(client.list_objects_v2(Bucket=bucket, Prefix=f"{key}/{begin}".lstrip("/"), **how))

        while True:
            page = self._ask(question)
            for each in page.get("Contents", []):
                yield each["Key"].split("/", len(self.parts) - 2)[-1] or "/"
            if not page.get("IsTruncated"):
                return
            how["ContinuationToken"] = page["NextContinuationToken"]

    def glob(self, pattern: str, **_: Any) -> Iterator[Self]:  # type: ignore[override]
        """Only objects match, and no folders."""
        magic = glob.magic_check.search(pattern)  # type: ignore[attr-defined]
        how = {} if "/" in pattern or "**" in pattern else {"Delimiter": "/"}
        for path in self._below(pattern[: magic.start() if magic else None], **how):
            if not path.endswith("/") and _fits(path.split("/"), pattern.split("/")):
                yield self / path

    def open(self, mode: str = "rb", buffering: int = -1, *_: Any, **__: Any) -> Any:
        if mode != "rb":
            raise io.UnsupportedOperation(f"{self} can only be read as bytes")
        found = self._found
        return io.BufferedReader(_Ranges(found, lambda *span: self._get(*span, IfMatch=found.etag)["Body"]))


def _fits(names: list[str], patterns: list[str]) -> bool:
    """As `glob` has it: ** is any number of folders, and a star passes over hidden files."""
    if not (names and patterns):
        return not names and patterns in ([], ["**"])
    if patterns[0] == "**":
        return _fits(names, patterns[1:]) or _fits(names[1:], patterns)
    is_hidden = names[0].startswith(".") and not patterns[0].startswith(".")
    return not is_hidden and fnmatchcase(names[0], patterns[0]) and _fits(names[1:], patterns[1:])


class _Ranges(io.RawIOBase):
    def __init__(self, found: _Object, fetch: Callable[[int, int], bytes]) -> None:
        self._size = found.size
        self._fetch = fetch
        self._at = 0
        #: The last range that was fetched, and where it starts.
        self._held, self._start = memoryview(found.start), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._at, os.SEEK_END: self._size}[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:
            return 0
        if not 0 <= self._at - self._start < len(self._held):
            goes_on = 0 <= self._at - self._start < 2 * len(self._held)
            size = max(len(buffer), _LEAST_BYTES, min(_MOST_BYTES, 4 * len(self._held)) if goes_on else 0)
            self._held, self._start = memoryview(self._fetch(self._at, size)), self._at
        part = self._held[self._at - self._start :][: len(buffer)]
        buffer[: len(part)] = part
        self._at += len(part)
        return len(part)
