"""What histnet needs of any storage."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, Self, TypeVar

from histnet_dask.errors import HistnetError

#: So many requests wait on a server together.
AT_ONCE = 32

Answer = TypeVar("Answer")


def at_once(action: Callable[[Any], Answer], items: Iterable[Any]) -> list[Answer]:
    """`map`, for an action that mostly waits on a network."""
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        return list(pool.map(action, items))
    finally:
        pool.shutdown(cancel_futures=True)


class Place(ABC):
    """A file or a folder, which may not exist. It can be sent to workers. A failure is an OSError that names it."""

    @abstractmethod
    def __truediv__(self, path: str) -> Self: ...

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def read(self) -> bytes | None:
        """The file's content; None where there is no file."""

    @abstractmethod
    def _read_into(self, offset: int, out: memoryview) -> int: ...

    def fill(self, offset: int, out: memoryview) -> None:
        """Fills `out` with the file's bytes from `offset` on. Refuses a file that has too few."""
        if out.nbytes and self._read_into(offset, out) != out.nbytes:
            raise HistnetError(f"{self} is cut short. Check the disk, and run this again.")

    def write(self, *pieces: bytes | memoryview, durable: bool = False) -> None:
        """Writes the file whole or not at all, in a folder that exists. A `durable` one outlasts a power cut."""
        self.stream(pieces, durable)

    @abstractmethod
    def stream(self, pieces: Iterable[bytes | memoryview], durable: bool = False) -> None:
        """As `write`, for pieces that are made as they are needed."""

    @abstractmethod
    def share(self, paths: Mapping[str, str], source: Self) -> None:
        """Gives this folder files of `source`, which stay there too: each key is its path here, and its value there.

        No byte passes through this process, unless a file system has no links.
        """

    @abstractmethod
    def make(self, private: bool = False) -> Self:
        """Makes the folder, with those above it. On a file system, a `private` one is its owner's alone."""

    @abstractmethod
    def children(self) -> list[str]:
        """The names in the folder, sorted; none where there is no folder."""

    @abstractmethod
    def is_vacant(self) -> bool:
        """Whether there is nothing here, or only a folder with no finished file."""

    def is_read_without_keys(self) -> bool:
        """Whether this is a public bucket, to which there is no use in trying to write."""
        return False

    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """The bytes of each file in the folder and below it, by its path from here. No file is read."""

    def together(self, action: Callable[[Any], Answer], items: Iterable[Any]) -> list[Answer]:
        """`map`, for an action that reads or writes here. Where each waits on a network, many run at once."""
        return list(map(action, items))

    def size(self) -> int:
        return sum(self.sizes().values())

    @abstractmethod
    def remove(self, if_empty: bool = False) -> None:
        """Removes the folder with all in it, as far as it can."""

    @abstractmethod
    def settle(self) -> None:
        """Makes all in the folder outlast a power cut, and drops what killed writers left half written."""

    @abstractmethod
    def drop_unfinished(self) -> None:
        """Drops the files right in the folder that other writers began, so that they cannot finish them either."""

    @abstractmethod
    def seize(self, prefix: str, owner: str) -> None:
        """Puts the folders in this one whose names start with `prefix` out of the reach of those who made them.

        Where that takes a new name, it starts with `owner`. Those that already do are left.
        """

    @abstractmethod
    def move_over(self, target: Self, mark: str, spare: Self) -> None:
        """Puts this folder in the place of `target`. The old one may go to `spare`.

        A folder is whole while it has its file `mark`. Whenever this is interrupted, either the folder is still
        whole here, and moving it again is safe, or it is whole at `target`.
        """

    @abstractmethod
    def discard(self, mark: str, spare: Self) -> None:
        """Removes the folder, perhaps by way of `spare`. It stops being whole at once, however this ends."""

    @abstractmethod
    def locked(self, waiting: Callable[[str], None] | None) -> AbstractContextManager[None]:
        """Holds the folder against other holders. Should that hold be lost, every change in the folder is refused.

        If another has it, this tells `waiting` who that is, and waits; with None, it raises BlockingIOError.
        """
