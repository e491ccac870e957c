"""Objects under a prefix of an S3 bucket."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any, Self

from histnet_dask.filesystems import lock_object
from histnet_dask.filesystems.base import Answer, Place, at_once
from histnet_dask.filesystems.lease import Lease, confirm_hold
from histnet_dask.filesystems.s3_client import ask, has_keys


@dataclass(frozen=True)
class S3(Place):
    bucket: str
    key: str

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}"

    def __truediv__(self, path: str) -> Self:
        return type(self)(self.bucket, f"{self.key}/{path}") if path else self

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    def request(self, operation: str, **arguments: Any) -> dict[str, Any]:
        """An operation on this object, with the body of the answer read. A failed condition is a FileExistsError."""
        if operation != "get_object":
            confirm_hold(str(self))
        return self._send(operation, **arguments)

    def _send(self, operation: str, **arguments: Any) -> dict[str, Any]:
        if "Body" in arguments:
            digest = hashlib.md5(arguments["Body"], usedforsecurity=False).digest()
            arguments["ContentMD5"] = base64.b64encode(digest).decode()

        def question(client: Any) -> dict[str, Any]:
            answer = getattr(client, operation)(Bucket=self.bucket, Key=self.key, **arguments)
            return dict(answer, Body=answer["Body"].read()) if "Body" in answer else dict(answer)

        return ask(str(self), self.bucket, question)

    def read(self) -> bytes | None:
        try:
            return bytes(self.request("get_object")["Body"])
        except FileNotFoundError:
            return None

    def _read_into(self, offset: int, out: memoryview) -> int:
        content = self.request("get_object", Range=f"bytes={offset}-{offset + out.nbytes - 1}")["Body"]
        out.cast("B")[: len(content)] = content
        return len(content)

    def stream(self, pieces: Iterable[bytes | memoryview], durable: bool = False) -> None:
        self.request("put_object", Body=b"".join(pieces))

    def share(self, paths: Mapping[str, str], source: Self) -> None:
        def copy(path: str) -> None:
            original = {"Bucket": source.bucket, "Key": (source / paths[path]).key}
            (self / path).request("copy_object", CopySource=original)

        self.together(copy, paths)

    def make(self, private: bool = False) -> Self:
        return self

    def _listed(self, **how: str) -> dict[str, int]:
        """Sizes, by the path from here."""
        prefix = f"{self.key}/"

        def question(client: Any) -> list[dict[str, Any]]:
            return list(client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=prefix, **how))

        found: dict[str, int] = {}
        try:
            pages = ask(str(self), self.bucket, question)
        except PermissionError as error:
            reason = f"{error.strerror}. histnet needs the permission to list (s3:ListBucket), as well as s3:GetObject"
            raise PermissionError(error.errno, reason, error.filename) from None
        for page in pages:
            found |= {each["Key"].removeprefix(prefix): each["Size"] for each in page.get("Contents", [])}
            found |= {each["Prefix"].removeprefix(prefix)[:-1]: 0 for each in page.get("CommonPrefixes", [])}
        # Consoles mark a folder with an empty object.
        return {path: size for path, size in found.items() if path and not path.endswith("/")}

    def children(self) -> list[str]:
        return sorted(self._listed(Delimiter="/"))

    def is_vacant(self) -> bool:
        return not self.children()

    def is_read_without_keys(self) -> bool:
        return not has_keys()

    def sizes(self) -> dict[str, int]:
        return self._listed()

    def together(self, action: Callable[[Any], Answer], items: Iterable[Any]) -> list[Answer]:
        return at_once(action, items)

    def _delete(self, paths: Iterable[str]) -> None:
        self.together(lambda path: (self / path).request("delete_object"), paths)

    def remove(self, if_empty: bool = False) -> None:
        if not if_empty:
            with suppress(OSError):
                self._delete(self._listed())

    def settle(self) -> None:
        """An object is whole and safe once it is written."""

    def drop_unfinished(self) -> None:
        """An unfinished object does not exist."""

    def seize(self, prefix: str, owner: str) -> None:
        """S3 cannot rename. A former writer is stopped by the check of its lease before each request."""

    def move_over(self, target: Self, mark: str, spare: Self) -> None:
        new = self._listed()
        old = target._listed()
        target._delete([mark])
        target._delete(old.keys() - new.keys())
        target.share({path: path for path in new if path != mark}, self)
        target.share({mark: mark}, self)
        self._delete([mark])

    def discard(self, mark: str, spare: Self) -> None:
        self._delete([mark])
        self.remove()

    def locked(self, waiting: Callable[[str], None] | None) -> AbstractContextManager[None]:
        lock = lock_object.LockObject((self / lock_object.NAME)._send, str(self))
        return Lease(lock, str(self)).held(waiting)
