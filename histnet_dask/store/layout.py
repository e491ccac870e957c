"""A store: its format mark, its entries, and how one entry replaces another.

An entry is a group KIND/NAME: a dataset or a result. Its draft is written under `.work/new-*`, marked complete,
and then moved into place: on a file system by way of `.work/new`, while any older one goes to `.work/old`.
One command writes at a time.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from histnet_dask.compute.sharing import sharing
from histnet_dask.errors import HistnetError, printable, unknown
from histnet_dask.storage import Place, place_of
from histnet_dask.store.schema import KINDS
from histnet_dask.version import __version__

FORMAT_VERSION = 1
METADATA = "zarr.json"
_NAME = re.compile(r"(?!__|zarr\.json$)\w[\w .+()-]{0,99}(?<! )")

StorePath = str | os.PathLike[str]


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise HistnetError(
            f"{name!r} cannot name a dataset or a result. Start with a letter or a digit, and use up to 100 "
            "letters, digits, spaces and . _ + - ( )"
        )
    return name


def read_attributes(group: Place) -> dict[str, Any]:
    """A group's attributes; none where there is no group."""
    content = (group / METADATA).read()
    try:
        return {} if content is None else dict(json.loads(content).get("attributes", {}))
    except (ValueError, AttributeError) as error:
        raise HistnetError(f"{group / METADATA} is damaged ({error}). Restore it from a copy.") from None


def write_attributes(group: Place, attributes: dict[str, Any], replace: bool = True, durable: bool = False) -> None:
    """Makes a group."""
    document = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    content = json.dumps(document, indent=2, allow_nan=False).encode()
    (group.make() / METADATA).write(content, replace=replace, durable=durable)


