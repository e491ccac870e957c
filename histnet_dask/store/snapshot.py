"""Files as they were at one moment, for readers that would otherwise ask a server the same things many times."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from histnet_dask.filesystems import Place


@dataclass(frozen=True, eq=False)
class _Listing:
    top: Place
    #: By the path of each folder: the sizes of the files in it and below it.
    folders: dict[str, dict[str, int]]
    contents: dict[str, bytes | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot(Place):
    """One listing answers what there is, and no file is read twice. It cannot write, and never goes to workers."""

    _listing: _Listing
    _path: str = ""

    @classmethod
    def of(cls, top: Place) -> Self:
        folders: dict[str, dict[str, int]] = {}
        for path, size in top.sizes().items():
            parts = path.split("/")
            for depth in range(len(parts)):
                folders.setdefault("/".join(parts[:depth]), {})["/".join(parts[depth:])] = size
        return cls(_Listing(top, folders))

    @property
    def _real(self) -> Place:
        return self._listing.top / self._path if self._path else self._listing.top

    def __str__(self) -> str:
        return str(self._real)

    def __truediv__(self, path: str) -> Self:
        return replace(self, _path=f"{self._path}/{path}".strip("/"))

    @property
    def name(self) -> str:
        return self._real.name

    def read(self) -> bytes | None:
        contents = self._listing.contents
        if self._path not in contents:
            contents[self._path] = self._real.read() if self._path in self._listing.folders.get("", ()) else None
        return contents[self._path]

    def fetch(self, paths: Iterable[str]) -> None:
        """Reads these files together."""
        self._real.together(lambda path: (self / path).read(), paths)

    def sizes(self) -> dict[str, int]:
        return self._listing.folders.get(self._path, {})

    def children(self) -> list[str]:
        return sorted({path.partition("/")[0] for path in self.sizes()})

    def is_vacant(self) -> bool:
        return not self.sizes()

    def _refuse(self, *arguments: Any, **named: Any) -> Any:
        raise NotImplementedError("A snapshot is read by whole files, and cannot be changed.")

    _read_into = stream = share = make = remove = settle = drop_unfinished = _refuse
    seize = move_over = discard = locked = _refuse