@dataclass(frozen=True)
class Store:
    #: As the user gave it.
    path: str
    root: Place
    #: The workers of a killed command can go on writing, so no two commands have their drafts in one folder.
    _drafts: str = field(default_factory=lambda: f"new-{os.urandom(6).hex()}")

    @classmethod
    def open(cls, path: StorePath) -> "Store":
        """The store at `path`, with any interrupted replacement finished."""
        store = cls._checked(path)
        if ".work" in store.root.children():
            # A writer is at work, or the store is read-only: `folder` finds every entry all the same.
            with suppress(OSError), store._held(None):
                pass
        return store

    @classmethod
    @contextmanager
    def writing(cls, path: StorePath, create: bool = False) -> Iterator["Store"]:
        """The store, for this command alone to change. Waits for a command that already has it."""
        if create and cls.absent(path):
            attributes = {"format_version": FORMAT_VERSION, "created_by": "histnet"}
            write_attributes(place_of(path), attributes, replace=False, durable=True)
        message = printable(f"Waiting for another command to finish with {path}")
        with cls._checked(path)._held(lambda: print(message, file=sys.stderr, flush=True)) as store:
            yield store

    @staticmethod
    def absent(path: StorePath) -> bool:
        """Whether a store could be made at `path` without touching anything else."""
        return place_of(path).is_vacant()

    @classmethod
    def _checked(cls, path: StorePath) -> "Store":
        if cls.absent(path):
            raise HistnetError(f"There is no store at {path}. `histnet import` makes one.")
        version = read_attributes(root := place_of(path)).get("format_version")
        if not isinstance(version, int):
            raise HistnetError(f"{path} is not a histnet store. Give the path of one, or of a new folder.")
        if version > FORMAT_VERSION:
            raise HistnetError(
                f"{path} has store format {version}, and histnet {__version__} reads up to format "
                f"{FORMAT_VERSION}. Upgrade histnet."
            )
        return cls(os.fspath(path), root)

    @property
    def name(self) -> str:
        return self.root.name

    @property
    def _work(self) -> Place:
        return self.root / ".work"

    @contextmanager
    def _held(self, waiting: Callable[[], None] | None) -> Iterator["Store"]:
        """The store, locked, and tidy before and after. Meanwhile, a cluster's workers share its scratch folder."""
        with self.root.locked(METADATA, waiting), sharing(self.scratch, str(self.root)):
            self._tidy()
            try:
                yield self
            except BaseException:
                # What stopped the work may well stop this too, and the next command does it.
                with suppress(OSError, HistnetError):
                    self._tidy()
                raise
            self._tidy()

    def _pending(self) -> dict[str, Place]:
        """Entries that are whole, but not yet in place."""
        folders = [self._work / name for name in self._work.children() if name.startswith("new")]
        return {
            f"{kind}/{name}": folder / kind / name
            for folder in folders
            for kind in folder.children()
            for name in (folder / kind).children()
            if read_attributes(folder / kind / name).get("complete")
        }

    def _move_in(self, entry: str, draft: Place) -> None:
        if (self.root / entry.split("/")[0] / METADATA).read() is None:
            write_attributes(self.root / entry.split("/")[0], {}, durable=True)
        draft.move_over(self.root / entry, METADATA, self._work / "new" / entry, self._work / "old" / entry)

    def _tidy(self) -> None:
        for entry, draft in self._pending().items():
            self._move_in(entry, draft)
        self._work.remove()

    def scratch(self) -> Place:
        """A folder for the writer's passing files, which every worker that sees the store can see."""
        return (self._work / "scratch").make()

    @contextmanager
    def resumable(self, step: str, name: str) -> Iterator[Place]:
        """A folder for finished pieces of work, which stays until the block ends well, so that a rerun finds them."""
        parent = self.root / ".resume"
        folder = (parent / f"{step}-{name}").make()
        try:
            yield folder
            folder.remove()
        finally:
            folder.remove(if_empty=True)
            parent.remove(if_empty=True)

    @contextmanager
    def workroom(self) -> Iterator[Place | None]:
        """Scratch for a command that only reads; None where the store is read-only or has a writer."""
        with ExitStack() as stack:
            try:
                folder = stack.enter_context(self._held(None)).scratch()
            except OSError:
                folder = None
            yield folder

    def draft(self, entry: str) -> Place:
        """An empty group in which to write `entry`. It is thrown away unless it is published."""
        kind, name = entry.split("/", 1)
        folder = self._work / self._drafts / kind / check_name(name)
        folder.remove()
        return folder.make()

    def publish(self, entry: str, attributes: dict[str, Any]) -> None:
        """Marks the draft of `entry` complete, and puts it in the place of any older one."""
        draft = self._work / self._drafts / entry
        # A result can be made again after a power cut; the data that this replaces may not be.
        if not KINDS[entry.split("/")[0]].result:
            draft.settle()
        write_attributes(draft, attributes | {"version": __version__, "complete": True}, durable=True)
        self._move_in(entry, draft)

    def _whole(self, entry: str) -> Place | None:
        placed = self.root / entry
        if read_attributes(placed).get("complete"):
            return placed
        # A writer may finish its move between any two looks.
        return self._pending().get(entry) or (placed if read_attributes(placed).get("complete") else None)

    def names(self, kind: str) -> list[str]:
        pending = {entry.split("/")[1] for entry in self._pending() if entry.startswith(f"{kind}/")}
        placed = filter(_NAME.fullmatch, (self.root / kind).children())
        return sorted(pending | {name for name in placed if self._whole(f"{kind}/{name}")})

    def entries(self) -> list[str]:
        return [f"{kind}/{name}" for kind in KINDS for name in self.names(kind)]

    def folder(self, entry: str) -> Place:
        """Where a whole entry is. Refuses one that the store does not have."""
        kind, name = entry.split("/", 1)
        if kind not in KINDS:
            raise unknown("entry", entry, self.entries(), self.path)
        if _NAME.fullmatch(name) and (folder := self._whole(entry)):
            return folder
        raise unknown(KINDS[kind].noun, name, self.names(kind), self.path)

    def attributes(self, entry: str) -> dict[str, Any]:
        return read_attributes(self.folder(entry))

    def ledger(self, entry: str) -> dict[str, Any] | None:
        """What `histnet run` noted when it made this entry; None if it did not make it."""
        kind, name = entry.split("/", 1)
        return read_attributes(self.root / kind).get("run", {}).get(name)  # type: ignore[no-any-return,unused-ignore]

    def note(self, entry: str, record: dict[str, Any]) -> None:
        kind, name = entry.split("/", 1)
        noted = read_attributes(self.root / kind).get("run", {})
        write_attributes(self.root / kind, {"run": noted | {name: record}}, durable=True)

    def stale_inputs(self, entry: str) -> list[str]:
        """The entries that have changed or gone since this result was made from them."""
        return [
            name
            for name, then in self.attributes(entry).get("inputs", {}).items()
            if not (folder := self._whole(name)) or read_attributes(folder).get("fingerprint") != then
        ]
